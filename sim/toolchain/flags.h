/* The user's flags for nvcc, sorted by the stage that each is for. */
#pragma once

#include "base/diag.h"
#include "base/memory.h"

#include <stdbool.h>

typedef VEC(const char *) Words;

typedef struct {
    Words nvcc, ptxas;
    Words targets;         /* the values of -arch, -gencode and the like, which no stage gets */
    unsigned register_cap; /* from -maxrregcount, which is not among the others for ptxas; or 0 */
} Flags;

/* The words go to `arena`. One that is an option, a space and a value counts as two. */
Flags flags_sort(const char *const *given, size_t count, Arena *arena);
/* Warns if the flags name targets and `arch` is not among them. */
void flags_check_target(const Flags *flags, unsigned arch, Diag *diag);
void flags_free(Flags *flags);
