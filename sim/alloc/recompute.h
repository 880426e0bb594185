/* Values that are cheaper to make again than to spill. */
#pragma once

#include "alloc/code.h"
#include "model/machine.h"

/* By value: a node that writes it alone and is right wherever the value is live, once the node's reads are in
 * registers; `inst` is NULL where there is none. Follows allocator_recompute and allocator_reload_shared.
 * To reload shared memory it adds WORD_ANCHOR reads, within `budget` words to a node.
 * Needs liveness and keeps it. The caller frees the array. */
Node *find_recipes(Code *code, const Machine *machine, uint32_t budget);
