#include "binary/functions.h"

#include "base/text.h"

uint64_t routines_start(const Image *image, uint32_t section)
{
    uint64_t last_of_users = 0, start = image->sections.items[section].size;
    for (int pass = 0; pass < 2; pass++)
        for (const Symbol *other = image->symbols.items; other < image->symbols.items + image->symbols.count;
             other++) {
            if (other->kind != SYMBOL_FUNCTION || other->section != section) continue;
            if (!strstr(other->name, "$__cuda_"))
                last_of_users = MAX(last_of_users, other->offset);
            else if (pass && other->offset > last_of_users)
                start = MIN(start, other->offset);
        }
    return start;
}

static void mark_listed(const Attributes *attributes, StackAccesses *accesses)
{
    Map listed = {0};
    for (size_t i = 0; i < attributes->spills.count; i++) map_slot(&listed, attributes->spills.items[i]);
    for (size_t i = 0; i < accesses->count; i++)
        accesses->items[i].is_spill = map_find(&listed, accesses->items[i].offset) != NULL;
    map_free(&listed);
}

static uint64_t word_key(const StackAccess *access, uint32_t word, bool with_register)
{
    return (uint64_t)(with_register ? access->reg + word : 0) << 32 | (access->slot / 4 + word);
}

/* Marks the accesses to words that are both stored and loaded; `with_register`, from and to one register. */
static void mark_round_trips(StackAccesses *accesses, bool with_register)
{
    enum { STORED = 1, LOADED = 2 };
    Map words = {0};
    StackAccess *end = accesses->items + accesses->count;
    for (StackAccess *access = accesses->items; access < end; access++)
        for (uint32_t word = 0; access->slot >= 0 && 4 * word < access->bytes; word++)
            *map_slot(&words, word_key(access, word, with_register)) |= access->is_store ? STORED : LOADED;
    for (StackAccess *access = accesses->items; access < end; access++)
        access->is_spill |= access->slot >= 0 && access->bytes >= 4 &&
                            *map_slot(&words, word_key(access, 0, with_register)) == (STORED | LOADED);
    map_free(&words);
}

StackAccesses stack_accesses(const Image *image, const Symbol *function, const Attributes *attributes)
{
    const Section *code = &image->sections.items[function->section];
    StackAccesses accesses = {0};
    unsigned step = encoding_inst_bytes(image->arch);
    for (uint32_t offset = 0; offset + step <= MIN(code->bytes.size, INT32_MAX); offset += step) {
        InstBits bits = section_inst_bits(code, offset);
        unsigned stored = encoding_local_store_bytes(bits, image->arch),
                 loaded = encoding_local_load_bytes(bits, image->arch);
        if (stored || loaded)
            VEC_PUSH(&accesses, (StackAccess){offset, stored + loaded, stored > 0, false, false,
                                              encoding_data_register(bits, image->arch),
                                              encoding_frame_slot(bits, image->arch)});
    }
    uint64_t routines = accesses.count ? routines_start(image, function->section) : 0;
    for (size_t i = 0; i < accesses.count; i++)
        accesses.items[i].is_in_routine = accesses.items[i].offset >= routines;
    mark_listed(attributes, &accesses);
    /* The list lacks the caller's registers that a function saves and restores, which ptxas counts as spills.
     */
    if (!attributes->lists_spills || function->kind == SYMBOL_FUNCTION)
        mark_round_trips(&accesses, attributes->lists_spills);
    return accesses;
}

static void add_call(const Image *image, const Symbol *caller, FunctionCall call, FunctionCalls *calls)
{
    const Symbol *callee = call.symbol < image->symbols.count ? &image->symbols.items[call.symbol] : NULL;
    if (callee && callee->kind == SYMBOL_FUNCTION && callee->section != caller->section)
        VEC_PUSH(calls, call);
}

/* The call graph is pairs of words in several lists, each headed by a pair of 0 and a negative number. */
enum { LIST_CALLS = -1, LIST_ADDRESS_TAKEN = -2, LIST_CALLS_BY_POINTER = -3 };

typedef struct {
    const Section *graph;
    uint64_t next;
    int32_t list;
    uint32_t function, value; /* another function, or a type */
} GraphRow;

static bool next_row(GraphRow *row)
{
    while (row->graph && row->next + 8 <= row->graph->bytes.size) {
        row->function = section_number(row->graph, row->next, 4);
        row->value = section_number(row->graph, row->next + 4, 4);
        row->next += 8;
        if (row->function) return true;
        row->list = (int32_t)row->value;
    }
    return false;
}

FunctionCalls function_calls(const Image *image, const Symbol *caller)
{
    FunctionCalls calls = {0};
    const Section *code = &image->sections.items[caller->section],
                  *graph = image_section(image, ".nv.callgraph", "");
    for (size_t i = 0; i < code->patches.count; i++)
        add_call(image, caller, (FunctionCall){code->patches.items[i].symbol, code->patches.items[i].offset},
                 &calls);
    Map types = {0};
    for (GraphRow row = {.graph = graph}; next_row(&row);) {
        if (row.function != (size_t)(caller - image->symbols.items)) continue;
        if (row.list == LIST_CALLS) add_call(image, caller, (FunctionCall){row.value, NOT_FOUND}, &calls);
        if (row.list == LIST_CALLS_BY_POINTER) map_slot(&types, row.value);
    }
    for (GraphRow row = {.graph = graph}; types.count && next_row(&row);)
        if (row.list == LIST_ADDRESS_TAKEN && map_find(&types, row.value))
            add_call(image, caller, (FunctionCall){row.function, NOT_FOUND}, &calls);
    map_free(&types);
    return calls;
}

/* Those at or after `from` in the function's section. */
static void add_spills(const Image *image, const Symbol *function, uint64_t from, SpillBytes *bytes,
                       bool *is_guess)
{
    Attributes attributes;
    Diag ignored = {0}; /* damage shows when the function is linked */
    attributes_read(image, function->name, &attributes, &ignored);
    StackAccesses accesses = stack_accesses(image, function, &attributes);
    for (const StackAccess *access = accesses.items; access < accesses.items + accesses.count; access++)
        if (access->is_spill && !access->is_in_routine && access->offset >= from)
            *(access->is_store ? &bytes->stores : &bytes->loads) += access->bytes;
    *is_guess |= !attributes.lists_spills;
    VEC_FREE(&accesses);
    attributes_free(&attributes);
    diag_free(&ignored);
}

FunctionList functions_reached(const Image *image, const Symbol *kernel)
{
    FunctionList reached = {0};
    Map sections = {0};
    VEC_PUSH(&reached, kernel);
    *map_slot(&sections, kernel->section) = true;
    for (size_t next = 0; next < reached.count; next++) {
        FunctionCalls calls = function_calls(image, reached.items[next]);
        for (size_t i = 0; i < calls.count; i++) {
            const Symbol *callee = &image->symbols.items[calls.items[i].symbol];
            if (callee->section != NOT_FOUND && !(*map_slot(&sections, callee->section))++)
                VEC_PUSH(&reached, callee);
        }
        VEC_FREE(&calls);
    }
    map_free(&sections);
    return reached;
}

SpillBytes callee_spill_bytes(const Image *image, const Symbol *kernel, bool *is_guess)
{
    SpillBytes bytes = {0};
    FunctionList reached = functions_reached(image, kernel);
    for (size_t i = 0; i < reached.count; i++)
        if (reached.items[i]->stack_bytes.value)
            add_spills(image, reached.items[i], i ? 0 : own_code_bytes(image, kernel), &bytes, is_guess);
    VEC_FREE(&reached);
    return bytes;
}
