/* What is fuzzed. Each target takes any bytes, and aborts when it finds a fault. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/diag.h"

/* Whether the input was accepted. A refusal must leave its reason in `diag`. */
typedef bool FuzzReader(const uint8_t *bytes, size_t size, Diag *diag);

FuzzReader fuzz_arguments, fuzz_comments, fuzz_cubin, fuzz_executor, fuzz_listing, fuzz_measurements,
    fuzz_model, fuzz_npy, fuzz_ptx, fuzz_recording, fuzz_struct, fuzz_trace;
FuzzReader fuzz_baseline, fuzz_commands, fuzz_wheel;
FuzzReader fuzz_answers, fuzz_exercises;

typedef struct {
    const char *name; /* also its folder under inputs/ */
    FuzzReader *read;
} FuzzTarget;

/* Ends with a NULL name. */
extern const FuzzTarget FUZZ_TARGETS[];

/* Whether the target accepted the input. */
bool fuzz_one(const FuzzTarget *target, const uint8_t *bytes, size_t size);

/* As file_read_text would give it. */
bool as_text(const uint8_t *bytes, size_t size, Buffer *text, Diag *diag);
