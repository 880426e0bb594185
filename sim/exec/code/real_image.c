/* Puts the real addresses of a whole launch in place of those that memory_image_build made up. */
#include "exec/code/code.h"

static uint64_t add_real_region(MemoryImage *image, const char *name, const void *bytes, uint64_t size)
{
    VEC_PUSH(&image->regions, (Region){name, (uintptr_t)bytes, size});
    return (uintptr_t)bytes;
}

static void put_bytes(MemoryImage *image, uint32_t bank, uint32_t offset, const void *bytes, uint64_t size)
{
    if (!image->banks[bank]) image->banks[bank] = arena_alloc(&image->arena, BANK_BYTES, 1);
    memcpy(image->banks[bank] + offset, bytes, size);
}

static void put_variables(MemoryImage *image, const WholeLaunch *launch)
{
    const Program *program = launch->program;
    for (uint32_t i = 0; i < program->variable_count; i++)
        if (program->variables[i].space != SPACE_CONSTANT)
            image->variable_addresses[i] = launch->variables[i];
    for (uint32_t i = 0; i < program->relocation_count; i++) {
        const Relocation *relocation = &program->relocations[i];
        if (relocation->variable) continue;
        uint64_t address =
            memory_image_symbol_address(image, program, relocation->symbol) + relocation->addend;
        put_bytes(image, relocation->bank, relocation->offset, &address, sizeof address);
    }
    for (uint32_t i = 0; i < program->variable_count; i++) {
        const Variable *variable = &program->variables[i];
        if (variable->space == SPACE_CONSTANT)
            put_bytes(image, variable->bank, variable->offset, device_pointer(launch->variables[i]),
                      variable->size);
    }
}

static void put_driver_memory(MemoryImage *image, const WholeLaunch *launch)
{
    enum { WORKSPACE_BYTES = 256, PARAMETER_ALIGNMENT = 128 };
    const Bank0Layout *layout = &image->arch->bank0;
    uint32_t *words = (uint32_t *)image->banks[0];
    uint64_t pointer = 0, workspace = 0;
    memcpy(&pointer, &words[layout->parameter_pointer / 4], sizeof pointer);
    if (pointer) {
        uint8_t *copy = arena_alloc(&image->arena, BANK_BYTES + PARAMETER_ALIGNMENT, 1);
        copy += -(uintptr_t)copy % PARAMETER_ALIGNMENT;
        memcpy(copy, words, BANK_BYTES);
        memory_image_point_to_parameters(image,
                                         add_real_region(image, "the kernel's parameters", copy, BANK_BYTES));
    }
    /* Without it a grid barrier traps, as it does on a GPU. */
    if (launch->is_cooperative)
        workspace = add_real_region(image, "the grid barrier", arena_alloc(&image->arena, WORKSPACE_BYTES, 1),
                                    WORKSPACE_BYTES);
    words[layout->grid_workspace / 4] = workspace >> 32;
    words[layout->grid_workspace / 4 + 1] = (uint32_t)workspace;
}

void memory_image_make_real(MemoryImage *image, const WholeLaunch *launch)
{
    image->whole = launch;
    image->regions.count = image->fills.count = 0;
    put_variables(image, launch);
    put_driver_memory(image, launch);
    if (image->is_frame_fixed || launch->stack_bytes <= image->local_bytes) return;
    image->local_bytes = ROUND_UP(launch->stack_bytes, 16);
    put_bytes(image, 0, image->arch->bank0.stack_top, &image->local_bytes, sizeof image->local_bytes);
}
