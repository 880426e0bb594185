/* Where a block stands on the occupancy staircase, and what would take it a step up. */
#pragma once

#include "model/occupancy.h"

typedef struct {
    BlockDemand demand;
    Occupancy occupancy;
    uint32_t register_room; /* the most registers that keep this many blocks; 0 when none launches */
    uint32_t largest_block; /* the most threads that launch with these registers; may be 0 */

    /* The next step needs at most these registers and this much shared memory. `next_blocks` is 0 when
     * neither can give one. */
    uint32_t next_blocks, next_registers, next_shared_bytes;
} OccupancyStep;

OccupancyStep occupancy_step(const Machine *machine, BlockDemand demand);

/* The shared memory that each block could add before the SM holds fewer of them. */
uint32_t spare_shared_bytes(const Machine *machine, BlockDemand demand);

/* Why no block fits, and what would. */
char *launch_refusal(const Machine *machine, const OccupancyStep *step, Arena *arena);
