/* Matrix multiplies, with the fragment layouts of PTX's mma. A lane is in group lane / 4, at place lane % 4.
 */
#include <math.h>

#include "exec/ops/products.h"

enum { GROUP_SIZE = 4 };

static ElementForm form_of(const Operation *op, unsigned bits, unsigned type)
{
    return (ElementForm){bits, type, op->inst->op == OP_IMMA || op->inst->op == OP_BMMA};
}

/* A has `lines` rows and B as many columns; successive registers go down those by 8, then along k. Element k
 * of a line goes to `matrix[line * line_step + k * k_step]`. */
ALWAYS_INLINE void unpack(const uint32_t *rows, ElementForm form, size_t lines, size_t length, double *matrix,
                          size_t line_step, size_t k_step)
{
    size_t span = (size_t)GROUP_SIZE * MAX(32 / form.bits, 1);
    double values[WARP_SIZE * 32];
    for (size_t k = 0; k < length; k += span) {
        for (size_t line = 0; line < lines; line += 8, rows += (size_t)DIVIDE_UP(form.bits, 32) * WARP_SIZE) {
            if (form.bits == 64)
                EACH_LANE values[lane] = as_double(wide_lane(rows, lane));
            else
                widen_elements(rows, WARP_SIZE, form, values);
            for (size_t i = 0; i < span; i += GROUP_SIZE)
                for (size_t group = 0; group < 8; group++)
                    for (size_t j = i; j < i + GROUP_SIZE; j++)
                        matrix[(line + group) * line_step + (k + j) * k_step] = values[group * span + j];
        }
    }
}

static void count_differences(const TileFactors *factors, MmaShape shape, double *sums)
{
    for (unsigned i = 0; i < shape.m * TILE_COLUMNS; i++)
        for (unsigned k = 0; k < shape.k; k++)
            sums[i] += factors->a[i / TILE_COLUMNS][k] != factors->b[k][i % TILE_COLUMNS];
}

ALWAYS_INLINE void multiply_doubles(const TileFactors *factors, MmaShape shape, double *sums)
{
    for (unsigned k = 0; k < shape.k; k++)
        for (unsigned i = 0; i < shape.m * TILE_COLUMNS; i++)
            sums[i] = fma(factors->a[i / TILE_COLUMNS][k], factors->b[k][i % TILE_COLUMNS], sums[i]);
}

/* Options.mode, `from` and `to` are the types of the sums, of A and of B. */
VECTORISED static void multiply(Operands *x)
{
    const Options *o = &x->op->options;
    MmaShape shape = inst_mma_shape(x->op->inst);
    ElementForm result = form_of(x->op, shape.result_bits, o->mode);
    TileFactors factors;
    double sums[TILE_ROWS * TILE_COLUMNS];
    unpack(x->in[0], form_of(x->op, shape.input_bits, o->from), shape.m, shape.k, (double *)factors.a, MOST_K,
           1);
    unpack(x->in[1], form_of(x->op, shape.input_bits, o->to), TILE_COLUMNS, shape.k, (double *)factors.b, 1,
           TILE_COLUMNS);
    tile_read_sums(x->in[2], result, shape.m, sums);
    if (o->combine == COMBINE_XOR)
        count_differences(&factors, shape, sums);
    else if (shape.input_bits == 64)
        multiply_doubles(&factors, shape, sums);
    else
        tile_multiply(&factors, shape.m, shape.k, sums);
    tile_write_sums(sums, result, o->saturate, shape.m, x->out);
}

static void multiply_halves(Operands *x)
{
    WidenedA a;
    half_tile_widen(x->in[0], x->op->options.from, false, &a);
    half_tile_add(&a, x->in[1], x->op->options.from, x->in[2], x->out);
}

void take_product_types(Decoder *decoder)
{
    static const Modifier FORMATS[] = {MOD_F16, MOD_BF16, MOD_F32, MOD_TF32, MOD_E4M3, MOD_E5M2, MOD_NONE};
    Options *options = decoder->options;
    switch (decoder->inst->op) {
    case OP_DMMA: take_modifier(decoder, MOD_RN); break;
    case OP_BGMMA:
    case OP_BMMA:
        options->mode = take_modifier(decoder, MOD_POPC);
        options->combine = choose_modifier(decoder, ONE_OF(MOD_AND, MOD_OR, MOD_XOR), COMBINE_AND);
        break;
    case OP_IGMMA:
    case OP_IMMA:
        options->mode = true;
        options->from = choose_modifier(decoder, ONE_OF(MOD_U8, MOD_S8, MOD_U4, MOD_S4), 1) % 2;
        options->to = choose_modifier(decoder, ONE_OF(MOD_U8, MOD_S8, MOD_U4, MOD_S4), 1) % 2;
        options->saturate = take_modifier(decoder, MOD_SAT);
        break;
    default:
        options->mode = choose_modifier(decoder, FORMATS, FORMAT_F32);
        options->from = choose_modifier(decoder, FORMATS, FORMAT_F16);
        options->to = choose_modifier(decoder, FORMATS, options->from);
        break;
    }
}

static bool is_whole_fragment(const Source *source, unsigned bits)
{
    return bits % (32 * WARP_SIZE) == 0 &&
           (source->constant == ZERO_ROWS || source->width * 32U * WARP_SIZE == bits);
}

static bool decode_multiply(Decoder *decoder)
{
    const Operation *op = decoder->op;
    MmaShape shape = inst_mma_shape(decoder->inst);
    IGNORE_MODIFIERS(decoder, MOD_884, MOD_8x8x4, MOD_1684, MOD_16x8x4, MOD_1688, MOD_16x8x8, MOD_16816,
                     MOD_16x8x16, MOD_8816, MOD_8832, MOD_16832, MOD_16864, MOD_88128, MOD_168128,
                     MOD_168256);
    take_product_types(decoder);
    SourceType type = shape.input_bits == 64 ? AS_F64 : AS_INTEGER;
    bool is_common = shape.m == TILE_ROWS && is_half_product(shape, decoder->options);
    return bind_exactly(decoder, type, 3, is_common ? multiply_halves : multiply) &&
           shape.k * shape.input_bits <= 16 * 64 &&
           shape.k * shape.input_bits % (GROUP_SIZE * MAX(shape.input_bits, 32)) == 0 &&
           is_whole_fragment(&op->sources[0], shape.m * shape.k * shape.input_bits) &&
           is_whole_fragment(&op->sources[1], TILE_COLUMNS * shape.k * shape.input_bits) &&
           is_whole_fragment(&op->sources[2], shape.m * TILE_COLUMNS * shape.result_bits);
}

/* Transposes an 8x8 matrix of 16-bit elements. */
static void transpose(Operands *x)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        unsigned column = lane / GROUP_SIZE, first = lane % GROUP_SIZE * 2 * GROUP_SIZE + column / 2;
        unsigned shift = column % 2 * 16;
        x->out[lane] = (x->in[0][first] >> shift & 0xffff) | x->in[0][first + GROUP_SIZE] >> shift << 16;
    }
}

/* Turns an 8x32 matrix of 4-bit elements into one of bytes, whose two registers have 16 columns each. */
static void widen_nibbles(Operands *x)
{
    for (unsigned word = 0; word < 2 * WARP_SIZE; word++) {
        unsigned lane = word % WARP_SIZE, column = word / WARP_SIZE * 16 + lane % GROUP_SIZE * 4;
        uint32_t nibbles = x->in[0][lane - lane % GROUP_SIZE + column / 8] >> column % 8 * 4;
        x->out[word] = 0;
        for (unsigned i = 0; i < 4; i++)
            x->out[word] |= (extend(nibbles >> 4 * i, 4, x->op->options.is_signed) & 0xff) << 8 * i;
    }
}

static bool decode_move_matrix(Decoder *decoder)
{
    if (take_modifier(decoder, MOD_M832)) {
        decoder->options->is_signed = choose_modifier(decoder, ONE_OF(MOD_U4TO8, MOD_S4TO8), 0);
        return bind_exactly(decoder, AS_INTEGER, 1, widen_nibbles);
    }
    return take_modifier(decoder, MOD_16) && take_modifier(decoder, MOD_MT88) &&
           bind_exactly(decoder, AS_INTEGER, 1, transpose);
}

const Semantics TENSOR_SEMANTICS[] = {
    {OP_HMMA, decode_multiply},
    {OP_IMMA, decode_multiply},
    {OP_DMMA, decode_multiply},
    {OP_BMMA, decode_multiply},
    {OP_QMMA, decode_multiply},
    {OP_MOVM, decode_move_matrix},
    {0},
};
