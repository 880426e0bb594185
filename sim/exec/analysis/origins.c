#include "exec/analysis/analysis.h"

enum { MAX_STATE_ROWS = 1 << 22, MAX_PASSES = 64 }; /* past these, every access may reach every buffer */

/* An origin is a set of memory classes. This one marks a word from memory, which may be half of any pointer.
 */
#define LOADED_WORD MEMORY_SHARED

static uint64_t source_origin(const Code *code, const uint64_t *rows, const Source *source, unsigned row)
{
    if (source->constant)
        return constant_regions(&code->image, source, row, REGION_CLASSES) * FIRST_REGION_CLASS;
    return row < source->width ? rows[source->row + row] : 0;
}

static uint64_t sources_origin(const Code *code, const uint64_t *rows, const Source *sources, unsigned count)
{
    uint64_t origin = 0;
    for (const Source *source = sources; source < sources + count; source++)
        for (unsigned row = 0; row < MAX(source->width, 2); row++)
            origin |= source_origin(code, rows, source, row);
    return origin;
}

/* A pointer is followed by its upper word. One that comes from memory may lead anywhere. */
static void follow(const Code *code, uint64_t *rows, const Operation *op)
{
    if (code->image.heap.size && op->inst->op == OP_CALL && op->source_count) /* it may be malloc */
        rows[FIRST_ARGUMENT] = rows[FIRST_ARGUMENT + 1] = MEMORY_GLOBAL;
    if (!op->width) return;
    uint64_t origin = sources_origin(code, rows, op->sources, op->source_count), origins[MAX_WIDTH] = {0};
    if (op->effect == EFFECT_MEMORY)
        origin = op->width > 1 || op->loads & MEMORY_LOCAL ? MEMORY_GLOBAL : LOADED_WORD;
    OpClass timing = inst_class(op->inst);
    if (timing == CLASS_FP32 || timing == CLASS_FP64 || timing == CLASS_CONVERT) origin = 0;
    bool is_copy = op->growth == GROWTH_LINEAR && op->source_count == 1;
    for (unsigned i = 0; i < op->width; i++)
        origins[i] = is_copy ? source_origin(code, rows, op->sources, i) : origin;
    for (unsigned i = 0; i < op->width; i++)
        rows[op->row + i] = origins[i] | (inst_is_guarded(op->inst) ? rows[op->row + i] : 0);
}

/* An address with no origin at all, such as an optional pointer that is null, leads to no buffer. */
static void narrow(const Code *code, const uint64_t *rows, Operation *op)
{
    Address *address = &op->addresses[op->inst->op == OP_LDGSTS];
    uint64_t origin = sources_origin(code, rows, op->sources + address->base, 2);
    address->is_null = !origin && address->space == SPACE_GLOBAL;
    /* The address of a tensor map leads to the map, not to its tensor. */
    bool has_own_classes =
        inst_class(op->inst) == CLASS_TEXTURE || (op->effect == EFFECT_MEMORY && inst_rank(op->inst));
    if (!(op->loads | op->stores) || op->is_unsupported || has_own_classes || origin == LOADED_WORD) return;
    op->loads &= origin | ~MEMORY_GLOBAL;
    op->stores &= origin | ~MEMORY_GLOBAL;
}

/* Whether any block's state grew. */
static bool pass(Code *code, uint64_t *states, uint64_t *rows, size_t width, bool narrows)
{
    bool grew = false;
    for (uint32_t block = 0; block < code->program->block_count; block++) {
        memcpy(rows, states + block * width, width * sizeof *rows);
        for (Operation *op = code->ops.items + code->blocks[block].first,
                       *end = op + code->blocks[block].count;
             op < end; op++) {
            if (narrows) narrow(code, rows, op);
            follow(code, rows, op);
        }
        const BasicBlock *source = &code->program->blocks[block];
        for (uint32_t i = 0; i < source->successor_count; i++)
            grew |= bitset_unite(states + source->successors[i] * width, rows, width) &&
                    source->successors[i] <= block;
    }
    return grew;
}

void narrow_to_origins(Code *code)
{
    size_t width = code->row_count + MAX_WIDTH, block_count = code->program->block_count;
    if (width * block_count > MAX_STATE_ROWS) return;
    uint64_t *states = xcalloc(width * (block_count + 1), sizeof *states),
             *rows = states + width * block_count;
    unsigned passes = 0;
    while (passes < MAX_PASSES && pass(code, states, rows, width, false)) passes++;
    if (passes < MAX_PASSES) pass(code, states, rows, width, true);
    free(states);
}
