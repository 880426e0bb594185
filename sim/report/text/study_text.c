#include <string.h>

#include "report/text/text.h"

static void add_setting(const Study *study, size_t index, bool is_fastest, Table *table, Terminal *out)
{
    Arena *arena = &out->scratch;
    const Sweep *sweep = &study->sweeps[index];
    const Row *row = sweep_choice(sweep), *first = sweep_choice(study->sweeps);
    table_row(table, is_fastest ? STYLE_GOOD : STYLE_PLAIN);
    for (size_t axis = 0; axis < study->axes.count; axis++)
        table_cell(table, study->sweeps[index].setting[axis]);
    if (!row) {
        table_remark(table, sweep->rows->reason);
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
    const char *models = "";
    size_t points = 0;
    for (size_t i = 0; i < study->count; i++) {
        const Machine *machine = &study->sweeps[i].machine;
        size_t first = 0;
        while (strcmp(study->sweeps[first].machine.name, machine->name) != 0) first++;
        if (first == i) models = text_format(out, "%s%s, ", models, model_words(machine, &out->scratch));
        points += study->sweeps[i].row_count;
    }
    terminal_put(out, STYLE_BOLD, text_shortened(out, study->sweeps->kernel, out->style.width, true));
    terminal_newline(out);
    terminal_paragraph(out, "", "%s on %sallocator %s", counted(&out->scratch, (double)points, "point"),
                       models, allocator_name(study->sweeps->allocator));
    terminal_newline(out);
}

void study_text(const Study *study, Terminal *out)
{
    Arena *arena = &out->scratch;
    size_t fastest = study_fastest(study);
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
    for (size_t i = 0; i < study->count; i++) add_setting(study, i, i == fastest, &table, out);
    table_print(&table, out);
    if (fastest == study->count) return;
    const Row *row = sweep_choice(&study->sweeps[fastest]);
    terminal_newline(out);
    terminal_paragraph(out, "", "Fastest: %s with %s, %s.", study_label(study, fastest, arena), row->name,
                       time_with_band(row, arena));
    assumptions_text(row, row, sweep_second_fill(&study->sweeps[fastest], arena), out);
    terminal_paragraph(out, "",
                       "Each line has the variant to use there, and its speed against the first line. "
                       "--csv and --json have every point.");
}
