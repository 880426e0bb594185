/* The two halves of derive_control_fields. Each takes the timing of every instruction. */
#pragma once

#include "alloc/timing.h"
#include "isa/program.h"

/* Sets the write and read barriers and the wait masks, for the latencies that are not fixed. */
void derive_scoreboards(Program *program, const Timing *timings);

/* Sets the stall counts, for the fixed latencies and the pipes. Needs the scoreboards. */
void derive_stalls(Program *program, const Machine *machine, const Timing *timings);
