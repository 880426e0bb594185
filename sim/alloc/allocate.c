/* Settles the cap, runs the passes until their result is good enough, and makes a program of it. */
#include "alloc/allocate.h"

#include "alloc/control.h"
#include "alloc/emit.h"
#include "alloc/margins.h"
#include "alloc/reorder.h"
#include "isa/print.h"
#include "model/occupancy.h"

static RegisterSpace space_under(const Machine *machine, uint32_t cap)
{
    /* A machine that reserves no registers has no stack pointer either. */
    return (RegisterSpace){cap - (uint32_t)machine->registers_reserved, machine->registers_reserved > 0,
                           machine->registers_bank_conflicts ? (uint32_t)machine->registers_banks : 1};
}

static BlockDemand demand_with(const Brief *brief, uint32_t registers)
{
    const Machine *machine = brief->machine;
    uint32_t threads = brief->request->block_threads;
    return (BlockDemand){.registers = MIN(registers, (uint32_t)machine->registers_max_per_thread),
                         .threads = threads ? threads : WARP_SIZE * (uint32_t)machine->sm_schedulers,
                         .shared_bytes = brief->input->resources.shared_bytes};
}

/* The highest cap that keeps the occupancy that `registers` give. */
static uint32_t top_of_step(const Brief *brief, uint32_t registers)
{
    BlockDemand demand = demand_with(brief, registers);
    uint32_t top = occupancy_register_limit(brief->machine, demand,
                                            MAX(occupancy_of(brief->machine, demand).blocks_per_sm, 1));
    return top ? top : demand.registers;
}

/* A compiler finds how few registers the code can do with, then allows itself as many as cost no occupancy.
 * Reorders the code. */
static uint32_t choose_default_cap(const Brief *brief, Code *code, uint32_t minimum_cap)
{
    uint32_t free_cap = MAX(top_of_step(brief, minimum_cap), minimum_cap);
    uint32_t free_registers = usable_registers(space_under(brief->machine, free_cap));
    if (brief->machine->allocator_reorder) relieve_pressure(code, free_registers);
    uint32_t cap = top_of_step(brief, register_demand(code) + free_cap - free_registers);
    return MAX(cap, free_cap);
}

static bool is_disturbed(const Code *code)
{
    for (uint32_t b = 0; b < code->flow.block_count; b++)
        if (code->disturbed[b]) return true;
    return false;
}

static void dump_program(const Program *program, Buffer *out)
{
    buffer_printf(out, "== control fields: %u registers ==\n", program->resources.registers);
    for (uint32_t b = 0; b < program->block_count; b++) {
        buffer_printf(out, "block %u\n", b);
        for (uint32_t i = 0; i < program->blocks[b].count; i++) {
            buffer_puts(out, "  ");
            inst_print(&program->insts[program->blocks[b].first + i], &(InstStyle){.control = true}, out);
            buffer_puts(out, "\n");
        }
    }
}

/* Physical code that fits is kept unless more registers let some block run faster, or hold what it spilled.
 */
static void allocate_within(Allocation *allocation, Attempt *attempt, Brief *brief)
{
    const Machine *machine = brief->machine;
    const Program *input = brief->input;
    uint32_t own_count = input->has_physical_registers ? input->resources.registers : 0;
    uint32_t cap = brief->request->cap ? brief->request->cap : own_count;
    brief->spills_for_margins = cap != 0 && (!own_count || cap < own_count);
    if (!cap) cap = choose_default_cap(brief, &attempt->code, allocation->minimum_cap);
    cap = MIN(cap, (uint32_t)machine->registers_max_per_thread);

    bool keeps_code = own_count == cap && !brief->request->shared_spill_bytes;
    if (!keeps_code) {
        cap = MAX(cap, allocation->minimum_cap);
        brief->space = space_under(machine, cap);
        brief->trusts_order = own_count >= cap;
        double warps = occupancy_of(machine, demand_with(brief, cap)).warps_per_sm / machine->sm_schedulers;
        finish_with_best_margins(attempt, brief, cap - allocation->minimum_cap, MAX(warps, 1));
        keeps_code = own_count && own_count <= cap && !is_disturbed(&attempt->code);
    }
    if (keeps_code) {
        program_copy(&allocation->program, input);
    } else {
        emit_program(&allocation->program, &attempt->code, attempt->resources,
                     brief->space.has_stack_pointer);
        allocation->program.resources.registers += (uint32_t)machine->registers_reserved;
    }
    if (!allocation->program.has_control_fields || machine->fixed_latencies_changed)
        derive_control_fields(&allocation->program, machine);
}

bool allocate_registers(Allocation *allocation, const Program *input, const Machine *machine,
                        const AllocRequest *request, Diag *diag)
{
    *allocation = (Allocation){0};
    uint32_t highest = (uint32_t)machine->registers_max_per_thread;
    Brief brief = {input, machine, request, space_under(machine, highest), false, false};
    Attempt attempt;
    if (!attempt_start(&attempt, &brief)) {
        attempt_free(&attempt);
        return diag_fail(diag,
                         "the program is too large to allocate: summed over its basic blocks, more than %d "
                         "values are live; use fewer branches or shorter lives",
                         MOST_LIVE_ENTRIES);
    }
    allocation->minimum_cap = least_register_count(&attempt.code, brief.space.has_stack_pointer) +
                              (uint32_t)machine->registers_reserved;
    uint32_t cap = request->cap ? MIN(request->cap, highest) : highest;
    bool fits = cap >= allocation->minimum_cap;
    if (fits) allocate_within(allocation, &attempt, &brief);
    if (fits && request->dump) {
        buffer_puts(request->dump, buffer_text(&attempt.dump));
        dump_program(&allocation->program, request->dump);
    }
    attempt_free(&attempt);
    return fits || diag_fail(diag, "a cap of %u is too low: one instruction alone needs a cap of at least %u",
                             cap, allocation->minimum_cap);
}
