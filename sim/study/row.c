#include "study/row.h"

#include <math.h>

#include "study/simulate.h"

/* Spill and stack traffic under this share of the instructions does not widen the band. */
static const double NOTABLE_SPILL_SHARE = 0.002;

/* Why the kernel's own declaration forbids the launch, or NULL. */
static const char *bounds_refusal(Row *row, const Subject *subject)
{
    if (!subject->kernel) return NULL;
    const Bounds *bounds = &subject->kernel->bounds;
    Dim3 block = subject->launch.block, required = required_block(subject->kernel);
    if (required.x && (block.x != required.x || block.y != required.y || block.z != required.z))
        return arena_format(&row->arena, "the kernel requires --block %s", dim3_text(required, &row->arena));
    bool keeps_bounds = row->candidate.variant.kind == VARIANT_DEFAULT || row->candidate.reallocated;
    if (keeps_bounds && bounds->max_threads && dim3_count(block) > bounds->max_threads)
        return arena_format(&row->arena, "the kernel's launch bounds allow %u threads a block",
                            bounds->max_threads);
    return NULL;
}

void row_assess(Row *row, const Subject *subject, const Machine *machine)
{
    const Build *build = &row->candidate.build;
    if (build->refusal) {
        row->status = ROW_CANNOT_BUILD;
        row->reason = build->refusal;
        return;
    }
    row->step = occupancy_step(machine, subject_demand(subject, &build->resources));
    const Occupancy *occupancy = &row->step.occupancy;
    uint64_t share_of_grid = DIVIDE_UP(dim3_count(subject->launch.grid), (uint64_t)machine->chip_sms);
    row->resident_warps = (uint32_t)MIN(share_of_grid, occupancy->blocks_per_sm) * occupancy->warps_per_block;
    row->reason = occupancy->blocks_per_sm ? bounds_refusal(row, subject)
                                           : launch_refusal(machine, &row->step, &row->arena);
    row->status = row->reason ? ROW_CANNOT_LAUNCH : ROW_OK;
}

/* Half the band's width, as a share of the time. */
static double band_of(const Row *row, const Machine *machine)
{
    double frame_accesses = mix_spills(&row->mix) + row->mix.executed[PURPOSE_STACK];
    bool spills = frame_accesses > NOTABLE_SPILL_SHARE * row->prediction.warp_insts;
    double band = row->prediction.memory_bound
                      ? (spills ? machine->error_spill_memory : machine->error_memory)
                      : (spills ? machine->error_spill_compute : machine->error_compute);

    return row->is_compilers_code ? band
                                  : MAX(band, spills ? machine->error_builtin_spill : machine->error_builtin);
}

void row_refuse_time(Row *row, const char *reason)
{
    row->status = ROW_CANNOT_SIMULATE;
    row->reason = arena_strdup(&row->arena, reason);
}

static bool is_modelled(Row *row)
{
    Diag verdict = {0};
    if (!program_check_modelled(&row->candidate.program, &verdict))
        row_refuse_time(row, diag_message(&verdict));
    diag_free(&verdict);
    return row->status == ROW_OK;
}

bool row_simulate(Row *row, const Subject *subject, const Machine *machine, Diag *diag)
{
    if (!candidate_read(&row->candidate, subject, diag)) return false;
    if (!is_modelled(row)) return true;
    if (!simulate(subject, &row->candidate, machine, NULL, &row->prediction, diag)) return false;
    row->mix = inst_mix(&row->candidate.program, &row->prediction);
    row->is_compilers_code = !row->candidate.reallocated && row->candidate.program.has_control_fields;
    /* The band is symmetric in ratios, so that it never reaches zero: its width stays 2 x band. */
    double band = band_of(row, machine), factor = band + sqrt(1 + band * band);
    row->time_low_us = row->prediction.time_us / factor;
    row->time_high_us = row->prediction.time_us * factor;
    return true;
}

void row_share_outcome(Row *row, const Row *twin)
{
    row->same_as = twin;
    row->status = twin->status;
    row->reason = twin->reason ? arena_strdup(&row->arena, twin->reason) : NULL;
    row->prediction = twin->prediction;
    row->prediction.insts = NULL;
    row->prediction.inst_count = 0;
    row->mix = twin->mix;
    row->is_compilers_code = twin->is_compilers_code;
    row->time_low_us = twin->time_low_us;
    row->time_high_us = twin->time_high_us;
}

void row_free(Row *row)
{
    candidate_free(&row->candidate);
    prediction_free(&row->prediction);
    arena_free(&row->arena);
}

const char *row_status_key(RowStatus status)
{
    static const char *const keys[] = {"ok", "cannot-build", "cannot-launch", "cannot-simulate"};
    return keys[status];
}
