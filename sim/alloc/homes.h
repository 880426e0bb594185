/* Advice on which register a value should have. The assigner may overrule it. */
#pragma once

#include "alloc/assign.h"
#include "alloc/occupants.h"

typedef struct {
    const Code *code;
    RegisterSpace space;
    Occupants occupants;
    uint32_t *home;  /* by value: the register that it can keep all its life, or NONE */
    uint32_t in_use; /* registers below this cost nothing more */

    Lists readers;   /* by value: the nodes that compute with it and other values */
    uint32_t *twin;  /* by value: one that it is moved to or from, or NONE */
    double *weights; /* by node */

    Lists claims; /* by register: the segments of the values at home there, in order */
    uint32_t next_claim[REGISTERS_PER_FILE], gap;
} Homes;

/* Finds homes for the hard values: the words of wide operands, and those that outlive their block. The rest
 * are fitted in between as they come. Needs liveness. */
void homes_init(Homes *homes, const Code *code, RegisterSpace space);
void homes_free(Homes *homes);

/* The questions below are about values that start in this gap. Going backwards is slow. */
void homes_seek(Homes *homes, uint32_t gap);
/* Whether the value can stay in that register until it dies, without being in the way of one at home there.
 */
bool homes_fits(Homes *homes, uint32_t value, uint32_t reg);
/* The best usable register outside `excluded`, or NONE. It becomes the home of a value that has none. */
uint32_t homes_pick(Homes *homes, uint32_t value, RegisterSet excluded);
