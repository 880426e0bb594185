/* The inside of a Module, for the files that implement module.h. */
#pragma once

#include "binary/image.h"
#include "toolchain/module.h"
#include "toolchain/source/source.h"
#include "toolchain/tool.h"
#include "toolchain/tools/tools.h"

enum { MAX_INPUT_BYTES = 1 << 29 };

typedef enum { UNIT_PTX, UNIT_CUBIN, UNIT_LISTING } UnitKind;

/* One translation unit. Only a host binary has more than one. */
typedef struct {
    UnitKind kind;
    Ptx ptx;
    Buffer cubin;
    Image image;     /* of the cubin or listing */
    Linkage linkage; /* read only where there is something to link */
} TranslationUnit;

typedef struct {
    const Module *module;
    const TranslationUnit *unit;
} LinkedUnit;

/* Where a kernel is: among the unit's PTX entries, or else its symbols. */
typedef struct {
    uint32_t unit, index;
} KernelOrigin;

struct Module {
    Arena arena;
    const char *path;
    InputKind kind;
    unsigned arch;
    TargetChoice target;
    Toolkit toolkit;
    CompilerFlags flags;
    Buffer text;
    bool embeds_ptx; /* it is a binary that does */
    VEC(TranslationUnit) units;
    VEC(Kernel) kernels;
    VEC(KernelOrigin) origins; /* one for each kernel */
    VEC(Module *) linked;
    /* A template that is instantiated besides the source's own: as it was asked for, and its kernel's name.
     */
    const char *instance, *instance_name;
};

static inline KernelOrigin origin_of(const Module *module, const Kernel *kernel)
{
    return module->origins.items[kernel - module->kernels.items];
}

static inline const TranslationUnit *unit_of(const Module *module, const Kernel *kernel)
{
    return &module->units.items[origin_of(module, kernel).unit];
}

/* Sets the module's flags and toolkit, from the options and from the source's compile command. */
bool module_settle_flags(Module *module, const ModuleOptions *options, Diag *diag);

/* `given` is from --arch, or NULL. Without it, nvcc's flags decide, and then the launch comments of the text
 * that has been read. */
void module_settle_target(Module *module, const char *given, Diag *diag);
/* For source that was compiled to `ptx`: warns if sm_90 was asked for and sm_90a gives other code. */
void module_warn_of_guarded_code(const Module *module, const Ptx *ptx, Diag *diag);

/* Compiles `source` in place of the module's own text. The caller frees `ptx`, also after a failure. */
bool module_compile(const Module *module, const char *source, Ptx *ptx, Diag *diag);

/* If `wanted`, or else the only launch comment, names an instance of a template that `ptx` lacks, compiles
 * the source again with it. */
bool module_instantiate(Module *module, const char *wanted, Ptx *ptx, Diag *diag);
/* The caller frees it. */
char *module_source_with_instance(const Module *module, const char *source);

/* Opens the files that the module is linked with, and warns of what stays undefined. */
bool module_open_linked(Module *module, const ModuleOptions *options, Diag *diag);
/* The real path for a file name in the line numbers of its builds. */
const char *module_real_path(const Module *module, const char *name, Arena *arena);
/* Whether it has functions whose registers are allocated apart from their callers', out of reach of a bound.
 */
bool module_calls_other_code(const Module *module, const Ptx *ptx);
/* Replaces the cubin that `job` made of `unit` with one that has all it needs. With something undefined the
 * cubin stays as it is, and after a refusal it is empty. `kernel` is the only symbol to keep, or NULL. */
bool module_link(const Module *module, const TranslationUnit *unit, const PtxasJob *job, const char *kernel,
                 PtxasOutput *output, Diag *diag);

PtxasJob module_ptxas_job(const Module *module, const Ptx *ptx, unsigned register_cap);
/* ptxas_assemble, with a warning if that had to lower the version. */
bool module_assemble(const Module *module, const PtxasJob *job, const Buffer *text, PtxasOutput *output,
                     Diag *diag);
/* Records why ptxas made no cubin of the user's own build, and returns false. */
bool module_fail_to_build(const Module *module, const PtxasOutput *output, Diag *diag);

/* What a variant declares in place of the kernel's own bounds. */
Bounds variant_bounds(Variant variant, const Bounds *own, unsigned cta_threads);

/* The -maxrregcount that must go with them, since nvlink refuses a callee above its kernel's cap; or 0. */
unsigned variant_callee_cap(const Module *module, const Ptx *ptx, Variant variant);

/* Adds them as the module's user would write them, in CUDA or in PTX. */
void module_print_bounds(const Module *module, const Bounds *bounds, Buffer *out);

/* Assembles one entry of `ptx` from `text`, which is its text or a rewriting of it, and fills in the build.
 */
bool build_from_ptx(const Module *module, const Ptx *ptx, const PtxEntry *entry, const Buffer *text,
                    unsigned register_cap, Build *build, Diag *diag);
