/* A program decoded for one launch: its operations, and memory as the driver leaves it. */
#pragma once

#include "base/lists.h"
#include "exec/lanes.h"
#include "exec/whole.h"
#include "isa/arch.h"
#include "isa/limits.h"
#include "launch/arguments.h"
#include "trace/trace.h"

/* An instruction as the executor runs it. Registers of every kind are rows of one file (a uniform register
 * holds the same value in each lane), and predicates are lane masks. */

enum { MAX_SOURCES = 5, MAX_TESTS = 3, MAX_FLAGS = 2, MAX_WIDTH = 16, CONSTANT_ROWS = 4 };

/* P0 to P6, PT, UP0 to UP6, and a place for results that nobody wants. */
enum { TRUE_PREDICATE = 7, FIRST_UNIFORM_PREDICATE = 8, DISCARDED_PREDICATE = 15, PREDICATE_COUNT = 16 };

/* Memory falls into classes, one bit each, between which no value passes. Buffers share the upper bits. */
#define MEMORY_SHARED 1ULL
#define MEMORY_LOCAL 2ULL
#define MEMORY_GLOBAL (~3ULL)

typedef struct {
    uint8_t index;
    bool negated;
} Test;

/* Selectors and signs, as one formula: ((x >> shift & keep) * spread ^ flip) + add. */
typedef struct {
    uint32_t keep, spread, flip;
    uint8_t shift, add;
    uint8_t first_row; /* the rows before it stay as they are */
} Change;

typedef struct {
    const uint32_t *constant; /* its CONSTANT_ROWS rows, or NULL for a register */
    uint32_t row;
    uint32_t word_before; /* a constant's neighbour in its bank, which may be the rest of a pointer */
    uint8_t width;        /* 0 for a constant */
    bool is_changed;
    Change change;
} Source;

typedef enum { COMBINE_AND, COMBINE_OR, COMBINE_XOR } Combine;
/* A comparison is the set of outcomes for which it holds. */
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8 };

/* What the modifiers said. Each opcode uses a few. */
typedef struct {
    uint32_t immediate;
    uint32_t invert;   /* bits to flip in an intermediate value */
    uint8_t increment; /* sources of a sum that were negated by flipping their bits */
    uint8_t mode, comparison, combine, rounding, from, to;
    bool is_signed, is_extended, high, wrap, flush, saturate, relu;
    bool insists; /* a wait that is tried until it succeeds */
} Options;

/* The address is sources[base] * scale + sources[base + 1] + offset. */
typedef struct {
    int64_t offset;
    Space space;
    uint8_t base, scale, bytes, bank;
    bool is_wide_base, is_wide_uniform;
    bool is_null;  /* no pointer flows into it, as narrow_to_origins found */
    bool has_rank; /* a shared address that may lead to another CTA */
} Address;

typedef enum {
    EFFECT_NONE,       /* a pure function of each lane's own sources */
    EFFECT_CROSS_LANE, /* pure, but lanes read each other */
    EFFECT_WARP,       /* works on the warp's state itself */
    EFFECT_VOLATILE,   /* may give another result each time */
    EFFECT_MEMORY,     /* loads or stores */
    EFFECT_ACCESS, /* reports a sleep, or a memory instruction's addresses; its values are another operation
                    */
    EFFECT_SYNC,   /* changes an mbarrier */
    EFFECT_ENDING, /* ends a basic block; Options.mode is an Ending */
} Effect;

typedef enum {
    ENDING_BRANCH,
    ENDING_BRANCH_IF_UNANIMOUS,
    ENDING_BRANCH_IF_DIVERGED,
    ENDING_BRANCH_IF_CONVERGED,
    ENDING_JUMP, /* to sources[0] plus Options.immediate */
    ENDING_EXIT,
    ENDING_TRAP,
    ENDING_RECONVERGE,
    ENDING_WARP_SYNC,
    ENDING_WARP_SYNC_EXCLUSIVE,
    ENDING_RESIZE, /* setmaxnreg */
    ENDING_AWAIT_PHASE,
    ENDING_CLUSTER_ARRIVE,
    ENDING_CLUSTER_WAIT,
    ENDING_BARRIER,
    ENDING_BARRIER_ARRIVE,
    ENDING_BARRIER_COUNT,
    ENDING_BARRIER_ALL,
    ENDING_BARRIER_ANY,
} Ending;

/* What becomes of sources that change by a fixed step from trip to trip of a loop. */
typedef enum {
    GROWTH_OPAQUE,
    GROWTH_LINEAR,   /* the results change by a fixed step too */
    GROWTH_MONOTONE, /* they do for a while, and never again once they have stopped */
    GROWTH_COMPARISON,
    GROWTH_BITWISE,
} Growth;

typedef struct Warp Warp;
typedef struct Operation Operation;

/* One execution of an operation. `out` may be a source's rows when the effect is EFFECT_NONE, and takes a
 * value in any lane; the caller keeps the lanes of `mask`. */
typedef struct {
    const Operation *op;
    const uint32_t *in[MAX_SOURCES];
    uint32_t test[MAX_TESTS];
    uint32_t mask;
    uint32_t *out;
    uint32_t flag[MAX_FLAGS];
    Warp *warp;
} Operands;

typedef void Compute(Operands *x);

struct Operation {
    Compute *compute; /* NULL for an ending, and for what cannot be executed */
    Test guard, tests[MAX_TESTS];
    uint8_t source_count, test_count, flag_count;
    uint8_t flags[MAX_FLAGS]; /* the predicates that it sets */
    uint8_t width;            /* of the result, in rows from `row` */
    uint8_t effect, growth;
    bool is_uniform; /* its results are the whole warp's */
    bool has_changes;
    bool is_unsupported;
    bool is_made_up; /* its result ignores its sources, unless a whole launch is computed */
    uint8_t factors; /* sources, as bits, of which at most one may change for `growth` to hold */
    uint32_t row;
    Options options;
    Source sources[MAX_SOURCES];

    uint16_t predicates_read, predicates_written; /* all of them but the guard */
    uint64_t loads, stores;                       /* memory classes */
    bool polls;                                   /* its load is meant to see other threads' stores */
    uint32_t target;                              /* the basic block that a branch leads to */
    Address addresses[2];                         /* an asynchronous copy has two */
    Compute *inner;                               /* what `compute` wraps */
    const Inst *inst;
};

/* MAX_WIDTH rows. */
extern const uint32_t ZERO_ROWS[];

ALWAYS_INLINE uint32_t change_apply(Change change, uint32_t value)
{
    return ((value >> change.shift & change.keep) * change.spread ^ change.flip) + change.add;
}

/* Sets `has_changes`, `predicates_read` and `predicates_written` from the rest. */
void operation_summarise(Operation *op);

/* Applies the sources' changes, then computes. */
void operation_compute_changed(Operands *x);

ALWAYS_INLINE void operation_compute(Operands *x)
{
    (x->op->has_changes ? operation_compute_changed : x->op->compute)(x);
}

/* Memory as the driver leaves it for a launch: where everything lies, and what it holds at first. */

enum { BANK_COUNT = 32, BANK_BYTES = 1 << 16, USER_BANK = 3 };

/* The upper words of generic addresses that lead to other spaces, and of functions outside the program. */
enum { SHARED_WINDOW = 0x10, LOCAL_WINDOW = 0x20, CONSTANT_WINDOW = 0x30, EXTERNAL_WINDOW = 0x40 };

/* Such a function has its arguments from this register on, and leaves its result there. */
enum { FIRST_ARGUMENT = 4 };

/* The top byte of a shared address is the rank of a CTA in its cluster. */
enum { RANK_SHIFT = 24, SHARED_OFFSET_MASK = (1 << RANK_SHIFT) - 1 };

/* Each region has 2^40 bytes of addresses to itself, so that a stray access still names it. Recorded memory
 * lies where it did, and the other regions of such a launch lie above it. */
enum { REGION_SHIFT = 40 };

typedef struct {
    Arena arena;
    VEC(Region) regions;  /* the arguments' buffers come first */
    VEC(Fill) fills;      /* by region */
    VEC(Region) arrays;   /* the same, but recorded ones are cut where the parameters point */
    Numbers by_address;   /* the regions in that order, if the launch was recorded */
    uint64_t first_share; /* of the addresses: those below are left to recorded memory */
    VEC(const char *) externals;
    Region heap;                /* empty unless the code may call malloc or free */
    uint8_t *banks[BANK_COUNT]; /* BANK_BYTES each, or NULL */
    uint64_t *variable_addresses;
    uint32_t *variable_regions; /* of those in global memory */
    const Arch *arch;
    uint32_t shared_bytes; /* every shared address lies below it */
    uint32_t local_bytes;
    uint32_t recursion_bytes; /* the lowest local addresses, which only recursion reaches */
    bool is_frame_fixed;      /* the stack pointer is 0 from the start of the kernel on */
    const WholeLaunch *whole; /* NULL unless global memory is real; `regions` then has only the driver's */
} MemoryImage;

/* The caller frees the image, also after a failure. */
bool memory_image_build(MemoryImage *image, const Program *program, const Launch *launch,
                        const Arguments *arguments, Diag *diag);
void memory_image_free(MemoryImage *image);
bool is_heap_function(const char *symbol);
/* `bank` is the address of a copy of bank 0. */
void memory_image_point_to_parameters(MemoryImage *image, uint64_t bank);
/* For an image that was built for this launch, which must outlive it. */
void memory_image_make_real(MemoryImage *image, const WholeLaunch *launch);

/* False for those words that the driver fills with something that we do not know. */
bool memory_image_knows_constant(const MemoryImage *image, unsigned bank, uint32_t offset);
/* Zero where nothing was put. */
void memory_image_read_constant(const MemoryImage *image, unsigned bank, uint32_t offset, unsigned bytes,
                                void *into);

/* Of a variable, or else of a function outside the program. */
uint64_t memory_image_symbol_address(MemoryImage *image, const Program *program, const char *name);

uint64_t recorded_region_index(const MemoryImage *image, uint64_t address);

/* The index of the region whose share of the addresses holds this one; regions.count or more for none. */
static inline uint64_t region_index(const MemoryImage *image, uint64_t address)
{
    return image->by_address.count ? recorded_region_index(image, address) : (address >> REGION_SHIFT) - 1;
}

/* A bit for each region, modulo `bits`, that a constant may point into if one of its rows is a pointer's
 * upper word. */
uint64_t constant_regions(const MemoryImage *image, const Source *source, unsigned row, unsigned bits);

enum { REGION_CLASSES = 62, FIRST_REGION_CLASS = 4 };

static inline uint64_t region_class(uint64_t region)
{
    return (uint64_t)FIRST_REGION_CLASS << region % REGION_CLASSES;
}

/* A program decoded for one launch. */

/* Rows that hold what is not a register of the program, counted from Code.special_row. */
enum {
    ROW_THREAD = 0, /* x, y and z */
    ROW_CTA = 3,
    ROW_WARP = 6,
    ROW_BARRIER_RESULT = 7,
    ROW_CONVERGENCE = 8, /* B0 to B15: in each lane, the lanes that it reconverges with */
    ROW_RANK = 24,
    ROW_CHANNELS = 25, /* four, of a texture fetch or half of a 256-bit load */
    ROW_RETURN = 29,   /* Rpc.LO and Rpc.HI */
    SPECIAL_ROW_COUNT = 31,
};

typedef struct {
    uint32_t first, count;  /* its operations */
    const Access *accesses; /* as each visit starts with them: those that never change have every lane */
    bool gathers_warpgroup; /* its warps enter together */
} CodeBlock;

/* The rows are the general registers, the uniform ones, the special rows, then the spill slots: a spill is a
 * move to a row of its own, so slots are followed as exactly and as cheaply as registers. */
typedef struct {
    Arena arena;
    const Program *program;
    Launch launch;
    const Arguments *arguments;
    MemoryImage image;
    VEC(Operation) ops;
    CodeBlock *blocks; /* as in the program */
    uint32_t uniform_row, special_row, row_count;
    unsigned cluster_ctas;
    bool has_pipelines;        /* warps may feed each other from different loops */
    bool rewrites_tensor_maps; /* the kernel may use one that it has stored itself */
    uint64_t tensor_classes;   /* the memory that its tensor maps can lead to */
} Code;

/* The caller frees the code, also after a failure. */
bool code_decode(Code *code, const Program *program, const Launch *launch, const Arguments *arguments,
                 Diag *diag);
/* The same, at real addresses. */
bool code_decode_whole(Code *code, const WholeLaunch *launch, Diag *diag);
void code_release(Code *code);

/* For code_decode: sets Options.insists, and empties the blocks that only the failure of such a wait leads
 * to. */
void code_drop_retries(Code *code);
/* For code_decode: lets a value of 16 bits no longer depend on what its register held before. */
void code_drop_unread_halves(Code *code);

/* The basic block that starts at `pc`, or block_count. */
uint32_t code_block_at(const Code *code, uint64_t pc);

/* Whether it waits for other warps, or lets them go on. */
static inline bool operation_synchronises(const Operation *op)
{
    return op->effect == EFFECT_SYNC ||
           (op->effect == EFFECT_ENDING && op->options.mode >= ENDING_AWAIT_PHASE);
}

static inline bool operation_uses_mbarrier(const Operation *op)
{
    return op->effect == EFFECT_SYNC ||
           (op->effect == EFFECT_ENDING && op->options.mode == ENDING_AWAIT_PHASE);
}

/* NULL when the block just runs into the next. */
static inline const Operation *code_ending(const Code *code, uint32_t block)
{
    const CodeBlock *at = &code->blocks[block];
    const Operation *last = at->count ? &code->ops.items[at->first + at->count - 1] : NULL;
    return last && last->effect == EFFECT_ENDING ? last : NULL;
}

/* "the LDG.E at 0x1a0 (kernel.cu:12)", for messages. The caller frees it. */
char *code_describe(const Code *code, const Inst *inst);
