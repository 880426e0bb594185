/* Lists the kernels of an input, with what their default builds take. */
#include <string.h>

#include "base/names.h"
#include "binary/kernel.h"
#include "study/pipeline.h"

enum { MOST_SEARCHED_BYTES = 32 << 20 }; /* the source is searched once for each kernel */

static InventoryItem traced_item(const char *symbol, Resources resources, Arena *arena)
{
    char *name = demangle(symbol);
    InventoryItem item = {.symbol = arena_strdup(arena, symbol),
                          .name = arena_strdup(arena, name),
                          .resources = resources,
                          .is_allocated = true};
    free(name);
    return item;
}

static bool list_traces(Inventory *inventory, const InputFile *input, Diag *diag)
{
    KernelList list = {0};
    bool ok = kernel_list_read(input, &list, diag);
    for (size_t i = 0; ok && i < list.kernels.count; i++) {
        const ListedKernel *listed = &list.kernels.items[i];
        InventoryItem item = traced_item(listed->name, listed->resources, &inventory->arena);
        item.file = arena_strdup(&inventory->arena, listed->file);
        VEC_PUSH(&inventory->items, item);
    }
    kernel_list_free(&list);
    return ok;
}

static bool list_trace(Inventory *inventory, const InputFile *input, TraceFormat format, Diag *diag)
{
    TraceFile *file = trace_open(input, format, NULL, diag);
    if (!file) return false;
    InventoryItem item = traced_item(file->program.name, file->program.resources, &inventory->arena);
    item.arch = file->program.arch;
    item.is_allocated = file->program.has_physical_registers;
    VEC_PUSH(&inventory->items, item);
    trace_file_free(file);
    return true;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const InventoryItem *)left)->name, ((const InventoryItem *)right)->name);
}

static bool list_compiled(Inventory *inventory, const Module *module, Diag *diag)
{
    size_t count;
    const Kernel *kernels = module_kernels(module, &count);
    Resources *resources = ARENA_NEW(&inventory->arena, Resources, count);
    if (!module_resources(module, resources, diag)) return false;
    Buffer source = module_own_source(module);
    if (count * source.size > MOST_SEARCHED_BYTES) buffer_free(&source);
    for (size_t i = 0; i < count; i++) {
        const Kernel *kernel = module_describe_kernel(module, &kernels[i], source.data, &inventory->arena);
        VEC_PUSH(&inventory->items, (InventoryItem){kernel->symbol, kernel->name, kernel->arch, resources[i],
                                                    true, kernel, NULL});
    }
    buffer_free(&source);
    qsort(inventory->items.items, count, sizeof *inventory->items.items, by_name);
    return true;
}

static bool list_module(Inventory *inventory, const Request *request, InputKind kind, const char **wanted,
                        Diag *diag)
{
    Cache *cache = request->no_cache ? NULL : cache_open_default();
    Module *module = request_open_module(request, kind, cache, diag);
    bool ok = module && list_compiled(inventory, module, diag);
    if (ok && *wanted) *wanted = arena_strdup(&inventory->arena, module_kernel_spelling(module, *wanted));
    module_close(module);
    cache_close(cache);
    return ok;
}

/* Fills in the items from `first` on that are of that group's code. Code that cannot be read leaves dashes.
 */
static void describe_recorded(Inventory *inventory, const LaunchGroup **groups, size_t first,
                              const Request *request, Cache *cache)
{
    Diag unread = {0};
    const char *code = groups[first]->code;
    Module *module = recorded_open_module(request->file.name, groups[first], *request, cache, &unread);
    size_t count = 0;
    const Kernel *kernels = module ? module_kernels(module, &count) : NULL;
    Resources *resources = ARENA_NEW(&inventory->arena, Resources, count);
    if (module && !module_resources(module, resources, &unread)) count = 0;
    for (size_t i = first; i < inventory->items.count; i++) {
        if (!groups[i] || strcmp(groups[i]->code, code) != 0) continue;
        groups[i] = NULL;
        InventoryItem *item = &inventory->items.items[i];
        for (size_t k = 0; k < count; k++) {
            if (strcmp(kernels[k].symbol, item->symbol) != 0) continue;
            item->kernel = module_describe_kernel(module, &kernels[k], NULL, &inventory->arena);
            item->arch = kernels[k].arch;
            item->resources = resources[k];
            item->is_allocated = true;
        }
    }
    module_close(module);
    diag_free(&unread);
}

/* Only the kernels that were launched. */
static bool list_recorded(Inventory *inventory, const Request *request, Diag *diag)
{
    ProgramRecording recording = {0};
    NameTable seen = {0};
    VEC(const LaunchGroup *) groups = {0}; /* of each item */
    bool ok =
        recording_read(request->file.name, &recording, diag) && recording_check_launches(&recording, diag);
    for (size_t i = 0; ok && i < recording.groups.count; i++) {
        const LaunchGroup *group = &recording.groups.items[i];
        const char *key = arena_format(&recording.arena, "%s %s", group->code, group->symbol);
        if (name_find(&seen, key, strlen(key)) != NAME_ABSENT) continue;
        name_add(&seen, key);
        InventoryItem item = traced_item(group->symbol, (Resources){0}, &inventory->arena);
        item.is_allocated = false;
        VEC_PUSH(&inventory->items, item);
        VEC_PUSH(&groups, group);
    }
    Cache *cache = request->no_cache ? NULL : cache_open_default();
    for (size_t i = 0; i < groups.count; i++)
        if (groups.items[i]) describe_recorded(inventory, groups.items, i, request, cache);
    cache_close(cache);
    VEC_FREE(&groups);
    name_table_free(&seen);
    recording_free(&recording);
    return ok;
}

static bool keep_matching(Inventory *inventory, const char *text, const char *path, Diag *diag)
{
    size_t kept = 0;
    for (size_t i = 0; i < inventory->items.count; i++) {
        InventoryItem item = inventory->items.items[i];
        if (kernel_matches(&(Kernel){.symbol = item.symbol, .name = item.name}, text))
            inventory->items.items[kept++] = item;
    }
    inventory->items.count = kept;
    return kept || diag_fail(diag, "no kernel of %s has '%s' in its name; leave out --kernel to list them",
                             path, text);
}

/* A compiler may spell `wanted` its own way. */
static bool list_input(Inventory *inventory, const Request *request, const char **wanted, Diag *diag)
{
    if (input_is_recording(&request->file)) return list_recorded(inventory, request, diag);
    InputKind kind;
    if (!request_identify(request, &kind, diag)) return false;
    TraceFormat format = input_trace_format(kind);
    return format == TRACE_FORMAT_NONE            ? list_module(inventory, request, kind, wanted, diag)
           : format == TRACE_FORMAT_ACCELSIM_LIST ? list_traces(inventory, &request->file, diag)
                                                  : list_trace(inventory, &request->file, format, diag);
}

bool inventory_take(const Request *request, Inventory *inventory, Diag *diag)
{
    const char *wanted = request->launch.kernel;
    bool ok = list_input(inventory, request, &wanted, diag);
    return ok && (!wanted || keep_matching(inventory, wanted, request->file.name, diag));
}
