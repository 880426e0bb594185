/* How the blocks of a launch share global memory. One simulated SM sees mostly first touches; this says how
 * many of them another SM, an earlier wave or the previous launch has brought into L2 already. */
#pragma once

#include "trace/trace.h"

typedef struct {
    uint64_t first_line;
    double block_bytes; /* distinct bytes that one block touches, in the pieces in which DRAM is read */
    double wave_bytes;  /* that the blocks running at one time touch */
    double grid_bytes;
    double sparseness;   /* bytes of the lines that a block touches, over block_bytes */
    double wave_sharers; /* blocks of one wave that touch each byte */
    double grid_sharers;
    double runs; /* separate stretches of lines that one block touches */
    bool written;
    bool dense; /* between them the blocks touch every byte of the sectors that they touch */
    /* Blocks gather from places of their own choosing, so sharers come at unrelated times. `wave_bytes` and
     * `grid_bytes` are then all that they choose from, and `grid_sharers` may be below 1. */
    bool irregular;
} Footprint;

typedef struct {
    VEC(Footprint) buffers; /* in order of address */
    double waves;
} Sharing;

/* Streams a few blocks: neighbours along each axis, others of their wave, the first and the last. */
bool sharing_estimate(const Trace *trace, uint64_t wave_blocks, uint32_t max_trips, Sharing *sharing,
                      Diag *diag);
void sharing_free(Sharing *sharing);
