/* Several inputs in one call, from the library and from the command. */
#include <string.h>

#include "regsim.h"
#include "support/program.h"
#include "support/test.h"

#define SMALL "workloads/lessons/first_steps.trace"
#define SPILLING "workloads/lessons/one_short.trace"

/* Doubles each element `%u` times. */
static const char PTX[] =
    "// launch: --grid 264 --block 128 --arg buf:f32:128\n"
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry grow(.param .u64 data)\n{\n"
    ".reg .b64 at, offset; .reg .b32 i; .reg .f32 x; .reg .pred more;\n"
    "ld.param.u64 at, [data]; mov.u32 i, %%tid.x; mul.wide.u32 offset, i, 4;\n"
    "add.u64 at, at, offset; ld.global.f32 x, [at]; mov.u32 i, 0;\n"
    "again: add.f32 x, x, x; add.u32 i, i, 1; setp.lt.u32 more, i, %u; @more bra again;\n"
    "st.global.f32 [at], x; ret;\n}\n";

static const char *ptx_file(const char *name, unsigned trips)
{
    char *text = xformat(PTX, trips);
    const char *path = scratch_file(name, text);
    free(text);
    return path;
}

static regsim_options *input_with(const char *path, const char *name, const char *value)
{
    regsim_options *options = regsim_options_new();
    if (path) regsim_options_add_path(options, path);
    regsim_options_add(options, name, value);
    return options;
}

static regsim_result *batch_and_free(regsim_options *common, regsim_options **each, size_t count)
{
    regsim_result *result = regsim_batch(common, (const regsim_options *const *)each, count);
    regsim_options_free(common);
    for (size_t i = 0; i < count; i++) regsim_options_free(each[i]);
    return result;
}

static void each_input_has_its_own_options_and_its_own_error(void **state)
{
    (void)state;
    regsim_options *common = input_with(NULL, "variants", "default");
    regsim_options_add(common, "grid", "4096");
    regsim_options *each[] = {input_with(SPILLING, "label", "large"), input_with(SPILLING, "gird", "1"),
                              input_with(SPILLING, "grid", "132"),    input_with("absent.ptx", "grid", "1"),
                              input_with(SPILLING, "caps", "32"),     NULL};
    regsim_result *result = batch_and_free(common, each, COUNT_OF(each));
    assert_int_equal(regsim_result_status(result), REGSIM_BAD_INPUT);
    assert_contains(regsim_result_error(result), "3 of the 6 inputs failed");
    assert_int_equal(regsim_result_sweep_count(result), 6);
    assert_null(regsim_result_sweep_error(result, 0));
    assert_contains(regsim_result_sweep_error(result, 1), "did you mean 'grid'");
    assert_contains(regsim_result_sweep_error(result, 3), "absent.ptx");
    assert_contains(regsim_result_sweep_error(result, 5), "needs an input");
    assert_null(regsim_result_recommended(result, 3));
    assert_null(regsim_result_variant(result, 0, 1));
    assert_string_equal(regsim_variant_name(regsim_result_variant(result, 4, 1)), "cap=32");
    assert_int_equal(regsim_result_fastest(result), 2);
    json_t *alone =
        json_of(run_regsim("sweep", SPILLING, "--grid", "132", "--variants", "default", "--json"));
    assert_within_percent(regsim_variant_time_us(regsim_result_best(result, 2)),
                          number_at(alone, "variants.0.time_us"), 1e-3);
    for (regsim_format format = REGSIM_TEXT; format <= REGSIM_HTML; format++) {
        char *report = regsim_result_report(result, format);
        assert_contains(report, "large");
        assert_contains(report, format == REGSIM_HTML ? "Left out for an error: 3" : "absent.ptx");
        regsim_report_free(report);
    }
    regsim_result_free(result);
}

static void a_fault_in_the_common_options_fails_the_call(void **state)
{
    (void)state;
    regsim_options *each[] = {input_with(SMALL, "label", "a")};
    regsim_result *result = batch_and_free(input_with(NULL, "gpu", "h1000000"), each, 1);
    assert_int_equal(regsim_result_status(result), REGSIM_BAD_INPUT);
    assert_int_equal(regsim_result_sweep_count(result), 0);
    regsim_result_free(result);
    result = regsim_batch(NULL, NULL, 0);
    assert_contains(regsim_result_error(result), "needs an input");
    regsim_result_free(result);
    assert_refused(run_regsim("sweep", SMALL, SPILLING, "--vary", "block=32,64"), 2, "one input at a time");
    assert_refused(run_regsim("sweep", "no.ptx", "none.ptx", "--html", scratch_path("page.html")), 2,
                   "2 of the 2 inputs failed");
}

static void the_command_lists_the_fastest_first(void **state)
{
    (void)state;
    json_t *json = json_of(run_regsim("sweep", SPILLING, SMALL, "--variants", "default", "--json"));
    assert_int_equal(number_at(json, "fastest"), 1);
    assert_int_equal(number_at(json, "ranking.1"), 0);
    assert_string_equal(string_at(json, "sweeps.0.setting.input"), SPILLING);
    const char *text = output_of(run_regsim("sweep", SPILLING, SMALL, "--variants", "default"));
    assert_true(strstr(text, "first_steps") < strstr(text, "one_short"));
}

static void low_effort_is_confessed(void **state)
{
    (void)state;
    json_t *usual = json_of(run_regsim("run", SPILLING, "--grid", "40000", "--json"));
    json_t *low = json_of(run_regsim("run", SPILLING, "--grid", "40000", "--effort", "0.01", "--json"));
    assert_true(number_at(low, "variants.0.simulated_warp_insts") <
                number_at(usual, "variants.0.simulated_warp_insts"));
    assert_string_equal(string_at(low, "variants.0.assumptions.0.kind"), "low-effort");
}

/* With an nvdisasm that adds a character to a file when it starts. */
static size_t disassembler_starts(const char *arguments)
{
    const char *folder = scratch_folder("counting"), *log = scratch_file("starts", "");
    output_of(run_shell("printf '#!/bin/sh\\nprintf x >> %s\\nexec %%s \"$@\"\\n' \"$(command -v nvdisasm)\" "
                        "> %s/nvdisasm && chmod +x %s/nvdisasm && PATH=%s:$PATH \"$REGSIM_PROGRAM\" sweep "
                        "--no-cache %s && rm -r %s",
                        log, folder, folder, folder, arguments, folder));
    return strlen(file_text(log));
}

static void the_disassembler_starts_once(void **state)
{
    (void)state;
    if (run_shell("command -v ptxas && command -v nvdisasm").status) skip();
    const char *cubin = scratch_path("c.cubin"), *source = ptx_file("a.ptx", 100);
    output_of(run_shell("ptxas -arch=sm_90 %s -o %s", ptx_file("c.ptx", 900), cubin));
    char *several = xformat("%s %s %s --grid 1 --block 32 --arg buf:f32:32 --variants default,cap=255",
                            source, ptx_file("b.ptx", 300), cubin);
    assert_int_equal(disassembler_starts(several), 1);
    free(several);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_input_has_its_own_options_and_its_own_error),
        cmocka_unit_test(a_fault_in_the_common_options_fails_the_call),
        cmocka_unit_test(the_command_lists_the_fastest_first),
        cmocka_unit_test(low_effort_is_confessed),
        cmocka_unit_test(the_disassembler_starts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
