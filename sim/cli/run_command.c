#include "cli/command.h"
#include "cli/settings.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/page.h"
#include "report/text.h"
#include "report/timeline.h"

static bool dump_passes(const Target *target, Terminal *out, Diag *diag)
{
    Buffer dump = {0};
    Candidate candidate;
    bool ok = candidate_build(&candidate, target->subject, &target->machine, target->variant, &dump, diag);
    if (ok && !dump.size && !candidate.build.refusal)
        ok = diag_fail(diag, "this variant does not pass through the built-in allocator; "
                             "add --allocator builtin and --variant cap=N");
    terminal_put(out, STYLE_PLAIN, buffer_text(&dump));
    if (dump.size) terminal_newline(out);
    candidate_free(&candidate);
    buffer_free(&dump);
    return ok;
}

static bool read_cycles(const Options *options, CycleRange *cycles, Diag *diag)
{
    if (!option_given(options, OPTION_CYCLES)) return true;
    if (!option_given(options, OPTION_TIMELINE) && !option_given(options, OPTION_HTML))
        return diag_fail(diag, "--cycles chooses what a timeline shows, so add --timeline or --html");
    return cycle_range_parse(option_text(options, OPTION_CYCLES), cycles, diag);
}

/* `explanation` and `timeline` may be NULL. */
static void print_run(const Options *options, Sweep *sweep, const Explanation *explanation,
                      const Timeline *timeline, Terminal *out, const Diag *diag)
{
    const Program *program = &sweep->rows->candidate.program;
    if (option_given(options, OPTION_JSON)) {
        json_t *json = run_json(sweep, explanation);
        if (timeline) json_object_set_new(json, "timeline", timeline_json(timeline, program));
        json_print(json, diag, &out->text);
    } else if (option_given(options, OPTION_CSV)) {
        sweep_csv(sweep, &out->text);
    } else {
        run_text(sweep, explanation, out);
        if (timeline) timeline_text(timeline, program, out);
    }
}

static bool report_run(const Options *options, const Target *target, CycleRange cycles, Terminal *out,
                       Diag *diag)
{
    Sweep sweep;
    Explanation explanation = {0};
    Timeline timeline = {0};
    bool ok = sweep_one(&sweep, target->subject, &target->machine, target->variant, diag);
    bool has_code = ok && sweep.rows->status != ROW_CANNOT_BUILD;
    if (has_code)
        ok = candidate_read(&sweep.rows->candidate, target->subject, diag) &&
             explain(target->subject, &target->machine, sweep.rows, &explanation, diag);
    bool watched = ok && option_given(options, OPTION_TIMELINE) && sweep.rows->status == ROW_OK;
    if (watched)
        ok = timeline_record(&sweep, sweep.rows, cycles.until ? cycles : timeline_text_cycles(&sweep),
                             &timeline, diag);
    if (ok) print_run(options, &sweep, has_code ? &explanation : NULL, watched ? &timeline : NULL, out, diag);
    const char *page = option_text(options, OPTION_HTML);
    ok = ok && (!page || sweep_page(&sweep, cycles, page, diag)) && sweep_check_modelled(&sweep, diag);
    timeline_free(&timeline);
    explanation_free(&explanation);
    sweep_free(&sweep);
    return ok;
}

static bool run_run(const Options *options, Terminal *out, Diag *diag)
{
    Target target = {0};
    CycleRange cycles = {0};
    bool ok = options_exclusive(options, OPTION_JSON, OPTION_CSV, diag) &&
              options_exclusive(options, OPTION_JSON, OPTION_DUMP_PASSES, diag) &&
              options_exclusive(options, OPTION_CSV, OPTION_DUMP_PASSES, diag) &&
              options_exclusive(options, OPTION_CSV, OPTION_TIMELINE, diag) &&
              read_cycles(options, &cycles, diag) && target_open(options, &target, diag) &&
              (!option_given(options, OPTION_DUMP_PASSES) || dump_passes(&target, out, diag)) &&
              report_run(options, &target, cycles, out, diag);
    target_close(&target);
    return ok;
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "explain one variant in depth",
    .options = INPUT_OPTIONS | EFFORT_OPTIONS | TAKES(VARIANT) | TAKES(DUMP_PASSES) | TAKES(JSON) |
               TAKES(CSV) | TAKES(HTML) | TAKES(TIMELINE) | TAKES(CYCLES),
    .examples = "regsim run workloads/half_mma.cu --variant cap=96\n"
                "regsim run app.cu --variant blocks=4+smem --json\n"
                "regsim run workloads/lessons/first_steps.trace --gpu toy --timeline\n"
                "regsim run kernel.trace --variant cap=32 --dump-passes",
    .run = run_run,
};
