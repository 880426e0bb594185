/* A program decoded for one launch. */
#pragma once

#include "exec/memory_image.h"
#include "exec/operation.h"

/* Rows that hold what is not a register of the program, counted from Code.special_row. */
enum {
    ROW_THREAD = 0, /* x, y and z */
    ROW_BLOCK = 3,
    ROW_WARP = 6,
    ROW_BARRIER_RESULT = 7,
    ROW_CONVERGENCE = 8, /* B0 to B15: in each lane, the lanes that it reconverges with */
    SPECIAL_ROW_COUNT = 24,
};

typedef struct {
    uint32_t first, count;  /* its operations */
    const Access *accesses; /* as each visit starts with them: those that never change have every lane */
} CodeBlock;

/* The rows are the general registers, the uniform ones, the special rows, then the spill slots: a spill is a
 * move to a row of its own, so slots are followed as exactly and as cheaply as registers. */
typedef struct {
    Arena arena;
    const Program *program;
    Launch launch;
    MemoryImage image;
    VEC(Operation) ops;
    CodeBlock *blocks; /* as in the program */
    uint32_t uniform_row, special_row, row_count;
} Code;

/* The caller frees the code, also after a failure. */
bool code_decode(Code *code, const Program *program, const Launch *launch, const Arguments *arguments,
                 Diag *diag);
void code_release(Code *code);

/* The basic block that starts at `pc`, or block_count. */
uint32_t code_block_at(const Code *code, uint64_t pc);

/* NULL when the block just runs into the next. */
static inline const Operation *code_ending(const Code *code, uint32_t block)
{
    const CodeBlock *at = &code->blocks[block];
    const Operation *last = at->count ? &code->ops.items[at->first + at->count - 1] : NULL;
    return last && last->effect == EFFECT_ENDING ? last : NULL;
}

/* "the LDG.E at 0x1a0 (kernel.cu:12)", for messages. The caller frees it. */
char *code_describe(const Code *code, const Inst *inst);
