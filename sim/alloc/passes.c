#include "alloc/passes.h"

#include <assert.h>

#include "alloc/liveness.h"
#include "alloc/reorder.h"
#include "alloc/spill.h"
#include "alloc/values.h"

enum { FRAME_ALIGNMENT = 8 };

static void dump_pass(Attempt *attempt, const Brief *brief, const char *name, bool with_locations)
{
    if (!brief->request->dump) return;
    buffer_printf(&attempt->dump, "== %s: peak of %u live registers ==\n", name, attempt->code.peak);
    code_print(&attempt->code, with_locations, &attempt->dump);
}

static uint32_t spilling_threads(const Brief *brief)
{
    return ROUND_UP(brief->request->block_threads, WARP_SIZE);
}

static bool has_local_arrays(const Program *program)
{
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++) {
        Space space = op_info(inst->op)->space;
        if (inst->role == ROLE_PROGRAM && (space == SPACE_LOCAL || space == SPACE_GENERIC)) return true;
    }
    return false;
}

/* What is left is the program's own: arrays and call frames. */
static void give_back_old_slots(Attempt *attempt, const Brief *brief)
{
    Resources *resources = &attempt->resources;
    for (size_t v = 0; v < attempt->code.values.count; v++) {
        Space space = attempt->code.values.items[v].space;
        if (space == SPACE_LOCAL) resources->stack_bytes -= MIN(resources->stack_bytes, 4);
        if (space == SPACE_SHARED)
            resources->shared_bytes -= MIN(resources->shared_bytes, 4 * spilling_threads(brief));
    }
    bool had_slots = resources->stack_bytes < brief->input->resources.stack_bytes;
    if (had_slots && !has_local_arrays(brief->input)) resources->stack_bytes = 0; /* the rest was padding */
}

bool attempt_start(Attempt *attempt, const Brief *brief)
{
    *attempt = (Attempt){.resources = brief->input->resources};
    Code *code = &attempt->code;
    code_from_program(code, brief->input, brief->space.has_stack_pointer);
    give_back_old_slots(attempt, brief);
    code->live_limit = MOST_LIVE_ENTRIES;
    tie_guarded_writes(code);
    compute_liveness(code);
    if (code->live_in.start[code->flow.block_count] > code->live_limit) return false;
    code->live_limit = 0; /* later passes add a bounded share */
    split_into_webs(code);
    undo_spills(code);
    dump_pass(attempt, brief, "values", false);
    return true;
}

static void place_slots(Attempt *attempt, const Brief *brief)
{
    uint32_t threads = spilling_threads(brief);
    uint32_t shared_bytes = threads ? brief->request->shared_spill_bytes / threads : 0;
    Frame frame = lay_out_frame(&attempt->code, attempt->resources.stack_bytes, shared_bytes);
    attempt->resources.stack_bytes = ROUND_UP(frame.local_bytes, FRAME_ALIGNMENT);
    attempt->resources.shared_bytes += frame.shared_bytes * threads;
}

void attempt_finish(Attempt *attempt, const Brief *brief, Margins margins)
{
    Code *code = &attempt->code;
    const Machine *machine = brief->machine;
    uint32_t usable = usable_registers(brief->space), budget = usable - margins.slack - margins.headroom;
    if (machine->allocator_reorder && code->peak > budget) {
        relieve_pressure(code, budget);
        dump_pass(attempt, brief, "relieve pressure", false);
    }
    uint32_t demand = register_demand(code);
    if (!brief->spills_for_margins && demand <= usable) budget = MAX(budget, demand);
    if (demand > budget) {
        spill_to_budget(code, machine, budget);
        dump_pass(attempt, brief, "spill", false);
    }
    if (machine->allocator_reorder) {
        budget = MAX(budget, usable - margins.slack);
        attempt->waiting = hide_latency(code, machine, budget, brief->trusts_order);
        dump_pass(attempt, brief, "hide latency", false);
    }
    assert(code->peak <= budget && "the passes left too many values in registers");
    assign_registers(code, brief->space);
    compute_liveness(code);
    place_slots(attempt, brief);
    dump_pass(attempt, brief, "assign", true);
}

void attempt_free(Attempt *attempt)
{
    code_free(&attempt->code);
    buffer_free(&attempt->dump);
}
