/* Both instruction caches fetch ahead of what is asked of them, and each takes in one line at a time. So
 * straight code goes at their rate, while a jump waits for their latency and wastes what they had fetched. */
#include "engine/sm/sm.h"

static FetchLevel make_level(const Machine *machine, double bytes, double line_cycles, double latency,
                             double lines_ahead, uint32_t inst_count)
{
    FetchLevel level = {.too_small = (double)inst_count * INST_BYTES > bytes,
                        .line_cycles = line_cycles,
                        .latency = latency,
                        .lines_ahead = (uint32_t)lines_ahead};
    if (level.too_small) line_cache_init(&level.cache, bytes / LINE_BYTES, (unsigned)machine->icache_ways);
    return level;
}

void fetch_init(InstCaches *caches, const Machine *machine, uint32_t inst_count)
{
    *caches = (InstCaches){
        .near = make_level(machine, machine->icache_near_bytes, machine->icache_near_miss_cycles,
                           machine->icache_near_latency, machine->icache_prefetch_lines, inst_count),
        .far = make_level(machine, machine->icache_bytes, machine->icache_miss_cycles,
                          machine->icache_latency, machine->icache_overrun_lines, inst_count),
        .hold_cycles = machine->icache_hold_cycles,
        .last_line = (inst_count - 1) / INSTS_PER_LINE,
    };
}

void fetch_free(InstCaches *caches)
{
    line_cache_free(&caches->near.cache);
    line_cache_free(&caches->far.cache);
}

/* Sets `*missed` when the level has to fetch the line. If idle, it has begun up to `lead` cycles ago. */
static CacheLine *look_up(FetchLevel *level, uint32_t line, double now, double lead, bool *missed)
{
    uint32_t set = line_cache_set(&level->cache, line);
    CacheLine *entry = line_cache_find(&level->cache, set, line);
    *missed = !entry;
    if (!entry) {
        entry = line_cache_replace(&level->cache, set, line, now);
        double sent = MAX(level->free_at, now - MIN(lead, level->latency));
        level->free_at = sent + level->line_cycles;
        entry->ready = sent + level->latency;
    }
    line_cache_use(&level->cache, entry, 0);
    return entry;
}

static double request(InstCaches *caches, uint32_t line, double now, double lead)
{
    bool missed;
    CacheLine *entry = look_up(&caches->near, line, now, lead, &missed);
    if (!missed || !caches->far.too_small) return entry->ready;
    double supplied = look_up(&caches->far, line, entry->ready - caches->near.latency, lead, &missed)->ready;
    for (uint32_t ahead = line + 1; ahead <= MIN(line + caches->far.lines_ahead, caches->last_line); ahead++)
        look_up(&caches->far, ahead, now, lead, &missed);
    return entry->ready = MAX(entry->ready, supplied);
}

Cycle fetch_line(InstCaches *caches, uint32_t inst, Cycle jumped_at, Cycle now)
{
    /* The longer a warp has gone straight on, the better the caches foresee what it will want. */
    double lead = (double)(now - jumped_at);
    uint32_t line = inst / INSTS_PER_LINE, furthest = line + caches->near.lines_ahead;
    double ready = request(caches, line, (double)now, lead);
    for (uint32_t ahead = jumped_at == now ? line + 1 : furthest; ahead <= MIN(furthest, caches->last_line);
         ahead++)
        request(caches, ahead, (double)now, lead);
    /* Requests are answered in order, so warps that follow a leader do not catch up while it waits. */
    caches->answered_at = MAX(caches->answered_at, ready);
    return (Cycle)MAX(ready, MIN(caches->answered_at, (double)now + caches->hold_cycles));
}
