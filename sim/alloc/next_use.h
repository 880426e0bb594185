/* How far each value is from its next read, after Braun and Hack, "Register Spilling and Live-Range Splitting
 * for SSA-Form Programs". Distances count nodes, and leaving a loop adds LOOP_EXIT. */
#pragma once

#include "alloc/code.h"

enum { LOOP_EXIT = 1 << 24, NEVER = 1 << 30 };

/* The distance from each block's start, for each entry of code->live_in.items. The caller frees it. */
uint32_t *find_entry_distances(const Code *code);

/* Sets `distance[v]`, from the block's end, for each value that is live there. */
void find_exit_distances(const Code *code, const uint32_t *entry_distances, uint32_t block,
                         uint32_t *distance);

/* What going from one block to another adds to a distance. */
uint32_t loop_exit_penalty(const Code *code, uint32_t from, uint32_t to);
