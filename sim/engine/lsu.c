#include "engine/lsu.h"

#include "engine/coalesce.h"

enum { LEAST_L1_LINES = 8 };

void lsu_init(Lsu *lsu, const Machine *machine, uint32_t carveout_bytes, ChipMemory *chip, Tally *tally)
{
    *lsu = (Lsu){
        .machine = machine,
        .tally = tally,
        .chip = chip,
        .max_misses = (unsigned)machine->l1_max_misses,
        .queue_depth = (unsigned)machine->lsu_queue,
        .banks = (unsigned)machine->shared_banks,
    };
    lsu->miss_replies = xcalloc(lsu->max_misses, sizeof *lsu->miss_replies);
    double lines = (machine->l1_bytes - carveout_bytes) * machine->l1_usable / LINE_BYTES;
    line_cache_init(&lsu->l1, (uint32_t)MAX(lines, LEAST_L1_LINES));
}

void lsu_free(Lsu *lsu)
{
    line_cache_free(&lsu->l1);
    free(lsu->miss_replies);
}

static void occupy(Lsu *lsu, double cycles, double weight)
{
    lsu->free_at += cycles;
    lsu->tally->busy_cycles[UNIT_L1] += weight * cycles;
}

/* Gives the time at which the last pass starts. */
static double use_shared(Lsu *lsu, const LsuRequest *request)
{
    unsigned flags = request->inst->memory_flags;
    bool atomic = flags & MEMORY_LOADS && flags & MEMORY_STORES;
    LaneRule rule = atomic && !(flags & MEMORY_MERGES_LANES) ? LANES_QUEUE
                    : flags == MEMORY_LOADS                  ? LANES_BROADCAST
                                                             : LANES_SHARE;
    unsigned passes = shared_passes(request->access, request->inst->bytes, lsu->banks, rule);
    lsu->tally->traffic.shared_accesses += request->weight;
    lsu->tally->traffic.shared_passes += request->weight * passes;
    double interval = atomic ? lsu->machine->shared_atomic_interval : lsu->machine->shared_interval;
    occupy(lsu, MAX(passes, 1U) * interval, request->weight);
    return lsu->free_at - lsu->machine->shared_interval;
}

/* A line that is still being filled cannot be given away, so the pipeline waits for it. */
static CacheLine *claim_line(Lsu *lsu, uint64_t line)
{
    CacheLine *entry = line_cache_find(&lsu->l1, line);
    if (entry) return entry;
    entry = line_cache_replace(&lsu->l1, line);
    lsu->free_at = MAX(lsu->free_at, entry->ready);
    return entry;
}

static double fetch(Lsu *lsu, const LineRequest *line)
{
    double *reply = &lsu->miss_replies[lsu->oldest_miss];
    if (++lsu->oldest_miss == lsu->max_misses) lsu->oldest_miss = 0;
    lsu->free_at = MAX(lsu->free_at, *reply);
    *reply = chip_read(lsu->chip, line, &lsu->free_at);
    occupy(lsu, lsu->machine->l1_fill_cycles, line->weight);
    return *reply;
}

/* Gives the time at which the words are in L1. */
static double load_line(Lsu *lsu, LineRequest line, unsigned flags, double *sectors, double *hits)
{
    unsigned wanted = sector_count(sectors_touched(line.words));
    *sectors += line.weight * wanted;
    if (flags & MEMORY_SKIPS_L1) return fetch(lsu, &line);

    CacheLine *entry = claim_line(lsu, line.line);
    uint32_t missing = sectors_touched(line.words & ~entry->words);
    *hits += line.weight * (wanted - sector_count(missing));
    if (missing) {
        line.words = sector_words(missing);
        entry->words |= line.words;
        double reply = fetch(lsu, &line);
        entry->ready = MAX(entry->ready, reply);
    }
    if (flags & MEMORY_LAST_USE && entry->ready <= lsu->free_at)
        line_cache_make_oldest(&lsu->l1, entry);
    else
        line_cache_make_newest(&lsu->l1, entry);
    return entry->ready;
}

/* Stores write through: L1 keeps a copy, and L2 gets every one. */
static void store_line(Lsu *lsu, const LineRequest *line)
{
    CacheLine *entry = claim_line(lsu, line->line);
    entry->words |= line->words;
    line_cache_make_newest(&lsu->l1, entry);
    chip_write(lsu->chip, line, &lsu->free_at);
}

static unsigned lanes_per_address(const Access *access)
{
    return DIVIDE_UP((unsigned)__builtin_popcount(access->mask), MAX(distinct_addresses(access), 1U));
}

/* Gives the time at which a load's result, or a store's acknowledgement, is ready. */
static double use_l1(Lsu *lsu, const LsuRequest *request, const Access *access)
{
    const Machine *machine = lsu->machine;
    const TimedInst *inst = request->inst;
    bool local = access->space == SPACE_LOCAL;
    Touch touches[MAX_TOUCHES];
    unsigned count = local ? coalesce_local(access, inst->bytes, request->first_local_line, touches)
                           : coalesce_global(access, inst->bytes, touches);
    Traffic *traffic = &lsu->tally->traffic;
    double *sectors = local ? &traffic->local_load_sectors : &traffic->global_load_sectors;
    double *hits = local ? &traffic->local_load_l1_hits : &traffic->global_load_l1_hits;
    unsigned flags = inst->memory_flags;
    bool atomic = flags & MEMORY_LOADS && flags & MEMORY_STORES;
    unsigned turns = atomic ? lanes_per_address(access) : 0;

    double arrives = 0;
    for (unsigned i = 0; i < count; i++) {
        bool lone_sector = sector_count(sectors_touched(touches[i].words)) == 1 && count > 4;
        LineRequest line = {touches[i].line, touches[i].words, local || lone_sector, request->weight};
        double reply = 0;
        if (atomic)
            reply = chip_atomic(lsu->chip, &line, turns, &lsu->free_at);
        else if (flags & MEMORY_STORES)
            store_line(lsu, &line);
        else
            reply = load_line(lsu, line, flags, sectors, hits);
        arrives = MAX(arrives, reply);
        occupy(lsu, machine->l1_interval, request->weight);
    }
    if (!count) occupy(lsu, machine->l1_interval, request->weight);
    double done =
        lsu->free_at - machine->l1_interval + (local ? machine->l1_local_latency : machine->l1_latency);
    if (flags & MEMORY_LOADS && machine->l1_in_order) {
        lsu->last_reply = MAX(lsu->last_reply + count * machine->l1_interval, arrives);
        arrives = lsu->last_reply;
    }
    return MAX(done, arrives);
}

static void run_pipeline(Lsu *lsu, const LsuRequest *request, LsuReply *reply)
{
    const TimedInst *inst = request->inst;
    const Access *access = request->access;
    if (!access) {
        reply->done = lsu->free_at + inst->latency;
        reply->why = STALL_SHORT_LATENCY;
        occupy(lsu, inst->interval, request->weight);
    } else if (inst->memory_flags & MEMORY_ASYNC) {
        reply->done = use_l1(lsu, request, access + 1);
        reply->why = STALL_GLOBAL;
        use_shared(lsu, request);
    } else if (access->space == SPACE_SHARED) {
        reply->done = use_shared(lsu, request) + lsu->machine->shared_latency;
        reply->why = STALL_SHARED;
    } else {
        reply->done = use_l1(lsu, request, access);
        reply->why = access->space == SPACE_LOCAL ? STALL_LOCAL : STALL_GLOBAL;
    }
}

LsuReply lsu_issue(Lsu *lsu, LsuPort *port, const LsuRequest *request, Cycle now)
{
    const Machine *machine = lsu->machine;
    const TimedInst *inst = request->inst;
    double sent = MAX((double)now, port->send_free_at);
    double sending = machine->lsu_interval * MAX(inst->source_registers, 1);
    port->send_free_at = sent + sending;
    double started = lsu->free_at = MAX(lsu->free_at, sent);

    LsuReply reply = {.started = started};
    run_pipeline(lsu, request, &reply);
    /* Results return a register at a time. Only hits come back in order with the port's other results. */
    double returning = machine->lsu_return_interval * inst->result_registers;
    double return_start = MAX(started, port->return_free_at);
    port->return_free_at = return_start + returning;
    reply.done += MAX(
        return_start - started + returning - machine->lsu_return_interval - (lsu->free_at - started - 1), 0);

    reply.sources_read = MAX(sent + sending + machine->lsu_read_latency, started - machine->lsu_read_ahead);
    port->started[port->oldest] = started;
    if (++port->oldest == lsu->queue_depth) port->oldest = 0;
    reply.queue_open = port->started[port->oldest];
    return reply;
}
