/* Backward slices: the operations whose results can reach the ones that we care about. */
#pragma once

#include "exec/flow.h"

enum { ROOT_BRANCHES = 1, ROOT_ACCESSES = 2, ROOT_GLOBAL_STORES = 4 };

typedef struct {
    unsigned roots;
    const uint64_t *cut;    /* blocks of slow paths that are taken never to run, or NULL */
    const Loop *within;     /* NULL for the whole program */
    const uint64_t *wanted; /* cells that count as read at that loop's header, or NULL */
} SliceGoal;

typedef struct {
    const CodeFlow *flow;
    uint64_t *needed; /* operations */
    uint64_t
        *live_in; /* cells, CodeFlow.cell_words for each block; only those within the goal mean anything */
    uint64_t *live_out; /* the same after each block, but for what passes between threads */
    uint8_t *guards;
} Slice;

/* Whether the block's branch only decides on a slow call that is in `cut`. */
static inline bool tests_for_cut_call(const CodeFlow *flow, const uint64_t *cut, uint32_t block)
{
    return cut && block + 1 < flow->code->program->block_count && bitset_has(cut, block + 1) &&
           bitset_has(flow->slow_calls, block + 1);
}

/* Makes room, which slice_find may fill many times. */
Slice slice_make(Arena *arena, const CodeFlow *flow);
void slice_find(Slice *slice, const SliceGoal *goal);

/* Finds the slice again and again, taking out of `cut` the slow calls whose results it needs. */
void slice_find_restoring(Slice *slice, unsigned roots, uint64_t *cut);

static inline const uint64_t *slice_live_in(const Slice *slice, uint32_t block)
{
    return slice->live_in + block * slice->flow->cell_words;
}
