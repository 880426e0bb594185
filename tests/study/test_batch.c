#include "study/batch.h"
#include "support/test.h"

static bool fail_from_five(void *context, size_t index, Diag *diag)
{
    (void)context;
    diag_warn(diag, "warning %zu", index);
    return index < 5 || diag_fail(diag, "error %zu", index);
}

static void outcome_is_that_of_one_thread(void **state)
{
    (void)state;
    for (unsigned jobs = 1; jobs <= 16; jobs *= 2) {
        Diag diag = {0};
        assert_false(batch_run((Workers){.jobs = jobs}, "working", 40, fail_from_five, NULL, &diag));
        assert_string_equal(diag_message(&diag), "error 5");
        assert_int_equal(diag.warnings.count, 6);
        assert_string_equal(diag.warnings.items[3], "warning 3");
        diag_free(&diag);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outcome_is_that_of_one_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
