/* The state of one resident warp. */
#pragma once

#include "engine/decode.h"
#include "trace/trace.h"

#define NEVER (INT64_MAX / 1024) /* leaves room to pack a rank beside a time */

enum { RELEASE_HISTORY = 16 };

/* A hazard answers "until when, and why". */
typedef struct {
    Cycle until;
    StallReason why;
} Wait;

static inline Wait later(Wait a, Wait b)
{
    return b.until > a.until ? b : a;
}

typedef struct Warp {
    const TimedInst *inst, *block_end; /* what it issues next, and the end of that basic block */
    Cycle issued_at, banks_until;
    Wait fixed;    /* the stall count, and a branch after it */
    Wait variable; /* scoreboards, a barrier or a fetch */
    Wait scoreboards[SCOREBOARD_COUNT];
    Cycle loads_done, copies_done, memory_started;
    Visit visit;
    struct ResidentBlock *block;
    struct SubCore *core;
    uint64_t first_local_line;
    unsigned slot, index_in_block;
    unsigned rank; /* among its sub-core's warps, oldest first */
    bool active;   /* in the two-level scheduler's active set */
    /* Rings of each scoreboard's latest releases, for waits that let some remain outstanding. */
    unsigned release_count[SCOREBOARD_COUNT];
    Cycle releases[SCOREBOARD_COUNT][RELEASE_HISTORY];
} Warp;
