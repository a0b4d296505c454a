/* Packs half floats. Multiplying by them is in matmul.c, with the other ways to cut a product. */
#include "sdk/matmul/halves.h"

#include <string.h>

#include "sdk/matmul/kernels.h"

enum { PIECE_ROWS = 32, TASK_COLUMNS = 4 * PLAIT_MOST_PANEL_COLUMNS };

plait_dtype plait_narrowest_dtype(const void *floats, int64_t count) {
    const plait_half_kernels *kernels = PLAIT_SIMD_CHOOSE(plait_halves);
    if (kernels->fit(floats, count, PLAIT_BF16))
        return PLAIT_BF16;
    return kernels->fit(floats, count, PLAIT_F16) ? PLAIT_F16 : PLAIT_F32;
}

typedef struct {
    uint16_t *packed;
    plait_dtype dtype, source;
    const plait_matrix *matrix;
} packing;

static void copy_piece(uint16_t *to, const plait_matrix *piece) {
    const int64_t panel = plait_panel_columns(), item = sizeof *to;
    memset(to, 0, piece->rows * panel * item);
    for (int64_t k = 0; k < piece->rows; k++, to += panel) {
        const char *row = (const char *)piece->data + k * piece->row_stride * item;
        if (piece->column_stride == 1)
            memcpy(to, row, piece->columns * item);
        for (int64_t j = 0; piece->column_stride != 1 && j < piece->columns; j++)
            memcpy(to + j, row + j * piece->column_stride * item, sizeof *to);
    }
}

static void narrow_piece(uint16_t *to, const plait_matrix *piece, plait_dtype dtype) {
    float floats[PIECE_ROWS * PLAIT_MOST_PANEL_COLUMNS];
    plait_pack(floats, piece);
    PLAIT_SIMD_CHOOSE(plait_halves)->narrow(to, floats, piece->rows * plait_panel_columns(), dtype);
}

/* A piece is a few rows of one panel. */
static void pack_piece(const packing *job, int64_t row, int64_t column) {
    plait_matrix piece = *job->matrix;
    int64_t panel = plait_panel_columns(), item = job->source == PLAIT_F32 ? 4 : 2;
    uint16_t *to = job->packed + column * piece.rows + row * panel;
    piece.data =
        (const char *)piece.data + (row * piece.row_stride + column * piece.column_stride) * item;
    piece.rows = PLAIT_MIN(PIECE_ROWS, piece.rows - row);
    piece.columns = PLAIT_MIN(panel, piece.columns - column);
    if (job->source == PLAIT_F32)
        narrow_piece(to, &piece, job->dtype);
    else
        copy_piece(to, &piece);
}

/* The pieces follow each other as the source lies. */
static void pack_task(void *arg, int64_t index, int32_t worker) {
    const packing *job = arg;
    const plait_matrix *m = job->matrix;
    int64_t panel = plait_panel_columns(), first = index * TASK_COLUMNS;
    int64_t across = plait_ceil_div(PLAIT_MIN(TASK_COLUMNS, m->columns - first), panel);
    int64_t down = plait_ceil_div(m->rows, PIECE_ROWS);
    for (int64_t i = 0; i < across * down; i++)
        if (m->column_stride == 1)
            pack_piece(job, i / across * PIECE_ROWS, first + i % across * panel);
        else
            pack_piece(job, i % down * PIECE_ROWS, first + i / down * panel);
}

void plait_pack_halves(uint16_t *packed, plait_dtype dtype, const plait_matrix *matrix,
                       plait_dtype source) {
    packing job = {packed, dtype, source, matrix};
    host->parallel_for(plait_ceil_div(matrix->columns, TASK_COLUMNS), pack_task, &job);
}
