/* Finds what each CTA of the grid does, without timing it. The grid is cut into boxes, and one CTA is counted
 * for each:
 *
 * 1. Boxes that the trace can prove to take one path come first. A regular kernel has one, or a few at its
 * edges.
 * 2. What is left is counted CTA by CTA, if that is affordable.
 * 3. If not, it is a stratified sample (Cochran, 1977): the ends and edges of the grid are strata of their
 * own, and every stratum is halved in each round. The differences between halves give the error, as in the
 * method of collapsed strata. */
#include <math.h>
#include <string.h>

#include "base/call.h"
#include "base/random.h"
#include "engine/grid/grid.h"
#include "model/pricing.h"
#include "trace/walk.h"

/* In units of CtaCount.effort, of which a core does some 60 million a second. Any grid that costs less than
 * the first is counted whole; one whose CTAs differ widely gets the second. */
static const double CHEAP_EFFORT = 8e6, FULL_EFFORT = 8e7;
static const double WIDE_SPREAD = 0.3;   /* the standard deviation of a CTA's instructions, over their mean */
static const double WANTED_ERROR = 0.01; /* of a sample's total */
static const double EVEN = 1.02;         /* the most work in a CTA of an even grid, over the mean */
static const double EVEN_BY_QUEUE = 2;   /* beyond that, some item is too long for a queue to make up for */
static const double NINE_IN_TEN = 1.65;  /* standard deviations, which a band is to cover */
static const double LEAST_WHOLE_LOOP = 8192, TRUST_TOLERANCE = 0.25;
enum {
    FEWEST_SAMPLES = 16,
    FEWEST_GUIDED = 64,
    MOST_STRATA = 4096,
    FUTILE_PROOFS = 5,
    TRUST_CHECKS = 3,
    MOST_RANGES = 1 << 20
};

typedef struct {
    Dim3 corner, size;
    CtaRange counted; /* of one CTA in it; `count` is 0 until then */
    double *visits;   /* that CTA's, while the box may still be cut */
} GridBox;
typedef VEC(GridBox) GridBoxes;

typedef struct {
    const Trace *trace;
    Census *census;
    double budget; /* scales the efforts */
    GridBoxes done, open;
    double *visits; /* room for one CTA's */
    uint64_t random;
    double effort, counted;
    double insts, variance; /* of the CTAs that were counted, the second from sampling their trips */
    bool has_sampled_trips;
    VEC(CtaRange) trusted;
    Diag *diag;
} CensusTaker;

/* Fixed sleeps, stall counts or intervals, and the latency of one load where the block has any, as loads in
 * one block mostly overlap. */
static double *price_blocks(const Machine *machine, const Program *program)
{
    double *prices = xcalloc(program->block_count, sizeof *prices);
    for (uint32_t block = 0; block < program->block_count; block++) {
        double latency = 0;
        for (uint32_t i = 0; i < program->blocks[block].count; i++) {
            const Inst *inst = &program->insts[program->blocks[block].first + i];
            const OpInfo *info = op_info(inst->op);
            bool is_global = info->space == SPACE_GLOBAL || info->space == SPACE_GENERIC;
            prices[block] += MAX(MAX(inst->control.stall, 2), price_of(machine, inst).interval);
            if (inst->op == OP_NANOSLEEP && inst->operands[0].kind == OPERAND_INT)
                prices[block] += MIN((uint32_t)inst->operands[0].value, machine->chip_longest_sleep_ns) *
                                 machine->chip_clock_mhz / 1000;
            if (info->flags & OPF_LOAD)
                latency = MAX(latency, is_global ? machine->l2_latency : machine->shared_latency);
        }
        prices[block] += latency;
    }
    return prices;
}

bool census_count(const Trace *trace, uint64_t cta, CtaCount *count, CtaRange *counted, Diag *diag)
{
    const Program *program = trace->program;
    memset(count->visits, 0, program->block_count * sizeof *count->visits);
    if (!call_continues(diag) || !trace_count_cta(trace, cta, count, diag)) return false;
    *counted = (CtaRange){.first = cta, .count = 1, .sample = cta, .span = count->span};
    double dearest = 0;
    for (uint32_t i = 0; i < program->block_count; i++) {
        counted->insts += count->visits[i] * program->blocks[i].count;
        double price = count->visits[i] * count->prices[i];
        if (program->blocks[i].loop_depth && price > dearest) dearest = price, counted->main_block = i + 1;
    }
    return true;
}

CtaCount census_request(const Census *census, double *visits)
{
    return (CtaCount){.sample_after = census->sample_after,
                      .trust_after = census->trust_after,
                      .prices = census->prices,
                      .visits = visits};
}

bool census_measure(const Trace *trace, const Census *census, uint64_t cta, CtaRange *measured, Diag *diag)
{
    CtaCount count = census_request(census, xcalloc(trace->program->block_count, sizeof(double)));
    bool ok = census_count(trace, cta, &count, measured, diag);
    free(count.visits);
    return ok;
}

static bool count_at(CensusTaker *taker, Dim3 point, double *visits, CtaRange *counted)
{
    CtaCount count = census_request(taker->census, visits);
    if (!census_count(taker->trace, dim3_number(taker->trace->launch.grid, point), &count, counted,
                      taker->diag))
        return false;
    taker->effort += count.effort + taker->trace->program->block_count / 4.0;
    taker->counted++;
    taker->insts += counted->insts;
    taker->variance += count.deviation * count.deviation;
    taker->has_sampled_trips |= count.sampled;
    if (count.trusted) VEC_PUSH(&taker->trusted, *counted);
    return true;
}

static void add_visits(CensusTaker *taker, const GridBox *box, const double *visits)
{
    double ctas = (double)dim3_count(box->size);
    for (uint32_t i = 0; i < taker->trace->program->block_count; i++)
        taker->census->visits[i] += ctas * visits[i];
}

static Dim3 point_in(const GridBox *box, uint64_t number)
{
    Dim3 offset = dim3_point(box->size, number);
    return (Dim3){box->corner.x + offset.x, box->corner.y + offset.y, box->corner.z + offset.z};
}

/* Shortens the box on that axis, and gives the rest of it. */
static GridBox cut_box(GridBox *box, unsigned axis, uint32_t kept)
{
    GridBox rest = {.corner = box->corner, .size = box->size};
    *dim3_axis(&rest.corner, axis) += kept;
    *dim3_axis(&rest.size, axis) -= kept;
    *dim3_axis(&box->size, axis) = kept;
    return rest;
}

static void find_proved_boxes(CensusTaker *taker, bool is_exact)
{
    const PathSource *paths = taker->trace->paths;
    VEC_PUSH(&taker->open, (GridBox){.size = taker->trace->launch.grid});
    if (is_exact && paths->omits_rare_paths) return;
    /* A proof costs several counts, so it must cover more CTAs than that to be worth going on. */
    for (unsigned futile = 0;
         paths->alike && taker->open.count && futile < FUTILE_PROOFS && taker->done.count < MOST_STRATA;) {
        GridBox box = taker->open.items[--taker->open.count];
        bool is_large = dim3_count(box.size) >= FEWEST_SAMPLES;
        Dim3 alike = dim3_count(box.size) > 1 ? paths->alike(paths, box.corner, box.size) : box.size;
        for (unsigned axis = AXES; axis--;)
            if (*dim3_axis(&alike, axis) < *dim3_axis(&box.size, axis))
                VEC_PUSH(&taker->open, cut_box(&box, axis, *dim3_axis(&alike, axis)));
        VEC_PUSH(&taker->done, box);
        futile = dim3_count(alike) >= FEWEST_SAMPLES / 2 ? 0 : futile + is_large;
    }
}

static double ctas_in(const GridBoxes *boxes)
{
    double ctas = 0;
    for (size_t i = 0; i < boxes->count; i++) ctas += (double)dim3_count(boxes->items[i].size);
    return ctas;
}

static bool count_proved_boxes(CensusTaker *taker)
{
    for (size_t i = 0; i < taker->done.count; i++) {
        GridBox *box = &taker->done.items[i];
        if (!count_at(taker, box->corner, taker->visits, &box->counted)) return false;
        box->counted.is_proved = true;
        add_visits(taker, box, taker->visits);
    }
    return true;
}

/* Neighbours that do the same work share a box, which keeps a large grid's census small. */
static void keep_counted(GridBoxes *done, const GridBox *one)
{
    GridBox *last = done->count ? &done->items[done->count - 1] : NULL;
    bool joins = last && last->corner.x + last->size.x == one->corner.x && last->corner.y == one->corner.y &&
                 last->corner.z == one->corner.z && dim3_count(last->size) == last->size.x &&
                 last->counted.insts == one->counted.insts && last->counted.span == one->counted.span &&
                 last->counted.main_block == one->counted.main_block;
    if (joins)
        last->size.x++;
    else
        VEC_PUSH(done, *one);
}

static bool count_every_cta(CensusTaker *taker)
{
    for (size_t i = 0; i < taker->open.count; i++) {
        const GridBox *box = &taker->open.items[i];
        for (uint64_t number = 0; number < dim3_count(box->size); number++) {
            GridBox one = {.corner = point_in(box, number), .size = {1, 1, 1}, .counted = box->counted};
            bool is_known =
                box->visits && box->counted.sample == dim3_number(taker->trace->launch.grid, one.corner);
            if (!is_known && !count_at(taker, one.corner, taker->visits, &one.counted)) return false;
            one.counted.is_proved = true;
            add_visits(taker, &one, is_known ? box->visits : taker->visits);
            keep_counted(&taker->done, &one);
        }
    }
    return true;
}

static bool sample_box(CensusTaker *taker, GridBox *box)
{
    box->visits = xcalloc(taker->trace->program->block_count, sizeof *box->visits);
    return count_at(taker, point_in(box, random_next(&taker->random) % dim3_count(box->size)), box->visits,
                    &box->counted);
}

static void cut_off_edges(CensusTaker *taker)
{
    Dim3 grid = taker->trace->launch.grid, last = taker->trace->paths->last_arrivals;
    for (unsigned axis = 0; axis < AXES; axis++) {
        const uint32_t borders[] = {1, *dim3_axis(&grid, axis) - 1,
                                    *dim3_axis(&grid, axis) - *dim3_axis(&last, axis)};
        for (size_t border = 0; border < COUNT_OF(borders); border++) {
            for (size_t i = taker->open.count; i--;) {
                GridBox *box = &taker->open.items[i];
                uint32_t kept = borders[border] - *dim3_axis(&box->corner, axis);
                if (!kept || kept >= *dim3_axis(&box->size, axis)) continue;
                GridBox rest = cut_box(box, axis, kept);
                VEC_PUSH(&taker->open, rest);
            }
        }
    }
}

/* Adds to `variance` that of the total which the two halves give. */
static bool halve(CensusTaker *taker, size_t index, double *variance)
{
    GridBox *box = &taker->open.items[index];
    unsigned axis = box->size.x >= MAX(box->size.y, box->size.z) ? 0 : box->size.y >= box->size.z ? 1 : 2;
    GridBox other = cut_box(box, axis, *dim3_axis(&box->size, axis) / 2);
    Dim3 sample = dim3_point(taker->trace->launch.grid, box->counted.sample);
    if (*dim3_axis(&sample, axis) >= *dim3_axis(&other.corner, axis)) {
        GridBox lower = {.corner = box->corner, .size = box->size};
        box->corner = other.corner, box->size = other.size;
        other = lower;
    }
    bool ok = sample_box(taker, &other);
    double ctas = (double)dim3_count(other.size);
    *variance += ctas * (ctas - 1) * pow(box->counted.insts - other.counted.insts, 2);
    VEC_PUSH(&taker->open, other);
    return ok;
}

typedef struct {
    double total, spread, error; /* the last two as shares */
    double ctas;                 /* in the largest stratum */
} SampleSummary;

static bool sample_more(CensusTaker *taker, SampleSummary *summary)
{
    double variance = 0, ctas = ctas_in(&taker->open), largest = 1, weights = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < taker->open.count; i++)
        largest = MAX(largest, (double)dim3_count(taker->open.items[i].size));
    for (size_t i = taker->open.count; i--;)
        if ((double)dim3_count(taker->open.items[i].size) > MAX(largest / 3, 1) &&
            !halve(taker, i, &variance))
            return false;
    *summary = (SampleSummary){.ctas = largest / 2};
    for (const GridBox *box = taker->open.items; box < taker->open.items + taker->open.count; box++) {
        summary->total += (double)dim3_count(box->size) * box->counted.insts;
        /* A small stratum that stands out, such as an edge, hints at more of its kind. */
        double weight = MAX((double)dim3_count(box->size), ctas / (double)taker->open.count);
        weights += weight, sum += weight * box->counted.insts, squares += weight * pow(box->counted.insts, 2);
    }
    summary->spread = sqrt(MAX(squares * weights / MAX(sum * sum, 1) - 1, 0));
    summary->error = sqrt(variance) / MAX(summary->total, 1);
    return true;
}

static void accept_sample(CensusTaker *taker, const SampleSummary *summary)
{
    /* Where CTAs differ widely, one that was missed may be the longest. */
    double doubt = NINE_IN_TEN * summary->error + (summary->spread > 1 ? 0.2 : 0);
    diag_assume(taker->diag, "sampled-blocks", doubt,
                "the blocks' paths depend on their index or data, and counting all would take too long; "
                "assuming that a sample is typical, with no rare heavy block outside it (--exact counts "
                "every block)");
    taker->census->is_sampled = true;
    for (size_t i = 0; i < taker->open.count; i++) {
        GridBox box = taker->open.items[i];
        add_visits(taker, &box, box.visits);
        box.visits = NULL;
        VEC_PUSH(&taker->done, box);
    }
}

static bool count_unproved_boxes(CensusTaker *taker)
{
    double ctas = ctas_in(&taker->open), before = taker->effort, counted_before = taker->counted;
    if (ctas <= FEWEST_SAMPLES || (isinf(taker->budget) && ctas <= 16.0 * MOST_RANGES))
        return count_every_cta(taker);
    cut_off_edges(taker);
    for (size_t i = 0; i < taker->open.count; i++)
        if (!sample_box(taker, &taker->open.items[i])) return false;
    for (SampleSummary summary;;) {
        if (!sample_more(taker, &summary)) return false;
        double spent = taker->effort - before, samples = taker->counted - counted_before;
        double budget = taker->budget * (summary.spread > WIDE_SPREAD ? FULL_EFFORT : CHEAP_EFFORT);
        double strata = ctas / summary.ctas * 1.1; /* halves are rounded */
        bool is_broad = strata >= FEWEST_SAMPLES ||
                        (strata >= FEWEST_SAMPLES / 2.0 && summary.spread < WANTED_ERROR && spent > budget),
             is_affordable = spent / samples * ctas <= budget && ctas <= MOST_RANGES;
        if (summary.ctas <= 1 || (is_affordable && is_broad)) return count_every_cta(taker);
        bool is_precise = summary.error < WANTED_ERROR && spent > budget / 16;
        bool is_enough = is_broad ? is_precise || spent > budget / 3 : spent > taker->budget * FULL_EFFORT;
        if (!is_enough && taker->open.count < MOST_STRATA) continue;
        accept_sample(taker, &summary);
        return true;
    }
}

/* Runs to their ends a few of the CTAs whose loops were trusted to run to their counts. False if they do not,
 * or if that was all of them, so that trust saves nothing. */
static bool check_trust(CensusTaker *taker)
{
    size_t checks = MIN(taker->trusted.count, TRUST_CHECKS);
    double trusted = 0, whole = 0;
    size_t finished = 0;
    for (size_t i = 0, spent = 0; i < checks && (double)spent < FULL_EFFORT / TRUST_CHECKS; i++) {
        CtaRange rough = taker->trusted.items[(2 * i + 1) * taker->trusted.count / (2 * checks)], exact;
        CtaCount count = census_request(taker->census, taker->visits);
        count.trust_after = 0;
        count.effort_limit = FULL_EFFORT;
        if (!census_count(taker->trace, rough.sample, &count, &exact, taker->diag)) return false;
        spent += (size_t)count.effort;
        if (!count.gave_up) trusted += rough.insts, whole += exact.insts, finished++;
    }
    if (checks && finished == taker->trusted.count) return false;
    double error = whole > 0 ? fabs(trusted / whole - 1) : 0;
    if (checks && error <= TRUST_TOLERANCE)
        diag_assume(taker->diag, "long-loop-exit", whole > 0 ? error : 1,
                    "data can end a long loop early; assuming that threads which stay in it for thousands of "
                    "instructions run to its count (--exact runs every trip)");
    return error <= TRUST_TOLERANCE;
}

static int compare_ranges(const void *a, const void *b)
{
    uint64_t left = ((const CtaRange *)a)->first, right = ((const CtaRange *)b)->first;
    return (left > right) - (left < right);
}

/* A box with more rows than can be kept is taken for one range, whose CTAs only its sample can stand for. */
static void list_ranges(const CensusTaker *taker, const GridBox *box)
{
    Dim3 grid = taker->trace->launch.grid, size = box->size;
    uint64_t ctas = dim3_count(size), row = size.x < grid.x   ? size.x
                                            : size.y < grid.y ? (uint64_t)size.x * size.y
                                                              : ctas;
    CtaRange range = box->counted;
    if (ctas / row > 1 && taker->census->ranges.count + ctas / row > MOST_RANGES)
        row = ctas, range.is_proved = false;
    for (uint64_t start = 0; start < ctas; start += row) {
        range.first = dim3_number(grid, point_in(box, start));
        range.count = row;
        VEC_PUSH(&taker->census->ranges, range);
    }
}

static void sum_up(const CensusTaker *taker)
{
    Census *census = taker->census;
    double ctas = (double)dim3_count(taker->trace->launch.grid);
    for (uint32_t i = 0; i < taker->trace->program->block_count; i++) census->visits[i] /= ctas;
    for (const GridBox *box = taker->done.items; box < taker->done.items + taker->done.count; box++) {
        census->mean_insts += (double)dim3_count(box->size) / ctas * box->counted.insts;
        list_ranges(taker, box);
    }
    qsort(census->ranges.items, census->ranges.count, sizeof(CtaRange), compare_ranges);
}

static bool is_even(const Trace *trace, const Census *census)
{
    double mean_span = 0, most_span = 0, most_insts = 0;
    for (const CtaRange *range = census->ranges.items; range < census->ranges.items + census->ranges.count;
         range++) {
        mean_span += (double)range->count * range->span / (double)dim3_count(trace->launch.grid);
        most_span = MAX(most_span, range->span);
        most_insts = MAX(most_insts, range->insts);
    }
    double even = trace->paths->shares_work ? EVEN_BY_QUEUE : EVEN;
    return most_insts <= even * census->mean_insts && most_span <= even * mean_span;
}

/* False for a failure, and for trust that did not hold. */
static bool take(const Trace *trace, const PredictOptions *options, bool may_trust, Census *census,
                 Diag *diag)
{
    uint32_t block_count = trace->program->block_count;
    CensusTaker taker = {.trace = trace,
                         .census = census,
                         .budget = options->exact || trace->paths->counts_whole ? INFINITY : options->effort,
                         .visits = xcalloc(block_count, sizeof(double)),
                         .diag = diag};
    memset(census->visits, 0, block_count * sizeof *census->visits);
    census->is_sampled = false;
    find_proved_boxes(&taker, options->exact);
    double warps = MAX(ctas_in(&taker.open) + (double)taker.done.count, FEWEST_SAMPLES) *
                   launch_warps_per_cta(&trace->launch);
    census->sample_after = options->exact ? 0 : MAX(options->effort * FULL_EFFORT / warps, LEAST_WHOLE_LOOP);
    census->trust_after = may_trust ? census->sample_after : 0;
    bool wants_guide =
        options->guide && may_trust && !isinf(taker.budget) && ctas_in(&taker.open) > FEWEST_GUIDED;
    bool is_guided = wants_guide && census_follow(trace, options->guide(options->guide_context, false),
                                                  options->glance > 0, census, diag);
    bool ok =
        is_guided || (count_proved_boxes(&taker) && count_unproved_boxes(&taker) && check_trust(&taker));
    if (ok && !is_guided) sum_up(&taker);
    if (taker.has_sampled_trips)
        diag_assume(diag, "sampled-trips", NINE_IN_TEN * sqrt(taker.variance) / MAX(taker.insts, 1),
                    "the path through a long loop follows no pattern; assuming that trips sampled all along "
                    "it are typical, with no rare heavy trip between them (--exact runs every trip)");
    census->is_even = is_even(trace, census);
    for (size_t i = 0; i < taker.open.count; i++) free(taker.open.items[i].visits);
    VEC_FREE(&taker.open);
    VEC_FREE(&taker.done);
    VEC_FREE(&taker.trusted);
    free(taker.visits);
    return ok;
}

bool census_take(const Machine *machine, const Trace *trace, const PredictOptions *options, Census *census,
                 Diag *diag)
{
    *census = (Census){.visits = xcalloc(trace->program->block_count, sizeof *census->visits),
                       .prices = price_blocks(machine, trace->program)};
    /* Trips that were wrongly trusted to run can also fault, so any failure is tried again without trust. */
    Diag trusting = {0};
    bool ok = take(trace, options, true, census, &trusting);
    if (ok) diag_merge(diag, &trusting);
    diag_free(&trusting);
    return ok || take(trace, options, false, census, diag);
}

void census_free(Census *census)
{
    free(census->visits);
    free(census->prices);
    VEC_FREE(&census->ranges);
}
