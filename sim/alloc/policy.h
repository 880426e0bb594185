/* The eviction policies that choose whole values, ahead of the spiller. */
#pragma once

#include "alloc/code.h"
#include "model/machine.h"

/* By value: whether it lives in memory, to be stored after each write and refilled before each read. None
 * does under EVICT_NEXT_USE, where the spiller decides as it goes. Needs liveness; the caller frees it. */
bool *choose_residents(const Code *code, EvictionPolicy policy, uint32_t budget);
