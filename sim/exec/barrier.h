/* A block's barriers. */
#pragma once

#include "exec/state.h"

/* Counts the lanes in `x` toward a reduction. The result stands for the barrier's operands. */
uint32_t barrier_vote(const Operands *x);

/* All the warp's lanes have come to `op`, with those operands. It may have to wait. */
void barrier_arrive(Warp *warp, const Operation *op, uint32_t operands);

/* The warp has exited, so nobody waits for it any more. */
void barrier_leave(Warp *warp);

/* Stops the run, saying which warps wait for what. */
void barrier_report_deadlock(BlockRun *run);
