/* What is known of a kernel before its code is read. */
#pragma once

#include "binary/token.h"
#include "launch/flags.h"

enum { MAX_PARAMETERS = 8192 };

/* The limits that a kernel declares for itself; 0 where it has none. */
typedef struct {
    unsigned max_threads;         /* __launch_bounds__, .maxntid */
    unsigned min_ctas;            /* its second argument, .minnctapersm */
    unsigned required_threads[3]; /* .reqntid: the only CTA that it may be launched with */
    unsigned max_registers;       /* __maxnreg__, .maxnreg */
} Bounds;

/* What a kernel declares of its clusters. */
typedef struct {
    Dim3 size;         /* __cluster_dims__, .reqnctapercluster; or zeros */
    bool is_required;  /* .explicitcluster */
    unsigned max_ctas; /* the third argument of __launch_bounds__, .maxclusterrank; or 0 */
} ClusterBounds;

typedef enum { OBJECT_NONE, OBJECT_TENSOR_MAP, OBJECT_TEXTURE, OBJECT_SURFACE } DriverObject;

/* `count` numbers of `size` bytes each, or one pointer. */
typedef struct {
    uint32_t offset, size, count;
    const char *type; /* as --arg spells it; of a pointer, that of its elements or NULL */
    const char *name; /* may be NULL */
    bool is_pointer;
} StructField;

/* By rising offset, with nested structs written flat. */
typedef struct {
    const StructField *items;
    uint32_t count, size;
    bool is_guessed; /* from the loads of the code, and not from a definition */
} StructFields;

typedef struct {
    uint32_t size;       /* 0 where a listing names only a struct's type */
    DriverObject object; /* a handle is told from an integer by its use in PTX */
    bool is_pointer;
    bool is_guessed_pointer; /* only because an address is made from it */
    bool is_unused;          /* the PTX never reads it */
    /* As --arg spells it, such as "i32", or "f32" for a pointer to floats. NULL for a struct, and where the
     * input does not say. */
    const char *type;
    const char *declared; /* from the demangled signature, such as "float const*", or NULL */

    /* Only module_describe_kernel looks for these. */
    const char *name;
    StructFields fields; /* of the struct that it is, or points to */
} KernelParameter;

/* The registers that the PTX declares, before ptxas allocates any. */
typedef struct {
    unsigned values; /* of any width, predicates left out */
    unsigned words;  /* the same in 32-bit registers */
    unsigned predicates;
} VirtualRegisters;

typedef struct {
    const char *symbol;
    const char *name; /* demangled, with its parameter list; the symbol itself if that is not mangled */
    unsigned arch;    /* 90 for sm_90 */
    Bounds bounds;
    ClusterBounds cluster;
    VirtualRegisters virtual_registers; /* zeros without PTX */
    KernelParameter *parameters;
    uint32_t parameter_count;
    bool uses_dynamic_shared; /* known from PTX only */
    bool uses_cluster; /* it names the cluster's registers or other CTAs' memory; known from PTX only */
    bool gives_registers, takes_registers; /* its PTX has a setmaxnreg.dec, and an .inc */
} Kernel;

static inline bool kernel_sets_registers(const Kernel *kernel)
{
    return kernel->gives_registers || kernel->takes_registers;
}

/* Whether `text` is part of its name or symbol, spaces aside. */
bool kernel_matches(const Kernel *kernel, const char *text);

/* The kernel whose symbol or name is `text`, or else the only one that contains it; with a NULL `text`, the
 * only kernel. Otherwise NULL, with an error that lists the candidates. `file` is for that message. */
const Kernel *kernel_choose(const Kernel *kernels, size_t count, const char *text, const char *file,
                            Diag *diag);

/* The only CTA that the kernel may be launched with; x is 0 when any will do. */
Dim3 required_cta(const Kernel *kernel);

/* "// launch: --grid ... --arg ...", with a placeholder in capitals wherever the user has to fill in.
 * `choice` is the text for --kernel, or NULL; `known` is zero where nothing is. The caller frees it. */
char *kernel_launch_template(const Kernel *kernel, const char *choice, Launch known);

/* What in that line is a guess, as one phrase each. */
WordList kernel_launch_guesses(const Kernel *kernel, Launch known, Arena *arena);

/* The launch whose --kernel matches most of its name, else the one without --kernel, else NULL. */
const LaunchFlags *launch_comment_for(const LaunchComments *comments, const Kernel *kernel);

/* ---- Names and parameter types, from C++ declarations. */

#define ABRIDGED_MARK "<... "

/* The symbol itself when it is not mangled. Template arguments too long to demangle are given as
 * ABRIDGED_MARK and a hash. The caller frees it. */
char *demangle(const char *symbol);

/* How --arg spells the type that this word of C++ names, or the elements of a vector; else NULL. */
const char *type_of_word(Token word, bool is_unsigned);

/* Sets `name` from `symbol`, and the types of the parameters from that. */
void kernel_demangle(Kernel *kernel, Arena *arena);

/* Sets the types of the parameters from a list such as "(int n, const float *x)", if it has as many. */
void kernel_declare_parameters(Kernel *kernel, const char *list, Arena *arena);

/* For code that does not state its parameters: takes them from `name`, if that lists them. */
void kernel_infer_parameters(Kernel *kernel, Arena *arena);

/* A sentence if the argument is a real, an integer or a pointer where the parameter is another of those, or
 * else NULL. */
const char *kernel_type_mismatch(const Kernel *kernel, const Arguments *arguments, size_t index,
                                 Arena *arena);

/* The same launch, with its parameter's type before each argument that is only a number. */
LaunchFlags kernel_type_numbers(const Kernel *kernel, LaunchFlags flags, Arena *arena);

/* The identifier in a demangled name, without result, scopes, template arguments and parameters. */
char *kernel_identifier(const char *name);
