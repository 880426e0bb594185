/* A running block's memory: where a warp's access leads, and what is there. */
#pragma once

#include "exec/state.h"

typedef struct {
    uint32_t rows[2 * WARP_SIZE]; /* each lane's address within its own space */
    uint32_t mask;
    Space space;               /* of the first lane */
    uint32_t in_space;         /* the lanes that share it: all, unless the address is generic */
    uint8_t spaces[WARP_SIZE]; /* of the others */
    uint8_t bank;
    bool is_strided; /* the lanes of `in_space` touch base + lane * stride */
    uint64_t base;
    int64_t stride;
} Location;

/* For the lanes of `mask`, which must not be empty. Stops the run and returns false at a fault. */
bool storage_locate(const Operands *x, const Address *address, uint32_t mask, Location *location);

/* Each moves `bytes`, at most 16, at one located lane's address. */
void storage_read(Warp *warp, const Location *location, unsigned lane, unsigned bytes, void *into);
void storage_write(Warp *warp, const Location *location, unsigned lane, unsigned bytes, const void *from);

/* These move each located lane's `bytes` to or from its place in consecutive rows. */
void storage_load(Warp *warp, const Location *location, unsigned bytes, uint32_t *rows);
void storage_store(Warp *warp, const Location *location, unsigned bytes, const uint32_t *rows);

/* The space that a generic address with this upper word leads to. */
Space generic_space(uint32_t upper_word);

static inline uint64_t region_class(uint64_t region)
{
    return 4ULL << region % 62;
}
