/* The deeper look at one build that `run` gives. */
#pragma once

#include "study/row.h"

/* Local or spill traffic of one kind. An instruction is cold when under one warp in a hundred runs it. */
typedef struct {
    uint32_t hot_sites, cold_sites;
    double hot_executed, cold_executed;
    double runtime_share; /* what a second simulation without these instructions saves, at equal occupancy */
} TrafficCost;

typedef struct {
    const char *file; /* NULL when the code has no line numbers: then `line` counts basic blocks from 1 */
    uint32_t line;
    const char *text; /* from the file if it can be read, else "" */
    uint32_t live_registers;
    bool is_peak;
    uint32_t spill_sites;
    double executed;
    double stall_share; /* of all stall cycles */
} LineProfile;

typedef struct {
    Arena arena;
    TrafficCost spills, stack;
    uint32_t ptx_registers; /* that the PTX declares; 0 when there is none */
    uint32_t values;        /* distinct 32-bit values in the machine code */
    uint32_t peak_live;
    LineProfile *lines; /* by file and line */
    size_t line_count;
} Explanation;

/* For a row whose code has been read. Without a time it gets the registers only. The explanation points into
 * the row; free it in any case. */
bool explain(const Subject *subject, const Machine *machine, const Row *row, Explanation *explanation,
             Diag *diag);
/* Only the registers and lines, which take no simulation. `explanation` starts as zero. */
void explain_registers(const Subject *subject, const Row *row, Explanation *explanation);
/* For a line that has code. */
const LineProfile *explanation_line(const Explanation *explanation, const char *file, uint32_t line);
void explanation_free(Explanation *explanation);
