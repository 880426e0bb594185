/* What the library's calls share with the runs that an exercise names. */
#pragma once

#include "api/options.h"
#include "study/exercises.h"

/* regsim.c. Each sets the result's kind before it fills in anything else. */
bool answer_run(const OptionValues *options, Arena *arena, Result *result, Diag *diag);
bool answer_occupancy(const OptionValues *options, Arena *arena, Result *result, Diag *diag);

/* exercise_figures.c */
FigureSource exercise_figures;
