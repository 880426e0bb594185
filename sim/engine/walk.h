/* Reads a whole block's paths, with no timing. */
#pragma once

#include "trace/trace.h"

/* `see` returns false when it has seen enough. */
bool walk_block(const Trace *trace, uint64_t block, uint32_t max_trips,
                bool (*see)(void *context, const Visit *visit), void *context, Diag *diag);
