#include "engine/balance.h"

#include <math.h>

/* Past this many waves the tail no longer matters, and below this spread blocks count as equal. */
enum { MOST_WAVES = 16, BASELINE_SMS = 16 };
static const double LEAST_SPREAD = 0.01;

typedef struct {
    double *left; /* work of each resident block */
    uint32_t resident;
    double updated_at, next_end;
} CoarseSm;

/* That of the next sampled block. */
static double work_of(const Census *census, uint64_t block)
{
    size_t low = 0, high = census->samples.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (census->samples.items[middle].block < block)
            low = middle + 1;
        else
            high = middle;
    }
    return census->samples.items[low].insts;
}

static double slowdown(const CoarseSm *sm, const Dealing *dealing)
{
    return 1 - dealing->contention * (1 - (double)sm->resident / dealing->blocks_per_sm);
}

static uint32_t next_to_end(const CoarseSm *sm)
{
    uint32_t least = 0;
    for (uint32_t i = 1; i < sm->resident; i++)
        if (sm->left[i] < sm->left[least]) least = i;
    return least;
}

static void plan_end(CoarseSm *sm, const Dealing *dealing)
{
    sm->next_end =
        sm->resident ? sm->updated_at + sm->left[next_to_end(sm)] * slowdown(sm, dealing) : INFINITY;
}

static void end_block(CoarseSm *sm)
{
    uint32_t ended = next_to_end(sm);
    double done = sm->left[ended];
    sm->left[ended] = sm->left[--sm->resident];
    for (uint32_t i = 0; i < sm->resident; i++) sm->left[i] -= done;
    sm->updated_at = sm->next_end;
}

static double makespan(const double *works, Dealing dealing)
{
    CoarseSm *sms = xcalloc(dealing.sms, sizeof *sms);
    double *left = xcalloc((size_t)dealing.sms * dealing.blocks_per_sm, sizeof *left), now = 0;
    for (uint32_t i = 0; i < dealing.sms; i++) sms[i].left = left + (size_t)i * dealing.blocks_per_sm;
    uint64_t dealt = 0;
    for (; dealt < MIN(dealing.blocks, (uint64_t)dealing.sms * dealing.blocks_per_sm); dealt++) {
        CoarseSm *sm = &sms[dealt % dealing.sms];
        sm->left[sm->resident++] = works[dealt];
    }
    for (uint32_t i = 0; i < dealing.sms; i++) plan_end(&sms[i], &dealing);
    for (uint64_t ended = 0; ended < dealing.blocks; ended++) {
        CoarseSm *first = sms;
        for (CoarseSm *sm = sms + 1; sm < sms + dealing.sms; sm++)
            if (sm->next_end < first->next_end) first = sm;
        now = first->next_end;
        end_block(first);
        if (dealt < dealing.blocks) first->left[first->resident++] = works[dealt++];
        plan_end(first, &dealing);
    }
    free(left);
    free(sms);
    return now;
}

/* The detailed simulation has uneven blocks too, so its own tail must not be counted twice. */
static double average_sm_makespan(const Census *census, Dealing dealing, double *works)
{
    Dealing alone = {DIVIDE_UP(dealing.blocks, dealing.sms), 1, dealing.blocks_per_sm, dealing.contention};
    double sum = 0;
    for (uint32_t sm = 0; sm < BASELINE_SMS; sm++) {
        double total = 0;
        for (uint64_t i = 0; i < alone.blocks; i++)
            total += works[i] =
                work_of(census, (i * BASELINE_SMS + sm) * dealing.blocks / (alone.blocks * BASELINE_SMS));
        sum += makespan(works, alone) * (double)alone.blocks * census->mean_insts / MAX(total, 1);
    }
    return sum / BASELINE_SMS;
}

double balance_factor(const Census *census, Dealing dealing)
{
    if (census->spread < LEAST_SPREAD ||
        dealing.blocks > (uint64_t)MOST_WAVES * dealing.sms * dealing.blocks_per_sm)
        return 1;
    double *works = xcalloc(dealing.blocks, sizeof *works);
    double baseline = average_sm_makespan(census, dealing, works);
    for (uint64_t block = 0; block < dealing.blocks; block++) works[block] = work_of(census, block);
    double factor = baseline > 0 ? makespan(works, dealing) / baseline : 1;
    free(works);
    return factor;
}
