/* The instruction caches: one in each sub-core, and one behind them for the SM. They start warm, so they
 * matter only to code that does not fit. */
#pragma once

#include "engine/line_cache.h"
#include "engine/warp.h"

enum { INSTS_PER_LINE = LINE_BYTES / INST_BYTES };

typedef struct {
    bool too_small;
    LineCache cache;
    double line_cycles, free_at;
} FetchLevel;

void fetch_init(FetchLevel *level, double bytes, double line_cycles, uint32_t inst_count);
void fetch_free(FetchLevel *level);
/* When the line with that instruction is in `near`. */
Cycle fetch_line(FetchLevel *near, FetchLevel *far, uint32_t inst, Cycle now);
