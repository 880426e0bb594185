/* Which memory a launch may store to. Its pointers are made into the buffers of an ordinary launch, and
 * narrow_to_origins follows those to the stores. */
#include "exec/analysis/analysis.h"

typedef struct {
    const WholeLaunch *launch;
    Arguments arguments;
    VEC(size_t) ranges; /* by buffer */
    bool *written;
} WriteSearch;

/* `range_count` for none. */
static size_t range_index(const WholeLaunch *launch, uint64_t address)
{
    const DeviceRange *range = device_range_at(launch->ranges, launch->range_count, address);
    return range ? (size_t)(range - launch->ranges) : launch->range_count;
}

/* Gives it a buffer for each range that it points into. */
static Argument with_buffers(WriteSearch *search, Argument parameter)
{
    Arguments *arguments = &search->arguments;
    ArgumentPointer *pointers = ARENA_NEW(&arguments->arena, ArgumentPointer, parameter.size / 8);
    for (uint32_t offset = 0; offset + 8 <= parameter.size; offset += 8) {
        uint64_t word;
        memcpy(&word, parameter.bytes + offset, sizeof word);
        size_t index = range_index(search->launch, word);
        if (index == search->launch->range_count) continue;
        const DeviceRange *range = &search->launch->ranges[index];
        pointers[parameter.pointer_count++] = (ArgumentPointer){offset, arguments->buffers.count, 0};
        VEC_PUSH(&arguments->buffers,
                 (ArgumentBuffer){range->name, range->size, range->size, .fill.type = ELEMENT_U8});
        VEC_PUSH(&search->ranges, index);
    }
    parameter.pointers = pointers;
    return parameter;
}

static WriteSearch start_search(const WholeLaunch *launch, bool *marks)
{
    WriteSearch search = {.launch = launch, .written = marks};
    for (size_t i = 0; i < launch->arguments->parameters.count; i++) {
        Argument parameter = with_buffers(&search, launch->arguments->parameters.items[i]);
        VEC_PUSH(&search.arguments.parameters, parameter);
    }
    for (uint32_t i = 0; i < launch->program->variable_count; i++) {
        const Variable *variable = &launch->program->variables[i];
        if (variable->space != SPACE_CONSTANT) continue;
        Argument value = with_buffers(&search, (Argument){.text = variable->name,
                                                          .variable = variable->name,
                                                          .bytes = device_pointer(launch->variables[i]),
                                                          .size = (uint32_t)variable->size});
        if (value.pointer_count) VEC_PUSH(&search.arguments.variables, value);
    }
    return search;
}

static void end_search(WriteSearch *search)
{
    VEC_FREE(&search->ranges);
    arguments_free(&search->arguments);
}

/* Marks all that the parameters and variables lead to, through any number of pointers. */
static void mark_reachable(WriteSearch *search)
{
    const WholeLaunch *launch = search->launch;
    bool *is_seen = xcalloc(launch->range_count + 1, sizeof *is_seen);
    is_seen[launch->range_count] = true;
    for (uint32_t i = 0; i < launch->program->variable_count; i++)
        VEC_PUSH(&search->ranges, range_index(launch, launch->variables[i]));
    while (search->ranges.count) {
        size_t index = search->ranges.items[--search->ranges.count];
        if (is_seen[index]) continue;
        is_seen[index] = search->written[index] = true;
        const DeviceRange *range = &launch->ranges[index], *last = &launch->ranges[launch->range_count - 1];
        for (uint64_t at = ROUND_UP(range->address, 8); at + 8 <= range->address + range->size; at += 8) {
            uint64_t word;
            memcpy(&word, device_pointer(at), sizeof word);
            if (word < launch->ranges->address || word > last->address + last->size) continue;
            size_t next = range_index(launch, word);
            if (!is_seen[next]) VEC_PUSH(&search->ranges, next);
        }
    }
    free(is_seen);
}

/* The classes of its stores, or all of them when one may lead anywhere. */
static uint64_t stored_classes(Code *code)
{
    uint64_t classes = 0;
    narrow_to_origins(code);
    for (const Operation *op = code->ops.items; op < code->ops.items + code->ops.count; op++) {
        bool has_no_origin = op->addresses[0].is_null && op_info(op->inst->op)->flags & OPF_STORE;
        classes |= has_no_origin && op->effect == EFFECT_MEMORY ? MEMORY_GLOBAL : op->stores;
    }
    return classes & MEMORY_GLOBAL;
}

static void mark_classes(WriteSearch *search, const Code *code, uint64_t classes)
{
    const WholeLaunch *launch = search->launch;
    for (size_t i = 0; i < search->ranges.count; i++)
        if (classes & region_class(i)) search->written[search->ranges.items[i]] = true;
    for (uint32_t i = 0; i < launch->program->variable_count; i++) {
        size_t index = range_index(launch, launch->variables[i]);
        if (launch->program->variables[i].space != SPACE_CONSTANT && index < launch->range_count &&
            classes & region_class(code->image.variable_regions[i]))
            search->written[index] = true;
    }
}

static void mark_surfaces(const WholeLaunch *launch, bool *written)
{
    if (!program_has_opcode(launch->program, OP_SUST) && !program_has_opcode(launch->program, OP_SURED))
        return;
    for (size_t i = 0; i < launch->arguments->textures.count; i++) {
        const Texture *texture = &launch->arguments->textures.items[i];
        size_t index = range_index(launch, launch->texels[texture->buffer]);
        if (texture->is_surface && index < launch->range_count) written[index] = true;
    }
}

void whole_launch_find_writes(const WholeLaunch *launch, bool *written)
{
    WriteSearch search = start_search(launch, written);
    Code code;
    Diag ignored = {0};
    uint64_t classes = code_decode(&code, launch->program, &launch->shape, &search.arguments, &ignored)
                           ? stored_classes(&code)
                           : MEMORY_GLOBAL;
    if (classes == MEMORY_GLOBAL)
        mark_reachable(&search);
    else
        mark_classes(&search, &code, classes);
    for (uint32_t i = 0; i < launch->program->variable_count; i++) {
        size_t index = range_index(launch, launch->variables[i]);
        if (launch->program->variables[i].space == SPACE_CONSTANT && index < launch->range_count)
            written[index] = false;
    }
    mark_surfaces(launch, written);
    diag_free(&ignored);
    code_release(&code);
    end_search(&search);
}

void whole_launch_find_reach(const WholeLaunch *launch, bool *reached)
{
    WriteSearch search = start_search(launch, reached);
    for (size_t i = 0; i < launch->arguments->textures.count; i++)
        VEC_PUSH(&search.ranges,
                 range_index(launch, launch->texels[launch->arguments->textures.items[i].buffer]));
    mark_reachable(&search);
    end_search(&search);
}
