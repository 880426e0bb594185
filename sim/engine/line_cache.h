/* A set-associative cache of lines that evicts the least recently used of a set. A run of consecutive lines
 * spreads evenly over the sets, and separate runs overlap at random, as under the hardware's address hashes.
 */
#pragma once

#include <stddef.h>

#include "base/random.h"

typedef struct {
    uint64_t used;  /* on the cache's own clock */
    double ready;   /* when its last fill arrives */
    uint32_t words; /* present, or on their way */
    uint32_t dirty;
} CacheLine;

typedef struct {
    uint64_t *tags; /* 1 + the line in each way of each set */
    CacheLine *lines;
    uint32_t sets, ways;
    unsigned run_shift;
    uint64_t clock;
} LineCache;

void line_cache_init(LineCache *cache, double capacity, unsigned ways);
void line_cache_free(LineCache *cache);

/* The index in `lines` of the first way of the line's set. */
static inline uint32_t line_cache_set(const LineCache *cache, uint64_t line)
{
    /* Steps of the golden ratio spread any stride evenly; each long run starts at a random place. */
    uint32_t place = (uint32_t)line * 0x9e3779b9U + (uint32_t)mix64(line >> cache->run_shift);
    return (uint32_t)((uint64_t)place * cache->sets >> 32) * cache->ways;
}

/* NULL when absent. Leaves its age alone. */
static inline CacheLine *line_cache_find(const LineCache *cache, uint32_t set, uint64_t line)
{
    for (const uint64_t *tag = cache->tags + set, *end = tag + cache->ways; tag < end; tag++)
        if (*tag == line + 1) return &cache->lines[tag - cache->tags];
    return NULL;
}

/* Gives `line` the set's oldest entry that is not being filled at `now`, or else the one that is filled
 * first. The entry is empty and the oldest, and keeps its `ready`. */
CacheLine *line_cache_replace(LineCache *cache, uint32_t set, uint64_t line, double now);

/* Marks the entry as used `age` uses of the cache ago. */
static inline void line_cache_use(LineCache *cache, CacheLine *entry, uint64_t age)
{
    entry->used = ++cache->clock - age;
}

static inline void line_cache_make_oldest(CacheLine *entry)
{
    entry->used = 0;
}
