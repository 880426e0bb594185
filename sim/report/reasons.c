#include <math.h>

#include "report/words.h"

/* Smaller changes than these are not worth a reader's attention. */
static const double NOTABLE_SPILL_CHANGE = 0.001, NOTABLE_HIT_RATE = 0.03, NOTABLE_TRAFFIC = 0.05;
/* Extra work counts when it could explain this much of the change in time, and traffic when DRAM is this
 * busy. */
static const double NOTABLE_PART_OF_CHANGE = 0.25, NOTABLE_DRAM_USE = 0.5;

double stall_share(const Prediction *prediction, StallReason reason)
{
    return prediction->warp_cycles > 0 ? prediction->stall_cycles[reason] / prediction->warp_cycles : 0;
}

/* One way in which two builds differ, as a clause after "it". */
typedef struct {
    const char *clause; /* NULL when they hardly differ */
    bool helps;
} Difference;

/* More warps hide more latency, unless `crowding` says that they cost hits in the caches. */
static Difference occupancy_change(const Row *from, const Row *to, bool crowding, Arena *arena)
{
    uint32_t before = from->resident_warps, after = to->resident_warps;
    if (before == after) return (Difference){0};
    const char *warps =
        arena_format(arena, "%s on an SM instead of %u", counted(arena, after, "warp"), before);
    if (!crowding) return (Difference){arena_format(arena, "runs %s", warps), after > before};
    return (Difference){
        arena_format(arena, "crowds the caches %s (%s)", after > before ? "more" : "less", warps),
        after < before};
}

static Difference spill_change(const Row *from, const Row *to, Arena *arena)
{
    double before = mix_spills(&from->mix) / from->prediction.warp_insts;
    double after = mix_spills(&to->mix) / to->prediction.warp_insts;
    if (fabs(after - before) < NOTABLE_SPILL_CHANGE) return (Difference){0};
    const char *old = percent_text(arena, before), *new = percent_text(arena, after);
    const char *where = to->variant.spill_to_shared ? " to shared memory" : "";
    const char *clause =
        after == 0    ? arena_format(arena, "avoids spills that were %s of the instructions", old)
        : before == 0 ? arena_format(arena, "spills%s (%s of its instructions)", where, new)
                      : arena_format(arena, "spills %s%s (%s of its instructions, against %s)",
                                     after < before ? "less" : "more", where, new, old);
    return (Difference){clause, after < before};
}

static Difference work_change(const Row *from, const Row *to, Arena *arena)
{
    double before = from->prediction.warp_insts - mix_spills(&from->mix);
    double change = (to->prediction.warp_insts - mix_spills(&to->mix)) / before - 1;
    double time_change = to->prediction.time_us / from->prediction.time_us;
    if (fabs(log1p(change)) <= NOTABLE_PART_OF_CHANGE * fabs(log(time_change))) return (Difference){0};
    return (Difference){
        arena_format(arena, "executes %s %s instructions%s", percent_text(arena, fabs(change)),
                     change < 0 ? "fewer" : "more",
                     mix_spills(&from->mix) + mix_spills(&to->mix) > 0 ? " besides spills" : ""),
        change < 0};
}

static double l1_hit_rate(const Traffic *traffic)
{
    double loads = traffic->local_load_sectors + traffic->global_load_sectors;
    return loads > 0 ? (traffic->local_load_l1_hits + traffic->global_load_l1_hits) / loads : 0;
}

/* A hit rate also moves when spills add loads that hit, so the misses must move with it. */
static Difference cache_change(const Row *from, const Row *to, Arena *arena)
{
    const Traffic *old = &from->prediction.traffic, *new = &to->prediction.traffic;
    double before = l1_hit_rate(old), after = l1_hit_rate(new);
    double misses = new->l2_read_sectors / MAX(old->l2_read_sectors, 1) - 1;
    if (fabs(after - before) < NOTABLE_HIT_RATE || (after > before ? -misses : misses) < NOTABLE_HIT_RATE)
        return (Difference){0};
    return (Difference){arena_format(arena, "hits L1 on %s of its loads instead of %s",
                                     percent_text(arena, after), percent_text(arena, before)),
                        after > before};
}

static Difference dram_change(const Row *from, const Row *to, Arena *arena)
{
    const Prediction *old = &from->prediction, *new = &to->prediction;
    double before = old->traffic.dram_read_sectors + old->traffic.dram_write_sectors;
    double after = new->traffic.dram_read_sectors + new->traffic.dram_write_sectors;
    if (MAX(old->busy[UNIT_DRAM], new->busy[UNIT_DRAM]) < NOTABLE_DRAM_USE ||
        fabs(after - before) <= NOTABLE_TRAFFIC * before)
        return (Difference){0};
    return (Difference){arena_format(arena, "moves %s through DRAM instead of %s",
                                     bytes_text(arena, after * SECTOR_BYTES),
                                     bytes_text(arena, before * SECTOR_BYTES)),
                        after < before};
}

static Difference serialising_change(const Row *from, const Row *to)
{
    if (!from->has_ptxas_log || !to->has_ptxas_log || !from->serialised == !to->serialised)
        return (Difference){0};
    return (Difference){to->serialised ? "has its wgmmas serialised" : "lets its wgmmas overlap",
                        !to->serialised};
}

/* "A, B and C", of the changes that help or of those that hurt; NULL when there are none. */
static const char *join_changes(const Difference *changes, size_t count, bool helping, Arena *arena)
{
    const char *joined = NULL, *last = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!changes[i].clause || changes[i].helps != helping) continue;
        if (last) joined = joined ? arena_format(arena, "%s, %s", joined, last) : last;
        last = changes[i].clause;
    }
    return joined ? arena_format(arena, "%s and %s", joined, last) : last;
}

/* The time that an average warp slot spends in that stall. */
static double stall_time(const Row *row, StallReason reason)
{
    return stall_share(&row->prediction, reason) * row->prediction.time_us;
}

static const char *largest_stall_change(const Row *from, const Row *to, bool faster, Arena *arena)
{
    StallReason largest = STALL_NOT_SELECTED;
    double most = 0;
    for (StallReason reason = 0; reason < STALL_COUNT; reason++) {
        double change = (stall_time(to, reason) - stall_time(from, reason)) * (faster ? -1 : 1);
        if (reason != STALL_NOT_SELECTED && change > most) most = change, largest = reason;
    }
    if (largest == STALL_NOT_SELECTED) return "";
    return arena_format(arena, " The stall that %s most (%s) goes from %s to %s.",
                        faster ? "shrinks" : "grows", stall_meaning(largest),
                        row_time_text(from, stall_time(from, largest), arena),
                        row_time_text(to, stall_time(to, largest), arena));
}

static bool differ_widely(double one, double other)
{
    return MAX(one, other) > 1.5 * MIN(one, other);
}

/* What other addresses do to as many accesses; NULL when they do little. */
static const char *pattern_cause(const Row *from, const Row *to, Arena *arena)
{
    const Traffic *before = &from->prediction.traffic, *after = &to->prediction.traffic;
    if (from->prediction.local_stores > 0 || to->prediction.local_stores > 0) return NULL;
    double sectors_before = before->global_load_sectors + before->l2_write_sectors;
    double sectors_after = after->global_load_sectors + after->l2_write_sectors;
    if (differ_widely(sectors_before, sectors_after))
        return arena_format(arena, "moves %s sectors of global memory instead of %s",
                            count_text(arena, sectors_after), count_text(arena, sectors_before));
    if (!differ_widely(before->shared_passes, after->shared_passes)) return NULL;
    return arena_format(arena, "takes %s passes over the banks of shared memory instead of %s",
                        count_text(arena, after->shared_passes), count_text(arena, before->shared_passes));
}

/* When the counts explain nothing. */
static const char *remaining_cause(const Row *from, const Row *to, Arena *arena)
{
    uint32_t before = from->step.demand.registers, after = to->step.demand.registers;
    const char *pattern = pattern_cause(from, to, arena);
    if (pattern) return pattern;
    if (digest_equal(from->code, to->code))
        return "runs the same code with other paths or addresses, or on another GPU or launch";
    if (to->variant.kind == VARIANT_SPLIT)
        return arena_format(
            arena, "orders its instructions for %u registers in the producers and %u in the consumers",
            to->variant.value, to->variant.consumer);
    if (before == after) return "has another order of instructions and choice of registers";
    return arena_format(arena, "orders its instructions for %u registers instead of %u", after, before);
}

const char *reason_for_change(const Row *from, const Row *to, Arena *arena)
{
    bool faster = to->prediction.time_us < from->prediction.time_us;
    Difference spills = spill_change(from, to, arena), memory = dram_change(from, to, arena);
    if (!memory.clause) memory = cache_change(from, to, arena);
    bool crowding = !spills.clause && memory.clause && memory.helps == faster &&
                    faster == (to->resident_warps < from->resident_warps);
    Difference changes[] = {occupancy_change(from, to, crowding, arena), spills, work_change(from, to, arena),
                            memory, serialising_change(from, to)};
    const char *causes = join_changes(changes, COUNT_OF(changes), faster, arena);
    const char *despite = join_changes(changes, COUNT_OF(changes), !faster, arena);
    if (!causes) causes = remaining_cause(from, to, arena);
    return arena_format(arena, "It %s%s%s.%s", causes, despite ? ", though it " : "", despite ? despite : "",
                        largest_stall_change(from, to, faster, arena));
}
