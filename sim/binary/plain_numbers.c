/* Gives `--arg 100` the type of its parameter. */
#include <ctype.h>

#include "base/text.h"
#include "binary/kernel.h"

static bool is_plain_number(const char *text)
{
    text += strspn(text, " +-");
    return !strpbrk(text, ":=") &&
           (isdigit((unsigned char)*text) || *text == '.' || strcmp(text, "inf") == 0);
}

/* Where the input states only a size, the spelling tells a real from an integer. NULL if no number fits. */
static const char *type_for(const KernelParameter *parameter, const char *number)
{
    static const char *const INTEGERS[] = {[1] = "i8", [2] = "i16", [4] = "i32", [8] = "i64"};
    static const char *const REALS[] = {[2] = "f16", [4] = "f32", [8] = "f64"};
    if (parameter->is_pointer) return "u64";
    if (parameter->type) return parameter->type;
    if (parameter->size >= COUNT_OF(INTEGERS)) return NULL;
    bool is_real = !strpbrk(number, "xX") && (strpbrk(number, ".eE") || strstr(number, "inf"));
    return (is_real ? REALS : INTEGERS)[parameter->size];
}

LaunchFlags kernel_type_numbers(const Kernel *kernel, LaunchFlags flags, Arena *arena)
{
    const char **texts = arena_copy(arena, flags.arguments.items, flags.arguments.count, sizeof *texts);
    for (size_t i = 0, position = 0; i < flags.arguments.count && position < kernel->parameter_count; i++) {
        if (texts[i][strcspn(texts[i], "=:")] == '=') continue;
        const KernelParameter *parameter = &kernel->parameters[position++];
        const char *type = is_plain_number(texts[i]) ? type_for(parameter, texts[i]) : NULL;
        if (type) texts[i] = arena_format(arena, "%s:%s", type, texts[i]);
    }
    flags.arguments.items = texts;
    return flags;
}
