/* Integer arithmetic and comparison. */
#include "exec/ops/decoder.h"

/* Only the .X forms take carries. */
ALWAYS_INLINE uint32_t carries_in(const Operands *x, unsigned test)
{
    return test < x->op->test_count ? x->test[test] : 0;
}

/* A minus or a tilde on any operand. */
static bool has_signs(const Inst *inst)
{
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++)
        if (!operand_is_predicate(operand) && operand->flags & (OPERAND_NEGATE | OPERAND_NOT)) return true;
    return false;
}

LANEWISE(add, a + b + c)

/* A sum of three can carry twice. Whoever uses the carries adds both, so their order does not matter. */
VECTORISED static void add_with_carries(Operands *x)
{
    const uint32_t *a = x->in[0], *b = x->in[1], *c = x->in[2];
    uint32_t *out = x->out, first_in = carries_in(x, 0), second_in = carries_in(x, 1);
    uint32_t increment = x->op->options.increment, once = 0, twice = 0;
    EACH_LANE
    {
        uint32_t two = a[lane] + b[lane], three = two + c[lane];
        uint32_t sum = three + increment + has_lane(first_in, lane) + has_lane(second_in, lane);
        uint32_t carries = (two < b[lane]) + (three < two) + (sum < three);
        once |= lane_bit_if(carries > 0, lane);
        twice |= lane_bit_if(carries > 1, lane);
        out[lane] = sum;
    }
    x->flag[0] = once;
    x->flag[1] = twice;
}

VECTORISED static void add_wide(Operands *x)
{
    uint64_t increment = x->op->options.increment;
    EACH_LANE set_wide_lane(x->out, lane,
                            wide_lane(x->in[0], lane) + wide_lane(x->in[1], lane) +
                                wide_lane(x->in[2], lane) + increment);
}

static void add_wide_with_carry(Operands *x)
{
    uint32_t carry_in = carries_in(x, 0), carry_out = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        __uint128_t sum = (__uint128_t)wide_lane(x->in[0], lane) + wide_lane(x->in[1], lane) +
                          x->op->options.increment + has_lane(carry_in, lane);
        carry_out |= lane_bit_if(sum >> 64, lane);
        set_wide_lane(x->out, lane, (uint64_t)sum);
    }
    x->flag[0] = carry_out;
}

static bool decode_sum(Decoder *decoder)
{
    unsigned terms = decoder->inst->op == OP_IADD ? 2 : 3;
    bool carries = take_modifier(decoder, MOD_X) || sets_predicate(decoder->inst);
    if (take_modifier(decoder, MOD_64)) {
        decoder->op->growth = GROWTH_MONOTONE;
        return bind_exactly(decoder, AS_SUM, terms, carries ? add_wide_with_carry : add_wide) &&
               (!carries || terms == 2);
    }
    if (!bind_exactly(decoder, carries ? AS_SUM : AS_INTEGER, terms, carries ? add_with_carries : add))
        return false;
    decoder->op->growth = decoder->op->flag_count ? GROWTH_MONOTONE : GROWTH_LINEAR;
    return true;
}

/* Sets Options.is_signed, and Options.to to the bits in each part of a word. */
static void take_part_type(Decoder *decoder)
{
    unsigned type =
        choose_modifier(decoder, ONE_OF(MOD_U32, MOD_S32, MOD_U16x2, MOD_S16x2, MOD_U8x4, MOD_S8x4), 1);
    decoder->options->is_signed = type % 2;
    decoder->options->to = 32 >> type / 2;
}

/* A negated source comes with its bits flipped; Options.invert says which. */
static uint32_t sum_of_parts(uint32_t a, uint32_t b, Options o)
{
    uint32_t result = 0, ones = UINT32_MAX >> (32 - o.to);
    int64_t most = ones >> o.is_signed, least = o.is_signed ? ~most : 0;
    for (unsigned shift = 0; shift < 32; shift += o.to) {
        int64_t sum = 0;
        for (unsigned i = 0; i < 2; i++) {
            uint32_t part = (i ? b : a) >> shift;
            sum += o.invert >> i & 1 ? -extend(~part, o.to, o.is_signed) : extend(part, o.to, o.is_signed);
        }
        result |= ((uint32_t)(o.saturate ? MIN(MAX(sum, least), most) : sum) & ones) << shift;
    }
    return result;
}

LANEWISE(add_parts, sum_of_parts(a, b, o))

static bool decode_add(Decoder *decoder)
{
    Options *options = decoder->options;
    take_part_type(decoder);
    if (take_modifier(decoder, MOD_16x2)) options->to = 16;
    options->saturate = take_modifier(decoder, MOD_ISAT);
    if (options->to == 32 && !options->saturate) {
        decoder->op->growth = GROWTH_LINEAR;
        return bind_exactly(decoder, AS_INTEGER, 2, add);
    }
    if (!bind_exactly(decoder, AS_SUM, 2, add_parts)) return false;
    for (unsigned i = 0; i < 2; i++)
        options->invert |= !!(decoder->inst->operands[decoder->inst->dst_count + i].flags & OPERAND_NEGATE)
                           << i;
    return true;
}

LANEWISE(multiply_add, (a * b) + c)
LANEWISE(multiply_add_carry, (a * b) + c + test)

/* The .HI form is the upper word of the same 64-bit sum. */
VECTORISED static void multiply_add_wide(Operands *x)
{
    const uint32_t *a = x->in[0], *b = x->in[1], *c = x->in[2];
    const Options o = x->op->options;
    uint32_t *out = x->out, spare[WARP_SIZE], *low = o.high ? spare : out,
             *high = o.high ? out : out + WARP_SIZE;
    uint32_t carry_in = carries_in(x, 0), carry_out = 0, signs = all_or_none(o.is_signed);
    EACH_LANE
    {
        uint32_t product = a[lane] * b[lane], upper = (uint32_t)((uint64_t)a[lane] * b[lane] >> 32);
        upper -= signs & ((all_or_none(a[lane] >> 31) & b[lane]) + (all_or_none(b[lane] >> 31) & a[lane]));
        uint32_t partial = product + c[lane], sum = partial + o.increment + has_lane(carry_in, lane);
        uint32_t upper_partial = upper + c[WARP_SIZE + lane];
        uint32_t upper_sum = upper_partial + (partial < product) + (sum < partial);
        carry_out |= lane_bit_if((upper_partial < upper) | (upper_sum < upper_partial), lane);
        low[lane] = sum;
        high[lane] = upper_sum;
    }
    x->flag[0] = carry_out;
}

static bool decode_multiply_add(Decoder *decoder)
{
    Operation *op = decoder->op;
    IGNORE_MODIFIERS(decoder, MOD_IADD, MOD_SHL, MOD_LO);
    bool is_move = take_modifier(decoder, MOD_MOV), carries = take_modifier(decoder, MOD_X);
    op->options.is_signed = !take_modifier(decoder, MOD_U32);
    op->options.high = take_modifier(decoder, MOD_HI);
    op->factors = 1 << 0 | 1 << 1;
    if (take_modifier(decoder, MOD_WIDE) || op->options.high) {
        op->growth = GROWTH_MONOTONE;
        return bind_exactly(decoder, AS_SUM, 3, multiply_add_wide) && !op->sources[0].is_changed &&
               !op->sources[1].is_changed;
    }
    op->growth = GROWTH_LINEAR;
    if (!bind_exactly(decoder, AS_INTEGER, 3, carries ? multiply_add_carry : multiply_add) || op->flag_count)
        return false;
    return !(is_move && op->sources[0].constant == ZERO_ROWS) || become_move(decoder, op->sources[2]);
}

LANEWISE(shift_add, (a << o.immediate) + b)

/* Adds b to a word of c:a << shift. A minus on a applies after the shift. */
VECTORISED static void shift_add_wide(Operands *x)
{
    const uint32_t *a = x->in[0], *b = x->in[1], *c = x->in[2];
    const Options o = x->op->options;
    uint32_t *out = x->out, carry_in = carries_in(x, 0), carry_out = 0;
    uint32_t high = all_or_none(o.high), signs = all_or_none(o.is_signed);
    EACH_LANE
    {
        uint32_t upper = blend(signs, all_or_none(a[lane] >> 31), c[lane]);
        uint32_t upper_word = upper << o.immediate | a[lane] >> 1 >> (31 - o.immediate);
        uint32_t word = blend(high, upper_word, a[lane] << o.immediate) ^ o.invert;
        uint32_t partial = word + b[lane], sum = partial + o.increment + has_lane(carry_in, lane);
        carry_out |= lane_bit_if((partial < word) | (sum < partial), lane);
        out[lane] = sum;
    }
    x->flag[0] = carry_out;
}

static bool decode_shift_add(Decoder *decoder)
{
    Operation *op = decoder->op;
    op->options.high = take_modifier(decoder, MOD_HI);
    op->options.is_signed = take_modifier(decoder, MOD_SX32);
    bool is_plain = !take_modifier(decoder, MOD_X) && !op->options.high && decoder->inst->dst_count == 1;
    op->growth = is_plain ? GROWTH_LINEAR : GROWTH_MONOTONE;
    op->compute = is_plain ? shift_add : shift_add_wide;
    if (!bind_some(decoder, is_plain ? AS_INTEGER : AS_SUM, 3, 4) || !pop_immediate(decoder)) return false;
    if (!is_plain &&
        decoder->inst->operands[decoder->inst->dst_count].flags & (OPERAND_NEGATE | OPERAND_NOT)) {
        Source *shifted = &op->sources[0];
        op->options.invert = UINT32_MAX;
        shifted->is_changed = false;
        if (shifted->constant) *shifted = constant_source(decoder, ~shifted->constant[0]);
    }
    return op->options.immediate < 32;
}

LANEWISE(absolute, a >> 31 ? -a : a)

static bool decode_absolute(Decoder *decoder)
{
    decoder->op->growth = GROWTH_MONOTONE;
    return bind_exactly(decoder, AS_INTEGER, 1, absolute);
}

/* So that a signed comparison orders unsigned numbers. */
ALWAYS_INLINE int32_t ordered(uint32_t value, Options o)
{
    return (int32_t)(value ^ (uint32_t)!o.is_signed << 31);
}

/* With .EX, equal words leave the answer to the comparison of the lower words, which is the second test. */
VECTORISED static void compare(Operands *x)
{
    const uint32_t *a = x->in[0], *b = x->in[1];
    const Options o = x->op->options;
    uint32_t less = 0, equal = 0;
    EACH_LANE
    {
        less |= lane_bit_if(ordered(a[lane], o) < ordered(b[lane], o), lane);
        equal |= lane_bit_if(a[lane] == b[lane], lane);
    }
    set_comparison(x, (less & all_or_none(o.comparison & IS_LESS)) |
                          (~(less | equal) & all_or_none(o.comparison & IS_GREATER)) |
                          (equal & (o.is_extended ? x->test[1] : all_or_none(o.comparison & IS_EQUAL))));
}

ALWAYS_INLINE int64_t ordered_wide(const uint32_t *rows, size_t lane, Options o)
{
    return (int64_t)(wide_lane(rows, lane) ^ (uint64_t)!o.is_signed << 63);
}

VECTORISED static void compare_wide(Operands *x)
{
    const Options o = x->op->options;
    uint32_t holds = 0;
    EACH_LANE holds |=
        COMPARISON_HOLDS(o.comparison, ordered_wide(x->in[0], lane, o), ordered_wide(x->in[1], lane, o)) &
        LANE_BIT[lane];
    set_comparison(x, holds);
}

/* Options.high marks a comparison of 64 bits. */
static bool decode_compare(Decoder *decoder)
{
    Options *options = decoder->options;
    unsigned type = choose_modifier(decoder, ONE_OF(MOD_U32, MOD_S32, MOD_U64, MOD_S64), 1);
    options->is_signed = type % 2;
    options->high = type >= 2;
    options->is_extended = !options->high && take_modifier(decoder, MOD_EX);
    decoder->op->growth = GROWTH_COMPARISON;
    return take_comparison(decoder) &&
           bind_exactly(decoder, AS_INTEGER, 2, options->high ? compare_wide : compare) &&
           !(options->high && has_signs(decoder->inst));
}

typedef enum { EXTREME_OF_TWO, EXTREME_OF_THREE, EXTREME_OF_SUM } Extreme;

ALWAYS_INLINE uint32_t pick(uint32_t a, uint32_t b, bool least, Options o)
{
    return (ordered(a, o) < ordered(b, o)) == least ? a : b;
}

ALWAYS_INLINE uint32_t extreme_of(uint32_t a, uint32_t b, uint32_t c, bool least, Options o)
{
    uint32_t first = blend(all_or_none(o.mode == EXTREME_OF_SUM), a + b, pick(a, b, least, o));
    uint32_t result = blend(all_or_none(o.mode == EXTREME_OF_TWO), first, pick(first, c, least, o));
    return result & ~(all_or_none(o.relu) & all_or_none(result >> 31));
}

LANEWISE(extreme, extreme_of(a, b, c, test, o))

/* Each part is handled at the top of a word, where it wraps and compares as a whole word does. */
ALWAYS_INLINE uint32_t extreme_of_parts(uint32_t a, uint32_t b, uint32_t c, bool least, Options o)
{
    uint32_t result = 0, top = UINT32_MAX << (32 - o.to);
    for (unsigned shift = 0; shift < 32; shift += o.to)
        result |= extreme_of(a << shift & top, b << shift & top, c << shift & top, least, o) >> shift;
    return result;
}

LANEWISE(extreme_parts, extreme_of_parts(a, b, c, test, o))

static void extreme_wide(Operands *x)
{
    const Options o = x->op->options;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        bool is_less = ordered_wide(x->in[0], lane, o) < ordered_wide(x->in[1], lane, o);
        set_wide_lane(x->out, lane, wide_lane(x->in[is_less != has_lane(x->test[0], lane)], lane));
    }
}

/* The flags say that the first source was picked: for the lower half, then for the upper. */
static void extreme_with_flags(Operands *x)
{
    const Options o = x->op->options;
    x->flag[0] = x->flag[1] = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        for (unsigned half = 0; half < 2; half++) {
            unsigned shift = o.high && !half ? 16 : 0;
            uint32_t keep = o.high ? 0xffff0000 : UINT32_MAX;
            uint32_t a = x->in[0][lane] << shift & keep, b = x->in[1][lane] << shift & keep;
            x->flag[half] |= lane_bit_if(pick(a, b, has_lane(x->test[0], lane), o) == a, lane);
        }
    }
    x->op->inner(x);
}

static bool decode_extreme(Decoder *decoder)
{
    Operation *op = decoder->op;
    Opcode opcode = inst_meaning(decoder->inst);
    if (take_modifier(decoder, MOD_U64) || (op->options.is_signed = take_modifier(decoder, MOD_S64))) {
        op->growth = GROWTH_MONOTONE;
        return opcode == OP_IMNMX && bind_exactly(decoder, AS_INTEGER, 2, extreme_wide) && !op->flag_count &&
               !has_signs(decoder->inst);
    }
    take_part_type(decoder);
    op->options.high = op->options.to < 32;
    op->options.relu = take_modifier(decoder, MOD_RELU);
    op->options.mode = opcode == OP_VIMNMX3     ? EXTREME_OF_THREE
                       : opcode == OP_VIADDMNMX ? EXTREME_OF_SUM
                                                : EXTREME_OF_TWO;
    op->inner = op->options.high ? extreme_parts : extreme;
    if (!bind_exactly(decoder, op->options.high ? AS_SUM : AS_INTEGER,
                      op->options.mode == EXTREME_OF_TWO ? 2 : 3, op->inner))
        return false;
    if (op->flag_count) op->compute = extreme_with_flags;
    if (!op->options.high && !op->options.relu) op->growth = GROWTH_MONOTONE;
    return !op->options.increment && !(op->flag_count && op->options.to == 8);
}

ALWAYS_INLINE uint32_t distance(int64_t a, int64_t b)
{
    return (uint32_t)(a > b ? a - b : b - a);
}

LANEWISE(absolute_difference, distance(ordered(a, o), ordered(b, o)) + c)

static uint32_t byte_distances(uint32_t a, uint32_t b, uint32_t c, Options o)
{
    uint32_t result = o.is_extended ? c : 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        result += distance(extend(a >> shift, 8, o.is_signed), extend(b >> shift, 8, o.is_signed))
                  << (o.is_extended ? 0 : shift);
    return result;
}

LANEWISE(absolute_difference_bytes, byte_distances(a, b, c, o))

static bool decode_absolute_difference(Decoder *decoder)
{
    bool bytes = inst_meaning(decoder->inst) == OP_VABSDIFF4;
    decoder->options->is_signed =
        choose_modifier(decoder, bytes ? ONE_OF(MOD_U8, MOD_S8) : ONE_OF(MOD_U32, MOD_S32), 1);
    decoder->options->is_extended = bytes && take_modifier(decoder, MOD_ACC);
    return bind_exactly(decoder, AS_INTEGER, 3, bytes ? absolute_difference_bytes : absolute_difference);
}

/* `from` and `to` say whether the parts of a and b are signed; `immediate` is the bits in a part of a. */
static uint32_t dot_product_of(uint32_t a, uint32_t b, uint32_t sum, Options o)
{
    b >>= o.high ? 16 : 0;
    for (unsigned shift = 0; shift < 32; shift += o.immediate, b >>= 8)
        sum += (uint32_t)(extend(a >> shift, o.immediate, o.from) * extend(b, 8, o.to));
    return sum;
}

LANEWISE(dot_product, dot_product_of(a, b, c, o))

static bool decode_dot_product(Decoder *decoder)
{
    Options *options = decoder->options;
    options->immediate = choose_modifier(decoder, ONE_OF(MOD_4A, MOD_2A), 0) ? 16 : 8;
    options->high = choose_modifier(decoder, ONE_OF(MOD_LO, MOD_HI), 0);
    options->from = choose_modifier(decoder, ONE_OF(MOD_U8, MOD_S8, MOD_U16, MOD_S16), 1) % 2;
    options->to = choose_modifier(decoder, ONE_OF(MOD_U8, MOD_S8), 1);
    return bind_exactly(decoder, AS_INTEGER, 3, dot_product);
}

const Semantics INTEGER_SEMANTICS[] = {
    {OP_IADD, decode_sum},
    {OP_IADD3, decode_sum},
    {OP_VIADD, decode_add},
    {OP_IMAD, decode_multiply_add},
    {OP_LEA, decode_shift_add},
    {OP_IABS, decode_absolute},
    {OP_ISETP, decode_compare},
    {OP_IMNMX, decode_extreme},
    {OP_VIMNMX, decode_extreme},
    {OP_VIMNMX3, decode_extreme},
    {OP_VIADDMNMX, decode_extreme},
    {OP_VABSDIFF, decode_absolute_difference},
    {OP_VABSDIFF4, decode_absolute_difference},
    {OP_IDP, decode_dot_product},
    {0},
};
