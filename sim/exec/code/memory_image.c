#include "exec/code/code.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_SHARED_BYTES = 1 << 20,
    MAX_LOCAL_BYTES = 512 << 10,
    RECURSION_BYTES = 4096, /* four times the driver's default stack */
    SHARED_GRANULE = 128,
    REGION_STAGGER = 2 << 20, /* as the driver's allocations are aligned */
    WORKSPACE_BYTES = 256,
    POOL_ALIGNMENT = 256,
    HEAP_BYTES = 256 << 20,
};
#define MAX_PATCHED_BYTES (1ULL << 30)

static uint8_t *bank_bytes(MemoryImage *image, unsigned bank)
{
    if (!image->banks[bank]) image->banks[bank] = arena_alloc(&image->arena, BANK_BYTES, 1);
    return image->banks[bank];
}

static bool put_constant(MemoryImage *image, uint32_t bank, uint32_t offset, const void *bytes, uint64_t size,
                         Diag *diag)
{
    if (bank >= BANK_COUNT || size > BANK_BYTES || offset > BANK_BYTES - size)
        return diag_fail(diag,
                         "%" PRIu64 " bytes at c[0x%" PRIx32 "][0x%" PRIx32 "] do not fit in a constant bank",
                         size, bank, offset);
    if (bytes) memcpy(bank_bytes(image, bank) + offset, bytes, size);
    return true;
}

static uint64_t add_region_at(MemoryImage *image, Region region, Fill fill)
{
    VEC_PUSH(&image->regions, region);
    VEC_PUSH(&image->fills, fill);
    return region.base;
}

static uint64_t add_region(MemoryImage *image, const char *name, uint64_t size, Fill fill)
{
    uint64_t index = image->regions.count, share = image->first_share + index + 1;
    uint64_t base = (share << REGION_SHIFT) + (1ULL << (REGION_SHIFT - 1)) + index * REGION_STAGGER;
    return add_region_at(image, (Region){name, base, size}, fill);
}

static bool place_buffers(MemoryImage *image, const Arguments *arguments, Diag *diag)
{
    const ArgumentBuffer *buffers = arguments->buffers.items;
    for (size_t i = 0; i < arguments->buffers.count; i++)
        if (buffers[i].address)
            image->first_share =
                MAX(image->first_share, (buffers[i].address + buffers[i].size) >> REGION_SHIFT);
    for (size_t i = 0; i < arguments->buffers.count; i++) {
        const ArgumentBuffer *buffer = &buffers[i];
        if (!buffer->address) {
            add_region(image, buffer->name, buffer->size, buffer->fill);
            continue;
        }
        for (uint64_t window = SHARED_WINDOW; window <= EXTERNAL_WINDOW;
             window += LOCAL_WINDOW - SHARED_WINDOW)
            if (buffer->address >> 32 <= window && (buffer->address + buffer->size - 1) >> 32 >= window)
                return diag_fail(diag, "%s was recorded at 0x%" PRIx64 ", where regsim keeps on-chip memory",
                                 buffer->name, buffer->address);
        add_region_at(image, (Region){buffer->name, buffer->address, buffer->size}, buffer->fill);
    }
    return true;
}

/* Recorded buffers come by rising address, and so do the regions that are added above them. */
static void order_regions(MemoryImage *image, const Arguments *arguments)
{
    for (int recorded = 1; arguments->is_recorded && recorded >= 0; recorded--)
        for (uint32_t i = 0; i < image->regions.count; i++)
            if ((i < arguments->buffers.count && arguments->buffers.items[i].address) == recorded)
                VEC_PUSH(&image->by_address, i);
}

/* The lowest address above `from` in the region at which a parameter may start an array, or else its end. */
static uint64_t next_array(const Arguments *arguments, const Region *region, uint64_t from)
{
    uint64_t next = region->base + region->size;
    for (size_t i = 0; arguments->is_recorded && i < arguments->parameters.count; i++) {
        const Argument *argument = &arguments->parameters.items[i];
        for (uint64_t word, offset = 0; offset + sizeof word <= argument->size; offset += sizeof word) {
            memcpy(&word, argument->bytes + offset, sizeof word);
            if (word > from && word < next && word % POOL_ALIGNMENT == 0) next = word;
        }
    }
    return next;
}

/* Frameworks cut their arrays out of one allocation, and the engine must see them apart: blocks share each in
 * another way. */
static void list_arrays(MemoryImage *image, const Arguments *arguments)
{
    for (const Region *region = image->regions.items; region != image->regions.items + image->regions.count;
         region++) {
        uint64_t start = region->base;
        do {
            uint64_t end = next_array(arguments, region, start);
            VEC_PUSH(&image->arrays, (Region){region->name, start, end - start});
            start = end;
        } while (start < region->base + region->size);
    }
}

uint64_t recorded_region_index(const MemoryImage *image, uint64_t address)
{
    size_t low = 0, high = image->by_address.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (image->regions.items[image->by_address.items[middle]].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? image->by_address.items[low - 1] : image->regions.count;
}

static bool has_upper_word(const Region *region, uint32_t word)
{
    return word >= region->base >> 32 && word <= (region->base + region->size) >> 32;
}

/* Recorded buffers share their upper words, so the word before has to tell them apart. */
uint64_t constant_regions(const MemoryImage *image, const Source *source, unsigned row, unsigned bits)
{
    if (row >= CONSTANT_ROWS) return 0;
    uint32_t upper = source->constant[row * WARP_SIZE];
    uint64_t address =
        (uint64_t)upper << 32 | (row ? source->constant[(row - 1) * WARP_SIZE] : source->word_before);
    uint64_t index = region_index(image, address), regions = 0;
    const Region *all = image->regions.items;
    if (index < image->regions.count && (image->by_address.count ? address - all[index].base < all[index].size
                                                                 : has_upper_word(&all[index], upper)))
        return 1ULL << index % bits;
    for (size_t i = 0; i < image->by_address.count; i++)
        if (has_upper_word(&all[i], upper)) regions |= 1ULL << i % bits;
    return regions;
}

/* The argument's bytes with its pointers filled in. */
static const uint8_t *resolve_argument(MemoryImage *image, const Argument *argument)
{
    uint8_t *bytes = arena_copy(&image->arena, argument->bytes, argument->size, 1);
    for (uint32_t i = 0; i < argument->pointer_count; i++) {
        const ArgumentPointer *pointer = &argument->pointers[i];
        uint64_t address = image->regions.items[pointer->buffer].base + pointer->inset;
        memcpy(bytes + pointer->offset, &address, sizeof address);
    }
    return bytes;
}

static bool put_variable(MemoryImage *image, const Program *program, const Variable *variable,
                         uint32_t offset, const void *bytes, uint64_t size, Diag *diag)
{
    if (size > variable->size || offset > variable->size - size)
        return diag_fail(diag, "an address does not fit in the variable %s", variable->name);
    if (variable->space == SPACE_CONSTANT)
        return put_constant(image, variable->bank, variable->offset + offset, bytes, size, diag);
    if (variable->size > MAX_PATCHED_BYTES)
        return diag_fail(diag, "%s is too large to be given a value: pass it as a buffer", variable->name);
    Fill *fill = &image->fills.items[image->variable_regions[variable - program->variables]];
    if (fill->contents == variable->initial) {
        fill->rule = FILL_FILE;
        fill->contents = variable->initial ? arena_copy(&image->arena, variable->initial, variable->size, 1)
                                           : arena_alloc(&image->arena, variable->size, 1);
    }
    memcpy((uint8_t *)fill->contents + offset, bytes, size);
    return true;
}

static bool place_variables(MemoryImage *image, const Program *program, const Arguments *arguments,
                            Diag *diag)
{
    image->variable_addresses = ARENA_NEW(&image->arena, uint64_t, program->variable_count);
    image->variable_regions = ARENA_NEW(&image->arena, uint32_t, program->variable_count);
    for (uint32_t i = 0; i < program->variable_count; i++) {
        const Variable *variable = &program->variables[i];
        if (variable->space == SPACE_CONSTANT) {
            image->variable_addresses[i] = variable->offset;
            if (!put_constant(image, variable->bank, variable->offset, variable->initial, variable->size,
                              diag))
                return false;
            continue;
        }
        Fill fill = {ELEMENT_U8, variable->initial ? FILL_FILE : FILL_ZEROS, .contents = variable->initial};
        const ArgumentBuffer *recorded = arguments_recorded_variable(arguments, variable->name);
        image->variable_regions[i] =
            recorded ? (size_t)(recorded - arguments->buffers.items) : image->regions.count;
        if (!recorded) add_region(image, variable->name, variable->size, fill);
        image->variable_addresses[i] = image->regions.items[image->variable_regions[i]].base;
    }
    return true;
}

uint64_t memory_image_symbol_address(MemoryImage *image, const Program *program, const char *name)
{
    for (uint32_t i = 0; i < program->variable_count; i++)
        if (strcmp(program->variables[i].name, name) == 0) return image->variable_addresses[i];
    VEC_PUSH(&image->externals, name);
    return (uint64_t)EXTERNAL_WINDOW << 32 | (image->externals.count - 1);
}

/* A recorded variable has its addresses already. */
static bool relocate(MemoryImage *image, const Program *program, const Arguments *arguments,
                     const Relocation *relocation, Diag *diag)
{
    uint64_t address = memory_image_symbol_address(image, program, relocation->symbol) + relocation->addend;
    if (!relocation->variable)
        return put_constant(image, relocation->bank, relocation->offset, &address, sizeof address, diag);
    const Variable *variable = variable_find(program, relocation->variable);
    return !variable || arguments_recorded_variable(arguments, variable->name) ||
           put_variable(image, program, variable, relocation->offset, &address, sizeof address, diag);
}

static void put_recorded_constants(MemoryImage *image, const Program *program, const Arguments *arguments)
{
    for (uint32_t i = 0; i < program->variable_count; i++) {
        const Variable *variable = &program->variables[i];
        const ArgumentBuffer *recorded = arguments_recorded_variable(arguments, variable->name);
        if (recorded && variable->space == SPACE_CONSTANT)
            fill_elements(&recorded->fill, 0, MIN(recorded->size, variable->size),
                          bank_bytes(image, variable->bank) + variable->offset);
    }
}

static bool put_program_data(MemoryImage *image, const Program *program, const Arguments *arguments,
                             Diag *diag)
{
    for (uint32_t i = 0; i < program->bank_count; i++) {
        const ConstantBank *bank = &program->banks[i];
        if (!put_constant(image, bank->bank, 0, bank->bytes, bank->size, diag)) return false;
    }
    if (!place_variables(image, program, arguments, diag)) return false;
    for (uint32_t i = 0; i < program->relocation_count; i++)
        if (!relocate(image, program, arguments, &program->relocations[i], diag)) return false;
    put_recorded_constants(image, program, arguments);
    for (size_t i = 0; i < arguments->variables.count; i++) {
        const Argument *value = &arguments->variables.items[i];
        if (!put_variable(image, program, variable_find(program, value->variable), 0,
                          resolve_argument(image, value), value->size, diag))
            return false;
    }
    return true;
}

/* Where the code does not say where its parameters lie, they are aligned as their sizes suggest. */
static bool put_parameters(MemoryImage *image, const Program *program, const Arguments *arguments, Diag *diag)
{
    uint32_t offset = image->arch->bank0.parameters;
    for (size_t i = 0; i < arguments->parameters.count; i++) {
        const Argument *argument = &arguments->parameters.items[i];
        uint32_t alignment = argument->pointer_count ? 8 : MIN(argument->size & -argument->size, 8);
        offset = program->parameters_known ? program->parameters[i].offset : ROUND_UP(offset, alignment);
        if (!put_constant(image, 0, offset, resolve_argument(image, argument), argument->size, diag))
            return false;
        offset += argument->size;
    }
    return true;
}

static bool writes_stack_pointer(const Inst *inst)
{
    for (unsigned i = 0; i < inst->dst_count; i++) {
        const Operand *result = &inst->operands[i];
        if (result->kind == OPERAND_REG && result->reg <= STACK_POINTER &&
            result->reg + result->width > STACK_POINTER)
            return true;
    }
    return false;
}

static bool loads_stack_top(const MemoryImage *image, const Inst *inst)
{
    const Operand *last = &inst->operands[inst->operand_count - 1];
    return last->kind == OPERAND_CONST && last->bank == 0 && last->value == image->arch->bank0.stack_top;
}

static bool lay_out_stack(MemoryImage *image, const Program *program, Diag *diag)
{
    uint64_t frame = 0;
    bool is_set = false;
    image->is_frame_fixed = true;
    for (uint32_t i = 0; i < program->inst_count; i++) {
        const Inst *inst = &program->insts[i];
        if (!writes_stack_pointer(inst)) continue;
        bool at_start = i < program->blocks[0].count && !inst_is_guarded(inst);
        if (at_start && !is_set && loads_stack_top(image, inst))
            is_set = true;
        else if (at_start && is_set && inst_frame_bytes(inst))
            frame += inst_frame_bytes(inst);
        else
            image->is_frame_fixed = false;
    }
    uint64_t bytes = MAX(frame, program->resources.stack_bytes);
    if (bytes > MAX_LOCAL_BYTES)
        return diag_fail(diag, "a thread's stack has %" PRIu64 " bytes, and a GPU allows %d", bytes,
                         MAX_LOCAL_BYTES);
    image->recursion_bytes = image->is_frame_fixed ? 0 : RECURSION_BYTES;
    /* A frame that starts at 0 is aligned; frames that move are aligned from the top. */
    image->local_bytes = image->is_frame_fixed ? bytes : ROUND_UP(bytes, 16) + RECURSION_BYTES;
    uint32_t top = image->is_frame_fixed ? frame : image->local_bytes;
    return put_constant(image, 0, image->arch->bank0.stack_top, &top, sizeof top, diag);
}

static bool reads_constant(const Program *program, uint32_t offset)
{
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++)
        for (const Operand *operand = inst->operands; operand != inst->operands + inst->operand_count;
             operand++)
            if (operand->kind == OPERAND_CONST && operand->bank == 0 && operand->value == offset) return true;
    return false;
}

static void put_cluster(uint32_t *words, const ClusterLayout *layout, const Launch *launch)
{
    Dim3 size = launch_cluster(launch), grid = launch->grid;
    words[layout->is_explicit / 4] = launch->cluster.x != 0;
    for (unsigned axis = 0; axis < AXES; axis++) {
        uint32_t side = *dim3_axis(&size, axis);
        float reciprocal = 1.0F / (float)side;
        if ((double)reciprocal * side < 1) reciprocal = nextafterf(reciprocal, 1);
        words[layout->size / 4 + axis] = side;
        words[layout->reciprocals / 4 + axis] = float_bits(reciprocal);
        words[layout->counts / 4 + axis] = *dim3_axis(&grid, axis) / side;
    }
    words[layout->ctas / 4] = (uint32_t)dim3_count(size);
}

void memory_image_point_to_parameters(MemoryImage *image, uint64_t bank)
{
    const Bank0Layout *layout = &image->arch->bank0;
    uint64_t pointer = bank + layout->parameter_pointee;
    memcpy(image->banks[0] + layout->parameter_pointer, &pointer, sizeof pointer);
    if (layout->bank_pointer) memcpy(image->banks[0] + layout->bank_pointer, &bank, sizeof bank);
}

static void put_driver_values(MemoryImage *image, const Program *program, const Launch *launch)
{
    const Bank0Layout *layout = &image->arch->bank0;
    uint32_t *words = (uint32_t *)bank_bytes(image, 0);
    memcpy(&words[layout->cta_size / 4], &launch->cta, sizeof launch->cta);
    memcpy(&words[layout->grid_size / 4], &launch->grid, sizeof launch->grid);
    words[layout->shared_window / 4 + 1] = SHARED_WINDOW;
    words[layout->local_window / 4 + 1] = LOCAL_WINDOW;
    words[layout->dynamic_shared / 4] = launch->dynamic_shared_bytes;
    words[layout->constant_window / 4 + 1] = CONSTANT_WINDOW;
    if (layout->cluster.size) put_cluster(words, &layout->cluster, launch);
    if (reads_constant(program, layout->parameter_pointer) ||
        (layout->bank_pointer && reads_constant(program, layout->bank_pointer))) {
        Fill bank = {ELEMENT_U8, FILL_FILE, .contents = image->banks[0]};
        memory_image_point_to_parameters(image,
                                         add_region(image, "the kernel's parameters", BANK_BYTES, bank));
    }
    if (!reads_constant(program, layout->grid_workspace)) return;
    uint64_t workspace = add_region(image, "the grid barrier", WORKSPACE_BYTES, (Fill){.type = ELEMENT_U8});
    words[layout->grid_workspace / 4] = workspace >> 32;
    words[layout->grid_workspace / 4 + 1] = (uint32_t)workspace;
}

bool is_heap_function(const char *symbol)
{
    return strcmp(symbol, "malloc") == 0 || strcmp(symbol, "free") == 0;
}

static bool uses_heap(const Program *program)
{
    for (uint32_t i = 0; i < program->relocation_count; i++)
        if (is_heap_function(program->relocations[i].symbol)) return true;
    for (const Inst *inst = program->insts; inst < program->insts + program->inst_count; inst++)
        for (unsigned i = 0; i < inst->operand_count; i++)
            if (inst->operands[i].kind == OPERAND_SYMBOL && is_heap_function(inst->operands[i].name))
                return true;
    return false;
}

static void place_heap(MemoryImage *image)
{
    add_region(image, "the heap", HEAP_BYTES, (Fill){.type = ELEMENT_U8});
    image->heap = image->regions.items[image->regions.count - 1];
}

static bool lies_in_any(uint32_t offset, const uint32_t *starts, size_t count, uint32_t bytes)
{
    for (size_t i = 0; i < count; i++)
        if (offset - starts[i] < bytes) return true;
    return false;
}

bool memory_image_knows_constant(const MemoryImage *image, unsigned bank, uint32_t offset)
{
    const Bank0Layout *layout = &image->arch->bank0;
    const ClusterLayout *cluster = &layout->cluster;
    const uint32_t words[] = {layout->stack_top, layout->dynamic_shared, cluster->is_explicit, cluster->ctas};
    const uint32_t pairs[] = {layout->shared_window,     layout->local_window,    layout->constant_window,
                              layout->grid_id,           layout->grid_workspace,  layout->descriptor,
                              layout->parameter_pointer, layout->scratch_offsets, layout->bank_pointer};
    const uint32_t triples[] = {layout->cta_size, layout->grid_size, cluster->size, cluster->reciprocals,
                                cluster->counts};
    return bank != 0 || offset >= layout->parameters || lies_in_any(offset, words, COUNT_OF(words), 4) ||
           lies_in_any(offset, pairs, COUNT_OF(pairs), 8) ||
           lies_in_any(offset, triples, COUNT_OF(triples), 12);
}

void memory_image_read_constant(const MemoryImage *image, unsigned bank, uint32_t offset, unsigned bytes,
                                void *into)
{
    memset(into, 0, bytes);
    if (bank < BANK_COUNT && image->banks[bank] && offset < BANK_BYTES)
        memcpy(into, image->banks[bank] + offset, MIN(bytes, BANK_BYTES - offset));
}

bool memory_image_build(MemoryImage *image, const Program *program, const Launch *launch,
                        const Arguments *arguments, Diag *diag)
{
    *image = (MemoryImage){.arch = arch_of(program->arch)};
    uint64_t shared = ROUND_UP((uint64_t)program->resources.shared_bytes, SHARED_GRANULE) +
                      ROUND_UP((uint64_t)launch->dynamic_shared_bytes, SHARED_GRANULE);
    if (shared > MAX_SHARED_BYTES)
        return diag_fail(diag, "a block asks for %" PRIu64 " bytes of shared memory, more than any GPU has",
                         shared);
    image->shared_bytes = image->arch->shared_reserve + shared;
    if (!place_buffers(image, arguments, diag)) return false;
    for (size_t i = 0; i < arguments->buffers.count; i++)
        if (arguments->buffers.items[i].holds)
            image->fills.items[i].contents = resolve_argument(image, arguments->buffers.items[i].holds);
    if (!put_program_data(image, program, arguments, diag)) return false;
    put_driver_values(image, program, launch);
    if (uses_heap(program)) place_heap(image);
    order_regions(image, arguments);
    list_arrays(image, arguments);
    return lay_out_stack(image, program, diag) && put_parameters(image, program, arguments, diag);
}

void memory_image_free(MemoryImage *image)
{
    VEC_FREE(&image->regions);
    VEC_FREE(&image->fills);
    VEC_FREE(&image->by_address);
    VEC_FREE(&image->arrays);
    VEC_FREE(&image->externals);
    arena_free(&image->arena);
}
