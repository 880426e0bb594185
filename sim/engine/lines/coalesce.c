#include "engine/lines/lines.h"

#include <string.h>

#define EACH_ACTIVE_LANE(lane, mask)                                                                         \
    for (uint32_t left_ = (mask), lane; left_ && ((lane) = (uint32_t)__builtin_ctz(left_), 1);               \
         left_ &= left_ - 1)

typedef struct {
    Touch *touches;
    unsigned count;
    uint8_t latest[256]; /* by hash of the line: 1 + the index of the last line with that hash */
} TouchSet;

static inline void add_touch(TouchSet *set, uint64_t line, uint32_t words)
{
    uint8_t *latest = &set->latest[line * 0x9e3779b97f4a7c15U >> 56];
    for (unsigned i = *latest; i > 0; i--) {
        if (set->touches[i - 1].line == line) {
            set->touches[i - 1].words |= words;
            return;
        }
    }
    set->touches[set->count++] = (Touch){line, words};
    *latest = (uint8_t)set->count;
}

static unsigned words_per_lane(unsigned bytes)
{
    return DIVIDE_UP(MIN(MAX(bytes, 1U), (unsigned)MAX_LANE_BYTES), WORD_BYTES);
}

static unsigned cover_range(uint64_t address, unsigned bytes, Touch *touches)
{
    uint64_t word = address / WORD_BYTES, end = word + DIVIDE_UP(address % WORD_BYTES + bytes, WORD_BYTES);
    unsigned count = 0;
    while (word < end) {
        unsigned first = word % WORDS_PER_LINE, words = (unsigned)MIN(end - word, WORDS_PER_LINE - first);
        touches[count++] = (Touch){word / WORDS_PER_LINE, UINT32_MAX >> (WORDS_PER_LINE - words) << first};
        word += words;
    }
    return count;
}

unsigned coalesce_global(const Access *access, unsigned bytes, Touch touches[MAX_TOUCHES])
{
    if (!access->mask) return 0;
    bytes = MIN(bytes, (unsigned)MAX_LANE_BYTES);
    if (!access->lanes && access->stride == 0) return cover_range(access->base, bytes, touches);
    if (!access->lanes && access->stride == bytes && access->mask == ALL_LANES)
        return cover_range(access->base, WARP_SIZE * bytes, touches);

    TouchSet set = {.touches = touches};
    uint32_t lane_words = (1U << words_per_lane(bytes)) - 1;
    /* Neighbouring lanes mostly share a line, which is then looked up once. */
    Touch run = {access_address(access, (unsigned)__builtin_ctz(access->mask)) / LINE_BYTES, 0};
    EACH_ACTIVE_LANE(lane, access->mask)
    {
        uint64_t address = access_address(access, lane);
        if (address / LINE_BYTES != run.line) {
            add_touch(&set, run.line, run.words);
            run = (Touch){address / LINE_BYTES, 0};
        }
        run.words |= lane_words << address % LINE_BYTES / WORD_BYTES;
    }
    add_touch(&set, run.line, run.words);
    return set.count;
}

unsigned coalesce_local(const Access *access, unsigned bytes, uint64_t first_line, Touch touches[MAX_TOUCHES])
{
    if (!access->mask) return 0;
    unsigned words = words_per_lane(bytes);
    if (!access->lanes && access->stride == 0) {
        for (unsigned word = 0; word < words; word++)
            touches[word] = (Touch){first_line + (uint32_t)access->base / WORD_BYTES + word, access->mask};
        return words;
    }
    TouchSet set = {.touches = touches};
    EACH_ACTIVE_LANE(lane, access->mask)
    add_touch(&set, first_line + (uint32_t)access_address(access, lane) / WORD_BYTES, 1U << lane);
    /* Wide accesses are aligned, so the later words of different first words never meet. */
    for (unsigned i = set.count; i < set.count * words; i++)
        touches[i] = (Touch){touches[i - set.count].line + 1, touches[i - set.count].words};
    return set.count * words;
}

/* Whether every active lane reads the same address as its neighbour, or else as the lane two away. */
static bool lanes_pair_up(const Access *access)
{
    if (!access->lanes) return access->stride == 0;
    const uint64_t *lanes = access->lanes;
    uint64_t near = 0, far = 0;
    if (access->mask == ALL_LANES) {
        for (const uint64_t *quad = lanes; quad < lanes + WARP_SIZE; quad += 4) {
            near |= (quad[0] ^ quad[1]) | (quad[2] ^ quad[3]);
            far |= (quad[0] ^ quad[2]) | (quad[1] ^ quad[3]);
        }
        return !near || !far;
    }
    EACH_ACTIVE_LANE(lane, access->mask)
    {
        if (access->mask >> (lane ^ 1) & 1) near |= lanes[lane] ^ lanes[lane ^ 1];
        if (access->mask >> (lane ^ 2) & 1) far |= lanes[lane] ^ lanes[lane ^ 2];
    }
    return !near || !far;
}

/* The most distinct slots that the lanes in `mask` want from one bank. A slot is one lane's aligned bytes. */
static unsigned deepest_bank(const Access *access, uint32_t mask, unsigned slot_shift, unsigned banks,
                             bool share)
{
    uint32_t slots[WARP_SIZE];
    uint8_t depth[WARP_SIZE] = {0}, latest[WARP_SIZE] = {0}, earlier[WARP_SIZE];
    unsigned deepest = 0;
    uint64_t previous = UINT64_MAX;
    EACH_ACTIVE_LANE(lane, mask)
    {
        uint32_t slot = (uint32_t)(access_address(access, lane) >> slot_shift);
        if (share && slot == previous) continue;
        previous = slot;
        unsigned bank = banks & (banks - 1) ? slot % banks : slot & (banks - 1),
                 other = share ? latest[bank] : 0;
        while (other && slots[other - 1] != slot) other = earlier[other - 1];
        if (other) continue;
        slots[lane] = slot;
        earlier[lane] = latest[bank];
        latest[bank] = (uint8_t)(lane + 1);
        if (++depth[bank] > deepest) deepest = depth[bank];
    }
    return deepest;
}

/* A quick test that those lanes want no two slots of one bank: all lie in one row of the banks, or else each
 * lies in a bank of its own. The banks must be a power of two. */
static inline bool clearly_conflict_free(const uint64_t *lanes, unsigned count, unsigned slot_shift,
                                         unsigned banks, bool share)
{
    uint64_t differing = 0, taken = 0, clashes = 0;
    for (unsigned lane = 0; share && lane < count; lane += 2)
        differing |= (lanes[lane] ^ lanes[0]) | (lanes[lane + 1] ^ lanes[0]);
    if (share && differing >> slot_shift < banks) return true;
    for (unsigned lane = 0; lane < count; lane++) {
        uint64_t bank = (uint64_t)1 << (lanes[lane] >> slot_shift & (banks - 1));
        clashes |= taken & bank;
        taken |= bank;
    }
    return !clashes;
}

unsigned shared_passes(const Access *access, unsigned bytes, unsigned banks, LaneRule rule)
{
    unsigned words = bytes > 8 ? 4 : bytes > 4 ? 2 : 1, group = WARP_SIZE / words;
    if (words > 1 && rule == LANES_BROADCAST && lanes_pair_up(access)) group *= 2;
    bool conflict_free =
        !access->lanes && banks == WARP_SIZE &&
        (access->stride == words * WORD_BYTES || (access->stride == 0 && rule != LANES_QUEUE));
    unsigned passes = 0, slot_shift = 2 + words / 2;
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint32_t mask = access->mask & ALL_LANES >> (WARP_SIZE - group) << first;
        if (conflict_free || (access->lanes && banks == WARP_SIZE &&
                              clearly_conflict_free(access->lanes + first, group, slot_shift, banks / words,
                                                    rule != LANES_QUEUE)))
            passes += mask != 0;
        else
            passes += deepest_bank(access, mask, slot_shift, MAX(banks / words, 1U), rule != LANES_QUEUE);
    }
    return passes;
}

static unsigned word_passes(const Touch *touches, unsigned count, unsigned bytes)
{
    /* Counts the lines that want each bank, with one mask for each bit of the 32 counts. */
    uint32_t count_bits[8] = {0};
    unsigned top = 0, deepest = 0;
    for (unsigned i = 0; i < count; i++) {
        unsigned bit = 0;
        for (uint32_t carry = touches[i].words; carry; bit++) {
            count_bits[bit] ^= carry;
            carry &= ~count_bits[bit];
        }
        top = MAX(top, bit);
    }
    for (uint32_t leaders = UINT32_MAX; top-- > 0;) {
        if (!(leaders & count_bits[top])) continue;
        leaders &= count_bits[top];
        deepest |= 1U << top;
    }
    return count ? MAX(deepest, words_per_lane(bytes)) : 1;
}

unsigned l1_data_passes(const Access *access, const Touch *touches, unsigned count, unsigned bytes,
                        LaneRule rule)
{
    bool local = access->space == SPACE_LOCAL;
    if (local && !access->lanes && access->stride == 0) return MAX(count, 1U);
    if (local || bytes <= WORD_BYTES || count <= 1) return word_passes(touches, count, bytes);
    unsigned passes = shared_passes(access, bytes, WARP_SIZE, rule);
    return MAX(passes, words_per_lane(bytes));
}

static inline unsigned deepest_tag_bank(const Touch *touches, unsigned count, unsigned banks)
{
    uint8_t depth[WARP_SIZE] = {0};
    unsigned deepest = 0;
    for (unsigned i = 0; i < count; i++) {
        /* Neighbouring lines are in different banks, and a run of them starts in any. */
        uint32_t line = (uint32_t)touches[i].line, start = (line / banks * 0x9e3779b9U) >> 24;
        uint8_t *bank = &depth[(line + start) % banks];
        if (++*bank > deepest) deepest = *bank;
    }
    return deepest;
}

unsigned tag_passes(const Touch *touches, unsigned count, unsigned banks)
{
    if (count <= 1) return count;
    /* A constant spares the usual case its divisions. */
    return banks == 4 ? deepest_tag_bank(touches, count, 4)
                      : deepest_tag_bank(touches, count, MIN(banks, (unsigned)WARP_SIZE));
}

unsigned distinct_addresses(const Access *access)
{
    if (!access->lanes && access->stride == 0) return access->mask != 0;
    return deepest_bank(access, access->mask, 2, 1, true);
}

AtomicWork atomic_work(const Access *access, uint64_t line)
{
    enum { HALF_WORDS = SECTOR_BYTES / WORD_BYTES / 2 };
    uint8_t lanes[WORDS_PER_LINE] = {0}, halves[WORDS_PER_LINE / HALF_WORDS] = {0}, words_in[WARP_SIZE] = {0};
    AtomicWork work = {0};
    EACH_ACTIVE_LANE(lane, access->mask)
    {
        uint64_t address = access_address(access, lane);
        if (address / LINE_BYTES != line) continue;
        unsigned word = address % LINE_BYTES / WORD_BYTES;
        work.crowded_requests += ++words_in[lanes[word]] == 2;
        if (++lanes[word] > work.requests) work.requests = lanes[word], work.hottest_word = word;
        halves[word / HALF_WORDS] = MAX(halves[word / HALF_WORDS], lanes[word]);
    }
    for (unsigned half = 0; half < COUNT_OF(halves); half += 2) {
        work.sectors += MAX(halves[half], halves[half + 1]);
        work.halves += halves[half] + halves[half + 1];
    }
    return work;
}
