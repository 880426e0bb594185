/* The warps of a cluster take turns. Any order of turns is one that a GPU might take too, so a wrong guess
 * that a warp is waiting costs only time. */
#include "exec/whole/cluster.h"

#include "base/random.h"
#include "exec/run/perform.h"

enum {
    TURN_INSTRUCTIONS = 2048,
    SLICE_INSTRUCTIONS = 1 << 18,
    YIELDS_BETWEEN_SWITCHES = 16, /* of a warp's lanes */
    REMEMBERED_POLLS = 4,
    LONGEST_WAITING_LOOP = 256, /* in instructions */
    PATIENCE = 8,               /* futile polls */
};

typedef struct {
    uint64_t seen; /* a hash of the place and the value */
    uint64_t when; /* Warp.instructions */
} Poll;

typedef struct {
    Poll polls[REMEMBERED_POLLS];
    unsigned yields;
} WarpHabits;

struct Cluster {
    const WholePlan *plan;
    CtaRun *runs;
    unsigned futile_polls;
    WarpHabits habits[]; /* by rank, then warp */
};

Cluster *cluster_start(const WholePlan *plan, uint64_t number, Diag *diag)
{
    const Launch *launch = &plan->plan.code->launch;
    unsigned count = plan->plan.code->cluster_ctas;
    Dim3 size = launch_cluster(launch), grid = launch->grid;
    Dim3 place = dim3_point((Dim3){grid.x / size.x, grid.y / size.y, grid.z / size.z}, number);
    Cluster *cluster =
        xcalloc(1, sizeof *cluster + sizeof(WarpHabits) * count * launch_warps_per_cta(launch));
    cluster->plan = plan;
    cluster->runs = xcalloc(count, sizeof *cluster->runs);
    for (unsigned rank = 0; rank < count; rank++) {
        CtaRun *run = &cluster->runs[rank];
        Dim3 within = dim3_point(size, rank);
        cta_run_start(run, &plan->plan,
                      dim3_number(grid, (Dim3){place.x * size.x + within.x, place.y * size.y + within.y,
                                               place.z * size.z + within.z}));
        run->cluster = cluster->runs;
        run->diag = diag;
        run->fault = FAULT_OTHER;
    }
    return cluster;
}

void cluster_end(Cluster *cluster, WholeResult *result)
{
    for (CtaRun *run = cluster->runs; run < cluster->runs + cluster->plan->plan.code->cluster_ctas; run++) {
        result->instructions += run->instructions;
        if (run->printed.size) buffer_add(&result->printed, run->printed.data, run->printed.size);
        if (run->failed) result->fault = run->fault;
        cta_run_free(run);
    }
    free(cluster->runs);
    free(cluster);
}

/* Whether this load found the same value at the same place a moment ago. */
static bool poll_is_futile(WarpHabits *habits, const Operands *x)
{
    unsigned lane = first_lane(x->mask);
    uint64_t seen = mix64((uint64_t)(x->in[0][lane] + x->in[1][lane]) << 32 | x->out[lane]) + x->op->inst->pc;
    Poll *poll = &habits->polls[x->op->inst->pc / INST_BYTES % REMEMBERED_POLLS], before = *poll;
    *poll = (Poll){seen, x->warp->instructions};
    return seen == before.seen && poll->when - before.when <= LONGEST_WAITING_LOOP;
}

/* False if the warp seems to wait for a store. */
ALWAYS_INLINE bool run_block(Warp *warp, WarpHabits *habits, Operands *x, uint32_t *scratch)
{
    const BlockPlan *block = &warp->run->plan->blocks[warp->block];
    uint32_t active = warp->active;
    bool waits = false;
    warp->instructions += block->inst_count;
    if (warp->awaited.count) phases_pass(warp);
    for (const Task *task = block->tasks, *end = block->end; task < end; task++) {
        const Operation *op = task->op;
        x->mask = active & test_lanes(warp, op->guard);
        if (!x->mask) continue;
        gather(warp, op, x);
        perform(warp, x, scratch);
        if (op->polls) waits |= poll_is_futile(habits, x);
    }
    if (block->ending && !warp->run->failed) {
        x->mask = active & test_lanes(warp, block->ending->guard);
        gather(warp, block->ending, x);
        warp_end_block(warp, x);
    } else {
        warp->block = block->next;
    }
    if (warp->parked_count) warp_await_turn(warp);
    return !waits;
}

VECTORISED static void take_turn(Cluster *cluster, Warp *warp)
{
    CtaRun *run = warp->run;
    WarpHabits *habits = &cluster->habits[run->rank * run->warp_count + warp_number(warp)];
    _Alignas(ROW_BYTES) uint32_t scratch[MAX_WIDTH * WARP_SIZE];
    Operands x = {.warp = warp, .in[MAX_SOURCES - 1] = ZERO_ROWS};
    uint64_t start = warp->instructions;
    while (warp->state == WARP_RUNS && !run->failed && warp->instructions - start < TURN_INSTRUCTIONS &&
           can_enter_block(warp)) {
        /* Only at a YIELD may lanes overtake those that they were to reconverge with. */
        if (warp->parked_count && cluster->plan->yields[warp->block] &&
            ++habits->yields % YIELDS_BETWEEN_SWITCHES == 0 && warp_yield(warp))
            continue;
        if (run_block(warp, habits, &x, scratch)) continue;
        cluster->futile_polls++;
        break;
    }
    run->instructions += warp->instructions - start;
}

/* Gives a turn to each warp that can run. False when none can. */
static bool take_turns(Cluster *cluster, CtaRun *run)
{
    bool ran = false;
    for (Warp *warp = run->warps; warp < run->warps + run->warp_count && !run->failed; warp++) {
        if (warp->state == WARP_AWAITS_PHASE && phases_are_complete(warp)) warp->state = WARP_RUNS;
        if (warp->state != WARP_RUNS) continue;
        take_turn(cluster, warp);
        ran = true;
    }
    return ran;
}

ClusterState cluster_advance(Cluster *cluster)
{
    CtaRun *runs = cluster->runs, *end = runs + cluster->plan->plan.code->cluster_ctas;
    cluster->futile_polls = 0;
    for (uint64_t done = 0; done < SLICE_INSTRUCTIONS;) {
        CtaRun *live = NULL;
        bool ran = false;
        for (CtaRun *run = runs; run < end; run++) {
            uint64_t before = run->instructions;
            ran |= take_turns(cluster, run);
            done += run->instructions - before + 1;
            if (run->failed) return CLUSTER_FAILED;
            if (run->live_warps && !live) live = run;
        }
        if (!live) return CLUSTER_DONE;
        if (cluster->futile_polls >= PATIENCE) return CLUSTER_WAITS;
        for (CtaRun *run = live; !ran && run < end; run++) ran = run->live_warps && phases_settle(run);
        if (ran) continue;
        if (!phases_report_deadlock(live)) barrier_report_deadlock(live);
        return CLUSTER_FAILED;
    }
    return CLUSTER_RUNS;
}
