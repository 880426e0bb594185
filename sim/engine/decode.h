/* Instructions priced for one machine, so that issuing one needs no look-up. */
#pragma once

#include "engine/prediction.h"
#include "isa/program.h"

/* What must have room before an instruction issues. PIPE_FMA is the FP32 lanes; on some machines only half of
 * them, PIPE_MULTIPLY, also do integer and half-precision work. */
typedef enum {
    PIPE_NONE,
    PIPE_FMA,
    PIPE_MULTIPLY,
    PIPE_ALU,
    PIPE_FP64,
    PIPE_SFU,
    PIPE_TENSOR,
    PIPE_UNIFORM,
    PIPE_CONSTANT,
    PIPE_MEMORY,
    PIPE_COUNT
} Pipe;

typedef enum {
    ACTION_COMPUTE,
    ACTION_QUEUE, /* waits in a short queue before its pipe, and a scoreboard tracks it */
    ACTION_MEMORY,
    ACTION_SHUFFLE,
    ACTION_CONSTANT,
    ACTION_ARRIVE,
    ACTION_SYNCHRONISE,
    ACTION_COMMIT_COPIES,
    ACTION_AWAIT_COUNT,
    ACTION_FENCE,
} Action;

enum {
    MEMORY_LOADS = 1 << 0,
    MEMORY_STORES = 1 << 1,
    MEMORY_ASYNC = 1 << 2,
    MEMORY_LAST_USE = 1 << 3,     /* its line may leave L1 first */
    MEMORY_SKIPS_L1 = 1 << 4,     /* served by L2 every time */
    MEMORY_ROW_PER_LANE = 1 << 5, /* a matrix access: each lane names a row, and none are merged */
    MEMORY_MERGES_LANES = 1 << 6, /* an atomic that adds up the lanes of one address first */
};

enum { MAX_BANKS = 8, BLOCK_BARRIERS = 16 };

/* Operands read from the register banks. */
typedef struct {
    uint8_t of[MAX_BANKS];
    uint8_t most, total;
} BankReads;

typedef struct {
    float interval, latency;
    float unit_share; /* of its unit that it holds meanwhile */
    uint32_t access;
    uint8_t action, pipe, unit; /* Action, Pipe, Unit; UNIT_COUNT for none */
    uint8_t stall, wait_mask, write_barrier, read_barrier;
    BankReads bank_reads[2]; /* [1] straight after the same warp, when the reuse cache serves some */
    uint8_t memory_flags, space, bytes;
    uint8_t source_registers, result_registers;
    uint8_t barrier;   /* the block barrier, or the scoreboard whose count is awaited */
    uint8_t threshold; /* the warps that the barrier expects (0 for all), or the count that may remain */
} TimedInst;

/* One per Program.insts; the caller frees it. */
TimedInst *decode_program(const Program *program, const Machine *machine);

bool has_half_width_multiply(const Machine *machine);
