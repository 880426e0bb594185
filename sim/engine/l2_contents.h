/* What the chip's L2 holds, as far as one SM's requests can tell. Every SM is taken to behave like this one,
 * so each of its allocations ages the cache as if all had made one. A line survives with a chance that falls
 * with the bytes allocated since its last use, and stays dirty with one that falls with the bytes dirtied
 * since. */
#pragma once

#include "engine/sharing.h"
#include "model/machine.h"

/* Local memory's lines lie above every global address. */
#define FIRST_LOCAL_LINE ((uint64_t)1 << 60)

typedef struct {
    uint64_t first_line;
    double absent;       /* the chance that a line is missing when this SM first wants it */
    double absent_again; /* the most that it can be when this SM wants it again */
    double clean;        /* the chance that this SM's first store to a line dirties it */
    double sharing_sms;
} BufferOdds;

typedef struct {
    struct L2Line *lines;
    unsigned hash_shift;
    VEC(BufferOdds) buffers;
    double peers;
    double capacity, dirty_capacity, sharpness, dirty_sharpness;
    double allocated, dirtied; /* bytes so far, over the whole chip */
    uint64_t random;
} L2Contents;

/* Sector masks as in coalesce.h. */
typedef struct {
    uint32_t fetched; /* read from DRAM */
    uint32_t dirtied; /* to be written to DRAM in the end */
} L2Outcome;

/* `peers` SMs run at once, with `local_bytes` of frames in all. */
void l2_contents_init(L2Contents *l2, const Machine *machine, const Sharing *sharing, double peers,
                      double local_bytes);
void l2_contents_free(L2Contents *l2);

/* `needed` sectors must be there first; `written` ones end up there and dirty. */
L2Outcome l2_contents_access(L2Contents *l2, uint64_t line, uint32_t needed, uint32_t written);

const BufferOdds *l2_buffer_of(const L2Contents *l2, uint64_t line);
