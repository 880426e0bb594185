/* What the files of this folder share. Each gives a family of opcodes their meaning: a function that reads an
 * instruction's modifiers and operands into an Operation, and the functions that compute it. */
#pragma once

#include "base/map.h"
#include "base/minifloat.h"
#include "exec/code/code.h"

typedef struct {
    Code *code;
    Map constants;     /* from a value to its rows */
    Map slots;         /* from a spill slot's word to its row */
    bool has_slots[2]; /* in local and in shared memory */
    const Inst *inst;
    Operation *op;
    Options *options;                  /* the operation's */
    uint16_t modifiers[MAX_MODIFIERS]; /* the instruction's, each MOD_NONE once taken */
    unsigned modifier_count;
} Decoder;

/* `decode` returns false for a form that it does not know. A modifier that it did not take means the same. */
typedef struct {
    Opcode op;
    bool (*decode)(Decoder *decoder);
} Semantics;

/* Each ends with a NULL function. */
extern const Semantics INTEGER_SEMANTICS[], BIT_SEMANTICS[], REAL_SEMANTICS[], HALF_SEMANTICS[],
    CONVERSION_SEMANTICS[], WARP_SEMANTICS[], TENSOR_SEMANTICS[], MEMORY_SEMANTICS[], ATOMIC_SEMANTICS[],
    CONTROL_SEMANTICS[], SYNC_SEMANTICS[], BULK_SEMANTICS[], WGMMA_SEMANTICS[], TEXTURE_SEMANTICS[];

/* Starts on an instruction, with `op` blank but for the guard. False when it has too many modifiers. */
bool decoder_start(Decoder *decoder, const Inst *inst, Operation *op);

/* For an instruction that becomes several operations: keeps the one in hand, and blanks it for the next. */
Operation *decoder_next_operation(Decoder *decoder);
bool decoder_took_all(const Decoder *decoder);

/* A list of choices ends with MOD_NONE. */
#define ONE_OF(...) ((const Modifier[]){__VA_ARGS__, MOD_NONE})

/* Whether the instruction has the modifier, which then counts as understood. */
bool take_modifier(Decoder *decoder, Modifier modifier);
/* Takes the instruction's earliest modifier that is among the choices, and gives its place in them, or
 * `otherwise`. */
unsigned choose_modifier(Decoder *decoder, const Modifier *choices, unsigned otherwise);
/* Takes all that are among them: they make no difference to a value. */
void ignore_modifiers(Decoder *decoder, const Modifier *choices);
#define IGNORE_MODIFIERS(decoder, ...) ignore_modifiers(decoder, ONE_OF(__VA_ARGS__))
Rounding take_rounding(Decoder *decoder);
/* Sets Options.comparison and Options.combine. */
bool take_comparison(Decoder *decoder);

/* Of a matrix product: sets Options.mode, `from` and `to` to the types of its sums, of A and of B. */
void take_product_types(Decoder *decoder);

/* What the sources are, which decides what their signs and immediates mean. In a SUM, -x is ~x and one more
 * in Options.increment, so that carries come out right. */
typedef enum { AS_INTEGER, AS_SUM, AS_F16, AS_BF16, AS_F32, AS_F64, AS_F64_HIGH } SourceType;

/* Fills in the result, flags, sources and tests, each in the listing's order. False unless there are from
 * `least` to `most` sources. */
bool bind_some(Decoder *decoder, SourceType type, unsigned least, unsigned most);
/* bind_some for exactly `count` sources, which also sets the function. */
bool bind_exactly(Decoder *decoder, SourceType type, unsigned count, Compute *compute);
bool bind_results(Decoder *decoder);
bool add_source(Decoder *decoder, const Operand *operand, SourceType type);
bool add_test(Decoder *decoder, const Operand *operand);
Source constant_source(Decoder *decoder, uint64_t value);
/* Whether it writes a predicate other than PT. */
bool sets_predicate(const Inst *inst);
/* Moves the last source, which must be a constant, to Options.immediate. */
bool pop_immediate(Decoder *decoder);

static inline Source row_source(uint32_t row, unsigned width)
{
    return (Source){.row = row, .width = width};
}

/* Makes the operation a copy of `source`. */
bool become_move(Decoder *decoder, Source source);

/* Defines a Compute from an expression in one lane's sources `a`, `b` and `c`, its first test `test`, and
 * the options `o`. */
#define LANEWISE(name, ...)                                                                                  \
    VECTORISED static void name(Operands *x)                                                                 \
    {                                                                                                        \
        const uint32_t *as = x->in[0], *bs = x->in[1], *cs = x->in[2], tests = x->test[0];                   \
        const Options o = x->op->options;                                                                    \
        uint32_t *out = x->out;                                                                              \
        EACH_LANE                                                                                            \
        {                                                                                                    \
            uint32_t a = as[lane], b = bs[lane], c = cs[lane];                                               \
            bool test = has_lane(tests, lane);                                                               \
            (void)a, (void)b, (void)c, (void)test, (void)o;                                                  \
            out[lane] = (__VA_ARGS__);                                                                       \
        }                                                                                                    \
    }

ALWAYS_INLINE uint32_t combine(Combine how, uint32_t a, uint32_t b)
{
    return how == COMBINE_AND ? a & b : how == COMBINE_OR ? a | b : a ^ b;
}

/* The two results of a comparison: `holds` and its opposite, each combined with the test. */
ALWAYS_INLINE void set_comparison(Operands *x, uint32_t holds)
{
    x->flag[0] = combine(x->op->options.combine, holds, x->test[0]);
    x->flag[1] = combine(x->op->options.combine, ~holds, x->test[0]);
}

/* All ones when the comparison holds for two values of any one type. */
#define COMPARISON_HOLDS(comparison, a, b)                                                                   \
    ((all_or_none((a) < (b)) & all_or_none((comparison)&IS_LESS)) |                                          \
     (all_or_none((a) == (b)) & all_or_none((comparison)&IS_EQUAL)) |                                        \
     (all_or_none((a) > (b)) & all_or_none((comparison)&IS_GREATER)))
#define REAL_COMPARISON_HOLDS(comparison, a, b)                                                              \
    (COMPARISON_HOLDS(comparison, a, b) |                                                                    \
     (all_or_none(__builtin_isunordered(a, b)) & all_or_none((comparison)&IS_UNORDERED)))

/* A GPU has one NaN for every single-precision result. */
ALWAYS_INLINE uint32_t float_result(float value)
{
    return blend(all_or_none(__builtin_isnan(value)), 0x7fffffff, float_bits(value));
}

/* Replaces a subnormal float by a zero of its sign. */
ALWAYS_INLINE uint32_t flush_if(bool flush, uint32_t bits)
{
    return bits & (all_or_none(bits & 0x7f800000) | SIGN_BIT | all_or_none(!flush));
}

/* Into [0, 1]; a NaN gives 0. */
ALWAYS_INLINE double saturated(double value)
{
    return value > 0 ? value < 1 ? value : 1 : 0;
}

/* The lesser or greater, with -0 below +0. A NaN loses, unless `keeps_nan`. */
ALWAYS_INLINE double real_extreme(double a, double b, bool least, bool keeps_nan)
{
    if (__builtin_isunordered(a, b)) return __builtin_isnan(a) == keeps_nan ? a : b;
    bool a_is_less = a < b || (a == b && double_bits(a) >> 63);
    return a_is_less == least ? a : b;
}
