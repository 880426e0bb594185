/* Runs short listings through the executor. */
#pragma once

#include "exec/executor.h"
#include "support/test.h"

typedef struct {
    Program program;
    Launch launch;
    Arguments arguments;
    Executor *executor;
    Diag diag;
} ExecRig;

/* Each instruction of `listing` ends in ";" and may follow a "label:", which `(label) then names. One that
 * follows "spill" is a spill or refill. `arguments` are separated by spaces, and lie from c[0x0][0x210]. A
 * block has 4 KiB of shared memory. */
void exec_rig_load(ExecRig *rig, const char *listing, unsigned blocks, unsigned threads,
                   const char *arguments);
void exec_rig_free(ExecRig *rig);

/* The final words of the last buffer, with every value computed. They last as long as the rig. */
const uint32_t *exec_rig_results(ExecRig *rig);

/* What one block's stream said. */
typedef struct {
    double warp_insts;     /* by weight */
    uint64_t streamed;     /* warp instructions, whatever their weight */
    double lane_insts;     /* by weight and active lanes */
    uint64_t barriers[4];  /* that each of the first warps came to */
    Access last_access;    /* of warp 0, without its `lanes` */
    uint64_t last_address; /* of that access's first lane */
} Streamed;

/* False when the executor refuses or stops, with the reason in rig->diag. */
bool exec_rig_stream(ExecRig *rig, uint64_t block, uint32_t max_trips, Streamed *streamed);
/* The warp instructions by PathSource.count. */
double exec_rig_count(ExecRig *rig, uint64_t block);

/* Fails the test unless streaming block 0 of the listing stops with a message that has `cause`. */
void assert_execution_fails(const char *listing, unsigned threads, const char *arguments, const char *cause);
