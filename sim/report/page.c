#include "report/page.h"

#include <math.h>

#include "base/file.h"
#include "report/json.h"
#include "report/page_code.h"
#include "report/page_html.h"
#include "report/sentences.h"
#include "report/text.h"
#include "report/timeline.h"

/* What the details of all variants may take, which keeps a page under 3 MB. */
enum { CODE_BYTES = 1500000, TIMELINE_BYTES = 600000, MOST_DETAILS = 48 };
enum { FEWEST_CYCLES = 100, MOST_CYCLES = 2000, BYTES_PER_ISSUE = 16 };

typedef struct {
    const Sweep *sweep;
    Row *row;
    json_t *variant; /* gains the detail */
} DetailJob;

typedef struct {
    VEC(DetailJob) jobs;
    size_t sharers; /* details on the whole page */
    CycleRange cycles;
} Details;

static CycleRange cycles_to_show(const Details *details, const DetailJob *job)
{
    if (details->cycles.until) return details->cycles;
    const Machine *machine = &job->sweep->machine;
    double cycle_bytes = job->row->step.occupancy.warps_per_sm + BYTES_PER_ISSUE * machine->sm_schedulers;
    Cycle affordable = (Cycle)(TIMELINE_BYTES / cycle_bytes / (double)details->sharers);
    return timeline_choose_cycles(job->sweep, job->row, MAX(FEWEST_CYCLES, MIN(affordable, MOST_CYCLES)));
}

static bool add_detail(void *context, size_t index, Diag *diag)
{
    const Details *details = context;
    const DetailJob *job = &details->jobs.items[index];
    const Subject *subject = job->sweep->subject;
    json_object_set_new(job->variant, "listing", code_json(subject, job->row, CODE_BYTES / details->sharers));
    if (job->row->status != ROW_OK) return true;
    Timeline timeline;
    bool ok = timeline_record(job->sweep, job->row, cycles_to_show(details, job), &timeline, diag);
    if (ok)
        json_object_set_new(job->variant, "timeline", timeline_json(&timeline, &job->row->candidate.program));
    timeline_free(&timeline);
    return ok;
}

/* The default comes first, then the faster a build the sooner. */
static double detail_rank(const DetailJob *job)
{
    if (job->row == job->sweep->baseline) return 0;
    return job->row->status == ROW_OK ? job->row->prediction.time_us : HUGE_VAL;
}

static int compare_jobs(const void *left, const void *right)
{
    const DetailJob *a = left, *b = right;
    if (detail_rank(a) != detail_rank(b)) return detail_rank(a) < detail_rank(b) ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* `variants` holds the JSON of the sweep's rows. The sweep has one of `shares` equal parts of the page. */
static bool add_details(const Page *page, Sweep *sweep, json_t *variants, size_t shares, Diag *diag)
{
    Details details = {.cycles = page->cycles};
    for (size_t i = 0; i < sweep->row_count; i++) {
        Row *row = &sweep->rows[i];
        if (row->status == ROW_CANNOT_BUILD) continue;
        /* The twin of a row may be a default that was not asked for, and so is not on the page. */
        size_t holder = row->same_as ? (size_t)(row->same_as - sweep->rows) : i;
        if (holder == i || holder >= sweep->row_count)
            VEC_PUSH(&details.jobs, (DetailJob){sweep, &sweep->rows[holder], json_array_get(variants, i)});
    }
    if (details.jobs.count) qsort(details.jobs.items, details.jobs.count, sizeof(DetailJob), compare_jobs);
    size_t count = MIN(details.jobs.count, MOST_DETAILS / shares);
    details.sharers = count * shares;
    /* Several jobs can name one row, so its code is read before they start. */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = candidate_read(&details.jobs.items[i].row->candidate, sweep->subject, diag);
    ok = ok && batch_run(sweep->workers, "drawing", count, add_detail, &details, diag);
    VEC_FREE(&details.jobs);
    return ok;
}

/* Where a variant stands on the axis of caps: the default stands at its own count. */
static uint32_t cap_of(const Sweep *sweep, const Row *row)
{
    Variant variant = row->candidate.variant;
    uint32_t registers = row->candidate.build.resources.registers;
    BlockDemand threads = {.threads = (uint32_t)dim3_count(sweep->subject->launch.block)};
    if (variant.kind == VARIANT_DEFAULT) return registers;
    if (variant.kind == VARIANT_CAP) return MAX(variant.value, registers);
    return MAX(occupancy_register_limit(&sweep->machine, threads, variant.value), registers);
}

/* Warps on an SM for each register count from 1. */
static json_t *staircase_json(const Sweep *sweep)
{
    BlockDemand demand = subject_demand(sweep->subject, &sweep->subject->original->resources);
    json_t *warps = json_array();
    for (demand.registers = 1; demand.registers <= sweep->machine.registers_max_per_thread;
         demand.registers++)
        json_array_append_new(warps, json_integer(occupancy_of(&sweep->machine, demand).warps_per_sm));
    return warps;
}

static json_t *sm_json(const Machine *machine)
{
    return json_pack("{si si si si}", "schedulers", (int)machine->sm_schedulers, "max_warps",
                     (int)machine->sm_max_warps, "registers", (int)machine->registers_per_sm, "reserved",
                     (int)machine->registers_reserved);
}

/* The sweep's own JSON, with what the pictures need besides. */
static json_t *view_json(const Sweep *sweep, const char *label, const double *measured_us)
{
    json_t *view = sweep_json(sweep);
    json_object_set_new(view, "label", json_text(label));
    json_object_set_new(view, "staircase", staircase_json(sweep));
    for (size_t i = 0; i < sweep->row_count; i++) {
        json_t *variant = json_array_get(json_object_get(view, "variants"), i);
        json_object_set_new(variant, "cap", json_integer(cap_of(sweep, &sweep->rows[i])));
        json_object_set_new(variant, "threads", json_integer(sweep->rows[i].step.demand.threads));
        json_object_set_new(variant, "sm", sm_json(&sweep->machine));
        if (measured_us && measured_us[i] > 0)
            json_object_set_new(variant, "measured_us", json_real(measured_us[i]));
    }
    return view;
}

Page page_new(size_t planned_views)
{
    return (Page){.views = json_array(), .planned_views = MAX(planned_views, 1)};
}

bool page_add_sweep(Page *page, const char *label, Sweep *sweep, const double *measured_us, Diag *diag)
{
    json_t *view = view_json(sweep, label, measured_us);
    json_array_append_new(page->views, view);
    return add_details(page, sweep, json_object_get(view, "variants"), page->planned_views, diag);
}

bool page_write(const Page *page, const char *summary, const char *path, Diag *diag)
{
    json_t *warnings = json_array();
    for (size_t i = 0; i < diag->warnings.count; i++)
        json_array_append_new(warnings, json_text(diag->warnings.items[i]));
    json_t *data = json_pack("{si so so so sO}", "schema", JSON_SCHEMA, "summary", json_text(summary),
                             "warnings", warnings, "states", timeline_legend_json(), "views", page->views);
    Buffer html = {0};
    page_html(data, &html);
    bool ok = file_write(path, html.data, html.size, diag);
    buffer_free(&html);
    json_decref(data);
    return ok;
}

void page_free(Page *page)
{
    json_decref(page->views);
}

static void set_verdict(json_t *view, const char *verdict, const char *why)
{
    json_object_set_new(view, "verdict", json_text(verdict));
    json_object_set_new(view, "why", json_text(why));
}

/* One variant has nothing to be chosen over, so its verdict is its time. */
static void judge_alone(json_t *view, const Row *row)
{
    Arena arena = {0};
    const char *name = row_name(row, &arena);
    if (row->status == ROW_OK)
        set_verdict(view, arena_format(&arena, "The %s build takes %s.", name, time_with_band(row, &arena)),
                    bottleneck_sentence(row, &arena));
    else
        set_verdict(view, arena_format(&arena, "The %s build has no time.", name), row->reason);
    arena_free(&arena);
}

bool sweep_page(Sweep *sweep, CycleRange cycles, const char *path, Diag *diag)
{
    Page page = page_new(1);
    page.cycles = cycles;
    bool ok = page_add_sweep(&page, sweep->subject->name, sweep, NULL, diag);
    if (sweep->row_count == 1) judge_alone(json_array_get(page.views, 0), sweep->rows);
    ok = ok && page_write(&page, NULL, path, diag);
    page_free(&page);
    return ok;
}

/* B's build joins the view of A's. */
static void merge_sides(Page *page, const Diff *diff)
{
    Arena arena = {0};
    json_t *view = json_array_get(page->views, 0), *builds = json_array();
    for (size_t side = 0; side < COUNT_OF(diff->sweeps); side++) {
        const Sweep *sweep = &diff->sweeps[side];
        json_t *build = json_array_get(json_object_get(json_array_get(page->views, side), "variants"), 0);
        const char *name = row_name(sweep->rows, &arena);
        json_object_set_new(build, "name", json_text(arena_format(&arena, "%c: %s", "AB"[side], name)));
        json_object_set_new(build, "origin",
                            json_text(arena_format(&arena, "%s in %s, on %s", sweep->subject->name,
                                                   sweep->subject->request.path, sweep->machine.name)));
        json_array_append(builds, build);
    }
    json_object_set_new(view, "variants", builds);
    json_object_set_new(view, "best", json_null());
    set_verdict(view, diff_verdict(diff, &arena), diff_cause(diff, &arena));
    json_array_remove(page->views, 1);
    arena_free(&arena);
}

bool diff_page(Diff *diff, const char *path, Diag *diag)
{
    Page page = page_new(COUNT_OF(diff->sweeps));
    bool ok = true;
    for (size_t side = 0; ok && side < COUNT_OF(diff->sweeps); side++)
        ok = page_add_sweep(&page, diff->subjects[side]->name, &diff->sweeps[side], NULL, diag);
    if (ok) merge_sides(&page, diff);
    ok = ok && page_write(&page, NULL, path, diag);
    page_free(&page);
    return ok;
}

bool study_page(const Study *study, const char *path, Diag *diag)
{
    Arena arena = {0};
    Page page = page_new(study->count);
    for (size_t i = 0; i < study->count; i++) {
        const Sweep *sweep = &study->sweeps[i];
        const char *label = study->axis_count ? study_label(study, i, &arena) : sweep->subject->name;
        json_array_append_new(page.views, view_json(sweep, label, NULL));
    }
    size_t fastest = study_fastest(study);
    const char *summary = study->count > 1 && fastest < study->count
                              ? arena_format(&arena, "Of %zu settings, %s is the fastest.", study->count,
                                             study_label(study, fastest, &arena))
                              : NULL;
    bool ok = page_write(&page, summary, path, diag);
    page_free(&page);
    arena_free(&arena);
    return ok;
}
