/* The checker must be able to fail. */
#include "support/allocation.h"

static bool same_values(const char *before, const char *after, const uint32_t *origins)
{
    Program original, changed;
    program_from_text(&original, before, true);
    program_from_text(&changed, after, true);
    for (uint32_t i = 0; origins && i < changed.inst_count; i++) {
        changed.insts[i].pc = original.insts[origins[i]].pc;
        changed.insts[i].access = original.insts[origins[i]].access;
    }
    Diag diag = {0};
    bool same = check_same_values(&original, &changed, &diag);
    diag_free(&diag);
    program_free(&original);
    program_free(&changed);
    return same;
}

static void it_sees_a_value_lost_on_the_second_trip(void **state)
{
    (void)state;
    const char *loop = "MOV R0, 0x1\nLDS R2, [R0]\nSTS [RZ], R2\n@P0 BRA 0x10\nEXIT";
    assert_true(same_values(loop, "MOV R5, 0x1\nLDS R0, [R5]\nSTS [RZ], R0\n@P0 BRA 0x10\nEXIT", NULL));
    assert_false(same_values(loop, "MOV R5, 0x1\nLDS R5, [R5]\nSTS [RZ], R5\n@P0 BRA 0x10\nEXIT", NULL));
}

static void it_sees_the_lanes_that_a_guard_leaves_out(void **state)
{
    (void)state;
    assert_false(same_values("MOV R0, 0x1\n@P0 MOV R0, 0x2\nSTS [RZ], R0\nEXIT",
                             "MOV R0, 0x1\n@P0 MOV R2, 0x2\nSTS [RZ], R2\nEXIT", NULL));
    assert_true(same_values("MOV R0, 0x1\n@P0 MOV R0, 0x2\n@P0 STS [RZ], R0\nEXIT",
                            "MOV R0, 0x1\n@P0 MOV R2, 0x2\n@P0 STS [RZ], R2\nEXIT", NULL));
}

static void it_sees_a_load_moved_past_a_store(void **state)
{
    (void)state;
    static const uint32_t SWAPPED[] = {1, 0, 2, 3};
    assert_false(same_values("LDS R0, [RZ]\nSTS [RZ], RZ\nSTG [RZ], R0\nEXIT",
                             "STS [RZ], RZ\nLDS R0, [RZ]\nSTG [RZ], R0\nEXIT", SWAPPED));
    assert_true(same_values("LDL R0, [RZ]\nSTS [RZ], RZ\nSTG [RZ], R0\nEXIT",
                            "STS [RZ], RZ\nLDL R0, [RZ]\nSTG [RZ], R0\nEXIT", SWAPPED));
}

static void it_sees_every_refill_that_is_sent_to_a_wrong_slot(void **state)
{
    (void)state;
    Program input;
    program_from_text(&input,
                      "LDS R10, [0x0]\nLDS R11, [0x4]\nLDS R12, [0x8]\nLDS R13, [0xc]\nSTG [R12], R13\nSTG "
                      "[R10], R11\n@P0 BRA 0x40\nEXIT",
                      false);
    Machine machine = machine_with("registers.reserved=0", NULL);
    Program output = allocate_checked(&input, &machine, (AllocRequest){.cap = 2});
    Diag diag = {0};
    assert_true(count_role(&output, ROLE_REFILL, 1) >= 4);
    for (Inst *inst = output.insts; inst < output.insts + output.inst_count; inst++) {
        if (inst->role != ROLE_REFILL) continue;
        inst->operands[1].value ^= 4;
        assert_fails_with(check_same_values(&input, &output, &diag), &diag, "reads a wrong value");
        inst->operands[1].value ^= 4;
    }
    assert_fails_with(check_resources(&output, &machine, 1, &diag), &diag, "under a cap of 1");
    program_free(&input);
    program_free(&output);
}

static void it_sees_a_missing_stall_or_wait(void **state)
{
    (void)state;
    static const char *const HASTY[] = {"FADD R0, R2, R2 {stall=3}\nFADD R0, R0, R2\nEXIT",
                                        "LDS R0, [RZ] {stall=15 write=1}\nFADD R0, R0, R2 {wait=0}\nEXIT",
                                        "STS [RZ], R0 {stall=15 read=1}\nMOV R0, RZ\nEXIT"};
    Machine machine = machine_with("latency.fp32=4", NULL);
    for (size_t i = 0; i < COUNT_OF(HASTY); i++) {
        Program program;
        program_from_text(&program, HASTY[i], true);
        Diag diag = {0};
        assert_fails_with(check_hazards(&program, &machine, 1, &diag), &diag, "instruction 1");
        program_free(&program);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_sees_a_value_lost_on_the_second_trip),
        cmocka_unit_test(it_sees_the_lanes_that_a_guard_leaves_out),
        cmocka_unit_test(it_sees_a_load_moved_past_a_store),
        cmocka_unit_test(it_sees_every_refill_that_is_sent_to_a_wrong_slot),
        cmocka_unit_test(it_sees_a_missing_stall_or_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
