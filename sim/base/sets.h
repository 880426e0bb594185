/* Disjoint sets of numbers (union-find), as an array that holds each one's parent. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

/* Puts each number in a set of its own, and returns `parents`. */
static inline uint32_t *sets_init(uint32_t *parents, size_t count)
{
    for (uint32_t i = 0; i < count; i++) parents[i] = i;
    return parents;
}

static inline uint32_t *sets_make(Arena *arena, uint32_t count)
{
    return sets_init(ARENA_NEW(arena, uint32_t, count), count);
}

/* On the heap. */
static inline uint32_t *sets_new(size_t count)
{
    return sets_init(xcalloc(count, sizeof(uint32_t)), count);
}

static inline uint32_t sets_find(uint32_t *parents, uint32_t member)
{
    for (; parents[member] != member; member = parents[member]) parents[member] = parents[parents[member]];
    return member;
}

/* The lower of the two roots stands for both. */
static inline void sets_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = sets_find(parents, a);
    b = sets_find(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}
