/* From assigned code back to a program. */
#pragma once

#include "alloc/code.h"

/* Fills in all but the control fields and the sizes of the frame and of shared memory. Resources.registers
 * counts up to the highest register named. */
void emit_program(Program *program, const Code *code, bool has_stack_pointer);
