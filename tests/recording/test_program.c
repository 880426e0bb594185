/* The commands on recordings, which are written here as a program would have them written. */
#include "base/file.h"
#include "recording/format.h"
#include "recording/recorder.h"
#include "support/browser.h"
#include "support/program.h"
#include "support/test.h"
#include "tests/validate/mock_probe.h"

#define BASE 0x7f1200000000ULL
enum { JOB_AT = 0x200, SUMS_AT = 0x1000, MATRIX_BYTES = 64 << 20, WALK_LINE = 3 };

/* `walk` finds its trip count through a pointer in a buffer, and in a constant. */
static const char SOURCE[] = "struct Job { const int *trips; float *sums; };\n"
                             "__constant__ int rounds;\n"
                             "__global__ void walk(const Job *job) {\n"
                             "    float sum = threadIdx.x;\n"
                             "    for (int i = 0; i < *job->trips * rounds; i++) sum = sum * sum + 1;\n"
                             "    job->sums[threadIdx.x] = sum;\n"
                             "}\n"
                             "__device__ int calls;\n"
                             "__device__ int twice(int x) { return 2 * x; }\n"
                             "__device__ int (*choice)(int) = twice;\n"
                             "extern \"C\" __global__ void apply(int *x) { *x = choice(*x); }\n"
                             "extern \"C\" __global__ void shift(int *x, int from, int to) {\n"
                             "    int value = x[from + (int)threadIdx.x];\n"
                             "    if (!value) x[to + (int)threadIdx.x] = calls;\n"
                             "}\n"
                             "#include \"half_mma.cu\"\n";

static Diag diag;
static Buffer fatbin;

typedef struct {
    const char *folder;
    Recorder *recorder;
    Digest code;
    bool is_timed;
    bool is_early;  /* as in LiveLaunch */
    bool is_pooled; /* the matrices are parts of one allocation */
} Writing;

static Writing start(const char *name, const char *device)
{
    Writing writing = {.folder = scratch_path(name)};
    assert_ok(recording_create(writing.folder, (const char *[]){"./app", NULL}, &diag), &diag);
    writing.recorder = recorder_open(&(RecorderOptions){.folder = writing.folder},
                                     (RecordedDevice){device, 90, true}, &diag);
    assert_ok(writing.recorder &&
                  recorder_add_code(writing.recorder, fatbin.data, fatbin.size, &writing.code, &diag),
              &diag);
    return writing;
}

static void launch(const Writing *writing, LiveLaunch live, unsigned times)
{
    uint32_t tally;
    live.is_early = writing->is_early;
    if (digest_equal(live.code, (Digest){0})) live.code = writing->code;
    for (unsigned i = 0; i < times; i++)
        assert_ok(recorder_add_launch(writing->recorder, &live, &tally, &diag) &&
                      (!writing->is_timed || recorder_add_time(writing->recorder, tally, 10000, &diag)),
                  &diag);
}

/* With no trips, their number is unknown. */
static void launch_walk(const Writing *writing, int trips, unsigned times)
{
    static const float sums[32];
    const uint64_t job[] = {BASE, BASE + SUMS_AT}, pointer = BASE + JOB_AT;
    const LiveMemory memory[] = {{BASE, sizeof trips, &trips, .is_unknown = !trips},
                                 {pointer, sizeof job, .bytes = job},
                                 {BASE + SUMS_AT, sizeof sums, .bytes = sums}};
    launch(writing,
           (LiveLaunch){.symbol = "_Z4walkPK3Job",
                        .shape = {.grid = {1, 1, 1}, .cta = {32, 1, 1}},
                        .parameters = &(LiveParameter){&pointer, 8},
                        .parameter_count = 1,
                        .allocations = memory,
                        .allocation_count = COUNT_OF(memory),
                        .variables = &(LiveMemory){0, sizeof(int), &(int){10}, .symbol = "rounds"},
                        .variable_count = 1},
           times);
}

static void launch_product(const Writing *writing, uint32_t side, unsigned times)
{
    LiveMemory memory[3];
    const int n = 4096, k = 512;
    LiveParameter parameters[5] = {{&n, 4}, {&k, 4}};
    for (size_t i = 0; i < 3; i++) {
        memory[i] = (LiveMemory){BASE + (i + 1) * MATRIX_BYTES, MATRIX_BYTES, .is_unknown = true};
        parameters[2 + i] = (LiveParameter){&memory[i].address, 8};
    }
    if (writing->is_pooled) memory[0].size *= COUNT_OF(memory);
    launch(writing,
           (LiveLaunch){.symbol = "half_mma",
                        .shape = {.grid = {side, side, 1}, .cta = {256, 1, 1}},
                        .parameters = parameters,
                        .parameter_count = COUNT_OF(parameters),
                        .allocations = memory,
                        .allocation_count = writing->is_pooled ? 1 : COUNT_OF(memory)},
           times);
}

static const char *walks(const char *name, int trips)
{
    Writing writing = start(name, "NVIDIA H100 80GB HBM3");
    launch_walk(&writing, trips, 2);
    recorder_close(writing.recorder);
    return writing.folder;
}

static const char *mixed;

static int record_all(void **state)
{
    (void)state;
    const char *source = scratch_file("app.cu", SOURCE), *binary = scratch_path("app.fatbin");
    output_of(run_shell("nvcc -fatbin -lineinfo -arch=sm_90 -Iworkloads %s -o %s", source, binary));
    assert_ok(file_read(binary, MAX_CODE_BYTES, &fatbin, &diag), &diag);
    Writing writing = start("<b>mixed", "NVIDIA H200");
    writing.is_timed = true;
    launch_walk(&writing, 10, 7);
    launch_walk(&writing, 100, 5);
    launch_product(&writing, 32, 2);
    launch_product(&writing, 2, 1);
    LiveLaunch hidden = {.symbol = "hidden", .shape = {.grid = {1, 1, 1}, .cta = {1, 1, 1}}};
    assert_ok(recorder_add_code(writing.recorder, "", 0, &hidden.code, &diag), &diag);
    launch(&writing, hidden, 1);
    recorder_close(writing.recorder);
    mixed = writing.folder;
    return 0;
}

static double time_of(const char *numbers, const char *variant)
{
    return number_at(
        json_of(run_regsim("sweep", mixed, "--launch", numbers, "--variants", variant, "--json")),
        "variants.0.time_us");
}

static void ranks_kernels_and_adds_up_their_launches(void **state)
{
    (void)state;
    json_t *json = json_of(run_regsim("sweep", mixed, "--caps", "128", "--json"));
    assert_string_equal(string_at(json, "gpu"), "h200");
    assert_string_equal(string_at(json, "launches.0.kernel"), "half_mma");
    assert_int_equal(number_at(json, "launches.0.grid.1"), 32);
    assert_int_equal(number_at(json, "launches.1.count"), 12);
    assert_int_equal(number_at(json, "launches.1.line"), WALK_LINE);
    assert_contains(string_at(json, "launches.1.file"), "app.cu");
    assert_string_equal(string_at(json, "launches.1.assumptions.0.kind"), "sampled-launches");
    assert_int_equal(json_array_size(json_at(json, "launches.0.assumptions")), 1);
    assert_contains(string_at(json, "launches.0.assumptions.0.text"), "the GPU took under half as long");
    assert_contains(string_at(json, "launches.3.reason"), "did not disclose");
    assert_within_percent(number_at(json, "total_measured_us"), 160, 1e-6);

    double walking = 7 * time_of("1:1", "default") + 5 * time_of("1:3", "default");
    double total = walking + 2 * time_of("2", "default") + time_of("3", "default");
    assert_within_percent(number_at(json, "total_us"), total, 1e-6);
    assert_within_percent(number_at(json, "launches.1.share"), walking / total, 1e-6);
    assert_int_equal(json_array_size(json_at(json, "kernels")), 3);
    assert_int_equal(number_at(json, "kernels.0.count"), 3);
    assert_int_equal(number_at(json, "kernels.0.numbers.1"), 3);
    assert_within_percent(number_at(json, "kernels.0.total_us"), total - walking, 1e-6);
    /* The small product has nothing to gain from the cap, and gets it all the same. */
    assert_string_equal(string_at(json, "launches.2.build"), "cap=128");
    assert_within_percent(number_at(json, "total_best_us"),
                          walking + 2 * time_of("2", "cap=128") + time_of("3", "cap=128"), 1e-6);
}

static void gives_advice_with_its_place_in_text_and_on_a_page(void **state)
{
    (void)state;
    const char *page = scratch_path("page.html");
    const char *text = output_of(run_regsim("sweep", mixed, "--caps", "128", "--html", page));
    assert_says(text, "half_mma.cu:12 Use cap=128");
    assert_says(text, "__maxnreg__(128)");
    assert_says(text, "On the NVIDIA H200 they took 150 us");
    assert_says(text, "all half_mma 3");
    assert_says(text, "- as <<<2x2, 256>>>");
    assert_says(text, "No time: hidden (#4)");
    if (!browser_is_installed()) skip();
    browser_start();
    browser_open(page, "");
    assert_contains(browser_text("#summary"), "<b>mixed: The kernels that have a time take");
    assert_int_equal(browser_count("#overview-table tr"), 6);
    browser_click("#overview-table tr:nth-child(5) button", 0.5);
    assert_contains(browser_text("#subject"), "walk");
    browser_assert_quiet();
    browser_stop();
}

static void runs_and_exports_one_kernel_on_its_real_data(void **state)
{
    (void)state;
    const char *trace = scratch_path("walk.trace");
    json_t *few = json_of(run_regsim("run", walks("few", 10), "--kernel", "walk", "--json"));
    json_t *many = json_of(run_regsim("run", walks("many", 100), "--json"));
    double extra = number_at(many, "variants.0.warp_insts") - number_at(few, "variants.0.warp_insts");
    assert_in_range(extra, 900, 1800); /* a multiply-add for each trip, and part of a branch */
    assert_int_equal(json_array_size(json_at(many, "variants.0.assumptions")), 0);
    output_of(run_regsim("trace", scratch_path("many"), "-o", trace));
    assert_within_percent(number_at(json_of(run_regsim("run", trace, "--json")), "variants.0.time_us"),
                          number_at(many, "variants.0.time_us"), 0.1);
    assert_refused(run_regsim("run", mixed), 2, "choose one with --kernel");
    assert_refused(run_regsim("run", mixed, "--launch", "5"), 2, "--launch");
    assert_refused(run_regsim("sweep", mixed, "--grid", "5"), 2, "choose it with --kernel");
}

static void times_arrays_in_a_pool_as_it_does_separate_ones(void **state)
{
    (void)state;
    Writing writing = start("pooled", "NVIDIA H200");
    writing.is_pooled = true;
    launch_product(&writing, 32, 1);
    recorder_close(writing.recorder);
    json_t *json = json_of(run_regsim("sweep", writing.folder, "--variants", "default", "--json"));
    assert_within_percent(number_at(json, "total_us"), time_of("2", "default"), 1e-6);
}

static void confesses_unknown_data_that_steers(void **state)
{
    (void)state;
    json_t *json = json_of(run_regsim("sweep", walks("unknown", 0), "--variants", "default", "--json"));
    assert_string_equal(string_at(json, "launches.0.variants.0.assumptions.0.kind"), "unknown-data");
    assert_contains(string_at(json, "launches.0.variants.0.assumptions.0.text"), "a graph allocates it");
    assert_contains(string_at(json, "verdict"), "No other build was tried");
    Writing writing = start("early", "NVIDIA H200");
    writing.is_early = true;
    launch_walk(&writing, 100, 1);
    recorder_close(writing.recorder);
    json = json_of(run_regsim("run", writing.folder, "--json"));
    assert_contains(string_at(json, "variants.0.assumptions.0.text"),
                    "before the earlier nodes of its graph");
    assert_true(number_at(json, "variants.0.warp_insts") > 1000);
}

static void sums_only_the_shapes_that_have_a_time(void **state)
{
    (void)state;
    Writing writing = start("partial", "NVIDIA H200");
    launch_walk(&writing, 10, 2);
    launch(&writing, (LiveLaunch){.symbol = "_Z4walkPK3Job", .shape = {.grid = {2, 1, 1}, .cta = {32, 1, 1}}},
           5);
    recorder_close(writing.recorder);
    assert_says(output_of(run_regsim("sweep", writing.folder, "--variants", "default")),
                "timed walk 1 shape 2 100%");
}

static void lists_the_kernels_that_were_launched(void **state)
{
    (void)state;
    const char *text = output_of(run_regsim("kernels", mixed));
    assert_says(text, "0 0 0 walk(Job const*)");
    assert_says(text, "- - - - hidden");
    assert_null(strstr(text, "shift"));
    assert_refused(run_regsim("audit", mixed), 2, "regsim kernels");
}

static void warns_when_the_card_only_resembles_a_model(void **state)
{
    (void)state;
    Writing writing = start("pcie", "NVIDIA H100 PCIe");
    launch_walk(&writing, 10, 1);
    recorder_close(writing.recorder);
    assert_refused(run_regsim("run", writing.folder), 0, "no bundled model: taking the nearest, h100");
}

static void compares_two_recordings(void **state)
{
    (void)state;
    const char *few = walks("few", 10), *many = walks("many", 100);
    assert_says(output_of(run_regsim("diff", many, few)), "B is faster");
    assert_says(output_of(run_regsim("diff", few, few)), "take the same time");
    assert_refused(run_regsim("diff", few, many, "--fail-if-slower", "5"), 1, "slower than A");
    json_t *json = json_of(run_regsim("diff", few, mixed, "--json"));
    assert_int_equal(number_at(json, "kernels.0.a.count"), 0);
    assert_int_equal(number_at(json, "kernels.0.b.count"), 3);
}

static json_t *default_sweep(Writing writing)
{
    recorder_close(writing.recorder);
    return json_of(run_regsim("sweep", writing.folder, "--variants", "default", "--json"));
}

/* `apply` takes only the first parameter. `choice` is as the program's own build sets it. */
static Writing small_launch(const char *name, const char *symbol, int from, int to)
{
    static const int words[32];
    const uint64_t pointer = BASE, first_function = 8;
    const LiveMemory variables[] = {{BASE + MATRIX_BYTES, 8, &first_function, .symbol = "choice"},
                                    {BASE + 2ULL * MATRIX_BYTES, 4, words, .symbol = "calls"}};
    Writing writing = start(name, "NVIDIA H200");
    launch(&writing,
           (LiveLaunch){.symbol = symbol,
                        .shape = {.grid = {1, 1, 1}, .cta = {32, 1, 1}},
                        .parameters = (LiveParameter[]){{&pointer, 8}, {&from, 4}, {&to, 4}},
                        .parameter_count = strcmp(symbol, "apply") == 0 ? 1 : 3,
                        .allocations = &(LiveMemory){BASE, sizeof words, .bytes = words},
                        .allocation_count = 1,
                        .variables = variables,
                        .variable_count = COUNT_OF(variables)},
           1);
    return writing;
}

static void finds_the_same_code_in_a_module_with_variables(void **state)
{
    (void)state;
    recorder_close(small_launch("inside", "shift", 0, 0).recorder);
    assert_string_equal(run_regsim("sweep", scratch_path("inside"), "--variants", "default").err, "");
}

static void keeps_the_machine_code_that_pointers_to_functions_fit(void **state)
{
    (void)state;
    Writing writing = small_launch("apply", "apply", 0, 0);
    assert_contains(string_at(default_sweep(writing), "warnings.0"), "pointers to functions");
    assert_refused(run_regsim("run", writing.folder, "--allocator", "ptxas"), 2, "leave out --allocator");
}

static void forgives_only_loads_that_stray_a_little(void **state)
{
    (void)state;
    for (int from = -3; from <= 3; from += 6)
        assert_string_equal(string_at(default_sweep(small_launch("stray", "shift", from, 0)),
                                      "launches.0.assumptions.0.kind"),
                            "stray-loads");
    Writing far = small_launch("far", "shift", 1 << 20, 0), store = small_launch("store", "shift", 0, 1);
    recorder_close(far.recorder);
    recorder_close(store.recorder);
    assert_refused(run_regsim("run", far.folder), 2, "which is in no buffer");
    assert_refused(run_regsim("run", store.folder), 2, "offset 128 of argument 1");
}

static void confesses_work_that_the_kept_launches_do_not_show(void **state)
{
    (void)state;
    Writing writing = start("uneven", "NVIDIA H200");
    for (unsigned i = 0; i < 4; i++) {
        launch_walk(&writing, 10, 1);
        recorder_add_work(writing.recorder, MIN(i, 1), i == 3 ? 3700 : 100);
    }
    json_t *json = default_sweep(writing);
    assert_contains(string_at(json, "launches.0.assumptions.0.text"), "executed 10 times as many");
    assert_true(number_at(json, "total_high_us") > 10 * number_at(json, "total_us"));
}

static void times_launches_whose_pointers_are_unknown_as_the_one_before(void **state)
{
    (void)state;
    Writing writing = start("lost", "NVIDIA H100 80GB HBM3");
    const uint64_t pointer = BASE + JOB_AT;
    launch_walk(&writing, 10, 1);
    launch(&writing,
           (LiveLaunch){.symbol = "_Z4walkPK3Job",
                        .shape = {.grid = {1, 1, 1}, .cta = {32, 1, 1}},
                        .parameters = &(LiveParameter){&pointer, 8},
                        .parameter_count = 1,
                        .allocations = &(LiveMemory){pointer, 16, .is_unknown = true},
                        .allocation_count = 1},
           3);
    json_t *json = default_sweep(writing),
           *two = json_of(run_regsim("sweep", walks("few", 10), "--variants", "default", "--json"));
    assert_within_percent(number_at(json, "total_us"), 2 * number_at(two, "total_us"), 1e-6);
    assert_contains(string_at(json, "launches.0.assumptions.0.text"), "like the last one that can");
}

static void gives_no_verdict_on_a_program_that_stopped_early(void **state)
{
    (void)state;
    const char *whole = walks("few", 10);
    Writing writing = start("failed", "NVIDIA H100 80GB HBM3");
    launch_walk(&writing, 10, 1);
    recorder_close(writing.recorder);
    assert_says(output_of(run_regsim("diff", whole, writing.folder, "--fail-if-slower", "5")), "B is faster");
    assert_ok(recording_set_status(writing.folder, 9, &diag), &diag);
    const char *text = output_of(run_regsim("diff", whole, writing.folder));
    assert_says(text, "No verdict: B is incomplete");
    assert_says(text, "exited with status 9");
    assert_refused(run_regsim("diff", whole, writing.folder, "--fail-if-slower", "5"), 1, "cannot pass");
}

static void notices_a_cap_that_the_ptx_does_not_show(void **state)
{
    (void)state;
    const char *binary = scratch_path("capped.fatbin");
    output_of(
        run_shell("nvcc -fatbin -arch=sm_90 -Xptxas -maxrregcount=128 workloads/half_mma.cu -o %s", binary));
    Buffer capped = {0};
    assert_ok(file_read(binary, MAX_CODE_BYTES, &capped, &diag), &diag);
    Writing before = start("before", "NVIDIA H200"), after = start("after", "NVIDIA H200");
    assert_ok(recorder_add_code(after.recorder, capped.data, capped.size, &after.code, &diag), &diag);
    buffer_free(&capped);
    launch_product(&before, 32, 1);
    launch_product(&after, 32, 1);
    recorder_close(before.recorder);
    recorder_close(after.recorder);
    assert_says(output_of(run_regsim("diff", before.folder, after.folder)), "B is faster");
    assert_string_equal(run_regsim("sweep", before.folder, "--variants", "default").err, "");
    assert_says(output_of(run_regsim("sweep", after.folder, "--variants", "default")),
                "own build has 128 registers");
}

static void validates_a_recorded_launch(void **state)
{
    (void)state;
    const char *saved = scratch_path("times.json");
    output_of(run_regsim("validate", mixed, "--kernel", "walk", "--gpu", "h100", "--variants", "default",
                         "--save", saved));
    assert_contains(file_text(saved), "\"launch\": \"1:2\"");
    assert_says(output_of(run_regsim("validate", "--from", saved, "--gpu", "h100")), "walk");
}

static void hands_the_program_to_the_driver_only_if_there_is_one(void **state)
{
    (void)state;
    const char *folder = scratch_path("on_gpu");
    Ran ran = run_regsim("record", "-o", folder, "--on-gpu", "--", "sh", "-c",
                         "echo $CUDA_INJECTION64_PATH; exit 7");
    if (ran.status == 7) {
        assert_contains(ran.out, "libregsim-inject.so");
    } else {
        assert_refused(ran, 3, "CUPTI");
        assert_int_not_equal(run_shell("test -e %s", folder).status, 0);
    }
}

int main(void)
{
    if (run_shell("command -v nvcc && command -v nvdisasm && command -v cuobjdump").status)
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_kernels_and_adds_up_their_launches),
        cmocka_unit_test(gives_advice_with_its_place_in_text_and_on_a_page),
        cmocka_unit_test(runs_and_exports_one_kernel_on_its_real_data),
        cmocka_unit_test(confesses_unknown_data_that_steers),
        cmocka_unit_test(warns_when_the_card_only_resembles_a_model),
        cmocka_unit_test(compares_two_recordings),
        cmocka_unit_test(sums_only_the_shapes_that_have_a_time),
        cmocka_unit_test(lists_the_kernels_that_were_launched),
        cmocka_unit_test(finds_the_same_code_in_a_module_with_variables),
        cmocka_unit_test(keeps_the_machine_code_that_pointers_to_functions_fit),
        cmocka_unit_test(forgives_only_loads_that_stray_a_little),
        cmocka_unit_test(confesses_work_that_the_kept_launches_do_not_show),
        cmocka_unit_test(times_launches_whose_pointers_are_unknown_as_the_one_before),
        cmocka_unit_test(gives_no_verdict_on_a_program_that_stopped_early),
        cmocka_unit_test(hands_the_program_to_the_driver_only_if_there_is_one),
        cmocka_unit_test(notices_a_cap_that_the_ptx_does_not_show),
        cmocka_unit_test(times_arrays_in_a_pool_as_it_does_separate_ones),
        cmocka_unit_test_setup(validates_a_recorded_launch, use_mock_probe),
    };
    return cmocka_run_group_tests(tests, record_all, NULL);
}
