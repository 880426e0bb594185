/* What to execute of the code, for one purpose. */
#pragma once

#include "exec/loop_plan.h"

typedef enum {
    PURPOSE_COUNT,  /* the path */
    PURPOSE_STREAM, /* the path and the addresses */
    PURPOSE_VALUES, /* all that reaches global memory */
} Purpose;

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
    LoopPlans loops;
    const uint64_t *needed;   /* operations */
    const uint64_t *steering; /* those that the path depends on */
    uint64_t loads, stores;   /* the memory classes of the needed operations */
};

/* `count` is the plan for PURPOSE_COUNT, or NULL when that is the one being made. With `visits`, to each
 * block in some trial, the plan goes round the slow paths that the trial never took, unless their results are
 * needed: testing for them would take most of a kernel's arithmetic.
 *
 * Fails when an operation that is needed cannot be executed. The caller frees the plan, also after a failure.
 */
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
