/* What one SM has done so far. Work in a shortened loop counts as often as its weight says. */
#pragma once

#include "engine/prediction.h"

typedef struct {
    double cycles;
    double insts;
    double stall_cycles[STALL_COUNT];
    double busy_cycles[UNIT_COUNT]; /* summed over the sub-cores, for a unit that each has */
    Traffic traffic;
} Tally;

void tally_add(Tally *sum, const Tally *term, double factor);
