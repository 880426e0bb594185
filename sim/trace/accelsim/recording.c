/* Packs what each warp ran.
 *
 * When the records outgrow the budget, every other run of 16 CTAs is dropped, as often as needed. Runs are
 * kept whole because what neighbouring CTAs share decides the hit rate of L2. */
#include <string.h>

#include "base/random.h"
#include "trace/accelsim/records.h"

enum {
    RECORDED_FRAME_ALIGNMENT = 16,
    MOST_BORROWERS = 1 << 20, /* CTAs that are counted although they only repeat recorded ones */
    MOST_SHAPES = 1 << 14,
};

/* The caller writes up to `size` bytes there, and then calls end_record. */
static inline uint8_t *start_record(Recording *recording, Buffer *records, size_t size)
{
    recording->bytes -= records->capacity;
    records->data = vec_reserve(records->data, &records->capacity, records->size + size + 1, 1);
    recording->bytes += records->capacity;
    return (uint8_t *)records->data + records->size;
}

static inline void end_record(Buffer *records, uint8_t *end)
{
    *end = 0;
    records->size = (size_t)(end - (uint8_t *)records->data);
}

static void close_run(Recording *recording, RecordedWarp *warp)
{
    if (!warp->runs.size) return;
    end_record(&warp->runs,
               put_number(start_record(recording, &warp->runs, LONGEST_NUMBER), warp->run_length));
}

void recording_run_on(RecordedWarp *warp, uint32_t count)
{
    warp->last.inst += count;
    warp->run_length += count;
}

void recording_add(Recording *recording, RecordedWarp *warp, uint32_t inst, uint32_t mask)
{
    RecordContext *last = &warp->last;
    if (inst == last->inst + 1 && mask == last->mask && warp->runs.size) {
        recording_run_on(warp, 1);
        return;
    }
    close_run(recording, warp);
    uint8_t *out = start_record(recording, &warp->runs, (size_t)2 * LONGEST_NUMBER);
    out = put_number(out, fold_sign((uint64_t)inst - last->inst) << 1 | (mask != last->mask));
    end_record(&warp->runs, mask != last->mask ? put_number(out, mask) : out);
    last->inst = inst;
    last->mask = mask;
    warp->run_length = 1;
}

/* Writes whole words, and so up to seven bytes past the end that it gives. */
static uint8_t *put_steps(uint8_t *out, const uint64_t *offsets, uint32_t mask)
{
    uint64_t steps[WARP_SIZE], last = 0, bits = 1;
    unsigned count = 0;
    while (mask &= mask - 1) {
        bits |= steps[count++] = fold_sign(offsets[__builtin_ctz(mask)] - last);
        last = offsets[__builtin_ctz(mask)];
    }
    unsigned width = *out++ = (uint8_t)(sizeof bits - (unsigned)__builtin_clzll(bits) / 8);
    for (unsigned i = 0; i < count; i++, out += width) memcpy(out, &steps[i], sizeof *steps);
    return out;
}

static void widen_frame(Recording *recording, const Inst *inst, uint32_t mask, const SeenAddresses *addresses)
{
    unsigned bytes = inst_access_bytes(inst), first = (unsigned)__builtin_ctz(mask);
    if (!addresses->offsets && !addresses->stride) mask = 1U << first;
    for (; mask; mask &= mask - 1) {
        unsigned lane = (unsigned)__builtin_ctz(mask);
        uint64_t from_first =
            addresses->offsets ? addresses->offsets[lane] : (lane - first) * (uint64_t)addresses->stride;
        uint64_t offset = (addresses->first + from_first) % WINDOW_BYTES;
        recording->lowest_local = MIN(recording->lowest_local, offset - offset % RECORDED_FRAME_ALIGNMENT);
        recording->local_end = MAX(recording->local_end, offset + bytes);
    }
}

void recording_add_addresses(Recording *recording, RecordedWarp *warp, const Inst *inst,
                             const SeenAddresses *addresses)
{
    RecordContext *last = &warp->last;
    if (space_reached(&recording->header, inst, addresses->first) == SPACE_LOCAL)
        widen_frame(recording, inst, last->mask, addresses);
    uint32_t form = addresses->offsets ? FORM_LISTED + addresses->shape : FORM_STRIDED;
    size_t numbers = form == FORM_LISTED ? 3 + WARP_SIZE : 3;
    uint8_t *out = start_record(recording, &warp->addresses, numbers * LONGEST_NUMBER);
    out = put_number(put_number(out, form), fold_sign(addresses->first - last->address));
    if (form == FORM_STRIDED) out = put_number(out, fold_sign((uint64_t)addresses->stride));
    if (form == FORM_LISTED) out = put_steps(out, addresses->offsets, last->mask);
    end_record(&warp->addresses, out);
    last->address = addresses->first;
}

uint32_t recording_shape(Recording *recording, const LaneShape *shape, uint8_t *allowance)
{
    uint64_t hash = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) hash = 31 * hash + shape->offsets[lane];
    hash = mix64(hash) >> 1;
    const uint64_t *known = map_find(&recording->shape_of_hash, hash);
    if (known)
        return memcmp(&recording->shapes.items[*known - 1], shape, sizeof *shape) ? 0 : (uint32_t)*known;
    if (!*allowance || recording->shapes.count == MOST_SHAPES) return 0;
    --*allowance;
    VEC_PUSH(&recording->shapes, *shape);
    return (uint32_t)(*map_slot(&recording->shape_of_hash, hash) = recording->shapes.count);
}

static bool is_kept(const Recording *recording, uint64_t cta)
{
    return !(cta / KEPT_RUN & ((1ULL << recording->thinning) - 1));
}

static size_t empty_cta_bytes(const Recording *recording)
{
    return launch_warps_per_cta(&recording->header.launch) * sizeof(RecordedWarp) + 4 * sizeof(MapEntry) +
           2 * sizeof(RecordedCta);
}

RecordedWarp *recording_warp(Recording *recording, uint64_t cta, unsigned warp)
{
    if (!is_kept(recording, cta)) return NULL;
    uint64_t *slot = map_slot(&recording->slot_of_cta, cta);
    if (!*slot) {
        RecordedWarp *warps = xcalloc(launch_warps_per_cta(&recording->header.launch), sizeof *warps);
        VEC_PUSH(&recording->ctas, (RecordedCta){cta, warps});
        recording->bytes += empty_cta_bytes(recording);
        *slot = recording->ctas.count;
    }
    return &recording->ctas.items[*slot - 1].warps[warp];
}

static void free_cta(Recording *recording, RecordedCta cta)
{
    for (unsigned warp = 0; warp < launch_warps_per_cta(&recording->header.launch); warp++) {
        recording->bytes -= cta.warps[warp].runs.capacity + cta.warps[warp].addresses.capacity;
        buffer_free(&cta.warps[warp].runs);
        buffer_free(&cta.warps[warp].addresses);
        buffer_free(&cta.warps[warp].tally);
    }
    recording->bytes -= empty_cta_bytes(recording);
    free(cta.warps);
}

bool recording_make_room(Recording *recording)
{
    while (recording->bytes > recording->budget) {
        if (dim3_count(recording->header.launch.grid) >> recording->thinning <= KEPT_RUN) return false;
        recording->thinning++;
        map_free(&recording->slot_of_cta);
        size_t kept = 0;
        for (size_t i = 0; i < recording->ctas.count; i++) {
            RecordedCta cta = recording->ctas.items[i];
            if (is_kept(recording, cta.index)) {
                recording->ctas.items[kept++] = cta;
                *map_slot(&recording->slot_of_cta, cta.index) = kept;
            } else {
                free_cta(recording, cta);
            }
        }
        recording->ctas.count = kept;
    }
    return true;
}

static void free_recording(PathSource *paths)
{
    Recording *recording = (Recording *)paths;
    for (size_t i = 0; i < recording->ctas.count; i++) free_cta(recording, recording->ctas.items[i]);
    VEC_FREE(&recording->ctas);
    map_free(&recording->slot_of_cta);
    VEC_FREE(&recording->shapes);
    map_free(&recording->shape_of_hash);
    free(recording->next_access);
    free(recording);
}

Recording *recording_new(const AccelsimHeader *header, size_t budget)
{
    Recording *recording = xcalloc(1, sizeof *recording);
    *recording =
        (Recording){.paths = {.open = playback_open, .count = playback_count, .free = free_recording},
                    .header = *header,
                    .budget = budget,
                    .lowest_local = WINDOW_BYTES};
    return recording;
}

static int compare_ctas(const void *a, const void *b)
{
    uint64_t left = ((const RecordedCta *)a)->index, right = ((const RecordedCta *)b)->index;
    return (left > right) - (left < right);
}

void recording_finish(Recording *recording, const Program *program, const InstPlace *placements,
                      bool *guarded)
{
    recording->program = program;
    recording->placements = placements;
    recording->paths.counts_whole =
        dim3_count(recording->header.launch.grid) - recording->ctas.count <= MOST_BORROWERS;
    map_free(&recording->slot_of_cta);
    qsort(recording->ctas.items, recording->ctas.count, sizeof(RecordedCta), compare_ctas);

    for (size_t i = 0; i < recording->ctas.count; i++)
        for (unsigned warp = 0; warp < launch_warps_per_cta(&recording->header.launch); warp++)
            close_run(recording, &recording->ctas.items[i].warps[warp]);

    uint32_t *next = recording->next_access = xcalloc(program->inst_count + 1, sizeof *next);
    next[program->inst_count] = program->inst_count;
    for (uint32_t i = program->inst_count; i-- > 0;)
        next[i] = program->insts[i].access == ACCESS_NONE ? next[i + 1] : i;
    playback_review(recording, guarded);
}
