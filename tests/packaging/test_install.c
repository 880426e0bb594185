/* What `cmake --install` delivers, moved to another place and used from an unrelated folder. */
#include "support/test.h"

#include "cli/command.h"
#include "support/program.h"

static const char *prefix;

static int set_up(void **state)
{
    (void)state;
    prefix = scratch_path("moved here");
    const char *first = scratch_path("installed");
    output_of(run_shell("cmake --install \"${REGSIM_PROGRAM%%/*}\" --prefix '%s' && mv '%s' '%s'", first,
                        first, prefix));
    return 0;
}

static void test_workloads_and_models_are_found_from_anywhere(void **state)
{
    (void)state;
    json_t *sweep =
        json_of(run_shell("cd / && '%s/bin/regsim' sweep workloads/traces/streaming.trace --caps 32 --json "
                          "--gpu '%s/share/regsim/models/h100.ini'",
                          prefix, prefix));
    assert_true(number_at(sweep, "variants.1.time_us") > 0);
}

static void test_man_page_has_every_command_and_flag(void **state)
{
    (void)state;
    const char *page = file_text(scratch_path("moved here/share/man/man1/regsim.1"));
    Arena arena = {0};
    for (const Command *const *command = COMMANDS; *command; command++)
        assert_contains(page, arena_format(&arena, ".SS regsim %s ", (*command)->name));
    assert_contains(page, "\\fB\\-o, \\-\\-output\\fR \\fIFILE\\fR");
    assert_contains(page, "regsim " REGSIM_VERSION);
    arena_free(&arena);
}

/* `words` are those after "regsim", the last being completed. */
static const char *completions(const char *words)
{
    return output_of(
        run_shell("bash -c 'source \"$0\"; COMP_WORDS=(regsim %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
                  "_regsim; echo -n \"${COMPREPLY[*]}\"' '%s/share/bash-completion/completions/regsim'",
                  words, prefix));
}

static void test_completion(void **state)
{
    (void)state;
    assert_string_equal(completions("sw"), "sweep");
    assert_string_equal(completions("sweep k.cu --ca"), "--caps");
    assert_string_equal(completions("occupancy --ca"), "");
    assert_string_equal(completions("sweep --gpu h1"), "h100");
    assert_string_equal(completions("sweep --allocator = b"), "builtin");
    assert_string_equal(completions("run --set dram.lat"), "dram.latency=");
    assert_string_equal(completions("sweep work"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_workloads_and_models_are_found_from_anywhere),
        cmocka_unit_test(test_man_page_has_every_command_and_flag),
        cmocka_unit_test(test_completion),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
