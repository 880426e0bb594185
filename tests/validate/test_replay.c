/* Replays measurements from real GPUs, so that a loss of accuracy fails with no GPU. */
#include <string.h>

#include "support/program.h"
#include "support/test.h"

#define RECORDED(name) ("validate/measurements/" name ".json")

/* Each limit is on the mean error over the default build and the caps, in percent. */
static const struct {
    const char *file, *input, *caps, *max_error;
} REPLAYS[] = {
    {RECORDED("h100-workloads"), "workloads/stream_triad.cu", "32", "5"},
    {RECORDED("h100-workloads"), "workloads/shared_reload.cu", "40,64", "12"},
    {RECORDED("h100-workloads"), "workloads/row_softmax.cu", "32,64", "12"},
    {RECORDED("h100-workloads"), "workloads/small_lu.cu", "64,96", "12"},
    {RECORDED("h200-workloads"), "workloads/stream_triad.cu", "32", "8"},
    {RECORDED("h200-workloads"), "workloads/row_softmax.cu", "32,64", "12"},
    {RECORDED("h100-traces"), "workloads/traces/pointer_chase.trace", "32", "10"},
    {RECORDED("h100-traces"), "workloads/traces/gather.trace", "32", "10"},
};

static void test_times_stay_within_their_limits(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(REPLAYS); i++) {
        Ran ran = run_regsim("validate", REPLAYS[i].input, "--from", REPLAYS[i].file, "--caps",
                             REPLAYS[i].caps, "--max-error", REPLAYS[i].max_error);
        if (ran.status || strstr(ran.out, "other code was measured")) fail_msg("%s%s", ran.out, ran.err);
    }
}

static void assert_outputs_agree(Ran ran)
{
    json_t *kernels = json_at(json_of(ran), "kernels"), *kernel, *variant;
    size_t k, v;
    json_array_foreach(kernels, k, kernel)
    {
        json_array_foreach(json_at(kernel, "variants"), v, variant)
            assert_true(json_is_true(json_at(variant, "buffers.0.agrees")));
    }
}

static void test_the_executor_computes_what_the_gpu_did(void **state)
{
    (void)state;
    assert_outputs_agree(
        run_regsim("validate", "--outputs", "--json", "--from", RECORDED("h100-operations")));
    assert_outputs_agree(run_regsim("validate", "--outputs", "--json", "--from", RECORDED("h100-outputs"),
                                    "workloads/shared_reload.cu", "workloads/stack_walk.cu"));
}

int main(void)
{
    if (run_shell("command -v nvcc && command -v nvdisasm").status) return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_times_stay_within_their_limits),
        cmocka_unit_test(test_the_executor_computes_what_the_gpu_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
