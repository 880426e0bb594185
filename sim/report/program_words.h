/* A whole program in words, shared by every form of report. The strings go in `arena`. */
#pragma once

#include "report/words.h"
#include "study/program.h"

/* "solver.cu:41"; NULL when the code has no line numbers. */
const char *kernel_place(const Sweep *sweep, Arena *arena);
/* "flux (#3)" */
const char *entry_label(const ProgramEntry *entry, Arena *arena);

const char *program_verdict(const ProgramReport *report, Arena *arena);
/* NULL when no GPU timed it. */
const char *program_measured(const ProgramReport *report, Arena *arena);
/* What the whole program makes of a timed entry's sweep; NULL when it has nothing to add. */
const char *entry_gain(const ProgramReport *report, const ProgramEntry *entry, Arena *arena);
const char *program_diff_verdict(const ProgramDiff *diff, Arena *arena);

enum { OVERVIEW_COLUMNS = 8, SHAPE_COLUMN = 2 };

typedef struct {
    const char *cells[OVERVIEW_COLUMNS];
    const ProgramEntry *entry; /* that has more on it, or NULL */
    bool stands_out;
    bool is_part; /* of the kernel in a row above it */
} OverviewRow;

/* The table at the top of a report. */
typedef struct {
    struct {
        const char *title; /* NULL for a column that is left out */
        bool is_number, is_name, is_optional;
    } columns[OVERVIEW_COLUMNS];
    OverviewRow *rows;
    size_t count;
} Overview;

Overview program_overview(const ProgramReport *report, Arena *arena);
Overview program_diff_overview(const ProgramDiff *diff, Arena *arena);
