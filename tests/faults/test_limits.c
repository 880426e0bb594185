/* Inputs past the limits of docs/limits.md are refused by the whole program, within 2 GB of memory. */
#include "support/test.h"

#include <lzma.h>
#include <unistd.h>

#include "base/file.h"
#include "support/program.h"

#define TRACE_HEADER "regsim trace 1; grid 1; block 32; input a\n"
#define LISTING_HEADER "code for sm_90\nFunction : k\n"
#define ACCELSIM_HEADER                                                                                      \
    "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-shmem = 0\n-nregs = 8\n"                 \
    "-binary version = 90\n-accelsim tracer version = 3\n"

/* The CPU limit only turns a hang into a failure. AddressSanitizer needs terabytes of address space. */
static void assert_past_limit(const char *command, const char *path, const char *cause)
{
    const char *memory_cap = SANITIZED ? "" : "ulimit -v 2097152;";
    assert_refused(run_shell("%s ulimit -t 60; \"$REGSIM_PROGRAM\" %s '%s'", memory_cap, command, path),
                   STATUS_BAD_INPUT, cause);
}

static Buffer repeated(const char *start, const char *part, size_t times)
{
    Buffer text = {0};
    buffer_puts(&text, start);
    while (times--) buffer_puts(&text, part);
    return text;
}

static const char *repeating_file(const char *start, const char *part, size_t times)
{
    Buffer text = repeated(start, part, times);
    const char *path = scratch_file("input", text.data);
    buffer_free(&text);
    return path;
}

static void test_huge_files(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"run", TRACE_HEADER},
        {"run", LISTING_HEADER "/*0000*/ EXIT ;\n"},
        {"run", "__global__ void k() {}\n"},
        {"occupancy --regs 32 --block 32 --gpu", "[model]\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path = repeating_file(cases[i][1], " \n", 1 << 17);
        assert_int_equal(truncate(path, (off_t)8 << 30), 0); /* a hole, which takes no room */
        assert_past_limit(cases[i][0], path, "larger than the limit");
    }
}

static void test_nesting_and_counts(void **state)
{
    (void)state;
    assert_past_limit("run", repeating_file(TRACE_HEADER, "repeat 2 {\n", 100000), "nest 32 deep");
    assert_past_limit("run", repeating_file(TRACE_HEADER "let x = ", "(", 100000), "nest 32 deep");
    static const char *const cases[][2] = {
        {TRACE_HEADER "for i in 0..9999999 { FADD a, a, a }", "2000000"},
        {TRACE_HEADER "MOV v[0..2000000000], RZ", "2000000"},
        {TRACE_HEADER "repeat 9999999999999999 { FADD a, a, a }", "2^40"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_past_limit("run", scratch_file("input", cases[i][0]), cases[i][1]);
    assert_past_limit("sweep --caps 1..2000000000", "workloads/traces/gather.trace", "10000 values");
}

/* Frees `text`. */
static Buffer compressed(Buffer text)
{
    Buffer packed = {.capacity = lzma_stream_buffer_bound(text.size)};
    packed.data = xcalloc(packed.capacity, 1);
    assert_int_equal(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, (uint8_t *)text.data, text.size,
                                             (uint8_t *)packed.data, &packed.size, packed.capacity),
                     LZMA_OK);
    buffer_free(&text);
    return packed;
}

static void test_files_that_unpack_to_gigabytes_of_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\n", "blank lines in a row"}, {"#\n", "hold no instruction"}, {"0", "a line may have"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer file = compressed(repeated(ACCELSIM_HEADER, "", 0));
        Buffer part = compressed(repeated("", cases[i][0], 1 << 20));
        for (int copy = 0; copy < 4096; copy++) buffer_add(&file, part.data, part.size);
        Diag diag = {0};
        assert_ok(file_write(scratch_path("input.xz"), file.data, file.size, &diag), &diag);
        assert_past_limit("run", scratch_path("input.xz"), cases[i][1]);
        buffer_free(&file);
        buffer_free(&part);
    }
}

static void test_kernels_that_never_end(void **state)
{
    (void)state;
    assert_past_limit(
        "run --grid 1 --block 32",
        scratch_file("input", LISTING_HEADER "/*0000*/ IADD3 R0, R0, 0x1, RZ ;\n/*0010*/ BRA 0x0 ;\n"),
        "never ends");
    assert_past_limit(
        "run",
        scratch_file("input", "regsim trace 1; grid 1; block 64\nwarps 0 { BAR 1, 64 } else { BAR 2, 64 }"),
        "warp 1 at barrier 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_huge_files),
        cmocka_unit_test(test_nesting_and_counts),
        cmocka_unit_test(test_files_that_unpack_to_gigabytes_of_nothing),
        cmocka_unit_test(test_kernels_that_never_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
