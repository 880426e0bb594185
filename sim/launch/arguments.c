#include "launch/arguments.h"

#include <inttypes.h>
#include <math.h>

#include "base/buffer.h"

enum { MAX_ARGUMENTS = 4096, MAX_BUFFERS = 4096 };

const char *const ELEMENT_NAMES[ELEMENT_TYPE_COUNT] = {"i8",  "u8",  "i16", "u16",  "i32", "u32",
                                                       "i64", "u64", "f16", "bf16", "f32", "f64"};

/* One argument being laid out. */
typedef struct {
    Arguments *arguments;
    Buffer bytes;
    VEC(ArgumentPointer) pointers;
    VEC(ArgumentObject) objects;
    bool follows_padding;
    RandomBytes random;
    Diag *diag;
} ArgumentLayout;

/* Makes zeroed room in the value, aligned as C aligns a field. NULL when the value grows too large. */
static char *make_room(ArgumentLayout *layout, size_t size, size_t alignment)
{
    size_t start = ROUND_UP(layout->bytes.size, alignment), added = start + size - layout->bytes.size;
    if (start + size > MAX_VALUE_BYTES) {
        diag_record(layout->diag, STATUS_BAD_INPUT, NULL, "a value may have at most %d bytes",
                    MAX_VALUE_BYTES);
        return NULL;
    }
    char *zeros = xcalloc(added, 1);
    buffer_add(&layout->bytes, zeros, added);
    free(zeros);
    return layout->bytes.data + start;
}

static bool add_buffer(ArgumentLayout *layout, const ArgumentField *field, const char *name)
{
    Arguments *arguments = layout->arguments;
    if (arguments->buffers.count == MAX_BUFFERS)
        return diag_fail(layout->diag, "a launch may have at most %d buffers", MAX_BUFFERS);
    VEC_PUSH(&arguments->buffers, (ArgumentBuffer){.name = name,
                                                   .count = field->count,
                                                   .size = field->count * element_bytes(field->fill.type),
                                                   .fill = field->fill});
    return true;
}

/* `value` starts with the place for the new buffer's address. */
static bool add_pointer(ArgumentLayout *layout, const ArgumentField *field, const char *name,
                        const void *value, size_t size, size_t alignment)
{
    char *room = make_room(layout, size, alignment);
    if (!room) return false;
    memcpy(room, value, size);
    VEC_PUSH(&layout->pointers,
             (ArgumentPointer){room - layout->bytes.data, layout->arguments->buffers.count, field->inset});
    return add_buffer(layout, field, name);
}

static bool check_inset(uint64_t inset, uint64_t size, Diag *diag)
{
    return inset <= size ||
           diag_fail(diag, "an offset of %" PRIu64 " bytes is past the end of a buffer of %" PRIu64, inset,
                     size);
}

static bool add_alias(ArgumentLayout *layout, const ArgumentField *field)
{
    const Arguments *arguments = layout->arguments;
    const Argument *owner = field->count - 1 < arguments->parameters.count
                                ? &arguments->parameters.items[field->count - 1]
                                : NULL;
    if (!owner || !owner->pointer_count)
        return diag_fail(layout->diag, "argument %" PRIu64 " must come before this one, and have a buffer",
                         field->count);
    uint32_t buffer = owner->pointers->buffer;
    if (!check_inset(field->inset, arguments->buffers.items[buffer].size, layout->diag)) return false;
    char *room = make_room(layout, sizeof(uint64_t), sizeof(uint64_t));
    if (room) VEC_PUSH(&layout->pointers, (ArgumentPointer){room - layout->bytes.data, buffer, field->inset});
    return room;
}

/* CUDA 13 aligns a CUtensorMap to its size, and CUDA 12 to half of that, which padding can ask for. */
static bool add_tensor_map(ArgumentLayout *layout, const ArgumentField *field, const char *name)
{
    uint8_t bytes[TENSOR_MAP_BYTES];
    tensor_map_write(&field->map, bytes);
    if (!add_pointer(layout, field, name, bytes, TENSOR_MAP_BYTES,
                     layout->follows_padding ? TENSOR_MAP_BYTES / 2 : TENSOR_MAP_BYTES))
        return false;
    VEC_PUSH(&layout->objects, (ArgumentObject){layout->bytes.size - TENSOR_MAP_BYTES, true});
    return true;
}

static bool add_texture(ArgumentLayout *layout, const ArgumentField *field, const char *name)
{
    Arguments *arguments = layout->arguments;
    uint64_t handle = arguments->textures.count + 1;
    char *room = make_room(layout, sizeof handle, sizeof handle);
    if (!room) return false;
    memcpy(room, &handle, sizeof handle);
    VEC_PUSH(&layout->objects, (ArgumentObject){room - layout->bytes.data, false});
    VEC_PUSH(&arguments->textures, field->texture);
    arguments->textures.items[handle - 1].buffer = arguments->buffers.count;
    return add_buffer(layout, field, name);
}

static bool check_field(const ArgumentField *field, Diag *diag)
{
    const Fill *fill = &field->fill;
    if (field->kind > FIELD_ALIAS || fill->type >= ELEMENT_TYPE_COUNT || fill->rule > FILL_FILE)
        return diag_fail(diag, "the kind, the type or the fill is not one that regsim has");
    if (field->kind == FIELD_NUMBER || field->kind == FIELD_ALIAS) return true;
    if (field->kind == FIELD_TENSOR_MAP && !tensor_map_check(&field->map, diag)) return false;
    if (field->kind == FIELD_TEXTURE && !texture_check(&field->texture, diag)) return false;
    uint64_t most = field_count_limit(field);
    if (!field->count || field->count > most)
        return diag_fail(diag, "the element count must be from 1 to %" PRIu64 ", not %" PRIu64, most,
                         field->count);
    if (!check_inset(field->inset, field->count * element_bytes(fill->type), diag)) return false;
    if (fill->rule == FILL_RANDOM && element_is_real(fill->type) &&
        !(fill->low < fill->high && isfinite(fill->high - fill->low)))
        return diag_fail(diag, "the range %g..%g is empty or too wide", fill->low, fill->high);
    return fill->rule != FILL_FILE || fill->contents || diag_fail(diag, "the elements are missing");
}

static void note_random_array(ArgumentLayout *layout, const char *start, const Fill *fill)
{
    RandomBytes *random = &layout->random;
    if (!random->size) *random = (RandomBytes){.offset = start - layout->bytes.data, .fill = *fill};
    random->size = layout->bytes.size - random->offset;
}

static bool add_field(ArgumentLayout *layout, ArgumentField field, const char *name, uint64_t position)
{
    if (!check_field(&field, layout->diag)) return false;
    if (!field.fill.seed) field.fill.seed = mix64(position);
    if (field.kind == FIELD_BUFFER)
        return add_pointer(layout, &field, name, &(uint64_t){0}, sizeof(uint64_t), sizeof(uint64_t));
    if (field.kind == FIELD_ALIAS) return add_alias(layout, &field);
    if (field.kind == FIELD_TENSOR_MAP) return add_tensor_map(layout, &field, name);
    if (field.kind == FIELD_TEXTURE) return add_texture(layout, &field, name);
    if (field.kind == FIELD_PADDING) return make_room(layout, field.count, 1);
    unsigned bytes = element_bytes(field.fill.type);
    char *room = make_room(layout, field.kind == FIELD_ARRAY ? field.count * bytes : bytes, bytes);
    if (room && field.kind == FIELD_ARRAY) fill_elements(&field.fill, 0, field.count, room);
    if (room && field.kind == FIELD_ARRAY && fill_is_random(&field.fill))
        note_random_array(layout, room, &field.fill);
    if (room && field.kind == FIELD_NUMBER) memcpy(room, &field.bits, bytes);
    return room;
}

/* Random data is seeded by position, so that changing one argument leaves the others' data alone. */
static bool add_fields(ArgumentLayout *layout, const ArgumentValue *value, const char *name,
                       uint64_t position)
{
    Arguments *arguments = layout->arguments;
    if (!value->is_struct) return add_field(layout, value->fields[0], name, position);
    for (size_t i = 0; i < value->field_count; i++) {
        const char *field_name = arena_format(&arguments->arena, "%s field %zu", name, i + 1);
        layout->follows_padding = i && value->fields[i - 1].kind == FIELD_PADDING;
        if (add_field(layout, value->fields[i], field_name, position + ((uint64_t)(i + 1) << 32))) continue;
        diag_add_context(layout->diag, "field %zu", i + 1);
        return false;
    }
    return true;
}

static bool check_value(const Arguments *arguments, const ArgumentValue *value, Diag *diag)
{
    if (arguments->parameters.count + arguments->variables.count == MAX_ARGUMENTS)
        return diag_fail(diag, "a launch may have at most %d arguments", MAX_ARGUMENTS);
    for (size_t i = 0; value->variable && i < arguments->variables.count; i++)
        if (strcmp(arguments->variables.items[i].variable, value->variable) == 0)
            return diag_fail(diag, "%s already has a value: give it once", value->variable);
    return value->field_count == 1 || (value->field_count && value->is_struct) ||
           diag_fail(diag, "an argument has one field, or more if it is a struct");
}

/* A copy that lies in the arena. Leaves the layout empty. */
static Argument take_laid_out(ArgumentLayout *layout)
{
    Arena *arena = &layout->arguments->arena;
    Argument argument = {
        .bytes = arena_copy(arena, layout->bytes.data, layout->bytes.size, 1),
        .size = layout->bytes.size,
        .random = layout->random,
        .pointers =
            arena_copy(arena, layout->pointers.items, layout->pointers.count, sizeof(ArgumentPointer)),
        .pointer_count = layout->pointers.count,
        .objects = arena_copy(arena, layout->objects.items, layout->objects.count, sizeof(ArgumentObject)),
        .object_count = layout->objects.count};
    buffer_free(&layout->bytes);
    VEC_FREE(&layout->pointers);
    VEC_FREE(&layout->objects);
    *layout = (ArgumentLayout){.arguments = layout->arguments, .diag = layout->diag};
    return argument;
}

/* Moves what has been laid out to a buffer, with the padding that the widest load may read, and lays out a
 * pointer to that. */
static bool move_to_buffer(ArgumentLayout *layout, const char *name)
{
    enum { WIDEST_LOAD = 16 };
    Arguments *arguments = layout->arguments;
    if (!make_room(layout, 0, WIDEST_LOAD)) return false;
    Argument laid_out = take_laid_out(layout),
             *held = arena_copy(&arguments->arena, &laid_out, 1, sizeof laid_out);
    ArgumentField field = {
        .kind = FIELD_BUFFER,
        .count = held->size,
        .fill = {.type = ELEMENT_U8, .rule = FILL_FILE, .contents = held->bytes, .is_chosen = true}};
    if (!add_field(layout, field, name, 0)) return false;
    arguments->buffers.items[arguments->buffers.count - 1].holds = held;
    return true;
}

static void keep_argument(Arguments *arguments, Argument argument, const ArgumentValue *value)
{
    argument.text = arena_strdup(&arguments->arena, value->text ? value->text : "given as data");
    argument.is_struct = value->is_struct && !value->is_in_buffer;
    argument.is_number = !value->is_struct && !value->is_in_buffer && value->fields->kind == FIELD_NUMBER;
    argument.type = value->fields->fill.type;
    if (value->variable) {
        argument.variable = arena_strdup(&arguments->arena, value->variable);
        VEC_PUSH(&arguments->variables, argument);
    } else {
        VEC_PUSH(&arguments->parameters, argument);
    }
}

bool arguments_add_value(Arguments *arguments, const ArgumentValue *value, Diag *diag)
{
    ArgumentLayout layout = {.arguments = arguments, .diag = diag};
    size_t buffers_before = arguments->buffers.count, textures_before = arguments->textures.count;
    uint64_t position =
        value->variable ? MAX_ARGUMENTS + 1 + arguments->variables.count : arguments->parameters.count + 1;
    const char *name = value->variable ? arena_strdup(&arguments->arena, value->variable)
                                       : arena_format(&arguments->arena, "argument %" PRIu64, position);
    bool added = check_value(arguments, value, diag) && add_fields(&layout, value, name, position) &&
                 (!value->is_in_buffer || move_to_buffer(&layout, name));
    Argument argument = take_laid_out(&layout);
    if (added)
        keep_argument(arguments, argument, value);
    else
        arguments->buffers.count = buffers_before, arguments->textures.count = textures_before;
    return added;
}

void argument_unbind(const Argument *argument, uint8_t *bytes)
{
    for (const ArgumentPointer *at = argument->pointers; at != argument->pointers + argument->pointer_count;
         at++)
        memcpy(bytes + at->offset, argument->bytes + at->offset, sizeof(uint64_t));
    for (const ArgumentObject *at = argument->objects; at != argument->objects + argument->object_count; at++)
        memcpy(bytes + at->offset, argument->bytes + at->offset,
               at->is_tensor_map ? TENSOR_MAP_BYTES : sizeof(uint64_t));
}

void arguments_free(Arguments *arguments)
{
    for (size_t i = 0; i < arguments->files.count; i++) data_file_close(&arguments->files.items[i]);
    VEC_FREE(&arguments->files);
    VEC_FREE(&arguments->parameters);
    VEC_FREE(&arguments->variables);
    VEC_FREE(&arguments->buffers);
    VEC_FREE(&arguments->textures);
    arena_free(&arguments->arena);
}

static void digest_argument(Digest *digest, const Argument *argument)
{
    digest_add_text(digest, argument->variable ? argument->variable : "");
    digest_add(digest, argument->bytes, argument->size);
    digest_add(digest, argument->pointers, argument->pointer_count * sizeof *argument->pointers);
}

/* Leaves out whatever the fill's rule does not read. The name is in, since results quote it. */
static void digest_buffer(Digest *digest, const ArgumentBuffer *buffer)
{
    const Fill *fill = &buffer->fill;
    digest_add_text(digest, buffer->name);
    const uint64_t facts[] = {buffer->count, fill->type, fill->rule};
    digest_add(digest, facts, sizeof facts);
    if (buffer->address) digest_add_number(digest, buffer->address);
    if (buffer->holds) digest_argument(digest, buffer->holds);
    if (fill->rule == FILL_FILE) digest_add(digest, fill->contents, buffer->size);
    if (fill->rule != FILL_RANDOM) return;
    digest_add_number(digest, fill->seed);
    if (element_is_real(fill->type))
        digest_add(digest, (const double[]){fill->low, fill->high}, 2 * sizeof(double));
    else
        digest_add(digest, (const uint64_t[]){fill->first, fill->span}, 2 * sizeof(uint64_t));
}

static void digest_texture(Digest *digest, const Texture *texture)
{
    const uint32_t facts[] = {texture->buffer, texture->size.x,   texture->size.y,      texture->size.z,
                              texture->rank,   texture->channels, texture->is_filtered, texture->is_surface};
    digest_add(digest, facts, sizeof facts);
    digest_add_number(digest, texture->handle);
    digest_add_number(digest, texture->offset);
    const uint32_t sampling[] = {texture->is_array, texture->is_normalised, texture->reads_unit,
                                 texture->pitch};
    digest_add(digest, sampling, sizeof sampling);
    digest_add(digest, texture->edges, sizeof texture->edges);
    digest_add(digest, texture->border, sizeof texture->border);
}

Digest kernel_launch_digest(const KernelLaunch *launch)
{
    const Arguments *arguments = &launch->arguments;
    Digest digest = {0};
    digest_add(&digest, &launch->shape, sizeof launch->shape);
    digest_add_number(&digest, arguments->parameters.count);
    digest_add_number(&digest, arguments->variables.count);
    for (size_t i = 0; i < arguments->parameters.count; i++)
        digest_argument(&digest, &arguments->parameters.items[i]);
    for (size_t i = 0; i < arguments->variables.count; i++)
        digest_argument(&digest, &arguments->variables.items[i]);
    for (size_t i = 0; i < arguments->buffers.count; i++)
        digest_buffer(&digest, &arguments->buffers.items[i]);
    for (size_t i = 0; i < arguments->textures.count; i++)
        digest_texture(&digest, &arguments->textures.items[i]);
    return digest;
}

void kernel_launch_free(KernelLaunch *launch)
{
    arguments_free(&launch->arguments);
}
