/* Masks and addresses of a warp's 32 lanes. */
#pragma once

#include "trace/trace.h"

static inline bool has_lane(uint32_t mask, unsigned lane)
{
    return mask >> lane & 1;
}

/* The lanes that a warp starts with. */
uint32_t launch_warp_mask(const Launch *launch, unsigned warp);
/* The lanes that give a memory instruction an address: all, but for the rows of LDSM and STSM. */
uint32_t addressing_lanes(const Inst *inst);

/* Whether the lanes of `mask` hold base + lane * stride; with fewer than two of them the stride is 0. */
bool find_stride(const uint64_t values[WARP_SIZE], uint32_t mask, uint64_t *base, int64_t *stride);
