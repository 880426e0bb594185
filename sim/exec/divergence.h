/* Where a warp's lanes go after each basic block. Lanes that part run one group at a time, the group that
 * parted last first, and meet again only where the code says so: at BSYNC, WARPSYNC or a barrier. */
#pragma once

#include "exec/state.h"

/* Carries out the ending in `x` for the warp's active lanes. Returns whether the warp counts as having come
 * to a barrier that ends the block. */
bool warp_end_block(Warp *warp, const Operands *x);

/* With no lane active: makes some active, or else leaves the warp waiting, done or deadlocked. */
void warp_choose_group(Warp *warp);

/* Call it between blocks while some lanes are parked: those go first if the active ones face a barrier. */
void warp_await_turn(Warp *warp);

/* Lets the other lanes run before the active ones, which may be waiting for them. False when none can. */
bool warp_yield(Warp *warp);
