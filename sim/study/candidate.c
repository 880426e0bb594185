#include "study/candidate.h"

#include "alloc/allocate.h"
#include "alloc/control.h"
#include "isa/print.h"
#include "study/steps.h"

static Digest program_digest(const Program *program)
{
    Digest digest = {0};
    Buffer text = {0};
    for (uint32_t i = 0; i < program->inst_count; i++) {
        const Inst *inst = &program->insts[i];
        inst_print(inst, &(InstStyle){.control = true}, &text);
        buffer_printf(&text, " %u %u\n", inst->access, inst->role);
    }
    digest_add(&digest, text.data, text.size);
    digest_add(&digest, &program->resources, sizeof program->resources);
    buffer_free(&text);
    return digest;
}

static void take_original(Candidate *candidate, const Subject *subject)
{
    const Build *original = &subject->default_build;
    Build *build = &candidate->build;
    build->kernel = subject->kernel;
    build->resources = subject->original->resources;
    build->code = subject->trace ? program_digest(subject->original) : original->code;
    if (original->symbol) build->symbol = xstrdup(original->symbol);
    if (original->cubin.size) buffer_add(&build->cubin, original->cubin.data, original->cubin.size);
    for (size_t i = 0; i < original->notes.count; i++)
        VEC_PUSH(&build->notes, xstrdup(original->notes.items[i]));
}

/* The cap that the variant asks for. As in the compiler, a bound on blocks looks at registers alone. */
static uint32_t requested_cap(Variant variant, const Machine *machine, uint32_t threads)
{
    if (variant.kind != VARIANT_BLOCKS) return variant.value;
    return occupancy_register_limit(machine, (BlockDemand){.threads = threads}, variant.value);
}

static void reallocate(Candidate *candidate, const Subject *subject, const Machine *machine, Buffer *dump,
                       Diag *diag)
{
    Variant variant = candidate->variant;
    Build *build = &candidate->build;
    BlockDemand demand = subject_demand(subject, &subject->original->resources);
    uint32_t asked = requested_cap(variant, machine, demand.threads);
    if (variant.kind == VARIANT_BLOCKS && !asked) {
        build->refusal = xformat("%u blocks of %u threads never fit on an SM", variant.value, demand.threads);
        return;
    }
    AllocRequest request = {.block_threads = demand.threads, .dump = dump};
    if (asked)
        request.cap =
            (uint32_t)MIN(MAX(asked, machine->registers_min_cap), machine->registers_max_per_thread);
    demand.registers = request.cap;
    if (variant.spill_to_shared) request.shared_spill_bytes = spare_shared_bytes(machine, demand);

    Allocation allocation = {0};
    Diag outcome = {0};
    candidate->reallocated = program_check_modelled(subject->original, &outcome) &&
                             allocate_registers(&allocation, subject->original, machine, &request, &outcome);
    diag_copy_warnings(diag, &outcome);
    if (candidate->reallocated) candidate->program = allocation.program;
    if (asked && asked < allocation.minimum_cap)
        build->refusal = xformat("the code needs a cap of at least %u", allocation.minimum_cap);
    else if (!candidate->reallocated)
        build->refusal = xstrdup(diag_message(&outcome));
    diag_free(&outcome);
    if (build->refusal) return;
    if (request.cap != asked)
        VEC_PUSH(&build->notes, xformat("the cap became %u, the %s that %s allows", request.cap,
                                        request.cap > asked ? "lowest" : "highest", machine->name));
    build->resources = candidate->program.resources;
    build->code = program_digest(&candidate->program);
}

bool candidate_build(Candidate *candidate, const Subject *subject, const Machine *machine, Variant variant,
                     Buffer *dump, Diag *diag)
{
    *candidate = (Candidate){.variant = variant};
    if (variant.kind == VARIANT_DEFAULT && subject->original->has_physical_registers)
        take_original(candidate, subject);
    else if (subject->allocator == ALLOCATOR_PTXAS)
        return module_build(subject->module, subject->kernel, variant,
                            (unsigned)dim3_count(subject->launch.block), &candidate->build, diag);
    else
        reallocate(candidate, subject, machine, dump, diag);
    return true;
}

bool candidate_read(Candidate *candidate, const Subject *subject, Diag *diag)
{
    if (candidate->program.insts) return true;
    if (!subject->module || digest_equal(candidate->build.code, subject->default_build.code)) {
        program_copy(&candidate->program, subject->original);
        return true;
    }
    bool ok = module_program(subject->module, &candidate->build, &candidate->program, diag);
    buffer_free(&candidate->build.listing);
    return ok;
}

void candidate_free(Candidate *candidate)
{
    build_free(&candidate->build);
    program_free(&candidate->program);
}

bool playback_open(Playback *playback, const Subject *subject, const Candidate *candidate,
                   const Machine *machine, Diag *diag)
{
    *playback = (Playback){0};
    const Program *program = &candidate->program;
    if (!program_check_modelled(program, diag)) return false;
    if (subject->trace) {
        playback->trace = subject->trace->trace;
    } else {
        /* Reallocated code follows the paths of the code that it came from. */
        const Program *executed = candidate->reallocated ? subject->original : program;
        playback->executor = executor_new(executed, &subject->launch, &subject->arguments, diag);
        if (!playback->executor) return false;
        playback->trace = executor_trace(playback->executor);
    }
    if (!program->has_control_fields || machine->fixed_latencies_changed) {
        program_copy(&playback->retimed, program);
        derive_control_fields(&playback->retimed, machine);
        program = &playback->retimed;
    }
    playback->trace.program = program;
    return true;
}

void playback_close(Playback *playback)
{
    executor_free(playback->executor);
    program_free(&playback->retimed);
}
