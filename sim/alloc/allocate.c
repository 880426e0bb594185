/* The order of the passes, and what each is given. */
#include "alloc/allocate.h"

#include <assert.h>

#include "alloc/assign.h"
#include "alloc/control.h"
#include "alloc/emit.h"
#include "alloc/liveness.h"
#include "alloc/reorder.h"
#include "alloc/spill.h"
#include "alloc/values.h"
#include "isa/print.h"
#include "model/occupancy.h"

enum { FRAME_ALIGNMENT = 8 };

typedef struct {
    const Program *input;
    const Machine *machine;
    const AllocRequest *request;
    Code code;
    RegisterSpace space;
    Frame frame; /* first the input's spill area, then the whole new frame */
} Job;

static void dump_pass(const Job *job, const char *name, bool with_locations)
{
    Buffer *out = job->request->dump;
    if (!out) return;
    buffer_printf(out, "== %s: peak of %u live registers ==\n", name, job->code.peak);
    code_print(&job->code, with_locations, out);
}

static void dump_program(const Program *program, Buffer *out)
{
    if (!out) return;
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

static void recover_values(Job *job)
{
    Code *code = &job->code;
    code_from_program(code, job->input, job->space.has_stack_pointer);
    for (uint32_t v = 0; v < code->values.count; v++) {
        job->frame.local_bytes += code->values.items[v].space == SPACE_LOCAL ? 4 : 0;
        job->frame.shared_bytes += code->values.items[v].space == SPACE_SHARED ? 4 : 0;
    }
    tie_guarded_writes(code);
    compute_liveness(code);
    split_into_webs(code);
    undo_spills(code);
    dump_pass(job, "values", false);
}

static uint32_t cap_for(const Job *job, uint32_t live_registers)
{
    return live_registers + job->space.has_stack_pointer + (uint32_t)job->machine->registers_reserved;
}

static void set_cap(Job *job, uint32_t cap)
{
    job->space.count = MIN(cap, (uint32_t)job->machine->registers_max_per_thread) -
                       (uint32_t)job->machine->registers_reserved;
}

/* A compiler finds how few registers the code can do with, then allows itself as many as cost no occupancy.
 */
static uint32_t choose_default_cap(Job *job, uint32_t minimum_cap)
{
    const Machine *machine = job->machine;
    uint32_t threads = job->request->block_threads;
    BlockDemand demand = {.threads = threads ? threads : WARP_SIZE * (uint32_t)machine->sm_schedulers,
                          .shared_bytes = job->input->resources.shared_bytes,
                          .registers = minimum_cap};
    uint32_t free_cap =
        occupancy_register_limit(machine, demand, MAX(occupancy_of(machine, demand).blocks_per_sm, 1));
    set_cap(job, MAX(free_cap, minimum_cap));
    if (machine->allocator_reorder) relieve_pressure(&job->code, usable_registers(job->space));
    demand.registers =
        MIN(MAX(cap_for(job, job->code.peak), minimum_cap), (uint32_t)machine->registers_max_per_thread);
    uint32_t cap =
        occupancy_register_limit(machine, demand, MAX(occupancy_of(machine, demand).blocks_per_sm, 1));
    return cap ? MAX(cap, minimum_cap) : demand.registers;
}

static bool needs_spills(const Code *code, uint32_t budget)
{
    if (code->peak > budget) return true;
    bool overflows = false; /* a bundle holds the values of all its edges at once */
    uint32_t *seen_in = numbers_filled(code->values.count, NONE);
    for (uint32_t bundle = 0; bundle < code->flow.bundle_count && !overflows; bundle++) {
        uint32_t count = bundle_reserve(code, bundle).registers;
        FOR_LIST (block, &code->flow.starting, bundle)
            FOR_LIST (value, &code->live_in, *block) {
                count += seen_in[*value] != bundle;
                seen_in[*value] = bundle;
            }
        overflows = count > budget;
    }
    free(seen_in);
    return overflows;
}

static void fit_to_budget(Job *job, bool only_disturbed)
{
    Code *code = &job->code;
    uint32_t budget = usable_registers(job->space);
    if (job->machine->allocator_reorder && code->peak > budget) {
        relieve_pressure(code, budget);
        dump_pass(job, "relieve pressure", false);
    }
    if (needs_spills(code, budget)) {
        spill_to_budget(code, job->machine, budget);
        dump_pass(job, "spill", false);
    }
    if (job->machine->allocator_reorder) {
        hide_latency(code, job->machine, budget, only_disturbed);
        dump_pass(job, "hide latency", false);
    }
    assert(code->peak <= budget && "the passes left too many values in registers");
}

static bool is_disturbed(const Code *code)
{
    for (uint32_t b = 0; b < code->flow.block_count; b++)
        if (code->disturbed[b]) return true;
    return false;
}

static void build_program(Job *job, Program *program)
{
    const Resources *before = &job->input->resources;
    uint32_t threads = ROUND_UP(job->request->block_threads, WARP_SIZE);
    uint32_t own_stack = before->stack_bytes - MIN(before->stack_bytes, job->frame.local_bytes);
    uint32_t own_shared = before->shared_bytes - MIN(before->shared_bytes, job->frame.shared_bytes * threads);
    assign_registers(&job->code, job->space);
    compute_liveness(&job->code);
    job->frame =
        lay_out_frame(&job->code, own_stack, threads ? job->request->shared_spill_bytes / threads : 0);
    dump_pass(job, "assign", true);

    emit_program(program, &job->code, job->space.has_stack_pointer);
    program->resources.registers += (uint32_t)job->machine->registers_reserved;
    program->resources.stack_bytes = ROUND_UP(job->frame.local_bytes, FRAME_ALIGNMENT);
    program->resources.shared_bytes = own_shared + job->frame.shared_bytes * threads;
}

static bool run_passes(Job *job, Allocation *allocation, Diag *diag)
{
    const Program *input = job->input;
    uint32_t cap = job->request->cap, highest = (uint32_t)job->machine->registers_max_per_thread;
    uint32_t own_count = input->has_physical_registers ? input->resources.registers : 0;
    allocation->minimum_cap = least_register_count(&job->code, job->space.has_stack_pointer) +
                              (uint32_t)job->machine->registers_reserved;
    uint32_t asked = cap ? MIN(cap, highest) : highest;
    if (asked < allocation->minimum_cap)
        return diag_fail(diag, "a cap of %u is too low: one instruction alone needs a cap of at least %u",
                         asked, allocation->minimum_cap);
    if (!cap) cap = own_count ? own_count : choose_default_cap(job, allocation->minimum_cap);
    cap = MIN(cap, highest);

    bool fits_as_it_is = own_count && own_count <= cap;
    bool keeps_code = fits_as_it_is && own_count == cap && !job->request->shared_spill_bytes;
    if (!keeps_code) {
        set_cap(job, MAX(cap, allocation->minimum_cap));
        fit_to_budget(job, own_count >= cap);
        keeps_code = fits_as_it_is && !is_disturbed(&job->code);
    }
    if (keeps_code)
        program_copy(&allocation->program, input);
    else
        build_program(job, &allocation->program);
    if (!allocation->program.has_control_fields || job->machine->fixed_latencies_changed)
        derive_control_fields(&allocation->program, job->machine);
    dump_program(&allocation->program, job->request->dump);
    return true;
}

bool allocate_registers(Allocation *allocation, const Program *input, const Machine *machine,
                        const AllocRequest *request, Diag *diag)
{
    *allocation = (Allocation){0};
    Job job = {.input = input,
               .machine = machine,
               .request = request,
               .space = {.has_stack_pointer = machine->registers_reserved > 0,
                         .banks = (uint32_t)machine->registers_banks}};
    recover_values(&job);
    bool ok = run_passes(&job, allocation, diag);
    code_free(&job.code);
    return ok;
}
