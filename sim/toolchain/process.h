/* Other programs and their temporary files. None of either outlasts regsim, however it ends. */
#pragma once

#include "base/buffer.h"
#include "base/diag.h"

/* Makes an empty private folder. NULL on failure. */
char *workspace_create(Diag *diag);
/* Removes it with all that it holds, and frees the string. NULL is allowed. */
void workspace_remove(char *folder);

typedef struct {
    int status; /* the exit status */
    Buffer out, err;
} ProcessResult;

/* Runs the program at argv[0], without a shell, to its end. `folder` becomes its TMPDIR, and with `enter`
 * also its working folder. Fails when it cannot start or dies of a signal; an exit status is not a failure.
 * The caller frees `result`, also after a failure. */
bool process_run(const char *const *argv, const char *folder, bool enter, ProcessResult *result, Diag *diag);
void process_result_free(ProcessResult *result);
