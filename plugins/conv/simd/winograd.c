/* Winograd's F(4x4, 3x3), after Lavin and Gray: inputs and weights are transformed to their values
 * at 6x6 points, each point is a matrix product over the channels, and the sums are turned back.
 *
 * The weights are transformed anew in each run, a few at a time and within the cache. Kept in that
 * form they would take four times the memory, and be slower to fetch than they are to compute. */
#include "plugins/conv/winograd.h"

#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "sdk/matmul/tile.h"

enum { TILE = WINOGRAD_TILE, SIDE = WINOGRAD_SIDE, DEPTH = WINOGRAD_DEPTH };

/* ---- Along one axis.
 *
 * The points are 0, A, -A, B, -B and infinity. With A and B on either side of 1, rounding errors
 * are several times smaller than with the usual 1 and 2. */

#define A 0.625
#define B 1.5
/* For each finite point, the product of its differences from the others. */
#define NORM_0 (A * A * B * B)
#define NORM_A (2 * A * A * (A * A - B * B))
#define NORM_B (2 * B * B * (B * B - A * A))

VEC_INLINE vec add_times(vec sum, double factor, vec x) {
    return vec_fma(vec_splat((float)factor), x, sum);
}

VEC_INLINE void transform_inputs(const vec *d, vec *at) {
    vec even_a = add_times(d[4], -B * B, d[2]);
    vec odd_a = add_times(d[3], -B * B, d[1]);
    vec even_b = add_times(d[4], -A * A, d[2]);
    vec odd_b = add_times(d[3], -A * A, d[1]);
    at[0] = add_times(add_times(d[4], -(A * A + B * B), d[2]), NORM_0, d[0]);
    at[1] = add_times(even_a, A, odd_a);
    at[2] = add_times(even_a, -A, odd_a);
    at[3] = add_times(even_b, B, odd_b);
    at[4] = add_times(even_b, -B, odd_b);
    at[5] = add_times(add_times(d[5], -(A * A + B * B), d[3]), NORM_0, d[1]);
}

/* The value at one point of the polynomial whose coefficients are three weights. */
VEC_INLINE vec transform_weights(vec g0, vec g1, vec g2, int point) {
    if (point == 0 || point == SIDE - 1)
        return point == 0 ? g0 : g2;
    double x = point <= 2 ? A : B;
    return add_times(add_times(g0, x * x, g2), point % 2 ? x : -x, g1);
}

VEC_INLINE void transform_sums(const vec *m, vec *y) {
    vec even_a = (m[1] + m[2]) * (float)(1 / NORM_A);
    vec odd_a = (m[1] - m[2]) * (float)(A / NORM_A);
    vec even_b = m[3] + m[4];
    vec odd_b = m[3] - m[4];
    y[0] = add_times(add_times(even_a, 1 / NORM_B, even_b), 1 / NORM_0, m[0]);
    y[1] = add_times(odd_a, B / NORM_B, odd_b);
    y[2] = add_times(even_a * (float)(A * A), B * B / NORM_B, even_b);
    y[3] = add_times(add_times(m[5], A * A, odd_a), B * B * B / NORM_B, odd_b);
}

/* ---- Tiles */

typedef struct {
    const conv_part *part;
    conv_span tiles;
    float *inputs, *sums, *weights, *zeros;
    int64_t input_stride, sum_stride;
} job;

static void find_pixels(const job *j, int64_t tile, const float *pixels[SIDE][SIDE]) {
    const conv_layer *layer = j->part->layer;
    const conv_image *in = &j->part->in;
    winograd_patch at = winograd_patch_of(layer, (conv_span){tile, tile + 1});
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            int64_t y = at.y + row - layer->y.pad_before;
            int64_t x = at.x + column - layer->x.pad_before;
            bool inside = y >= 0 && y < layer->y.input && x >= 0 && x < layer->x.input;
            pixels[row][column] =
                inside ? conv_row(in, at.n, y, 0) + x * in->pixel_stride : j->zeros;
        }
}

VEC_INLINE void load_vector(const float *pixels[SIDE][SIDE], int64_t channel, int lanes, float *to,
                            int64_t stride) {
    vec halfway[SIDE][SIDE];
    for (int row = 0; row < SIDE; row++) {
        vec d[SIDE];
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            d[i] = vec_load_lanes(pixels[row][i] + channel, lanes);
        transform_inputs(d, halfway[row]);
    }
    for (int column = 0; column < SIDE; column++) {
        vec d[SIDE], at[SIDE];
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            d[i] = halfway[i][column];
        transform_inputs(d, at);
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            vec_store(to + (i * SIDE + column) * stride, at[i]);
    }
}

static __attribute__((noinline)) void load_tile(const job *j, int64_t tile) {
    const float *pixels[SIDE][SIDE];
    find_pixels(j, tile, pixels);
    int64_t channels = j->part->layer->in_channels;
    int64_t stride = j->input_stride;
    float *first = j->inputs + (tile - j->tiles.first) * DEPTH;
    for (int64_t c = 0; c < channels; c += VEC_LANES) {
        float *to = first + c / DEPTH * WINOGRAD_POINTS * stride + c % DEPTH;
        if (c + VEC_LANES <= channels)
            load_vector(pixels, c, VEC_LANES, to, stride);
        else
            load_vector(pixels, c, (int)(channels - c), to, stride);
    }
}

VEC_INLINE void store_vector(const outlet *o, const winograd_patch *p, int64_t width,
                             const float *sums, int64_t stride, int64_t channel, int lanes) {
    vec halfway[SIDE][TILE];
    for (int column = 0; column < SIDE; column++) {
        vec m[SIDE];
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            m[i] = vec_load(sums + (i * SIDE + column) * stride);
        transform_sums(m, halfway[column]);
    }
    vec bias = bias_at(o, channel, lanes);
    for (int row = 0; row < p->rows; row++) {
        vec m[SIDE], y[TILE];
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            m[i] = halfway[i][row];
        transform_sums(m, y);
        VEC_UNROLL
        for (int i = 0; i < TILE; i++)
            if (i < p->columns)
                finish(o, p->pixel + row * width + i, channel, lanes, y[i] + bias);
    }
}

static __attribute__((noinline)) void store_tile(const job *j, int64_t tile, conv_span channels) {
    const conv_layer *layer = j->part->layer;
    outlet o = outlet_of(j->part);
    winograd_patch p = winograd_patch_of(layer, (conv_span){tile, tile + 1});
    const float *sums = j->sums + (tile - j->tiles.first) * PLAIT_TILE_COLUMNS;
    for (int64_t c = channels.first; c < channels.end; c += VEC_LANES, sums += VEC_LANES)
        if (c + VEC_LANES <= channels.end)
            store_vector(&o, &p, layer->x.output, sums, j->sum_stride, c, VEC_LANES);
        else
            store_vector(&o, &p, layer->x.output, sums, j->sum_stride, c, (int)(channels.end - c));
}

/* ---- Products */

/* Some input channels of one panel. */
typedef struct {
    const float *weights;
    int64_t first, depth;
    int vectors;
} block;

VEC_INLINE void expand_row(int row, const block *b, float *to) {
    const float *g = b->weights;
    int64_t width = b->vectors * VEC_LANES;
    for (int64_t k = b->depth; k > 0; k--, g += 9 * width, to += SIDE * PLAIT_TILE_COLUMNS)
        for (int64_t v = 0; v < width; v += VEC_LANES) {
            vec halfway[3];
            VEC_UNROLL
            for (int i = 0; i < 3; i++)
                halfway[i] = transform_weights(vec_load(g + i * width + v),
                                               vec_load(g + (3 + i) * width + v),
                                               vec_load(g + (6 + i) * width + v), row);
            VEC_UNROLL
            for (int i = 0; i < SIDE; i++)
                vec_store(to + i * PLAIT_TILE_COLUMNS + v,
                          transform_weights(halfway[0], halfway[1], halfway[2], i));
        }
}

/* Transforms a block's weights for one row of points. */
static __attribute__((noinline)) void expand(const job *j, const block *b, int row) {
    VEC_UNROLL
    for (int constant = 0; constant < SIDE; constant++)
        if (row == constant)
            expand_row(constant, b, j->weights);
}

/* Some tiles, for each point in a row. */
VEC_INLINE void multiply_tiles(int rows, int vectors, const job *j, const block *b, int row,
                               int64_t first_tile, plait_ahead *ahead) {
    int64_t point = row * SIDE;
    const float *first = j->inputs + first_tile * DEPTH +
                         (b->first / DEPTH * WINOGRAD_POINTS + point) * j->input_stride;
    const float *inputs = first;
    float *sums = j->sums + point * j->sum_stride + first_tile * PLAIT_TILE_COLUMNS;
    for (int i = 0; i < SIDE; i++, inputs += j->input_stride, sums += j->sum_stride) {
        const float *a[PLAIT_TILE_ROWS];
        VEC_UNROLL
        for (int r = 0; r < rows; r++)
            a[r] = inputs + r * DEPTH;
        const float *next = i + 1 < SIDE ? inputs + j->input_stride : first + rows * DEPTH;
        VEC_UNROLL
        for (size_t at = 0; at < rows * DEPTH * sizeof(float); at += PLAIT_CACHE_LINE)
            __builtin_prefetch((const char *)next + at);
        plait_sums tile = {0};
        plait_tile_accumulate(&tile, rows, vectors, a, j->weights + i * PLAIT_TILE_COLUMNS,
                              SIDE * PLAIT_TILE_COLUMNS, b->depth, ahead);
        if (b->first > 0)
            plait_tile_add(&tile, rows, vectors, VEC_LANES, sums, PLAIT_TILE_COLUMNS);
        plait_tile_store(&tile, rows, vectors, VEC_LANES, sums, PLAIT_TILE_COLUMNS);
    }
}

/* The next block's weights are fetched meanwhile, at an even pace. */
static __attribute__((noinline)) void multiply_block(const job *j, const block *b) {
    int64_t tiles = conv_length(j->tiles);
    int64_t floats = 9 * b->vectors * VEC_LANES;
    int64_t step = plait_ceil_div(PLAIT_TILE_STEPS * floats * sizeof(float),
                                  WINOGRAD_POINTS * plait_ceil_div(tiles, PLAIT_TILE_ROWS));
    plait_ahead ahead = {(uintptr_t)(b->weights + b->depth * floats),
                         PLAIT_MIN(step, PLAIT_CACHE_LINE)};
    for (int row = 0; row < SIDE; row++) {
        expand(j, b, row);
        for (int64_t tile = 0, rows; tile < tiles; tile += rows) {
            rows = plait_tile_rows(tiles - tile);
            PLAIT_TILE_DISPATCH(multiply_tiles, rows, b->vectors, j, b, row, tile, &ahead);
        }
    }
}

/* The channels count from the box's first. */
static void compute_panel(const job *j, conv_span channels) {
    const conv_layer *layer = j->part->layer;
    int64_t column = j->part->box.channels.first + channels.first;
    block b = {.weights = layer->weights + column * 9 * layer->in_channels,
               .vectors = (int)plait_ceil_div(conv_length(channels), VEC_LANES)};
    for (; b.first < layer->in_channels; b.first += DEPTH) {
        b.depth = PLAIT_MIN(DEPTH, layer->in_channels - b.first);
        multiply_block(j, &b);
        b.weights += b.depth * 9 * b.vectors * VEC_LANES;
    }
    for (int64_t tile = j->tiles.first; tile < j->tiles.end; tile++)
        store_tile(j, tile, channels);
}

void PLAIT_SIMD(conv_winograd)(const conv_part *part, conv_span tiles) {
    winograd_scratch s = winograd_scratch_for(part->layer, conv_length(tiles));
    float *scratch = part->scratch;
    job j = {.part = part,
             .tiles = tiles,
             .inputs = scratch + s.inputs,
             .sums = scratch + s.sums,
             .weights = scratch + s.weights,
             .zeros = scratch + s.zeros,
             .input_stride = s.input_stride,
             .sum_stride = s.sum_stride};
    memset(j.zeros, 0, part->layer->in_channels * sizeof(float));
    for (int64_t tile = tiles.first; tile < tiles.end; tile++)
        load_tile(&j, tile);
    int64_t channels = conv_length(part->box.channels);
    for (int64_t c = 0; c < channels; c += PLAIT_TILE_COLUMNS)
        compute_panel(&j, (conv_span){c, PLAIT_MIN(c + PLAIT_TILE_COLUMNS, channels)});
}
