/* Carries out a warp's operations. It is inlined in the loops that give a warp its turn. */
#pragma once

#include "exec/run/phases.h"

ALWAYS_INLINE uint32_t test_lanes(const Warp *warp, Test test)
{
    return warp->predicates[test.index] ^ all_or_none(test.negated);
}

ALWAYS_INLINE const uint32_t *source_rows(const Warp *warp, const Source *source)
{
    return source->constant ? source->constant : warp->rows + (size_t)source->row * WARP_SIZE;
}

ALWAYS_INLINE void gather(const Warp *warp, const Operation *op, Operands *x)
{
    x->op = op;
    x->in[0] = source_rows(warp, &op->sources[0]);
    x->in[1] = source_rows(warp, &op->sources[1]);
    x->in[2] = source_rows(warp, &op->sources[2]);
    x->in[3] = op->source_count > 3 ? source_rows(warp, &op->sources[3]) : ZERO_ROWS;
    x->test[0] = test_lanes(warp, op->tests[0]);
    if (op->test_count < 2) return;
    x->test[1] = test_lanes(warp, op->tests[1]);
    x->test[2] = test_lanes(warp, op->tests[2]);
}

ALWAYS_INLINE void perform(Warp *warp, Operands *x, uint32_t *scratch)
{
    const Operation *op = x->op;
    uint32_t *rows = warp->rows + (size_t)op->row * WARP_SIZE, kept = op->is_uniform ? ALL_LANES : x->mask;
    bool is_in_place = op->width && op->effect == EFFECT_NONE && !(warp->alive & ~kept);
    x->out = is_in_place ? rows : scratch;
    operation_compute(x);
    for (size_t start = 0; !is_in_place && start < (size_t)op->width * WARP_SIZE; start += WARP_SIZE)
        EACH_LANE rows[start + lane] =
            blend(all_or_none(has_lane(kept, lane)), scratch[start + lane], rows[start + lane]);
    for (unsigned i = 0; i < op->flag_count; i++) {
        uint32_t flag = op->is_uniform && op->flags[i] >= FIRST_UNIFORM_PREDICATE
                            ? all_or_none(x->flag[i] & x->mask)
                            : x->flag[i];
        uint32_t *predicate = &warp->predicates[op->flags[i]];
        *predicate = op->flags[i] >= FIRST_UNIFORM_PREDICATE ? flag : blend(x->mask, flag, *predicate);
    }
}

static inline const Inst *next_inst(const Warp *warp)
{
    const Program *program = warp->run->code->program;
    return &program->insts[warp->block < program->block_count ? program->blocks[warp->block].first
                                                              : program->inst_count - 1];
}

/* False when the warp cannot go on with the lanes that it has. */
ALWAYS_INLINE bool can_enter_block(Warp *warp)
{
    const Plan *plan = warp->run->plan;
    if (!warp->active) warp_choose_group(warp);
    if (!warp->active) return false;
    if (warp->block >= plan->code->program->block_count) {
        warp_fail(warp, next_inst(warp), "is the last instruction, and the warp runs past it");
        return false;
    }
    if (plan->code->blocks[warp->block].gathers_warpgroup && !plan->runs_warps_alone)
        phases_gather_warpgroup(warp);
    if (warp->awaited.count && !phases_are_complete(warp)) {
        warp->state = WARP_AWAITS_PHASE;
        return false;
    }
    return true;
}
