/* mbarriers, the cluster's barrier and setmaxnreg. What they do to a CTA is in run/mbarrier.c and
 * run/phases.c. */
#include "exec/ops/memory.h"
#include "exec/run/phases.h"

/* An mbarrier's 64 bits hold counts as their differences from this: that of each phase from bit 1, and the
 * pending one from bit 43. The top bit is the parity. */
enum { COUNT_BASE = 1 << 20, COUNT_SHIFT = 1, PENDING_SHIFT = 43, PARITY_SHIFT = 63, MBARRIER_OPERAND = 2 };

static void initialise(Operands *x)
{
    EACH_LANE_IN (x->mask)
        mbarrier_init(x, shared_address(x, lane),
                      COUNT_BASE - (x->in[MBARRIER_OPERAND][lane] >> COUNT_SHIFT & (COUNT_BASE - 1)),
                      wide_lane(x->in[MBARRIER_OPERAND], lane) >> PARITY_SHIFT);
}

/* Other stores may stand among those that make mbarriers, but hardly hold the same count in both places. */
static void initialise_stored(Operands *x)
{
    Operands making = *x;
    EACH_LANE_IN (x->mask) {
        uint64_t bits = wide_lane(x->in[MBARRIER_OPERAND], lane),
                 count = bits >> COUNT_SHIFT & (COUNT_BASE - 1);
        if (!count || bits != (count << COUNT_SHIFT | count << PENDING_SHIFT)) making.mask &= ~LANE_BIT[lane];
    }
    initialise(&making);
}

static void invalidate(Operands *x)
{
    EACH_LANE_IN (x->mask) mbarrier_invalidate(x, shared_address(x, lane));
}

/* As the modifiers A1T0, ART0, A0TR, A0TX and A0T1 have it: the arrivals and the transaction bytes are none,
 * one, or the register's, and X takes those off. Without any, it is arrive.expect_tx. */
typedef enum {
    ARRIVE_ONCE,
    ARRIVE_OFTEN,
    EXPECT_BYTES,
    DELIVER_BYTES,
    EXPECT_COPIES,
    ARRIVE_EXPECTING,
    DELIVER_COPIES,
    ARRIVE_AFTER_COPIES,
} ArrivalForm;

/* The warp's cp.async copies count as one byte. */
static MbarrierUpdate update_of(ArrivalForm arrival, uint32_t operand)
{
    switch (arrival) {
    case ARRIVE_ONCE: return (MbarrierUpdate){.arrivals = 1};
    case ARRIVE_OFTEN: return (MbarrierUpdate){.arrivals = operand};
    case EXPECT_BYTES: return (MbarrierUpdate){.expected = operand};
    case DELIVER_BYTES: return (MbarrierUpdate){.delivered = operand};
    case EXPECT_COPIES: return (MbarrierUpdate){.expected = 1};
    case ARRIVE_EXPECTING: return (MbarrierUpdate){.expected = operand, .arrivals = 1};
    case DELIVER_COPIES: return (MbarrierUpdate){.delivered = 1};
    default: return (MbarrierUpdate){.expected = 1, .delivered = 1, .arrivals = 1};
    }
}

/* With Options.high, the state has the pending count, from which the code works out each lane's by a mask in
 * the lower word. That count depends on the order of the warps, so it is left out where nobody may read it.
 */
static uint64_t state_of(const Operands *x, const Mbarrier *barrier)
{
    uint64_t pending = (uint64_t)((COUNT_BASE - barrier->pending) % COUNT_BASE) << PENDING_SHIFT;
    return (uint64_t)mbarrier_parity(barrier) << 63 | (x->op->options.high ? pending | ALL_LANES : 0);
}

/* Options.mode is an ArrivalForm, Options.wrap says that it drops out, and Options.is_extended that it may
 * reach another CTA. Neighbouring lanes that do the same to one phase make one update. */
static void arrive(Operands *x)
{
    const Options *o = &x->op->options;
    const CtaRun *run = x->warp->run;
    for (uint32_t left = x->mask; left && !run->failed;) {
        unsigned first = first_lane(left);
        uint32_t address = shared_address(x, first), operand = x->in[MBARRIER_OPERAND][first], lanes = 0;
        MbarrierUpdate each = update_of(o->mode, operand), all = {.address = address, .drops = o->wrap};
        if (!o->is_extended) all.address = own_shared_address(run, address);
        const Mbarrier *own = all.address >> RANK_SHIFT == run->rank ? mbarrier_find(x, address) : NULL;
        EACH_LANE_IN (left) {
            if (shared_address(x, lane) != address || x->in[MBARRIER_OPERAND][lane] != operand ||
                (lanes && (!own || all.arrivals + each.arrivals > own->pending)))
                break;
            lanes |= LANE_BIT[lane];
            all.arrivals += each.arrivals, all.expected += each.expected, all.delivered += each.delivered;
            if (own && x->op->width) set_wide_lane(x->out, lane, state_of(x, own));
        }
        if (!run->failed) mbarrier_update(x, all);
        left &= ~lanes;
    }
}

static bool bind_mbarrier(Decoder *decoder, unsigned data_count, Compute *compute)
{
    Operation *op = decoder->op;
    op->compute = compute;
    IGNORE_MODIFIERS(decoder, MOD_TRANS64);
    if (!bind_memory(decoder, data_count)) return false;
    op->effect = EFFECT_SYNC;
    return true;
}

static bool decode_mbarrier(Decoder *decoder)
{
    Options *options = decoder->options;
    if (take_modifier(decoder, MOD_EXCH)) return bind_mbarrier(decoder, 1, initialise) && !decoder->op->width;
    if (take_modifier(decoder, MOD_CCTL) && take_modifier(decoder, MOD_IVALL))
        return become_move(decoder, constant_source(decoder, 0));
    if (has_modifier(decoder->inst, MOD_CCTL))
        return take_modifier(decoder, MOD_IV) && bind_mbarrier(decoder, 0, invalidate);
    options->mode =
        choose_modifier(decoder, ONE_OF(MOD_A1T0, MOD_ART0, MOD_A0TR, MOD_A0TX, MOD_A0T1), ARRIVE_EXPECTING);
    options->wrap = take_modifier(decoder, MOD_OPTOUT);
    options->high = take_modifier(decoder, MOD_TMASK);
    options->is_extended = take_modifier(decoder, MOD_RED);
    return take_modifier(decoder, MOD_ARRIVE) && bind_mbarrier(decoder, 1, arrive);
}

static bool may_make_mbarriers(const Decoder *decoder)
{
    const Program *program = decoder->code->program;
    const Inst *inst = decoder->inst;
    if (!decoder->code->has_pipelines || inst->role != ROLE_PROGRAM ||
        inst_access_bytes(inst) != sizeof(uint64_t))
        return false;
    for (; inst < program->insts + program->inst_count && !(op_info(inst->op)->flags & OPF_ENDS_BLOCK);
         inst++)
        if (inst_reloads_mbarriers(inst)) return true;
    return false;
}

static bool decode_shared_store(Decoder *decoder)
{
    if (!decode_store(decoder)) return false;
    if (!may_make_mbarriers(decoder)) return true;
    Operation making = *decoder->op;
    making.compute = initialise_stored;
    making.effect = EFFECT_SYNC;
    making.stores = 0;
    *decoder_next_operation(decoder) = making;
    return true;
}

/* cp.async.mbarrier.arrive */
static bool decode_arrive_after_copies(Decoder *decoder)
{
    decoder->options->mode = DELIVER_COPIES + choose_modifier(decoder, ONE_OF(MOD_TRANSCNT, MOD_ARVCNT), 2);
    return decoder->options->mode <= ARRIVE_AFTER_COPIES && take_modifier(decoder, MOD_LDGSTSBAR) &&
           bind_mbarrier(decoder, 0, arrive);
}

static bool become_ending(Decoder *decoder, Ending ending)
{
    decoder->op->effect = EFFECT_ENDING;
    decoder->options->mode = ending;
    return true;
}

static bool decode_wait(Decoder *decoder)
{
    take_modifier(decoder, MOD_TRYWAIT);
    return bind_mbarrier(decoder, 1, NULL) && become_ending(decoder, ENDING_AWAIT_PHASE);
}

static bool decode_cluster_barrier(Decoder *decoder)
{
    return become_ending(decoder,
                         decoder->inst->op == OP_UCGABAR_ARV ? ENDING_CLUSTER_ARRIVE : ENDING_CLUSTER_WAIT);
}

/* A request for registers is granted at once, as the engine makes it wait for them. */
static bool decode_resize(Decoder *decoder)
{
    IGNORE_MODIFIERS(decoder, MOD_DEALLOC, MOD_TRY_ALLOC, MOD_CTAPOOL);
    return bind_some(decoder, AS_INTEGER, 1, 1) && become_ending(decoder, ENDING_RESIZE);
}

/* The address of st.async and red.async is a pair: that of the data, then that of the mbarrier. */
static void deliver_stored(Operands *x)
{
    EACH_LANE_IN (x->mask)
        if (!x->warp->run->failed)
            mbarrier_update(x, (MbarrierUpdate){x->in[0][lane], .delivered = inst_access_bytes(x->op->inst)});
}

static bool decode_remote_store(Decoder *decoder)
{
    const Inst *inst = decoder->inst;
    if (!(inst->op == OP_STAS ? decode_store(decoder) : decode_atomic(decoder)) ||
        inst->operands[0].kind != OPERAND_ADDRESS || inst->operands[0].width != 2 ||
        inst->operands[0].reg == REG_NONE || inst->operands[0].ureg != NO_UREG)
        return false;
    Operation *op = decoder_next_operation(decoder);
    op->effect = EFFECT_SYNC;
    op->compute = deliver_stored;
    op->sources[op->source_count++] = row_source(inst->operands[0].reg + 1, 1);
    return true;
}

const Semantics SYNC_SEMANTICS[] = {
    {OP_STS, decode_shared_store},
    {OP_SYNCS, decode_mbarrier},
    {OP_SYNCS_PHASECHK, decode_wait},
    {OP_ARRIVES, decode_arrive_after_copies},
    {OP_UCGABAR_ARV, decode_cluster_barrier},
    {OP_UCGABAR_WAIT, decode_cluster_barrier},
    {OP_USETMAXREG, decode_resize},
    {OP_STAS, decode_remote_store},
    {OP_REDAS, decode_remote_store},
    {0},
};
