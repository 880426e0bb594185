/* For a glance: paths that end each warp after its first instructions. Unlike shortening, this needs nothing
 * of the loops. Warps that wait for each other by count may then deadlock, which fails the glance. */
#include "engine/grid/grid.h"

typedef struct {
    CtaStream stream;
    CtaStream *whole;
    const HeadPaths *heads;
    double insts[MAX_CTA_WARPS];
} HeadStream;

static Step next_in_head(CtaStream *stream, unsigned warp, Visit *visit, Diag *diag)
{
    HeadStream *head = (HeadStream *)stream;
    if (head->insts[warp] >= head->heads->warp_insts) return STEP_END;
    Step step = head->whole->next(head->whole, warp, visit, diag);
    if (step == STEP_VISIT)
        head->insts[warp] += visit->weight * head->heads->whole->program->blocks[visit->block].count;
    return step;
}

static void close_head(CtaStream *stream)
{
    HeadStream *head = (HeadStream *)stream;
    head->whole->close(head->whole);
    free(head);
}

static CtaStream *open_head(const PathSource *source, uint64_t cta, Shortening shortening, Diag *diag)
{
    const HeadPaths *heads = (const HeadPaths *)source;
    CtaStream *whole = heads->whole->paths->open(heads->whole->paths, cta, shortening, diag);
    if (!whole) return NULL;
    HeadStream *head = xcalloc(1, sizeof *head);
    *head = (HeadStream){.stream = {next_in_head, close_head}, .whole = whole, .heads = heads};
    return &head->stream;
}

const Trace *grid_cut_to_heads(const Trace *whole, double cta_insts, HeadPaths *heads)
{
    *heads = (HeadPaths){.source = {.open = open_head},
                         .whole = whole,
                         .cut = *whole,
                         .warp_insts = cta_insts / launch_warps_per_cta(&whole->launch)};
    heads->cut.paths = &heads->source;
    return &heads->cut;
}
