/* PTX to a cubin. */
#pragma once

#include "toolchain/flags.h"
#include "toolchain/tool.h"

typedef struct {
    const Toolkit *toolkit;
    const char *file; /* what the log calls the PTX */
    const char *target;
    const Words *flags;
    const char *only_kernel; /* a symbol, or NULL for all of them */
    unsigned register_cap;   /* or 0 */
    bool relocatable;        /* leaves undefined functions to a linker */
} PtxasJob;

typedef struct {
    char text[8];
} PtxVersion;

typedef struct {
    Buffer cubin;          /* empty when ptxas refused */
    Buffer log;            /* what ptxas -v said */
    PtxVersion lowered_to; /* empty unless the PTX had to claim an older version than its own */
} PtxasOutput;

/* A refusal is not a failure. The caller frees `output`, also after a failure. */
bool ptxas_assemble(const PtxasJob *job, const Buffer *ptx, PtxasOutput *output, Diag *diag);
void ptxas_output_free(PtxasOutput *output);

/* The errors in the log as one sentence or more, to be freed. */
char *ptxas_refusal(const PtxasOutput *output);
/* The next remark at or after `*log` that a user would want to know of, to be freed; NULL after the last. */
char *ptxas_next_note(const char **log);

typedef struct {
    long stores, loads;
} SpillBytes;

/* The static spill bytes that the log gives for a kernel. ptxas takes all that goes to shared memory off the
 * kernel's own figures, its callees' part too, so those may be negative. */
bool ptxas_spill_bytes(const PtxasOutput *output, const char *symbol, SpillBytes *own,
                       SpillBytes *with_callees);
