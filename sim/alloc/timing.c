#include "alloc/timing.h"

#include <math.h>
#include <string.h>

static Timing make_timing(IssueLane lane, double interval, double latency, bool fixed)
{
    /* No stall count can hold a longer wait than a byte does. */
    return (Timing){(uint32_t)lround(latency), (uint32_t)lround(interval), lane,
                    fixed && latency < UINT8_MAX};
}

static double memory_latency(const Machine *machine, const Inst *inst)
{
    switch (op_info(inst->op)->space) {
    case SPACE_SHARED: return machine->shared_latency;
    case SPACE_LOCAL: return machine->l1_local_latency;
    default: return machine->l2_latency;
    }
}

/* The model prices the 16x8x16 product; a smaller one saves the passes that it leaves out. */
static Timing tensor_timing(const Machine *machine, const Inst *inst)
{
    enum { PRICED_BITS = 16 * 16 * 16 };
    MmaShape shape = inst_mma_shape(inst);
    double work = MIN(1.0, (double)shape.m * shape.k * shape.input_bits / PRICED_BITS);
    return make_timing(LANE_TENSOR, machine->interval_tensor * work,
                       machine->latency_tensor * (1 + 2 * work) / 3, true);
}

Timing timing_of(const Machine *m, const Inst *inst)
{
    /* An instruction that the compiler gave a scoreboard has no fixed latency, whatever its class. */
    bool fixed = inst->control.write_barrier == NO_SCOREBOARD;
    switch (inst_class(inst)) {
    case CLASS_FP32: return make_timing(LANE_FMA, m->interval_fp32, m->latency_fp32, fixed);
    case CLASS_ALU: return make_timing(LANE_ALU, m->interval_alu, m->latency_alu, fixed);
    case CLASS_IMAD: return make_timing(LANE_FMA, m->interval_imad, m->latency_imad, fixed);
    case CLASS_IMAD_WIDE: return make_timing(LANE_FMA, m->interval_imad_wide, m->latency_imad, fixed);
    case CLASS_FP16:
        return make_timing(inst_has(inst, "MMA") ? LANE_FP64 : LANE_FMA, m->interval_fp16, m->latency_fp16,
                           fixed);
    case CLASS_FP64:
        return make_timing(LANE_FP64, m->interval_fp64, m->latency_fp64,
                           fixed && m->interval_fp64 <= MAX_STALL);
    case CLASS_TENSOR: {
        Timing timing = tensor_timing(m, inst);
        timing.fixed &= fixed;
        return timing;
    }
    case CLASS_UNIFORM: return make_timing(LANE_UNIFORM, m->interval_uniform, m->latency_uniform, fixed);
    case CLASS_SFU: return make_timing(LANE_SFU, m->interval_sfu, m->latency_sfu, false);
    case CLASS_CONVERT: return make_timing(LANE_SFU, m->interval_convert, m->latency_convert, false);
    case CLASS_SPECIAL: return make_timing(LANE_NONE, 1, m->latency_special, false);
    case CLASS_SHUFFLE: return make_timing(LANE_MEMORY, 2 * m->lsu_interval, m->latency_shuffle, false);
    case CLASS_CONSTANT: return make_timing(LANE_NONE, 1, m->latency_constant, false);
    case CLASS_MEMORY: return make_timing(LANE_MEMORY, 2 * m->lsu_interval, memory_latency(m, inst), false);
    default: return make_timing(LANE_NONE, 1, 1, true);
    }
}

bool reads_clock(const Inst *inst)
{
    for (unsigned i = inst->dst_count; i < inst->operand_count; i++) {
        const Operand *source = &inst->operands[i];
        if (source->kind == OPERAND_SPECIAL &&
            (strstr(source->name, "CLOCK") || strstr(source->name, "TIMER")))
            return true;
    }
    return false;
}
