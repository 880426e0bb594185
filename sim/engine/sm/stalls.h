/* Gives every cycle in which a warp did not issue its reason. The usual case is inline, and only sums. */
#pragma once

#include "base/vectorised.h"
#include "engine/sm/sm.h"

/* Books the cycles from `from` until `now`, span by span, for a warp whose own waits had ended. */
void stalls_book_ready(const StallLedger *ledger, const SimWarp *warp, Cycle from, Cycle now);

/* The lowest bit is for the cycle before `now`, by when it must be open. */
ALWAYS_INLINE uint64_t recently_closed(const ClosedSpans *closed, Cycle now)
{
    return closed->recent << MIN(now - closed->until, RECENT_CYCLES);
}

ALWAYS_INLINE StallReason stall_for_pipe(Pipe pipe)
{
    return pipe == PIPE_MEMORY ? STALL_MEMORY_QUEUE : STALL_PIPE;
}

/* Does what stalls_book does, for a warp that issues at `now`. */
ALWAYS_INLINE void stalls_book_issue(const StallLedger *ledger, const SimWarp *warp, Cycle now)
{
    if (ledger->observer) {
        stalls_book(ledger, warp, now);
        return;
    }
    double weight = warp->visit.weight, *stalls = ledger->tally->stall_cycles;
    Cycle first = warp->issued_at + 1, banks_end = MAX(first, warp->banks_until);
    Cycle fixed_end = MAX(banks_end, warp->fixed.until), ready = MAX(fixed_end, warp->variable.until);
    ledger->profile[warp->inst->index].stall_cycles += weight * (double)(now - first);
    stalls[warp->fixed.why] += weight * (double)(fixed_end - banks_end);
    stalls[warp->variable.why] += weight * (double)(ready - fixed_end);
    Cycle for_banks = banks_end - first;
    if (now - ready > RECENT_CYCLES) {
        stalls_book_ready(ledger, warp, ready, now);
    } else {
        uint64_t waited = ((uint64_t)1 << (now - ready)) - 1;
        uint64_t pipe = waited & recently_closed(&warp->core->pipe_closed[warp->inst->pipe], now);
        uint64_t banks = waited & ~pipe & recently_closed(&warp->core->banks_closed, now);
        stalls[stall_for_pipe(warp->inst->pipe)] += weight * __builtin_popcountll(pipe);
        stalls[STALL_NOT_SELECTED] += weight * __builtin_popcountll(waited & ~pipe & ~banks);
        for_banks += __builtin_popcountll(banks);
    }
    stalls[STALL_BANKS] += weight * (double)for_banks;
}
