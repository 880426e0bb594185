/* libFuzzer's entry points. $REGSIM_FUZZ_TARGET names the target. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "fuzz/targets.h"

int LLVMFuzzerInitialize(int *argument_count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const FuzzTarget *chosen;

/* Lets a CPU time limit end the run: libFuzzer finishes in good order on SIGUSR1. */
static void finish(int signal_number)
{
    (void)signal_number;
    raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *argument_count, char ***arguments)
{
    (void)argument_count, (void)arguments;
    sigaction(SIGXCPU, &(struct sigaction){.sa_handler = finish, .sa_flags = SA_RESTART}, NULL);
    const char *name = getenv("REGSIM_FUZZ_TARGET");
    for (chosen = FUZZ_TARGETS; chosen->name; chosen++)
        if (name && strcmp(name, chosen->name) == 0) return 0;
    fputs("set REGSIM_FUZZ_TARGET to the name of a folder in tests/fuzz/inputs\n", stderr);
    exit(STATUS_BAD_INPUT);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_one(chosen, bytes, size);
    return 0;
}
