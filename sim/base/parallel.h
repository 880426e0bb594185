#pragma once

#include <stddef.h>

/* Calls `work` once for each index below `count`, on up to `jobs` threads, handing indices out in order. */
void parallel_for(size_t count, unsigned jobs, void (*work)(void *context, size_t index), void *context);

unsigned processor_count(void);
