#include "engine/l2_contents.h"

#include <gsl/gsl_cdf.h>

#include "base/random.h"
#include "engine/coalesce.h"

#define ALL_SECTORS sectors_touched(UINT32_MAX)

enum { LARGEST_SHARE_LINES = 1 << 20 };

/* The chance that a line has left its set after `bytes` of other lines, when `ways` ways hold `capacity`. */
static double chance_evicted(double bytes, double capacity, double ways)
{
    /* Buffers are long runs, which a hash spreads over the sets more evenly than chance would. */
    const double evenness = 2;
    return bytes > 8 * capacity ? 1 : gsl_cdf_gamma_P(bytes / capacity * ways * evenness, ways * evenness, 1);
}

static double chance_missing(const Footprint *buffer, double between_sweeps, double competing,
                             double capacity, double ways)
{
    /* The first of a wave's sharers finds the line only if it has lasted since an earlier wave or launch. */
    double chance = chance_evicted(between_sweeps, capacity, ways) / buffer->wave_sharers;
    bool random_order = buffer->irregular && buffer->grid_sharers > 1;
    return random_order ? MAX(chance, 1 - capacity / competing) : chance;
}

static BufferOdds odds_of(const Machine *machine, const ChipLoad *load, const Footprint *buffer)
{
    const Sharing *sharing = load->sharing;
    double local_bytes = load->peers * load->warp_slots * WARP_SIZE * load->frame_bytes;
    double sweep =
        MIN(buffer->wave_sharers / buffer->grid_sharers, 1); /* the share of a launch between two */
    double read_distance = MAX(sharing->grid_bytes * sweep, buffer->grid_bytes) + local_bytes;
    double write_distance = MAX(sharing->written_bytes * sweep, buffer->grid_bytes) + local_bytes;
    double competing = sharing->irregular_wave_bytes + local_bytes;
    /* Data that moves between SMs is also copied to the partition of the SM that reads it. */
    double copies = buffer->irregular && buffer->grid_sharers > 1 ? machine->l2_partitions
                                                                  : (3 + machine->l2_partitions) / 4;
    double dirty_ways = MIN(machine->l2_dirty_ways, machine->l2_ways);
    return (BufferOdds){
        .first_line = buffer->first_line,
        .absent =
            chance_missing(buffer, read_distance, competing, machine->l2_bytes / copies, machine->l2_ways),
        .clean = chance_missing(buffer, write_distance, competing,
                                machine->l2_bytes * dirty_ways / machine->l2_ways, dirty_ways),
        .owned = copies / MIN(buffer->wave_sharers, load->peers),
        .sharing_sms = MIN(buffer->grid_sharers, load->peers),
    };
}

void l2_contents_init(L2Contents *l2, const Machine *machine, const ChipLoad *load)
{
    *l2 = (L2Contents){.dirty_ways = (unsigned)machine->l2_dirty_ways};
    double lines = MIN(machine->l2_bytes / LINE_BYTES / load->peers, LARGEST_SHARE_LINES);
    line_cache_init(&l2->share, lines, (unsigned)machine->l2_ways);

    /* Frames, and memory that no sampled block touched, are this SM's own. */
    BufferOdds own = {.absent = 1, .clean = 1, .owned = 1, .sharing_sms = 1};
    VEC_PUSH(&l2->buffers, own);
    for (size_t i = 0; i < load->sharing->buffers.count; i++)
        VEC_PUSH(&l2->buffers, odds_of(machine, load, &load->sharing->buffers.items[i]));
    own.first_line = first_local_line(0);
    VEC_PUSH(&l2->buffers, own);

    for (uint32_t word =
             (uint32_t)MIN(DIVIDE_UP((uint64_t)load->frame_bytes, WORD_BYTES), lines / load->warp_slots + 1);
         word-- > 0;)
        for (unsigned slot = 0; slot < load->warp_slots; slot++)
            l2_contents_access(l2, first_local_line(slot) + word, 0, ALL_SECTORS);
}

void l2_contents_free(L2Contents *l2)
{
    line_cache_free(&l2->share);
    VEC_FREE(&l2->buffers);
}

const BufferOdds *l2_buffer_of(const L2Contents *l2, uint64_t line)
{
    const BufferOdds *buffer = &l2->buffers.items[l2->buffers.count - 1];
    while (buffer->first_line > line) buffer--;
    return buffer;
}

static bool happens(L2Contents *l2, double chance)
{
    return chance >= 1 || random_fraction(&l2->random) < chance;
}

/* Before one more line of the set gets dirty, writes back the oldest dirty one if there are too many. */
static void limit_dirty_lines(L2Contents *l2, uint32_t set)
{
    CacheLine *oldest = NULL;
    unsigned dirty = 0;
    for (CacheLine *entry = l2->share.lines + set, *end = entry + l2->share.ways; entry < end; entry++) {
        if (!entry->dirty) continue;
        dirty++;
        if (!oldest || entry->used < oldest->used) oldest = entry;
    }
    if (oldest && dirty >= l2->dirty_ways) oldest->dirty = 0;
}

/* DRAM is read two sectors at a time. */
static uint32_t with_partners(uint32_t sectors)
{
    return sectors | (sectors & 0x00010001U) << 8 | (sectors & 0x01000100U) >> 8;
}

L2Outcome l2_contents_access(L2Contents *l2, uint64_t line, uint32_t needed, uint32_t written)
{
    uint32_t set = line_cache_set(&l2->share, line);
    CacheLine elsewhere = {0}, *entry = line_cache_find(&l2->share, set, line);
    if (!entry) {
        const BufferOdds *buffer = l2_buffer_of(l2, line);
        entry = happens(l2, buffer->owned) ? line_cache_replace(&l2->share, set, line) : &elsewhere;
        entry->words = happens(l2, buffer->absent) ? 0 : ALL_SECTORS;
    }
    if (written && !entry->dirty) {
        if (entry != &elsewhere) limit_dirty_lines(l2, set);
        if (!happens(l2, l2_buffer_of(l2, line)->clean)) entry->dirty = ALL_SECTORS;
    }
    uint32_t missing = needed & ~entry->words;
    L2Outcome outcome = {written ? missing : with_partners(missing) & ~entry->words, written & ~entry->dirty};
    entry->words |= outcome.fetched | written;
    entry->dirty |= written;
    line_cache_make_newest(&l2->share, entry);
    return outcome;
}
