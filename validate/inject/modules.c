/* CUPTI gives each cubin that is loaded, but not the module that it becomes. So a function's cubin is the one
 * that was loaded together with its module, or else the newest that has a kernel of its name and registers.
 */
#include <pthread.h>

#include "base/text.h"
#include "binary/binary.h"
#include "validate/inject/inject.h"

enum { VARIABLE_BANK = 3 };

typedef struct {
    uint32_t id;
    uint64_t load; /* the number of the call that loaded it, or 0 */
    bool is_dropped, is_read;
    Buffer bytes;
    Image image;
} LoadedCubin;

/* What the program handed to the driver. */
typedef struct {
    const void *bytes;
    Buffer copy;
    uint64_t load;
    LoadedCubin *own_cubin; /* if it is one */
    bool has_stored_ptx;
    Digest ptx;
} GivenImage;

static pthread_mutex_t cubins_turn = PTHREAD_MUTEX_INITIALIZER;
static VEC(LoadedCubin *) cubins;
static _Thread_local uint64_t current_load;
static uint64_t load_count;
static Map images;    /* to a GivenImage, by owner */
static Map libraries; /* by a module, function or kernel that came from one */
static Map functions; /* to a KnownFunction, by handle and context */
static Arena function_arena;

void *pointer_at(const Map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    void *pointer = NULL;
    if (value) memcpy(&pointer, value, sizeof pointer);
    return pointer;
}

static LoadedCubin *cubin_new(const void *bytes, size_t size)
{
    LoadedCubin *cubin = xcalloc(1, sizeof *cubin);
    buffer_add(&cubin->bytes, bytes, size);
    return cubin;
}

static void cubin_free(LoadedCubin *cubin)
{
    if (!cubin) return;
    buffer_free(&cubin->bytes);
    image_free(&cubin->image);
    free(cubin);
}

void modules_add_cubin(uint32_t id, const void *bytes, size_t size)
{
    if (!bytes || !cubin_recognise(bytes, size)) return;
    LoadedCubin *cubin = cubin_new(bytes, size);
    cubin->id = id;
    cubin->load = current_load;
    pthread_mutex_lock(&cubins_turn);
    VEC_PUSH(&cubins, cubin);
    pthread_mutex_unlock(&cubins_turn);
}

/* It is freed later, as another thread may be reading it. */
void modules_drop_cubin(uint32_t id)
{
    pthread_mutex_lock(&cubins_turn);
    for (size_t i = 0; i < cubins.count; i++) cubins.items[i]->is_dropped |= cubins.items[i]->id == id;
    pthread_mutex_unlock(&cubins_turn);
}

void modules_begin_load(void)
{
    current_load = ++load_count;
}

void modules_end_load(const void *owner, const void *bytes, bool is_lasting)
{
    if (bytes) {
        GivenImage *image = xcalloc(1, sizeof *image);
        image->load = current_load;
        image->bytes = image_unwrap(bytes, &is_lasting);
        if (!is_lasting) {
            buffer_add(&image->copy, image->bytes, image_size(image->bytes));
            image->bytes = image->copy.data;
        }
        *map_slot(&images, (uintptr_t)owner) = (uintptr_t)image;
    }
    current_load = 0;
}

void modules_unload(const void *owner)
{
    GivenImage *image = owner ? pointer_at(&images, (uintptr_t)owner) : NULL;
    if (image) {
        *map_slot(&images, (uintptr_t)owner) = 0;
        buffer_free(&image->copy);
        cubin_free(image->own_cubin);
        free(image);
    }
    map_free(&functions);
    arena_free(&function_arena);
    pthread_mutex_lock(&cubins_turn);
    size_t kept = 0;
    for (size_t i = 0; i < cubins.count; i++)
        if (cubins.items[i]->is_dropped)
            cubin_free(cubins.items[i]);
        else
            cubins.items[kept++] = cubins.items[i];
    cubins.count = kept;
    pthread_mutex_unlock(&cubins_turn);
}

/* NULL unless the cubin defines it. */
static const Symbol *kernel_in(LoadedCubin *cubin, const char *name)
{
    if (!cubin->is_read && !memmem(cubin->bytes.data, cubin->bytes.size, name, strlen(name) + 1)) return NULL;
    if (!cubin->is_read) {
        Diag unread = {0}; /* a sweep will say what is wrong with it */
        cubin_read(cubin->bytes.data, cubin->bytes.size, "the module", &cubin->image, &unread);
        diag_free(&unread);
        cubin->is_read = true;
    }
    return image_defined_symbol(&cubin->image, name);
}

/* NULL when CUPTI gave none. */
static LoadedCubin *find_cubin(GivenImage *image, const char *name, int registers)
{
    if (image && cubin_recognise(image->bytes, image_size(image->bytes))) {
        if (!image->own_cubin) image->own_cubin = cubin_new(image->bytes, image_size(image->bytes));
        if (kernel_in(image->own_cubin, name) && !image->own_cubin->image.is_relocatable)
            return image->own_cubin;
    }
    LoadedCubin *best = NULL;
    unsigned best_rank = 0;
    pthread_mutex_lock(&cubins_turn);
    for (size_t i = 0; i < cubins.count; i++) {
        LoadedCubin *cubin = cubins.items[i];
        const Symbol *kernel = cubin->is_dropped ? NULL : kernel_in(cubin, name);
        if (!kernel) continue;
        unsigned rank =
            2 * (image && cubin->load == image->load) + (kernel->registers.value == (uint32_t)registers);
        if (rank < best_rank) continue;
        best = cubin;
        best_rank = rank;
    }
    pthread_mutex_unlock(&cubins_turn);
    return best;
}

/* A launch's handle in all the forms that the driver has for it. Any may be NULL. */
typedef struct {
    CUfunction function;
    CUkernel kernel;
    CUmodule module;
    CUlibrary library;
} FunctionHandles;

/* This loads the kernel, as its launch is about to. */
static FunctionHandles resolve_handle(CUfunction handle)
{
    FunctionHandles found = {.function = handle};
    const char *name;
    size_t offset, size;
    if (cuFuncGetName(&name, handle) == CUDA_SUCCESS &&
        cuFuncGetModule(&found.module, handle) == CUDA_SUCCESS &&
        cuFuncGetParamInfo(handle, 0, &offset, &size) != CUDA_ERROR_INVALID_HANDLE)
        return found;
    found = (FunctionHandles){.kernel = (CUkernel)handle};
    if (cuKernelGetLibrary(&found.library, found.kernel) != CUDA_SUCCESS) found.library = NULL;
    if (cuKernelGetFunction(&found.function, found.kernel) != CUDA_SUCCESS) found.function = NULL;
    if (found.function && cuFuncGetModule(&found.module, found.function) != CUDA_SUCCESS) found.module = NULL;
    return found;
}

void modules_derive(const void *handle, const void *library)
{
    *map_slot(&libraries, (uintptr_t)handle) = (uintptr_t)library;
}

/* NULL when we did not see it loaded. */
static GivenImage *image_of(const FunctionHandles *handles)
{
    const void *owners[] = {handles->library, handles->module,
                            pointer_at(&libraries, (uintptr_t)handles->module),
                            pointer_at(&libraries, (uintptr_t)handles->function)};
    GivenImage *image = NULL;
    for (size_t i = 0; !image && i < COUNT_OF(owners); i++) image = pointer_at(&images, (uintptr_t)owners[i]);
    return image;
}

static void find_parameters(const FunctionHandles *handles, KnownFunction *known)
{
    VEC(struct ParameterPlace) places = {0};
    for (struct ParameterPlace place; places.count < MAX_PARAMETERS; VEC_PUSH(&places, place)) {
        CUresult result =
            handles->function
                ? cuFuncGetParamInfo(handles->function, places.count, &place.offset, &place.size)
                : cuKernelGetParamInfo(handles->kernel, places.count, &place.offset, &place.size);
        if (result != CUDA_SUCCESS) break;
    }
    known->parameters = arena_copy(&function_arena, places.items, places.count, sizeof *places.items);
    known->parameter_count = places.count;
    VEC_FREE(&places);
}

static bool is_variable(const Image *image, const Symbol *symbol)
{
    if (symbol->kind != SYMBOL_OBJECT || symbol->section == NOT_FOUND || !symbol->size) return false;
    const Section *section = &image->sections.items[symbol->section];
    return starts_with(section->name, ".nv.global") || section_bank(section) == VARIABLE_BANK;
}

/* Those that the driver does not know by name are the compiler's own, and the cubin has their values. */
static void find_variables(const FunctionHandles *handles, const Image *image, KnownFunction *known)
{
    VEC(LiveMemory) variables = {0};
    for (const Symbol *symbol = image->symbols.items; symbol < image->symbols.items + image->symbols.count;
         symbol++) {
        CUdeviceptr address;
        size_t size;
        if (is_variable(image, symbol) &&
            ((handles->module &&
              cuModuleGetGlobal(&address, &size, handles->module, symbol->name) == CUDA_SUCCESS) ||
             (handles->library &&
              cuLibraryGetGlobal(&address, &size, handles->library, symbol->name) == CUDA_SUCCESS)))
            VEC_PUSH(&variables,
                     (LiveMemory){address, size, .symbol = arena_strdup(&function_arena, symbol->name)});
    }
    known->variables = arena_copy(&function_arena, variables.items, variables.count, sizeof *variables.items);
    known->variable_count = variables.count;
    VEC_FREE(&variables);
}

/* Leaves `name` alone when the image has no such part. */
static bool store_part(const GivenImage *image, bool wants_ptx, unsigned arch, Recorder *recorder,
                       Digest *name, Diag *diag)
{
    Buffer part = {0};
    image_select(image->bytes, wants_ptx, arch, &part);
    bool stored = !part.size || recorder_add_code(recorder, part.data, part.size, name, diag);
    buffer_free(&part);
    return stored;
}

/* A kernel whose code the driver keeps to itself gets an empty one, so that it is still counted and timed. */
static bool store_code(GivenImage *image, const LoadedCubin *cubin, unsigned arch, Recorder *recorder,
                       KnownFunction *known, Diag *diag)
{
    if (image && !image->has_stored_ptx && !store_part(image, true, arch, recorder, &image->ptx, diag))
        return false;
    if (image) {
        image->has_stored_ptx = true;
        known->code = known->source = image->ptx;
    }
    if (cubin) return recorder_add_code(recorder, cubin->bytes.data, cubin->bytes.size, &known->code, diag);
    if (image && !store_part(image, false, arch, recorder, &known->code, diag)) return false;
    return !digest_equal(known->code, (Digest){0}) || recorder_add_code(recorder, "", 0, &known->code, diag);
}

const KnownFunction *modules_find_function(CUfunction handle, CUcontext context)
{
    uint64_t key = mix64(mix64((uintptr_t)handle) + (uintptr_t)context) >> 1;
    KnownFunction *known = pointer_at(&functions, key);
    if (known) return injected.has_stopped ? NULL : known;
    session_release(); /* loading may wait for the whole GPU */
    FunctionHandles handles = resolve_handle(handle);
    session_take();
    if (!session_is_recording()) return NULL;
    const char *name = NULL;
    int registers = 0;
    if (handles.function) cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, handles.function);
    if (handles.function)
        cuFuncGetName(&name, handles.function);
    else
        cuKernelGetName(&name, handles.kernel);
    known = ARENA_NEW(&function_arena, KnownFunction, 1);
    known->symbol = arena_strdup(&function_arena, name ? name : "unnamed");
    GivenImage *image = image_of(&handles);
    const LoadedCubin *cubin = find_cubin(image, known->symbol, registers);
    find_parameters(&handles, known);
    if (cubin) find_variables(&handles, &cubin->image, known);
    if (!session_goes_on(store_code(image, cubin, injected.arch, injected.recorder, known, &injected.diag)))
        return NULL;
    *map_slot(&functions, key) = (uintptr_t)known;
    return known;
}
