/* What mma and wgmma share: tiles of up to 16 rows by 8 columns, whose products are summed in double
 * precision, or in single for the commonest form. A GPU rounds them in a way of its own. */
#pragma once

#include "exec/ops/decoder.h"

enum { TILE_ROWS = 16, TILE_COLUMNS = 8, MOST_K = 256 };

typedef struct {
    unsigned bits;
    unsigned type; /* a Format, or whether an integer is signed */
    bool is_integer;
} ElementForm;

typedef struct {
    _Alignas(ROW_BYTES) double a[TILE_ROWS][MOST_K], b[MOST_K][TILE_COLUMNS];
} TileFactors;

/* Of elements of up to 32 bits that lie one after the other. */
void widen_elements(const uint32_t *words, size_t word_count, ElementForm form, double *values);

/* A tile's sums lie row after row. In registers, lane 4r + p has columns 2p and 2p + 1 of rows r and r + 8.
 */
void tile_read_sums(const uint32_t *rows, ElementForm form, unsigned tile_rows, double *sums);
void tile_write_sums(const double *sums, ElementForm form, bool saturates, unsigned tile_rows,
                     uint32_t *rows);
/* Adds the products in the order of k. Each must be exact in a double, as those of floats are. */
void tile_multiply(const TileFactors *factors, unsigned tile_rows, unsigned length, double *sums);

/* The commonest form, and far faster: 16 by 16 times 16 by 8 elements of 16 bits, with sums of 32. Factors
 * and sums lie in rows as mma takes them. */
enum { HALF_K = 16, HALF_A_ROWS = 4, HALF_B_ROWS = 2, HALF_SUM_ROWS = 4 };

typedef struct {
    float values[HALF_A_ROWS][2][WARP_SIZE]; /* by row, and half of its words */
} WidenedA;

static inline bool is_half_product(MmaShape shape, const Options *types)
{
    return shape.input_bits == 16 && shape.result_bits == 32 && shape.k == HALF_K && types->from == types->to;
}

void half_tile_widen(const uint32_t *a, Format format, bool negates, WidenedA *widened);
/* `sums` may be `before`. */
void half_tile_add(const WidenedA *a, const uint32_t *b, Format format, const uint32_t *before,
                   uint32_t *sums);
