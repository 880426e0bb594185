/* How to get a variant from one's own build, checked by doing it. */
#pragma once

#include "study/row.h"

typedef enum {
    CHECK_NOT_MADE, /* ptxas was not the allocator */
    CHECK_FAILED,   /* pasting did not give a build that runs */
    CHECK_SAME_CODE,
    CHECK_OTHER_CODE,
} PasteCheck;

typedef struct {
    const char *text;      /* an attribute, a directive or a flag */
    const char *where;     /* completes "Paste this ..." */
    const char *statement; /* must also go first in the kernel's body; may be NULL */
    PasteCheck check;
    Row pasted; /* has the reason for CHECK_FAILED and the time for CHECK_OTHER_CODE */
} Paste;

/* The ways to get the row's code, the surest first. */
typedef struct {
    Paste ways[2];
    size_t count;
} Recommendation;

/* For a ROW_OK other than the default. The caller frees it, also after a failure. */
bool recommend(const Subject *subject, const Machine *machine, const Row *row, Recommendation *recommendation,
               Diag *diag);
void recommendation_free(Recommendation *recommendation);
