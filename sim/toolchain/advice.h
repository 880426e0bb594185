/* A variant as something to paste, and the build that pasting it really gives. */
#pragma once

#include "toolchain/module.h"

#define CUDA_SPILL_PRAGMA "asm volatile(\".pragma \\\"enable_smem_spilling\\\";\");"

typedef enum {
    ADVICE_IN_SOURCE, /* an attribute in CUDA, a directive in PTX */
    ADVICE_AS_FLAG,   /* on the compiler's command line */
} AdviceForm;

typedef struct {
    char *text;            /* such as "__launch_bounds__(256, 2)"; NULL when the variant has no such form */
    char *where;           /* such as "before the kernel's name, in place of its __launch_bounds__" */
    const char *statement; /* for +smem, what must also go first in the kernel's body; else NULL */
    /* The input rebuilt with the text pasted in. If its `code` is not the variant's, this is the build to
     * simulate. It has a refusal when the text could not be pasted or did not compile. */
    Build build;
} Advice;

/* For a module that can vary, and a variant other than the default. A flag exists only for a plain cap, on a
 * kernel whose own bounds would not override it. The caller frees `advice`, also after a failure. */
bool advice_make(const Module *module, const Kernel *kernel, Variant variant, unsigned block_threads,
                 AdviceForm form, Advice *advice, Diag *diag);
void advice_free(Advice *advice);
