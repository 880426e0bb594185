/* The whole-number expressions of a text trace, which give addresses, conditions and trip counts for 32 lanes
 * at once. Arithmetic wraps at 64 bits, and division rounds down. */
#pragma once

#include "trace/lanes.h"

enum { MAX_NESTING = 32 };

typedef enum {
    EXPR_CONSTANT, /* `value` */
    EXPR_LANE,
    EXPR_WARP,
    EXPR_BLOCK,
    EXPR_TRIP,  /* of the repeat at depth `value` */
    EXPR_NOISE, /* random bits, fixed by `value`, the thread and the trips in `repeats` */
    EXPR_TABLE, /* table[left], of `value` entries */
    EXPR_HASH,  /* random bits, fixed by `left` and `right` alone */
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_REMAINDER,
    EXPR_SHIFT_LEFT,
    EXPR_SHIFT_RIGHT,
    EXPR_BIT_AND,
    EXPR_BIT_OR,
    EXPR_BIT_XOR,
    EXPR_LESS,
    EXPR_AT_MOST,
    EXPR_GREATER,
    EXPR_AT_LEAST,
    EXPR_EQUAL,
    EXPR_UNEQUAL,
    EXPR_AND,
    EXPR_OR,
    EXPR_MIN,
    EXPR_MAX,
} ExprOp;

typedef struct Expr Expr;
struct Expr {
    uint8_t op;       /* ExprOp */
    uint16_t size;    /* nodes that one evaluation visits */
    uint32_t repeats; /* bit d is set when it depends on the trip of the repeat at depth d */
    int64_t value;
    const Expr *left;
    union {
        const Expr *right;
        const int64_t *table;
    };
};

/* Where a warp stands. */
typedef struct {
    uint64_t block;
    unsigned warp;
    uint64_t trips[MAX_NESTING];
} Position;

/* Lane i has base + i * stride, unless the values are `listed`. */
typedef struct {
    bool listed;
    uint64_t base, stride;
    uint64_t values[WARP_SIZE];
} Lanes;

static inline int64_t lane_value(const Lanes *lanes, unsigned lane)
{
    return (int64_t)(lanes->listed ? lanes->values[lane] : lanes->base + lane * lanes->stride);
}

/* Applies a binary operator. False for a division by zero. */
bool expr_apply(ExprOp op, int64_t left, int64_t right, int64_t *result);

/* NULL, or what went wrong in one of the lanes of `mask`. */
const char *expr_evaluate(const Expr *expr, const Position *position, uint32_t mask, Lanes *result);
