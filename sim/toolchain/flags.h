/* The user's flags for nvcc, sorted by the stage that each is for. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

typedef VEC(const char *) Words;

typedef struct {
    Words nvcc, ptxas;
    unsigned register_cap; /* from -maxrregcount, which is not among the others for ptxas; or 0 */
} Flags;

/* The words go to `arena`. One that is an option, a space and a value counts as two. */
Flags flags_sort(const char *const *given, size_t count, Arena *arena);
void flags_free(Flags *flags);
