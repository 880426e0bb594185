/* The library's calls. Each turns its options into a request, and has study/ answer it. */
#include <pthread.h>
#include <string.h>

#include "api/answers.h"
#include "api/handles.h"
#include "base/call.h"
#include "model/card_names.h"
#include "model/model_file.h"
#include "study/audit_result.h"
#include "study/program.h"

enum { MOST_PERCENT = 1000000, MOST_TEXT_WIDTH = 1000 };

typedef struct {
    const char *name;
    size_t least_inputs, most_inputs;
    OptionSet options; /* besides those of the text's style */
    /* Sets the result's kind before it fills in anything else. */
    bool (*answer)(const OptionValues *options, Arena *arena, Result *result, Diag *diag);
} Question;

static regsim_result *ask(const Question *question, const regsim_options *given);

static bool take_given(const Question *question, const GivenOption *given, OptionValues *options, Diag *diag);

#define SWEEP_OPTIONS (SWEEP_FLAGS | TAKES(DETAILS) | TAKES(NO_ADVICE))

/* A fault in its own options is its own error. `given` is NULL for one that has none. */
static void read_candidate(const OptionValues *common, size_t index, const regsim_options *given,
                           Arena *arena, Candidate *candidate)
{
    static const Question ONE = {"an input of a batch", 1, 1, SWEEP_OPTIONS | TAKES(LABEL), NULL};
    OptionValues own = {0};
    const char *name = common->inputs.count ? common->inputs.items[index].name : NULL, *label = NULL;
    if (name) VEC_PUSH(&own.inputs, common->inputs.items[index]);
    if (given && given->ran_out_of_memory) memory_exhausted();
    for (const GivenOption *part = given ? given->first : NULL; part; part = part->next) {
        if (part->kind != GIVEN_OPTION) name = part->name;
        if (part->kind == GIVEN_OPTION && strcmp(part->name, OPTIONS[OPTION_LABEL].name) == 0)
            label = part->value;
    }
    if (!name) name = arena_format(arena, "input %zu", index + 1);
    candidate->label = label ? label : name;
    if (!take_given(&ONE, given ? given->first : NULL, &own, &candidate->diag) ||
        !batch_request_from_options(common, &own, arena, &candidate->request, &candidate->diag))
        candidate->request.file.name = name;
    options_free(&own);
}

/* The inputs are those of the options, or else one in each of their `each`. */
static bool answer_batch(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    size_t count = options->inputs.count ? options->inputs.count : options->each_count;
    if (!count) return diag_fail(diag, "batch needs an input");
    Request shared;
    if (!batch_request_from_options(options, &(OptionValues){0}, arena, &shared, diag)) return false;
    Candidate *candidates = ARENA_NEW(arena, Candidate, count);
    for (size_t i = 0; i < count; i++)
        read_candidate(options, i, options->each ? options->each[i] : NULL, arena, &candidates[i]);
    result->kind = RESULT_STUDY;
    bool ok = ranking_run(candidates, count, shared.workers, &result->study, diag);
    for (size_t i = 0; i < count; i++) diag_free(&candidates[i].diag);
    return ok;
}

regsim_result *regsim_batch(const regsim_options *common, const regsim_options *const *each, size_t count)
{
    regsim_options given = common ? *common : (regsim_options){0};
    given.each = each;
    given.each_count = each ? count : 0;
    return ask(&(Question){"batch", 0, 0, SWEEP_OPTIONS, answer_batch}, &given);
}

static bool answer_sweep(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    if (options->inputs.count > 1) return answer_batch(options, arena, result, diag);
    if (options_have_axes(options)) {
        StudyPlan plan;
        result->kind = RESULT_STUDY;
        return study_from_options(options, arena, &plan, diag) &&
               study_run(plan.axes, plan.requests, plan.count, plan.shard, &result->study, diag);
    }
    Request request;
    if (!lone_request_from_options(options, arena, &request, diag)) return false;
    request.screens = option_given(options, OPTION_SCREEN);
    request.suggest = !option_given(options, OPTION_NO_ADVICE);
    if (request_is_for_program(&request)) {
        result->kind = RESULT_PROGRAM;
        result->program = xcalloc(1, sizeof *result->program);
        return program_run(&request, true, result->program, diag);
    }
    result->kind = RESULT_SWEEP;
    return sweep_run(&request, &result->sweep, diag); /* study/pipeline.c */
}

regsim_result *regsim_sweep(const regsim_options *options)
{
    return ask(&(Question){"sweep", 1, SIZE_MAX, SWEEP_OPTIONS, answer_sweep}, options);
}

bool answer_run(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    static const Variant the_default = {.kind = VARIANT_DEFAULT};
    Request request;
    if (!lone_request_from_options(options, arena, &request, diag)) return false;
    if (!request.variant_count) request.variants = &the_default;
    request.variant_count = 1;
    request.explain = true;
    result->kind = RESULT_RUN;
    return sweep_run(&request, &result->sweep, diag);
}

regsim_result *regsim_run(const regsim_options *options)
{
    return ask(&(Question){"run", 1, 1, RUN_FLAGS | TAKES(DETAILS), answer_run}, options);
}

static bool answer_diff(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    Request sides[2];
    if (!sides_from_options(options, arena, sides, diag)) return false;
    if (request_is_for_program(&sides[0]) || request_is_for_program(&sides[1])) {
        result->kind = RESULT_PROGRAM_DIFF;
        result->program_diff = xcalloc(1, sizeof *result->program_diff);
        return program_diff_run(sides, result->program_diff, diag);
    }
    result->kind = RESULT_DIFF;
    return diff_run(sides, &result->diff, diag);
}

regsim_result *regsim_diff(const regsim_options *options)
{
    return ask(&(Question){"diff", 1, 2, DIFF_FLAGS | TAKES(DETAILS), answer_diff}, options);
}

static bool answer_kernels(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    Request request;
    result->kind = RESULT_KERNELS;
    if (!lone_request_from_options(options, arena, &request, diag)) return false;
    /* A listing needs no model, so any target that the toolkit knows will do. */
    const char *target = option_text(options, OPTION_ARCH);
    if (target && card_name_arch(target) && !option_text(options, OPTION_GPU))
        request.machine.chip_arch = card_name_arch(target);
    return inventory_take(&request, &result->kernels, diag);
}

regsim_result *regsim_kernels(const regsim_options *options)
{
    return ask(&(Question){"kernels", 1, 1, KERNELS_FLAGS, answer_kernels}, options);
}

static bool answer_audit(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    AuditRequest request;
    *result = (Result){.kind = RESULT_AUDIT, .audit = xcalloc(1, sizeof(Audit))};
    return audit_from_options(options, arena, &request, diag) && audit_run(&request, result->audit, diag);
}

regsim_result *regsim_audit(const regsim_options *options)
{
    return ask(&(Question){"audit", 0, SIZE_MAX, AUDIT_FLAGS, answer_audit}, options);
}

static bool answer_trace(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    Request request;
    result->kind = RESULT_TRACE;
    return lone_request_from_options(options, arena, &request, diag) &&
           trace_export(&request, &result->trace, diag);
}

regsim_result *regsim_trace(const regsim_options *options)
{
    return ask(&(Question){"trace", 1, 1, TRACE_FLAGS, answer_trace}, options);
}

bool answer_occupancy(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    (void)arena;
    CtaDemand demand;
    Machine *machine = &result->occupancy.machine;
    result->kind = RESULT_OCCUPANCY;
    if (!demand_from_options(options, &demand, diag) || !machine_from_options(options, machine, diag))
        return false;
    result->occupancy.step = occupancy_step(machine, demand);
    return true;
}

regsim_result *regsim_occupancy(const regsim_options *options)
{
    return ask(&(Question){"occupancy", 0, 0, OCCUPANCY_FLAGS, answer_occupancy}, options);
}

static bool answer_gpus(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    (void)arena;
    result->kind = option_given(options, OPTION_GPU) ? RESULT_MODEL : RESULT_MODEL_LIST;
    if (result->kind == RESULT_MODEL) return machine_from_options(options, &result->model, diag);
    if (option_given(options, OPTION_SET))
        return diag_fail(diag, "name the model to change: regsim gpus NAME --set ...");
    for (size_t i = 0; i < model_bundled_count(); i++) {
        Machine machine;
        if (!model_load_bundled(i, &machine, diag)) return false;
        VEC_PUSH(&result->models, machine);
    }
    return true;
}

regsim_result *regsim_gpus(const regsim_options *options)
{
    return ask(&(Question){"gpus", 0, 0, MODEL_FLAGS, answer_gpus}, options);
}

static bool answer_exercises(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    (void)arena;
    *result = (Result){.kind = RESULT_WORKSHEET, .worksheet = xcalloc(1, sizeof(Worksheet))};
    return option_require(options, OPTION_SEED, diag) &&
           worksheet_make(options->inputs.items, option_text(options, OPTION_SEED), exercise_figures,
                          result->worksheet, diag);
}

regsim_result *regsim_exercises(const regsim_options *options)
{
    return ask(&(Question){"exercises", 1, 1, TAKES(SEED), answer_exercises}, options);
}

static bool answer_mark(const OptionValues *options, Arena *arena, Result *result, Diag *diag)
{
    (void)arena;
    const InputFile *inputs = options->inputs.items;
    if (options->inputs.count < 2) return diag_fail(diag, "mark needs a set of exercises, then the answers");
    *result = (Result){.kind = RESULT_MARKS, .marks = xcalloc(1, sizeof(Markbook))};
    return marks_make(inputs, inputs + 1, options->inputs.count - 1, exercise_figures, result->marks, diag);
}

regsim_result *regsim_mark(const regsim_options *options)
{
    return ask(&(Question){"mark", 1, SIZE_MAX, 0, answer_mark}, options);
}

/* The rest is what the calls have in common. */

typedef struct {
    const Question *question;
    const regsim_options *given;
    regsim_result *result;
    pthread_mutex_t callback_turn;
} Asking;

static void tell_host_of_progress(void *data, const char *stage, size_t done, size_t total)
{
    Asking *asking = data;
    pthread_mutex_lock(&asking->callback_turn);
    asking->given->progress(asking->given->progress_context, stage, done, total);
    pthread_mutex_unlock(&asking->callback_turn);
}

static bool host_cancels(void *data)
{
    Asking *asking = data;
    pthread_mutex_lock(&asking->callback_turn);
    bool cancels = asking->given->cancel(asking->given->cancel_context) != 0;
    pthread_mutex_unlock(&asking->callback_turn);
    return cancels;
}

static bool take_option(const Question *question, const GivenOption *given, OptionValues *options, Diag *diag)
{
    OptionSet accepted = question->options | TAKES(WIDTH) | TAKES(COLOUR) | TAKES(UNICODE);
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (accepted >> id & 1 && strcmp(given->name, OPTIONS[id].name) == 0)
            return options_add(options, id, given->value, diag);
    const char *nearest = option_nearest(given->name + strspn(given->name, "-"), accepted);
    if (!nearest) return diag_fail(diag, "%s has no option '%s'", question->name, given->name);
    return diag_fail(diag, "%s has no option '%s'; did you mean '%s'?", question->name, given->name, nearest);
}

static bool take_given(const Question *question, const GivenOption *given, OptionValues *options, Diag *diag)
{
    for (; given; given = given->next) {
        if (given->kind != GIVEN_OPTION)
            VEC_PUSH(&options->inputs, (InputFile){given->name, given->value, given->size});
        else if (!take_option(question, given, options, diag))
            return false;
    }
    if (options->inputs.count > question->most_inputs)
        return diag_fail(diag, "the input '%s' is one too many for %s",
                         options->inputs.items[question->most_inputs].name, question->name);
    return options->inputs.count >= question->least_inputs ||
           diag_fail(diag, "%s needs an input", question->name);
}

static bool style_from_options(const OptionValues *options, TextStyle *style, Diag *diag)
{
    int64_t width = PLAIN_TEXT_WIDTH;
    bool ok = option_integer(options, OPTION_WIDTH, LEAST_TEXT_WIDTH, MOST_TEXT_WIDTH, &width, diag);
    *style = (TextStyle){(unsigned)width, option_given(options, OPTION_COLOUR),
                         option_given(options, OPTION_UNICODE)};
    return ok;
}

/* These failures leave the result there to be shown. */
static void judge_result(const OptionValues *options, const Result *result, double most_slowdown, Diag *diag)
{
    if (result->kind == RESULT_STUDY && result->study.is_ranking && !ranking_check(&result->study, diag))
        return;
    size_t count;
    const Sweep *sweeps = result_sweeps(result, &count);
    for (size_t i = 0; i < count; i++)
        if (!sweep_check_modelled(&sweeps[i], diag)) return;
    if (result->kind == RESULT_AUDIT) audit_check(result->audit, diag);
    if (result->kind == RESULT_MARKS) marks_check(result->marks, diag);
    if (!option_given(options, OPTION_FAIL_IF_SLOWER)) return;
    if (result->kind == RESULT_PROGRAM_DIFF)
        program_diff_check_slowdown(result->program_diff, most_slowdown, diag);
    else
        diff_check_slowdown(&result->diff, most_slowdown, diag);
}

static void answer_within_call(void *data, Diag *diag)
{
    Asking *asking = data;
    regsim_result *result = asking->result;
    Arena arena = {0};
    OptionValues options = {
        .workers = {.progress = asking->given->progress ? tell_host_of_progress : NULL, .context = asking},
        .each = asking->given->each,
        .each_count = asking->given->each_count};
    double most_slowdown = 0;
    if (take_given(asking->question, asking->given->first, &options, diag) &&
        style_from_options(&options, &result->style, diag) &&
        option_real(&options, OPTION_FAIL_IF_SLOWER, 0, MOST_PERCENT, &most_slowdown, diag) &&
        asking->question->answer(&options, &arena, &result->value, diag))
        judge_result(&options, &result->value, most_slowdown, diag);
    else
        result_free(&result->value);
    options_free(&options);
    arena_free(&arena);
}

_Static_assert((int)REGSIM_CHECK_FAILED == STATUS_CHECK_FAILED && (int)REGSIM_BAD_INPUT == STATUS_BAD_INPUT &&
                   (int)REGSIM_MISSING_TOOL == STATUS_MISSING_TOOL,
               "a Status is a regsim_status");

static regsim_result *ask(const Question *question, const regsim_options *given)
{
    regsim_result *result = given && !given->ran_out_of_memory ? calloc(1, sizeof *result) : NULL;
    if (!result) return NULL;
    Asking asking = {question, given, result, PTHREAD_MUTEX_INITIALIZER};
    CallOptions call = {.cancel = given->cancel ? host_cancels : NULL, .user = &asking};
    switch (call_run(&call, answer_within_call, &asking, &result->diag)) {
    case CALL_RETURNED: result->status = (regsim_status)result->diag.status; break;
    case CALL_CANCELLED:
        result->status = REGSIM_CANCELLED;
        result_free(&result->value);
        break;
    case CALL_OUT_OF_MEMORY:
        result->status = REGSIM_OUT_OF_MEMORY;
        result->value.kind = RESULT_NONE; /* it is half made, and not safe to free */
        break;
    }
    pthread_mutex_destroy(&asking.callback_turn);
    return result;
}
