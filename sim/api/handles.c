/* Fills in options, and reads results. None of this may end the host when memory runs out. */
#include "api/handles.h"

#include <math.h>
#include <string.h>

#include "base/call.h"
#include "toolchain/tool.h"

const char *regsim_version(void)
{
    return REGSIM_VERSION;
}

void regsim_set_tool_path(const char *folders)
{
    tool_set_host_folders(folders);
}

regsim_options *regsim_options_new(void)
{
    return calloc(1, sizeof(regsim_options));
}

void regsim_options_free(regsim_options *options)
{
    for (GivenOption *given = options ? options->first : NULL, *next; given; given = next) {
        next = given->next;
        free(given);
    }
    free(options);
}

/* The name and the value are copied to just after the struct, each with a NUL. */
static void keep_given(regsim_options *options, GivenOption given)
{
    if (!options) return;
    const char *name = given.name ? given.name : "";
    size_t name_size = strlen(name) + 1;
    GivenOption *kept =
        given.size < PTRDIFF_MAX / 2 ? calloc(1, sizeof *kept + name_size + given.size + 1) : NULL;
    options->ran_out_of_memory |= !kept;
    if (!kept) return;
    char *room = (char *)(kept + 1);
    *kept = given;
    kept->name = memcpy(room, name, name_size);
    if (given.value) kept->value = memcpy(room + name_size, given.value, given.size);
    *(options->last ? &options->last->next : &options->first) = kept;
    options->last = kept;
}

void regsim_options_add(regsim_options *options, const char *name, const char *value)
{
    keep_given(options, (GivenOption){NULL, GIVEN_OPTION, name, value, value ? strlen(value) : 0});
}

void regsim_options_add_path(regsim_options *options, const char *path)
{
    keep_given(options, (GivenOption){NULL, GIVEN_PATH, path, NULL, 0});
}

void regsim_options_add_bytes(regsim_options *options, const char *name, const void *bytes, size_t size)
{
    keep_given(options, (GivenOption){NULL, GIVEN_BYTES, name, bytes ? bytes : "", bytes ? size : 0});
}

void regsim_options_on_progress(regsim_options *options, regsim_progress_callback *callback, void *context)
{
    if (!options) return;
    options->progress = callback;
    options->progress_context = context;
}

void regsim_options_on_cancel(regsim_options *options, regsim_cancel_callback *callback, void *context)
{
    if (!options) return;
    options->cancel = callback;
    options->cancel_context = context;
}

void regsim_result_free(regsim_result *result)
{
    if (!result) return;
    result_free(&result->value);
    diag_free(&result->diag);
    free(result);
}

regsim_status regsim_result_status(const regsim_result *result)
{
    return result ? result->status : REGSIM_OUT_OF_MEMORY;
}

const char *regsim_result_error(const regsim_result *result)
{
    if (regsim_result_status(result) == REGSIM_OK) return NULL;
    return result && result->diag.message ? result->diag.message : "out of memory";
}

const char *regsim_result_warning(const regsim_result *result, size_t index)
{
    return result && index < result->diag.warnings.count ? result->diag.warnings.items[index] : NULL;
}

typedef struct {
    const regsim_result *result;
    regsim_format format;
    char *text;
} Rendering;

static bool render_into(const regsim_result *result, regsim_format format, Buffer *out)
{
    switch (format) {
    case REGSIM_TEXT: return report_text(&result->value, result->style, out);
    case REGSIM_JSON: return report_json(&result->value, warnings_of(&result->diag), out);
    case REGSIM_CSV: return report_csv(&result->value, out);
    case REGSIM_SARIF: return report_sarif(&result->value, warnings_of(&result->diag), out);
    case REGSIM_BASELINE: return report_baseline(&result->value, out);
    case REGSIM_HTML: return report_page(&result->value, warnings_of(&result->diag), out);
    }
    return false;
}

static void render(void *data, Diag *diag)
{
    (void)diag;
    Rendering *rendering = data;
    Buffer text = {0};
    buffer_puts(&text, "");
    if (render_into(rendering->result, rendering->format, &text))
        rendering->text = text.data;
    else
        buffer_free(&text);
}

char *regsim_result_report(const regsim_result *result, regsim_format format)
{
    Rendering rendering = {result, format, NULL};
    Diag diag = {0};
    if (result) call_run(NULL, render, &rendering, &diag);
    diag_free(&diag);
    return rendering.text;
}

void regsim_report_free(char *report)
{
    free(report);
}

size_t regsim_result_sweep_count(const regsim_result *result)
{
    size_t count = 0;
    if (result) result_sweeps(&result->value, &count);
    return count;
}

/* NULL past the last. */
static const Sweep *sweep_at(const regsim_result *result, size_t index)
{
    size_t count = 0;
    const Sweep *sweeps = result ? result_sweeps(&result->value, &count) : NULL;
    return index < count ? &sweeps[index] : NULL;
}

const char *regsim_result_sweep_error(const regsim_result *result, size_t sweep)
{
    const Sweep *found = sweep_at(result, sweep);
    return found ? found->error : NULL;
}

size_t regsim_result_fastest(const regsim_result *result)
{
    Study all = {0};
    if (result) all.sweeps = (Sweep *)result_sweeps(&result->value, &all.count);
    return study_fastest(&all);
}

/* A regsim_variant is a Row. */
static const regsim_variant *as_variant(const Row *row)
{
    return (const regsim_variant *)row;
}

static const Row *as_row(const regsim_variant *variant)
{
    return (const Row *)variant;
}

const regsim_variant *regsim_result_variant(const regsim_result *result, size_t sweep, size_t index)
{
    const Sweep *found = sweep_at(result, sweep);
    return found && index < found->row_count ? as_variant(&found->rows[index]) : NULL;
}

const regsim_variant *regsim_result_best(const regsim_result *result, size_t sweep)
{
    const Sweep *found = sweep_at(result, sweep);
    return found ? as_variant(found->best) : NULL;
}

const regsim_variant *regsim_result_recommended(const regsim_result *result, size_t sweep)
{
    const Sweep *found = sweep_at(result, sweep);
    if (!found || found->error) return NULL;
    return as_variant(sweep_keeps_default(found) ? found->baseline : found->best);
}

const char *regsim_variant_name(const regsim_variant *variant)
{
    return as_row(variant)->name;
}

const char *regsim_variant_reason(const regsim_variant *variant)
{
    return as_row(variant)->reason;
}

unsigned regsim_variant_registers(const regsim_variant *variant)
{
    return as_row(variant)->resources.registers;
}

unsigned regsim_variant_blocks_per_sm(const regsim_variant *variant)
{
    return as_row(variant)->step.occupancy.ctas_per_sm;
}

double regsim_variant_time_us(const regsim_variant *variant)
{
    return as_row(variant)->status == ROW_OK ? as_row(variant)->prediction.time_us : NAN;
}

double regsim_variant_time_low_us(const regsim_variant *variant)
{
    return as_row(variant)->status == ROW_OK ? as_row(variant)->time_low_us : NAN;
}

double regsim_variant_time_high_us(const regsim_variant *variant)
{
    return as_row(variant)->status == ROW_OK ? as_row(variant)->time_high_us : NAN;
}

const char *regsim_variant_assumption_kind(const regsim_variant *variant, size_t index)
{
    const Assumptions *assumptions = &as_row(variant)->assumptions;
    return index < assumptions->count ? assumptions->items[index].kind : NULL;
}

const char *regsim_variant_assumption_text(const regsim_variant *variant, size_t index)
{
    const Assumptions *assumptions = &as_row(variant)->assumptions;
    return index < assumptions->count ? assumptions->items[index].text : NULL;
}
