/* Measures the work of a typed trace. A trace computes nothing, so its results are told apart by where they
 * come from. Each warp's path is read backwards, to find the lanes whose results are used, and then forwards.
 *
 * A word of shared or local memory holds all that its block ever stores there. So the order of the warps does
 * not matter, and neither does a race. */
#include <string.h>

#include "base/names.h"
#include "base/random.h"
#include "study/exercises/set.h"
#include "trace/trace_file.h"
#include "trace/walk.h"

enum { MAX_CODE = 10000, MAX_VALUES = 10000, MAX_WARPS = 2048, MAX_EXECUTED = 100000, MAX_WORDS = 1 << 20 };
enum { MAX_BUFFERS = 64, MOST_ACCESS_WORDS = 8 };
enum { WORD_BYTES = 4, BOX_BYTES_PER_STEP = 128, MOST_ROUNDS = 8, SLOTS_PER_FILE = 128 };

typedef struct {
    const Inst *inst;
    uint32_t mask;   /* after the backward pass, the lanes that matter */
    Access from, to; /* the mask is 0 for one that it lacks */
} Executed;

typedef struct {
    Lineage lineage;
    bool is_loaded;
} BlockWord;

typedef struct {
    const Trace *trace;
    TraceWork *work;
    const char **buffers; /* by region */
    uint64_t executed;
    size_t slots;
    uint32_t *live;                 /* lanes, by slot */
    Lineage (*lineages)[WARP_SIZE]; /* by slot */

    /* Of one CTA. */
    Arena arena;
    VEC(Executed) paths[MAX_CTA_WARPS];
    VEC(uint32_t) inputs[MAX_CTA_WARPS]; /* slots */
    VEC(BlockWord) words;
    Map word_places;
    bool words_changed;
} Meter;

/* The registers of every file are numbered as one. */
static size_t slot_of(const RegisterUse *use, unsigned word)
{
    return (use->file == FILE_GENERAL ? FILE_COUNT : use->file) * (size_t)SLOTS_PER_FILE + use->first + word;
}

static size_t count_slots(const Program *program)
{
    size_t slots = (size_t)FILE_COUNT * SLOTS_PER_FILE;
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++) {
        RegisterUse uses[MAX_REGISTER_USES];
        for (unsigned i = inst_register_uses(inst, uses); i--;)
            slots = MAX(slots, slot_of(&uses[i], uses[i].count));
    }
    return slots;
}

static uint64_t box_bytes(const Box *box)
{
    uint64_t bytes = 1;
    for (unsigned d = 0; d < BOX_DIMENSIONS; d++) bytes *= box->extents[d];
    return bytes;
}

static Access kept_access(Meter *meter, Access access)
{
    if (access.lanes) access.lanes = arena_copy(&meter->arena, access.lanes, WARP_SIZE, sizeof *access.lanes);
    if (!access.box) return access;
    access.box = arena_copy(&meter->arena, access.box, 1, sizeof *access.box);
    meter->executed += box_bytes(access.box) / BOX_BYTES_PER_STEP;
    return access;
}

static bool record_visit(void *context, unsigned warp, const Visit *visit)
{
    Meter *meter = context;
    const BasicBlock *block = &meter->trace->program->blocks[visit->block];
    const Inst *first = &meter->trace->program->insts[block->first];
    for (const Inst *inst = first; inst < first + block->count; inst++) {
        Executed step = {.inst = inst, .mask = visit->mask};
        unsigned accesses = inst_access_count(inst), flags = op_info(inst->op)->flags;
        if (accesses) {
            Access last = kept_access(meter, visit->accesses[inst->access + accesses - 1]);
            step.mask = last.mask;
            if (flags & OPF_LOAD || !(flags & OPF_STORE)) step.from = last;
            if (flags & OPF_STORE) step.to = last;
            if (accesses > 1) step.to = kept_access(meter, visit->accesses[inst->access]);
        }
        VEC_PUSH(&meter->paths[warp], step);
    }
    meter->work->waits += visit->sync_count;
    meter->executed += block->count;
    return meter->executed <= MAX_EXECUTED;
}

/* A loop's own branch does not count, so that its counter is no work and the loop may be unrolled. */
static bool has_effect(const Inst *inst)
{
    if (inst->op == OP_BRA) return inst->operand_count && inst->operands[0].value > inst->pc;
    return op_info(inst->op)->flags & (OPF_STORE | OPF_SIDE_EFFECT);
}

/* What only moves values or steers may come and go with the shape of the code. */
static bool is_work(const Inst *inst)
{
    return inst->op != OP_MOV && inst->op != OP_ISETP && inst_class(inst) != CLASS_BRANCH;
}

static void count_step(TraceWork *work, const Executed *step)
{
    const Inst *inst = step->inst;
    double each = step->from.box            ? (double)box_bytes(step->from.box)
                  : inst_access_count(inst) ? inst_access_bytes(inst)
                                            : 1;
    if (is_work(inst)) work->amounts[inst->op] += each * __builtin_popcount(step->mask);
}

static void find_used_lanes(Meter *meter, unsigned warp)
{
    for (size_t i = meter->paths[warp].count; i--;) {
        Executed *step = &meter->paths[warp].items[i];
        RegisterUse uses[MAX_REGISTER_USES];
        const RegisterUse *end = uses + inst_register_uses(step->inst, uses);
        uint32_t used = has_effect(step->inst) ? ALL_LANES : 0;
        for (const RegisterUse *use = uses; use < end; use++)
            for (unsigned word = 0; use->written && word < use->count; word++) {
                used |= meter->live[slot_of(use, word)];
                meter->live[slot_of(use, word)] &= ~step->mask;
            }
        step->mask &= used;
        for (const RegisterUse *use = uses; use < end; use++)
            for (unsigned word = 0; !use->written && word < use->count; word++)
                meter->live[slot_of(use, word)] |= step->mask;
        count_step(meter->work, step);
    }
    for (size_t slot = 0; slot < meter->slots; slot++) {
        if (meter->live[slot]) VEC_PUSH(&meter->inputs[warp], (uint32_t)slot);
        meter->live[slot] = 0;
    }
    meter->work->inputs = MAX(meter->work->inputs, (uint32_t)meter->inputs[warp].count);
}

/* Hashes are never 0, so a value that no word feeds has zeros. */
static Lineage joined(Lineage one, Lineage other)
{
    uint32_t least = one.least && other.least ? MIN(one.least, other.least) : one.least | other.least;
    return (Lineage){least, MAX(one.most, other.most), one.opcodes | other.opcodes,
                     MAX(one.chain, other.chain)};
}

static uint64_t word_key(const char *buffer, uint64_t offset)
{
    return mix64(name_hash(buffer, strlen(buffer)) + offset) >> 1;
}

const GlobalWord *work_word(const TraceWork *work, const char *buffer, uint64_t offset)
{
    const uint64_t *place = map_find(&work->word_places, word_key(buffer, offset));
    return place ? &work->words.items[*place - 1] : NULL;
}

/* By its buffer, so that a buffer may move. */
static GlobalWord *global_word(Meter *meter, uint64_t address)
{
    const Trace *trace = meter->trace;
    GlobalWord word = {.buffer = "global", .offset = address};
    for (uint32_t i = 0; i < trace->region_count; i++)
        if (address - trace->regions[i].base < trace->regions[i].size)
            word = (GlobalWord){.buffer = meter->buffers[i], .offset = address - trace->regions[i].base};
    TraceWork *work = meter->work;
    uint64_t *place = map_slot(&work->word_places, word_key(word.buffer, word.offset));
    if (!*place) VEC_PUSH(&work->words, word), *place = work->words.count;
    return &work->words.items[*place - 1];
}

static BlockWord *block_word(Meter *meter, Space space, uint64_t address, unsigned thread)
{
    uint64_t owner = space == SPACE_LOCAL ? SPACE_GENERIC + thread : space;
    uint64_t *place = map_slot(&meter->word_places, mix64(mix64(owner) + address) >> 1);
    if (!*place) VEC_PUSH(&meter->words, (BlockWord){0}), *place = meter->words.count;
    return &meter->words.items[*place - 1];
}

static uint64_t word_address(const Access *access, unsigned thread, unsigned word)
{
    return (access_address(access, thread % WARP_SIZE) / WORD_BYTES + word) * WORD_BYTES;
}

static Lineage load_word(Meter *meter, const Access *access, unsigned thread, unsigned index)
{
    uint64_t address = word_address(access, thread, index);
    if (access->space == SPACE_GLOBAL) {
        GlobalWord *word = global_word(meter, address);
        uint32_t hash = (uint32_t)word_key(word->buffer, word->offset) | 1;
        word->is_loaded = true;
        return (Lineage){.least = hash, .most = hash};
    }
    BlockWord *word = block_word(meter, access->space, address, thread);
    meter->work->shared_words += access->space == SPACE_SHARED && !word->is_loaded;
    word->is_loaded = true;
    return word->lineage;
}

static void store_word(Meter *meter, const Access *access, unsigned thread, unsigned index, Lineage lineage)
{
    uint64_t address = word_address(access, thread, index);
    if (access->space == SPACE_GLOBAL) {
        GlobalWord *word = global_word(meter, address);
        word->is_stored = true;
        word->stored = joined(word->stored, lineage);
        return;
    }
    BlockWord *word = block_word(meter, access->space, address, thread);
    lineage = joined(word->lineage, lineage);
    lineage.chain = 0;
    meter->words_changed |= memcmp(&lineage, &word->lineage, sizeof lineage) != 0;
    word->lineage = lineage;
}

/* An access keeps its words apart. Any other instruction mixes all that it reads. */
static void follow_lane(Meter *meter, const Executed *step, const RegisterUse *uses, unsigned use_count,
                        unsigned thread)
{
    const Inst *inst = step->inst;
    unsigned lane = thread % WARP_SIZE, words = 1;
    bool is_access = inst_access_count(inst);
    if (is_access) words = MIN(MAX(inst_access_bytes(inst) / WORD_BYTES, 1), MOST_ACCESS_WORDS);
    Lineage common = {0}, own[MOST_ACCESS_WORDS] = {0};
    for (const RegisterUse *use = uses; use < uses + use_count; use++) {
        bool is_data = is_access && use->operand >= 0 && inst->operands[use->operand].kind == OPERAND_REG;
        for (unsigned word = 0; !use->written && word < use->count; word++) {
            Lineage *into = is_data ? &own[word % words] : &common;
            *into = joined(*into, meter->lineages[slot_of(use, word)][lane]);
        }
    }
    if (!is_access && is_work(inst)) {
        common.opcodes |= 1U << inst->op % WARP_SIZE;
        common.chain++;
    }
    for (unsigned word = 0; word < words; word++) {
        own[word] = joined(own[word], common);
        if (step->from.mask >> lane & 1)
            own[word] = joined(own[word], load_word(meter, &step->from, thread, word));
        if (step->to.mask >> lane & 1) store_word(meter, &step->to, thread, word, own[word]);
    }
    for (const RegisterUse *use = uses; use < uses + use_count; use++)
        for (unsigned word = 0; use->written && word < use->count; word++)
            meter->lineages[slot_of(use, word)][lane] = own[word % words];
}

static bool has_too_many_words(const Meter *meter)
{
    return meter->work->words.count + meter->words.count > MAX_WORDS;
}

static void follow_warp(Meter *meter, unsigned warp)
{
    for (size_t i = 0; i < meter->inputs[warp].count; i++)
        memset(meter->lineages[meter->inputs[warp].items[i]], 0, sizeof *meter->lineages);
    for (size_t i = 0; i < meter->paths[warp].count && !has_too_many_words(meter); i++) {
        const Executed *step = &meter->paths[warp].items[i];
        RegisterUse uses[MAX_REGISTER_USES];
        unsigned use_count = inst_register_uses(step->inst, uses);
        for (uint32_t lanes = step->mask; lanes; lanes &= lanes - 1)
            follow_lane(meter, step, uses, use_count, warp * WARP_SIZE + __builtin_ctz(lanes));
    }
}

static bool fail_too_large(const char *name, int limit, const char *what, Diag *diag)
{
    return diag_fail(diag, "%s: a trace that is to be changed may have %d %s at most", name, limit, what);
}

static bool measure_cta(Meter *meter, uint64_t cta, const char *name, Diag *diag)
{
    unsigned warps = launch_warps_per_cta(&meter->trace->launch);
    bool ok =
        walk_cta(meter->trace, cta, keep_trips(0), record_visit, meter, diag) &&
        (meter->executed <= MAX_EXECUTED || fail_too_large(name, MAX_EXECUTED, "warp instructions", diag));
    for (unsigned warp = 0; ok && warp < warps; warp++) find_used_lanes(meter, warp);
    meter->words_changed = ok;
    for (int round = 0; meter->words_changed && round < MOST_ROUNDS; round++) {
        meter->words_changed = false;
        for (unsigned warp = 0; warp < warps; warp++) follow_warp(meter, warp);
    }
    ok = ok && (!has_too_many_words(meter) || fail_too_large(name, MAX_WORDS, "words of memory", diag));
    for (unsigned warp = 0; warp < warps; warp++) {
        VEC_FREE(&meter->paths[warp]);
        VEC_FREE(&meter->inputs[warp]);
    }
    VEC_FREE(&meter->words);
    map_free(&meter->word_places);
    arena_free(&meter->arena);
    return ok;
}

static bool check_size(const Trace *trace, size_t slots, const char *name, Diag *diag)
{
    if (trace->program->inst_count > MAX_CODE) return fail_too_large(name, MAX_CODE, "instructions", diag);
    if (slots > MAX_VALUES + (size_t)FILE_COUNT * SLOTS_PER_FILE)
        return fail_too_large(name, MAX_VALUES, "registers", diag);
    if (trace->region_count > MAX_BUFFERS) return fail_too_large(name, MAX_BUFFERS, "buffers", diag);
    return dim3_count(trace->launch.grid) <= MAX_WARPS / launch_warps_per_cta(&trace->launch) ||
           fail_too_large(name, MAX_WARPS, "warps", diag);
}

bool work_measure(const InputFile *input, TraceWork *work, Diag *diag)
{
    TraceFile *file = trace_open(input, TRACE_FORMAT_TEXT, NULL, diag);
    if (!file) return false;
    const Trace *trace = &file->trace;
    Meter meter = {.trace = trace, .work = work, .slots = count_slots(trace->program)};
    work->launch = trace->launch;
    work->shares_work = trace->paths->shares_work;
    bool ok = (file->is_typed ||
               diag_fail(diag, "%s: a trace that is to be changed must be a typed one, with no 'code' part",
                         input->name)) &&
              check_size(trace, meter.slots, input->name, diag);
    if (ok) {
        meter.live = xcalloc(meter.slots, sizeof *meter.live);
        meter.lineages = xcalloc(meter.slots, sizeof *meter.lineages);
        meter.buffers = ARENA_NEW(&work->arena, const char *, trace->region_count);
        for (uint32_t i = 0; i < trace->region_count; i++)
            meter.buffers[i] = arena_strdup(&work->arena, trace->regions[i].name);
    }
    for (uint64_t cta = 0; ok && cta < dim3_count(trace->launch.grid); cta++)
        ok = measure_cta(&meter, cta, input->name, diag);
    free(meter.live);
    free(meter.lineages);
    trace_file_free(file);
    return ok;
}

void work_free(TraceWork *work)
{
    VEC_FREE(&work->words);
    map_free(&work->word_places);
    arena_free(&work->arena);
}
