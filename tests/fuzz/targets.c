#include "fuzz/targets.h"

#include <assert.h>
#include <string.h>

#include "base/file.h"

const FuzzTarget FUZZ_TARGETS[] = {
    {"accelsim", fuzz_trace},
    {"answers", fuzz_answers},
    {"argument", fuzz_arguments},
    {"baseline", fuzz_baseline},
    {"commands", fuzz_commands},
    {"comment", fuzz_comments},
    {"cubin", fuzz_cubin},
    {"executor", fuzz_executor},
    {"exercises", fuzz_exercises},
    {"listing", fuzz_listing},
    {"measurement", fuzz_measurements},
    {"model", fuzz_model},
    {"npy", fuzz_npy},
    {"ptx", fuzz_ptx},
    {"recording", fuzz_recording},
    {"struct", fuzz_struct},
    {"trace", fuzz_trace},
    {"wheel", fuzz_wheel},
    {0},
};

bool as_text(const uint8_t *bytes, size_t size, Buffer *text, Diag *diag)
{
    buffer_add(text, bytes, size);
    return text_normalise(text, "input", diag);
}

bool fuzz_one(const FuzzTarget *target, const uint8_t *bytes, size_t size)
{
    Diag diag = {0};
    bool accepted = target->read(bytes, size, &diag);
    assert(accepted == !diag.message && "a refusal, and only a refusal, has a message");
    assert(!strchr(diag_message(&diag), '\x1b') && "a message must not drive the terminal");
    diag_free(&diag);
    return accepted;
}
