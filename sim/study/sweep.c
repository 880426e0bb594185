#include "study/sweep.h"

#include <string.h>

/* Spilling to shared memory is tried at the loosest few caps that spill, where it can hold this much of the
 * frame. Further down, what remains in local memory decides the time. */
enum { MOST_SHARED_SPILL_TRIES = 3 };
static const double PROMISING_FRAME_SHARE = 0.25;

void sweep_init(Sweep *sweep, const Subject *subject, const Machine *machine)
{
    *sweep = (Sweep){.subject = subject,
                     .machine = *machine,
                     .workers = {MAX(subject->request.jobs, 1), subject->request.progress},
                     .ratio_error = subject->allocator == ALLOCATOR_BUILTIN ? machine->error_builtin_ratio
                                                                            : machine->error_ratio};
}

typedef struct {
    const Sweep *sweep;
    Row *rows;
    const Variant *variants;
} Building;

static bool build_row(void *context, size_t index, Diag *diag)
{
    const Building *building = context;
    const Sweep *sweep = building->sweep;
    Row *row = &building->rows[index];
    if (!candidate_build(&row->candidate, sweep->subject, &sweep->machine, building->variants[index], NULL,
                         diag))
        return false;
    row_assess(row, sweep->subject, &sweep->machine);
    return true;
}

/* Builds the variants of the list that have no row yet. */
static bool add_rows(Sweep *sweep, const VariantList *list, Diag *diag)
{
    size_t first = sweep->built_count, count = list->count - first;
    sweep->rows = xrealloc(sweep->rows, list->count, sizeof *sweep->rows);
    memset(sweep->rows + first, 0, count * sizeof *sweep->rows);
    sweep->row_count = sweep->built_count = list->count;
    Building building = {sweep, sweep->rows + first, list->items + first};
    return batch_run(sweep->workers, "building", count, build_row, &building, diag);
}

static bool shared_spilling_is_promising(const Sweep *sweep, const Row *row)
{
    const Subject *subject = sweep->subject;
    const Resources *resources = &row->candidate.build.resources;
    /* ptxas cannot place its spill area beside dynamic shared memory. */
    if (subject->allocator == ALLOCATOR_PTXAS && subject->launch.dynamic_shared_bytes) return false;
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
            variants_add(list, (Variant){VARIANT_BLOCKS, row->step.occupancy.blocks_per_sm, true});
    }
}

static void find_baseline(Sweep *sweep)
{
    sweep->baseline = sweep->rows;
    while (sweep->baseline->candidate.variant.kind != VARIANT_DEFAULT) sweep->baseline++;
}

bool sweep_build(Sweep *sweep, const VariantList *variants, Diag *diag)
{
    VariantList list = {0};
    for (size_t i = 0; i < variants->count; i++) variants_add(&list, variants->items[i]);
    size_t asked = list.count;
    if (asked)
        variants_add(&list, (Variant){.kind = VARIANT_DEFAULT});
    else
        variants_of_steps(sweep->subject, &sweep->machine, &list);
    bool ok = add_rows(sweep, &list, diag);
    if (ok && !asked) {
        add_shared_spilling(sweep, &list);
        ok = add_rows(sweep, &list, diag);
    }
    VEC_FREE(&list);
    if (asked) sweep->row_count = asked;
    if (ok) find_baseline(sweep);
    return ok;
}

void sweep_narrow(Sweep *sweep, size_t first, size_t end)
{
    Row *old = sweep->rows;
    size_t old_count = sweep->built_count;
    sweep->rows = xcalloc(end - first + 1, sizeof *old);
    sweep->row_count = sweep->built_count = end - first;
    for (size_t i = 0; i < old_count; i++) {
        if (i >= first && i < end)
            sweep->rows[i - first] = old[i];
        else if (&old[i] == sweep->baseline)
            sweep->rows[sweep->built_count++] = old[i];
        else
            row_free(&old[i]);
    }
    free(old);
    find_baseline(sweep);
}

static void warn_of_assumptions(const Sweep *sweep, Diag *diag)
{
    unsigned arch = sweep->subject->original->arch;
    if (arch && arch != sweep->machine.chip_arch)
        diag_warn(diag,
                  "%s holds code for sm_%u and %s is sm_%.0f; assuming that it runs as it is, though the "
                  "compiler would make other code",
                  sweep->subject->request.path, arch, sweep->machine.name, sweep->machine.chip_arch);
    if (sweep->machine.fixed_latencies_changed && sweep->subject->original->has_control_fields)
        diag_warn(diag, "a fixed latency has changed, so stall counts are derived again, assuming the same "
                        "instruction order");
}

static void link_twins(Sweep *sweep)
{
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++)
        for (const Row *earlier = sweep->rows; earlier < row && !row->same_as; earlier++)
            if (row->status == ROW_OK && earlier->status == ROW_OK &&
                digest_equal(row->candidate.build.code, earlier->candidate.build.code))
                row->same_as = earlier;
}

/* One call of the disassembler for all the builds costs little more than a call for one. */
static bool disassemble_rows(Sweep *sweep, Diag *diag)
{
    const Subject *subject = sweep->subject;
    if (subject->allocator != ALLOCATOR_PTXAS) return true;
    VEC(Build *) builds = {0};
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++)
        if (row->status == ROW_OK && !row->same_as &&
            !digest_equal(row->candidate.build.code, subject->default_build.code))
            VEC_PUSH(&builds, &row->candidate.build);
    if (sweep->workers.progress) sweep->workers.progress("disassembling", 0, 0);
    bool ok = module_disassemble(subject->module, builds.items, builds.count, sweep->workers.jobs, diag);
    VEC_FREE(&builds);
    return ok;
}

/* The default goes first: when it fails the input is at fault, and the others need not be tried. When another
 * build fails, that is the reason in its row. */
static bool simulate_row(void *context, size_t index, Diag *diag)
{
    const Sweep *sweep = context;
    const Row *first = sweep->baseline->same_as ? sweep->baseline->same_as : sweep->baseline;
    Row *row = &sweep->rows[((size_t)(first - sweep->rows) + index) % sweep->built_count];
    if (row->status != ROW_OK || row->same_as) return true;
    if (row == first) return row_simulate(row, sweep->subject, &sweep->machine, diag);
    Diag own = {0};
    if (!row_simulate(row, sweep->subject, &sweep->machine, &own)) row_refuse_time(row, diag_message(&own));
    diag_copy_warnings(diag, &own);
    diag_free(&own);
    return true;
}

static void compare_rows(Sweep *sweep)
{
    const Row *baseline = sweep->baseline;
    for (size_t i = 0; i < sweep->built_count; i++) {
        Row *row = &sweep->rows[i];
        if (row->status != ROW_OK) continue;
        double time = row->prediction.time_us;
        if (baseline->status == ROW_OK) row->speedup = baseline->prediction.time_us / time;
        if (i < sweep->row_count && (!sweep->best || time < sweep->best->prediction.time_us ||
                                     (time == sweep->best->prediction.time_us && row == baseline)))
            sweep->best = row;
    }
    sweep->worth_changing =
        sweep->best && (baseline->status == ROW_CANNOT_LAUNCH || baseline->status == ROW_CANNOT_BUILD ||
                        sweep->best->speedup > 1 + sweep->ratio_error);
}

bool sweep_simulate(Sweep *sweep, Diag *diag)
{
    warn_of_assumptions(sweep, diag);
    link_twins(sweep);
    if (!disassemble_rows(sweep, diag) ||
        !batch_run(sweep->workers, "simulating", sweep->built_count, simulate_row, sweep, diag))
        return false;
    for (size_t i = 0; i < sweep->built_count; i++)
        if (sweep->rows[i].same_as) row_share_outcome(&sweep->rows[i], sweep->rows[i].same_as);
    compare_rows(sweep);
    return true;
}

bool sweep_recommend(Sweep *sweep, Diag *diag)
{
    if (!sweep->worth_changing) return true;
    if (sweep->workers.progress) sweep->workers.progress("checking the advice", 0, 0);
    return recommend(sweep->subject, &sweep->machine, sweep->best, &sweep->recommendation, diag);
}

bool sweep_one(Sweep *sweep, const Subject *subject, const Machine *machine, Variant variant, Diag *diag)
{
    sweep_init(sweep, subject, machine);
    return sweep_build(sweep, &(VariantList){.items = &variant, .count = 1}, diag) &&
           sweep_simulate(sweep, diag);
}

const Row *sweep_choice(const Sweep *sweep)
{
    bool default_is_listed = sweep->built_count == sweep->row_count;
    return default_is_listed && sweep->baseline->status == ROW_OK && !sweep->worth_changing ? sweep->baseline
                                                                                            : sweep->best;
}

bool sweep_check_modelled(const Sweep *sweep, Diag *diag)
{
    for (size_t i = 0; i < sweep->built_count && !sweep->best; i++)
        if (sweep->rows[i].status == ROW_CANNOT_SIMULATE) return diag_fail(diag, "%s", sweep->rows[i].reason);
    return true;
}

void sweep_drop_code(Sweep *sweep)
{
    for (size_t i = 0; i < sweep->built_count; i++) {
        Row *row = &sweep->rows[i];
        buffer_free(&row->candidate.build.cubin);
        program_free(&row->candidate.program);
        prediction_free(&row->prediction);
    }
}

void sweep_free(Sweep *sweep)
{
    recommendation_free(&sweep->recommendation);
    for (size_t i = 0; i < sweep->built_count; i++) row_free(&sweep->rows[i]);
    free(sweep->rows);
    *sweep = (Sweep){0};
}
