/* A hash map from 64-bit keys to 64-bit values. `Map map = {0}` is ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAP_NO_KEY UINT64_MAX /* marks a free entry, so it cannot be a key */

typedef struct {
    uint64_t key, value;
} MapEntry;

typedef struct {
    MapEntry *entries; /* `capacity` of them, in no order */
    size_t count, capacity;
} Map;

/* NULL when absent. */
uint64_t *map_find(const Map *map, uint64_t key);
/* The key's value, added as 0 when absent. The pointer lasts until the next addition. */
uint64_t *map_slot(Map *map, uint64_t key);
void map_free(Map *map);
