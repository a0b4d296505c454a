/* Products of matrices of bytes, for providers to build on: C = (A - a_zero) (B - b_zero), in
 * int32. No sum saturates: each is exact, or wraps as int32 does. Either operand is uint8 or int8.
 *
 * A stays where it is, as rows. B is packed in panels of plait_intmul_columns() columns, one after
 * another. All strides count elements. */
#ifndef PLAIT_SDK_INTMUL_H
#define PLAIT_SDK_INTMUL_H

#include "sdk/base/plugin.h"

enum { PLAIT_INTMUL_MOST_COLUMNS = 32 };

/* Both depend on the processor. The second is for the name of a packed weight's format. */
int64_t plait_intmul_columns(void);
const char *plait_intmul_format(void);

/* Of whole panels, each a multiple of 64. */
int64_t plait_intmul_packed_bytes(int64_t depth, int64_t columns);

typedef struct plait_byte_matrix {
    const void *data;
    plait_dtype dtype;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} plait_byte_matrix;

/* `packed` is aligned to 64 bytes. The second form uses the host's threads. */
void plait_intmul_pack(void *packed, const plait_byte_matrix *b);
void plait_intmul_pack_in_parallel(void *packed, const plait_byte_matrix *b);

/* In their operand's dtype: one for each row of A or column of B, or with a stride of 0 one for
 * all. Without data they are 0. */
typedef struct plait_zero_points {
    const void *data;
    int64_t stride;
} plait_zero_points;

typedef struct plait_int_product {
    int64_t rows, columns, depth; /* any may be 0 */

    const void *a;
    plait_dtype a_dtype;
    int64_t a_stride;
    const void *b; /* the first of the panels to read */
    plait_zero_points a_zero, b_zero;

    /* Whole panels are written, so a row needs room for `columns` rounded up to those. */
    int32_t *c;
    int64_t c_stride;
} plait_int_product;

/* The bytes of room for a product of so many rows or fewer: a multiple of 64. */
int64_t plait_intmul_room(int64_t rows, int64_t depth);

/* Runs on the calling thread, and takes one panel after another past all the rows. So it is fastest
 * where A and C fit the second-level cache, and rows come in sixes. `room` is aligned to 64 bytes.
 */
void plait_intmul(const plait_int_product *product, void *room);

/* ---- Before and after a product. Levels are uint8 or int8, and round as in sdk/op/levels.h. */

/* Widens the range to hold the floats. A NaN makes both ends NaN. */
void plait_widen_range(const float *from, int64_t count, float *least, float *most);
void plait_quantise(void *to, plait_dtype dtype, const float *from, int64_t count, float scale,
                    int32_t zero_point);

/* Turns a tile of sums into sum * scale + bias. */
typedef struct plait_rescaling {
    int64_t rows, columns;
    const int32_t *sums;
    int64_t sums_stride;
    const float *scales; /* one for each column, or with a stride of 0 one for all */
    int64_t scale_stride;
    const float *bias; /* one for each column, or NULL */
    void *to;          /* floats may lie exactly over the sums */
    int64_t to_stride;
} plait_rescaling;

void plait_rescale(const plait_rescaling *tile);

#endif
