/* A thread block while it runs. */
#pragma once

#include "base/map.h"
#include "exec/plan.h"
#include "exec/visits.h"

enum { MAX_BLOCK_WARPS = 32, BARRIER_COUNT = 16 };

typedef struct BlockRun BlockRun;
typedef struct LoopTracker LoopTracker;

typedef enum {
    WAITS_FOR_NOTHING,
    WAITS_FOR_TURN, /* a barrier is next, and the other lanes get their chance to reach it or to exit */
    WAITS_TO_RECONVERGE,
    WAITS_AT_WARP_SYNC,
    WAITS_AT_BARRIER,
} GroupWait;

/* Lanes of a warp that are at one place and are not running. */
typedef struct {
    uint32_t block, mask; /* `block` is where they go on */
    GroupWait wait;
    uint32_t awaited; /* lanes; at a barrier, its operand */
    const Operation *at;
} Group;

typedef enum {
    WARP_RUNS,
    WARP_AT_BARRIER,
    WARP_PROPOSES_SKIP, /* of trips of a loop with a barrier, which the other warps must agree to */
    WARP_SPINS,         /* it repeats itself until memory changes */
    WARP_DONE,
} WarpState;

struct Warp {
    uint32_t *rows;
    uint32_t predicates[PREDICATE_COUNT];
    uint32_t block;         /* the basic block that runs next, or is running */
    uint32_t active, alive; /* lanes; none is active between two groups */
    WarpState state;
    double weight; /* of its visits; 0 leaves them out */
    uint64_t instructions;
    BlockRun *run;
    uint8_t *local;   /* each lane's stack in turn; NULL until it is used */
    Access *accesses; /* of the visit that is being made */
    VisitQueue visits;
    LoopTracker *loops;
    const LoopPlan *abandons; /* a wait for other blocks that the warp leaves at its next chance */
    bool is_watched;
    const Operation *barrier; /* the last one that it came to */
    unsigned parked_count;
    Group parked[WARP_SIZE];
};

typedef struct {
    unsigned arrived, expected; /* warps; none expected means all */
    uint32_t waiting;           /* a bit for each warp */
    unsigned voters, votes;     /* threads, for a reduction */
} Barrier;

struct BlockRun {
    const Plan *plan;
    const Code *code;
    uint64_t number; /* in the grid */
    uint32_t max_trips;
    double *counts; /* takes the visits to each basic block, unless it is NULL */
    Diag *diag;
    bool failed;

    uint8_t *shared;
    uint8_t **regions; /* all of global memory when a whole launch runs; else NULL, and... */
    Map written; /* ...a word's address leads to its value, above which is a mask of its written bytes */
    uint64_t written_classes;
    uint64_t changes; /* grows when a store changes shared or global memory, or a clock is read */

    uint64_t instructions;
    Barrier barriers[BARRIER_COUNT];
    unsigned warp_count, live_warps, next_warp;
    Warp *warps;
};

static inline unsigned warp_number(const Warp *warp)
{
    return (unsigned)(warp - warp->run->warps);
}

/* Stops the run with an error that starts "block (x,y,z), warp n: the OPCODE at pc ". */
__attribute__((format(printf, 3, 4))) void warp_fail(Warp *warp, const Inst *inst, const char *format, ...);
