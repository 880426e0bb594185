/* sheet := [ "regsim answers" version ] { id ( ":" | "=" ) answer }. A number is the first line of its
 * answer, and a trace runs up to the next id. */
#include <strings.h>

#include "base/text.h"
#include "study/exercises/set.h"

enum { LONGEST_KEY = 80, LONGEST_NUMBER_LINE = 200, GROUP_DIGITS = 3 };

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

static void close_answer(SheetReader *reader)
{
    Answer *answer = reader->open;
    if (answer && reader->has_content) {
        answer->is_repeated |= answer->text && strcmp(answer->text, reader->text.data) != 0;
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

/* No statement of a typed trace starts with one word and a colon, so that is an id too, though none of ours.
 */
static void take_stray_id(SheetReader *reader, const char *start, size_t length, unsigned long number)
{
    const char *id = trimmed(start, length, reader->arena), *key = plain_key(start, length, reader->arena);
    if (start[length] != ':' || !*key || strpbrk(id, " \t")) return;
    close_answer(reader);
    const char *nearest = nearest_word(key, reader->keys, reader->set->exercise_count);
    for (size_t i = 0; i < reader->set->exercise_count && !reader->sheet->stray; i++)
        if (nearest == reader->keys[i])
            reader->sheet->stray =
                arena_format(reader->arena, "line %lu answers '%s', which may be meant as %s", number, id,
                             reader->set->exercises[i].id);
}

static void read_line(SheetReader *reader, const char *line, unsigned long number)
{
    const char *start = skip_blanks(line);
    size_t length = strcspn(start, ":=\t");
    if (!is_remark(start) && start[length] && length <= LONGEST_KEY) {
        bool is_trace;
        Answer *answer = answer_for(reader, plain_key(start, length, reader->arena), &is_trace);
        if (answer) {
            close_answer(reader);
            reader->open = answer;
            reader->is_trace = is_trace;
            reader->first_line = number;
            line = start + length + 1;
            take(&line, "**");                                          /* of an id in bold */
            if (answer == &reader->sheet->seed && *skip_blanks(line)) { /* which may start like a remark */
                buffer_puts(&reader->text, trimmed(line, strlen(line), reader->arena));
                reader->has_content = true;
            }
        } else {
            take_stray_id(reader, start, length, number);
        }
    }
    add_to_answer(reader, line);
}

static bool check_version(const char *line, const Place *place, Arena *arena, Diag *diag)
{
    if (*skip_blanks(line) == '#') return true;
    const char *key = plain_key(line, strcspn(line, "#"), arena);
    if (starts_with(key, "regsimexercises"))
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

/* The working before an equals sign goes, and so do remarks in brackets or after a comment's sign. */
static void keep_result(const char *typed, char *result)
{
    char *end = result;
    int depth = 0;
    for (const char *at = typed; *at && *at != '#' && !starts_with(at, "//"); at++) {
        depth += *at == '(';
        if (!depth && *at == '=')
            end = result;
        else if (!depth)
            *end++ = *at;
        depth -= depth && *at == ')';
    }
    *end = '\0';
}

static bool read_number_word(const char *text, double *value)
{
    static const char *const WORDS[] = {"zero",  "one",   "two",  "three", "four",   "five",  "six",
                                        "seven", "eight", "nine", "ten",   "eleven", "twelve"};
    text = skip_blanks(text);
    size_t length = word_length(text);
    const char *unit = skip_blanks(text + length);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strlen(WORDS[i]) == length && strncasecmp(text, WORDS[i], length) == 0) {
            *value = (double)i;
            return !unit[word_length(unit) + strspn(unit + word_length(unit), ". ")];
        }
    return false;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* The bytes of a sign that parts thousands, if three digits follow it; else 0. */
static size_t group_sign_length(const char *at)
{
    static const char *const SIGNS[] = {",", ".", " ", "'", "_", "\u202f", "\u2009", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (starts_with(at, SIGNS[i]) && count_digits(at + strlen(SIGNS[i])) == GROUP_DIGITS)
            return strlen(SIGNS[i]);
    return 0;
}

/* number := digits { sign group } [ ( "." | "," ) digits ] [ exponent ]. Gives its end. */
static const char *read_digits(const char *at, bool has_groups, double *value)
{
    char plain[LONGEST_NUMBER_LINE + 2] = "0", sign = '\0';
    size_t digits = count_digits(at), length;
    has_groups &= digits && digits <= GROUP_DIGITS && *at != '0';
    strncat(plain, at, digits);
    for (at += digits; has_groups && (length = group_sign_length(at)) && (!sign || *at == sign);) {
        sign = *at;
        strncat(plain, at + length, GROUP_DIGITS);
        at += length + GROUP_DIGITS;
    }
    size_t decimals = *at && strchr(".,", *at) && *at != sign ? count_digits(at + 1) : 0;
    if (decimals) strncat(strncat(plain, ".", 2), at + 1, decimals), at += 1 + decimals;
    size_t mark = tolower((unsigned char)*at) == 'e' ? 1 + (at[1] == '+' || at[1] == '-') : 0;
    size_t exponent = mark && count_digits(at + mark) ? mark + count_digits(at + mark) : 0;
    *value = strtod(strncat(plain, at, exponent), NULL);
    return at + exponent;
}

const char *number_readings(const char *typed, double readings[2])
{
    char result[LONGEST_NUMBER_LINE + 1];
    if (strlen(typed) > LONGEST_NUMBER_LINE) return "it is too long for a number";
    keep_result(typed, result);
    const char *start = strpbrk(result, "0123456789");
    if (!start) {
        if (!read_number_word(result, readings)) return "there is no number in it";
        readings[1] = readings[0];
        return NULL;
    }
    start -=
        start > result && start[-1] == '.' && (start == result + 1 || !isalpha((unsigned char)start[-2]));
    const char *end = read_digits(start, true, &readings[0]);
    if (read_digits(start, false, &readings[1]) != end) readings[1] = readings[0];
    if (strpbrk(end, "0123456789")) return "give one number";
    end = skip_blanks(end);
    if (word_length(end) == 1 && strchr("kKmM", *end)) return "write the number out in full";
    if (*end == '%') readings[0] = readings[1], readings[1] /= 100;
    if (start > result && start[-1] == '-') readings[0] = -readings[0], readings[1] = -readings[1];
    return NULL;
}
