/* A whole program's sentences and its table, which the text and the page share. */
#include <math.h>
#include <string.h>

#include "report/program_words.h"

const char *kernel_place(const Sweep *sweep, Arena *arena)
{
    return sweep->source_file ? arena_format(arena, "%s:%u", sweep->source_file, sweep->source_line) : NULL;
}

const char *entry_label(const ProgramEntry *entry, Arena *arena)
{
    return numbered_kernel_name(entry->kernel, entry->number, arena);
}

static bool was_compared(const ProgramEntry *entry)
{
    return entry->is_swept && entry->sweep->row_count > 1;
}

const char *program_verdict(const ProgramReport *report, Arena *arena)
{
    size_t changes = 0, compared = 0;
    for (size_t i = 0; i < report->count; i++) {
        changes += report->entries[i].has_advice;
        compared += was_compared(&report->entries[i]);
    }
    const char *total = arena_format(
        arena, "The kernels%s take %s in all (likely %s to %s).",
        report->timed_count < report->count ? " that have a time" : "", time_text(arena, report->total_us),
        time_text(arena, report->total_low_us), time_text(arena, report->total_high_us));
    if (!compared) return arena_format(arena, "%s No other build was tried.", total);
    if (!changes)
        return arena_format(arena, "%s Leave them as they are: no other build is clearly faster.", total);
    return arena_format(arena, "%s With the advice for %s they take %s, which is %s as fast.", total,
                        counted(arena, (double)changes, "kernel"), time_text(arena, report->total_best_us),
                        ratio_text(arena, report->total_us / report->total_best_us));
}

const char *program_measured(const ProgramReport *report, Arena *arena)
{
    if (!(report->measured_us > 0)) return NULL;
    const char *timed = arena_format(arena, "On the %s they took %s", report->device,
                                     time_text(arena, report->measured_timed_us));
    bool are_short = (double)report->launches * report->machine.chip_kernel_launch_us > report->total_us / 4;
    const char *gaps =
        are_short ? " That leaves out the gaps between launches, which the predictions include." : "";
    if (report->timed_count == report->count) return arena_format(arena, "%s.%s", timed, gaps);
    return arena_format(arena, "%s, and those with no predicted time %s more.%s", timed,
                        time_text(arena, report->measured_us - report->measured_timed_us), gaps);
}

const char *entry_gain(const ProgramReport *report, const ProgramEntry *entry, Arena *arena)
{
    if (entry->has_advice)
        return arena_format(arena, "Use %s: over all its launches that saves %s, or %s of the kernels' time.",
                            entry->build, time_text(arena, entry->gain_us),
                            percent_text(arena, entry->gain_us / report->total_us));
    if (!entry->is_swept) return "It takes too little of the time to be swept with the rest.";
    const Sweep *sweep = entry->sweep;
    if (strcmp(entry->build, sweep->worth_changing ? sweep->best->name : "default") == 0) return NULL;
    return arena_format(arena,
                        "This launch alone is best with %s, but all the kernel's launches together with %s.",
                        sweep->worth_changing ? sweep->best->name : "the default", entry->build);
}

static const char *sides_text(Dim3 dim, Arena *arena)
{
    return dim.z > 1   ? arena_format(arena, "%ux%ux%u", dim.x, dim.y, dim.z)
           : dim.y > 1 ? arena_format(arena, "%ux%u", dim.x, dim.y)
                       : arena_format(arena, "%u", dim.x);
}

static const char *time_or_dash(double microseconds, Arena *arena)
{
    return microseconds > 0 ? time_text(arena, microseconds) : "-";
}

static const char *advice_cell(const ProgramEntry *entry, Arena *arena)
{
    if (!entry->sweep) return "no time";
    if (strcmp(entry->build, "default") == 0) return was_compared(entry) ? "keep" : "-";
    return arena_format(arena, "%s %s", entry->build,
                        ratio_text(arena, entry->total_us / entry->total_best_us));
}

static OverviewRow entry_row(const ProgramEntry *entry, bool is_part, Arena *arena)
{
    return (OverviewRow){
        {arena_format(arena, "%zu", entry->number),
         arena_format(arena, "%s%s", is_part ? "- " : "", brief_kernel_name(entry->kernel, arena)),
         arena_format(arena, "%s, %s", sides_text(entry->launch.grid, arena),
                      sides_text(entry->launch.cta, arena)),
         count_text(arena, (double)entry->count), entry->sweep ? percent_text(arena, entry->share) : "-",
         time_or_dash(entry->total_us, arena), time_or_dash(entry->measured_us, arena),
         advice_cell(entry, arena)},
        entry,
        entry->total_best_us < entry->total_us,
        is_part};
}

static OverviewRow total_row(const ProgramKernel *kernel, Arena *arena)
{
    ProgramEntry sum = *kernel->entries[0];
    sum.count = kernel->count;
    sum.share = kernel->share;
    sum.total_us = kernel->total_us;
    sum.total_best_us = kernel->total_best_us;
    sum.measured_us = kernel->measured_us;
    OverviewRow row = entry_row(&sum, false, arena);
    size_t timed = 0;
    for (size_t i = 0; i < kernel->entry_count; i++) timed += kernel->entries[i]->sweep != NULL;
    bool is_partial = timed && timed < kernel->entry_count;
    row.cells[0] = is_partial ? "timed" : "all";
    row.cells[SHAPE_COLUMN] = counted(arena, (double)(is_partial ? timed : kernel->entry_count), "shape");
    row.entry = NULL;
    return row;
}

/* A kernel with several shapes has a row for them all, above theirs. */
Overview program_overview(const ProgramReport *report, Arena *arena)
{
    bool is_measured = report->measured_us > 0;
    Overview overview = {.columns = {{"#", .is_number = true},
                                     {"kernel", .is_name = true},
                                     {"grid, block", .is_optional = true},
                                     {"count", .is_number = true},
                                     {"share", .is_number = true},
                                     {"time", .is_number = true},
                                     {is_measured ? "measured" : NULL, .is_number = true},
                                     {.title = "build"}},
                         .rows = ARENA_NEW(arena, OverviewRow, report->count + report->kernel_count)};
    for (const ProgramKernel *kernel = report->kernels; kernel < report->kernels + report->kernel_count;
         kernel++) {
        bool has_total = kernel->entry_count > 1;
        if (has_total) overview.rows[overview.count++] = total_row(kernel, arena);
        for (size_t i = 0; i < kernel->entry_count; i++)
            overview.rows[overview.count++] = entry_row(kernel->entries[i], has_total, arena);
    }
    return overview;
}

const char *program_diff_verdict(const ProgramDiff *diff, Arena *arena)
{
    const char *a = time_text(arena, diff->total_us[0]), *b = time_text(arena, diff->total_us[1]);
    const char *size = percent_text(arena, fabs(diff->slowdown)),
               *direction = diff->slowdown > 0 ? "more" : "less";
    const char *rest = diff->left_out_count
                           ? arena_format(arena, " That leaves out %s with no time.",
                                          counted(arena, (double)diff->left_out_count, "kernel"))
                           : "";
    if (diff->doubted)
        return arena_format(
            arena,
            "No verdict: %s is incomplete, and B has %s launches against A's %s. They take %s "
            "against %s.%s",
            diff->doubted == diff->sides ? "A" : "B", count_text(arena, (double)diff->sides[1].launches),
            count_text(arena, (double)diff->sides[0].launches), b, a, rest);
    if (diff->slowdown == 0)
        return arena_format(arena, "The kernels of A and B take the same time, %s.%s", a, rest);
    if (fabs(diff->slowdown) > diff->margin)
        return arena_format(arena, "B is %s: its kernels take %s against %s, or %s %s time.%s",
                            diff->slowdown > 0 ? "slower" : "faster", b, a, size, direction, rest);
    return arena_format(
        arena, "No clear change: B's kernels take %s against %s, or %s %s time, within the error of %s.%s", b,
        a, size, direction, percent_text(arena, diff->margin), rest);
}

/* "32" or "32 to 40" */
static const char *both_figures(uint64_t a, uint64_t b, Arena *arena)
{
    const char *first = a ? count_text(arena, (double)a) : "-";
    return a == b ? first : arena_format(arena, "%s to %s", first, b ? count_text(arena, (double)b) : "-");
}

static uint32_t registers_of(const ProgramEntry *entry)
{
    return entry ? entry->sweep->rows->resources.registers : 0;
}

static const char *change_cell(const KernelChange *change, Arena *arena)
{
    if (change->is_left_out) return "no time";
    if (!change->count[0] || !change->count[1]) return change->count[0] ? "gone" : "new";
    double share = change->total_us[1] / change->total_us[0] - 1;
    return share == 0 ? "same"
                      : arena_format(arena, "%s%s", share > 0 ? "+" : "-", percent_text(arena, fabs(share)));
}

Overview program_diff_overview(const ProgramDiff *diff, Arena *arena)
{
    bool is_measured = diff->sides[0].measured_us > 0 && diff->sides[1].measured_us > 0;
    Overview overview = {.columns = {{"kernel", .is_name = true},
                                     {"count", .is_number = true},
                                     {"regs", .is_number = true},
                                     {"A", .is_number = true},
                                     {"B", .is_number = true},
                                     {"change", .is_number = true},
                                     {is_measured ? "measured" : NULL, .is_optional = true}},
                         .rows = ARENA_NEW(arena, OverviewRow, diff->kernels.count),
                         .count = diff->kernels.count};
    for (size_t i = 0; i < overview.count; i++) {
        const KernelChange *change = &diff->kernels.items[i];
        overview.rows[i] = (OverviewRow){
            {brief_kernel_name(change->kernel, arena),
             both_figures(change->count[0], change->count[1], arena),
             both_figures(registers_of(change->longest[0]), registers_of(change->longest[1]), arena),
             time_or_dash(change->total_us[0], arena), time_or_dash(change->total_us[1], arena),
             change_cell(change, arena),
             arena_format(arena, "%s to %s", time_or_dash(change->measured_us[0], arena),
                          time_or_dash(change->measured_us[1], arena))},
            change->longest[change->longest[1] != NULL],
            !change->is_left_out && change->total_us[0] != change->total_us[1],
            false};
    }
    return overview;
}
