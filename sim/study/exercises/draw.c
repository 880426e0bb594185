/* A set with one seed's values. Sheets that are handed out rest on how those are drawn, so that is part of
 * the format. */
#include <inttypes.h>

#include "base/call.h"
#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "study/exercises/set.h"
#include "trace/trace_file.h"

enum { MAX_SIMULATIONS = 500, MAX_FLAGS = 64, MOST_STORED_RUNS = 4096 };

static uint64_t fold_text(uint64_t state, const char *text)
{
    do state = mix64(state + (unsigned char)*text + 1);
    while (*text++);
    return state;
}

const char *seed_normalise(const char *typed, Arena *arena, Diag *diag)
{
    Buffer text = {0}, printable = {0};
    buffer_puts(&text, typed);
    text_drop_styling(&text);
    char *seed = trimmed(text.data, text.size, arena), *end = seed;
    for (const char *at = seed; *at; at++)
        if (!isspace((unsigned char)*at))
            *end++ = (char)tolower((unsigned char)*at);
        else if (end[-1] != ' ')
            *end++ = ' ';
    *end = '\0';
    buffer_add_printable(&printable, seed, strlen(seed));
    bool is_text = strcmp(buffer_text(&printable), seed) == 0;
    buffer_free(&text);
    buffer_free(&printable);
    bool ok = (*seed || diag_fail(diag, "the seed is empty: give a name or a student's number")) &&
              (strlen(seed) <= MAX_SEED_BYTES ||
               diag_fail(diag, "a seed may have %d bytes at most", MAX_SEED_BYTES)) &&
              (is_text || diag_fail(diag, "the seed is not plain UTF-8 text: save it as UTF-8"));
    return ok ? seed : NULL;
}

Draw draw_start(const ExerciseSet *set, const char *seed, RunStore *runs, Diag *diag)
{
    Draw draw = {.set = set, .runs = runs, .diag = diag};
    if (json_object_size(runs->done) > MOST_STORED_RUNS) json_object_clear(runs->done);
    for (size_t i = 0; i < set->definition_count; i++) {
        const Definition *list = &set->definitions[i];
        if (list->kind == DEFINE_VARY)
            draw.values[i] =
                list->values.items[fold_text(fold_text(0, seed), list->name) % list->values.count];
    }
    return draw;
}

static char *take_word(const char **at, Arena *arena)
{
    size_t length = strcspn(*at, " \t");
    char *word = arena_strndup(arena, *at, length);
    *at = skip_blanks(*at + length);
    return word;
}

/* A flag replaces an earlier one of its name, but --set adds up. */
static bool add_flags(Draw *draw, const Snippet *template, RunFlag *flags, size_t *count)
{
    const char *at = template->text ? template_fill(draw, template) : "";
    if (!at) return false;
    for (at = skip_blanks(at); *at;) {
        char *word = take_word(&at, &draw->arena), *equals = strchr(word, '=');
        if (!starts_with(word, "--"))
            return draw_fail(draw, template, "expected a flag such as --grid, not '%s'", word);
        RunFlag flag = {word + strlen("--"), equals ? equals + 1 : NULL};
        if (equals)
            *equals = '\0';
        else if (*at && !starts_with(at, "--"))
            flag.value = take_word(&at, &draw->arena);
        size_t place = strcmp(flag.name, "set") == 0 ? *count : 0;
        while (place < *count && strcmp(flags[place].name, flag.name) != 0) place++;
        if (place == MAX_FLAGS)
            return draw_fail(draw, template, "a run may have %d flags at most", MAX_FLAGS);
        flags[place] = flag;
        *count = MAX(*count, place + 1);
    }
    return true;
}

bool draw_flags(Draw *draw, const Definition *run, RunFlags *flags)
{
    RunFlag items[MAX_FLAGS];
    size_t count = 0;
    if (!add_flags(draw, &run->common_flags, items, &count) || !add_flags(draw, &run->body, items, &count))
        return false;
    *flags = (RunFlags){arena_copy(&draw->arena, items, count, sizeof *items), count};
    return true;
}

InputFile placed_trace(const char *file, unsigned long line, const char *text, Arena *arena)
{
    size_t blank_lines = line - 1, length = strlen(text);
    char *placed = ARENA_NEW(arena, char, blank_lines + length + 1);
    memset(placed, '\n', blank_lines);
    memcpy(placed + blank_lines, text, length + 1);
    return (InputFile){file, placed, blank_lines + length};
}

static json_t *simulate(Draw *draw, const Definition *run, const char *trace, RunFlags flags)
{
    if (++draw->simulations > MAX_SIMULATIONS) {
        (void)draw_fail(draw, &run->body, "the set needs more than %d runs", MAX_SIMULATIONS);
        return NULL;
    }
    if (trace && trace_recognise(trace, strlen(trace)) != TRACE_FORMAT_TEXT) {
        (void)draw_fail(draw, &run->trace->body, "a trace starts with a line such as 'regsim trace 2'");
        return NULL;
    }
    Diag own = {0};
    InputFile input =
        trace ? placed_trace(draw->set->file, run->trace->body.line, trace, &draw->arena) : (InputFile){0};
    json_t *figures = call_continues(&own) ? draw->runs->source(trace ? &input : NULL, flags, &own) : NULL;
    if (!figures) (void)draw_fail(draw, &run->body, "in the run %s: %s", run->name, diag_message(&own));
    diag_free(&own);
    return figures;
}

json_t *draw_figures(Draw *draw, const Definition *run)
{
    RunFlags flags;
    const char *trace = run->trace ? template_fill(draw, &run->trace->body) : NULL;
    if ((run->trace && !trace) || !draw_flags(draw, run, &flags)) return NULL;
    Digest digest = {0};
    digest_add_text(&digest, trace ? trace : "");
    digest_add_number(&digest, run->kind);
    for (const RunFlag *flag = flags.items; flag < flags.items + flags.count; flag++) {
        digest_add_text(&digest, flag->name);
        digest_add_text(&digest, flag->value ? flag->value : "");
    }
    DigestText key = digest_text(digest);
    json_t *figures = json_object_get(draw->runs->done, key.text);
    if (figures) return figures;
    figures = simulate(draw, run, trace, flags);
    if (figures && json_object_set_new(draw->runs->done, key.text, figures) != 0) memory_exhausted();
    return figures;
}

static bool pose(Draw *draw, const Exercise *exercise, PosedExercise *posed)
{
    const Definition *shown = exercise->shown;
    *posed = (PosedExercise){.id = arena_strdup(&draw->arena, exercise->id),
                             .points = exercise->points,
                             .wants_trace = exercise->goal.text};
    const char *lines = template_fill(draw, &exercise->question);
    if (!lines) return false;
    char *question = arena_strdup(&draw->arena, lines);
    for (char *end = question; (end = strchr(end, '\n'));) *end = ' ';
    posed->question = question;
    if (shown && !draw_flags(draw, shown, &posed->flags)) return false;
    if (!shown || !shown->trace) return true;
    posed->trace = template_fill(draw, &shown->trace->body);
    return posed->trace;
}

bool draw_worksheet(Draw *draw, Worksheet *worksheet)
{
    const ExerciseSet *set = draw->set;
    worksheet->title = arena_strdup(&draw->arena, set->title);
    worksheet->exercises = ARENA_NEW(&draw->arena, PosedExercise, set->exercise_count);
    worksheet->count = set->exercise_count;
    /* Of the ids and the values, and not of the wording, which may be mended after the sheets go out. */
    uint64_t state = 0;
    for (size_t i = 0; i < set->exercise_count; i++) {
        if (!pose(draw, &set->exercises[i], &worksheet->exercises[i])) return false;
        state = fold_text(state, set->exercises[i].id);
    }
    for (size_t i = 0; i < set->definition_count; i++)
        if (set->definitions[i].kind == DEFINE_VARY) state = fold_text(state, draw->values[i]);
    worksheet->fingerprint = arena_format(&draw->arena, "q%08" PRIx32, (uint32_t)state);
    return true;
}
