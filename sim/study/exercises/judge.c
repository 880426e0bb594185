/* Poses one student's exercises, and judges the answers. */
#include <assert.h>
#include <math.h>

#include "base/text.h"
#include "study/exercises/set.h"

/* For an answer that is no whole number, and states no tolerance. */
static const double USUAL_TOLERANCE = 0.01, ROUNDING = 1e-9;

static bool is_close(const Exercise *exercise, double truth, double given)
{
    double tolerance = exercise->tolerance < 0 ? (truth == round(truth) ? 0 : USUAL_TOLERANCE * fabs(truth))
                       : exercise->is_share    ? exercise->tolerance * fabs(truth)
                                               : exercise->tolerance;
    return fabs(given - truth) <= tolerance + ROUNDING * fabs(truth);
}

static bool judge_number(Draw *draw, const Exercise *exercise, const Answer *answer, Mark *mark)
{
    double truth, readings[2];
    if (!formula_value(draw, &exercise->answer, &truth)) return false;
    mark->answer = answer->text;
    mark->comment = number_readings(answer->text, readings);
    mark->verdict = mark->comment ? VERDICT_UNREADABLE
                    : is_close(exercise, truth, readings[0]) || is_close(exercise, truth, readings[1])
                        ? VERDICT_RIGHT
                        : VERDICT_WRONG;
    return true;
}

/* Passes over blanks and comments. */
static const char *next_symbol(const char *at)
{
    while (isspace((unsigned char)*at) || *at == '#') at = *at == '#' ? next_line(at) : at + 1;
    return at;
}

static bool same_statements(const char *one, const char *other)
{
    for (;; one++, other++) {
        one = next_symbol(one);
        other = next_symbol(other);
        if (*one != *other || !*one) return *one == *other;
    }
}

static bool meets_goal(Draw *draw, const Exercise *exercise, json_t *figures, bool *is_met)
{
    double outcome = 0;
    draw->yours = figures;
    draw->yours_read = NULL;
    bool ok = formula_value(draw, &exercise->goal, &outcome) &&
              (draw->yours_read ||
               draw_fail(draw, &exercise->goal, "a goal must read a figure such as yours.cycles"));
    draw->yours = NULL;
    *is_met = outcome != 0;
    return ok;
}

static bool measure_original(Draw *draw, const Exercise *exercise, const PosedExercise *posed,
                             TraceWork *work)
{
    assert(exercise->shown && "the reader gives each goal a run");
    for (const RunFlag *flag = posed->flags.items; flag < posed->flags.items + posed->flags.count; flag++)
        if (strcmp(flag->name, "grid") == 0 || strcmp(flag->name, "block") == 0)
            return draw_fail(draw, &exercise->shown->body,
                             "a trace that is to be changed states its own launch: move --%s into it",
                             flag->name);
    InputFile input =
        placed_trace(draw->set->file, exercise->shown->trace->body.line, posed->trace, &draw->arena);
    return work_measure(&input, work, draw->diag);
}

/* Faults of the student's trace go in the mark, and only those of the set are errors. */
static bool judge_trace(Draw *draw, const Exercise *exercise, const PosedExercise *posed,
                        const InputFile *trace, Mark *mark)
{
    TraceWork original = {0}, changed = {0};
    Diag own = {0};
    json_t *figures = NULL;
    bool ok = measure_original(draw, exercise, posed, &original), is_met = false;
    mark->verdict = VERDICT_UNREADABLE;
    if (ok && work_measure(trace, &changed, &own)) {
        mark->verdict = VERDICT_WRONG;
        const char *missing = work_missing(&original, &changed, &exercise->allowed, &draw->arena);
        if (missing)
            mark->comment = arena_format(&draw->arena, "the work is not the same: %s", missing);
        else
            figures = draw->runs->source(trace, posed->flags, &own);
    }
    if (own.message) mark->comment = arena_strndup(&draw->arena, own.message, line_length(own.message));
    if (figures) ok = meets_goal(draw, exercise, figures, &is_met);
    if (figures && ok) mark->comment = arena_format(&draw->arena, "it gives %s", draw->yours_read);
    if (is_met) mark->verdict = VERDICT_RIGHT;
    json_decref(figures);
    diag_free(&own);
    work_free(&original);
    work_free(&changed);
    return ok;
}

bool judge(Draw *draw, const Exercise *exercise, const PosedExercise *posed, const char *file,
           const Answer *answer, Mark *mark)
{
    *mark = (Mark){.verdict = VERDICT_BLANK};
    if (!answer->text) return true;
    bool ok = true;
    if (answer->is_repeated) {
        *mark = (Mark){.verdict = VERDICT_UNREADABLE, .comment = "it has two answers: keep one"};
    } else if (!posed->wants_trace) {
        ok = judge_number(draw, exercise, answer, mark);
    } else if (same_statements(answer->text, posed->trace)) {
        mark->comment = "the trace is unchanged";
    } else {
        InputFile trace = placed_trace(file, answer->line, answer->text, &draw->arena);
        ok = judge_trace(draw, exercise, posed, &trace, mark);
    }
    mark->score = mark->verdict == VERDICT_RIGHT ? exercise->points : 0;
    return ok;
}

static bool check_exercise(Draw *draw, const Exercise *exercise, const PosedExercise *posed)
{
    double truth;
    json_t *figures = exercise->shown ? draw_figures(draw, exercise->shown) : NULL;
    if (exercise->shown && !figures) return false;
    if (!posed->wants_trace) return formula_value(draw, &exercise->answer, &truth);
    TraceWork work = {0};
    bool is_met;
    bool ok =
        measure_original(draw, exercise, posed, &work) && meets_goal(draw, exercise, figures, &is_met) &&
        (!is_met ||
         draw_fail(draw, &exercise->goal, "the trace meets this goal as it is, with %s", draw->yours_read));
    work_free(&work);
    return ok;
}

static bool worksheet_draw(const ExerciseSet *set, const char *typed_seed, RunStore *runs,
                           Worksheet *worksheet, Diag *diag)
{
    Arena arena = {0};
    const char *seed = seed_normalise(typed_seed, &arena, diag);
    bool ok = seed;
    if (ok) {
        Draw draw = draw_start(set, seed, runs, diag);
        ok = draw_worksheet(&draw, worksheet);
        for (size_t i = 0; ok && i < set->exercise_count; i++)
            ok = check_exercise(&draw, &set->exercises[i], &worksheet->exercises[i]);
        worksheet->seed = arena_strdup(&draw.arena, seed);
        worksheet->arena = draw.arena;
    }
    arena_free(&arena);
    return ok;
}

bool worksheet_make(const InputFile *input, const char *seed, FigureSource *figures, Worksheet *worksheet,
                    Diag *diag)
{
    ExerciseSet set = {0};
    RunStore runs = {figures, json_object()};
    bool ok = set_read(input, &set, diag) && worksheet_draw(&set, seed, &runs, worksheet, diag);
    json_decref(runs.done);
    arena_free(&set.arena);
    return ok;
}
