/* Learns, once for a launch, how its CTAs share the words that their atomics come to. */
#include "exec/atomics/survey.h"

enum { SURVEY_WHOLE_LOOP = 1 << 16, FEWEST_LOCK_TURNS = 8 };
/* As in CtaCount. A ticket that only chooses an address need not be exact. */
static const double STEERING_BUDGET = 2e7, ADDRESSING_BUDGET = 2e6;

AtomicSurvey survey_start(const GridAtomics *atomics, const Plan *plan)
{
    AtomicSurvey survey = {.atomics = atomics, .plan = *plan, .ctas = dim3_count(plan->code->launch.grid)};
    survey.plan.purpose = PURPOSE_COUNT;
    return survey;
}

static void keep_final_values(CtaRun *run, const CtaAtomics *own)
{
    for (const AtomicWord *word = own->words.items; word < own->words.items + own->words.count; word++) {
        uint64_t value = 0;
        storage_read_global(run, word->address, MIN(word->op->addresses[0].bytes, sizeof value), &value);
        if (!word->is_queue && value != word->found) *map_slot(own->latest, word->address) = value;
    }
}

bool survey_run(AtomicSurvey *survey, uint64_t cta, CtaAtomics *own, double effort_limit)
{
    CtaCount count = {.effort_limit = MAX(effort_limit, 1),
                      .visits = xcalloc(survey->plan.code->program->block_count, sizeof(double))};
    Diag ignored = {0};
    CtaRun run;
    cta_run_start(&run, &survey->plan, cta);
    run.shortening = (Shortening){.min_trips = COUNTING_TRIPS, .sample_after = SURVEY_WHOLE_LOOP};
    if (survey->plan.loops.flag_reads) run.flags = shared_flags_new(survey->atomics->flag_words, false);
    run.count = &count;
    run.atomics = own;
    run.diag = &ignored;
    own->thinning = MAX(own->thinning, survey->atomics->queues.thinning);
    bool ended = cta_run_finish(&run);
    if (own->latest) keep_final_values(&run, own);
    const Program *program = survey->plan.code->program;
    for (uint32_t i = 0; i < program->block_count; i++)
        own->insts += count.visits[i] * program->blocks[i].count;
    survey->effort += (double)run.effort;
    run.atomics = NULL;
    cta_run_free(&run);
    diag_free(&ignored);
    free(count.visits);
    return ended;
}

static bool has_global_result(const Code *code, const uint64_t *ops)
{
    for (size_t i = 0; i < code->ops.count; i++) {
        const Operation *op = &code->ops.items[i];
        if (op->width && op->stores & MEMORY_GLOBAL && bitset_has(ops, i)) return true;
    }
    return false;
}

GridAtomics *grid_atomics_new(const Plan *plan, Map *flag_words)
{
    if (dim3_count(plan->code->launch.grid) < 2 || !has_global_result(plan->code, plan->needed)) return NULL;
    GridAtomics *atomics = xcalloc(1, sizeof *atomics);
    atomics->code = plan->code;
    atomics->flag_words = flag_words;
    queues_find(atomics, plan);
    return atomics;
}

void grid_atomics_survey(GridAtomics *atomics, const Plan *plan, PathSource *paths)
{
    double budget = has_global_result(plan->code, plan->steering) ? STEERING_BUDGET : ADDRESSING_BUDGET;
    bool is_whole = ledger_make(atomics, plan, budget);
    if (!is_whole) estimate_make(atomics, plan, budget / 2);
    atomics->order = is_whole ? ORDER_IN_LEDGER : ORDER_ESTIMATED;
    paths->shares_work = atomics->queues.is_balanced;
    for (size_t i = 0; i < atomics->regular.count; i++) {
        for (unsigned axis = 0; axis < AXES; axis++) {
            uint32_t period = atomics->regular.items[i].shapes[axis].period;
            Dim3 grid = plan->code->launch.grid;
            if (period < *dim3_axis(&grid, axis)) *dim3_axis(&paths->last_arrivals, axis) = period;
        }
    }
}

void locks_add_turns(Map *turns, const CtaAtomics *own)
{
    for (const AtomicWord *word = own->words.items; word < own->words.items + own->words.count; word++)
        if (word->swaps) *map_slot(turns, word->address) += word->swaps;
}

void locks_find_busiest(GridAtomics *atomics, const Map *turns, double scale)
{
    uint64_t most = FEWEST_LOCK_TURNS - 1;
    for (const MapEntry *entry = turns->entries; entry < turns->entries + turns->capacity; entry++) {
        if (entry->key == MAP_NO_KEY || entry->value <= most) continue;
        most = entry->value;
        atomics->lock = entry->key;
        atomics->lock_turns = (double)most * scale;
    }
}

void grid_atomics_free(GridAtomics *atomics)
{
    if (!atomics) return;
    queues_free(&atomics->queues);
    VEC_FREE(&atomics->ledger);
    VEC_FREE(&atomics->regular);
    map_free(&atomics->rates);
    free(atomics);
}
