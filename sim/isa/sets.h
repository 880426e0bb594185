/* Disjoint sets of basic blocks, as an array that holds each one's parent. Not for use outside this folder.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define NO_BLOCK UINT32_MAX

static inline uint32_t *sets_make(Arena *arena, uint32_t count)
{
    uint32_t *parents = ARENA_NEW(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) parents[i] = i;
    return parents;
}

static inline uint32_t sets_find(uint32_t *parents, uint32_t member)
{
    while (parents[member] != member) member = parents[member] = parents[parents[member]];
    return member;
}
