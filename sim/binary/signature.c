/* Names and parameter types, from C++ declarations. */
#include <ctype.h>

#include "base/names.h"
#include "base/text.h"
#include "binary/kernel.h"
#include "binary/token.h"

/* From libstdc++, whose header is for C++ only. */
char *cxx_demangle(const char *symbol, char *buffer, size_t *length, int *status) __asm__("__cxa_demangle");

/* libstdc++ gives up on symbols of over 1,024 characters, and CUTLASS's are longer. This reads their start:
 * "_Z" [ "N" ] { length identifier } "I". NULL for any other symbol. */
static char *abridge_template(const char *symbol)
{
    Buffer name = {0};
    char *at = (char *)symbol + strlen(starts_with(symbol, "_ZN") ? "_ZN" : "_Z");
    while (isdigit((unsigned char)*at)) {
        size_t length = strtoul(at, &at, 10);
        length = strnlen(at, MIN(length, INT32_MAX));
        buffer_printf(&name, "%s%.*s", name.size ? "::" : "", (int)length, at);
        at += length;
    }
    if (name.size && *at == 'I')
        buffer_printf(&name, ABRIDGED_MARK "%08x>", (uint32_t)name_hash(symbol, strlen(symbol)));
    else
        buffer_free(&name);
    return name.data;
}

char *demangle(const char *symbol)
{
    int status;
    char *name = starts_with(symbol, "_Z") ? cxx_demangle(symbol, NULL, NULL, &status) : NULL;
    if (!name && starts_with(symbol, "_Z")) name = abridge_template(symbol);
    return name ? name : xstrdup(symbol);
}

/* The start of the brackets that close just before `end`, or `end` when none do. */
static const char *opening_before(const char *start, const char *end, char open, char close)
{
    size_t depth = 0;
    for (const char *at = end; at > start && end[-1] == close;) {
        at--;
        depth += *at == close;
        if (*at == open && --depth == 0) return at;
    }
    return end;
}

char *kernel_identifier(const char *name)
{
    const char *end = opening_before(name, opening_before(name, name + strlen(name), '(', ')'), '<', '>');
    const char *start = end;
    while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_')) start--;
    return xformat("%.*s", (int)(end - start), start);
}

/* A vector such as float4 is given as a buffer of its elements. */
const char *type_of_word(Token word, bool is_unsigned)
{
    static const struct {
        const char *word, *type, *unsigned_type;
    } TYPES[] = {
        {"float", "f32", NULL},
        {"double", "f64", NULL},
        {"__half", "f16", NULL},
        {"half", "f16", NULL},
        {"__nv_bfloat16", "bf16", NULL},
        {"char", "i8", "u8"},
        {"short", "i16", "u16"},
        {"int", "i32", "u32"},
        {"long", "i64", "u64"},
        {"longlong", "i64", NULL},
        {"uchar", "u8", NULL},
        {"ushort", "u16", NULL},
        {"uint", "u32", NULL},
        {"ulonglong", "u64", NULL},
        {"int8_t", "i8", NULL},
        {"int16_t", "i16", NULL},
        {"int32_t", "i32", NULL},
        {"int64_t", "i64", NULL},
        {"uint8_t", "u8", NULL},
        {"uint16_t", "u16", NULL},
        {"uint32_t", "u32", NULL},
        {"uint64_t", "u64", NULL},
        {"bool", "u8", NULL},
        {"size_t", "u64", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        size_t length = strlen(TYPES[i].word);
        bool is_vector = word.length == length + 1 && strchr("234", word.text[length]);
        if ((word.length == length || is_vector) && starts_with(word.text, TYPES[i].word))
            return is_unsigned && TYPES[i].unsigned_type ? TYPES[i].unsigned_type : TYPES[i].type;
    }
    return NULL;
}

static void set_type(KernelParameter *parameter)
{
    const char *type = NULL;
    bool is_unsigned = false, is_plain = true;
    unsigned stars = 0;
    for (Token token = token_at(parameter->declared); token.length; token = token_next(token)) {
        is_unsigned |= token_is(token, "unsigned");
        is_plain &= !strchr("<(", *token.text);
        if (is_plain && parameter->size == TENSOR_MAP_BYTES && starts_with(token.text, "CUtensorMap"))
            parameter->object = OBJECT_TENSOR_MAP;
        stars += is_plain && strchr("*[", *token.text);
        if (!type) type = type_of_word(token, is_unsigned);
    }
    if (!type && is_unsigned) type = "u32";
    const char *last_star = strrchr(parameter->declared, '*');
    parameter->is_pointer &= !(parameter->is_guessed_pointer && type && is_plain);
    parameter->is_pointer |=
        parameter->size == sizeof(uint64_t) && (stars || (last_star && !strpbrk(last_star, ">)")));
    bool fits =
        type && (parameter->is_pointer ? stars == 1
                                       : parameter->size * 8 == strtoul(strpbrk(type, "1368"), NULL, 10));
    if (fits && is_plain)
        parameter->type = type;
    else if (parameter->is_pointer || (type && is_plain))
        parameter->type = NULL;
}

/* Adds each parameter's text, with single spaces in place of comments and line breaks. */
static void split_parameters(const char *list, Buffer *texts, uint32_t *count)
{
    long depth = 0;
    Token last = token_at(list), end = token_closing(last);
    for (Token token = token_next(last); token.text < end.text; last = token, token = token_next(token)) {
        depth += (strchr("(<[{", *token.text) != NULL) - (strchr(")>]}", *token.text) != NULL);
        bool starts = !texts->size || !texts->data[texts->size - 1];
        *count += starts;
        if (!depth && token_is(token, ",")) {
            buffer_add(texts, "", 1);
            continue;
        }
        if (!starts && token.text > last.text + last.length) buffer_puts(texts, " ");
        buffer_add(texts, token.text, token.length);
    }
}

void kernel_declare_parameters(Kernel *kernel, const char *list, Arena *arena)
{
    Buffer texts = {0};
    uint32_t count = 0;
    split_parameters(list, &texts, &count);
    const char *text = buffer_text(&texts);
    for (uint32_t i = 0; count == kernel->parameter_count && i < count; i++, text += strlen(text) + 1) {
        kernel->parameters[i].declared = arena_strdup(arena, text);
        set_type(&kernel->parameters[i]);
    }
    buffer_free(&texts);
}

void kernel_demangle(Kernel *kernel, Arena *arena)
{
    char *name = demangle(kernel->symbol);
    kernel->name = arena_strdup(arena, name);
    const char *list = opening_before(name, name + strlen(name), '(', ')');
    if (*list) kernel_declare_parameters(kernel, list, arena);
    free(name);
}

/* 0 for a struct, a vector and anything else whose size its name does not tell. */
static uint32_t declared_size(const char *declared)
{
    const char *last_star = strrchr(declared, '*');
    if (last_star && (!strpbrk(last_star, ">)") || starts_with(last_star - 1, "(*)")))
        return sizeof(uint64_t);
    const char *type = NULL;
    for (Token token = token_at(declared); token.length; token = token_next(token)) {
        if (token_is(token, "unsigned") || token_is(token, "signed") || token_is(token, "const")) continue;
        type = type_of_word(token, false);
        if (!type || (isdigit((unsigned char)token.text[token.length - 1]) && *type != 'b')) return 0;
    }
    return type ? strtoul(strpbrk(type, "1368"), NULL, 10) / 8 : 0;
}

void kernel_infer_parameters(Kernel *kernel, Arena *arena)
{
    const char *name = kernel->name, *list = opening_before(name, name + strlen(name), '(', ')');
    Buffer texts = {0};
    uint32_t count = 0;
    if (*list) split_parameters(list, &texts, &count);
    kernel->parameter_count = count = count <= MAX_PARAMETERS ? count : 0;
    kernel->parameters = ARENA_NEW(arena, KernelParameter, count);
    const char *text = buffer_text(&texts);
    for (uint32_t i = 0; i < count; i++, text += strlen(text) + 1)
        kernel->parameters[i].size = *text == '*' ? 0 : declared_size(text);
    if (count) kernel_declare_parameters(kernel, list, arena);
    buffer_free(&texts);
}

static const char AN_INTEGER[] = "an integer", A_REAL[] = "a real", A_POINTER[] = "a pointer";

/* NULL when it is none of the three, or is zero, which is all of them. */
static const char *sort_of_argument(const Argument *argument)
{
    if (argument->object_count) return NULL;
    if (argument->pointer_count) return argument->is_struct ? NULL : A_POINTER;
    for (uint32_t i = 0; argument->is_number && i < argument->size; i++)
        if (argument->bytes[i]) return element_is_real(argument->type) ? A_REAL : AN_INTEGER;
    return NULL;
}

static const char *sort_of_parameter(const KernelParameter *parameter)
{
    if (parameter->is_pointer) return A_POINTER;
    if (!parameter->type || parameter->is_unused) return NULL;
    return strchr("iu", *parameter->type) ? AN_INTEGER : A_REAL;
}

/* The elements of a file of data, if a pointer declared for others gets it. Bytes stand for anything, and
 * 16-bit integers for the halves that NumPy lacks. */
static const char *misread_elements(const KernelParameter *parameter, const Arguments *arguments,
                                    const Argument *argument)
{
    if (!parameter->declared || !parameter->type || argument->pointer_count != 1) return NULL;
    const Fill *fill = &arguments->buffers.items[argument->pointers[0].buffer].fill;
    size_t given = element_bytes(fill->type),
           wanted = strtoul(strpbrk(parameter->type, "1368"), NULL, 10) / 8;
    if (fill->rule != FILL_FILE || given == 1 || wanted == 1) return NULL;
    bool is_same_kind = element_is_real(fill->type) == !strchr("iu", *parameter->type);
    return given == wanted && (is_same_kind || given == 2) ? NULL : element_name(fill->type);
}

const char *kernel_type_mismatch(const Kernel *kernel, const Arguments *arguments, size_t index, Arena *arena)
{
    if (index >= kernel->parameter_count) return NULL;
    const KernelParameter *parameter = &kernel->parameters[index];
    const Argument *argument = &arguments->parameters.items[index];
    const char *given = sort_of_argument(argument), *wanted = sort_of_parameter(parameter);
    const char *elements =
        given == A_POINTER && wanted == A_POINTER ? misread_elements(parameter, arguments, argument) : NULL;
    if (elements)
        return arena_format(
            arena,
            "argument %zu holds %s data, but the parameter (%s) points to %s, and takes its bits "
            "as they are; convert the data",
            index + 1, elements, parameter->declared, parameter->type);
    /* An address may be passed as an integer, and PTX passes a half as one. */
    bool may_be_meant =
        wanted == AN_INTEGER && (given == A_POINTER || (parameter->size == 2 && !parameter->declared));
    if (!given || !wanted || given == wanted || may_be_meant) return NULL;
    return arena_format(arena,
                        "argument %zu (%s) is %s, but the parameter is %s%s, and takes its bits as they are; "
                        "check the order of the arguments, or write %s:%s",
                        index + 1, argument->text, given, wanted,
                        parameter->declared ? arena_format(arena, " (%s)", parameter->declared) : "",
                        wanted == A_POINTER ? "buf" : parameter->type,
                        wanted == A_POINTER ? "TYPE:COUNT" : "VALUE");
}
