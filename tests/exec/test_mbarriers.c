/* mbarriers, and the pipelines that are built of them. */
#include "exec/run/run.h"
#include "support/hopper_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_producer_and_its_consumers_skip_together),
        cmocka_unit_test(loops_that_were_unrolled_differently_skip_together),
        cmocka_unit_test(one_thread_frees_a_stage_for_its_warpgroup),
        cmocka_unit_test(consumers_that_take_turns_skip_with_the_producer),
        cmocka_unit_test(a_wait_on_a_state_is_one_try),
        cmocka_unit_test(lanes_of_one_warp_can_wait_for_each_other),
        cmocka_unit_test(a_count_waits_for_a_value_that_steers),
        cmocka_unit_test(a_count_does_not_mix_warps_that_take_turns),
        cmocka_unit_test(a_test_that_cannot_succeed_fails),
        cmocka_unit_test(threads_drop_out_and_copies_arrive),
        cmocka_unit_test(misused_mbarriers_are_named),
        cmocka_unit_test(an_mbarrier_may_start_odd_and_a_store_have_an_offset),
        cmocka_unit_test(records_wait_for_the_visit_that_they_belong_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
