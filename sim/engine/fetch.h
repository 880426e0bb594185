/* The SM's instruction cache. It starts warm, so it matters only to code that does not fit. */
#pragma once

#include "engine/line_cache.h"
#include "engine/warp.h"

enum { INSTS_PER_LINE = LINE_BYTES / INST_BYTES };

typedef struct {
    bool too_small;
    LineCache cache;
    double miss_cycles, free_at;
} Fetch;

void fetch_init(Fetch *fetch, const Machine *machine, uint32_t inst_count);
void fetch_free(Fetch *fetch);
/* When the line with that instruction is there. Only for a cache that is too small. */
Cycle fetch_line(Fetch *fetch, uint32_t inst, Cycle now);
