/* The timeline in the terminal and in JSON, and the page as a file. */
#include <string.h>

#include "support/program.h"
#include "support/test.h"

#define FIRST_STEPS "workloads/lessons/first_steps.trace"
#define ONE_SHORT "workloads/lessons/one_short.trace"
#define GENERATED "workloads/lessons/generated.trace"

enum { PAGE_LIMIT = 3000000, PLAIN_WIDTH = 80 };

static size_t count_letter(json_t *timeline, char letter)
{
    size_t count = 0, index;
    json_t *warp;
    json_array_foreach(json_at(timeline, "warps"), index,
                       warp) for (const char *at = string_at(warp, "states"); *at; at++) count +=
        *at == letter;
    return count;
}

static void a_whole_timeline_adds_up_to_the_prediction(void **state)
{
    (void)state;
    json_t *run = json_of(run_regsim("run", ONE_SHORT, "--gpu", "toy", "--variant", "cap=12", "--grid", "10",
                                     "--timeline", "--cycles", "0..4095", "--json"));
    json_t *timeline = json_at(run, "timeline"), *variant = json_at(run, "variants.0");
    assert_int_equal(json_array_size(json_at(timeline, "warps")), 10);
    assert_int_equal(number_at(timeline, "cycle_count"), number_at(variant, "cycles"));
    assert_int_equal(count_letter(timeline, '#'), number_at(variant, "warp_insts"));
    assert_int_equal(count_letter(timeline, 'g'), number_at(variant, "stall_cycles.global_memory"));
    assert_int_equal(count_letter(timeline, 'l'), number_at(variant, "stall_cycles.local_memory"));
    assert_int_equal(count_letter(timeline, '.'), number_at(variant, "stall_cycles.not_selected"));
}

static void a_range_is_cut_from_the_whole(void **state)
{
    (void)state;
    json_t *whole = json_of(run_regsim("run", FIRST_STEPS, "--gpu", "toy", "--timeline", "--json"));
    json_t *part =
        json_of(run_regsim("run", FIRST_STEPS, "--gpu", "toy", "--timeline", "--cycles", "38..45", "--json"));
    const char *states = string_at(part, "timeline.warps.1.states");
    assert_int_equal(strlen(states), 8);
    assert_memory_equal(states, string_at(whole, "timeline.warps.1.states") + 38, 8);
    assert_contains(
        output_of(run_regsim("run", FIRST_STEPS, "--gpu", "toy", "--timeline", "--cycles", "900..910")),
        "No warp is on the SM");
}

static void a_large_sm_fits_a_pipe(void **state)
{
    (void)state;
    const char *text =
        strstr(output_of(run_regsim("run", "workloads/traces/streaming.trace", "--timeline")), "Timeline");
    assert_non_null(text);
    assert_contains(text, "scheduler 3");
    assert_null(strchr(text, '\033'));
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
        assert_true(strcspn(line, "\n") <= PLAIN_WIDTH);
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    assert_refused(run_regsim("run", FIRST_STEPS, "--timeline", "--cycles", "7"), 2, "FIRST..LAST");
    assert_refused(run_regsim("run", FIRST_STEPS, "--timeline", "--cycles", "9..3"), 2,
                   "the last of --cycles");
    assert_refused(run_regsim("run", FIRST_STEPS, "--timeline", "--cycles", "0..4096"), 2, "4095");
    assert_refused(run_regsim("run", FIRST_STEPS, "--cycles", "0..9"), 2, "add --timeline");
    assert_refused(run_regsim("run", FIRST_STEPS, "--html", scratch_path("absent/page.html")), 2,
                   "absent/page.html");
    const char *copy = scratch_file("copy.trace", file_text(FIRST_STEPS));
    assert_refused(run_regsim("sweep", copy, "--html", copy), 2, "is the input");
    assert_refused(run_regsim("validate", "--from", copy, "--html", copy), 2, "is the input");
    assert_string_equal(file_text(copy), file_text(FIRST_STEPS));
}

static void a_long_kernel_in_many_builds_stays_small(void **state)
{
    (void)state;
    const char *page = scratch_path("page.html");
    output_of(run_regsim("sweep", GENERATED, "--gpu", "toy", "--grid", "2", "--block", "32", "--caps",
                         "16..64:4", "--html", page));
    assert_in_range(strlen(file_text(page)), PAGE_LIMIT / 3, PAGE_LIMIT);
}

static void the_page_does_not_depend_on_the_jobs(void **state)
{
    (void)state;
    const char *one = scratch_path("one.html"), *four = scratch_path("four.html");
    output_of(run_regsim("sweep", ONE_SHORT, "--gpu", "toy", "--jobs", "1", "--html", one));
    output_of(run_regsim("sweep", ONE_SHORT, "--gpu", "toy", "--jobs", "4", "--html", four));
    assert_true(strcmp(file_text(one), file_text(four)) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_timeline_adds_up_to_the_prediction),
        cmocka_unit_test(a_range_is_cut_from_the_whole),
        cmocka_unit_test(a_large_sm_fits_a_pipe),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(a_long_kernel_in_many_builds_stays_small),
        cmocka_unit_test(the_page_does_not_depend_on_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
