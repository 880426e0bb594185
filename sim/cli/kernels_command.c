#include "cli/command.h"
#include "cli/settings.h"
#include "report/json.h"
#include "report/text.h"

static bool run_kernels(const Options *options, Terminal *out, Diag *diag)
{
    Arena arena = {0};
    Machine machine;
    Request request;
    Inventory inventory = {0};
    bool ok = machine_from_options(options, &machine, diag) &&
              option_at_most(options, OPTION_TOOLKIT, 1, diag) &&
              request_from_options(options, options->operands.items[0], &arena, &request, diag) &&
              inventory_take(&inventory, &request, &machine, diag);
    if (ok && option_given(options, OPTION_JSON))
        json_print(inventory_json(&inventory), diag, &out->text);
    else if (ok)
        inventory_text(&inventory, out);
    inventory_free(&inventory);
    arena_free(&arena);
    return ok;
}

const Command KERNELS_COMMAND = {
    .name = "kernels",
    .operands = "INPUT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "list the kernels of a file, with their registers, spills and parameters",
    .options = TAKES(GPU) | COMPILE_OPTIONS | TAKES(KERNEL) | TAKES(JSON),
    .examples = "regsim kernels app.cu -I include -D TILE=8\n"
                "regsim kernels libsolver.so --kernel stencil",
    .run = run_kernels,
};
