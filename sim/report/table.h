/* A table of aligned columns that fits the terminal. */
#pragma once

#include "report/terminal.h"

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
