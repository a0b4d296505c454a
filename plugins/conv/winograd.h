/* Winograd's F(4x4, 3x3): a tile of 4x4 results costs 36 products for each pair of channels, where
 * the direct way costs 144. Tiles are numbered row by row through the whole batch. */
#ifndef CONV_WINOGRAD_H
#define CONV_WINOGRAD_H

#include "plugins/conv/layer.h"
#include "sdk/matmul/matmul.h"

enum {
    WINOGRAD_TILE = 4,
    WINOGRAD_SIDE = WINOGRAD_TILE + 2,
    WINOGRAD_POINTS = WINOGRAD_SIDE * WINOGRAD_SIDE,
    WINOGRAD_DEPTH = 32, /* the input channels that are multiplied in one go */
    WINOGRAD_SKEW =
        16 /* floats between two points' matrices, to put them in different cache sets */
};

static inline int64_t winograd_tiles_along(const plait_window_axis *axis) {
    return plait_ceil_div(axis->output, WINOGRAD_TILE);
}

static inline int64_t winograd_tile_count(const conv_layer *layer, int64_t batch) {
    return batch * winograd_tiles_along(&layer->y) * winograd_tiles_along(&layer->x);
}

/* The results of some tiles in one row of them, as far as they lie in the image. */
typedef struct {
    int64_t n, y, x;
    int64_t pixel; /* the same place, counted through the batch */
    int64_t rows, columns;
} winograd_patch;

static inline winograd_patch winograd_patch_of(const conv_layer *layer, conv_span tiles) {
    int64_t across = winograd_tiles_along(&layer->x);
    int64_t down = winograd_tiles_along(&layer->y);
    winograd_patch p = {.n = tiles.first / across / down,
                        .y = tiles.first / across % down * WINOGRAD_TILE,
                        .x = tiles.first % across * WINOGRAD_TILE};
    p.pixel = (p.n * layer->y.output + p.y) * layer->x.output + p.x;
    p.rows = PLAIT_MIN(WINOGRAD_TILE, layer->y.output - p.y);
    p.columns = PLAIT_MIN(conv_length(tiles) * WINOGRAD_TILE, layer->x.output - p.x);
    return p;
}

/* Roughly what one part takes: transforms of inputs, weights and sums, and then the products. */
static inline double winograd_cycles(int64_t tiles, int64_t inputs, int64_t outputs) {
    double pairs = (double)inputs * (double)outputs;
    return (double)tiles * (16.0 * (double)inputs + 14.0 * (double)outputs) + 7 * pairs +
           (double)PLAIT_MAX(tiles, 3) * WINOGRAD_POINTS * pairs * CONV_PRODUCT_CYCLES;
}

/* Where things lie in a part's scratch, in floats. */
typedef struct {
    int64_t inputs, input_stride; /* by blocks of depth, points, tiles and channels */
    int64_t sums, sum_stride;     /* by points, tiles and a panel's columns */
    int64_t weights;              /* by depth, one row of points and a panel's columns */
    int64_t zeros;
    int64_t floats;
} winograd_scratch;

static inline winograd_scratch winograd_scratch_for(const conv_layer *layer, int64_t tiles) {
    int64_t blocks = plait_ceil_div(layer->in_channels, WINOGRAD_DEPTH);
    winograd_scratch s = {.input_stride = tiles * WINOGRAD_DEPTH + WINOGRAD_SKEW,
                          .sum_stride = tiles * plait_panel_columns() + WINOGRAD_SKEW};
    s.sums = blocks * WINOGRAD_POINTS * s.input_stride;
    s.weights = s.sums + WINOGRAD_POINTS * s.sum_stride;
    s.zeros = s.weights + WINOGRAD_SIDE * WINOGRAD_DEPTH * plait_panel_columns();
    s.floats = s.zeros + layer->in_channels;
    return s;
}

/* The part's box has every pixel, of which this computes the given tiles. */
typedef void winograd_kernel(const conv_part *part, conv_span tiles);
PLAIT_SIMD_DECLARE(winograd_kernel, conv_winograd);

#endif
