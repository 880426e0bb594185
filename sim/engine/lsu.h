/* The SM's load-store unit: one in-order pipeline through shared memory and L1, fed by every sub-core. */
#pragma once

#include "engine/chip_memory.h"
#include "engine/decode.h"
#include "engine/line_cache.h"

enum { MAX_LSU_QUEUE = 64 };

/* A sub-core's way to the unit and back. */
typedef struct {
    double send_free_at, return_free_at;
    double started[MAX_LSU_QUEUE]; /* a ring: when each of its latest instructions left the queue */
    unsigned oldest;
} LsuPort;

typedef struct {
    const Machine *machine;
    Tally *tally;
    ChipMemory *chip;
    LineCache l1;
    uint64_t refill_age;
    double free_at;
    double *miss_replies; /* a ring: when each of the latest misses is answered */
    unsigned oldest_miss, max_misses, queue_depth, banks;
} Lsu;

typedef struct {
    const TimedInst *inst;
    const Access *access; /* NULL for a shuffle; for an asynchronous copy the global one follows */
    uint64_t first_local_line;
    double weight;
} LsuRequest;

typedef struct {
    double started, sources_read, done;
    double queue_open; /* when the port can take another instruction */
    StallReason why;   /* what a warp that waits for it is waiting for */
} LsuReply;

void lsu_init(Lsu *lsu, const Machine *machine, uint32_t carveout_bytes, ChipMemory *chip, Tally *tally);
void lsu_free(Lsu *lsu);

/* Requests must come in order of time. */
LsuReply lsu_issue(Lsu *lsu, LsuPort *port, const LsuRequest *request, Cycle now);
