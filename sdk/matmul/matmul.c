/* Cuts a product into blocks that fit a core's cache, and packing into tasks. */
#include "sdk/matmul/matmul.h"

#include "sdk/matmul/kernels.h"

enum {
    BLOCK_DEPTH = 768,
    BLOCK_FLOATS = 80 << 10, /* of A, which stays in the second-level cache while panels pass */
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

/* The first block adds the bias and the addend, the others add to C, and the last one clamps. */
static void multiply_in_depth(const plait_product *whole, int64_t block_depth) {
    plait_product block = *whole;
    for (int64_t left = whole->depth - block_depth; left > 0; left -= block_depth) {
        block.depth = block_depth;
        block.clamps = false;
        block.next_b = block.b.data + block_depth * block.b.row_stride;
        kernels()->multiply_block(&block);
        block.a += block_depth;
        block.b.data = block.next_b;
        block.bias = NULL;
        block.addend = block.c;
        block.addend_stride = block.c_stride;
        block.depth = left;
    }
    block.clamps = whole->clamps;
    block.next_b = whole->next_b;
    kernels()->multiply_block(&block);
}

void plait_multiply(const plait_product *product) {
    if (product->rows <= PLAIT_TILE_ROWS) {
        if (product->rows > 0)
            kernels()->multiply_block(product);
        return;
    }
    int64_t depth = plait_even_part(product->depth, BLOCK_DEPTH, 16);
    int64_t rows = plait_even_part(product->rows, BLOCK_FLOATS / depth, PLAIT_TILE_ROWS);
    for (int64_t row = 0; row < product->rows; row += rows) {
        plait_product part = *product;
        part.rows = PLAIT_MIN(rows, product->rows - row);
        part.a += row * part.a_stride;
        part.c += row * part.c_stride;
        if (part.addend)
            part.addend += row * part.addend_stride;
        if (row + rows < product->rows)
            part.next_b = part.b.data;
        multiply_in_depth(&part, depth);
    }
}

/* The product's columns from `column` on. */
static plait_product columns_from(plait_product product, int64_t column) {
    product.columns -= column;
    product.c += column;
    if (product.bias)
        product.bias += column;
    if (product.addend)
        product.addend += column;
    return product;
}

void plait_multiply_unpacked(const plait_product *product, const plait_matrix *b, float *room) {
    if (product->rows <= MOST_DOTTED_ROWS && b->row_stride == 1 && b->column_stride != 1) {
        kernels()->multiply_by_dots(product, b->data, b->column_stride);
        return;
    }
    int64_t done = 0;
    if (product->rows <= PLAIT_TILE_ROWS && b->column_stride == 1) {
        plait_product in_place = *product;
        in_place.columns = done = b->columns - b->columns % plait_panel_columns();
        in_place.b = (plait_panels){b->data, b->row_stride, plait_panel_columns()};
        plait_multiply(&in_place);
    }
    plait_matrix rest = *b;
    rest.data = (const float *)b->data + done;
    rest.columns -= done;
    plait_pack(room, &rest);
    plait_product packed = columns_from(*product, done);
    packed.b = plait_packed_panels(room, b->rows);
    plait_multiply(&packed);
}
