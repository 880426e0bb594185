/* What a warp did in some trips of a loop, and how long it will go on doing the same.
 *
 * Take two consecutive stretches of trips, numbered 0 and 1, that ran the same operations. If each source
 * moves by a fixed step from stretch to stretch, most integer results do too, up to a stretch that can be
 * worked out: where a comparison turns, a sum carries or a number wraps. By induction, all stretches up to
 * the earliest of those take the same path. */
#pragma once

#include "exec/plan.h"

#define NO_HORIZON UINT32_MAX

typedef struct {
    const Operation *op; /* NULL for trips that an inner loop skipped */
    uint32_t mask, test[MAX_TESTS];
    uint64_t detail; /* where its registers' rows start in `words`, or the number of those trips */
} LogEntry;

typedef struct {
    VEC(LogEntry) entries;
    VEC(uint32_t) words;
} TripLog;

/* Call it before the operation is performed. */
void trip_log_add(TripLog *log, const Operands *x);
void trip_log_add_skip(TripLog *log, uint64_t trips);

/* The last stretch in which the operations of `recurrence` are sure to follow the pattern, at most `limit`.
 * Stretch 0 is the entries from marks[0] to marks[1], and stretch 1 those from there to marks[2]. */
uint32_t trip_log_horizon(const TripLog *log, const size_t marks[3], const Plan *plan, const Loop *loop,
                          const Recurrence *recurrence, uint32_t limit);

void trip_log_free(TripLog *log);
