#include "engine/line_cache.h"

#include "base/memory.h"
#include "base/random.h"

void line_cache_init(LineCache *cache, double capacity, unsigned ways)
{
    *cache = (LineCache){.ways = (uint32_t)MAX(MIN(ways, capacity), 1), .clock = UINT64_MAX / 2};
    cache->sets = (uint32_t)MAX(capacity / cache->ways + 0.5, 1);
    while (1U << cache->run_shift < 8 * cache->sets) cache->run_shift++;
    cache->tags = xcalloc((size_t)cache->sets * cache->ways, sizeof *cache->tags);
    cache->lines = xcalloc((size_t)cache->sets * cache->ways, sizeof *cache->lines);
}

void line_cache_free(LineCache *cache)
{
    free(cache->tags);
    free(cache->lines);
}

uint32_t line_cache_set(const LineCache *cache, uint64_t line)
{
    /* Steps of the golden ratio spread any stride evenly; each long run starts at a random place. */
    uint32_t place = (uint32_t)line * 0x9e3779b9U + (uint32_t)mix64(line >> cache->run_shift);
    return (uint32_t)((uint64_t)place * cache->sets >> 32) * cache->ways;
}

CacheLine *line_cache_find(const LineCache *cache, uint32_t set, uint64_t line)
{
    for (const uint64_t *tag = cache->tags + set, *end = tag + cache->ways; tag < end; tag++)
        if (*tag == line + 1) return &cache->lines[tag - cache->tags];
    return NULL;
}

CacheLine *line_cache_replace(LineCache *cache, uint32_t set, uint64_t line, double now)
{
    CacheLine *first = cache->lines + set, *end = first + cache->ways, *oldest = first;
    uint64_t least = UINT64_MAX;
    for (CacheLine *entry = first; entry < end; entry++)
        if (entry->used < least && entry->ready <= now) least = entry->used, oldest = entry;
    for (CacheLine *entry = first; least == UINT64_MAX && entry < end; entry++)
        if (entry->ready < oldest->ready) oldest = entry;
    cache->tags[oldest - cache->lines] = line + 1;
    *oldest = (CacheLine){.ready = oldest->ready};
    return oldest;
}
