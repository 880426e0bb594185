#include "binary/image.h"

#include "base/text.h"
#include "base/words.h"

uint32_t image_add_section(Image *image, const char *name, size_t length)
{
    Section section = {.name = arena_strndup(&image->arena, name, length)};
    VEC_PUSH(&image->sections, section);
    return name_add(&image->section_names, section.name);
}

uint32_t image_add_symbol(Image *image, const char *name, size_t length)
{
    Symbol symbol = {.name = arena_strndup(&image->arena, name, length), .section = NOT_FOUND};
    VEC_PUSH(&image->symbols, symbol);
    return name_add(&image->symbol_names, symbol.name);
}

uint32_t image_find_symbol(const Image *image, const char *name, size_t length)
{
    return name_find(&image->symbol_names, name, length);
}

const Symbol *image_defined_symbol(const Image *image, const char *name)
{
    uint32_t index = image_find_symbol(image, name, strlen(name));
    return index != NOT_FOUND && image->symbols.items[index].section != NOT_FOUND
               ? &image->symbols.items[index]
               : NULL;
}

const Section *image_section(const Image *image, const char *prefix, const char *suffix)
{
    char *name = xformat("%s%s", prefix, suffix);
    uint32_t index = name_find(&image->section_names, name, strlen(name));
    free(name);
    return index == NOT_FOUND ? NULL : &image->sections.items[index];
}

uint32_t image_source_file(Image *image, const char *path, size_t length)
{
    uint32_t index = name_find(&image->source_files, path, length);
    if (index != NOT_FOUND) return index;
    return name_add(&image->source_files, arena_strndup(&image->arena, path, length));
}

void image_free(Image *image)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        Section *section = &image->sections.items[i];
        buffer_free(&section->bytes);
        VEC_FREE(&section->patches);
        VEC_FREE(&section->rows);
        VEC_FREE(&section->code);
    }
    VEC_FREE(&image->sections);
    VEC_FREE(&image->symbols);
    name_table_free(&image->section_names);
    name_table_free(&image->symbol_names);
    name_table_free(&image->source_files);
    arena_free(&image->arena);
    *image = (Image){0};
}

bool image_check_arch(const Image *image, Diag *diag)
{
    if (image->arch >= OLDEST_ARCH) return true;
    return diag_fail(diag,
                     "%s holds machine code for sm_%u, whose instructions regsim cannot read: build it for "
                     "sm_%d or later, "
                     "or give the .cu or PTX file",
                     image->file, image->arch, OLDEST_ARCH);
}

bool section_is_code(const Section *section)
{
    return starts_with(section->name, ".text.");
}

uint32_t section_bank(const Section *section)
{
    enum { NUMBERED_BANKS = 32 };
    const char *number = section->name;
    if (!take(&number, ".nv.constant")) return NOT_FOUND;
    if (starts_with(number, ".user")) return 3;
    char *end;
    unsigned long bank = strtoul(number, &end, 10);
    return end > number && bank < NUMBERED_BANKS ? bank : NOT_FOUND;
}

uint64_t section_number(const Section *section, uint64_t offset, unsigned size)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < size && offset < section->bytes.size && i < section->bytes.size - offset; i++)
        number |= (uint64_t)(uint8_t)section->bytes.data[offset + i] << 8 * i;
    return number;
}

InstBits section_inst_bits(const Section *section, uint64_t offset)
{
    return (InstBits){section_number(section, offset, 8), section_number(section, offset + 8, 8)};
}

bool is_from_driver(const char *symbol)
{
    static const char *const NAMES[] = {"vprintf", "malloc", "free", "__assertfail"};
    return words_contain((WordList){NAMES, COUNT_OF(NAMES)}, symbol);
}

bool is_library_source(const char *path)
{
    static const char *const MARKS[] = {"/usr/include/",   "/bin/../",      "/include/crt/",
                                        "-linux/include/", "/lib/clang/",   "/triton/language/",
                                        "/cuda/include/",  "/include/cccl/"};
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        if (strstr(path, MARKS[i])) return true;
    return false;
}
