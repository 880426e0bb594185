/* When blocks differ in work, the SM that finishes last is not an average one. This deals the whole grid out
 * to the SMs in a coarse model, in which an SM serves its oldest blocks first. */
#pragma once

#include "engine/census.h"

typedef struct {
    uint64_t blocks;
    uint32_t sms, blocks_per_sm;
    double
        contention; /* the share of a block's time, 0 to 1, that grows with the number of resident blocks */
} Dealing;

/* A last wave that does not fill the chip is not spread evenly: an SM that is a little early refills every
 * place that comes free before the blocks run out. From the times at which one SM's `count` blocks ended,
 * gives the cycles that this adds. `skew` is how early, as a share of a wave. */
double last_wave_excess(const double *ends, size_t count, Dealing dealing, double skew);

/* The launch's time over that of one SM with the largest count of blocks and average work in each. */
double balance_factor(const Census *census, Dealing dealing);
