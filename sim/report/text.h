/* Results as text for a terminal. */
#pragma once

#include "report/terminal.h"
#include "study/diff.h"
#include "study/explain.h"
#include "study/inventory.h"
#include "study/study.h"

void sweep_text(const Sweep *sweep, Terminal *out);
/* For a sweep of one variant. `explanation` is NULL when its code was not read. */
void run_text(const Sweep *sweep, const Explanation *explanation, Terminal *out);
void study_text(const Study *study, Terminal *out);
void diff_text(const Diff *diff, Terminal *out);
void inventory_text(const Inventory *inventory, Terminal *out);
void occupancy_text(const Machine *machine, const OccupancyStep *step, Terminal *out);

/* Parts that the reports share. */

/* The kernel, its launch, the model and the allocator. */
void sweep_title_text(const Sweep *sweep, Terminal *out);
/* The builds' notes, each once. */
void sweep_notes_text(const Sweep *sweep, Terminal *out);
/* The model's name, and a word of caution if it has not been validated. */
const char *model_words(const Machine *machine, Arena *arena);
/* "2 (regs)": the blocks on an SM and what limits them. */
const char *blocks_cell(const Occupancy *occupancy, Arena *arena);
/* "337 us (likely 305 us to 372 us)" */
const char *time_with_band(const Row *row, Arena *arena);
