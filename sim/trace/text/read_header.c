/* Reads the launch, the resources and the buffers. */
#include <inttypes.h>
#include <string.h>

#include "trace/text/reader.h"

enum { MAX_SMALL_SIZE = 1 << 24, BUFFER_SPACING = 2 << 20 };
#define MAX_BUFFER_BYTES ((int64_t)1 << 44)
#define FIRST_BUFFER_ADDRESS ((uint64_t)1 << 40)

typedef enum {
    KEY_KERNEL,
    KEY_GRID,
    KEY_BLOCK,
    KEY_SHARED,
    KEY_DYNAMIC_SHARED,
    KEY_STACK,
    KEY_ARCH,
    KEY_REGISTERS,
    KEY_BARRIERS,
    KEY_SPILL_STORES,
    KEY_SPILL_LOADS,
    KEY_BUFFER,
    KEY_COUNT
} Key;
static const char *const KEYS[KEY_COUNT] = {"kernel",         "grid",         "block",       "shared",
                                            "dynamic_shared", "stack",        "arch",        "registers",
                                            "barriers",       "spill_stores", "spill_loads", "buffer"};

static bool read_amount(Reader *reader, Key key, int64_t max, uint32_t *amount)
{
    int64_t value;
    if (!read_constant(reader, 0, max, KEYS[key], &value)) return false;
    *amount = value;
    return true;
}

/* dimensions := constant [ "," constant [ "," constant ] ] */
static bool read_dimensions(Reader *reader, Key key, Dim3 replacement, Dim3 *dimensions)
{
    const char *at = scan_here(&reader->scan);
    int64_t sizes[3] = {1, 1, 1};
    unsigned axis = 0;
    do {
        int64_t max = key == KEY_BLOCK ? MAX_BLOCK_THREADS : axis ? MAX_GRID_ROWS : INT32_MAX;
        if (!read_constant(reader, 1, max, KEYS[key], &sizes[axis++]) ||
            !scan_check_no_thousands(&reader->scan))
            return false;
    } while (axis < COUNT_OF(sizes) && scan_accept(&reader->scan, ","));
    Dim3 *stated = key == KEY_BLOCK ? &reader->stated.block : &reader->stated.grid;
    *stated = (Dim3){sizes[0], sizes[1], sizes[2]};
    *dimensions = replacement.x ? replacement : *stated;
    if (key != KEY_BLOCK) return true;
    if (dim3_count(*stated) > MAX_BLOCK_THREADS)
        return scan_fail(&reader->scan, at, "a block has %d threads at most", MAX_BLOCK_THREADS);
    return dim3_count(*dimensions) <= MAX_BLOCK_THREADS ||
           diag_fail(reader->scan.diag, "--block asks for %.0f threads, and a block has %d at most",
                     (double)dim3_count(*dimensions), MAX_BLOCK_THREADS);
}

/* buffer := name constant [ "at" number ] [ label ] */
static bool read_buffer(Reader *reader)
{
    Scanner *scan = &reader->scan;
    Word word = scan_word(scan);
    if (!word.length) return scan_fail_expected(scan, "the buffer's name");
    if (is_memory_name(reader, word) || find_binding(reader, word))
        return scan_fail(scan, word.start, "'%.*s' has a meaning already: choose another name", word.length,
                         word.start);
    if (reader->buffers.count == MAX_BUFFERS)
        return scan_fail(scan, word.start, "more than %d buffers", MAX_BUFFERS);
    Region buffer = {arena_strndup(&reader->program->arena, word.start, word.length), FIRST_BUFFER_ADDRESS,
                     0};
    name_add(&reader->buffer_names, buffer.name);
    if (reader->buffers.count) {
        const Region *last = &reader->buffers.items[reader->buffers.count - 1];
        buffer.base = ROUND_UP(last->base + last->size + 1, BUFFER_SPACING);
    }
    int64_t size;
    if (!read_constant(reader, 0, MAX_BUFFER_BYTES, "a buffer's size in bytes", &size) ||
        (scan_keyword(scan, "at") && !scan_number_in(scan, 0, INT64_MAX, "an address", &buffer.base)))
        return false;
    if (*scan_here(scan) == '"' && !(buffer.name = scan_name(scan, &reader->program->arena))) return false;
    buffer.size = size;
    VEC_PUSH(&reader->buffers, buffer);
    return true;
}

static bool read_setting(Reader *reader, Key key)
{
    Program *program = reader->program;
    Resources *resources = &program->resources;
    Launch *launch = &reader->script->launch;
    switch (key) {
    case KEY_KERNEL: return (program->name = scan_name(&reader->scan, &program->arena)) != NULL;
    case KEY_GRID: return read_dimensions(reader, key, reader->options->grid, &launch->grid);
    case KEY_BLOCK: return read_dimensions(reader, key, reader->options->block, &launch->block);
    case KEY_SHARED: return read_amount(reader, key, MAX_SMALL_SIZE, &resources->shared_bytes);
    case KEY_DYNAMIC_SHARED: return read_amount(reader, key, MAX_SMALL_SIZE, &launch->dynamic_shared_bytes);
    case KEY_STACK: return read_amount(reader, key, MAX_SMALL_SIZE, &resources->stack_bytes);
    case KEY_ARCH: return read_amount(reader, key, 999, &program->arch);
    case KEY_REGISTERS: return read_amount(reader, key, UINT8_MAX, &resources->registers);
    case KEY_BARRIERS: return read_amount(reader, key, BARRIER_COUNT, &resources->barriers);
    case KEY_SPILL_STORES: return read_amount(reader, key, INT32_MAX, &resources->spill_store_bytes);
    case KEY_SPILL_LOADS: return read_amount(reader, key, INT32_MAX, &resources->spill_load_bytes);
    default: return read_buffer(reader);
    }
}

bool read_header_statement(Reader *reader, bool *found)
{
    Scanner *scan = &reader->scan;
    Word word = scan_peek_word(scan);
    Key key = 0;
    while (key < KEY_COUNT && !word_is(word, KEYS[key])) key++;
    *found = key < KEY_COUNT;
    if (!*found) return true;
    if (reader->header_done) return scan_fail(scan, word.start, "'%s' must come before the code", KEYS[key]);
    if (key != KEY_BUFFER && reader->header_seen & 1U << key)
        return scan_fail(scan, word.start, "'%s' is given twice", KEYS[key]);
    reader->header_seen |= 1U << key;
    scan_word(scan);
    return read_setting(reader, key) && scan_expect_statement_end(scan);
}

static const char *const KEYWORDS[] = {"let",    "for",  "repeat", "if",    "else", "warps",
                                       "blocks", "mask", "input",  "value", "code"};

static bool is_statement_word(Word word)
{
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (word_is(word, KEYWORDS[i])) return true;
    return op_find(word.start, word.length) != OP_UNKNOWN;
}

bool finish_header(Reader *reader)
{
    Word word = scan_peek_word(&reader->scan);
    bool has_launch = reader->header_seen & 1U << KEY_GRID && reader->header_seen & 1U << KEY_BLOCK;
    if (!has_launch && word.length && !is_statement_word(word)) return fail_unknown_statement(reader, word);
    reader->header_done = true;
    if (reader->options->has_dynamic_shared)
        reader->script->launch.dynamic_shared_bytes = reader->options->dynamic_shared_bytes;
    for (Key key = KEY_GRID; key <= KEY_BLOCK; key++)
        if (!(reader->header_seen & 1U << key))
            return scan_fail(&reader->scan, scan_here(&reader->scan),
                             "the launch must come before this: add a line such as '%s 128'", KEYS[key]);
    return true;
}

bool fail_unknown_statement(Reader *reader, Word word)
{
    const char *known[OP_COUNT + KEY_COUNT + COUNT_OF(KEYWORDS)];
    memcpy(known, KEYS, sizeof KEYS);
    memcpy(known + KEY_COUNT, KEYWORDS, sizeof KEYWORDS);
    size_t count = KEY_COUNT + COUNT_OF(KEYWORDS);
    for (Opcode op = 0; op < OP_COUNT; op++)
        if (!(op_info(op)->flags & OPF_UNMODELLED)) known[count++] = op_info(op)->name;
    return scan_fail_unknown(&reader->scan, word, "opcode or keyword", known, count);
}
