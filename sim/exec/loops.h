/* Follows a warp through its loops, to shorten the counted ones and to notice those that go nowhere. */
#pragma once

#include "exec/state.h"

/* Call it before each block that heads a loop, and before every block once Warp.loops is set. False when the
 * warp must not run the block yet: its state or its active lanes have changed. */
bool loops_enter_block(Warp *warp, const BlockPlan *block);

/* Call it, while Warp.is_watched, before each watched task and each ending. */
void loops_watch(Warp *warp, const Operands *x);

/* For a warp in WARP_SPINS: lets it run if memory has changed. */
bool loops_wake(Warp *warp);

/* When no warp can run: answers the proposals to skip trips, or else ends a wait. False for neither. */
bool loops_settle(BlockRun *run);

void loops_free(Warp *warp);
