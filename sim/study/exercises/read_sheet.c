/* sheet := [ "regsim answers" version ] { id ( ":" | "=" ) answer }. A number is the first line of its
 * answer, and a trace runs up to the next id. */
#include "base/text.h"
#include "study/exercises/set.h"

enum { LONGEST_KEY = 80 };

typedef struct {
    const ExerciseSet *set;
    Sheet *sheet;
    Arena *arena;
    const char **keys; /* of the exercises */
    bool has_id;

    /* The answer that is being read. */
    Answer *open;
    bool is_trace;
    unsigned long first_line;
    Buffer text;
    bool has_content;
} SheetReader;

static bool says_the_same(const SheetReader *reader, const char *one, const char *other)
{
    if (strcmp(one, other) == 0) return true;
    if (reader->open == &reader->sheet->seed) {
        Diag unused = {0};
        one = seed_normalise(one, reader->arena, &unused);
        other = seed_normalise(other, reader->arena, &unused);
        diag_free(&unused);
        return one && other && strcmp(one, other) == 0;
    }
    double first[2], second[2];
    return !reader->is_trace && !number_readings(one, first) && !number_readings(other, second) &&
           first[0] == second[0];
}

static void close_answer(SheetReader *reader)
{
    Answer *answer = reader->open;
    if (answer && reader->has_content) {
        answer->is_repeated |= answer->text && !says_the_same(reader, answer->text, reader->text.data);
        answer->text = arena_strdup(reader->arena, reader->text.data);
        answer->line = reader->first_line;
    }
    buffer_free(&reader->text);
    reader->open = NULL;
    reader->has_content = false;
}

/* `start` is its line without the blanks in front. */
static bool is_remark(const char *start)
{
    return !*start || *start == '#' || starts_with(start, "//") || starts_with(start, "```");
}

static void add_to_answer(SheetReader *reader, const char *line)
{
    const char *start = skip_blanks(line);
    if (!reader->open) return;
    if (reader->is_trace)
        buffer_printf(&reader->text, "%s\n", is_remark(start) ? "" : line);
    else if (!reader->has_content && !is_remark(start))
        buffer_puts(&reader->text, trimmed(start, strlen(start), reader->arena));
    reader->has_content |= !is_remark(start);
}

static Answer *answer_for(SheetReader *reader, const char *key, bool *is_trace)
{
    *is_trace = false;
    if (strcmp(key, "seed") == 0) return &reader->sheet->seed;
    if (strcmp(key, "questions") == 0) return &reader->sheet->fingerprint;
    for (size_t i = 0; i < reader->set->exercise_count; i++) {
        if (strcmp(key, reader->keys[i]) != 0) continue;
        *is_trace = reader->set->exercises[i].goal.text;
        reader->has_id = true;
        return &reader->sheet->answers[i];
    }
    return NULL;
}

/* No statement of a typed trace starts with one word and a colon, so that is a label, though no id of ours.
 * Gives what is left of the line for the open answer. */
static const char *take_label(SheetReader *reader, const char *line, unsigned long number)
{
    size_t length = strcspn(line, ":");
    const char *id = trimmed(line, length, reader->arena), *key = plain_key(line, length, reader->arena);
    if (!line[length] || !*key || strpbrk(id, " \t")) return line;
    if (strcmp(key, "answer") == 0 || strcmp(key, "result") == 0) return line + length + 1;
    const char *nearest = nearest_word(key, reader->keys, reader->set->exercise_count);
    if (nearest || !reader->is_trace) close_answer(reader);
    for (size_t i = 0; i < reader->set->exercise_count && !reader->sheet->stray; i++)
        if (nearest == reader->keys[i])
            reader->sheet->stray =
                arena_format(reader->arena, "line %lu answers '%s', which may be meant as %s", number, id,
                             reader->set->exercises[i].id);
    return "";
}

/* Where the answer starts, if what lies at `at` can part it from an id; else NULL. A trace has statements
 * such as `warps 0 {`, which must not pass for an answer to an exercise called `warps`. */
static const char *after_separator(const SheetReader *reader, const char *at)
{
    if (*at == ':' || *at == '=') return at + 1;
    if (strchr(at, '{')) return NULL;
    if (*at == '\t') return at + 1;
    if (*at != ' ' || (reader->open && reader->is_trace)) return NULL;
    at = skip_blanks(at);
    take(&at, "- ");
    return isdigit((unsigned char)*at) ? at : NULL;
}

/* If the text starts with an id, opens its answer and gives the rest; else NULL. */
static const char *take_id(SheetReader *reader, const char *start, unsigned long number)
{
    size_t longest = strcspn(start, ":=");
    for (size_t length = 1; length <= longest && length <= LONGEST_KEY && start[length]; length++) {
        const char *rest = after_separator(reader, start + length);
        bool is_trace;
        Answer *answer = rest ? answer_for(reader, plain_key(start, length, reader->arena), &is_trace) : NULL;
        if (!answer) continue;
        close_answer(reader);
        reader->open = answer;
        reader->is_trace = is_trace;
        reader->first_line = number;
        take(&rest, "**");                                          /* of an id in bold */
        if (answer == &reader->sheet->seed && *skip_blanks(rest)) { /* which may start like a remark */
            buffer_puts(&reader->text, trimmed(rest, strlen(rest), reader->arena));
            reader->has_content = true;
        }
        return rest;
    }
    return NULL;
}

static void read_line(SheetReader *reader, const char *line, unsigned long number)
{
    const char *start = skip_blanks(line), *item = start + strspn(start, "0123456789");
    const char *rest = is_remark(start) ? line : take_id(reader, start, number);
    if (!rest && item > start && (*item == '.' || *item == ')')) rest = take_id(reader, item + 1, number);
    add_to_answer(reader, rest ? rest : take_label(reader, line, number));
}

static bool check_version(const char *line, const Place *place, Arena *arena, Diag *diag)
{
    if (*skip_blanks(line) == '#') return true;
    const char *key = plain_key(line, strcspn(line, "#"), arena);
    if (take(&key, "regsimexercises") && !key[strspn(key, "0123456789")])
        return diag_fail(diag, "it is a set of exercises, not an answer sheet");
    return !take(&key, "regsimanswers") || strtoul(key, NULL, 10) <= ANSWERS_VERSION ||
           diag_fail_at(diag, place,
                        "this sheet is of version %.9s, and this regsim reads up to %d: update regsim", key,
                        ANSWERS_VERSION);
}

static bool check_is_plain(const char *start, Diag *diag)
{
    static const char *const KINDS[][2] = {{"PK\3\4", "a Word document or a zip archive"},
                                           {"\xd0\xcf\x11\xe0", "a Word document"},
                                           {"%PDF", "a PDF"},
                                           {"{\\rtf", "rich text (RTF)"}};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (starts_with(start, KINDS[i][0]))
            return diag_fail(diag, "it is %s: save the sheet as plain text", KINDS[i][1]);
    return true;
}

bool sheet_read(const InputFile *input, const ExerciseSet *set, Arena *arena, Sheet *sheet, Diag *diag)
{
    *sheet = (Sheet){.answers = ARENA_NEW(arena, Answer, set->exercise_count)};
    SheetReader reader = {set, sheet, arena, .keys = ARENA_NEW(arena, const char *, set->exercise_count)};
    for (size_t i = 0; i < set->exercise_count; i++)
        reader.keys[i] = plain_key(set->exercises[i].id, strlen(set->exercises[i].id), arena);
    Buffer text = {0};
    bool ok = input_read(input, MAX_SHEET_BYTES, &text, diag) && check_is_plain(buffer_text(&text), diag) &&
              text_normalise(&text, input->name, diag);
    Place place = {.file = input->name, .line = 1};
    for (const char *at = buffer_text(&text); ok && *at; at = next_line(at), place.line++) {
        const char *line = arena_strndup(arena, at, line_length(at));
        ok = check_version(line, &place, arena, diag);
        read_line(&reader, line, place.line);
    }
    close_answer(&reader);
    buffer_free(&text);
    return ok &&
           (reader.has_id ||
            diag_fail(diag, "it answers none of these exercises: an answer starts with its id, as in '%s:'",
                      set->exercises->id));
}
