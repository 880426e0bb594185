/* Bulk copies and their tensor maps. */
#include "exec/run/run.h"
#include "support/hopper_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_is_clipped_and_filled),
        cmocka_unit_test(a_tile_that_steers_is_really_loaded),
        cmocka_unit_test(a_swizzle_moves_the_chunks_of_each_row),
        cmocka_unit_test(boxes_and_runs_are_stored_and_reduced),
        cmocka_unit_test(a_kernel_can_make_its_own_map),
        cmocka_unit_test(an_element_stride_matters_only_where_the_box_has_several),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
