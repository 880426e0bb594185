#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/settings.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/page.h"
#include "report/text.h"

typedef struct {
    Arena arena;
    StudyBase base;
    VEC(Axis) axes;
    VariantList variants;
    Shard shard;
} SweepPlan;

/* Several GPUs, in one --gpu or in more, are an axis like any other. */
static bool read_axes(const Options *options, SweepPlan *plan, Diag *diag)
{
    WordList gpus = option_words(options, OPTION_GPU), varied = option_words(options, OPTION_VARY);
    const char *gpu_axis = NULL;
    for (size_t i = 0; i < gpus.count; i++)
        gpu_axis = arena_format(&plan->arena, "%s%s%s", i ? gpu_axis : "gpu=", i ? "," : "", gpus.items[i]);
    Axis axis;
    if (gpus.count > 1 || (gpus.count && strchr(gpus.items[0], ',') && access(gpus.items[0], F_OK) != 0)) {
        if (!axis_parse(gpu_axis, &plan->arena, &axis, diag)) return false;
        VEC_PUSH(&plan->axes, axis);
    }
    for (size_t i = 0; i < varied.count; i++) {
        if (!axis_parse(varied.items[i], &plan->arena, &axis, diag)) return false;
        VEC_PUSH(&plan->axes, axis);
    }
    return true;
}

static bool read_plan(const Options *options, SweepPlan *plan, Diag *diag)
{
    const char *shard = option_text(options, OPTION_SHARD), *gpu = option_text(options, OPTION_GPU);
    *plan = (SweepPlan){
        .base = {.gpu = gpu ? gpu : DEFAULT_MODEL, .assignments = option_words(options, OPTION_SET)},
        .shard = {1, 1}};
    if (shard && !option_given(options, OPTION_CSV))
        return diag_fail(diag, "--shard splits the rows of a CSV, so add --csv");
    return options_exclusive(options, OPTION_JSON, OPTION_CSV, diag) &&
           option_at_most(options, OPTION_TOOLKIT, 1, diag) &&
           (!shard || shard_parse(shard, &plan->shard, diag)) && read_axes(options, plan, diag) &&
           variants_from_options(options, &plan->variants, diag) &&
           request_from_options(options, options->operands.items[0], &plan->arena, &plan->base.request, diag);
}

static bool sweep_once(const Options *options, const SweepPlan *plan, Terminal *out, Diag *diag)
{
    Machine machine;
    if (!machine_from_options(options, &machine, diag)) return false;
    Subject *subject = subject_open(&plan->base.request, &machine, diag);
    if (!subject) return false;
    Sweep sweep;
    sweep_init(&sweep, subject, &machine);
    bool ok = sweep_build(&sweep, &plan->variants, diag) && sweep_simulate(&sweep, diag) &&
              sweep_recommend(&sweep, diag);
    if (ok && option_given(options, OPTION_JSON))
        json_print(sweep_json(&sweep), diag, &out->text);
    else if (ok)
        sweep_text(&sweep, out);
    const char *page = option_text(options, OPTION_HTML);
    ok = ok && (!page || sweep_page(&sweep, (CycleRange){0}, page, diag)) &&
         sweep_check_modelled(&sweep, diag);
    sweep_free(&sweep);
    subject_free(subject);
    return ok;
}

static bool sweep_along_axes(const Options *options, const SweepPlan *plan, Terminal *out, Diag *diag)
{
    Study study;
    bool ok = study_run(&study, &plan->base, plan->axes.items, plan->axes.count, &plan->variants, plan->shard,
                        diag);
    if (ok && option_given(options, OPTION_CSV))
        study_csv(&study, plan->shard.index == 1, &out->text);
    else if (ok && option_given(options, OPTION_JSON))
        json_print(study_json(&study), diag, &out->text);
    else if (ok)
        study_text(&study, out);
    const char *page = option_text(options, OPTION_HTML);
    ok = ok && (!page || study_page(&study, page, diag));
    for (size_t i = 0; ok && i < study.count; i++) ok = sweep_check_modelled(&study.sweeps[i], diag);
    study_free(&study);
    return ok;
}

static bool run_sweep(const Options *options, Terminal *out, Diag *diag)
{
    SweepPlan plan;
    bool ok = read_plan(options, &plan, diag);
    if (ok && (plan.axes.count || option_given(options, OPTION_CSV)))
        ok = sweep_along_axes(options, &plan, out, diag);
    else if (ok)
        ok = sweep_once(options, &plan, out, diag);
    VEC_FREE(&plan.axes);
    VEC_FREE(&plan.variants);
    arena_free(&plan.arena);
    return ok;
}

const Command SWEEP_COMMAND = {
    .name = "sweep",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "compare the variants of a kernel and recommend one",
    .options = INPUT_OPTIONS | EFFORT_OPTIONS | VARIANT_OPTIONS | TAKES(VARY) | TAKES(SHARD) | TAKES(JSON) |
               TAKES(CSV) | TAKES(HTML),
    .examples = "regsim sweep workloads/half_mma.cu --html report.html\n"
                "regsim sweep app.cu --kernel 'gemm<64>' --caps 64..128:16\n"
                "regsim sweep k.ptx --grid 512 --block 128 --arg i32:65536 --arg buf:f32:65536\n"
                "regsim sweep app.cu --vary block=128,256 --gpu h100,a100 --csv",
    .run = run_sweep,
};
