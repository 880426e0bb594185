/* The HTML report, in a real browser. */
#include <string.h>

#include "report/words.h"
#include "support/browser.h"
#include "support/program.h"
#include "support/test.h"

#define ONE_SHORT "workloads/lessons/one_short.trace"
#define FIRST_STEPS "workloads/lessons/first_steps.trace"

static Arena texts;

/* Runs regsim with --html and --json, opens the page and gives the JSON. */
#define open_report(fragment, ...)                                                                           \
    open_page(run_regsim(__VA_ARGS__, "--json", "--html", scratch_path("page.html")), fragment)

static json_t *open_page(Ran ran, const char *fragment)
{
    json_t *json = json_of(ran);
    browser_open(scratch_path("page.html"), fragment);
    return json;
}

static bool is_shown(const char *selector)
{
    return json_is_true(browser_evaluate("document.querySelector(`%s`).offsetParent !== null", selector));
}

static void assert_shows_cycles(const char *selector, double cycles)
{
    assert_string_equal(browser_text(selector), counted(&texts, cycles, "cycle"));
}

static const char *table_cell(size_t row, int column)
{
    return arena_format(&texts, "#cycles-table tbody tr:nth-child(%zu) > :nth-child(%d)", row + 1, column);
}

static void assert_row_matches(size_t row, json_t *variant)
{
    assert_string_equal(browser_text(table_cell(row, 1)), string_at(variant, "name"));
    assert_string_equal(browser_text(table_cell(row, 2)), count_text(&texts, number_at(variant, "regs")));
    assert_string_equal(browser_text(table_cell(row, 3)),
                        count_text(&texts, number_at(variant, "spill_store_bytes")));
    assert_string_equal(browser_text(table_cell(row, 4)),
                        count_text(&texts, number_at(variant, "warps_per_sm")));
    assert_shows_cycles(table_cell(row, 5), number_at(variant, "time_us"));
    double width = json_number_value(browser_evaluate(
        "parseFloat(document.querySelector(`%s .state-global_memory`).style.width)", table_cell(row, 6)));
    assert_within_percent(
        width, 100 * number_at(variant, "stall_cycles.global_memory") / number_at(variant, "warp_cycles"),
        0.01);
}

static void assert_variant_is_chosen(json_t *variant)
{
    assert_string_equal(browser_text("#timeline .chosen"), string_at(variant, "name"));
    assert_string_equal(browser_text("tr[aria-selected=true] th"), string_at(variant, "name"));
    assert_shows_cycles("#fact-time", number_at(variant, "time_us"));
    assert_string_equal(browser_text("#fact-regs"), count_text(&texts, number_at(variant, "regs")));
    assert_int_equal(browser_count("#registers-map .warp"), number_at(variant, "warps_per_sm"));
    assert_contains(browser_text("#registers-note"),
                    count_text(&texts, number_at(variant, "occupancy.registers_per_warp")));
    assert_contains(browser_text("#pressure-note"),
                    arena_format(&texts, "takes %.0f", number_at(variant, "regs")));
    assert_int_equal(browser_count("#pressure-chart .refill") > 0, number_at(variant, "local_loads") > 0);
    assert_int_equal(browser_count("#timeline-legend .state-local_memory"),
                     number_at(variant, "stall_cycles.local_memory") > 0);
}

static void the_numbers_are_those_of_the_json(void **state)
{
    (void)state;
    json_t *sweep = open_report("", "sweep", ONE_SHORT, "--gpu", "toy", "--caps", "12,17,32"), *variant;
    assert_string_equal(browser_text("h1"), string_at(sweep, "verdict"));
    assert_int_equal(browser_count("#time-chart .point"), 4);
    size_t row;
    json_array_foreach(json_at(sweep, "variants"), row, variant)
    {
        assert_row_matches(row, variant);
        browser_click(arena_format(&texts, "#variants button:nth-child(%zu)", row + 1), 0.5);
        assert_variant_is_chosen(variant);
    }
    browser_assert_quiet();
}

static void keys_rows_and_points_choose_a_variant(void **state)
{
    (void)state;
    json_t *sweep = open_report("variant=cap=12", "sweep", ONE_SHORT, "--gpu", "toy", "--caps", "5,12,17");
    assert_variant_is_chosen(json_at(sweep, "variants.2"));
    browser_press("]");
    assert_variant_is_chosen(json_at(sweep, "variants.3"));
    browser_press("]");
    browser_press("[");
    assert_variant_is_chosen(json_at(sweep, "variants.2"));
    browser_click("#time-chart .point .hollow", 0.5);
    assert_variant_is_chosen(json_at(sweep, "variants.0"));
    browser_click(table_cell(3, 1), 0.5);
    assert_variant_is_chosen(json_at(sweep, "variants.3"));
    browser_click("#near", 0.5);
    assert_int_equal(browser_count("#time-chart .point"), 3);
    browser_assert_quiet();
}

static void the_timeline_steps_zooms_and_explains(void **state)
{
    (void)state;
    open_report("cycle=39", "run", FIRST_STEPS, "--gpu", "toy");
    assert_contains(browser_text("#schedulers"), "cycle 39Nothing issues");
    browser_click("#forward", 0.5);
    assert_contains(browser_text("#schedulers .choice"), "b0 w0 issues (oldest ready) FMUL");
    assert_contains(browser_text("#schedulers li"), "waiting for global memory: b1 w0");
    browser_press("ArrowRight");
    assert_contains(browser_text("#schedulers .choice"), "b0 w0 issues (it issued last) FADD");
    assert_contains(browser_text("#schedulers li"), "chose another warp: b1 w0");
    browser_press("ArrowLeft");
    browser_click("#back", 0.5);
    assert_contains(browser_text("#schedulers h3"), "cycle 39");

    const char *cursor_width = "+document.querySelector('#timeline-chart .cursor').getAttribute('width')";
    double whole = json_number_value(browser_evaluate("%s", cursor_width));
    browser_press("+");
    assert_within_percent(json_number_value(browser_evaluate("%s", cursor_width)), 2 * whole, 5);
    browser_click("#zoom-out", 0.5);
    assert_within_percent(json_number_value(browser_evaluate("%s", cursor_width)), whole, 0.01);
    browser_click("#timeline-chart", 0.01);
    assert_contains(browser_text("#schedulers"), "cycle 0b0 w0 issues");
    browser_assert_quiet();
}

static void the_listing_follows_a_spilled_value(void **state)
{
    (void)state;
    open_report("", "run", ONE_SHORT, "--gpu", "toy", "--variant", "cap=16");
    assert_contains(browser_text("#listing-note"), "LDL");
    assert_contains(browser_text("#listing-note"), "local memory");
    assert_true(browser_count("#listing .in-memory.followed") > 0 &&
                browser_count("#listing .in-register.followed") > 0);
    assert_contains(browser_text("#listing"), "FFMA sum, sum, x, weight[0..11]");
    browser_click("#listing", 0.4);
    browser_press("Home");
    assert_in_range(browser_count("#listing .followed"), 1, 4);
    browser_press("ArrowDown");
    assert_contains(browser_text("#listing-note"), "Instruction 1 ");
    browser_press("End");
    assert_contains(browser_text("#listing-note"), "EXIT");
    browser_press("n");
    assert_contains(browser_text("#listing-note"), "STL");
    browser_click("#to-peak", 0.5);
    assert_contains(browser_text("#listing-note"), "16 live");
    browser_assert_quiet();
}

static void the_theme_turns_and_a_fragment_makes_a_slide(void **state)
{
    (void)state;
    open_report("theme=light&only=timeline", "run", FIRST_STEPS, "--gpu", "toy");
    assert_true(is_shown("#timeline"));
    assert_false(is_shown("#verdict") || is_shown("#variants") || is_shown("#time") || is_shown("#code"));
    const char *brightness = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)";
    assert_true(json_number_value(browser_evaluate("%s", brightness)) > 200);
    browser_press("t");
    assert_true(json_number_value(browser_evaluate("%s", brightness)) < 50);
    browser_assert_quiet();
}

static void names_and_source_stay_text(void **state)
{
    (void)state;
    const char *trace =
        scratch_file("<img src=x onerror=alert(1)>.trace", "regsim trace 1; grid 1; block 32; input a\n"
                                                           "FADD a, a, a # </script><b id=loose><!--\n"
                                                           "STG global[4*lane], a\n");
    open_report("", "run", trace, "--gpu", "toy");
    assert_string_equal(browser_text("#subject code"), "<img src=x onerror=alert(1)>");
    assert_contains(browser_text("#listing"), "# </script><b id=loose>");
    assert_int_equal(browser_count("img, #loose"), 0);
    browser_assert_quiet();
}

static void variants_that_do_not_run_say_why(void **state)
{
    (void)state;
    json_t *sweep = open_report("", "sweep", ONE_SHORT, "--gpu", "toy", "--block", "256", "--variants",
                                "cap=17,blocks=60");
    assert_string_equal(string_at(sweep, "variants.0.status"), "cannot-launch");
    assert_string_equal(string_at(sweep, "variants.1.status"), "cannot-build");
    assert_contains(browser_text("#facts"), string_at(sweep, "variants.1.reason"));
    assert_false(is_shown("#code") || is_shown("#timeline-chart"));
    browser_press("[");
    assert_contains(browser_text("#facts"), string_at(sweep, "variants.0.reason"));
    assert_true(is_shown("#code"));
    browser_assert_quiet();
}

static void a_diff_shows_both_sides(void **state)
{
    (void)state;
    json_t *diff = open_report("", "diff", ONE_SHORT, FIRST_STEPS, "--gpu", "toy");
    assert_string_equal(browser_text("h1"), string_at(diff, "verdict"));
    assert_shows_cycles("#fact-time", number_at(diff, "b.variants.0.time_us"));
    assert_contains(browser_text("#listing"), "FMUL c, a, b");
    browser_press("[");
    assert_shows_cycles("#fact-time", number_at(diff, "a.variants.0.time_us"));
    assert_contains(browser_text("#facts"), ONE_SHORT);
    browser_assert_quiet();
}

static void a_study_has_a_view_for_each_setting(void **state)
{
    (void)state;
    json_t *study =
        open_report("", "sweep", FIRST_STEPS, "--gpu", "toy", "--caps", "8", "--vary", "sm.max_warps=1,2");
    assert_shows_cycles("#fact-time", number_at(study, "sweeps.0.variants.0.time_us"));
    browser_evaluate("view.value = 1; view.dispatchEvent(new Event('change'))");
    assert_shows_cycles("#fact-time", number_at(study, "sweeps.1.variants.0.time_us"));
    browser_assert_quiet();
}

static void measurements_lie_over_the_predictions(void **state)
{
    (void)state;
    json_t *validation = open_report("variant=default", "validate", "workloads/traces/streaming.trace",
                                     "--against", "workloads/traces/streaming.cu", "--from",
                                     "validate/measurements/h100-traces.json", "--caps", "24");
    json_t *variant = json_at(validation, "kernels.0.variants.0");
    const char *measured = time_text(&texts, number_at(variant, "measured_us"));
    assert_memory_equal(browser_text("#fact-measured"), measured, strcspn(measured, " ") + 1);
    assert_contains(browser_text("#time-chart"), "time, µs");
    assert_contains(browser_text("#facts"), "likely");
    assert_int_equal(browser_count("#time-chart .measured"), 2);
    assert_int_equal(browser_count("#accuracy-chart .point"), 2);
    assert_int_equal(browser_count("#schedulers article"), 4);
    browser_assert_quiet();
}

static void the_toy_counts_cycles_and_long_ticks_leave_the_title_clear(void **state)
{
    (void)state;
    json_t *sweep = open_report("", "sweep", ONE_SHORT, "--gpu", "toy", "--grid", "2400", "--caps", "16");
    assert_true(number_at(sweep, "variants.0.time_us") > 100000);
    assert_contains(browser_text("#time-chart"), "time, cycles");
    assert_true(json_is_false(
        browser_evaluate("/µs|likely|not validated|Paste|maxnreg/.test(document.body.innerText)")));
    assert_true(json_is_true(browser_evaluate(
        "[...document.querySelectorAll('#time-chart .tick.end')].every((tick) => "
        "tick.getBoundingClientRect().left > "
        "document.querySelector('#time-chart .axis-title').getBoundingClientRect().right)")));
    browser_assert_quiet();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_numbers_are_those_of_the_json),
        cmocka_unit_test(keys_rows_and_points_choose_a_variant),
        cmocka_unit_test(the_timeline_steps_zooms_and_explains),
        cmocka_unit_test(the_listing_follows_a_spilled_value),
        cmocka_unit_test(the_theme_turns_and_a_fragment_makes_a_slide),
        cmocka_unit_test(names_and_source_stay_text),
        cmocka_unit_test(variants_that_do_not_run_say_why),
        cmocka_unit_test(a_diff_shows_both_sides),
        cmocka_unit_test(a_study_has_a_view_for_each_setting),
        cmocka_unit_test(measurements_lie_over_the_predictions),
        cmocka_unit_test(the_toy_counts_cycles_and_long_ticks_leave_the_title_clear),
    };
    if (!browser_is_installed()) return TEST_SKIPPED;
    browser_start();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    browser_stop();
    arena_free(&texts);
    return failures;
}
