/* mbarriers, and their records in the trace. They are kept beside shared memory, so that using them draws no
 * load or store into a slice.
 *
 * Unless a whole launch is computed, a CTA runs without the rest of its cluster. What it does to another
 * CTA's mbarrier is then mirrored: done to its own at that offset, as some other CTA would if all are alike.
 * Where they are, that completes each phase exactly. Where it does not, the difference is made up. */
#include "exec/run/phases.h"

#include <inttypes.h>

enum { MBARRIER_BYTES = 8, MOST_BYTES_DUE = (1 << 20) - 1 };

/* Doubts: of a phase that the CTA has its own part in, and of one that others may take any time to begin. */
static const double SHARED_PHASE_DOUBT = 0.15, FOREIGN_PHASE_DOUBT = 1;

static void confess_unlike(CtaRun *run, double doubt)
{
    diag_assume(run->diag, "unlike-cluster", doubt,
                "the blocks of a cluster do different things to each other, and are run one at a time; "
                "assuming that the others do their part without delay");
}

static Mbarrier *mbarrier_at(CtaRun *run, uint32_t address)
{
    for (size_t i = run->mbarriers.count; i--;)
        if (run->mbarriers.items[i].address == (address & SHARED_OFFSET_MASK))
            return &run->mbarriers.items[i];
    return NULL;
}

static Mbarrier *find_valid(const Operands *x, CtaRun *run, uint32_t address)
{
    Mbarrier *barrier = mbarrier_at(run, address);
    if (barrier && barrier->is_valid) return barrier;
    warp_fail(x->warp, x->op->inst,
              "uses an mbarrier at offset %" PRIu32 " of shared memory, where none has been initialised",
              address & SHARED_OFFSET_MASK);
    return NULL;
}

Mbarrier *mbarrier_find(const Operands *x, uint32_t address)
{
    return find_valid(x, x->warp->run, address);
}

/* A trace cannot reset an object, so one that is in the middle of a phase is left behind. */
void mbarrier_init(const Operands *x, uint32_t address, uint32_t count, bool parity)
{
    CtaRun *run = x->warp->run;
    address &= SHARED_OFFSET_MASK;
    if (!storage_check_span(x, SPACE_SHARED, address, MBARRIER_BYTES, MBARRIER_BYTES)) return;
    Mbarrier *barrier = mbarrier_at(run, address);
    if (!barrier || barrier->pending != barrier->count || barrier->bytes_due) {
        if (FIRST_MBARRIER + run->mbarriers.count == SYNC_OBJECTS) {
            warp_fail(x->warp, x->op->inst, "makes more than the %d mbarriers that regsim allows a block",
                      SYNC_OBJECTS - FIRST_MBARRIER);
            return;
        }
        VEC_PUSH(&run->mbarriers, (Mbarrier){.address = address});
        barrier = &run->mbarriers.items[run->mbarriers.count - 1];
    }
    barrier->count = barrier->pending = barrier->next_count = count;
    barrier->phases_at_init = barrier->phases - parity;
    barrier->is_valid = true;
}

void mbarrier_invalidate(const Operands *x, uint32_t address)
{
    Mbarrier *barrier = mbarrier_at(x->warp->run, address);
    if (barrier) barrier->is_valid = false;
}

/* Who changes which mbarrier. */
typedef struct {
    Warp *warp;
    CtaRun *owner;
    Mbarrier *barrier;
    uint32_t access; /* as in Sync */
    bool is_remote;
} MbarrierChange;

static void record(const MbarrierChange *change, SyncKind kind, uint32_t amount, uint32_t arrivals)
{
    if (!warp_reports(change->warp)) return;
    Sync sync = sync_make(kind, mbarrier_object(change->owner, change->barrier), amount, change->access);
    sync.remote = change->is_remote;
    sync.more_arrivals = arrivals ? arrivals - 1 : 0;
    visits_add_sync(&change->warp->visits, sync);
}

static void add_bytes_due(const MbarrierChange *change, int64_t bytes)
{
    if (!bytes) return;
    change->barrier->bytes_due += bytes;
    warp_tally(change->warp, mbarrier_object(change->owner, change->barrier))->bytes += bytes;
    record(change, bytes > 0 ? SYNC_EXPECT : SYNC_DELIVER, (uint32_t)llabs(bytes), 0);
}

static void arrive(const MbarrierChange *change, uint32_t arrivals)
{
    if (!arrivals) return;
    change->barrier->pending -= arrivals;
    warp_tally(change->warp, mbarrier_object(change->owner, change->barrier))->arrivals += arrivals;
    record(change, SYNC_ARRIVE, change->barrier->count, arrivals);
}

static void end_phase_if_complete(const MbarrierChange *change)
{
    Mbarrier *barrier = change->barrier;
    if (barrier->pending) return;
    if (barrier->bytes_due < 0 && barrier->is_mirrored) {
        confess_unlike(change->owner, SHARED_PHASE_DOUBT);
        add_bytes_due(&(MbarrierChange){change->warp, change->owner, barrier, change->access, false},
                      -barrier->bytes_due);
    }
    if (barrier->bytes_due) return;
    barrier->phases++;
    barrier->pending = barrier->count = barrier->next_count;
    barrier->is_mirrored = false;
    change->owner->futile_settles = 0;
}

void mbarrier_update(const Operands *x, MbarrierUpdate update)
{
    CtaRun *run = x->warp->run;
    unsigned rank = update.address >> RANK_SHIFT;
    if (!storage_check_rank(x, rank)) return;
    MbarrierChange change = {x->warp, cluster_member(run, rank), NULL, x->op->inst->access,
                             rank != run->rank};
    bool is_mirrored = change.is_remote && !run->cluster;
    const Mbarrier *own = is_mirrored ? mbarrier_at(run, update.address) : NULL;
    if (is_mirrored && !(own && own->is_valid)) return; /* only the other CTA has one there */
    Mbarrier *barrier = change.barrier = find_valid(x, change.owner, update.address);
    if (!barrier) return;
    barrier->is_mirrored |= is_mirrored;
    if (update.arrivals > barrier->pending && barrier->is_mirrored) {
        confess_unlike(run, SHARED_PHASE_DOUBT);
        update.arrivals = barrier->pending;
    }
    if (update.arrivals > barrier->pending || MAX(update.expected, update.delivered) > MOST_BYTES_DUE) {
        warp_fail(x->warp, x->op->inst,
                  "gives the mbarrier at offset %" PRIu32 " %" PRIu32 " arrivals and %" PRIu32
                  " bytes, but its phase has room for %" PRIu32 " and %d",
                  barrier->address, update.arrivals, MAX(update.expected, update.delivered), barrier->pending,
                  MOST_BYTES_DUE);
        return;
    }
    add_bytes_due(&change, update.expected);
    add_bytes_due(&change, -(int64_t)update.delivered);
    if (update.drops) barrier->next_count -= update.arrivals;
    arrive(&change, update.arrivals);
    if (barrier->count) end_phase_if_complete(&change);
}

void mbarrier_complete_for_peers(Warp *warp, Mbarrier *barrier)
{
    MbarrierChange change = {warp, warp->run, barrier, ACCESS_NONE, true};
    confess_unlike(warp->run, barrier->pending < barrier->count && barrier->is_mirrored
                                  ? SHARED_PHASE_DOUBT
                                  : FOREIGN_PHASE_DOUBT);
    add_bytes_due(&change, -barrier->bytes_due);
    arrive(&change, barrier->pending);
    end_phase_if_complete(&change);
}
