/* Turns a kept launch into arguments, with its memory at the addresses that it had. */
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/call.h"
#include "base/text.h"
#include "binary/kernel.h"
#include "recording/reader.h"

enum { MAX_PARAMETER_BYTES = 1 << 15 };
#define ADDRESS_END (1ULL << 57)

static const char *const UNKNOWN_REASONS[MEMORY_STATE_COUNT] = {
    [MEMORY_NOT_COMPUTED] = "the launch that writes it was not run",
    [MEMORY_TOO_LARGE] = "the recording had no room for it, which --max-size sets",
    [MEMORY_UNREADABLE] = "it could not be read from the GPU then, as when a stream stays busy past --budget",
};

typedef struct {
    const char *folder, *place;
    Arguments *arguments;
    uint64_t saved_bytes;
    bool is_early, is_real;
    Diag *diag;
} Loading;

static bool is_damaged(const Loading *loading, const char *why)
{
    return diag_fail(loading->diag, "%s: the recording is damaged: %s", loading->place, why);
}

static bool read_address(const char *text, uint64_t *address)
{
    char *end;
    *address = strtoull(text, &end, 16);
    return end != text && !*end;
}

static size_t index_of_word(const char *word, const char *const *words, size_t count)
{
    size_t index = 0;
    while (index < count && strcmp(word, words[index]) != 0) index++;
    return index;
}

static bool load_parameter(const Loading *loading, const char *digits)
{
    Arguments *arguments = loading->arguments;
    size_t size = digits ? strlen(digits) / 2 : 0;
    if (!size || size > MAX_PARAMETER_BYTES || digits[2 * size] ||
        strspn(digits, "0123456789abcdef") != 2 * size)
        return is_damaged(loading, "a parameter is not a row of bytes in hexadecimal");
    uint8_t *bytes = arena_alloc(&arguments->arena, size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((const char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    VEC_PUSH(&arguments->parameters,
             (Argument){.text = "as recorded", .bytes = bytes, .size = (uint32_t)size, .is_struct = true});
    return true;
}

static bool load_chunks(Loading *loading, const json_t *chunks, ArgumentBuffer *buffer)
{
    loading->saved_bytes += buffer->size;
    if (loading->saved_bytes > MAX_LAUNCH_BYTES)
        return is_damaged(loading, "a launch has over 4 GiB of data");
    if (json_array_size(chunks) != DIVIDE_UP(buffer->size, CHUNK_BYTES))
        return is_damaged(loading, "the chunks of some memory do not add up to its size");
    uint8_t *contents = NULL;
    bool loaded = true;
    for (size_t i = 0; loaded && i < json_array_size(chunks); i++) {
        const char *name = json_string_value(json_array_get(chunks, i));
        if (!name) return is_damaged(loading, "a chunk has no name");
        if (!*name) continue;
        if (!contents) {
            buffer->fill.rule = FILL_FILE;
            buffer->fill.contents = contents = arena_alloc(&loading->arguments->arena, buffer->size, 1);
        }
        Buffer chunk = {0};
        loaded = call_continues(loading->diag) &&
                 content_get(loading->folder, name, CHUNK_BYTES, &chunk, loading->diag) &&
                 (chunk.size == MIN(buffer->size - i * CHUNK_BYTES, CHUNK_BYTES) ||
                  is_damaged(loading, "a chunk has the wrong size"));
        if (loaded) memcpy(contents + i * CHUNK_BYTES, chunk.data, chunk.size);
        buffer_free(&chunk);
    }
    return loaded;
}

/* After the first parameter that points into it, if any does. */
static const char *name_of_allocation(Arguments *arguments, const ArgumentBuffer *buffer)
{
    for (size_t i = 0; i < arguments->parameters.count; i++)
        if (argument_points_into(&arguments->parameters.items[i], buffer))
            return arena_format(&arguments->arena, "argument %zu", i + 1);
    return arena_format(&arguments->arena, "the memory at 0x%" PRIx64, buffer->address);
}

/* A module can have hundreds of the compiler's strings and of the C++ libraries' empty tag objects. */
static bool is_never_written(const char *symbol)
{
    return symbol &&
           (starts_with(symbol, "$str") || starts_with(symbol, "__unnamed_") ||
            (starts_with(symbol, "_ZN") && (strstr(symbol, "4cuda3std") || strstr(symbol, "6thrust"))));
}

static bool load_memory(Loading *loading, json_t *memory)
{
    Arguments *arguments = loading->arguments;
    const char *address, *symbol = NULL, *state_name;
    json_int_t size;
    json_error_t error;
    if (json_unpack_ex(memory, &error, 0, "{ss sI s?s ss}", "address", &address, "size", &size, "symbol",
                       &symbol, "state", &state_name) != 0)
        return is_damaged(loading, error.text);
    ArgumentBuffer buffer = {.count = (uint64_t)size, .size = (uint64_t)size, .fill.type = ELEMENT_U8};
    size_t state = index_of_word(state_name, MEMORY_STATE_NAMES, MEMORY_STATE_COUNT);
    if (!read_address(address, &buffer.address) || buffer.address >= ADDRESS_END ||
        (!buffer.address && !symbol) || size <= 0 || buffer.size > MAX_BUFFER_BYTES ||
        state == MEMORY_STATE_COUNT)
        return is_damaged(loading, "some memory has an impossible address, size or state");
    buffer.symbol = symbol ? arena_strdup(&arguments->arena, symbol) : NULL;
    buffer.name = symbol ? buffer.symbol : name_of_allocation(arguments, &buffer);
    buffer.why_unknown = UNKNOWN_REASONS[state];
    if (state == MEMORY_NOT_COMPUTED && loading->is_real)
        buffer.why_unknown = "a graph allocates it, so launch the kernel once outside the graph";
    buffer.is_early = state == MEMORY_SAVED && loading->is_early && !is_never_written(symbol);
    if (buffer.is_early) buffer.why_unknown = "launch the kernel once outside the graph";
    if (state == MEMORY_SAVED && !load_chunks(loading, json_object_get(memory, "chunks"), &buffer))
        return false;
    VEC_PUSH(&arguments->buffers, buffer);
    return true;
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = ((const ArgumentBuffer *)left)->address, b = ((const ArgumentBuffer *)right)->address;
    return (a > b) - (a < b);
}

static bool sort_memory(const Loading *loading)
{
    ArgumentBuffer *buffers = loading->arguments->buffers.items;
    size_t count = loading->arguments->buffers.count;
    if (count) qsort(buffers, count, sizeof *buffers, compare_addresses);
    for (size_t i = 1; i < count; i++)
        if (buffers[i - 1].address && buffers[i].address - buffers[i - 1].address < buffers[i - 1].size)
            return is_damaged(loading, "two allocations overlap");
    return true;
}

/* False unless one buffer has all its texels. */
static bool find_texels(const Arguments *arguments, uint64_t address, Texture *texture)
{
    uint64_t row = (uint64_t)texture->size.x * texel_bytes(texture);
    uint64_t bytes = ((uint64_t)texture->size.y * texture->size.z - 1) * MAX(texture->pitch, row) + row;
    for (texture->buffer = 0; texture->buffer < arguments->buffers.count; texture->buffer++) {
        const ArgumentBuffer *buffer = &arguments->buffers.items[texture->buffer];
        texture->offset = address - buffer->address;
        if (texture->offset < buffer->size && bytes <= buffer->size - texture->offset) return true;
    }
    return false;
}

/* It may be absent. */
static bool read_sampling(json_t *sampling, Texture *texture)
{
    int is_array = 0, is_normalised = 0, reads_unit = 0, pitch = 0, edges[AXES] = {0};
    json_int_t border[COUNT_OF(texture->border)] = {0};
    bool is_read = !sampling || json_unpack(sampling, "{sb sb sb si s[iii] s[IIII]}", "array", &is_array,
                                            "normalised", &is_normalised, "unit", &reads_unit, "pitch",
                                            &pitch, "edges", &edges[0], &edges[1], &edges[2], "border",
                                            &border[0], &border[1], &border[2], &border[3]) == 0;
    texture->is_array = is_array;
    texture->is_normalised = is_normalised;
    texture->reads_unit = reads_unit;
    texture->pitch = (uint32_t)pitch;
    for (size_t i = 0; i < COUNT_OF(border); i++) texture->border[i] = (uint32_t)border[i];
    for (unsigned axis = 0; axis < AXES; axis++) {
        texture->edges[axis] = (uint8_t)edges[axis];
        is_read &= (unsigned)edges[axis] <= EDGE_BORDER;
    }
    return is_read && pitch >= 0;
}

/* One whose memory was freed is left out, as the kernel cannot be using it. */
static bool load_texture(const Loading *loading, json_t *entry)
{
    const char *handle, *address, *type;
    json_t *size;
    int rank, channels, is_filtered, is_surface;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{ss ss so si si ss sb sb}", "handle", &handle, "address", &address,
                       "size", &size, "rank", &rank, "channels", &channels, "type", &type, "filtered",
                       &is_filtered, "surface", &is_surface) != 0)
        return is_damaged(loading, error.text);
    Texture texture = {.rank = (uint32_t)rank,
                       .channels = (uint32_t)channels,
                       .type = (ElementType)index_of_word(type, ELEMENT_NAMES, ELEMENT_TYPE_COUNT),
                       .is_filtered = is_filtered,
                       .is_surface = is_surface};
    uint64_t texels;
    if (!read_address(handle, &texture.handle) || !read_address(address, &texels) ||
        !read_sampling(json_object_get(entry, "sampling"), &texture) ||
        !sides_from_json(size, &texture.size) || !texture.size.x || !texture.size.y || !texture.size.z ||
        rank < 1 || rank > AXES || channels < 1 || channels > 4 || texture.type == ELEMENT_TYPE_COUNT)
        return is_damaged(loading, "a texture is impossible");
    if (!texture_check(&texture, loading->diag)) return false;
    if (find_texels(loading->arguments, texels, &texture)) VEC_PUSH(&loading->arguments->textures, texture);
    return true;
}

static bool is_early(const KeptLaunch *kept)
{
    return json_is_true(json_object_get(kept->entry, "early"));
}

bool kept_launch_lacks_data(const KeptLaunch *kept)
{
    const json_t *memory = json_object_get(kept->entry, "memory");
    for (size_t i = 0; i < json_array_size(memory); i++)
        if (!json_object_get(json_array_get(memory, i), "chunks")) return true;
    return is_early(kept);
}

bool recording_load_launch(const ProgramRecording *recording, const LaunchGroup *group,
                           const KeptLaunch *kept, KernelLaunch *launch, Diag *diag)
{
    Loading loading = {recording->folder, kept->place, &launch->arguments, .diag = diag};
    const json_t *parameters = json_object_get(kept->entry, "parameters"),
                 *memory = json_object_get(kept->entry, "memory"),
                 *textures = json_object_get(kept->entry, "textures");
    loading.is_early = is_early(kept);
    loading.is_real = recording->is_real;
    launch->shape = group->shape;
    launch->arguments.is_recorded = true;
    bool loaded = (json_is_array(parameters) && json_array_size(parameters) <= MAX_PARAMETERS &&
                   json_is_array(memory) && json_array_size(memory) <= MAX_LAUNCH_REGIONS &&
                   json_array_size(textures) <= MAX_LAUNCH_REGIONS) ||
                  is_damaged(&loading, "a launch has no list of parameters or of memory, or too long a one");
    for (size_t i = 0; loaded && i < json_array_size(parameters); i++)
        loaded = load_parameter(&loading, json_string_value(json_array_get(parameters, i)));
    for (size_t i = 0; loaded && i < json_array_size(memory); i++)
        loaded = load_memory(&loading, json_array_get(memory, i));
    loaded = loaded && sort_memory(&loading);
    for (size_t i = 0; loaded && i < json_array_size(textures); i++)
        loaded = load_texture(&loading, json_array_get(textures, i));
    return loaded;
}
