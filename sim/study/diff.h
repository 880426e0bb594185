/* Two builds of a kernel, from two inputs or from one in two ways. */
#pragma once

#include "study/sweep.h"

typedef struct {
    Request request;
    Machine machine;
    Variant variant;
} DiffSide;

typedef struct {
    Subject *subjects[2];
    Sweep sweeps[2]; /* each of one row */
    bool both_timed;
    double slowdown;    /* B's time over A's, less one */
    double ratio_error; /* a smaller change is within the model's error */
} Diff;

/* An input without a launch comment takes the other's. Call diff_free in any case. */
bool diff_run(Diff *diff, const DiffSide sides[2], Diag *diag);
/* Fails with STATUS_CHECK_FAILED if B is slower by more than that, or does not run. */
bool diff_check_slowdown(const Diff *diff, double percent, Diag *diag);
void diff_free(Diff *diff);
