/* The time that one SM's requests take in the crossbar, L2 and DRAM, which it shares with its peers. */
#pragma once

#include "base/map.h"
#include "engine/l2_contents.h"
#include "engine/tally.h"

/* This SM's share of something that the chip shares. Its peers are out of step with it, so it may run ahead
 * of that share for a while, and waits longer the busier all of them are. */
typedef struct {
    double free_at;
    double load, load_at; /* recent utilisation, and when it was worked out */
} SharedLink;

typedef struct {
    const Machine *machine;
    Tally *tally;
    L2Contents contents;
    double fill_free_at, store_free_at; /* the SM's own links */
    SharedLink l2_read, l2_write, dram;
    /* This SM's cycles for one sector, or for one request. */
    double fill_cost, store_cost, l2_read_cost, l2_write_cost, l2_request_cost, l2_atomic_cost;
    double dram_read_cost, dram_write_cost, dram_scatter_cost;
    Map atomics_by_sector;    /* operations, as the bits of a double */
    double contended_atomics; /* the most operations that the chip makes on one sector */
} ChipMemory;

typedef struct {
    uint64_t line;
    uint32_t words;
    bool scattered; /* no neighbouring line is asked for with it, so DRAM opens a row for it alone */
    double weight;
} LineRequest;

void chip_memory_init(ChipMemory *chip, const Machine *machine, double clock_mhz, const Sharing *sharing,
                      double peers, double local_bytes, Tally *tally);
void chip_memory_free(ChipMemory *chip);

/* Each delays `*now` for as long as the SM's way out is full. A read and an atomic give the time of the
 * reply. */
double chip_read(ChipMemory *chip, const LineRequest *request, double *now);
void chip_write(ChipMemory *chip, const LineRequest *request, double *now);
/* `turns` is the most lanes that want one address. */
double chip_atomic(ChipMemory *chip, const LineRequest *request, unsigned turns, double *now);

/* When the last store has reached L2. */
double chip_drained_at(const ChipMemory *chip);
