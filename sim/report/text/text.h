/* Results as text for a terminal. The command's help and validate/ use its paragraphs and tables too. */
#pragma once

#include "report/words.h"

/* terminal.c: wrapped paragraphs, titles and bars. Everything passes through buffer_add_printable, so names
 * from users' files cannot drive the terminal. */

typedef struct {
    Buffer text;
    TextStyle style;
    Arena scratch;
} Terminal;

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

/* table.c: aligned columns that fit the terminal */

typedef enum {
    COLUMN_LEFT,
    COLUMN_RIGHT,
    COLUMN_ELASTIC,  /* on the left, and cut short when the table would be too wide */
    COLUMN_PATH,     /* the same, but cut in the middle */
    COLUMN_OPTIONAL, /* on the left, and left out before anything is cut short */
} ColumnKind;

typedef struct {
    const char *title;
    ColumnKind kind;
    size_t width;
    bool hidden;
} TableColumn;

typedef struct {
    size_t first, count; /* in Table.cells */
    Style style;
    const char *remark;
} TableRow;

/* `Table table = {.indent = 2}` is ready. It copies no strings. */
typedef struct {
    unsigned indent;
    VEC(TableColumn) columns;
    VEC(TableRow) rows;
    VEC(const char *) cells;
} Table;

/* When every title is empty, the table has no header. */
void table_column(Table *table, const char *title, ColumnKind kind);
void table_row(Table *table, Style style);
void table_cell(Table *table, const char *text);
/* Ends the row with text that runs over the remaining columns, wrapped. */
void table_remark(Table *table, const char *text);
/* Prints the table and frees it. */
void table_print(Table *table, Terminal *out);

/* The reports. */

void sweep_text(const Sweep *sweep, Terminal *out);
void run_text(const Sweep *sweep, Terminal *out);
void study_text(const Study *study, Terminal *out);
void diff_text(const Diff *diff, Terminal *out);
void program_text(const struct ProgramReport *report, Terminal *out);
void program_diff_text(const struct ProgramDiff *diff, Terminal *out);
void audit_text(const Audit *audit, Terminal *out);
void worksheet_text(const struct Worksheet *worksheet, Terminal *out);
void marks_text(const struct Markbook *marks, Terminal *out);
void inventory_text(const Inventory *inventory, Terminal *out);
void occupancy_text(const Machine *machine, const OccupancyStep *step, Terminal *out);
void timeline_text(const Timeline *timeline, const Program *program, Terminal *out);

/* Parts that they share. */

/* The kernel, its launch, the model and the allocator. */
void sweep_title_text(const Sweep *sweep, Terminal *out);
/* The builds' notes, each once. */
void sweep_notes_text(const Sweep *sweep, Terminal *out);
/* What to paste, and what pasting it showed. */
void sweep_suggestions_text(const Sweep *sweep, Terminal *out);
/* "2 (regs)": the CTAs on an SM and what limits them. */
const char *ctas_cell(const Occupancy *occupancy, Arena *arena);
/* What the times of two rows rest on, each thing once, then `second_fill` unless that is NULL. */
void assumptions_text(const Row *row, const Row *other, const char *second_fill, Terminal *out);
