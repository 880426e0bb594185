/* A cursor in a text trace. Each call first passes over blanks and a comment, but never over a line's end. */
#pragma once

#include <stdint.h>

#include "base/diag.h"

typedef struct {
    const char *name; /* of the file */
    const char *text; /* normalised, and ending in a NUL */
} Source;

typedef struct {
    Source source;
    const char *at;
    const char *line_start;
    uint32_t line;
    Diag *diag;
} Scanner;

typedef struct {
    const char *start;
    int length;
} Word;

/* Takes time in proportion to the text before `at`: it is for errors. */
Place *source_place(const Source *source, const char *at, Place *place);
#define source_fail(source, diag, at, ...)                                                                   \
    diag_fail_at(diag, source_place(source, at, &(Place){0}), __VA_ARGS__)
#define scan_fail(scanner, at, ...) source_fail(&(scanner)->source, (scanner)->diag, at, __VA_ARGS__)

/* Where the next token starts. */
const char *scan_here(Scanner *scanner);
bool scan_accept(Scanner *scanner, const char *symbol);
bool scan_expect(Scanner *scanner, const char *symbol);
/* Fails with "expected `what`", and says what is there. */
void scan_record_expected(Scanner *scanner, const char *what);
#define scan_fail_expected(scanner, what) (scan_record_expected(scanner, what), diag_false())

/* Letters, digits and underscores; the length is 0 when there is none, or when it starts with a digit. */
Word scan_peek_word(Scanner *scanner);
Word scan_word(Scanner *scanner);
/* Keywords match in any letter case. */
bool word_is(Word word, const char *keyword);
bool scan_keyword(Scanner *scanner, const char *keyword);
/* Fails with "unknown `kind`", and suggests the nearest of `known`. */
void scan_record_unknown(Scanner *scanner, Word word, const char *kind, const char *const *known,
                         size_t count);
#define scan_fail_unknown(...) (scan_record_unknown(__VA_ARGS__), diag_false())

/* Decimal or 0x hexadecimal, and times 1024, 1024^2 or 1024^3 after K, M or G. */
bool scan_number(Scanner *scanner, uint64_t *value);
bool scan_number_in(Scanner *scanner, uint64_t min, uint64_t max, const char *what, uint64_t *value);
/* Fails when the number just read goes on like 65,536. */
bool scan_check_no_thousands(Scanner *scanner);
/* A word, or any text in double quotes with \xNN escapes. NULL on failure. */
char *scan_name(Scanner *scanner, Arena *arena);

/* At a line's end, a semicolon or a closing brace. */
bool scan_at_statement_end(Scanner *scanner);
bool scan_expect_statement_end(Scanner *scanner);
/* Passes over line ends and semicolons too. */
void scan_to_statement(Scanner *scanner);
/* Passes over a pair of braces and all that they hold. */
bool scan_skip_braces(Scanner *scanner);
