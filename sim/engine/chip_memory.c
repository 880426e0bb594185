#include "engine/chip_memory.h"

#include <string.h>

#include "engine/coalesce.h"

enum { LOAD_WINDOW_CYCLES = 4000, MOST_ATOMIC_SECTORS = 1 << 16 };

void chip_memory_init(ChipMemory *chip, const Machine *machine, double clock_mhz, const Sharing *sharing,
                      double peers, double local_bytes, Tally *tally)
{
    /* At a billion a second, one thing for each peer takes this many cycles. */
    double cycles_per_billionth = peers * clock_mhz / 1000;
    *chip = (ChipMemory){
        .machine = machine,
        .tally = tally,
        .fill_cost = SECTOR_BYTES / machine->l1_fill_bytes_per_cycle,
        .store_cost = SECTOR_BYTES / machine->l1_store_bytes_per_cycle,
        .l2_read_cost = SECTOR_BYTES * cycles_per_billionth / machine->l2_read_gb_per_s,
        .l2_write_cost = SECTOR_BYTES * cycles_per_billionth / machine->l2_write_gb_per_s,
        .l2_request_cost = cycles_per_billionth / machine->l2_requests_per_ns,
        .l2_atomic_cost = cycles_per_billionth / machine->l2_atomics_per_ns,
        .dram_read_cost = SECTOR_BYTES * cycles_per_billionth / machine->dram_read_gb_per_s,
        .dram_write_cost = SECTOR_BYTES * cycles_per_billionth / machine->dram_write_gb_per_s,
        .dram_scatter_cost = machine->dram_scatter_bytes * cycles_per_billionth / machine->dram_read_gb_per_s,
    };
    l2_contents_init(&chip->contents, machine, sharing, peers, local_bytes);
}

void chip_memory_free(ChipMemory *chip)
{
    l2_contents_free(&chip->contents);
    map_free(&chip->atomics_by_sector);
}

/* Gives the cycles that the request waits. `loaded_cycles` is the wait at full load with no backlog. */
static double share_link(SharedLink *link, double now, double cost, double burst, double loaded_cycles)
{
    double start = MAX(link->free_at, now - burst), idle = MAX(now - link->load_at, 0);
    link->free_at = start + cost;
    link->load = (link->load * LOAD_WINDOW_CYCLES + cost) / (LOAD_WINDOW_CYCLES + idle);
    link->load_at += idle;
    double load = MIN(link->load, 1);
    return MAX(start - now, loaded_cycles * load * load);
}

static double use_dram(ChipMemory *chip, const LineRequest *request, L2Outcome outcome, double now)
{
    if (!outcome.fetched && !outcome.dirtied) return 0;
    unsigned reads = sector_count(outcome.fetched), writes = sector_count(outcome.dirtied);
    double cost = reads * chip->dram_read_cost + writes * chip->dram_write_cost;
    if (request->scattered) cost += ((reads > 0) + (writes > 0)) * chip->dram_scatter_cost;
    chip->tally->traffic.dram_read_sectors += request->weight * reads;
    chip->tally->traffic.dram_write_sectors += request->weight * writes;
    chip->tally->busy_cycles[UNIT_DRAM] += request->weight * cost;
    return share_link(&chip->dram, now, cost, chip->machine->dram_burst_cycles,
                      chip->machine->dram_loaded_cycles);
}

/* A request leaves L1 once the queue that it joins is short enough. */
static void wait_for_room(const ChipMemory *chip, double queue_free_at, double *now)
{
    *now = MAX(*now, queue_free_at - chip->machine->l1_backlog_cycles);
}

static double reply_time(const ChipMemory *chip, L2Outcome outcome, double l2_wait, double dram_wait,
                         double now)
{
    const Machine *machine = chip->machine;
    if (!outcome.fetched) return now + machine->l2_latency + l2_wait;
    return now + machine->dram_latency + MAX(l2_wait, dram_wait);
}

double chip_read(ChipMemory *chip, const LineRequest *request, double *now)
{
    const Machine *machine = chip->machine;
    uint32_t sectors = sectors_touched(request->words);
    unsigned count = sector_count(sectors);
    double link_cost = count * chip->fill_cost,
           l2_cost = MAX(count * chip->l2_read_cost, chip->l2_request_cost);
    chip->tally->traffic.l2_read_sectors += request->weight * count;
    chip->tally->busy_cycles[UNIT_L2_READ] += request->weight * MAX(link_cost, l2_cost);

    /* Reads leave by the same port as stores, and so wait behind them. */
    double sent = MAX(*now, MAX(chip->store_free_at, chip->l2_write.free_at));
    double link_start = MAX(sent, chip->fill_free_at);
    chip->fill_free_at = link_start + link_cost;
    double l2_wait =
        share_link(&chip->l2_read, sent, l2_cost, machine->l2_burst_cycles, machine->l2_loaded_cycles);
    L2Outcome outcome = l2_contents_access(&chip->contents, request->line, sectors, 0);
    double dram_wait = use_dram(chip, request, outcome, sent);
    return reply_time(chip, outcome, MAX(l2_wait, link_start - sent), dram_wait, sent);
}

/* Sends sectors that change L2, and gives the cycles until L2 takes them. */
static double send_out(ChipMemory *chip, const LineRequest *request, double l2_cost, double *now)
{
    const Machine *machine = chip->machine;
    unsigned count = sector_count(sectors_touched(request->words));
    double link_cost = count * chip->store_cost;
    chip->tally->traffic.l2_write_sectors += request->weight * count;
    chip->tally->busy_cycles[UNIT_L2_WRITE] += request->weight * MAX(link_cost, l2_cost);

    wait_for_room(chip, MAX(chip->store_free_at, chip->l2_write.free_at), now);
    wait_for_room(chip, chip->dram.free_at - machine->dram_backlog_cycles, now);
    double link_start = MAX(*now, chip->store_free_at);
    chip->store_free_at = link_start + link_cost;
    double l2_wait = share_link(&chip->l2_write, *now, l2_cost, machine->l2_burst_cycles, 0);
    return MAX(l2_wait, link_start - *now);
}

void chip_write(ChipMemory *chip, const LineRequest *request, double *now)
{
    uint32_t sectors = sectors_touched(request->words);
    send_out(chip, request, MAX(sector_count(sectors) * chip->l2_write_cost, chip->l2_request_cost), now);
    /* L2 keeps whole sectors, so it fetches the rest of one that is written in part. */
    uint32_t partial = sectors & sectors_touched(~request->words);
    use_dram(chip, request, l2_contents_access(&chip->contents, request->line, partial, sectors), *now);
}

static void count_contention(ChipMemory *chip, const LineRequest *request, unsigned turns)
{
    uint64_t sector = request->line * (LINE_BYTES / SECTOR_BYTES) +
                      (unsigned)__builtin_ctz(request->words) * WORD_BYTES / SECTOR_BYTES;
    Map *counts = &chip->atomics_by_sector;
    uint64_t *bits =
        counts->count < MOST_ATOMIC_SECTORS ? map_slot(counts, sector) : map_find(counts, sector);
    if (!bits) return;
    double operations;
    memcpy(&operations, bits, sizeof operations);
    bool seen_before = operations > 0;
    operations += request->weight * turns;
    memcpy(bits, &operations, sizeof operations);
    if (seen_before)
        chip->contended_atomics = MAX(chip->contended_atomics,
                                      operations * l2_buffer_of(&chip->contents, request->line)->sharing_sms);
}

double chip_atomic(ChipMemory *chip, const LineRequest *request, unsigned turns, double *now)
{
    uint32_t sectors = sectors_touched(request->words);
    double l2_wait = send_out(chip, request, MAX(sector_count(sectors), turns) * chip->l2_atomic_cost, now);
    count_contention(chip, request, turns);
    L2Outcome outcome = l2_contents_access(&chip->contents, request->line, sectors, sectors);
    return reply_time(chip, outcome, l2_wait, use_dram(chip, request, outcome, *now), *now);
}

double chip_drained_at(const ChipMemory *chip)
{
    return MAX(MAX(chip->store_free_at, chip->l2_write.free_at), chip->dram.free_at);
}
