/* Chooses what to simulate, so that the cost stays bounded however large the launch is. */
#pragma once

#include "engine/census.h"
#include "engine/predict.h"

typedef struct {
    uint64_t busiest_blocks; /* that the busiest SM really runs */
    uint64_t wave_blocks;    /* running at one time on the whole chip */
    VEC(uint64_t) blocks;    /* to simulate: whole waves fewer than `busiest_blocks`, or all of them */
    uint32_t max_trips;
    size_t window_first, window_last; /* a steady stretch of whole waves, when some are left out */
} Plan;

bool plan_make(const Machine *machine, const Trace *trace, const Census *census, uint32_t blocks_per_sm,
               const PredictOptions *options, Plan *plan, Diag *diag);
void plan_free(Plan *plan);
