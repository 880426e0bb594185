/* The time that one SM's requests take in the crossbar, L2 and DRAM, which it shares with its peers. */
#pragma once

#include "base/map.h"
#include "engine/l2_contents.h"
#include "engine/tally.h"

/* This SM's share of something that the chip shares. Its peers are out of step with it, so it may run ahead
 * of that share for a while, and waits longer the busier all of them are. */
typedef struct {
    double burst; /* cycles of its share that it may save up */
    double free_at;
    double load, load_at; /* recent utilisation, and when it was worked out */
} SharedLink;

typedef struct {
    const Machine *machine;
    Tally *tally;
    L2Contents contents;
    double fill_free_at, store_free_at; /* the SM's own links */
    SharedLink l2_read, l2_write, dram;
    double cycles_per_billionth; /* for every peer to do one thing, where the chip does a billion a second */
    double dram_write_share;     /* of its recent traffic */
    uint64_t random;
    Map atomics_by_chunk;     /* sector updates, in sixteenths */
    double contended_atomics; /* the most sector updates that the chip makes on one chunk */
} ChipMemory;

typedef struct {
    uint64_t line;
    uint32_t words;

    double weight;
} LineRequest;

void chip_memory_init(ChipMemory *chip, const Machine *machine, double clock_mhz, const ChipLoad *load,
                      Tally *tally);
void chip_memory_free(ChipMemory *chip);

/* A read and an atomic give the time of the reply. A write and an atomic delay `*now` for as long as the SM's
 * way out is full. `turns` is the number of lanes that want each address. */
double chip_read(ChipMemory *chip, const LineRequest *request, double now);
void chip_write(ChipMemory *chip, const LineRequest *request, double *now);
double chip_atomic(ChipMemory *chip, const LineRequest *request, double turns, double *now);

/* When the last request has been served. */
double chip_drained_at(const ChipMemory *chip);
