/* Atomics and reductions in memory. The lanes take their turns in order. */
#include "exec/atomics/atomics.h"
#include "exec/ops/memory.h"

enum { ATOMIC_OPERAND = 2, SWAPPED_DATA = 3 };

typedef enum {
    ATOMIC_AND = COMBINE_AND,
    ATOMIC_ADD = COMBINE_XOR + 1,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_EXCHANGE,
    ATOMIC_SWAP,
    ATOMIC_TRY_SWAP, /* its result is whether it stored */
    ATOMIC_COUNT,    /* adds one, and has no data */
} Atomic;

/* Options.from is a Format or one of these. */
enum { OF_DOUBLES = FORMAT_TF32, OF_INTEGERS };

static uint64_t updated_integer(const Options *o, unsigned bits, uint64_t old, uint64_t data,
                                uint64_t swapped)
{
    bool is_less = o->is_signed ? extend(data, bits, true) < extend(old, bits, true) : data < old;
    switch (o->mode) {
    case ATOMIC_ADD: return old + data;
    case ATOMIC_COUNT: return old + 1;
    case ATOMIC_MIN: return is_less ? data : old;
    case ATOMIC_MAX: return is_less ? old : data;
    case ATOMIC_INCREMENT: return old >= data ? 0 : old + 1;
    case ATOMIC_DECREMENT: return !old || old > data ? data : old - 1;
    case ATOMIC_EXCHANGE: return data;
    case ATOMIC_SWAP:
    case ATOMIC_TRY_SWAP: return old == data ? swapped : old;
    default: return (uint64_t)combine(o->mode, old >> 32, data >> 32) << 32 | combine(o->mode, old, data);
    }
}

static uint32_t updated_real(const Options *o, uint32_t old, uint32_t data)
{
    float sum = as_float(flush_if(o->flush, old)) + as_float(flush_if(o->flush, data));
    if (o->from == FORMAT_F32 && o->mode == ATOMIC_ADD && !__builtin_isnan(sum))
        return flush_if(o->flush, float_bits(sum));
    double a = minifloat_decode(o->from, flush_if(o->flush, old)),
           b = minifloat_decode(o->from, flush_if(o->flush, data));
    double result = o->mode == ATOMIC_ADD ? a + b : real_extreme(a, b, o->mode == ATOMIC_MIN, false);
    return flush_if(o->flush, minifloat_encode(o->from, result, TO_NEAREST, false));
}

static uint64_t lane_value(const uint32_t *rows, unsigned lane, unsigned bytes)
{
    return bytes == 8 ? wide_lane(rows, lane) : rows[lane];
}

static void update(const Operands *x, unsigned lane, uint32_t words[4])
{
    const Options *o = &x->op->options;
    unsigned bytes = x->op->addresses[0].bytes;
    if (o->from < OF_DOUBLES) {
        for (unsigned i = 0; i < bytes / 4; i++) {
            uint32_t old = words[i], data = x->in[ATOMIC_OPERAND][i * WARP_SIZE + lane];
            words[i] = updated_real(o, old, data);
            if (o->from != FORMAT_F32) words[i] |= updated_real(o, old >> 16, data >> 16) << 16;
        }
        return;
    }
    uint64_t old = (uint64_t)words[1] << 32 | words[0], data = lane_value(x->in[ATOMIC_OPERAND], lane, bytes);
    uint64_t value = o->from == OF_DOUBLES ? double_bits(as_double(old) + as_double(data))
                                           : updated_integer(o, 8 * bytes, old, data,
                                                             lane_value(x->in[SWAPPED_DATA], lane, bytes));
    memcpy(words, &value, sizeof value);
}

void reduce_chunk(unsigned operation, ElementType type, const void *old, void *data)
{
    enum { CHUNK_BYTES = 16 };
    unsigned bytes = element_bytes(type);
    Options options = {.mode = operation,
                       .from = type == ELEMENT_F16    ? FORMAT_F16
                               : type == ELEMENT_BF16 ? FORMAT_BF16
                                                      : FORMAT_F32,
                       .is_signed = type == ELEMENT_I32 || type == ELEMENT_I64};
    for (unsigned at = 0; at < CHUNK_BYTES; at += bytes) {
        uint64_t before = 0, value = 0;
        memcpy(&before, (const uint8_t *)old + at, bytes);
        memcpy(&value, (uint8_t *)data + at, bytes);
        value = type == ELEMENT_F64     ? double_bits(as_double(before) + as_double(value))
                : element_is_real(type) ? updated_real(&options, before, value)
                                        : updated_integer(&options, 8 * bytes, before, value, 0);
        memcpy((uint8_t *)data + at, &value, bytes);
    }
}

bool take_reduction(Decoder *decoder)
{
    static const ElementType TYPES[] = {ELEMENT_U32, ELEMENT_I32,  ELEMENT_U64, ELEMENT_I64,
                                        ELEMENT_F16, ELEMENT_BF16, ELEMENT_F32, ELEMENT_F64};
    Options *options = decoder->options;
    options->combine = choose_modifier(
        decoder, ONE_OF(MOD_AND, MOD_OR, MOD_XOR, MOD_ADD, MOD_MIN, MOD_MAX, MOD_INC, MOD_DEC),
        ATOMIC_EXCHANGE);
    options->from = TYPES[choose_modifier(
        decoder, ONE_OF(MOD_U32, MOD_S32, MOD_U64, MOD_S64, MOD_F16, MOD_BF16, MOD_F32, MOD_F64), 0)];
    take_modifier(decoder, MOD_RN);
    return options->combine != ATOMIC_EXCHANGE;
}

bool atomic_adds(const Operation *op)
{
    const Options *o = &op->options;
    return o->from == OF_INTEGERS &&
           (o->mode == ATOMIC_ADD || o->mode == ATOMIC_INCREMENT || o->mode == ATOMIC_DECREMENT);
}

AtomicChange atomic_change(const Operands *x, unsigned lane)
{
    Atomic mode = x->op->options.mode;
    if (!atomic_adds(x->op))
        return (AtomicChange){.kind = mode == ATOMIC_SWAP || mode == ATOMIC_EXCHANGE ? CHANGE_SWAPS
                                                                                     : CHANGE_OTHER};
    unsigned bytes = x->op->addresses[0].bytes;
    uint64_t data = lane_value(x->in[ATOMIC_OPERAND], lane, bytes);
    if (mode == ATOMIC_ADD) return (AtomicChange){CHANGE_ADDS, extend(data, 8 * bytes, true), 0};
    return (AtomicChange){CHANGE_ADDS, mode == ATOMIC_INCREMENT ? 1 : -1, data + 1};
}

typedef union {
    uint32_t words[4];
    uint64_t value, halves[2];
} AtomicValue;

/* Gives what was there. A vector of 16 bytes is atomic by halves, where a GPU promises only by elements. */
static AtomicValue update_real(const Operands *x, unsigned lane, void *place)
{
    unsigned bytes = x->op->addresses[0].bytes;
    AtomicValue seen = {0}, stored;
    if (bytes == 4) seen.words[0] = __atomic_load_n((uint32_t *)place, __ATOMIC_RELAXED);
    for (bool is_done = bytes != 4; !is_done;) {
        stored = seen;
        update(x, lane, stored.words);
        is_done = __atomic_compare_exchange_n((uint32_t *)place, seen.words, stored.words[0], false,
                                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
    for (unsigned half = 0; half < bytes / 8; half++) {
        uint64_t *word = (uint64_t *)place + half;
        seen.halves[half] = __atomic_load_n(word, __ATOMIC_RELAXED);
        do {
            stored = seen;
            update(x, lane, stored.words);
        } while (!__atomic_compare_exchange_n(word, &seen.halves[half], stored.halves[half], false,
                                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    }
    return seen;
}

static AtomicValue update_own(const Operands *x, const Location *location, unsigned lane, bool is_shared)
{
    unsigned bytes = x->op->addresses[0].bytes;
    AtomicValue seen = {0};
    storage_read(x->warp, location, lane, bytes, &seen);
    AtomicValue stored = seen;
    update(x, lane, stored.words);
    if (is_shared && has_lane(location->in_space, lane) && stored.value != seen.value)
        cta_atomics_note_change(x, location, lane);
    storage_write(x->warp, location, lane, bytes, &stored);
    return seen;
}

/* ATOMS.CAST makes one pass over the banks, by half warps for 64 bits. The lanes that lose their bank fail.
 */
static uint32_t bank_winners(const Location *location, uint32_t mask, unsigned bytes)
{
    uint32_t winners = 0;
    uint64_t taken = 0;
    unsigned slots = WARP_SIZE * sizeof(uint32_t) / bytes;
    EACH_LANE_IN (mask) {
        uint64_t bank = (uint64_t)1 << (lane / slots * slots + location->rows[lane] / bytes % slots);
        winners |= lane_bit_if(!(taken & bank), lane);
        taken |= bank;
    }
    return winners;
}

static void atomic(Operands *x)
{
    const Operation *op = x->op;
    const CtaRun *run = x->warp->run;
    unsigned bytes = op->addresses[0].bytes;
    Location location;
    x->flag[0] = ALL_LANES;
    if (!storage_locate(x, &op->addresses[0], x->mask, &location)) return;
    bool is_shared = run->atomics && location.space == SPACE_GLOBAL;
    if (is_shared) cta_atomics_prepare(x, &location);
    bool only_tries = op->options.mode == ATOMIC_TRY_SWAP;
    uint32_t served =
        only_tries && location.space == SPACE_SHARED ? bank_winners(&location, x->mask, bytes) : x->mask;
    EACH_LANE_IN (x->mask) {
        uint64_t real = storage_real_address(x->warp, &location, lane);
        AtomicValue seen = {0};
        if (has_lane(served, lane))
            seen =
                real ? update_real(x, lane, device_pointer(real)) : update_own(x, &location, lane, is_shared);
        if (only_tries) {
            seen.value =
                has_lane(served, lane) && seen.value == lane_value(x->in[ATOMIC_OPERAND], lane, bytes);
            /* Blackwell's answers in a predicate. */
            if (!op->width) x->flag[0] &= ~lane_bit_if(!seen.value, lane);
        }
        for (unsigned i = 0; i < bytes / 4; i++) x->out[i * WARP_SIZE + lane] = seen.words[i];
    }
}

static unsigned take_type(Decoder *decoder)
{
    enum { NOT_CHOSEN = 9 };
    if (choose_modifier(decoder, ONE_OF(MOD_F16x2, MOD_F16x4, MOD_F16x8), NOT_CHOSEN) != NOT_CHOSEN)
        return FORMAT_F16;
    if (choose_modifier(decoder, ONE_OF(MOD_BF16x2, MOD_BF16x4, MOD_BF16x8), NOT_CHOSEN) != NOT_CHOSEN)
        return FORMAT_BF16;
    if (choose_modifier(decoder, ONE_OF(MOD_F32, MOD_F32x2, MOD_F32x4), NOT_CHOSEN) != NOT_CHOSEN)
        return FORMAT_F32;
    return take_modifier(decoder, MOD_F64) ? OF_DOUBLES : OF_INTEGERS;
}

bool decode_atomic(Decoder *decoder)
{
    Options *options = decoder->options;
    options->mode = choose_modifier(decoder,
                                    ONE_OF(MOD_AND, MOD_OR, MOD_XOR, MOD_ADD, MOD_MIN, MOD_MAX, MOD_INC,
                                           MOD_DEC, MOD_EXCH, MOD_CAS, MOD_CAST),
                                    ATOMIC_ADD);
    if (options->mode == ATOMIC_INCREMENT && take_modifier(decoder, MOD_POPC)) options->mode = ATOMIC_COUNT;
    options->from = take_type(decoder);
    options->is_signed = choose_modifier(decoder, ONE_OF(MOD_U32, MOD_S32, MOD_U64, MOD_S64), 0) % 2;
    options->flush = take_modifier(decoder, MOD_FTZ) && options->from == FORMAT_F32;
    IGNORE_MODIFIERS(decoder, MOD_RN, MOD_SPIN);
    decoder->op->compute = atomic;
    bool swaps = options->mode == ATOMIC_SWAP || options->mode == ATOMIC_TRY_SWAP;
    if (!bind_memory(decoder, swaps ? 2 : options->mode != ATOMIC_COUNT)) return false;
    decoder->op->polls = decoder->op->width || options->mode == ATOMIC_TRY_SWAP;
    unsigned bytes = decoder->op->addresses[0].bytes;
    return bytes >= 4 && (bytes <= 8 || options->from < OF_DOUBLES);
}

const Semantics ATOMIC_SEMANTICS[] = {
    {OP_ATOM, decode_atomic}, {OP_ATOMG, decode_atomic}, {OP_ATOMS, decode_atomic},
    {OP_RED, decode_atomic},  {OP_REDG, decode_atomic},  {0},
};
