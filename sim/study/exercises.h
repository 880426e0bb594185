/* Exercises whose answers the simulator works out. docs/exercises.md has the formats. */
#pragma once

#include <jansson.h>

#include "base/file.h"
#include "study/exercise_result.h"

/* The figures of `run` on that trace, or of `occupancy` when it is NULL, as their JSON has them. NULL on
 * failure. */
typedef json_t *FigureSource(const InputFile *trace, RunFlags flags, Diag *diag);

/* Each fills in a result that starts as zero, and that the caller frees however the call ends. */

/* Also fails if an answer cannot be worked out, or a task needs no change. */
bool worksheet_make(const InputFile *set, const char *seed, FigureSource *figures, Worksheet *worksheet,
                    Diag *diag);

/* Each of `sheets` is an answer sheet or a folder of them. One that cannot be read does not stop it. */
bool marks_make(const InputFile *set, const InputFile *sheets, size_t count, FigureSource *figures,
                Markbook *marks, Diag *diag);
/* Warns of each sheet that was not marked, and fails if none was. */
bool marks_check(const Markbook *marks, Diag *diag);
