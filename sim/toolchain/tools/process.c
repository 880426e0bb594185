/* Runs programs with posix_spawn, in temporary folders of their own. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/call.h"
#include "base/path.h"
#include "base/text.h"
#include "toolchain/process.h"

static const Janitor *(*janitor_get)(void);

void process_use_janitor(const Janitor *(*get)(void))
{
    janitor_get = get;
}

/* NULL when there is none, or it could not start. */
static const Janitor *find_janitor(void)
{
    return janitor_get ? janitor_get() : NULL;
}

static void wait_if_ending(void)
{
    const Janitor *janitor = find_janitor();
    if (janitor) janitor->wait_if_ending();
}

static bool make_folder_in(const char *parent, char folder[PATH_MAX])
{
    return snprintf(folder, PATH_MAX, "%s/regsim-XXXXXX", parent) < PATH_MAX && mkdtemp(folder);
}

bool temporary_folder_make(char folder[PATH_MAX])
{
    /* nvcc hands its paths to a shell, and ptxas splits its arguments at commas. */
    const char *chosen = getenv("TMPDIR");
    bool is_plain =
        chosen && *chosen == '/' && !strpbrk(chosen, "\"'`$\\,;:\n") && strlen(chosen) <= PATH_MAX / 2;
    return (is_plain && make_folder_in(chosen, folder)) || make_folder_in(P_tmpdir, folder);
}

typedef struct {
    char folder[PATH_MAX]; /* first, since its address stands for the whole */
    CallGuard guard;
} Workspace;

static void release_workspace(void *workspace)
{
    path_remove_tree(((Workspace *)workspace)->folder);
    free(workspace);
}

char *workspace_create(Diag *diag)
{
    Workspace *workspace = xcalloc(1, sizeof *workspace);
    const Janitor *janitor = find_janitor();
    if (janitor_get ? janitor && make_folder_in(janitor->folder, workspace->folder)
                    : temporary_folder_make(workspace->folder)) {
        call_guard(&workspace->guard, release_workspace, workspace);
        return workspace->folder;
    }
    diag_record(diag, STATUS_BAD_INPUT, NULL,
                "cannot set up a temporary folder: %s; set TMPDIR to a folder with room", strerror(errno));
    wait_if_ending();
    free(workspace);
    return NULL;
}

void workspace_remove(char *folder)
{
    if (!folder) return;
    wait_if_ending();
    Workspace *workspace = (void *)folder;
    call_dismiss(&workspace->guard);
    release_workspace(workspace);
}

/* Ours, with `setting` for TMPDIR. The caller frees the array alone. */
static char **environment_with(char *setting)
{
    VEC(char *) settings = {0};
    for (char **old = environ; old && *old; old++)
        if (!starts_with(*old, "TMPDIR=")) VEC_PUSH(&settings, *old);
    VEC_PUSH(&settings, setting);
    /* A tenth of a tool's time goes on page faults, which huge pages for its heap save. */
    if (!getenv("GLIBC_TUNABLES")) VEC_PUSH(&settings, (char *)"GLIBC_TUNABLES=glibc.malloc.hugetlb=1");
    VEC_PUSH(&settings, NULL);
    return settings.items;
}

typedef struct {
    const char *const *argv;
    const char *folder;
    bool enter;
    int out, err; /* files in memory, which unlike pipes never fill up */
} Child;

/* Never one of the standard descriptors, which the host may have closed and the child's will replace. */
static int make_output(const char *name)
{
    int first = memfd_create(name, MFD_CLOEXEC);
    if (first < 0 || first > STDERR_FILENO) return first;
    int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return moved;
}

/* A tool must not inherit the signals that the host ignores or blocks. */
static void set_attributes(posix_spawnattr_t *attributes, pid_t group)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setpgroup(attributes, group);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
}

/* Gives 0 or an errno value. With a `group` of 0 the child leads a new one. */
static int spawn(const Child *child, pid_t group, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child->out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->err, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (child->enter) posix_spawn_file_actions_addchdir_np(&actions, child->folder);
    posix_spawnattr_t attributes;
    set_attributes(&attributes, group);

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
}

static void close_outputs(void *held)
{
    const Child *child = held;
    if (child->out >= 0) close(child->out);
    if (child->err >= 0) close(child->err);
}

/* Gives 0 or an errno value. Kills `victim`, the child or its group, if the call is cancelled meanwhile. */
static int wait_for(pid_t pid, pid_t victim, int *status)
{
    for (int options = call_is_cancellable() ? WNOHANG : 0;;) {
        pid_t ended = waitpid(pid, status, options);
        if (ended == pid) return 0;
        if (ended < 0 && errno != EINTR) return errno;
        if (call_is_stopping()) {
            kill(victim, SIGKILL);
            options = 0;
        } else {
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        }
    }
}

/* A janitor's group holds the other threads' tools too, so what this one started is left to the janitor. */
static int run_child(const Child *child, int *status)
{
    if (child->out < 0 || child->err < 0) return errno;
    const Janitor *janitor = find_janitor();
    pid_t pid;
    int error = spawn(child, janitor ? janitor->group : 0, &pid);
    return error ? error : wait_for(pid, janitor ? pid : -pid, status);
}

bool process_run(const char *const *argv, const char *folder, bool enter, ProcessResult *result, Diag *diag)
{
    *result = (ProcessResult){0};
    if (!call_continues(diag)) return false;
    Child child = {argv, folder, enter, make_output("out"), make_output("err")};
    CallGuard guard;
    call_guard(&guard, close_outputs, &child);
    int status = 0, error = run_child(&child, &status);
    wait_if_ending();
    collect(child.out, &result->out);
    collect(child.err, &result->err);
    call_dismiss(&guard);
    close_outputs(&child);
    if (!call_continues(diag)) return false;
    if (error == ECHILD)
        return diag_fail(diag,
                         "cannot learn how %s ended: the program that runs regsim must not ignore SIGCHLD, "
                         "or wait for children that are not its own",
                         argv[0]);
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
