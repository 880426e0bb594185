/* From assigned code back to a program. */
#pragma once

#include "alloc/code.h"

/* Leaves the control fields to be derived. Of `resources` it sets the spill bytes, and the registers to count
 * up to the highest one named. */
void emit_program(Program *program, const Code *code, Resources resources, bool has_stack_pointer);
