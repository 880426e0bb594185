/* What a result says of the data that regsim made up. Needs the CUDA tools. */
#include <string.h>

#include "support/program.h"
#include "support/test.h"

#define STEERED "tests/cli/data/steered.cu", "--grid", "1024", "--block", "128"
#define REALS "--arg", "buf:f32:131072"
#define LAUNCH(kernel, whole) STEERED, "--kernel", kernel, "--arg", whole, REALS, REALS
#define SWEEP(...) run_regsim("sweep", __VA_ARGS__, "--variants", "default", "--json")
#define UNFILLED "buf:i32:131072"
#define INDICES "buf:i32:131072:rand=0..131072"

/* The text of the first variant's only assumption of that kind, or NULL. */
static const char *assumed(json_t *sweep, const char *kind)
{
    const char *text = NULL;
    json_t *list = json_at(sweep, "variants.0.assumptions");
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (strcmp(string_at(json_array_get(list, i), "kind"), kind) != 0) continue;
        assert_null(text);
        text = string_at(json_array_get(list, i), "text");
    }
    return text;
}

static void assert_assumed(json_t *sweep, const char *kind, const char *words)
{
    assert_non_null(assumed(sweep, kind));
    assert_contains(assumed(sweep, kind), words);
}

static void assert_no_invention(json_t *sweep)
{
    assert_null(assumed(sweep, "made-up-data"));
    assert_null(assumed(sweep, "random-data"));
    assert_null(assumed(sweep, "unset-variable"));
    assert_null(assumed(sweep, "argument-type"));
}

static double band_ratio(json_t *sweep)
{
    return number_at(sweep, "variants.0.time_high_us") / number_at(sweep, "variants.0.time_low_us");
}

static void unset_variable_is_named_until_it_is_set(void **state)
{
    (void)state;
    json_t *unset = json_of(SWEEP(LAUNCH("by_constant", UNFILLED)));
    assert_assumed(unset, "unset-variable", "a loop's trip count (steered.cu:");
    assert_assumed(unset, "unset-variable", "--arg sweeps=");
    json_t *set = json_of(SWEEP(LAUNCH("by_constant", UNFILLED), "--arg", "sweeps=i32:0"));
    assert_int_equal(json_array_size(json_at(set, "variants.0.assumptions")), 0);
    assert_true(band_ratio(unset) > 2 * band_ratio(set));
    assert_assumed(json_of(SWEEP(LAUNCH("by_device_variable", UNFILLED))), "unset-variable", "depth");
}

static void default_fill_widens_the_band_and_a_chosen_range_does_not(void **state)
{
    (void)state;
    json_t *made_up = json_of(SWEEP(LAUNCH("by_length", UNFILLED)));
    json_t *chosen = json_of(SWEEP(LAUNCH("by_length", "buf:i32:1024:rand=0..500")));
    assert_assumed(made_up, "made-up-data", "argument 1");
    assert_assumed(chosen, "random-data", "trip count");
    assert_true(number_at(made_up, "variants.0.time_low_us") < number_at(chosen, "variants.0.time_us"));
    assert_true(band_ratio(chosen) < 2);
    assert_assumed(
        json_of(SWEEP(STEERED, "--kernel", "by_array", "--arg", "struct:f32:1,array:i32:4:rand=1..9", REALS)),
        "random-data", "trip count");
}

static void band_of_a_gather_covers_ordered_indices(void **state)
{
    (void)state;
    json_t *random = json_of(SWEEP(LAUNCH("by_index", INDICES)));
    json_t *ordered = json_of(SWEEP(LAUNCH("by_index", "buf:i32:131072:iota")));
    assert_assumed(random, "random-data", "gather");
    assert_no_invention(ordered);
    double time = number_at(ordered, "variants.0.time_us");
    assert_within_percent(number_at(random, "variants.0.second_fill_time_us"), time, 10);
    assert_true(number_at(random, "variants.0.time_low_us") < time);
    assert_contains(string_at(random, "second_fill"), "ordered values in argument 1");
}

static void second_fill_that_faults_is_dropped(void **state)
{
    (void)state;
    assert_int_equal(SWEEP(LAUNCH("faults_in_order", "buf:i32:131072:iota")).status, 2);
    json_t *json = json_of(SWEEP(LAUNCH("faults_in_order", INDICES)));
    assert_assumed(json, "random-data", "gather");
    assert_true(json_is_null(json_at(json, "second_fill")));
}

static void data_is_followed_to_what_it_decides(void **state)
{
    (void)state;
    assert_assumed(json_of(SWEEP(LAUNCH("by_threshold", UNFILLED))), "made-up-data", "decide a branch");
    assert_assumed(json_of(SWEEP(LAUNCH("by_count", UNFILLED))), "made-up-data", "trip count");
    json_t *staged = json_of(SWEEP(LAUNCH("by_staged_index", INDICES)));
    assert_assumed(staged, "random-data", "argument 1");
    assert_null(assumed(staged, "made-up-data"));
}

static void data_that_does_not_steer_raises_no_alarm(void **state)
{
    (void)state;
    assert_no_invention(json_of(SWEEP(LAUNCH("only_computes", UNFILLED))));
    assert_no_invention(json_of(SWEEP(LAUNCH("counts_arrivals", UNFILLED))));
    assert_no_invention(json_of(SWEEP(LAUNCH("by_length", "buf:i32:1024:rand=7..8"))));
}

static void argument_of_another_type_warns(void **state)
{
    (void)state;
#define TYPED(passes, scale) STEERED, "--kernel", "typed", "--arg", passes, "--arg", scale
    json_t *steers = json_of(SWEEP(TYPED("f32:3", "f32:2"), REALS));
    json_t *scales = json_of(SWEEP(TYPED("i32:3", "i32:2"), REALS));
    assert_assumed(steers, "argument-type", "is a real, but the parameter is an integer (int)");
    assert_assumed(scales, "argument-type", "is an integer, but the parameter is a real");
    assert_true(band_ratio(steers) > 2 * band_ratio(scales));
    assert_no_invention(json_of(SWEEP(TYPED("u32:3", "i32:0"), REALS)));
    assert_refused(SWEEP(TYPED("i32:3", "f32:2"), "--arg", "i64:4096"), 2, "the parameter is a pointer");
#undef TYPED
}

static void parameter_missing_from_a_listing_is_confessed(void **state)
{
    (void)state;
    const char *source = scratch_file("bare.cu", "extern \"C\" __global__ void k(float *x, int n) {\n"
                                                 "for (int i = 0; i < n; i++) x[threadIdx.x] *= x[i]; }\n");
    const char *cubin = scratch_path("bare.cubin"), *listing = scratch_path("bare.sass");
    output_of(run_shell("nvcc -arch=sm_90 -cubin -o %s %s && cuobjdump -sass %s >%s", cubin, source, cubin,
                        listing));
#define BARE listing, "--grid", "1", "--block", "32", REALS
    assert_assumed(json_of(SWEEP(BARE)), "missing-argument", "past the 1 given");
    assert_null(assumed(json_of(SWEEP(BARE, "--arg", "i32:8")), "missing-argument"));
#undef BARE
}

static void every_variant_and_report_has_the_assumption(void **state)
{
    (void)state;
#define UNSET LAUNCH("by_constant", UNFILLED)
    Ran ran = run_regsim("sweep", UNSET, "--caps", "24,64", "--json");
    assert_string_equal(string_at(json_of(ran), "variants.2.assumptions.0.kind"), "unset-variable");
    const char *warning = strstr(ran.err, "never set");
    assert_non_null(warning);
    assert_null(strstr(warning + 1, "never set"));
    assert_says(output_of(run_regsim("run", UNSET)), "Caution: the __constant__ variable sweeps");
    assert_contains(output_of(run_regsim("run", UNSET, "--csv")), ",unset-variable,");
#undef UNSET
}

static void assumption_of_the_engine_survives_the_cache(void **state)
{
    (void)state;
    const char *source =
        scratch_file("talks.cu", "#include <cstdio>\n__global__ void k() { printf(\"a\"); }\n");
    for (int run = 0; run < 2; run++)
        assert_assumed(json_of(SWEEP(source, "--grid", "1", "--block", "32")), "printf", "left out");
}

/* Of the export's assumption of that kind. */
static double exported_doubt(const char *path, const char *kind)
{
    return strtod(output_of(run_shell("grep '^assume \"%s\"' %s | cut -d' ' -f3", kind, path)), NULL);
}

static void an_export_keeps_the_doubts_of_its_data(void **state)
{
    (void)state;
    const char *path = scratch_path("gather.trace");
    output_of(run_regsim("trace", LAUNCH("by_index", INDICES), "-o", path));
    json_t *replay = json_of(SWEEP(path)),
           *ordered = json_of(SWEEP(LAUNCH("by_index", "buf:i32:131072:iota")));
    assert_assumed(replay, "random-data", "gather");
    assert_assumed(replay, "exported-fill", "ordered values");
    assert_true(number_at(replay, "variants.0.time_low_us") < number_at(ordered, "variants.0.time_us"));
    /* The second fill stands in for the gather's doubt, but not for the branch's. */
    output_of(run_regsim("trace", LAUNCH("by_index_and_bit", UNFILLED), "-o", path));
    assert_true(exported_doubt(path, "exported-fill") > 0);
    assert_true(exported_doubt(path, "made-up-data") == 0.15);
}

int main(void)
{
    if (run_shell("command -v nvcc && command -v nvdisasm && command -v cuobjdump").status)
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unset_variable_is_named_until_it_is_set),
        cmocka_unit_test(default_fill_widens_the_band_and_a_chosen_range_does_not),
        cmocka_unit_test(band_of_a_gather_covers_ordered_indices),
        cmocka_unit_test(second_fill_that_faults_is_dropped),
        cmocka_unit_test(data_is_followed_to_what_it_decides),
        cmocka_unit_test(data_that_does_not_steer_raises_no_alarm),
        cmocka_unit_test(argument_of_another_type_warns),
        cmocka_unit_test(parameter_missing_from_a_listing_is_confessed),
        cmocka_unit_test(every_variant_and_report_has_the_assumption),
        cmocka_unit_test(assumption_of_the_engine_survives_the_cache),
        cmocka_unit_test(an_export_keeps_the_doubts_of_its_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
