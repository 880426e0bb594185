/* Atomics whose results depend on other blocks: last arrivals, tickets, queues and locks. */
#include <math.h>

#include "support/exec_rig.h"

#define WORKSPACE "buf:u32:1048576:zeros"
#define START "S2R R0, SR_CTAID.X; S2R R1, SR_TID.X; LDC.64 R2, c[0x0][0x210]; MOV R5, 0x1; "
#define WORD_R6 "IMAD.WIDE R2, R6, 0x4, R2; "
#define ATOMIC(how) "ATOMG.E." how ".STRONG.GPU PT, R4, [R2.64], R5; "
#define WORK_IF(ticket) "ISETP.NE.AND P0, PT, R4, " ticket ", PT; @P0 EXIT; NOP; NOP; EXIT;"
#define UNTIL(end) "ISETP.LT.AND P0, PT, R4, " end ", PT; @P0 BRA `(again); EXIT;"

enum { HUGE_GRID = 4000000 };

static double doubt_of(const ExecRig *rig, const char *kind)
{
    for (size_t i = 0; i < rig->diag.assumptions.count; i++)
        if (strcmp(rig->diag.assumptions.items[i].kind, kind) == 0)
            return rig->diag.assumptions.items[i].doubt;
    return -1;
}

/* Which of 32 blocks from `first` do more than block 0, as bits. */
static uint32_t busy_blocks(const char *listing, unsigned blocks, unsigned first)
{
    ExecRig rig;
    exec_rig_load(&rig, listing, blocks, 1, WORKSPACE);
    uint32_t busy = 0;
    for (unsigned i = 0; i < 32; i++) {
        Streamed streamed;
        assert_ok(exec_rig_stream(&rig, first + i, 0, &streamed), &rig.diag);
        assert_true(streamed.warp_insts == exec_rig_count(&rig, first + i));
        busy |= (uint32_t)(streamed.warp_insts > exec_rig_count(&rig, 0)) << i;
    }
    /* A pattern that only a sample shows is confessed. */
    assert_int_equal(rig.diag.warnings.count, blocks == HUGE_GRID);
    assert_true(blocks < HUGE_GRID || doubt_of(&rig, "atomic-order") == 0.05);
    exec_rig_free(&rig);
    return busy;
}

static void one_block_of_each_group_is_last(void **state)
{
    (void)state;
    assert_int_equal(busy_blocks(START ATOMIC("ADD") WORK_IF("0x1f"), 32, 0), 1U << 31);
    assert_int_equal(busy_blocks(START "MOV R5, -0x1;" ATOMIC("ADD") WORK_IF("-0x1f"), 32, 0), 1U << 31);
    assert_int_equal(busy_blocks(START "MOV R5, 0x7;" ATOMIC("INC") WORK_IF("0x7"), 32, 0), 0x80808080);
    assert_int_equal(busy_blocks(START "MOV R5, 0x1f;" ATOMIC("DEC") WORK_IF("0x1"), 32, 0), 1U << 31);
#define FOURS START "SHF.R.U32.HI R6, RZ, 0x2, R0;" WORD_R6 ATOMIC("ADD") WORK_IF("0x3")
#define EIGHTHS(last) START "LOP3.LUT R6, R0, 0x7, RZ, 0xc0, !PT;" WORD_R6 ATOMIC("ADD") WORK_IF(last)
    assert_int_equal(busy_blocks(FOURS, 32, 0), 0x88888888);
    assert_int_equal(busy_blocks(EIGHTHS("0x3"), 32, 0), 0xff000000);
    assert_int_equal(busy_blocks(FOURS, HUGE_GRID, 1000000), 0x88888888);
    assert_int_equal(busy_blocks(EIGHTHS("0x7a11f"), HUGE_GRID, HUGE_GRID - 32), 0xff000000);
}

/* Block i reserves i % 4 + 1 words. */
static double reserved_before(unsigned blocks, unsigned block, double *doubt)
{
    ExecRig rig;
    Streamed first, streamed;
    exec_rig_load(&rig,
                  START "LOP3.LUT R5, R0, 0x3, RZ, 0xc0, !PT; IADD3 R5, R5, 0x1, RZ;" ATOMIC(
                      "ADD") "IMAD.WIDE R2, R4, 0x4, R2; STG.E [R2.64+0x4], R0; EXIT;",
                  blocks, 1, "buf:u32:10000001:zeros");
    assert_ok(exec_rig_stream(&rig, 0, 0, &first) && exec_rig_stream(&rig, block, 0, &streamed), &rig.diag);
    *doubt = doubt_of(&rig, "atomic-order");
    exec_rig_free(&rig);
    return (double)(streamed.last_address - first.last_address) / 4;
}

static void tickets_follow_on_and_stay_in_bounds(void **state)
{
    (void)state;
    double doubt;
    assert_true(reserved_before(100, 42, &doubt) == 103 && doubt < 0);
    assert_true(reserved_before(HUGE_GRID, HUGE_GRID - 1, &doubt) > 9e6 && doubt == 0);
}

typedef struct {
    double draws, effort;
    bool shares_work;
} Drained;

/* The listing's second basic block draws. */
static Drained drain(const char *listing, unsigned blocks, unsigned threads)
{
    ExecRig rig;
    exec_rig_load(&rig, listing, blocks, threads, WORKSPACE);
    exec_rig_count(&rig, 0);
    const PathSource *paths = executor_trace(rig.executor).paths;
    double visits[8] = {0}, effort = 0;
    for (unsigned block = 0; block < blocks; block++) {
        CtaCount count = {.visits = visits, .sample_after = 1e6};
        assert_ok(paths->count(paths, block, &count, &rig.diag), &rig.diag);
        effort += count.effort;
    }
    assert_true(doubt_of(&rig, "work-queue") > 0);
    Drained drained = {visits[1], effort, paths->shares_work};
    exec_rig_free(&rig);
    return drained;
}

static void each_item_of_a_queue_is_done_once(void **state)
{
    (void)state;
    Drained busy = drain(START "again:" ATOMIC("ADD") UNTIL("0x3e8"), 7, 1);
    assert_true(busy.draws == 1000 + 7 && busy.shares_work);
    Drained idle = drain(START "again:" ATOMIC("ADD") UNTIL("0x5"), 100, 1);
    assert_true(idle.draws == 5 + 100 && !idle.shares_work);
    assert_true(drain(START "MOV R5, 0x8; again:" ATOMIC("ADD") UNTIL("0x3e8"), 7, 1).draws == 125 + 7);
    assert_true(drain(START "MOV R5, 0x3ee; again:" ATOMIC("INC") UNTIL("0x3e8"), 7, 1).draws == 1000 + 7);
    assert_true(drain(START "again:" ATOMIC("ADD") UNTIL("0x7d00"), 7, 64).draws == 1000 + 14);
    assert_true(
        drain(START
              "MOV R6, 0x1; MOV R7, RZ; again: ATOMG.E.ADD.64.STRONG.GPU PT, R4, [R2.64], R6;" UNTIL("0x3e8"),
              7, 1)
            .draws == 1000 + 7);
    Drained rows =
        drain(START "SHF.R.U32.HI R6, RZ, 0x2, R0;" WORD_R6 "again:" ATOMIC("ADD") UNTIL("0x64"), 12, 1);
    assert_true(rows.draws == 3 * 100 + 12 && !rows.shares_work);
}

static void a_long_queue_is_sampled(void **state)
{
    (void)state;
    Drained drained = drain(START "again:" ATOMIC("ADD") UNTIL("0x5f5e100"), 16, 1);
    assert_true(fabs(drained.draws / 1e8 - 1) < 0.01);
    assert_true(drained.effort < 1e7);
}

/* The grid is too costly for a ledger. The last to leave the queue stores a word. */
static void the_last_block_out_of_a_queue_is_found(void **state)
{
    (void)state;
    enum { BLOCKS = 4000 };
    ExecRig rig;
    exec_rig_load(&rig,
                  START "again:" ATOMIC("ADD") "ISETP.LT.AND P0, PT, R4, 0x3d0900, PT; @P0 BRA `(again);"
                                               "MOV R6, 0x1;" WORD_R6 ATOMIC(
                                                   "ADD") "ISETP.NE.AND P0, PT, R4, 0xf9f, PT; @P0 EXIT;"
                                                          "STG.E [R2.64+0x40], R0; EXIT;",
                  BLOCKS, 1, WORKSPACE);
    Streamed other, last;
    assert_ok(exec_rig_stream(&rig, BLOCKS - 2, 0, &other) && exec_rig_stream(&rig, BLOCKS - 1, 0, &last),
              &rig.diag);
    assert_int_equal(last.last_address - other.last_address, 0x40);
    assert_true(doubt_of(&rig, "atomic-order") == 0.05);
    exec_rig_free(&rig);
}

static void a_shared_lock_is_confessed(void **state)
{
    (void)state;
#define LOCKED                                                                                               \
    "again: ATOMG.E.CAS.STRONG.GPU PT, R4, [R2], RZ, R5; ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BRA `(again);" \
    "ATOMG.E.EXCH.STRONG.GPU PT, RZ, [R2.64], RZ; EXIT;"
    ExecRig rig;
    exec_rig_load(&rig, START LOCKED, 100, 1, WORKSPACE);
    assert_true(exec_rig_count(&rig, 99) == 9);
    assert_true(doubt_of(&rig, "contended-lock") > 1);
    assert_contains(rig.diag.warnings.items[0], "100 turns");
    exec_rig_free(&rig);
    assert_int_equal(busy_blocks(START "MOV R6, R0;" WORD_R6 LOCKED, 32, 0), 0);
}

/* Queue 1 of 4 has all the items. A block tries that many queues, from its own on. */
static double items_of_block(const char *tries, unsigned block, double *doubt)
{
    ExecRig rig;
    char *listing =
        xformat(START "MOV R8, RZ; next: IADD3 R6, R0, R8, RZ; LOP3.LUT R6, R6, 0x3, RZ, 0xc0, !PT; "
                      "IMAD.WIDE R10, R6, 0x4, R2;"
                      "ISETP.NE.AND P1, PT, R6, 0x1, PT; SEL R7, RZ, 0x320, P1;"
                      "again: ATOMG.E.ADD.STRONG.GPU PT, R4, [R10.64], R5; ISETP.LT.AND P0, PT, R4, R7, PT; "
                      "@P0 BRA `(again);"
                      "IADD3 R8, R8, 0x1, RZ; ISETP.LT.AND P0, PT, R8, %s, PT; @P0 BRA `(next); EXIT;",
                tries);
    exec_rig_load(&rig, listing, 8, 1, WORKSPACE);
    exec_rig_count(&rig, 0);
    const PathSource *paths = executor_trace(rig.executor).paths;
    double visits[8] = {0};
    assert_ok(paths->count(paths, block, &(CtaCount){.visits = visits}, &rig.diag), &rig.diag);
    *doubt = rig.diag.assumptions.items[rig.diag.assumptions.count - 1].doubt;
    exec_rig_free(&rig);
    free(listing);
    return visits[2] - visits[1];
}

static void thieves_empty_a_long_queue(void **state)
{
    (void)state;
    double doubt;
    for (unsigned block = 0; block < 8; block++)
        assert_true(items_of_block("0x4", block, &doubt) == 100 && doubt < 0.1);
    assert_true(items_of_block("0x2", 1, &doubt) == 400 && doubt > 1);
}

static void a_queue_that_is_not_recognised_is_confessed(void **state)
{
    (void)state;
    ExecRig rig;
    /* Its loop goes on when the items have run out. */
    exec_rig_load(
        &rig,
        START "MOV R8, RZ; again:" ATOMIC(
            "ADD") "ISETP.GE.AND P0, PT, R4, 0x20, PT; @P0 BRA `(idle); MOV R9, RZ;"
                   "work: IADD3 R9, R9, 0x1, RZ; ISETP.LT.AND P0, PT, R9, 0x64, PT; @P0 BRA `(work);"
                   "idle: IADD3 R8, R8, 0x1, RZ; ISETP.LT.AND P0, PT, R8, 0x20, PT; @P0 BRA `(again); EXIT;",
        16, 1, WORKSPACE);
    exec_rig_count(&rig, 0);
    assert_true(doubt_of(&rig, "atomic-order") > 1);
    assert_contains(rig.diag.warnings.items[0], "not recognised as a queue");
    exec_rig_free(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_block_of_each_group_is_last),
        cmocka_unit_test(tickets_follow_on_and_stay_in_bounds),
        cmocka_unit_test(each_item_of_a_queue_is_done_once),
        cmocka_unit_test(a_long_queue_is_sampled),
        cmocka_unit_test(the_last_block_out_of_a_queue_is_found),
        cmocka_unit_test(a_shared_lock_is_confessed),
        cmocka_unit_test(thieves_empty_a_long_queue),
        cmocka_unit_test(a_queue_that_is_not_recognised_is_confessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
