#include "engine/l2_contents.h"

#include <math.h>

#include "base/random.h"
#include "engine/coalesce.h"

enum { MOST_TABLE_BITS = 20 };

typedef struct L2Line {
    uint64_t line_plus_one;
    double evicted_at, cleaned_at; /* on the clocks `allocated` and `dirtied` */
    uint32_t present, dirty;
} L2Line;

/* Lifetimes follow a log-logistic law: half the lines outlive `capacity`, and `sharpness` says how alike they
 * are. Perfect LRU would be infinitely sharp; hashed sets, two partitions and adaptive replacement blur it.
 */
static double survival(double distance, double capacity, double sharpness)
{
    return 1 / (1 + pow(distance / capacity, sharpness));
}

static double draw_lifetime(L2Contents *l2, double capacity, double sharpness)
{
    float chance = (float)random_fraction(&l2->random);
    return capacity * powf(chance / (1.0000001F - chance), (float)(1 / sharpness));
}

/* The share of `bytes` that stays when they are used in a random order. */
static double random_residence(double bytes, double capacity, double sharpness)
{
    return pow(1 + pow(bytes / capacity, sharpness), -1 / sharpness);
}

static BufferOdds odds_of(const L2Contents *l2, const Sharing *sharing, const Footprint *buffer,
                          double local_bytes)
{
    /* The first of a wave's sharers finds the line only if it has lasted since an earlier wave or launch. */
    double between_waves = MIN(buffer->wave_sharers / buffer->grid_sharers, 1);
    double distance = MAX(sharing->grid_bytes * between_waves, buffer->grid_bytes) + local_bytes;
    double dirty_distance = MAX(sharing->written_bytes * between_waves, buffer->grid_bytes) + local_bytes;
    BufferOdds odds = {
        .first_line = buffer->first_line,
        .absent = (1 - survival(distance, l2->capacity, l2->sharpness)) / buffer->wave_sharers,
        .clean =
            (1 - survival(dirty_distance, l2->dirty_capacity, l2->dirty_sharpness)) / buffer->wave_sharers,
        .sharing_sms = MIN(buffer->grid_sharers, l2->peers),
    };
    if (buffer->irregular && buffer->grid_sharers > 1) {
        double competing = sharing->irregular_wave_bytes + local_bytes;
        odds.absent = MAX(odds.absent, 1 - random_residence(competing, l2->capacity, l2->sharpness));
        odds.clean =
            MAX(odds.clean, 1 - random_residence(competing, l2->dirty_capacity, l2->dirty_sharpness));
    }
    odds.absent_again = buffer->wave_sharers > 2 ? odds.absent : 1;
    return odds;
}

void l2_contents_init(L2Contents *l2, const Machine *machine, const Sharing *sharing, double peers,
                      double local_bytes)
{
    *l2 = (L2Contents){
        .peers = peers,
        .capacity = machine->l2_bytes * machine->l2_usable,
        .dirty_capacity = machine->l2_bytes * machine->l2_dirty,
        .sharpness = machine->l2_sharpness,
        .dirty_sharpness = machine->l2_dirty_sharpness,
    };
    unsigned bits = 10;
    while (bits < MOST_TABLE_BITS && 1 << bits < 16 * machine->l2_bytes / LINE_BYTES / peers) bits++;
    l2->lines = xcalloc((size_t)1 << bits, sizeof *l2->lines);
    l2->hash_shift = 64 - bits;

    /* Memory that no sampled block touched is taken to be this SM's own, and cold. */
    VEC_PUSH(&l2->buffers, (BufferOdds){.absent = 1, .absent_again = 1, .clean = 1, .sharing_sms = 1});
    for (size_t i = 0; i < sharing->buffers.count; i++)
        VEC_PUSH(&l2->buffers, odds_of(l2, sharing, &sharing->buffers.items[i], local_bytes));
    VEC_PUSH(&l2->buffers, (BufferOdds){
                               .first_line = FIRST_LOCAL_LINE,
                               .absent = 1 - survival(local_bytes, l2->capacity, l2->sharpness),
                               .absent_again = 1,
                               .clean = 1 - survival(local_bytes, l2->dirty_capacity, l2->dirty_sharpness),
                               .sharing_sms = 1,
                           });
}

void l2_contents_free(L2Contents *l2)
{
    free(l2->lines);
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

L2Outcome l2_contents_access(L2Contents *l2, uint64_t line, uint32_t needed, uint32_t written)
{
    const uint32_t all_sectors = sectors_touched(UINT32_MAX);
    const BufferOdds *buffer = l2_buffer_of(l2, line);
    L2Line *entry = &l2->lines[line * 0x9e3779b97f4a7c15U >> l2->hash_shift];
    if (entry->line_plus_one != line + 1) {
        *entry =
            (L2Line){.line_plus_one = line + 1, .present = happens(l2, buffer->absent) ? 0 : all_sectors};
        if (written && !happens(l2, buffer->clean)) entry->dirty = entry->present;
    } else {
        if (l2->allocated > entry->evicted_at && happens(l2, buffer->absent_again))
            entry->present = entry->dirty = 0;
        if (l2->dirtied > entry->cleaned_at && happens(l2, buffer->absent_again < 1 ? buffer->clean : 1))
            entry->dirty = 0;
    }

    L2Outcome outcome = {needed & ~entry->present, written & ~entry->dirty};
    l2->allocated += l2->peers * SECTOR_BYTES * sector_count((needed | written) & ~entry->present);
    l2->dirtied += l2->peers * SECTOR_BYTES * sector_count(outcome.dirtied);
    entry->present |= needed | written;
    entry->dirty |= written;
    entry->evicted_at = l2->allocated + draw_lifetime(l2, l2->capacity, l2->sharpness);
    if (written) entry->cleaned_at = l2->dirtied + draw_lifetime(l2, l2->dirty_capacity, l2->dirty_sharpness);
    return outcome;
}
