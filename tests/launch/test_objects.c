/* Tensor maps, textures and surfaces as arguments. */
#include "base/buffer.h"
#include "launch/flags.h"
#include "support/test.h"

static const Argument *add(Arguments *arguments, const char *text)
{
    Diag diag = {0};
    assert_ok(arguments_add(arguments, text, NULL, NULL, &diag), &diag);
    return &arguments->parameters.items[arguments->parameters.count - 1];
}

static void a_map_is_read_back_from_its_bytes(void **state)
{
    (void)state;
    Arguments arguments = {0};
    const Argument *argument =
        add(&arguments, "TMAP:bf16: 128 x 2560X32:64x160x1:oob=nan:Swizzle=128:rand=-2..2");
    TensorMap map = {0};
    assert_true(argument->size == 128 && tensor_map_read(argument->bytes, &map));
    assert_memory_equal(map.extents, ((uint64_t[]){128, 2560, 32, 1, 1}), sizeof map.extents);
    assert_memory_equal(map.strides, ((uint64_t[]){2, 256, 655360}), 3 * sizeof *map.strides);
    assert_true(map.rank == 3 && map.type == ELEMENT_BF16 && map.swizzle_bytes == 128 && map.fills_nan);
    assert_int_equal(tensor_map_box_bytes(&map), 20480);
    assert_int_equal(argument->pointers->offset, offsetof(TensorMap, address));
    assert_int_equal(arguments.buffers.items->size, 2 * 128 * 2560 * 32);
    assert_true(arguments.buffers.items->fill.low == -2);
    assert_false(tensor_map_read((uint8_t[TENSOR_MAP_BYTES]){0}, &map));
    arguments_free(&arguments);
}

static void objects_are_aligned_in_a_struct(void **state)
{
    (void)state;
    Arguments arguments = {0};
    const Argument *argument = add(&arguments, "struct:i32:1,tex:f32:8,tmap:f32:64:4,pad:1,tmap:u8:16:16");
    assert_int_equal(argument->object_count, 3);
    assert_int_equal(argument->objects[0].offset, 8);
    assert_int_equal(argument->objects[1].offset, 128);
    assert_int_equal(argument->objects[2].offset, 320);
    assert_int_equal(argument->pointers[1].buffer, 2);
    arguments_free(&arguments);
}

static void a_handle_finds_its_texture(void **state)
{
    (void)state;
    Arguments arguments = {0};
    add(&arguments, "buf:f32:4");
    add(&arguments, "surf:u8x4:10x20x30:zeros");
    uint64_t handle;
    memcpy(&handle, add(&arguments, "tex:f32:640x480:linear:iota")->bytes, sizeof handle);
    const Texture *texture = arguments_texture(&arguments, handle);
    assert_true(texture->is_filtered && !texture->is_surface &&
                dim3_equal(texture->size, (Dim3){640, 480, 1}));
    assert_int_equal(arguments.buffers.items[texture->buffer].fill.rule, FILL_IOTA);
    assert_int_equal(arguments.buffers.items[arguments_texture(&arguments, 1)->buffer].size, 24000);
    assert_null(arguments_texture(&arguments, 0));
    assert_null(arguments_texture(&arguments, 3));
    arguments_free(&arguments);
}

static void a_struct_in_a_buffer_keeps_its_pointers(void **state)
{
    (void)state;
    Arguments arguments = {0};
    const Argument *argument = add(&arguments, "buf:struct:i32:7,buf:f32:64,u8:1");
    assert_true(argument->size == 8 && !argument->is_struct);
    const ArgumentBuffer *holder = &arguments.buffers.items[argument->pointers->buffer];
    assert_int_equal(holder->size, 32);
    assert_int_equal(fill_element(&holder->fill, 0), 7);
    assert_int_equal(holder->holds->pointers->offset, 8);
    assert_int_equal(arguments.buffers.items[holder->holds->pointers->buffer].size, 256);
    uint64_t bound[4] = {9, 0x1000, 1};
    argument_unbind(holder->holds, (uint8_t *)bound);
    assert_true(bound[0] == 9 && bound[1] == 0);
    arguments_free(&arguments);
}

static Digest digest_of(const char *text)
{
    KernelLaunch launch = {0};
    add(&launch.arguments, text);
    Digest digest = kernel_launch_digest(&launch);
    kernel_launch_free(&launch);
    return digest;
}

static void every_part_names_the_launch(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {
        "tex:f32:8x4",   "tex:f32:4x8",      "tex:f32:8x4:linear", "surf:f32:8x4",
        "tex:f32x2:4x4", "tmap:f32:8x4:8x4", "tmap:f32:8x4:8x2",   "tmap:f32:8x4:8x4:swizzle=32"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++)
        for (size_t j = 0; j < COUNT_OF(TEXTS); j++)
            assert_int_equal(digest_equal(digest_of(TEXTS[i]), digest_of(TEXTS[j])), i == j);
}

static void mistakes_are_explained(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"tmap:f16:64x64", "write tmap:TYPE:EXTENTS:BOX"},
        {"tmap:f16:64x64:64", "not 2 and 1"},
        {"tmap:f16:8x1x1x1x1x1:8x1x1x1x1x1", "at most 5 dimensions"},
        {"tmap:f16:64x:64x1", "an extent"},
        {"tmap:f16:512x512:8x257", "a side of the box"},
        {"tmap:f16:100x64:8x8", "a row of the tensor has 200 bytes"},
        {"tmap:f16:64x64:4x8", "a row of the box has 8 bytes"},
        {"tmap:f16:512x64:128x8:swizzle=128", "more than swizzle=128"},
        {"tmap:f16:64x64:8x8:swizzle=16", "32, 64 or 128"},
        {"tmap:u8:64x64:16x8:oob=nan", "reals"},
        {"tmap:f64:4294967296x4294967296x4294967296:2x1x1", "at most"},
        {"tmap:f16:64x64:8x8:strides=64x64", "a stride for each dimension but the innermost, which makes 1"},
        {"tmap:f16:64x64x2:8x8x1:strides=64", "which makes 2"},
        {"tmap:f16:64x64:8x8:strides=100", "a row of the tensor has 200 bytes"},
        {"tmap:f16:64x4096:8x8:strides=1G", "at most"},
        {"tex:f32", "give its size"},
        {"tex:f64:8x8", "up to 32 bits"},
        {"tex:f32x3:8x8", "1, 2 or 4"},
        {"tex:u8:8x8:linear", "f16 or f32"},
        {"surf:f32:8x8:linear", "needs a texture"},
        {"tex:f32:8x65537", "side 2 must be from 1 to 65536"},
        {"tex:f32:8x8:bilinear", "is not a fill"},
        {"struct:tex:f32:8,tmap:u8:8:8", "field 2"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Arguments arguments = {0};
        Diag diag = {0};
        assert_fails_with(arguments_add(&arguments, CASES[i][0], NULL, NULL, &diag), &diag, CASES[i][1]);
        assert_int_equal(arguments.buffers.count + arguments.textures.count, 0);
        arguments_free(&arguments);
    }
}

static void random_maps_are_accepted_exactly_when_their_rows_are_whole(void **state)
{
    (void)state;
    uint64_t seed = 14;
    unsigned accepted = 0;
    for (unsigned trial = 0; trial < 2000; trial++) {
        unsigned rank = 1 + random_next(&seed) % MAX_TENSOR_RANK, sides[2][MAX_TENSOR_RANK];
        ElementType type = random_next(&seed) % ELEMENT_TYPE_COUNT;
        Buffer text = {0};
        buffer_printf(&text, "tmap:%s", element_name(type));
        for (unsigned i = 0; i < 2 * rank; i++) {
            sides[i / rank][i % rank] = 1 + random_next(&seed) % 64;
            buffer_printf(&text, "%c%u", i % rank ? 'x' : ':', sides[i / rank][i % rank]);
        }
        Arguments arguments = {0};
        Diag diag = {0};
        unsigned bytes = element_bytes(type);
        bool is_legal = sides[1][0] * bytes % 16 == 0 && (rank == 1 || sides[0][0] * bytes % 16 == 0);
        assert_int_equal(arguments_add(&arguments, text.data, NULL, NULL, &diag), is_legal);
        if (is_legal) {
            TensorMap map;
            assert_true(tensor_map_read(arguments.parameters.items->bytes, &map));
            uint64_t last = 0;
            for (unsigned i = 0; i < rank; i++) last += (sides[0][i] - 1) * map.strides[i];
            assert_int_equal(last + bytes, arguments.buffers.items->size);
            accepted++;
        }
        diag_free(&diag);
        buffer_free(&text);
        arguments_free(&arguments);
    }
    assert_true(accepted > 100);
}

static void a_resized_grid_keeps_whole_clusters(void **state)
{
    (void)state;
    Launch launch = {.grid = {12, 1, 1}, .cta = {128, 1, 1}, .cluster = {4, 1, 1}};
    Diag diag = {0};
    assert_ok(launch_resize_cta(&launch, (Dim3){256, 1, 1}, &diag), &diag);
    assert_int_equal(launch.grid.x, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_is_read_back_from_its_bytes),
        cmocka_unit_test(objects_are_aligned_in_a_struct),
        cmocka_unit_test(a_handle_finds_its_texture),
        cmocka_unit_test(a_struct_in_a_buffer_keeps_its_pointers),
        cmocka_unit_test(every_part_names_the_launch),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(random_maps_are_accepted_exactly_when_their_rows_are_whole),
        cmocka_unit_test(a_resized_grid_keeps_whole_clusters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
