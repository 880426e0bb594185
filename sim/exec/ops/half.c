/* Pairs of 16-bit floats. Options.from is their format. */
#include "exec/ops/decoder.h"
#include "exec/ops/narrow.h"

static double half_of(const Operands *x, unsigned source, unsigned lane, unsigned half)
{
    enum { F16_EXPONENT = 0x7c00, BF16_EXPONENT = 0x7f80, HALF_SIGN = 0x8000 };
    const Options *o = &x->op->options;
    uint32_t bits = x->in[source][lane] >> 16 * half;
    if (o->flush && !(bits & (o->from == FORMAT_F16 ? F16_EXPONENT : BF16_EXPONENT))) bits &= HALF_SIGN;
    return minifloat_decode(o->from, bits);
}

static double half_result(const Operands *x, unsigned lane, unsigned half)
{
    const Options *o = &x->op->options;
    double a = half_of(x, 0, lane, half), b = half_of(x, 1, lane, half), c = half_of(x, 2, lane, half), value;
    bool least = has_lane(x->test[0], lane);
    switch (x->op->inst->op) {
    case OP_HADD2: value = a + b; break;
    case OP_HMUL2: value = a * b; break;
    case OP_HMNMX2: value = real_extreme(a, b, least, o->mode); break;
    case OP_VHMNMX: value = real_extreme(real_extreme(a, b, least, o->mode), c, least, o->mode); break;
    default: value = a * b + c; break;
    }
    if (o->relu && value <= 0) return 0;
    return o->saturate ? saturated(value) : value;
}

static void arithmetic(Operands *x)
{
    Format format = x->op->options.from;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        x->out[lane] = minifloat_encode(format, half_result(x, lane, 0), TO_NEAREST, false) |
                       minifloat_encode(format, half_result(x, lane, 1), TO_NEAREST, false) << 16;
}

static void arithmetic_to_float(Operands *x)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        x->out[lane] = minifloat_encode(FORMAT_F32, half_result(x, lane, 0), TO_NEAREST, false);
}

ALWAYS_INLINE double product_of(Format format, uint32_t a, uint32_t b)
{
    return (double)widen_half(format, a) * widen_half(format, b);
}

#define HALF_SUM(format, shift) ((double)widen_half(format, a >> (shift)) + widen_half(format, b >> (shift)))
#define HALF_PRODUCT(format, shift) product_of(format, a >> (shift), b >> (shift))
#define HALF_FUSED(format, shift) (HALF_PRODUCT(format, shift) + widen_half(format, c >> (shift)))
#define HALFWISE(name, format, value)                                                                        \
    LANEWISE(name, narrow_half(format, value(format, 0)) | narrow_half(format, value(format, 16)) << 16)

HALFWISE(add_f16, FORMAT_F16, HALF_SUM)
HALFWISE(multiply_f16, FORMAT_F16, HALF_PRODUCT)
HALFWISE(fuse_f16, FORMAT_F16, HALF_FUSED)
HALFWISE(add_bf16, FORMAT_BF16, HALF_SUM)
HALFWISE(multiply_bf16, FORMAT_BF16, HALF_PRODUCT)
HALFWISE(fuse_bf16, FORMAT_BF16, HALF_FUSED)
LANEWISE(add_f16_to_float, float_result((float)HALF_SUM(FORMAT_F16, 0)))

/* The common forms have vectorised functions of their own. */
static Compute *choose_arithmetic(Opcode opcode, const Options *o, bool gives_float)
{
    bool is_f16 = o->from == FORMAT_F16, is_plain = !o->flush && !o->saturate && !o->relu;
    if (gives_float) return is_plain && is_f16 && opcode == OP_HADD2 ? add_f16_to_float : arithmetic_to_float;
    if (is_plain && opcode == OP_HADD2) return is_f16 ? add_f16 : add_bf16;
    if (is_plain && opcode == OP_HMUL2) return is_f16 ? multiply_f16 : multiply_bf16;
    if (is_plain && opcode == OP_HFMA2) return is_f16 ? fuse_f16 : fuse_bf16;
    return arithmetic;
}

static SourceType take_format(Decoder *decoder)
{
    decoder->options->flush = take_modifier(decoder, MOD_FTZ);
    decoder->options->from = take_modifier(decoder, MOD_BF16_V2) ? FORMAT_BF16 : FORMAT_F16;
    return decoder->options->from == FORMAT_F16 ? AS_F16 : AS_BF16;
}

static bool decode_arithmetic(Decoder *decoder)
{
    Opcode opcode = decoder->inst->op;
    take_modifier(decoder, MOD_MMA);
    decoder->options->saturate = take_modifier(decoder, MOD_SAT);
    decoder->options->relu = take_modifier(decoder, MOD_RELU);
    decoder->options->mode = take_modifier(decoder, MOD_NAN);
    SourceType type = take_format(decoder);
    return bind_exactly(decoder, type, opcode == OP_HFMA2 || opcode == OP_VHMNMX ? 3 : 2,
                        choose_arithmetic(opcode, decoder->options, take_modifier(decoder, MOD_F32)));
}

/* A flag for each half; with Options.mode, one for both and its opposite. */
static void compare(Operands *x)
{
    const Options *o = &x->op->options;
    uint32_t holds[2] = {0};
    for (unsigned half = 0; half < 2; half++) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            double a = half_of(x, 0, lane, half), b = half_of(x, 1, lane, half);
            holds[half] |= REAL_COMPARISON_HOLDS(o->comparison, a, b) & LANE_BIT[lane];
        }
        x->flag[half] = combine(o->combine, holds[half], x->test[0]);
    }
    if (o->mode) set_comparison(x, holds[0] & holds[1]);
}

static void compare_to_register(Operands *x)
{
    compare(x);
    uint32_t truth = x->op->options.immediate;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        x->out[lane] = has_lane(x->flag[0], lane) * truth | has_lane(x->flag[1], lane) * truth << 16;
}

static bool decode_compare(Decoder *decoder)
{
    Options *options = decoder->options;
    SourceType type = take_format(decoder);
    options->mode = take_modifier(decoder, MOD_H_AND);
    options->immediate = choose_modifier(decoder, ONE_OF(MOD_BM, MOD_BF), 0)
                             ? minifloat_encode(options->from, 1, TO_NEAREST, false)
                             : 0xffff;
    return take_comparison(decoder) &&
           bind_exactly(decoder, type, 2, decoder->inst->op == OP_HSET2 ? compare_to_register : compare);
}

const Semantics HALF_SEMANTICS[] = {
    {OP_HADD2, decode_arithmetic},  {OP_HMUL2, decode_arithmetic},
    {OP_HFMA2, decode_arithmetic},  {OP_HMNMX2, decode_arithmetic},
    {OP_VHMNMX, decode_arithmetic}, {OP_HSET2, decode_compare},
    {OP_HSETP2, decode_compare},    {0},
};
