/* Stall counts, scoreboards and reuse flags, derived from dependencies. */
#pragma once

#include "isa/program.h"
#include "model/machine.h"

/* Rewrites the control fields of a program with physical registers for this machine's latencies, keeping
 * its instructions, their order and their registers. It serves inputs that have no control fields, and
 * machines with `fixed_latencies_changed`. A stall may exceed MAX_STALL where a latency calls for it. */
void derive_control_fields(Program *program, const Machine *machine);
