/* What the public header's handles hold. */
#pragma once

#include "regsim.h"
#include "report/report.h"

/* An option, or an input. */
typedef struct GivenOption {
    struct GivenOption *next;
    enum { GIVEN_OPTION, GIVEN_PATH, GIVEN_BYTES } kind;
    const char *name;
    const char *value; /* or the bytes; may be NULL */
    size_t size;
} GivenOption;

struct regsim_options {
    GivenOption *first, *last;
    const regsim_options *const *each; /* in regsim_batch's own copy, the options of its inputs */
    size_t each_count;
    bool ran_out_of_memory;
    regsim_progress_callback *progress;
    regsim_cancel_callback *cancel;
    void *progress_context, *cancel_context;
};

struct regsim_result {
    regsim_status status;
    Diag diag;
    TextStyle style;
    Result value;
};
