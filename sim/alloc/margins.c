#include "alloc/margins.h"

enum {
    LONGEST_RETRIED = 20000, /* instructions; a longer program gets one attempt, with the least slack */
    COST_OF_TRANSFER = 2,    /* a spill or refill, in instructions */

    TOLERATED_MOVES_PERCENT = 3,
    LEAST_SLACK = 2,
    MOST_SLACK = 8,
    SLACK_SHARE = 8, /* at most one register in this many */

    WORTHWHILE_PERCENT = 20,
    LEAST_HEADROOM = 4,
    MOST_HEADROOM = 16,
    HEADROOM_SHARE = 3,
};

/* One warp's issue slots as guessed from the loop depths, slow paths left out. */
typedef struct {
    double all, moves, transfers, empty;
} Work;

typedef struct {
    const Brief *brief;
    double warps;
    Attempt *best;
    Margins margins;
    Work work;
} Search;

static Work guess_work(const Attempt *attempt, double warps)
{
    const Code *code = &attempt->code;
    Work work = {.empty = attempt->waiting / warps};
    for (uint32_t b = 0; b < code->flow.block_count; b++) {
        double weight = code->flow.blocks[b].aside ? 0 : code->flow.blocks[b].weight;
        FOR_NODES (node, code, b) {
            work.all += weight;
            if (node->inst == code->move) work.moves += weight;
            if (node->inst == code->spill || node->inst == code->refill) work.transfers += weight;
        }
    }
    return work;
}

static bool has_less_overhead(Work work, Work other)
{
    return work.moves + COST_OF_TRANSFER * work.transfers < other.moves + COST_OF_TRANSFER * other.transfers;
}

static double slots_taken(Work work)
{
    return work.all + (COST_OF_TRANSFER - 1) * work.transfers + work.empty;
}

static bool is_clearly_faster(Work work, Work other)
{
    return 100 * slots_taken(work) < (100 - WORTHWHILE_PERCENT) * slots_taken(other);
}

static Work try_margins(Search *search, Margins margins, bool (*is_better)(Work, Work))
{
    Attempt next;
    attempt_start(&next, search->brief);
    attempt_finish(&next, search->brief, margins);
    Work work = guess_work(&next, search->warps);
    if (is_better(work, search->work)) {
        attempt_free(search->best);
        *search->best = next;
        search->margins = margins;
        search->work = work;
    } else {
        attempt_free(&next);
    }
    return work;
}

/* Values that fit by number need not fit by alignment, nor meet themselves again round a loop. As a colouring
 * allocator does, it then tries again with fewer. */
static void find_slack(Search *search, uint32_t most)
{
    Work latest = search->work;
    for (uint32_t slack = LEAST_SLACK; slack <= most; slack *= 2) {
        if (100 * latest.moves <= TOLERATED_MOVES_PERCENT * latest.all) return;
        latest = try_margins(search, (Margins){slack, 0}, has_less_overhead);
    }
}

/* Code that only just fits may have to wait for one load at a time. */
static void find_headroom(Search *search, uint32_t most)
{
    for (uint32_t headroom = LEAST_HEADROOM; headroom <= most && search->work.empty > search->work.all;
         headroom *= 2) {
        try_margins(search, (Margins){search->margins.slack, headroom}, is_clearly_faster);
        if (search->margins.headroom != headroom) return;
    }
}

void finish_with_best_margins(Attempt *best, const Brief *brief, uint32_t spare_registers, double warps)
{
    uint32_t usable = usable_registers(brief->space);
    uint32_t most_slack = MIN(MIN(MOST_SLACK, spare_registers), usable / SLACK_SHARE);
    if (brief->input->inst_count > LONGEST_RETRIED) {
        attempt_finish(best, brief, (Margins){MIN(LEAST_SLACK, most_slack), 0});
        return;
    }
    attempt_finish(best, brief, (Margins){0});
    Search search = {brief, warps, best, .work = guess_work(best, warps)};
    find_slack(&search, most_slack);
    spare_registers -= search.margins.slack;
    if (brief->spills_for_margins)
        find_headroom(&search, MIN(MIN(MOST_HEADROOM, spare_registers), usable / HEADROOM_SHARE));
}
