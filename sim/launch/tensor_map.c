#include "launch/tensor_map.h"

#include <inttypes.h>

#include "base/memory.h"

/* TMA moves units of 16 bytes. */
enum { TMA_UNIT = 16 };
#define MAX_TENSOR_EXTENT (1ULL << 32)
#define TENSOR_STRIDE_LIMIT (1ULL << 40)

void tensor_map_make_dense(TensorMap *map)
{
    uint64_t stride = element_bytes(map->type);
    for (unsigned i = 0; i < MAX_TENSOR_RANK; i++) {
        if (i >= map->rank) map->extents[i] = map->box[i] = 1;
        map->strides[i] = stride;
        if (__builtin_mul_overflow(stride, map->extents[i], &stride)) stride = TENSOR_STRIDE_LIMIT;
    }
}

static bool check_dimension(const TensorMap *map, unsigned i, Diag *diag)
{
    if (!map->extents[i] || map->extents[i] > MAX_TENSOR_EXTENT)
        return diag_fail(diag, "a tensor's extent must be from 1 to %llu", MAX_TENSOR_EXTENT);
    if (!map->box[i] || map->box[i] > MAX_BOX_SIDE)
        return diag_fail(diag, "a side of the box must be from 1 to %d", MAX_BOX_SIDE);
    if (map->strides[i] >= TENSOR_STRIDE_LIMIT) return diag_fail(diag, "the tensor is too large");
    return !i || map->strides[i] % TMA_UNIT == 0 ||
           diag_fail(diag,
                     "a row of the tensor has %" PRIu64
                     " bytes, and TMA needs a multiple of %d; the innermost dimension comes first",
                     map->strides[i], TMA_UNIT);
}

bool tensor_map_check(const TensorMap *map, Diag *diag)
{
    if (!map->rank || map->rank > MAX_TENSOR_RANK || map->type >= ELEMENT_TYPE_COUNT)
        return diag_fail(diag, "a tensor map has 1 to %d dimensions, and a type that regsim has",
                         MAX_TENSOR_RANK);
    for (unsigned i = 0; i < map->rank; i++)
        if (!check_dimension(map, i, diag)) return false;
    unsigned row = map->box[0] * element_bytes(map->type), swizzle = map->swizzle_bytes;
    if (row % TMA_UNIT)
        return diag_fail(diag, "a row of the box has %u bytes, and TMA needs a multiple of %d", row,
                         TMA_UNIT);
    if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128)
        return diag_fail(diag, "the swizzle is 32, 64 or 128, not %u", swizzle);
    if (swizzle && row > swizzle)
        return diag_fail(diag,
                         "a row of the box has %u bytes, more than swizzle=%u allows; the innermost "
                         "dimension comes first",
                         row, swizzle);
    return !map->fills_nan || element_is_real(map->type) ||
           diag_fail(diag, "oob=nan needs a tensor of reals");
}

/* The rank, extents and sides are each one less than they stand for. Strides count units, from the second
 * dimension on. */
typedef struct {
    uint64_t address;
    uint32_t format;
    uint32_t strides[MAX_TENSOR_RANK - 1];
    uint32_t stride_tops; /* four more bits of each */
    uint32_t extents[MAX_TENSOR_RANK];
    uint16_t element_strides; /* three bits each */
    uint8_t unused;
    uint8_t box[MAX_TENSOR_RANK];
} EncodedMap;

/* Of EncodedMap.format. */
enum { RANK_AT = 4, TYPE_AT = 7, INTERLEAVE_AT = 11, SWIZZLE_AT = 13, FILL_AT = 15 };

static const ElementType ENCODED_TYPES[] = {ELEMENT_U8,  ELEMENT_U16, ELEMENT_U32, ELEMENT_I32,
                                            ELEMENT_U64, ELEMENT_I64, ELEMENT_F16, ELEMENT_F32,
                                            ELEMENT_F32, ELEMENT_F64, ELEMENT_BF16};

void tensor_map_write(const TensorMap *map, void *bytes)
{
    ElementType named = map->type == ELEMENT_I8    ? ELEMENT_U8
                        : map->type == ELEMENT_I16 ? ELEMENT_U16
                                                   : map->type;
    uint32_t type = 0, swizzle = map->swizzle_bytes ? __builtin_ctz(map->swizzle_bytes / TMA_UNIT) : 0;
    while (ENCODED_TYPES[type] != named) type++;
    EncodedMap encoded;
    memset(&encoded, 0, sizeof encoded);
    encoded.address = map->address;
    encoded.format = (map->rank - 1U) << RANK_AT | type << TYPE_AT | swizzle << SWIZZLE_AT |
                     (uint32_t)map->fills_nan << FILL_AT;
    for (unsigned i = 0; i < map->rank; i++) {
        encoded.extents[i] = (uint32_t)(map->extents[i] - 1);
        encoded.box[i] = (uint8_t)(map->box[i] - 1);
        if (!i) continue;
        encoded.strides[i - 1] = (uint32_t)(map->strides[i] / TMA_UNIT);
        encoded.stride_tops |= (uint32_t)(map->strides[i] / TMA_UNIT >> 32) << 4 * (i - 1);
    }
    memset(bytes, 0, TENSOR_MAP_BYTES);
    memcpy(bytes, &encoded, sizeof encoded);
}

bool tensor_map_read(const void *bytes, TensorMap *map)
{
    EncodedMap encoded;
    memcpy(&encoded, bytes, sizeof encoded);
    unsigned type = encoded.format >> TYPE_AT & 15, swizzle = encoded.format >> SWIZZLE_AT & 3;
    if (type >= COUNT_OF(ENCODED_TYPES) || encoded.format >> INTERLEAVE_AT & 3) return false;
    *map = (TensorMap){.address = encoded.address,
                       .strides = {element_bytes(ENCODED_TYPES[type])},
                       .rank = (encoded.format >> RANK_AT & 7) + 1,
                       .type = ENCODED_TYPES[type],
                       .swizzle_bytes = swizzle ? TMA_UNIT << swizzle : 0,
                       .fills_nan = encoded.format >> FILL_AT & 1};
    for (unsigned i = 0; i < MAX_TENSOR_RANK; i++) {
        map->extents[i] = i < map->rank ? encoded.extents[i] + 1ULL : 1;
        map->box[i] = i < map->rank ? encoded.box[i] + 1 : 1;
        /* cuDNN leaves an element stride in a dimension of which the box takes only one. */
        if (map->box[i] > 1 && encoded.element_strides >> 3 * i & 7) return false;
        if (i && i < map->rank)
            map->strides[i] =
                ((uint64_t)(encoded.stride_tops >> 4 * (i - 1) & 15) << 32 | encoded.strides[i - 1]) *
                TMA_UNIT;
    }
    Diag problem = {0};
    bool is_map = tensor_map_check(map, &problem);
    diag_free(&problem);
    return is_map;
}
