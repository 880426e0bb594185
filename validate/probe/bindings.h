/* An experiment's arguments on the GPU: its buffers, filled by the executor's rule, and pointers to them. */
#pragma once

#include "validate/probe/gpu.h"

typedef struct {
    Arguments arguments;
    void **buffers;    /* on the device; one for each of Arguments.buffers */
    void **parameters; /* as a launch takes them */
} Bindings;

/* After a failure the process must end, which releases what was bound. */
bool bindings_create(const Experiment *experiment, Bindings *bindings, Diag *diag);
bool bindings_set_variables(Bindings *bindings, WordList symbols, const GpuKernel *kernel, Diag *diag);
bool bindings_destroy(Bindings *bindings, Diag *diag);
