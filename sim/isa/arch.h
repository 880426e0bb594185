/* What differs between GPU generations in their machine code, and the conventions that all of them share.
 * Sizes and speeds are not here: a GPU model has those. */
#pragma once

#include "isa/limits.h"

/* The architectures whose code regsim executes: 90 is sm_90. A cubin of any other still gives its kernels'
 * resources, and newer code is still disassembled. Code that names no architecture follows USUAL_ARCH. */
enum { OLDEST_ARCH = 70, USUAL_ARCH = 90, NEWEST_ARCH = 121 };

/* Above the number of any architecture, which a cubin keeps in one byte. */
enum { MAX_ARCH = 256 };

/* ptxas gives a thread this many more registers than its code names. */
enum { RESERVED_REGISTERS = 2 };

/* Where the driver puts things in constant bank 0, as byte offsets. */
typedef struct {
    uint32_t is_explicit;
    uint32_t size, reciprocals; /* by axis; code divides by multiplying with the second */
    uint32_t counts;            /* of clusters in the grid, by axis */
    uint32_t ctas;
} ClusterLayout;

typedef struct {
    uint32_t cta_size, grid_size;
    uint32_t shared_window, local_window; /* where those spaces lie among generic addresses */
    uint32_t stack_top;
    uint32_t dynamic_shared; /* its size */
    uint32_t grid_id;
    uint32_t parameters;
    uint32_t constant_window;   /* likewise */
    uint32_t grid_workspace;    /* the address of the grid barrier's memory */
    uint32_t descriptor;        /* of global memory, for desc[] operands */
    uint32_t parameter_pointer; /* for __grid_constant__: the generic address of byte `parameter_pointee` */
    uint32_t parameter_pointee;
    uint32_t bank_pointer;    /* that of byte 0, which cuBLAS takes; where it is not known, 0 */
    uint32_t scratch_offsets; /* of libraries' scratch in the shared reserve; 0 with no reserve */
    ClusterLayout cluster;    /* all 0 where there are none */
} Bank0Layout;

typedef struct {
    unsigned first;                 /* the row holds from this architecture up to the next row's */
    uint32_t registers[FILE_COUNT]; /* how many of each file an instruction can name */
    const char *target_suffix;      /* of the target that has the instructions of one GPU alone: sm_90a */
    uint32_t shared_reserve;        /* the driver's bytes at the start of a linked kernel's shared memory */
    bool has_constant_operands;     /* ptxas lets arithmetic read c[][] directly */
    /* A launch may have a preferred and a fallback cluster, and SR_CgaSize chooses between their constants.
     */
    bool has_two_cluster_shapes;
    Bank0Layout bank0;
} Arch;

/* Never NULL: 0 gets the row of USUAL_ARCH, and a number outside the table the nearest. */
const Arch *arch_of(unsigned number);

static inline bool arch_is_known(unsigned number)
{
    return number >= OLDEST_ARCH && number <= NEWEST_ARCH;
}

/* "a" for sm_90a; empty where there is no such target. */
const char *arch_target_suffix(unsigned number);

/* Whether code for `number` is a better stand-in for code for `wanted` than that for `other` is. */
bool arch_is_better(unsigned number, unsigned other, unsigned wanted);

/* The constant of `R1 = R1 + constant`; 0 for any other instruction. */
int32_t inst_stack_change(const Inst *inst);
/* The bytes that `R1 = R1 - bytes` takes off the stack; 0 for any other instruction. */
uint32_t inst_frame_bytes(const Inst *inst);

/* One more than the highest register of that file that the instructions name. */
uint32_t registers_named(const Inst *insts, size_t count, RegisterFile file);
