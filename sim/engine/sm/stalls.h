/* Gives every cycle in which a warp did not issue its reason. The usual case is inline, and only sums. */
#pragma once

#include "base/vectorised.h"
#include "engine/sm/sm.h"

/* Of the cycles in which a warp was ready, those that it waited for its pipe, and else for the banks. */
typedef struct {
    Cycle pipe, banks;
} ReadyWait;

/* For a warp that was ready from that cycle on, and now issues. */
ReadyWait stalls_count_ready(const SubCore *core, Pipe pipe, Cycle from);

/* The lowest bit is for the cycle before `now`, by when it must be open. */
ALWAYS_INLINE uint64_t recently_closed(const ClosedSpans *closed, Cycle now)
{
    return closed->recent << MIN(now - closed->until, RECENT_CYCLES);
}

/* Does what stalls_count_ready does, for a wait of at most RECENT_CYCLES. */
ALWAYS_INLINE ReadyWait count_recent(const SubCore *core, Pipe pipe, Cycle from, Cycle now)
{
    uint64_t waited = ((uint64_t)1 << (now - from)) - 1,
             closed = recently_closed(&core->pipe_closed[pipe], now);
    return (ReadyWait){__builtin_popcountll(waited & closed),
                       __builtin_popcountll(waited & ~closed & recently_closed(&core->banks_closed, now))};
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
    Pipe pipe = warp->inst->pipe;
    ReadyWait wait = now - ready > RECENT_CYCLES ? stalls_count_ready(warp->core, pipe, ready)
                                                 : count_recent(warp->core, pipe, ready, now);
    stalls[stall_for_pipe(pipe)] += weight * (double)wait.pipe;
    stalls[STALL_NOT_SELECTED] += weight * (double)(now - ready - wait.pipe - wait.banks);
    stalls[STALL_BANKS] += weight * (double)(banks_end - first + wait.banks);
}
