/* Bulk copies, of a run of bytes or of a tensor's box (TMA). One instruction becomes three operations, since
 * each may be needed without the others: one reports the box, one moves the values, and one counts the bytes
 * on an mbarrier. Their sources are in the places below, and zero where an operation has no use for them. */
#include <inttypes.h>

#include "exec/ops/memory.h"
#include "exec/run/phases.h"

enum {
    BULK_MBARRIER,
    BULK_FAR,  /* the tensor map's address, or else the address that is not in the CTA's own shared memory */
    BULK_NEAR, /* the shared address unless it prefetches, the mbarrier's if it loads, then the coordinates */
    BULK_EXTRA, /* the receivers' ranks, as bits from 16 up; below them, the chunks of a run of bytes */
    BULK_SOURCES
};
enum { CHUNK_BYTES = 16, BOX_ALIGNMENT = 128, MAP_ALIGNMENT = 64, RECEIVERS_SHIFT = 16 };

enum { LARGEST_BOX_BYTES = 256 << 10 };
enum { NAN_FILL = 0x7ff7 }; /* in each 16 bits, whatever the type */

/* A run of bytes is a tensor of one dimension. */
typedef struct {
    TensorMap map;
    int64_t corner[MAX_TENSOR_RANK];
    uint32_t box[MAX_TENSOR_RANK];
    uint32_t shared;
    uint32_t bytes;
    uint32_t receivers; /* ranks, as bits; 0 unless it is a multicast */
} TileCopy;

static uint32_t word_of(const Operands *x, unsigned source, unsigned row)
{
    return x->in[source][row * WARP_SIZE + first_lane(x->mask)];
}

static bool read_map(const Operands *x, TensorMap *map)
{
    uint64_t address = wide_lane(x->in[BULK_FAR], first_lane(x->mask));
    uint8_t bytes[TENSOR_MAP_BYTES];
    Space space = generic_space(address >> 32) == SPACE_CONSTANT ? SPACE_CONSTANT : SPACE_GLOBAL;
    if (space == SPACE_CONSTANT) address = (uint32_t)address;
    if (!storage_check_span(x, space, address, sizeof bytes, MAP_ALIGNMENT)) return false;
    storage_read_span(x->warp->run, space, address, sizeof bytes, bytes);
    unsigned rank = inst_rank(x->op->inst);
    if (!tensor_map_read(bytes, map))
        warp_fail(
            x->warp, x->op->inst,
            "is given no tensor map, or one with interleaving or element strides: pass each as --arg tmap:");
    else if (map->rank != rank)
        warp_fail(x->warp, x->op->inst, "copies %u dimensions, but its tensor map has %u", rank, map->rank);
    else if (tensor_map_box_bytes(map) > LARGEST_BOX_BYTES)
        warp_fail(x->warp, x->op->inst, "has a box of %" PRIu64 " bytes, more than any shared memory holds",
                  tensor_map_box_bytes(map));
    return !x->warp->run->failed;
}

/* Options.mode is the BulkKind, and Options.high says that it is a multicast. */
static bool describe_copy(const Operands *x, TileCopy *copy)
{
    const Options *o = &x->op->options;
    unsigned rank = inst_rank(x->op->inst), before = o->mode == BULK_LOAD ? 2 : o->mode != BULK_PREFETCH;
    uint32_t extra = word_of(x, BULK_EXTRA, 0);
    *copy = (TileCopy){.box = {1, 1, 1, 1, 1},
                       .shared = word_of(x, BULK_NEAR, 0),
                       .receivers = o->high ? extra >> RECEIVERS_SHIFT : 0};
    if (copy->receivers && !storage_check_rank(x, 31 - __builtin_clz(copy->receivers))) return false;
    if (!rank) {
        copy->box[0] = copy->bytes = extra % (1 << RECEIVERS_SHIFT) * CHUNK_BYTES;
        copy->map = (TensorMap){.address = wide_lane(x->in[BULK_FAR], first_lane(x->mask)),
                                .extents = {copy->bytes, 1, 1, 1, 1},
                                .strides = {1},
                                .type = ELEMENT_U8};
        if (inst_bulk_stays_in_cluster(x->op->inst)) copy->map.address = (uint32_t)copy->map.address;
        return true;
    }
    if (!read_map(x, &copy->map)) return false;
    copy->bytes = (uint32_t)tensor_map_box_bytes(&copy->map);
    for (unsigned i = 0; i < rank; i++) {
        copy->box[i] = copy->map.box[i];
        copy->corner[i] = (int32_t)word_of(x, BULK_NEAR, before + i);
    }
    return true;
}

/* The part of the box that lies within the tensor. False when none does. */
static bool clip(const TileCopy *copy, uint64_t *first, Box *box)
{
    *first = copy->map.address;
    *box = (Box){.receivers = MAX(__builtin_popcount(copy->receivers), 1)};
    for (unsigned i = 0; i < MAX_TENSOR_RANK; i++) {
        int64_t start = MAX(copy->corner[i], 0),
                end = MIN(copy->corner[i] + copy->box[i], (int64_t)copy->map.extents[i]);
        if (end <= start) return false;
        *first += (uint64_t)start * copy->map.strides[i];
        box->extents[i] = (uint32_t)(end - start) * (i ? 1 : (uint32_t)copy->map.strides[0]);
        box->strides[i] = i && box->extents[i] > 1 ? copy->map.strides[i] : 0;
    }
    return true;
}

/* Of a byte of the box, before any swizzle. A swizzled row takes the swizzle's whole span. */
static uint32_t shared_offset(const TileCopy *copy, uint32_t byte)
{
    uint32_t row_bytes = copy->box[0] * (uint32_t)copy->map.strides[0];
    return copy->map.swizzle_bytes ? byte / row_bytes * copy->map.swizzle_bytes + byte % row_bytes : byte;
}

static bool check_bounds(const Operands *x, const TileCopy *copy)
{
    const Inst *inst = x->op->inst;
    if (x->op->options.mode != BULK_PREFETCH &&
        !storage_check_span(x, SPACE_SHARED, copy->shared & SHARED_OFFSET_MASK,
                            shared_offset(copy, copy->bytes), inst_rank(inst) ? BOX_ALIGNMENT : CHUNK_BYTES))
        return false;
    uint64_t first;
    Box box;
    if (!clip(copy, &first, &box)) return true;
    if (inst_bulk_stays_in_cluster(inst))
        return storage_check_rank(x, first >> RANK_SHIFT) &&
               storage_check_span(x, SPACE_SHARED, first & SHARED_OFFSET_MASK, copy->bytes, CHUNK_BYTES);
    return storage_check_span(x, SPACE_GLOBAL, first, box_reach(&box), inst_rank(inst) ? 1 : CHUNK_BYTES);
}

bool bulk_shared_span(const Operands *x, uint32_t *address, uint32_t *bytes)
{
    TileCopy copy;
    if (!describe_copy(x, &copy) || !check_bounds(x, &copy)) return false;
    *address = copy.shared & SHARED_OFFSET_MASK;
    *bytes = shared_offset(&copy, copy.bytes);
    return true;
}

static void report_box(Operands *x)
{
    TileCopy copy;
    Box box;
    uint64_t first;
    if (!describe_copy(x, &copy) || !check_bounds(x, &copy) || !clip(&copy, &first, &box)) return;
    Access *access = &x->warp->accesses[x->op->inst->access];
    *access = (Access){.mask = 1, .space = SPACE_GLOBAL, .base = first};
    if (inst_bulk_stays_in_cluster(x->op->inst))
        *access = (Access){.mask = 1, .space = SPACE_SHARED, .base = first & SHARED_OFFSET_MASK, .remote = 1};
    visits_add_box(&x->warp->visits, access, box);
}

static void deliver(Operands *x)
{
    TileCopy copy;
    if (!describe_copy(x, &copy)) return;
    MbarrierUpdate update = {word_of(x, BULK_MBARRIER, 0), .delivered = copy.bytes};
    if (!x->op->options.high) mbarrier_update(x, update);
    for (uint32_t ranks = copy.receivers; ranks && !x->warp->run->failed; ranks &= ranks - 1) {
        update.address = (update.address & SHARED_OFFSET_MASK) | first_lane(ranks) << RANK_SHIFT;
        mbarrier_update(x, update);
    }
}

/* The global address of a row's element 0, or 0 for a row outside the tensor. */
static uint64_t row_address(const TileCopy *copy, uint32_t row)
{
    uint64_t address = copy->map.address;
    for (unsigned i = 1; i < MAX_TENSOR_RANK; row /= copy->box[i++]) {
        int64_t at = copy->corner[i] + row % copy->box[i];
        if (at < 0 || at >= (int64_t)copy->map.extents[i]) return 0;
        address += (uint64_t)at * copy->map.strides[i];
    }
    return address;
}

/* Up to CHUNK_BYTES that are adjacent on both sides. */
typedef struct {
    uint32_t shared;
    uint64_t far;        /* of the chunk's first byte, whether that exists or not */
    unsigned first, end; /* its bytes that lie within the tensor */
} Chunk;

static void load_chunk(const Operands *x, const TileCopy *copy, Chunk chunk)
{
    CtaRun *run = x->warp->run;
    uint8_t bytes[CHUNK_BYTES];
    for (unsigned i = 0; i < sizeof bytes; i++)
        bytes[i] = copy->map.fills_nan ? (uint8_t)(NAN_FILL >> i % 2 * 8) : 0;
    storage_read_span(run, SPACE_GLOBAL, chunk.far + chunk.first, chunk.end - chunk.first,
                      bytes + chunk.first);
    uint32_t ranks =
        x->op->options.high ? copy->receivers : 1U << (copy->shared >> RANK_SHIFT) % MAX_CLUSTER_CTAS;
    EACH_LANE_IN (ranks)
        storage_write_span(cluster_member(run, lane % run->code->cluster_ctas), SPACE_SHARED, chunk.shared,
                           sizeof bytes, bytes);
}

static void store_chunk(const Operands *x, const TileCopy *copy, Chunk chunk)
{
    CtaRun *run = x->warp->run, *owner = run;
    Space space = inst_bulk_stays_in_cluster(x->op->inst) ? SPACE_SHARED : SPACE_GLOBAL;
    if (space == SPACE_SHARED) {
        owner = cluster_member(run, chunk.far >> RANK_SHIFT);
        chunk.far &= SHARED_OFFSET_MASK;
    }
    uint8_t data[CHUNK_BYTES], old[CHUNK_BYTES] = {0};
    unsigned size = chunk.end - chunk.first;
    storage_read_span(run, SPACE_SHARED, chunk.shared, sizeof data, data);
    if (x->op->options.mode == BULK_REDUCE) {
        storage_read_span(owner, space, chunk.far + chunk.first, size, old + chunk.first);
        reduce_chunk(x->op->options.combine, copy->map.rank ? copy->map.type : x->op->options.from, old,
                     data);
    }
    storage_write_span(owner, space, chunk.far + chunk.first, size, data + chunk.first);
}

static void move_values(Operands *x)
{
    TileCopy copy;
    if (!describe_copy(x, &copy) || !check_bounds(x, &copy) || !copy.bytes) return;
    if ((copy.receivers || inst_bulk_stays_in_cluster(x->op->inst)) && !x->warp->run->cluster)
        storage_confess_remote(x->warp->run);
    int64_t size = (int64_t)copy.map.strides[0], row_bytes = copy.box[0] * size;
    for (uint32_t done = 0; done < copy.bytes; done += CHUNK_BYTES) {
        uint64_t row = row_address(&copy, done / row_bytes);
        int64_t start = copy.corner[0] * size + done % row_bytes,
                limit = row ? (int64_t)copy.map.extents[0] * size : 0;
        Chunk chunk = {
            swizzled((copy.shared & SHARED_OFFSET_MASK) + shared_offset(&copy, done), copy.map.swizzle_bytes),
            row + start, MIN(MAX(-start, 0), CHUNK_BYTES), MIN(MAX(limit - start, 0), CHUNK_BYTES)};
        chunk.end = MAX(chunk.end, chunk.first);
        (x->op->options.mode == BULK_LOAD ? load_chunk : store_chunk)(x, &copy, chunk);
    }
}

static Source uniform_rows(Decoder *decoder, const Operand *operand, unsigned first, unsigned count)
{
    return row_source(decoder->code->uniform_row + operand->ureg + first, count);
}

static bool is_plain_address(const Operand *operand)
{
    return operand->kind == OPERAND_ADDRESS && operand->reg == REG_NONE && operand->ureg != NO_UREG &&
           !operand->value;
}

/* Binds every source but BULK_MBARRIER, which it leaves in `mbarrier` if the copy has one. */
static bool bind_bulk(Decoder *decoder, Source *mbarrier)
{
    const Inst *inst = decoder->inst;
    Operation *op = decoder->op;
    BulkKind kind = inst_bulk_kind(inst);
    bool has_map = inst_rank(inst);
    unsigned addresses = kind == BULK_PREFETCH && !has_map ? 1 : 2;
    op->options.mode = kind;
    op->options.high = has_modifier(inst, MOD_MULTICAST);
    op->is_uniform = true;
    if (inst->operand_count < addresses || !is_plain_address(&inst->operands[0]) ||
        !is_plain_address(&inst->operands[addresses - 1]) || has_modifier(inst, MOD_IM2COL))
        return false;
    unsigned far_place = has_map || kind == BULK_LOAD;
    const Operand *far = &inst->operands[far_place], *near = &inst->operands[!far_place];
    op->sources[BULK_FAR] = uniform_rows(decoder, far, 0, 2);
    if (addresses == 2) op->sources[BULK_NEAR] = uniform_rows(decoder, near, 0, near->ureg_width);
    if (kind == BULK_LOAD || inst_bulk_stays_in_cluster(inst))
        *mbarrier = uniform_rows(decoder, inst->operands, 1, 1);
    if (has_map && decoder->code->rewrites_tensor_maps) op->loads = MEMORY_GLOBAL;
    op->source_count = BULK_EXTRA;
    if (has_map && !op->options.high) return true;
    return inst->operand_count > addresses && add_source(decoder, &inst->operands[addresses], AS_INTEGER);
}

bool decode_bulk_access(Decoder *decoder)
{
    Source mbarrier;
    decoder->op->compute = report_box;
    decoder->op->addresses[0].space = SPACE_GLOBAL;
    return bind_bulk(decoder, &mbarrier);
}

/* Options.combine is the operation of a reduction, and without a map Options.from is the ElementType. */
static bool decode_bulk(Decoder *decoder)
{
    const Inst *inst = decoder->inst;
    Source mbarrier = {0};
    IGNORE_MODIFIERS(decoder, MOD_1D, MOD_2D, MOD_3D, MOD_4D, MOD_5D, MOD_S, MOD_G, MOD_L2, MOD_MULTICAST);
    if (inst_bulk_kind(inst) == BULK_REDUCE && !take_reduction(decoder)) return false;
    if (!bind_bulk(decoder, &mbarrier)) return false;
    Operation *op = decoder->op, bound = *op;
    uint64_t far = inst_bulk_stays_in_cluster(inst) ? MEMORY_SHARED
                   : inst_rank(inst)                ? decoder->code->tensor_classes
                                                    : MEMORY_GLOBAL;
    op->effect = EFFECT_MEMORY;
    op->compute = move_values;
    if (op->options.mode == BULK_PREFETCH) return true; /* it touches no value, so it is never needed */
    op->loads |=
        op->options.mode == BULK_LOAD ? far : MEMORY_SHARED | (op->options.mode == BULK_REDUCE ? far : 0);
    op->stores = op->options.mode == BULK_LOAD ? MEMORY_SHARED : far;
    if (!mbarrier.width) return true;
    *decoder_next_operation(decoder) = bound;
    op->effect = EFFECT_SYNC;
    op->compute = deliver;
    op->sources[BULK_MBARRIER] = mbarrier;
    op->sources[BULK_NEAR] = constant_source(decoder, 0);
    if (!inst_rank(inst)) op->sources[BULK_FAR] = constant_source(decoder, 0);
    return true;
}

const Semantics BULK_SEMANTICS[] = {
    {OP_UBLKCP, decode_bulk},  {OP_UBLKPF, decode_bulk},
    {OP_UBLKRED, decode_bulk}, {OP_UTMALDG, decode_bulk},
    {OP_UTMAPF, decode_bulk},  {OP_UTMAREDG, decode_bulk},
    {OP_UTMASTG, decode_bulk}, {0},
};
