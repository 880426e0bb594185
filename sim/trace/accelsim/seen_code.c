/* Rebuilds a program from the instructions that were seen to run, since the trace has no listing.
 *
 * A basic block goes on for as long as each instruction was only ever followed by the next, and that one only
 * ever preceded by it. Edges are the fall-throughs and jumps that lanes were seen to take. Code that never
 * ran is absent, so the register pressure of the result is a lower bound. */
#include <string.h>

#include "isa/arch.h"
#include "trace/accelsim/accelsim.h"

/* Any other neighbour than the first one seen means that control moves there. */
static void note_neighbours(SeenCode *code, uint32_t before, uint32_t after)
{
    SeenInst *from = &code->insts.items[before], *to = &code->insts.items[after];
    if (from->follower == NOT_SEEN) from->follower = after;
    if (to->leader == NOT_SEEN) to->leader = before;
    if (from->follower != after || to->leader != before) from->ends_block = to->starts_block = true;
}

/* A warp that diverges runs one side and then the other, so the instruction before says little. A jump's
 * target is where its own lanes next appear. Gives the lanes that jumped. */
static uint32_t land_jumps(SeenCode *code, RecordedWarp *warp, uint32_t inst, uint32_t lanes)
{
    uint32_t jumped = 0;
    unsigned open = 0;
    for (unsigned i = 0; i < warp->jump_count; i++) {
        Jump jump = warp->jumps[i];
        if (jump.lanes & lanes) {
            map_slot(&code->jumps, (uint64_t)jump.from << 32 | inst);
            jumped |= jump.lanes;
        } else {
            warp->jumps[open++] = jump;
        }
    }
    warp->jump_count = open;
    return jumped;
}

void seen_code_arrive(SeenCode *code, RecordedWarp *warp, uint32_t inst, uint32_t mask)
{
    SeenInst *seen = &code->insts.items[inst];
    if (warp->runs.size) {
        note_neighbours(code, warp->last.inst, inst);
        /* With no lanes to go by, the warp is taken to follow its last instruction. */
        uint32_t lanes = mask || !code->insts.items[warp->last.inst].is_jump ? mask : warp->last.mask;
        seen->fallen_into |= !lanes || lanes & ~land_jumps(code, warp, inst, lanes);
    } else {
        seen->starts_block = true;
    }
    if (!seen->is_jump || !mask) return;
    if (warp->jump_count == MAX_OPEN_JUMPS)
        memmove(warp->jumps, warp->jumps + 1, --warp->jump_count * sizeof(Jump));
    warp->jumps[warp->jump_count++] = (Jump){inst, mask};
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

typedef struct {
    SeenCode *code;
    Program *program;
    uint32_t *order; /* the seen instruction at each place in the program */
    InstPlace *placements;
} SeenLayout;

static SeenInst *seen_at(const SeenLayout *layout, uint32_t place)
{
    return &layout->code->insts.items[layout->order[place]];
}

static void order_by_pc(SeenLayout *layout)
{
    size_t count = layout->code->insts.count;
    uint64_t *keys = xcalloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++) keys[i] = (uint64_t)layout->code->insts.items[i].inst.pc << 32 | i;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) layout->order[i] = (uint32_t)keys[i];
    free(keys);
}

static void mark_ends(const SeenLayout *layout, const Recording *recording)
{
    SeenCode *code = layout->code;
    for (size_t i = 0; i < recording->ctas.count; i++) {
        const RecordedWarp *warps = recording->ctas.items[i].warps;
        for (unsigned k = 0; k < launch_warps_per_cta(&recording->header.launch); k++)
            if (warps[k].runs.size) code->insts.items[warps[k].last.inst].ends_block = true;
    }
    for (size_t i = 0; i < code->jumps.capacity; i++)
        if (code->jumps.entries[i].key != MAP_NO_KEY)
            code->insts.items[(uint32_t)code->jumps.entries[i].key].starts_block = true;
}

static bool continues_block(const SeenLayout *layout, uint32_t place)
{
    if (!place) return false;
    const SeenInst *before = seen_at(layout, place - 1);
    return before->follower == layout->order[place] && !before->ends_block &&
           !seen_at(layout, place)->starts_block && !(op_info(before->inst.op)->flags & OPF_ENDS_BLOCK);
}

static void split_blocks(const SeenLayout *layout)
{
    Program *program = layout->program;
    for (uint32_t i = 0; i < program->inst_count; i++) program->block_count += !continues_block(layout, i);
    program->blocks = ARENA_NEW(&program->arena, BasicBlock, program->block_count);
    for (uint32_t i = 0, blocks = 0; i < program->inst_count; i++) {
        if (!continues_block(layout, i)) program->blocks[blocks++].first = i;
        program->blocks[blocks - 1].count++;
        program->insts[i] = seen_at(layout, i)->inst;
        layout->placements[layout->order[i]] = (InstPlace){i, blocks - 1};
    }
}

static bool falls_through(const SeenLayout *layout, uint32_t block)
{
    const Program *program = layout->program;
    return block + 1 < program->block_count && seen_at(layout, program->blocks[block + 1].first)->fallen_into;
}

static void link_blocks(const SeenLayout *layout)
{
    Program *program = layout->program;
    const Map *jumps = &layout->code->jumps;
    VEC(uint64_t) edges = {0};
    VEC_RESERVE(&edges, jumps->count + program->block_count);
    for (uint32_t block = 0; block < program->block_count; block++)
        if (falls_through(layout, block)) VEC_PUSH(&edges, (uint64_t)block << 32 | (block + 1));
    for (size_t i = 0; i < jumps->capacity; i++) {
        uint64_t key = jumps->entries[i].key;
        if (key != MAP_NO_KEY)
            VEC_PUSH(&edges, (uint64_t)layout->placements[key >> 32].block << 32 |
                                 layout->placements[(uint32_t)key].block);
    }
    qsort(edges.items, edges.count, sizeof *edges.items, compare_keys);
    uint32_t *successors = ARENA_NEW(&program->arena, uint32_t, edges.count);
    for (size_t i = 0; i < edges.count; i++) {
        if (i && edges.items[i] == edges.items[i - 1]) continue;
        BasicBlock *from = &program->blocks[edges.items[i] >> 32];
        if (!from->successor_count++) from->successors = successors;
        *successors++ = (uint32_t)edges.items[i];
    }
    VEC_FREE(&edges);
}

/* The tracer does not say which predicate guards an instruction, so it is given the latest one. */
static void complete_code(const SeenLayout *layout, const AccelsimHeader *header, const bool *guarded,
                          Diag *diag)
{
    Program *program = layout->program;
    OperandHistory history = {
        .header = header, .arena = &program->arena, .last_predicate = operand_make(OPERAND_PRED)};
    history.last_predicate.reg = 0;
    for (uint32_t i = 0; i < program->inst_count; i++) {
        Inst *inst = &program->insts[i];
        if (guarded[i] ||
            (!inst_falls_through(inst) && falls_through(layout, layout->placements[layout->order[i]].block)))
            inst->guard = history.last_predicate;
        complete_operands(&history, seen_at(layout, i), inst, diag);
    }
}

static void count_resources(Program *program, const Recording *recording)
{
    Resources *resources = &program->resources;
    *resources = recording->header.resources;
    if (recording->local_end)
        resources->stack_bytes = ROUND_UP(recording->local_end - recording->lowest_local, 8);
    resources->registers =
        MAX(resources->registers, MAX(registers_named(program->insts, program->inst_count, FILE_GENERAL), 1));
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++)
        if (inst->op == OP_BAR) resources->barriers = MAX(resources->barriers, inst->operands[0].value + 1);
}

void seen_code_build(SeenCode *code, Recording *recording, Program *program, Diag *diag)
{
    program->inst_count = code->insts.count;
    program->insts = ARENA_NEW(&program->arena, Inst, program->inst_count);
    SeenLayout layout = {code, program, xcalloc(program->inst_count, sizeof(uint32_t)),
                         ARENA_NEW(&program->arena, InstPlace, program->inst_count)};
    order_by_pc(&layout);
    mark_ends(&layout, recording);
    split_blocks(&layout);
    link_blocks(&layout);
    program_number_accesses(program);

    bool *guarded = xcalloc(program->inst_count, sizeof *guarded);
    recording_finish(recording, program, layout.placements, guarded);
    complete_code(&layout, &recording->header, guarded, diag);
    program_find_loops(program);
    count_resources(program, recording);
    free(guarded);
    free(layout.order);
}

void seen_code_free(SeenCode *code)
{
    for (size_t i = 0; i < code->insts.count; i++) {
        buffer_free(&code->insts.items[i].memory.text);
        buffer_free(&code->insts.items[i].passage.text);
    }
    VEC_FREE(&code->insts);
    map_free(&code->index_of_pc);
    map_free(&code->jumps);
}
