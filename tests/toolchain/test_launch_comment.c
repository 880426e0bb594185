#include <string.h>

#include "binary/kernel.h"
#include "support/test.h"

static Arena arena;

static LaunchComments read_comments(const char *text)
{
    LaunchComments comments;
    Diag diag = {0};
    assert_ok(launch_comments_read(text, "src/k.cu", &arena, &comments, &diag), &diag);
    return comments;
}

static void assert_comment_refused(const char *text, const char *cause)
{
    LaunchComments comments;
    Diag diag = {0};
    assert_fails_with(launch_comments_read(text, "k.cu", &arena, &comments, &diag), &diag, cause);
}

static void comment_is_read_however_it_is_spaced(void **state)
{
    (void)state;
    LaunchComments comments = read_comments("// Launch: one block for each row\n"
                                            "\t//LAUNCH :\t--GRID=8,2  --block 16x4 \n"
                                            "// launch: --smem 0x100 --arg 'buf:f32:4:file=my data.bin'");
    assert_int_equal(comments.count, 1);
    const LaunchFlags *launch = comments.items;
    assert_memory_equal(&launch->grid, (&(Dim3){8, 2, 1}), sizeof(Dim3));
    assert_memory_equal(&launch->cta, (&(Dim3){16, 4, 1}), sizeof(Dim3));
    assert_int_equal(launch->shared_bytes, 256);
    assert_string_equal(launch->arguments.items[0], "buf:f32:4:file=my data.bin");
    assert_string_equal(launch->folder, "src");
}

static void every_spelling_gives_the_whole_launch(void **state)
{
    (void)state;
    static const char *const SPELLINGS[] = {
        "// launch: --grid 8,2 --arg i32:1\n//         --smem 1024\n",
        "// launch: --grid 8,2\n//\n//   --arg i32:1\n// launch: --smem 1K\n// --- the kernel ---\n",
        "// launch: --grid 8,2 \\\n  --arg \\\n// i32:1 --smem 1'024 // a remark\n",
        "/* launch: --grid 8, 2 --arg i32:1 --smem 1024*/\n",
        "/**\n * Adds.\n * launch: --grid (8, 2, 1)\n * --arg i32:1\n --smem 1K\n */\n--smem;\n",
        "__global__ void k(int) { // launch: --grid 8x2 --arg i32:1 --smem 1024\n",
        "// launch:\n//   --grid 8,2 --arg i32:1\n//   --smem 1024\n",
        "/* Launch: \n *   --grid 8,2 --arg i32:1 --smem 1024\n */\n",
        "// launch: \\\n// --grid 8,2 --arg i32:1 --smem 1024\n",
        "//! Launch --grid 8X2 --arg i32:1 --smem 1024\n",
        "# launch: --grid 8,2 --arg i32:1\n#   --smem 1024\n",
        "//\u00a0launch:\u00a0\u2013grid\u00a08\u00d72 \u2014arg \u201ci32:1\u201d\n// \u2013smem 1024\n",
        "/* launch: --grid 1 */\nint x;\n// launch: --grid 8,2 --arg i32:1 --smem 1024\n",
    };
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) {
        LaunchComments comments = read_comments(SPELLINGS[i]);
        const LaunchFlags *launch = comments.items;
        if (comments.count != 1 || !dim3_equal(launch->grid, (Dim3){8, 2, 1}) ||
            launch->shared_bytes != 1024 || launch->arguments.count != 1 ||
            strcmp(launch->arguments.items[0], "i32:1") != 0)
            fail_msg("misread: %s", SPELLINGS[i]);
    }
}

static void a_line_that_may_be_prose_is_left_out_aloud(void **state)
{
    (void)state;
    static const char *const LINES[] = {"// --smem 64 --arg i32:1 would halve it", "// --grid 8",
                                        "// Or try\n// --smem 64", "// --smen 64"};
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        LaunchComments comments;
        Diag diag = {0};
        const char *text = arena_format(&arena, "// launch: --grid 4\n%s\n", LINES[i]);
        assert_ok(launch_comments_read(text, "k.cu", &arena, &comments, &diag), &diag);
        assert_true(comments.items->grid.x == 4 && !comments.items->has_shared &&
                    !comments.items->arguments.count);
        assert_int_equal(diag.warnings.count, 1);
        assert_contains(diag.warnings.items[0], "left out of the launch");
        diag_free(&diag);
    }
}

static const LaunchFlags *launch_for(const LaunchComments *comments, const char *name)
{
    return launch_comment_for(comments, &(Kernel){.symbol = "_Z1k", .name = name});
}

static void each_kernel_gets_its_closest_comment(void **state)
{
    (void)state;
    LaunchComments comments = read_comments("// launch: --grid 1\n"
                                            "// launch: --kernel scan --grid 2\n"
                                            "// launch: --kernel \"scan<int,4>\" --grid 3\n");
    assert_int_equal(launch_for(&comments, "fill(int*)")->grid.x, 1);
    assert_int_equal(launch_for(&comments, "void scan<int, 8>(int*)")->grid.x, 2);
    assert_int_equal(launch_for(&comments, "void scan<int, 4>(int*)")->grid.x, 3);
    comments = read_comments("// launch: --kernel scan --grid 2\n");
    assert_null(launch_for(&comments, "fill"));
    comments = read_comments("// launch: --grid 1\n__global__ void __launch_bounds__(64) fill() {}\n"
                             "// launch: --grid 2\ntemplate <class T>\n__global__ void\nscan(T *) {}\n");
    assert_int_equal(launch_for(&comments, "fill()")->grid.x, 1);
    assert_int_equal(launch_for(&comments, "void scan<int>(int*)")->grid.x, 2);
}

static void bad_comments_name_their_place_and_cause(void **state)
{
    (void)state;
    assert_comment_refused("\n// launch: --gird 4",
                           "k.cu:2:12: no launch flag '--gird'; did you mean --grid?");
    assert_comment_refused("// launch: --grid 4 --grid 5", "--grid twice");
    assert_comment_refused("// launch: --grid", "--grid needs a value");
    assert_comment_refused("// launch: --grid 1,024", "commas separate dimensions");
    assert_comment_refused("// launch: --block 0", "must be from 1");
    assert_comment_refused("// launch: --grid 4 --nvcc-flag -O0", "a launch comment takes");
    assert_comment_refused("// launch: --grid 4\n\n// launch: --grid 8", "two launch comments");
}

static void flags_win_part_by_part(void **state)
{
    (void)state;
    LaunchComments comments =
        read_comments("// launch: --grid 4 --block 64 --smem 16 --arg i32:1 --arg i32:2 "
                      "--arg gain=f32:1 --arg bias=f32:2");
    static const char *const variable[] = {"gain=f32:3"}, *const parameter[] = {"buf:i32:8:rand=0..4"};
    LaunchFlags flags = {.cta = {128, 1, 1}, .has_shared = true, .arguments = {variable, 1}};
    Launch launch;
    Arguments arguments = {0};
    Diag diag = {0};
    assert_ok(launch_resolve(&flags, comments.items, &launch, &arguments, &diag), &diag);
    assert_int_equal(launch.grid.x, 4);
    assert_int_equal(launch.cta.x, 128);
    assert_int_equal(launch.dynamic_shared_bytes, 0);
    assert_int_equal(arguments.parameters.count, 2);
    assert_int_equal(arguments.variables.count, 2);
    assert_string_equal(arguments.variables.items[1].text, variable[0]);
    arguments_free(&arguments);

    flags.arguments.items = parameter;
    assert_ok(launch_resolve(&flags, comments.items, &launch, &arguments, &diag), &diag);
    assert_int_equal(arguments.parameters.count, 1);
    assert_int_equal(arguments.variables.count, 2);
    arguments_free(&arguments);
}

static void plain_numbers_take_the_types_of_their_parameters(void **state)
{
    (void)state;
    KernelParameter parameters[] = {{.size = 4, .type = "f32"},
                                    {.size = 8, .is_pointer = true},
                                    {.size = 4},
                                    {.size = 8},
                                    {.size = 4},
                                    {.size = 16},
                                    {.size = 4}};
    Kernel kernel = {.parameters = parameters, .parameter_count = COUNT_OF(parameters)};
    static const char *const given[] = {"2", "gain=f32:1", "0", "0xe", "-1e3", "u32:1", "5", "many", "7"};
    static const char *const typed[] = {"f32:2", "gain=f32:1", "u64:0", "i32:0xe", "f64:-1e3",
                                        "u32:1", "5",          "many",  "7"};
    LaunchFlags flags =
        kernel_type_numbers(&kernel, (LaunchFlags){.arguments = {given, COUNT_OF(given)}}, &arena);
    for (size_t i = 0; i < COUNT_OF(typed); i++) assert_string_equal(flags.arguments.items[i], typed[i]);
}

static void resizing_keeps_the_threads(void **state)
{
    (void)state;
    Diag diag = {0};
    Launch line = {.grid = {10, 1, 1}, .cta = {256, 1, 1}}, plane = {.grid = {8, 8, 1}, .cta = {16, 16, 1}};
    assert_ok(launch_resize_cta(&line, (Dim3){96, 1, 1}, &diag), &diag);
    assert_int_equal(line.grid.x, 27);
    assert_ok(launch_resize_cta(&plane, (Dim3){128, 1, 1}, &diag), &diag);
    assert_string_equal(dim3_text(plane.cta, &arena), "16,8");
    assert_string_equal(dim3_text(plane.grid, &arena), "8,16");
    assert_ok(launch_resize_cta(&plane, (Dim3){32, 2, 1}, &diag), &diag);
    assert_string_equal(dim3_text(plane.grid, &arena), "4,64");
    assert_fails_with(launch_resize_cta(&plane, (Dim3){100, 1, 1}, &diag), &diag, "give the shape");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comment_is_read_however_it_is_spaced),
        cmocka_unit_test(every_spelling_gives_the_whole_launch),
        cmocka_unit_test(a_line_that_may_be_prose_is_left_out_aloud),
        cmocka_unit_test(each_kernel_gets_its_closest_comment),
        cmocka_unit_test(bad_comments_name_their_place_and_cause),
        cmocka_unit_test(flags_win_part_by_part),
        cmocka_unit_test(plain_numbers_take_the_types_of_their_parameters),
        cmocka_unit_test(resizing_keeps_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
