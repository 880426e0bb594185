#include "toolchain/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "toolchain/interrupt.h"

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static char folder[PATH_MAX];
static Janitor janitor = {.folder = folder};
static int start_error;
static atomic_int lifeline = -1; /* the janitor goes to work when this pipe closes */
static atomic_bool ending;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

bool remove_tree(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return access(path, F_OK) != 0;
}

/* The tools are still running while it removes their files, but can make no more once the folder is gone. */
_Noreturn static void work_as_janitor(int watched)
{
    enum { TRIES = 100 };
    setpgid(0, 0);
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++) signal(ENDING_SIGNALS[i], SIG_IGN);
    dup2(watched, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) continue;
    for (unsigned try = 0; try < TRIES && !remove_tree(folder); try++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    kill(-getpid(), SIGKILL);
    _exit(0);
}

/* Safe in a signal handler. */
static void dismiss_janitor(void)
{
    int descriptor = atomic_exchange(&lifeline, -1);
    if (descriptor < 0) return;
    close(descriptor);
    while (waitpid(-janitor.group, NULL, 0) > 0 || errno == EINTR) continue;
}

/* nvcc hands its paths to a shell, and ptxas splits its arguments at commas. */
static bool make_folder_in(const char *parent)
{
    if (!parent || *parent != '/' || strpbrk(parent, "\"'`$\\,;:\n") || strlen(parent) > PATH_MAX / 2)
        return false;
    snprintf(folder, sizeof folder, "%s/regsim-XXXXXX", parent);
    return mkdtemp(folder) != NULL;
}

static void start_janitor(void)
{
    int ends[2];
    if (!make_folder_in(getenv("TMPDIR")) && !make_folder_in(P_tmpdir)) {
        start_error = errno;
        return;
    }
    if (pipe2(ends, O_CLOEXEC) != 0 || (janitor.group = fork()) < 0) {
        start_error = errno;
        rmdir(folder);
        return;
    }
    if (!janitor.group) work_as_janitor(ends[0]);
    setpgid(janitor.group, janitor.group);
    close(ends[0]);
    lifeline = ends[1];
    atexit(dismiss_janitor);
}

const Janitor *janitor_get(Diag *diag)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_janitor);
    if (!start_error) return &janitor;
    diag_record(diag, STATUS_BAD_INPUT, NULL,
                "cannot set up a temporary folder: %s; set TMPDIR to a folder with room",
                strerror(start_error));
    return NULL;
}

void janitor_wait_if_ending(void)
{
    while (ending) pause();
}

static void end_on_signal(int number)
{
    ending = true;
    dismiss_janitor();
    signal(number, SIG_DFL);
    raise(number);
}

void toolchain_clean_up_on_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++) {
        struct sigaction old, action = {.sa_handler = end_on_signal};
        sigfillset(&action.sa_mask);
        bool ignored =
            sigaction(ENDING_SIGNALS[i], NULL, &old) == 0 && old.sa_handler == SIG_IGN; /* by nohup */
        if (!ignored) sigaction(ENDING_SIGNALS[i], &action, NULL);
    }
}
