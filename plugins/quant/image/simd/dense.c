/* A convolution as a matrix product. The left matrix is never built: each pixel reads the staged
 * image from its own corner, and one table of offsets takes all of them through the window. */
#include "plugins/quant/image/simd/tile.h"

enum {
    BLOCK_PANELS = 8,        /* the most that a tile of pixels meets before the next is taken */
    BLOCK_BYTES = 128 << 10, /* and the most weights, unless one panel has more */
    BATCH_PIXELS = 8 * TILE_ROWS, /* are emitted together */
    SUMS_STRIDE = BLOCK_PANELS * TILE_COLUMNS + VEC_LANES
};

typedef struct {
    const int16_t *weights;
    int64_t input;  /* its group's first channel, among the staged ones */
    int64_t column; /* its first channel, among the block's */
    bool is_narrow; /* one vector holds it */
} panel;

typedef struct {
    const image_box *box;
    staged in;
    const int64_t *offsets; /* for each step */
    int64_t steps;
    int32_t *sums;
    panel block[BLOCK_PANELS];
    int32_t n_panels;
    lookahead ahead;
} product;

static size_t scratch_bytes(const image_layer *layer, int64_t rows, int64_t columns,
                            int64_t channels) {
    return staged_bytes(layer, rows, columns, channels) + layer->weights.steps * sizeof(int64_t) +
           sizeof(int32_t[BATCH_PIXELS][SUMS_STRIDE]) + LINE_BYTES;
}

static void list_offsets(const image_layer *layer, const staged *in, int64_t *offsets) {
    const packed_weights *w = &layer->weights;
    for (int64_t y = 0, row_runs = w->runs / layer->y.kernel; y < layer->y.kernel; y++)
        for (int64_t x = 0; x < row_runs; x++)
            for (int64_t i = 0; i < w->run_length; i += 2)
                *offsets++ = y * in->tap_down + x * in->tap_across + i;
}

VEC_INLINE void multiply_tile(int rows, int vectors, product *p, const panel *at,
                              const int16_t *const *corners, int32_t *sums) {
    const int16_t *row[TILE_ROWS];
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        row[r] = corners[r] + at->input;
    tile t = {0};
    lookahead ahead = p->ahead;
    const int16_t *step = at->weights;
    const int64_t *offset = p->offsets, *last = offset + p->steps - 1;
    for (; offset < last; offset += 2, step += 4 * TILE_COLUMNS) {
        fetch_ahead(&ahead);
        tile_step(&t, rows, vectors, row, offset[0], step);
        tile_step(&t, rows, vectors, row, offset[1], step + 2 * TILE_COLUMNS);
    }
    if (offset == last)
        tile_step(&t, rows, vectors, row, *offset, step);
    p->ahead.at = ahead.at;
    tile_store(&t, rows, vectors, sums + at->column, SUMS_STRIDE);
}

/* A panel's vectors may spill into the next one's columns, which that then writes over. */
VEC_INLINE void multiply_panels(int rows, product *p, const int16_t *const *corners,
                                int32_t *sums) {
    for (const panel *at = p->block; at < p->block + p->n_panels; at++)
        if (at->is_narrow)
            multiply_tile(rows, 1, p, at, corners, sums);
        else
            multiply_tile(rows, TILE_VECTORS, p, at, corners, sums);
}

static __attribute__((noinline)) void multiply_batch(product *p, const int16_t *const *corners,
                                                     int64_t count) {
    int64_t done = 0;
    for (; done + TILE_ROWS <= count; done += TILE_ROWS)
        multiply_panels(TILE_ROWS, p, corners + done, p->sums + done * SUMS_STRIDE);
    for (; done < count; done++)
        multiply_panels(1, p, corners + done, p->sums + done * SUMS_STRIDE);
}

static void multiply_block(product *p, span channels) {
    int64_t width = span_length(p->box->columns), pixels = span_length(p->box->rows) * width;
    const int16_t *row = p->in.data;
    for (int64_t first = 0, x = 0; first < pixels; first += BATCH_PIXELS) {
        span batch = {first, PLAIT_MIN(first + BATCH_PIXELS, pixels)};
        const int16_t *corners[BATCH_PIXELS];
        for (int64_t i = 0; i < span_length(batch); i++, x++) {
            if (x == width) {
                x = 0;
                row += p->in.down;
            }
            corners[i] = row + x * p->in.across;
        }
        multiply_batch(p, corners, span_length(batch));
        p->box->emit(p->box, batch, channels, p->sums, SUMS_STRIDE);
    }
}

static void choose_block(product *p, span panels) {
    const packed_weights *w = &p->box->layer->weights;
    int64_t first_input = input_channels(w, p->box->panels).first;
    int64_t first_column = panel_channels(w, panels.first).first;
    p->n_panels = (int32_t)span_length(panels);
    for (int64_t i = panels.first; i < panels.end; i++) {
        span channels = panel_channels(w, i);
        p->block[i - panels.first] =
            (panel){.weights = w->panels + i * w->steps * step_size(w),
                    .input = i / w->group_panels * w->group_inputs - first_input,
                    .column = channels.first - first_column,
                    .is_narrow = span_length(channels) <= VEC_LANES};
    }
    int64_t tiles =
        plait_ceil_div(span_length(p->box->rows) * span_length(p->box->columns), TILE_ROWS);
    p->ahead = (lookahead){(uintptr_t)(w->panels + panels.end * w->steps * step_size(w)),
                           plait_ceil_div(2 * step_size(w) * sizeof *w->panels, tiles)};
}

static void run(const image_box *box) {
    const packed_weights *w = &box->layer->weights;
    char *scratch = box->scratch;
    product p = {.box = box, .steps = w->steps};
    p.in = stage_inputs(box, span_length(box->rows), span_length(box->columns), &scratch);
    int64_t *offsets = carve(&scratch, w->steps * sizeof *offsets);
    list_offsets(box->layer, &p.in, offsets);
    p.offsets = offsets;
    p.sums = (int32_t *)scratch;

    int64_t most = plait_ceil_div(BLOCK_BYTES, w->steps * step_size(w) * sizeof *w->panels);
    most = PLAIT_MIN(most, BLOCK_PANELS);
    for (int64_t first = box->panels.first; first < box->panels.end; first += most) {
        span panels = {first, PLAIT_MIN(first + most, box->panels.end)};
        choose_block(&p, panels);
        multiply_block(&p, output_channels(w, panels));
    }
}

const image_kernel PLAIT_SIMD(image_dense) = {scratch_bytes, run};
