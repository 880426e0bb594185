/* What regsim finds out, as plain values. A result owns all that it points to, so it outlives its input, and
 * reports need nothing else. */
#pragma once

#include "alloc/analysis.h"
#include "base/digest.h"
#include "base/words.h"
#include "binary/kernel.h"
#include "engine/prediction.h"
#include "toolchain/variant.h"

/* Where a CTA stands on the occupancy staircase, and what would take it a step up. */
typedef struct {
    CtaDemand demand;
    Occupancy occupancy;
    uint32_t register_room; /* the most registers that keep this many CTAs; 0 when none launches */
    uint32_t largest_cta;   /* the most threads that launch with these registers; may be 0 */

    /* The next step needs at most these registers and this much shared memory. `next_ctas` is 0 when
     * neither can give one. */
    uint32_t next_ctas, next_registers, next_shared_bytes;
} OccupancyStep;

OccupancyStep occupancy_step(const Machine *machine, CtaDemand demand);
/* What a CTA of the launch asks for, in a build that takes these resources. */
CtaDemand launch_demand(const Launch *launch, const Resources *resources);
/* The shared memory that each CTA could add before the SM holds fewer of them. */
uint32_t spare_shared_bytes(const Machine *machine, CtaDemand demand);
/* Why no CTA fits, and what would. */
char *launch_refusal(const Machine *machine, const OccupancyStep *step, Arena *arena);

/* PURPOSE(id, key for JSON, name): what an executed instruction is for. */
#define PURPOSES(PURPOSE)                                                                                    \
    PURPOSE(SPILL, "spill_stores", "spill stores")                                                           \
    PURPOSE(REFILL, "spill_loads", "spill loads")                                                            \
    PURPOSE(STACK, "stack_accesses", "stack array accesses")                                                 \
    PURPOSE(GLOBAL_LOAD, "global_loads", "global loads")                                                     \
    PURPOSE(SHARED_LOAD, "shared_loads", "shared loads")                                                     \
    PURPOSE(CONSTANT_LOAD, "constant_loads", "constant loads")                                               \
    PURPOSE(STORE, "stores", "stores and atomics")                                                           \
    PURPOSE(MOVE, "moves", "moves")                                                                          \
    PURPOSE(OTHER, "other", "arithmetic and control")

typedef enum {
#define PURPOSE(id, ...) PURPOSE_##id,
    PURPOSES(PURPOSE)
#undef PURPOSE
        PURPOSE_COUNT
} InstPurpose;

typedef struct {
    double executed[PURPOSE_COUNT]; /* by warps, over the whole grid */
} InstMix;

InstPurpose inst_purpose(const Inst *inst);
const char *purpose_key(InstPurpose purpose);
const char *purpose_name(InstPurpose purpose);
InstMix inst_mix(const Program *program, const Prediction *prediction);
double mix_spills(const InstMix *mix);

/* `until` is not included. */
typedef struct {
    Cycle from, until;
} CycleRange;

/* One cycle of one warp. */
typedef struct {
    bool issued;
    uint8_t why;   /* a Choice if it issued, else a StallReason */
    uint32_t inst; /* what it issued, or is waiting to issue */
} Moment;

typedef struct {
    uint64_t cta;
    unsigned warp, slot, scheduler;
    Cycle first;         /* the cycle of moments.items[0] */
    VEC(Moment) moments; /* one a cycle, until the warp or the range ends */
} WarpHistory;

/* What every warp of the simulated SM did in a stretch of the launch. */
typedef struct {
    CycleRange cycles;      /* ends early when the launch does */
    VEC(WarpHistory) warps; /* in the order of their start */
} Timeline;

/* NULL when the warp is not on the SM in that cycle. */
const Moment *warp_moment(const WarpHistory *warp, Cycle cycle);

/* Spill or stack traffic. An instruction is cold when under one warp in a hundred runs it. */
typedef struct {
    uint32_t hot_sites, cold_sites;
    double hot_executed, cold_executed;
    double runtime_share; /* what a second simulation without these instructions saves, at equal occupancy */
} TrafficCost;

typedef struct {
    const char *file; /* NULL when the code has no line numbers: then `line` counts basic blocks from 1 */
    uint32_t line;
    const char *text; /* from the file if it can be read, else "" */
    uint32_t live_registers;
    bool is_peak;
    uint32_t spill_sites;
    double executed;
    double stall_share; /* of all stall cycles */
} LineProfile;

/* Orders LineProfiles by file and line. */
int line_profile_order(const void *left, const void *right);

/* A closer look at one row's code. */
typedef struct {
    Arena arena;
    const struct Row *row; /* which holds the program */
    RegisterAnalysis registers;
    uint32_t ptx_registers; /* that the PTX declares; 0 when there is none */
    LineProfile *lines;     /* in line_profile_order */
    size_t line_count;
    TrafficCost spills, stack; /* only in Sweep.explanation */
    bool has_timeline;
    Timeline timeline;
} Explanation;

/* Warps of a CTA that run the same setmaxnregs, or none. Registers are counted for a thread. */
typedef struct {
    uint32_t warps;       /* a bit for each */
    uint32_t steps;       /* the setmaxnregs that each runs */
    bool gives;           /* the last is a .dec */
    uint32_t registers;   /* after the last */
    uint32_t least, most; /* of their operands; with no steps, all three are the count at launch */
    uint32_t used;        /* by the code that they run after the first */
    uint32_t wrong_from,
        wrong_way; /* a .dec that would raise the count or an .inc that would lower it; or 0 */
} WarpRole;

/* How a CTA's registers are shared out. It has no roles unless the code has setmaxnreg. */
typedef struct {
    uint32_t launch_registers, warps;
    WarpRole *roles; /* in the order of their first warps */
    uint32_t role_count;
} RegisterPool;

static inline uint32_t role_warp_count(const WarpRole *role)
{
    return (uint32_t)__builtin_popcount(role->warps);
}

static inline uint32_t pool_size(const RegisterPool *pool)
{
    return pool->launch_registers * pool->warps * WARP_SIZE;
}

/* The registers that the pool must have for every warp to get what it asks for. */
uint32_t pool_demand(const RegisterPool *pool);
/* "warps 0-3, 8-11" */
const char *role_warps_text(const WarpRole *role, Arena *arena);

typedef enum { ROW_OK, ROW_CANNOT_BUILD, ROW_CANNOT_LAUNCH, ROW_CANNOT_SIMULATE, ROW_SKIPPED } RowStatus;

/* One variant with its outcome: a row of the sweep's table. */
typedef struct Row {
    Arena arena;
    Variant variant;
    const char *name;
    RowStatus status;
    const char *reason;      /* unless ROW_OK */
    VEC(const char *) notes; /* the allocator's remarks */

    /* Only if row_is_built. */
    Resources resources;
    Digest code;      /* equal for equal machine code and resources */
    bool reallocated; /* by the built-in allocator, from the input's own code */
    OccupancyStep step;
    uint32_t resident_warps; /* on the busiest SM: under the occupancy when the grid is small */
    RegisterPool pool;
    const char *serialised;  /* ptxas's words for why the wgmmas run one at a time, or NULL */
    bool ignores_setmaxnreg; /* ptxas left out those of the PTX */
    bool has_ptxas_log;      /* without which `serialised` is not known */

    /* Only for ROW_OK. */
    const struct Row *same_as; /* an earlier row of identical code, which was timed for both */
    Prediction prediction;
    double screened_share; /* of each CTA, if its time is from a glance at only that much; else 0 */
    InstMix mix;
    bool is_compilers_code; /* registers, order and control fields alike, so the narrower errors apply */
    Assumptions assumptions;
    double time_low_us, time_high_us;
    double second_fill_us; /* its time on Sweep.second_fill; 0 when that was not tried */
    double speedup;        /* over the default; 0 when that has no time */

    /* A finished sweep keeps the program, and Prediction.insts, only if it has explanations. */
    Program program;
    const char *unmodelled; /* why the program cannot be timed, or NULL */
    Explanation *details;   /* for the HTML page, or NULL */
} Row;

/* A row may be skipped before it is built, or after. */
static inline bool row_is_built(const Row *row)
{
    return row->status != ROW_CANNOT_BUILD && (row->status != ROW_SKIPPED || row->resources.registers);
}

const char *row_status_key(RowStatus status);
void row_free(Row *row);

typedef enum {
    CHECK_NOT_MADE, /* ptxas was not the allocator */
    CHECK_FAILED,   /* pasting did not give a build that runs */
    CHECK_SAME_CODE,
    CHECK_OTHER_CODE,
} SuggestionCheck;

/* Text to paste that gets the best variant from one's own build, checked by doing it. */
typedef struct {
    const char *text;      /* an attribute, a directive or a flag */
    const char *where;     /* completes "Paste this ..." */
    const char *statement; /* must also go first in the kernel's body; may be NULL */
    SuggestionCheck check;
    Row pasted; /* has the reason for CHECK_FAILED and the time for CHECK_OTHER_CODE */
} Suggestion;

typedef enum { ALLOCATOR_BY_INPUT, ALLOCATOR_PTXAS, ALLOCATOR_BUILTIN } Allocator;

const char *allocator_name(Allocator allocator);

/* The variants of one kernel on one machine, timed and compared. */
typedef struct {
    Arena arena;
    const char *path;
    const char *toolkit; /* NULL for the usual one */
    const char *kernel;  /* demangled, without its parameters */
    const char *symbol;
    const char *source_file; /* where the kernel starts; NULL when the code has no line numbers */
    uint32_t source_line;
    Launch launch;
    Resources original; /* of the compiler's default build, or of the code as the file has it */
    Machine machine;
    Allocator allocator;        /* never ALLOCATOR_BY_INPUT */
    const char *const *setting; /* in a study, its value on each axis */
    const char *error;          /* of an input of a ranking that failed: it has only its path and setting */
    Status error_status;

    Row *rows;
    size_t row_count;    /* those that were asked for */
    size_t built_count;  /* one more when the default was not among them */
    const Row *baseline; /* the default */

    Assumptions assumptions;  /* those that every timed row has */
    const char *second_fill;  /* other data that was tried, as in "ordered values in argument 1"; or NULL */
    double second_fill_ratio; /* the time on that over the time on the launch's own */

    const Row *best;    /* NULL when no row has a time */
    double ratio_error; /* the model's error on the ratio of two times */
    bool worth_changing;
    Suggestion suggestions[2]; /* the surest first; none when the kernel is best left alone */
    size_t suggestion_count;

    Explanation *explanation; /* of the one row of a run; NULL if that cannot be built */
    Buffer passes;            /* that row's code after each pass of the built-in allocator, if asked for */
    size_t page_parts;        /* Row.details may each take one of this many parts of a page */
} Sweep;

/* Whether the default has a time, and no other row is worth a change. */
bool sweep_keeps_default(const Sweep *sweep);
/* The row that stands for the sweep in a table: the default if it is kept and was asked for, else the best.
 * NULL when none has a time. */
const Row *sweep_choice(const Sweep *sweep);
/* The share by which a timed row must beat the timed default: `ratio_error`, and what the assumptions add. */
double gain_margin(const Sweep *sweep, const Row *row);
/* The time of `from` over that of `to` on the second fill; 0 unless both were tried on it. */
double second_fill_speedup(const Row *from, const Row *to);
/* Whether the row beats the default by that margin, and on the second fill too. */
bool is_clear_gain(const Sweep *sweep, const Row *row);
void sweep_free(Sweep *sweep);

/* A sweep at each setting of some axes. */
typedef struct {
    Arena arena;
    WordList axes; /* their keys */
    Sweep *sweeps;
    size_t count;
    bool is_later_shard; /* so that its CSV continues another's */
    bool is_ranking;     /* of several inputs, whose labels are its one axis */
} Study;

/* "block=128, gpu=h100" */
const char *study_label(const Study *study, size_t index, Arena *arena);
/* The setting whose chosen variant takes least time; `count` when none has a time. */
size_t study_fastest(const Study *study);
/* All the settings in that order. The first `timed` of them have a time. */
const size_t *study_order(const Study *study, size_t *timed, Arena *arena);

/* Two builds of a kernel, from two inputs or from one in two ways. */
typedef struct {
    Sweep sweeps[2]; /* each of one row */
    bool both_timed;
    bool traces_differ;     /* so that equal code may still take other paths and addresses */
    double slowdown;        /* B's time over A's, less one */
    double ratio_error;     /* a smaller change is within the model's error */
    double margin;          /* the same, with what the assumptions add */
    bool is_clear;          /* both are timed, and differ by more than that */
    bool has_second_fill;   /* both were tried on the same one */
    double second_slowdown; /* on that; else 0 */
} Diff;

typedef struct {
    const char *symbol, *name;
    unsigned arch;
    Resources resources;
    bool is_allocated;    /* a typed trace has no registers yet */
    const Kernel *kernel; /* NULL for a trace */
    const char *file;     /* of an entry in an Accel-Sim list, else NULL */
} InventoryItem;

/* The kernels of an input, with what their default builds take. */
typedef struct {
    Arena arena;
    VEC(InventoryItem) items;
} Inventory;

/* In audit_result.h. */
typedef struct Audit Audit;

/* A demangled name without its return type and parameters. */
const char *short_kernel_name(const char *name, Arena *arena);
/* That name cut to fit a table: if it is long, without its scopes, and then without its end. */
const char *brief_kernel_name(const char *name, Arena *arena);
/* For a sentence, with the number of a recording's entry: "flux<...> (#3)". */
const char *numbered_kernel_name(const char *name, size_t number, Arena *arena);

typedef enum {
    RESULT_NONE,
    RESULT_SWEEP,
    RESULT_RUN,
    RESULT_STUDY,
    RESULT_DIFF,
    RESULT_PROGRAM,
    RESULT_PROGRAM_DIFF,
    RESULT_KERNELS,
    RESULT_OCCUPANCY,
    RESULT_MODEL,
    RESULT_MODEL_LIST,
    RESULT_TRACE,
    RESULT_AUDIT,
    RESULT_WORKSHEET,
    RESULT_MARKS,
} ResultKind;

/* The answer to any one question. `Result result = {0}` is ready. */
typedef struct {
    ResultKind kind;
    union {
        Sweep sweep; /* of RESULT_RUN too */
        Study study;
        Diff diff;
        struct ProgramReport *program; /* study/program.h */
        struct ProgramDiff *program_diff;
        Inventory kernels;
        struct {
            Machine machine;
            OccupancyStep step;
        } occupancy;
        Machine model;
        VEC(Machine) models;
        Buffer trace;
        Audit *audit;
        struct Worksheet *worksheet; /* study/exercise_result.h */
        struct Markbook *marks;
    };
} Result;

/* Whatever sweeps its kind has. */
const Sweep *result_sweeps(const Result *result, size_t *count);
/* Leaves it empty. */
void result_free(Result *result);
