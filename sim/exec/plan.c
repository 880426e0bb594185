#include "exec/plan.h"

#include "exec/slice.h"

/* Counting and pointer bumping take few operations; with more than this, a loop computes in earnest. */
enum { MAX_RECURRENCE_OPS = 512, MAX_RECURRENCE_REAL_OPS = 8 };

static const unsigned ROOTS[] = {
    [PURPOSE_COUNT] = ROOT_BRANCHES,
    [PURPOSE_STREAM] = ROOT_BRANCHES | ROOT_ACCESSES,
    [PURPOSE_VALUES] = ROOT_BRANCHES | ROOT_GLOBAL_STORES,
};

typedef struct {
    Plan *plan;
    const CodeFlow *flow;
    Slice whole, local; /* of the program without its slow paths, and of one loop */
    uint64_t *watched;  /* operations */
    uint64_t *cut;      /* the slow calls that the plan goes round */
} Planner;

typedef struct {
    unsigned count, real_count;
    uint64_t loads, stores, polled;
} Summary;

/* Of the loop's operations that are in `needed`. */
static Summary summarise(const Code *code, const Loop *loop, const uint64_t *needed)
{
    Summary summary = {0};
    for (uint32_t i = 0; i < loop->block_count; i++) {
        const CodeBlock *block = &code->blocks[loop->blocks[i]];
        for (uint32_t index = block->first; index < block->first + block->count; index++) {
            if (!bitset_has(needed, index)) continue;
            const Operation *op = &code->ops.items[index];
            summary.count++;
            summary.real_count += inst_class(op->inst) == CLASS_FP32 || inst_class(op->inst) == CLASS_FP64;
            summary.loads |= op->loads;
            summary.stores |= op->stores;
            if (op->polls) summary.polled |= op->loads;
        }
    }
    return summary;
}

/* Of the operations in the local slice, and the cells in `live` that the loop writes, but for `known` ones.
 */
static Recurrence make_recurrence(Planner *planner, const Loop *loop, const uint64_t *live,
                                  const Recurrence *known)
{
    Arena *arena = &planner->plan->arena;
    VEC(uint32_t) cells = {0};
    for (uint32_t cell = FIRST_PREDICATE_CELL, next = 0; cell < 64 * planner->flow->cell_words; cell++) {
        bool is_known = known && next < known->cell_count && known->cells[next] == cell;
        next += is_known;
        if (!is_known && bitset_has(live, cell) && bitset_has(loop->written, cell)) VEC_PUSH(&cells, cell);
    }
    size_t words = bitset_words(planner->plan->code->ops.count);
    Recurrence recurrence = {arena_copy(arena, cells.items, cells.count, sizeof *cells.items), cells.count,
                             arena_copy(arena, planner->local.needed, words, sizeof(uint64_t))};
    bitset_unite(planner->watched, planner->local.needed, words);
    VEC_FREE(&cells);
    return recurrence;
}

static bool plan_loop(Planner *planner, const Loop *loop, LoopPlan *made)
{
    const Code *code = planner->plan->code;
    if (bitset_has(planner->flow->slow_paths, loop->header)) return false;
    slice_find(&planner->local, &(SliceGoal){ROOT_BRANCHES, planner->flow->slow_paths, loop, NULL});
    Summary path = summarise(code, loop, planner->local.needed);
    if (path.count > MAX_RECURRENCE_OPS) return false;
    *made =
        (LoopPlan){loop, make_recurrence(planner, loop, slice_live_in(&planner->local, loop->header), NULL),
                   .can_count = !(path.loads & loop->written[0]) && !path.polled &&
                                path.real_count <= MAX_RECURRENCE_REAL_OPS,
                   .reads_others = path.loads & ~MEMORY_LOCAL, .polls = path.polled};
    if (planner->plan->purpose == PURPOSE_VALUES || !made->can_count ||
        summarise(code, loop, planner->whole.needed).stores)
        return true;
    const uint64_t *live = slice_live_in(&planner->whole, loop->header);
    slice_find(&planner->local, &(SliceGoal){0, planner->flow->slow_paths, loop, live});
    made->can_jump = summarise(code, loop, planner->local.needed).count <= MAX_RECURRENCE_OPS;
    if (made->can_jump) made->values = make_recurrence(planner, loop, live, &made->path);
    return true;
}

static void plan_loops(Planner *planner)
{
    Plan *plan = planner->plan;
    const CodeFlow *flow = planner->flow;
    LoopPlan *loops = ARENA_NEW(&plan->arena, LoopPlan, flow->loops.count);
    plan->loops = loops;
    slice_find(&planner->whole, &(SliceGoal){ROOTS[plan->purpose], flow->slow_paths, NULL, NULL});
    for (size_t i = 0; i < flow->loops.count; i++)
        if (plan_loop(planner, &flow->loops.items[i], &loops[plan->loop_count]))
            plan->blocks[flow->loops.items[i].header].heads = &loops[plan->loop_count++];
}

static bool refuse(const Code *code, const Operation *op, Diag *diag)
{
    char *what = code_describe(code, op->inst);
    diag_record(diag, STATUS_BAD_INPUT, NULL,
                "%s cannot be executed yet, and a branch, an address or a result depends on it", what);
    free(what);
    return false;
}

static bool list_tasks(Planner *planner, Diag *diag)
{
    Plan *plan = planner->plan;
    const Code *code = plan->code;
    Task *task = ARENA_NEW(&plan->arena, Task, code->ops.count + 1);
    for (uint32_t block = 0; block < code->program->block_count; block++) {
        BlockPlan *planned = &plan->blocks[block];
        planned->tasks = task;
        for (uint32_t index = code->blocks[block].first, end = index + code->blocks[block].count; index < end;
             index++) {
            const Operation *op = &code->ops.items[index];
            if (!bitset_has(plan->needed, index)) continue;
            if (op->is_unsupported) return refuse(code, op, diag);
            plan->loads |= op->loads;
            plan->stores |= op->stores;
            if (op->effect != EFFECT_ENDING) *task++ = (Task){op, bitset_has(planner->watched, index)};
        }
        planned->end = task;
        planned->ending = code_ending(code, block);
        planned->next = block + 1;
        if (tests_for_cut_call(planner->flow, planner->cut, block)) {
            planned->next = planned->ending->target;
            planned->ending = NULL;
        }
        planned->ends_in_barrier = planned->ending && planned->ending->inst->op == OP_BAR;
        planned->inst_count = code->program->blocks[block].count;
    }
    return true;
}

bool plan_prepare(Plan *plan, const CodeFlow *flow, Purpose purpose, const Plan *count, const double *visits,
                  Diag *diag)
{
    const Code *code = flow->code;
    Arena scratch = {0};
    *plan = (Plan){.code = code, .purpose = purpose};
    Planner planner = {plan,
                       flow,
                       slice_make(&scratch, flow),
                       slice_make(&scratch, flow),
                       bitset_new(&scratch, code->ops.count),
                       bitset_new(&scratch, code->program->block_count)};
    plan->blocks = ARENA_NEW(&plan->arena, BlockPlan, code->program->block_count);
    for (uint32_t block = 0; visits && block < code->program->block_count; block++)
        if (bitset_has(flow->slow_calls, block) && visits[block] == 0) bitset_add(planner.cut, block);
    slice_find_restoring(&planner.whole, ROOTS[purpose], planner.cut);
    plan->needed =
        arena_copy(&plan->arena, planner.whole.needed, bitset_words(code->ops.count), sizeof(uint64_t));
    plan->steering = count ? count->needed : plan->needed;
    plan_loops(&planner);
    bool ok = list_tasks(&planner, diag);
    arena_free(&scratch);
    return ok;
}

void plan_release(Plan *plan)
{
    arena_free(&plan->arena);
}
