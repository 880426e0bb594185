/* The build step: chooses the variants, has ptxas or the built-in allocator make each, and sees whether it
 * can launch. */
#include <string.h>

#include "alloc/allocate.h"
#include "study/pipeline.h"

/* Spilling to shared memory is tried at the loosest few caps that spill, where it can hold this much of the
 * frame. Further down, what remains in local memory decides the time. */
enum { MOST_SHARED_SPILL_TRIES = 3 };
static const double PROMISING_FRAME_SHARE = 0.25;
/* A cap of this share of the default's registers that spills this much is nearly always far too slow. */
static const double DEEP_CUT = 0.6;
enum { DEEP_SPILL_BYTES = 128 };

/* Why the kernel's own declaration forbids the launch, or NULL. */
static const char *bounds_refusal(Row *row, const Subject *subject)
{
    const Bounds *bounds = &subject->kernel->bounds;
    Dim3 cta = subject->launch.shape.cta, required = required_cta(subject->kernel);
    if (required.x && !dim3_equal(cta, required))
        return arena_format(&row->arena, "the kernel requires --block %s", dim3_text(required, &row->arena));
    bool keeps_bounds = variant_keeps_bounds(row->variant) || row->reallocated;
    if (keeps_bounds && bounds->max_threads && dim3_count(cta) > bounds->max_threads)
        return arena_format(&row->arena, "the kernel's launch bounds allow %u threads a block",
                            bounds->max_threads);
    return NULL;
}

static void accept_build(const Pipeline *pipeline, Row *row, Resources resources, Digest code)
{
    const Machine *machine = &pipeline->request->machine;
    const Launch *launch = &pipeline->subject->launch.shape;
    row->resources = resources;
    row->has_ptxas_log =
        pipeline->subject->source == FROM_MODULE && module_can_vary(pipeline->subject->compiled.module);
    row->code = code;
    row->step = occupancy_step(machine, launch_demand(launch, &resources));
    const Occupancy *occupancy = &row->step.occupancy;
    uint64_t share_of_grid = DIVIDE_UP(dim3_count(launch->grid), (uint64_t)machine->chip_sms);
    row->resident_warps = (uint32_t)MIN(share_of_grid, occupancy->ctas_per_sm) * occupancy->warps_per_cta;
    row->reason = occupancy->ctas_per_sm ? bounds_refusal(row, pipeline->subject)
                                         : launch_refusal(machine, &row->step, &row->arena);
    row->status = row->reason ? ROW_CANNOT_LAUNCH : ROW_OK;
}

static void refuse_build(Row *row, const char *reason)
{
    row->status = ROW_CANNOT_BUILD;
    row->reason = arena_strdup(&row->arena, reason);
}

static void name_row(Row *row, Variant variant)
{
    row->variant = variant;
    row->name = arena_strdup(&row->arena, variant_name(variant).text);
}

static void copy_notes(Row *row, const Build *build)
{
    for (size_t i = 0; i < build->notes.count; i++)
        VEC_PUSH(&row->notes, arena_strdup(&row->arena, build->notes.items[i]));
    if (build->serialised) row->serialised = arena_strdup(&row->arena, build->serialised);
}

void row_take_build(const Pipeline *pipeline, Row *row, Variant variant, const Build *build)
{
    name_row(row, variant);
    copy_notes(row, build);
    if (build->refusal)
        refuse_build(row, build->refusal);
    else
        accept_build(pipeline, row, build->resources, build->code);
}

static void take_original(const Pipeline *pipeline, Row *row)
{
    const Subject *subject = pipeline->subject;
    if (subject->source == FROM_MODULE) copy_notes(row, &subject->compiled.default_build);
    accept_build(pipeline, row, subject->original->resources, subject->original_code);
}

/* The cap that the variant asks for. As in the compiler, a bound on CTAs looks at registers alone. */
static uint32_t requested_cap(Variant variant, const Machine *machine, uint32_t threads)
{
    if (variant.kind == VARIANT_SPLIT) return 0;
    if (variant.kind != VARIANT_CTAS) return variant.value;
    return occupancy_register_limit(machine, (CtaDemand){.threads = threads}, variant.value);
}

static bool allocate_variant(Allocation *allocation, const Pipeline *pipeline, Variant variant,
                             const AllocRequest *request, Diag *diag)
{
    const Program *original = pipeline->subject->original;
    const Machine *machine = &pipeline->request->machine;
    if (variant.kind != VARIANT_SPLIT)
        return allocate_registers(allocation, original, machine, request, diag);
    Program split;
    program_copy(&split, original);
    for (Inst *inst = split.insts; inst < split.insts + split.inst_count; inst++)
        for (unsigned i = 0; inst->op == OP_USETMAXREG && i < inst->operand_count; i++)
            if (inst->operands[i].kind == OPERAND_INT)
                inst->operands[i].value = has_modifier(inst, MOD_DEALLOC) ? variant.value : variant.consumer;
    bool allocated = allocate_registers(allocation, &split, machine, request, diag);
    program_free(&split);
    return allocated;
}

/* `asked` is 0 for the default. */
static void reallocate_under(const Pipeline *pipeline, Row *row, uint32_t asked, Buffer *dump, Diag *diag)
{
    const Subject *subject = pipeline->subject;
    const Machine *machine = &pipeline->request->machine;
    CtaDemand demand = launch_demand(&subject->launch.shape, &subject->original->resources);
    AllocRequest request = {.cta_threads = demand.threads, .dump = dump};
    if (asked)
        request.cap =
            (uint32_t)MIN(MAX(asked, machine->registers_min_cap), machine->registers_max_per_thread);
    demand.registers = request.cap;
    if (row->variant.spill_to_shared) request.shared_spill_bytes = spare_shared_bytes(machine, demand);

    Allocation allocation = {0};
    Diag outcome = {0};
    row->reallocated = allocate_variant(&allocation, pipeline, row->variant, &request, &outcome);
    diag_copy_warnings(diag, &outcome);
    assumptions_add(&row->assumptions, &outcome.assumptions);
    if (row->reallocated) row->program = allocation.program;
    if (asked && asked < allocation.minimum_cap)
        refuse_build(
            row, arena_format(&row->arena, "the code needs a cap of at least %u", allocation.minimum_cap));
    else if (!row->reallocated)
        refuse_build(row, diag_message(&outcome));
    diag_free(&outcome);
    if (row->status == ROW_CANNOT_BUILD) return;
    if (request.cap != asked)
        VEC_PUSH(&row->notes,
                 arena_format(&row->arena, "the cap became %u, the %s that %s allows", request.cap,
                              request.cap > asked ? "lowest" : "highest", machine->name));
    accept_build(pipeline, row, row->program.resources, program_digest(&row->program));
}

static void reallocate(const Pipeline *pipeline, Row *row, Buffer *dump, Diag *diag)
{
    uint32_t threads = (uint32_t)dim3_count(pipeline->subject->launch.shape.cta);
    uint32_t asked = requested_cap(row->variant, &pipeline->request->machine, threads);
    if (row->variant.kind == VARIANT_SPLIT && !program_has_opcode(pipeline->subject->original, OP_USETMAXREG))
        refuse_build(row, "the code has no setmaxnreg");
    else if (row->variant.kind == VARIANT_CTAS && !asked)
        refuse_build(row, arena_format(&row->arena, "%u blocks of %u threads never fit on an SM",
                                       row->variant.value, threads));
    else if (pipeline->subject->unmodelled)
        refuse_build(row, pipeline->subject->unmodelled);
    else
        reallocate_under(pipeline, row, asked, dump, diag);
}

static const char *const TRITON_SPLITS_THE_POOL = "Triton works out a warp-specialised kernel's setmaxnreg "
                                                  "from maxnreg=, so a cap cannot be tried on its PTX; "
                                                  "compile it with each maxnreg= and compare those";

/* Why the producer cannot be made to give this variant, or NULL. */
static const char *producer_refusal(Producer producer, const Subject *subject, Variant variant)
{
    if (producer == PRODUCER_NUMBA && variant.spill_to_shared)
        return "Numba cannot ask for spills to shared memory";
    if (producer != PRODUCER_TRITON || variant.kind == VARIANT_DEFAULT) return NULL;
    if (subject_has_setmaxnreg(subject)) return TRITON_SPLITS_THE_POOL;
    return variant.kind != VARIANT_CAP || variant.spill_to_shared ? "Triton can ask only for a plain cap"
                                                                  : NULL;
}

static bool build_variant_row(const Pipeline *pipeline, size_t index, Variant variant, Diag *diag)
{
    const Subject *subject = pipeline->subject;
    Row *row = &pipeline->sweep->rows[index];
    const char *refusal = producer_refusal(pipeline->request->producer, subject, variant);
    if (refusal) {
        name_row(row, variant);
        refuse_build(row, refusal);
        pipeline->builds[index].refusal = xstrdup(refusal);
        return true;
    }
    bool is_original = variant.kind == VARIANT_DEFAULT && subject->original->has_physical_registers;
    if (!is_original && subject->allocator == ALLOCATOR_PTXAS) {
        Build *build = &pipeline->builds[index];
        bool ok = module_build(subject->compiled.module, subject->kernel, variant,
                               (unsigned)dim3_count(subject->launch.shape.cta), build, diag);
        if (ok) row_take_build(pipeline, row, variant, build);
        return ok;
    }
    name_row(row, variant);
    if (is_original)
        take_original(pipeline, row);
    else
        reallocate(pipeline, row, !index && pipeline->request->dump_passes ? &pipeline->sweep->passes : NULL,
                   diag);
    return true;
}

typedef struct {
    const Pipeline *pipeline;
    const Variant *variants;
    size_t first;       /* the row of task 0 */
    uint32_t least_cap; /* lower ones are left unbuilt */
} NewRows;

static bool build_row(void *context, size_t task, Diag *diag)
{
    const NewRows *new_rows = context;
    size_t index = new_rows->first + task;
    Variant variant = new_rows->variants[index];
    if (variant.kind != VARIANT_CAP || variant.value >= new_rows->least_cap)
        return build_variant_row(new_rows->pipeline, index, variant, diag);
    Row *row = &new_rows->pipeline->sweep->rows[index];
    name_row(row, variant);
    row->status = ROW_SKIPPED;
    return true;
}

static bool build_if_wanted(void *context, size_t index, Diag *diag)
{
    const Pipeline *pipeline = context;
    const Row *row = &pipeline->sweep->rows[index];
    return !row_awaits_build(row) || build_variant_row(pipeline, index, row->variant, diag);
}

bool pipeline_build_rest(const Pipeline *pipeline, Diag *diag)
{
    return batch_run(pipeline->request->workers, "building", pipeline->sweep->built_count, build_if_wanted,
                     (void *)pipeline, diag);
}

static bool check_pool(void *context, size_t task, Diag *diag)
{
    const NewRows *new_rows = context;
    const Pipeline *pipeline = new_rows->pipeline;
    size_t index = new_rows->first + task;
    Row *row = &pipeline->sweep->rows[index];
    return row->status != ROW_OK || row_check_pool(pipeline, row, &pipeline->builds[index], diag);
}

/* Builds the variants of the list that have no row yet. */
static bool add_rows_from_cap(Pipeline *pipeline, const VariantList *list, uint32_t least_cap, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    size_t first = sweep->built_count, count = list->count - first;
    sweep->rows = xrealloc(sweep->rows, list->count, sizeof(Row));
    pipeline->builds = xrealloc(pipeline->builds, list->count, sizeof(Build));
    memset(sweep->rows + first, 0, count * sizeof(Row));
    memset(pipeline->builds + first, 0, count * sizeof(Build));
    sweep->row_count = sweep->built_count = list->count;
    NewRows new_rows = {pipeline, list->items, first, least_cap};
    Workers workers = pipeline->request->workers;
    if (!batch_run(workers, "building", count, build_row, &new_rows, diag)) return false;
    return !subject_has_setmaxnreg(pipeline->subject) ||
           (pipeline_disassemble(pipeline, first, diag) &&
            batch_run(workers, "finding roles", count, check_pool, &new_rows, diag));
}

static bool add_rows(Pipeline *pipeline, const VariantList *list, Diag *diag)
{
    return add_rows_from_cap(pipeline, list, 0, diag);
}

void variants_add(VariantList *list, Variant variant)
{
    for (size_t i = 0; i < list->count; i++) {
        const Variant *old = &list->items[i];
        if (old->kind == variant.kind && old->value == variant.value && old->consumer == variant.consumer &&
            old->spill_to_shared == variant.spill_to_shared)
            return;
    }
    VEC_PUSH(list, variant);
}

/* The highest cap of each occupancy step, from the lowest up. */
static void add_step_caps(const Sweep *sweep, VariantList *list)
{
    const Machine *machine = &sweep->machine;
    CtaDemand demand = launch_demand(&sweep->launch, &sweep->original);
    for (uint32_t ctas = (uint32_t)machine->sm_max_blocks; ctas; ctas--) {
        uint32_t cap = occupancy_register_limit(machine, demand, ctas);
        if (cap >= machine->registers_min_cap)
            variants_add(list, (Variant){.kind = VARIANT_CAP, .value = cap});
    }
}

static bool shared_spilling_is_promising(const Sweep *sweep, const Row *row)
{
    const Resources *resources = &row->resources;
    /* ptxas cannot place its spill area beside dynamic shared memory. */
    if (sweep->allocator == ALLOCATOR_PTXAS && sweep->launch.dynamic_shared_bytes) return false;
    if (row->status != ROW_OK || !resources->spill_store_bytes) return false;
    double room = (double)spare_shared_bytes(&sweep->machine, row->step.demand) / row->step.demand.threads;
    return room >= MAX(sizeof(uint32_t),
                       PROMISING_FRAME_SHARE * MIN(resources->stack_bytes, resources->spill_store_bytes));
}

static void add_shared_spilling(const Sweep *sweep, VariantList *list)
{
    size_t wanted = list->count + MOST_SHARED_SPILL_TRIES;
    for (size_t i = sweep->row_count; i-- > 0 && list->count < wanted;) {
        const Row *row = &sweep->rows[i];
        if (shared_spilling_is_promising(sweep, row))
            variants_add(list, (Variant){.kind = VARIANT_CTAS,
                                         .value = row->step.occupancy.ctas_per_sm,
                                         .spill_to_shared = true});
    }
}

/* Where screening may skip the lowest caps, they wait: those below the first that cuts deep. 0 for none. */
static uint32_t least_cap_to_build(const Pipeline *pipeline, const VariantList *list)
{
    const Subject *subject = pipeline->subject;
    if (!pipeline_may_screen(pipeline) || subject->allocator != ALLOCATOR_PTXAS ||
        subject_has_setmaxnreg(subject))
        return 0;
    uint32_t least = 0;
    for (const Variant *variant = list->items; variant < list->items + list->count; variant++)
        if (variant->kind == VARIANT_CAP && variant->value <= DEEP_CUT * pipeline->sweep->original.registers)
            least = MAX(least, variant->value);
    return least;
}

/* Whether the lowest cap that was built looks hopeless, and no lower one could be chosen for +smem. */
static bool lower_caps_can_wait(const Sweep *sweep)
{
    const Row *lowest = sweep->rows;
    size_t promising = 0;
    for (const Row *row = sweep->rows + sweep->row_count - 1; row > sweep->rows; row--) {
        if (!row_awaits_build(row)) lowest = row;
        promising += shared_spilling_is_promising(sweep, row);
    }
    return sweep->rows->status == ROW_OK && lowest->status == ROW_OK &&
           lowest->resources.spill_store_bytes >= DEEP_SPILL_BYTES &&
           (promising >= MOST_SHARED_SPILL_TRIES || !shared_spilling_is_promising(sweep, lowest));
}

static void drop_rows_from(Pipeline *pipeline, size_t first)
{
    for (Sweep *sweep = pipeline->sweep; sweep->built_count > first;) {
        sweep->row_count = --sweep->built_count;
        row_free(&sweep->rows[sweep->built_count]);
        build_free(&pipeline->builds[sweep->built_count]);
    }
}

/* A ptxas before CUDA 12.8 ignores the pragma, so the rows from `first` on only repeat the caps. */
static void drop_unsupported_spilling(Pipeline *pipeline, size_t first)
{
    Sweep *sweep = pipeline->sweep;
    bool is_unsupported = false;
    for (size_t i = 0; first < sweep->built_count && i < sweep->rows[first].notes.count; i++)
        is_unsupported |=
            strstr(sweep->rows[first].notes.items[i], "'enable_smem_spilling' unsupported") != NULL;
    if (is_unsupported) drop_rows_from(pipeline, first);
}

/* A cap only shrinks the pool of a kernel that splits it, so the splits take the place of the caps. */
static bool add_promising_rows(Pipeline *pipeline, VariantList *list, Diag *diag)
{
    const Sweep *sweep = pipeline->sweep;
    Producer producer = pipeline->request->producer;
    if (subject_has_setmaxnreg(pipeline->subject)) {
        if (!add_rows(pipeline, list, diag)) return false;
        if (producer == PRODUCER_TRITON) {
            diag_warn(diag, "%s", TRITON_SPLITS_THE_POOL);
            return true;
        }
        if (pool_add_splits(&sweep->rows->pool, list, diag)) return add_rows(pipeline, list, diag);
    }
    add_step_caps(sweep, list);
    uint32_t least_cap = least_cap_to_build(pipeline, list);
    if (!add_rows_from_cap(pipeline, list, least_cap, diag)) return false;
    if (least_cap && !lower_caps_can_wait(sweep) && !pipeline_build_rest(pipeline, diag)) return false;
    if (subject_is_relocatable(pipeline->subject) || producer == PRODUCER_TRITON ||
        producer == PRODUCER_NUMBA)
        return true; /* no +smem there */
    size_t first = sweep->row_count;
    add_shared_spilling(sweep, list);
    if (!add_rows(pipeline, list, diag)) return false;
    drop_unsupported_spilling(pipeline, first);
    return true;
}

/* The default is built in any case, to compare the others with. */
static bool add_all_rows(Pipeline *pipeline, Diag *diag)
{
    const Request *request = pipeline->request;
    VariantList list = {0};
    for (size_t i = 0; i < request->variant_count; i++) variants_add(&list, request->variants[i]);
    size_t asked = list.count;
    variants_add(&list, (Variant){.kind = VARIANT_DEFAULT});
    bool ok = asked ? add_rows(pipeline, &list, diag) : add_promising_rows(pipeline, &list, diag);
    VEC_FREE(&list);
    if (asked) pipeline->sweep->row_count = asked;
    return ok;
}

/* A default outside the share stays, after the rows that were asked for. */
static void keep_share(Pipeline *pipeline, RowShare share)
{
    Sweep *sweep = pipeline->sweep;
    size_t first = share.first * sweep->row_count / share.parts,
           end = share.end * sweep->row_count / share.parts;
    size_t kept = end - first;
    Row *rows = xcalloc(kept + 1, sizeof *rows);
    Build *builds = xcalloc(kept + 1, sizeof *builds);
    for (size_t i = 0; i < sweep->built_count; i++) {
        bool is_shared = i >= first && i < end;
        if (is_shared || sweep->rows[i].variant.kind == VARIANT_DEFAULT) {
            size_t place = is_shared ? i - first : kept++;
            rows[place] = sweep->rows[i];
            builds[place] = pipeline->builds[i];
        } else {
            row_free(&sweep->rows[i]);
            build_free(&pipeline->builds[i]);
        }
    }
    free(sweep->rows);
    free(pipeline->builds);
    sweep->rows = rows;
    pipeline->builds = builds;
    sweep->row_count = end - first;
    sweep->built_count = kept;
}

static void offer_ptxas(const Pipeline *pipeline, Diag *diag)
{
    const Subject *subject = pipeline->subject;
    bool any = false;
    for (size_t i = 0; i < pipeline->sweep->built_count; i++) any |= pipeline->sweep->rows[i].reallocated;
    if (any && subject->source == FROM_MODULE && !subject->compiled.needs_own_code &&
        module_has_unused_ptx(subject->compiled.module))
        diag_warn(
            diag,
            "%s also holds PTX: with --allocator ptxas the real compiler builds each variant, which the "
            "built-in allocator only estimates",
            subject->file.name);
}

static bool make_rows(Pipeline *pipeline, Diag *diag)
{
    if (pipeline->sweep->built_count) return true;
    if (!add_all_rows(pipeline, diag)) return false;
    if (pipeline->request->share.parts) keep_share(pipeline, pipeline->request->share);
    return true;
}

/* A launch that lacks arguments is refused once the code is read, and should not wait for ptxas first. */
bool pipeline_build_ahead(Pipeline *pipeline, Diag *diag)
{
    const Subject *subject = pipeline->subject;
    return !subject->is_unread || subject->allocator != ALLOCATOR_PTXAS || subject_has_setmaxnreg(subject) ||
           subject->launch.arguments.parameters.count != subject->kernel->parameter_count ||
           make_rows(pipeline, diag);
}

bool pipeline_build(Pipeline *pipeline, Diag *diag)
{
    const Request *request = pipeline->request;
    Sweep *sweep = pipeline->sweep;
    /* One in a function that ptxas inlined shows only in the code. */
    if (subject_has_setmaxnreg(pipeline->subject)) drop_rows_from(pipeline, 0);
    if (!make_rows(pipeline, diag)) return false;
    /* What the allocator assumed of any cap bears on the verdict, whichever row wins. */
    for (size_t i = 0; i < sweep->built_count; i++)
        assumptions_add(&sweep->assumptions, &sweep->rows[i].assumptions);
    sweep_warn_of_builds(sweep, diag);
    offer_ptxas(pipeline, diag);
    sweep->baseline = sweep->rows;
    while (sweep->baseline->variant.kind != VARIANT_DEFAULT) sweep->baseline++;
    return !request->dump_passes || sweep->passes.size || sweep->rows->status == ROW_CANNOT_BUILD ||
           diag_fail(diag, "this variant does not pass through the built-in allocator; "
                           "add --allocator builtin and --variant cap=N");
}

const Build *pipeline_compiled_build(const Pipeline *pipeline, size_t index)
{
    bool is_default = pipeline->sweep->rows[index].variant.kind == VARIANT_DEFAULT;
    return is_default ? &pipeline->subject->compiled.default_build : &pipeline->builds[index];
}

bool pipeline_read_code(const Pipeline *pipeline, size_t index, Diag *diag)
{
    return subject_read_code(pipeline->subject, &pipeline->sweep->rows[index], &pipeline->builds[index],
                             diag);
}
