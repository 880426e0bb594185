#include "support/hopper_rig.h"

#include "exec/run/run.h"

static void apply(Replay *replay, unsigned warp, Sync sync)
{
    if (sync.kind == SYNC_SLEEP) return;
    ReplayedObject *object = &replay->objects[sync.object];
    replay->remote_records += sync.remote;
    if (sync.kind == SYNC_WAIT) object->awaited[warp] += sync.amount;
    if (sync.kind == SYNC_EXPECT) object->bytes_due += sync.amount;
    if (sync.kind == SYNC_DELIVER) object->bytes_due -= sync.amount;
    if (sync.kind == SYNC_ARRIVE) object->arrived += 1 + sync.more_arrivals, object->needed = sync.amount;
    assert_true(object->arrived <= object->needed);
    if (object->arrived && object->arrived == object->needed && !object->bytes_due)
        object->arrived = 0, object->phases++;
}

static void keep_accesses(Replay *replay, const Trace *trace, const Visit *visit)
{
    const BasicBlock *block = &trace->program->blocks[visit->block];
    for (const Inst *inst = trace->program->insts + block->first, *end = inst + block->count; inst < end;
         inst++) {
        const Access *access = inst->access == ACCESS_NONE ? NULL : &visit->accesses[inst->access];
        if (!access || replay->access_count == MAX_KEPT ||
            !(access->remote || inst_class(inst) == CLASS_BULK || inst_class(inst) == CLASS_TEXTURE))
            continue;
        uint64_t base = access->space == SPACE_GLOBAL ? trace->regions->base : 0;
        replay->kept[replay->access_count].access = *access;
        if (access->box) replay->kept[replay->access_count].box = *access->box;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            replay->kept[replay->access_count].offsets[lane] = access_address(access, lane) - base;
        replay->access_count++;
    }
}

static bool is_held(const Replay *replay, unsigned warp)
{
    for (unsigned i = 0; i < SYNC_OBJECTS; i++)
        if (replay->objects[i].awaited[warp] > replay->objects[i].phases) return true;
    return false;
}

/* The warps take turns of one visit. Listings start with a BAR after their mbarriers' initialising, which has
 * no record, so BARs need no replaying. */
Replay *replay_block(ExecRig *rig, uint64_t block, uint32_t max_trips)
{
    if (!rig->executor)
        rig->executor = executor_new(&rig->program, &rig->launch, &rig->arguments, &rig->diag);
    assert_ok(rig->executor, &rig->diag);
    Trace trace = executor_trace(rig->executor);
    CtaStream *stream = trace.paths->open(trace.paths, block, keep_trips(max_trips), &rig->diag);
    Replay *replay = ARENA_NEW(&rig->program.arena, Replay, 1);
    for (uint32_t live = (1U << launch_warps_per_cta(&rig->launch)) - 1; live;) {
        bool ran = false;
        for (unsigned warp = 0; live >> warp; warp++) {
            if (!(live >> warp & 1) || is_held(replay, warp)) continue;
            Visit visit;
            Step step = stream->next(stream, warp, &visit, &rig->diag);
            assert_ok(step != STEP_ERROR, &rig->diag);
            ran = true;
            if (step == STEP_END) {
                live &= ~(1U << warp);
                continue;
            }
            replay->visits++;
            replay->insts += visit.weight * rig->program.blocks[visit.block].count;
            keep_accesses(replay, &trace, &visit);
            for (uint32_t i = 0; i < visit.sync_count; i++) {
                apply(replay, warp, visit.syncs[i]);
                if (visit.syncs[i].kind == SYNC_WAIT) replay->waits += visit.weight;
            }
        }
        assert_true(ran);
    }
    stream->close(stream);
    for (unsigned i = 0; i < SYNC_OBJECTS; i++) assert_int_equal(replay->objects[i].bytes_due, 0);
    return replay;
}

bool assumes(const ExecRig *rig, const char *kind)
{
    for (size_t i = 0; i < rig->diag.assumptions.count; i++)
        if (strcmp(rig->diag.assumptions.items[i].kind, kind) == 0) return true;
    return false;
}

void load_storing(ExecRig *rig, const char *code, unsigned out, unsigned blocks, unsigned threads,
                  const char *arguments)
{
    char *listing = xformat(START "%s S2R R2, SR_CTAID.X; LDC R3, c[0x0][0x0]; IMAD R2, R2, R3, R0;"
                                  "ULDC.64 UR16, c[0x0][0x%x]; IMAD.WIDE.U32 R2, R2, 0x4, UR16;"
                                  "STG.E [R2.64], R4; EXIT;",
                            code, out);
    exec_rig_load(rig, listing, blocks, threads, arguments);
    free(listing);
}
