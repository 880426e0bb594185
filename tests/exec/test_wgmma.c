/* wgmma, and the results of it and other units that cannot be checked. */
#include "exec/run/run.h"
#include "support/hopper_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wgmma_reads_its_tiles_by_their_descriptors),
        cmocka_unit_test(both_ways_of_multiplying_halves_agree),
        cmocka_unit_test(sparse_wgmma_follows_its_metadata),
        cmocka_unit_test(results_of_wgmma_that_steer_are_confessed),
        cmocka_unit_test(results_of_wgmma_that_only_seem_to_steer_are_not),
        cmocka_unit_test(what_cannot_be_checked_is_confessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
