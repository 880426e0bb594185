#include "recording/snapshot.h"

#include <inttypes.h>

#include "base/bitset.h"
#include "base/lists.h"
#include "launch/arguments.h"
#include "recording/format.h"

/* How far before its allocation a parameter may point, as for an array that is counted from 1. */
enum { LEAD_IN_A_GAP = 1 << 16, LEAD_IN_A_NEIGHBOUR = 64 };

typedef struct {
    const LiveLaunch *launch;
    ContentBudget *budget;
    Arena arena;
    uint64_t *is_reached; /* by allocation */
    Numbers reached;
    uint8_t *chunk;
    uint64_t saved_bytes;
    json_t *memory;
    Diag *diag;
} Snapshot;

json_t *printable_string(const char *text)
{
    Buffer printable = {0};
    buffer_add_printable(&printable, text, strlen(text));
    json_t *string = json_string(buffer_text(&printable));
    buffer_free(&printable);
    return string;
}

json_t *sides_json(Dim3 dim)
{
    return json_pack("[III]", (json_int_t)dim.x, (json_int_t)dim.y, (json_int_t)dim.z);
}

static uint64_t word_at(const void *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const uint8_t *)bytes + offset, sizeof word);
    return word;
}

/* The first allocation that starts above the address. */
static size_t allocation_after(const LiveLaunch *launch, uint64_t address)
{
    size_t low = 0, high = launch->allocation_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (launch->allocations[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether it lies in the allocation before `next`, or just past its end. */
static bool points_into(const LiveLaunch *launch, size_t next, uint64_t address)
{
    return next && address - launch->allocations[next - 1].address <= launch->allocations[next - 1].size;
}

Digest snapshot_numbers(const LiveLaunch *launch)
{
    Digest digest = {0};
    for (const LiveParameter *at = launch->parameters; at < launch->parameters + launch->parameter_count;
         at++) {
        size_t start = 0;
        for (size_t offset = 0; offset + 8 <= at->size; offset += 8) {
            uint64_t word = word_at(at->bytes, offset);
            if (!points_into(launch, allocation_after(launch, word), word)) continue;
            digest_add(&digest, (const uint8_t *)at->bytes + start, offset - start);
            start = offset + 8;
        }
        digest_add(&digest, (const uint8_t *)at->bytes + start, at->size - start);
    }
    return digest;
}

static void reach(Snapshot *snapshot, size_t allocation)
{
    if (bitset_has(snapshot->is_reached, allocation)) return;
    bitset_add(snapshot->is_reached, allocation);
    VEC_PUSH(&snapshot->reached, (uint32_t)allocation);
}

/* Any aligned word that could be a pointer is taken for one. A mistake only saves more than is needed. */
static void follow_pointers(Snapshot *snapshot, const void *bytes, size_t size)
{
    const LiveLaunch *launch = snapshot->launch;
    if (!launch->allocation_count) return;
    const LiveMemory *last = &launch->allocations[launch->allocation_count - 1];
    uint64_t lowest = launch->allocations[0].address, span = last->address + last->size - lowest;
    for (size_t offset = 0; offset + 8 <= size; offset += 8) {
        uint64_t word = word_at(bytes, offset);
        if (word - lowest > span) continue;
        size_t next = allocation_after(launch, word);
        if (points_into(launch, next, word)) reach(snapshot, next - 1);
    }
}

static void follow_parameter(Snapshot *snapshot, const LiveParameter *parameter)
{
    const LiveLaunch *launch = snapshot->launch;
    follow_pointers(snapshot, parameter->bytes, parameter->size);
    for (size_t offset = 0; offset + 8 <= parameter->size; offset += 8) {
        uint64_t word = word_at(parameter->bytes, offset);
        size_t next = allocation_after(launch, word);
        uint64_t lead = points_into(launch, next, word) ? LEAD_IN_A_NEIGHBOUR : LEAD_IN_A_GAP;
        if (next < launch->allocation_count && launch->allocations[next].address - word <= lead)
            reach(snapshot, next);
    }
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static bool save_chunks(Snapshot *snapshot, const LiveMemory *memory, json_t *chunks, MemoryState *state)
{
    const LiveLaunch *launch = snapshot->launch;
    ContentBudget *budget = snapshot->budget;
    for (uint64_t offset = 0; offset < memory->size; offset += CHUNK_BYTES) {
        size_t size = MIN(memory->size - offset, CHUNK_BYTES);
        const uint8_t *bytes = memory->bytes ? (const uint8_t *)memory->bytes + offset : snapshot->chunk;
        if (!memory->bytes && (launch->is_unreadable || !launch->read(launch->user, memory->address + offset,
                                                                      size, snapshot->chunk))) {
            *state = MEMORY_UNREADABLE;
            return true;
        }
        DigestText name = {""};
        if (!is_zero(bytes, size)) {
            follow_pointers(snapshot, bytes, size);
            if (!content_put(budget->folder, bytes, size, &name, &budget->written, snapshot->diag))
                return false;
        }
        json_array_append_new(chunks, json_string(name.text));
    }
    snapshot->saved_bytes += memory->size;
    return true;
}

/* None may take more than half of what is left, so that large arrays of values leave room for the small ones
 * of indices and sizes, which are what steers a kernel. */
static bool has_room_for(const Snapshot *snapshot, uint64_t size)
{
    const ContentBudget *budget = snapshot->budget;
    uint64_t left = budget->limit - MIN(budget->written, budget->limit);
    return size <= left / 2 && size <= MAX_LAUNCH_BYTES - snapshot->saved_bytes;
}

static json_t *address_json(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

static bool save_memory(Snapshot *snapshot, const LiveMemory *memory)
{
    if (!memory->size || json_array_size(snapshot->memory) == MAX_LAUNCH_REGIONS) return true;
    MemoryState state = memory->is_unknown                     ? MEMORY_NOT_COMPUTED
                        : has_room_for(snapshot, memory->size) ? MEMORY_SAVED
                                                               : MEMORY_TOO_LARGE;
    json_t *chunks = json_array();
    bool saved = state != MEMORY_SAVED || save_chunks(snapshot, memory, chunks, &state);
    json_array_append_new(snapshot->memory,
                          json_pack("{so sI so* ss sO*}", "address", address_json(memory->address), "size",
                                    (json_int_t)memory->size, "symbol",
                                    memory->symbol ? printable_string(memory->symbol) : NULL, "state",
                                    MEMORY_STATE_NAMES[state], "chunks",
                                    state == MEMORY_SAVED ? chunks : NULL));
    json_decref(chunks);
    return saved;
}

static json_t *hexadecimal(const LiveParameter *parameter)
{
    Buffer digits = {0};
    for (uint32_t i = 0; i < parameter->size; i++)
        buffer_printf(&digits, "%02x", ((const uint8_t *)parameter->bytes)[i]);
    json_t *string = json_string(buffer_text(&digits));
    buffer_free(&digits);
    return string;
}

static json_t *sampling_json(const Texture *texture)
{
    const uint32_t *border = texture->border;
    return json_pack("{sb sb sb si s[iii] s[IIII]}", "array", texture->is_array, "normalised",
                     texture->is_normalised, "unit", texture->reads_unit, "pitch", (int)texture->pitch,
                     "edges", texture->edges[0], texture->edges[1], texture->edges[2], "border",
                     (json_int_t)border[0], (json_int_t)border[1], (json_int_t)border[2],
                     (json_int_t)border[3]);
}

/* A handle is a small number that may lie anywhere, so every texture counts as reached. */
static json_t *save_textures(Snapshot *snapshot)
{
    const LiveLaunch *launch = snapshot->launch;
    json_t *textures = json_array();
    for (const LiveTexture *at = launch->textures; at < launch->textures + launch->texture_count; at++) {
        const Texture *texture = &at->texture;
        follow_pointers(snapshot, &at->address, sizeof at->address);
        json_array_append_new(textures,
                              json_pack("{so so so si si ss sb sb}", "handle", address_json(at->handle),
                                        "address", address_json(at->address), "size",
                                        sides_json(texture->size), "rank", (int)texture->rank, "channels",
                                        (int)texture->channels, "type", element_name(texture->type),
                                        "filtered", texture->is_filtered, "surface", texture->is_surface));
        json_object_set_new(json_array_get(textures, json_array_size(textures) - 1), "sampling",
                            sampling_json(texture));
    }
    return textures;
}

/* A variable may be listed as an allocation too. */
static bool is_a_variable(const LiveLaunch *launch, const LiveMemory *allocation)
{
    for (size_t i = 0; i < launch->variable_count; i++)
        if (launch->variables[i].address - allocation->address < allocation->size) return true;
    return false;
}

bool snapshot_take(const LiveLaunch *launch, ContentBudget *budget, json_t *entry, Diag *diag)
{
    Snapshot snapshot = {.launch = launch, .budget = budget, .memory = json_array(), .diag = diag};
    snapshot.is_reached = bitset_new(&snapshot.arena, launch->allocation_count);
    snapshot.chunk = arena_alloc(&snapshot.arena, CHUNK_BYTES, 1);
    json_t *parameters = json_array();
    for (size_t i = 0; i < launch->parameter_count; i++) {
        json_array_append_new(parameters, hexadecimal(&launch->parameters[i]));
        follow_parameter(&snapshot, &launch->parameters[i]);
    }
    json_object_set_new(entry, "parameters", parameters);
    if (launch->is_early) json_object_set_new(entry, "early", json_true());
    json_object_set_new(entry, "textures", save_textures(&snapshot));
    json_object_set_new(entry, "memory", snapshot.memory);
    bool saved = true;
    for (size_t i = 0; saved && i < launch->variable_count; i++)
        saved = save_memory(&snapshot, &launch->variables[i]);
    for (size_t i = 0; saved && i < snapshot.reached.count; i++) {
        const LiveMemory *allocation = &launch->allocations[snapshot.reached.items[i]];
        saved = is_a_variable(launch, allocation) || save_memory(&snapshot, allocation);
    }
    VEC_FREE(&snapshot.reached);
    arena_free(&snapshot.arena);
    return saved;
}
