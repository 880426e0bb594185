/* Running the passes again with fewer registers, where the last ones are better spent otherwise. */
#pragma once

#include "alloc/passes.h"

/* Finishes `best`, which has been started, or replaces it with a better attempt. `spare_registers` is how far
 * the cap lies above the minimum, and `warps` how many share a scheduler and so fill each other's waits. */
void finish_with_best_margins(Attempt *best, const Brief *brief, uint32_t spare_registers, double warps);
