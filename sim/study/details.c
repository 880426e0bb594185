/* Gathers the listings and timelines that the HTML page shows, for as many rows as it has room for. */
#include <math.h>

#include "study/pipeline.h"

/* With the listings' own budget, these keep a page under 3 MB. */
enum { TIMELINE_BYTES = 600000, MOST_DETAILS = 48 };
enum { FEWEST_CYCLES = 100, MOST_CYCLES = 2000, BYTES_PER_ISSUE = 16 };

typedef struct {
    const Pipeline *pipeline;
    Row *shown;    /* gains the details */
    size_t holder; /* the row that has its code: itself, or a default that is not on the page */
} DetailJob;

static Cycle affordable_cycles(const Sweep *sweep, const Row *row)
{
    double cycle_bytes = row->step.occupancy.warps_per_sm + BYTES_PER_ISSUE * sweep->machine.sm_schedulers;
    Cycle affordable = (Cycle)(TIMELINE_BYTES / cycle_bytes / (double)sweep->page_parts);
    return MAX(FEWEST_CYCLES, MIN(affordable, MOST_CYCLES));
}

static bool add_detail(void *jobs, size_t index, Diag *diag)
{
    const DetailJob *job = (const DetailJob *)jobs + index;
    const Pipeline *pipeline = job->pipeline;
    const Row *row = &pipeline->sweep->rows[job->holder];
    job->shown->details = explain_code(pipeline->subject, row, diag);
    return row->status != ROW_OK || explanation_add_timeline(pipeline, job->shown->details,
                                                             affordable_cycles(pipeline->sweep, row), diag);
}

/* The default comes first, then the faster a build the sooner. */
static double detail_rank(const DetailJob *job)
{
    const Sweep *sweep = job->pipeline->sweep;
    const Row *row = &sweep->rows[job->holder];
    if (row == sweep->baseline) return 0;
    return row->status == ROW_OK ? row->prediction.time_us : HUGE_VAL;
}

static int by_detail_rank(const void *left, const void *right)
{
    const DetailJob *a = left, *b = right;
    if (detail_rank(a) != detail_rank(b)) return detail_rank(a) < detail_rank(b) ? -1 : 1;
    return (a->holder > b->holder) - (a->holder < b->holder);
}

bool pipeline_add_details(const Pipeline *pipeline, Diag *diag)
{
    Sweep *sweep = pipeline->sweep;
    DetailJob *jobs = xcalloc(sweep->row_count, sizeof *jobs);
    size_t count = 0, page_sweeps = pipeline->request->page_sweeps;
    for (size_t i = 0; i < sweep->row_count; i++) {
        Row *row = &sweep->rows[i];
        size_t holder = row->same_as ? (size_t)(row->same_as - sweep->rows) : i;
        if (row_is_built(row) && (holder == i || holder >= sweep->row_count))
            jobs[count++] = (DetailJob){pipeline, row, holder};
    }
    qsort(jobs, count, sizeof *jobs, by_detail_rank);
    count = MIN(count, MOST_DETAILS / page_sweeps);
    sweep->page_parts = count * page_sweeps;
    /* Several jobs can name one row, so its code is read before they start. */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) ok = pipeline_read_code(pipeline, jobs[i].holder, diag);
    ok = ok && batch_run(pipeline->request->workers, "drawing", count, add_detail, jobs, diag);
    free(jobs);
    return ok;
}
