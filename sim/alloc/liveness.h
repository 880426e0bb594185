/* Which values are live where. */
#pragma once

#include "alloc/code.h"

/* Sets live_in, live_out, peak, Node.pressure and WORD_LAST. A value that is live across one call is not
 * thereby live at the other calls of that function. */
void compute_liveness(Code *code);

/* Sets live_in and live_out alone, from (value, block) pairs: the blocks that read a value before they write
 * it, and those that overwrite it. Frees the pairs. */
void propagate_liveness(Code *code, Pairs *exposed, Pairs *overwritten);

/* From now on, a call keeps alive only what it does now, in registers or in slots. That lets a callee spill
 * what one caller has left in a register, without making it live in the others. */
void fix_what_calls_carry(Code *code);

/* Sets Node.pressure and WORD_LAST in one block, as after reordering it, and returns its peak. `live` has an
 * element for each value, and is all false before and after. */
uint32_t mark_block(Code *code, uint32_t block, bool *live);

/* Gaps are the places between nodes. Each block has one more than it has nodes. */
static inline uint32_t gap_before(const Code *code, uint32_t block, const Node *node)
{
    return (uint32_t)(node - code->nodes.items) + block;
}

static inline uint32_t gap_count(const Code *code)
{
    return (uint32_t)code->nodes.count + code->flow.block_count;
}

typedef struct {
    uint32_t first, last; /* gaps, both included */
} Segment;

typedef struct {
    VEC(Segment) segments;
    Lists of_value; /* indices into `segments`, the latest first */
} Ranges;

/* The gaps in which each value takes room. One that is never read takes the gap after its write. */
Ranges find_ranges(const Code *code);
/* From a value's first gap to its last; `first` is NONE if it has none. */
Segment range_hull(const Ranges *ranges, uint32_t value);
void ranges_free(Ranges *ranges);
