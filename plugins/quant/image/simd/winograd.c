/* 3x3 convolutions by Winograd's F(4x4, 3x3), with a quarter of the products, and still exact.
 *
 * Its fractions are all moved to the last transform, and cleared there by a factor of 576. Then
 * inputs grow at most 100 times and weights 49 times, so both still fit 16 bits. Sums may wrap:
 * 576 is 9 * 64, and 9 has an inverse modulo 2^32, so each result is known modulo 2^26. That
 * settles it, since only layers whose results span less than that are sent here.
 *
 * Weights are transformed in each run, a cacheful at a time, so they take no more memory. */
#include "plugins/quant/image/simd/tile.h"

enum {
    TAPS = 3,
    SIDE = WINOGRAD_SIDE,
    PATCH = SIDE + TAPS - 1,
    POINTS = PATCH * PATCH,
    CHUNK = 32, /* input channels whose weights are transformed together */
    STEP = 2 * TILE_COLUMNS,
    /* One point's weights for a chunk. The gap keeps the points from sharing a few cache sets. */
    POINT_WEIGHTS = CHUNK / 2 * STEP + PLAIT_CACHE_LINE / sizeof(int16_t),
    BLOCK_PANELS = 4, /* are emitted together */
    SUMS_STRIDE = BLOCK_PANELS * TILE_COLUMNS
};

#define INVERSE_OF_9 0x38e38e39U

typedef struct {
    const image_box *box;
    int64_t across, patches;
    int64_t point_inputs; /* from one point of `inputs` to the next */
    int16_t *inputs;      /* [chunk][point][patch][CHUNK] */
    int16_t *weights;     /* [point][step] */
    int32_t *products;    /* [patch][point][TILE_COLUMNS] */
    int32_t *sums;        /* [row][column][SUMS_STRIDE] */
    lookahead ahead;
} transform;

/* ---- Along one axis */

VEC_INLINE void mix_inputs(const usvec *d, usvec *to) {
    usvec even = d[4] - d[2], odd = d[3] - d[1];
    usvec high = d[4] - (d[2] << 2), low = d[3] - (d[1] << 2);
    to[0] = ((d[0] - d[2]) << 2) + even;
    to[1] = high + low;
    to[2] = high - low;
    to[3] = even + (odd << 1);
    to[4] = even - (odd << 1);
    to[5] = d[5] - d[3] - (odd << 2);
}

VEC_INLINE void mix_weights(const usvec *g, usvec *to) {
    usvec ends = g[0] + g[2], raised = g[0] + (g[2] << 2), middle = g[1] + g[1];
    to[0] = g[0];
    to[1] = ends + g[1];
    to[2] = ends - g[1];
    to[3] = raised + middle;
    to[4] = raised - middle;
    to[5] = g[2];
}

/* Gives 24 times the results. */
VEC_INLINE void mix_products(const uvec *m, uvec *to) {
    uvec near_sum = (m[1] + m[2]) << 2, near_difference = (m[1] - m[2]) << 2;
    uvec far_sum = m[3] + m[4], far_difference = m[3] - m[4];
    to[0] = m[0] * 6 + far_sum - near_sum;
    to[1] = (far_difference << 1) - near_difference;
    to[2] = (far_sum << 2) - near_sum;
    to[3] = m[5] * 24 + (far_difference << 3) - near_difference;
}

/* ---- Along both */

VEC_INLINE void transform_patch(const staged *in, const char *from, int16_t *to, int64_t stride) {
    usvec columns[PATCH][PATCH], line[PATCH], mixed[PATCH];
    for (int x = 0; x < PATCH; x++) {
        VEC_UNROLL
        for (int y = 0; y < PATCH; y++)
            line[y] = usvec_load(from + y * in->down + x * in->across);
        mix_inputs(line, columns[x]);
    }
    for (int y = 0; y < PATCH; y++) {
        VEC_UNROLL
        for (int x = 0; x < PATCH; x++)
            line[x] = columns[x][y];
        mix_inputs(line, mixed);
        VEC_UNROLL
        for (int x = 0; x < PATCH; x++, to += stride)
            usvec_store(to, mixed[x]);
    }
}

static void transform_inputs(const transform *t, staged in) {
    int64_t channels = t->box->layer->weights.group_inputs;
    for (int64_t patch = 0; patch < t->patches; patch++) {
        const char *corner =
            in.data + SIDE * (patch / t->across * in.down + patch % t->across * in.across);
        for (int64_t c = 0; c < channels; c += USVEC_LANES)
            transform_patch(&in, corner + c * sizeof(int16_t),
                            t->inputs + c / CHUNK * POINTS * t->point_inputs + patch * CHUNK +
                                c % CHUNK,
                            t->point_inputs);
    }
}

static void transform_weights(const transform *t, const int16_t *from, int64_t steps) {
    int64_t tap = t->box->layer->weights.group_inputs / 2 * STEP;
    int16_t *to = t->weights;
    for (int64_t left = steps * TILE_VECTORS; left > 0; left--) {
        usvec columns[TAPS][PATCH], mixed[PATCH];
        VEC_UNROLL
        for (int x = 0; x < TAPS; x++)
            mix_weights((usvec[]){usvec_load(from + x * tap), usvec_load(from + (x + TAPS) * tap),
                                  usvec_load(from + (x + 2 * TAPS) * tap)},
                        columns[x]);
        VEC_UNROLL
        for (int y = 0; y < PATCH; y++) {
            mix_weights((usvec[]){columns[0][y], columns[1][y], columns[2][y]}, mixed);
            VEC_UNROLL
            for (int x = 0; x < PATCH; x++)
                usvec_store(to + (y * PATCH + x) * POINT_WEIGHTS, mixed[x]);
        }
        from += USVEC_LANES;
        to += USVEC_LANES;
    }
}

/* `least` is the least sum that each channel can have. */
VEC_INLINE void transform_back(const int32_t *from, uvec least, int32_t *to, int64_t down) {
    uvec rows[PATCH][SIDE], line[PATCH], mixed[SIDE];
    for (int y = 0; y < PATCH; y++) {
        VEC_UNROLL
        for (int x = 0; x < PATCH; x++)
            line[x] = (uvec)ivec_load(from + (y * PATCH + x) * TILE_COLUMNS);
        mix_products(line, rows[y]);
    }
    for (int x = 0; x < SIDE; x++) {
        VEC_UNROLL
        for (int y = 0; y < PATCH; y++)
            line[y] = rows[y][x];
        mix_products(line, mixed);
        VEC_UNROLL
        for (int y = 0; y < SIDE; y++)
            ivec_store(to + y * down + x * SUMS_STRIDE,
                       (ivec)(((mixed[y] * INVERSE_OF_9 - (least << 6)) >> 6) + least));
    }
}

static void transform_products(const transform *t, span channels, int32_t *sums) {
    const weight_sums *of = t->box->layer->weights.sums + channels.first;
    int32_t least[TILE_COLUMNS] = {0};
    for (int64_t c = 0; c < span_length(channels); c++)
        least[c] = UINT8_MAX * of[c].negative - t->box->zero_point * of[c].all;
    int64_t down = t->across * SIDE * SUMS_STRIDE;
    for (int64_t patch = 0; patch < t->patches; patch++) {
        int32_t *corner =
            sums + SIDE * (patch / t->across * down + patch % t->across * SUMS_STRIDE);
        for (int64_t c = 0; c < span_length(channels); c += VEC_LANES)
            transform_back(t->products + patch * POINTS * TILE_COLUMNS + c,
                           (uvec)ivec_load(least + c), corner + c, down);
    }
}

/* ---- The products, one for each point */

VEC_INLINE void multiply_tile(int rows, const int16_t *inputs, const int16_t *weights,
                              int64_t steps, bool is_first, int32_t *products) {
    tile_shape shape = {BY_PAIRS, rows, TILE_VECTORS};
    tile sums = is_first ? (tile){0} : tile_load(shape, products, POINTS * TILE_COLUMNS);
    const char *row[TILE_ROWS];
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        row[r] = (const char *)(inputs + r * CHUNK);
#pragma GCC unroll 2
    for (int64_t step = 0; step < steps; step++)
        tile_step(&sums, shape, row, step * (int64_t)sizeof(int32_t),
                  (const char *)(weights + step * STEP));
    tile_store(&sums, shape, products, POINTS * TILE_COLUMNS);
}

static __attribute__((noinline)) void multiply_chunk(transform *t, const int16_t *inputs,
                                                     int64_t steps, bool is_first) {
    enum { FETCHES = TAPS * TAPS * CHUNK / 2 * STEP * sizeof(int16_t) / POINTS / PLAIT_CACHE_LINE };
    for (int point = 0; point < POINTS; point++, inputs += t->point_inputs) {
        const int16_t *weights = t->weights + point * POINT_WEIGHTS;
        int32_t *products = t->products + point * TILE_COLUMNS;
        for (int i = 0; i < FETCHES; i++)
            fetch_ahead(&t->ahead);
        int64_t patch = 0;
        for (; patch + TILE_ROWS <= t->patches; patch += TILE_ROWS)
            multiply_tile(TILE_ROWS, inputs + patch * CHUNK, weights, steps, is_first,
                          products + patch * POINTS * TILE_COLUMNS);
        for (; patch < t->patches; patch++)
            multiply_tile(1, inputs + patch * CHUNK, weights, steps, is_first,
                          products + patch * POINTS * TILE_COLUMNS);
    }
}

static void multiply_panel(transform *t, int64_t panel) {
    const packed_weights *w = &t->box->layer->weights;
    const int16_t *weights = (const int16_t *)panel_steps(w, panel);
    t->ahead = (lookahead){(uintptr_t)(weights + w->steps * STEP), PLAIT_CACHE_LINE};
    for (int64_t c = 0; c < w->group_inputs; c += CHUNK) {
        int64_t steps = PLAIT_MIN(CHUNK, w->group_inputs - c) / 2;
        transform_weights(t, weights + c / 2 * STEP, steps);
        multiply_chunk(t, t->inputs + c / CHUNK * POINTS * t->point_inputs, steps, c == 0);
    }
}

/* ---- A box */

/* Shares out the scratch, and gives how much of it that takes. */
static size_t lay_out(transform *t, int64_t rows, int64_t columns, int64_t channels,
                      size_t starts[3]) {
    t->across = plait_ceil_div(columns, SIDE);
    t->patches = plait_ceil_div(rows, SIDE) * t->across;
    t->point_inputs = (t->patches | 1) * CHUNK;
    starts[0] = plait_ceil_div(channels, CHUNK) * POINTS * t->point_inputs * sizeof(int16_t);
    starts[1] = starts[0] + sizeof(int16_t[POINTS][POINT_WEIGHTS]);
    starts[2] = starts[1] + t->patches * sizeof(int32_t[POINTS][TILE_COLUMNS]);
    return starts[2] + t->patches * sizeof(int32_t[SIDE * SIDE][SUMS_STRIDE]);
}

static size_t scratch_bytes(const image_layer *layer, int64_t rows, int64_t columns,
                            int64_t channels) {
    return staged_bytes(layer, plait_round_up(rows, SIDE), plait_round_up(columns, SIDE),
                        channels) +
           lay_out(&(transform){0}, rows, columns, channels, (size_t[3]){0});
}

static void run(const image_box *box) {
    const packed_weights *w = &box->layer->weights;
    int64_t rows = span_length(box->rows), columns = span_length(box->columns);
    char *scratch = box->scratch;
    staged in =
        stage_inputs(box, plait_round_up(rows, SIDE), plait_round_up(columns, SIDE), &scratch);
    transform t = {.box = box, .inputs = (int16_t *)scratch};
    size_t starts[3];
    lay_out(&t, rows, columns, w->group_inputs, starts);
    t.weights = (int16_t *)(scratch + starts[0]);
    t.products = (int32_t *)(scratch + starts[1]);
    t.sums = (int32_t *)(scratch + starts[2]);
    transform_inputs(&t, in);

    for (int64_t first = box->panels.first; first < box->panels.end; first += BLOCK_PANELS) {
        span panels = {first, PLAIT_MIN(first + BLOCK_PANELS, box->panels.end)};
        for (int64_t panel = first; panel < panels.end; panel++) {
            multiply_panel(&t, panel);
            transform_products(&t, panel_channels(w, panel),
                               t.sums + (panel - first) * TILE_COLUMNS);
        }
        for (int64_t y = 0; y < rows; y++)
            box->emit(box, (span){y * columns, (y + 1) * columns}, output_channels(w, panels),
                      t.sums + y * t.across * SIDE * SUMS_STRIDE, SUMS_STRIDE);
    }
}

const image_kernel PLAIT_SIMD(image_winograd) = {scratch_bytes, run};
