/* What every warp of the simulated SM did in each cycle of a stretch of the launch. */
#pragma once

#include "study/sweep.h"

/* `until` is not included. With an `until` of 0 the stretch is left to timeline_choose_cycles. */
typedef struct {
    Cycle from, until;
} CycleRange;

/* FIRST..LAST, both included. */
bool cycle_range_parse(const char *text, CycleRange *range, Diag *diag);

typedef struct {
    bool issued;
    uint8_t why;   /* a Choice if it issued, else a StallReason */
    uint32_t inst; /* what it issued, or is waiting to issue */
} Moment;

typedef struct {
    uint64_t block;
    unsigned warp, slot, scheduler;
    Cycle first;         /* the cycle of moments.items[0] */
    VEC(Moment) moments; /* one a cycle, until the warp or the range ends */
} WarpHistory;

typedef struct {
    CycleRange cycles;      /* ends early when the launch does */
    VEC(WarpHistory) warps; /* in the order of their start */
} Timeline;

/* At most `length` cycles of a ROW_OK: the start of a short launch, or a stretch well into a long one, where
 * the warps have left their prologue. */
CycleRange timeline_choose_cycles(const Sweep *sweep, const Row *row, Cycle length);

/* For a ROW_OK whose code has been read. Nothing is extrapolated. Call timeline_free in any case. */
bool timeline_record(const Sweep *sweep, const Row *row, CycleRange cycles, Timeline *timeline, Diag *diag);
void timeline_free(Timeline *timeline);

/* NULL when the warp is not on the SM in that cycle. */
const Moment *warp_moment(const WarpHistory *warp, Cycle cycle);
