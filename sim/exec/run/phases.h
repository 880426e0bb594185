/* What warps wait on by phases: mbarriers, the barrier of their cluster, and their warpgroup. */
#pragma once

#include "exec/run/run.h"

/* Sync objects are numbered as in a trace. mbarriers come after those of shared_flags.c, whose numbers
 * here stand for barriers that have no records. */
enum { CLUSTER_BARRIER = CTA_BARRIERS, FIRST_WARPGROUP, FIRST_MBARRIER = CTA_BARRIERS + MAX_CTA_WARPS };

struct Mbarrier {
    uint32_t address;
    uint32_t count, pending; /* arrivals: of each phase, and those that this one lacks */
    uint32_t next_count;     /* less those of the threads that have dropped out */
    int64_t bytes_due;
    uint32_t phases, phases_at_init;
    uint32_t awaited[MAX_CTA_WARPS]; /* the phases that each warp has waited for */
    bool is_valid;
    bool is_mirrored; /* in this phase, something meant for another CTA's was done to it */
};

/* What one instruction does to an mbarrier, in this order. */
typedef struct {
    uint32_t address;             /* with its CTA's rank in the top byte */
    uint32_t expected, delivered; /* bytes */
    uint32_t arrivals;
    bool drops; /* those arrivals are not expected again */
} MbarrierUpdate;

/* PTX can only start one at parity 0, but cuBLAS starts those of free stages at 1. */
void mbarrier_init(const Operands *x, uint32_t address, uint32_t count, bool parity);
void mbarrier_invalidate(const Operands *x, uint32_t address);
/* One of the warp's own CTA. Stops the run and gives NULL unless it has been initialised. */
Mbarrier *mbarrier_find(const Operands *x, uint32_t address);
void mbarrier_update(const Operands *x, MbarrierUpdate update);
/* Gives the phase under way all that it lacks, as if other CTAs had. */
void mbarrier_complete_for_peers(Warp *warp, Mbarrier *barrier);

static inline uint32_t mbarrier_object(const CtaRun *run, const Mbarrier *barrier)
{
    return FIRST_MBARRIER + (uint32_t)(barrier - run->mbarriers.items);
}

/* Of the phase under way. */
static inline bool mbarrier_parity(const Mbarrier *barrier)
{
    return (barrier->phases - barrier->phases_at_init) % 2;
}

/* Carries out an ENDING_AWAIT_PHASE, ENDING_CLUSTER_ARRIVE or ENDING_CLUSTER_WAIT. */
void phases_end_block(const Operands *x);
/* Call it before a block with CodeBlock.gathers_warpgroup, each time that the warp tries to enter. */
void phases_gather_warpgroup(Warp *warp);
/* Whether the warp's active lanes may go on. */
bool phases_are_complete(const Warp *warp);
/* Call it, if they may, at the start of their next visit. */
void phases_pass(Warp *warp);
/* When no warp can run: lets one that awaits a phase get on in some other way. False when none can. */
bool phases_settle(CtaRun *run);
/* Stops the run, if a warp awaits a phase. */
bool phases_report_deadlock(CtaRun *run);

/* What the warp has done to a sync object so far. */
static inline SyncTally *warp_tally(Warp *warp, uint32_t object)
{
    while (warp->tallies.count <= object) VEC_PUSH(&warp->tallies, (SyncTally){0});
    return &warp->tallies.items[object];
}

/* The CTA of that rank if it is running too; else this one, which stands for it. */
static inline CtaRun *cluster_member(CtaRun *run, unsigned rank)
{
    return run->cluster ? &run->cluster[rank] : run;
}
