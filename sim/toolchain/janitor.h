/* A small process that waits for regsim to end, then kills the tools that it started and removes their files.
 * Being a process of its own, it does so even after SIGKILL. */
#pragma once

#include <sys/types.h>

#include "base/diag.h"

typedef struct {
    const char *folder; /* what it removes */
    pid_t group;        /* the process group that it kills */
} Janitor;

/* Starts it on the first call. NULL on failure. */
const Janitor *janitor_get(Diag *diag);

/* Never returns once a signal has begun the clean-up, so that no thread reports what that breaks. */
void janitor_wait_if_ending(void);

/* False when something is left. */
bool remove_tree(const char *folder);
