/* Runs one thread block by a plan. */
#pragma once

#include "exec/state.h"

/* The caller then sets any of `max_trips`, `counts` and `regions`, and `diag` before each call below. */
void block_run_start(BlockRun *run, const Plan *plan, uint64_t number);

/* Runs some warp for a while: `wanted`, if it can run and the order makes no difference. It must not be done.
 * False after an error. */
bool block_run_advance(BlockRun *run, unsigned wanted);

/* Runs every warp to its end. */
bool block_run_finish(BlockRun *run);

void block_run_free(BlockRun *run);
