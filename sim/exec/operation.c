#include "exec/operation.h"

const uint32_t ZERO_ROWS[MAX_WIDTH * WARP_SIZE];

VECTORISED static void change_sources(Operands *x, uint32_t changed[][2 * WARP_SIZE])
{
    for (unsigned i = 0; i < x->op->source_count; i++) {
        const Source *source = &x->op->sources[i];
        if (!source->is_changed) continue;
        const Change change = source->change;
        if (change.first_row) memcpy(changed[i], x->in[i], ROW_BYTES);
        for (size_t row = change.first_row; row < source->width; row++) {
            const uint32_t *from = x->in[i] + row * WARP_SIZE;
            uint32_t *to = changed[i] + row * WARP_SIZE;
            EACH_LANE to[lane] = change_apply(change, from[lane]);
        }
        x->in[i] = changed[i];
    }
}

void operation_compute_changed(Operands *x)
{
    uint32_t changed[MAX_SOURCES][2 * WARP_SIZE];
    Operands copy = *x;
    change_sources(&copy, changed);
    x->op->compute(&copy);
    memcpy(x->flag, copy.flag, sizeof x->flag);
}
