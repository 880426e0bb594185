/* What the chip's L2 holds, as far as one SM's requests can tell. Every SM is taken to behave like this one,
 * so its own lines live in its share of the sets. Whether a global line that it lacks was brought in by
 * another SM, an earlier wave or the previous launch is a matter of odds, worked out from each buffer's
 * footprint. */
#pragma once

#include "engine/l2_odds.h"
#include "engine/line_cache.h"

/* Local memory's lines lie above every global address. Each warp slot has a stretch for any 32-bit offset. */
static inline uint64_t first_local_line(unsigned slot)
{
    return ((uint64_t)1 << 60) + ((uint64_t)slot << 31);
}

typedef struct {
    LineCache share;
    double dirty_ways; /* of the share's sets, on average */
    VEC(BufferOdds) buffers;
    uint64_t random;
    double refill_age, disorder; /* in uses of the share */
} L2Contents;

/* Sector masks as in coalesce.h. */
typedef struct {
    uint32_t fetched; /* read from DRAM */
    uint32_t dirtied; /* to be written to DRAM in the end */
} L2Outcome;

/* The frames start in L2, as the previous launch left them. */
void l2_contents_init(L2Contents *l2, const Machine *machine, const ChipLoad *load);
void l2_contents_free(L2Contents *l2);

/* `needed` sectors must be there first. `written` ones end up dirty, and there unless they are `partial`. */
L2Outcome l2_contents_access(L2Contents *l2, uint64_t line, uint32_t needed, uint32_t written,
                             uint32_t partial);

const BufferOdds *l2_buffer_of(const L2Contents *l2, uint64_t line);
