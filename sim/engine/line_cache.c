#include "engine/line_cache.h"

#include "base/memory.h"

#define NO_LINE UINT64_MAX

void line_cache_init(LineCache *cache, uint32_t capacity)
{
    unsigned bits = 2;
    while (1U << bits < 4 * capacity) bits++;
    cache->lines = xcalloc(capacity + 1, sizeof *cache->lines);
    cache->buckets = xcalloc((size_t)1 << bits, sizeof *cache->buckets);
    cache->hash_shift = 64 - bits;
    for (uint32_t i = 0; i <= capacity; i++)
        cache->lines[i] =
            (CacheLine){.line = NO_LINE, .older = i ? i - 1 : capacity, .newer = i < capacity ? i + 1 : 0};
}

void line_cache_free(LineCache *cache)
{
    free(cache->lines);
    free(cache->buckets);
}

static uint32_t *bucket_of(const LineCache *cache, uint64_t line)
{
    return &cache->buckets[line * 0x9e3779b97f4a7c15U >> cache->hash_shift];
}

CacheLine *line_cache_find(const LineCache *cache, uint64_t line)
{
    for (uint32_t i = *bucket_of(cache, line); i; i = cache->lines[i].next_in_bucket)
        if (cache->lines[i].line == line) return &cache->lines[i];
    return NULL;
}

CacheLine *line_cache_replace(LineCache *cache, uint64_t line)
{
    uint32_t index = cache->lines[0].newer;
    CacheLine *entry = &cache->lines[index];
    if (entry->line != NO_LINE) {
        uint32_t *link = bucket_of(cache, entry->line);
        while (*link != index) link = &cache->lines[*link].next_in_bucket;
        *link = entry->next_in_bucket;
    }
    uint32_t *bucket = bucket_of(cache, line);
    entry->line = line;
    entry->words = 0;
    entry->next_in_bucket = *bucket;
    *bucket = index;
    return entry;
}

static uint32_t unlink_entry(LineCache *cache, const CacheLine *entry)
{
    uint32_t index = cache->lines[entry->older].newer;
    cache->lines[entry->older].newer = entry->newer;
    cache->lines[entry->newer].older = entry->older;
    return index;
}

static void link_after(LineCache *cache, uint32_t index, uint32_t older)
{
    CacheLine *lines = cache->lines;
    lines[index].older = older;
    lines[index].newer = lines[older].newer;
    lines[lines[older].newer].older = index;
    lines[older].newer = index;
}

void line_cache_make_newest(LineCache *cache, CacheLine *entry)
{
    uint32_t index = unlink_entry(cache, entry);
    link_after(cache, index, cache->lines[0].older);
}

void line_cache_make_oldest(LineCache *cache, CacheLine *entry)
{
    link_after(cache, unlink_entry(cache, entry), 0);
}
