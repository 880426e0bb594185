/* docs/recording.md lists the fields. */
#include "report/data/data.h"
#include "report/program_words.h"

static json_t *time_or_null(double microseconds)
{
    return microseconds > 0 ? json_real(microseconds) : json_null();
}

static json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *entry_json(const ProgramEntry *entry)
{
    const Sweep *sweep = entry->sweep;
    json_t *json = sweep ? sweep_json(sweep) : json_object();
    json_put(json, "number", count_json(entry->number));
    json_put(json, "count", count_json(entry->count));
    json_put(json, "kept", count_json(entry->kept_count));
    json_put(json, "share", json_real(entry->share));
    json_put(json, "total_us", time_or_null(entry->total_us));
    json_put(json, "total_best_us", time_or_null(entry->total_best_us));
    json_put(json, "measured_us", time_or_null(entry->measured_us));
    json_put(json, "build", json_text(entry->build));
    json_put(json, "reason", json_text(entry->reason));
    json_put(json, "assumptions", assumption_list_json(sweep ? &entry->assumptions : &(Assumptions){0}));
    if (sweep) {
        json_put(json, "swept_launch", count_json(entry->swept_launch));
        json_put(json, "file", json_text(sweep->source_file));
        json_put(json, "line", sweep->source_file ? count_json(sweep->source_line) : json_null());
        return json;
    }
    json_put(json, "kernel", json_text(entry->kernel));
    json_put(json, "symbol", json_text(entry->symbol));
    json_put(json, "grid", dim3_json(entry->launch.grid));
    json_put(json, "block", dim3_json(entry->launch.cta));
    json_put(json, "variants", json_array());
    return json;
}

static json_t *kernel_total_json(const ProgramKernel *kernel)
{
    const ProgramEntry *longest = kernel->entries[0];
    json_t *json = json_object(), *numbers = json_array();
    json_put(json, "kernel", json_text(longest->kernel));
    json_put(json, "symbol", json_text(longest->symbol));
    json_put(json, "numbers", numbers);
    for (size_t i = 0; i < kernel->entry_count; i++)
        json_push(numbers, count_json(kernel->entries[i]->number));
    json_put(json, "count", count_json(kernel->count));
    json_put(json, "share", json_real(kernel->share));
    json_put(json, "total_us", time_or_null(kernel->total_us));
    json_put(json, "total_best_us", time_or_null(kernel->total_best_us));
    json_put(json, "measured_us", time_or_null(kernel->measured_us));
    json_put(json, "build", json_text(longest->build));
    return json;
}

json_t *program_json(const ProgramReport *report)
{
    Arena arena = {0};
    json_t *json = json_pack("{si}", "schema", JSON_SCHEMA), *kernels = json_array(),
           *launches = json_array();
    json_put(json, "input", json_text(report->path));
    json_put(json, "command", json_text(report->command));
    json_put(json, "gpu", json_text(report->machine.name));
    json_put(json, "validated", json_boolean(report->machine.validated));
    json_put(json, "measured_on", json_text(report->device));
    json_put(json, "total_us", json_real(report->total_us));
    json_put(json, "total_low_us", json_real(report->total_low_us));
    json_put(json, "total_high_us", json_real(report->total_high_us));
    json_put(json, "total_best_us", json_real(report->total_best_us));
    json_put(json, "total_measured_us", time_or_null(report->measured_us));
    json_put(json, "verdict", json_text(program_verdict(report, &arena)));
    json_put(json, "assumptions", assumption_list_json(&report->assumptions));
    json_put(json, "kernels", kernels);
    for (size_t i = 0; i < report->kernel_count; i++)
        json_push(kernels, kernel_total_json(&report->kernels[i]));
    json_put(json, "launches", launches);
    for (size_t i = 0; i < report->count; i++) json_push(launches, entry_json(&report->entries[i]));
    arena_free(&arena);
    return json;
}

static json_t *change_json(const KernelChange *change)
{
    json_t *json = json_object();
    json_put(json, "kernel", json_text(change->kernel));
    json_put(json, "compared", json_boolean(!change->is_left_out));
    for (int side = 0; side < 2; side++)
        json_put(json, side ? "b" : "a",
                 json_pack("{so so so}", "count", count_json(change->count[side]), "total_us",
                           time_or_null(change->total_us[side]), "measured_us",
                           time_or_null(change->measured_us[side])));
    return json;
}

json_t *program_diff_json(const ProgramDiff *diff)
{
    Arena arena = {0};
    json_t *json = json_pack("{si}", "schema", JSON_SCHEMA), *kernels = json_array();
    json_put(json, "slowdown_pct", json_real(100 * diff->slowdown));
    json_put(json, "ratio_error", json_real(diff->margin));
    json_put(json, "verdict", json_text(program_diff_verdict(diff, &arena)));
    json_put(json, "kernels", kernels);
    for (size_t i = 0; i < diff->kernels.count; i++) json_push(kernels, change_json(&diff->kernels.items[i]));
    json_put(json, "a", program_json(&diff->sides[0]));
    json_put(json, "b", program_json(&diff->sides[1]));
    arena_free(&arena);
    return json;
}
