/* Results as JSON values, on which the CSV and the page are built. The caller releases each. */
#pragma once

#include <jansson.h>

#include "report/words.h"

enum { JSON_SCHEMA = 1, JSON_DIGITS = 10 };

/* Jansson's allocator is the host's to set, so a lack of memory shows only in what its calls return. Whatever
 * makes a value gives NULL then, which these notice. They take over the value. */
void json_check(int status);
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

/* A string that is printable UTF-8 whatever `text` holds, or null for NULL. */
json_t *json_text(const char *text);
json_t *json_texts(WordList texts);
/* Adds it and a newline to `out`, with the warnings, and releases it. */
void json_print(json_t *json, WordList warnings, Buffer *out);

/* These add it without a line break inside, and release it. The second starts a line of a list for it. */
void json_add_line(json_t *json, Buffer *out);
void json_add_item(json_t *item, bool is_first, Buffer *out);

void audit_json(const Audit *audit, WordList warnings, Buffer *out);
void audit_csv(const Audit *audit, Buffer *out);

json_t *worksheet_json(const struct Worksheet *worksheet);
json_t *marks_json(const struct Markbook *marks);
void marks_csv(const struct Markbook *marks, Buffer *out);

json_t *next_step_json(const OccupancyStep *step);
json_t *dim3_json(Dim3 dim);
json_t *assumption_list_json(const Assumptions *assumptions);
json_t *assumptions_json(const Row *row);
json_t *row_json(const Row *row);
json_t *sweep_json(const Sweep *sweep);
json_t *program_json(const struct ProgramReport *report);
json_t *program_diff_json(const struct ProgramDiff *diff);
json_t *machine_json(const Machine *machine);

/* docs/report.md lists the fields. */
json_t *timeline_json(const Timeline *timeline, const Program *program);
/* Each state's key, letter and meaning: "issued", then the stall reasons. */
json_t *timeline_legend_json(void);

/* Adds one cell that a spreadsheet will show as text, never run as a formula. */
void csv_add_text(Buffer *out, const char *text);
void csv_add_value(Buffer *out, const json_t *value);
/* The "kind" of each item of the list, each once, with spaces between. */
void csv_add_kinds(Buffer *out, const json_t *items);
