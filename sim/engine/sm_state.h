/* What sm.c, which starts and ends blocks, shares with issue.c, which moves their warps on. */
#pragma once

#include "engine/block.h"

#include "engine/sm.h"
#include "engine/stalls.h"

typedef struct {
    const SmJob *job;
    const Machine *machine;
    const Program *program;
    TimedInst *code;
    Observer observer;
    SmRun *run;
    Tally *tally;
    Diag *diag;
    StallLedger ledger;

    SubCore *cores;
    unsigned core_count;
    Lsu lsu;
    ChipMemory chip;
    FetchLevel fetch;
    Cycle barrier_free_at; /* arrivals are taken one at a time */

    Cycle tallied_until;
} Sm;

/* Brings Tally.cycles up to `now`. The time before an issue counts as often as that instruction does, so a
 * shortened loop stretches time only while it is what the SM works on. */
static inline void sm_tally_time(Sm *sm, Cycle now, double weight)
{
    if (now <= sm->tallied_until) return;
    sm->tally->cycles += weight * (double)(now - sm->tallied_until);
    sm->tallied_until = now;
}

typedef enum { WARP_RUNS, WARP_ENDED, WARP_FAILED } WarpState;

/* Readies a new warp's first instruction. */
WarpState warp_start(Sm *sm, Warp *warp, Cycle now);
/* Issues the warp's next instruction and readies the one after it. */
WarpState warp_issue(Sm *sm, Warp *warp, Cycle now);
/* Releases the block's barriers that have all the arrivals that they expect. */
void block_release_barriers(Sm *sm, ResidentBlock *block, Cycle now);
