#include "cli/command.h"
#include "cli/settings.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/text.h"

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

static bool report_run(const Options *options, const Target *target, Terminal *out, Diag *diag)
{
    Sweep sweep;
    Explanation explanation = {0};
    bool ok = sweep_one(&sweep, target->subject, &target->machine, target->variant, diag);
    bool has_code = ok && sweep.rows->status != ROW_CANNOT_BUILD;
    if (has_code)
        ok = candidate_read(&sweep.rows->candidate, target->subject, diag) &&
             explain(target->subject, &target->machine, sweep.rows, &explanation, diag);
    if (ok && option_given(options, OPTION_JSON))
        json_print(run_json(&sweep, has_code ? &explanation : NULL), diag, &out->text);
    else if (ok && option_given(options, OPTION_CSV))
        sweep_csv(&sweep, &out->text);
    else if (ok)
        run_text(&sweep, has_code ? &explanation : NULL, out);
    ok = ok && sweep_check_modelled(&sweep, diag);
    explanation_free(&explanation);
    sweep_free(&sweep);
    return ok;
}

static bool run_run(const Options *options, Terminal *out, Diag *diag)
{
    Target target = {0};
    bool ok = options_exclusive(options, OPTION_JSON, OPTION_CSV, diag) &&
              options_exclusive(options, OPTION_JSON, OPTION_DUMP_PASSES, diag) &&
              options_exclusive(options, OPTION_CSV, OPTION_DUMP_PASSES, diag) &&
              target_open(options, &target, diag) &&
              (!option_given(options, OPTION_DUMP_PASSES) || dump_passes(&target, out, diag)) &&
              report_run(options, &target, out, diag);
    target_close(&target);
    return ok;
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "explain one variant in depth",
    .options =
        INPUT_OPTIONS | EFFORT_OPTIONS | TAKES(VARIANT) | TAKES(DUMP_PASSES) | TAKES(JSON) | TAKES(CSV),
    .examples = "regsim run workloads/half_mma.cu --variant cap=96\n"
                "regsim run app.cu --variant blocks=4+smem --json\n"
                "regsim run kernel.trace --variant cap=32 --dump-passes",
    .run = run_run,
};
