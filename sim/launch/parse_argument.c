/* Reads the text of an `--arg`.
 *
 *   argument := [ VARIABLE "=" ] ( value | [ "buf:" ] "struct:" field { "," field } )
 *   value    := TYPE ":" NUMBER
 *             | "buf:" TYPE ":" COUNT [ ":offset=" BYTES ] [ ":" fill ]   a pointer to a buffer
 *             | "alias:" POSITION [ ":offset=" BYTES ]  a pointer to an earlier argument's buffer
 *             | "array:" TYPE ":" COUNT [ ":" fill ]    the elements themselves
 *             | "tmap:" TYPE ":" sides ":" sides { ":" option } [ ":" fill ]
 *             | "tex:" TYPE [ "x" CHANNELS ] ":" sides [ ":linear" ] [ ":" fill ]
 *             | "surf:" TYPE [ "x" CHANNELS ] ":" sides [ ":" fill ]
 *   sides    := NUMBER { "x" NUMBER }                   the innermost first
 *   option   := "swizzle=" BYTES | "oob=nan" | "strides=" sides
 *   field    := value | "pad:" BYTES                    laid out as C does; write nested structs flat
 *   fill     := "zeros" | "iota" | "rand" | "rand=" LO ".." HI | "file=" PATH
 *   TYPE     := i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64
 *
 * With VARIABLE it is the initial value of a __constant__ or __device__ variable, not a parameter. */
#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/minifloat.h"
#include "base/words.h"
#include "launch/arguments.h"

static const char *const FILL_NAMES[] = {"zeros", "iota", "rand", "file"};

typedef struct {
    Arguments *arguments; /* keeps the files that are mapped */
    const char *folder;
    VEC(ArgumentField) fields;
    Diag *diag;
} ArgumentParser;

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1])) text[--length] = '\0';
    return text;
}

/* Cuts the text up to the next separator off `*rest`, which is NULL after the last word. */
static char *next_word(ArgumentParser *parser, char **rest, const char *separator)
{
    return *rest ? trim(strsep(rest, separator)) : arena_strdup(&parser->arguments->arena, "");
}

static bool parse_keyword(const char *word, const char *const *names, size_t count, const char *what,
                          unsigned *index, Diag *diag)
{
    for (*index = 0; *index < count; ++*index)
        if (strcasecmp(word, names[*index]) == 0) return true;
    Buffer list = {0};
    for (size_t i = 0; i < count; i++) buffer_printf(&list, "%s%s", i ? ", " : "", names[i]);
    const char *nearest = nearest_word(word, names, count);
    if (nearest) buffer_printf(&list, " (did you mean %s?)", nearest);
    diag_record(diag, STATUS_BAD_INPUT, NULL, "'%s' is not a %s: use one of %s", word, what, list.data);
    buffer_free(&list);
    return false;
}

static bool parse_type(const char *word, ElementType *type, Diag *diag)
{
    static const char *const ALIASES[][2] = {
        {"int8", "i8"},       {"uint8", "u8"},   {"bool", "u8"},   {"int16", "i16"},   {"short", "i16"},
        {"uint16", "u16"},    {"int32", "i32"},  {"int", "i32"},   {"s32", "i32"},     {"uint32", "u32"},
        {"unsigned", "u32"},  {"uint", "u32"},   {"int64", "i64"}, {"long", "i64"},    {"s64", "i64"},
        {"uint64", "u64"},    {"size", "u64"},   {"half", "f16"},  {"fp16", "f16"},    {"float16", "f16"},
        {"bfloat16", "bf16"}, {"float", "f32"},  {"fp32", "f32"},  {"float32", "f32"}, {"double", "f64"},
        {"fp64", "f64"},      {"float64", "f64"}};
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++) {
        size_t length = strlen(ALIASES[i][0]);
        if (strncasecmp(word, ALIASES[i][0], length) == 0 &&
            (!word[length] || strcmp(word + length, "_t") == 0))
            word = ALIASES[i][1];
    }
    unsigned index;
    if (!parse_keyword(word, ELEMENT_NAMES, ELEMENT_TYPE_COUNT, "type", &index, diag)) return false;
    *type = index;
    return true;
}

static bool is_signed(ElementType type)
{
    return ELEMENT_NAMES[type][0] == 'i';
}

/* `excess` lets the end of a range lie just past the type's largest value. */
static bool parse_whole(const char *text, ElementType type, int excess, uint64_t *bits, Diag *diag)
{
    if (type == ELEMENT_U64 && isdigit((unsigned char)*text)) {
        if (parse_unsigned(text, bits)) return true;
        return diag_fail(diag, "'%s' is not a whole number from 0 to %" PRIu64, text, UINT64_MAX);
    }
    unsigned value_bits = 8 * element_bytes(type) - is_signed(type);
    int64_t max = value_bits >= 63 ? INT64_MAX : (int64_t)(1ULL << value_bits) - 1, value;
    int64_t min = is_signed(type) ? -max - 1 : 0;
    if (!parse_integer(text, min, max == INT64_MAX ? max : max + excess, "the value", NULL, &value, diag))
        return false;
    *bits = (uint64_t)value;
    return true;
}

static bool parse_fraction(const char *text, ElementType type, double *value, Diag *diag)
{
    double largest = type == ELEMENT_F16 ? 65504 : type == ELEMENT_F64 ? DBL_MAX : 0x1.ffffffp127;
    return parse_real(text, -largest, largest, "the value", NULL, value, diag);
}

static bool parse_number(const char *text, ElementType type, uint64_t *bits, Diag *diag)
{
    if (strcasecmp(text, "true") == 0) text = "1";
    if (strcasecmp(text, "false") == 0) text = "0";
    if (!element_is_real(type)) return parse_whole(text, type, 0, bits, diag);
    double value = *text == '-' ? -INFINITY : INFINITY;
    if (strcasecmp(text + (*text == '-'), "inf") != 0 && !parse_fraction(text, type, &value, diag))
        return false;
    Format format = type == ELEMENT_F16 ? FORMAT_F16 : type == ELEMENT_BF16 ? FORMAT_BF16 : FORMAT_F32;
    *bits = type == ELEMENT_F64 ? element_from_real(type, value)
                                : minifloat_encode(format, value, TO_NEAREST, false);
    return true;
}

/* range := LO ".." HI */
static bool parse_range(char *text, Fill *fill, Diag *diag)
{
    char *dots = strstr(text, "..");
    if (!dots || dots[2] == '.') return diag_fail(diag, "write the range as rand=LO..HI");
    *dots = '\0';
    const char *low = trim(text), *high = trim(dots + 2);
    bool ordered;
    if (element_is_real(fill->type)) {
        if (!parse_fraction(low, fill->type, &fill->low, diag) ||
            !parse_fraction(high, fill->type, &fill->high, diag))
            return false;
        if (isinf(fill->high - fill->low)) return diag_fail(diag, "the range %s..%s is too wide", low, high);
        ordered = fill->low < fill->high;
    } else {
        uint64_t end;
        if (!parse_whole(low, fill->type, 0, &fill->first, diag) ||
            !parse_whole(high, fill->type, 1, &end, diag))
            return false;
        ordered = is_signed(fill->type) ? (int64_t)fill->first < (int64_t)end : fill->first < end;
        fill->span = end - fill->first;
    }
    return ordered ||
           diag_fail(diag, "the range %s..%s is empty: HI is excluded and must exceed LO", low, high);
}

static bool read_contents(ArgumentParser *parser, const char *path, ArgumentField *field)
{
    if (!path || !*path) return diag_fail(parser->diag, "name the file, as in file=data.npy");
    /* No shell expands a tilde in the middle of a word. */
    const char *home = getenv("HOME");
    if (home && strncmp(path, "~/", 2) == 0)
        path = arena_format(&parser->arguments->arena, "%s%s", home, path + 1);
    if (parser->folder && *path != '/')
        path = arena_format(&parser->arguments->arena, "%s/%s", parser->folder, path);
    MappedFile file;
    if (!data_file_open(path, &file, parser->diag)) return false;
    VEC_PUSH(&parser->arguments->files, file);
    return data_file_elements(&file, path, field->fill.type, field->count, &field->fill.contents,
                              parser->diag);
}

/* fill := "zeros" | "iota" | "rand" | "rand=" range | "file=" PATH */
static bool parse_fill(ArgumentParser *parser, char *rest, ArgumentField *field)
{
    unsigned rule;
    const char *word = next_word(parser, &rest, "=");
    if (!parse_keyword(word, FILL_NAMES, COUNT_OF(FILL_NAMES), "fill", &rule, parser->diag)) return false;
    field->fill.rule = rule;
    field->fill.is_chosen = true;
    if (rule == FILL_FILE) return read_contents(parser, rest, field);
    if (!rest) return true;
    if (rule == FILL_RANDOM) return parse_range(rest, &field->fill, parser->diag);
    return diag_fail(parser->diag, "%s takes no value", word);
}

/* Cuts the next word off `*rest` if it is `option`, or starts with an `option` that ends in '='. Gives what
 * follows that in the word, or NULL. */
static char *take_option(ArgumentParser *parser, char **rest, const char *option)
{
    if (!*rest) return NULL;
    *rest = trim(*rest);
    size_t length = strlen(option);
    bool is_next = strncasecmp(*rest, option, length) == 0 &&
                   (option[length - 1] == '=' || strchr(": \t", (*rest)[length]));
    return is_next ? next_word(parser, rest, ":") + length : NULL;
}

static bool parse_inset(ArgumentParser *parser, char **rest, ArgumentField *field)
{
    const char *text = take_option(parser, rest, "offset=");
    int64_t bytes = 0;
    bool parsed = !text || parse_integer(text, 0, MAX_BUFFER_BYTES, "the offset", NULL, &bytes, parser->diag);
    field->inset = (uint64_t)bytes;
    return parsed;
}

/* alias := POSITION [ ":offset=" BYTES ] */
static bool parse_alias(ArgumentParser *parser, char *rest, ArgumentField *field)
{
    int64_t position;
    if (!parse_integer(next_word(parser, &rest, ":"), 1, INT32_MAX, "the argument's position", NULL,
                       &position, parser->diag))
        return false;
    *field = (ArgumentField){.kind = FIELD_ALIAS, .count = (uint64_t)position};
    return parse_inset(parser, &rest, field) &&
           (!rest || diag_fail(parser->diag, "write alias:POSITION or alias:POSITION:offset=BYTES"));
}

/* elements := TYPE ":" COUNT [ ":offset=" BYTES ] [ ":" fill ] */
static bool parse_elements(ArgumentParser *parser, char *rest, FieldKind kind, ArgumentField *field)
{
    *field = (ArgumentField){.kind = kind, .fill = {.rule = FILL_RANDOM, .high = 1}};
    int64_t count;
    if (!parse_type(next_word(parser, &rest, ":"), &field->fill.type, parser->diag)) return false;
    const char *typed = next_word(parser, &rest, ":");
    if (!parse_integer(typed, 1, (int64_t)field_count_limit(field), "the element count", NULL, &count,
                       parser->diag))
        return false;
    int64_t width = element_bytes(field->fill.type);
    if (width > 1 && strpbrk(typed, "KkMmGg") && strpbrk(typed, "Bb") && !strpbrk(typed, "Xx"))
        return diag_fail(parser->diag, "the count is of elements, not bytes: for %s, write %" PRId64, typed,
                         (count + width - 1) / width);
    field->count = (uint64_t)count;
    if (kind == FIELD_BUFFER && !parse_inset(parser, &rest, field)) return false;
    return !rest || parse_fill(parser, rest, field);
}

/* Gives how many there are, or 0 on failure. */
static unsigned parse_sides(char *text, unsigned most_sides, int64_t largest, const char *what,
                            int64_t *sides, Diag *diag)
{
    unsigned count = 0;
    for (; text && count < most_sides; count++)
        if (!parse_integer(trim(strsep(&text, "xX")), 1, largest, what, NULL, &sides[count], diag)) return 0;
    if (text) diag_record(diag, STATUS_BAD_INPUT, NULL, "it may have at most %u dimensions", most_sides);
    return text ? 0 : count;
}

/* They count elements, from the second dimension on. */
static bool parse_strides(char *text, TensorMap *map, Diag *diag)
{
    unsigned given = 1;
    for (int64_t stride; text && given < map->rank; given++) {
        if (!parse_integer(trim(strsep(&text, "xX")), 0, MAX_BUFFER_BYTES, "a stride", NULL, &stride, diag))
            return false;
        map->strides[given] = stride * map->strides[0];
    }
    return (!text && given == map->rank) ||
           diag_fail(diag, "give a stride for each dimension but the innermost, which makes %u",
                     map->rank - 1);
}

/* The elements from the tensor's first to its last, with the gaps between its rows. */
static bool count_span(ArgumentField *field, Diag *diag)
{
    const TensorMap *map = &field->map;
    field->count = 1;
    for (unsigned i = 0; i < map->rank; i++) {
        uint64_t reach, limit = field_count_limit(field);
        if (__builtin_mul_overflow(map->extents[i] - 1, map->strides[i] / map->strides[0], &reach) ||
            reach > limit - field->count)
            return diag_fail(diag, "a tensor may have at most %llu bytes", MAX_BUFFER_BYTES);
        field->count += reach;
    }
    return true;
}

static bool parse_map_options(ArgumentParser *parser, char **rest, TensorMap *map)
{
    for (;;) {
        const char *swizzle = take_option(parser, rest, "swizzle=");
        int64_t bytes = map->swizzle_bytes;
        if (swizzle && !parse_integer(swizzle, 0, 128, "the swizzle", NULL, &bytes, parser->diag))
            return false;
        map->swizzle_bytes = bytes;
        char *strides = take_option(parser, rest, "strides=");
        if (strides && !parse_strides(strides, map, parser->diag)) return false;
        if (take_option(parser, rest, "oob=nan"))
            map->fills_nan = true;
        else if (!swizzle && !strides)
            return true;
    }
}

static bool parse_tensor_map(ArgumentParser *parser, char *rest, ArgumentField *field)
{
    *field = (ArgumentField){.kind = FIELD_TENSOR_MAP, .fill = {.rule = FILL_RANDOM, .high = 1}};
    Diag *diag = parser->diag;
    if (!parse_type(next_word(parser, &rest, ":"), &field->fill.type, diag)) return false;
    char *tensor_text = next_word(parser, &rest, ":"), *box_text = next_word(parser, &rest, ":");
    if (!*box_text)
        return diag_fail(diag, "write tmap:TYPE:EXTENTS:BOX, as in tmap:f16:4096x2048:64x128:swizzle=128");
    int64_t extents[MAX_TENSOR_RANK], box[MAX_TENSOR_RANK];
    unsigned rank = parse_sides(tensor_text, MAX_TENSOR_RANK, 1LL << 32, "an extent", extents, diag);
    unsigned box_rank =
        rank ? parse_sides(box_text, MAX_TENSOR_RANK, MAX_BOX_SIDE, "a side of the box", box, diag) : 0;
    if (!box_rank) return false;
    if (box_rank != rank)
        return diag_fail(diag, "the tensor and its box need as many dimensions, not %u and %u", rank,
                         box_rank);
    TensorMap *map = &field->map;
    *map = (TensorMap){.rank = rank, .type = field->fill.type};
    for (unsigned i = 0; i < rank; i++) {
        map->extents[i] = extents[i];
        map->box[i] = box[i];
    }
    tensor_map_make_dense(map);
    return parse_map_options(parser, &rest, map) && count_span(field, diag) &&
           (!rest || parse_fill(parser, rest, field));
}

static bool parse_texture(ArgumentParser *parser, char *rest, bool is_surface, ArgumentField *field)
{
    *field = (ArgumentField){.kind = FIELD_TEXTURE, .fill = {.rule = FILL_RANDOM, .high = 1}};
    Diag *diag = parser->diag;
    char *channel_text = next_word(parser, &rest, ":");
    int64_t channels = 1, sides[AXES] = {1, 1, 1};
    if (!parse_type(next_word(parser, &channel_text, "xX"), &field->fill.type, diag) ||
        (channel_text && !parse_integer(channel_text, 1, 4, "the number of channels", NULL, &channels, diag)))
        return false;
    if (!rest)
        return diag_fail(diag, "give its size too, as in %s:f32:1024x768", is_surface ? "surf" : "tex");
    unsigned rank = parse_sides(next_word(parser, &rest, ":"), AXES, INT32_MAX, "a side", sides, diag);
    field->texture = (Texture){.size = {sides[0], sides[1], sides[2]},
                               .rank = rank,
                               .channels = channels,
                               .type = field->fill.type,
                               .is_filtered = take_option(parser, &rest, "linear") != NULL,
                               .is_surface = is_surface};
    if (!rank || !texture_check(&field->texture, diag)) return false;
    field->count = dim3_count(field->texture.size) * channels;
    return !rest || parse_fill(parser, rest, field);
}

static bool parse_padding(char *text, ArgumentField *field, Diag *diag)
{
    int64_t size;
    if (!parse_integer(trim(text), 1, MAX_VALUE_BYTES, "the padding", NULL, &size, diag)) return false;
    *field = (ArgumentField){.kind = FIELD_PADDING, .count = (uint64_t)size};
    return true;
}

static bool parse_field(ArgumentParser *parser, char *rest)
{
    VEC_PUSH(&parser->fields, (ArgumentField){.kind = FIELD_NUMBER});
    ArgumentField *field = &parser->fields.items[parser->fields.count - 1];
    const char *head = next_word(parser, &rest, ":");
    if (!rest) return diag_fail(parser->diag, "write TYPE:VALUE, as in i32:64, or buf:TYPE:COUNT[:FILL]");
    if (strcasecmp(head, "buf") == 0) return parse_elements(parser, rest, FIELD_BUFFER, field);
    if (strcasecmp(head, "alias") == 0) return parse_alias(parser, rest, field);
    if (strcasecmp(head, "array") == 0) return parse_elements(parser, rest, FIELD_ARRAY, field);
    if (strcasecmp(head, "tmap") == 0) return parse_tensor_map(parser, rest, field);
    if (strcasecmp(head, "tex") == 0) return parse_texture(parser, rest, false, field);
    if (strcasecmp(head, "surf") == 0) return parse_texture(parser, rest, true, field);
    if (strcasecmp(head, "pad") == 0) return parse_padding(rest, field, parser->diag);
    return parse_type(head, &field->fill.type, parser->diag) &&
           parse_number(trim(rest), field->fill.type, &field->bits, parser->diag);
}

static bool parse_struct(ArgumentParser *parser, char *rest)
{
    while (rest) {
        if (parse_field(parser, strsep(&rest, ","))) continue;
        diag_add_context(parser->diag, "field %zu", parser->fields.count);
        return false;
    }
    return true;
}

static bool parse_argument(ArgumentParser *parser, char *text, ArgumentValue *value)
{
    if (text[strcspn(text, ":=")] == '=') value->variable = next_word(parser, &text, "=");
    text = trim(text);
    value->is_in_buffer = strncasecmp(text, "buf:struct:", strlen("buf:struct:")) == 0;
    if (value->is_in_buffer) text += strlen("buf:");
    value->is_struct = strncasecmp(text, "struct:", strlen("struct:")) == 0;
    bool parsed =
        value->is_struct ? parse_struct(parser, text + strlen("struct:")) : parse_field(parser, text);
    value->fields = parser->fields.items;
    value->field_count = parser->fields.count;
    return parsed;
}

bool arguments_add(Arguments *arguments, const char *text, const char *folder, const Place *place, Diag *diag)
{
    Diag problem = {0};
    ArgumentParser parser = {.arguments = arguments, .folder = folder, .diag = &problem};
    ArgumentValue value = {.text = text};
    bool added = parse_argument(&parser, arena_strdup(&arguments->arena, text), &value) &&
                 arguments_add_value(arguments, &value, &problem);
    if (!added) diag_record(diag, STATUS_BAD_INPUT, place, "--arg %.200s: %s", text, diag_message(&problem));
    diag_copy_warnings(diag, &problem);
    VEC_FREE(&parser.fields);
    diag_free(&problem);
    return added;
}
