/* The command line itself, and the commands that need no input. */
#include <string.h>

#include "cli/command.h"
#include "support/program.h"
#include "support/test.h"

static const char TRACE[] = "workloads/traces/streaming.trace";

static void version_and_help_succeed(void **state)
{
    (void)state;
    assert_string_equal(output_of(run_regsim("--version")), "regsim " REGSIM_VERSION "\n");
    const char *overview = output_of(run_regsim("--help"));
    assert_fits_width(overview, 80);
    for (const Command *const *command = COMMANDS; *command; command++) {
        assert_contains(overview, (*command)->name);
        const char *help = output_of(run_regsim((*command)->name, "--help"));
        assert_fits_width(help, 80);
        assert_contains(strstr(help, "\nExamples\n  regsim "), (*command)->name);
        for (int id = 0; id < FLAG_COUNT; id++)
            if ((*command)->options >> id & 1) assert_contains(help, OPTIONS[id].name);
    }
    assert_contains(output_of(run_regsim("help", "diff")), "--fail-if-slower PCT");
}

static void manual_has_every_command_and_flag(void **state)
{
    (void)state;
    const char *page = file_text("docs/command-line.md");
    Arena arena = {0};
    OptionSet used = TAKES(HELP);
    for (const Command *const *command = COMMANDS; *command; command++) {
        assert_contains(page, arena_format(&arena, "`regsim %s", (*command)->name));
        used |= (*command)->options;
    }
    for (int id = 0; id < FLAG_COUNT; id++) {
        assert_true(used >> id & 1);
        assert_contains(page, arena_format(&arena, "`--%s", OPTIONS[id].name));
    }
    arena_free(&arena);
}

static void misspellings_suggest_the_nearest_word(void **state)
{
    (void)state;
    assert_refused(run_regsim("swep", TRACE), 2, "did you mean 'sweep'?");
    assert_refused(run_regsim(TRACE), 2, "a command comes first");
    assert_refused(run_regsim("sweep", TRACE, "--varaints=default"), 2, "did you mean --variants?");
    assert_refused(run_regsim("sweep", TRACE, "-caps", "32"), 2, "did you mean --caps?");
    assert_refused(run_regsim("sweep", TRACE, "--set", "l2.latncy=9"), 2, "did you mean 'l2.latency'?");
    assert_refused(run_regsim("sweep", TRACE, "--vary", "dram.latncy=1,2"), 2,
                   "did you mean 'dram.latency'?");
    assert_refused(run_regsim("sweep", TRACE, "--vary", "blok=64"), 2, "did you mean 'block'?");
    assert_refused(run_regsim("sweep", TRACE, "--vary", "TILE=4,8"), 2, "write define.TILE");
    assert_refused(run_regsim("run", TRACE, "--caps", "32"), 2, "run has no flag '--caps'");
}

static void bad_usage_says_what_to_do(void **state)
{
    (void)state;
    assert_refused(run_shell("\"$REGSIM_PROGRAM\""), 2, "name a command");
    assert_refused(run_regsim("sweep"), 2, "name the input");
    assert_refused(run_regsim("run", TRACE, "again"), 2, "unexpected 'again'");
    assert_refused(run_regsim("sweep", "absent.cu"), 2, "cannot open absent.cu");
    assert_refused(run_shell("cat %s | \"$REGSIM_PROGRAM\" sweep /dev/stdin", TRACE), 2, "save it to a file");
    assert_refused(run_regsim("sweep", TRACE, "--grid"), 2, "--grid needs a value");
    assert_refused(run_regsim("sweep", TRACE, "--json=yes"), 2, "--json takes no value");
    assert_refused(run_regsim("sweep", TRACE, "--grid", "1", "--grid", "2"), 2, "--grid is given 2 times");
    assert_refused(run_regsim("sweep", TRACE, "--json", "--csv"), 2, "not both");
    assert_refused(run_regsim("sweep", TRACE, "--caps", "32,,64"), 2, "empty item");
    assert_refused(run_regsim("sweep", TRACE, "--caps", "64..32"), 2, "runs backwards");
    assert_refused(run_regsim("sweep", TRACE, "--caps", "300"), 2, "from 1 to 255");
    assert_refused(run_regsim("sweep", TRACE, "--vary", "l2.latency=1..99999"), 2, "a larger step");
    assert_refused(run_regsim("sweep", TRACE, "--vary", "block=64", "--vary", "block=96"), 2, "varied twice");
    assert_refused(run_regsim("sweep", TRACE, "--shard", "1/2"), 2, "add --csv");
    assert_refused(run_regsim("sweep", TRACE, "--csv", "--shard", "0/2"), 2, "from 1 to 2");
    assert_refused(run_regsim("sweep", TRACE, "--jobs", "0"), 2, "--jobs must be from 1");
    assert_refused(run_regsim("sweep", TRACE, "--allocator", "ptxas"), 2, "use --allocator builtin");
    assert_refused(run_regsim("diff", TRACE), 2, "name two inputs");
    assert_refused(run_regsim("occupancy", "--block", "64"), 2, "add --regs N");
}

static void occupancy_shows_its_working(void **state)
{
    (void)state;
    const char *text = output_of(run_regsim("occupancy", "--regs", "92", "--block", "224"));
    assert_says(text, "2 blocks per SM, 14 of 64 warps");
    assert_says(text,
                "92 x 32 = 2944 a warp, rounded up to 3072; 16384 / 3072 = 5 warps in each of 4 sub-cores");
    assert_says(text, "The next step, 3 blocks, needs at most 80 registers (12 fewer).");

    json_t *json =
        json_of(run_regsim("occupancy", "--regs", "32", "--block", "16,8", "--smem", "49152", "--json"));
    assert_int_equal(number_at(json, "blocks_per_sm"), 4);
    assert_int_equal(number_at(json, "warps_per_sm"), 16);
    assert_string_equal(string_at(json, "limiter"), "shared memory");
    assert_int_equal(number_at(json, "occupancy.next_step.smem_bytes"), 45568);
}

static void occupancy_says_what_would_launch(void **state)
{
    (void)state;
    json_t *json = json_of(run_regsim("occupancy", "--regs", "162", "--block", "512", "--json"));
    assert_int_equal(number_at(json, "blocks_per_sm"), 0);
    assert_contains(string_at(json, "reason"), "at most 384 threads or 128 registers");
}

static void printed_model_loads_again(void **state)
{
    (void)state;
    assert_contains(output_of(run_regsim("gpus")), "h100");
    const char *model =
        scratch_file("half.ini", output_of(run_regsim("gpus", "h100", "--set", "registers.per_sm=32768")));
    json_t *json =
        json_of(run_regsim("occupancy", "--gpu", model, "--regs", "32", "--block", "256", "--json"));
    assert_int_equal(number_at(json, "blocks_per_sm"), 4);
}

static void failed_write_is_an_error(void **state)
{
    (void)state;
    assert_refused(run_shell("\"$REGSIM_PROGRAM\" gpus > /dev/full"), 2, "cannot write to standard output");
}

static void odd_paths_are_opened(void **state)
{
    (void)state;
    const char *folder = scratch_folder("my café");
    scratch_file("my café/-k.trace", file_text(TRACE));
    assert_contains(output_of(run_shell("cd '%s' && \"$REGSIM_PROGRAM\" kernels -- -k.trace", folder)), "-k");
    assert_refused(run_shell("cd '%s' && \"$REGSIM_PROGRAM\" kernels -k.trace", folder), 2,
                   "write ./-k.trace");
}

static void workloads_are_found_beside_the_program(void **state)
{
    (void)state;
    const char *prefix = scratch_folder("prefix");
    output_of(run_shell(
        "mkdir -p '%1$s/bin' '%1$s/share/regsim/workloads' && cp \"$REGSIM_PROGRAM\" '%1$s/bin/' && "
        "cp %2$s '%1$s/share/regsim/workloads/'",
        prefix, TRACE));
    assert_contains(output_of(run_shell("cd / && '%s/bin/regsim' kernels workloads/streaming.trace", prefix)),
                    "streaming");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_and_help_succeed),
        cmocka_unit_test(manual_has_every_command_and_flag),
        cmocka_unit_test(misspellings_suggest_the_nearest_word),
        cmocka_unit_test(bad_usage_says_what_to_do),
        cmocka_unit_test(occupancy_shows_its_working),
        cmocka_unit_test(occupancy_says_what_would_launch),
        cmocka_unit_test(printed_model_loads_again),
        cmocka_unit_test(failed_write_is_an_error),
        cmocka_unit_test(odd_paths_are_opened),
        cmocka_unit_test(workloads_are_found_beside_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
