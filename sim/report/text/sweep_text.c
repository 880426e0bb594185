#include <string.h>

#include "report/text/text.h"

/* What the table takes besides its names, bars and bottlenecks. */
enum { FIXED_TABLE_WIDTH = 44, LEAST_BAR = 5, MOST_BAR = 24 };
enum { FEWEST_FOLDED_ROWS = 3 };

const char *ctas_cell(const Occupancy *occupancy, Arena *arena)
{
    static const char *const words[LIMIT_COUNT] = {[LIMIT_WARPS] = "warps",
                                                   [LIMIT_CTAS] = "max",
                                                   [LIMIT_REGISTERS] = "regs",
                                                   [LIMIT_SHARED] = "smem",
                                                   [LIMIT_BARRIERS] = "bars"};
    return arena_format(arena, "%2u (%s)", occupancy->ctas_per_sm, words[occupancy->limiter]);
}

void sweep_title_text(const Sweep *sweep, Terminal *out)
{
    Arena *arena = &out->scratch;
    terminal_put(out, STYLE_BOLD, text_shortened(out, sweep->kernel, out->style.width, true));
    terminal_newline(out);
    terminal_paragraph(out, "", "%s of %s on %s, allocator %s",
                       counted(arena, (double)dim3_count(sweep->launch.grid), "block"),
                       counted(arena, (double)dim3_count(sweep->launch.cta), "thread"),
                       model_words(&sweep->machine, arena), allocator_name(sweep->allocator));
}

static bool alike_but_for_numbers(const char *one, const char *other)
{
    static const char digits[] = "0123456789";
    for (;; one++, other++) {
        one += strspn(one, digits);
        other += strspn(other, digits);
        if (*one != *other || !*one) return *one == *other;
    }
}

static bool has_like_note(const Row *row, const char *note)
{
    for (size_t i = 0; i < row->notes.count; i++)
        if (alike_but_for_numbers(row->notes.items[i], note)) return true;
    return false;
}

/* Prints nothing unless `first` is the first row that has such a note. */
static void print_note(const Sweep *sweep, const Row *first, const char *note, Terminal *out)
{
    const char *others = "";
    size_t count = 0;
    for (const Row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++) {
        if (row == first || !has_like_note(row, note)) continue;
        if (row < first) return;
        others = ++count == 1 ? text_format(out, "; likewise %s", row->name)
                              : text_format(out, "; likewise %zu more", count);
    }
    if (sweep->row_count == 1)
        terminal_paragraph(out, "Note: ", "%s", note);
    else
        terminal_paragraph(out, "- ", "%s: %s%s", first->name, note, others);
}

void sweep_notes_text(const Sweep *sweep, Terminal *out)
{
    for (const Row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++)
        for (size_t i = 0; i < row->notes.count; i++) print_note(sweep, row, row->notes.items[i], out);
}

static bool is_repeated_cap(const Sweep *sweep, const Row *row)
{
    Variant variant = row->variant;
    return row->same_as && row != sweep->best && variant.kind == VARIANT_CAP && !variant.spill_to_shared;
}

/* A run of rising caps that all repeat one build shares a line of the table. */
static size_t rows_on_line(const Sweep *sweep, const Row *first)
{
    const Row *last = first, *end = sweep->rows + sweep->row_count;
    while (is_repeated_cap(sweep, first) && last + 1 < end && is_repeated_cap(sweep, last + 1) &&
           last[1].same_as == first->same_as && last[1].variant.value > last->variant.value)
        last++;
    size_t count = (size_t)(last - first) + 1;
    return count >= FEWEST_FOLDED_ROWS ? count : 1;
}

static const char *name_cell(const Sweep *sweep, const Row *row, Terminal *out)
{
    const Row *last = row + rows_on_line(sweep, row) - 1;
    if (last != row) return text_format(out, "%s..%u", row->name, last->variant.value);
    return text_format(out, "%s%s", row->name, row == sweep->best ? " *" : "");
}

static const char *bottleneck_cell(const Row *row, Terminal *out)
{
    if (row->same_as) return text_format(out, "same as %s", row->same_as->name);
    return bottleneck_words(&row->prediction);
}

static unsigned bar_width(const Sweep *sweep, Terminal *out)
{
    size_t names = strlen("variant"), bottlenecks = strlen("bottleneck");
    for (size_t i = 0; i < sweep->row_count; i += rows_on_line(sweep, &sweep->rows[i])) {
        const Row *row = &sweep->rows[i];
        names = MAX(names, strlen(name_cell(sweep, row, out)));
        if (row->status == ROW_OK) bottlenecks = MAX(bottlenecks, strlen(bottleneck_cell(row, out)));
    }
    size_t taken = FIXED_TABLE_WIDTH + names + bottlenecks;
    return (unsigned)MIN(MAX(out->style.width, taken + LEAST_BAR) - taken, MOST_BAR);
}

static void add_variant_line(const Sweep *sweep, const Row *row, unsigned bar, Table *table, Terminal *out)
{
    Arena *arena = &out->scratch;
    const Resources *resources = &row->resources;
    table_row(table, row != sweep->best ? STYLE_PLAIN : sweep->worth_changing ? STYLE_GOOD : STYLE_BOLD);
    table_cell(table, name_cell(sweep, row, out));
    if (!row_is_built(row)) {
        table_remark(
            table,
            text_format(out, "%s: %s", row->status == ROW_SKIPPED ? "skipped" : "cannot build", row->reason));
        return;
    }
    table_cell(table, text_format(out, "%u", resources->registers));
    table_cell(table, text_format(out, "%u", resources->spill_store_bytes));
    if (row->status == ROW_CANNOT_LAUNCH) {
        table_remark(table, text_format(out, "cannot launch: %s", row->reason));
        return;
    }
    table_cell(table, ctas_cell(&row->step.occupancy, arena));
    if (row->status == ROW_SKIPPED) {
        table_remark(table, text_format(out, "skipped: %s", row->reason));
        return;
    }
    if (row->status == ROW_CANNOT_SIMULATE) {
        table_remark(table, sweep->best ? text_format(out, "no time: %s", row->reason) : "no time");
        return;
    }
    double time = row->prediction.time_us;
    table_cell(table,
               is_toy_clock(sweep->machine.chip_clock_mhz)
                   ? count_text(arena, time * row->prediction.clock_mhz)
                   : text_format(out, "%s%s", row->screened_share > 0 ? "~" : "", time_text(arena, time)));
    table_cell(table, text_format(out, "%s %s", row->speedup > 0 ? ratio_text(arena, row->speedup) : "    -",
                                  text_bar(out, sweep->best->prediction.time_us / time, bar)));
    table_cell(table, bottleneck_cell(row, out));
}

static void print_table(const Sweep *sweep, Terminal *out)
{
    Table table = {0};
    table_column(&table, "variant", COLUMN_LEFT);
    table_column(&table, "regs", COLUMN_RIGHT);
    table_column(&table, "spill", COLUMN_RIGHT);
    table_column(&table, "blocks/SM", COLUMN_LEFT);
    table_column(&table, is_toy_clock(sweep->machine.chip_clock_mhz) ? "cycles" : "time", COLUMN_RIGHT);
    table_column(&table, "speed", COLUMN_LEFT);
    table_column(&table, "bottleneck", COLUMN_ELASTIC);
    unsigned bar = bar_width(sweep, out);
    for (size_t i = 0; i < sweep->row_count; i += rows_on_line(sweep, &sweep->rows[i]))
        add_variant_line(sweep, &sweep->rows[i], bar, &table, out);
    table_print(&table, out);
}

static void print_screening(const Sweep *sweep, Terminal *out)
{
    double share = 0;
    bool has_skipped = false;
    for (const Row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++) {
        share = MAX(share, row->screened_share);
        has_skipped |= row->status == ROW_SKIPPED;
    }
    if (share > 0)
        terminal_paragraph(out, "~ ", "screened, on the first %s of each block; --effort 1 times all in full",
                           percent_text(&out->scratch, share));
    else if (has_skipped)
        terminal_paragraph(out, "", "To time the skipped variants too, add --effort 1.");
}

static void print_code(const char *code, Style style, Terminal *out)
{
    for (const char *line = code; *line;) {
        size_t length = strcspn(line, "\n");
        terminal_put(out, style, text_format(out, "    %.*s", (int)length, line));
        terminal_newline(out);
        line += length + (line[length] == '\n');
    }
}

static void print_suggestion(const Sweep *sweep, const Suggestion *suggestion, bool is_first, Terminal *out)
{
    Style style = is_first ? STYLE_GOOD : STYLE_PLAIN;
    terminal_newline(out);
    terminal_paragraph(out, "", "%s this %s:", is_first ? "Paste" : "Or put", suggestion->where);
    print_code(suggestion->text, style, out);
    if (suggestion->statement) {
        terminal_paragraph(out, "", "and this first in its body:");
        print_code(suggestion->statement, style, out);
    }
    if (is_first || suggestion->check != CHECK_SAME_CODE)
        terminal_paragraph(out, "", "%s", suggestion_outcome(sweep, suggestion, &out->scratch));
}

void sweep_suggestions_text(const Sweep *sweep, Terminal *out)
{
    if (is_toy_clock(sweep->machine.chip_clock_mhz)) return;
    for (size_t i = 0; i < sweep->suggestion_count; i++)
        print_suggestion(sweep, &sweep->suggestions[i], i == 0, out);
}

void sweep_text(const Sweep *sweep, Terminal *out)
{
    Arena *arena = &out->scratch;
    sweep_title_text(sweep, out);
    terminal_newline(out);
    print_table(sweep, out);
    print_screening(sweep, out);
    sweep_notes_text(sweep, out);
    const char *pool = pool_sentence(sweep->best ? sweep_choice(sweep) : sweep->rows, arena);
    if (pool) terminal_paragraph(out, "", "%s", pool);
    if (!sweep->best) return;

    const Row *chosen = sweep_choice(sweep);
    const char *reason = sweep_reason(sweep, arena);
    terminal_newline(out);
    terminal_paragraph(out, "", "%s", sweep_verdict(sweep, arena));
    terminal_paragraph(out, "", "%s takes %s.", chosen == sweep->baseline ? "The default" : chosen->name,
                       time_with_band(chosen, arena));
    if (reason) terminal_paragraph(out, "", "%s", reason);
    assumptions_text(sweep->best, sweep->baseline, sweep_second_fill(sweep, arena), out);
    sweep_suggestions_text(sweep, out);
}
