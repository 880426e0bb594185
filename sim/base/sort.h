/* Sorting by a number, for lists that are so long that qsort's calls and copies would show. */
#pragma once

#include <stddef.h>

/* Each item starts with its key, a 64-bit number, signed or not; no two may differ by 2^63 or more. Equal
 * ones keep their order. */
void sort_by_key(void *items, size_t count, size_t size);
