/* Counts the work of the whole grid from blocks sampled across it: a few when they are alike, more when not.
 */
#pragma once

#include "trace/trace.h"

typedef struct {
    uint64_t block;
    double insts;
} BlockWork;

typedef struct {
    double *visits; /* of each basic block, by the mean thread block */
    double mean_insts, counted_visits;
    double spread;          /* the standard deviation of a block's instructions, over their mean */
    VEC(BlockWork) samples; /* in grid order */
} Census;

bool census_take(const Trace *trace, Census *census, Diag *diag);
void census_free(Census *census);
