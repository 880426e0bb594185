/* The data of the page, a view for each sweep, put into its HTML. */
#include "report/page/page.h"

#include <assert.h>
#include <string.h>

#include "base/resource.h"

/* What the listings of all variants may take, which with their timelines keeps a page under 3 MB. */
enum { LISTING_BYTES = 1500000 };

/* Where a variant stands on the axis of caps: the default stands at its own count, and a split at that of its
 * consumers. */
static uint32_t cap_of(const Sweep *sweep, const Row *row)
{
    Variant variant = row->variant;
    uint32_t registers = row->resources.registers;
    CtaDemand threads = {.threads = (uint32_t)dim3_count(sweep->launch.cta)};
    for (uint32_t i = 0; i < row->pool.role_count; i++) registers = MAX(registers, row->pool.roles[i].most);
    if (variant.kind == VARIANT_SPLIT) return variant.consumer;
    if (variant.kind == VARIANT_DEFAULT) return registers;
    if (variant.kind == VARIANT_CAP) return MAX(variant.value, registers);
    return MAX(occupancy_register_limit(&sweep->machine, threads, variant.value), registers);
}

/* Warps on an SM for each register count from 1. */
static json_t *staircase_json(const Sweep *sweep)
{
    CtaDemand demand = launch_demand(&sweep->launch, &sweep->original);
    json_t *warps = json_array();
    for (demand.registers = 1; demand.registers <= sweep->machine.registers_max_per_thread;
         demand.registers++)
        json_push(warps, json_integer(occupancy_of(&sweep->machine, demand).warps_per_sm));
    return warps;
}

static json_t *sm_json(const Machine *machine)
{
    return json_pack("{si si si si}", "schedulers", (int)machine->sm_schedulers, "max_warps",
                     (int)machine->sm_max_warps, "registers", (int)machine->registers_per_sm, "reserved",
                     (int)machine->registers_reserved);
}

static void add_details(json_t *variant, const Explanation *details, size_t budget)
{
    json_put(variant, "listing", listing_json(details, budget));
    if (details->has_timeline)
        json_put(variant, "timeline", timeline_json(&details->timeline, &details->row->program));
}

/* A toy's times are drawn as cycles, with no band. */
static void count_in_cycles(json_t *variant, const Prediction *prediction)
{
    static const char *const TIMES[] = {"time_us", "time_low_us", "time_high_us"};
    for (size_t i = 0; i < COUNT_OF(TIMES); i++)
        json_put(variant, TIMES[i], json_real(prediction->time_us * prediction->clock_mhz));
    json_put(variant, "in_cycles", json_true());
}

/* The sweep's own JSON, with what the pictures need besides. */
json_t *page_view(const Sweep *sweep, const char *label, const double *measured_us)
{
    Arena arena = {0};
    json_t *view = sweep_json(sweep);
    json_put(view, "label", json_text(label));
    json_put(view, "staircase", staircase_json(sweep));
    bool is_toy = is_toy_clock(sweep->machine.chip_clock_mhz);
    json_put(view, "is_toy", json_boolean(is_toy));
    if (is_toy) json_put(view, "advice", json_array());
    for (size_t i = 0; i < sweep->row_count; i++) {
        json_t *variant = json_array_get(json_object_get(view, "variants"), i);
        json_put(variant, "cap", json_integer(cap_of(sweep, &sweep->rows[i])));
        if (sweep->rows[i].pool.role_count)
            json_put(variant, "pool_text", json_text(pool_sentence(&sweep->rows[i], &arena)));
        json_put(variant, "threads", json_integer(sweep->rows[i].step.demand.threads));
        json_put(variant, "sm", sm_json(&sweep->machine));
        if (is_toy && sweep->rows[i].status == ROW_OK) count_in_cycles(variant, &sweep->rows[i].prediction);
        if (measured_us && measured_us[i] > 0) json_put(variant, "measured_us", json_real(measured_us[i]));
        if (sweep->rows[i].details)
            add_details(variant, sweep->rows[i].details, LISTING_BYTES / sweep->page_parts);
    }
    arena_free(&arena);
    return view;
}

/* With no '<' in it, no name or source line can end the element that holds the data. */
static int add_escaped(const char *bytes, size_t size, void *html)
{
    for (const char *end = bytes + size, *bracket; bytes < end; bytes = bracket + 1) {
        bracket = memchr(bytes, '<', (size_t)(end - bytes));
        buffer_add(html, bytes, (size_t)((bracket ? bracket : end) - bytes));
        if (!bracket) break;
        buffer_puts(html, "\\u003c");
    }
    return 0;
}

static void page_html(const json_t *data, Buffer *html)
{
    static const char DATA_TAG[] = "<script id=\"data\" type=\"application/json\">";
    const char *page = resource_find("page.html")->text, *tag = strstr(page, DATA_TAG);
    assert(tag && "index.html has no element for the data");
    const char *rest = tag + strlen(DATA_TAG);
    buffer_add(html, page, (size_t)(rest - page));
    json_check(json_dump_callback(data, add_escaped, html, JSON_COMPACT | JSON_REAL_PRECISION(JSON_DIGITS)));
    buffer_puts(html, rest);
}

void page_with_overview(json_t *views, json_t *overview, const char *summary, WordList warnings, Buffer *out)
{
    json_t *data = json_pack("{si so so so so so}", "schema", JSON_SCHEMA, "summary", json_text(summary),
                             "warnings", json_texts(warnings), "states", timeline_legend_json(), "views",
                             views, "overview", overview);
    page_html(data, out);
    json_decref(data);
}

void page_of_views(json_t *views, const char *summary, WordList warnings, Buffer *out)
{
    page_with_overview(views, json_null(), summary, warnings, out);
}

static void set_verdict(json_t *view, const char *verdict, const char *why)
{
    json_put(view, "verdict", json_text(verdict));
    json_put(view, "why", json_text(why));
}

/* One variant has nothing to be chosen over, so its verdict is its time. */
static void judge_alone(json_t *view, const Row *row)
{
    Arena arena = {0};
    const char *name = row->name;
    if (row->status == ROW_OK)
        set_verdict(view, arena_format(&arena, "The %s build takes %s.", name, time_with_band(row, &arena)),
                    bottleneck_sentence(row, &arena));
    else
        set_verdict(view, arena_format(&arena, "The %s build has no time.", name), row->reason);
    arena_free(&arena);
}

json_t *sweep_view(const Sweep *sweep, const char *label)
{
    json_t *view = page_view(sweep, label, NULL);
    if (sweep->row_count == 1) judge_alone(view, sweep->rows);
    return view;
}

/* B's build joins the view of A's. */
static json_t *diff_view(const Diff *diff, Arena *arena)
{
    json_t *views[2], *builds = json_array();
    for (size_t side = 0; side < COUNT_OF(views); side++) {
        const Sweep *sweep = &diff->sweeps[side];
        views[side] = page_view(sweep, sweep->kernel, NULL);
        json_t *build = json_array_get(json_object_get(views[side], "variants"), 0);
        json_put(build, "name", json_text(arena_format(arena, "%c: %s", "AB"[side], sweep -> rows -> name)));
        json_put(build, "origin",
                 json_text(arena_format(arena, "%s in %s, on %s", sweep->kernel, sweep->path,
                                        sweep->machine.name)));
        json_push(builds, json_incref(build));
    }
    json_put(views[0], "variants", builds);
    json_put(views[0], "best", json_null());
    set_verdict(views[0], diff_verdict(diff, arena), diff_cause(diff, arena));
    json_put(views[0], "second_fill", json_text(diff_second_fill(diff, arena)));
    json_decref(views[1]);
    return views[0];
}

/* Gives the summary, or NULL. */
static const char *add_study_views(const Study *study, json_t *views, Arena *arena)
{
    for (size_t i = 0; i < study->count; i++) {
        const Sweep *sweep = &study->sweeps[i];
        const char *label = study->axes.count ? study_label(study, i, arena) : sweep->kernel;
        if (!sweep->error)
            json_push(views, study->is_ranking ? sweep_view(sweep, label) : page_view(sweep, label, NULL));
    }
    size_t fastest = study_fastest(study);
    if (study->count == 1 || fastest == study->count) return NULL;
    const char *summary =
        arena_format(arena, "Of %zu %s, %s is the fastest.", study->count,
                     study->is_ranking ? "inputs" : "settings", study_label(study, fastest, arena));
    size_t failed = study->count - json_array_size(views);
    return failed ? arena_format(arena, "%s Left out for an error: %zu.", summary, failed) : summary;
}

bool report_page(const Result *result, WordList warnings, Buffer *out)
{
    if (result->kind == RESULT_PROGRAM) program_page(result->program, warnings, out);
    if (result->kind == RESULT_PROGRAM_DIFF) program_diff_page(result->program_diff, warnings, out);
    if (result->kind == RESULT_PROGRAM || result->kind == RESULT_PROGRAM_DIFF) return true;
    size_t count;
    const Sweep *sweeps = result_sweeps(result, &count);
    if (!count) return false;
    Arena arena = {0};
    json_t *views = json_array();
    const char *summary = NULL;
    if (result->kind == RESULT_STUDY)
        summary = add_study_views(&result->study, views, &arena);
    else
        json_push(views, result->kind == RESULT_DIFF ? diff_view(&result->diff, &arena)
                                                     : sweep_view(sweeps, sweeps->kernel));
    bool has_views = json_array_size(views) > 0;
    if (has_views)
        page_of_views(views, summary, warnings, out);
    else
        json_decref(views);
    arena_free(&arena);
    return has_views;
}
