/* What minifloat_decode and minifloat_encode do for the two 16-bit formats when rounding to nearest, written
 * without branches so that lane loops vectorise. */
#pragma once

#include <math.h>

#include "base/minifloat.h"
#include "exec/lanes.h"

/* Of the low 16 bits. */
ALWAYS_INLINE float widen_half(Format format, uint32_t bits)
{
    if (format == FORMAT_BF16) return as_float(bits << 16);
    uint32_t magnitude = bits & 0x7fff, normal = (magnitude << 13) + ((127 - 15) << 23);
    uint32_t value =
        blend(all_or_none(magnitude < 0x400), float_bits((float)(int32_t)magnitude * 0x1p-24F), normal);
    return as_float(value | (all_or_none(magnitude >= 0x7c00) & 0x7f800000) | (bits & 0x8000) << 16);
}

ALWAYS_INLINE uint32_t narrow_half(Format format, double value)
{
    /* Adding a number whose last place is the format's does the rounding. */
    double size = fabs(value), least = format == FORMAT_BF16 ? 0x1p-126 : 0x1p-14;
    size = size < 0x1p128 ? size : 0x1p128;
    double binade = as_double(double_bits(size > least ? size : least) & 0x7ffULL << 52);
    double large = binade * (format == FORMAT_BF16 ? 0x1p45 : 0x1p42);
    float rounded = (float)(size + large - large), own = (float)value;
    uint32_t bits = float_bits(rounded) >> 16;
    if (format != FORMAT_BF16) {
        uint32_t is_small = all_or_none(rounded < 0x1p-14F),
                 normal = (float_bits(rounded) >> 13) - ((127 - 15) << 10);
        bits =
            blend(is_small, (uint32_t)(int32_t)(as_float(float_bits(rounded) & is_small) * 0x1p24F), normal);
        bits = bits < 0x7c00 ? bits : 0x7c00;
    }
    return blend(all_or_none(__builtin_isnan(own)), 0x7fff, bits | float_bits(own) >> 31 << 15);
}
