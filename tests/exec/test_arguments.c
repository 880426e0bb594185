#include "base/file.h"
#include "exec/lanes.h"
#include "support/exec_rig.h"

static const Argument *add(Arguments *arguments, const char *text)
{
    Diag diag = {0};
    assert_ok(arguments_add(arguments, text, scratch_path("."), NULL, &diag), &diag);
    return &arguments->parameters.items[arguments->parameters.count - 1];
}

static const Fill *fill_of(Arguments *arguments, const char *text)
{
    add(arguments, text);
    return &arguments->buffers.items[arguments->buffers.count - 1].fill;
}

static void assert_refuses(const char *text, const char *cause)
{
    Arguments arguments = {0};
    Diag diag = {0};
    assert_false(arguments_add(&arguments, text, scratch_path("."), NULL, &diag));
    assert_contains(diag_message(&diag), cause);
    assert_int_equal(arguments.parameters.count + arguments.buffers.count, 0);
    diag_free(&diag);
    arguments_free(&arguments);
}

static void scalars_have_the_bits_of_their_type(void **state)
{
    (void)state;
    Arguments arguments = {0};
    assert_memory_equal(add(&arguments, "i32:-2")->bytes, &(int32_t){-2}, 4);
    assert_memory_equal(add(&arguments, " U64 : 0xffffffffffffffff ")->bytes, &(uint64_t){UINT64_MAX}, 8);
    assert_memory_equal(add(&arguments, "f32:0.1")->bytes, &(float){0.1F}, 4);
    assert_memory_equal(add(&arguments, "f64:-1e300")->bytes, &(double){-1e300}, 8);
    assert_memory_equal(add(&arguments, "f16:-inf")->bytes, &(uint16_t){0xfc00}, 2);
    arguments_free(&arguments);
}

static void a_struct_is_laid_out_as_in_c(void **state)
{
    (void)state;
    typedef struct {
        uint8_t flag;
        float weights[3];
        int16_t count;
        double *data;
    } Settings;
    Arguments arguments = {0};
    const Argument *argument = add(&arguments, "struct:u8:1,array:f32:3:iota,i16:-5,buf:f64:10");
    Settings settings;
    assert_int_equal(argument->size, sizeof settings);
    memcpy(&settings, argument->bytes, sizeof settings);
    assert_true(settings.flag == 1 && settings.weights[2] == 2 && settings.count == -5);
    assert_int_equal(argument->pointers[0].offset, offsetof(Settings, data));
    assert_string_equal(arguments.buffers.items[0].name, "argument 1 field 4");
    arguments_free(&arguments);
}

static void random_fills_cover_their_range_and_no_more(void **state)
{
    (void)state;
    Arguments arguments = {0};
    Fill integers = *fill_of(&arguments, "buf:i8:9:rand=-3..2"), halves = *fill_of(&arguments, "buf:f16:9");
    Fill floats = *fill_of(&arguments, "buf:f32:9"), others = *fill_of(&arguments, "buf:f32:9:rand");
    unsigned seen = 0, alike = 0;
    double sum = 0;
    for (uint64_t i = 0; i < 10000; i++) {
        seen |= 1U << ((int8_t)fill_element(&integers, i) + 3);
        assert_true(fill_element(&halves, i) < 0x3c00 && fill_element(&floats, i) < float_bits(1));
        sum += as_float(fill_element(&floats, i));
        alike += fill_element(&floats, i) == fill_element(&others, i);
    }
    assert_int_equal(seen, 0x1f);
    assert_int_equal(alike, 0);
    assert_within_percent(sum, 5000, 2);
    arguments_free(&arguments);
}

static void write_npy(const char *name, const char *header)
{
    Buffer file = {0};
    Diag diag = {0};
    buffer_add(&file, "\x93NUMPY\1\0", 8);
    buffer_add(&file, &(uint16_t){strlen(header)}, 2);
    buffer_puts(&file, header);
    buffer_add(&file, (int32_t[]){7, 8, 9}, 12);
    assert_ok(file_write(scratch_path(name), file.data, file.size, &diag), &diag);
    buffer_free(&file);
}

static void files_are_raw_or_npy(void **state)
{
    (void)state;
    Arguments arguments = {0};
    scratch_file("raw: data", "abcdef");
    write_npy("good.npy", "{'descr': '<i4', 'fortran_order': False, 'shape': (3,), }\n");
    write_npy("big.npy", "{'descr': '>i4', 'fortran_order': False, 'shape': (3,), }\n");
    write_npy("columns.npy", "{'descr': '<i4', 'fortran_order': True, 'shape': (3, 1), }\n");
    assert_int_equal(fill_element(fill_of(&arguments, "buf:u16:3:file=raw: data"), 2), 'e' | 'f' << 8);
    assert_int_equal(fill_element(fill_of(&arguments, "buf:i32:3:file=good.npy"), 2), 9);
    arguments_free(&arguments);
    assert_refuses("buf:i32:4:file=good.npy", "holds 3 i32 elements, not 4");
    assert_refuses("buf:f32:3:file=good.npy", "holds '<i4' elements, not f32");
    assert_refuses("buf:i32:3:file=big.npy", "big-endian");
    assert_refuses("buf:i32:3:file=columns.npy", "Fortran order");
    assert_refuses("buf:i32:1:file=raw: data", "not a whole number of i32");
    assert_refuses("buf:i32:1:file=absent", "cannot open");
}

static void mistakes_are_explained(void **state)
{
    (void)state;
    assert_refuses("64", "write TYPE:VALUE");
    assert_refuses("u8:256", "from 0 to 255");
    assert_refuses("f32:0,5", "comma");
    assert_refuses("buf:f32:0", "the element count");
    assert_refuses("buf:f32:8:zeroes", "did you mean zeros?");
    assert_refuses("buf:i32:8:rand=5..5", "is empty");
    assert_refuses("struct:buf:f32:8,real:1", "field 2: 'real' is not a type");
}

static void pointers_may_share_a_buffer(void **state)
{
    (void)state;
    Arguments arguments = {0};
    Diag diag = {0};
    add(&arguments, "buf:u8:4");
    assert_int_equal(add(&arguments, "buf:f32:8:offset=4:iota")->pointers->inset, 4);
    ArgumentPointer alias = *add(&arguments, "struct:i32:1,alias:2:offset=32")->pointers;
    assert_true(alias.offset == 8 && alias.buffer == 1 && alias.inset == 32);
    assert_int_equal(arguments.buffers.count, 2);
    assert_false(arguments_add(&arguments, "alias:2:offset=33", NULL, NULL, &diag));
    assert_contains(diag_message(&diag), "past the end of a buffer of 32");
    assert_refuses("alias:1", "argument 1 must come before this one");
    assert_refuses("alias:1:zeros", "write alias:POSITION");
    assert_refuses("buf:f32:8:offset=33", "past the end");
    diag_free(&diag);
    arguments_free(&arguments);
}

static void assert_mismatch(const char *texts, const char *cause)
{
    ExecRig rig;
    exec_rig_load(&rig, "EXIT;", 1, 32, texts);
    rig.program.parameters = (Parameter[]){{0x210, 4}, {0x218, 16}};
    rig.program.variables = &(Variable){.name = "table", .space = SPACE_CONSTANT, .bank = 3, .size = 16};
    rig.program.parameter_count = 2;
    rig.program.variable_count = rig.program.parameters_known = 1;
    assert_int_equal(arguments_check(&rig.arguments, &rig.program, &rig.diag), !cause);
    if (cause) assert_contains(diag_message(&rig.diag), cause);
    exec_rig_free(&rig);
}

static void arguments_must_suit_the_kernel(void **state)
{
    (void)state;
    assert_mismatch("i32:1 struct:f64:1,i32:2 table=array:f32:4", NULL);
    assert_mismatch("i32:1", "takes 2 arguments (of 4, 16 bytes) but got 1");
    assert_mismatch("i64:1 array:u8:16", "argument 1 (i64:1) has 8 bytes, but the kernel's parameter has 4");
    assert_mismatch("i32:1 array:u8:16 tabel=f32:1", "the code has table");
    assert_mismatch("i32:1 array:u8:16 table=array:f32:5", "has only 16");
    assert_mismatch("i32:1 array:u8:16 table=buf:f32:4", "give its elements with array:");
}

static void variables_start_with_the_values_given(void **state)
{
    (void)state;
    ExecRig rig;
    exec_rig_load(&rig,
                  "LDC.64 R2, c[0x4][0x0]; LDG.E R4, [R2.64+0x4]; IADD3 R4, R4, c[0x3][0x1c], RZ;"
                  "LDC.64 R2, c[0x3][0x10]; STG.E [R2.64], R4; EXIT;",
                  1, 1, "totals=array:u32:2:iota settings=struct:buf:u32:1,u32:0,u32:40");
    rig.program.variables = (Variable[]){
        {.name = "_ZN5solve8settingsE", .space = SPACE_CONSTANT, .bank = 3, .offset = 0x10, .size = 16},
        {.name = "totals", .space = SPACE_GLOBAL, .size = 8}};
    rig.program.relocations = &(Relocation){.bank = 4, .symbol = "totals"};
    rig.program.variable_count = 2;
    rig.program.relocation_count = 1;
    assert_int_equal(exec_rig_results(&rig)[0], 41);
    exec_rig_free(&rig);
}

static Digest digest_of(const char *first, const char *second)
{
    KernelLaunch launch = {.shape = {.grid = {4, 1, 1}, .cta = {64, 1, 1}}};
    add(&launch.arguments, first);
    add(&launch.arguments, second);
    Digest digest = kernel_launch_digest(&launch);
    kernel_launch_free(&launch);
    return digest;
}

static void a_launch_is_named_by_its_content(void **state)
{
    (void)state;
    Digest plain = digest_of("i32:16", "buf:f32:8");
    assert_true(digest_equal(plain, digest_of(" I32 : 0x10", "buf:f32:8:rand=0..1")));
    static const char *const OTHERS[][2] = {{"i32:17", "buf:f32:8"},      {"i32:16", "buf:f32:9"},
                                            {"i32:16", "buf:i32:8"},      {"i32:16", "u64:0"},
                                            {"i32:16", "buf:f32:8:iota"}, {"i32:16", "buf:f32:8:rand=0..2"},
                                            {"buf:f32:8", "i32:16"}};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        assert_false(digest_equal(plain, digest_of(OTHERS[i][0], OTHERS[i][1])));

    scratch_file("one", "abcd");
    scratch_file("twin", "abcd");
    Digest from_file = digest_of("i32:16", "buf:u8:4:file=one");
    assert_true(digest_equal(from_file, digest_of("i32:16", "buf:u8:4:file=twin")));
    scratch_file("one", "abce");
    assert_false(digest_equal(from_file, digest_of("i32:16", "buf:u8:4:file=one")));
}

static void a_launch_from_data_equals_one_from_text(void **state)
{
    (void)state;
    Diag diag = {0};
    uint8_t contents[] = "abcd";
    const ArgumentField fields[] = {
        {FIELD_BUFFER, .count = 4, .fill = {ELEMENT_U8, FILL_FILE, .contents = contents}},
        {FIELD_NUMBER, .bits = 7, .fill.type = ELEMENT_U16},
        {FIELD_BUFFER, .count = 8, .fill = {ELEMENT_F32, FILL_RANDOM, .high = 1}}};
    KernelLaunch launch = {.shape = {.grid = {4, 1, 1}, .cta = {64, 1, 1}}};
    assert_ok(
        arguments_add_value(&launch.arguments, &(ArgumentValue){.fields = fields, .field_count = 1}, &diag),
        &diag);
    ArgumentValue rest = {.fields = fields + 1, .field_count = 2, .is_struct = true};
    assert_ok(arguments_add_value(&launch.arguments, &rest, &diag), &diag);
    ArgumentValue empty = {.fields = &(ArgumentField){.kind = FIELD_BUFFER}, .field_count = 1};
    assert_fails_with(arguments_add_value(&launch.arguments, &empty, &diag), &diag, "count must be from 1");

    scratch_file("one", "abcd");
    Digest typed = digest_of("buf:u8:4:file=one", "struct:u16:7,buf:f32:8");
    assert_true(digest_equal(kernel_launch_digest(&launch), typed));
    launch.shape.dynamic_shared_bytes = 16;
    assert_false(digest_equal(kernel_launch_digest(&launch), typed));
    kernel_launch_free(&launch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_have_the_bits_of_their_type),
        cmocka_unit_test(a_struct_is_laid_out_as_in_c),
        cmocka_unit_test(random_fills_cover_their_range_and_no_more),
        cmocka_unit_test(files_are_raw_or_npy),
        cmocka_unit_test(a_launch_is_named_by_its_content),
        cmocka_unit_test(a_launch_from_data_equals_one_from_text),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(pointers_may_share_a_buffer),
        cmocka_unit_test(arguments_must_suit_the_kernel),
        cmocka_unit_test(variables_start_with_the_values_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
