/* What the engine announces to a view. */
#pragma once

#include <stdint.h>

typedef int64_t Cycle;

/* STALL(id, key for JSON, meaning). Every cycle of a resident warp is an issue or has one of these. */
#define STALL_REASONS(STALL)                                                                                 \
    STALL(NOT_SELECTED, "not_selected", "ready, but the scheduler chose another warp")                       \
    STALL(DEPENDENCY, "dependency", "waiting out a fixed latency")                                           \
    STALL(PIPE, "pipe_busy", "its arithmetic pipe is busy")                                                  \
    STALL(BANKS, "register_banks", "the register banks are busy")                                            \
    STALL(SHORT_LATENCY, "short_latency", "waiting for a special function, shuffle or constant")             \
    STALL(SHARED, "shared_memory", "waiting for shared memory")                                              \
    STALL(LOCAL, "local_memory", "waiting for local memory")                                                 \
    STALL(GLOBAL, "global_memory", "waiting for global memory")                                              \
    STALL(MEMORY_QUEUE, "memory_queue", "the memory queue is full")                                          \
    STALL(BARRIER, "barrier", "waiting for other warps at a barrier")                                        \
    STALL(BRANCH, "branch", "waiting for a branch to resolve")                                               \
    STALL(FETCH, "instruction_fetch", "waiting for the instruction cache")

typedef enum {
#define STALL(id, ...) STALL_##id,
    STALL_REASONS(STALL)
#undef STALL
        STALL_COUNT
} StallReason;

const char *stall_key(StallReason reason);
const char *stall_meaning(StallReason reason);

/* Why the scheduler took this warp. */
typedef enum {
    CHOSEN_SAME_WARP,
    CHOSEN_YOUNGEST,
    CHOSEN_OLDEST,
    CHOSEN_NEXT_IN_TURN,
    CHOSEN_BY_BLOCK
} Choice;

/* `slot` is a warp's place on the SM, which a later warp takes over; `inst` indexes Program.insts. A warp's
 * stalls and issues cover each cycle from its start to its finish once, in order. Any call may be NULL. */
typedef struct {
    void *view;
    void (*started)(void *view, unsigned slot, Cycle cycle, uint64_t block, unsigned warp,
                    unsigned scheduler);
    void (*stalled)(void *view, unsigned slot, Cycle from, Cycle until, StallReason why, uint32_t inst);
    void (*issued)(void *view, unsigned slot, Cycle cycle, uint32_t inst, uint32_t mask, Choice why);
    void (*finished)(void *view, unsigned slot, Cycle cycle);
} Observer;
