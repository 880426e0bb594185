/* A timeline as letters, one a warp and cycle, for the terminal and for JSON. */
#pragma once

#include <jansson.h>

#include "report/terminal.h"
#include "study/timeline.h"

/* The cycles of the sweep's one row that suit a terminal. */
CycleRange timeline_text_cycles(const Sweep *sweep);

/* `program` is the row's. */
void timeline_text(const Timeline *timeline, const Program *program, Terminal *out);
/* docs/report.md lists the fields. */
json_t *timeline_json(const Timeline *timeline, const Program *program);
/* Each state's key, letter and meaning: "issued", then the stall reasons. */
json_t *timeline_legend_json(void);

/* The instruction as reports show it. */
const char *inst_text(const Inst *inst, Arena *arena);
