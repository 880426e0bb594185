/* What regsim finds out about a whole program, from a recording of it. */
#pragma once

#include "study/result.h"

/* The launches of one kernel and shape. Times are of them all together. */
typedef struct {
    size_t number; /* for --launch */
    const char *kernel, *symbol;
    Launch launch;
    uint64_t count;
    size_t kept_count;
    double measured_us; /* 0 when no GPU timed them */

    const char *reason; /* why it has no time; then the rest is zero */
    double total_us, total_low_us, total_high_us, share;
    Assumptions assumptions; /* of all its kept launches */
    const Sweep *sweep;      /* of the kept launch with most of the time */
    size_t swept_launch;     /* which that is, from 1 */
    bool is_swept;           /* otherwise it is too small, and that sweep has one build only */

    /* All the launches of a kernel share one build. */
    const char *build;
    double total_best_us; /* with that build */
    bool has_advice;      /* its sweep says how to get that build */
    double gain_us;       /* with advice, what it saves over all the kernel's shapes */
} ProgramEntry;

/* The entries of one kernel. If any has a time, the sums leave out those with none. */
typedef struct {
    const ProgramEntry **entries; /* the longest first */
    size_t entry_count;
    uint64_t count;
    double total_us, total_best_us, measured_us, share;
} ProgramKernel;

typedef struct ProgramReport {
    Arena arena;
    const char *path, *command;
    const char *device; /* the GPU that ran it, or NULL */
    Machine machine;
    ProgramEntry *entries; /* the longest first, and then those with no time */
    size_t count, timed_count;
    ProgramKernel *kernels; /* likewise */
    size_t kernel_count;
    Sweep *sweeps; /* one for each timed entry, in their order */
    uint64_t launches;
    bool is_incomplete; /* the recording may lack launches */
    double total_us, total_low_us, total_high_us, total_best_us;
    double measured_us, measured_timed_us; /* of all entries, and of those with a predicted time */
    Assumptions assumptions;               /* of the recording as a whole */
} ProgramReport;

/* A kernel's launches, of all shapes, in two recordings. */
typedef struct {
    const char *kernel;
    uint64_t count[2];
    double total_us[2], measured_us[2];
    const ProgramEntry *longest[2]; /* NULL where it has no timed launch */
    bool is_left_out;               /* some of its launches have no time, on one side or both */
} KernelChange;

typedef struct ProgramDiff {
    ProgramReport sides[2];
    VEC(KernelChange) kernels; /* the largest change first */
    double total_us[2];        /* of those that are not left out */
    double slowdown, margin;   /* as in a Diff */
    size_t left_out_count;
    const ProgramReport
        *doubted; /* an incomplete side whose launches are not as many as the other's, or NULL */
} ProgramDiff;
