#include <string.h>

#include "report/data/data.h"

/* Members of the JSON of a sweep, then of a variant. */
static const char *const SWEEP_COLUMNS[] = {"kernel", "gpu", "validated", "allocator", "grid", "block"};
static const char *const ROW_COLUMNS[] = {
    "status",           "code",         "regs",          "stack_bytes",  "spill_store_bytes",
    "spill_load_bytes", "smem_bytes",   "blocks_per_sm", "warps_per_sm", "limiter",
    "time_us",          "time_low_us",  "time_high_us",  "speedup",      "warp_insts",
    "local_loads",      "local_stores", "bottleneck",    "reason"};

static bool is_number(const char *text)
{
    char *end;
    strtod(text, &end);
    return end != text && !*end && text[strspn(text, "+-0123456789.eE")] == '\0';
}

void csv_add_text(Buffer *out, const char *text)
{
    Buffer safe = {0};
    char first = text[strspn(text, " \t\n")];
    if (first && strchr("=+-@", first) && !is_number(text)) buffer_puts(&safe, "'");
    buffer_add_printable(&safe, text, strlen(text));
    bool quoted = strpbrk(safe.data, ",;\"\n\t") != NULL;
    if (quoted) buffer_puts(out, "\"");
    for (const char *at = safe.data; *at; at++) {
        if (*at == '"') buffer_puts(out, "\"");
        buffer_add(out, *at == '\n' ? " " : at, 1);
    }
    if (quoted) buffer_puts(out, "\"");
    buffer_free(&safe);
}

void csv_add_value(Buffer *out, const json_t *value)
{
    if (json_is_string(value)) csv_add_text(out, json_string_value(value));
    if (json_is_boolean(value)) buffer_puts(out, json_is_true(value) ? "true" : "false");
    if (json_is_integer(value)) buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value)) buffer_printf(out, "%.6g", json_real_value(value));
    size_t sides = json_array_size(value);
    while (sides > 1 && json_integer_value(json_array_get(value, sides - 1)) == 1) sides--;
    for (size_t i = 0; i < sides; i++)
        buffer_printf(out, "%s%" JSON_INTEGER_FORMAT, i ? "x" : "",
                      json_integer_value(json_array_get(value, i)));
}

static bool has_own_column(const char *axis)
{
    return strcasecmp(axis, "gpu") != 0 && strcasecmp(axis, "block") != 0;
}

static void add_header(WordList axes, Buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(SWEEP_COLUMNS); i++) buffer_printf(out, "%s,", SWEEP_COLUMNS[i]);
    for (size_t axis = 0; axis < axes.count; axis++) {
        if (!has_own_column(axes.items[axis])) continue;
        csv_add_text(out, axes.items[axis]);
        buffer_puts(out, ",");
    }
    buffer_puts(out, "variant");
    for (size_t i = 0; i < COUNT_OF(ROW_COLUMNS); i++) buffer_printf(out, ",%s", ROW_COLUMNS[i]);
    buffer_puts(out, ",assumptions,screened\n");
}

void csv_add_kinds(Buffer *out, const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *kind = json_object_get(json_array_get(items, i), "kind");
        size_t first = 0;
        while (!json_equal(json_object_get(json_array_get(items, first), "kind"), kind)) first++;
        if (first == i) buffer_printf(out, "%s%s", i ? " " : "", json_string_value(kind));
    }
}

static void add_point(WordList axes, const char *const *setting, const json_t *sweep, const json_t *row,
                      Buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(SWEEP_COLUMNS); i++) {
        csv_add_value(out, json_object_get(sweep, SWEEP_COLUMNS[i]));
        buffer_puts(out, ",");
    }
    for (size_t axis = 0; axis < axes.count; axis++) {
        if (!has_own_column(axes.items[axis])) continue;
        csv_add_text(out, setting[axis]);
        buffer_puts(out, ",");
    }
    csv_add_value(out, json_object_get(row, "name"));
    for (size_t i = 0; i < COUNT_OF(ROW_COLUMNS); i++) {
        buffer_puts(out, ",");
        csv_add_value(out, json_object_get(row, ROW_COLUMNS[i]));
    }
    buffer_puts(out, ",");
    csv_add_kinds(out, json_object_get(row, "assumptions"));
    buffer_puts(out, ",");
    csv_add_value(out, json_object_get(row, "screened"));
    buffer_puts(out, "\n");
}

bool report_csv(const Result *result, Buffer *out)
{
    if (result->kind == RESULT_MARKS) {
        marks_csv(result->marks, out);
        return true;
    }
    if (result->kind == RESULT_AUDIT) {
        audit_csv(result->audit, out);
        return true;
    }
    size_t count;
    const Sweep *sweeps = result_sweeps(result, &count);
    if (!count) return false;
    bool is_study = result->kind == RESULT_STUDY;
    WordList axes = is_study ? result->study.axes : (WordList){0};
    if (!is_study || !result->study.is_later_shard) add_header(axes, out);
    for (size_t i = 0; i < count; i++) {
        json_t *sweep = sweep_json(&sweeps[i]), *rows = json_object_get(sweep, "variants");
        if (sweeps[i].error)
            json_push(rows, json_pack("{ss so}", "status", "failed", "reason", json_text(sweeps[i].error)));
        for (size_t row = 0; row < json_array_size(rows); row++)
            add_point(axes, sweeps[i].setting, sweep, json_array_get(rows, row), out);
        json_decref(sweep);
    }
    return true;
}
