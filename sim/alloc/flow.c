#include "alloc/flow.h"

#include <math.h>

#include "base/sets.h"

enum { GUESSED_TRIPS = 8, DEEPEST_WEIGHED_LOOP = 12, DEEPEST_ORDERED_CALL = 8 };

/* A CALL that nothing returns from is a far jump, or leaves the program. */
static void find_calls(Flow *flow, const Program *program)
{
    for (uint32_t b = 0; b < flow->block_count; b++) {
        const BasicBlock *block = &program->blocks[b];
        flow->blocks[b].returns = block->count && last_inst(program, b)->op == OP_RET;
        for (uint32_t s = 0; flow->blocks[b].returns && s < block->successor_count; s++) {
            uint32_t site = block->successors[s];
            if (site > 0 && program->blocks[site - 1].count && inst_is_call(last_inst(program, site - 1)))
                flow->blocks[site - 1].calls = true;
        }
    }
}

static void find_bundles(Flow *flow, const Program *program)
{
    uint32_t end_count = 2 * flow->block_count; /* block b starts at 2b and ends at 2b + 1 */
    uint32_t *parent = sets_new(end_count);
    for (uint32_t b = 0; b < flow->block_count; b++)
        for (uint32_t s = 0; s < program->blocks[b].successor_count; s++)
            sets_join(parent, 2 * b + 1, 2 * program->blocks[b].successors[s]);

    uint32_t *bundle = xcalloc(end_count, sizeof *bundle);
    for (uint32_t end = 0; end < end_count; end++) {
        uint32_t root = sets_find(parent, end);
        bundle[end] = root == end ? flow->bundle_count++ : bundle[root];
    }
    Pairs starting = {0}, ending = {0};
    for (uint32_t b = 0; b < flow->block_count; b++) {
        flow->blocks[b].entry_bundle = bundle[2 * b];
        flow->blocks[b].exit_bundle = bundle[2 * b + 1];
        VEC_PUSH(&starting, (Pair){bundle[2 * b], b});
        VEC_PUSH(&ending, (Pair){bundle[2 * b + 1], b});
    }
    flow->starting = lists_from_pairs(&starting, flow->bundle_count);
    flow->ending = lists_from_pairs(&ending, flow->bundle_count);
    free(parent);
    free(bundle);
}

static void mark_callee(Flow *flow, const Program *program, uint32_t entry)
{
    Numbers work = {0};
    VEC_PUSH(&work, entry);
    while (work.count) {
        uint32_t b = work.items[--work.count];
        FlowBlock *block = &flow->blocks[b];
        if (block->function != NONE) continue;
        block->function = entry;
        if (block->calls) VEC_PUSH(&work, b + 1);
        for (uint32_t s = 0; !block->calls && s < program->blocks[b].successor_count; s++) {
            uint32_t next = program->blocks[b].successors[s];
            bool leaves = block->returns && next > 0 && flow->blocks[next - 1].calls;
            if (!leaves) VEC_PUSH(&work, next);
        }
    }
    VEC_FREE(&work);
}

static void mark_callees(Flow *flow, const Program *program)
{
    for (uint32_t b = 0; b < flow->block_count; b++) flow->blocks[b].function = NONE;
    for (uint32_t b = 0; b < flow->block_count; b++)
        for (uint32_t s = 0; flow->blocks[b].calls && s < program->blocks[b].successor_count; s++)
            if (program->blocks[b].successors[s] != b + 1)
                mark_callee(flow, program, program->blocks[b].successors[s]);
}

static void mark_skippable_call(Flow *flow, const Program *program, uint32_t call)
{
    if (!flow->blocks[call].calls || call == 0) return;
    FOR_LIST (from, &flow->predecessors, call)
        if (program->blocks[*from].successor_count < 2 || flow->blocks[*from].returns) return;
    flow->blocks[call].aside = true;
    FOR_LIST (from, &flow->predecessors, call + 1)
        if (!flow->blocks[*from].returns) return;
    flow->blocks[call + 1].aside = true;
}

static uint32_t find_loop_end(const Flow *flow, const Program *program, uint32_t header)
{
    uint32_t end = NONE, depth = program->blocks[header].loop_depth;
    FOR_LIST (from, &flow->predecessors, header) {
        const FlowBlock *source = &flow->blocks[*from];
        if (*from >= header && depth && !source->calls && !source->returns) end = *from;
    }
    return end;
}

typedef struct {
    Flow *flow;
    const Program *program;
    Lists bodies; /* by the block at which a callee starts; the kernel's own comes last */
    bool *placed;
    uint32_t count;
} Ordering;

static void order_function(Ordering *ordering, uint32_t function, unsigned depth)
{
    Flow *flow = ordering->flow;
    FOR_LIST (b, &ordering->bodies, function) {
        if (ordering->placed[*b]) return;
        if (flow->blocks[*b].aside) continue;
        ordering->placed[*b] = true;
        flow->order[ordering->count++] = *b;
        const BasicBlock *block = &ordering->program->blocks[*b];
        for (uint32_t s = 0;
             flow->blocks[*b].calls && depth < DEEPEST_ORDERED_CALL && s < block->successor_count; s++)
            order_function(ordering, block->successors[s], depth + 1);
    }
}

static void order_blocks(Flow *flow, const Program *program)
{
    uint32_t kernel = flow->block_count;
    Pairs bodies = {0};
    for (uint32_t b = 0; b < flow->block_count; b++)
        VEC_PUSH(&bodies, (Pair){MIN(flow->blocks[b].function, kernel), b});
    Ordering ordering = {flow, program, lists_from_pairs(&bodies, kernel + 1),
                         xcalloc(flow->block_count, sizeof(bool)), 0};
    order_function(&ordering, kernel, 0);
    for (uint32_t b = 0; b < flow->block_count; b++) {
        flow->blocks[b].aside = !ordering.placed[b];
        if (flow->blocks[b].aside) flow->order[ordering.count++] = b;
    }
    lists_free(&ordering.bodies);
    free(ordering.placed);
}

void flow_build(Flow *flow, const Program *program)
{
    uint32_t count = program->block_count;
    *flow = (Flow){.blocks = xcalloc(count, sizeof(FlowBlock)),
                   .order = xcalloc(count, sizeof(uint32_t)),
                   .block_count = count};
    Pairs edges = {0};
    for (uint32_t b = 0; b < count; b++)
        for (uint32_t s = 0; s < program->blocks[b].successor_count; s++)
            VEC_PUSH(&edges, (Pair){program->blocks[b].successors[s], b});
    flow->predecessors = lists_from_pairs(&edges, count);
    find_bundles(flow, program);
    find_calls(flow, program);
    mark_callees(flow, program);

    for (uint32_t b = 0; b < count; b++) mark_skippable_call(flow, program, b);
    order_blocks(flow, program);
    for (uint32_t b = 0; b < count; b++) {
        FlowBlock *block = &flow->blocks[b];
        block->loop_end = find_loop_end(flow, program, b);
        int depth = (int)MIN(program->blocks[b].loop_depth, DEEPEST_WEIGHED_LOOP);
        block->weight = pow(GUESSED_TRIPS, depth - block->aside);
    }
}

void flow_free(Flow *flow)
{
    free(flow->blocks);
    free(flow->order);
    lists_free(&flow->predecessors);
    lists_free(&flow->starting);
    lists_free(&flow->ending);
}
