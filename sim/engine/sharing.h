/* How the blocks of a launch share global memory. One simulated SM sees mostly first touches; this says how
 * many of them another SM, an earlier wave or the previous launch has brought into L2 already. */
#pragma once

#include "trace/trace.h"

typedef struct {
    uint64_t first_line;
    double block_bytes; /* distinct bytes that one block touches */
    double wave_bytes;  /* that the blocks running at one time touch */
    double grid_bytes;
    double wave_sharers; /* blocks of one wave that touch each byte */
    double grid_sharers;
    bool written;
    bool irregular; /* blocks differ in their pattern, so sharers come at unrelated times */
} Footprint;

typedef struct {
    VEC(Footprint) buffers; /* in order of address */
    double grid_bytes, written_bytes, irregular_wave_bytes;
} Sharing;

/* Streams a few blocks: neighbours along each axis, others of their wave, the first and the last. */
bool sharing_estimate(const Trace *trace, uint64_t wave_blocks, uint32_t max_trips, Sharing *sharing,
                      Diag *diag);
void sharing_free(Sharing *sharing);
