/* The whole program, when the world around it fails. */
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/program.h"

#define TRACE "tests/fuzz/inputs/trace/good-typed.trace"
#define SWEEP "\"$REGSIM_PROGRAM\" sweep " TRACE " --caps 24,32 --json"

enum { POLL_MICROSECONDS = 10000, MOST_POLLS = 6000 };

static const char *expected;

static int set_up(void **state)
{
    (void)state;
    expected = output_of(run_shell(SWEEP " --no-cache"));
    return 0;
}

static void assert_sweeps_with_cache(const char *folder)
{
    assert_string_equal(output_of(run_shell("REGSIM_CACHE_DIR='%s' " SWEEP, folder)), expected);
}

static void test_damaged_cache_entries_are_misses(void **state)
{
    (void)state;
    static const char *const damages[] = {
        ": >\"$f\"",
        "truncate -s -3 \"$f\"",
        "printf XXXX | dd of=\"$f\" bs=1 seek=24 conv=notrunc",
        "cp " TRACE " \"$f\"",
    };
    const char *cache = scratch_path("damaged");
    assert_sweeps_with_cache(cache);
    size_t entries = files_under(cache);
    assert_true(entries > 0);
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        output_of(run_shell("for f in '%s'/*; do %s; done", cache, damages[i]));
        assert_sweeps_with_cache(cache);
        assert_int_equal(files_under(cache), entries);
    }
}

static void test_cache_that_cannot_be_written_is_done_without(void **state)
{
    (void)state;
    const char *read_only = scratch_folder("read-only"), *full = scratch_folder("full-cache");
    assert_int_equal(chmod(read_only, 0555), 0);
    assert_sweeps_with_cache(read_only);
    scratch_file("plain-file", "");
    assert_sweeps_with_cache(scratch_path("plain-file/cache"));
    /* The size limit binds files alone, so the result goes through a pipe. */
    assert_string_equal(output_of(run_shell("(ulimit -f 0; REGSIM_CACHE_DIR='%s' " SWEEP ") | cat", full)),
                        expected);
    assert_int_equal(files_under(full), 0);
}

static void test_runs_at_once_share_a_cache(void **state)
{
    (void)state;
    const char *folder = scratch_folder("together");
    output_of(run_shell("export REGSIM_CACHE_DIR='%s/cache'; for i in 1 2 3; do " SWEEP
                        " >'%s'/$i & done; wait",
                        folder, folder));
    static const char *const outputs[] = {"together/1", "together/2", "together/3"};
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        assert_string_equal(file_text(scratch_path(outputs[i])), expected);
    assert_sweeps_with_cache(scratch_path("alone"));
    assert_int_equal(files_under(scratch_path("together/cache")), files_under(scratch_path("alone")));
}

static void test_full_disk_keeps_the_older_output(void **state)
{
    (void)state;
    const char *folder = scratch_folder("full"), *output = scratch_file("full/k.trace", "older");
    assert_refused(
        run_shell("ulimit -f 1; \"$REGSIM_PROGRAM\" trace workloads/traces/gather.trace -o '%s'", output),
        STATUS_BAD_INPUT, "cannot write");
    assert_string_equal(file_text(output), "older");
    assert_int_equal(files_under(folder), 1);
}

/* A dead process that nobody has waited for yet is not running. */
static bool is_running(pid_t process)
{
    char *path = xformat("/proc/%d/cmdline", process);
    FILE *file = fopen(path, "re");
    free(path);
    bool running = file && fgetc(file) != EOF;
    if (file) fclose(file);
    return running;
}

static bool is_empty(const char *folder)
{
    return !*output_of(run_argv((const char *const[]){"ls", "-A", folder, NULL}));
}

/* Starts regsim on a compiler that writes a temporary file, starts a child and never ends. Gives that child.
 */
static pid_t start_stuck_compile(const char *temporary, const char *output, pid_t *regsim)
{
    const char *marker = scratch_path("nvcc.child"), *toolkit = scratch_path(""), *program = program_path();
    const char *source = scratch_file("k.cu", "// launch: --grid 1 --block 32\n__global__ void k() {}\n");
    const char *nvcc = scratch_file("nvcc", "#!/bin/sh\necho >\"$TMPDIR/part\"\nsleep 100 &\n"
                                            "echo $! >\"$0.new\"\nmv \"$0.new\" \"$0.child\"\nwait\n");
    assert_int_equal(chmod(nvcc, 0755), 0);
    unlink(marker);
    *regsim = fork();
    if (!*regsim) {
        signal(SIGINT, SIG_DFL); /* background jobs inherit these as ignored */
        signal(SIGHUP, SIG_DFL);
        setenv("TMPDIR", temporary, 1);
        execl(program, program, "trace", source, "--toolkit", toolkit, "--no-cache", "-o", output, NULL);
        _exit(1);
    }
    for (int poll = 0; poll < MOST_POLLS && access(marker, F_OK) != 0; poll++) usleep(POLL_MICROSECONDS);
    return (pid_t)strtol(file_text(marker), NULL, 10);
}

static void test_interrupt_and_kill_leave_nothing_behind(void **state)
{
    (void)state;
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL};
    const char *temporary = scratch_folder("tmp"), *output = scratch_file("interrupted.trace", "older");
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        pid_t regsim, tool = start_stuck_compile(temporary, output, &regsim);
        assert_true(is_running(tool));
        assert_true(files_under(temporary) > 0);
        int status;
        kill(regsim, signals[i]);
        assert_int_equal(waitpid(regsim, &status, 0), regsim);
        assert_int_equal(WTERMSIG(status), signals[i]);
        for (int poll = 0; poll < MOST_POLLS && is_running(tool); poll++) usleep(POLL_MICROSECONDS);
        assert_false(is_running(tool));
        assert_true(is_empty(temporary));
        assert_string_equal(file_text(output), "older");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_damaged_cache_entries_are_misses),
        cmocka_unit_test(test_cache_that_cannot_be_written_is_done_without),
        cmocka_unit_test(test_runs_at_once_share_a_cache),
        cmocka_unit_test(test_full_disk_keeps_the_older_output),
        cmocka_unit_test(test_interrupt_and_kill_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
