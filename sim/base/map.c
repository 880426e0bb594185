#include "base/map.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

/* The key's entry, or the free one where it belongs. */
static MapEntry *probe(const Map *map, uint64_t key)
{
    size_t last = map->capacity - 1, at = mix64(key) & last;
    while (map->entries[at].key != key && map->entries[at].key != MAP_NO_KEY) at = (at + 1) & last;
    return &map->entries[at];
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = xrealloc(NULL, map->capacity, sizeof(MapEntry));
    memset(map->entries, 0xff, map->capacity * sizeof(MapEntry));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key != MAP_NO_KEY) *probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t *map_find(const Map *map, uint64_t key)
{
    if (!map->count) return NULL;
    MapEntry *entry = probe(map, key);
    return entry->key == MAP_NO_KEY ? NULL : &entry->value;
}

uint64_t *map_slot(Map *map, uint64_t key)
{
    assert(key != MAP_NO_KEY && "this key marks free entries");
    if (2 * map->count >= map->capacity) grow(map);
    MapEntry *entry = probe(map, key);
    if (entry->key == MAP_NO_KEY) {
        *entry = (MapEntry){key, 0};
        map->count++;
    }
    return &entry->value;
}

void map_free(Map *map)
{
    free(map->entries);
    *map = (Map){0};
}
