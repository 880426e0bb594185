/* Moves, logic, shifts, and the operations on predicates. */
#include "exec/ops/decoder.h"
#include "exec/run/run.h"

static bool decode_move(Decoder *decoder)
{
    enum { ALL_BYTES = 0xf };
    take_modifier(decoder, MOD_64);
    if (!bind_some(decoder, AS_INTEGER, 1, 2)) return false;
    if (decoder->op->source_count == 2 &&
        !(pop_immediate(decoder) && decoder->options->immediate == ALL_BYTES))
        return false;
    return become_move(decoder, decoder->op->sources[0]);
}

LANEWISE(select_one, blend(all_or_none(test), a, b))
LANEWISE(select_flushed, flush_if(true, test ? a : b))

VECTORISED static void select_wide(Operands *x)
{
    const uint32_t *a = x->in[0], *b = x->in[1], tests = x->test[0];
    uint32_t *out = x->out;
    EACH_LANE set_wide_lane(out, lane, has_lane(tests, lane) ? wide_lane(a, lane) : wide_lane(b, lane));
}

static bool decode_select(Decoder *decoder)
{
    if (inst_meaning(decoder->inst) == OP_FSEL)
        return bind_exactly(decoder, AS_F32, 2,
                            take_modifier(decoder, MOD_FTZ) ? select_flushed : select_one);
    decoder->op->growth = GROWTH_LINEAR;
    return bind_exactly(decoder, AS_INTEGER, 2, take_modifier(decoder, MOD_64) ? select_wide : select_one);
}

/* Bit 4a + 2b + c of the table is the result. */
ALWAYS_INLINE uint32_t look_up(uint32_t table, uint32_t a, uint32_t b, uint32_t c)
{
#define ENTRY_PAIR(first) blend(c, all_or_none(table & 2 << (first)), all_or_none(table & 1 << (first)))
    return blend(a, blend(b, ENTRY_PAIR(6), ENTRY_PAIR(4)), blend(b, ENTRY_PAIR(2), ENTRY_PAIR(0)));
#undef ENTRY_PAIR
}

LANEWISE(logic, look_up(o.immediate, a, b, c))
LANEWISE(logic_and, (a & b))
LANEWISE(logic_xor, a ^ b)

VECTORISED static void logic_with_flag(Operands *x)
{
    x->op->inner(x);
    const uint32_t *out = x->out;
    uint32_t nonzero = 0;
    EACH_LANE nonzero |= lane_bit_if(out[lane] != 0, lane);
    x->flag[0] = combine(x->op->options.combine, nonzero, x->test[0]);
}

static bool decode_logic(Decoder *decoder)
{
    enum { A_AND_B = 0xc0, A_XOR_B = 0x3c };
    Operation *op = decoder->op;
    op->options.combine = choose_modifier(decoder, ONE_OF(MOD_PAND, MOD_POR), COMBINE_OR);
    if (!take_modifier(decoder, MOD_LUT) || !bind_some(decoder, AS_INTEGER, 4, 4) || !pop_immediate(decoder))
        return false;
    op->inner = op->options.immediate == A_AND_B   ? logic_and
                : op->options.immediate == A_XOR_B ? logic_xor
                                                   : logic;
    op->compute = op->flag_count ? logic_with_flag : op->inner;
    op->growth = GROWTH_BITWISE;
    op->factors = 1 << 0 | 1 << 1 | 1 << 2;
    return true;
}

/* Options.mode marks the inputs that are the signs of registers; `invert` is the second flag's table. */
static void predicate_logic(Operands *x)
{
    const Options *o = &x->op->options;
    uint32_t inputs[3] = {0};
    for (unsigned i = 0, sources = 0, tests = 0; i < 3; i++) {
        const uint32_t *row = o->mode >> i & 1 ? x->in[sources++] : NULL;
        if (!row) inputs[i] = x->test[tests++];
        for (unsigned lane = 0; row && lane < WARP_SIZE; lane++) inputs[i] |= row[lane] >> 31 << lane;
    }
    x->flag[0] = look_up(o->immediate, inputs[0], inputs[1], inputs[2]);
    x->flag[1] = look_up(o->invert, inputs[0], inputs[1], inputs[2]);
}

static bool decode_predicate_logic(Decoder *decoder)
{
    enum { RESULTS = 2, OPERANDS = 7 };
    const Inst *inst = decoder->inst;
    if (!take_modifier(decoder, MOD_LUT) || inst->operand_count != OPERANDS) return false;
    for (unsigned i = 0; i < 3; i++)
        decoder->options->mode |= !operand_is_predicate(&inst->operands[RESULTS + i]) << i;
    decoder->op->compute = predicate_logic;
    if (!bind_some(decoder, AS_INTEGER, 2, 5) || !pop_immediate(decoder)) return false;
    decoder->options->invert = decoder->options->immediate;
    return pop_immediate(decoder);
}

/* Options.from is the first predicate of the file, `to` the byte's shift, and `immediate` the predicates. */
static void predicates_to_register(Operands *x)
{
    const Options o = x->op->options;
    const uint32_t *predicates = x->warp->predicates + o.from;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t bits = 0;
        for (unsigned i = 0; i < TRUE_PREDICATE; i++) bits |= (predicates[i] >> lane & 1) << i;
        x->out[lane] = blend(o.immediate << o.to, bits << o.to, x->in[0][lane]);
    }
}

VECTORISED static void register_to_predicates(Operands *x)
{
    const Options o = x->op->options;
    const uint32_t *in = x->in[0];
    for (unsigned i = 0; i < TRUE_PREDICATE; i++) {
        if (!(o.immediate >> i & 1)) continue;
        uint32_t lanes = 0, *predicate = &x->warp->predicates[o.from + i];
        EACH_LANE lanes |= lane_bit_if(in[lane] >> i & 1, lane);
        *predicate = blend(x->op->is_uniform ? ALL_LANES : x->mask, lanes, *predicate);
    }
}

static bool decode_predicate_file(Decoder *decoder)
{
    Operation *op = decoder->op;
    bool reads = inst_meaning(decoder->inst) == OP_P2R;
    op->options.immediate = 0xff;
    op->options.from = op->is_uniform ? FIRST_UNIFORM_PREDICATE : 0;
    op->options.to = 8 * choose_modifier(decoder, ONE_OF(MOD_B0, MOD_B1, MOD_B2, MOD_B3), 0);
    if (!bind_some(decoder, AS_INTEGER, 0, 2) || (op->source_count == 2 && !pop_immediate(decoder)))
        return false;
    op->options.immediate &= 0xff;
    *(reads ? &op->predicates_read : &op->predicates_written) = (op->options.immediate & 0x7f)
                                                                << op->options.from;
    op->compute = reads ? predicates_to_register : register_to_predicates;
    op->effect = EFFECT_WARP;
    return true;
}

LANEWISE(shift_left, a << o.immediate)
LANEWISE(shift_right, c >> o.immediate)
LANEWISE(shift_right_signed, (uint32_t)((int32_t)c >> o.immediate))

/* A word of c:a, shifted by b. `to` is the width in bits, at which the count wraps or stops. */
ALWAYS_INLINE uint32_t funnel(uint32_t a, uint32_t b, uint32_t c, bool right, Options o)
{
    uint32_t count = o.wrap ? b & (o.to - 1U) : MIN(b, o.to), part = count / 2;
    uint64_t signs = right && o.is_signed ? -(uint64_t)(c >> 31) : 0, value = ((uint64_t)c << 32 | a) ^ signs;
    value = (right ? value >> part >> (count - part) : value << part << (count - part)) ^ signs;
    return (uint32_t)(value >> (o.high ? 32 : 0));
}

LANEWISE(funnel_left, funnel(a, b, c, false, o))
LANEWISE(funnel_right, funnel(a, b, c, true, o))

static bool decode_shift(Decoder *decoder)
{
    Operation *op = decoder->op;
    Options *options = &op->options;
    bool right = choose_modifier(decoder, ONE_OF(MOD_L, MOD_R), 0);
    unsigned type = choose_modifier(decoder, ONE_OF(MOD_U32, MOD_S32, MOD_U64, MOD_S64), 0);
    options->is_signed = type % 2;
    options->to = type < 2 ? 32 : 64;
    options->wrap = take_modifier(decoder, MOD_W);
    options->high = take_modifier(decoder, MOD_HI);
    if (!bind_exactly(decoder, AS_INTEGER, 3, right ? funnel_right : funnel_left)) return false;
    if (!op->sources[1].constant || op->sources[1].constant[0] >= 32) return true;
    options->immediate = op->sources[1].constant[0];
    if (right && options->high) op->compute = options->is_signed ? shift_right_signed : shift_right;
    if (!right && !options->high) op->compute = shift_left;
    op->growth = op->compute == shift_left ? GROWTH_LINEAR : GROWTH_MONOTONE;
    return true;
}

/* Each nibble of the selector picks a byte of c:a; its top bit asks for that byte's sign instead. */
ALWAYS_INLINE uint32_t permuted(uint32_t a, uint32_t selector, uint32_t c)
{
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint32_t byte = (selector & 4 ? c : a) >> (selector & 3) * 8 & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static const uint16_t MODE_SELECTORS[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, {0x0000, 0x1111, 0x2222, 0x3333},
    {0x3210, 0x3211, 0x3222, 0x3333}, {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
};

LANEWISE(permute, permuted(a, b, c))
LANEWISE(permute_by_mode, permuted(a, MODE_SELECTORS[o.mode][b & 3], c))

static bool decode_permute(Decoder *decoder)
{
    unsigned mode =
        choose_modifier(decoder, ONE_OF(MOD_F4E, MOD_B4E, MOD_RC8, MOD_ECL, MOD_ECR, MOD_RC16, MOD_IDX),
                        COUNT_OF(MODE_SELECTORS));
    decoder->options->mode = mode;
    return bind_exactly(decoder, AS_INTEGER, 3, mode < COUNT_OF(MODE_SELECTORS) ? permute_by_mode : permute);
}

ALWAYS_INLINE uint32_t bit_count(uint32_t count, Options o)
{
    return o.wrap ? count % 32 : MIN(count, 32);
}

LANEWISE(bit_mask, (uint32_t)(((1ULL << bit_count(b, o)) - 1) << bit_count(a, o)))
LANEWISE(extend_bits, bit_count(b, o) ? (uint32_t)extend(a, bit_count(b, o), o.is_signed) : 0)

static bool decode_bit_field(Decoder *decoder)
{
    bool is_mask = inst_meaning(decoder->inst) == OP_BMSK;
    decoder->options->wrap = choose_modifier(decoder, ONE_OF(MOD_C, MOD_W), 0);
    decoder->options->is_signed = !take_modifier(decoder, MOD_U32);
    return bind_exactly(decoder, AS_INTEGER, 2, is_mask ? bit_mask : extend_bits);
}

ALWAYS_INLINE uint32_t reversed(uint32_t bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    return __builtin_bswap32((bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f));
}

/* With `high`, the shift that would bring that bit to the top. */
ALWAYS_INLINE uint32_t leading_bit_of(uint32_t bits, Options o)
{
    if (o.is_signed && bits >> 31) bits = ~bits;
    if (!bits) return UINT32_MAX;
    return o.high ? __builtin_clz(bits) : 31 - __builtin_clz(bits);
}

LANEWISE(reverse, reversed(a))
LANEWISE(count_bits, (uint32_t)__builtin_popcount(a))
LANEWISE(leading_bit, leading_bit_of(a, o))

static void leading_bit_with_flag(Operands *x)
{
    leading_bit(x);
    x->flag[0] = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        x->flag[0] |= lane_bit_if(x->out[lane] != UINT32_MAX, lane);
}

static bool decode_reverse(Decoder *decoder)
{
    return bind_exactly(decoder, AS_INTEGER, 1, reverse);
}

static bool decode_count_bits(Decoder *decoder)
{
    return bind_exactly(decoder, AS_INTEGER, 1, count_bits);
}

static bool decode_leading_bit(Decoder *decoder)
{
    decoder->options->is_signed = !take_modifier(decoder, MOD_U32);
    decoder->options->high = take_modifier(decoder, MOD_SH);
    return bind_exactly(decoder, AS_INTEGER, 1,
                        decoder->inst->dst_count > 1 ? leading_bit_with_flag : leading_bit);
}

const Semantics BIT_SEMANTICS[] = {
    {OP_MOV, decode_move},
    {OP_SEL, decode_select},
    {OP_FSEL, decode_select},
    {OP_LOP3, decode_logic},
    {OP_PLOP3, decode_predicate_logic},
    {OP_P2R, decode_predicate_file},
    {OP_R2P, decode_predicate_file},
    {OP_SHF, decode_shift},
    {OP_PRMT, decode_permute},
    {OP_BMSK, decode_bit_field},
    {OP_SGXT, decode_bit_field},
    {OP_BREV, decode_reverse},
    {OP_POPC, decode_count_bits},
    {OP_FLO, decode_leading_bit},
    {0},
};
