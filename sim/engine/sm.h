/* One SM, running a list of blocks from event to event. */
#pragma once

#include "engine/sharing.h"
#include "engine/tally.h"

typedef struct {
    const Machine *machine;
    const Trace *trace;
    Occupancy occupancy;
    const Sharing *sharing;
    double peers; /* SMs at work, this one included */
    double clock_mhz;

    const uint64_t *blocks; /* in the order in which they start */
    double *block_ends; /* receives when the first, the second and so on to end did, in the cycles of Tally */
    size_t block_count;
    uint32_t max_trips;
    size_t window_first, window_last; /* the starts of these two blocks bound SmRun.window */

    const Observer *observer;
    Cycle stop_cycle; /* 0 runs to the end */
} SmJob;

typedef struct {
    Tally whole, window;
    double contended_atomics; /* as in chip_memory.h */
    uint64_t stepped_insts;
    bool shortened; /* whether any loop was */
} SmRun;

/* Adds each instruction's stall cycles to `profile`. */
bool sm_run(const SmJob *job, SmRun *run, InstProfile *profile, Diag *diag);
