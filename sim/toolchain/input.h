/* Tells the kinds of input apart by their content. */
#pragma once

#include "base/diag.h"

typedef enum {
    INPUT_CUDA,
    INPUT_PTX,
    INPUT_CUBIN,
    INPUT_LISTING,     /* from nvdisasm or cuobjdump -sass */
    INPUT_HOST_BINARY, /* an executable, object, library or fat binary that may hold kernels */
    INPUT_OTHER,       /* not for the toolchain: perhaps a trace */
} InputKind;

/* Reads only the start of the file. Fails when it cannot be read. */
bool input_recognise(const char *path, InputKind *kind, Diag *diag);
/* As in "a cubin", for messages. */
const char *input_kind_name(InputKind kind);
