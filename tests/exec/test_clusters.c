/* Clusters and their shared memory. */
#include "exec/run/run.h"
#include "support/hopper_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_a_cluster_share_memory),
        cmocka_unit_test(an_asynchronous_store_is_mirrored),
        cmocka_unit_test(unlike_blocks_are_confessed),
        cmocka_unit_test(a_block_knows_its_place_in_a_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
