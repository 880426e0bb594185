/* Replays the fuzzers' inputs. Those named good-* must be accepted and those named bad-* refused. */
#include "support/test.h"

#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "fuzz/targets.h"

static bool replays_as_named(const FuzzTarget *target, const char *path)
{
    Buffer input = {0};
    Diag diag = {0};
    assert_ok(file_read(path, 1 << 20, &input, &diag), &diag);
    /* An exact copy, so that the sanitizer sees a read past its end. */
    uint8_t *bytes = memcpy(xcalloc(input.size, 1), input.data, input.size);
    bool accepted = fuzz_one(target, bytes, input.size);
    bool as_named = strstr(path, accepted ? "/good-" : "/bad-");
    if (!as_named) print_error("%s was %s\n", path, accepted ? "accepted" : "refused");
    free(bytes);
    buffer_free(&input);
    return as_named;
}

static void test_every_kept_input(void **state)
{
    (void)state;
    unsigned wrong = 0;
    for (const FuzzTarget *target = FUZZ_TARGETS; target->name; target++) {
        char *pattern = xformat("tests/fuzz/inputs/%s/*", target->name);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) != 0) fail_msg("nothing matches %s", pattern);
        for (size_t i = 0; i < found.gl_pathc; i++) wrong += !replays_as_named(target, found.gl_pathv[i]);
        globfree(&found);
        free(pattern);
    }
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_kept_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
