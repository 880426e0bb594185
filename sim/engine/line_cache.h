/* A fully associative cache of lines that evicts the least recently used. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t line;
    double ready;   /* when its last fill arrives */
    uint32_t words; /* present, or on their way */
    uint32_t older, newer, next_in_bucket;
} CacheLine;

typedef struct {
    CacheLine *lines; /* entry 0 is the head of the ring of ages, and ends each bucket's chain */
    uint32_t *buckets;
    unsigned hash_shift;
} LineCache;

void line_cache_init(LineCache *cache, uint32_t capacity);
void line_cache_free(LineCache *cache);

/* NULL when absent. Leaves its age alone. */
CacheLine *line_cache_find(const LineCache *cache, uint64_t line);
/* Gives the oldest entry to `line`, with no words. Its `ready` is still that of the line that it held. */
CacheLine *line_cache_replace(LineCache *cache, uint64_t line);
void line_cache_make_newest(LineCache *cache, CacheLine *entry);
void line_cache_make_oldest(LineCache *cache, CacheLine *entry);
