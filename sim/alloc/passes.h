/* One run of the passes, from a program to code with registers and slots. */
#pragma once

#include "alloc/allocate.h"
#include "alloc/assign.h"

typedef struct {
    const Program *input;
    const Machine *machine;
    const AllocRequest *request;
    RegisterSpace space;
    bool spills_for_slack; /* otherwise slack only holds back the scheduler */
    bool trusts_order;     /* the input was scheduled for at least this many registers */
} Brief;

typedef struct {
    Code code;
    Resources resources; /* the input's, with the new sizes of the frame and of shared memory */
    Buffer dump;
} Attempt;

/* The first pass, which needs only `has_stack_pointer` of the register space. */
void attempt_start(Attempt *attempt, const Brief *brief);
/* The rest. They leave `slack` registers to the assigner, so that it needs fewer moves. */
void attempt_finish(Attempt *attempt, const Brief *brief, uint32_t slack);
void attempt_free(Attempt *attempt);
