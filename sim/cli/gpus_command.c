#include "cli/command.h"
#include "cli/settings.h"
#include "model/model_file.h"
#include "report/json.h"
#include "report/table.h"

static bool print_model(const Options *options, Terminal *out, Diag *diag)
{
    Machine machine;
    if (!machine_configure(options->operands.items[0], option_words(options, OPTION_SET), &machine, diag))
        return false;
    if (option_given(options, OPTION_JSON))
        json_print(machine_json(&machine), diag, &out->text);
    else
        model_write(&machine, &out->text);
    return true;
}

static void print_list(const Machine *machines, size_t count, Terminal *out)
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
        table_cell(&table, machine->validated ? "validated" : "not validated");
        table_remark(&table, machine->description);
    }
    table_print(&table, out);
}

static bool list_models(const Options *options, Terminal *out, Diag *diag)
{
    size_t count = model_bundled_count();
    Machine *machines = ARENA_NEW(&out->scratch, Machine, count);
    for (size_t i = 0; i < count; i++)
        if (!model_load_bundled(i, &machines[i], diag)) return false;
    if (!option_given(options, OPTION_JSON)) {
        print_list(machines, count, out);
        return true;
    }
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) json_array_append_new(list, machine_json(&machines[i]));
    json_print(json_pack("{siso}", "schema", JSON_SCHEMA, "gpus", list), diag, &out->text);
    return true;
}

static bool run_gpus(const Options *options, Terminal *out, Diag *diag)
{
    if (options->operands.count) return print_model(options, out, diag);
    if (option_given(options, OPTION_SET))
        return diag_fail(diag, "name the model to change: regsim gpus NAME --set ...");
    return list_models(options, out, diag);
}

const Command GPUS_COMMAND = {
    .name = "gpus",
    .operands = "[NAME|FILE]",
    .most_operands = 1,
    .summary = "list the GPU models, or print one as a model file",
    .options = TAKES(SET) | TAKES(JSON),
    .examples = "regsim gpus\n"
                "regsim gpus h100 --set chip.sms=114 > pcie.ini",
    .run = run_gpus,
};
