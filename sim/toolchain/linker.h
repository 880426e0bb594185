/* What the code and data halves of linking share. */
#pragma once

#include "toolchain/image.h"

typedef struct {
    const Section *section; /* of the image */
    uint32_t base;          /* its first pc in the program */
} Placement;

typedef struct {
    const Image *image, *listing;
    const Symbol *kernel;
    Program *program;
    Diag *diag;
    VEC(Placement) placements; /* the kernel's own code first */
    Map base_by_section;
    uint64_t code_bytes;
    VEC(Inst) insts;
} Linker;

/* The pc at which a code section of the image lies. It is queued for reading if it is new. */
uint32_t linker_place(Linker *linker, const Section *section);

/* Fills the program's constant banks, variables and relocations. With `follow_pointers`, functions whose
 * addresses the data holds are placed too. */
bool linker_add_data(Linker *linker, bool follow_pointers);
