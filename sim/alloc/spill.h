/* Bringing register pressure down to a budget. */
#pragma once

#include "alloc/code.h"
#include "model/machine.h"

/* Adds spills, refills and recomputations until no more than `budget` values are in registers anywhere. Each
 * stay of a value in a register becomes a value of its own. No node may need more than `budget` words.
 * Needs liveness and keeps it. */
void spill_to_budget(Code *code, const Machine *machine, uint32_t budget);

/* Drops the spills that nothing refills, then the expendable nodes that only fed those. Needs liveness and
 * keeps it. */
void drop_dead_nodes(Code *code);

/* Gives each slot a place in the frame, or in shared memory for the busiest ones while `shared_bytes` for
 * each thread last. Slots whose lives do not overlap share a place. Needs liveness. */
typedef struct {
    uint32_t local_bytes, shared_bytes; /* for each thread */
} Frame;
Frame lay_out_frame(Code *code, uint32_t first_local_byte, uint32_t shared_bytes);
