/* Carries one build's census over to the others. Its CTAs are grouped by their work, one of each group is
 * counted again in the other build, and the group is scaled by the ratio: a separate ratio estimator
 * (Cochran, 1977). Builds then also share their sampling error, which so cancels in a speed-up. */
#include <math.h>
#include <string.h>

#include "engine/grid/grid.h"

enum { WORK_GROUPS = 12 };
static const double WIDEST_GROUP = 4;     /* its heaviest CTA over its lightest */
static const double GLANCED_SPREAD = 1.5; /* at a glance, a count serves groups up to this much heavier too */
static const double MOST_DISAGREEMENT = 0.1; /* between the groups' ratios, on average over the work */

typedef struct {
    size_t end; /* in `by_work` */
    double insts;
    const CtaRange *typical;
    double *visits; /* that one's */
} WorkGroup;

struct GridGuide {
    Census census;
    Diag assumed;
    uint32_t block_count;
    const CtaRange **by_work;
    VEC(WorkGroup) groups;
    Sharing sharing;
    bool has_sharing;
};

static int compare_work(const void *a, const void *b)
{
    const CtaRange *left = *(const CtaRange *const *)a, *right = *(const CtaRange *const *)b;
    if (left->insts != right->insts) return left->insts > right->insts ? 1 : -1;
    return (left > right) - (left < right);
}

static double insts_of(const CtaRange *range)
{
    return (double)range->count * range->insts;
}

static WorkGroup next_group(const GridGuide *guide, size_t first, double most_insts)
{
    WorkGroup group = {.end = first};
    do {
        group.insts += insts_of(guide->by_work[group.end++]);
    } while (group.end < guide->census.ranges.count && group.insts < most_insts &&
             guide->by_work[group.end]->insts <= WIDEST_GROUP * guide->by_work[first]->insts);
    double passed = 0;
    do {
        passed += insts_of(group.typical = guide->by_work[first++]);
    } while (first < group.end && passed < group.insts / 2);
    return group;
}

static bool form_groups(GridGuide *guide, const Trace *trace)
{
    const Census *census = &guide->census;
    guide->by_work = xcalloc(census->ranges.count, sizeof *guide->by_work);
    for (size_t i = 0; i < census->ranges.count; i++) guide->by_work[i] = &census->ranges.items[i];
    qsort(guide->by_work, census->ranges.count, sizeof *guide->by_work, compare_work);
    double total = census->mean_insts * (double)dim3_count(trace->launch.grid);
    for (size_t first = 0; first < census->ranges.count;) {
        WorkGroup group = next_group(guide, first, total / WORK_GROUPS);
        CtaCount count = census_request(census, group.visits = xcalloc(guide->block_count, sizeof(double)));
        VEC_PUSH(&guide->groups, group);
        if (!census_count(trace, group.typical->sample, &count, &(CtaRange){0}, &guide->assumed))
            return false;
        first = group.end;
    }
    return true;
}

GridGuide *grid_guide_new(const Machine *machine, const Trace *trace)
{
    GridGuide *guide = xcalloc(1, sizeof *guide);
    guide->block_count = trace->program->block_count;
    if (census_take(machine, trace, &(PredictOptions){.effort = 1}, &guide->census, &guide->assumed) &&
        form_groups(guide, trace))
        return guide;
    grid_guide_free(guide);
    return NULL;
}

void grid_guide_add_sharing(GridGuide *guide, const Machine *machine, const Trace *trace)
{
    Survey survey = {.machine = machine,
                     .trace = trace,
                     .options.effort = 1,
                     .occupancy = occupancy_of(machine, trace_cta_demand(trace)),
                     .census = guide->census};
    Diag ignored = {0};
    guide->has_sharing = survey.occupancy.ctas_per_sm && grid_estimate_sharing(&survey, &ignored);
    guide->sharing = survey.sharing;
    diag_free(&ignored);
}

const Sharing *grid_guide_sharing(const GridGuide *guide)
{
    return guide && guide->has_sharing ? &guide->sharing : NULL;
}

void grid_guide_free(GridGuide *guide)
{
    if (!guide) return;
    for (size_t i = 0; i < guide->groups.count; i++) free(guide->groups.items[i].visits);
    VEC_FREE(&guide->groups);
    free(guide->by_work);
    sharing_free(&guide->sharing);
    diag_free(&guide->assumed);
    census_free(&guide->census);
    free(guide);
}

/* Sets each group's ratio, and whether the builds visit the same basic blocks, so that the guide's visits
 * hold as they are. */
static bool scale_groups(const Trace *trace, const GridGuide *guide, bool is_glance, Census *census,
                         double *ratios, bool *has_same_blocks)
{
    uint32_t block_count = trace->program->block_count;
    double *visits = xcalloc(block_count, sizeof *visits), ctas = (double)dim3_count(trace->launch.grid);
    Diag ignored = {0};
    *has_same_blocks = block_count == guide->block_count;
    size_t done = 0;
    const CtaRange *typical = NULL;
    CtaRange counted = {0};
    for (size_t next = 0; done < guide->groups.count; done++) {
        const WorkGroup *group = &guide->groups.items[done];
        if (!is_glance || !typical || group->typical->insts > GLANCED_SPREAD * typical->insts) {
            typical = group->typical;
            CtaCount count = census_request(&guide->census, visits);
            count.prices = census->prices;
            if (!census_count(trace, typical->sample, &count, &counted, &ignored)) break;
            *has_same_blocks =
                *has_same_blocks && memcmp(visits, group->visits, block_count * sizeof *visits) == 0;
        }
        double typical_insts = MAX(typical->insts, 1);
        ratios[done] = counted.insts / typical_insts;
        for (uint32_t i = 0; i < block_count; i++)
            census->visits[i] += visits[i] * group->insts / typical_insts / ctas;
        for (; next < group->end; next++) {
            CtaRange *range = &census->ranges.items[guide->by_work[next] - guide->census.ranges.items];
            range->insts *= ratios[done];
            range->span *= counted.span / MAX(typical->span, 1);
        }
    }
    diag_free(&ignored);
    free(visits);
    return done == guide->groups.count;
}

static bool ratios_agree(const GridGuide *guide, const double *ratios)
{
    double before = 0, after = 0, disagreement = 0;
    for (size_t i = 0; i < guide->groups.count; i++)
        before += guide->groups.items[i].insts, after += ratios[i] * guide->groups.items[i].insts;
    for (size_t i = 0; i < guide->groups.count; i++)
        disagreement += fabs(ratios[i] - after / before) * guide->groups.items[i].insts;
    return disagreement <= MOST_DISAGREEMENT * after;
}

bool census_follow(const Trace *trace, const GridGuide *guide, bool is_glance, Census *census, Diag *diag)
{
    if (!guide) return false;
    const Program *program = trace->program;
    const Census *known = &guide->census;
    double *ratios = xcalloc(guide->groups.count, sizeof *ratios);
    for (size_t i = 0; i < known->ranges.count; i++) VEC_PUSH(&census->ranges, known->ranges.items[i]);
    bool has_same_blocks, agrees = scale_groups(trace, guide, is_glance, census, ratios, &has_same_blocks) &&
                                   ratios_agree(guide, ratios);
    free(ratios);
    if (!agrees) {
        census->ranges.count = 0;
        memset(census->visits, 0, program->block_count * sizeof *census->visits);
        return false;
    }
    if (has_same_blocks) memcpy(census->visits, known->visits, program->block_count * sizeof *census->visits);
    for (uint32_t i = 0; i < program->block_count; i++)
        census->mean_insts += census->visits[i] * program->blocks[i].count;
    census->is_sampled = known->is_sampled;
    census->sample_after = known->sample_after;
    census->trust_after = known->trust_after;
    diag_copy_warnings(diag, &guide->assumed);
    return true;
}
