/* Checks the trips that were timed against those that were counted. A shortened loop whose path follows no
 * pattern is timed on a sample, and the time is scaled to the true number of instructions. That is enough
 * unless the sample holds too few or too many of some dear trips. */
#include "engine/grid/grid.h"

static const double NOTABLE_ERROR = 0.1, MOST_DOUBT = 9;

double grid_mix_error(const Survey *survey, const SmTime *time)
{
    const Program *program = survey->trace->program;
    const Census *census = &survey->census;
    double timed_insts = 0, counted_price = 0, timed_price = 0, lack = 0, excess = 0;
    for (const BasicBlock *block = program->blocks; block < program->blocks + program->block_count; block++)
        if (block->count) timed_insts += time->profile[block->first].executed * block->count;
    if (timed_insts <= 0) return 0;
    for (uint32_t i = 0; i < program->block_count; i++) {
        if (!program->blocks[i].count) continue;
        double visits = time->profile[program->blocks[i].first].executed * census->mean_insts / timed_insts;
        double timed = visits * census->prices[i], counted = census->visits[i] * census->prices[i];
        timed_price += timed;
        counted_price += counted;
        lack += MAX(counted - timed, 0);
        excess += MAX(timed - counted, 0);
    }
    return MAX(lack, excess) / MAX(MIN(timed_price, counted_price), 1);
}

void grid_check_timed_trips(const Survey *survey, const SmTime *time, Diag *diag)
{
    double error = grid_mix_error(survey, time);
    if (error > NOTABLE_ERROR)
        diag_assume(diag, "sampled-trips", MIN(error, MOST_DOUBT),
                    "the trips of a long loop that were timed take other branches than the whole loop does; "
                    "assuming that their instructions cost the same (--exact runs every trip)");
}
