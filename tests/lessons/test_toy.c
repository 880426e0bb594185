/* What the lessons and their answers claim, where no CUDA tool is needed. docs.examples checks the output
 * that they show. */
#include <regex.h>
#include <string.h>

#include "support/program.h"
#include "support/test.h"

#define LESSON(name) "workloads/lessons/" name
#define SLOW_MEMORY(cycles) " --set l2.latency=" #cycles " --set dram.latency=" #cycles
#define FAST_MEMORY SLOW_MEMORY(4) " --set l1.latency=4"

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
    assert_int_equal(cycles(HIDE " --grid 1 --variant cap=4" SLOW_MEMORY(80)), 329);
    assert_int_equal(cycles(HIDE " --grid 1 --variant cap=8" SLOW_MEMORY(80)), 98);
    assert_int_equal(cycles(HIDE " --variant cap=8 --set sm.max_warps=2"), 241);
    assert_int_equal(cycles(HIDE " --variant cap=4 --set sm.max_warps=4"), 352);
    assert_int_equal(cycles(HIDE " --variant cap=8"), 100);
}

static void schedulers(void **state)
{
    (void)state;
#define POLICY LESSON("schedulers.trace") " --set sm.scheduler="
    assert_int_equal(figure(POLICY "greedy-oldest", "warp_insts"), 120);
    assert_int_equal(cycles(POLICY "greedy-oldest"), 120);
    assert_int_equal(cycles(POLICY "round-robin"), 120 + 36);
    assert_int_equal(cycles(POLICY "two-level"), 132);
    assert_int_equal(cycles(POLICY "two-level --set sm.active_warps=4"), 156);
    assert_int_equal(cycles(POLICY "greedy-oldest --grid 1"), 69);
    assert_int_equal(cycles(POLICY "round-robin --grid 1"), 69);
    assert_int_equal(cycles(POLICY "two-level --grid 1"), 69);
}

static void the_register_count(void **state)
{
    (void)state;
#define MANY LESSON("many_variables.trace")
#define BOOK                                                                                                 \
    "--gpu toy --set sm.max_warps=64 --set sm.max_blocks=32 --set registers.per_sm=65536 --set "             \
    "registers.granule=1 "
    assert_int_equal(figure(MANY " --variant cap=22", "spill_store_bytes"), 0);
    assert_true(figure(MANY " --variant cap=21", "spill_store_bytes") > 0);
    assert_int_equal(figure(MANY " --variant cap=22", "occupancy.registers_per_warp"), 768);
    assert_int_equal(figure_after_edit(MANY, "s/i - 7/i - 12/", "--variant cap=22", "registers.peak_live"),
                     22);
    assert_int_equal(8 * number_at(occupancy("--regs 31 --block 256"), "occupancy.registers_per_warp"), 8192);
    assert_int_equal(number_at(occupancy(BOOK "--regs 30 --block 128"), "blocks_per_sm"), 16);
    assert_string_equal(string_at(occupancy(BOOK "--regs 29 --block 32"), "limiter"), "blocks");
    assert_int_equal(number_at(occupancy(BOOK "--regs 34 --block 256"), "blocks_per_sm"), 7);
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
    assert_true(cycles(LOOSER " --grid 48") < 1.1 * cycles(LOOSER " --grid 48 --variant cap=24"));
    assert_int_equal(number_at(occupancy("--regs 47 --block 128"), "blocks_per_sm"), 10);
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
    assert_true(cycles(CAP "16" SLOW_MEMORY(100)) < 0.85 * cycles(CAP "17" SLOW_MEMORY(100)));
    assert_true(cycles(CAP "17" FAST_MEMORY) < cycles(CAP "16" FAST_MEMORY));
    assert_within_percent(cycles(CAP "17 --smem 4096" FAST_MEMORY), cycles(CAP "17" FAST_MEMORY), 2);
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
    assert_within_percent(cycles(RELOADED) / cycles(KEPT), 19.0 / 11, 10);
    assert_true(cycles(RELOADED " --variant cap=8") < cycles(KEPT " --variant cap=8"));
    assert_true(cycles(KEPT " --grid 1") < 0.75 * cycles(RELOADED " --grid 1"));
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
    assert_true(cycles(WARPS "5 --set latency.alu=8") > 1.15 * cycles(WARPS "6 --set latency.alu=8"));
    assert_within_percent(cycles(WARPS "6 --set latency.alu=8"), cycles(WARPS "8 --set latency.alu=8"), 5);
    const char *fewer_words = "s/0\\.\\.299/0..9/; s/0\\.\\.2 /0..89 /";
    assert_int_equal(figure_after_edit(LESSON("generated.trace"), fewer_words,
                                       "--grid 1 --block 32 --variant cap=16", "local_loads"),
                     0);
    assert_true(figure_after_edit(LESSON("generated.trace"), fewer_words,
                                  "--grid 1 --block 32 --variant cap=14", "local_loads") > 0);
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
        cmocka_unit_test(the_toy_is_as_described), cmocka_unit_test(the_toy_speaks_in_cycles),
        cmocka_unit_test(hiding_latency),          cmocka_unit_test(schedulers),
        cmocka_unit_test(the_register_count),      cmocka_unit_test(a_looser_cap),
        cmocka_unit_test(one_register_short),      cmocka_unit_test(keep_or_reload),
        cmocka_unit_test(generated_code),          cmocka_unit_test(calibration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
