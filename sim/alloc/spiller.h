/* The spiller's state, shared by its walk through a block and its decisions between blocks. */
#pragma once

#include "alloc/code.h"

/* A value that is cheaper to evict counts as this many times further from its next read. */
enum { STORED_BIAS = 2, RECOMPUTE_BIAS = 4 };

typedef struct {
    uint32_t place;      /* in Spiller.held, or NONE when it is only in memory */
    uint32_t next_use;   /* counted from the start of the current block */
    uint32_t slot;       /* the value that is its spill slot, or NONE */
    uint32_t mark;       /* equal to Spiller.mark for the values of the set in hand */
    uint32_t unit_start; /* its unit's words are Spiller.units from here on; NONE if it is alone */
    bool stored;         /* its slot has what the register has */
    bool recomputed;
} ValueState;

/* The values that are in registers on every edge of a bundle. */
typedef struct {
    bool decided;
    uint32_t first, count; /* in Spiller.kept */
} Border;

typedef struct {
    uint32_t value;
    bool stored;
} Kept;

typedef struct {
    Code *code;
    uint32_t budget;
    const bool *resident;
    const Node *recipes;
    uint32_t *entry_distances;
    Lists writes_of; /* by value: the blocks that write it, in order */
    uint32_t *block_peaks;

    ValueState *states;
    Numbers held, units;
    uint32_t mark;
    Border *borders;
    VEC(Kept) kept;

    uint32_t *distance; /* scratch, by value */
    Numbers next_uses;  /* by word of the current block */
    Rewrite rewrite;
    const Inst *served;
    bool in_callee;
} Spiller;

/* Decides a bundle, starting from what is held at the end of `from`, which may be NONE. */
void decide_border(Spiller *spiller, uint32_t bundle, uint32_t from);

#define FOR_KEPT(entry, spiller, border)                                                                     \
    for (const Kept *(entry) = (spiller)->kept.items + (border)->first;                                      \
         (entry) < (spiller)->kept.items + (border)->first + (border)->count; (entry)++)
