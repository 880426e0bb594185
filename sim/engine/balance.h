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

/* The launch's time over that of one SM with the largest count of blocks and average work in each. */
double balance_factor(const Census *census, Dealing dealing);
