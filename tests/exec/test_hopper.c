/* mbarriers, bulk copies, clusters, wgmma and textures. Each stream is also replayed by its records alone, as
 * the engine does, so that a wait that nothing ends, or a phase that is left open, fails the test. */
#include "exec/run/run.h"
#include "support/exec_rig.h"

enum { MAX_TRIPS = 16, MAX_KEPT = 8 };

typedef struct {
    uint32_t arrived, needed, phases, awaited[MAX_CTA_WARPS];
    int64_t bytes_due;
} ReplayedObject;

typedef struct {
    double insts, waits; /* by weight */
    uint64_t visits, remote_records;
    ReplayedObject objects[SYNC_OBJECTS];
    unsigned access_count; /* the first ones, of bulk copies, textures and other CTAs' memory */
    struct {
        Access access;
        Box box;
        uint64_t offsets[WARP_SIZE]; /* in the first buffer */
    } kept[MAX_KEPT];
} Replay;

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
static Replay *replay_block(ExecRig *rig, uint64_t block, uint32_t max_trips)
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

static bool assumes(const ExecRig *rig, const char *kind)
{
    for (size_t i = 0; i < rig->diag.assumptions.count; i++)
        if (strcmp(rig->diag.assumptions.items[i].kind, kind) == 0) return true;
    return false;
}

/* R0 is the thread, and UR20 the start of the CTA's own shared memory. */
#define START "S2R R0, SR_TID.X; S2UR UR20, SR_CgaCtaId; USHF.L.U32 UR20, UR20, 0x18, URZ;"
#define INIT(offset, count) INIT_TO(offset, count)
#define INIT_TO(offset, count)                                                                               \
    "UMOV UR4, " #count "; UIADD3 UR4, -UR4, 0x100000, URZ; USHF.L.U32 UR5, UR4, 0xb, URZ;"                  \
    "USHF.L.U32 UR4, UR4, 0x1, URZ; SYNCS.EXCH.64 URZ, [UR20+" #offset "], UR4;"
#define IN_WARP_0(code) "ISETP.GE.AND P0, PT, R0, 0x20, PT; @P0 BRA `(ready);" code "ready: BAR.SYNC 0x0;"
#define ONLY_THREAD(thread) "ISETP.NE.AND P6, PT, R0, " #thread ", PT; @P6 EXIT;"
#define WAIT(label, address, parity)                                                                         \
    label ": SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [" address "], " parity "; @!P0 BRA `(" label ");"
/* A map is aligned, so padding comes before it. */
#define PAD "struct:pad:48 "
#define FIRST_MAP "ULDC.64 UR6, c[0x0][0x198]; UIADD3 UR6, UR6, 0x30, URZ;"

/* A ring of c[0x0][0x214] stages, with "full" mbarriers from 0x400 and "empty" ones from 0x500. R4 is the
 * stage's offset and R5 has the lap's parity. Each step copies the next 16 bytes of a buffer. */
#define RING_START                                                                                           \
    START "LDC R8, c[0x0][0x210]; LDC R9, c[0x0][0x214]; IMAD.SHL.U32 R9, R9, 0x8, RZ; LDC R10, "            \
          "c[0x0][0x218];"                                                                                   \
          "ULDC.64 UR8, c[0x0][0x220]; UMOV UR12, 0x1; ISETP.GE.AND P0, PT, R0, 0x20, PT; @P0 BRA `(ready);" \
          "init:" INIT(0x400, 1) INIT(0x500, RELEASES) "UIADD3 UR20, UR20, 0x8, URZ;"                        \
                                                       "ISETP.GT.AND P0, PT, R9, UR20, PT; @P0 BRA "         \
                                                       "`(init); ready: BAR.SYNC 0x0; UMOV UR20, URZ;"
#define ADVANCE                                                                                              \
    "IADD3 R4, R4, 0x8, RZ; ISETP.EQ.AND P1, PT, R4, R9, PT; SEL R4, RZ, R4, P1;"                            \
    "@P1 LOP3.LUT R5, R5, 0x80000000, RZ, 0x3c, !PT;"
#define PRODUCE(label)                                                                                       \
    "LOP3.LUT R6, R5, 0x80000000, RZ, 0x3c, !PT;" WAIT(                                                      \
        label, "R4+0x500",                                                                                   \
        "R6") "MOV R7, 0x10; SYNCS.ARRIVE.TRANS64 RZ, [R4+0x400], R7; R2UR UR11, R4; UIADD3 UR11, UR11, "    \
              "0x400, URZ;"                                                                                  \
              "UMOV UR10, 0x800; UBLKCP.S.G [UR10], [UR8], UR12; UIADD3.64 UR8, UR8, 0x10, URZ;" ADVANCE
#define CONSUME(label) WAIT(label, "R4+0x400", "R5") "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [R4+0x500], RZ;" ADVANCE
/* Runs `body` for R8 steps, `by` at a time; and that for R10 tiles. */
#define STEPS(label, by, body)                                                                               \
    "MOV R2, RZ;" label ": NOP;" body "IADD3 R2, R2, " #by                                                   \
    ", RZ; ISETP.LT.AND P2, PT, R2, R8, PT; @P2 BRA `(" label ");"
#define TILES(label, body)                                                                                   \
    label ": NOP;" body "IADD3 R3, R3, 0x1, RZ; ISETP.LT.AND P3, PT, R3, R10, PT; @P3 BRA `(" label ");"
#define ROLES(producer, consumer)                                                                            \
    RING_START "ISETP.GE.AND P0, PT, R0, 0x20, PT; @P0 BRA `(consumer);" ONLY_THREAD(0) producer             \
        "EXIT; consumer: NOP;" consumer "EXIT;"

static void load_ring(ExecRig *rig, const char *listing, unsigned steps, unsigned stages, unsigned tiles)
{
    char *arguments = xformat("i32:%u i32:%u i32:%u buf:u8:100000000000", steps, stages, tiles);
    exec_rig_load(rig, listing, 1, 96, arguments);
    free(arguments);
}

/* Returns the share of the visits that the shortened stream has. */
static double check_ring(const char *listing, unsigned steps, unsigned stages, unsigned tiles)
{
    ExecRig rig;
    load_ring(&rig, listing, steps, stages, tiles);
    const Replay *whole = replay_block(&rig, 0, 0), *shortened = replay_block(&rig, 0, MAX_TRIPS);
    assert_true(shortened->insts == whole->insts && exec_rig_count(&rig, 0) == whole->insts);
    assert_true(shortened->waits == whole->waits);
    assert_int_equal(rig.diag.assumptions.count, 0);
    double share = (double)shortened->visits / (double)whole->visits;
    exec_rig_free(&rig);
    return share;
}

static void check_pipeline(const char *listing, unsigned tiles)
{
    for (unsigned stages = 1; stages <= 7; stages += 1 + stages / 4)
        for (unsigned steps = 4; steps < 100; steps += 4 + steps / 16 * 4)
            check_ring(listing, steps, stages, tiles);
    assert_true(check_ring(listing, 1000, 5, tiles) < 0.15);
    /* Executing these trips would pass the budget. */
    ExecRig rig;
    load_ring(&rig, listing, 10000000, 4, tiles);
    const Replay *replay = replay_block(&rig, 0, MAX_TRIPS);
    assert_true(replay->insts > EXECUTOR_CTA_BUDGET && replay->visits < 20000);
    exec_rig_free(&rig);
}

#define RELEASES 64
static void a_producer_and_its_consumers_skip_together(void **state)
{
    (void)state;
    static const char PLAIN[] =
        ROLES(TILES("pt", STEPS("ps", 1, PRODUCE("p"))), TILES("ct", STEPS("cs", 1, CONSUME("c"))));
    check_pipeline(PLAIN, 1);
    check_pipeline(PLAIN, 3);
    assert_true(check_ring(PLAIN, 6, 4, 500) < 0.1);

    ExecRig rig;
    load_ring(&rig, PLAIN, 10, 4, 1);
    const Replay *replay = replay_block(&rig, 0, 0);
    assert_true(replay->waits == 2 * 10 + (10 - 4)); /* the producer's first lap finds the stages free */
    exec_rig_free(&rig);
}

static void loops_that_were_unrolled_differently_skip_together(void **state)
{
    (void)state;
    check_pipeline(ROLES(STEPS("ps", 4, PRODUCE("p0") PRODUCE("p1") PRODUCE("p2") PRODUCE("p3")),
                         CONSUME("first") "IADD3 R8, R8, -0x1, RZ;" STEPS("cs", 1, CONSUME("c"))),
                   1);
}
#undef RELEASES

/* Only the warpgroup's first thread frees the stages, so nothing but the wgmma holds its other warps back. */
#define RELEASES 1
static void one_thread_frees_a_stage_for_its_warpgroup(void **state)
{
    (void)state;
    ExecRig rig;
    load_ring(&rig,
              RING_START "ISETP.LT.AND P0, PT, R0, 0x80, PT; @P0 BRA `(consumer);" ONLY_THREAD(0x80)
                  STEPS("ps", 1, PRODUCE("p")) "EXIT; consumer: ISETP.EQ.AND P5, PT, R0, RZ, PT;" STEPS(
                      "cs", 1,
                      WAIT("c", "R4+0x400",
                           "R5") "HGMMA.64x8x16.F32 R24, gdesc[UR16], R24, gsb0;"
                                 "@P5 SYNCS.ARRIVE.TRANS64.A1T0 RZ, [R4+0x500], RZ;" ADVANCE) "EXIT;",
              500, 2, 1);
    rig.launch.cta.x = 160;
    const Replay *whole = replay_block(&rig, 0, 0), *shortened = replay_block(&rig, 0, MAX_TRIPS);
    assert_true(whole->waits == 4 * 500 + (500 - 2) && shortened->waits == whole->waits);
    assert_true(shortened->insts == whole->insts && shortened->visits < whole->visits / 10);
    exec_rig_free(&rig);
}
#undef RELEASES

/* Each consumer takes every other tile, so it skips the phases of the tiles between. Two more mbarriers
 * keep them in order. */
#define RELEASES 32
static void consumers_that_take_turns_skip_with_the_producer(void **state)
{
    (void)state;
    static const char TURNS[] = ROLES(
        "IMAD.SHL.U32 R10, R10, 0x2, RZ;" TILES("pt", STEPS("ps", 1, PRODUCE("p"))),
        "ISETP.GE.AND P4, PT, R0, 0x40, PT; SEL R12, RZ, 0x8, !P4; LOP3.LUT R13, R12, 0x8, RZ, 0x3c, !PT;"
        "SEL R14, RZ, 0x80000000, P4; @!P4 BRA `(ct);" STEPS("lead", 1, ADVANCE) TILES(
            "ct",
            WAIT("turn", "R12+0x600", "R14") "LOP3.LUT R14, R14, 0x80000000, RZ, 0x3c, !PT;" STEPS(
                "cs", 1, CONSUME("c")) "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [R13+0x600], RZ;" STEPS("pass", 1,
                                                                                              ADVANCE)));
    char *listing =
        xformat("S2R R0, SR_TID.X; ISETP.GE.AND P0, PT, R0, 0x20, PT; @P0 BRA `(begin);" INIT(0x600, 32)
                    INIT(0x608, 32) "begin: %s",
                TURNS);
    for (unsigned steps = 3; steps < 100; steps += 1 + steps / 2) check_ring(listing, steps, 3, 3);
    assert_true(check_ring(listing, 600, 3, 2) < 0.2);
    assert_true(check_ring(listing, 4, 2, 300) < 0.2);
    free(listing);
}
#undef RELEASES

/* As cuda::barrier does it: the state says which phase to wait for, and the retries read the clock. */
static void a_wait_on_a_state_is_one_try(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(&rig,
                  START IN_WARP_0(INIT(0x400, 64)) "LDC R8, c[0x0][0x210];" STEPS(
                      "top", 1,
                      "SYNCS.ARRIVE.TRANS64.A1T0 R4, [UR20+0x400], RZ; CS2R R6, SR_GLOBALTIMERLO;"
                      "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR20+0x400], R5; @P0 BRA `(done);"
                      "again: BSSY B0, `(join);"
                      "CS2R R10, SR_GLOBALTIMERLO; ISETP.GT.AND P1, PT, R10, R6, PT; @P1 BRA `(test);"
                      "NANOSLEEP R10; test: BSYNC B0;"
                      "join: SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR20+0x400], R5;"
                      "@!P0 BRA `(again); done: NOP;") "EXIT;",
                  1, 64, "i32:1001");
    const Replay *whole = replay_block(&rig, 0, 0), *shortened = replay_block(&rig, 0, MAX_TRIPS);
    assert_true(whole->waits == 2 * 1001 && shortened->waits == whole->waits &&
                shortened->insts == whole->insts);
    assert_true(shortened->visits < whole->visits / 20);
    assert_int_equal(rig.diag.assumptions.count, 0);
    exec_rig_free(&rig);
}

/* `out` is where the pointer to the results lies. */
static void load_storing(ExecRig *rig, const char *code, unsigned out, unsigned blocks, unsigned threads,
                         const char *arguments)
{
    char *listing = xformat(START "%s S2R R2, SR_CTAID.X; LDC R3, c[0x0][0x0]; IMAD R2, R2, R3, R0;"
                                  "ULDC.64 UR16, c[0x0][0x%x]; IMAD.WIDE.U32 R2, R2, 0x4, UR16;"
                                  "STG.E [R2.64], R4; EXIT;",
                            code, out);
    exec_rig_load(rig, listing, blocks, threads, arguments);
    free(listing);
}

static void lanes_of_one_warp_can_wait_for_each_other(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(
        &rig,
        INIT(0x400, 1) "ISETP.EQ.AND P1, PT, R0, RZ, PT; @P1 BRA `(give);" WAIT(
            "w", "UR20+0x400", "RZ") "LDS R4, [0x800]; BRA `(end); give: MOV R4, 0x7; STS [0x800], R4;"
                                     "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR20+0x400], RZ; end:",
        0x210, 1, 32, "buf:u32:32:zeros");
    assert_int_equal(exec_rig_results(&rig)[31], 7);
    assert_true(replay_block(&rig, 0, 0)->waits == 1);
    exec_rig_free(&rig);
}

static void a_count_waits_for_a_value_that_steers(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(
        &rig,
        START IN_WARP_0(INIT(0x400, 32)) "@P0 BRA `(give);" WAIT(
            "w", "UR20+0x400",
            "RZ") "LDS R8, [0x800];" STEPS("top", 1, "") "EXIT; give: MOV R8, 0x200;" STEPS("late", 1,
                                                                                            "STS [0x800], "
                                                                                            "R8;") "SYNCS."
                                                                                                   "ARRIVE."
                                                                                                   "TRANS64."
                                                                                                   "A1T0 RZ, "
                                                                                                   "[UR20+"
                                                                                                   "0x400], "
                                                                                                   "RZ; "
                                                                                                   "EXIT;",
        1, 64, "");
    double insts = replay_block(&rig, 0, 0)->insts;
    assert_true(insts > 0x200 * (4 + 5) && exec_rig_count(&rig, 0) == insts);
    exec_rig_free(&rig);
}

/* Two pairs of warps use one named barrier, and only an mbarrier keeps them from mixing. */
static void a_count_does_not_mix_warps_that_take_turns(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(
        &rig,
        START IN_WARP_0(
            INIT(0x400,
                 64)) "MOV R8, 0x65; LOP3.LUT P1, RZ, R0, 0x20, RZ, 0xc0, !PT;"
                      "@P1 BRA `(top);" WAIT("w", "UR20+0x400", "RZ") "top: NOP;" STEPS(
                          "trip", 1,
                          "BAR.SYNC 0x1, 0x40;") "@P1 SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR20+0x400], RZ; EXIT;",
        1, 128, "");
    double insts = replay_block(&rig, 0, 0)->insts;
    assert_true(exec_rig_count(&rig, 0) == insts && replay_block(&rig, 0, MAX_TRIPS)->insts == insts);
    exec_rig_free(&rig);
}

static void a_test_that_cannot_succeed_fails(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(
        &rig,
        INIT(0x400,
             32) "SYNCS.PHASECHK.TRANS64 P1, [UR20+0x400], RZ; SEL R5, RZ, 0x10, P1;"
                 "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR20+0x400], RZ;"
                 "SYNCS.PHASECHK.TRANS64 P2, [UR20+0x400], RZ; SEL R4, RZ, 0x1, !P2; IADD3 R4, R4, R5, RZ;",
        0x210, 1, 32, "buf:u32:32:zeros");
    assert_int_equal(exec_rig_results(&rig)[0], 0x11);
    assert_true(assumes(&rig, "polled-mbarrier"));
    exec_rig_free(&rig);
}

static void threads_drop_out_and_copies_arrive(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(
        &rig,
        START IN_WARP_0(INIT(0x400, 64)) "@!P0 BRA `(stay);"
                                         "SYNCS.ARRIVE.TRANS64.OPTOUT.A1T0 RZ, [UR20+0x400], RZ; EXIT;"
                                         "stay: ARRIVES.LDGSTSBAR.64.ARVCNT [UR20+0x400];" WAIT(
                                             "a", "UR20+0x400",
                                             "RZ") "SYNCS.ARRIVE.TRANS64.RED.A0T1 RZ, [UR20+0x400], RZ; "
                                                   "ARRIVES.LDGSTSBAR.64.TRANSCNT [UR20+0x400];"
                                                   "SYNCS.ARRIVE.TRANS64.A1T0 R4, [UR20+0x400], RZ;" WAIT(
                                                       "b", "UR20+0x400", "R5") "EXIT;",
        1, 64, "");
    assert_true(replay_block(&rig, 0, 0)->waits == 2);
    exec_rig_free(&rig);
}

static void misused_mbarriers_are_named(void **state)
{
    (void)state;
    assert_execution_fails(START INIT(0x400, 33) "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR20+0x400], RZ;" WAIT(
                               "w", "UR20+0x400", "RZ") "EXIT;",
                           32, "", "offset 1024 of shared memory lacks 1 of its 33 arrivals");
    assert_execution_fails(
        START INIT(0x400, 32) "MOV R1, 0x2; SYNCS.ARRIVE.TRANS64 RZ, [UR20+0x400], R1;" WAIT(
            "w", "UR20+0x400", "RZ") "EXIT;",
        32, "", "got 64 bytes fewer than it expects");
    assert_execution_fails(START FIRST_MAP "UTMAPF.L2.4D [UR8], [UR6]; EXIT;", 32,
                           PAD "tmap:u8:256x256x256x256:256x256x256x256", "a box of 4294967296 bytes");
    assert_execution_fails(START WAIT("w", "UR20+0x408", "RZ") "EXIT;", 32, "", "none has been initialised");
    assert_execution_fails(START INIT(0x404, 1) "EXIT;", 32, "", "misaligned");
    assert_execution_fails(
        START INIT(0x400, 1) "MOV R1, 0x2; SYNCS.ARRIVE.TRANS64.ART0 RZ, [UR20+0x400], R1; EXIT;", 32, "",
        "room for 1 and");
    assert_execution_fails(
        START INIT(0x400, 1) "MOV R1, 0x1000400; SYNCS.ARRIVE.TRANS64.RED.A1T0 RZ, [R1], RZ; EXIT;", 32, "",
        "block 1 of its cluster, which has 1; check --cluster");
    assert_execution_fails(START FIRST_MAP "UTMALDG.4D.IM2COL [UR8], [UR6], UR4; EXIT;", 32,
                           PAD "tmap:u8:16:16", "the UTMALDG.4D.IM2COL at 0x50 cannot be executed");
    assert_execution_fails(START FIRST_MAP "UTMAPF.L2.2D [UR8], [UR6]; EXIT;", 32, PAD "tmap:u8:16:16",
                           "copies 2 dimensions, but its tensor map has 1");
}

/* Loads the box at UR10 and on to 0x800, then waits for it. */
#define LOAD_BOX(rank, bytes)                                                                                \
    INIT(0x400, 1)                                                                                           \
    FIRST_MAP "UIADD3 UR8, UR20, 0x800, URZ; UIADD3 UR9, UR20, 0x400, URZ; MOV R7, " #bytes ";"              \
              "ISETP.EQ.AND P1, PT, R0, RZ, PT; @P1 SYNCS.ARRIVE.TRANS64 RZ, [UR9], R7; UTMALDG." #rank      \
              " [UR8], [UR6];" WAIT("landed", "UR9", "RZ")

static void a_box_is_clipped_and_filled(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(
        &rig, "UMOV UR10, -0x2; UMOV UR11, 0x9; UMOV UR12, 0x1;" LOAD_BOX(3D, 0x80) "LDS R4, [R0.X4+0x800];",
        0x2c0, 1, 32, PAD "tmap:u32:20x10x3:8x2x2:iota buf:u32:32:zeros");
    const uint32_t *tile = exec_rig_results(&rig);
    for (unsigned i = 0; i < 32; i++) {
        unsigned x = i % 8, y = i / 8 % 2, z = i / 16;
        assert_int_equal(tile[i], x < 2 || y ? 0 : (1 + z) * 200 + 9 * 20 + x - 2);
    }
    const Replay *replay = replay_block(&rig, 0, 0);
    assert_int_equal(replay->kept->offsets[0], 4 * (200 + 9 * 20));
    assert_memory_equal(&replay->kept->box, (&(Box){{24, 1, 2, 1, 1}, 1, {0, 0, 800}}), sizeof(Box));
    exec_rig_free(&rig);

    load_storing(
        &rig, "UMOV UR10, 0x0; UMOV UR11, 0x8; UMOV UR12, 0x1;" LOAD_BOX(3D, 0x80) "LDS R4, [R0.X4+0x800];",
        0x2c0, 1, 32, PAD "tmap:u32:8x10x3:8x2x2:strides=100x12:iota buf:u32:32:zeros");
    tile = exec_rig_results(&rig);
    for (unsigned i = 0; i < 32; i++)
        assert_int_equal(tile[i], i % 8 + (8 + i / 8 % 2) * 100 + (1 + i / 16) * 12);
    exec_rig_free(&rig);

    load_storing(&rig, "UMOV UR10, 0x40;" LOAD_BOX(1D, 0x80) "LDS R4, [R0.X4+0x800];", 0x2c0, 1, 32,
                 PAD "tmap:f32:64:32:oob=nan buf:u32:32:zeros");
    assert_int_equal(*exec_rig_results(&rig), 0x7ff77ff7);
    assert_int_equal(replay_block(&rig, 0, 0)->kept->access.mask, 0);
    exec_rig_free(&rig);
}

static void a_tile_that_steers_is_really_loaded(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(&rig,
                  START "UMOV UR10, 0x8;" LOAD_BOX(
                      1D, 0x10) "LDS R4, [0x804]; R2UR UR10, R4; UTMAPF.L2.1D [UR10], [UR6]; EXIT;",
                  1, 32, PAD "tmap:u32:64:4:iota");
    assert_int_equal(replay_block(&rig, 0, 0)->kept[1].offsets[0], 4 * 9);
    exec_rig_free(&rig);
}

static void a_swizzle_moves_the_chunks_of_each_row(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig, LOAD_BOX(2D, 0x400) "IMAD R5, R0, 0x20, RZ; LDS R4, [R5+0x800];", 0x2c0, 1, 32,
                 PAD "tmap:u32:32x8:32x8:swizzle=128:iota buf:u32:32:zeros");
    const uint32_t *tile = exec_rig_results(&rig);
    for (unsigned i = 0; i < 32; i++) assert_int_equal(tile[i], i / 4 * 32 + (i % 4 * 2 ^ i / 4) * 4);
    exec_rig_free(&rig);

    /* A row that is narrower than the swizzle still takes its whole span. */
    load_storing(&rig, LOAD_BOX(2D, 0x80) "IMAD R5, R0, 0x90, RZ; LDS R4, [R5+0x800];", 0x2c0, 1, 8,
                 PAD "tmap:u32:4x8:4x8:swizzle=128:iota buf:u32:8:zeros");
    assert_int_equal(exec_rig_results(&rig)[5], 5 * 4);
    exec_rig_free(&rig);
}

static void boxes_and_runs_are_stored_and_reduced(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(
        &rig,
        START FIRST_MAP
        "IADD3 R4, R0, 0x64, RZ; STS [R0.X4+0x800], R4; UMOV UR8, 0x800; UMOV UR9, 0x4;"
        "UMOV UR10, 0x1; UTMASTG.2D [UR8], [UR6]; UTMAREDG.2D.ADD [UR8], [UR6];"
        "ULDC.64 UR12, c[0x0][0x240]; UMOV UR14, 0x1; UBLKRED.G.S.MAX.S32 [UR12], [UR8], UR14; EXIT;",
        1, 32, PAD "tmap:i32:8x2:8x2:iota");
    const uint32_t expected[] = {100, 101, 102, 103, 4, 5, 6, 7, 8, 9, 10, 11, 200, 202, 204, 206};
    assert_memory_equal(exec_rig_results(&rig), expected, sizeof expected);
    exec_rig_free(&rig);
}

/* As ptxas compiles tensormap.replace: the kernel stores a map of its own, and fences it. */
static void a_kernel_can_make_its_own_map(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(
        &rig,
        START
        "LDC.64 R2, c[0x0][0x218]; LDC.64 R4, c[0x0][0x210]; STG.E.64 [R2.64], R4; MOV R4, 0x110;"
        "STG.E [R2.64+0x8], R4; MOV R4, 0x10; STG.E [R2.64+0xc], R4; MOV R4, 0x3f; STG.E [R2.64+0x20], R4;"
        "STG.E [R2.64+0x24], R4; MOV R4, 0x7000000; STG.E [R2.64+0x34], R4; MOV R4, 0x2;"
        "STG.E [R2.64+0x38], R4; ULDC.64 UR6, c[0x0][0x218]; UTMACCTL.IV [UR6]; UMOV UR9, 0x5;"
        "UTMAPF.L2.2D [UR8], [UR6]; EXIT;",
        1, 32, "buf:u32:4096 buf:u8:128:zeros");
    const Replay *replay = replay_block(&rig, 0, 0);
    assert_int_equal(replay->kept->offsets[0], 5 * 256);
    assert_memory_equal(&replay->kept->box, (&(Box){{32, 3, 1, 1, 1}, 1, {0, 256}}), sizeof(Box));
    exec_rig_free(&rig);
}

#define CLUSTER_SYNC "UCGABAR_ARV; UCGABAR_WAIT;"
/* R6 is the next rank of four, and R5 this CTA's. */
#define NEXT_RANK "S2R R5, SR_CgaCtaId; IADD3 R6, R5, 0x1, RZ; LOP3.LUT R6, R6, 0x3, RZ, 0xc0, !PT;"

static void blocks_of_a_cluster_share_memory(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig,
                 NEXT_RANK
                 "S2R R4, SR_CTAID.X; STS [0x800], R4;" CLUSTER_SYNC
                 "MOV R8, 0x800; PRMT R8, R6, 0x654, R8; S2R R9, SR_SWINHI; LD.E R4, [R8.64];" CLUSTER_SYNC,
                 0x210, 8, 32, "buf:u32:256:zeros");
    rig.launch.cluster = (Dim3){4, 1, 1};
    const uint32_t *seen = exec_rig_results(&rig);
    for (unsigned block = 0; block < 8; block++)
        assert_int_equal(seen[32 * block], block / 4 * 4 + (block + 1) % 4);
    const Replay *replay = replay_block(&rig, 3, 0);
    assert_true(replay->kept->access.remote == ALL_LANES && replay->kept->offsets[0] == 0x800);
    assert_int_equal(rig.diag.assumptions.count, 0);
    exec_rig_free(&rig);
}

static void an_asynchronous_store_is_mirrored(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig,
                 NEXT_RANK INIT(0x400, 32) CLUSTER_SYNC
                 "MOV R7, 0x4; SYNCS.ARRIVE.TRANS64 RZ, [UR20+0x400], R7;"
                 "LEA R8, R0, 0x800, 0x2; PRMT R8, R6, 0x654, R8; MOV R9, 0x400; PRMT R9, R6, 0x654, R9;"
                 "STAS [R8.64], R5;" WAIT("w", "UR20+0x400", "RZ") "LDS R4, [R0.X4+0x800];",
                 0x210, 4, 32, "buf:u32:128:zeros");
    rig.launch.cluster = (Dim3){4, 1, 1};
    const uint32_t *seen = exec_rig_results(&rig);
    for (unsigned block = 0; block < 4; block++) assert_int_equal(seen[32 * block + 5], (block + 3) % 4);
    const Replay *replay = replay_block(&rig, 2, 0);
    assert_true(replay->waits == 1 && replay->remote_records == WARP_SIZE && !rig.diag.assumptions.count);
    exec_rig_free(&rig);
}

/* Only the first block copies, for both. Neither block's own records would complete its phase. */
static void unlike_blocks_are_confessed(void **state)
{
    (void)state;
    for (unsigned block = 0; block < 2; block++) {
        ExecRig rig;
        load_storing(
            &rig,
            INIT(0x400, 1) CLUSTER_SYNC
            "MOV R7, 0x10; ISETP.EQ.AND P1, PT, R0, RZ, PT;"
            "UISETP.EQ.AND UP0, UPT, UR20, URZ, UPT; ULDC.64 UR6, c[0x0][0x210]; UMOV UR8, 0x800;"
            "UMOV UR9, 0x400; UMOV UR10, 0x30001; @UP0 UBLKCP.S.G.MULTICAST [UR8], [UR6], UR10;"
            "@P1 SYNCS.ARRIVE.TRANS64 RZ, [UR20+0x400], R7;" WAIT("w", "UR20+0x400", "RZ") "LDS R4, [0x80c];",
            0x218, 2, 32, "buf:u32:4:iota buf:u32:64:zeros");
        rig.launch.cluster = (Dim3){2, 1, 1};
        assert_int_equal(exec_rig_results(&rig)[32 * block], 3);
        assert_false(assumes(&rig, "unlike-cluster"));
        assert_int_equal(replay_block(&rig, block, 0)->kept->box.receivers, block ? 0 : 2);
        assert_true(assumes(&rig, "unlike-cluster"));
        exec_rig_free(&rig);
    }
}

/* Both as cuBLAS has them: the offset is of the data alone, and the wait for parity 0 ends at once. */
static void an_mbarrier_may_start_odd_and_a_store_have_an_offset(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig,
                 INIT(0x400, 32) "UMOV UR4, 0x1ffffe; UMOV UR5, 0xfffff800; SYNCS.EXCH.64 URZ, [UR20+0x408], "
                                 "UR4;" WAIT("free", "UR20+0x408",
                                             "RZ") "MOV R7, 0x4; SYNCS.ARRIVE.TRANS64 RZ, [UR20+0x400], R7; "
                                                   "LEA R8, R0, 0x700, 0x2; MOV R9, 0x400;"
                                                   "STAS [R8.64+0x100], R0;" WAIT(
                                                       "w", "UR20+0x400", "RZ") "LDS R4, [R0.X4+0x800];",
                 0x210, 1, 32, "buf:u32:32:zeros");
    assert_int_equal(exec_rig_results(&rig)[5], 5);
    assert_true(replay_block(&rig, 0, 0)->waits == 1 && !rig.diag.assumptions.count);
    exec_rig_free(&rig);
}

static void an_element_stride_matters_only_where_the_box_has_several(void **state)
{
    (void)state;
    enum { ELEMENT_STRIDES_AT = 52 };
    TensorMap map = {.rank = 2, .type = ELEMENT_F32, .extents = {64, 64}, .box = {16, 1}}, read;
    tensor_map_make_dense(&map);
    uint8_t bytes[TENSOR_MAP_BYTES];
    tensor_map_write(&map, bytes);
    bytes[ELEMENT_STRIDES_AT] = 7 << 3;
    assert_true(tensor_map_read(bytes, &read));
    bytes[ELEMENT_STRIDES_AT] = 1;
    assert_false(tensor_map_read(bytes, &read));
}

static void records_wait_for_the_visit_that_they_belong_to(void **state)
{
    (void)state;
    const Program program = {0};
    VisitQueue queue = {0};
    Visit visit;
    visits_add(&queue, (Visit){0});
    visits_add_sync(&queue, sync_make(SYNC_ARRIVE, 7, 1, ACCESS_NONE));
    assert_true(visits_take(&queue, &program, &visit) && visit.sync_count == 0);
    visits_add(&queue, (Visit){0});
    assert_true(visits_take(&queue, &program, &visit) && visit.sync_count == 1);
    assert_int_equal(visit.syncs->object, 7);
    visits_free(&queue);
}

static void a_block_knows_its_place_in_a_cluster(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(
        &rig,
        "S2R R4, SR_CTAID.X; I2FP.F32.U32 R4, R4; FMUL R4, R4, c[0x0][0x150]; F2I.U32.TRUNC.NTZ R4, R4;"
        "S2R R5, SR_CgaCtaId; IMAD R4, R4, c[0x0][0x188], R5;",
        0x210, 700, 1, "buf:u32:700:zeros");
    rig.launch.cluster = (Dim3){7, 1, 1};
    const uint32_t *numbers = exec_rig_results(&rig);
    for (unsigned block = 0; block < 700; block++) assert_int_equal(numbers[block], block);
    exec_rig_free(&rig);
}

/* Shared memory has the bytes 0 to 255 over and over. A has its cores 256 bytes apart and B 512. */
static void wgmma_reads_its_tiles_by_their_descriptors(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig,
                 "fill: IADD3 R6, R5, R0, RZ; STS.U8 [R6+0x400], R6; IADD3 R5, R5, 0x80, RZ;"
                 "ISETP.LT.AND P0, PT, R5, 0x1000, PT; @P0 BRA `(fill); BAR.SYNC 0x0;"
                 "UMOV UR4, 0x80040; UMOV UR5, 0x10; UMOV UR6, 0x80041; UMOV UR7, 0x11; MOV R43, 0x5;"
                 "IGMMA.64x40x32.S8.U8 R24, gdesc[UR4], R24, gsb0; MOV R4, R43;",
                 0x210, 1, 128, "buf:u32:128:zeros");
    const uint32_t *sums = exec_rig_results(&rig);
    for (unsigned thread = 0; thread < 128; thread++) {
        unsigned row = thread % 32 / 4, column = 33 + thread % 4 * 2;
        int sum = 5;
        for (unsigned k = 0; k < 32; k++)
            sum += (int8_t)(16 * row + k % 16 + k / 16 * 128) *
                   (uint8_t)(16 + column / 8 * 272 + column % 8 * 16 + k % 16 + k / 16 * 128);
        assert_int_equal((int32_t)sums[thread], sum);
    }
    exec_rig_free(&rig);
}

/* Sums of 32 bits take a faster way than those of 16. Elements from 4 to 7 keep both exact. */
static void both_ways_of_multiplying_halves_agree(void **state)
{
    (void)state;
    static const char *const TRANSPOSITIONS[] = {"", ".tnspA", ".tnspB", ".tnspA.tnspB"};
    static const char *const PRODUCTS[][2] = {{"F32", "MOV R4, R31;"},
                                              {"F16", "HADD2.F32 R4, -RZ, R27.H1_H1;"}};
    for (unsigned form = 0; form < 16; form++) {
        ExecRig rigs[2];
        for (unsigned way = 0; way < 2; way++) {
            char *code = xformat(
                "fill: IADD3 R6, R5, R0, RZ; IMAD R7, R6, R6, R6; IMAD R7, R7, 0x1e3779b1, RZ; SHF.R.U32.HI "
                "R7, RZ, 0x1e, R7;"
                "IMAD R7, R7, 0x100, RZ; IADD3 R7, R7, 0x4400, RZ; IADD3 R6, R6, R6, RZ; STS.U16 [R6+0x400], "
                "R7;"
                "IADD3 R5, R5, 0x80, RZ; ISETP.LT.AND P0, PT, R5, 0x1800, PT; @P0 BRA `(fill); BAR.SYNC 0x0;"
                "UMOV UR4, 0x400040; UMOV UR5, 0x%x; UMOV UR6, 0x400100; UMOV UR7, UR5;"
                "HGMMA.64x16x16.%s R24, gdesc[UR4]%s, RZ, !UPT, gsb0; %s",
                form % 4 << 30 | 0x40, PRODUCTS[way][0], TRANSPOSITIONS[form / 4], PRODUCTS[way][1]);
            load_storing(&rigs[way], code, 0x210, 1, 128, "buf:u32:128:zeros");
            rigs[way].launch.dynamic_shared_bytes = 0x4000;
            free(code);
        }
        const uint32_t *fast = exec_rig_results(&rigs[0]);
        assert_memory_equal(fast, exec_rig_results(&rigs[1]), 128 * sizeof *fast);
        assert_true(fast[0] != fast[1] || fast[0] != fast[4]);
        for (unsigned way = 0; way < 2; way++) exec_rig_free(&rigs[way]);
    }
}

/* A is all ones, and its metadata picks elements 1 and 3 of each four. Element k of B is k / 16 + k % 16. */
static void sparse_wgmma_follows_its_metadata(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig,
                 "LOP3.LUT R5, R0, 0xf, RZ, 0xc0, !PT; STS.U8 [R0+0x400], R5; IADD3 R5, R5, 0x1, RZ;"
                 "STS.U8 [R0+0x480], R5; IADD3 R5, R5, 0x1, RZ; STS.U8 [R0+0x500], R5; IADD3 R5, R5, 0x1, RZ;"
                 "STS.U8 [R0+0x580], R5; BAR.SYNC 0x0; UMOV UR6, 0x80040; MOV R8, 0x1010101; MOV R9, R8;"
                 "MOV R10, R8; MOV R11, R8; MOV R12, 0xdddddddd;"
                 "IGMMA.SP.64x8x64.S8.S8 R4, R8, gdesc[UR4], RZ, !UPT, R12, gsb0;",
                 0x210, 1, 128, "buf:u32:128:zeros");
    assert_int_equal(exec_rig_results(&rig)[77], 4 * 64 + 8 * (0 + 1 + 2 + 3));
    exec_rig_free(&rig);
}

static void results_of_wgmma_that_steer_are_confessed(void **state)
{
    (void)state;
    for (unsigned tested = 151; tested <= 152; tested++) {
        ExecRig rig;
        char *listing = xformat("HGMMA.64x256x16.F32 R24, gdesc[UR4], RZ, !UPT, gsb0;"
                                "FSETP.GT.AND P0, PT, R%u, RZ, PT; @P0 EXIT; NOP; EXIT;",
                                tested);
        exec_rig_load(&rig, listing, 1, 128, "");
        replay_block(&rig, 0, 0);
        assert_int_equal(assumes(&rig, "wgmma-values"), tested == 151);
        exec_rig_free(&rig);
        free(listing);
    }
}

/* A guarded write, another word of shared memory, the unread half of a bool's register and a null pointer do
 * not tie a branch to the products. */
static void results_of_wgmma_that_only_seem_to_steer_are_not(void **state)
{
    (void)state;
    static const char *const TESTS[] = {
        "FADD R4, R24, 1; ISETP.GE.AND P1, PT, R0, RZ, PT; @P1 MOV R4, RZ; ISETP.NE.AND P0, PT, R4, RZ, PT;",
        "STS [0x400], R24; LDS R4, [0x404]; ISETP.NE.AND P0, PT, R4, RZ, PT;",
        "PRMT R24, RZ, 0x7610, R24; BRA `(next); next: LOP3.LUT P0, RZ, R24, 0xff, RZ, 0xc0, !PT;",
        "LDC.64 R2, c[0x0][0x218]; @P1 LDG.E R4, [R2.64]; ISETP.NE.AND P0, PT, R4, RZ, PT;",
        /* These do steer. */
        "PRMT R24, RZ, 0x7610, R24; BRA `(next); next: LOP3.LUT P0, RZ, R24, 0x100ff, RZ, 0xc0, !PT;",
        "LDC.64 R2, c[0x0][0x210]; LDG.E R4, [R2.64]; ISETP.NE.AND P0, PT, R4, RZ, PT;",
        "STS [0x400], R24; LDS R4, [0x400]; ISETP.NE.AND P0, PT, R4, RZ, PT;",
        "FSETP.GT.AND P1, PT, R24, 100, PT; @P1 MOV R4, 0x1; ISETP.NE.AND P0, PT, R4, RZ, PT;"};
    for (size_t i = 0; i < COUNT_OF(TESTS); i++) {
        ExecRig rig;
        char *listing = xformat("HGMMA.64x8x16.F32 R24, gdesc[UR4], RZ, !UPT, gsb0; LDC.64 R2, c[0x0][0x210];"
                                "STG.E [R2.64], R25; %s @P0 EXIT; NOP; EXIT;",
                                TESTS[i]);
        exec_rig_load(&rig, listing, 1, 128, "buf:u32:1 u64:0");
        replay_block(&rig, 0, 0);
        assert_int_equal(assumes(&rig, "wgmma-values"), i >= 4);
        exec_rig_free(&rig);
        free(listing);
    }
}

static void what_cannot_be_checked_is_confessed(void **state)
{
    (void)state;
#define TOUCH_RANK_R6                                                                                        \
    "MOV R8, 0x800; PRMT R8, R6, 0x654, R8; S2R R9, SR_SWINHI; MOV R10, 0x200;" TILES(                       \
        "top", "ST.E [R8.64], R0;") "EXIT;"
#define FETCH_AT(step)                                                                                       \
    "ULDC UR4, c[0x0][0x210]; I2FP.F32.U32 R4, R0; FMUL R4, R4, " #step                                      \
    "; TEX.LL RZ, R4, R4, R3, UR4, 0x0, 2D, 0x1; EXIT;"
    static const char *const CASES[][2] = {
        {"tile-values", "HGMMA.64x8x16.F32 R24, gdesc[UR4], RZ, !UPT, gsb0; S2R R2, SR_CTAID.X; ISETP.NE.AND "
                        "P0, PT, R2, 0x2, PT;"
                        "@P0 EXIT; FSETP.GT.AND P0, PT, R24, RZ, PT; @P0 EXIT; NOP; EXIT;"},
        {"uneven-cluster", TOUCH_RANK_R6},
        {NULL, NEXT_RANK TOUCH_RANK_R6},
        {"normalised-texture", START FETCH_AT(0.03125)},
        {NULL, START FETCH_AT(0.5)}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ExecRig rig;
        exec_rig_load(&rig, CASES[i][1], 4, 32, "tex:f32:64x64");
        rig.launch.cluster = (Dim3){4, 1, 1};
        replay_block(&rig, 0, 0);
        assert_true(CASES[i][0] ? assumes(&rig, CASES[i][0]) : !rig.diag.assumptions.count);
        exec_rig_free(&rig);
    }
}

static void textures_are_clamped_filtered_and_tiled(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(&rig,
                 "ULDC UR4, c[0x0][0x210]; I2FP.F32.U32 R4, R0; FADD R4, R4, 0.75; MOV R5, 0x40000000;"
                 "TEX.LL RZ, R4, R4, R3, UR4, 0x0, 2D, 0x1;",
                 0x218, 1, 32, "tex:f32:16x8:linear:iota buf:f32:32:zeros");
    const float *values = (const float *)exec_rig_results(&rig);
    assert_true(values[3] == 1.5F * 16 + 3.25F && values[31] == 1.5F * 16 + 15);
    const uint64_t *offsets = replay_block(&rig, 0, 0)->kept->offsets;
    assert_true(offsets[1] == 64 + 4 && offsets[4] == 96 && offsets[8] == 128 + 64 &&
                offsets[31] == offsets[15]);
    exec_rig_free(&rig);

    /* The form of sm_70 to sm_89, with the handle in a constant bank and the list split in two. */
    load_storing(&rig, "MOV R6, 0x3; TLD.SCR.LZ R4, R6, R0, R6, 0x0, 0x84, 2D, 0xd;", 0x218, 1, 8,
                 "tex:i32x4:8x8:iota buf:u32:8:zeros");
    assert_int_equal(exec_rig_results(&rig)[5], (3 * 8 + 5) * 4 + 3);
    exec_rig_free(&rig);
    assert_execution_fails("TLD.LZ RZ, R4, R0, UR4, 0x0, 1D, 0x1; EXIT;", 32, "", "no texture object");
    assert_execution_fails("TEX.LL R6, R4, R4, R7, UR4, 0x0, CUBE; EXIT;", 32, "", "TEX.LL at 0x0 cannot be");
}

static void surfaces_are_read_and_written(void **state)
{
    (void)state;
    ExecRig rig;
    load_storing(
        &rig,
        "ULDC UR4, c[0x0][0x210]; IMAD.SHL.U32 R6, R0, 0x4, RZ; MOV R7, 0x1;"
        "SURED.D.BA.2D.ADD.STRONG.SYS.IGN [R6], R0, UR4, 0x0; SULD.D.BA.2D.STRONG.SM R4, [R6], UR4, 0x0;",
        0x218, 1, 32, "surf:u32:16x2:iota buf:u32:32:zeros");
    const uint32_t *values = exec_rig_results(&rig);
    assert_true(values[3] == 16 + 2 * 3 && values[20] == 16 + 2 * 15);
    assert_int_equal(replay_block(&rig, 0, 0)->kept->access.mask, 0xffff);
    exec_rig_free(&rig);
    assert_execution_fails(
        "ULDC UR4, c[0x0][0x210]; MOV R6, 0x40; SUST.D.BA.1D.STRONG.SM.TRAP [R6], R0, UR4, 0x0; EXIT;", 32,
        "surf:u32:16", "outside its surface");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_producer_and_its_consumers_skip_together),
        cmocka_unit_test(loops_that_were_unrolled_differently_skip_together),
        cmocka_unit_test(consumers_that_take_turns_skip_with_the_producer),
        cmocka_unit_test(a_wait_on_a_state_is_one_try),
        cmocka_unit_test(lanes_of_one_warp_can_wait_for_each_other),
        cmocka_unit_test(a_count_waits_for_a_value_that_steers),
        cmocka_unit_test(a_count_does_not_mix_warps_that_take_turns),
        cmocka_unit_test(a_test_that_cannot_succeed_fails),
        cmocka_unit_test(threads_drop_out_and_copies_arrive),
        cmocka_unit_test(misused_mbarriers_are_named),
        cmocka_unit_test(a_box_is_clipped_and_filled),
        cmocka_unit_test(a_tile_that_steers_is_really_loaded),
        cmocka_unit_test(a_swizzle_moves_the_chunks_of_each_row),
        cmocka_unit_test(boxes_and_runs_are_stored_and_reduced),
        cmocka_unit_test(a_kernel_can_make_its_own_map),
        cmocka_unit_test(blocks_of_a_cluster_share_memory),
        cmocka_unit_test(an_asynchronous_store_is_mirrored),
        cmocka_unit_test(unlike_blocks_are_confessed),
        cmocka_unit_test(an_mbarrier_may_start_odd_and_a_store_have_an_offset),
        cmocka_unit_test(an_element_stride_matters_only_where_the_box_has_several),
        cmocka_unit_test(records_wait_for_the_visit_that_they_belong_to),
        cmocka_unit_test(a_block_knows_its_place_in_a_cluster),
        cmocka_unit_test(wgmma_reads_its_tiles_by_their_descriptors),
        cmocka_unit_test(both_ways_of_multiplying_halves_agree),
        cmocka_unit_test(sparse_wgmma_follows_its_metadata),
        cmocka_unit_test(results_of_wgmma_that_steer_are_confessed),
        cmocka_unit_test(one_thread_frees_a_stage_for_its_warpgroup),
        cmocka_unit_test(results_of_wgmma_that_only_seem_to_steer_are_not),
        cmocka_unit_test(what_cannot_be_checked_is_confessed),
        cmocka_unit_test(textures_are_clamped_filtered_and_tiled),
        cmocka_unit_test(surfaces_are_read_and_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
