/* Options as they were given, and what they ask of study/. The library's calls and the command share them. */
#pragma once

#include "study/study.h"

/* options.c */

typedef enum {
#define OPTION(id, ...) OPTION_##id,
#include "api/options.def"
#undef OPTION
    OPTION_COUNT
} OptionId;

/* The options before this are flags of the command too. */
enum { FLAG_COUNT = OPTION_HELP + 1 };

__extension__ typedef unsigned __int128 OptionSet;
#define TAKES(id) ((OptionSet)1 << OPTION_##id)
_Static_assert(OPTION_COUNT <= 128, "an OptionSet has one bit for each option");

#define MODEL_FLAGS (TAKES(GPU) | TAKES(SET))
#define NVCC_FLAGS                                                                                           \
    (TAKES(ARCH) | TAKES(INCLUDE) | TAKES(DEFINE) | TAKES(NVCC_FLAG) | TAKES(TOOLKIT) | TAKES(NO_CACHE))
#define COMPILE_FLAGS (NVCC_FLAGS | TAKES(PTXAS) | TAKES(COMPILE_COMMANDS) | TAKES(LINK))
#define INPUT_FLAGS                                                                                          \
    (MODEL_FLAGS | COMPILE_FLAGS | TAKES(KERNEL) | TAKES(LAUNCH) | TAKES(GRID) | TAKES(BLOCK) |              \
     TAKES(CLUSTER) | TAKES(SMEM) | TAKES(ARG) | TAKES(ALLOCATOR) | TAKES(TRITON) | TAKES(NUMBA) |           \
     TAKES(NVRTC))
#define EFFORT_FLAGS (TAKES(JOBS) | TAKES(EXACT) | TAKES(EFFORT))
#define VARIANT_FLAGS (TAKES(VARIANTS) | TAKES(CAPS))

/* What each call shares with its command. */
#define SWEEP_FLAGS (INPUT_FLAGS | EFFORT_FLAGS | VARIANT_FLAGS | TAKES(SCREEN) | TAKES(VARY) | TAKES(SHARD))
#define RUN_FLAGS                                                                                            \
    (INPUT_FLAGS | EFFORT_FLAGS | TAKES(VARIANT) | TAKES(DUMP_PASSES) | TAKES(TIMELINE) | TAKES(CYCLES))
#define DIFF_FLAGS (INPUT_FLAGS | EFFORT_FLAGS | TAKES(VARIANT) | TAKES(FAIL_IF_SLOWER))
#define TRACE_FLAGS (INPUT_FLAGS | TAKES(VARIANT))
#define KERNELS_FLAGS (TAKES(GPU) | COMPILE_FLAGS | TAKES(KERNEL))
#define AUDIT_FLAGS                                                                                          \
    (MODEL_FLAGS | COMPILE_FLAGS | TAKES(KERNEL) | TAKES(BLOCK) | TAKES(SMEM) | TAKES(JOBS) |                \
     TAKES(BASELINE) | TAKES(TOP))
#define OCCUPANCY_FLAGS (MODEL_FLAGS | TAKES(REGS) | TAKES(BLOCK) | TAKES(SMEM) | TAKES(BARRIERS))

typedef struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *help;
    enum { ONCE, REPEATED } repeats;
    char letter;
} OptionInfo;

extern const OptionInfo OPTIONS[OPTION_COUNT];

/* It owns no string. `OptionValues options = {0}` is ready. */
typedef struct {
    VEC(const char *) values[OPTION_COUNT];
    VEC(InputFile) inputs;
    size_t trailing_inputs;                   /* those that came after -- */
    Workers workers;                          /* where progress goes */
    const struct regsim_options *const *each; /* for a batch, its inputs with their own options */
    size_t each_count;
} OptionValues;

/* Checks that the value is there or absent as the option needs, and is not one too many. */
bool options_add(OptionValues *options, OptionId id, const char *value, Diag *diag);
void options_free(OptionValues *options);

/* The accepted option that `name` is most likely a misspelling of, or NULL. */
const char *option_nearest(const char *name, OptionSet accepted);

bool option_given(const OptionValues *options, OptionId id);
/* Its last value, or NULL. */
const char *option_text(const OptionValues *options, OptionId id);
WordList option_words(const OptionValues *options, OptionId id);
/* These leave `value` alone when the option is absent. */
bool option_integer(const OptionValues *options, OptionId id, int64_t min, int64_t max, int64_t *value,
                    Diag *diag);
bool option_real(const OptionValues *options, OptionId id, double min, double max, double *value, Diag *diag);

bool option_require(const OptionValues *options, OptionId id, Diag *diag);
bool option_at_most(const OptionValues *options, OptionId id, size_t times, Diag *diag);
bool options_exclusive(const OptionValues *options, OptionId one, OptionId other, Diag *diag);

/* request.c. A request points into the options and the arena. */

/* machine_assign on the model `name`: a bundled one, a file, or NULL for the default. */
bool machine_configure(const char *name, WordList assignments, Machine *machine, Diag *diag);
/* The one --gpu, with each --set applied. */
bool machine_from_options(const OptionValues *options, Machine *machine, Diag *diag);
bool demand_from_options(const OptionValues *options, CtaDemand *demand, Diag *diag);

/* All but the machine, with the first input if there is one. */
bool request_from_options(const OptionValues *options, Arena *arena, Request *request, Diag *diag);
/* Only a diff takes two toolkits, or two of what stands for one. */
bool compilers_are_given_once(const OptionValues *options, Diag *diag);
/* The same with the machine, for a call that takes one of everything. */
bool lone_request_from_options(const OptionValues *options, Arena *arena, Request *request, Diag *diag);
bool sides_from_options(const OptionValues *options, Arena *arena, Request sides[2], Diag *diag);

/* audit_request.c */

bool audit_from_options(const OptionValues *options, Arena *arena, AuditRequest *request, Diag *diag);

/* batch_request.c */

/* For one input of a batch. Where `own` has an option, the values that `common` has for it do not count. */
bool batch_request_from_options(const OptionValues *common, const OptionValues *own, Arena *arena,
                                Request *request, Diag *diag);

/* axes.c */

/* What study_run takes. */
typedef struct {
    WordList axes;
    Request *requests; /* every combination, the last axis changing fastest */
    size_t count;
    Shard shard;
} StudyPlan;

/* Whether they ask for a study rather than one sweep. */
bool options_have_axes(const OptionValues *options);
bool study_from_options(const OptionValues *options, Arena *arena, StudyPlan *plan, Diag *diag);
