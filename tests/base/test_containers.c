#include "support/test.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "base/buffer.h"
#include "base/call.h"
#include "base/map.h"
#include "base/random.h"
#include "base/resource.h"
#include "base/sort.h"

static void test_arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 17, 4096, 3, 3 << 20, 100};
    unsigned char *blocks[COUNT_OF(sizes)];
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        blocks[i] = arena_alloc(&arena, sizes[i], 1);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        if (sizes[i]) assert_int_equal(blocks[i][0] | blocks[i][sizes[i] - 1], 0);
        memset(blocks[i], (int)i, sizes[i]);
    }
    for (size_t i = 1; i < COUNT_OF(sizes); i++) {
        assert_int_equal(blocks[i][0], i);
        assert_int_equal(blocks[i][sizes[i] - 1], i);
    }
    assert_string_equal(arena_strndup(&arena, "abcdef", 2), "ab");
    assert_string_equal(arena_format(&arena, "%s=%d", "cap", 64), "cap=64");
    arena_free(&arena);
}

static jmp_buf after_exhaustion;

static void escape(void)
{
    longjmp(after_exhaustion, 1);
}

static void test_overflowing_size_counts_as_exhaustion(void **state)
{
    (void)state;
    memory_on_exhaustion(escape);
    if (!setjmp(after_exhaustion)) {
        free(xcalloc(SIZE_MAX / 2 + 2, 2));
        fail_msg("the size wrapped around");
    }
    memory_on_exhaustion(NULL);
}

static void test_vector_keeps_its_items_as_it_grows(void **state)
{
    (void)state;
    VEC(int) squares = {0};
    for (int i = 0; i < 1000; i++) VEC_PUSH(&squares, i * i);
    assert_int_equal(squares.count, 1000);
    for (int i = 0; i < 1000; i++) assert_int_equal(squares.items[i], i * i);
    VEC_FREE(&squares);
}

static void test_buffer_formats_across_every_boundary(void **state)
{
    (void)state;
    for (int width = 1; width < 40; width++) {
        Buffer text = {0};
        assert_string_equal(buffer_text(&text), "");
        buffer_puts(&text, "<");
        buffer_printf(&text, "%*d", width, 7);
        assert_int_equal(text.size, width + 1);
        assert_string_equal(text.data + width, "7");
        buffer_free(&text);
    }
}

static void test_only_printable_text_passes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"tab\tline\n", "tab\tline\n"},
        {"\x1b[2J\r\x7f", "?[2J??"},
        {"\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80", "\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80"},
        {"\xc2\x9b", "??"},           /* the one-character form of ESC [ */
        {"\xc0\xaf", "??"},           /* overlong */
        {"\xed\xa0\x80", "???"},      /* a surrogate */
        {"\xf4\x90\x80\x80", "????"}, /* past Unicode */
        {"\xe2\x82", "??"},           /* cut short */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer text = {0};
        buffer_add_printable(&text, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(text.data, cases[i][1]);
        buffer_free(&text);
    }
}

static void test_map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 3000 };
    uint64_t expected[KEYS] = {0}, seed = 1, distinct = 0;
    Map map = {0};
    assert_null(map_find(&map, 0));
    for (int i = 0; i < KEYS; i++) {
        uint64_t key = random_next(&seed) % KEYS;
        distinct += !expected[key]++;
        ++*map_slot(&map, key << 40);
    }
    assert_int_equal(map.count, distinct);
    for (uint64_t key = 0; key < KEYS; key++) {
        const uint64_t *value = map_find(&map, key << 40);
        assert_int_equal(value ? *value : 0, expected[key]);
    }
    map_free(&map);
}

/* Recorded measurements depend on the buffers that this fills. */
static void test_sorting_keeps_equal_keys_in_order(void **state)
{
    (void)state;
    enum { COUNT = 600 };
    struct {
        int64_t key;
        unsigned place;
    } items[COUNT];
    for (uint64_t shift = 2, seed = 0; shift < 64; shift += 3) {
        int64_t keys[COUNT];
        for (unsigned i = 0; i < COUNT; i++) {
            items[i].key = keys[i] = (int64_t)random_next(&seed) >> shift;
            items[i].place = i;
        }
        sort_by_key(items, COUNT, sizeof *items);
        for (unsigned i = 0; i < COUNT; i++) assert_true(items[i].key == keys[items[i].place]);
        for (unsigned i = 1; i < COUNT; i++)
            assert_true(items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].place < items[i].place));
    }
    sort_by_key(NULL, 0, sizeof *items);
}

static void test_random_numbers_are_splitmix64(void **state)
{
    (void)state;
    uint64_t seed = 0;
    assert_int_equal(random_next(&seed), 0xe220a8397b1dcdafU);
    assert_int_equal(random_next(&seed), 0x6e789e6aa1b965f4U);
}

static void count_call(void *context, size_t index)
{
    ((atomic_int *)context)[index]++;
}

static void test_parallel_for_visits_each_index_once(void **state)
{
    (void)state;
    enum { COUNT = 50 };
    static const unsigned jobs[] = {0, 1, 3, 2 * COUNT};
    for (size_t j = 0; j < COUNT_OF(jobs); j++) {
        atomic_int calls[COUNT + 1] = {0};
        parallel_for(0, jobs[j], count_call, calls);
        parallel_for(COUNT, jobs[j], count_call, calls);
        for (int i = 0; i <= COUNT; i++) assert_int_equal(calls[i], i < COUNT);
    }
}

static void test_resources_equal_their_files(void **state)
{
    (void)state;
    assert_null(resource_find("models/absent.ini"));
    const Resource *model = resource_find("models/h100.ini");
    assert_string_equal(model ? model->text : "", file_text("models/h100.ini"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(test_overflowing_size_counts_as_exhaustion),
        cmocka_unit_test(test_vector_keeps_its_items_as_it_grows),
        cmocka_unit_test(test_buffer_formats_across_every_boundary),
        cmocka_unit_test(test_only_printable_text_passes),
        cmocka_unit_test(test_map_agrees_with_an_array),
        cmocka_unit_test(test_sorting_keeps_equal_keys_in_order),
        cmocka_unit_test(test_random_numbers_are_splitmix64),
        cmocka_unit_test(test_parallel_for_visits_each_index_once),
        cmocka_unit_test(test_resources_equal_their_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
