/* Conversions between number types, which Options.from and Options.to name. */
#include "exec/ops/decoder.h"
#include "exec/ops/narrow.h"

/* A real type is a Format, or this. */
enum { FORMAT_F64 = FORMAT_E5M2 + 1, NO_TYPE };
static const Modifier REAL_TYPES[] = {MOD_F16,  MOD_BF16, MOD_F32, MOD_TF32,
                                      MOD_E4M3, MOD_E5M2, MOD_F64, MOD_NONE};

/* An integer type is its place here: odd ones are signed. */
enum { TYPE_U32 = 8, TYPE_S32, TYPE_U64 };
static const Modifier INTEGER_TYPES[] = {MOD_U2,  MOD_S2,  MOD_U4,  MOD_S4,  MOD_U8,  MOD_S8,  MOD_U16,
                                         MOD_S16, MOD_U32, MOD_S32, MOD_U64, MOD_S64, MOD_NONE};

static unsigned integer_bits(unsigned type)
{
    return 2U << type / 2;
}

static SourceType source_type(unsigned format)
{
    if (format == FORMAT_F64) return AS_F64;
    return format == FORMAT_F16 ? AS_F16 : format == FORMAT_BF16 ? AS_BF16 : AS_F32;
}

static double read_real(const Operands *x, unsigned source, unsigned lane)
{
    const Options *o = &x->op->options;
    if (o->from == FORMAT_F64) return as_double(wide_lane(x->in[source], lane));
    if (o->from == FORMAT_F32) return as_float(flush_if(o->flush, x->in[source][lane]));
    return minifloat_decode(o->from, x->in[source][lane]);
}

static void write_real(Operands *x, unsigned lane, double value)
{
    const Options *o = &x->op->options;
    if (o->to == FORMAT_F64)
        set_wide_lane(x->out, lane, double_bits(value));
    else if (o->to == FORMAT_F32 && o->rounding == TO_NEAREST && !isnan(value))
        x->out[lane] = flush_if(o->flush, float_bits((float)value));
    else
        x->out[lane] =
            flush_if(o->flush && o->to == FORMAT_F32, minifloat_encode(o->to, value, o->rounding, false));
}

static void real_to_real(Operands *x)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) write_real(x, lane, read_real(x, 0, lane));
}

static void round_real(Operands *x)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        write_real(x, lane, round_to_integer(read_real(x, 0, lane), x->op->options.rounding));
}

ALWAYS_INLINE float rounded_float(uint32_t bits, Options o)
{
    float value = as_float(flush_if(o.flush, bits));
    uint32_t even = float_bits(__builtin_rintf(value)), down = float_bits(floorf(value));
    uint32_t up = float_bits(ceilf(value)), inward = float_bits(truncf(value));
    return as_float((even & all_or_none(o.rounding == TO_NEAREST)) |
                    (down & all_or_none(o.rounding == DOWNWARD)) | (up & all_or_none(o.rounding == UPWARD)) |
                    (inward & all_or_none(o.rounding == TOWARD_ZERO)));
}

LANEWISE(round_float, float_bits(rounded_float(a, o)))

static void take_real_options(Decoder *decoder)
{
    decoder->options->rounding = take_rounding(decoder);
    decoder->options->flush = take_modifier(decoder, MOD_FTZ);
}

static bool decode_real_to_real(Decoder *decoder)
{
    Options *options = decoder->options;
    take_real_options(decoder);
    options->to = choose_modifier(decoder, REAL_TYPES, FORMAT_F32);
    options->from = choose_modifier(decoder, REAL_TYPES, options->to);
    Compute *rounder = options->to == FORMAT_F32 ? round_float : round_real;
    return bind_exactly(decoder, source_type(options->from), 1,
                        inst_meaning(decoder->inst) == OP_F2F ? real_to_real : rounder);
}

/* `value` is whole, or NaN, which gives 0. */
static uint64_t clamp_to_integer(double value, unsigned type)
{
    uint64_t largest = UINT64_MAX >> (64 - integer_bits(type) + type % 2);
    double past_largest = 2 * (double)((largest >> 1) + 1);
    if (value >= past_largest) return largest;
    if (value > 0) return (uint64_t)value;
    if (type % 2 == 0 || isnan(value)) return 0;
    return value <= -past_largest ? ~largest : (uint64_t)(int64_t)value;
}

/* Without .NTZ, which is Options.mode, a NaN gives only the top bit. */
static void real_to_integer(Operands *x)
{
    const Options *o = &x->op->options;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        double value = round_to_integer(read_real(x, 0, lane), o->rounding);
        uint64_t bits =
            isnan(value) && !o->mode ? 1ULL << (integer_bits(o->to) - 1) : clamp_to_integer(value, o->to);
        x->out[lane] = (uint32_t)bits;
        if (o->to >= TYPE_U64) set_wide_lane(x->out, lane, bits);
    }
}

ALWAYS_INLINE uint32_t clamp_to_int(float value)
{
    uint32_t fits = all_or_none(fabsf(value) < 0x1p31F);
    uint32_t beyond = (all_or_none(value > 0) & INT32_MAX) | (all_or_none(value < 0) & SIGN_BIT);
    return blend(fits, (uint32_t)(int32_t)as_float(float_bits(value) & fits), beyond);
}

LANEWISE(float_to_int, clamp_to_int(rounded_float(a, o)))

static bool decode_real_to_integer(Decoder *decoder)
{
    Options *options = decoder->options;
    take_real_options(decoder);
    options->mode = take_modifier(decoder, MOD_NTZ);
    options->to = choose_modifier(decoder, INTEGER_TYPES, TYPE_S32);
    options->from = choose_modifier(decoder, REAL_TYPES, FORMAT_F32);
    bool is_plain = options->mode && options->to == TYPE_S32 && options->from == FORMAT_F32;
    return bind_exactly(decoder, source_type(options->from), 1, is_plain ? float_to_int : real_to_integer);
}

/* To a double's 53 bits. For a narrower result the last bit is made odd instead, which keeps the second
 * rounding right. */
static double magnitude_to_double(uint64_t magnitude, bool negative, const Options *o)
{
    if (magnitude >> 53 == 0 || (o->to == FORMAT_F64 && o->rounding == TO_NEAREST)) return (double)magnitude;
    uint64_t unit = 1ULL << (11 - __builtin_clzll(magnitude)), kept = magnitude & -unit;
    if (kept == magnitude) return (double)kept;
    if (o->to != FORMAT_F64) return (double)(kept | unit);
    return (double)kept + (o->rounding == (negative ? DOWNWARD : UPWARD) ? (double)unit : 0);
}

static void integer_to_real(Operands *x)
{
    const Options *o = &x->op->options;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t bits = o->from >= TYPE_U64 ? wide_lane(x->in[0], lane) : x->in[0][lane];
        bits = (uint64_t)extend(bits, integer_bits(o->from), o->from % 2);
        bool negative = o->from % 2 && bits >> 63;
        double magnitude = magnitude_to_double(negative ? -bits : bits, negative, o);
        write_real(x, lane, negative ? -magnitude : magnitude);
    }
}

LANEWISE(int_to_float, float_bits((float)(int32_t)a))
LANEWISE(unsigned_to_float, float_bits((float)a))

static bool decode_integer_to_real(Decoder *decoder)
{
    Options *options = decoder->options;
    options->rounding = take_rounding(decoder);
    options->to = choose_modifier(decoder, REAL_TYPES, FORMAT_F32);
    options->from = choose_modifier(decoder, INTEGER_TYPES, TYPE_S32);
    bool is_plain =
        options->rounding == TO_NEAREST && options->to == FORMAT_F32 && integer_bits(options->from) == 32;
    Compute *plain = options->from == TYPE_S32 ? int_to_float : unsigned_to_float;
    return bind_exactly(decoder, AS_INTEGER, 1, is_plain ? plain : integer_to_real);
}

static uint32_t narrowed_integer(double value, const Options *o)
{
    return (uint32_t)clamp_to_integer(o->relu && value < 0 ? 0 : value, o->to);
}

static void integer_to_integer(Operands *x)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        x->out[lane] = narrowed_integer((int32_t)x->in[0][lane], &x->op->options);
}

/* From the top: what fits of the third source, the first, the second. */
static void pack_integers(Operands *x)
{
    const Options *o = &x->op->options;
    unsigned bits = integer_bits(o->to);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t packed = x->in[2][lane];
        for (unsigned i = 0; i < 2; i++) {
            double value = o->from == FORMAT_F32 ? round_to_integer(read_real(x, i, lane), o->rounding)
                                                 : (int32_t)x->in[i][lane];
            packed = packed << bits | (narrowed_integer(value, o) & ((1U << bits) - 1));
        }
        x->out[lane] = packed;
    }
}

static bool decode_narrow_integers(Decoder *decoder)
{
    Options *options = decoder->options;
    options->to = choose_modifier(decoder, INTEGER_TYPES, TYPE_S32);
    options->from = choose_modifier(decoder, REAL_TYPES, NO_TYPE);
    options->rounding = take_rounding(decoder);
    options->relu = take_modifier(decoder, MOD_SATRELU) || take_modifier(decoder, MOD_RELU);
    IGNORE_MODIFIERS(decoder, MOD_S32, MOD_SAT, MOD_NTZ);
    if (options->to >= TYPE_U32) return false;
    if (inst_meaning(decoder->inst) == OP_I2I)
        return bind_exactly(decoder, AS_INTEGER, 1, integer_to_integer);
    return bind_exactly(decoder, inst_meaning(decoder->inst) == OP_F2IP ? AS_F32 : AS_INTEGER, 3,
                        pack_integers);
}

typedef enum { PACK_TWO, PACK_TWO_AND_MERGE, PACK_ONE, UNPACK, UNPACK_AND_MERGE } Packing;

static unsigned format_bits(unsigned format)
{
    return format <= FORMAT_BF16 ? 16 : format <= FORMAT_TF32 ? 32 : 8;
}

static uint32_t narrowed_real(double value, const Options *o)
{
    return minifloat_encode(o->to, o->relu && value <= 0 ? 0 : value, o->rounding, o->saturate);
}

/* Two values, from two sources or unpacked from one. Merging puts the next source's low half above them. */
static void pack_reals(Operands *x)
{
    const Options *o = &x->op->options;
    bool unpacks = o->mode >= UNPACK, merges = o->mode == PACK_TWO_AND_MERGE || o->mode == UNPACK_AND_MERGE;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        double upper = minifloat_decode(o->from, x->in[0][lane] >> (unpacks ? format_bits(o->from) : 0));
        double lower = minifloat_decode(o->from, x->in[unpacks ? 0 : 1][lane]);
        uint32_t merged = merges ? x->in[unpacks ? 1 : 2][lane] << 16 : 0;
        x->out[lane] = merged | narrowed_real(upper, o) << format_bits(o->to) | narrowed_real(lower, o);
    }
}

LANEWISE(pack_f16, narrow_half(FORMAT_F16, as_float(a)) << 16 | narrow_half(FORMAT_F16, as_float(b)))
LANEWISE(pack_bf16, narrow_half(FORMAT_BF16, as_float(a)) << 16 | narrow_half(FORMAT_BF16, as_float(b)))

static void float_to_tf32(Operands *x)
{
    enum { DROPPED_BITS = 13 };
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        x->out[lane] = narrowed_real(as_float(x->in[0][lane]), &x->op->options) << DROPPED_BITS;
}

static bool decode_pack_reals(Decoder *decoder)
{
    static const uint8_t SOURCES[] = {2, 3, 1, 1, 2};
    Options *options = decoder->options;
    options->mode = choose_modifier(
        decoder, ONE_OF(MOD_PACK_AB, MOD_PACK_AB_MERGE_C, MOD_PACK_B, MOD_UNPACK_B, MOD_UNPACK_B_MERGE_C),
        PACK_TWO);
    options->to = choose_modifier(decoder, REAL_TYPES, FORMAT_F16);
    options->from = choose_modifier(decoder, REAL_TYPES, FORMAT_F32);
    options->rounding = take_rounding(decoder);
    options->saturate = take_modifier(decoder, MOD_SATFINITE);
    options->relu = take_modifier(decoder, MOD_RELU);
    if (options->to == FORMAT_F64 || options->from == FORMAT_F64) return false;
    if (options->mode == PACK_ONE)
        return options->to == FORMAT_TF32 && bind_exactly(decoder, AS_F32, 1, float_to_tf32);
    if (options->mode == PACK_TWO && options->from == FORMAT_F32 && format_bits(options->to) == 16 &&
        options->rounding == TO_NEAREST && !options->saturate && !options->relu)
        return bind_exactly(decoder, AS_F32, 2, options->to == FORMAT_F16 ? pack_f16 : pack_bf16);
    return format_bits(options->to) < 32 && (options->mode < UNPACK || format_bits(options->from) < 32) &&
           bind_exactly(decoder, source_type(options->from), SOURCES[options->mode], pack_reals);
}

const Semantics CONVERSION_SEMANTICS[] = {
    {OP_F2F, decode_real_to_real},     {OP_FRND, decode_real_to_real},
    {OP_F2I, decode_real_to_integer},  {OP_I2F, decode_integer_to_real},
    {OP_I2FP, decode_integer_to_real}, {OP_I2I, decode_narrow_integers},
    {OP_I2IP, decode_narrow_integers}, {OP_F2IP, decode_narrow_integers},
    {OP_F2FP, decode_pack_reals},      {0},
};
