/* Sweeps a whole recording: times every kept launch, sweeps the entries that matter, and then chooses one
 * build for each kernel, which has to serve all its shapes and data. */
#include "study/program.h"

#include <inttypes.h>
#include <math.h>

#include "base/call.h"
#include "base/names.h"
#include "model/card_names.h"
#include "study/pipeline.h"

/* Past this many entries, those in the last hundredth of the time get their default build only. */
enum { ALWAYS_SWEPT = 12 };
static const double SWEPT_SHARE = 0.99;
/* Kept launches whose times lie this close show that the others would too. */
static const double AGREEING_SPREAD = 0.05;
static const double AGREEING_WORK = 1.25; /* as a ratio of instructions */
static const double AGREEING_TIME = 2;    /* and of a measured time to a predicted one */
#define SIDE_BY_SIDE_BYTES (2ULL << 30)   /* of the launches that are loaded at once */

typedef struct {
    ProgramEntry entry;
    const LaunchGroup *group;
    const KeptLaunch *heaviest;
    Sweep sweep;
    Diag diag;
} EntryWork;

typedef struct {
    Request request; /* for one launch, less the launch */
    Variant base;    /* the build that the program is taken to have */
    ProgramRecording recording;
    ProgramReport *report;
    VEC(EntryWork) entries;
} ProgramWork;

static bool sweep_kept(const Request *like, const ProgramWork *work, const LaunchGroup *group,
                       const KeptLaunch *kept, Sweep *sweep, Diag *diag)
{
    Request request = *like;
    request.recorded = (RecordedLaunch){&work->recording, group, kept};
    return sweep_run(&request, sweep, diag);
}

/* Fails unless that build has a time. */
static bool time_kept(const ProgramWork *work, const LaunchGroup *group, const KeptLaunch *kept,
                      Variant variant, Sweep *sweep, Diag *diag)
{
    Request request = work->request;
    request.variants = &variant;
    request.variant_count = 1;
    request.suggest = false;
    request.page_sweeps = 0;
    request.workers = (Workers){0};
    return sweep_kept(&request, work, group, kept, sweep, diag) &&
           (sweep->rows->status == ROW_OK || diag_fail(diag, "%s", sweep->rows->reason));
}

static void confess_sampling(const LaunchGroup *group, double shortest, double longest, Diag *diag)
{
    uint64_t launches = group->counts.launches;
    double spread = longest / shortest - 1;
    double work = group->assumed_work ? group->executed_work / group->assumed_work : 1;
    if (MAX(work, 1 / work) > AGREEING_WORK)
        diag_assume(
            diag, "sampled-launches", MAX(work, 1 / work) - 1,
            "its %" PRIu64 " launches executed %.3g times as many instructions as the %zu that were kept "
            "suggest, so its time and share may be wrong by as much; assuming that each other launch is "
            "like a kept one",
            launches, work, group->kept.count);
    else if (launches > 1 && group->kept.count == 1)
        diag_assume(diag, "sampled-launches", group->counts.unlike ? 0.25 : 0,
                    "only one launch of a shape was kept; assuming that the others%s take as long, or keep "
                    "more with record's --keep and --max-size",
                    group->counts.unlike ? ", though their parameters differ," : "");
    else if (launches > group->kept.count && spread > AGREEING_SPREAD)
        diag_assume(diag, "sampled-launches", MIN(spread / 2, 0.5),
                    "the %zu launches that were kept of %" PRIu64
                    " differ in time by a factor of %.2f; assuming "
                    "that each other one is like the last before it, or keep more with record's --keep and "
                    "--max-size",
                    group->kept.count, launches, 1 + spread);
}

/* A measured time leaves out the gap between launches, which a predicted one has. */
static void compare_with_gpu(const ProgramWork *work, const ProgramEntry *entry, Diag *diag)
{
    const Machine *machine = &work->request.machine;
    if (!(entry->measured_us > 0) || !work->recording.device || work->base.kind != VARIANT_DEFAULT ||
        !card_name_means(work->recording.device, machine->name, machine->description))
        return;
    double gaps = (double)entry->count * machine->chip_kernel_launch_us;
    bool is_longer = entry->measured_us > AGREEING_TIME * entry->total_us;
    if (is_longer || entry->measured_us + gaps < entry->total_us / AGREEING_TIME)
        diag_assume(diag, "unlike-gpu", 0,
                    "the GPU took %s as long as predicted, so its share and any advice for it are in doubt",
                    is_longer ? "over twice" : "under half");
}

static void widen_band(ProgramEntry *entry, const Assumptions *assumptions)
{
    for (size_t i = 0; i < assumptions->count; i++) {
        double factor = 1 + assumptions->items[i].doubt;
        entry->total_low_us /= factor;
        entry->total_high_us *= factor;
    }
    assumptions_add(&entry->assumptions, assumptions);
}

static bool is_timed(const EntryWork *one)
{
    return !one->diag.message;
}

static void count_as_earlier(KeptLaunch *kept, KeptLaunch *earlier, Diag *diag)
{
    earlier->counts.launches += kept->counts.launches;
    kept->counts.launches = 0;
    diag_assume(
        diag, "sampled-launches", 0.25,
        "later launches cannot run on the data that the recording has of them; assuming that they are "
        "like the last one that can");
}

static bool time_entry(const ProgramWork *work, EntryWork *one)
{
    const LaunchGroup *group = one->group;
    ProgramEntry *entry = &one->entry;
    if (!group->kept.count) return diag_fail(&one->diag, "it was " LEFT_OUT_REASON);
    double shortest = INFINITY, longest = 0, heaviest = -1, time = 0, low = 0, high = 0;
    KeptLaunch *last_timed = NULL;
    Diag assumed = {0};
    for (KeptLaunch *kept = group->kept.items; kept < group->kept.items + group->kept.count; kept++) {
        Sweep sweep = {0};
        Diag own = {0};
        bool has_time = time_kept(work, group, kept, work->base, &sweep, &own);
        bool borrows = !has_time && last_timed && kept_launch_lacks_data(kept);
        if (!borrows) diag_merge(&one->diag, &own);
        diag_free(&own);
        const Row *row = sweep.rows;
        if (has_time) {
            last_timed = kept;
            time = row->prediction.time_us;
            low = row->time_low_us;
            high = row->time_high_us;
        }
        double count = (double)kept->counts.launches;
        entry->total_us += count * time;
        entry->total_low_us += count * low;
        entry->total_high_us += count * high;
        if (!has_time) {
            sweep_free(&sweep);
            if (!borrows) break;
            count_as_earlier(kept, last_timed, &assumed);
            continue;
        }
        assumptions_add(&entry->assumptions, &row->assumptions);
        shortest = MIN(shortest, time);
        longest = MAX(longest, time);
        bool is_heaviest = count * time > heaviest;
        sweep_free(is_heaviest ? &one->sweep : &sweep);
        if (!is_heaviest) continue;
        heaviest = count * time;
        one->heaviest = kept;
        one->sweep = sweep;
    }
    if (is_timed(one)) {
        confess_sampling(group, shortest, longest, &assumed);
        compare_with_gpu(work, entry, &assumed);
        widen_band(entry, &assumed.assumptions);
        diag_merge(&one->diag, &assumed);
    }
    diag_free(&assumed);
    return is_timed(one);
}

/* One kernel that cannot be timed does not stop the rest. */
static bool time_next_entry(void *context, size_t index, Diag *diag)
{
    const ProgramWork *work = context;
    EntryWork *one = &work->entries.items[index];
    if (!time_entry(work, one)) one->entry.total_us = one->entry.total_low_us = one->entry.total_high_us = 0;
    return call_continues(diag);
}

static int longest_first(const void *left, const void *right)
{
    const ProgramEntry *a = &((const EntryWork *)left)->entry, *b = &((const EntryWork *)right)->entry;
    if (a->total_us != b->total_us) return a->total_us < b->total_us ? 1 : -1;
    if (a->measured_us != b->measured_us) return a->measured_us < b->measured_us ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

static void list_entries(ProgramWork *work)
{
    Arena *arena = &work->report->arena;
    for (size_t i = 0; i < work->recording.groups.count; i++) {
        const LaunchGroup *group = &work->recording.groups.items[i];
        const Counts *counts = &group->counts;
        double each_us = counts->timed ? (double)counts->nanoseconds / 1e3 / (double)counts->timed : 0;
        ProgramEntry entry = {.number = i + 1,
                              .kernel = short_kernel_name(group->name, arena),
                              .symbol = arena_strdup(arena, group->symbol),
                              .launch = group->shape,
                              .count = counts->launches,
                              .kept_count = group->kept.count,
                              .measured_us = each_us * (double)counts->launches};
        VEC_PUSH(&work->entries, (EntryWork){.entry = entry, .group = group});
    }
}

static bool time_entries(ProgramWork *work, Diag *diag)
{
    Workers workers = work->request.workers;
    uint64_t room = SIDE_BY_SIDE_BYTES / MAX(work->recording.largest_launch_bytes, 1);
    workers.jobs = (unsigned)MIN(workers.jobs, room);
    if (!batch_run(workers, "timing kernels", work->entries.count, time_next_entry, work, diag)) return false;
    qsort(work->entries.items, work->entries.count, sizeof(EntryWork), longest_first);
    ProgramReport *report = work->report;
    for (const EntryWork *one = work->entries.items; one < work->entries.items + work->entries.count; one++) {
        report->timed_count += is_timed(one);
        report->total_us += one->entry.total_us;
    }
    if (report->timed_count) return true;
    const EntryWork *first = work->entries.items;
    diag_merge(diag, &first->diag);
    diag_add_context(diag, "no kernel of %s can be timed; %.200s", report->path, first->entry.kernel);
    return false;
}

static bool sweep_entries(ProgramWork *work, Diag *diag)
{
    const ProgramReport *report = work->report;
    size_t count = 0;
    for (double covered = 0;
         count < report->timed_count && (count < ALWAYS_SWEPT || covered < SWEPT_SHARE * report->total_us);
         count++)
        covered += work->entries.items[count].entry.total_us;
    Request request = work->request;
    request.page_sweeps *= count;
    request.workers.progress = NULL;
    for (size_t i = 0; i < count && call_continues(diag); i++) {
        workers_report(work->request.workers, "sweeping kernels", i, count);
        EntryWork *one = &work->entries.items[i];
        Sweep sweep = {0};
        Diag own = {0};
        one->entry.is_swept = sweep_kept(&request, work, one->group, one->heaviest, &sweep, &own);
        diag_copy_warnings(&one->diag, &own);
        if (!one->entry.is_swept)
            diag_warn(&one->diag, "its other builds are left out: %s", diag_message(&own));
        sweep_free(one->entry.is_swept ? &one->sweep : &sweep);
        if (one->entry.is_swept) one->sweep = sweep;
        diag_free(&own);
    }
    return call_continues(diag);
}

static bool is_same_kernel(const EntryWork *one, const EntryWork *other)
{
    return strcmp(one->group->symbol, other->group->symbol) == 0 &&
           strcmp(one->group->code, other->group->code) == 0;
}

/* Infinite if some launch cannot run so. Launch bounds, which all but a plain cap need, fix the block's size.
 */
static double time_with_build(const ProgramWork *work, const EntryWork *one, const EntryWork *proposer)
{
    Variant variant = proposer->sweep.best->variant;
    bool is_bounded = variant.kind != VARIANT_CAP || variant.spill_to_shared;
    if (is_bounded &&
        launch_warps_per_cta(&one->entry.launch) != launch_warps_per_cta(&proposer->entry.launch))
        return INFINITY;
    double total = 0;
    for (size_t i = 0; i < one->group->kept.count && isfinite(total); i++) {
        const KeptLaunch *kept = &one->group->kept.items[i];
        if (!kept->counts.launches) continue;
        Sweep sweep = {0};
        Diag unheard = {0};
        bool is_known = one == proposer && kept == one->heaviest;
        const Row *row = is_known                                                       ? one->sweep.best
                         : time_kept(work, one->group, kept, variant, &sweep, &unheard) ? sweep.rows
                                                                                        : NULL;
        total += row ? (double)kept->counts.launches * row->prediction.time_us : INFINITY;
        sweep_free(&sweep);
        diag_free(&unheard);
    }
    return total;
}

static bool proposes_change(const EntryWork *one)
{
    const Sweep *sweep = &one->sweep;
    return one->entry.is_swept && sweep->worth_changing &&
           !(sweep->suggestion_count && sweep->suggestions[0].check == CHECK_FAILED);
}

typedef VEC(EntryWork *) KernelShapes;

static bool was_proposed_before(const KernelShapes *shapes, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (proposes_change(shapes->items[i]) &&
            strcmp(shapes->items[i]->sweep.best->name, shapes->items[index]->sweep.best->name) == 0)
            return true;
    return false;
}

/* Each shape's own winner is tried on all the others. The best must still beat the default clearly. */
static void choose_build(const ProgramWork *work, const KernelShapes *shapes)
{
    double *times = xcalloc(shapes->count, sizeof *times), total = 0, best_total = INFINITY;
    for (size_t i = 0; i < shapes->count; i++) total += shapes->items[i]->entry.total_us;
    for (size_t i = 0; i < shapes->count; i++) {
        EntryWork *proposer = shapes->items[i];
        if (!proposes_change(proposer) || was_proposed_before(shapes, i)) continue;
        double sum = 0;
        for (size_t k = 0; k < shapes->count && isfinite(sum); k++)
            sum += times[k] = time_with_build(work, shapes->items[k], proposer);
        if (sum >= best_total || total / sum <= 1 + gain_margin(&proposer->sweep, proposer->sweep.best))
            continue;
        best_total = sum;
        for (size_t k = 0; k < shapes->count; k++) {
            ProgramEntry *entry = &shapes->items[k]->entry;
            entry->build = proposer->sweep.best->name;
            entry->total_best_us = times[k];
            entry->has_advice = k == i;
            entry->gain_us = k == i ? total - sum : 0;
        }
    }
    free(times);
}

static bool choose_builds(const ProgramWork *work, Diag *diag)
{
    EntryWork *entries = work->entries.items;
    size_t count = work->report->timed_count;
    for (size_t i = 0; i < count && call_continues(diag); i++) {
        if (entries[i].entry.build) continue;
        workers_report(work->request.workers, "checking the advice", i, count);
        KernelShapes shapes = {0};
        for (EntryWork *one = &entries[i]; one < entries + count; one++) {
            if (!is_same_kernel(one, &entries[i])) continue;
            one->entry.build = "default";
            one->entry.total_best_us = one->entry.total_us;
            VEC_PUSH(&shapes, one);
        }
        choose_build(work, &shapes);
        VEC_FREE(&shapes);
    }
    return call_continues(diag);
}

static bool has_warning(const EntryWork *one, const char *text)
{
    return words_contain((WordList){(const char *const *)one->diag.warnings.items, one->diag.warnings.count},
                         text);
}

/* Each text once, after the first kernel that has it. */
static void gather_warnings(const ProgramWork *work, Diag *diag)
{
    const EntryWork *entries = work->entries.items, *end = entries + work->report->timed_count;
    NameTable told = {0};
    Arena arena = {0};
    for (const EntryWork *one = entries; one < end; one++) {
        for (size_t i = 0; i < one->diag.warnings.count; i++) {
            const char *text = one->diag.warnings.items[i];
            if (name_find(&told, text, strlen(text)) != NAME_ABSENT) continue;
            name_add(&told, text);
            size_t others = 0;
            for (const EntryWork *other = one + 1; other < end; other++) others += has_warning(other, text);
            diag_warn(diag, "%s%s: %s", numbered_kernel_name(one->entry.kernel, one->entry.number, &arena),
                      others ? arena_format(&arena, " and %zu more", others) : "", text);
        }
    }
    name_table_free(&told);
    arena_free(&arena);
}

static int longest_kernel_first(const void *left, const void *right)
{
    const ProgramKernel *a = left, *b = right;
    if (a->total_us != b->total_us) return a->total_us < b->total_us ? 1 : -1;
    return (a->entries[0] > b->entries[0]) - (a->entries[0] < b->entries[0]);
}

/* The report's entries are in the order of the work's. */
static void add_up_kernels(const ProgramWork *work)
{
    ProgramReport *report = work->report;
    const EntryWork *entries = work->entries.items;
    const ProgramEntry **next = ARENA_NEW(&report->arena, const ProgramEntry *, report->count);
    bool *is_taken = ARENA_NEW(&report->arena, bool, report->count);
    report->kernels = ARENA_NEW(&report->arena, ProgramKernel, report->count);
    for (size_t i = 0; i < report->count; i++) {
        if (is_taken[i]) continue;
        ProgramKernel *kernel = &report->kernels[report->kernel_count++];
        kernel->entries = next;
        for (size_t k = i; k < report->count; k++) {
            if (!is_same_kernel(&entries[i], &entries[k])) continue;
            const ProgramEntry *entry = *next++ = &report->entries[k];
            is_taken[k] = true;
            kernel->entry_count++;
            if (!entry->sweep && kernel->entries[0]->sweep) continue;
            kernel->count += entry->count;
            kernel->total_us += entry->total_us;
            kernel->total_best_us += entry->total_best_us;
            kernel->measured_us += entry->measured_us;
            kernel->share += entry->share;
        }
    }
    qsort(report->kernels, report->kernel_count, sizeof *report->kernels, longest_kernel_first);
}

/* Moves the entries and their sweeps into the report. */
static void fill_report(ProgramWork *work, Diag *diag)
{
    ProgramReport *report = work->report;
    report->entries = ARENA_NEW(&report->arena, ProgramEntry, work->entries.count);
    report->sweeps = ARENA_NEW(&report->arena, Sweep, report->timed_count);
    for (; report->count < work->entries.count; report->count++) {
        EntryWork *one = &work->entries.items[report->count];
        ProgramEntry *entry = &report->entries[report->count];
        *entry = one->entry;
        one->entry.assumptions = (Assumptions){0};
        report->launches += entry->count;
        report->measured_us += entry->measured_us;
        if (!is_timed(one)) {
            entry->reason = arena_strdup(&report->arena, diag_message(&one->diag));
            continue;
        }
        report->sweeps[report->count] = one->sweep;
        one->sweep = (Sweep){0};
        entry->sweep = &report->sweeps[report->count];
        entry->swept_launch = (size_t)(one->heaviest - one->group->kept.items) + 1;
        entry->share = entry->total_us / report->total_us;
        report->measured_timed_us += entry->measured_us;
        report->total_low_us += entry->total_low_us;
        report->total_high_us += entry->total_high_us;
        report->total_best_us += entry->total_best_us;
    }
    if (report->timed_count < report->count)
        diag_assume(diag, "untimed-kernels", 0,
                    "the totals leave out what has no time: %zu of the %zu entries",
                    report->count - report->timed_count, report->count);
}

static bool open_recording(ProgramWork *work, const Request *request, Diag *diag)
{
    const LaunchFlags *flags = &request->launch;
    ProgramRecording *recording = &work->recording;
    ProgramReport *report = work->report;
    if (flags->grid.x || flags->cta.x || flags->cluster.x || flags->has_shared || flags->arguments.count)
        return diag_fail(
            diag, "%s is a recording, which has its own launches; to change one, choose it with --kernel",
            request->file.name);
    workers_report(request->workers, "reading", 0, 0);
    if (!recording_read(request->file.name, recording, diag) || !recording_check_launches(recording, diag))
        return false;
    report->path = arena_strdup(&report->arena, recording->folder);
    report->command = arena_strdup(&report->arena, recording->command);
    report->device = recording->is_real ? arena_strdup(&report->arena, recording->device) : NULL;
    report->machine = request->machine;
    report->is_incomplete = recording->is_incomplete;
    list_entries(work);
    return true;
}

bool program_run(const Request *request, bool sweeps, ProgramReport *report, Diag *diag)
{
    ProgramWork work = {.request = *request, .base = {.kind = VARIANT_DEFAULT}, .report = report};
    if (!sweeps && request->variant_count) work.base = request->variants[0];
    Diag whole = {0}, of_entries = {0};
    bool ok = open_recording(&work, request, &whole) && time_entries(&work, &whole) &&
              (!sweeps || sweep_entries(&work, &whole)) && choose_builds(&work, &whole);
    if (ok) {
        gather_warnings(&work, &of_entries);
        fill_report(&work, &whole);
        add_up_kernels(&work);
        assumptions_add(&report->assumptions, &whole.assumptions);
    }
    diag_merge(diag, &of_entries);
    diag_merge(diag, &whole);
    diag_free(&of_entries);
    diag_free(&whole);
    for (EntryWork *one = work.entries.items; one != work.entries.items + work.entries.count; one++) {
        assumptions_free(&one->entry.assumptions);
        sweep_free(&one->sweep);
        diag_free(&one->diag);
    }
    VEC_FREE(&work.entries);
    recording_free(&work.recording);
    return ok;
}
