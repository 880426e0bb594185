/* A launch as a plain value: its shape and its arguments. Text is one way to make one, and data another. */
#pragma once

#include "base/digest.h"
#include "launch/fill.h"
#include "launch/launch.h"
#include "launch/tensor_map.h"
#include "launch/texture.h"

/* Memory that an argument points to. */
typedef struct {
    const char *name; /* "argument 3", "argument 1 field 2", "table" */
    uint64_t count, size;
    Fill fill;
    /* For `buf:struct:`, the struct that `fill` has the bytes of, whose addresses are yet to be put in. */
    const struct Argument *holds;

    /* Of recorded memory, which the arguments' bytes point into as they stand. */
    uint64_t address;        /* 0 leaves the choice to the executor */
    const char *symbol;      /* of the variable that it is, or NULL */
    const char *why_unknown; /* NULL unless something stands in for its contents: zeros, or with... */
    bool is_early;           /* ...what it held when its graph was launched */
} ArgumentBuffer;

/* Eight bytes of an argument, zero in Argument.bytes, that take a buffer's address. */
typedef struct {
    uint32_t offset;
    uint32_t buffer; /* index into Arguments.buffers */
    uint64_t inset;  /* how many bytes into the buffer it points */
} ArgumentPointer;

/* Bytes of an argument that stand for an object of the driver's: a TensorMap, whose address is among the
 * pointers, or else the eight of a texture's or surface's handle. */
typedef struct {
    uint32_t offset;
    bool is_tensor_map;
} ArgumentObject;

/* The bytes of an argument from its first random `array:` to the end of its last, with the first's fill. */
typedef struct {
    uint32_t offset, size;
    Fill fill;
} RandomBytes;

typedef struct Argument {
    const char *text;     /* for messages: as typed, if it was */
    const char *variable; /* NULL for a parameter */
    const uint8_t *bytes;
    uint32_t size;
    bool is_struct; /* its parameter may be larger by trailing padding, which is zero */
    bool is_number; /* a lone one, of `type` */
    ElementType type;
    RandomBytes random;
    const ArgumentPointer *pointers;
    uint32_t pointer_count;
    const ArgumentObject *objects;
    uint32_t object_count;
} Argument;

typedef struct {
    void *start;
    size_t size;
} MappedFile;

/* `Arguments arguments = {0}` is ready. */
typedef struct {
    Arena arena;
    VEC(Argument) parameters; /* in the kernel's order */
    VEC(Argument) variables;
    VEC(ArgumentBuffer) buffers;
    VEC(Texture) textures; /* with the surfaces; the handle of each is its index plus 1 */
    VEC(MappedFile) files; /* what `file=` read */
    bool is_recorded;
} Arguments;

/* Whether an aligned word of it is an address in that recorded buffer. */
static inline bool argument_points_into(const Argument *argument, const ArgumentBuffer *buffer)
{
    for (uint64_t word, offset = 0; buffer->address && offset + sizeof word <= argument->size;
         offset += sizeof word) {
        memcpy(&word, argument->bytes + offset, sizeof word);
        if (word - buffer->address < buffer->size) return true;
    }
    return false;
}

/* The recorded buffer that is this variable, or NULL. */
static inline const ArgumentBuffer *arguments_recorded_variable(const Arguments *arguments,
                                                                const char *symbol)
{
    for (size_t i = 0; i < arguments->buffers.count; i++)
        if (arguments->buffers.items[i].symbol && strcmp(arguments->buffers.items[i].symbol, symbol) == 0)
            return &arguments->buffers.items[i];
    return NULL;
}

/* NULL when no texture or surface has that handle. */
static inline const Texture *arguments_texture(const Arguments *arguments, uint64_t handle)
{
    for (size_t i = 0; arguments->is_recorded && i < arguments->textures.count; i++)
        if ((uint32_t)arguments->textures.items[i].handle == handle) return &arguments->textures.items[i];
    return !arguments->is_recorded && handle - 1 < arguments->textures.count
               ? &arguments->textures.items[handle - 1]
               : NULL;
}

typedef enum {
    FIELD_NUMBER,     /* the low bytes of `bits`, of `fill.type` */
    FIELD_BUFFER,     /* a pointer to `count` elements */
    FIELD_ARRAY,      /* the elements themselves */
    FIELD_PADDING,    /* `count` zero bytes */
    FIELD_TENSOR_MAP, /* `map`, over a buffer of `count` elements */
    FIELD_TEXTURE,    /* the handle of `texture`, whose texels are `count` elements */
    FIELD_ALIAS,      /* a pointer into the first buffer of parameter `count`, counted from 1 */
} FieldKind;

/* A `fill.seed` of 0 stands for the one that `--arg` gives at this position. A buffer's `fill.contents` are
 * not copied, and must outlast the arguments. */
typedef struct {
    FieldKind kind;
    uint64_t bits, count;
    uint64_t inset; /* of a buffer or an alias, as in ArgumentPointer */
    Fill fill;
    union {
        TensorMap map;
        Texture texture;
    };
} ArgumentField;

enum { MAX_VALUE_BYTES = 64 << 20 };
#define MAX_BUFFER_BYTES (1ULL << 38)

static inline uint64_t field_count_limit(const ArgumentField *field)
{
    if (field->kind == FIELD_PADDING) return MAX_VALUE_BYTES;
    return (field->kind == FIELD_ARRAY ? MAX_VALUE_BYTES : MAX_BUFFER_BYTES) /
           element_bytes(field->fill.type);
}

typedef struct {
    const char *variable; /* the __constant__ or __device__ variable that it sets; NULL for a parameter */
    const ArgumentField *fields; /* laid out as C does; nested structs are written flat */
    size_t field_count;
    bool is_struct;
    bool is_in_buffer; /* the struct lies in a buffer of its own, and the argument points to that */
    const char *text;  /* what messages call it; may be NULL */
} ArgumentValue;

/* Appends one argument, or on failure nothing. */
bool arguments_add_value(Arguments *arguments, const ArgumentValue *value, Diag *diag);

/* The same from the text of one `--arg`, whose grammar heads parse_argument.c. A relative `file=` path is
 * taken from `folder`, or from the working directory when that is NULL. `place` may be NULL. */
bool arguments_add(Arguments *arguments, const char *text, const char *folder, const Place *place,
                   Diag *diag);

/* Whether the number and sizes of the arguments suit the kernel, and the variables exist. */
bool arguments_check(const Arguments *arguments, const Program *program, Diag *diag);

/* The variable that a user's name for it means, or NULL. */
const Variable *variable_find(const Program *program, const char *name);

/* Puts the bytes of its addresses and objects back as they were before it was bound to a memory. */
void argument_unbind(const Argument *argument, uint8_t *bytes);

/* "f32" and so on. */
extern const char *const ELEMENT_NAMES[ELEMENT_TYPE_COUNT];

static inline const char *element_name(ElementType type)
{
    return ELEMENT_NAMES[type];
}

void arguments_free(Arguments *arguments);

/* `KernelLaunch launch = {0}` is ready. */
typedef struct {
    Launch shape;
    Arguments arguments;
} KernelLaunch;

/* Of its content: neither the spelling of an argument nor the name of a data file counts. */
Digest kernel_launch_digest(const KernelLaunch *launch);
void kernel_launch_free(KernelLaunch *launch);

/* ---- The files behind `file=PATH`: raw little-endian elements, or NumPy's .npy. */

/* Maps the file, which costs nothing until it is read. Release it with data_file_close. */
bool data_file_open(const char *path, MappedFile *file, Diag *diag);
void data_file_close(MappedFile *file);

/* Finds where the elements start, and checks that there are `count` of that type. `name` is for messages. */
bool data_file_elements(const MappedFile *file, const char *name, ElementType type, uint64_t count,
                        const uint8_t **elements, Diag *diag);
