#include "base/file.h"
#include "cli/command.h"
#include "cli/settings.h"
#include "study/candidate.h"

/* A simulation first shows which blocks the export needs to give the same time. One that cannot launch on
 * this machine is still exported. */
static bool write_as_simulated(const Machine *machine, const Trace *trace, Buffer *text, Diag *diag)
{
    BlockLog log;
    Trace watched = block_log_watch(&log, trace);
    Prediction prediction;
    Diag ignored = {0};
    if (predict(machine, &watched, &(PredictOptions){0}, &prediction, &ignored)) prediction_free(&prediction);
    diag_free(&ignored);
    bool ok = trace_write(trace, &log, text, diag);
    block_log_free(&log);
    return ok;
}

static bool write_variant(const Target *target, Buffer *text, Diag *diag)
{
    Candidate candidate;
    Playback playback = {0};
    bool ok = candidate_build(&candidate, target->subject, &target->machine, target->variant, NULL, diag);
    if (ok && candidate.build.refusal)
        ok = diag_fail(diag, "%s cannot be built: %s", variant_name(target->variant).text,
                       candidate.build.refusal);
    ok = ok && candidate_read(&candidate, target->subject, diag) &&
         playback_open(&playback, target->subject, &candidate, &target->machine, diag) &&
         write_as_simulated(&target->machine, &playback.trace, text, diag);
    playback_close(&playback);
    candidate_free(&candidate);
    return ok;
}

static bool run_trace(const Options *options, Terminal *out, Diag *diag)
{
    Target target = {0};
    Buffer text = {0};
    const char *output = option_text(options, OPTION_OUTPUT);
    bool ok =
        (!output || check_output_is_not_input(options, output, diag)) && target_open(options, &target, diag);
    if (ok && target.subject->trace && !option_given(options, OPTION_VARIANT))
        ok = trace_write(&target.subject->trace->trace, NULL, &text, diag);
    else if (ok)
        ok = write_variant(&target, &text, diag);
    if (ok && output)
        ok = file_write(output, text.data, text.size, diag);
    else if (ok)
        terminal_put(out, STYLE_PLAIN, buffer_text(&text));
    buffer_free(&text);
    target_close(&target);
    return ok;
}

const Command TRACE_COMMAND = {
    .name = "trace",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "write a kernel's trace as text, which needs no CUDA to simulate",
    .options = INPUT_OPTIONS | TAKES(VARIANT) | TAKES(OUTPUT),
    .examples = "regsim trace workloads/fir_filter.cu -o fir.trace\n"
                "regsim trace app.cu --variant cap=64 -o capped.trace",
    .run = run_trace,
};
