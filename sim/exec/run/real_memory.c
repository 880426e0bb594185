/* The real memory of a whole launch. */
#include "exec/run/run.h"

/* A lane's stack need not start on a multiple of 16. */
typedef uint32_t __attribute__((vector_size(16), aligned(4), may_alias)) Bytes16;
typedef uint64_t __attribute__((aligned(4), may_alias)) Bytes8;
typedef uint32_t __attribute__((may_alias)) Bytes4;
typedef uint16_t __attribute__((may_alias)) Bytes2;

static const DeviceRange *range_around(const WholeLaunch *launch, uint64_t address)
{
    if (!launch->range_count) return NULL;
    const DeviceRange *range = device_range_near(launch->ranges, launch->range_count, address);
    return address - (range->address - range->slack) < range->size + 2 * range->slack ? range : NULL;
}

Region real_bounds(const MemoryImage *image, uint64_t address)
{
    const DeviceRange *range = range_around(image->whole, address);
    if (range) return (Region){range->name, range->address, range->size};
    for (size_t i = 0; i < image->regions.count; i++)
        if (address - image->regions.items[i].base < image->regions.items[i].size)
            return image->regions.items[i];
    return (Region){0};
}

bool real_forgives(const Operands *x, uint64_t address, uint64_t bytes)
{
    CtaRun *run = x->warp->run;
    const DeviceRange *range = range_around(run->code->image.whole, address);
    if (!range || range_around(run->code->image.whole, address + bytes - 1) != range) return false;
    if (run->diag->warnings.count) return true;
    char *what = code_describe(run->code, x->op->inst);
    diag_warn(run->diag, "%s is a little out of bounds, which a GPU may let pass too", what);
    free(what);
    return true;
}

/* Flags and their values share a wide access, as in a look-back scan, so each is one volatile access. */
ALWAYS_INLINE void load_lane(const void *from, unsigned bytes, uint32_t *rows, size_t lane)
{
    if (bytes == 16) {
        Bytes16 quad = *(const volatile Bytes16 *)from;
        for (size_t i = 0; i < 4; i++) rows[i * WARP_SIZE + lane] = quad[i];
    } else if (bytes == 8) {
        set_wide_lane(rows, lane, *(const volatile Bytes8 *)from);
    } else {
        rows[lane] = bytes == 4   ? *(const Bytes4 *)from
                     : bytes == 2 ? *(const Bytes2 *)from
                                  : *(const uint8_t *)from;
    }
}

ALWAYS_INLINE void store_lane(void *to, unsigned bytes, const uint32_t *rows, size_t lane)
{
    if (bytes == 16)
        *(volatile Bytes16 *)to =
            (Bytes16){rows[lane], rows[WARP_SIZE + lane], rows[(size_t)2 * WARP_SIZE + lane],
                      rows[(size_t)3 * WARP_SIZE + lane]};
    else if (bytes == 8)
        *(volatile Bytes8 *)to = wide_lane(rows, lane);
    else if (bytes == 4)
        *(Bytes4 *)to = rows[lane];
    else if (bytes == 2)
        *(Bytes2 *)to = (uint16_t)rows[lane];
    else
        *(uint8_t *)to = (uint8_t)rows[lane];
}

ALWAYS_INLINE bool is_one_row(const Location *location, size_t pitch, unsigned bytes)
{
    return bytes == 4 && !pitch && location->mask == ALL_LANES && location->is_strided &&
           location->stride == 4;
}

ALWAYS_INLINE void load_lanes(uint64_t start, size_t pitch, const Location *location, unsigned bytes,
                              uint32_t *rows)
{
    if (is_one_row(location, pitch, bytes)) {
        memcpy(rows, device_pointer(start + location->rows[0]), ROW_BYTES);
    } else if (!pitch && location->is_strided && !location->stride) {
        load_lane(device_pointer(start + location->rows[first_lane(location->mask)]), bytes, rows, 0);
        for (size_t i = 0; i < DIVIDE_UP(bytes, 4); i++) set_row(rows + i * WARP_SIZE, rows[i * WARP_SIZE]);
    } else if (location->mask == ALL_LANES) {
        for (size_t lane = 0; lane < WARP_SIZE; lane++)
            load_lane(device_pointer(start + lane * pitch + location->rows[lane]), bytes, rows, lane);
    } else {
        EACH_LANE_IN (location->mask)
            load_lane(device_pointer(start + lane * pitch + location->rows[lane]), bytes, rows, lane);
    }
}

ALWAYS_INLINE void store_lanes(uint64_t start, size_t pitch, const Location *location, unsigned bytes,
                               const uint32_t *rows)
{
    if (is_one_row(location, pitch, bytes))
        memcpy(device_pointer(start + location->rows[0]), rows, ROW_BYTES);
    else
        EACH_LANE_IN (location->mask)
            store_lane(device_pointer(start + lane * pitch + location->rows[lane]), bytes, rows, lane);
}

VECTORISED void real_load(uint64_t start, size_t pitch, const Location *location, unsigned bytes,
                          uint32_t *rows)
{
    switch (bytes) {
    case 1: load_lanes(start, pitch, location, 1, rows); break;
    case 2: load_lanes(start, pitch, location, 2, rows); break;
    case 4: load_lanes(start, pitch, location, 4, rows); break;
    case 8: load_lanes(start, pitch, location, 8, rows); break;
    default: load_lanes(start, pitch, location, 16, rows); break;
    }
}

VECTORISED void real_store(uint64_t start, size_t pitch, const Location *location, unsigned bytes,
                           const uint32_t *rows)
{
    switch (bytes) {
    case 1: store_lanes(start, pitch, location, 1, rows); break;
    case 2: store_lanes(start, pitch, location, 2, rows); break;
    case 4: store_lanes(start, pitch, location, 4, rows); break;
    case 8: store_lanes(start, pitch, location, 8, rows); break;
    default: store_lanes(start, pitch, location, 16, rows); break;
    }
}
