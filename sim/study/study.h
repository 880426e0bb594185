/* The questions that regsim answers. Each fills in a result that starts as zero, and that the caller frees
 * however the call ends. */
#pragma once

#include "base/file.h"
#include "launch/flags.h"
#include "recording/reader.h"
#include "study/batch.h"
#include "study/result.h"

typedef VEC(Variant) VariantList;

/* Appends it, unless the list has it already. */
void variants_add(VariantList *list, Variant variant);

/* Of `parts` equal parts of a sweep's rows, those from `first` up to `end`. All zero is all of them. */
typedef struct {
    size_t first, end, parts;
} RowShare;

/* What made the PTX. Variants and advice keep to what its users can ask for. */
typedef enum { PRODUCER_UNKNOWN, PRODUCER_TRITON, PRODUCER_NUMBA, PRODUCER_NVRTC } Producer;

/* What is asked about: a plain value that owns nothing. It needs `file` and `machine`; the rest may be 0. */
typedef struct {
    InputFile file;
    LaunchFlags launch;           /* what overrides the input's own */
    RecordedLaunch recorded;      /* of a recording that is open already; else zero */
    Dim3 resized_cta;             /* unless x is 0, replaces the CTA and keeps the thread count */
    WordList nvcc_flags;          /* -I, -D and the rest, as nvcc takes them */
    const char *toolkit;          /* NULL for the usual one */
    const char *ptxas;            /* NULL for the toolkit's */
    const char *compile_commands; /* a path, or NULL */
    WordList links;

    Machine machine;
    Allocator allocator;
    Producer producer;
    /* With none: the default, the highest cap of each occupancy step, and the promising +smem builds. */
    const Variant *variants;
    size_t variant_count;
    RowShare share;
    const char *const *setting; /* in a study, its value on each axis */

    Workers workers;
    double effort, glance; /* as in PredictOptions */
    bool exact, no_cache;
    bool screens;          /* variants that were not named may be skipped, or timed only at a glance */
    bool prefers_own_code; /* of a recording, to what its PTX gives */
    bool data_is_real;     /* the fills are what a measurement ran on, so none counts as made up */

    /* What to find out besides the times. */
    bool suggest;       /* Sweep.suggestions */
    bool explain;       /* Sweep.explanation, of the first variant */
    bool timeline;      /* in that explanation */
    bool dump_passes;   /* Sweep.passes */
    size_t page_sweeps; /* Row.details, for a page that holds this many sweeps */
    CycleRange cycles;  /* of every timeline; with zeros a stretch is chosen */
} Request;

bool sweep_run(const Request *request, Sweep *sweep, Diag *diag);
/* Fails if no row has a time because the code cannot be simulated. */
bool sweep_check_modelled(const Sweep *sweep, Diag *diag);

/* The index-th of `count` consecutive parts of a study's rows, from 1. */
typedef struct {
    size_t index, count;
} Shard;

/* One request for each setting of the axes. Those that compile alike share their input. */
bool study_run(WordList axes, const Request *requests, size_t count, Shard shard, Study *study, Diag *diag);

/* One of several inputs to rank. */
typedef struct {
    const char *label;
    Request request;
    Diag diag; /* with an error, the request could not be made; the caller frees it */
} Candidate;

/* A study whose one axis is the input. One that fails has an error in place of its rows, and does not stop
 * the others. Fails only when it is cancelled. */
bool ranking_run(Candidate *candidates, size_t count, Workers workers, Study *study, Diag *diag);
/* Fails if an input did, or has code that cannot be simulated. */
bool ranking_check(const Study *study, Diag *diag);

/* Each side asks for one variant. An input without a launch comment takes the other's. */
bool diff_run(const Request sides[2], Diff *diff, Diag *diag);
/* Fails with STATUS_CHECK_FAILED if B is slower by more than that, or does not run. Warns when it
 * passes on a comparison that cannot be trusted. */
bool diff_check_slowdown(const Diff *diff, double percent, Diag *diag);

bool input_is_recording(const InputFile *input);
/* The bundled model of the GPU that a recording was made for, or with a warning the nearest. NULL for any
 * other input. */
const char *recorded_model(const InputFile *input, Arena *arena, Diag *diag);

/* Whether it names a recording, and none of its kernels. */
static inline bool request_is_for_program(const Request *request)
{
    return input_is_recording(&request->file) && !request->launch.kernel && !request->launch.recorded;
}

/* Times every kernel of a recording. Without `sweeps` it tries one build only: the request's, or the default.
 */
bool program_run(const Request *request, bool sweeps, struct ProgramReport *report, Diag *diag);
bool program_diff_run(const Request sides[2], struct ProgramDiff *diff, Diag *diag);
bool program_diff_check_slowdown(const struct ProgramDiff *diff, double percent, Diag *diag);

/* Lists the kernels whose name contains the text of `launch.kernel`. */
bool inventory_take(const Request *request, Inventory *inventory, Diag *diag);

typedef struct {
    Request common; /* for the compilers, the workers, and the kernel, CTA and shared memory of its launch */
    const InputFile *inputs; /* with none, every source of the compile commands */
    size_t input_count;
    const Machine *machines; /* that of `common`, then others for the code that it cannot run */
    size_t machine_count;
    bool names_gpu, takes_every_arch;
    unsigned arch;        /* from --arch, or 0 */
    const char *baseline; /* a path, or NULL */
    size_t shown;
} AuditRequest;

/* Ranks the kernels of many inputs by their static facts. One that cannot be read does not stop it. */
bool audit_run(const AuditRequest *request, Audit *audit, Diag *diag);
/* Fails if an input could not be read, or else with STATUS_CHECK_FAILED if a kernel is worse than its
 * baseline. */
bool audit_check(const Audit *audit, Diag *diag);

/* Writes the trace of the one variant as text. With no variant: a trace as it stands, or the default build.
 */
bool trace_export(const Request *request, Buffer *text, Diag *diag);
