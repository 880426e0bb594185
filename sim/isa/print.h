/* Writes one instruction in the syntax that parse.h reads back unchanged. */
#pragma once

#include "base/buffer.h"
#include "isa/inst.h"

typedef struct {
    bool control; /* adds the control fields */
    /* Optional. Offered each general register (alone, or as an OPERAND_REG for that of an address) and each
     * OPERAND_TARGET. It adds a name and returns true, or returns false to have the number printed. */
    bool (*print_name)(void *context, const Operand *operand, Buffer *out);
    void *context;
} InstStyle;

/* Adds no semicolon or newline. `style` may be NULL. */
void inst_print(const Inst *inst, const InstStyle *style, Buffer *out);
