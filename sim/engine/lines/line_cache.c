#include "engine/lines/lines.h"

#include "base/memory.h"

void line_cache_init(LineCache *cache, double capacity, unsigned ways)
{
    *cache = (LineCache){.ways = (uint32_t)MAX(MIN(ways, capacity), 1), .clock = FIRST_USE};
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

void line_cache_expect(const LineCache *cache, uint64_t line)
{
    enum { HOST_LINE_BYTES = 64 };
    uint32_t set = line_cache_set(cache, line);
    for (uint32_t way = 0; way < cache->ways; way += HOST_LINE_BYTES / sizeof *cache->tags)
        __builtin_prefetch(&cache->tags[set + way]);
    for (uint32_t way = 0; way < cache->ways; way += HOST_LINE_BYTES / sizeof *cache->lines)
        __builtin_prefetch(&cache->lines[set + way]);
}

CacheLine *line_cache_victim(const LineCache *cache, uint32_t set, double now)
{
    CacheLine *first = cache->lines + set, *soonest = first;
    uint64_t least = UINT64_MAX;
    for (uint32_t way = 0; way < cache->ways; way++) {
        uint64_t rank = eviction_rank(first[way].used, way, first[way].ready <= now);
        least = MIN(least, rank);
    }
    if (least != UINT64_MAX) return first + (uint16_t)least;
    for (CacheLine *entry = first; entry < first + cache->ways; entry++)
        if (entry->ready < soonest->ready) soonest = entry;
    return soonest;
}

CacheLine *line_cache_give(LineCache *cache, CacheLine *victim, uint64_t line)
{
    cache->tags[victim - cache->lines] = line + 1;
    *victim = (CacheLine){.ready = victim->ready};
    return victim;
}

CacheLine *line_cache_replace(LineCache *cache, uint32_t set, uint64_t line, double now)
{
    return line_cache_give(cache, line_cache_victim(cache, set, now), line);
}

CacheLine *line_cache_excess_dirty(const LineCache *cache, uint32_t set, double dirty_ways)
{
    enum { FRACTIONS = 16 };
    CacheLine *first = cache->lines + set;
    uint64_t least = UINT64_MAX;
    unsigned dirty = 0;
    for (uint32_t way = 0; way < cache->ways; way++) {
        uint64_t rank = eviction_rank(first[way].used, way, first[way].dirty != 0);
        least = MIN(least, rank);
        dirty += first[way].dirty != 0;
    }
    return dirty && dirty + (double)(mix64(set) % FRACTIONS) / FRACTIONS >= dirty_ways
               ? first + (uint16_t)least
               : NULL;
}
