/* Loads, stores and copies. */
#include "exec/ops/memory.h"

#include "exec/run/run.h"

enum { STORED_DATA = 2, MAX_SLOT_WORDS = 16384, SHARED_SLOT_BYTES = 4 * WARP_SIZE };

static const Operand *address_of(const Inst *inst)
{
    for (unsigned i = 0; i < inst->operand_count; i++)
        if (inst->operands[i].kind == OPERAND_ADDRESS) return &inst->operands[i];
    return NULL;
}

static bool is_spill(const Inst *inst)
{
    return (inst->role == ROLE_SPILL || inst->role == ROLE_REFILL) &&
           (inst->op == OP_LDL || inst->op == OP_STL || inst->op == OP_LDS || inst->op == OP_STS);
}

static bool is_shared(const Inst *inst)
{
    return op_info(inst->op)->space == SPACE_SHARED;
}

static uint64_t slot_key(const Inst *inst, unsigned word)
{
    return ((uint64_t)address_of(inst)->value / 4 + word) * 2 + is_shared(inst);
}

static bool has_fixed_offset(const Inst *inst, uint32_t base)
{
    const Operand *address = address_of(inst);
    return address && address->reg == base && address->ureg == NO_UREG && address->scale == 1 &&
           address->value >= 0 && address->value % inst_access_bytes(inst) == 0;
}

/* False for a spill that cannot have rows. */
static bool add_slot(Decoder *decoder, const Inst *inst)
{
    uint64_t word = (uint64_t)address_of(inst)->value / (is_shared(inst) ? SHARED_SLOT_BYTES : 4);
    if (word >= MAX_SLOT_WORDS || (is_shared(inst) && inst_access_bytes(inst) > 4)) return false;
    for (unsigned i = 0; i < DIVIDE_UP(inst_access_bytes(inst), 4); i++)
        *map_slot(&decoder->slots, slot_key(inst, i)) = 0;
    return true;
}

static bool overlaps_slot(const Decoder *decoder, const Inst *inst)
{
    for (unsigned i = 0; i < DIVIDE_UP(inst_access_bytes(inst), 4); i++)
        if (map_find(&decoder->slots, slot_key(inst, i))) return true;
    return false;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return left % 2 != right % 2 ? (int)(left % 2) - (int)(right % 2) : (left > right) - (left < right);
}

/* In the order of their addresses, so that a wide spill's rows are consecutive. */
static void number_slots(Decoder *decoder)
{
    uint64_t *keys = xcalloc(decoder->slots.count + 1, sizeof *keys);
    size_t count = 0;
    for (size_t i = 0; i < decoder->slots.capacity; i++)
        if (decoder->slots.entries[i].key != MAP_NO_KEY) keys[count++] = decoder->slots.entries[i].key;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) *map_find(&decoder->slots, keys[i]) = decoder->code->row_count++;
    free(keys);
}

/* Slots can be rows when every spill counts from one register, and nothing else names their words. */
void find_spill_slots(Decoder *decoder)
{
    const Program *program = decoder->code->program;
    const Inst *end = program->insts + program->inst_count;
    uint32_t bases[2] = {STACK_POINTER, REG_NONE};
    decoder->has_slots[0] = decoder->code->image.is_frame_fixed;
    decoder->has_slots[1] = true;
    for (const Inst *inst = program->insts; inst < end; inst++) {
        if (!is_spill(inst)) continue;
        bool shared = is_shared(inst);
        if (bases[shared] == REG_NONE && address_of(inst)) bases[shared] = address_of(inst)->reg;
        decoder->has_slots[shared] &= has_fixed_offset(inst, bases[shared]) && add_slot(decoder, inst);
    }
    for (const Inst *inst = program->insts; inst < end; inst++) {
        Space space = op_info(inst->op)->space;
        if ((space != SPACE_LOCAL && space != SPACE_GENERIC) || is_spill(inst)) continue;
        bool is_fixed = space == SPACE_LOCAL && has_fixed_offset(inst, STACK_POINTER);
        decoder->has_slots[0] &= !(is_fixed ? overlaps_slot(decoder, inst) : program->spills_are_guessed);
    }
    number_slots(decoder);
}

/* Options.immediate is the bytes' mask within the slot, and `to` their shift. */
LANEWISE(spill_part, blend(o.immediate << o.to, a << o.to, b))
LANEWISE(refill_part, (uint32_t)extend(a >> o.to, __builtin_popcount(o.immediate), o.is_signed))

static bool become_slot_move(Decoder *decoder, bool is_load)
{
    Operation *op = decoder->op;
    unsigned bytes = op->addresses[0].bytes;
    Source slot = row_source(*map_find(&decoder->slots, slot_key(decoder->inst, 0)), DIVIDE_UP(bytes, 4));
    op->loads = op->stores = 0;
    if (!is_load) {
        op->row = slot.row;
        op->width = slot.width;
    }
    if (!become_move(decoder, is_load ? slot : op->sources[STORED_DATA])) return false;
    if (bytes >= 4) return true;
    op->options.immediate = (1U << 8 * bytes) - 1;
    op->options.to = op->addresses[0].offset % 4 * 8;
    op->compute = is_load ? refill_part : spill_part;
    op->growth = GROWTH_OPAQUE;
    if (!is_load) op->sources[op->source_count++] = slot;
    return true;
}

static bool has_slot(const Decoder *decoder)
{
    return is_spill(decoder->inst) && decoder->has_slots[is_shared(decoder->inst)];
}

static void load(Operands *x)
{
    Location location;
    unsigned bytes = x->op->addresses[0].bytes;
    x->flag[0] = ALL_LANES;
    if (!storage_locate(x, &x->op->addresses[0], x->mask, &location)) return;
    storage_load(x->warp, &location, bytes, x->out);
    if (x->op->options.is_signed)
        EACH_LANE_IN (x->mask) x->out[lane] = extend(x->out[lane], 8 * bytes, true);
}

static bool become_wide_constant(Decoder *decoder)
{
    const Address *address = &decoder->op->addresses[0];
    const MemoryImage *image = &decoder->code->image;
    uint32_t words[CONSTANT_ROWS],
        *rows = ARENA_NEW(&decoder->code->arena, uint32_t, CONSTANT_ROWS * WARP_SIZE);
    memory_image_read_constant(image, address->bank, address->offset, sizeof words, words);
    for (unsigned i = 0; i < CONSTANT_ROWS; i++) set_row(rows + i * WARP_SIZE, words[i]);
    return memory_image_knows_constant(image, address->bank, address->offset) &&
           become_move(decoder, (Source){.constant = rows});
}

static bool become_constant(Decoder *decoder)
{
    const Address *address = &decoder->op->addresses[0];
    const MemoryImage *image = &decoder->code->image;
    uint64_t bits = 0;
    if (address->bytes > sizeof bits) return become_wide_constant(decoder);
    memory_image_read_constant(image, address->bank, address->offset, address->bytes, &bits);
    bits = (uint64_t)extend(bits, 8 * address->bytes, decoder->options->is_signed);
    return memory_image_knows_constant(image, address->bank, address->offset) &&
           become_move(decoder, constant_source(decoder, bits));
}

enum { HALF_BYTES = 16, HALF_ROWS = HALF_BYTES / 4 };

/* Makes the operation in hand the lower half of a 256-bit access, and gives the upper. */
static Operation split_access(Decoder *decoder)
{
    Operation *op = decoder->op;
    IGNORE_MODIFIERS(decoder, MOD_256, MOD_ENL2);
    op->addresses[0].bytes = HALF_BYTES;
    Operation upper = *op;
    upper.addresses[0].offset += HALF_BYTES;
    return upper;
}

/* The lower half goes by way of rows of its own, since either result may overlap the address. */
static bool finish_wide_load(Decoder *decoder)
{
    Operation *op = decoder->op;
    const Operand *results = decoder->inst->operands;
    uint32_t scratch = decoder->code->special_row + ROW_CHANNELS;
    if (decoder->inst->dst_count != 2 || results[0].kind != OPERAND_REG || results[1].kind != OPERAND_REG)
        return false;
    Operation upper = split_access(decoder);
    upper.row = results[0].reg;
    op->row = scratch;
    op->width = upper.width = HALF_ROWS;
    if (results[0].reg != REG_NONE) *decoder_next_operation(decoder) = upper;
    if (results[1].reg == REG_NONE) return true;
    decoder_next_operation(decoder)->row = results[1].reg;
    op->width = HALF_ROWS;
    return become_move(decoder, row_source(scratch, HALF_ROWS));
}

static bool finish_wide_store(Decoder *decoder)
{
    Operation *op = decoder->op;
    Source upper_data = op->sources[--op->source_count];
    op->sources[op->source_count] = constant_source(decoder, 0);
    Operation upper = split_access(decoder);
    upper.sources[STORED_DATA] = upper_data;
    *decoder_next_operation(decoder) = upper;
    return true;
}

static bool decode_load(Decoder *decoder)
{
    Operation *op = decoder->op;
    op->options.is_signed = choose_modifier(decoder, ONE_OF(MOD_U8, MOD_S8, MOD_U16, MOD_S16), 0) % 2;
    op->compute = load;
    if (!bind_memory(decoder, 0)) return false;
    if (op->addresses[0].bytes > HALF_BYTES) return finish_wide_load(decoder);
    if (op->addresses[0].space == SPACE_CONSTANT && op->sources[0].constant && op->sources[1].constant)
        return become_constant(decoder);
    return !has_slot(decoder) || become_slot_move(decoder, true);
}

static void store(Operands *x)
{
    Location location;
    if (storage_locate(x, &x->op->addresses[0], x->mask, &location))
        storage_store(x->warp, &location, x->op->addresses[0].bytes, x->in[STORED_DATA]);
}

bool decode_store(Decoder *decoder)
{
    IGNORE_MODIFIERS(decoder, MOD_U8, MOD_S8, MOD_U16, MOD_S16);
    decoder->op->compute = store;
    if (inst_access_bytes(decoder->inst) > HALF_BYTES)
        return bind_memory(decoder, 2) && finish_wide_store(decoder);
    return bind_memory(decoder, 1) && (!has_slot(decoder) || become_slot_move(decoder, false));
}

/* Lanes whose test is false get zeros. */
static void copy(Operands *x)
{
    Location to, from;
    unsigned bytes = x->op->addresses[0].bytes;
    uint32_t reading = x->mask & x->test[0];
    if (!storage_locate(x, &x->op->addresses[0], x->mask, &to)) return;
    if (reading && !storage_locate(x, &x->op->addresses[1], reading, &from)) return;
    if (reading == x->mask && x->op->addresses[1].bytes == bytes) {
        uint32_t rows[4 * WARP_SIZE];
        storage_load(x->warp, &from, bytes, rows);
        storage_store(x->warp, &to, bytes, rows);
        return;
    }
    EACH_LANE_IN (x->mask) {
        uint8_t data[16] = {0};
        unsigned left_out = has_lane(reading, lane) ? from.rows[lane] % bytes : bytes;
        if (left_out < bytes) from.rows[lane] -= left_out;
        for (unsigned done = 0, step = x->op->addresses[1].bytes; done < bytes - left_out; done += step) {
            storage_read(x->warp, &from, lane, step, data + done);
            from.rows[lane] += step;
        }
        storage_write(x->warp, &to, lane, bytes, data);
    }
}

static bool decode_copy(Decoder *decoder)
{
    IGNORE_MODIFIERS(decoder, MOD_BYPASS, MOD_ZFILL);
    decoder->op->compute = copy;
    if (!bind_memory(decoder, 0)) return false;
    decoder->op->loads = MEMORY_GLOBAL;
    decoder->op->stores = MEMORY_SHARED;
    return true;
}

/* Lane 8m + r has the address of row r of matrix m, eight 16-bit elements. Register m of lane 4r + p holds
 * that row's elements 2p and 2p + 1; with Options.mode, those of the transposed matrix. */
static void move_matrices(Operands *x)
{
    const Options *o = &x->op->options;
    Location location;
    if (!storage_locate(x, &x->op->addresses[0], ~o->invert, &location)) return;
    bool loads = x->op->inst->op == OP_LDSM;
    bool is_own = location.space == SPACE_SHARED && location.is_plain && !location.remote;
    EACH_LANE_IN (location.mask) {
        uint16_t elements[8];
        if (loads && !o->mode && is_own) {
            memcpy(x->out + (size_t)4 * lane, x->warp->run->shared + location.rows[lane], sizeof elements);
            continue;
        }
        if (loads) storage_read(x->warp, &location, lane, sizeof elements, elements);
        for (unsigned i = 0; i < COUNT_OF(elements); i++) {
            unsigned row = o->mode ? i : lane % 8, column = o->mode ? lane % 8 : i, shift = column % 2 * 16;
            unsigned word = lane / 8 * WARP_SIZE + row * 4 + column / 2;
            if (loads)
                x->out[word] = (shift ? x->out[word] : 0) | (uint32_t)elements[i] << shift;
            else
                elements[i] = x->in[STORED_DATA][word] >> shift;
        }
        if (!loads) storage_write(x->warp, &location, lane, sizeof elements, elements);
    }
}

static bool decode_matrices(Decoder *decoder)
{
    IGNORE_MODIFIERS(decoder, MOD_16, MOD_1, MOD_2, MOD_4);
    decoder->options->mode = choose_modifier(decoder, ONE_OF(MOD_M88, MOD_MT88), 0);
    decoder->op->compute = move_matrices;
    return bind_memory(decoder, decoder->inst->op == OP_STSM);
}

static void query_space(Operands *x)
{
    const Operation *op = x->op;
    x->flag[0] = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        Space space = generic_space((wide_lane(x->in[0], lane) + op->addresses[0].offset) >> 32);
        unsigned rank = (uint32_t)(x->in[0][lane] + op->addresses[0].offset) >> RANK_SHIFT;
        if (op->options.high && rank != x->in[1][lane]) continue;
        x->flag[0] |= lane_bit_if((space == SPACE_CONSTANT ? SPACE_GLOBAL : space) == op->options.mode, lane);
    }
}

static Space take_space(Decoder *decoder)
{
    if (take_modifier(decoder, MOD_D) || take_modifier(decoder, MOD_S)) return SPACE_SHARED;
    if (take_modifier(decoder, MOD_L)) return SPACE_LOCAL;
    return take_modifier(decoder, MOD_G) ? SPACE_GLOBAL : SPACE_NONE;
}

static bool decode_query_space(Decoder *decoder)
{
    Operation *op = decoder->op;
    const Operand *address = address_of(decoder->inst);
    op->options.mode = take_space(decoder);
    op->compute = query_space;
    if (!take_modifier(decoder, MOD_E) || !address || !op->options.mode || !bind_results(decoder) ||
        op->width)
        return false;
    op->addresses[0].offset = address->value;
    if (address->reg != REG_NONE) op->sources[op->source_count++] = row_source(address->reg, 2);
    if (address->ureg != NO_UREG)
        op->sources[op->source_count++] = row_source(decoder->code->uniform_row + address->ureg, 2);
    if (op->source_count > 1) return false;
    /* Of a cluster's shared memory, .S asks for the CTA's own. */
    op->options.high = has_modifier(decoder->inst, MOD_S) && decoder->code->cluster_ctas > 1;
    if (op->options.high)
        op->sources[1] = row_source(decoder->code->special_row + ROW_RANK, 1), op->source_count = 2;
    return true;
}

const Semantics MEMORY_SEMANTICS[] = {
    {OP_LD, decode_load},          {OP_LDG, decode_load},      {OP_LDL, decode_load},
    {OP_LDS, decode_load},         {OP_LDC, decode_load},      {OP_ULDC, decode_load},
    {OP_ST, decode_store},         {OP_STG, decode_store},     {OP_STL, decode_store},
    {OP_LDGSTS, decode_copy},      {OP_LDSM, decode_matrices}, {OP_STSM, decode_matrices},
    {OP_QSPC, decode_query_space}, {OP_LDCU, decode_load},     {0},
};
