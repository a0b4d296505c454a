/* Cuts a product into blocks that fit a core's cache, and packing into tasks. */
#include "sdk/matmul/matmul.h"

#include "sdk/matmul/halves.h"
#include "sdk/matmul/kernels.h"

enum {
    BLOCK_DEPTH = 768,
    BLOCK_FLOATS = 80 << 10, /* of A, which stays in the second-level cache while panels pass */
    FETCHED_DEPTH = 384,     /* of a row-major B, whose rows compete for a few sets of the cache */
    PACK_TASK_FLOATS = 128 << 10,
    MOST_DOTTED_ROWS = 3
};

static const plait_matmul_kernels *kernels(void) {
    return PLAIT_SIMD_CHOOSE(plait_matmul);
}

int64_t plait_panel_columns(void) {
    return kernels()->panel_columns;
}

int64_t plait_packed_floats(int64_t rows, int64_t columns) {
    return rows * plait_round_up(columns, plait_panel_columns());
}

plait_panels plait_packed_panels(const float *packed, int64_t rows) {
    return (plait_panels){packed, plait_panel_columns(), rows * plait_panel_columns()};
}

plait_panels plait_panels_from(plait_panels panels, int64_t column) {
    panels.data += column / plait_panel_columns() * panels.panel_stride;
    return panels;
}

void plait_pack(float *packed, const plait_matrix *matrix) {
    kernels()->pack(packed, matrix);
}

typedef struct {
    float *packed;
    const plait_matrix *matrix;
    int64_t task_columns;
} packing;

static void pack_task(void *arg, int64_t index, int32_t worker) {
    const packing *job = arg;
    int64_t column = index * job->task_columns;
    plait_matrix part = *job->matrix;
    part.data = (const char *)part.data + column * part.column_stride * (int64_t)sizeof(float);
    part.columns = PLAIT_MIN(job->task_columns, part.columns - column);
    plait_pack(job->packed + column * part.rows, &part);
}

void plait_pack_in_parallel(float *packed, const plait_matrix *matrix) {
    if (matrix->rows == 0)
        return;
    int64_t columns = plait_ceil_div(PACK_TASK_FLOATS, matrix->rows);
    packing job = {packed, matrix, plait_round_up(columns, PLAIT_MOST_PANEL_COLUMNS)};
    host->parallel_for(plait_ceil_div(matrix->columns, job.task_columns), pack_task, &job);
}

int64_t plait_even_part(int64_t whole, int64_t most, int64_t multiple) {
    int64_t parts = plait_ceil_div(PLAIT_MAX(whole, 1), PLAIT_MAX(most, 1));
    return plait_round_up(plait_ceil_div(PLAIT_MAX(whole, 1), parts), multiple);
}

/* ---- Parts of a product */

static plait_product rows_of(plait_product product, int64_t row, int64_t most) {
    product.rows = PLAIT_MIN(most, product.rows - row);
    product.a += row * (product.a_is_transposed ? 1 : product.a_stride);
    product.c += row * product.c_stride;
    if (product.addend)
        product.addend += row * product.addend_stride;
    return product;
}

static plait_product columns_from(plait_product product, int64_t column) {
    product.columns -= column;
    product.c += column;
    if (product.bias)
        product.bias += column;
    if (product.addend)
        product.addend += column;
    return product;
}

/* The first slab adds the bias and the addend, the others add to C, and the last one clamps. B is
 * left to the caller. */
static plait_product slab_of(plait_product product, int64_t k, int64_t most) {
    product.clamps &= k + most >= product.depth;
    product.depth = PLAIT_MIN(most, product.depth - k);
    product.a += k * (product.a_is_transposed ? product.a_stride : 1);
    if (k > 0) {
        product.bias = NULL;
        product.addend = product.c;
        product.addend_stride = product.c_stride;
    }
    return product;
}

static int64_t block_rows(const plait_product *product, int64_t depth) {
    return plait_even_part(product->rows, BLOCK_FLOATS / depth, PLAIT_TILE_ROWS);
}

/* ---- With B in panels */

static void multiply_in_depth(const plait_product *whole, int64_t depth) {
    for (int64_t k = 0; k == 0 || k < whole->depth; k += depth) {
        plait_product slab = slab_of(*whole, k, depth);
        slab.b.data += k * slab.b.row_stride;
        if (k + depth < whole->depth)
            slab.next_b = slab.b.data + depth * slab.b.row_stride;
        kernels()->multiply_block(&slab);
    }
}

void plait_multiply(const plait_product *product) {
    if (product->rows <= PLAIT_TILE_ROWS) {
        if (product->rows > 0)
            kernels()->multiply_block(product);
        return;
    }
    int64_t depth = plait_even_part(product->depth, BLOCK_DEPTH, PLAIT_LINE_FLOATS);
    int64_t rows = block_rows(product, depth);
    for (int64_t row = 0; row < product->rows; row += rows) {
        plait_product part = rows_of(*product, row, rows);
        if (row + rows < product->rows)
            part.next_b = part.b.data;
        multiply_in_depth(&part, depth);
    }
}

/* ---- With B in panels of half floats. A first tile widens each into the room, for the rest. */

int64_t plait_halves_room(const plait_product *product) {
    return PLAIT_MIN(product->depth, BLOCK_DEPTH) * plait_panel_columns();
}

static void multiply_widened(plait_product slab, const uint16_t *b, int64_t b_depth,
                             plait_dtype dtype, float *room) {
    int64_t panel = plait_panel_columns();
    int64_t first = PLAIT_MIN(PLAIT_TILE_ROWS, plait_ceil_div(slab.rows, 2));
    slab.b = plait_packed_panels(room, slab.depth);
    for (int64_t column = 0; column < slab.columns; column += panel) {
        plait_product part = columns_from(slab, column);
        part.columns = PLAIT_MIN(panel, part.columns);
        part.next_b = (const float *)(b + (column + panel) * b_depth);
        plait_product top = rows_of(part, 0, first), rest = rows_of(part, first, part.rows);
        PLAIT_SIMD_CHOOSE(plait_halves)->multiply_few_rows(&top, b + column * b_depth, dtype, room);
        if (rest.rows > 0)
            kernels()->multiply_block(&rest);
    }
}

void plait_multiply_halves(const plait_product *product, const uint16_t *panels, plait_dtype dtype,
                           float *room) {
    if (product->rows <= PLAIT_TILE_ROWS) {
        if (product->rows > 0)
            PLAIT_SIMD_CHOOSE(plait_halves)->multiply_few_rows(product, panels, dtype, NULL);
        return;
    }
    int64_t depth = plait_even_part(product->depth, BLOCK_DEPTH, PLAIT_LINE_FLOATS);
    int64_t rows = block_rows(product, depth);
    for (int64_t row = 0; row < product->rows; row += rows)
        for (int64_t k = 0; k == 0 || k < product->depth; k += depth)
            multiply_widened(slab_of(rows_of(*product, row, rows), k, depth),
                             panels + k * plait_panel_columns(), product->depth, dtype, room);
}

/* ---- With B as it lies. The room holds a slab of B in panels, and then a block of A's rows. */

static int64_t panels_room(const plait_product *product) {
    return plait_packed_floats(PLAIT_MIN(product->depth, BLOCK_DEPTH), product->columns);
}

/* An odd number of lines keeps the rows from meeting in one set of the cache. */
static int64_t padded_depth(int64_t depth) {
    return (plait_ceil_div(depth, PLAIT_LINE_FLOATS) | 1) * PLAIT_LINE_FLOATS;
}

int64_t plait_unpacked_room(const plait_product *product) {
    int64_t depth = padded_depth(PLAIT_MIN(product->depth, BLOCK_DEPTH));
    int64_t spare_rows = PLAIT_TILE_ROWS + PLAIT_LINE_FLOATS;
    int64_t block = PLAIT_MIN(product->rows * depth, BLOCK_FLOATS) + spare_rows * depth;
    return panels_room(product) + (product->a_is_transposed ? block : 0);
}

/* The first block of rows packs the panels, and keeps them only if others follow. */
static void multiply_slab(plait_product slab, const plait_matrix *b, float *panels, float *copy) {
    int64_t stride = padded_depth(slab.depth);
    int64_t rows = block_rows(&slab, stride);
    slab.b = plait_packed_panels(panels, rows < slab.rows ? slab.depth : 0);
    slab.next_b = panels;
    for (int64_t row = 0; row < slab.rows; row += rows) {
        plait_product part = rows_of(slab, row, rows);
        if (part.a_is_transposed) {
            kernels()->transpose(copy, stride, part.a, part.a_stride, part.rows, part.depth);
            part.a = copy;
            part.a_stride = stride;
        }
        if (row == 0)
            kernels()->pack_and_multiply(&part, b);
        else
            kernels()->multiply_block(&part);
    }
}

static void multiply_in_slabs(const plait_product *product, const plait_matrix *b, float *room) {
    int64_t most = b->column_stride == 1 ? FETCHED_DEPTH : BLOCK_DEPTH;
    int64_t depth = plait_even_part(product->depth, most, PLAIT_LINE_FLOATS);
    for (int64_t k = 0; k == 0 || k < product->depth; k += depth) {
        plait_matrix source = *b;
        source.data = (const float *)b->data + k * b->row_stride;
        multiply_slab(slab_of(*product, k, depth), &source, room, room + panels_room(product));
    }
}

void plait_multiply_unpacked(const plait_product *product, const plait_matrix *b, float *room) {
    bool has_rows = !product->a_is_transposed;
    if (has_rows && product->rows <= MOST_DOTTED_ROWS && b->row_stride == 1 &&
        b->column_stride != 1) {
        kernels()->multiply_by_dots(product, b->data, b->column_stride);
        return;
    }
    int64_t done = 0;
    if (has_rows && product->rows <= PLAIT_TILE_ROWS && b->column_stride == 1) {
        plait_product in_place = *product;
        in_place.columns = done = b->columns - b->columns % kernels()->lanes;
        in_place.b = (plait_panels){b->data, b->row_stride, plait_panel_columns()};
        plait_multiply(&in_place);
    }
    plait_matrix rest = *b;
    rest.data = (const float *)b->data + done;
    rest.columns -= done;
    plait_product others = columns_from(*product, done);
    if (others.columns > 0)
        multiply_in_slabs(&others, &rest, room);
}
