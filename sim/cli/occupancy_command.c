#include "cli/command.h"
#include "cli/settings.h"
#include "report/json.h"
#include "report/numbers.h"
#include "report/text.h"

enum { MOST_REGISTERS_ASKED = 65535, MOST_BARRIERS = 16 };

static bool read_demand(const Options *options, BlockDemand *demand, Diag *diag)
{
    int64_t registers = 0, barriers = 0;
    LaunchFlags launch = {0};
    bool ok = option_require(options, OPTION_REGS, diag) && option_require(options, OPTION_BLOCK, diag) &&
              option_integer(options, OPTION_REGS, 1, MOST_REGISTERS_ASKED, &registers, diag) &&
              option_integer(options, OPTION_BARRIERS, 0, MOST_BARRIERS, &barriers, diag) &&
              launch_from_options(options, &launch, diag);
    *demand = (BlockDemand){(uint32_t)registers, (uint32_t)dim3_count(launch.block), launch.shared_bytes,
                            (uint32_t)barriers};
    return ok;
}

static bool run_occupancy(const Options *options, Terminal *out, Diag *diag)
{
    Machine machine;
    BlockDemand demand;
    if (!read_demand(options, &demand, diag) || !machine_from_options(options, &machine, diag)) return false;
    OccupancyStep step = occupancy_step(&machine, demand);
    if (option_given(options, OPTION_JSON)) {
        json_print(occupancy_json(&machine, &step), diag, &out->text);
        return true;
    }
    Arena *arena = &out->scratch;
    terminal_paragraph(out, "", "%s of %s on %s:", counted(arena, demand.threads, "thread"),
                       counted(arena, demand.registers, "register"), model_words(&machine, arena));
    occupancy_text(&machine, &step, out);
    return true;
}

const Command OCCUPANCY_COMMAND = {
    .name = "occupancy",
    .operands = "--regs N --block N",
    .summary = "work out how many blocks fit on an SM",
    .options = MODEL_OPTIONS | TAKES(REGS) | TAKES(BLOCK) | TAKES(SMEM) | TAKES(BARRIERS) | TAKES(JSON),
    .examples = "regsim occupancy --regs 92 --block 224\n"
                "regsim occupancy --regs 40 --block 256 --smem 49152 --gpu a100\n"
                "regsim occupancy --regs 34 --block 256 --set registers.granule=1",
    .run = run_occupancy,
};
