#include <string.h>

#include "report/program_words.h"
#include "report/text/text.h"

static void print_overview(Overview overview, Terminal *out)
{
    Table table = {0};
    for (size_t i = 0; i < OVERVIEW_COLUMNS; i++)
        if (overview.columns[i].title)
            table_column(&table, overview.columns[i].title,
                         overview.columns[i].is_number     ? COLUMN_RIGHT
                         : overview.columns[i].is_name     ? COLUMN_ELASTIC
                         : overview.columns[i].is_optional ? COLUMN_OPTIONAL
                                                           : COLUMN_LEFT);
    for (const OverviewRow *row = overview.rows; row < overview.rows + overview.count; row++) {
        table_row(&table, row->stands_out ? STYLE_BOLD : STYLE_PLAIN);
        for (size_t i = 0; i < OVERVIEW_COLUMNS; i++) {
            /* Only their shapes tell a kernel's rows apart, and that column may not fit. */
            const char *cell = row->is_part && overview.columns[i].is_name
                                   ? text_format(out, "- as <<<%s>>>", row->cells[SHAPE_COLUMN])
                                   : row->cells[i];
            if (overview.columns[i].title) table_cell(&table, cell);
        }
    }
    terminal_newline(out);
    table_print(&table, out);
    terminal_newline(out);
}

static bool has_assumption(const ProgramEntry *entry, const char *text)
{
    for (size_t i = 0; entry->sweep && i < entry->assumptions.count; i++)
        if (strcmp(entry->assumptions.items[i].text, text) == 0) return true;
    return false;
}

static bool has_reason(const ProgramEntry *entry, const char *text)
{
    return entry->reason && strcmp(entry->reason, text) == 0;
}

/* Prints nothing unless `first` is the first entry that has the text. */
static void print_once(const ProgramReport *report, const ProgramEntry *first, const char *lead,
                       const char *text, bool (*has)(const ProgramEntry *, const char *), Terminal *out)
{
    size_t others = 0;
    for (const ProgramEntry *entry = report->entries; entry < report->entries + report->count; entry++) {
        if (entry == first || !has(entry, text)) continue;
        if (entry < first) return;
        others++;
    }
    terminal_paragraph(out, lead, "%s%s: %s.", entry_label(first, &out->scratch),
                       others ? text_format(out, " and %zu more", others) : "", text);
}

static void print_cautions(const ProgramReport *report, const char *side, Terminal *out)
{
    const char *caution = text_format(out, "Caution%s: ", side),
               *untimed = text_format(out, "No time%s: ", side);
    for (size_t i = 0; i < report->assumptions.count; i++)
        terminal_paragraph(out, caution, "%s.", report->assumptions.items[i].text);
    for (const ProgramEntry *entry = report->entries; entry < report->entries + report->count; entry++) {
        for (size_t i = 0; entry->sweep && i < entry->assumptions.count; i++)
            print_once(report, entry, caution, entry->assumptions.items[i].text, has_assumption, out);
        if (entry->reason) print_once(report, entry, untimed, entry->reason, has_reason, out);
    }
}

static void print_advice(const ProgramReport *report, const ProgramEntry *entry, Terminal *out)
{
    Arena *arena = &out->scratch;
    const char *place = kernel_place(entry->sweep, arena), *reason = sweep_reason(entry->sweep, arena);
    terminal_heading(
        out, text_format(out, "%s%s%s", entry_label(entry, arena), place ? ", " : "", place ? place : ""));
    terminal_paragraph(out, "", "%s%s%s", entry_gain(report, entry, arena), reason ? " " : "",
                       reason ? reason : "");
    sweep_suggestions_text(entry->sweep, out);
}

void program_text(const ProgramReport *report, Terminal *out)
{
    Arena *arena = &out->scratch;
    terminal_put(out, STYLE_BOLD, text_shortened(out, report->command, out->style.width, false));
    terminal_newline(out);
    terminal_paragraph(out, "", "%s launch%s on %s", count_text(arena, (double)report->launches),
                       report->launches == 1 ? "" : "es", model_words(&report->machine, arena));
    print_overview(program_overview(report, arena), out);
    const char *measured = program_measured(report, arena);
    terminal_paragraph(out, "", "%s%s%s", program_verdict(report, arena), measured ? " " : "",
                       measured ? measured : "");
    print_cautions(report, "", out);
    bool lacks_places = false;
    for (const ProgramEntry *entry = report->entries; entry < report->entries + report->count; entry++) {
        if (!entry->has_advice) continue;
        print_advice(report, entry, out);
        lacks_places |= !entry->sweep->source_file;
    }
    terminal_newline(out);
    terminal_paragraph(out, "", "For one kernel's builds, add --kernel NAME, or --launch and its #.%s",
                       lacks_places ? " For files and lines, build the program with -lineinfo." : "");
}

void program_diff_text(const ProgramDiff *diff, Terminal *out)
{
    Arena *arena = &out->scratch;
    for (int side = 0; side < 2; side++) {
        const ProgramReport *report = &diff->sides[side];
        terminal_paragraph(out, side ? "B: " : "A: ", "%s (%s) on %s", report->path, report->command,
                           model_words(&report->machine, arena));
    }
    print_overview(program_diff_overview(diff, arena), out);
    terminal_paragraph(out, "", "%s", program_diff_verdict(diff, arena));
    for (int side = 0; side < 2; side++) print_cautions(&diff->sides[side], side ? " in B" : " in A", out);
}
