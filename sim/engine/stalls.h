/* Gives every cycle in which a warp did not issue its reason. */
#pragma once

#include "engine/subcore.h"

typedef struct {
    Tally *tally;
    const Observer *observer; /* NULL unless it wants stalls */
    const TimedInst *code;
    InstProfile *profile;
} StallLedger;

/* Books the cycles, at least one, between the warp's last issue and `now`, when it issues or the simulation
 * stops. */
void stalls_book(const StallLedger *ledger, const Warp *warp, Cycle now);
