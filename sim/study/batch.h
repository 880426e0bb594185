/* Work on several threads whose outcome does not depend on how many there are. */
#pragma once

#include "study/request.h"

typedef struct {
    unsigned jobs;
    Progress *progress;
} Workers;

typedef bool Task(void *context, size_t index, Diag *diag);

/* Runs the task for each index below `count`. `diag` gets what one thread would have given it: the warnings
 * in order, up to the first failure. */
bool batch_run(Workers workers, const char *stage, size_t count, Task *task, void *context, Diag *diag);
