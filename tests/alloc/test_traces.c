/* The checker's verdict on every bundled trace. */
#include <glob.h>

#include "support/allocation.h"
#include "support/trace_input.h"

static void every_trace_is_allocated_rightly(void **state)
{
    (void)state;
    glob_t paths;
    assert_int_equal(glob("workloads/*/*.trace", 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        Diag diag = {0};
        TraceFile *file = trace_read(paths.gl_pathv[i], NULL, &diag);
        assert_ok(file, &diag);
        /* The checker knows one register count; alloc.roles has the code that changes it. */
        if (!program_has_opcode(&file->program, OP_USETMAXREG)) check_under_each_policy(&file->program);
        trace_file_free(file);
        diag_free(&diag);
    }
    globfree(&paths);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_trace_is_allocated_rightly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
