/* A memory instruction becomes two operations, as either may be needed without the other: one that reports
 * its addresses, and one that moves its values. Their sources are each address's two parts, then the data. */
#pragma once

#include "exec/ops/decoder.h"

/* Decides whether spill slots can be rows. Call it once, before any instruction. */
void find_spill_slots(Decoder *decoder);

/* Binds the operands of the operation that moves the values. False unless `data_count` are not addresses. */
bool bind_memory(Decoder *decoder, unsigned data_count);

/* The operation that reports the addresses. */
bool decode_access(Decoder *decoder);
bool decode_bulk_access(Decoder *decoder);
bool decode_texture_access(Decoder *decoder);

/* The operations that move the values. */
bool decode_store(Decoder *decoder);
bool decode_atomic(Decoder *decoder);

/* For a reduction that is no atomic instruction: sets Options.combine to its operation, and Options.from to
 * its ElementType. */
bool take_reduction(Decoder *decoder);
/* Combines 16 bytes of `old` into those of `data`. */
void reduce_chunk(unsigned operation, ElementType type, const void *old, void *data);

/* Where a shared address lies under a swizzle of 32, 64 or 128 bytes, or of 0 for none. It permutes the
 * chunks of each 128 bytes by the address bits above them. */
ALWAYS_INLINE uint32_t swizzled(uint32_t address, unsigned swizzle_bytes)
{
    enum { PERMUTED_BYTES = 16 };
    return swizzle_bytes ? address ^ (address >> 3 & (swizzle_bytes - PERMUTED_BYTES)) : address;
}

/* What an operation that reports addresses always reports, when that is so. */
bool access_is_fixed(const Code *code, const Operation *op, Access *access);
