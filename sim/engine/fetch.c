#include "engine/fetch.h"

void fetch_init(Fetch *fetch, const Machine *machine, uint32_t inst_count)
{
    uint32_t lines = (uint32_t)(machine->icache_bytes / LINE_BYTES);
    *fetch = (Fetch){.too_small = DIVIDE_UP(inst_count, INSTS_PER_LINE) > lines,
                     .miss_cycles = machine->icache_miss_cycles};
    if (fetch->too_small) line_cache_init(&fetch->cache, lines);
}

void fetch_free(Fetch *fetch)
{
    line_cache_free(&fetch->cache);
}

Cycle fetch_line(Fetch *fetch, uint32_t inst, Cycle now)
{
    CacheLine *entry = line_cache_find(&fetch->cache, inst / INSTS_PER_LINE);
    if (!entry) {
        entry = line_cache_replace(&fetch->cache, inst / INSTS_PER_LINE);
        entry->ready = fetch->free_at = MAX(fetch->free_at, (double)now) + fetch->miss_cycles;
    }
    line_cache_make_newest(&fetch->cache, entry);
    return (Cycle)entry->ready;
}
