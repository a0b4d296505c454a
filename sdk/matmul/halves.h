/* A B whose numbers all fit float16 or bfloat16, kept in that format: in panels like those of
 * matmul.h, of half the size. A product of a few rows takes as long as reading B does, so it takes
 * half the time, and its results are the same. */
#ifndef PLAIT_SDK_MATMUL_HALVES_H
#define PLAIT_SDK_MATMUL_HALVES_H

#include "sdk/matmul/matmul.h"

/* PLAIT_BF16 or PLAIT_F16 if that holds all these floats exactly, and else PLAIT_F32, which the
 * first few mostly tell. They need not be aligned. */
plait_dtype plait_narrowest_dtype(const void *floats, int64_t count);

/* Writes plait_packed_floats elements of `dtype`, using the host's threads. The matrix has elements
 * of `source`, which is either that dtype, or float32 that fits it. */
void plait_pack_halves(uint16_t *packed, plait_dtype dtype, const plait_matrix *matrix,
                       plait_dtype source);

/* As plait_multiply, with these panels in place of product->b. */
void plait_multiply_halves(const plait_product *product, const uint16_t *panels, plait_dtype dtype,
                           float *room);
/* The floats of room for a product of these sizes or smaller. */
int64_t plait_halves_room(const plait_product *product);

#endif
