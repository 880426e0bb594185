/* regsim-probe: makes the launches that a measurement file asks for, and writes the results into it. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "validate/probe/experiment.h"
#include "validate/probe/gpu.h"

/* A fault spoils the GPU context for the rest of its process. The worker then ends with this, and another
 * takes up the remaining runs. */
enum { STATUS_START_AGAIN = 75 };

static const char USAGE[] = "Usage: regsim-probe FILE [FOLDER]\n"
                            "Measures the launches in FILE on this machine's GPU and writes the results into it.\n"
                            "Output buffers that FILE wants checked are also written to FOLDER.\n"
                            "'regsim calibrate' and 'regsim validate' run this program for you.\n";

static const char *today(Arena *arena)
{
    char text[16];
    struct tm parts;
    strftime(text, sizeof text, "%F", gmtime_r(&(time_t){time(NULL)}, &parts));
    return arena_strdup(arena, text);
}

static bool open_same_gpu(Measurements *set, Diag *diag)
{
    const char *planned_for = set->device.name;
    if (!gpu_open(&set->arena, &set->device, diag)) return false;
    if (planned_for && strcmp(planned_for, set->device.name) != 0)
        return diag_fail(diag, "the file is for the %s, but this GPU is the %s", planned_for, set->device.name);
    set->date = today(&set->arena);
    return !set->experiments.count || gpu_wake(diag);
}

static int work(const char *path, const char *dump_folder)
{
    Measurements set = {0};
    Diag diag = {0};
    bool healthy = true;
    if (measurements_read(path, &set, &diag) && open_same_gpu(&set, &diag)) {
        for (size_t i = 0; healthy && i < set.experiments.count; i++)
            healthy = experiment_perform(&set, &set.experiments.items[i], dump_folder);
        if (measurements_write(&set, path, &diag)) return healthy ? STATUS_OK : STATUS_START_AGAIN;
    }
    fprintf(stderr, "%s\n", diag_message(&diag));
    return (int)diag.status;
}

/* The worker skips exit handlers: the runtime's would wait for a kernel that never ends. */
static int run_worker(const char *path, const char *dump_folder)
{
    pid_t worker = fork();
    if (worker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(work(path, dump_folder));
    }
    int status;
    if (worker < 0 || waitpid(worker, &status, 0) < 0)
        fprintf(stderr, "cannot run the measuring process: %s\n", strerror(errno));
    else if (WIFEXITED(status))
        return WEXITSTATUS(status);
    else
        fprintf(stderr, "the measuring process died: %s\n", strsignal(WTERMSIG(status)));
    return STATUS_MISSING_TOOL;
}

int main(int argc, char **argv)
{
    bool wants_help = argc == 2 && strcmp(argv[1], "--help") == 0;
    if (wants_help || argc < 2 || argc > 3) {
        fputs(USAGE, wants_help ? stdout : stderr);
        return wants_help ? STATUS_OK : STATUS_BAD_INPUT;
    }
    int status;
    do status = run_worker(argv[1], argv[2]);
    while (status == STATUS_START_AGAIN);
    return status;
}
