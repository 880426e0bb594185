/* set := "regsim exercises" version { statement }, with one statement on a line. */
#include <strings.h>

#include "base/text.h"
#include "study/exercises/set.h"

enum { SET_VERSION = 1, MAX_NAME_BYTES = 40, MAX_QUESTION_BYTES = 4000, MOST_POINTS = 1000 };
static const double MOST_TOLERANCE = 1e12;

typedef struct {
    ExerciseSet *set;
    Arena *arena;
    Diag *diag;
    const char *next; /* line */
    Place place;
    Snippet common_flags;
    Exercise *exercise; /* the latest */
} SetReader;

#define set_fail(reader, ...) diag_fail_at((reader)->diag, &(reader)->place, __VA_ARGS__)

char *trimmed(const char *text, size_t length, Arena *arena)
{
    while (length && isspace((unsigned char)text[length - 1])) length--;
    while (length && isspace((unsigned char)*text)) text++, length--;
    return arena_strndup(arena, text, length);
}

char *plain_key(const char *text, size_t length, Arena *arena)
{
    char *key = ARENA_NEW(arena, char, length + 1), *end = key;
    for (size_t i = 0; i < length; i++)
        if (isalnum((unsigned char)text[i])) *end++ = (char)tolower((unsigned char)text[i]);
    return key;
}

const Definition *set_find(const ExerciseSet *set, size_t scope, const char *name, size_t length)
{
    for (const Definition *found = set->definitions; found < set->definitions + scope; found++)
        if (strlen(found->name) == length && memcmp(found->name, name, length) == 0) return found;
    return NULL;
}

static char *take_line(SetReader *reader)
{
    char *line = trimmed(reader->next, line_length(reader->next), reader->arena);
    reader->next = next_line(reader->next);
    reader->place.line++;
    return line;
}

static char *without_comment(SetReader *reader, const char *text)
{
    return trimmed(text, strcspn(text, "#"), reader->arena);
}

static Snippet snippet_here(const SetReader *reader, const char *text)
{
    return (Snippet){text, reader->place.line, reader->set->definition_count};
}

/* definition := keyword name [ "=" ] body */
static Definition *define(SetReader *reader, DefinitionKind kind, const char *rest)
{
    ExerciseSet *set = reader->set;
    size_t length = word_length(rest);
    if (!length || length > MAX_NAME_BYTES || isdigit((unsigned char)*rest) || !strchr(" \t=", rest[length]))
        (void)set_fail(reader, "expected a name of up to %d letters, digits and underscores", MAX_NAME_BYTES);
    else if (set_find(set, set->definition_count, rest, length) ||
             (length == 5 && starts_with(rest, "yours")))
        (void)set_fail(reader, "'%.*s' has a meaning already: choose another name", (int)length, rest);
    else if (set->definition_count == MAX_DEFINITIONS)
        (void)set_fail(reader, "a set may define %d names at most", MAX_DEFINITIONS);
    if (reader->diag->status != STATUS_OK) return NULL;
    const char *body = skip_blanks(rest + length);
    take(&body, "=");
    Definition *definition = &set->definitions[set->definition_count];
    *definition = (Definition){.kind = kind,
                               .name = arena_strndup(reader->arena, rest, length),
                               .body = snippet_here(reader, body),
                               .common_flags = reader->common_flags};
    set->definition_count++;
    return definition;
}

static bool read_values(SetReader *reader, DefinitionKind kind, const char *rest)
{
    Definition *definition = define(reader, kind, rest);
    if (!definition) return false;
    Diag own = {0};
    bool ok = list_expand(definition->body.text, reader->arena, &definition->values, &own) ||
              set_fail(reader, "%s", diag_message(&own));
    diag_free(&own);
    return ok && ((definition->values.count && !words_contain(definition->values, "")) ||
                  set_fail(reader, "expected a list of values, such as 3,5,7 or 40..120:10"));
}

static bool read_vary(SetReader *reader, const char *rest)
{
    return read_values(reader, DEFINE_VARY, rest);
}

static bool read_try(SetReader *reader, const char *rest)
{
    return read_values(reader, DEFINE_TRY, rest);
}

static bool read_let(SetReader *reader, const char *rest)
{
    return define(reader, DEFINE_LET, rest);
}

/* trace := "trace" name { line } "end". Its lines lose the indentation of the first. */
static bool read_trace(SetReader *reader, const char *rest)
{
    Definition *definition = define(reader, DEFINE_TRACE, rest);
    if (!definition) return false;
    if (*definition->body.text)
        return set_fail(reader, "the trace goes on the lines below, up to one that says 'end'");
    Place opening = reader->place;
    Buffer text = {0};
    size_t indent = strspn(reader->next, " \t");
    bool is_closed = false;
    while (*reader->next && !is_closed) {
        const char *start = reader->next + MIN(indent, strspn(reader->next, " \t"));
        is_closed = strcasecmp(without_comment(reader, take_line(reader)), "end") == 0;
        if (!is_closed) buffer_printf(&text, "%.*s\n", (int)line_length(start), start);
    }
    definition->body.text = arena_strdup(reader->arena, buffer_text(&text));
    definition->body.line++;
    buffer_free(&text);
    return is_closed || diag_fail_at(reader->diag, &opening, "this trace needs a line 'end' after it");
}

/* run := "run" name [ "=" ] trace { flag } */
static bool read_run(SetReader *reader, const char *rest)
{
    Definition *run = define(reader, DEFINE_RUN, rest);
    if (!run) return false;
    size_t length = word_length(run->body.text);
    run->trace = set_find(reader->set, run->body.scope, run->body.text, length);
    run->body.text += length;
    return (run->trace && run->trace->kind == DEFINE_TRACE) ||
           set_fail(reader, "expected the name of a trace from above, as in 'run %s = TRACE --variant cap=8'",
                    run->name);
}

static bool read_occupancy(SetReader *reader, const char *rest)
{
    return define(reader, DEFINE_OCCUPANCY, rest);
}

static bool read_flags(SetReader *reader, const char *rest)
{
    reader->common_flags = snippet_here(reader, rest);
    return true;
}

static bool read_title(SetReader *reader, const char *rest)
{
    reader->set->title = rest;
    return true;
}

static bool check_exercise(SetReader *reader)
{
    const Exercise *exercise = reader->exercise;
    if (!exercise) return true;
    bool has_goal = exercise->goal.text;
    const char *lack = !exercise->question.text              ? "a line 'ask QUESTION'"
                       : has_goal == !!exercise->answer.text ? "either an 'answer' or a 'goal'"
                       : has_goal && !(exercise->shown && exercise->shown->trace)
                           ? "a line 'show RUN', for the trace that is to be changed"
                           : NULL;
    Place place = {.file = reader->set->file, .line = exercise->line};
    return !lack || diag_fail_at(reader->diag, &place, "the exercise %s needs %s", exercise->id, lack);
}

static bool read_exercise(SetReader *reader, const char *id)
{
    static const char *const TAKEN[] = {"", "seed", "questions", "file", "score", "points", "notes"};
    ExerciseSet *set = reader->set;
    if (!check_exercise(reader)) return false;
    size_t length = 0;
    while (is_word_character(id[length]) || (length && strchr("-.", id[length]) && id[length])) length++;
    if (!length || id[length] || length > MAX_NAME_BYTES)
        return set_fail(reader, "expected an id of up to %d letters, digits, dots and dashes",
                        MAX_NAME_BYTES);
    const char *key = plain_key(id, length, reader->arena);
    bool is_taken = words_contain((WordList){TAKEN, COUNT_OF(TAKEN)}, key);
    for (const Exercise *other = set->exercises; other < set->exercises + set->exercise_count; other++)
        is_taken |= strcmp(key, plain_key(other->id, strlen(other->id), reader->arena)) == 0;
    if (is_taken) return set_fail(reader, "the id '%s' is taken, or too like another: choose a new one", id);
    if (set->exercise_count == MAX_EXERCISES)
        return set_fail(reader, "a set may have %d exercises at most", MAX_EXERCISES);
    reader->exercise = &set->exercises[set->exercise_count++];
    *reader->exercise = (Exercise){.id = id, .line = reader->place.line, .points = 1, .tolerance = -1};
    return true;
}

/* Several lines make one paragraph. */
static bool read_ask(SetReader *reader, const char *rest)
{
    Snippet *question = &reader->exercise->question;
    if (question->text) {
        question->text = arena_format(reader->arena, "%s\n%s", question->text, rest);
        question->scope = reader->set->definition_count;
    } else {
        *question = snippet_here(reader, rest);
    }
    return strlen(question->text) <= MAX_QUESTION_BYTES ||
           set_fail(reader, "a question may have %d bytes at most", MAX_QUESTION_BYTES);
}

static bool read_show(SetReader *reader, const char *rest)
{
    const Definition *shown = set_find(reader->set, reader->set->definition_count, rest, strlen(rest));
    if (reader->exercise->shown) return set_fail(reader, "an exercise shows one run");
    reader->exercise->shown = shown;
    return (shown && (shown->kind == DEFINE_RUN || shown->kind == DEFINE_OCCUPANCY)) ||
           set_fail(reader, "expected the name of a run from above, not '%s'", rest);
}

static bool read_formula(SetReader *reader, Snippet *formula, const char *rest)
{
    if (formula->text) return set_fail(reader, "the exercise has this already, in line %lu", formula->line);
    *formula = snippet_here(reader, rest);
    return true;
}

static bool read_answer(SetReader *reader, const char *rest)
{
    return read_formula(reader, &reader->exercise->answer, rest);
}

static bool read_goal(SetReader *reader, const char *rest)
{
    return read_formula(reader, &reader->exercise->goal, rest);
}

static bool read_within(SetReader *reader, const char *rest)
{
    Exercise *exercise = reader->exercise;
    size_t length = strlen(rest);
    exercise->is_share = length && rest[length - 1] == '%';
    if (!parse_real(trimmed(rest, length - exercise->is_share, reader->arena), 0, MOST_TOLERANCE, "within",
                    &reader->place, &exercise->tolerance, reader->diag))
        return false;
    if (exercise->is_share) exercise->tolerance /= 100;
    return true;
}

static bool read_points(SetReader *reader, const char *rest)
{
    return parse_real(rest, 0, MOST_POINTS, "points", &reader->place, &reader->exercise->points,
                      reader->diag);
}

static bool read_allow(SetReader *reader, const char *rest)
{
    Allowances *allowed = &reader->exercise->allowed;
    WordList words = list_split(rest, ',', reader->arena);
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        Opcode op = op_find(word, strlen(word));
        bool *allowance = strcasecmp(word, "launch") == 0    ? &allowed->launch
                          : strcasecmp(word, "inputs") == 0  ? &allowed->inputs
                          : strcasecmp(word, "results") == 0 ? &allowed->results
                          : strcasecmp(word, "chains") == 0  ? &allowed->chains
                          : strcasecmp(word, "waits") == 0   ? &allowed->waits
                          : op != OP_UNKNOWN                 ? &allowed->fewer[op]
                                                             : NULL;
        if (!allowance)
            return set_fail(reader,
                            "expected launch, inputs, results, chains, waits or an opcode, with commas "
                            "between, not '%.*s'",
                            MAX_NAME_BYTES, word);
        *allowance = true;
    }
    return true;
}

static const struct {
    const char *keyword;
    bool (*read)(SetReader *reader, const char *rest);
    bool is_of_exercise, is_prose;
} STATEMENTS[] = {
    {"title", read_title, false, true},        {"flags", read_flags, false, false},
    {"vary", read_vary, false, false},         {"try", read_try, false, false},
    {"let", read_let, false, false},           {"trace", read_trace, false, false},
    {"run", read_run, false, false},           {"occupancy", read_occupancy, false, false},
    {"exercise", read_exercise, false, false}, {"ask", read_ask, true, true},
    {"show", read_show, true, false},          {"answer", read_answer, true, false},
    {"within", read_within, true, false},      {"goal", read_goal, true, false},
    {"allow", read_allow, true, false},        {"points", read_points, true, false},
};

static bool read_statement(SetReader *reader, const char *line)
{
    size_t length = strcspn(line, " \t");
    const char *keyword = arena_strndup(reader->arena, line, MIN(length, MAX_NAME_BYTES));
    const char *rest = skip_blanks(line + length), *known[COUNT_OF(STATEMENTS)];
    for (size_t i = 0; i < COUNT_OF(STATEMENTS); i++) {
        known[i] = STATEMENTS[i].keyword;
        if (strcasecmp(keyword, known[i]) != 0) continue;
        if (STATEMENTS[i].is_of_exercise && !reader->exercise)
            return set_fail(reader, "'%s' belongs after a line 'exercise ID'", keyword);
        return STATEMENTS[i].read(reader, STATEMENTS[i].is_prose ? rest : without_comment(reader, rest));
    }
    const char *nearest = nearest_word(keyword, known, COUNT_OF(known));
    if (nearest) return set_fail(reader, "unknown statement '%s'; did you mean '%s'?", keyword, nearest);
    return set_fail(reader, "unknown statement '%s'%s", keyword,
                    reader->exercise ? "; each line of a question starts with 'ask'" : "");
}

static bool read_version(SetReader *reader, const char *line)
{
    const char *key = plain_key(line, strcspn(line, "#"), reader->arena);
    int64_t version;
    if (starts_with(key, "regsimanswers"))
        return set_fail(reader, "this is an answer sheet: name the set of exercises first");
    if (!take(&key, "regsimexercises"))
        return set_fail(reader, "a set of exercises starts with the line 'regsim exercises %d'", SET_VERSION);
    return parse_integer(key, 1, INT32_MAX, "the format's version", &reader->place, &version, reader->diag) &&
           (version <= SET_VERSION ||
            set_fail(reader, "this set is of version %s, and this regsim reads up to %d: update regsim", key,
                     SET_VERSION));
}

bool set_read(const InputFile *input, ExerciseSet *set, Diag *diag)
{
    Arena *arena = &set->arena;
    set->file = arena_strdup(arena, input->name);
    set->title = "Exercises";
    set->definitions = ARENA_NEW(arena, Definition, MAX_DEFINITIONS);
    set->exercises = ARENA_NEW(arena, Exercise, MAX_EXERCISES);
    Buffer text = {0};
    bool ok = input_read_text(input, MAX_SET_BYTES, &text, diag), has_version = false;
    SetReader reader = {set, arena, diag, buffer_text(&text), .place.file = set->file};
    while (ok && *reader.next) {
        const char *line = take_line(&reader);
        if (!*line || *line == '#') continue;
        ok = has_version ? read_statement(&reader, line) : read_version(&reader, line);
        has_version = true;
    }
    buffer_free(&text);
    return ok && check_exercise(&reader) &&
           (set->exercise_count || diag_fail(diag, "%s has no exercise", set->file));
}
