/* Winograd's F(4x4, 3x3), after Lavin and Gray: inputs and weights are transformed to their values
 * at 6x6 points, each point is a matrix product over the channels, and the sums are turned back.
 *
 * The weights are transformed anew in each run, a few at a time and within the cache. Kept in that
 * form they would take four times the memory, and be slower to fetch than they are to compute. */
#include "plugins/conv/winograd.h"

#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/simd/points.h"
#include "sdk/matmul/tile.h"

enum { DEPTH = WINOGRAD_DEPTH };

/* ---- Tiles */

typedef struct {
    const conv_part *part;
    conv_span tiles;
    float *inputs, *sums, *weights, *zeros;
    int64_t input_stride, sum_stride;
} job;

static __attribute__((noinline)) void load_tile(const job *j, int64_t tile) {
    const float *pixels[SIDE][SIDE];
    find_pixels(j->part->layer, &j->part->in, tile, j->zeros, pixels);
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
