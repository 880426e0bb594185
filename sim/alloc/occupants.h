/* Which registers are spoken for in each gap: interference without a graph. */
#pragma once

#include "alloc/liveness.h"
#include "alloc/timing.h"

typedef struct {
    uint64_t bits[REGISTERS_PER_FILE / 64];
} RegisterSet;

static inline bool set_has(const RegisterSet *set, uint32_t reg)
{
    return set->bits[reg / 64] >> reg % 64 & 1;
}

static inline void set_add(RegisterSet *set, uint32_t reg)
{
    set->bits[reg / 64] |= (uint64_t)1 << reg % 64;
}

static inline RegisterSet set_union(RegisterSet a, RegisterSet b)
{
    for (size_t i = 0; i < COUNT_OF(a.bits); i++) a.bits[i] |= b.bits[i];
    return a;
}

/* The lowest register that is not in the set, or NONE. */
static inline uint32_t set_first_absent(const RegisterSet *set)
{
    for (uint32_t i = 0; i < COUNT_OF(set->bits); i++)
        if (~set->bits[i]) return 64 * i + (uint32_t)__builtin_ctzll(~set->bits[i]);
    return NONE;
}

typedef struct {
    Ranges ranges;
    RegisterSet *taken; /* by gap */
    uint32_t gap_count;
    RegisterSet unusable;
} Occupants;

/* Registers from `count` up are unusable. Needs liveness. */
void occupants_init(Occupants *occupants, const Code *code, uint32_t count);
void occupants_free(Occupants *occupants);
/* The registers that are unusable, or taken anywhere in the value's range. */
RegisterSet occupants_blocking(const Occupants *occupants, uint32_t value);
void occupants_claim(Occupants *occupants, uint32_t value, uint32_t reg);
