/* Giving each word a register. */
#pragma once

#include "alloc/code.h"

typedef struct {
    uint32_t count;         /* R0 up to this one may be named */
    bool has_stack_pointer; /* R1 is not to be used */
    uint32_t banks;
} RegisterSpace;

static inline uint32_t usable_registers(RegisterSpace space)
{
    return space.count - (space.has_stack_pointer && space.count > STACK_POINTER);
}

/* Whether the operand that starts at that read has a value of a wider operand, or of an earlier one as wide.
 */
bool shares_wider_operand(const Code *code, const Node *node, unsigned first);
/* The least `count` with which every node's operands can be laid out. */
uint32_t least_register_count(const Code *code, bool has_stack_pointer);

/* The usable registers that the code needs as it stands: its peak, or more if a bundle does, as that holds
 * the values of all its edges at once. Needs liveness, and no slots. */
uint32_t register_demand(const Code *code);

/* Sets the location of every word that is not a slot. Where homes fall short it adds moves, and with no
 * register free to move through, a spill. Needs liveness, and a demand within the usable registers. Leaves
 * liveness stale. */
void assign_registers(Code *code, RegisterSpace space);
