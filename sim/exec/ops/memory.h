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

/* What that operation always reports, when that is so. */
bool access_is_fixed(const Code *code, const Operation *op, Access *access);
