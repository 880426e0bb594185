/* Backward slices: the operations whose results can reach the ones that we care about. */
#pragma once

#include "exec/flow.h"

enum { ROOT_BRANCHES = 1, ROOT_ACCESSES = 2, ROOT_GLOBAL_STORES = 4 };

/* Code that is taken never to run. */
typedef struct {
    uint64_t *blocks;
    uint64_t *tests; /* the blocks whose branch only decides whether it does */
} Omission;

typedef struct {
    unsigned roots;
    const Omission *omission;
    const Loop *within;     /* NULL for the whole program */
    const uint64_t *wanted; /* cells that count as read at that loop's header, or NULL */
} SliceGoal;

typedef struct {
    const CodeFlow *flow;
    uint64_t *needed; /* operations */
    /* Cells, CodeFlow.cell_words for each block. Only those of blocks within the goal mean anything. */
    uint64_t *live_in, *live_out;
    uint8_t *guards;
} Slice;

/* Makes room, which slice_find may fill many times. */
Slice slice_make(Arena *arena, const CodeFlow *flow);
void slice_find(Slice *slice, const SliceGoal *goal);

/* Finds the slice again and again, taking out of an omission of slow calls those whose results it needs. */
void slice_find_restoring(Slice *slice, unsigned roots, Omission *omission);

static inline const uint64_t *slice_live_in(const Slice *slice, uint32_t block)
{
    return slice->live_in + block * slice->flow->cell_words;
}
