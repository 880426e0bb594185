/* From the addresses of 32 lanes to the work that they make: cache lines, or passes over the shared banks. */
#pragma once

#include "engine/prediction.h"
#include "trace/trace.h"

enum { WORD_BYTES = 4, WORDS_PER_LINE = LINE_BYTES / WORD_BYTES, MAX_LANE_BYTES = 16 };
enum { MAX_TOUCHES = WARP_SIZE * MAX_LANE_BYTES / WORD_BYTES };

typedef struct {
    uint64_t line;  /* address / LINE_BYTES */
    uint32_t words; /* a bit for each 4-byte word */
} Touch;

/* Each returns the number of distinct lines. */
unsigned coalesce_global(const Access *access, unsigned bytes, Touch touches[MAX_TOUCHES]);
/* Local memory interleaves the lanes word by word, so word w of every lane shares line `first_line + w`. */
unsigned coalesce_local(const Access *access, unsigned bytes, uint64_t first_line,
                        Touch touches[MAX_TOUCHES]);

typedef enum {
    LANES_BROADCAST, /* a load: lanes share a word, and pairs of lanes may share a wide slot */
    LANES_SHARE,     /* lanes share a word */
    LANES_QUEUE,     /* an atomic: each lane takes its turn */
} LaneRule;

unsigned shared_passes(const Access *access, unsigned bytes, unsigned banks, LaneRule rule);
/* L1 has the same banks, and merges no wide slots. At least 1. */
unsigned l1_passes(const Touch *touches, unsigned count, unsigned bytes);
unsigned distinct_addresses(const Access *access);

/* Sector masks have a bit at the lowest word of each sector. */
static inline uint32_t sectors_touched(uint32_t words)
{
    return (((words & 0x7f7f7f7fU) + 0x7f7f7f7fU) | words) >> 7 & 0x01010101U;
}

static inline uint32_t sector_words(uint32_t sectors)
{
    return sectors * 0xffU;
}

/* DRAM is read two sectors at a time. */
static inline uint32_t with_partner_sectors(uint32_t sectors)
{
    return sectors | (sectors & 0x00010001U) << 8 | (sectors & 0x01000100U) >> 8;
}

static inline unsigned sector_count(uint32_t sectors)
{
    return sectors * 0x01010101U >> 24;
}
