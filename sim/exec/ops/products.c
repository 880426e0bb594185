#include "exec/ops/products.h"

#include "exec/ops/narrow.h"

enum { TF32_KEPT_BITS = 19, HALF_TILE = TILE_ROWS / 2 * TILE_COLUMNS };

ALWAYS_INLINE void widen_halves(Format format, const uint32_t *words, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        values[2 * i] = widen_half(format, words[i]);
        values[2 * i + 1] = widen_half(format, words[i] >> 16);
    }
}

VECTORISED void widen_elements(const uint32_t *words, size_t word_count, ElementForm form, double *values)
{
    size_t count = word_count * 32 / form.bits;
    uint32_t kept = form.type == FORMAT_TF32 ? ~(UINT32_MAX >> TF32_KEPT_BITS) : UINT32_MAX;
    if (form.is_integer)
        for (size_t i = 0; i < count; i++)
            values[i] =
                (int32_t)extend(words[i * form.bits / 32] >> i * form.bits % 32, form.bits, form.type);
    else if (form.bits == 32)
        for (size_t i = 0; i < count; i++) values[i] = as_float(words[i] & kept);
    else if (form.type == FORMAT_F16)
        widen_halves(FORMAT_F16, words, word_count, values);
    else if (form.type == FORMAT_BF16)
        widen_halves(FORMAT_BF16, words, word_count, values);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = minifloat_decode(form.type, words[i * form.bits / 32] >> i * form.bits % 32);
}

VECTORISED void tile_read_sums(const uint32_t *rows, ElementForm form, unsigned tile_rows, double *sums)
{
    for (size_t half = 0; half < tile_rows / 8; half++, sums += HALF_TILE) {
        const uint32_t *left = rows + half * form.bits / 16 * WARP_SIZE,
                       *right = left + form.bits / 32 * WARP_SIZE;
        if (form.bits == 16)
            widen_halves(FORMAT_F16, left, WARP_SIZE, sums);
        else if (form.bits == 64)
            EACH_LANE sums[2 * lane] = as_double(wide_lane(left, lane)),
                               sums[2 * lane + 1] = as_double(wide_lane(right, lane));
        else if (form.is_integer)
            EACH_LANE sums[2 * lane] = (int32_t)left[lane], sums[2 * lane + 1] = (int32_t)right[lane];
        else
            EACH_LANE sums[2 * lane] = as_float(left[lane]), sums[2 * lane + 1] = as_float(right[lane]);
    }
}

ALWAYS_INLINE uint32_t integer_sum(double sum, bool saturates)
{
    return (uint32_t)(int64_t)(saturates ? MIN(MAX(sum, INT32_MIN), INT32_MAX) : sum);
}

VECTORISED void tile_write_sums(const double *sums, ElementForm form, bool saturates, unsigned tile_rows,
                                uint32_t *rows)
{
    for (size_t half = 0; half < tile_rows / 8; half++, sums += HALF_TILE) {
        uint32_t *left = rows + half * form.bits / 16 * WARP_SIZE, *right = left + form.bits / 32 * WARP_SIZE;
        if (form.bits == 16)
            EACH_LANE left[lane] =
                narrow_half(FORMAT_F16, sums[2 * lane]) | narrow_half(FORMAT_F16, sums[2 * lane + 1]) << 16;
        else if (form.bits == 64)
            EACH_LANE set_wide_lane(left, lane, double_bits(sums[2 * lane])),
                set_wide_lane(right, lane, double_bits(sums[2 * lane + 1]));
        else if (form.is_integer)
            EACH_LANE left[lane] = integer_sum(sums[2 * lane], saturates),
                      right[lane] = integer_sum(sums[2 * lane + 1], saturates);
        else
            EACH_LANE left[lane] = float_bits((float)sums[2 * lane]),
                      right[lane] = float_bits((float)sums[2 * lane + 1]);
    }
}

typedef double __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double)), may_alias)) FourSums;

/* Four rows at a time fill the vector registers. */
VECTORISED void tile_multiply(const TileFactors *factors, unsigned tile_rows, unsigned length, double *sums)
{
    enum { STRIP = 4 };
    for (size_t first = 0; first < tile_rows; first += STRIP) {
        FourSums *own = (FourSums *)(sums + first * TILE_COLUMNS), strip[2 * STRIP];
        for (size_t i = 0; i < COUNT_OF(strip); i++) strip[i] = own[i];
        for (size_t k = 0; k < length; k++)
            for (size_t i = 0; i < COUNT_OF(strip); i++)
                strip[i] += factors->a[first + i / 2][k] * ((const FourSums *)factors->b[k])[i % 2];
        for (size_t i = 0; i < COUNT_OF(strip); i++) own[i] = strip[i];
    }
}

ALWAYS_INLINE void widen_row(Format format, const uint32_t *words, uint32_t signs, float *low, float *high)
{
    EACH_LANE low[lane] = widen_half(format, words[lane] ^ signs),
              high[lane] = widen_half(format, (words[lane] ^ signs) >> 16);
}

/* Each format gets a loop of its own. */
ALWAYS_INLINE void widen_rows(Format format, const uint32_t *rows, size_t count, uint32_t signs,
                              float (*values)[2][WARP_SIZE])
{
    for (size_t i = 0; i < count; i++, rows += WARP_SIZE)
        if (format == FORMAT_BF16)
            widen_row(FORMAT_BF16, rows, signs, values[i][0], values[i][1]);
        else
            widen_row(FORMAT_F16, rows, signs, values[i][0], values[i][1]);
}

VECTORISED void half_tile_widen(const uint32_t *a, Format format, bool negates, WidenedA *widened)
{
    widen_rows(format, a, HALF_A_ROWS, negates ? 0x80008000 : 0, widened->values);
}

typedef float __attribute__((vector_size(TILE_COLUMNS * sizeof(float)), aligned(sizeof(float)), may_alias))
TileRow;
typedef float
    __attribute__((vector_size(TILE_COLUMNS / 2 * sizeof(float)), aligned(sizeof(float)), may_alias)) HalfRow;

/* A TileRow has the even columns and then the odd ones, as two rows of sums do. A float holds each product
 * exactly. */
VECTORISED void half_tile_add(const WidenedA *a, const uint32_t *b, Format format, const uint32_t *before,
                              uint32_t *sums)
{
    enum { PLACES = 4, STRIP = 8 };
    uint32_t words[HALF_B_ROWS * PLACES][TILE_COLUMNS];
    float factors[HALF_B_ROWS][2][WARP_SIZE];
    for (size_t row = 0; row < HALF_B_ROWS; row++)
        for (size_t column = 0; column < TILE_COLUMNS; column++)
            for (size_t place = 0; place < PLACES; place++)
                words[row * PLACES + place][column % 2 * PLACES + column / 2] =
                    b[row * WARP_SIZE + column * PLACES + place];
    widen_rows(format, (const uint32_t *)words, HALF_B_ROWS, 0, factors);
    for (size_t strip = 0; strip < TILE_ROWS / STRIP; strip++) {
        TileRow products[STRIP] = {0};
        for (size_t row = 0; row < HALF_B_ROWS; row++) {
            for (size_t half = 0; half < 2; half++) {
                const float *left = a->values[2 * row + strip][half];
                const TileRow *right = (const TileRow *)factors[row][half];
                for (size_t place = 0; place < PLACES; place++)
                    for (size_t i = 0; i < STRIP; i++) products[i] += left[i * PLACES + place] * right[place];
            }
        }
        for (size_t i = 0; i < 2 * STRIP; i++) {
            size_t at = (2 * strip + i % 2) * WARP_SIZE + i / 2 * PLACES;
            *(HalfRow *)&sums[at] = *(const HalfRow *)&before[at] + ((const HalfRow *)products)[i];
        }
    }
}
