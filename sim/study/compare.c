/* How far a time can be trusted, and so which differences count: the bands and the verdicts. */
#include <math.h>
#include <string.h>

#include "study/pipeline.h"

/* Spill and stack traffic under this share of the instructions does not widen the band. */
static const double BAND_WIDENING_SPILL_SHARE = 0.002;

/* Of a doubt that two builds share, the part that is taken to remain in the ratio of their times. */
static const double UNCANCELLED_SHARE = 1.0 / 3;
/* An assumption with this doubt may leave out whole loops or waits, and any slowdown in them. */
static const double GRAVE_DOUBT = 0.5;

/* The built-in allocator's doubt about spills is whole once a cap takes this share of the input's registers.
 */
static const double DEEPEST_TRUSTED_CUT = 0.4;

/* It grows with the square of the cut, which is known only for an input that has registers and no spills. */
static double builtin_spill_error(const Row *row, const Sweep *sweep)
{
    const Machine *machine = &sweep->machine;
    const Resources *original = &sweep->original;
    if (!original->registers || original->spill_store_bytes) return machine->error_builtin_spill;
    double cut = MAX(1 - (double)row->resources.registers / original->registers, 0);
    double depth = MIN(cut / DEEPEST_TRUSTED_CUT, 1);
    return machine->error_builtin + (machine->error_builtin_spill - machine->error_builtin) * depth * depth;
}

/* As a share of the time. */
static double model_error(const Row *row, const Sweep *sweep)
{
    const Machine *machine = &sweep->machine;
    double frame_accesses = mix_spills(&row->mix) + row->mix.executed[PURPOSE_STACK];
    bool spills = frame_accesses > BAND_WIDENING_SPILL_SHARE * row->prediction.warp_insts;
    double band = row->prediction.memory_bound
                      ? (spills ? machine->error_spill_memory : machine->error_memory)
                      : (spills ? machine->error_spill_compute : machine->error_compute);

    return row->is_compilers_code
               ? band
               : MAX(band, spills ? builtin_spill_error(row, sweep) : machine->error_builtin);
}

static double uneven_error(const Row *row, const Machine *machine)
{
    return row->prediction.unevenness * machine->error_uneven;
}

static double hopper_error(const Row *row, const Machine *machine)
{
    const Prediction *prediction = &row->prediction;
    bool uses_units = prediction->stall_cycles[STALL_WGMMA] > 0 || prediction->clusters ||
                      prediction->busy[UNIT_TEXTURE] > 0;
    return uses_units ? machine->error_hopper : 0;
}

void row_settle(Row *row, const Sweep *sweep)
{
    assumptions_add(&row->assumptions, &sweep->assumptions);
    double band = hypot(model_error(row, sweep), uneven_error(row, &sweep->machine));
    band = hypot(band, hopper_error(row, &sweep->machine));
    for (size_t i = 0; i < row->assumptions.count; i++) band = hypot(band, row->assumptions.items[i].doubt);

    /* The band is symmetric in ratios, so that it never reaches zero: its width stays 2 x band. */
    double factor = band + sqrt(1 + band * band), time = row->prediction.time_us;
    double other = sweep->second_fill ? time * sweep->second_fill_ratio : time;
    double tried = row->second_fill_us > 0 ? row->second_fill_us : time;
    row->time_low_us = MIN(MIN(time, other) / factor, tried);
    row->time_high_us = MAX(MAX(time, other) * factor, tried);
}

void sweep_assume(Sweep *sweep, const Assumptions *assumptions)
{
    assumptions_add(&sweep->assumptions, assumptions);
    for (size_t i = 0; i < sweep->built_count; i++)
        if (sweep->rows[i].status == ROW_OK) row_settle(&sweep->rows[i], sweep);
}

static bool has_kind(const Row *row, const char *kind)
{
    for (size_t i = 0; i < row->assumptions.count; i++)
        if (strcmp(row->assumptions.items[i].kind, kind) == 0) return true;
    return false;
}

/* What the assumptions of `row` leave in a ratio with `other`. A shared kind is counted from both sides. */
static double doubt_against(const Row *row, const Row *other)
{
    double doubt = 0;
    for (size_t i = 0; i < row->assumptions.count; i++) {
        const Assumption *assumption = &row->assumptions.items[i];
        double share = has_kind(other, assumption->kind) ? UNCANCELLED_SHARE / sqrt(2) : 1;
        doubt = hypot(doubt, share * assumption->doubt);
    }
    return doubt;
}

static double ratio_doubt(const Row *a, const Row *b)
{
    return hypot(doubt_against(a, b), doubt_against(b, a));
}

static double ratio_unevenness(const Row *a, const Row *b, const Machine *machine)
{
    return UNCANCELLED_SHARE * MAX(uneven_error(a, machine), uneven_error(b, machine));
}

static double ratio_margin(double ratio_error, const Row *a, const Row *b, const Machine *machine)
{
    return hypot(ratio_error, hypot(ratio_unevenness(a, b, machine), ratio_doubt(a, b)));
}

double gain_margin(const Sweep *sweep, const Row *row)
{
    return ratio_margin(sweep->ratio_error, sweep->baseline, row, &sweep->machine);
}

double second_fill_speedup(const Row *from, const Row *to)
{
    return to->second_fill_us > 0 ? from->second_fill_us / to->second_fill_us : 0;
}

bool is_clear_gain(const Sweep *sweep, const Row *row)
{
    double second = second_fill_speedup(sweep->baseline, row);
    return sweep->baseline->prediction.time_us / row->prediction.time_us > 1 + gain_margin(sweep, row) &&
           (second == 0 || second > 1 + sweep->ratio_error);
}

const Row *sweep_fastest(const Sweep *sweep)
{
    const Row *best = NULL;
    for (const Row *row = sweep->rows; row < sweep->rows + sweep->row_count; row++) {
        double time = row->prediction.time_us;
        if (row->status == ROW_OK && (!best || time < best->prediction.time_us ||
                                      (time == best->prediction.time_us && row == sweep->baseline)))
            best = row;
    }
    return best;
}

void sweep_compare(Sweep *sweep)
{
    const Machine *machine = &sweep->machine;
    const Row *baseline = sweep->baseline;
    sweep->ratio_error =
        sweep->allocator == ALLOCATOR_BUILTIN ? machine->error_builtin_ratio : machine->error_ratio;
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++)
        if (row->status == ROW_OK && baseline->status == ROW_OK)
            row->speedup = baseline->prediction.time_us / row->prediction.time_us;
    sweep->best = sweep_fastest(sweep);
    bool default_cannot_run = baseline->status == ROW_CANNOT_LAUNCH || baseline->status == ROW_CANNOT_BUILD;
    sweep->worth_changing =
        sweep->best && (baseline->status == ROW_OK ? is_clear_gain(sweep, sweep->best) : default_cannot_run);
}

bool sweep_keeps_default(const Sweep *sweep)
{
    return sweep->baseline->status == ROW_OK && !sweep->worth_changing;
}

const Row *sweep_choice(const Sweep *sweep)
{
    if (sweep->error) return NULL;
    bool default_is_listed = sweep->built_count == sweep->row_count;
    return default_is_listed && sweep_keeps_default(sweep) ? sweep->baseline : sweep->best;
}

bool sweep_check_modelled(const Sweep *sweep, Diag *diag)
{
    for (size_t i = 0; i < sweep->built_count && !sweep->best; i++)
        if (sweep->rows[i].status == ROW_CANNOT_SIMULATE) return diag_fail(diag, "%s", sweep->rows[i].reason);
    return true;
}

size_t study_fastest(const Study *study)
{
    size_t fastest = study->count;
    for (size_t i = 0; i < study->count; i++) {
        const Row *row = sweep_choice(&study->sweeps[i]);
        if (row && (fastest == study->count ||
                    row->prediction.time_us < sweep_choice(&study->sweeps[fastest])->prediction.time_us))
            fastest = i;
    }
    return fastest;
}

typedef struct {
    double time_us;
    size_t index;
} Placing;

static int placing_order(const void *left, const void *right)
{
    const Placing *a = left, *b = right;
    if (a->time_us != b->time_us) return a->time_us < b->time_us ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

const size_t *study_order(const Study *study, size_t *timed, Arena *arena)
{
    Placing *placings = ARENA_NEW(arena, Placing, study->count);
    size_t *order = ARENA_NEW(arena, size_t, study->count);
    *timed = 0;
    for (size_t i = 0; i < study->count; i++) {
        const Row *row = sweep_choice(&study->sweeps[i]);
        placings[i] = (Placing){row ? row->prediction.time_us : INFINITY, i};
        *timed += row != NULL;
    }
    qsort(placings, study->count, sizeof *placings, placing_order);
    for (size_t i = 0; i < study->count; i++) order[i] = placings[i].index;
    return order;
}

void diff_compare(Diff *diff)
{
    for (const Sweep *sweep = diff->sweeps; sweep < diff->sweeps + 2; sweep++)
        diff->ratio_error = MAX(diff->ratio_error, sweep->rows->is_compilers_code ? sweep->machine.error_ratio
                                                                                  : sweep->ratio_error);
    const Row *a = diff->sweeps[0].best, *b = diff->sweeps[1].best;
    diff->both_timed = a && b;
    if (!diff->both_timed) return;
    diff->slowdown = b->prediction.time_us / a->prediction.time_us - 1;
    diff->margin = ratio_margin(diff->ratio_error, a, b, &diff->sweeps[1].machine);
    diff->is_clear = fabs(diff->slowdown) > diff->margin;
    const char *fill_a = diff->sweeps[0].second_fill, *fill_b = diff->sweeps[1].second_fill;
    diff->has_second_fill = second_fill_speedup(b, a) > 0 && strcmp(fill_a, fill_b) == 0;
    if (diff->has_second_fill) diff->second_slowdown = second_fill_speedup(b, a) - 1;
}

static const Assumption *gravest_assumption(const Diff *diff)
{
    const Assumption *gravest = NULL;
    for (const Sweep *sweep = diff->sweeps; sweep < diff->sweeps + 2; sweep++) {
        const Assumptions *assumptions = &sweep->rows->assumptions;
        for (size_t i = 0; i < assumptions->count; i++)
            if (!gravest || assumptions->items[i].doubt > gravest->doubt) gravest = &assumptions->items[i];
    }
    return gravest;
}

/* The exit status stays 0: nothing shows that B is slower, and a B that mends a broken A must pass. */
static void warn_of_weak_pass(const Diff *diff, double limit, Diag *diag)
{
    const Row *a = diff->sweeps[0].rows, *b = diff->sweeps[1].rows;
    if (!diff->both_timed) {
        diag_warn(diag, "--fail-if-slower checked nothing, as A has no time: %s", a->reason);
        return;
    }
    if (diff->slowdown == 0 && digest_equal(a->code, b->code) && !diff->traces_differ) return;
    const Assumption *gravest = gravest_assumption(diff);
    double doubt = ratio_doubt(a, b), uneven = ratio_unevenness(a, b, &diff->sweeps[1].machine);
    bool may_hide = diff->slowdown + hypot(doubt, uneven) > limit;
    if (gravest &&
        (gravest->doubt >= GRAVE_DOUBT || diff->second_slowdown > limit || (may_hide && doubt >= uneven)))
        diag_warn(diag,
                  "--fail-if-slower passes, but cannot be trusted: an assumption (%s) could hide a "
                  "slowdown of over %g%%",
                  gravest->kind, 100 * limit);
    else if (may_hide && uneven > 0)
        diag_warn(diag,
                  "--fail-if-slower passes, but cannot be trusted: the error from uneven blocks could hide a "
                  "slowdown of over %g%%",
                  100 * limit);
}

bool diff_check_slowdown(const Diff *diff, double percent, Diag *diag)
{
    const Row *b = diff->sweeps[1].rows;
    double limit = percent / 100;
    if (b->status != ROW_OK) {
        diag_record(diag, STATUS_CHECK_FAILED, NULL, "B does not run: %s", b->reason);
    } else if (100 * diff->slowdown > percent) {
        diag_record(diag, STATUS_CHECK_FAILED, NULL, "B is %.1f%% slower than A, and the limit is %g%%",
                    100 * diff->slowdown, percent);
    } else if (diff->second_slowdown > limit + diff->ratio_error) {
        diag_record(diag, STATUS_CHECK_FAILED, NULL,
                    "with %s, B is %.1f%% slower than A, and the limit is %g%%", diff->sweeps[1].second_fill,
                    100 * diff->second_slowdown, percent);
    } else {
        warn_of_weak_pass(diff, limit, diag);
        return true;
    }
    return false;
}
