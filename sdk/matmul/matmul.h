/* Products of float32 matrices, for providers to build on: C = clamp(A B + bias + addend).
 *
 * A and C stay where they are, as rows. B is read in panels: runs of plait_panel_columns() columns,
 * each stored row after row, the last one filled up with zeros. All strides count floats.
 * For the register tile by itself, see tile.h. */
#ifndef PLAIT_SDK_MATMUL_H
#define PLAIT_SDK_MATMUL_H

#include "sdk/base/plugin.h"

/* The rows in a register tile. Any count works, but parts of a product are best cut at multiples
 * of this, and must be cut at multiples of a panel's columns. */
enum { PLAIT_TILE_ROWS = 6, PLAIT_MOST_PANEL_COLUMNS = 64 };

/* It depends on the instruction set, so it belongs in the name of a packed weight's format. */
int64_t plait_panel_columns(void);

/* Floats with any strides, which need not be aligned. */
typedef struct plait_matrix {
    const void *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} plait_matrix;

/* Element (k, j) lies at data[j / P * panel_stride + k * row_stride + j % P], for P columns in a
 * panel. So a row-major matrix whose width is a multiple of P can be read without packing. */
typedef struct plait_panels {
    const float *data;
    int64_t row_stride, panel_stride;
} plait_panels;

int64_t plait_packed_floats(int64_t rows, int64_t columns);
/* Describes what plait_pack wrote for a matrix of so many rows. */
plait_panels plait_packed_panels(const float *packed, int64_t rows);
/* The panels from `column` on, which is the first of a panel. */
plait_panels plait_panels_from(plait_panels panels, int64_t column);
/* `packed` is best aligned to 64 bytes. The second form uses the host's threads. */
void plait_pack(float *packed, const plait_matrix *matrix);
void plait_pack_in_parallel(float *packed, const plait_matrix *matrix);

typedef struct plait_product {
    int64_t rows, columns, depth; /* any may be 0 */

    const float *a;
    int64_t a_stride;
    plait_panels b;
    /* Optional: the packed panels that this thread will read next, to be fetched meanwhile. */
    const float *next_b;

    float *c;
    int64_t c_stride;

    const float *bias;   /* one for each column, or NULL */
    const float *addend; /* rows like C's, or NULL. It may be C itself, but not overlap it */
    int64_t addend_stride;
    bool clamps; /* a NaN stays; the bounds are not NaN */
    float low, high;

    /* Only for plait_multiply_unpacked: it is A's columns that are whole, and a_stride apart. */
    bool a_is_transposed;
} plait_product;

/* Runs on the calling thread, in blocks that fit its caches. It touches nothing past the ends of
 * the rows of A, C, the bias and the addend. */
void plait_multiply(const plait_product *product);
/* The same with a B that is aligned but not packed, in place of product->b. A few rows read it
 * where it lies. More have it packed into `room` on the way, as a transposed A is. */
void plait_multiply_unpacked(const plait_product *product, const plait_matrix *b, float *room);
/* The floats of room for a product of these sizes or smaller. Unless A is transposed, it is no more
 * than plait_packed_floats of B. */
int64_t plait_unpacked_room(const plait_product *product);

/* The size of the parts, when `whole` is cut as evenly as may be into parts of about `most` or
 * less. It is a positive multiple of `multiple`. */
int64_t plait_even_part(int64_t whole, int64_t most, int64_t multiple);

#endif
