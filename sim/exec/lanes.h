/* A row is one 32-bit value for each lane of a warp. A wide value is consecutive rows, low word first. */
#pragma once

#include <string.h>

#include "base/vectorised.h"
#include "isa/inst.h"

enum { ROW_BYTES = WARP_SIZE * sizeof(uint32_t) };
#define SIGN_BIT 0x80000000U

/* For loops in which no lane reads what another writes. */
#define EACH_LANE INDEPENDENT_TRIPS for (size_t lane = 0; lane < WARP_SIZE; lane++)
#define EACH_LANE_IN(mask)                                                                                   \
    for (uint32_t rest = (mask), lane; rest && (lane = first_lane(rest), true); rest &= rest - 1)

#define FOUR_LANE_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
static const uint32_t LANE_BIT[WARP_SIZE] = {FOUR_LANE_BITS(0),  FOUR_LANE_BITS(4),  FOUR_LANE_BITS(8),
                                             FOUR_LANE_BITS(12), FOUR_LANE_BITS(16), FOUR_LANE_BITS(20),
                                             FOUR_LANE_BITS(24), FOUR_LANE_BITS(28)};

/* `mask` must not be empty. */
ALWAYS_INLINE unsigned first_lane(uint32_t mask)
{
    return (unsigned)__builtin_ctz(mask);
}

ALWAYS_INLINE uint32_t all_or_none(bool condition)
{
    return -(uint32_t)condition;
}

ALWAYS_INLINE bool has_lane(uint32_t mask, size_t lane)
{
    return (mask & LANE_BIT[lane]) != 0;
}

ALWAYS_INLINE uint32_t lane_bit_if(bool condition, size_t lane)
{
    return all_or_none(condition) & LANE_BIT[lane];
}

/* The bits of `set` where `mask` has them, and those of `clear` elsewhere. */
ALWAYS_INLINE uint32_t blend(uint32_t mask, uint32_t set, uint32_t clear)
{
    return clear ^ (mask & (set ^ clear));
}

ALWAYS_INLINE uint64_t wide_lane(const uint32_t *rows, size_t lane)
{
    return rows[lane] | (uint64_t)rows[WARP_SIZE + lane] << 32;
}

ALWAYS_INLINE void set_wide_lane(uint32_t *rows, size_t lane, uint64_t value)
{
    rows[lane] = (uint32_t)value;
    rows[WARP_SIZE + lane] = (uint32_t)(value >> 32);
}

ALWAYS_INLINE void set_row(uint32_t *row, uint32_t value)
{
    EACH_LANE row[lane] = value;
}

/* The low `bits` of the value, 1 to 64 of them, as a signed or unsigned number. */
ALWAYS_INLINE int64_t extend(uint64_t value, unsigned bits, bool is_signed)
{
    value <<= 64 - bits;
    return is_signed ? (int64_t)value >> (64 - bits) : (int64_t)(value >> (64 - bits));
}

typedef union {
    uint32_t bits;
    float real;
} FloatBits;

typedef union {
    uint64_t bits;
    double real;
} DoubleBits;

ALWAYS_INLINE float as_float(uint32_t bits)
{
    return (FloatBits){.bits = bits}.real;
}

ALWAYS_INLINE uint32_t float_bits(float real)
{
    return (FloatBits){.real = real}.bits;
}

ALWAYS_INLINE double as_double(uint64_t bits)
{
    return (DoubleBits){.bits = bits}.real;
}

ALWAYS_INLINE uint64_t double_bits(double real)
{
    return (DoubleBits){.real = real}.bits;
}
