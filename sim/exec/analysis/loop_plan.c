#include "exec/analysis/analysis.h"

/* Counting and pointer bumping take few operations; with more than this, a loop computes in earnest. */
enum { MAX_RECURRENCE_OPS = 512, MAX_RECURRENCE_REAL_OPS = 8 };

typedef struct {
    Arena *arena;
    const CodeFlow *flow;
    Omission slow_paths;
    unsigned path_roots;
    Slice whole;       /* without those */
    Slice local;       /* of one loop */
    uint64_t *staying; /* its blocks that do not lead out of it */
    uint64_t *watched, *counting, *flag_reads;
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

/* The local slice's operations, and the cells of `live` that the loop writes but for the `known` ones. */
static Recurrence make_recurrence(Planner *planner, const Loop *loop, const uint64_t *live,
                                  const Recurrence *known)
{
    Arena *arena = planner->arena;
    VEC(uint32_t) cells = {0};
    for (uint32_t cell = FIRST_PREDICATE_CELL, next = 0; cell < 64 * planner->flow->cell_words; cell++) {
        bool is_known = known && next < known->cell_count && known->cells[next] == cell;
        next += is_known;
        if (!is_known && bitset_has(live, cell) && bitset_has(loop->written, cell)) VEC_PUSH(&cells, cell);
    }
    size_t words = bitset_words(planner->flow->code->ops.count);
    Recurrence recurrence = {arena_copy(arena, cells.items, cells.count, sizeof *cells.items), cells.count,
                             arena_copy(arena, planner->local.needed, words, sizeof(uint64_t))};
    bitset_unite(planner->watched, planner->local.needed, words);
    VEC_FREE(&cells);
    return recurrence;
}

static Summary find_path(Planner *planner, const Loop *loop)
{
    slice_find(&planner->local, &(SliceGoal){planner->path_roots, &planner->slow_paths, loop, NULL, NULL});
    return summarise(planner->flow->code, loop, planner->local.needed);
}

static bool is_countable(Summary path, const Loop *loop)
{
    return path.count <= MAX_RECURRENCE_OPS && path.real_count <= MAX_RECURRENCE_REAL_OPS &&
           !(path.loads & loop->written[0]) && !path.polled;
}

static void plan_values(Planner *planner, LoopPlan *made)
{
    const Code *code = planner->flow->code;
    if (!made->can_count || summarise(code, made->loop, planner->whole.needed).stores) return;
    const uint64_t *live = slice_live_in(&planner->whole, made->loop->header);
    slice_find(&planner->local, &(SliceGoal){0, &planner->slow_paths, made->loop, live, NULL});
    made->can_jump = summarise(code, made->loop, planner->local.needed).count <= MAX_RECURRENCE_OPS;
    if (made->can_jump) made->values = make_recurrence(planner, made->loop, live, &made->path);
}

static bool leaves_loop(const Program *program, const Loop *loop, uint32_t block)
{
    const BasicBlock *source = &program->blocks[block];
    for (uint32_t i = 0; i < source->successor_count; i++)
        if (!bitset_has(loop->members, source->successors[i])) return true;
    return false;
}

static const uint64_t *find_exits(Planner *planner, const Loop *loop)
{
    const Code *code = planner->flow->code;
    Omission all_but_exits = {planner->slow_paths.blocks, planner->staying};
    for (uint32_t i = 0; i < loop->block_count; i++) {
        uint32_t block = loop->blocks[i];
        const Inst *last = last_inst(code->program, block);
        bool leaves = last->op == OP_EXIT || (last->op != OP_RET && leaves_loop(code->program, loop, block));
        (leaves ? bitset_remove : bitset_add)(planner->staying, block);
    }
    slice_find(&planner->local, &(SliceGoal){planner->path_roots, &all_but_exits, loop, NULL, NULL});
    return arena_copy(planner->arena, planner->local.needed, bitset_words(code->ops.count), sizeof(uint64_t));
}

static bool plan_loop(Planner *planner, const Loop *loop, LoopPlan *made, bool *wants_trial)
{
    if (bitset_has(planner->slow_paths.blocks, loop->header)) return false;
    const uint64_t *exits = find_exits(planner, loop);
    Summary path = find_path(planner, loop);
    LoopSlices slices = {planner->whole.needed, planner->local.needed, exits,
                         slice_live_in(&planner->whole, loop->header)};
    *made = (LoopPlan){.loop = loop,
                       .induction =
                           find_induction(planner->arena, planner->flow, loop, slices, planner->flag_reads),
                       .exits = exits,
                       .reshapes = loop_reshapes_accesses(planner->flow->code, loop),
                       .follows_data = path.real_count || path.loads};
    bitset_unite(planner->watched, made->induction.counters.ops,
                 bitset_words(planner->flow->code->ops.count));
    bitset_unite(planner->counting, made->induction.counters.ops,
                 bitset_words(planner->flow->code->ops.count));
    *wants_trial |= made->induction.waits_on_flag;
    made->is_followed = path.count <= MAX_RECURRENCE_OPS || made->induction.waits_on_flag;
    if (!made->is_followed) return true;
    made->path = make_recurrence(planner, loop, slice_live_in(&planner->local, loop->header), NULL);
    made->can_count = is_countable(path, loop) && !made->induction.waits_on_flag;
    made->reads_others = path.loads & ~MEMORY_LOCAL;
    made->polls = path.polled | (made->induction.waits_on_flag ? MEMORY_SHARED : 0);
    made->looks_back = summarise(planner->flow->code, loop, exits).polled & MEMORY_GLOBAL &&
                       !(loop->written[0] & MEMORY_GLOBAL) && !loop->has_barrier;
    plan_values(planner, made);
    return true;
}

/* The compiler often makes a wait's first test before the loop. */
static void add_first_tests(const Planner *planner, const Loop *loop)
{
    enum { BLOCKS_BEFORE = 3 };
    const Code *code = planner->flow->code;
    for (uint32_t block = loop->header - MIN(loop->header, BLOCKS_BEFORE); block < loop->header; block++) {
        const Operation *ending = code_ending(code, block);
        if (!ending || ending->inst->op != OP_BRA || ending->target <= loop->header) continue;
        for (size_t index = code->blocks[block].first + code->blocks[block].count;
             index-- > code->blocks[block].first;) {
            if (!(code->ops.items[index].loads & MEMORY_SHARED) || !bitset_has(planner->whole.needed, index))
                continue;
            bitset_add(planner->flag_reads, index);
            break;
        }
    }
}

static void plan_flags(const Planner *planner, LoopPlan *loops, LoopPlans *plans)
{
    for (const LoopPlan *wait = loops; wait < loops + plans->count; wait++) {
        if (!wait->induction.waits_on_flag) continue;
        plans->flag_reads = planner->flag_reads;
        add_first_tests(planner, wait->loop);
        for (LoopPlan *other = loops; other < loops + plans->count; other++)
            other->stays_whole |=
                bitset_has(other->loop->members, wait->loop->header) ||
                summarise(planner->flow->code, other->loop, planner->whole.needed).stores & MEMORY_SHARED;
    }
}

static Omission omit_slow_paths(Arena *arena, const CodeFlow *flow)
{
    uint32_t count = flow->code->program->block_count;
    Omission omission = {arena_copy(arena, flow->slow_paths, bitset_words(count), sizeof(uint64_t)),
                         bitset_new(arena, count)};
    for (uint32_t block = 1; block < count; block++)
        if (bitset_has(flow->slow_calls, block)) bitset_add(omission.tests, block - 1);
    return omission;
}

LoopPlans plan_loops(Arena *arena, const CodeFlow *flow, unsigned roots)
{
    LoopPlan *loops = ARENA_NEW(arena, LoopPlan, flow->loops.count);
    Planner planner = {.arena = arena,
                       .flow = flow,
                       .watched = bitset_new(arena, flow->code->ops.count),
                       .counting = bitset_new(arena, flow->code->ops.count)};
    LoopPlans plans = {.loops = loops, .watched = planner.watched, .counting = planner.counting};
    if (!flow->loops.count) return plans;
    Arena scratch = {0};
    planner.local = slice_make(&scratch, flow);
    planner.staying = bitset_new(&scratch, flow->code->program->block_count);
    planner.flag_reads = bitset_new(arena, flow->code->ops.count);
    planner.path_roots = roots & (ROOT_BRANCHES | ROOT_MBARRIERS);
    planner.slow_paths = omit_slow_paths(&scratch, flow);
    planner.whole = slice_make(&scratch, flow);
    slice_find(&planner.whole, &(SliceGoal){.roots = roots, .omission = &planner.slow_paths});
    for (size_t i = 0; i < flow->loops.count; i++)
        plans.count += plan_loop(&planner, &flow->loops.items[i], &loops[plans.count], &plans.wants_trial);
    plan_flags(&planner, loops, &plans);
    arena_free(&scratch);
    return plans;
}
