/* The road from a request to a result: open, build, execute, time, compare. */
#include "study/pipeline.h"

#include "base/call.h"
#include "engine/predict.h"

static const double LOW_EFFORT_DOUBT = 0.15;

static bool confess(const Pipeline *pipeline, Diag *diag);

bool sweep_run(const Request *request, Sweep *sweep, Diag *diag)
{
    Pipeline pipeline = {.request = request, .sweep = sweep};
    bool ok = pipeline_run(&pipeline, diag);
    pipeline_close(&pipeline);
    return ok;
}

bool pipeline_run(Pipeline *pipeline, Diag *diag)
{
    const Request *request = pipeline->request;
    if (!pipeline_compile(pipeline, diag)) return false;      /* nvcc, and ptxas for each variant */
    pipelines_disassemble(pipeline, 1, request->workers);     /* nvdisasm, once for all */
    if (!pipeline_open(pipeline, diag)) return false;         /* the kernel's code and its arguments */
    if (!pipeline_build(pipeline, diag)) return false;        /* a row for each variant */
    if (!execute_and_time_rows(pipeline, diag)) return false; /* each distinct build, in execute_and_time */
    if (!confess(pipeline, diag)) return false;               /* what the times rest on, and their bands */
    sweep_compare(pipeline->sweep);                           /* the best, and whether it is worth it */

    return (!request->suggest || pipeline_suggest(pipeline, diag)) &&
           (!request->explain || pipeline_explain(pipeline, diag)) &&
           (!request->page_sweeps || pipeline_add_details(pipeline, diag));
}

/* The two go together, because the executor runs a CTA only when the engine asks for its paths. */
static bool execute_and_time(const Pipeline *pipeline, const Row *row, const ProgramEdit *edit,
                             Prediction *prediction, Diag *diag)
{
    const Request *request = pipeline->request;
    Execution execution;
    Program edited = {0};
    bool ok = subject_execute(pipeline->subject, row, &request->machine, &execution, diag);
    if (ok && edit) {
        program_copy(&edited, execution.trace.program);
        edit->apply(&edited);
        execution.trace.program = &edited;
    }
    PredictOptions options = {.exact = request->exact, .effort = request->effort, .glance = request->glance};
    if (pipeline->guide) options.guide = shared_guide_get, options.guide_context = pipeline->guide;
    ok = ok && predict(&request->machine, &execution.trace, &options, prediction, diag); /* the engine */
    program_free(&edited);
    execution_free(&execution);
    return ok;
}

bool row_predict(const Pipeline *pipeline, const Row *row, const ProgramEdit *edit, Prediction *prediction,
                 Diag *diag)
{
    Digest key = prediction_key(pipeline, row, edit);
    if (prediction_load(pipeline->subject, key, prediction, diag)) return true;
    Diag own = {0};
    bool ok = execute_and_time(pipeline, row, edit, prediction, &own);
    if (ok) prediction_store(pipeline->subject, key, prediction, &own);
    diag_merge(diag, &own);
    diag_free(&own);
    return ok;
}

static void refuse_time(Row *row, const char *reason)
{
    row->status = ROW_CANNOT_SIMULATE;
    row->reason = arena_strdup(&row->arena, reason);
}

bool row_time(const Pipeline *pipeline, Row *row, Build *build, Diag *diag)
{
    if (!subject_read_code(pipeline->subject, row, build, diag)) return false;
    if (row->unmodelled) {
        refuse_time(row, row->unmodelled);
        return true;
    }
    Diag own = {0};
    bool ok = row_predict(pipeline, row, NULL, &row->prediction, &own);
    double effort = pipeline->request->effort;
    if (ok && effort > 0 && effort < 1 && row->prediction.extrapolated)
        diag_assume(&own, "low-effort", LOW_EFFORT_DOUBT * (1 - effort),
                    "at an effort of %g, assuming that the few blocks and trips that were timed are typical",
                    effort);
    if (ok) assumptions_add(&row->assumptions, &own.assumptions);
    diag_merge(diag, &own);
    diag_free(&own);
    if (!ok) return false;
    row->mix = inst_mix(&row->program, &row->prediction);
    row->is_compilers_code = !row->reallocated && row->program.has_control_fields;
    row_settle(row, pipeline->sweep);
    return true;
}

void row_share_outcome(Row *row, const Row *twin)
{
    row->same_as = twin;
    row->status = twin->status;
    row->reason = twin->reason ? arena_strdup(&row->arena, twin->reason) : NULL;
    row->prediction = twin->prediction;
    row->prediction.insts = NULL;
    row->prediction.inst_count = 0;
    row->mix = twin->mix;
    row->screened_share = twin->screened_share;
    row->is_compilers_code = twin->is_compilers_code;
    assumptions_add(&row->assumptions, &twin->assumptions);
    row->second_fill_us = twin->second_fill_us;
    row->time_low_us = twin->time_low_us;
    row->time_high_us = twin->time_high_us;
}

void row_time_or_refuse(const Pipeline *pipeline, Row *row, Diag *diag)
{
    Diag own = {0};
    if (!row_time(pipeline, row, &pipeline->builds[row - pipeline->sweep->rows], &own))
        refuse_time(row, diag_message(&own));
    diag_copy_warnings(diag, &own);
    diag_free(&own);
}

static Row *row_with_default_code(const Sweep *sweep)
{
    return &sweep
                ->rows[(sweep->baseline->same_as ? sweep->baseline->same_as : sweep->baseline) - sweep->rows];
}

/* The default goes first: when it fails the input is at fault, and the others need not be tried. */
static bool time_next_row(void *context, size_t turn, Diag *diag)
{
    const Pipeline *pipeline = context;
    const Sweep *sweep = pipeline->sweep;
    size_t index = ((size_t)(row_with_default_code(sweep) - sweep->rows) + turn) % sweep->built_count;
    Row *row = &sweep->rows[index];
    if (row->same_as || row->status != ROW_OK) return true;
    if (!turn) return row_time(pipeline, row, &pipeline->builds[index], diag);
    row_time_or_refuse(pipeline, row, diag);
    return true;
}

static bool time_distinct_rows(const Pipeline *pipeline, Diag *diag)
{
    bool screens = pipeline_may_screen(pipeline);
    return batch_run(pipeline->request->workers, "simulating", screens ? 1 : pipeline->sweep->built_count,
                     time_next_row, (void *)pipeline, diag) &&
           (!screens || pipeline_screen(pipeline, row_with_default_code(pipeline->sweep), diag));
}

static void assume_same_code(const Subject *subject, const Machine *machine, Diag *diag)
{
    unsigned arch = subject->original->arch;
    if (arch && arch != machine->chip_arch)
        diag_assume(diag, "other-architecture", 0.1,
                    "%s holds code for sm_%u and %s is sm_%.0f; assuming that it runs as it is, though the "
                    "compiler would make other code",
                    subject->file.name, arch, machine->name, machine->chip_arch);
    if (machine->latency_stall_counts == STALLS_DERIVED && subject->original->has_control_fields)
        diag_assume(diag, "derived-stalls", 0,
                    "a fixed latency has changed, so stall counts are derived again, assuming the same "
                    "instruction order");
}

void row_link_twin(Row *row, const Sweep *sweep)
{
    for (const Row *earlier = sweep->rows; earlier < row && !row->same_as; earlier++)
        if (row->status == ROW_OK && earlier->status == ROW_OK && digest_equal(row->code, earlier->code))
            row->same_as = earlier;
}

bool execute_and_time_rows(const Pipeline *pipeline, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++) row_link_twin(row, sweep);
    if (!pipeline_disassemble(pipeline, 0, diag) || !time_distinct_rows(pipeline, diag)) return false;
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++)
        if (row->same_as) row_share_outcome(row, row->same_as);
    return true;
}

static bool confess(const Pipeline *pipeline, Diag *diag)
{
    Diag assumed = {0};
    assumptions_add(&assumed.assumptions, &pipeline->subject->assumptions);
    assume_same_code(pipeline->subject, &pipeline->sweep->machine, &assumed);
    pipeline_confess_data(pipeline, &assumed);
    sweep_assume(pipeline->sweep, &assumed.assumptions);
    diag_merge(diag, &assumed);
    diag_free(&assumed);
    return call_continues(diag);
}

static bool pipeline_begin(Pipeline *pipeline, Diag *diag)
{
    if (pipeline->guide) return true;
    const Request *request = pipeline->request;
    if (!pipeline->subject) pipeline->subject = pipeline->own_subject = subject_begin(request, NULL, diag);
    const Subject *subject = pipeline->subject;
    if (!subject) return false;
    pipeline->guide = shared_guide_new(subject, &request->machine);
    Sweep *sweep = pipeline->sweep;
    sweep->path = arena_strdup(&sweep->arena, subject->file.name);
    sweep->toolkit = request->toolkit ? arena_strdup(&sweep->arena, request->toolkit) : NULL;
    sweep->kernel = arena_strdup(&sweep->arena, subject->name);
    sweep->launch = subject->launch.shape;
    sweep->original = subject->original->resources;
    sweep->machine = request->machine;
    sweep->allocator = subject->allocator;
    return true;
}

bool pipeline_compile(Pipeline *pipeline, Diag *diag)
{
    return pipeline_begin(pipeline, diag) && pipeline_build_ahead(pipeline, diag);
}

bool pipeline_open(Pipeline *pipeline, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    if (!pipeline_begin(pipeline, diag)) return false;
    if (sweep->symbol) return true;
    if (pipeline->own_subject && !subject_finish(pipeline->own_subject, diag)) return false;
    const Program *original = pipeline->subject->original;
    sweep->symbol = arena_strdup(&sweep->arena, original->name);
    if (original->inst_count && original->insts->line && original->insts->file < original->file_count) {
        sweep->source_file = arena_strdup(&sweep->arena, original->files[original->insts->file]);
        sweep->source_line = original->insts->line;
    }
    sweep->original = original->resources;
    return true;
}

void pipeline_close(Pipeline *pipeline)
{
    Sweep *sweep = pipeline->sweep;
    for (size_t i = 0; i < sweep->built_count; i++) {
        build_free(&pipeline->builds[i]);
        if (sweep->explanation || sweep->page_parts) continue;
        program_free(&sweep->rows[i].program);
        prediction_free(&sweep->rows[i].prediction);
    }
    free(pipeline->builds);
    shared_guide_free(pipeline->guide);
    subject_close(pipeline->own_subject);
}
