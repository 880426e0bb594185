/* What can be said of each loop before it runs: which values steer it, and which it carries. */
#pragma once

#include "exec/flow.h"

/* Some cells that pass from one trip of a loop to the next, and the operations in it that compute them. */
typedef struct {
    const uint32_t *cells;
    uint32_t cell_count;
    const uint64_t *ops;
} Recurrence;

typedef struct {
    const Loop *loop;
    Recurrence path;   /* all that decides its branches, slow paths aside */
    Recurrence values; /* the rest of what it carries for the slice */
    bool can_count;    /* its path may follow a pattern */
    bool can_jump;     /* its trips do nothing else that is needed, so `values` is whole */
    bool reads_others; /* its path depends on memory that other threads can write */
    uint64_t polls;    /* the classes of that memory that it reads with this in mind */
    /* Blocks that data decides on and a trial never came to, which this plan leaves out; or NULL. */
    const uint64_t *unseen;
} LoopPlan;

typedef struct {
    const LoopPlan *loops; /* those whose path is simple enough to follow */
    uint32_t count;
    const uint64_t *watched; /* the operations of all their recurrences */
    bool wants_trial;        /* data decides a loop's path */
} LoopPlans;

/* For a slice with those roots. `visits`, to each block in some trial, may be NULL. */
LoopPlans plan_loops(Arena *arena, const CodeFlow *flow, unsigned roots, const double *visits);
