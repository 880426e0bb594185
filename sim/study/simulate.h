/* A candidate's prediction, kept in the cache with its warnings. */
#pragma once

#include "study/candidate.h"

/* A what-if: changes the timed program, keeping its blocks and access numbers. */
typedef struct {
    const char *name; /* tells its results from others in the cache */
    void (*apply)(Program *program);
} ProgramEdit;

/* For a candidate that has been read and can launch. `edit` may be NULL. After success the caller frees
 * `prediction`. */
bool simulate(const Subject *subject, const Candidate *candidate, const Machine *machine,
              const ProgramEdit *edit, Prediction *prediction, Diag *diag);
