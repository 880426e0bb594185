/* Results in words, shared by every form of report. The strings go in `arena`. */
#pragma once

#include "report/report.h"

/* numbers.c: as people read them, to about three digits */

const char *time_text(Arena *arena, double microseconds);          /* 452 us, 1.61 ms */
const char *count_text(Arena *arena, double count);                /* 1,024; 12.3 M */
const char *bytes_text(Arena *arena, double bytes);                /* 448 B, 20 KiB */
const char *percent_text(Arena *arena, double share);              /* 34%, 2.5% */
const char *ratio_text(Arena *arena, double ratio);                /* 1.34x, 14.1x */
const char *counted(Arena *arena, double count, const char *noun); /* 1 block, 2 blocks */

/* A model whose clock is 1 MHz is an invented one, such as the toy. It has no card to be wrong about, or to
 * compile for, so reports give its times in cycles, with no band and no text to paste. */
static inline bool is_toy_clock(double clock_mhz)
{
    return clock_mhz <= 1;
}

/* time_text at that row's clock: a toy's is "5,448 cycles". */
const char *row_time_text(const Row *row, double microseconds, Arena *arena);

/* reasons.c */

/* For two timed rows: a sentence or two in which "it" is `to`. */
const char *reason_for_change(const Row *from, const Row *to, Arena *arena);

/* Of the warps' cycles. */
double stall_share(const Prediction *prediction, StallReason reason);

/* sentences.c */

/* The model's name, and a word of caution if it has not been validated. */
const char *model_words(const Machine *machine, Arena *arena);
/* "337 us (likely 305 us to 372 us)" */
const char *time_with_band(const Row *row, Arena *arena);

/* For a ROW_OK: two or three words, and a whole sentence. */
const char *bottleneck_words(const Prediction *prediction);
const char *bottleneck_sentence(const Row *row, Arena *arena);

/* What to do: use a variant, or leave the kernel alone. */
const char *sweep_verdict(const Sweep *sweep, Arena *arena);
/* What became of the time and the verdict on other data; NULL when none was tried. */
const char *sweep_second_fill(const Sweep *sweep, Arena *arena);
/* Why the winner wins; NULL when the kernel is best left alone. */
const char *sweep_reason(const Sweep *sweep, Arena *arena);
/* What rebuilding with the pasted text showed. */
const char *suggestion_outcome(const Sweep *sweep, const Suggestion *suggestion, Arena *arena);

const char *diff_verdict(const Diff *diff, Arena *arena);
const char *diff_second_fill(const Diff *diff, Arena *arena);
/* NULL when there is no change to explain. */
const char *diff_cause(const Diff *diff, Arena *arena);

/* "producer", "consumer", or what else its warps do with their registers. */
const char *role_name(const WarpRole *role);
/* The size of the pool, and what each role has of it; NULL when the row has no roles. */
const char *pool_sentence(const Row *row, Arena *arena);

/* How far it is to the next occupancy step. */
const char *next_step_sentence(const OccupancyStep *step, Arena *arena);

/* The instruction as reports show it. */
const char *inst_text(const Inst *inst, Arena *arena);

/* A timeline's letter for what a warp does in a cycle; a space for NULL. */
char moment_letter(const Moment *moment);
const char *moment_meaning(const Moment *moment);
/* Why the scheduler took a warp; NULL past the last Choice. */
const char *choice_words(unsigned choice);
