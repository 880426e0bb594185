/* Turns builds into Programs. */
#include <string.h>

#include "base/call.h"
#include "binary/binary.h"
#include "toolchain/application.h"
#include "toolchain/tools/tools.h"
#include "toolchain/unit.h"

/* NULL on failure. */
static const Symbol *find_kernel(const Image *image, const char *symbol, Diag *diag)
{
    const Symbol *kernel = image_defined_symbol(image, symbol);
    if (!kernel) diag_record(diag, STATUS_BAD_INPUT, NULL, "%s has no kernel %.200s", image->file, symbol);
    return kernel;
}

/* Whether the kernel's own bytes say all there is to say of its code. */
static bool stands_alone(const Image *image, const Symbol *kernel)
{
    const Section *code = &image->sections.items[kernel->section];
    if (code->patches.count || !code->size || code->size % INST_BYTES || code->bytes.size != code->size)
        return false;
    for (const Symbol *other = image->symbols.items; other < image->symbols.items + image->symbols.count;
         other++)
        if (other->kind == SYMBOL_FUNCTION && other->section != NOT_FOUND && other->offset == 0) return false;
    return true;
}

/* Of builds for which one nvdisasm will do. */
static bool disassemble_together(const ModuleBuild *builds, size_t count, Diag *diag)
{
    Image *images = xcalloc(count, sizeof *images);
    VEC(CodeRequest) requests = {0};
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const Module *module = builds[i].module;
        Build *build = builds[i].build;
        const Symbol *kernel =
            cubin_read(build->cubin.data, build->cubin.size, module->path, &images[i], diag) &&
                    image_check_arch(&images[i], diag)
                ? find_kernel(&images[i], build->symbol, diag)
                : NULL;
        if (kernel && stands_alone(&images[i], kernel))
            VEC_PUSH(&requests, (CodeRequest){&images[i].sections.items[kernel->section], &build->listing});
        else
            done = kernel &&
                   nvdisasm_cubin(&module->toolkit, &build->cubin, module->path, &build->listing, diag);
    }
    if (done && requests.count)
        done = nvdisasm_sections(&builds->module->toolkit, images[0].arch, requests.items, requests.count,
                                 builds->module->path, diag);
    for (size_t i = 0; !done && i < count; i++) buffer_free(&builds[i].build->listing);
    VEC_FREE(&requests);
    for (size_t i = 0; i < count; i++) image_free(&images[i]);
    free(images);
    return done;
}

/* What one process reads. */
typedef struct {
    VEC(ModuleBuild) builds;
    size_t bytes;
    Diag diag;
} DisassemblyShare;

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool can_share_process(ModuleBuild a, ModuleBuild b)
{
    const Toolkit *one = &a.module->toolkit, *other = &b.module->toolkit;
    return a.build->kernel->arch == b.build->kernel->arch && a.module->arch == b.module->arch &&
           !one->cache == !other->cache && is_same_text(one->folder, other->folder) &&
           is_same_text(one->ptxas, other->ptxas);
}

static void disassemble_share(void *shares, size_t index)
{
    DisassemblyShare *share = (DisassemblyShare *)shares + index;
    disassemble_together(share->builds.items, share->builds.count, &share->diag);
}

bool builds_disassemble(const ModuleBuild *builds, size_t count, unsigned jobs, Diag *diag)
{
    /* A further process pays only with this much to read, which takes several times as long as its start. */
    enum { CUBIN_BYTES_PER_PROCESS = 1 << 23 };
    VEC(DisassemblyShare) shares = {0};
    for (const ModuleBuild *next = builds; next != builds + count; next++) {
        if (!next->build->cubin.size || next->build->listing.size) continue;
        size_t i = 0;
        while (i < shares.count && (shares.items[i].bytes >= CUBIN_BYTES_PER_PROCESS ||
                                    !can_share_process(*shares.items[i].builds.items, *next)))
            i++;
        if (i == shares.count) VEC_PUSH(&shares, (DisassemblyShare){0});
        VEC_PUSH(&shares.items[i].builds, *next);
        shares.items[i].bytes += next->build->cubin.size;
    }
    parallel_for(shares.count, MAX(jobs, 1), disassemble_share, shares.items);
    bool done = true;
    for (size_t i = 0; i < shares.count; i++) {
        done &= shares.items[i].diag.status == STATUS_OK;
        diag_merge(diag, &shares.items[i].diag);
        diag_free(&shares.items[i].diag);
        VEC_FREE(&shares.items[i].builds);
    }
    VEC_FREE(&shares);
    return done;
}

static bool cubin_program(const Buffer *cubin, const char *listing, const char *symbol, const char *file,
                          Program *program, Diag *diag)
{
    *program = (Program){0};
    Image image, text = {0};
    char *listing_name = xformat("nvdisasm's listing of %s", file);
    const Symbol *kernel =
        cubin_read(cubin->data, cubin->size, file, &image, diag) ? find_kernel(&image, symbol, diag) : NULL;
    bool linked = kernel && listing_read(listing, listing_name, image.arch, &text, diag) &&
                  link_program(&image, &text, kernel, program, diag);
    image_free(&text);
    image_free(&image);
    free(listing_name);
    return linked;
}

bool module_program(const Module *module, const Build *build, Program *program, Diag *diag)
{
    *program = (Program){0};
    const TranslationUnit *unit = unit_of(module, build->kernel);
    if (unit->kind == UNIT_LISTING)
        return link_program(&unit->image, &unit->image,
                            &unit->image.symbols.items[origin_of(module, build->kernel).index], program,
                            diag);

    Build own = {.symbol = build->symbol, .cubin = build->cubin};
    bool linked = (build->listing.size || disassemble_together(&(ModuleBuild){module, &own}, 1, diag)) &&
                  cubin_program(&build->cubin, build->listing.size ? build->listing.data : own.listing.data,
                                build->symbol, module->path, program, diag);
    buffer_free(&own.listing);
    if (linked && unit->kind == UNIT_PTX) program->resources = build->resources;
    for (uint32_t i = 0; linked && i < program->file_count; i++)
        program->files[i] = module_real_path(module, program->files[i], &program->arena);
    return linked;
}

bool loaded_code_program(const Toolkit *toolkit, const LoadedCode *code, const Symbol *kernel,
                         Program *program, Diag *diag)
{
    enum { SMALL_CUBIN_BYTES = 1 << 19 }; /* it is read as quickly as nvdisasm starts, and once for all */
    *program = (Program){0};
    const Image *image = &code->image;
    Buffer listing = {0};
    CodeRequest request = {&image->sections.items[kernel->section], &listing};
    bool linked = (code->cubin.size > SMALL_CUBIN_BYTES && stands_alone(image, kernel)
                       ? nvdisasm_sections(toolkit, image->arch, &request, 1, image->file, diag)
                       : nvdisasm_cubin(toolkit, &code->cubin, image->file, &listing, diag)) &&
                  cubin_program(&code->cubin, listing.data, kernel->name, image->file, program, diag);
    buffer_free(&listing);
    return linked;
}
