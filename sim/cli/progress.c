#include "cli/progress.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static atomic_bool showing;

void progress_show(const char *stage, size_t done, size_t total)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return;
    showing = true;
    if (total)
        fprintf(stderr, ERASE_LINE "%s %zu/%zu", stage, done, total);
    else
        fprintf(stderr, ERASE_LINE "%s", stage);
}

void progress_clear(void)
{
    if (atomic_exchange(&showing, false)) showing = write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE)) < 0;
}
