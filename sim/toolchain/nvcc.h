/* CUDA source to PTX. */
#pragma once

#include "toolchain/flags.h"
#include "toolchain/tool.h"

typedef struct {
    const Toolkit *toolkit;
    const char *path; /* of the source: its headers lie beside it, and messages name it */
    const Words *flags;
    unsigned arch;
} NvccJob;

/* Compiles `source` as if it were the file at `path`. The PTX has source lines, under file names that are the
 * same wherever the source lies, so that a copy or a move reuses every build. */
bool nvcc_compile(const NvccJob *job, const char *source, Buffer *ptx, Diag *diag);

/* The real path for a file name in such PTX. */
const char *nvcc_real_path(const char *name, const char *source_path, Arena *arena);
