/* Times the rows of a sweep whose variants regsim chose itself, spending little on those that cannot win.
 *
 * 1. The default is timed in full, which tells what a row costs.
 * 2. The others follow, from the most registers down. One is skipped when a build that spills less is so
 *    slow already that more blocks cannot make up for it. Where rows are costly, each gets only a glance.
 * 3. The rows that came near the best at a glance are timed in full.
 * 4. Each skip is checked against those better times. The lowest caps may not be built yet: those that
 *    cannot be skipped are built. All that is left is timed in full.
 *
 * Every choice rests on the rows before it in that order, so none depends on the number of threads. */
#include <math.h>

#include "study/pipeline.h"

/* In simulated warp instructions: of a default that makes skipping and glancing worth while, of one glance,
 * and of the rows that are timed again beyond the first few. */
static const double SKIPPING_INSTS = 1e5, GLANCING_INSTS = 7e5, GLANCE_INSTS = 2e5, RETIMING_INSTS = 5e6;
static const double LEAST_GLANCE = 0.125;
enum { FEWEST_GLANCED_ROWS = 5, FEWEST_RETIMED_ROWS = 2 };

/* The factor by which a glance may be off. Spills take a while to fill the caches, so it sees less of them.
 */
static const double GLANCE_FACTOR = 1.2, SPILLING_GLANCE_FACTOR = 1.45;
/* The least that a skipped row must be expected to take, over the best's time. */
static const double HOPELESS = 1.25;
/* A glance is not trusted past these: Prediction.glance_error, and the factor by which the default's is off.
 */
static const double MOST_GLANCE_ERROR = 0.5, MOST_CORRECTION = 1.25;

typedef struct {
    Row *row;
    Diag diag; /* its warnings, which are dropped if its time is */
} Contender;

typedef struct {
    const Pipeline *pipeline;
    const Row *reference; /* the row with the default's code */
    VEC(Contender) contenders;
    bool may_skip_built;
    Request glance_request; /* its `glance` is 0 when all are timed in full */
    Pipeline glancing;
    double correction; /* the default's time over that of a glance at it */
} Screening;

static bool spills(const Row *row)
{
    return row->resources.spill_store_bytes || row->variant.spill_to_shared;
}

/* By which the row's time may differ from its full one. */
static double screening_factor(const Row *row)
{
    return row->screened_share == 0 ? 1 : spills(row) ? SPILLING_GLANCE_FACTOR : GLANCE_FACTOR;
}

static int by_promise(const void *left, const void *right)
{
    const Row *a = ((const Contender *)left)->row, *b = ((const Contender *)right)->row;
    if (spills(a) != spills(b)) return spills(a) - spills(b);
    if (a->resources.registers != b->resources.registers)
        return a->resources.registers > b->resources.registers ? -1 : 1;
    return (a > b) - (a < b);
}

static void forget_time(Contender *contender)
{
    Row *row = contender->row;
    prediction_free(&row->prediction);
    assumptions_free(&row->assumptions); /* row_settle brings back the allocator's */
    diag_free(&contender->diag);
    row->status = ROW_OK;
    row->reason = NULL;
    row->screened_share = 0;
}

/* Of the default and the first `count` contenders. */
static const Row *fastest_of(const Screening *screening, size_t count)
{
    const Row *best = screening->reference;
    for (size_t i = 0; i < count; i++) {
        const Row *row = screening->contenders.items[i].row;
        if (row->status == ROW_OK && row->prediction.time_us < best->prediction.time_us) best = row;
    }
    return best;
}

/* ---- Skipping ---- */

static double waves_of(const Sweep *sweep, const Row *row)
{
    CtaDemand demand = row->step.demand;
    if (!row_is_built(row)) {
        demand = launch_demand(&sweep->launch, &sweep->original);
        demand.registers = row->variant.value;
    }
    return ceil((double)dim3_count(sweep->launch.grid) / sweep->machine.chip_sms /
                MAX(occupancy_of(&sweep->machine, demand).ctas_per_sm, 1));
}

/* In the same way. A lower cap that is not built is taken to. */
static bool spills_more(const Row *row, const Row *looser)
{
    if (!spills(looser) || row->variant.kind == VARIANT_SPLIT ||
        row->variant.spill_to_shared != looser->variant.spill_to_shared)
        return false;
    return !row_is_built(row) || (row->resources.registers < looser->resources.registers &&
                                  row->resources.spill_store_bytes > looser->resources.spill_store_bytes);
}

/* What `row` takes at least, if its further spills make nothing cheaper than in `looser`: the busiest unit
 * has as much to do, and a wave takes as long. 0 where nothing follows. */
static double least_time(const Sweep *sweep, const Row *row, const Row *looser)
{
    if (looser->status != ROW_OK || !spills_more(row, looser)) return 0;
    const Prediction *known = &looser->prediction;
    return known->time_us * MAX(known->busy[known->busiest], waves_of(sweep, row) / waves_of(sweep, looser));
}

/* The one among the first `count` contenders that shows the row to be hopeless, or NULL. */
static const Row *find_witness(const Screening *screening, const Row *row, size_t count)
{
    if (screening->reference->status != ROW_OK || (row_is_built(row) && !screening->may_skip_built))
        return NULL;
    double best_us = fastest_of(screening, count)->prediction.time_us;
    for (size_t i = 0; i < count; i++) {
        const Row *looser = screening->contenders.items[i].row;
        double limit = MAX(HOPELESS, screening_factor(looser)) * best_us;
        if (least_time(screening->pipeline->sweep, row, looser) > limit) return looser;
    }
    return NULL;
}

static void skip_row(Row *row, const Row *witness)
{
    row->status = ROW_SKIPPED;
    row->reason = row_is_built(row)
                      ? arena_format(&row->arena, "spills more than %s", witness->name)
                      : arena_format(&row->arena, "not built, as %s is far too slow already", witness->name);
}

static void skip_if_hopeless(const Screening *screening, size_t index)
{
    Contender *contender = &screening->contenders.items[index];
    Row *row = contender->row;
    const Row *witness = find_witness(screening, row, index);
    if (!witness) return;
    forget_time(contender);
    skip_row(row, witness);
}

/* ---- Timing ---- */

static bool glance_at(const Screening *screening, Contender *contender)
{
    Row *row = contender->row;
    row_time_or_refuse(&screening->glancing, row, &contender->diag);
    if (row->status != ROW_OK || row->prediction.glance_error > MOST_GLANCE_ERROR) return false;
    row->prediction.time_us *= screening->correction;
    row->prediction.cycles *= screening->correction;
    row->screened_share = screening->glance_request.glance;
    /* The doubt for which row_settle's band spans that factor. */
    double factor = screening_factor(row);
    Diag assumed = {0};
    diag_assume(&assumed, "screened", (factor - 1 / factor) / 2,
                "only the start of each block was timed; assuming that the rest goes as it does in the "
                "default build (--effort 1 times it in full)");
    assumptions_add(&row->assumptions, &assumed.assumptions);
    diag_free(&assumed);
    return true;
}

/* What threads do at once. */
typedef struct {
    const Screening *screening;
    VEC(Contender *) contenders;
    bool may_glance;
} TimingRound;

static bool time_contender(void *context, size_t index, Diag *diag)
{
    (void)diag;
    const TimingRound *round = context;
    Contender *contender = round->contenders.items[index];
    if (round->may_glance && glance_at(round->screening, contender)) return true;
    forget_time(contender);
    row_time_or_refuse(round->screening->pipeline, contender->row, &contender->diag);
    return true;
}

static bool run_round(TimingRound *round, Diag *diag)
{
    bool ok = batch_run(round->screening->pipeline->request->workers,
                        round->may_glance ? "screening" : "simulating", round->contenders.count,
                        time_contender, round, diag);
    VEC_FREE(&round->contenders);
    return ok;
}

static void decide_on_glancing(Screening *screening)
{
    const Prediction *whole = &screening->reference->prediction;
    double insts = (double)whole->simulated_warp_insts;
    if (insts < GLANCING_INSTS || screening->contenders.count < FEWEST_GLANCED_ROWS) return;
    screening->glance_request.glance = MAX(GLANCE_INSTS / insts, LEAST_GLANCE);
    Prediction glance = {0};
    Diag unheard = {0};
    if (row_predict(&screening->glancing, screening->reference, NULL, &glance, &unheard))
        screening->correction = whole->time_us / glance.time_us;
    if (screening->correction > MOST_CORRECTION || screening->correction < 1 / MOST_CORRECTION ||
        glance.glance_error > MOST_GLANCE_ERROR)
        screening->glance_request.glance = 0;
    prediction_free(&glance);
    diag_free(&unheard);
}

/* Spare threads time rows ahead that may turn out to be skipped, half of them for each way to spill. */
static bool time_or_skip(const Screening *screening, Diag *diag)
{
    size_t ahead =
        screening->may_skip_built ? MAX(screening->pipeline->request->workers.jobs / 2, 1) : SIZE_MAX;
    for (size_t first = 0, end = 0; first < screening->contenders.count; first = end) {
        TimingRound round = {screening, .may_glance = screening->glance_request.glance > 0};
        for (size_t spilling[2] = {0}; end < screening->contenders.count; end++) {
            Contender *next = &screening->contenders.items[end];
            if (find_witness(screening, next->row, first)) continue;
            if (spills(next->row) && spilling[next->row->variant.spill_to_shared]++ == ahead) break;
            VEC_PUSH(&round.contenders, next);
        }
        if (!run_round(&round, diag)) return false;
        for (size_t i = first; i < end; i++) skip_if_hopeless(screening, i);
    }
    return true;
}

static int by_time(const void *left, const void *right)
{
    const Row *a = (*(Contender *const *)left)->row, *b = (*(Contender *const *)right)->row;
    if (a->prediction.time_us != b->prediction.time_us)
        return a->prediction.time_us < b->prediction.time_us ? -1 : 1;
    return (a > b) - (a < b);
}

/* The fastest of the screened rows that may be the best, or only of those that seem to be, up to `most`. */
static TimingRound close_rows(const Screening *screening, bool allows_for_error, size_t most)
{
    TimingRound round = {.screening = screening};
    double best_us = fastest_of(screening, screening->contenders.count)->prediction.time_us;
    for (size_t i = 0; i < screening->contenders.count; i++) {
        Contender *contender = &screening->contenders.items[i];
        double limit = best_us * (allows_for_error ? screening_factor(contender->row) : 1);
        if (contender->row->screened_share > 0 && contender->row->prediction.time_us <= limit)
            VEC_PUSH(&round.contenders, contender);
    }
    if (round.contenders.count)
        qsort(round.contenders.items, round.contenders.count, sizeof(Contender *), by_time);
    round.contenders.count = MIN(round.contenders.count, most);
    return round;
}

/* Whatever that costs, it goes on until the fastest row is one that was timed in full. */
static bool retime_close_rows(const Screening *screening, Diag *diag)
{
    if (screening->glance_request.glance == 0) return true;
    double affordable = RETIMING_INSTS / (double)screening->reference->prediction.simulated_warp_insts;
    for (size_t left = (size_t)MAX(affordable, FEWEST_RETIMED_ROWS);;) {
        TimingRound round = left ? close_rows(screening, true, left) : close_rows(screening, false, 1);
        if (!round.contenders.count) return true;
        left -= MIN(round.contenders.count, left);
        if (!run_round(&round, diag)) return false;
    }
}

static void warn_of_close_rows(const Screening *screening, Diag *diag)
{
    TimingRound close = close_rows(screening, true, SIZE_MAX);
    size_t count = close.contenders.count;
    if (count)
        diag_warn(diag, "%zu screened %s near enough to the best to be faster; --effort 1 times all in full",
                  count, count == 1 ? "build is" : "builds are");
    VEC_FREE(&close.contenders);
}

/* A glance that was too fast or too slow may have ruled out a row that its full time does not. */
static bool reconsider_skips(const Screening *screening, Diag *diag)
{
    TimingRound round = {.screening = screening};
    for (size_t i = 0; i < screening->contenders.count; i++) {
        Contender *contender = &screening->contenders.items[i];
        if (contender->row->status != ROW_SKIPPED) continue;
        const Row *witness = find_witness(screening, contender->row, screening->contenders.count);
        if (witness)
            skip_row(contender->row, witness);
        else
            VEC_PUSH(&round.contenders, contender);
    }
    return run_round(&round, diag);
}

bool pipeline_may_screen(const Pipeline *pipeline)
{
    const Request *request = pipeline->request;
    return request->screens && !request->variant_count && !request->exact && request->effort == 0 &&
           pipeline->subject->source == FROM_MODULE;
}

/* This seldom has anything to build, and then starts the disassembler again. */
static bool settle_unbuilt_rows(Screening *screening, Diag *diag)
{
    const Pipeline *pipeline = screening->pipeline;
    Sweep *sweep = pipeline->sweep;
    size_t known = screening->contenders.count;
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++) {
        if (!row_awaits_build(row)) continue;
        const Row *witness = find_witness(screening, row, known);
        if (witness)
            skip_row(row, witness);
        else
            VEC_PUSH(&screening->contenders, (Contender){.row = row});
    }
    if (screening->contenders.count == known) return true;
    if (!pipeline_build_rest(pipeline, diag)) return false;
    sweep_warn_of_builds(sweep, diag);
    TimingRound round = {.screening = screening};
    for (size_t i = known; i < screening->contenders.count; i++) {
        Contender *late = &screening->contenders.items[i];
        row_link_twin(late->row, sweep);
        if (late->row->status == ROW_OK && !late->row->same_as) VEC_PUSH(&round.contenders, late);
    }
    bool ok = pipeline_disassemble(pipeline, 0, diag) && run_round(&round, diag);
    VEC_FREE(&round.contenders);
    return ok;
}

bool pipeline_screen(const Pipeline *pipeline, const Row *reference, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    Screening screening = {pipeline, reference, .glance_request = *pipeline->request, .glancing = *pipeline};
    screening.glancing.request = &screening.glance_request;
    screening.may_skip_built = (double)reference->prediction.simulated_warp_insts >= SKIPPING_INSTS;
    for (Row *row = sweep->rows; row < sweep->rows + sweep->built_count; row++) {
        if (row != reference && !row->same_as && row->status == ROW_OK)
            VEC_PUSH(&screening.contenders, (Contender){.row = row});
    }
    if (screening.contenders.count)
        qsort(screening.contenders.items, screening.contenders.count, sizeof(Contender), by_promise);
    decide_on_glancing(&screening);
    bool ok = time_or_skip(&screening, diag) && retime_close_rows(&screening, diag) &&
              reconsider_skips(&screening, diag) && settle_unbuilt_rows(&screening, diag);
    if (ok) warn_of_close_rows(&screening, diag);
    for (size_t i = 0; i < screening.contenders.count; i++) {
        diag_copy_warnings(diag, &screening.contenders.items[i].diag);
        diag_free(&screening.contenders.items[i].diag);
    }
    VEC_FREE(&screening.contenders);
    return ok;
}
