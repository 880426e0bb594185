#include "validate/probe/probe.h"

#include "base/call.h"

enum {
    PIECE_ELEMENTS = 1 << 18, /* one thread's work at a time */
    STAGED_PIECES = 64,
    STRUCT_PADDING = 128, /* a struct parameter may be larger than its fields by its alignment */
};

typedef struct {
    const Fill *fill;
    uint64_t first, count;
    uint8_t *bytes;
} Staging;

static void fill_piece(void *context, size_t piece)
{
    const Staging *stage = context;
    uint64_t offset = (uint64_t)piece * PIECE_ELEMENTS;
    fill_elements(stage->fill, stage->first + offset, MIN(stage->count - offset, PIECE_ELEMENTS),
                  stage->bytes + offset * element_bytes(stage->fill->type));
}

static bool create_buffer(const ArgumentBuffer *buffer, void **memory, Diag *diag)
{
    if (!gpu_allocate(buffer->size, memory, diag)) return false;
    if (buffer->fill.rule == FILL_ZEROS) return true;
    unsigned bytes = element_bytes(buffer->fill.type);
    uint64_t room = MIN(buffer->count, STAGED_PIECES * PIECE_ELEMENTS);
    Staging stage = {.fill = &buffer->fill, .bytes = xcalloc(room, bytes)};
    bool ok = true;
    for (; ok && stage.first < buffer->count; stage.first += room) {
        stage.count = MIN(buffer->count - stage.first, room);
        parallel_for(DIVIDE_UP(stage.count, PIECE_ELEMENTS), processor_count(), fill_piece, &stage);
        ok = gpu_copy((uint8_t *)*memory + stage.first * bytes, stage.bytes, stage.count * bytes, diag);
    }
    free(stage.bytes);
    return ok;
}

/* Recorded memory cannot have its old addresses back, so each aligned word that points into it is moved. */
static bool move_pointers(const Bindings *bindings, uint8_t *bytes, uint64_t size)
{
    const ArgumentBuffer *buffers = bindings->arguments.buffers.items;
    size_t count = bindings->arguments.buffers.count;
    bool has_moved = false;
    for (uint64_t word, offset = 0; count && offset + sizeof word <= size; offset += sizeof word) {
        memcpy(&word, bytes + offset, sizeof word);
        size_t index = word > buffers[count - 1].address + buffers[count - 1].size ? 0 : count;
        while (index && buffers[index - 1].address > word) index--;
        if (!index-- || !buffers[index].address || word - buffers[index].address > buffers[index].size)
            continue;
        word += (uintptr_t)bindings->buffers[index] - buffers[index].address;
        memcpy(bytes + offset, &word, sizeof word);
        has_moved = true;
    }
    return has_moved;
}

/* The caller frees it. */
static uint8_t *moved_contents(const Bindings *bindings, const ArgumentBuffer *buffer, bool *has_moved)
{
    uint8_t *bytes = xcalloc(buffer->size, 1);
    if (buffer->fill.contents) memcpy(bytes, buffer->fill.contents, buffer->size);
    *has_moved = move_pointers(bindings, bytes, buffer->size);
    return bytes;
}

static bool move_pointers_in_buffers(const Bindings *bindings, Diag *diag)
{
    bool ok = true;
    for (size_t i = 0; ok && i < bindings->arguments.buffers.count; i++) {
        const ArgumentBuffer *buffer = &bindings->arguments.buffers.items[i];
        if (!buffer->fill.contents) continue;
        bool has_moved;
        uint8_t *bytes = moved_contents(bindings, buffer, &has_moved);
        ok = !has_moved || gpu_copy(bindings->buffers[i], bytes, buffer->size, diag);
        free(bytes);
    }
    return ok;
}

static bool set_recorded_variables(const Bindings *bindings, WordList symbols, const GpuKernel *kernel,
                                   Diag *diag)
{
    bool ok = true;
    for (size_t i = 0; ok && i < symbols.count; i++) {
        const ArgumentBuffer *variable = arguments_recorded_variable(&bindings->arguments, symbols.items[i]);
        if (!variable) return diag_fail(diag, "the recorded launch has no variable %s", symbols.items[i]);
        bool has_moved;
        uint8_t *bytes = moved_contents(bindings, variable, &has_moved);
        ok = gpu_set_variable(kernel, variable->symbol, bytes, variable->size, diag);
        free(bytes);
    }
    return ok;
}

/* Puts the driver's object in the place of regsim's. */
static bool bind_object(const Bindings *bindings, bool is_tensor_map, uint8_t *bytes, Diag *diag)
{
    if (is_tensor_map) {
        TensorMap map;
        return (tensor_map_read(bytes, &map) || diag_fail(diag, "a tensor map is damaged")) &&
               gpu_encode_tensor_map(&map, bytes, diag);
    }
    uint64_t handle;
    memcpy(&handle, bytes, sizeof handle);
    memcpy(bytes, &bindings->textures[handle - 1].handle, sizeof handle);
    return true;
}

/* The argument as the GPU takes it; NULL on failure. */
static void *bind_argument(Bindings *bindings, const Argument *argument, Diag *diag)
{
    uint8_t *bytes = ARENA_NEW(&bindings->arguments.arena, uint8_t, argument->size + STRUCT_PADDING);
    memcpy(bytes, argument->bytes, argument->size);
    if (bindings->arguments.is_recorded) move_pointers(bindings, bytes, argument->size);
    for (uint32_t i = 0; i < argument->pointer_count; i++) {
        const ArgumentPointer *pointer = &argument->pointers[i];
        char *address = (char *)bindings->buffers[pointer->buffer] + pointer->inset;
        memcpy(bytes + pointer->offset, &address, sizeof address);
    }
    for (uint32_t i = 0; i < argument->object_count; i++)
        if (!bind_object(bindings, argument->objects[i].is_tensor_map, bytes + argument->objects[i].offset,
                         diag))
            return NULL;
    return bytes;
}

bool bindings_create(const Experiment *experiment, Bindings *bindings, Diag *diag)
{
    *bindings = (Bindings){0};
    Arguments *arguments = &bindings->arguments;
    if (!experiment_arguments(experiment, arguments, diag)) return false;
    bindings->buffers = ARENA_NEW(&arguments->arena, void *, arguments->buffers.count);
    for (size_t i = 0; i < arguments->buffers.count; i++)
        if (!create_buffer(&arguments->buffers.items[i], &bindings->buffers[i], diag)) return false;
    if (arguments->is_recorded && !move_pointers_in_buffers(bindings, diag)) return false;
    bindings->textures = ARENA_NEW(&arguments->arena, GpuTexture, arguments->textures.count);
    for (size_t i = 0; i < arguments->textures.count; i++) {
        const Texture *texture = &arguments->textures.items[i];
        if (!gpu_create_texture(texture, bindings->buffers[texture->buffer], &bindings->textures[i], diag))
            return false;
    }
    for (size_t i = 0; i < arguments->buffers.count; i++) {
        const Argument *held = arguments->buffers.items[i].holds;
        const void *bytes = held ? bind_argument(bindings, held, diag) : NULL;
        if (held && (!bytes || !gpu_copy(bindings->buffers[i], bytes, held->size, diag))) return false;
    }
    bindings->parameters = ARENA_NEW(&arguments->arena, void *, arguments->parameters.count);
    for (size_t i = 0; i < arguments->parameters.count; i++)
        if (!(bindings->parameters[i] = bind_argument(bindings, &arguments->parameters.items[i], diag)))
            return false;
    return true;
}

bool bindings_set_variables(Bindings *bindings, WordList symbols, const GpuKernel *kernel, Diag *diag)
{
    if (bindings->arguments.is_recorded) return set_recorded_variables(bindings, symbols, kernel, diag);
    for (size_t i = 0; i < bindings->arguments.variables.count; i++) {
        const Argument *value = &bindings->arguments.variables.items[i];
        const void *bytes = bind_argument(bindings, value, diag);
        if (!bytes || !gpu_set_variable(kernel, symbols.items[i], bytes, value->size, diag)) return false;
    }
    return true;
}

bool bindings_read_surfaces(const Bindings *bindings, Diag *diag)
{
    for (size_t i = 0; i < bindings->arguments.textures.count; i++)
        if (bindings->textures[i].texture.is_surface && !gpu_read_surface(&bindings->textures[i], diag))
            return false;
    return true;
}

bool bindings_destroy(Bindings *bindings, Diag *diag)
{
    bool ok = true;
    for (size_t i = 0; ok && i < bindings->arguments.textures.count; i++)
        ok = gpu_destroy_texture(&bindings->textures[i], diag);
    for (size_t i = 0; ok && i < bindings->arguments.buffers.count; i++)
        ok = gpu_release(bindings->buffers[i], diag);
    arguments_free(&bindings->arguments);
    return ok;
}
