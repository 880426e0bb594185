#include "fuzz/targets.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "exec/arguments.h"
#include "model/model_file.h"
#include "model/occupancy.h"

static bool as_text(const uint8_t *bytes, size_t size, Buffer *text, Diag *diag)
{
    buffer_add(text, bytes, size);
    return text_normalise(text, "input", diag);
}

/* An accepted model can be used, and reads back from what it writes. */
static void use_model(const Machine *machine)
{
    BlockDemand demand = {.registers = 40, .threads = 96, .shared_bytes = 1000, .barriers = 1};
    assert(occupancy_of(machine, demand).warps_per_sm <= machine->sm_max_warps);
    Buffer written = {0};
    Machine again;
    Diag diag = {0};
    model_write(machine, &written);
    bool reads_back = model_parse(written.data, "written", &again, &diag);
    assert(reads_back);
    buffer_free(&written);
    diag_free(&diag);
}

static bool read_model(const uint8_t *bytes, size_t size, Diag *diag)
{
    Buffer text = {0};
    Machine machine;
    bool ok = as_text(bytes, size, &text, diag) && model_parse(text.data, "input", &machine, diag);
    if (ok) use_model(&machine);
    buffer_free(&text);
    return ok;
}

static void fill_buffer_ends(const Arguments *arguments)
{
    for (size_t i = 0; i < arguments->buffers.count; i++) {
        const ArgumentBuffer *buffer = &arguments->buffers.items[i];
        uint64_t elements[4], count = MIN(buffer->count, COUNT_OF(elements));
        fill_elements(&buffer->fill, 0, count, elements);
        fill_elements(&buffer->fill, buffer->count - count, count, elements);
    }
}

/* One --arg a line. Lines that would open a file of the fuzzer's choosing are left out. */
static bool add_arguments(Arguments *arguments, char *lines, Diag *diag)
{
    for (char *line; (line = strsep(&lines, "\n"));)
        if (*line && !strcasestr(line, "file") && !arguments_add(arguments, line, NULL, NULL, diag))
            return false;
    return true;
}

static bool read_arguments(const uint8_t *bytes, size_t size, Diag *diag)
{
    Buffer text = {0};
    Arguments arguments = {0};
    buffer_add(&text, bytes, size);
    bool ok = add_arguments(&arguments, text.data, diag);
    if (ok) fill_buffer_ends(&arguments);
    arguments_free(&arguments);
    buffer_free(&text);
    return ok;
}

/* Offers the file as eight elements of each type, until one suits it. */
static bool read_npy(const uint8_t *bytes, size_t size, Diag *diag)
{
    static const char *const types[] = {"f64", "i64", "f32", "i32", "u32", "f16", "u8"};
    int file = memfd_create("input.npy", MFD_CLOEXEC);
    ssize_t written = write(file, bytes, size);
    assert(written == (ssize_t)size);
    bool ok = false;
    for (size_t i = 0; i < COUNT_OF(types) && !ok; i++) {
        Arguments arguments = {0};
        char *text = xformat("buf:%s:8:file=/proc/self/fd/%d", types[i], file);
        diag_free(diag);
        ok = arguments_add(&arguments, text, NULL, NULL, diag);
        if (ok) fill_buffer_ends(&arguments);
        arguments_free(&arguments);
        free(text);
    }
    close(file);
    return ok;
}

const FuzzTarget FUZZ_TARGETS[] = {
    {"model", read_model},
    {"argument", read_arguments},
    {"npy", read_npy},
    {0},
};

bool fuzz_one(const FuzzTarget *target, const uint8_t *bytes, size_t size)
{
    Diag diag = {0};
    bool accepted = target->read(bytes, size, &diag);
    assert(accepted == !diag.message && "a refusal, and only a refusal, has a message");
    assert(!strchr(diag_message(&diag), '\x1b') && "a message must not drive the terminal");
    diag_free(&diag);
    return accepted;
}
