/* A resident thread block, and its barriers. */
#pragma once

#include "engine/warp.h"

enum { MAX_BLOCK_WARPS = 64 };

typedef struct {
    uint64_t waiting; /* a bit for each warp */
    unsigned arrived, expected;
    Cycle last_arrival;
} Barrier;

typedef struct ResidentBlock {
    BlockStream *stream; /* NULL while the place is free */
    uint64_t index;
    unsigned live_warps;
    Cycle free_at;
    Warp *warps[MAX_BLOCK_WARPS];
    Barrier barriers[BLOCK_BARRIERS];
} ResidentBlock;

static inline bool barrier_is_complete(const ResidentBlock *block, const Barrier *barrier)
{
    return barrier->arrived &&
           barrier->arrived >= (barrier->expected ? barrier->expected : block->live_warps);
}
