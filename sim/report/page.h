/* Results as one HTML page that works offline. Its source is in page/. */
#pragma once

#include <jansson.h>

#include "study/diff.h"
#include "study/study.h"
#include "study/timeline.h"

/* These read whatever code they show, and watch each variant for a few hundred cycles. A `cycles` of zeros
 * leaves the choice of those to the page. */
bool sweep_page(Sweep *sweep, CycleRange cycles, const char *path, Diag *diag);
bool diff_page(Diff *diff, const char *path, Diag *diag);
/* A study keeps no code, so its page has no listings and no timelines. */
bool study_page(const Study *study, const char *path, Diag *diag);

/* A page of several sweeps, added one at a time. */
typedef struct {
    json_t *views;
    size_t planned_views; /* which share the page's size */
    CycleRange cycles;
} Page;

/* Call page_free in any case. */
Page page_new(size_t planned_views);
/* `measured_us` is NULL, or has a time for each row, 0 where there is none. The page copies what it needs. */
bool page_add_sweep(Page *page, const char *label, Sweep *sweep, const double *measured_us, Diag *diag);
/* `summary`, a sentence about all the views, may be NULL. */
bool page_write(const Page *page, const char *summary, const char *path, Diag *diag);
void page_free(Page *page);
