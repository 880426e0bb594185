/* What to execute of the code, for one purpose. */
#pragma once

#include "exec/flow.h"

typedef enum {
    PURPOSE_COUNT,  /* the path */
    PURPOSE_STREAM, /* the path and the addresses */
    PURPOSE_VALUES, /* all that reaches global memory */
} Purpose;

/* Some cells that pass from one trip of a loop to the next, and the operations in it that compute them. */
typedef struct {
    const uint32_t *cells;
    uint32_t cell_count;
    const uint64_t *ops;
} Recurrence;

typedef struct {
    const Loop *loop;
    Recurrence path;   /* all that decides its branches, slow paths aside */
    Recurrence values; /* the rest of what it carries for the plan's purpose */
    bool can_jump;     /* its trips do nothing else that is needed, so `values` is whole */
    bool can_count;    /* its path may follow a pattern */
    bool reads_others; /* its path depends on memory that other threads can write */
    uint64_t polls;    /* those classes of it that it reads with that in mind */
} LoopPlan;

typedef struct {
    const Operation *op;
    bool is_watched; /* some loop's recurrence has it */
} Task;

typedef struct {
    const Task *tasks, *end;
    const Operation *ending;
    uint32_t next;         /* where the lanes go when there is no ending */
    const LoopPlan *heads; /* a loop that starts here and may be counted, or NULL */
    uint32_t inst_count;
    bool ends_in_barrier;
} BlockPlan;

typedef struct Plan Plan;
struct Plan {
    Arena arena;
    const Code *code;
    Purpose purpose;
    BlockPlan *blocks;
    uint32_t loop_count;
    const LoopPlan *loops;
    const uint64_t *needed;   /* operations */
    const uint64_t *steering; /* those that the path depends on */
    uint64_t loads, stores;   /* the memory classes of the needed operations */
};

/* `count` is the plan for PURPOSE_COUNT, or NULL when that is the one being made. With `visits`, to each
 * block in some trial, the plan goes round the slow paths that the trial never took, unless their results are
 * needed: testing for them would take most of a kernel's arithmetic.
 *
 * Fails when an operation
 * that is needed cannot be executed. The caller frees the plan, also after a failure. */
bool plan_prepare(Plan *plan, const CodeFlow *flow, Purpose purpose, const Plan *count, const double *visits,
                  Diag *diag);
void plan_release(Plan *plan);

static inline size_t plan_index(const Plan *plan, const Operation *op)
{
    return (size_t)(op - plan->code->ops.items);
}

static inline bool plan_steers(const Plan *plan, const Operation *op)
{
    return bitset_has(plan->steering, plan_index(plan, op));
}

/* Whether the order in which the warps run can change a result. */
static inline bool plan_communicates(const Plan *plan)
{
    return plan->stores & ~MEMORY_LOCAL;
}
