#include <string.h>

#include "report/text/text.h"

enum {
    FACT_INPUT,
    FACT_KERNEL,
    FACT_TOOLKIT,
    FACT_MODEL,
    FACT_ALLOCATOR,
    FACT_VARIANT,
    FACT_REGISTERS,
    FACT_STACK,
    FACT_SPILLS,
    FACT_SHARED,
    FACT_CTAS,
    FACT_INSTRUCTIONS,
    FACT_TIME,
    FACT_BOTTLENECK,
    FACT_COUNT
};

static const char *const FACT_NAMES[FACT_COUNT] = {"input",         "kernel",        "toolkit",
                                                   "GPU",           "allocator",     "variant",
                                                   "registers",     "stack",         "spill stores, loads",
                                                   "shared memory", "blocks per SM", "warp instructions",
                                                   "time",          "bottleneck"};

/* Those that it lacks stay NULL. */
static void collect_facts(const Sweep *sweep, const char *facts[FACT_COUNT], Arena *arena)
{
    const Row *row = sweep->rows;
    const Resources *resources = &row->resources;
    facts[FACT_INPUT] = sweep->path;
    facts[FACT_KERNEL] = sweep->kernel;
    facts[FACT_TOOLKIT] = sweep->toolkit;
    facts[FACT_MODEL] = model_words(&sweep->machine, arena);
    facts[FACT_ALLOCATOR] = allocator_name(sweep->allocator);
    facts[FACT_VARIANT] = row->name;
    if (row->status == ROW_CANNOT_BUILD) return;
    facts[FACT_REGISTERS] = arena_format(arena, "%u", resources->registers);
    facts[FACT_STACK] = bytes_text(arena, resources->stack_bytes);
    facts[FACT_SPILLS] = arena_format(arena, "%s, %s", bytes_text(arena, resources->spill_store_bytes),
                                      bytes_text(arena, resources->spill_load_bytes));
    facts[FACT_SHARED] = bytes_text(arena, row->step.demand.shared_bytes);
    facts[FACT_CTAS] = arena_format(arena, "%u, limited by %s", row->step.occupancy.ctas_per_sm,
                                    limit_name(row->step.occupancy.limiter));
    if (row->status != ROW_OK) return;
    facts[FACT_INSTRUCTIONS] = count_text(arena, row->prediction.warp_insts);
    facts[FACT_TIME] = row_time_text(row, row->prediction.time_us, arena);
    facts[FACT_BOTTLENECK] = bottleneck_words(&row->prediction);
}

static void print_step_crossed(const Diff *diff, Terminal *out)
{
    const Row *a = diff->sweeps[0].rows, *b = diff->sweeps[1].rows;
    uint32_t ctas = a->step.occupancy.ctas_per_sm;
    if (b->status == ROW_CANNOT_BUILD || b->step.occupancy.ctas_per_sm >= ctas ||
        a->step.demand.threads != b->step.demand.threads)
        return;
    uint32_t cap = occupancy_register_limit(&diff->sweeps[1].machine, b->step.demand, ctas);
    if (cap)
        terminal_paragraph(out, "",
                           "B has crossed an occupancy step: %s need at most %u registers. To see whether a "
                           "cap pays, sweep B with --caps %u.",
                           counted(&out->scratch, ctas, "block"), cap, cap);
}

void diff_text(const Diff *diff, Terminal *out)
{
    const char *facts[2][FACT_COUNT] = {{0}};
    for (int side = 0; side < 2; side++) collect_facts(&diff->sweeps[side], facts[side], &out->scratch);
    Table table = {0};
    table_column(&table, "", COLUMN_LEFT);
    table_column(&table, "A", COLUMN_PATH);
    table_column(&table, "B", COLUMN_PATH);
    for (int fact = 0; fact < FACT_COUNT; fact++) {
        const char *a = facts[0][fact], *b = facts[1][fact];
        if (!a && !b) continue;
        table_row(&table, a && b && strcmp(a, b) == 0 ? STYLE_PLAIN : STYLE_BOLD);
        table_cell(&table, FACT_NAMES[fact]);
        table_cell(&table, a ? a : "-");
        table_cell(&table, b ? b : "-");
    }
    table_print(&table, out);
    terminal_newline(out);
    terminal_paragraph(out, "", "%s", diff_verdict(diff, &out->scratch));
    const char *cause = diff_cause(diff, &out->scratch);
    if (cause) terminal_paragraph(out, "", "%s", cause);
    assumptions_text(diff->sweeps[0].rows, diff->sweeps[1].rows, diff_second_fill(diff, &out->scratch), out);
    print_step_crossed(diff, out);
}
