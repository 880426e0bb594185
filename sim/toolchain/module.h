/* An input file that holds kernels, and the builds that are made from it.
 *
 *     .cu --nvcc--> PTX --ptxas, per variant--> cubin --nvdisasm--> listing --> Program
 *
 * An input joins this road wherever it fits. An open module is never changed, so threads may share it. */
#pragma once

#include "base/file.h"
#include "binary/kernel.h"
#include "cache/cache.h"
#include "toolchain/compile_commands.h"
#include "toolchain/variant.h"
#include "trace/trace_file.h"

typedef enum {
    INPUT_CUDA,
    INPUT_PTX,
    INPUT_CUBIN,
    INPUT_LISTING,     /* from nvdisasm or cuobjdump -sass */
    INPUT_HOST_BINARY, /* an executable, object, library or fat binary that may hold kernels */
    INPUT_TRACE,       /* in our text format */
    INPUT_ACCELSIM,    /* Accel-Sim's trace of one kernel */
    INPUT_TRACE_LIST,  /* Accel-Sim's kernelslist.g */
    INPUT_OTHER,
} InputKind;

/* Reads only the start of the file. Fails when it cannot be read, is empty, or is a pipe. */
bool input_identify(const InputFile *input, InputKind *kind, Diag *diag);
/* For INPUT_OTHER: records an error that says what the file is instead, if it can, and returns false. */
bool input_refuse(const InputFile *input, Diag *diag);
/* Whether these first bytes are those of a cubin or of a host binary. */
bool input_is_binary(const Buffer *start);
/* TRACE_FORMAT_NONE for what is no trace. */
TraceFormat input_trace_format(InputKind kind);
/* As in "a cubin", for messages. */
const char *input_kind_name(InputKind kind);

typedef enum {
    MODULE_MAIN,     /* it must have kernels, and is linked with what they need */
    MODULE_LINKED,   /* into another, so its code is relocatable */
    MODULE_SURVEYED, /* for what each of its functions takes by itself */
} ModuleRole;

typedef struct {
    unsigned arch;                 /* what to compile for, and what to prefer in a binary: 90 for sm_90 */
    const char *const *nvcc_flags; /* one argument each, such as "-DTILE=8" and "-Iinclude"; copied */
    size_t nvcc_flag_count;
    Cache *cache;        /* may be NULL; must outlive the module */
    const char *toolkit; /* a CUDA folder to take the compilers from; NULL to search the usual places */
    const char *target;  /* from --arch, such as "sm_90a"; NULL to take that of a launch comment */
    bool prefers_ptx;    /* in a binary, to its machine code */
    bool checks_ptx;     /* the caller sees for itself whether that gives the same code */
    const char *ptxas;   /* a program to take in place of the toolkit's own, or NULL */
    const char *kernel;  /* the text of --kernel, which may name a template to instantiate; or NULL */
    WordList links;      /* the files to link it with */
    const CompileCommands *commands; /* which give a source its flags, before `nvcc_flags`; may be NULL */
    const CompileCommand *command;   /* the one to take; NULL to look the source up */
    ModuleRole role;
} ModuleOptions;

/* -I does not count: for any input, it says where source may be quoted from. */
bool flags_do_more_than_include(WordList nvcc_flags);

typedef struct Module Module;

/* `kind` is what input_identify gave: not a trace, nor INPUT_OTHER. It keeps nothing of `input`. NULL on
 * failure. */
Module *module_open(const InputFile *input, InputKind kind, const ModuleOptions *options, Diag *diag);
void module_close(Module *module);

/* Whether there is PTX, so that ptxas can build other variants than the default. */
bool module_can_vary(const Module *module);
/* Whether it is a binary that was opened for its machine code, and has PTX as well. */
bool module_has_unused_ptx(const Module *module);
/* At least one. They last as long as the module. */
const Kernel *module_kernels(const Module *module, size_t *count);
/* The text of --kernel, or the compiler's own name for the template instance that it names. */
const char *module_kernel_spelling(const Module *module, const char *text);
/* kernel_choose among them. */
const Kernel *module_choose_kernel(const Module *module, const char *text, Diag *diag);
/* The text of a .cu, PTX or listing input, in which to look for a launch comment; NULL for a binary. */
const char *module_text(const Module *module);
/* The paths of the headers that a source includes, one on each line; empty for other inputs. */
const char *module_headers(const Module *module);
bool source_declares_kernel(const char *source, const Kernel *kernel);
/* A source with its own headers after it; empty for other inputs, and for very large ones. */
Buffer module_own_source(const Module *module);
/* A copy that outlives the module, with the names and fields of its parameters. `source` may be NULL. */
Kernel *module_describe_kernel(const Module *module, const Kernel *kernel, const char *source, Arena *arena);
/* Whether its functions are compiled apart and then linked. */
bool module_is_relocatable(const Module *module);
/* Fills one entry for each of module_kernels with what its default build takes, compiling at most once. */
bool module_resources(const Module *module, Resources *resources, Diag *diag);

typedef struct {
    const Kernel *kernel;
    char *refusal;     /* why there is no such build; when it is set, the rest is empty */
    VEC(char *) notes; /* ptxas's remarks, and which limit overrode which */
    char *serialised;  /* ptxas's words for why its wgmmas run one at a time, or NULL */
    Resources resources;
    Digest code;         /* equal for builds of one kernel that have the same machine code and resources */
    Digest instructions; /* of the kernel's own, whatever else its module holds */
    Buffer cubin;        /* ready to load on a GPU; empty when the input is a listing */
    char *symbol;        /* the kernel's, in that cubin */
    Buffer listing;      /* empty until builds_disassemble */
} Build;

/* `cta_threads` is the launch's CTA size. A variant that ptxas refuses is a success with a `refusal`,
 * unless it is the default. Does not disassemble. The caller frees `build`, also after a failure. */
bool module_build(const Module *module, const Kernel *kernel, Variant variant, unsigned cta_threads,
                  Build *build, Diag *diag);
void build_free(Build *build);

typedef struct {
    const Module *module;
    Build *build;
} ModuleBuild;

/* Disassembles builds together, which costs little more than one alone. Skips refused ones. After a failure,
 * some have no listing. */
bool builds_disassemble(const ModuleBuild *builds, size_t count, unsigned jobs, Diag *diag);

/* Disassembles the build unless that is done. The program has its graph, but may hold unmodelled
 * instructions. The caller frees it, also after a failure. */
bool module_program(const Module *module, const Build *build, Program *program, Diag *diag);

/* ---- A variant as something to paste, and the build that pasting it really gives. */

/* So that ptxas ignores -maxrregcount. A .minnctapersm alone does not have that effect. */
static inline bool bounds_are_declared(const Bounds *bounds)
{
    return bounds->max_threads || bounds->required_threads[0] || bounds->max_registers;
}

#define CUDA_SPILL_PRAGMA "asm volatile(\".pragma \\\"enable_smem_spilling\\\";\");"

typedef enum {
    ADVICE_IN_SOURCE, /* an attribute in CUDA, a directive in PTX */
    ADVICE_AS_FLAG,   /* on the compiler's command line */
} AdviceForm;

typedef struct {
    char *text;            /* such as "__launch_bounds__(256, 2)"; NULL when the variant has no such form */
    char *where;           /* such as "before the kernel's name, in place of its __launch_bounds__" */
    const char *statement; /* for +smem, what must also go first in the kernel's body; else NULL */
    unsigned flag_cap;     /* the -maxrregcount that it is built with, or 0 */
    /* The input rebuilt with the text pasted in. If its `code` is not the variant's, this is the build to
     * simulate. It has a refusal when the text could not be pasted or did not compile. */
    Build build;
} Advice;

/* For a module that can vary, and a variant other than the default. A flag exists only for a plain cap, on a
 * kernel whose own bounds would not override it. The caller frees `advice`, also after a failure. */
bool advice_make(const Module *module, const Kernel *kernel, Variant variant, unsigned cta_threads,
                 AdviceForm form, Advice *advice, Diag *diag);
void advice_free(Advice *advice);
