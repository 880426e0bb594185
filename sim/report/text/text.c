/* Chooses the text report for a result, and has those that take a few lines. */
#include "report/text/text.h"

#include "model/model_file.h"

static void model_list_text(const Machine *machines, size_t count, Terminal *out)
{
    Table table = {0};
    table_column(&table, "name", COLUMN_LEFT);
    table_column(&table, "code", COLUMN_LEFT);
    table_column(&table, "SMs", COLUMN_RIGHT);
    table_column(&table, "status", COLUMN_LEFT);
    table_column(&table, "card", COLUMN_LEFT);
    for (const Machine *machine = machines; machine < machines + count; machine++) {
        table_row(&table, STYLE_PLAIN);
        table_cell(&table, machine->name);
        table_cell(&table, text_format(out, "sm_%.0f", machine->chip_arch));
        table_cell(&table, text_format(out, "%.0f", machine->chip_sms));
        table_cell(&table, is_toy_clock(machine->chip_clock_mhz) ? "invented"
                           : machine->validated                  ? "validated"
                                                                 : "not validated");
        table_remark(&table, machine->description);
    }
    table_print(&table, out);
}

static void lone_occupancy_text(const Machine *machine, const OccupancyStep *step, Terminal *out)
{
    Arena *arena = &out->scratch;
    terminal_paragraph(out, "", "%s of %s on %s:", counted(arena, step->demand.threads, "thread"),
                       counted(arena, step->demand.registers, "register"), model_words(machine, arena));
    occupancy_text(machine, step, out);
}

void assumptions_text(const Row *row, const Row *other, const char *second_fill, Terminal *out)
{
    Assumptions both = {0};
    assumptions_add(&both, &row->assumptions);
    assumptions_add(&both, &other->assumptions);
    for (size_t i = 0; i < both.count; i++) terminal_paragraph(out, "Caution: ", "%s.", both.items[i].text);
    assumptions_free(&both);
    if (second_fill) terminal_paragraph(out, "", "%s", second_fill);
}

bool report_text(const Result *result, TextStyle style, Buffer *out)
{
    Terminal terminal = {.text = *out, .style = style};
    switch (result->kind) {
    case RESULT_NONE: return false;
    case RESULT_SWEEP: sweep_text(&result->sweep, &terminal); break;
    case RESULT_RUN: run_text(&result->sweep, &terminal); break;
    case RESULT_STUDY: study_text(&result->study, &terminal); break;
    case RESULT_DIFF: diff_text(&result->diff, &terminal); break;
    case RESULT_PROGRAM: program_text(result->program, &terminal); break;
    case RESULT_PROGRAM_DIFF: program_diff_text(result->program_diff, &terminal); break;
    case RESULT_AUDIT: audit_text(result->audit, &terminal); break;
    case RESULT_WORKSHEET: worksheet_text(result->worksheet, &terminal); break;
    case RESULT_MARKS: marks_text(result->marks, &terminal); break;
    case RESULT_KERNELS: inventory_text(&result->kernels, &terminal); break;
    case RESULT_OCCUPANCY:
        lone_occupancy_text(&result->occupancy.machine, &result->occupancy.step, &terminal);
        break;
    case RESULT_MODEL: model_write(&result->model, &terminal.text); break;
    case RESULT_MODEL_LIST: model_list_text(result->models.items, result->models.count, &terminal); break;
    case RESULT_TRACE: buffer_add(&terminal.text, result->trace.data, result->trace.size); break;
    }
    *out = terminal.text;
    arena_free(&terminal.scratch);
    return true;
}
