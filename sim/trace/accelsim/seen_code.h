/* The program behind an Accel-Sim trace, pieced together from the instructions that ran. */
#pragma once

#include "trace/accelsim/recording.h"

#define NOT_SEEN UINT32_MAX
enum { MAX_LISTED_OPERANDS = 16 };

typedef struct {
    Inst inst;        /* with the operands as listed, until seen_code_build */
    const char *text; /* the part of its line that never changes */
    uint32_t length;
    int64_t immediates[2];
    bool has_addresses, is_jump;

    uint32_t follower, leader; /* the first instructions seen right after and before it */
    bool starts_block, ends_block;
    bool fallen_into; /* lanes have reached it without a jump */
} SeenInst;

typedef struct {
    VEC(SeenInst) insts; /* in the order first seen */
    Map index_of_pc;     /* one more than the index */
    Map jumps;           /* a set of (from << 32 | to) */
} SeenCode;

/* Notes how the warp came to the instruction. Call before recording it. */
void seen_code_arrive(SeenCode *code, RecordedWarp *warp, uint32_t inst, uint32_t mask);
/* Fills in the program's code and resources, and finishes the recording. */
void seen_code_build(SeenCode *code, Recording *recording, Program *program, Diag *diag);
void seen_code_free(SeenCode *code);

/* What the instructions so far, in code order, have written. */
typedef struct {
    const AccelsimHeader *header;
    Arena *arena;
    uint32_t next_predicate;
    Operand last_predicate;
    bool starts_pair[UINT8_MAX];
} OperandHistory;

/* Gives the instruction the operands that the tracer leaves out or misplaces, and their widths. */
void complete_operands(OperandHistory *history, const SeenInst *seen, Inst *inst, Diag *diag);
