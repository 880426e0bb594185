/* Finds the number in an answer as people type it. */
#include <strings.h>

#include "base/text.h"
#include "study/exercises/set.h"

enum { LONGEST_NUMBER_LINE = 200, GROUP_DIGITS = 3 };

/* Whether the text before an equals sign is a name or a sum. In "308 cycles with cap=4" it is neither. */
static bool is_working(const char *text)
{
    bool has_letter = false, has_operator = strpbrk(text, "+-*/^") || strstr(text, "\u00d7");
    for (const char *at = text; *at; at++) {
        bool is_times = *at == 'x' && isdigit((unsigned char)*skip_blanks(at + 1));
        has_operator |= is_times;
        has_letter |= !is_times && isalpha((unsigned char)*at);
    }
    if (!has_letter || !strpbrk(text, "0123456789")) return true;
    return has_operator && !isalpha((unsigned char)text[strlen(text) - 1]);
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; *at; at += word_length(at) ? word_length(at) : 1)
        if (word_length(at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0) return true;
    return false;
}

/* The working before an equals sign goes, and so do remarks in brackets or after a comment's sign. */
static void keep_result(const char *typed, char *result)
{
    char *end = result;
    int depth = 0;
    for (const char *at = typed; *at && *at != '#' && !starts_with(at, "//"); at++) {
        depth += *at == '(';
        *end = '\0';
        if (!depth && *at == '=' && is_working(result))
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
    if (!*skip_blanks(result) && *typed == '(') keep_result(typed + 1, result);
    if (has_word(result, "not")) return "give the number that it is";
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
    if ((word_length(end) == 1 && strchr("kKmM", *end)) || has_word(end, "hundred") ||
        has_word(end, "thousand") || has_word(end, "million"))
        return "write the number out in full";
    if (*end == '%') readings[0] = readings[1], readings[1] /= 100;
    if (start > result && start[-1] == '-') readings[0] = -readings[0], readings[1] = -readings[1];
    return NULL;
}
