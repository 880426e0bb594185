/* A blank answer sheet, and marks. */
#include "base/text.h"
#include "report/text/text.h"
#include "study/exercise_result.h"

/* The sheet is a file to edit, so it is the same on any terminal. */
enum { SHEET_WIDTH = 100 };

static void add_as_comment(Terminal *out, const char *indent, const char *lines)
{
    for (const char *line = lines; *line; line = next_line(line)) {
        int length = (int)line_length(line);
        terminal_put(out, STYLE_PLAIN, text_format(out, "#%s%.*s\n", length ? indent : "", length, line));
    }
}

static void add_paragraph(Terminal *out, const char *text)
{
    Terminal wrapped = {.style.width = SHEET_WIDTH};
    terminal_paragraph(&wrapped, "", "%s", text);
    add_as_comment(out, " ", buffer_text(&wrapped.text));
    terminal_free(&wrapped);
}

static void add_exercise(const PosedExercise *exercise, const char *last_trace, Terminal *out)
{
    terminal_newline(out);
    add_paragraph(out, text_format(out, "%s (%g point%s)", exercise->question, exercise->points,
                                   exercise->points == 1 ? "" : "s"));
    const char *flags = "";
    for (const RunFlag *flag = exercise->flags.items; flag < exercise->flags.items + exercise->flags.count;
         flag++)
        flags = text_format(out, "%s --%s%s%s", flags, flag->name, flag->value ? " " : "",
                            flag->value ? flag->value : "");
    if (*flags) add_as_comment(out, " ", text_format(out, "Flags:%s", flags));
    if (exercise->trace && !exercise->wants_trace)
        add_as_comment(out, "     ",
                       last_trace && strcmp(last_trace, exercise->trace) == 0 ? "(the same trace)"
                                                                              : exercise->trace);
    terminal_put(out, STYLE_PLAIN,
                 text_format(out, "%s:\n%s", exercise->id, exercise->wants_trace ? exercise->trace : ""));
}

void worksheet_text(const Worksheet *worksheet, Terminal *out)
{
    terminal_put(out, STYLE_PLAIN,
                 text_format(out, "regsim answers %d\nseed: %s\nquestions: %s\n\n", ANSWERS_VERSION,
                             worksheet->seed, worksheet->fingerprint));
    add_paragraph(out, worksheet->title);
    add_paragraph(out, "Write each number after its colon, and change each trace in its place.");
    for (size_t i = 0; i < worksheet->count; i++)
        add_exercise(&worksheet->exercises[i], i ? worksheet->exercises[i - 1].trace : NULL, out);
}

static void print_feedback(const Markbook *marks, const MarkedSheet *sheet, Terminal *out)
{
    Table table = {0};
    table_column(&table, "exercise", COLUMN_LEFT);
    table_column(&table, "verdict", COLUMN_LEFT);
    table_column(&table, "answer", COLUMN_LEFT);
    for (size_t i = 0; i < marks->ids.count; i++) {
        const Mark *mark = &sheet->marks[i];
        table_row(&table, mark->verdict == VERDICT_RIGHT ? STYLE_GOOD : STYLE_PLAIN);
        table_cell(&table, marks->ids.items[i]);
        table_cell(&table, verdict_key(mark->verdict));
        const char *words = mark_words(mark, &out->scratch);
        if (*words) table_remark(&table, words);
    }
    table_print(&table, out);
    terminal_newline(out);
    terminal_paragraph(out, "", "%s has %g of %g points.", sheet->seed, sheet->score, marks->points);
    if (sheet->notes) terminal_paragraph(out, "Note: ", "%s.", sheet->notes);
}

static void print_class(const Markbook *marks, Terminal *out)
{
    Table table = {0};
    table_column(&table, "file", COLUMN_PATH);
    table_column(&table, "seed", COLUMN_ELASTIC);
    table_column(&table, text_format(out, "of %g", marks->points), COLUMN_RIGHT);
    const MarkedSheet *end = marks->sheets.items + marks->sheets.count;
    for (const MarkedSheet *sheet = marks->sheets.items; sheet < end; sheet++) {
        table_row(&table, STYLE_PLAIN);
        table_cell(&table, sheet->file);
        table_cell(&table, sheet->seed ? sheet->seed : "-");
        table_cell(&table, sheet->problem ? "not marked" : text_format(out, "%g", sheet->score));
    }
    table_print(&table, out);
    for (const MarkedSheet *sheet = marks->sheets.items; sheet < end; sheet++)
        if (sheet->notes) terminal_paragraph(out, "- ", "%s: %s", sheet->file, sheet->notes);
}

void marks_text(const Markbook *marks, Terminal *out)
{
    terminal_put(out, STYLE_BOLD, marks->title);
    terminal_newline(out);
    if (marks->sheets.count == 1 && !marks->sheets.items->problem)
        print_feedback(marks, marks->sheets.items, out);
    else
        print_class(marks, out);
}
