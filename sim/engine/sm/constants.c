/* The constant caches. A trace has the addresses of LDC, and those of operands are in the code. It lacks the
 * index of an operand such as c[3][UR4+8], so a loop is taken to walk the variable at that offset in order,
 * by as many bytes in each basic block as that block reads in a row. */
#include "engine/sm/sm.h"

#include <string.h>

enum { CONSTANT_LINE_BYTES = 64, CONSTANT_WAYS = 4, WIDEST_READ = 16 };
static const double WALK_DOUBT = 0.15;

static const Operand *constant_operand(const Inst *inst)
{
    for (unsigned i = 0; i < inst->operand_count; i++)
        if (inst->operands[i].kind == OPERAND_CONST) return &inst->operands[i];
    return NULL;
}

static uint32_t bytes_in_bank(const Program *program, uint32_t bank)
{
    uint64_t end = 0;
    for (const Variable *v = program->variables; v < program->variables + program->variable_count; v++)
        if (v->space == SPACE_CONSTANT && v->bank == bank) end = MAX(end, v->offset + v->size);
    for (const ConstantBank *filled = program->banks; filled < program->banks + program->bank_count; filled++)
        if (filled->bank == bank) end = MAX(end, filled->size);
    return (uint32_t)end;
}

static const Variable *variable_at(const Program *program, uint32_t bank, uint32_t offset)
{
    for (const Variable *v = program->variables; v < program->variables + program->variable_count; v++)
        if (v->space == SPACE_CONSTANT && v->bank == bank && offset - v->offset < v->size) return v;
    return NULL;
}

/* With several tables in a bank, the compiler often starts the index at the table's offset. */
static int64_t index_start(const Program *program, const Inst *inst, uint32_t index)
{
    while (inst-- > program->insts)
        if (inst->op == OP_UMOV && inst->operands[0].reg == index)
            return inst->operands[1].kind == OPERAND_INT ? inst->operands[1].value : 0;
    return 0;
}

static ConstantRead read_of(const Program *program, const Inst *inst, bool in_loop)
{
    const Operand *operand = constant_operand(inst);
    if (!operand) return (ConstantRead){0};
    ConstantRead read = {.path = CONSTANT_OPERAND, .bank = operand->bank, .offset = (uint32_t)operand->value};
    if (op_info(inst->op)->space == SPACE_CONSTANT) read.path = CONSTANT_LOAD;
    if (read.path == CONSTANT_LOAD || operand->ureg == NO_UREG || !in_loop) return read;
    /* A negative offset counts from an index that has run ahead. */
    uint32_t offset = (uint32_t)MAX(operand->value, 0),
             start = (uint32_t)index_start(program, inst, operand->ureg);
    const Variable *table = variable_at(program, read.bank, start);
    if (table && table->offset == start && offset < table->size)
        read.offset += start;
    else
        table = variable_at(program, read.bank, offset);
    if (!table) return read;
    read.path = CONSTANT_UNIFORM_INDEX;
    read.table = table->offset;
    read.table_bytes = (uint32_t)table->size;
    read.step = inst_access_bytes(inst);
    return read;
}

/* Reads that follow each other in the table make one step; a jump in the offsets starts another array. Gives
 * whether there are any. */
static bool find_steps(ConstantRead *reads, const BasicBlock *block)
{
    ConstantRead *first = reads + block->first, *end = first + block->count, *leader = NULL;
    uint32_t bytes = 0, arrays = 1;
    for (ConstantRead *read = first; read < end; read++) {
        if (read->path != CONSTANT_UNIFORM_INDEX) continue;
        bytes += read->step;
        bool follows = false;
        for (const ConstantRead *other = first; other < end && !follows; other++)
            follows = other->path == CONSTANT_UNIFORM_INDEX && read->offset - other->offset - 1 < WIDEST_READ;
        if (!leader) leader = read, arrays = 0;
        arrays += !follows;
    }
    if (!leader) return false;
    leader->starts_step = true;
    for (ConstantRead *read = first; read < end; read++) read->step = bytes / MAX(arrays, 1U);
    return true;
}

static uint64_t line_of(uint32_t bank, uint32_t offset)
{
    return ((uint64_t)bank << 32 | offset) / CONSTANT_LINE_BYTES;
}

static double capacity(const Machine *machine, ConstantPath path)
{
    return path == CONSTANT_UNIFORM_INDEX ? machine->icache_uniform_constant_bytes
                                          : machine->icache_constant_bytes;
}

/* Takes out the reads of each cache that holds all that they can reach. Gives whether any remain. */
static bool drop_reads_that_fit(ConstantRead *reads, const Machine *machine, const Program *program)
{
    Map operand_lines = {0};
    double reach[CONSTANT_PATHS] = {0};
    for (const ConstantRead *read = reads; read < reads + program->inst_count; read++) {
        if (read->path == CONSTANT_OPERAND)
            map_slot(&operand_lines, line_of(read->bank, read->offset));
        else if (read->path == CONSTANT_UNIFORM_INDEX)
            reach[read->path] = MAX(reach[read->path], read->table_bytes);
        else if (read->path == CONSTANT_LOAD)
            reach[read->path] = MAX(reach[read->path], bytes_in_bank(program, read->bank));
    }
    reach[CONSTANT_OPERAND] = (double)operand_lines.count * CONSTANT_LINE_BYTES;
    map_free(&operand_lines);
    bool any = false;
    for (ConstantRead *read = reads; read < reads + program->inst_count; read++) {
        if (reach[read->path] <= capacity(machine, read->path)) read->path = CONSTANT_NONE;
        any |= read->path != CONSTANT_NONE;
    }
    return any;
}

void constants_init(ConstantCaches *constants, const Machine *machine, const Program *program, Diag *diag)
{
    *constants = (ConstantCaches){.machine = machine, .has_barriers = program->resources.barriers > 0};
    ConstantRead *reads = xcalloc(program->inst_count, sizeof *reads);
    for (const BasicBlock *block = program->blocks; block < program->blocks + program->block_count; block++)
        for (uint32_t i = block->first; i < block->first + block->count; i++)
            reads[i] = read_of(program, &program->insts[i], block->loop_depth > 0);
    if (!drop_reads_that_fit(reads, machine, program)) {
        free(reads);
        return;
    }
    bool walks = false;
    for (uint32_t i = 0; i < program->block_count; i++) walks |= find_steps(reads, &program->blocks[i]);
    if (walks)
        diag_assume(
            diag, "constant-order", WALK_DOUBT,
            "the trace does not say which constants a loop reads by a uniform index; assuming that it walks "
            "their table in order");
    constants->reads = reads;
    size_t count = (size_t)machine->sm_schedulers * CONSTANT_PATHS;
    constants->caches = xcalloc(count, sizeof *constants->caches);
    for (size_t i = 0; i < count; i++) {
        double lines = capacity(machine, i % CONSTANT_PATHS) / CONSTANT_LINE_BYTES;
        line_cache_init(&constants->caches[i].lines, lines,
                        i % CONSTANT_PATHS == CONSTANT_UNIFORM_INDEX ? (unsigned)lines : CONSTANT_WAYS);
    }
}

void constants_free(ConstantCaches *constants)
{
    for (size_t i = 0; constants->caches && i < (size_t)constants->machine->sm_schedulers * CONSTANT_PATHS;
         i++) {
        line_cache_free(&constants->caches[i].lines);
        VEC_FREE(&constants->caches[i].misses);
    }
    free(constants->caches);
    free(constants->reads);
}

static uint32_t set_of(const ConstantCache *cache, uint64_t line)
{
    return (uint32_t)(line % cache->lines.sets) * cache->lines.ways;
}

static void take_arrivals(ConstantCache *cache, Cycle now)
{
    ConstantMiss *misses = cache->misses.items;
    while (cache->misses.count && misses->arrives <= (double)now) {
        uint32_t set = set_of(cache, misses->line);
        CacheLine *entry = line_cache_find(&cache->lines, set, misses->line);
        line_cache_use(&cache->lines, entry ? entry : line_cache_replace(&cache->lines, set, misses->line, 0),
                       0);
        memmove(misses, misses + 1, --cache->misses.count * sizeof *misses);
    }
}

static Cycle look_up(ConstantCaches *constants, ConstantCache *cache, uint64_t line, Cycle now)
{
    const Machine *machine = constants->machine;
    take_arrivals(cache, now);
    CacheLine *entry = line_cache_find(&cache->lines, set_of(cache, line), line);
    if (entry) {
        line_cache_use(&cache->lines, entry, 0);
        return now;
    }
    for (size_t i = 0; i < cache->misses.count; i++)
        if (cache->misses.items[i].line == line) return round_up(cache->misses.items[i].arrives);
    double sent = MAX((double)now, constants->link_free_at);
    constants->link_free_at = sent + machine->icache_constant_line_cycles;
    double arrives = sent + machine->icache_constant_miss_cycles;
    VEC_PUSH(&cache->misses, (ConstantMiss){line, arrives});
    return round_up(arrives);
}

/* A few warps stay together behind the one that misses. More fall apart, unless barriers hold a CTA's
 * together. */
static uint32_t steps_ahead(const ConstantCaches *constants, const SimWarp *warp)
{
    if (warp->core->warp_count <= constants->machine->icache_convoy_warps) return 0;
    return (uint16_t)mix64(warp->cta->index * MAX_CTA_WARPS +
                           (constants->has_barriers ? 0 : warp->index_in_cta));
}

Cycle constants_operand_ready(ConstantCaches *constants, SimWarp *warp, uint32_t inst, Cycle now)
{
    const ConstantRead *read = &constants->reads[inst];
    if (read->path == CONSTANT_NONE || read->path == CONSTANT_LOAD) return now;
    uint32_t offset = read->offset;
    if (read->path == CONSTANT_UNIFORM_INDEX) {
        warp->table_steps += read->starts_step;
        offset = read->table + (offset - read->table +
                                (warp->table_steps - 1 + steps_ahead(constants, warp)) * read->step) %
                                   read->table_bytes;
    }
    size_t core = warp->slot % (unsigned)constants->machine->sm_schedulers;
    ConstantCache *cache = &constants->caches[core * CONSTANT_PATHS + read->path];
    return look_up(constants, cache, line_of(read->bank, offset), now);
}

Cycle constants_loaded(ConstantCaches *constants, uint32_t inst, const Access *access, Cycle now)
{
    const ConstantRead *read = &constants->reads[inst];
    uint32_t lanes = read->path != CONSTANT_LOAD ? 0 : access->mask;
    if (!access->lanes && !access->stride) lanes &= -lanes;
    Cycle ready = now;
    for (; lanes; lanes &= lanes - 1) {
        uint64_t line = line_of(read->bank, (uint32_t)access_address(access, (unsigned)__builtin_ctz(lanes)));
        /* A miss that waits for the link holds up the look-ups behind it. */
        Cycle turn =
            MAX(now, (Cycle)(constants->link_free_at - constants->machine->icache_constant_line_cycles));
        Cycle arrives = look_up(constants, &constants->caches[CONSTANT_LOAD], line, turn);
        ready = MAX(ready, arrives);
    }
    return ready;
}
