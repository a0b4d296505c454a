/* Floats times weights of 2, 4 or 8 bits, which stay packed: the kernels for each instruction set.
 *
 * The weights lie in panels of `panel_columns`. A panel has a 32-bit word of each column for every
 * 32 / bits rows, and beside it a row of scales, and perhaps one of zero points, for each block. */
#ifndef PLAIT_QUANT_LOW_BITS_H
#define PLAIT_QUANT_LOW_BITS_H

#include "sdk/op/nbits.h"
#include "sdk/simd/isa.h"

/* A block is a multiple of this. */
enum { LEAST_BLOCK = 16 };

typedef struct low_weights {
    plait_nbits format;
    const uint32_t *words;
    const float *scales;
    const void *zeros; /* floats or bytes; NULL for the middle level */
    bool has_float_zeros;
    bool quantises_a; /* to 8 bits, in pieces of up to 32 */
} low_weights;

typedef struct low_product {
    const low_weights *b;
    int64_t rows, first_column, columns;
    const float *a;
    int64_t a_stride;
    float *c; /* whole panels are written */
    int64_t c_stride;
} low_product;

typedef struct low_kernels {
    int64_t panel_columns;
    bool multiplies_bytes; /* fast enough that quantising A pays */
    /* Fills one panel's words, from the levels of its columns as MatMulNBits has them. */
    void (*pack)(uint32_t *words, const plait_nbits *format, const uint8_t *levels,
                 int64_t columns);
    int64_t (*room)(const low_weights *b, int64_t rows);
    void (*multiply)(const low_product *product, void *room);
} low_kernels;

PLAIT_SIMD_DECLARE(const low_kernels, quant_low_kernels);

#endif
