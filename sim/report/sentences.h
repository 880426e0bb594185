/* Results in words, shared by every form of report. The strings go in `arena`. */
#pragma once

#include "report/reasons.h"
#include "study/diff.h"

const char *row_name(const Row *row, Arena *arena);

/* For a ROW_OK: two or three words, and a whole sentence. */
const char *bottleneck_words(const Prediction *prediction);
const char *bottleneck_sentence(const Row *row, Arena *arena);

/* What to do: use a variant, or leave the kernel alone. */
const char *sweep_verdict(const Sweep *sweep, Arena *arena);
/* Why the winner wins; NULL when the kernel is best left alone. */
const char *sweep_reason(const Sweep *sweep, Arena *arena);
/* What rebuilding with the pasted text showed. */
const char *paste_outcome(const Sweep *sweep, const Paste *paste, Arena *arena);

const char *diff_verdict(const Diff *diff, Arena *arena);
/* NULL when there is no change to explain. */
const char *diff_cause(const Diff *diff, Arena *arena);

/* How far it is to the next occupancy step. */
const char *next_step_sentence(const OccupancyStep *step, Arena *arena);
