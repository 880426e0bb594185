/* What the command asks of Linux, for a browser. */
#include <fenv.h>
#include <lzma.h>
#include <sched.h>
#include <stdio.h>

#include "base/own_object.h"
#include "toolchain/process.h"

/* No tool is ever started. */
void janitor_hire(void)
{
}

/* The failure means one processor. */
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpuset)
{
    (void)pid, (void)size, (void)cpuset;
    return -1;
}

/* Accel-Sim's reader calls this for plain text too. */
void lzma_end(lzma_stream *strm)
{
    (void)strm;
}

OwnObject own_object(void)
{
    return (OwnObject){.path = "regsim"};
}

char *path_own_folder(void)
{
    return NULL;
}

/* WebAssembly rounds only to the nearest. The executor computes only what reaches a branch or an address, so
 * it asks for another mode only where that could matter. */
int __wrap_fesetround(int mode); // NOLINT(bugprone-reserved-identifier): the linker's name for it
int __wrap_fesetround(int mode)  // NOLINT(bugprone-reserved-identifier)
{
    static bool has_warned;
    if (mode == FE_TONEAREST) return 0;
    if (!has_warned)
        fputs(
            "warning: a branch or an address depends on arithmetic that rounds up, down or to zero; assuming "
            "that it rounds to the nearest, as a browser must\n",
            stderr);
    has_warned = true;
    return -1;
}
