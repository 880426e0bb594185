#include "toolchain/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "toolchain/janitor.h"

char *workspace_create(Diag *diag)
{
    const Janitor *janitor = janitor_get(diag);
    if (!janitor) return NULL;
    char *folder = xformat("%s/XXXXXX", janitor->folder);
    if (mkdtemp(folder)) return folder;
    diag_record(diag, STATUS_BAD_INPUT, NULL,
                "cannot make a folder in %s: %s; set TMPDIR to a folder with room", janitor->folder,
                strerror(errno));
    janitor_wait_if_ending();
    free(folder);
    return NULL;
}

void workspace_remove(char *folder)
{
    janitor_wait_if_ending();
    if (folder) remove_tree(folder);
    free(folder);
}

/* Ours, with `setting` for TMPDIR. The caller frees the array alone. */
static char **environment_with(char *setting)
{
    VEC(char *) settings = {0};
    for (char **old = environ; *old; old++)
        if (!starts_with(*old, "TMPDIR=")) VEC_PUSH(&settings, *old);
    VEC_PUSH(&settings, setting);
    VEC_PUSH(&settings, NULL);
    return settings.items;
}

typedef struct {
    const char *const *argv;
    const char *folder;
    bool enter;
    int out, err; /* files in memory, which unlike pipes never fill up */
} Child;

/* Gives 0 or an errno value. */
static int spawn(const Child *child, pid_t group, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child->out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->err, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (child->enter) posix_spawn_file_actions_addchdir_np(&actions, child->folder);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    char *setting = xformat("TMPDIR=%s", child->folder);
    char **environment = environment_with(setting);
    int error =
        posix_spawn(pid, child->argv[0], &actions, &attributes, (char *const *)child->argv, environment);
    free(environment);
    free(setting);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void collect(int descriptor, Buffer *output)
{
    char chunk[1 << 16];
    buffer_add(output, "", 0);
    if (descriptor < 0) return;
    for (ssize_t got; (got = pread(descriptor, chunk, sizeof chunk, (off_t)output->size)) > 0;)
        buffer_add(output, chunk, (size_t)got);
    close(descriptor);
}

bool process_run(const char *const *argv, const char *folder, bool enter, ProcessResult *result, Diag *diag)
{
    *result = (ProcessResult){0};
    const Janitor *janitor = janitor_get(diag);
    if (!janitor) return false;
    Child child = {argv, folder, enter, memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)};
    pid_t pid = 0;
    int status = 0, error = child.out < 0 || child.err < 0 ? errno : spawn(&child, janitor->group, &pid);
    while (!error && waitpid(pid, &status, 0) < 0) error = errno == EINTR ? 0 : errno;
    janitor_wait_if_ending();
    collect(child.out, &result->out);
    collect(child.err, &result->err);
    if (error) return diag_missing(diag, "cannot run %s: %s", argv[0], strerror(error));
    if (WIFSIGNALED(status))
        return diag_fail(diag, "%s died of a signal (%s)%s", argv[0], strsignal(WTERMSIG(status)),
                         WTERMSIG(status) == SIGKILL ? ": if memory ran out, try --jobs 1" : "");
    result->status = WEXITSTATUS(status);
    return true;
}

void process_result_free(ProcessResult *result)
{
    buffer_free(&result->out);
    buffer_free(&result->err);
}
