/* Operations against the host's own arithmetic. */
#include <math.h>

#include "base/minifloat.h"
#include "exec/lanes.h"
#include "support/exec_rig.h"

enum { THREADS = 128 };

/* A thread's operands, in R4 to R9, and other readings of them. */
typedef struct {
    uint32_t a, b, c;
    int32_t signed_a, signed_b, signed_c;
    float x, y;
    uint64_t p, q, r; /* R4, R6 and R8 as pairs */
    double u, v;
    unsigned lane;
    const uint32_t *warp; /* the operands of lane 0 */
} Lane;

static uint32_t a_of(const Lane *in, unsigned lane)
{
    return in->warp[lane * 8];
}

static Lane lane_of(const uint32_t *words, unsigned thread)
{
    const uint32_t *own = words + thread * 8;
    uint64_t pairs[3];
    memcpy(pairs, own, sizeof pairs);
    Lane lane = {.a = own[0], .b = own[1], .c = own[2], .p = pairs[0], .q = pairs[1], .r = pairs[2]};
    lane.signed_a = (int32_t)lane.a;
    lane.signed_b = (int32_t)lane.b;
    lane.signed_c = (int32_t)lane.c;
    lane.x = as_float(lane.a);
    lane.y = as_float(lane.b);
    lane.u = as_double(lane.p);
    lane.v = as_double(lane.q);
    lane.lane = thread % WARP_SIZE;
    lane.warp = own - lane.lane * 8;
    return lane;
}

/* Runs `code`, which leaves its result in R10 and R11, on a buffer of 8 words a thread. */
static void run(ExecRig *rig, const char *code, const char *input, Lane lanes[THREADS],
                uint64_t results[THREADS])
{
    char *listing =
        xformat("S2R R0, SR_TID.X; LDC.64 R2, c[0x0][0x210]; IMAD.WIDE R2, R0, 0x20, R2;"
                "LDG.E.128 R4, [R2.64]; LDG.E.64 R8, [R2.64+0x10]; CS2R R10, SRZ; %s;"
                "LDC.64 R2, c[0x0][0x218]; IMAD.WIDE R2, R0, 0x8, R2; STG.E.64 [R2.64], R10; EXIT;",
                code);
    char *arguments = xformat("buf:%s buf:u64:%d:zeros", input, THREADS);
    exec_rig_load(rig, listing, 1, THREADS, arguments);
    memcpy(results, exec_rig_results(rig), THREADS * sizeof *results);
    const ArgumentBuffer *buffer = rig->arguments.buffers.items;
    uint32_t *words = arena_alloc(&rig->program.arena, buffer->size, 1);
    fill_elements(&buffer->fill, 0, buffer->count, words);
    for (unsigned i = 0; i < THREADS; i++) lanes[i] = lane_of(words, i);
    free(arguments);
    free(listing);
}

#define CHECK_ON(input, code, ...)                                                                           \
    do {                                                                                                     \
        ExecRig rig;                                                                                         \
        Lane lanes[THREADS];                                                                                 \
        uint64_t results[THREADS], expected[THREADS];                                                        \
        run(&rig, code, input, lanes, results);                                                              \
        for (const Lane *in = lanes; in < lanes + THREADS; in++) expected[in - lanes] = (__VA_ARGS__);       \
        assert_memory_equal(results, expected, sizeof results);                                              \
        exec_rig_free(&rig);                                                                                 \
    } while (0)

/* On any bits, and on small numbers of both signs, where equal values and long carries are common. */
#define CHECK_WIDE(code, ...)                                                                                \
    CHECK_ON("u32:1024", code, __VA_ARGS__);                                                                 \
    CHECK_ON("i32:1024:rand=-2..3", code, __VA_ARGS__)
#define CHECK(code, ...) CHECK_WIDE(code, (uint32_t)(__VA_ARGS__))
#define CHECK_FLOAT(code, ...) CHECK_ON("f32:1024:rand=-40..40", code, float_bits(__VA_ARGS__))
#define CHECK_DOUBLE(code, ...) CHECK_ON("f64:512:rand=-40..40", code, double_bits(__VA_ARGS__))

static void sums_carry_as_wide_integers_do(void **state)
{
    (void)state;
    CHECK("IADD3 R10, R4, -R5, R6", in->a - in->b + in->c);
    CHECK_WIDE("IADD3 R10, P0, P1, R4, R6, R8; IADD3.X R11, R5, R7, R9, P0, P1", in->p + in->q + in->r);
    CHECK_WIDE("IADD3 R10, P0, P1, -R4, R6, -R8; IADD3.X R11, ~R5, R7, ~R9, P0, P1", in->q - in->p - in->r);
    CHECK_WIDE("IADD3 R10, P0, RZ, -R4, RZ; IMAD.X R11, RZ, RZ, ~R5, P0", -in->p);
    CHECK_WIDE("LEA R10, P0, R4, R6, 0x3; LEA.HI.X R11, R4, R7, R5, 0x3, P0", in->p * 8 + in->q);
    CHECK_WIDE("LEA R10, P0, R4, R6, 0x2; LEA.HI.X.SX32 R11, R4, R7, 0x2, P0",
               (uint64_t)in->signed_a * 4 + in->q);
    CHECK_WIDE(
        "ISETP.GE.U32.AND P0, PT, R4, R6, PT; ISETP.GE.AND.EX P0, PT, R5, R7, PT, P0; SEL R10, RZ, 0x1, !P0",
        (int64_t)in->p >= (int64_t)in->q);
}

static void pairs_of_registers_are_one_integer(void **state)
{
    (void)state;
    CHECK_WIDE("IADD.64 R10, R4, -R6", in->p - in->q);
    CHECK_WIDE("IADD.64 R10, R4, -0x80000000", in->p - 0x80000000);
    CHECK_WIDE("IADD.64 RZ, P1, R4, -R6; IADD.64.X R10, R8, ~RZ, P1", in->r - (in->p < in->q));
    CHECK_WIDE("IADD R10, P0, R4, R6; IADD.X R11, R5, R7, P0", in->p + in->q);
    CHECK_WIDE("ISETP.GE.S64.AND P0, PT, R4, R6, PT; SEL.64 R10, R8, -0x1, P0",
               (int64_t)in->p >= (int64_t)in->q ? in->r : UINT64_MAX);
    CHECK_WIDE("IMNMX.U64 PT, PT, R10, R4, R6, !PT, !PT", MAX(in->p, in->q));
    CHECK("VIADD.S32.ISAT R10, R4, -R5",
          MIN(MAX((int64_t)in->signed_a - in->signed_b, INT32_MIN), INT32_MAX));
}

static void products_have_every_width(void **state)
{
    (void)state;
    CHECK("IMAD R10, R4, R5, -R6", in->a * in->b - in->c);
    CHECK_WIDE("IMAD.WIDE R10, R4, R5, R6", (uint64_t)((int64_t)in->signed_a * in->signed_b) + in->q);
    CHECK("IMAD.HI.U32 R10, R4, R5, R6", ((uint64_t)in->a * in->b + in->q) >> 32);
    CHECK("IMAD.WIDE.U32 R12, P0, R4, R5, R6; IMAD.X R10, RZ, RZ, RZ, P0",
          (uint64_t)in->a * in->b + in->q < in->q);
    CHECK("IDP.2A.HI.S16.U8 R10, R4, R5, R6",
          in->c + (int16_t)in->a * (int)(in->b >> 16 & 0xff) + (in->signed_a >> 16) * (int)(in->b >> 24));
}

static void bits_move_as_in_c(void **state)
{
    (void)state;
    CHECK("LOP3.LUT R10, R4, R5, R6, 0xe8, !PT", (in->a & in->b) | (in->a & in->c) | (in->b & in->c));
    CHECK("SHF.R.S32.HI R10, RZ, R6, R4", in->signed_a >> MIN(in->c, 31));
    CHECK("SHF.L.W.U32.HI R10, R4, R6, R5", in->p << in->c % 32 >> 32);
    CHECK("SHF.R.S64 R10, R4, 0x2b, R5", (int64_t)in->p >> 43);
    CHECK("PRMT R10, R4, 0xb740, R5",
          (in->a & 0xff) | (in->b & 0xff) << 8 | in->b >> 24 << 16 | (in->a >> 31) * 0xff000000);
    CHECK("POPC R10, ~R4", __builtin_popcount(~in->a));
    CHECK("BREV R12, R4; FLO.U32.SH R10, R12", in->a ? __builtin_ctz(in->a) : -1);
    CHECK("SGXT R10, R4, 0x5", (int32_t)(in->a << 27) >> 27);
    CHECK("R2P PR, R4.B1, 0x7f; P2R R10, PR, R5, 0x7f", (in->b & ~0x7fU) | (in->a >> 8 & 0x7f));
}

static void extremes_follow_their_types(void **state)
{
    (void)state;
    CHECK("VIMNMX.U32 R10, R4, R5, PT", MIN(in->a, in->b));
    CHECK("VIMNMX3 R10, R4, R5, R6, !PT", MAX(MAX(in->signed_a, in->signed_b), in->signed_c));
    CHECK("VIADDMNMX.RELU R10, R4, R5, R6, PT", MAX(MIN((int32_t)(in->a + in->b), in->signed_c), 0));
    CHECK("VIMNMX.S16x2 R10, R4, R5, !PT", (uint16_t)MAX((int16_t)in->a, (int16_t)in->b) |
                                               (uint32_t)MAX(in->signed_a >> 16, in->signed_b >> 16) << 16);
    CHECK_FLOAT("FMNMX R10, -R4, |R5|, !PT; FMNMX R10, R10, +QNAN, PT", fmaxf(-in->x, fabsf(in->y)));
}

static float toward_zero(double exact)
{
    float nearest = (float)exact;
    return fabsf(nearest) > fabs(exact) ? nextafterf(nearest, 0) : nearest;
}

static void reals_round_as_told(void **state)
{
    (void)state;
    CHECK_FLOAT("FFMA R10, -R4, |R5|, 0.1", fmaf(-in->x, fabsf(in->y), 0.1F));
    CHECK_FLOAT("FMUL.RZ R10, R4, R5", toward_zero((double)in->x * in->y));
    CHECK_FLOAT("FADD.SAT R10, R4, R5", fminf(fmaxf(in->x + in->y, 0), 1));
    CHECK_FLOAT("FMUL.FTZ R10, |R4|, 1e-39", 0);
    CHECK_ON("f32:1024:rand=-40..40", "FMUL2 R10, R4.F32, -R4.F32x2.LO_HI.NP",
             float_bits(in->x * -in->y) | (uint64_t)float_bits(in->x * in->x) << 32);
    CHECK_FLOAT("MUFU.RCP R10, R4", 1 / in->x);
    CHECK_DOUBLE("DFMA R10, R4, -R6, 1.5", fma(in->u, -in->v, 1.5));
    CHECK("FSETP.GEU.AND P0, PT, R4, R5, PT; SEL R10, RZ, 0x1, !P0", !(in->x < in->y));
    CHECK("DSETP.GT.AND P0, PT, |R4|, R6, PT; SEL R10, RZ, 0x1, !P0", fabs(in->u) > in->v);
}

static void conversions_round_and_saturate(void **state)
{
    (void)state;
    CHECK("F2I.FLOOR.NTZ R10, R4",
          isnan(in->x) ? 0 : (int64_t)fmin(fmax(floorf(in->x), INT32_MIN), INT32_MAX));
    CHECK("F2I.U32.TRUNC.NTZ R10, R4", isnan(in->x) ? 0 : (int64_t)fmin(fmax(in->x, 0), UINT32_MAX));
    CHECK("I2F.S64 R10, R4", float_bits((float)(int64_t)in->p));
    CHECK("I2FP.F32.U32.RZ R10, R4", float_bits(toward_zero(in->a)));
    CHECK("I2F.S8 R10, R4.B2", float_bits((int8_t)(in->a >> 16)));
    CHECK_FLOAT("FRND R10, R4", rintf(in->x));
    CHECK_ON("f64:512:rand=-40..40", "F2F.F32.F64 R10, R4", float_bits((float)in->u));
}

static void narrow_formats_have_their_known_codes(void **state)
{
    (void)state;
    assert_int_equal(minifloat_encode(FORMAT_F16, 65519, TO_NEAREST, false), 0x7bff);
    assert_int_equal(minifloat_encode(FORMAT_F16, 65520, TO_NEAREST, false), 0x7c00);
    assert_int_equal(minifloat_encode(FORMAT_F16, -1e9, UPWARD, false), 0xfbff);
    assert_int_equal(minifloat_encode(FORMAT_F16, 0x3p-25, TO_NEAREST, false), 2);
    assert_int_equal(minifloat_encode(FORMAT_BF16, 1 + 0x1p-8, TO_NEAREST, false), 0x3f80);
    assert_int_equal(minifloat_encode(FORMAT_E4M3, 1000, TO_NEAREST, true), 0x7e);
    assert_true(minifloat_decode(FORMAT_E4M3, 0x7e) == 448);
    for (uint32_t bits = 0; bits <= 0x7c00; bits++)
        assert_int_equal(minifloat_encode(FORMAT_F16, minifloat_decode(FORMAT_F16, bits), DOWNWARD, false),
                         bits);
}

static void halves_compute_in_pairs(void **state)
{
    (void)state;
    CHECK("HFMA2.MMA R10, -RZ, RZ, 1.875, -2", 0x3f80c000);
    /* Whole numbers this small stay exact in half precision. */
    CHECK_ON("i32:1024:rand=-30..30",
             "I2F R4, R4; I2F R5, R5; F2FP.F16.F32.PACK_AB R12, R4, R5; HFMA2 R12, R12, R12.H0_H0, 7, 9;"
             "HADD2.F32 R12, -RZ, R12.H1_H1; F2I.NTZ R10, R12",
             (uint32_t)(in->signed_a * in->signed_b + 7));
}

static uint32_t ballot_of_odd(const Lane *in)
{
    uint32_t ballot = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) ballot |= (a_of(in, lane) & 1) << lane;
    return ballot;
}

static uint32_t sum_before(const Lane *in, unsigned end)
{
    uint32_t sum = 0;
    for (unsigned lane = 0; lane < end; lane++) sum += a_of(in, lane);
    return sum;
}

static void lanes_see_each_other(void **state)
{
    (void)state;
    CHECK("SHFL.BFLY PT, R10, R4, 0x5, 0x1f", a_of(in, in->lane ^ 5));
    CHECK("SHFL.UP PT, R10, R4, 0x3, 0x1800", a_of(in, in->lane % 8 < 3 ? in->lane : in->lane - 3));
    CHECK("SHFL.IDX PT, R10, R4, R5, 0x101f", a_of(in, (in->lane & 16) | (in->b & 15)));
    CHECK("LOP3.LUT P0, RZ, R4, 0x1, RZ, 0xc0, !PT; VOTE.ANY R10, PT, P0", ballot_of_odd(in));
    CHECK("LOP3.LUT R4, R4, 0x1, RZ, 0xc0, !PT; MATCH.ANY R10, R4",
          in->a & 1 ? ballot_of_odd(in) : ~ballot_of_odd(in));
    CHECK("REDUX.SUM UR4, R4; UIADD3 UR4, UR4, 0x1, URZ; MOV R10, UR4", sum_before(in, WARP_SIZE) + 1);
    CHECK("SHF.R.U32.HI R12, RZ, 0x5, R0; ATOMS.ADD R10, [R12.X4+0x400], R4", sum_before(in, in->lane));
}

/* D[g][2t] of an 8x8x16 product: A's row g is in lanes 4g to 4g + 3, as B's column is. */
static uint32_t first_product(const Lane *in)
{
    uint32_t sum = 0;
    for (unsigned k = 0; k < 16; k++) {
        uint32_t row = a_of(in, in->lane / 4 * 4 + k / 4), column = a_of(in, in->lane % 4 * 8 + k / 4);
        sum += (int8_t)(row >> k % 4 * 8) * (uint8_t)(column >> k % 4 * 8);
    }
    return sum;
}

static void matrices_are_spread_over_the_lanes(void **state)
{
    (void)state;
    CHECK("IMMA.8816.S8.U8 R12, R4.ROW, R4.COL, RZ; MOV R10, R12", first_product(in));
    CHECK("LDGSTS.E.128 [R0.X16+0x400], [R2.64]; LDSM.16.M88.2 R12, [R0.X16+0x400]; MOV R10, R13",
          in->warp[(8 + in->lane / 4) * 8 + in->lane % 4]);
    CHECK("MOVM.16.MT88 R12, R4; MOVM.16.MT88 R10, R12", in->a);
}

static void every_space_keeps_what_was_stored(void **state)
{
    (void)state;
    CHECK("STS.64 [R0.X8+0x400], R4; LDS.S8 R10, [R0.X8+0x405]", (int8_t)(in->b >> 8));
    CHECK("STG.E.U16 [R2.64+0x2], R5; LDG.E R10, [R2.64]", in->b << 16 | (in->a & 0xffff));
    CHECK("LEA R12, R0, 0x400, 0x2; S2R R13, SR_SWINHI; ST.E [R12.64], R4; LDS R10, [R12]", in->a);
    CHECK("STS [R0.X4+0x400], R4; ATOMS.CAST.SPIN P0, [R0.X4+0x400], R5, R6; SEL R10, RZ, 0x1, !P0",
          in->a == in->b);
    /* With a stride of two words, the second half of a warp loses its banks to the first. */
    CHECK("STS [R0.X8+0x400], R4; ATOMS.CAST.SPIN R10, [R0.X8+0x400], R4, R6", (in - lanes) % WARP_SIZE < 16);
    CHECK_WIDE("LDG.E.ENL2.256 R16, R12, [R2.64]; STG.E.ENL2.256 [R2.64], R16, R12; LDG.E.64 R10, [R2.64]",
               in->r);
    CHECK("ATOMG.E.CAS PT, RZ, [R2], R5, R6; LDG.E R10, [R2.64]", in->a == in->b ? in->c : in->a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_carry_as_wide_integers_do),
        cmocka_unit_test(pairs_of_registers_are_one_integer),
        cmocka_unit_test(products_have_every_width),
        cmocka_unit_test(bits_move_as_in_c),
        cmocka_unit_test(extremes_follow_their_types),
        cmocka_unit_test(reals_round_as_told),
        cmocka_unit_test(conversions_round_and_saturate),
        cmocka_unit_test(narrow_formats_have_their_known_codes),
        cmocka_unit_test(halves_compute_in_pairs),
        cmocka_unit_test(lanes_see_each_other),
        cmocka_unit_test(matrices_are_spread_over_the_lanes),
        cmocka_unit_test(every_space_keeps_what_was_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
