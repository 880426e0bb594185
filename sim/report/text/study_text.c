#include <string.h>

#include "report/text/text.h"

/* The length of the folder that the labels of a ranking all start with. */
static size_t shared_folder(const Study *study)
{
    const char *first = study->is_ranking ? *study->sweeps->setting : "";
    size_t length = strlen(first);
    for (size_t i = 1; length && i < study->count; i++)
        while (strncmp(first, *study->sweeps[i].setting, length) != 0) length--;
    while (length && first[length - 1] != '/') length--;
    return length;
}

/* `first` is the row that speeds are set against, or NULL. */
static void add_setting(const Study *study, size_t index, const Row *first, bool is_fastest, Table *table,
                        Terminal *out)
{
    Arena *arena = &out->scratch;
    const Sweep *sweep = &study->sweeps[index];
    const Row *row = sweep_choice(sweep);
    table_row(table, is_fastest ? STYLE_GOOD : STYLE_PLAIN);
    for (size_t axis = 0; axis < study->axes.count; axis++)
        table_cell(table, sweep->setting[axis] + shared_folder(study));
    if (!row) {
        const char *reason = sweep->error ? sweep->error : sweep->rows->reason;
        table_remark(table, text_format(out, "%.*s", (int)strcspn(reason, "\n"), reason));
        return;
    }
    table_cell(table, row->name);
    table_cell(table, text_format(out, "%u", row->step.demand.registers));
    table_cell(table, ctas_cell(&row->step.occupancy, arena));
    table_cell(table, row_time_text(row, row->prediction.time_us, arena));
    table_cell(table, first ? ratio_text(arena, first->prediction.time_us / row->prediction.time_us) : "-");
    table_cell(table, bottleneck_words(&row->prediction));
}

static void print_title(const Study *study, Terminal *out)
{
    const char *models = "", *allocator = NULL;
    size_t points = 0;
    for (size_t i = 0; i < study->count; i++) {
        const Sweep *sweep = &study->sweeps[i];
        if (sweep->error) continue;
        size_t first = 0;
        while (strcmp(study->sweeps[first].machine.name, sweep->machine.name) != 0) first++;
        if (first == i)
            models = text_format(out, "%s%s, ", models, model_words(&sweep->machine, &out->scratch));
        const char *own = allocator_name(sweep->allocator);
        allocator = allocator && strcmp(allocator, own) != 0 ? "by input" : own;
        points += sweep->row_count;
    }
    terminal_put(out, STYLE_BOLD,
                 study->is_ranking ? counted(&out->scratch, (double)study->count, "input")
                                   : text_shortened(out, study->sweeps->kernel, out->style.width, true));
    terminal_newline(out);
    if (allocator)
        terminal_paragraph(out, "", "%s on %sallocator %s", counted(&out->scratch, (double)points, "point"),
                           models, allocator);
    terminal_newline(out);
}

/* Those whose bands overlap that of the fastest. */
static void print_rivals(const Study *study, const size_t *order, size_t timed, Terminal *out)
{
    const Row *fastest = sweep_choice(&study->sweeps[*order]);
    size_t rivals = 0;
    for (size_t i = 1; i < timed; i++)
        rivals += sweep_choice(&study->sweeps[order[i]])->time_low_us < fastest->time_high_us;
    if (rivals)
        terminal_paragraph(out, "", "The likely times of %s overlap that, so the order is not certain.",
                           counted(&out->scratch, (double)rivals, "other input"));
}

void study_text(const Study *study, Terminal *out)
{
    Arena *arena = &out->scratch;
    size_t timed;
    const size_t *order = study_order(study, &timed, arena);
    const Row *first = sweep_choice(&study->sweeps[study->is_ranking ? *order : 0]);
    print_title(study, out);
    Table table = {0};
    for (size_t axis = 0; axis < study->axes.count; axis++)
        table_column(&table, study->axes.items[axis], COLUMN_PATH);
    table_column(&table, "variant", COLUMN_LEFT);
    table_column(&table, "regs", COLUMN_RIGHT);
    table_column(&table, "blocks/SM", COLUMN_OPTIONAL);
    table_column(&table, "time", COLUMN_RIGHT);
    table_column(&table, "speed", COLUMN_RIGHT);
    table_column(&table, "bottleneck", COLUMN_OPTIONAL);
    for (size_t i = 0; i < study->count; i++) {
        size_t index = study->is_ranking ? order[i] : i;
        add_setting(study, index, first, timed && index == *order, &table, out);
    }
    table_print(&table, out);
    if (!timed) return;
    const Row *row = sweep_choice(&study->sweeps[*order]);
    terminal_newline(out);
    terminal_paragraph(out, "", "Fastest: %s with %s, %s.", study_label(study, *order, arena), row->name,
                       time_with_band(row, arena));
    if (study->is_ranking) print_rivals(study, order, timed, out);
    assumptions_text(row, row, sweep_second_fill(&study->sweeps[*order], arena), out);
    terminal_paragraph(out, "",
                       "Each line has the variant to use there, and its speed against the first line. "
                       "--csv and --json have every point.");
}
