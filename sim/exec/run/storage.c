#include "exec/run/run.h"

#include <inttypes.h>

enum { WINDOW_MASK = 0xffffff }; /* the hardware keeps 24 bits of a shared or local address */
enum { STRAY_BYTES = 64 << 10 };

#define RECORDED_ADVICE "the program has a fault, or the recording lacks data that the kernel needs"

Space generic_space(uint32_t upper_word)
{
    switch (upper_word) {
    case SHARED_WINDOW: return SPACE_SHARED;
    case LOCAL_WINDOW: return SPACE_LOCAL;
    case CONSTANT_WINDOW: return SPACE_CONSTANT;
    default: return SPACE_GLOBAL;
    }
}

static Space space_of(const Location *location, unsigned lane)
{
    return location->in_space >> lane & 1 ? location->space : location->spaces[lane];
}

static void resolve_generic(Location *location)
{
    location->in_space = 0;
    location->space = generic_space(location->rows[WARP_SIZE + first_lane(location->mask)]);
    EACH_LANE_IN (location->mask) {
        location->spaces[lane] = generic_space(location->rows[WARP_SIZE + lane]);
        location->in_space |= lane_bit_if(location->spaces[lane] == location->space, lane);
        if (location->spaces[lane] != SPACE_GLOBAL) location->rows[WARP_SIZE + lane] = 0;
    }
}

bool storage_check_rank(const Operands *x, unsigned rank)
{
    unsigned ctas = x->warp->run->code->cluster_ctas;
    if (rank >= ctas)
        warp_fail(x->warp, x->op->inst,
                  "reaches for the shared memory of block %u of its cluster, which has %u; check --cluster",
                  rank, ctas);
    return rank < ctas;
}

void storage_confess_remote(CtaRun *run)
{
    diag_assume(run->diag, "remote-values", 0.1,
                "values in shared memory may choose branches or addresses, and the blocks of a cluster share "
                "theirs; assuming that the others hold and send what this one does");
}

/* Takes the ranks out of the shared addresses. One that no cluster could have is left to be out of bounds. */
static bool resolve_ranks(const Operands *x, Location *location)
{
    CtaRun *run = x->warp->run;
    EACH_LANE_IN (location->mask) {
        unsigned rank = location->ranks[lane] = location->rows[lane] >> RANK_SHIFT;
        if (space_of(location, lane) != SPACE_SHARED || rank >= MAX_CLUSTER_CTAS) continue;
        if (!storage_check_rank(x, rank)) return false;
        location->remote |= lane_bit_if(rank != run->rank, lane);
        if (rank != run->rank && x->op->effect == EFFECT_ACCESS) run->remote_lanes[rank] += x->warp->weight;
        location->rows[lane] &= SHARED_OFFSET_MASK;
    }
    if (location->remote && x->op->effect == EFFECT_MEMORY && !run->cluster) storage_confess_remote(run);
    return true;
}

ALWAYS_INLINE void add_up_addresses(const Operands *x, const Address *address, uint32_t *rows)
{
    const uint32_t *base = x->in[address->base], *uniform = x->in[address->base + 1];
    unsigned first = first_lane(x->mask);
    uint64_t offset =
        address->offset + (address->is_wide_uniform ? wide_lane(uniform, first) : uniform[first]);
    uint32_t low = (uint32_t)offset, high = offset >> 32, scale = address->scale;
    if (address->space == SPACE_GLOBAL || address->space == SPACE_GENERIC) {
        const uint32_t *upper = address->is_wide_base ? base + WARP_SIZE : ZERO_ROWS;
        EACH_LANE
        {
            rows[lane] = base[lane] + low;
            rows[WARP_SIZE + lane] = upper[lane] + high + (rows[lane] < low);
        }
        return;
    }
    uint32_t keep = address->space == SPACE_CONSTANT ? BANK_BYTES - 1
                    : address->has_rank              ? UINT32_MAX
                                                     : WINDOW_MASK;
    EACH_LANE
    {
        rows[lane] = (base[lane] * scale + low) & keep;
        rows[WARP_SIZE + lane] = 0;
    }
}

/* The addresses that may be touched near `address`: none when it is in no region. */
ALWAYS_INLINE Region bounds_of(const MemoryImage *image, Space space, uint64_t address)
{
    uint64_t region = region_index(image, address);
    switch (space) {
    case SPACE_SHARED: return (Region){"the block's shared memory", 0, image->shared_bytes};
    case SPACE_LOCAL: return (Region){"the thread's stack", 0, image->local_bytes};
    case SPACE_CONSTANT: return (Region){"its constant bank", 0, BANK_BYTES};
    default:
        if (image->whole) return real_bounds(image, address);
        return region < image->regions.count ? image->regions.items[region] : (Region){0};
    }
}

ALWAYS_INLINE bool is_inside(Region bounds, uint64_t address, unsigned bytes)
{
    return address - bounds.base < bounds.size && bounds.size - (address - bounds.base) >= bytes;
}

static const char *advice_for(const MemoryImage *image, Space space)
{
    if (image->whole && space == SPACE_LOCAL && !image->is_frame_fixed)
        return "an index is wrong, or the recursion needs a higher cudaLimitStackSize";
    if (image->whole) return "an index or a size is wrong";
    if (image->by_address.count && space != SPACE_LOCAL) return RECORDED_ADVICE;
    if (space == SPACE_SHARED) return "if it is dynamic, give its size with --smem";
    if (space == SPACE_LOCAL && !image->is_frame_fixed)
        return "an index is wrong, or the recursion is too deep";
    return "check the sizes in --arg, --grid and --block, and fill buffers of indices with rand=LO..HI";
}

/* The recorded buffer that an address is in or near. */
static Region recorded_bounds(const MemoryImage *image, uint64_t address)
{
    for (uint64_t ahead = 0; ahead <= STRAY_BYTES; ahead += STRAY_BYTES) {
        Region bounds = bounds_of(image, SPACE_GLOBAL, address + ahead);
        if (bounds.name && address - bounds.base + STRAY_BYTES < bounds.size + 2ULL * STRAY_BYTES)
            return bounds;
    }
    return (Region){0};
}

/* Moves a load to the nearest place inside. */
static bool redirect_load(const Operands *x, Location *location, unsigned lane, Region bounds, unsigned bytes)
{
    uint64_t at = wide_lane(location->rows, lane);
    if (!bounds.name || op_info(x->op->inst->op)->flags & OPF_STORE || (at | bounds.base) % bytes ||
        bounds.size < bytes)
        return false;
    set_wide_lane(location->rows, lane,
                  bounds.base + (at < bounds.base ? 0 : (bounds.size / bytes - 1) * bytes));
    location->is_strided = false;
    return true;
}

/* Stencils often load past their edges and drop the value, and the recorded program got away with it. */
static bool redirect_stray_load(const Operands *x, Location *location, unsigned lane, Region bounds,
                                unsigned bytes)
{
    if (!redirect_load(x, location, lane, bounds, bytes)) return false;
    diag_assume(
        x->warp->run->diag, "stray-loads", 0,
        "the kernel loads from a little outside %s, which a GPU may let pass; assuming that it gets the "
        "nearest value inside",
        bounds.name);
    return true;
}

static bool check_each_lane(const Operands *x, const Address *address, Location *location)
{
    const MemoryImage *image = &x->warp->run->code->image;
    unsigned bytes = address->bytes;
    EACH_LANE_IN (location->mask) {
        uint64_t at = wide_lane(location->rows, lane);
        Space space = space_of(location, lane);
        Region bounds = bounds_of(image, space, at);
        if (is_inside(bounds, at, bytes) && at % bytes == 0) continue;
        if (image->whole && space == SPACE_GLOBAL && at % bytes == 0 && real_forgives(x, at, bytes)) continue;
        bool is_recorded = image->by_address.count && space == SPACE_GLOBAL;
        if (is_recorded) bounds = recorded_bounds(image, at);
        bool seeks_flag = x->warp->has_cut_wait && has_modifier(x->op->inst, MOD_STRONG);
        if (seeks_flag && loops_end_look_back(x->warp) && redirect_load(x, location, lane, bounds, bytes))
            continue;
        if (is_recorded && redirect_stray_load(x, location, lane, bounds, bytes)) continue;
        if (!x->warp->run->failed) x->warp->run->fault = at % bytes ? FAULT_ALIGNMENT : FAULT_ADDRESS;
        if (!bounds.name && image->whole)
            warp_fail(x->warp, x->op->inst,
                      "touches address 0x%" PRIx64 " in lane %u, which is not in device memory", at, lane);
        else if (seeks_flag)
            warp_fail(x->warp, x->op->inst,
                      "is out of bounds, in search of a flag that other blocks would have set; regsim runs "
                      "blocks alone, and cannot time such a look-back");
        else if (!bounds.name && x->warp->run->code->arguments->is_recorded)
            warp_fail(x->warp, x->op->inst,
                      "touches address 0x%" PRIx64 " in lane %u, which is in no buffer: " RECORDED_ADVICE, at,
                      lane);
        else if (!bounds.name)
            warp_fail(
                x->warp, x->op->inst,
                "touches address 0x%" PRIx64 " in lane %u, which is in no buffer: "
                "give each pointer as --arg buf:TYPE:COUNT, and fill buffers of indices with rand=LO..HI",
                at, lane);
        else if (is_inside(bounds, at, bytes))
            warp_fail(x->warp, x->op->inst,
                      "touches %u bytes at offset %" PRIu64 " of %s in lane %u, which is misaligned", bytes,
                      at - bounds.base, bounds.name, lane);
        else
            warp_fail(x->warp, x->op->inst,
                      "is out of bounds: lane %u touches %u bytes at offset %" PRId64
                      " of %s, which has %" PRIu64 " bytes; %s",
                      lane, bytes, (int64_t)(at - bounds.base), bounds.name, bounds.size,
                      advice_for(image, space));
        return false;
    }
    return true;
}

ALWAYS_INLINE void find_stride(Location *location)
{
    const uint32_t *rows = location->rows, mask = location->in_space, others = mask & (mask - 1);
    unsigned first = first_lane(mask), last = 31 - __builtin_clz(mask),
             gap = others ? first_lane(others) - first : 1;
    int32_t stride = others ? (int32_t)(rows[first + gap] - rows[first]) : 0;
    if (gap > 1) stride /= (int32_t)gap;
    location->stride = stride;
    location->base = wide_lane(rows, first) - (uint64_t)(location->stride * first);
    uint32_t start = (uint32_t)location->base, high = rows[WARP_SIZE + first], strays = 0;
    EACH_LANE strays |=
        all_or_none(has_lane(mask, lane)) &
        ((rows[lane] ^ (start + (uint32_t)lane * (uint32_t)stride)) | (rows[WARP_SIZE + lane] ^ high));
    location->is_strided =
        !strays && wide_lane(rows, last) == location->base + (uint64_t)(location->stride * last);
}

/* A quick test that may fail although all is well, as when the lanes reach several buffers. */
ALWAYS_INLINE bool is_plainly_valid(const MemoryImage *image, const Location *location, unsigned bytes)
{
    const uint32_t *rows = location->rows, mask = location->mask;
    uint64_t first = wide_lane(rows, first_lane(mask));
    Region bounds = bounds_of(image, location->space, first);
    if (location->in_space != mask || !is_inside(bounds, first, bytes)) return false;
    if (location->is_strided)
        return is_inside(bounds, wide_lane(rows, 31 - __builtin_clz(mask)), bytes) &&
               ((first | (uint64_t)location->stride) & (bytes - 1)) == 0;
    uint32_t start = (uint32_t)bounds.base, high = bounds.base >> 32, strays = 0;
    uint32_t limit = (uint32_t)MIN(bounds.size - bytes, UINT32_MAX - start);
    EACH_LANE strays |=
        all_or_none(has_lane(mask, lane)) &
        ((rows[lane] - start > limit) | (rows[lane] & (bytes - 1)) | (rows[WARP_SIZE + lane] ^ high));
    return !strays;
}

VECTORISED static bool locate(const Operands *x, const Address *address, Location *location)
{
    add_up_addresses(x, address, location->rows);
    if (address->space == SPACE_GENERIC) resolve_generic(location);
    if ((address->space == SPACE_GENERIC || address->has_rank) && !resolve_ranks(x, location)) return false;
    find_stride(location);
    location->is_plain = is_plainly_valid(&x->warp->run->code->image, location, address->bytes);
    return location->is_plain || check_each_lane(x, address, location);
}

bool storage_locate(const Operands *x, const Address *address, uint32_t mask, Location *location)
{
    location->mask = location->in_space = mask;
    location->space = address->space;
    location->remote = 0;
    location->bank = address->space == SPACE_CONSTANT ? address->bank : USER_BANK;
    return locate(x, address, location);
}

static uint8_t *local_memory(Warp *warp, unsigned lane)
{
    size_t bytes = warp->run->code->image.local_bytes;
    if (!warp->local) warp->local = xcalloc(WARP_SIZE, bytes);
    return warp->local + lane * bytes;
}

/* NULL for memory that is not held as plain bytes. */
static uint8_t *plain_bytes(Warp *warp, const Location *location, unsigned lane)
{
    CtaRun *run = warp->run;
    uint64_t address = wide_lane(location->rows, lane), region = region_index(&run->code->image, address);
    switch (space_of(location, lane)) {
    case SPACE_SHARED:
        return (run->cluster && has_lane(location->remote, lane) ? &run->cluster[location->ranks[lane]] : run)
                   ->shared +
               address;
    case SPACE_LOCAL: return local_memory(warp, lane) + address;
    case SPACE_CONSTANT: return NULL;
    default:
        if (run->code->image.whole) return device_pointer(address);
        return run->regions ? run->regions[region] + (address - run->code->image.regions.items[region].base)
                            : NULL;
    }
}

static void read_global(const CtaRun *run, uint64_t address, unsigned bytes, uint8_t *into)
{
    uint64_t region = region_index(&run->code->image, address),
             offset = address - run->code->image.regions.items[region].base;
    const Fill *fill = &run->code->image.fills.items[region];
    unsigned size = element_bytes(fill->type), shift = __builtin_ctz(size);
    if (fill->rule == FILL_FILE) {
        memcpy(into, fill->contents + offset, bytes);
    } else if (bytes >= size) {
        fill_elements(fill, offset >> shift, bytes >> shift, into);
    } else {
        uint64_t element = fill_element(fill, offset >> shift) >> 8 * (offset & (size - 1));
        memcpy(into, &element, bytes);
    }
    if (!(run->written_classes & region_class(region))) return;
    for (uint64_t word = address & ~3ULL; word < address + bytes; word += 4) {
        const uint64_t *entry = map_find(&run->written, word);
        for (uint64_t at = MAX(word, address); entry && at < MIN(word + 4, address + bytes); at++)
            if (*entry >> (32 + at % 4) & 1) into[at - address] = (uint8_t)(*entry >> at % 4 * 8);
    }
}

static void write_global(CtaRun *run, uint64_t address, unsigned bytes, const uint8_t *from)
{
    run->written_classes |= region_class(region_index(&run->code->image, address));
    for (uint64_t word = address & ~3ULL; word < address + bytes; word += 4) {
        uint64_t *entry = map_slot(&run->written, word), before = *entry;
        for (uint64_t at = MAX(word, address); at < MIN(word + 4, address + bytes); at++)
            *entry = (*entry & ~(0xffULL << at % 4 * 8)) | (uint64_t)from[at - address] << at % 4 * 8 |
                     1ULL << (32 + at % 4);
        run->changes += *entry != before;
    }
}

void storage_read_global(const CtaRun *run, uint64_t address, unsigned bytes, void *into)
{
    read_global(run, address, bytes, into);
}

bool storage_check_span(const Operands *x, Space space, uint64_t address, uint64_t bytes, unsigned alignment)
{
    const MemoryImage *image = &x->warp->run->code->image;
    Region bounds = bounds_of(image, space, address);
    uint64_t offset = address - bounds.base;
    if (!bounds.name && image->whole)
        warp_fail(x->warp, x->op->inst, "touches address 0x%" PRIx64 ", which is not in device memory",
                  address);
    else if (!bounds.name)
        warp_fail(x->warp, x->op->inst,
                  "touches address 0x%" PRIx64 ", which is in no buffer: give each pointer "
                  "as --arg buf:TYPE:COUNT, and each tensor map as --arg tmap:",
                  address);
    else if (offset > bounds.size || bounds.size - offset < bytes)
        warp_fail(x->warp, x->op->inst,
                  "is out of bounds: it touches %" PRIu64 " bytes at offset %" PRId64
                  " of %s, which has %" PRIu64 " bytes; %s",
                  bytes, (int64_t)offset, bounds.name, bounds.size, advice_for(image, space));
    else if (address % alignment)
        warp_fail(x->warp, x->op->inst, "starts at offset %" PRIu64 " of %s, which is not a multiple of %u",
                  offset, bounds.name, alignment);
    return !x->warp->run->failed;
}

/* NULL unless it is held as plain bytes. */
static uint8_t *plain_span(const CtaRun *run, Space space, uint64_t address)
{
    if (space == SPACE_SHARED) return run->shared + address;
    if (space == SPACE_GLOBAL && run->code->image.whole) return device_pointer(address);
    if (space != SPACE_GLOBAL || !run->regions) return NULL;
    uint64_t region = region_index(&run->code->image, address);
    return run->regions[region] + (address - run->code->image.regions.items[region].base);
}

void storage_read_span(const CtaRun *run, Space space, uint64_t address, unsigned bytes, void *into)
{
    enum { LARGEST_ELEMENT = 8 };
    const uint8_t *plain = bytes ? plain_span(run, space, address) : NULL;
    if (plain)
        memcpy(into, plain, bytes);
    else if (space == SPACE_CONSTANT)
        memory_image_read_constant(&run->code->image, USER_BANK, (uint32_t)address, bytes, into);
    else if ((address | bytes) % LARGEST_ELEMENT == 0 && bytes)
        read_global(run, address, bytes, into);
    else
        for (unsigned i = 0; i < bytes; i++) read_global(run, address + i, 1, (uint8_t *)into + i);
}

void storage_write_span(CtaRun *run, Space space, uint64_t address, unsigned bytes, const void *from)
{
    if (!bytes) return;
    uint8_t *plain = plain_span(run, space, address);
    if (!plain) {
        write_global(run, address, bytes, from);
        return;
    }
    run->changes += memcmp(plain, from, bytes) != 0;
    memcpy(plain, from, bytes);
}

uint64_t storage_real_address(const Warp *warp, const Location *location, unsigned lane)
{
    bool is_real = warp->run->code->image.whole && space_of(location, lane) == SPACE_GLOBAL;
    return is_real ? wide_lane(location->rows, lane) : 0;
}

void storage_read(Warp *warp, const Location *location, unsigned lane, unsigned bytes, void *into)
{
    const uint8_t *plain = plain_bytes(warp, location, lane);
    if (plain)
        memcpy(into, plain, bytes);
    else if (space_of(location, lane) == SPACE_CONSTANT)
        memory_image_read_constant(&warp->run->code->image, location->bank, location->rows[lane], bytes,
                                   into);
    else
        read_global(warp->run, wide_lane(location->rows, lane), bytes, into);
}

void storage_write(Warp *warp, const Location *location, unsigned lane, unsigned bytes, const void *from)
{
    uint8_t *plain = plain_bytes(warp, location, lane);
    if (plain) {
        warp->run->changes += memcmp(plain, from, bytes) != 0;
        memcpy(plain, from, bytes);
    } else if (space_of(location, lane) == SPACE_GLOBAL) {
        write_global(warp->run, wide_lane(location->rows, lane), bytes, from);
    }
}

/* Whole words of shared or local memory, the common case: lane i's bytes start `i * pitch` after the result.
 * NULL for any other access. */
static uint8_t *on_chip(Warp *warp, const Location *location, unsigned bytes, size_t *pitch)
{
    *pitch = location->space == SPACE_LOCAL ? warp->run->code->image.local_bytes : 0;
    if (bytes < 4 || location->in_space != location->mask || location->remote) return NULL;
    if (location->space == SPACE_LOCAL) return local_memory(warp, 0);
    return location->space == SPACE_SHARED ? warp->run->shared : NULL;
}

/* For real_load and real_store. False when they cannot serve. */
static bool find_real_start(Warp *warp, const Location *location, uint64_t *start, size_t *pitch)
{
    const MemoryImage *image = &warp->run->code->image;
    if (!image->whole || !location->is_plain || location->remote) return false;
    *pitch = location->space == SPACE_LOCAL ? image->local_bytes : 0;
    switch (location->space) {
    case SPACE_SHARED: *start = (uintptr_t)warp->run->shared; return true;
    case SPACE_LOCAL: *start = (uintptr_t)local_memory(warp, 0); return true;
    case SPACE_CONSTANT:
        return location->bank < BANK_COUNT && (*start = (uintptr_t)image->banks[location->bank]);
    default: *start = (uint64_t)location->rows[WARP_SIZE + first_lane(location->mask)] << 32; return true;
    }
}

VECTORISED static void broadcast(const uint32_t *words, unsigned count, uint32_t *rows)
{
    for (size_t i = 0; i < count; i++) set_row(rows + i * WARP_SIZE, words[i]);
}

void storage_load(Warp *warp, const Location *location, unsigned bytes, uint32_t *rows)
{
    uint32_t words[4] = {0}, count = DIVIDE_UP(bytes, 4);
    size_t pitch;
    uint64_t start;
    if (find_real_start(warp, location, &start, &pitch)) {
        real_load(start, pitch, location, bytes, rows);
        return;
    }
    const uint8_t *memory = on_chip(warp, location, bytes, &pitch);
    if (location->is_strided && !location->stride && !pitch && location->in_space == location->mask &&
        !location->remote) {
        storage_read(warp, location, first_lane(location->mask), bytes, words);
        broadcast(words, count, rows);
    } else if (memory) {
        EACH_LANE_IN (location->mask) {
            const uint8_t *from = memory + lane * pitch + location->rows[lane];
            for (size_t i = 0; i < count; i++) memcpy(&rows[i * WARP_SIZE + lane], from + 4 * i, 4);
        }
    } else {
        EACH_LANE_IN (location->mask) {
            storage_read(warp, location, lane, bytes, words);
            for (size_t i = 0; i < count; i++) rows[i * WARP_SIZE + lane] = words[i];
        }
    }
}

void storage_store(Warp *warp, const Location *location, unsigned bytes, const uint32_t *rows)
{
    uint32_t words[4] = {0}, count = DIVIDE_UP(bytes, 4), changed = 0;
    size_t pitch;
    uint64_t start;
    if (location->space != SPACE_CONSTANT && find_real_start(warp, location, &start, &pitch)) {
        real_store(start, pitch, location, bytes, rows);
        return;
    }
    uint8_t *memory = on_chip(warp, location, bytes, &pitch);
    EACH_LANE_IN (location->mask) {
        if (!memory) {
            for (size_t i = 0; i < count; i++) words[i] = rows[i * WARP_SIZE + lane];
            storage_write(warp, location, lane, bytes, words);
            continue;
        }
        uint8_t *to = memory + lane * pitch + location->rows[lane];
        for (size_t i = 0; i < count; i++) {
            memcpy(words, to + 4 * i, 4);
            changed |= words[0] ^ rows[i * WARP_SIZE + lane];
            memcpy(to + 4 * i, &rows[i * WARP_SIZE + lane], 4);
        }
    }
    warp->run->changes += changed != 0;
}
