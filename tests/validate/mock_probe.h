#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/program.h"

/* Makes regsim start the probe that has mock_gpu.c for its GPU, with that file's settings at their defaults.
 */
static inline int use_mock_probe(void **state)
{
    (void)state;
    const char *regsim = program_path();
    char *probe = xformat("%.*s/tests/mock-probe", (int)(strrchr(regsim, '/') - regsim), regsim);
    int failed = setenv("REGSIM_PROBE", probe, 1) || unsetenv("MOCK_GPU_ARCH") || unsetenv("MOCK_GPU_NOISE");
    free(probe);
    return failed;
}
