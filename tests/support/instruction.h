/* One instruction from its SASS text. */
#pragma once

#include "isa/parse.h"
#include "support/test.h"

/* Fails the test on bad syntax. The operands last until the test program ends. */
static inline Inst parsed(const char *text)
{
    static Arena arena;
    Inst inst;
    Diag diag = {0};
    assert_ok(inst_parse_text(text, &arena, &inst, &diag), &diag);
    return inst;
}
