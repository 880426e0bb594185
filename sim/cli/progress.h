/* One line on standard error that says how far the work is. It shows only on a terminal. */
#pragma once

#include <stddef.h>

/* Safe from any thread. A total of 0 shows the stage alone. */
void progress_show(const char *stage, size_t done, size_t total);
void progress_clear(void);
