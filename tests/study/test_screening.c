/* A default sweep spends little on the variants that cannot win, says so, and gives the same answer. */
#include <string.h>

#include "base/buffer.h"
#include "support/program.h"
#include "support/test.h"

enum { VALUES = 72 };

/* A loop over so many live values that the lower caps spill heavily. */
static const char *kernel_path(void)
{
    Buffer ptx = {0};
    buffer_printf(&ptx,
                  "// launch: --grid 4224 --block 256 --arg buf:f32:65536 --arg i32:52\n"
                  ".version 8.0\n.target sm_90\n.address_size 64\n"
                  ".visible .entry stir(.param .u64 data, .param .u32 trips)\n{\n"
                  ".reg .b64 at, offset; .reg .b32 i; .reg .f32 %%x<%d>; .reg .pred more;\n"
                  "ld.param.u64 at, [data]; mov.u32 i, %%tid.x; mul.wide.u32 offset, i, 4;\n"
                  "add.u64 at, at, offset; ld.param.u32 i, [trips];\n",
                  VALUES);
    for (int i = 0; i < VALUES; i++) buffer_printf(&ptx, "ld.global.f32 %%x%d, [at+%d];\n", i, 1024 * i);
    buffer_puts(&ptx, "again: .pragma \"nounroll\";\n");
    for (int i = 0; i < 3 * VALUES; i++)
        buffer_printf(&ptx, "fma.rn.f32 %%x%d, %%x%d, %%x%d, %%x%d;\n", i % VALUES, (i + 7) % VALUES,
                      (i + 23) % VALUES, i % VALUES);
    buffer_puts(&ptx, "sub.u32 i, i, 1; setp.ne.u32 more, i, 0; @more bra again;\n");
    for (int i = 1; i < VALUES; i++) buffer_printf(&ptx, "add.f32 %%x0, %%x0, %%x%d;\n", i);
    buffer_puts(&ptx, "st.global.f32 [at], %x0; ret;\n}\n");
    const char *path = scratch_file("stir.ptx", ptx.data);
    buffer_free(&ptx);
    return path;
}

static bool is_screened(json_t *variant)
{
    return json_is_true(json_object_get(variant, "screened"));
}

static double band_of(json_t *variant)
{
    return number_at(variant, "time_high_us") / number_at(variant, "time_low_us");
}

static void screening_keeps_the_best_and_its_time(void **state)
{
    (void)state;
    json_t *quick = json_of(run_regsim("sweep", kernel_path(), "--json", "--screen")),
           *full = json_of(run_regsim("sweep", kernel_path(), "--json", "--effort", "1"));
    const char *best = string_at(full, "best");
    assert_string_equal(string_at(quick, "best"), best);
    size_t skipped = 0, unbuilt = 0, screened = 0;
    for (size_t i = 0; i < json_array_size(json_at(full, "variants")); i++) {
        json_t *truth = json_array_get(json_at(full, "variants"), i),
               *row = json_array_get(json_at(quick, "variants"), i);
        assert_string_equal(string_at(truth, "status"), "ok");
        assert_false(is_screened(truth));
        if (strcmp(string_at(row, "status"), "skipped") == 0) {
            skipped++;
            unbuilt += !json_object_get(row, "regs");
            assert_true(number_at(truth, "speedup") < 0.8);
            assert_null(json_object_get(row, "time_us"));
        } else if (is_screened(row)) {
            screened++;
            assert_string_not_equal(string_at(row, "name"), best);
            assert_true(number_at(row, "time_low_us") < number_at(truth, "time_us"));
            assert_true(number_at(row, "time_high_us") > number_at(truth, "time_us"));
            assert_string_equal(string_at(row, "assumptions.0.kind"), "screened");
            assert_true(band_of(row) > band_of(truth));
        } else {
            assert_true(json_equal(row, truth));
        }
    }
    assert_true(skipped && unbuilt && screened);
}

static void every_report_says_so(void **state)
{
    (void)state;
    const char *page = scratch_path("page.html");
    const char *text = output_of(run_regsim("sweep", kernel_path(), "--html", page));
    assert_says(text, "skipped: not built");
    assert_says(text, "~ screened");
    assert_fits_width(text, 80);
    assert_contains(file_text(page), "\"screened\":true");
    const char *csv = output_of(run_regsim("sweep", kernel_path(), "--csv", "--screen"));
    assert_contains(csv, ",skipped,");
    assert_contains(csv, ",true\n");
}

/* Scripts written for release 0.1.0 know of no other rows. */
static void json_and_csv_time_every_row_unless_asked_to_screen(void **state)
{
    (void)state;
    json_t *plain = json_of(run_regsim("sweep", kernel_path(), "--json")),
           *full = json_of(run_regsim("sweep", kernel_path(), "--json", "--effort", "1"));
    assert_true(json_equal(json_at(plain, "variants"), json_at(full, "variants")));
    const char *csv = output_of(run_regsim("sweep", kernel_path(), "--csv"));
    assert_contains(csv, ",cap=32,ok,");
    assert_null(strstr(csv, "skipped"));
    assert_null(strstr(csv, ",true\n"));
}

static void a_cheap_sweep_times_all_that_it_built(void **state)
{
    (void)state;
    const char *text = output_of(run_regsim("sweep", kernel_path(), "--grid", "1", "--block", "128"));
    assert_says(text, "skipped: not built");
    assert_null(strstr(text, "skipped: spills more"));
}

static void named_variants_are_timed_in_full(void **state)
{
    (void)state;
    const char *csv = output_of(run_regsim("sweep", kernel_path(), "--caps", "48,64", "--csv", "--screen"));
    assert_null(strstr(csv, "skipped"));
    assert_null(strstr(csv, ",true\n"));
}

/* With so few blocks and trips, the launch takes most of the time and no spill is hopeless. */
static void low_caps_are_built_after_all_when_nothing_rules_them_out(void **state)
{
    (void)state;
    const char *const argv[] = {program_path(),
                                "sweep",
                                kernel_path(),
                                "--grid",
                                "1",
                                "--block",
                                "128",
                                "--arg",
                                "buf:f32:65536",
                                "--arg",
                                "i32:1",
                                "--set",
                                "chip.kernel_launch_us=100",
                                "--csv",
                                "--screen",
                                NULL};
    const char *csv = output_of(run_argv(argv));
    assert_contains(csv, ",cap=32,ok,");
    assert_null(strstr(csv, "skipped"));
}

static void threads_change_nothing(void **state)
{
    (void)state;
    assert_string_equal(
        output_of(run_regsim("sweep", kernel_path(), "--json", "--screen", "--jobs", "1")),
        output_of(run_regsim("sweep", kernel_path(), "--json", "--screen", "--jobs", "16", "--no-cache")));
}

int main(void)
{
    if (run_shell("command -v ptxas && command -v nvdisasm").status) return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(screening_keeps_the_best_and_its_time),
        cmocka_unit_test(every_report_says_so),
        cmocka_unit_test(json_and_csv_time_every_row_unless_asked_to_screen),
        cmocka_unit_test(a_cheap_sweep_times_all_that_it_built),
        cmocka_unit_test(named_variants_are_timed_in_full),
        cmocka_unit_test(low_caps_are_built_after_all_when_nothing_rules_them_out),
        cmocka_unit_test(threads_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
