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
    int32_t start[TILE_COLUMNS]; /* makes up for a zero point that was staged */
    const char *steps;
    span rests;
    int64_t input;  /* where its group's channels start in a staged pixel, in bytes */
    int64_t column; /* its first channel, among the block's */
    bool is_narrow; /* one vector holds it */
} panel;

typedef struct {
    const image_box *box;
    const packed_weights *weights;
    staged in;
    const int64_t *offsets; /* for each step */
    int32_t *sums;
    panel block[BLOCK_PANELS];
    int32_t n_panels;
    lookahead ahead;
} product;

static size_t scratch_bytes(const image_layer *layer, int64_t rows, int64_t columns,
                            int64_t channels) {
    return staged_bytes(layer, rows, columns, channels) + layer->weights.steps * sizeof(int64_t) +
           sizeof(int32_t[BATCH_PIXELS][SUMS_STRIDE]) + PLAIT_CACHE_LINE;
}

static void list_offsets(const image_layer *layer, const staged *in, int64_t *offsets) {
    const packed_weights *w = &layer->weights;
    int64_t row_runs = w->runs / layer->y.kernel, run_steps = w->steps / w->runs;
    for (int64_t y = 0; y < layer->y.kernel; y++)
        for (int64_t x = 0; x < row_runs; x++)
            for (int64_t i = 0; i < run_steps; i++)
                *offsets++ = y * in->tap_down + x * in->tap_across + i * (int64_t)sizeof(int32_t);
}

VEC_INLINE void multiply_tile(tile_shape shape, product *p, const panel *at,
                              const char *const *corners, int32_t *sums) {
    const packed_weights *w = p->weights;
    const char *row[TALL_ROWS];
    VEC_UNROLL
    for (int r = 0; r < shape.rows; r++)
        row[r] = corners[r] + at->input;
    tile t = tile_load(shape, at->start, 0);
    lookahead ahead = p->ahead;
    const char *step = at->steps;
    const int64_t *offset = p->offsets, *last = offset + w->steps - 1;
    for (; offset < last; offset += 2, step += 2 * STEP_BYTES) {
        fetch_ahead(&ahead);
        tile_step(&t, shape, row, offset[0], step);
        tile_step(&t, shape, row, offset[1], step + STEP_BYTES);
    }
    if (offset == last)
        tile_step(&t, shape, row, *offset, step);
    for (int64_t i = at->rests.first; shape.method == BY_LIGHT_QUADS && i < at->rests.end; i++)
        tile_step(&t, shape, row, p->offsets[w->origins[i]], w->rest_steps + i * STEP_BYTES);
    p->ahead.at = ahead.at;
    tile_store(&t, shape, sums + at->column, SUMS_STRIDE);
}

/* A panel's vectors may spill into the next one's columns, which that then writes over. */
VEC_INLINE void multiply_panels(dot_method method, int rows, product *p, const char *const *corners,
                                int32_t *sums) {
    for (const panel *at = p->block; at < p->block + p->n_panels; at++)
        if (at->is_narrow)
            multiply_tile((tile_shape){method, rows, 1}, p, at, corners, sums);
        else
            multiply_tile((tile_shape){method, rows, TILE_VECTORS}, p, at, corners, sums);
}

VEC_INLINE void multiply_pixels(dot_method method, product *p, const char *const *corners,
                                int64_t count) {
    int64_t done = 0;
    for (; method == BY_QUADS && done + TALL_ROWS <= count; done += TALL_ROWS)
        multiply_panels(method, TALL_ROWS, p, corners + done, p->sums + done * SUMS_STRIDE);
    for (; done + TILE_ROWS <= count; done += TILE_ROWS)
        multiply_panels(method, TILE_ROWS, p, corners + done, p->sums + done * SUMS_STRIDE);
    for (; done < count; done++)
        multiply_panels(method, 1, p, corners + done, p->sums + done * SUMS_STRIDE);
}

static __attribute__((noinline)) void multiply_batch(product *p, const char *const *corners,
                                                     int64_t count) {
    if (VEC_LANES == 16 && p->weights->method == BY_QUADS)
        multiply_pixels(BY_QUADS, p, corners, count);
    else if (VEC_MULTIPLIES_BYTES && p->weights->method == BY_LIGHT_QUADS)
        multiply_pixels(BY_LIGHT_QUADS, p, corners, count);
    else
        multiply_pixels(BY_PAIRS, p, corners, count);
}

static void multiply_block(product *p, span channels) {
    int64_t width = span_length(p->box->columns), pixels = span_length(p->box->rows) * width;
    const char *row = p->in.data;
    for (int64_t first = 0, x = 0; first < pixels; first += BATCH_PIXELS) {
        span batch = {first, PLAIT_MIN(first + BATCH_PIXELS, pixels)};
        const char *corners[BATCH_PIXELS];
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
    const packed_weights *w = p->weights;
    int64_t first_input = input_channels(w, p->box->panels).first;
    int64_t first_column = panel_channels(w, panels.first).first;
    p->n_panels = (int32_t)span_length(panels);
    for (int64_t i = panels.first; i < panels.end; i++) {
        span channels = panel_channels(w, i);
        panel *at = &p->block[i - panels.first];
        *at = (panel){.steps = panel_steps(w, i),
                      .rests = w->rests[i],
                      .input =
                          (i / w->group_panels * w->group_inputs - first_input) * number_bytes(w),
                      .column = channels.first - first_column,
                      .is_narrow = span_length(channels) <= VEC_LANES};
        for (int64_t c = 0; w->method != BY_PAIRS && c < span_length(channels); c++)
            at->start[c] =
                (int32_t)(-(int64_t)p->box->zero_point * w->sums[channels.first + c].all);
    }
    int64_t tiles = plait_ceil_div(span_length(p->box->rows) * span_length(p->box->columns),
                                   w->method == BY_QUADS ? TALL_ROWS : TILE_ROWS);
    p->ahead =
        (lookahead){(uintptr_t)panel_steps(w, panels.end), plait_ceil_div(2 * STEP_BYTES, tiles)};
}

static void run(const image_box *box) {
    const packed_weights *w = &box->layer->weights;
    char *scratch = box->scratch;
    product p = {.box = box, .weights = w};
    p.in = stage_inputs(box, span_length(box->rows), span_length(box->columns), &scratch);
    int64_t *offsets = carve(&scratch, w->steps * sizeof *offsets);
    list_offsets(box->layer, &p.in, offsets);
    p.offsets = offsets;
    p.sums = (int32_t *)scratch;

    int64_t most = PLAIT_MIN(plait_ceil_div(BLOCK_BYTES, w->steps * STEP_BYTES), BLOCK_PANELS);
    for (int64_t first = box->panels.first; first < box->panels.end; first += most) {
        span panels = {first, PLAIT_MIN(first + most, box->panels.end)};
        choose_block(&p, panels);
        multiply_block(&p, output_channels(w, panels));
    }
}

const image_kernel PLAIT_SIMD(image_dense) = {scratch_bytes, run};

image_processor PLAIT_SIMD(image_this_processor)(void) {
    return (image_processor){VEC_LANES, vec_multiplies_quads() ? BY_QUADS
                                        : VEC_MULTIPLIES_BYTES ? BY_LIGHT_QUADS
                                                               : BY_PAIRS};
}
