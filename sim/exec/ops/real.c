/* Single and double precision. The special functions are correctly rounded here, or nearly, where a GPU may
 * be off in the last bits. */
#include <fenv.h>
#include <math.h>

#include "exec/ops/decoder.h"

ALWAYS_INLINE float flushed(uint32_t bits, Options o)
{
    return as_float(flush_if(o.flush, bits));
}

ALWAYS_INLINE uint32_t finished(float value, Options o)
{
    uint32_t clamped =
        all_or_none(value > 0) & blend(all_or_none(value < 1), float_bits(value), float_bits(1));
    return flush_if(o.flush, blend(all_or_none(o.saturate), clamped, float_result(value)));
}

LANEWISE(add, float_result(as_float(a) + as_float(b)))
LANEWISE(multiply, float_result(as_float(a) * as_float(b)))
LANEWISE(fuse, float_result(fmaf(as_float(a), as_float(b), as_float(c))))
LANEWISE(add_finished, finished(flushed(a, o) + flushed(b, o), o))
LANEWISE(multiply_finished, finished(flushed(a, o) * as_float(o.immediate) * flushed(b, o), o))
LANEWISE(fuse_finished, finished(fmaf(flushed(a, o), flushed(b, o), flushed(c, o)), o))

static void with_rounding(Operands *x)
{
    static const int HOST_MODES[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    fesetround(HOST_MODES[x->op->options.rounding]);
    x->op->inner(x);
    fesetround(FE_TONEAREST);
}

static bool bind_rounded(Decoder *decoder, SourceType type, unsigned count, Compute *compute)
{
    decoder->options->rounding = take_rounding(decoder);
    decoder->op->inner = compute;
    return bind_exactly(decoder, type, count,
                        decoder->options->rounding == TO_NEAREST ? compute : with_rounding);
}

static bool decode_arithmetic(Decoder *decoder)
{
    static const float SCALES[] = {0.125F, 0.25F, 0.5F, 2, 4, 8, 1};
    Options *options = decoder->options;
    float scale =
        inst_meaning(decoder->inst) == OP_FMUL
            ? SCALES[choose_modifier(decoder, ONE_OF(MOD_D8, MOD_D4, MOD_D2, MOD_M2, MOD_M4, MOD_M8), 6)]
            : 1;
    options->immediate = float_bits(scale);
    options->flush = take_modifier(decoder, MOD_FTZ);
    options->saturate = take_modifier(decoder, MOD_SAT);
    bool is_plain = scale == 1 && !options->flush && !options->saturate;
    switch (inst_meaning(decoder->inst)) {
    case OP_FADD: return bind_rounded(decoder, AS_F32, 2, is_plain ? add : add_finished);
    case OP_FMUL: return bind_rounded(decoder, AS_F32, 2, is_plain ? multiply : multiply_finished);
    default: return bind_rounded(decoder, AS_F32, 3, is_plain ? fuse : fuse_finished);
    }
}

/* For the operands of FADD2 and its like, Options.invert has four bits each: for each half of the result,
 * whether it reads the upper register, and whether it negates that. Options.mode marks absolute values. */
enum { READS_UPPER = 1, NEGATES = 2, HALF_BITS = 2 };

static void two_floats(Operands *x)
{
    const Options o = x->op->options;
    uint32_t rows[3][WARP_SIZE], results[2 * WARP_SIZE];
    Operands half = {.op = x->op, .in = {rows[0], rows[1], rows[2]}};
    for (unsigned upper = 0; upper < 2; upper++) {
        for (unsigned i = 0; i < 3; i++) {
            unsigned how = o.invert >> (2 * i + upper) * HALF_BITS;
            const uint32_t *from = x->in[i] + (how & READS_UPPER ? WARP_SIZE : 0);
            uint32_t keep = o.mode >> i & 1 ? ~SIGN_BIT : UINT32_MAX, flip = how & NEGATES ? SIGN_BIT : 0;
            EACH_LANE rows[i][lane] = (from[lane] & keep) ^ flip;
        }
        half.out = results + upper * WARP_SIZE;
        Opcode opcode = x->op->inst->op;
        (opcode == OP_FADD2 ? add_finished : opcode == OP_FMUL2 ? multiply_finished : fuse_finished)(&half);
    }
    memcpy(x->out, results, sizeof results);
}

/* A selector names the upper half first: HI_LO leaves the pair as it is, and NP negates its upper half. */
static bool add_two_floats(Decoder *decoder, Operand operand)
{
    static const struct {
        const char *name;
        uint8_t lower, upper;
    } SELECTORS[] = {{"F32", 0, 0},
                     {"F32x2.HI_LO", 0, READS_UPPER},
                     {"F32x2.LO_HI", READS_UPPER, 0},
                     {"F32x2.HI_LO.NP", 0, READS_UPPER | NEGATES},
                     {"F32x2.LO_HI.NP", READS_UPPER, NEGATES}};
    unsigned index = decoder->op->source_count, signs = operand.flags & OPERAND_NEGATE ? NEGATES : 0;
    for (size_t i = 0; i < COUNT_OF(SELECTORS); i++) {
        if (operand.name ? strcmp(operand.name, SELECTORS[i].name) != 0
                         : operand.width > 1 && operand.reg != REG_NONE)
            continue;
        decoder->options->invert |= ((SELECTORS[i].lower ^ signs) | (SELECTORS[i].upper ^ signs) << HALF_BITS)
                                    << 2 * index * HALF_BITS;
        decoder->options->mode |= !!(operand.flags & OPERAND_ABS) << index;
        operand.flags = 0;
        operand.name = NULL;
        return add_source(decoder, &operand, AS_F32);
    }
    return false;
}

/* For an instruction of one result and `count` sources, which the caller adds. */
static bool start_by_parts(Decoder *decoder, unsigned count, Compute *compute)
{
    Operation *op = decoder->op;
    op->options.immediate = float_bits(1);
    op->options.flush = take_modifier(decoder, MOD_FTZ);
    op->options.saturate = take_modifier(decoder, MOD_SAT);
    op->options.rounding = take_rounding(decoder);
    op->inner = compute;
    op->compute = op->options.rounding == TO_NEAREST ? compute : with_rounding;
    return decoder->inst->dst_count == 1 && decoder->inst->operand_count == 1 + count &&
           bind_results(decoder);
}

static bool decode_two_floats(Decoder *decoder)
{
    const Inst *inst = decoder->inst;
    bool is_known = start_by_parts(decoder, inst->op == OP_FFMA2 ? 3 : 2, two_floats);
    for (unsigned i = 1; is_known && i < inst->operand_count; i++)
        is_known = add_two_floats(decoder, inst->operands[i]);
    return is_known;
}

/* The last source is a float, and the others have the 16-bit format Options.from. */
LANEWISE(add_mixed, finished((float)minifloat_decode(o.from, a) + as_float(b), o))
LANEWISE(fuse_mixed,
         finished(fmaf((float)minifloat_decode(o.from, a), (float)minifloat_decode(o.from, b), as_float(c)),
                  o))

static bool decode_mixed(Decoder *decoder)
{
    const Inst *inst = decoder->inst;
    unsigned count = inst->op == OP_FHFMA ? 3 : 2;
    decoder->options->from = choose_modifier(decoder, ONE_OF(MOD_F16, MOD_BF16), FORMAT_F16);
    SourceType narrow = decoder->options->from == FORMAT_F16 ? AS_F16 : AS_BF16;
    bool is_known = start_by_parts(decoder, count, count == 3 ? fuse_mixed : add_mixed);
    for (unsigned i = 1; is_known && i <= count; i++)
        is_known = add_source(decoder, &inst->operands[i], i < count ? narrow : AS_F32);
    return is_known;
}

/* As LANEWISE, for doubles. */
#define DOUBLEWISE(name, ...)                                                                                \
    VECTORISED static void name(Operands *x)                                                                 \
    {                                                                                                        \
        const uint32_t *as = x->in[0], *bs = x->in[1], *cs = x->in[2];                                       \
        uint32_t *out = x->out;                                                                              \
        EACH_LANE                                                                                            \
        {                                                                                                    \
            double a = as_double(wide_lane(as, lane)), b = as_double(wide_lane(bs, lane));                   \
            double c = as_double(wide_lane(cs, lane));                                                       \
            (void)c;                                                                                         \
            set_wide_lane(out, lane, double_bits(__VA_ARGS__));                                              \
        }                                                                                                    \
    }

DOUBLEWISE(add_doubles, a + b)
DOUBLEWISE(multiply_doubles, (a * b))
DOUBLEWISE(fuse_doubles, fma(a, b, c))

static bool decode_double_arithmetic(Decoder *decoder)
{
    if (inst_meaning(decoder->inst) == OP_DFMA) return bind_rounded(decoder, AS_F64, 3, fuse_doubles);
    return bind_rounded(decoder, AS_F64, 2,
                        inst_meaning(decoder->inst) == OP_DADD ? add_doubles : multiply_doubles);
}

VECTORISED static void compare(Operands *x)
{
    const uint32_t *a = x->in[0], *b = x->in[1];
    const Options o = x->op->options;
    uint32_t holds = 0;
    EACH_LANE holds |=
        REAL_COMPARISON_HOLDS(o.comparison, flushed(a[lane], o), flushed(b[lane], o)) & LANE_BIT[lane];
    set_comparison(x, holds);
}

static void compare_to_register(Operands *x)
{
    compare(x);
    uint32_t truth = x->op->options.immediate, holds = x->flag[0], *out = x->out;
    EACH_LANE out[lane] = all_or_none(has_lane(holds, lane)) & truth;
}

static bool decode_compare(Decoder *decoder)
{
    decoder->options->flush = take_modifier(decoder, MOD_FTZ);
    decoder->options->immediate =
        choose_modifier(decoder, ONE_OF(MOD_BM, MOD_BF), 0) ? float_bits(1) : UINT32_MAX;
    return take_comparison(decoder) &&
           bind_exactly(decoder, AS_F32, 2,
                        inst_meaning(decoder->inst) == OP_FSET ? compare_to_register : compare);
}

VECTORISED static void compare_doubles(Operands *x)
{
    const uint32_t *as = x->in[0], *bs = x->in[1];
    uint32_t comparison = x->op->options.comparison, holds = 0;
    EACH_LANE
    {
        double a = as_double(wide_lane(as, lane)), b = as_double(wide_lane(bs, lane));
        holds |= REAL_COMPARISON_HOLDS(comparison, a, b) & LANE_BIT[lane];
    }
    set_comparison(x, holds);
}

/* For fmin and fmax: whether the first source is the one to take, and whether both are NaN. */
static void choose_double(Operands *x)
{
    uint32_t first = 0, neither = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        double a = as_double(wide_lane(x->in[0], lane)), b = as_double(wide_lane(x->in[1], lane));
        double chosen = real_extreme(a, b, !x->op->options.high, false);
        first |= lane_bit_if(double_bits(chosen) == double_bits(a), lane);
        neither |= lane_bit_if(isnan(chosen), lane);
    }
    x->flag[0] = combine(x->op->options.combine, first, x->test[0]);
    x->flag[1] = combine(x->op->options.combine, neither, x->test[0]);
}

static bool decode_compare_doubles(Decoder *decoder)
{
    if (take_comparison(decoder)) return bind_exactly(decoder, AS_F64, 2, compare_doubles);
    decoder->options->high = take_modifier(decoder, MOD_MAX);
    return (decoder->options->high || take_modifier(decoder, MOD_MIN)) &&
           bind_exactly(decoder, AS_F64, 2, choose_double);
}

/* Orders floats as signed integers, with -0 below +0. */
ALWAYS_INLINE int32_t rank(uint32_t bits)
{
    return (int32_t)(bits ^ all_or_none(bits >> 31) >> 1);
}

/* Options.mode says that a NaN wins. */
ALWAYS_INLINE uint32_t extreme_of(float a, float b, bool least, Options o)
{
    uint32_t first = all_or_none(rank(float_bits(a)) < rank(float_bits(b))) ^ all_or_none(!least);
    uint32_t first_if_nan = all_or_none(__builtin_isnan(b)) ^ all_or_none(o.mode);
    first = blend(all_or_none(__builtin_isunordered(a, b)), first_if_nan, first);
    return float_result(as_float(blend(first, float_bits(a), float_bits(b))));
}

LANEWISE(extreme, extreme_of(flushed(a, o), flushed(b, o), test, o))
LANEWISE(extreme_of_three,
         extreme_of(as_float(extreme_of(flushed(a, o), flushed(b, o), test, o)), flushed(c, o), test, o))

static bool decode_extreme(Decoder *decoder)
{
    decoder->options->flush = take_modifier(decoder, MOD_FTZ);
    decoder->options->mode = take_modifier(decoder, MOD_NAN);
    if (decoder->inst->op == OP_FMNMX3) return bind_exactly(decoder, AS_F32, 3, extreme_of_three);
    return bind_exactly(decoder, AS_F32, 2, extreme);
}

/* Whether a / b is too near the ends of the range for the short division sequence. */
VECTORISED static void check_division(Operands *x)
{
    const uint32_t *as = x->in[0], *bs = x->in[1];
    uint32_t slow = 0;
    EACH_LANE
    {
        int32_t a = (int32_t)(as[lane] >> 23 & 0xff) - 127, b = (int32_t)(bs[lane] >> 23 & 0xff) - 127;
        slow |= lane_bit_if(
            (a <= -103) | (a >= 128) | (b <= -126) | (b >= 125) | (a - b <= -125) | (a - b >= 127), lane);
    }
    x->flag[0] = slow;
}

static bool decode_check_division(Decoder *decoder)
{
    take_modifier(decoder, MOD_DIVIDE);
    return bind_exactly(decoder, AS_F32, 2, check_division);
}

typedef enum {
    RECIPROCAL,
    RECIPROCAL_ROOT,
    ROOT,
    POWER,
    LOGARITHM,
    SINE,
    COSINE,
    TANH,
    FUNCTION_COUNT
} Function;

/* Angles are in turns. */
static float evaluate(Function function, float value)
{
    switch (function) {
    case RECIPROCAL: return 1 / value;
    case RECIPROCAL_ROOT: return 1 / sqrtf(value);
    case ROOT: return sqrtf(value);
    case POWER: return exp2f(value);
    case LOGARITHM: return log2f(value);
    case SINE: return sinf(2 * (float)M_PI * (value - roundevenf(value)));
    case COSINE: return cosf(2 * (float)M_PI * (value - roundevenf(value)));
    default: return tanhf(value);
    }
}

LANEWISE(reciprocal, finished(1 / flushed(a, o), o))
LANEWISE(reciprocal_root, finished((float)(1 / sqrt((double)flushed(a, o))), o))
LANEWISE(reciprocal_high, double_bits(1 / as_double((uint64_t)a << 32)) >> 32)
LANEWISE(reciprocal_root_high, double_bits(1 / sqrt(as_double((uint64_t)a << 32))) >> 32)

static void special_function(Operands *x)
{
    const Options o = x->op->options;
    EACH_LANE_IN (x->mask) x->out[lane] = finished(evaluate(o.mode, flushed(x->in[0][lane], o)), o);
}

static void special_function_half(Operands *x)
{
    const Options o = x->op->options;
    EACH_LANE_IN (x->mask) {
        float value = evaluate(o.mode, (float)minifloat_decode(o.from, x->in[0][lane]));
        x->out[lane] = minifloat_encode(o.from, value, TO_NEAREST, false);
    }
}

static bool decode_special_function(Decoder *decoder)
{
    Options *options = decoder->options;
    if (take_modifier(decoder, MOD_RCP64H)) return bind_exactly(decoder, AS_F64_HIGH, 1, reciprocal_high);
    if (take_modifier(decoder, MOD_RSQ64H))
        return bind_exactly(decoder, AS_F64_HIGH, 1, reciprocal_root_high);
    options->mode = choose_modifier(
        decoder, ONE_OF(MOD_RCP, MOD_RSQ, MOD_SQRT, MOD_EX2, MOD_LG2, MOD_SIN, MOD_COS, MOD_TANH),
        FUNCTION_COUNT);
    options->from = choose_modifier(decoder, ONE_OF(MOD_F16, MOD_BF16), FORMAT_F32);
    options->flush = options->mode != TANH;
    if (options->mode == FUNCTION_COUNT) return false;
    if (options->from != FORMAT_F32)
        return bind_exactly(decoder, options->from == FORMAT_F16 ? AS_F16 : AS_BF16, 1,
                            special_function_half);
    if (options->mode == RECIPROCAL) return bind_exactly(decoder, AS_F32, 1, reciprocal);
    return bind_exactly(decoder, AS_F32, 1,
                        options->mode == RECIPROCAL_ROOT ? reciprocal_root : special_function);
}

const Semantics REAL_SEMANTICS[] = {
    {OP_FADD, decode_arithmetic},
    {OP_FMUL, decode_arithmetic},
    {OP_FFMA, decode_arithmetic},
    {OP_FADD2, decode_two_floats},
    {OP_FMUL2, decode_two_floats},
    {OP_FFMA2, decode_two_floats},
    {OP_FHADD, decode_mixed},
    {OP_FHFMA, decode_mixed},
    {OP_DADD, decode_double_arithmetic},
    {OP_DMUL, decode_double_arithmetic},
    {OP_DFMA, decode_double_arithmetic},
    {OP_FSETP, decode_compare},
    {OP_FSET, decode_compare},
    {OP_DSETP, decode_compare_doubles},
    {OP_FMNMX, decode_extreme},
    {OP_FMNMX3, decode_extreme},
    {OP_FCHK, decode_check_division},
    {OP_MUFU, decode_special_function},
    {0},
};
