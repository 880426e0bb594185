/* A sub-core: one warp scheduler with its pipes and register banks. */
#pragma once

#include "engine/fetch.h"
#include "engine/lsu.h"
#include "engine/warp.h"

enum { MAX_CORE_WARPS = 256, BLOCKAGE_HISTORY = 128 };

/* The latest spans of cycles in which something was closed to ready warps, in order and apart. */
typedef struct {
    struct {
        Cycle from, until;
    } spans[BLOCKAGE_HISTORY];
    uint64_t count;
} Blockages;

typedef struct SubCore {
    /* The plan: the next issue, as things stand. */
    Cycle next_cycle;
    Warp *next_warp;

    Cycle free_at; /* of the issue stage */
    Warp *last_warp;
    unsigned last_rank;
    unsigned warp_count, bank_count, active_limit;
    unsigned held_slots; /* its warps, and ended ones whose block goes on */
    WarpPolicy policy;
    uint32_t age_bias, random; /* a chance out of 2^32, and the dice */
    bool half_width_multiply;
    Cycle pipe_open[PIPE_COUNT];
    double pipe_free_at[PIPE_COUNT];
    Cycle bank_free_at[MAX_BANKS];

    /* By rank; apart from Warp so that a scan reads little. */
    Cycle ready_at[MAX_CORE_WARPS];
    uint8_t wanted_pipe[MAX_CORE_WARPS];
    Warp *warps[MAX_CORE_WARPS];

    LsuPort port;
    FetchLevel fetch;
    Blockages bank_blockages, pipe_blockages[PIPE_COUNT];
} SubCore;

void subcore_init(SubCore *core, const Machine *machine);
void subcore_add_warp(SubCore *core, Warp *warp);
void subcore_remove_warp(SubCore *core, Warp *warp);

/* Call when a warp's next instruction or its waits have changed, and then plan again. */
static inline void subcore_update_warp(SubCore *core, const Warp *warp)
{
    core->ready_at[warp->rank] = MAX(warp->fixed.until, warp->variable.until);
    core->wanted_pipe[warp->rank] = warp->inst->pipe;
}

void subcore_plan(SubCore *core);
Choice subcore_choice(const SubCore *core, const Warp *warp);
