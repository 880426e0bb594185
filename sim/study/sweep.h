/* The variants of one kernel on one machine, built, simulated and compared. */
#pragma once

#include "study/batch.h"
#include "study/recommend.h"
#include "study/variants.h"

typedef struct {
    const Subject *subject;
    Machine machine;
    Workers workers; /* starts as the request's */

    Row *rows;
    size_t row_count;    /* those that were asked for */
    size_t built_count;  /* one more when the default was not among them */
    const Row *baseline; /* the default */

    const Row *best;    /* NULL when no row has a time */
    double ratio_error; /* a gain must exceed this share to count */
    bool worth_changing;
    Recommendation recommendation; /* empty until sweep_recommend, and when the kernel is best left alone */
} Sweep;

/* The steps, in order. The subject must outlive the sweep. Call sweep_free however they end. */
void sweep_init(Sweep *sweep, const Subject *subject, const Machine *machine);
/* An empty list asks for the default, every occupancy step and the promising +smem builds. Afterwards each
 * row has its build, status and occupancy. */
bool sweep_build(Sweep *sweep, const VariantList *variants, Diag *diag);
/* Keeps only the rows from `first` up to `end`, and the baseline. */
void sweep_narrow(Sweep *sweep, size_t first, size_t end);
bool sweep_simulate(Sweep *sweep, Diag *diag);
bool sweep_recommend(Sweep *sweep, Diag *diag);

/* sweep_init, sweep_build and sweep_simulate for one variant, which becomes rows[0]. */
bool sweep_one(Sweep *sweep, const Subject *subject, const Machine *machine, Variant variant, Diag *diag);

/* What to build: the default, unless another row is clearly faster. NULL when no row has a time. */
const Row *sweep_choice(const Sweep *sweep);
/* Fails if no row has a time because the code cannot be simulated. */
bool sweep_check_modelled(const Sweep *sweep, Diag *diag);
/* Frees the cubins, programs and instruction profiles, and keeps the figures. */
void sweep_drop_code(Sweep *sweep);
void sweep_free(Sweep *sweep);
