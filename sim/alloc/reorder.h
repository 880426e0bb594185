/* Reordering within basic blocks. Both passes need liveness and keep it. */
#pragma once

#include "alloc/code.h"
#include "model/machine.h"

/* In blocks that need more than `budget` registers, puts off whatever would start a value until something
 * needs it. */
void relieve_pressure(Code *code, uint32_t budget);

/* Moves loads, refills and independent work up into the cycles that dependences leave empty, as far as
 * `budget` registers allow. With `only_disturbed`, blocks that still have their compiler's order keep it.
 * Returns the cycles that one warp is still guessed to wait, over its whole run. */
double hide_latency(Code *code, const Machine *machine, uint32_t budget, bool only_disturbed);
