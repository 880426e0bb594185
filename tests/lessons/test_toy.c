/* What the lessons claim, where no CUDA tool is needed. docs.examples checks the output
 * that they show. */
#include <regex.h>
#include <string.h>

#include "support/program.h"
#include "support/test.h"

#define LESSON(name) "workloads/lessons/" name

/* `line` is the input and its flags. */
static json_t *run_on_toy(const char *line)
{
    return json_of(run_shell("\"$REGSIM_PROGRAM\" run --gpu toy --json %s", line));
}

static double figure(const char *line, const char *key)
{
    return number_at(json_at(run_on_toy(line), "variants.0"), key);
}

static double cycles(const char *line)
{
    return figure(line, "time_us");
}

/* Of a copy of the trace that sed has edited. */
static double figure_after_edit(const char *trace, const char *edit, const char *flags, const char *key)
{
    const char *copy = scratch_file("edited.trace", output_of(run_shell("sed '%s' %s", edit, trace)));
    assert_string_not_equal(file_text(copy), file_text(trace));
    char *line = xformat("%s %s", copy, flags);
    double value = figure(line, key);
    free(line);
    return value;
}

static json_t *occupancy(const char *flags)
{
    return json_of(run_shell("\"$REGSIM_PROGRAM\" occupancy --json %s", flags));
}

static void the_toy_is_as_described(void **state)
{
    (void)state;
    static const char *const steps[][2] = {
        {"16", "17"}, {"20", "21"}, {"24", "25"}, {"32", "33"}, {"40", "41"}};
    static const int warps[] = {8, 6, 5, 4, 3, 2};
    for (size_t step = 0; step < COUNT_OF(steps); step++)
        for (size_t over = 0; over < 2; over++) {
            Ran ran = run_regsim("occupancy", "--gpu", "toy", "--block", "32", "--regs", steps[step][over],
                                 "--json");
            assert_int_equal(number_at(json_of(ran), "warps_per_sm"), warps[step + over]);
        }
    /* The last instruction is followed by a store and an exit. */
    static const struct {
        const char *edit;
        int latency;
    } chains[] = {{"s/FFMA x, x, y, 0.5/IMAD x, x, y, y/", 4},
                  {"s/FFMA x, x, y, 0.5/MUFU.EX2 x, x/", 10},
                  {"s/FFMA x, x, y, 0.5/LDS x, shared[0] via x/; s/^grid 1/&; shared 4/", 10}};
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        assert_int_equal(figure_after_edit(LESSON("chain.trace"), chains[i].edit, "", "time_us"),
                         100 * chains[i].latency + 2);
}

static void the_toy_speaks_in_cycles(void **state)
{
    (void)state;
    static const char *const commands[] = {"sweep", "run --variant cap=16", "sweep --vary sm.max_warps=4,8",
                                           "diff --variant default --variant cap=16"};
    regex_t unwanted;
    assert_int_equal(regcomp(&unwanted, "[0-9] [um]s|likely|validated|Paste|maxnreg", REG_EXTENDED), 0);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *text = output_of(
            run_shell("\"$REGSIM_PROGRAM\" %s " LESSON("one_short.trace") " --gpu toy", commands[i]));
        assert_contains(text, "5,454 cycles");
        assert_int_equal(regexec(&unwanted, text, 0, NULL, 0), REG_NOMATCH);
    }
    regfree(&unwanted);
    json_t *sweep =
        json_of(run_regsim("sweep", "workloads/lessons/one_short.trace", "--gpu", "toy", "--json"));
    assert_int_equal(number_at(sweep, "variants.1.time_high_us"), 5454);
    assert_true(json_is_false(json_at(sweep, "validated")));
    assert_string_equal(string_at(sweep, "advice.0.paste"), "__maxnreg__(16)");
}

static void hiding_latency(void **state)
{
    (void)state;
#define HIDE LESSON("hide_latency.trace")
    assert_int_equal(figure(HIDE " --grid 1 --variant cap=4", "warp_insts"), 10);
    assert_int_equal(cycles(HIDE " --grid 1 --variant cap=4"), 169);
    assert_int_equal(cycles(HIDE " --grid 1 --variant cap=8"), 58);
    assert_int_equal(figure(HIDE " --variant cap=8", "regs"), 4 + 3);
}

static void schedulers(void **state)
{
    (void)state;
#define POLICY LESSON("schedulers.trace") " --set sm.scheduler="
    assert_int_equal(figure(POLICY "greedy-oldest", "warp_insts"), 120);
    assert_int_equal(cycles(POLICY "greedy-oldest"), 120);
    assert_int_equal(cycles(POLICY "round-robin"), 120 + 36);
}

static void the_register_count(void **state)
{
    (void)state;
#define MANY LESSON("many_variables.trace")
    assert_int_equal(figure(MANY " --variant cap=22", "spill_store_bytes"), 0);
    assert_true(figure(MANY " --variant cap=21", "spill_store_bytes") > 0);
    assert_int_equal(figure(MANY " --variant cap=22", "occupancy.registers_per_warp"), 768);
    assert_int_equal(8 * number_at(occupancy("--regs 31 --block 256"), "occupancy.registers_per_warp"), 8192);
}

static int loads_before_arithmetic(const char *line)
{
    json_t *timeline = json_at(run_on_toy(line), "timeline"), *inst;
    size_t issue;
    json_array_foreach(json_at(timeline, "warps.0.insts"), issue, inst)
    {
        char *path = xformat("inst_texts.%d", (int)json_integer_value(inst));
        bool loads = strstr(string_at(timeline, path), "LDG");
        free(path);
        if (!loads) break;
    }
    return (int)issue;
}

static void a_looser_cap(void **state)
{
    (void)state;
#define LOOSER LESSON("looser_cap.trace")
    assert_int_equal(figure(LOOSER, "regs"), 16);
    assert_int_equal(figure(LOOSER, "warp_insts"), figure(LOOSER " --variant cap=24", "warp_insts"));
    assert_true(cycles(LOOSER) > 1.2 * cycles(LOOSER " --variant cap=24"));
    assert_int_equal(loads_before_arithmetic(LOOSER " --timeline"), 2);
    assert_int_equal(loads_before_arithmetic(LOOSER " --timeline --variant cap=24"), 10);
    assert_int_equal(number_at(occupancy("--regs 48 --block 128"), "blocks_per_sm"), 10);
    assert_int_equal(number_at(occupancy("--regs 51 --block 128"), "blocks_per_sm"), 9);
}

static void one_register_short(void **state)
{
    (void)state;
#define CAP LESSON("one_short.trace") " --variant cap="
    assert_int_equal(figure(CAP "17", "local_loads"), 0);
    assert_int_equal(figure(CAP "16", "local_loads"), 24 * 10);
    assert_within_percent(figure(CAP "17", "busy.issue"), 0.75, 5);
    assert_true(cycles(CAP "16") < cycles(CAP "17") && cycles(CAP "17") < cycles(CAP "12"));
    assert_true(cycles(CAP "17 --smem 4096") > 1.25 * cycles(CAP "17"));
    assert_int_equal(figure(CAP "17 --grid 1", "warp_insts") / 10, 17);
    assert_within_percent(cycles(CAP "17 --grid 1") / 10, 130, 3);
}

static void keep_or_reload(void **state)
{
    (void)state;
#define KEPT LESSON("weights_kept.trace")
#define RELOADED LESSON("weights_reloaded.trace")
    assert_int_equal(figure(RELOADED " --grid 1", "warp_insts") / 20, 19);
    assert_int_equal(figure(KEPT " --grid 1", "warp_insts") / 20, 11);
    assert_true(cycles(KEPT) < cycles(RELOADED) * 2 / 3);
    assert_true(figure(RELOADED, "busy.issue") > 0.95);
    assert_true(cycles(RELOADED " --variant cap=8") < cycles(KEPT " --variant cap=8"));
}

static void generated_code(void **state)
{
    (void)state;
#define SPILLING LESSON("generated.trace") " --grid 12 --block 32 --variant cap=16"
#define RELOADING SPILLING " --set allocator.reload_shared=on"
#define WARPS RELOADING " --set sm.max_warps="
    assert_true(figure(LESSON("generated.trace") " --grid 1 --block 32 --set registers.max_per_thread=255 "
                                                 "--set registers.per_sm=8192 --variant cap=255",
                       "local_stores") > 0);
    assert_true(cycles(RELOADING) < cycles(SPILLING));
    double saved = figure(SPILLING, "warp_insts") - figure(RELOADING, "warp_insts");
    assert_in_range(saved / 12, 275, 300);
    assert_within_percent(saved, figure(SPILLING, "local_stores"), 5);
    assert_true(cycles(WARPS "2") > 1.3 * cycles(WARPS "3"));
    assert_within_percent(cycles(WARPS "3"), cycles(WARPS "4"), 5);
}

static void coalescing(void **state)
{
    (void)state;
    assert_int_equal(figure(LESSON("transpose_direct.trace"), "traffic.l2_write_sectors"), 128 * 32);
    assert_int_equal(figure(LESSON("copy_rows.trace"), "traffic.l2_write_sectors"), 128 * 4);
    assert_int_equal(figure(LESSON("transpose_tile.trace"), "traffic.shared_passes"), 128 + 128 * 32);
    assert_int_equal(figure(LESSON("transpose_padded.trace"), "traffic.shared_passes"), 128 + 128);
    const char *diff = "cd workloads/lessons && \"$REGSIM_PROGRAM\" diff --gpu toy";
    assert_says(output_of(run_shell("%s transpose_tile.trace transpose_padded.trace", diff)),
                "It takes 256 passes over the banks of shared memory instead of 4,224.");
    assert_says(output_of(run_shell("%s copy_rows.trace transpose_direct.trace", diff)),
                "It moves 4,608 sectors of global memory instead of 1,024.");
    assert_true(cycles(LESSON("transpose_tile.trace")) >= cycles(LESSON("transpose_direct.trace")));
}

static void divergence_and_splits(void **state)
{
    (void)state;
#define POOL " --set registers.per_sm=10240"
    assert_int_equal(figure(LESSON("branch_by_warp.trace"), "traffic.global_load_sectors"),
                     2 * figure(LESSON("branch_by_lane.trace"), "traffic.global_load_sectors"));
    assert_true(cycles(LESSON("heavy_last.trace")) > 1.2 * cycles(LESSON("heavy_first.trace")));
    assert_within_percent(cycles(LESSON("split_roles.trace") POOL " --variant split=24/56"),
                          cycles(LESSON("two_roles.trace") POOL) * 2 / 3, 5);
}

static json_t *calibrated_from(const char *start)
{
    const char *model = scratch_path("mine.ini");
    output_of(run_shell("\"$REGSIM_PROGRAM\" calibrate --from " LESSON("nine_benchmarks.json") " -o %s %s",
                        model, start));
    return json_at(json_of(run_regsim("gpus", model, "--json")), "values");
}

static double value_of(json_t *values, const char *key)
{
    return json_number_value(json_object_get(values, key));
}

static void calibration(void **state)
{
    (void)state;
    json_t *recorded = json_of(run_shell("cat " LESSON("nine_benchmarks.json")));
    assert_within_percent(number_at(recorded, "experiments.0.runs.0.time_us"), 107.1, 0.05);
    assert_within_percent(number_at(recorded, "experiments.3.runs.0.time_us"), 830.2, 0.05);
    assert_int_equal(cycles(LESSON("chain.trace")), 400 + 2);
    json_t *high = calibrated_from("--set latency.sfu=40 --set l1.latency=80");
    json_t *low = calibrated_from("--set latency.sfu=8 --set dram.read_gb_per_s=100");
    assert_int_equal(value_of(high, "latency.fp32"), 4);
    assert_int_equal(value_of(high, "interval.sfu"), 8);
    assert_within_percent(value_of(high, "latency.sfu"), 17, 10);
    assert_within_percent(value_of(high, "l1.latency"), 31, 10);
    assert_int_equal(value_of(low, "latency.sfu"), value_of(high, "latency.sfu"));
    assert_int_equal(value_of(low, "dram.read_gb_per_s"), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_toy_is_as_described),
        cmocka_unit_test(the_toy_speaks_in_cycles),
        cmocka_unit_test(hiding_latency),
        cmocka_unit_test(schedulers),
        cmocka_unit_test(the_register_count),
        cmocka_unit_test(a_looser_cap),
        cmocka_unit_test(one_register_short),
        cmocka_unit_test(keep_or_reload),
        cmocka_unit_test(generated_code),
        cmocka_unit_test(calibration),
        cmocka_unit_test(coalescing),
        cmocka_unit_test(divergence_and_splits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
