/* The launch that a user is asked to fill in. */
#include "base/buffer.h"
#include "binary/kernel.h"

/* "VALUE_OF_n", or just "VALUE". */
static void add_blank(const char *kind, const char *name, Buffer *line)
{
    buffer_printf(line, "%s%s%s", kind, name && *name ? "_OF_" : "", name ? name : "");
}

static void add_field(const StructField *field, const char *name, Buffer *line)
{
    if (field->is_pointer)
        buffer_printf(line, "buf:%s:", field->type ? field->type : "TYPE");
    else if (field->count > 4)
        buffer_printf(line, "array:%s:%u:", field->type, field->count);
    else
        buffer_printf(line, "%s:", field->type);
    add_blank(field->is_pointer ? "COUNT" : field->count > 4 ? "FILL" : "VALUE", name, line);
    for (uint32_t i = 1; i < field->count && field->count <= 4; i++) {
        buffer_printf(line, ",%s:", field->type);
        add_blank("VALUE", name, line);
        if (name && *name) buffer_printf(line, "_%u", i);
    }
}

/* Padding is spelt out only where C would not put it by itself. */
static void add_fields(const KernelParameter *parameter, Buffer *line)
{
    const StructFields *fields = &parameter->fields;
    uint32_t reached = 0, alignment = 1;
    buffer_puts(line, parameter->is_pointer ? "buf:struct:" : "struct:");
    for (const StructField *field = fields->items; field < fields->items + fields->count; field++) {
        if (field != fields->items) buffer_puts(line, ",");
        if (ROUND_UP(reached, field->size) != field->offset)
            buffer_printf(line, "pad:%u,", field->offset - reached);
        add_field(field,
                  field->name && *field->name ? field->name
                  : fields->count == 1        ? parameter->name
                                              : NULL,
                  line);
        reached = field->offset + field->size * field->count;
        alignment = MAX(alignment, field->size);
    }
    if (ROUND_UP(reached, alignment) != fields->size) buffer_printf(line, ",pad:%u", fields->size - reached);
}

static bool is_left_null(const KernelParameter *parameter)
{
    return parameter->is_pointer && parameter->is_unused;
}

static void add_argument(const KernelParameter *parameter, Buffer *line)
{
    static const char *const OBJECTS[] = {[OBJECT_TENSOR_MAP] = "tmap:TYPE:EXTENTS:BOX",
                                          [OBJECT_TEXTURE] = "tex:TYPE:SIZE",
                                          [OBJECT_SURFACE] = "surf:TYPE:SIZE"};
    StructField alone = {.count = 1, .type = parameter->type, .is_pointer = parameter->is_pointer};
    if (!alone.type && !alone.is_pointer)
        alone.type = parameter->size == sizeof(uint32_t)                           ? "TYPE32"
                     : parameter->size == sizeof(uint64_t) && !parameter->declared ? "TYPE64"
                                                                                   : NULL;
    buffer_puts(line, " --arg ");
    if (parameter->object)
        buffer_puts(line, OBJECTS[parameter->object]);
    else if (is_left_null(parameter))
        buffer_puts(line, "u64:0");
    else if (parameter->fields.count)
        add_fields(parameter, line);
    else if (alone.type || alone.is_pointer)
        add_field(&alone, parameter->name, line);
    else if (!parameter->size)
        buffer_puts(line, "struct:FIELDS");
    else
        buffer_printf(line, "struct:FIELDS_OF_%u_BYTES", parameter->size);
}

static void add_dimensions(const char *flag, Dim3 dim, const char *placeholder, Buffer *line)
{
    buffer_printf(line, " %s ", flag);
    if (!dim.x)
        buffer_puts(line, placeholder);
    else if (dim.y > 1 || dim.z > 1)
        buffer_printf(line, "%u,%u,%u", dim.x, dim.y, dim.z);
    else
        buffer_printf(line, "%u", dim.x);
}

char *kernel_launch_template(const Kernel *kernel, const char *choice, Launch known)
{
    Buffer line = {0};
    if (!known.cta.x) known.cta = required_cta(kernel);
    if (!known.cta.x) known.cta.x = kernel->bounds.max_threads;
    buffer_puts(&line, "// launch:");
    if (choice) buffer_printf(&line, " --kernel '%s'", choice);
    add_dimensions("--grid", known.grid, "BLOCKS", &line);
    add_dimensions("--block", known.cta, "THREADS", &line);
    if (!kernel->cluster.size.x && (known.cluster.x || kernel->cluster.is_required || kernel->uses_cluster))
        add_dimensions("--cluster", known.cluster, "BLOCKS_IN_A_CLUSTER", &line);
    if (known.dynamic_shared_bytes)
        buffer_printf(&line, " --smem %u", known.dynamic_shared_bytes);
    else if (kernel->uses_dynamic_shared)
        buffer_puts(&line, " --smem BYTES");
    for (uint32_t i = 0; i < kernel->parameter_count; i++) add_argument(&kernel->parameters[i], &line);
    return line.data;
}

/* NULL when nothing about it is a guess. */
static const char *guess_about(const KernelParameter *parameter)
{
    if (parameter->object || is_left_null(parameter)) return NULL;
    if (parameter->fields.count && parameter->fields.is_guessed)
        return "its fields are guessed from the loads of the code, and what it never loads is padding";
    if (parameter->fields.count && parameter->is_pointer)
        return "it is taken to point to one struct, not to an array, which only `regsim record` can give";
    if (parameter->is_guessed_pointer && parameter->is_pointer && !parameter->declared)
        return "it is taken for a pointer because an address is made from it";
    return NULL;
}

WordList kernel_launch_guesses(const Kernel *kernel, Launch known, Arena *arena)
{
    const char **guesses = ARENA_NEW(arena, const char *, kernel->parameter_count + 1);
    size_t count = 0;
    if (!known.cta.x && !required_cta(kernel).x && kernel->bounds.max_threads)
        guesses[count++] =
            "--block: this is the most that its launch bounds allow, and the program may use fewer";
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const char *guess = guess_about(&kernel->parameters[i]);
        if (guess) guesses[count++] = arena_format(arena, "argument %u: %s", i + 1, guess);
    }
    return (WordList){guesses, count};
}
