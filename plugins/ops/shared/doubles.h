/* The inner loop of the plain product of floats, which sums in doubles. */
#ifndef PLAIT_OPS_DOUBLES_H
#define PLAIT_OPS_DOUBLES_H

#include "sdk/op/wide.h"
#include "sdk/simd/isa.h"

/* Rows and columns come in whole multiples of these. */
enum { TILE_ROWS = 4, TILE_COLUMNS = 16 };

/* sums[i * columns + j] += left[i * depth + k] * right[k * columns + j], for each k in order. */
typedef void add_products_fn(plait_wide *sums, const plait_wide *left, int64_t rows,
                             const plait_wide *right, int64_t columns, int64_t depth);
PLAIT_SIMD_DECLARE(add_products_fn, add_products);

#endif
