/* What is fuzzed. Each target takes any bytes, and aborts when it finds a fault. */
#pragma once

#include <stdint.h>

#include "base/diag.h"

typedef struct {
    const char *name; /* also its folder under inputs/ */
    /* Whether the input was accepted. A refusal must leave its reason in `diag`. */
    bool (*read)(const uint8_t *bytes, size_t size, Diag *diag);
} FuzzTarget;

/* Ends with a NULL name. */
extern const FuzzTarget FUZZ_TARGETS[];

/* Whether the target accepted the input. */
bool fuzz_one(const FuzzTarget *target, const uint8_t *bytes, size_t size);
