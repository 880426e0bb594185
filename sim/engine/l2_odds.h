/* The odds that L2 holds a global line which the simulated SM has not brought in itself. Times here are
 * shares of one launch, which repeats: a line stays until the lines touched since its last use fill the
 * cache. */
#pragma once

#include "engine/sharing.h"
#include "model/machine.h"

typedef struct {
    const Sharing *sharing;
    double peers;        /* SMs at work, this one included */
    unsigned warp_slots; /* in use on each */
    uint32_t frame_bytes;
} ChipLoad;

typedef struct {
    uint64_t first_line;
    double absent; /* the chance that a line is in no SM's share */
    double clean;  /* the chance that a store to it finds it clean */
    double owned;  /* the chance that it counts against this SM's share */
    double sharing_sms;
    bool completed; /* whether other stores will fill the rest of a sector that is written in part */
    double scatter; /* 0 when DRAM finds its row open for it, to 1 when it never does */
} BufferOdds;

/* What the buffers that every SM gathers from take of L2, and so leave out of the SMs' own shares. */
double l2_common_bytes(const Machine *machine, const ChipLoad *load);

BufferOdds l2_odds(const Machine *machine, const ChipLoad *load, const Footprint *buffer);
