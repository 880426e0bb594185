/* regsim record: runs a program with a library that keeps its launches: the stand-in for the CUDA runtime, or
 * on a GPU the one in validate/inject. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/own_object.h"
#include "base/path.h"
#include "cli/command.h"
#include "model/model_file.h"
#include "recording/reader.h"
#include "recording/recorder.h"
#include "standin/settings.h"
#include "toolchain/application.h"

enum {
    DEFAULT_BUDGET_SECONDS = 60,
    DEFAULT_PATIENCE_SECONDS = 10,
    MOST_BUDGET_SECONDS = 10000000,
    MOST_MEGABYTES = 1 << 24,
    SIGNALLED = 128
};

typedef struct {
    Arena *arena;
    Request request;
    RecorderOptions recorder;
    double budget_seconds;
    WordList sources;
    const char **typed; /* the sources or the program, then its arguments; ends with NULL */
    char *workspace;
    VEC(const char *) settings; /* NAME=VALUE, for the program's environment */
} RecordJob;

static bool read_operands(const OptionValues *flags, RecordJob *job, Diag *diag)
{
    size_t count = flags->inputs.count, leading = count - flags->trailing_inputs;
    const char **sources = ARENA_NEW(job->arena, const char *, count);
    job->typed = ARENA_NEW(job->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) job->typed[i] = flags->inputs.items[i].name;
    bool builds = application_is_source(job->typed[0]);
    if (builds && !leading)
        return diag_fail(diag, "sources go before the dashes: regsim record -o DIR %s -- ARGS",
                         job->typed[0]);
    for (size_t i = 0; builds && i < leading; i++) {
        if (!application_is_source(job->typed[i]))
            return diag_fail(diag, "%s is not a source or an object: the program's arguments go after --",
                             job->typed[i]);
        sources[i] = input_path(job->typed[i], job->arena);
    }
    job->sources = (WordList){sources, builds ? leading : 0};
    return builds || !(job->request.nvcc_flags.count || option_given(flags, OPTION_ARCH)) ||
           diag_fail(diag,
                     "-I, -D, --arch and --nvcc-flag are for sources, and %s is built already; its own "
                     "flags go after --",
                     job->typed[0]);
}

static bool read_job(const OptionValues *flags, RecordJob *job, Diag *diag)
{
    int64_t keep = 0, megabytes = 0;
    job->budget_seconds =
        option_given(flags, OPTION_ON_GPU) ? DEFAULT_PATIENCE_SECONDS : DEFAULT_BUDGET_SECONDS;
    if (!option_given(flags, OPTION_OUTPUT))
        return diag_fail(diag, "say where the recording goes: regsim record -o DIR -- PROGRAM");
    bool ok = lone_request_from_options(flags, job->arena, &job->request, diag) &&
              option_integer(flags, OPTION_KEEP, 1, MAX_KEPT_LAUNCHES, &keep, diag) &&
              option_integer(flags, OPTION_MAX_SIZE, 1, MOST_MEGABYTES, &megabytes, diag) &&
              option_real(flags, OPTION_BUDGET, 0, MOST_BUDGET_SECONDS, &job->budget_seconds, diag);
    job->recorder = (RecorderOptions){option_text(flags, OPTION_OUTPUT), option_text(flags, OPTION_KERNEL),
                                      (unsigned)keep, (uint64_t)megabytes << 20};
    return ok && read_operands(flags, job, diag);
}

/* Beside the program in a build, and in lib/regsim once it is installed. NULL when it is in neither. */
static const char *find_library(const char *name, Arena *arena)
{
    char *folder = path_own_folder();
    const char *beside = arena_format(arena, "%s/%s", folder ? folder : ".", name),
               *installed = arena_format(arena, "%s/../lib/regsim/%s", folder ? folder : ".", name);
    free(folder);
    return access(beside, R_OK) == 0 ? beside : access(installed, R_OK) == 0 ? installed : NULL;
}

static void set(RecordJob *job, const char *name, const char *value)
{
    VEC_PUSH(&job->settings, arena_format(job->arena, "%s=%s", name, value));
}

static void put_first(RecordJob *job, const char *name, const char *value)
{
    const char *old = getenv(name);
    set(job, name, old && *old ? arena_format(job->arena, "%s:%s", value, old) : value);
}

static bool has_tool(const RecordJob *job, Tool tool, Diag *diag)
{
    char *path = tool_find(&(Toolkit){.folder = job->request.toolkit}, tool, diag);
    bool is_there = path;
    free(path);
    return is_there;
}

/* Preloading wins over a path that is built into the program. The library also takes the driver's name, and
 * any GPU is hidden, so that nothing sends the stand-in's addresses to a real one. */
static bool prepare_standin(RecordJob *job, Diag *diag)
{
    const char *library = find_library(STANDIN_LIBRARY, job->arena);
    if (!library)
        return diag_missing(
            diag, "this regsim was built without the CUDA toolkit's headers, so it lacks " STANDIN_LIBRARY
                  ": run ./dev cuda in its checkout, then ./dev build");
    if (!has_tool(job, TOOL_CUOBJDUMP, diag) || !has_tool(job, TOOL_NVDISASM, diag)) return false;
    const char *driver = arena_format(job->arena, "%s/libcuda.so.1", job->workspace),
               *model = arena_format(job->arena, "%s/model.ini", job->workspace);
    if (strpbrk(driver, " :"))
        return diag_fail(diag,
                         "the loader cannot take a path with a space or a colon: set TMPDIR to another");
    if (symlink(library, driver) != 0) return diag_fail(diag, "cannot make %s: %s", driver, strerror(errno));
    put_first(job, "LD_PRELOAD", driver);
    put_first(job, "LD_LIBRARY_PATH", job->workspace);
    put_first(job, "ASAN_OPTIONS", "verify_asan_link_order=0");
    set(job, "CUDA_VISIBLE_DEVICES", "");
    set(job, STANDIN_MODEL, model);
    set(job, STANDIN_BUDGET, arena_format(job->arena, "%.0f", 1e3 * job->budget_seconds));
    set(job, STANDIN_JOBS, arena_format(job->arena, "%u", job->request.workers.jobs));
    if (job->request.no_cache) set(job, STANDIN_NO_CACHE, "1");
    char *toolkit = job->request.toolkit ? realpath(job->request.toolkit, NULL) : NULL;
    if (toolkit) set(job, STANDIN_TOOLKIT, toolkit);
    free(toolkit);
    Buffer text = {0};
    model_write(&job->request.machine, &text);
    bool written = file_write(model, text.data, text.size, diag);
    buffer_free(&text);
    return written;
}

/* The driver passes over a library that it cannot load, and says nothing. So it is tried here first. */
static bool prepare_gpu(RecordJob *job, Diag *diag)
{
    const char *library = find_library("libregsim-inject.so", job->arena);
    if (!library)
        return diag_missing(
            diag, "this regsim was built without CUPTI, which --on-gpu needs: install the whole CUDA "
                  "toolkit, then build regsim again");
    void *loaded = dlopen(library, RTLD_LAZY);
    if (!loaded) return diag_missing(diag, "--on-gpu needs NVIDIA's driver and CUPTI: %s", dlerror());
    dlclose(loaded);
    set(job, "CUDA_INJECTION64_PATH", library);
    set(job, PATIENCE_SETTING, arena_format(job->arena, "%.0f", job->budget_seconds));
    return true;
}

/* A wrong name must not cost the recording that is there. */
static bool check_program(const char *name, Diag *diag)
{
    if (strchr(name, '/')) {
        int error = access(name, X_OK) != 0 ? errno : path_is_folder(name) ? EISDIR : 0;
        return !error || diag_fail(diag, "cannot run %s: %s", name, strerror(error));
    }
    /* As posix_spawnp has it, an empty entry is this folder. */
    const char *folders = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    char *found = program_find(folders, name), *entries = xformat(":%s:", folders);
    bool is_there = found || (strstr(entries, "::") && access(name, X_OK) == 0 && !path_is_folder(name));
    free(entries);
    free(found);
    return is_there || (access(name, F_OK) == 0 ? diag_fail(diag, "%s is not on PATH: write ./%s", name, name)
                                                : diag_fail(diag, "cannot run %s: it is not on PATH", name));
}

/* The program and its arguments, ending with NULL; or NULL on failure. */
static const char **make_command(const OptionValues *flags, const RecordJob *job, Diag *diag)
{
    if (!job->sources.count) return check_program(job->typed[0], diag) ? job->typed : NULL;
    unsigned arch = (unsigned)job->request.machine.chip_arch;
    const char *target = option_text(flags, OPTION_ARCH);
    ApplicationSources sources = {
        &(Toolkit){.folder = job->request.toolkit}, job->sources, job->request.nvcc_flags,
        target ? target : arena_format(job->arena, "sm_%u%s", arch, arch_target_suffix(arch)),
        job->request.workers.jobs};
    progress_show(NULL, "building", 0, 0);
    char *program = application_build(&sources, job->workspace, diag);
    progress_clear();
    if (!program) return NULL;
    const char **command = arena_copy(job->arena, job->typed + job->sources.count - 1,
                                      flags->trailing_inputs + 2, sizeof *command);
    command[0] = arena_strdup(job->arena, program);
    free(program);
    return command;
}

static volatile sig_atomic_t child;

static void pass_on(int number)
{
    if (child > 0 && (number == SIGTERM || number == SIGHUP)) kill(child, number);
}

/* A signal is the program's to act on, and a terminal sends it its own. Gives its status as a shell would. */
static int run_program(const RecordJob *job, const char *const *command, Diag *diag)
{
    static const int ENDING_SIGNALS[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    struct sigaction old[COUNT_OF(ENDING_SIGNALS)];
    for (size_t i = 0; i < COUNT_OF(old); i++)
        if (sigaction(ENDING_SIGNALS[i], NULL, &old[i]) == 0 && old[i].sa_handler != SIG_IGN)
            sigaction(ENDING_SIGNALS[i], &(struct sigaction){.sa_handler = pass_on}, NULL);
    for (size_t i = 0; i < job->settings.count; i++) {
        const char *setting = job->settings.items[i], *equals = strchr(setting, '=');
        setenv(arena_strndup(job->arena, setting, (size_t)(equals - setting)), equals + 1, true);
    }
    signal(SIGXFSZ, SIG_DFL);
    pid_t pid;
    int status = 0, error = posix_spawnp(&pid, command[0], NULL, NULL, (char *const *)command, environ);
    child = error ? 0 : pid;
    while (!error && waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
    for (size_t i = 0; i < COUNT_OF(old); i++) sigaction(ENDING_SIGNALS[i], &old[i], NULL);
    if (error)
        diag_record(diag, STATUS_BAD_INPUT, NULL, "cannot run %s: %s", command[0], strerror(error));
    else if (WIFSIGNALED(status))
        diag_warn(diag, "the program ended by a signal: %s", strsignal(WTERMSIG(status)));
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Standard output is the program's. Its warnings were printed as they arose. */
static void finish_recording(const char *folder, int status, Diag *diag)
{
    ProgramRecording recording = {0};
    Diag reading = {0};
    double launches = 0;
    size_t kept = 0;
    bool is_read =
        recording_set_status(folder, status, &reading) && recording_read(folder, &recording, &reading);
    for (size_t i = 0; i < recording.groups.count; i++) {
        launches += (double)recording.groups.items[i].counts.launches;
        kept += recording.groups.items[i].kept.count;
    }
    if (!is_read)
        diag_warn(diag, "%s", diag_message(&reading));
    else if (launches == 0)
        diag_warn(diag, "the program launched no kernel, so %s has nothing to sweep", folder);
    else if (!kept)
        diag_warn(
            diag,
            "no launch was kept, as --kernel matches none of the kernels that `regsim kernels %s` lists",
            folder);
    else
        fprintf(stderr, "regsim: recorded %.0f launch%s, with copies of their data. Next: regsim sweep %s\n",
                launches, launches == 1 ? "" : "es", folder);
    diag_free(&reading);
    recording_free(&recording);
}

int record_command(const OptionValues *flags, Terminal *out, Diag *diag)
{
    RecordJob job = {.arena = &out->scratch};
    const char **command = NULL;
    int status = 0;
    if (read_job(flags, &job, diag) && (job.workspace = workspace_create(diag)) &&
        (option_given(flags, OPTION_ON_GPU) ? prepare_gpu : prepare_standin)(&job, diag) &&
        (command = make_command(flags, &job, diag)) &&
        recording_create(job.recorder.folder, job.typed, diag)) {
        for (const char **setting = recorder_environment(&job.recorder, job.arena); *setting; setting++)
            VEC_PUSH(&job.settings, *setting);
        status = run_program(&job, command, diag);
    }
    if (diag->status == STATUS_OK) finish_recording(job.recorder.folder, status, diag);
    workspace_remove(job.workspace);
    VEC_FREE(&job.settings);
    return status;
}
