/* A radix sort of the keys, lowest digit first. The items move once, at the end. */
#include "base/sort.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

typedef struct {
    uint64_t key;
    size_t index;
} SortEntry;

static void sort_by_digit(const SortEntry *from, SortEntry *to, size_t count, unsigned shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (unsigned digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++) to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* Goes round each cycle of the permutation, so that the items need no second array. */
static void move_items(char *items, SortEntry *order, size_t count, size_t size)
{
    char *held = xcalloc(1, size);
    for (size_t first = 0; first < count; first++) {
        if (order[first].index == first) continue;
        memcpy(held, items + first * size, size);
        for (size_t hole = first; order[hole].index != hole;) {
            size_t next = order[hole].index;
            memcpy(items + hole * size, next == first ? held : items + next * size, size);
            order[hole].index = hole;
            hole = next;
        }
    }
    free(held);
}

void sort_by_key(void *items, size_t count, size_t size)
{
    if (count < 2) return;
    char *bytes = items;
    SortEntry *entries = xrealloc(NULL, count, 2 * sizeof *entries), *from = entries, *to = entries + count;
    uint64_t least, differing = 0;
    memcpy(&least, bytes, sizeof least);
    for (size_t i = 0; i < count; i++) {
        from[i].index = i;
        memcpy(&from[i].key, bytes + i * size, sizeof from[i].key);
        if ((int64_t)(from[i].key - least) < 0) least = from[i].key;
    }
    for (size_t i = 0; i < count; i++) differing |= from[i].key -= least;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!((differing >> shift) % DIGITS)) continue;
        sort_by_digit(from, to, count, shift);
        SortEntry *sorted = to;
        to = from;
        from = sorted;
    }
    move_items(bytes, from, count, size);
    free(entries);
}
