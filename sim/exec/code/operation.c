#include "exec/code/code.h"

const uint32_t ZERO_ROWS[MAX_WIDTH * WARP_SIZE];

ALWAYS_INLINE void change_sources(Operands *x, uint32_t changed[][2 * WARP_SIZE])
{
    for (unsigned i = 0; i < x->op->source_count; i++) {
        const Source *source = &x->op->sources[i];
        if (!source->is_changed) continue;
        const Change change = source->change;
        if (change.first_row) memcpy(changed[i], x->in[i], ROW_BYTES);
        for (size_t row = change.first_row; row < source->width; row++) {
            const uint32_t *from = x->in[i] + row * WARP_SIZE;
            uint32_t *to = changed[i] + row * WARP_SIZE;
            if (change.shift || change.spread != 1)
                EACH_LANE to[lane] = change_apply(change, from[lane]);
            else
                EACH_LANE to[lane] = ((from[lane] & change.keep) ^ change.flip) + change.add;
        }
        x->in[i] = changed[i];
    }
}

VECTORISED void operation_compute_changed(Operands *x)
{
    uint32_t changed[MAX_SOURCES][2 * WARP_SIZE];
    const uint32_t *sources[MAX_SOURCES];
    memcpy(sources, x->in, sizeof sources);
    change_sources(x, changed);
    x->op->compute(x);
    memcpy(x->in, sources, sizeof sources);
}

void operation_summarise(Operation *op)
{
    for (unsigned i = 0; i < op->source_count; i++) op->has_changes |= op->sources[i].is_changed;
    for (unsigned i = 0; i < op->test_count; i++) op->predicates_read |= 1 << op->tests[i].index;
    for (unsigned i = 0; i < op->flag_count; i++) op->predicates_written |= 1 << op->flags[i];
    op->predicates_read &= ~(1 << TRUE_PREDICATE);
    op->predicates_written &= ~(1 << TRUE_PREDICATE | 1 << DISCARDED_PREDICATE);
}
