/* Plays a recording back as visits. */
#include <string.h>

#include "trace/accelsim/records.h"

/* A place in a warp's runs. */
typedef struct {
    const uint8_t *next, *end;
    uint32_t inst; /* the last that was taken */
    uint32_t mask;
    uint32_t left;      /* of its run */
    uint32_t lanes_met; /* in the visit so far */
} RunReader;

typedef struct {
    RunReader runs;
    const uint8_t *next_addresses;
    uint64_t last_address;
    uint32_t active; /* as far as is known */
    VEC(Access) accesses;
    VEC(uint64_t) addresses;
} WarpPlayback;

typedef struct {
    CtaStream stream;
    const Recording *recording;
    WarpPlayback warps[];
} PlaybackStream;

static RunReader read_runs(const RecordedWarp *warp)
{
    const uint8_t *runs = (const uint8_t *)buffer_text(&warp->runs);
    return (RunReader){.next = runs, .end = runs + warp->runs.size};
}

static inline void take_instructions(RunReader *runs, uint32_t count)
{
    while (count > runs->left) {
        count -= runs->left + 1;
        uint64_t number = take_number(&runs->next);
        runs->inst += runs->left + (uint32_t)unfold_sign(number >> 1);
        if (number & 1) runs->mask = (uint32_t)take_number(&runs->next);
        runs->left = (uint32_t)take_number(&runs->next) - 1;
        runs->lanes_met |= runs->mask;
    }
    runs->inst += count;
    runs->left -= count;
}

/* Takes the first instruction of the next visit, and gives its basic block, or NO_BASIC_BLOCK at the end. */
static inline uint32_t start_visit(const Recording *recording, RunReader *runs)
{
    if (!runs->left && runs->next == runs->end) return NO_BASIC_BLOCK;
    take_instructions(runs, 1);
    runs->lanes_met = runs->mask;
    return recording->placements[runs->inst].block;
}

static void take_steps(WarpPlayback *warp, uint32_t mask, uint64_t lanes[WARP_SIZE])
{
    const uint8_t *in = warp->next_addresses;
    unsigned width = *in++;
    uint64_t address = lanes[__builtin_ctz(mask)] = warp->last_address;
    for (uint64_t word; mask &= mask - 1; in += width) {
        memcpy(&word, in, sizeof word);
        lanes[__builtin_ctz(mask)] = address += unfold_sign(word & UINT64_MAX >> (64 - 8 * width));
    }
    warp->next_addresses = in;
}

static bool stays_in_window(uint64_t first, int64_t stride, uint32_t mask)
{
    unsigned span = WARP_SIZE - 1 - (unsigned)(__builtin_clz(mask) + __builtin_ctz(mask));
    return (uint64_t)stride + WINDOW_BYTES < (uint64_t)2 * WINDOW_BYTES &&
           first % WINDOW_BYTES + span * (uint64_t)stride < WINDOW_BYTES;
}

/* The tracer gives shared and local addresses as offsets or within their windows, and a frame lies just below
 * the top of its window. */
static void take_access(const Recording *recording, WarpPlayback *warp, const Inst *inst, Access *access,
                        uint64_t *restrict lanes)
{
    uint32_t mask = warp->runs.mask;
    uint64_t form = mask ? take_number(&warp->next_addresses) : 0;
    uint64_t first = mask ? warp->last_address += unfold_sign(take_number(&warp->next_addresses)) : 0;
    *access = (Access){.mask = mask & addressing_lanes(inst),
                       .space = space_reached(&recording->header, inst, first)};
    if (!mask) return;
    uint64_t kept_bits = access->space == SPACE_GLOBAL ? UINT64_MAX : WINDOW_BYTES - 1;
    uint64_t origin = access->space == SPACE_LOCAL ? recording->lowest_local : 0;
    if (form == FORM_STRIDED) {
        uint64_t stride = unfold_sign(take_number(&warp->next_addresses)),
                 before = (unsigned)__builtin_ctz(mask) * stride;
        if (access->mask == mask &&
            (access->space == SPACE_GLOBAL || stays_in_window(first, (int64_t)stride, mask))) {
            access->base = (first & kept_bits) - origin - before;
            access->stride = (int64_t)stride;
            return;
        }
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            lanes[lane] = ((first - before + lane * stride) & kept_bits) - origin;
    } else if (form == FORM_LISTED) {
        take_steps(warp, mask, lanes);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) lanes[lane] = (lanes[lane] & kept_bits) - origin;
    } else {
        const uint64_t *offsets = recording->shapes.items[form - FORM_LISTED - 1].offsets;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            lanes[lane] = ((first + offsets[lane]) & kept_bits) - origin;
    }
    bool has_no_stride = form != FORM_STRIDED && access->mask == mask;
    if (has_no_stride || !find_stride(lanes, access->mask, &access->base, &access->stride))
        access->lanes = lanes;
}

static Step next_visit(CtaStream *base, unsigned index, Visit *visit, Diag *diag)
{
    (void)diag;
    const Recording *recording = ((PlaybackStream *)base)->recording;
    const Program *program = recording->program;
    WarpPlayback *warp = &((PlaybackStream *)base)->warps[index];
    RunReader *runs = &warp->runs;
    *visit = (Visit){.block = start_visit(recording, runs), .weight = 1};
    if (visit->block == NO_BASIC_BLOCK) return STEP_END;
    const BasicBlock *block = &program->blocks[visit->block];
    VEC_RESERVE(&warp->accesses, block->access_count);
    VEC_RESERVE(&warp->addresses, (size_t)block->access_count * WARP_SIZE);
    uint32_t taken = block->first, last = block->first + block->count - 1;
    for (uint32_t i = recording->next_access[taken]; i <= last;
         taken = i, i = recording->next_access[i + 1]) {
        take_instructions(runs, i - taken);
        const Inst *inst = &program->insts[i];
        Access *access = &warp->accesses.items[inst->access];
        if (inst->op == OP_LDGSTS) /* its shared half is not recorded */
            *access++ =
                (Access){.mask = runs->mask, .space = SPACE_SHARED, .stride = inst_access_bytes(inst)};
        take_access(recording, warp, inst, access, &warp->addresses.items[(size_t)inst->access * WARP_SIZE]);
    }
    take_instructions(runs, last - taken);
    visit->last_skipped = !runs->mask && program->insts[last].op == OP_BAR;
    visit->mask = warp->active = runs->lanes_met ? runs->lanes_met : warp->active;
    visit->accesses = warp->accesses.items;
    return STEP_VISIT;
}

static void close_cta(CtaStream *base)
{
    PlaybackStream *stream = (PlaybackStream *)base;
    for (unsigned i = 0; i < launch_warps_per_cta(&stream->recording->header.launch); i++) {
        VEC_FREE(&stream->warps[i].accesses);
        VEC_FREE(&stream->warps[i].addresses);
    }
    free(stream);
}

/* For a CTA that is missing, it takes one from the run before, so that neighbours stand for neighbours. */
static const RecordedCta *find_cta(const Recording *recording, uint64_t index)
{
    const RecordedCta *ctas = recording->ctas.items;
    size_t low = 0, high = recording->ctas.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ctas[middle].index <= index)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low) return ctas;
    if (ctas[low - 1].index == index) return &ctas[low - 1];
    size_t run = MIN(low, KEPT_RUN);
    return &ctas[low - run + index % run];
}

CtaStream *playback_open(const PathSource *paths, uint64_t cta, Shortening shortening, Diag *diag)
{
    (void)shortening, (void)diag;
    const Recording *recording = (const Recording *)paths;
    const RecordedWarp *warps = find_cta(recording, cta)->warps;
    const Launch *launch = &recording->header.launch;
    PlaybackStream *stream = xcalloc(1, sizeof *stream + launch_warps_per_cta(launch) * sizeof(WarpPlayback));
    *stream = (PlaybackStream){{next_visit, close_cta}, recording};
    for (unsigned i = 0; i < launch_warps_per_cta(launch); i++)
        stream->warps[i] = (WarpPlayback){.runs = read_runs(&warps[i]),
                                          .next_addresses = (const uint8_t *)warps[i].addresses.data,
                                          .active = launch_warp_mask(launch, i)};
    return &stream->stream;
}

bool playback_count(const PathSource *paths, uint64_t index, CtaCount *count, Diag *diag)
{
    (void)diag;
    const Recording *recording = (const Recording *)paths;
    const RecordedCta *cta = find_cta(recording, index);
    for (unsigned warp = 0; warp < launch_warps_per_cta(&recording->header.launch); warp++) {
        const Buffer *tally = &cta->warps[warp].tally;
        double span = 0;
        for (const uint8_t *at = (const uint8_t *)buffer_text(tally), *end = at + tally->size; at < end;
             count->effort++) {
            uint64_t block = take_number(&at);
            double visits = (double)take_number(&at);
            count->visits[block] += visits;
            if (count->prices) span += visits * count->prices[block];
        }
        count->span = MAX(count->span, span);
    }
    return true;
}

/* For a visit of several runs. `runs` is at its first instruction. */
static void mark_guarded(const BasicBlock *block, RunReader runs, uint32_t lanes, bool *guarded)
{
    for (uint32_t i = 0;;) {
        uint32_t count = MIN(runs.left + 1, block->count - i);
        if (runs.mask != lanes) memset(guarded + block->first + i, true, count);
        if ((i += count) == block->count) return;
        take_instructions(&runs, count);
    }
}

/* `visits` is room for each basic block, all zero. */
static void review_warp(const Recording *recording, RecordedWarp *warp, unsigned index, uint64_t *visits,
                        bool *guarded)
{
    VEC(uint32_t) visited = {0};
    RunReader runs = read_runs(warp);
    uint32_t active = launch_warp_mask(&recording->header.launch, index);
    for (uint32_t number; (number = start_visit(recording, &runs)) != NO_BASIC_BLOCK;) {
        const BasicBlock *block = &recording->program->blocks[number];
        RunReader start = runs;
        take_instructions(&runs, block->count - 1);
        if (runs.lanes_met) active = runs.lanes_met;
        if (runs.next != start.next || runs.mask != active) mark_guarded(block, start, active, guarded);
        if (!visits[number]++) VEC_PUSH(&visited, number);
    }
    for (size_t i = 0; i < visited.count; i++) {
        uint8_t entry[2 * LONGEST_NUMBER];
        uint32_t block = visited.items[i];
        buffer_add(&warp->tally, entry, put_number(put_number(entry, block), visits[block]) - entry);
        visits[block] = 0;
    }
    VEC_FREE(&visited);
}

void playback_review(const Recording *recording, bool *guarded)
{
    uint64_t *visits = xcalloc(recording->program->block_count, sizeof *visits);
    for (size_t i = 0; i < recording->ctas.count; i++)
        for (unsigned warp = 0; warp < launch_warps_per_cta(&recording->header.launch); warp++)
            review_warp(recording, &recording->ctas.items[i].warps[warp], warp, visits, guarded);
    free(visits);
}
