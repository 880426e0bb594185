#include "engine/sm/stalls.h"

typedef struct {
    const StallLedger *ledger;
    const Observer *observer;
    const SimWarp *warp;
    double weight;
    Cycle booked; /* the first cycle that has no reason yet */
} Booking;

static inline void book_until(Booking *booking, Cycle until, StallReason why)
{
    if (until <= booking->booked) return;
    const StallLedger *ledger = booking->ledger;
    ledger->tally->stall_cycles[why] += booking->weight * (double)(until - booking->booked);
    if (booking->observer)
        booking->observer->stalled(booking->observer->view, booking->warp->slot, booking->booked, until, why,
                                   booking->warp->inst->index);
    booking->booked = until;
}

static inline uint64_t first_span_after(const ClosedSpans *closed, Cycle cycle)
{
    uint64_t index = closed->count, oldest = index - MIN(index, (uint64_t)CLOSED_HISTORY);
    while (index != oldest && closed->spans[(index - 1) % CLOSED_HISTORY].until > cycle) index--;
    return index;
}

/* With its pipe open, a ready warp waits only for the banks or for its turn. */
static void book_open_pipe(Booking *booking, uint64_t *bank_span, Cycle until)
{
    const ClosedSpans *banks = &booking->warp->core->banks_closed;
    for (; *bank_span < banks->count; ++*bank_span) {
        Cycle span_until = banks->spans[*bank_span % CLOSED_HISTORY].until;
        book_until(booking, MIN(banks->spans[*bank_span % CLOSED_HISTORY].from, until), STALL_NOT_SELECTED);
        book_until(booking, MIN(span_until, until), STALL_BANKS);
        if (span_until > until) return;
    }
    book_until(booking, until, STALL_NOT_SELECTED);
}

static void book_ready_cycles(Booking *booking, Cycle now)
{
    const SubCore *core = booking->warp->core;
    Pipe pipe = booking->warp->inst->pipe;
    const ClosedSpans *closed = &core->pipe_closed[pipe];
    uint64_t bank_span = first_span_after(&core->banks_closed, booking->booked);
    StallReason why = stall_for_pipe(pipe);
    uint64_t span = first_span_after(closed, booking->booked);
    /* A wait that is older than the pipe's whole history was for the pipe too. */
    if (closed->count - span == CLOSED_HISTORY)
        book_until(booking, closed->spans[span % CLOSED_HISTORY].from, why);
    for (; span < closed->count; span++) {
        book_open_pipe(booking, &bank_span, MIN(closed->spans[span % CLOSED_HISTORY].from, now));
        book_until(booking, MIN(closed->spans[span % CLOSED_HISTORY].until, now), why);
    }
    book_open_pipe(booking, &bank_span, now);
}

void stalls_book(const StallLedger *ledger, const SimWarp *warp, Cycle now)
{
    Booking booking = {ledger, ledger->observer, warp, warp->visit.weight, warp->issued_at + 1};

    ledger->profile[warp->inst->index].stall_cycles += warp->visit.weight * (double)(now - booking.booked);
    book_until(&booking, MIN(warp->banks_until, now), STALL_BANKS);
    book_until(&booking, MIN(warp->fixed.until, now), warp->fixed.why);
    book_until(&booking, MIN(warp->variable.until, now), warp->variable.why);
    if (booking.booked < now) book_ready_cycles(&booking, now);
}

/* The oldest span that is remembered. */
static uint64_t oldest_span(const ClosedSpans *closed)
{
    return closed->count - MIN(closed->count, (uint64_t)CLOSED_HISTORY);
}

ReadyWait stalls_count_ready(const SubCore *core, Pipe pipe, Cycle from)
{
    const ClosedSpans *closed = &core->pipe_closed[pipe], *banks = &core->banks_closed;
    ReadyWait wait = {0};
    uint64_t span = closed->count, bank = banks->count, oldest = oldest_span(closed),
             oldest_bank = oldest_span(banks);
    /* Goes back through the gaps between the pipe's spans, in which alone the banks count. */
    for (Cycle gap_end = NEVER; gap_end > from;) {
        if (closed->count - span == CLOSED_HISTORY) {
            wait.pipe += gap_end - from;
            break;
        }
        bool has_span = span != oldest;
        const ClosedSpan *before = &closed->spans[--span % CLOSED_HISTORY];
        Cycle gap_start = has_span ? MAX(before->until, from) : from;
        for (; bank != oldest_bank; bank--) {
            const ClosedSpan *busy = &banks->spans[(bank - 1) % CLOSED_HISTORY];
            Cycle overlap = MIN(busy->until, gap_end) - MAX(busy->from, gap_start);
            wait.banks += MAX(overlap, 0);
            if (busy->from < gap_start) break;
        }
        gap_end = has_span ? MAX(before->from, from) : from;
        wait.pipe += gap_start - gap_end;
    }
    return wait;
}
