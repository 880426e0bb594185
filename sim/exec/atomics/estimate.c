/* Works out what earlier CTAs have added to a word from a sample, when the grid is too large to run.
 *
 * If every sampled CTA adds the same by some operation, and those that share a word lie in a regular pattern,
 * a CTA's rank in its group gives the value. Otherwise the mean CTA is taken to add to each word what the
 * sample shows that it does at least, since too low a ticket is in bounds and too high a one may not be. */
#include <math.h>

#include "base/random.h"
#include "exec/atomics/survey.h"

enum {
    FEWEST_SAMPLES = 8,
    MOST_SAMPLES = 1024,
    MOST_PATTERNS = 8,
    MOST_REPEATS_AWAY = 256,
    LEADER_CHECKS = 8
};
static const double MOST_CTA_EFFORT = 2e7;
static const double PATTERN_DOUBT = 0.05; /* a CTA outside the sample may break it */

typedef struct {
    Dim3 point;
    CtaAtomics *own;
} SampledCta;

typedef struct {
    AtomicSurvey survey;
    Dim3 grid;
    double budget;
    VEC(SampledCta) samples; /* the first CTA, the last, then random ones */
    uint32_t thinning;       /* a run draws at most one item in so many from a queue */
} Estimator;

static CtaAtomics *run_alone(Estimator *estimator, uint64_t cta)
{
    CtaAtomics *own = cta_atomics_new(estimator->survey.atomics);
    own->thinning = estimator->thinning;
    survey_run(&estimator->survey, cta, own, MOST_CTA_EFFORT);
    return own;
}

/* NULL unless the CTA adds the same to each word that the operation came to first. */
static const AtomicWord *first_word(const CtaAtomics *own, const Operation *op)
{
    const AtomicWord *first = NULL;
    for (const AtomicWord *word = own->words.items; word < own->words.items + own->words.count; word++) {
        if (word->op != op || word->is_queue) continue;
        if (!first) first = word;
        if (word->added != first->added || !word->added) return NULL;
    }
    return first;
}

static bool uses_word(Estimator *estimator, Dim3 point, const AtomicWord *word)
{
    CtaAtomics *own = run_alone(estimator, dim3_number(estimator->grid, point));
    const AtomicWord *used = first_word(own, word->op);
    bool is_same = used && used->address == word->address;
    cta_atomics_free(own);
    return is_same;
}

static bool neighbour_uses_word(Estimator *estimator, unsigned axis, uint64_t index, const AtomicWord *word)
{
    Dim3 point = {0};
    *dim3_axis(&point, axis) = (uint32_t)index;
    return uses_word(estimator, point, word);
}

/* `word` is the first CTA's. */
static GroupShape find_shape(Estimator *estimator, unsigned axis, const AtomicWord *word)
{
    uint64_t size = *dim3_axis(&estimator->grid, axis), inside = 0, outside = size;
    while (outside - inside > 1) {
        uint64_t tried = MIN(2 * inside + 1, inside + (outside - inside) / 2);
        *(neighbour_uses_word(estimator, axis, tried, word) ? &inside : &outside) = tried;
    }
    uint64_t end = MIN(size, outside * MOST_REPEATS_AWAY + 1);
    for (uint64_t period = 2 * outside; period < end && estimator->survey.effort < 3 * estimator->budget;
         period += outside)
        if (neighbour_uses_word(estimator, axis, period, word))
            return (GroupShape){(uint32_t)outside, (uint32_t)period};
    return (GroupShape){(uint32_t)outside, (uint32_t)size};
}

/* The first CTA of the group. */
static Dim3 leader_of(const RegularCounter *counter, Dim3 point)
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        GroupShape shape = counter->shapes[axis];
        uint32_t index = *dim3_axis(&point, axis) % MAX(shape.period, 1);
        *dim3_axis(&point, axis) = index - index % MAX(shape.length, 1);
    }
    return point;
}

static uint64_t rank_of(const RegularCounter *counter, Dim3 grid, Dim3 point)
{
    Dim3 leader = leader_of(counter, point);
    uint64_t rank = 0;
    for (unsigned axis = AXES; axis--;) {
        GroupShape shape = counter->shapes[axis];
        uint64_t rest = *dim3_axis(&grid, axis) - *dim3_axis(&leader, axis), index = *dim3_axis(&point, axis);
        uint64_t members = rest / shape.period * shape.length + MIN(rest % shape.period, shape.length);
        rank = rank * members + index / shape.period * shape.length + index % shape.period % shape.length;
    }
    return rank;
}

static bool groups_match_words(Estimator *estimator, const RegularCounter *counter)
{
    Map leaders = {0}; /* from 1, by address */
    bool matches = true;
    for (size_t i = 0; matches && i < estimator->samples.count; i++) {
        const SampledCta *sample = &estimator->samples.items[i];
        const AtomicWord *word = first_word(sample->own, counter->op);
        Dim3 leader = leader_of(counter, sample->point);
        uint64_t *known = map_slot(&leaders, word->address),
                 number = dim3_number(estimator->grid, leader) + 1;
        matches =
            *known ? *known == number : leaders.count > LEADER_CHECKS || uses_word(estimator, leader, word);
        *known = number;
    }
    map_free(&leaders);
    return matches;
}

static bool find_pattern(Estimator *estimator, const AtomicWord *word, RegularCounter *counter)
{
    for (size_t i = 0; i < estimator->samples.count; i++) {
        const AtomicWord *used = first_word(estimator->samples.items[i].own, word->op);
        if (!used || used->added != word->added) return false;
    }
    *counter = (RegularCounter){
        .op = word->op, .added = word->added, .may_be_queue = word->additions >= FEWEST_HOARDED};
    for (unsigned axis = 0; axis < AXES; axis++) counter->shapes[axis] = find_shape(estimator, axis, word);
    return groups_match_words(estimator, counter);
}

static void find_patterns(Estimator *estimator, GridAtomics *atomics)
{
    const CtaAtomics *first = estimator->samples.items[0].own;
    Map tried = {0};
    for (size_t i = 0; i < first->words.count && tried.count < MOST_PATTERNS; i++) {
        const AtomicWord *word = &first->words.items[i];
        RegularCounter counter;
        if (!word->is_queue && !(*map_slot(&tried, plan_index(&estimator->survey.plan, word->op)))++ &&
            find_pattern(estimator, word, &counter))
            VEC_PUSH(&atomics->regular, counter);
    }
    map_free(&tried);
}

static void add_to_real(Map *sums, uint64_t key, double term)
{
    uint64_t *sum = map_slot(sums, key);
    *sum = double_bits(as_double(*sum) + term);
}

/* Each is the sample's mean, less two standard errors. */
static void find_rates(const Estimator *estimator, Map *rates)
{
    Map squares = {0};
    double samples = (double)estimator->samples.count;
    for (size_t i = 0; i < estimator->samples.count; i++) {
        const CtaAtomics *own = estimator->samples.items[i].own;
        for (const AtomicWord *word = own->words.items; word < own->words.items + own->words.count; word++) {
            add_to_real(rates, word->address, (double)word->added / samples);
            add_to_real(&squares, word->address, pow((double)word->added, 2) / samples);
        }
    }
    for (MapEntry *rate = rates->entries; rate < rates->entries + rates->capacity; rate++) {
        if (rate->key == MAP_NO_KEY) continue;
        double mean = as_double(rate->value), square = as_double(*map_find(&squares, rate->key));
        double error = sqrt(MAX(square - mean * mean, 0) / (samples - 1));
        rate->value = double_bits(copysign(MAX(fabs(mean) - 2 * error, 0), mean));
    }
    map_free(&squares);
}

static bool change_words_alike(const CtaAtomics *a, const CtaAtomics *b)
{
    if (a->words.count != b->words.count) return false;
    for (size_t i = 0; i < a->words.count; i++) {
        const AtomicWord *left = &a->words.items[i], *right = &b->words.items[i];
        if (left->address != right->address) return false;
        if (!left->is_queue && (left->added != right->added || left->swaps != right->swaps)) return false;
    }
    return true;
}

/* Where a queue's items make no difference to the other words, such as a count of finished CTAs, the runs
 * need hardly any of them. */
static void thin_queue_if_harmless(Estimator *estimator)
{
    const TicketQueues *queues = &estimator->survey.atomics->queues;
    if (!queues->is_balanced || queues->has_own_limit || queues->list.count != 1) return;
    uint32_t rounds = (uint32_t)MIN(queues->list.items[0].early_rounds, UINT32_MAX);
    if (rounds <= queues->thinning) return;
    CtaAtomics *whole = run_alone(estimator, 0);
    estimator->thinning = rounds;
    CtaAtomics *thinned = run_alone(estimator, 0);
    if (!change_words_alike(whole, thinned)) estimator->thinning = 1;
    cta_atomics_free(whole);
    cta_atomics_free(thinned);
}

void estimate_make(GridAtomics *atomics, const Plan *plan, double budget)
{
    Estimator estimator = {survey_start(atomics, plan), plan->code->launch.grid, budget, {0}, 1};
    thin_queue_if_harmless(&estimator);
    uint64_t ctas = estimator.survey.ctas;
    Map turns = {0};
    uint64_t most_samples = estimator.thinning > 1 ? FEWEST_SAMPLES : MOST_SAMPLES;
    for (uint64_t i = 0; i < FEWEST_SAMPLES || (i < most_samples && estimator.survey.effort < budget / 2);
         i++) {
        uint64_t cta = i < 2 ? i * (ctas - 1) : mix64(i) % ctas;
        SampledCta sample = {dim3_point(estimator.grid, cta), run_alone(&estimator, cta)};
        VEC_PUSH(&estimator.samples, sample);
        locks_add_turns(&turns, sample.own);
    }
    locks_find_busiest(atomics, &turns, (double)ctas / (double)estimator.samples.count);
    find_patterns(&estimator, atomics);
    find_rates(&estimator, &atomics->rates);
    for (size_t i = 0; i < estimator.samples.count; i++) cta_atomics_free(estimator.samples.items[i].own);
    VEC_FREE(&estimator.samples);
    map_free(&turns);
}

double estimate_added(const Operands *x, uint64_t address, int64_t *added)
{
    const CtaRun *run = x->warp->run;
    const GridAtomics *atomics = run->atomics->grid;
    Dim3 grid = run->code->launch.grid;
    for (size_t i = 0; i < atomics->regular.count; i++) {
        const RegularCounter *counter = &atomics->regular.items[i];
        if (counter->op != x->op) continue;
        *added = (int64_t)(rank_of(counter, grid, dim3_point(grid, run->number)) * (uint64_t)counter->added);
        return counter->may_be_queue ? GUESS_DOUBT : PATTERN_DOUBT;
    }
    const uint64_t *rate = map_find(&atomics->rates, address);
    *added = rate ? llround(as_double(*rate) * (double)run->number) : 0;
    return GUESS_DOUBT;
}
