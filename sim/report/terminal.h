/* Plain text for people: wrapped paragraphs, titles and bars. Everything passes through
 * buffer_add_printable, so names from users' files cannot drive the terminal. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/memory.h"

typedef struct {
    Buffer text;
    unsigned width;
    bool colour;  /* a terminal, without NO_COLOR */
    bool unicode; /* a terminal, in a UTF-8 locale */
    Arena scratch;
} Terminal;

/* For the stream with that file descriptor. A pipe or file gets 80 columns of plain ASCII. */
Terminal terminal_for(int descriptor);
void terminal_free(Terminal *out);

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_GOOD } Style;

/* Adds text as it is, with no wrapping and no newline. */
void terminal_put(Terminal *out, Style style, const char *text);
/* A paragraph, wrapped to the width. `lead` goes before its first line and as many spaces before the rest. */
__attribute__((format(printf, 3, 4))) void terminal_paragraph(Terminal *out, const char *lead,
                                                              const char *format, ...);
/* A blank line, then a title. */
void terminal_heading(Terminal *out, const char *title);
void terminal_newline(Terminal *out);

/* Columns that the UTF-8 text takes. */
size_t text_width(const char *text);

/* These strings last as long as the terminal. */
__attribute__((format(printf, 2, 3))) const char *text_format(Terminal *out, const char *format, ...);
const char *text_shortened(Terminal *out, const char *text, size_t width, bool keep_end);
const char *text_bar(Terminal *out, double share, unsigned width);
