/* The functions that the driver gives to kernels. */
#include <inttypes.h>
#include <stdio.h>

#include "exec/run/run.h"

enum { MOST_STRING_BYTES = 1 << 20, MOST_SPECIFIER_BYTES = 32, MOST_PRINTED_BYTES = 1 << 26 };

typedef struct {
    Warp *warp;
    const Inst *inst;
    unsigned lane;
} Caller;

static uint32_t *register_row(const Caller *caller, unsigned number)
{
    return caller->warp->rows + (size_t)number * WARP_SIZE;
}

static uint64_t wide_argument(const Caller *caller, unsigned word)
{
    return wide_lane(register_row(caller, FIRST_ARGUMENT + word), caller->lane);
}

/* At a generic address. Zero after a fault, which stops the run. */
static uint64_t read_value(const Caller *caller, uint64_t address, unsigned bytes)
{
    uint32_t rows[2 * WARP_SIZE] = {0};
    set_wide_lane(rows, caller->lane, address);
    Operation op = {.inst = caller->inst, .effect = EFFECT_MEMORY};
    Operands x = {.op = &op, .in = {rows, ZERO_ROWS}, .mask = LANE_BIT[caller->lane], .warp = caller->warp};
    Location location;
    uint64_t value = 0;
    if (!caller->warp->run->failed &&
        storage_locate(&x, &(Address){.space = SPACE_GENERIC, .bytes = bytes, .is_wide_base = true}, x.mask,
                       &location))
        storage_read(caller->warp, &location, caller->lane, bytes, &value);
    return value;
}

/* The caller frees it. */
static Buffer read_string(const Caller *caller, uint64_t address, size_t most)
{
    Buffer text = {0};
    buffer_puts(&text, address ? "" : "(null)");
    for (char c; address && text.size < most && (c = (char)read_value(caller, address + text.size, 1));)
        buffer_add(&text, &c, 1);
    return text;
}

/* printf's arguments lie one after the other, each aligned to its size. */
static uint64_t next_argument(const Caller *caller, uint64_t *address, unsigned bytes)
{
    *address = ROUND_UP(*address, bytes) + bytes;
    return read_value(caller, *address - bytes, bytes);
}

/* A width or precision: digits, or "*" for the next argument. */
static int read_count(const Caller *caller, const char **at, uint64_t *arguments)
{
    char *end;
    long count = strtol(*at, &end, 10);
    if (**at == '*') count = (int32_t)next_argument(caller, arguments, 4), end++;
    *at = end;
    return (int)MIN(MAX(count, -MOST_STRING_BYTES), MOST_STRING_BYTES);
}

/* conversion := "%" { flag } [ width ] [ "." precision ] { length } letter. Gives what follows it. */
static const char *convert(const Caller *caller, const char *start, uint64_t *arguments, Buffer *out)
{
    int flags = (int)strspn(start + 1, "#0- +");
    const char *at = start + 1 + flags;
    int width = read_count(caller, &at, arguments);
    int precision = *at == '.' ? at++, read_count(caller, &at, arguments) : -1;
    size_t lengths = strspn(at, "hlzjt");
    unsigned bits = !lengths ? 32 : *at != 'h' ? 64 : lengths == 1 ? 16 : 8;
    char letter = at[lengths], specifier[MOST_SPECIFIER_BYTES];
    bool is_integer = letter && strchr("diouxX", letter);
    snprintf(specifier, sizeof specifier, "%%%.*s*.*%s%c", MIN(flags, 8), start + 1, is_integer ? "ll" : "",
             letter);
    if (is_integer) {
        uint64_t value = next_argument(caller, arguments, bits == 64 ? 8 : 4);
        buffer_printf(out, specifier, width, precision, (long long)extend(value, bits, strchr("di", letter)));
    } else if (letter && strchr("aAeEfFgG", letter)) {
        buffer_printf(out, specifier, width, precision, as_double(next_argument(caller, arguments, 8)));
    } else if (letter == 'c') {
        buffer_printf(out, specifier, width, -1, (int)next_argument(caller, arguments, 4));
    } else if (letter == 'p') {
        buffer_printf(out, specifier, width, -1, device_pointer(next_argument(caller, arguments, 8)));
    } else if (letter == 's') {
        Buffer text = read_string(caller, next_argument(caller, arguments, 8),
                                  precision < 0 ? MOST_STRING_BYTES : precision);
        buffer_printf(out, specifier, width, precision, buffer_text(&text));
        buffer_free(&text);
    } else {
        buffer_add(out, start, letter == '%' ? 1 : (size_t)(at + lengths - start) + (letter != 0));
    }
    return at + lengths + (letter != 0);
}

/* A kernel's printf gives the number of its arguments. */
static void call_printf(const Caller *caller)
{
    CtaRun *run = caller->warp->run;
    Buffer format = read_string(caller, wide_argument(caller, 0), MOST_STRING_BYTES);
    uint64_t arguments = wide_argument(caller, 2);
    uint32_t count = 0;
    for (const char *at = buffer_text(&format); *at;) {
        size_t plain = strcspn(at, "%");
        buffer_add(&run->printed, at, plain);
        uint64_t before = arguments;
        at = at[plain] ? convert(caller, at + plain, &arguments, &run->printed) : at + plain;
        count += arguments != before;
    }
    register_row(caller, FIRST_ARGUMENT)[caller->lane] = count;
    buffer_free(&format);
    if (run->printed.size > MOST_PRINTED_BYTES)
        warp_fail(caller->warp, caller->inst, "takes what one block prints past %d bytes",
                  MOST_PRINTED_BYTES);
}

static void call_assert(const Caller *caller)
{
    Buffer test = read_string(caller, wide_argument(caller, 0), MOST_STRING_BYTES),
           file = read_string(caller, wide_argument(caller, 2), MOST_STRING_BYTES);
    caller->warp->run->fault = FAULT_ASSERT;
    warp_fail(caller->warp, caller->inst, "is an assert that fails in lane %u, at %s:%" PRIu32 ": %s",
              caller->lane, buffer_text(&file), register_row(caller, FIRST_ARGUMENT + 4)[caller->lane],
              buffer_text(&test));
    buffer_free(&test);
    buffer_free(&file);
}

static void confess_heap(const CtaRun *run)
{
    diag_assume(
        run->diag, "device-heap", 9,
        "the kernel calls malloc or free, whose own time is left out, although it is often many times "
        "the rest");
}

/* A block that runs alone takes from its own part of the heap, goes round, and never runs out. */
static uint64_t allocate_alone(CtaRun *run, uint64_t size)
{
    enum { GRANULE = 16 };
    Region heap = run->code->image.heap;
    confess_heap(run);
    if (size > heap.size) return 0;
    uint64_t part = heap.size / dim3_count(run->code->launch.grid) / GRANULE * GRANULE;
    uint64_t offset = (run->number * part + run->heap_used) % heap.size;
    run->heap_used += ROUND_UP(size + 1, GRANULE);
    return heap.base + MIN(offset, (heap.size - size) / GRANULE * GRANULE);
}

static void call_malloc(const Caller *caller)
{
    const WholeLaunch *whole = caller->warp->run->code->image.whole;
    uint64_t size = wide_argument(caller, 0);
    set_wide_lane(register_row(caller, FIRST_ARGUMENT), caller->lane,
                  !whole                 ? allocate_alone(caller->warp->run, size)
                  : whole->heap.allocate ? whole->heap.allocate(size)
                                         : 0);
}

static void call_free(const Caller *caller)
{
    const WholeLaunch *whole = caller->warp->run->code->image.whole;
    uint64_t address = wide_argument(caller, 0);
    if (!whole)
        confess_heap(caller->warp->run);
    else if (address && !(whole->heap.release && whole->heap.release(address)))
        warp_fail(caller->warp, caller->inst, "frees 0x%" PRIx64 " in lane %u, which malloc did not give",
                  address, caller->lane);
}

void library_call(Warp *warp, const Inst *call, const char *name, uint32_t lanes)
{
    static const struct {
        const char *name;
        void (*run)(const Caller *caller);
    } FUNCTIONS[] = {{"vprintf", call_printf},
                     {"__assertfail", call_assert},
                     {"malloc", call_malloc},
                     {"free", call_free}};
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (strcmp(name, FUNCTIONS[i].name) != 0) continue;
        EACH_LANE_IN (lanes)
            if (!warp->run->failed) FUNCTIONS[i].run(&(Caller){warp, call, lane});
        return;
    }
    warp->run->fault = FAULT_UNSUPPORTED;
    warp_fail(warp, call, "calls %s, which only a GPU's driver has", name);
}
