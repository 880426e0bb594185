/* Results as JSON. docs/command-line.md lists the fields. The caller releases each with json_decref. */
#pragma once

#include <jansson.h>

#include "study/diff.h"
#include "study/explain.h"
#include "study/inventory.h"
#include "study/study.h"

enum { JSON_SCHEMA = 1, JSON_DIGITS = 10 };

/* A string that is printable UTF-8 whatever `text` holds, or null for NULL. */
json_t *json_text(const char *text);
/* Adds it and a newline to `out`, with the warnings of `diag`, and releases it. */
void json_print(json_t *json, const Diag *diag, Buffer *out);

json_t *dim3_json(Dim3 dim);
json_t *row_json(const Row *row);
json_t *sweep_json(const Sweep *sweep);
/* A sweep of one variant, which gains the explanation's fields. `explanation` may be NULL. */
json_t *run_json(const Sweep *sweep, const Explanation *explanation);
json_t *study_json(const Study *study);
json_t *diff_json(const Diff *diff);

json_t *occupancy_json(const Machine *machine, const OccupancyStep *step);
json_t *inventory_json(const Inventory *inventory);
json_t *machine_json(const Machine *machine);
