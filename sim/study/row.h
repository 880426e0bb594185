/* One variant with its outcome: a row of the sweep's table. */
#pragma once

#include "study/candidate.h"
#include "study/mix.h"
#include "study/steps.h"

typedef enum { ROW_OK, ROW_CANNOT_BUILD, ROW_CANNOT_LAUNCH, ROW_CANNOT_SIMULATE } RowStatus;

typedef struct Row {
    Arena arena;
    Candidate candidate;
    RowStatus status;
    const char *reason; /* unless ROW_OK */
    OccupancyStep step; /* unless ROW_CANNOT_BUILD */

    uint32_t resident_warps; /* on the busiest SM: under the occupancy when the grid is small */

    /* The rest only for ROW_OK. */
    const struct Row
        *same_as; /* an earlier row of identical code, which holds the program and Prediction.insts */
    Prediction prediction;
    InstMix mix;
    bool is_compilers_code; /* registers, order and control fields alike, so the narrower errors apply */
    double time_low_us, time_high_us;
    double speedup; /* over the default; 0 when that has no time */
} Row;

/* Sets the status and the occupancy from the row's build. */
void row_assess(Row *row, const Subject *subject, const Machine *machine);
/* Reads a ROW_OK's code and sets its prediction, mix and band. Code that is not modelled is a success with
 * ROW_CANNOT_SIMULATE. */
bool row_simulate(Row *row, const Subject *subject, const Machine *machine, Diag *diag);
void row_refuse_time(Row *row, const char *reason);
/* Takes the outcome of a simulated row with identical code. */
void row_share_outcome(Row *row, const Row *twin);
void row_free(Row *row);

const char *row_status_key(RowStatus status);
