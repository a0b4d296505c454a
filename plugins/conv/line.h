/* Winograd's method along one line, for dense 1-D layers with any window and any dilation.
 *
 * A tile is four results that lie a dilation apart, and tiles are numbered by their first results.
 * Up to three taps take 6 points, and up to five take 8. A longer window is cut into runs of four
 * taps, so that each run reads the inputs of the tile after that of the run before: those are
 * transformed once for all runs, whose products are summed before they are turned back. */
#ifndef CONV_LINE_H
#define CONV_LINE_H

#include "plugins/conv/layer.h"
#include "sdk/matmul/matmul.h"

enum {
    LINE_TILE = 4,
    LINE_DEPTH = 64, /* the input channels that are multiplied in one go */
    LINE_SKEW = 16,  /* floats between two points' matrices, to put them in different cache sets */
    LINE_STEP = 288  /* results in a row that are worth a pass over the weights */
};

typedef struct {
    int pairs;     /* of points x and -x. The others are 0 and infinity */
    int64_t runs;  /* of taps */
    int last_taps; /* of the last run. Only a full one has a weight at infinity */
} line_method;

static inline line_method line_method_for(int64_t taps) {
    int64_t runs = PLAIT_MAX(plait_ceil_div(taps - 1, LINE_TILE), 1);
    return (line_method){taps <= 3 ? 2 : 3, runs, (int)(taps - (runs - 1) * LINE_TILE)};
}

static inline bool line_needs_infinity(line_method m) {
    return m.last_taps == 2 * m.pairs - 1;
}

/* For one tile and one pair of channels, where the direct way has four for each tap. */
static inline int64_t line_products(int64_t taps) {
    line_method m = line_method_for(taps);
    return m.runs * (2 * m.pairs + 1) + line_needs_infinity(m);
}

static inline int64_t line_tile_count(int64_t results, int64_t dilation) {
    int64_t period = LINE_TILE * dilation;
    return results / period * dilation + PLAIT_MIN(results % period, dilation);
}

/* The most taps that feed one result. */
static inline int64_t line_taps(const conv_layer *layer) {
    return plait_ceil_div(layer->x.kernel, layer->x.stride);
}

/* Whether the method applies, and wins clearly by rough costs in cycles: those of the products, of
 * transforming the weights, and of transforming inputs and sums. */
static inline bool line_suits(const conv_layer *layer) {
    const plait_window_axis *x = &layer->x, *y = &layer->y;
    if (layer->kind != CONV_DENSE || layer->form != CONV_PANELS || layer->groups > 1 ||
        y->kernel > 1 || y->input != 1 || y->output != 1 || y->pad_before ||
        (x->stride > 1 && !layer->is_transposed))
        return false;
    int64_t taps = line_taps(layer), results = x->output / x->stride;
    double tiles = (double)line_tile_count(results, x->dilation);
    double more_tiles = (double)(line_method_for(taps).runs - 1) * (double)x->dilation;
    double inputs = (double)layer->in_channels, outputs = (double)PLAIT_MAX(layer->channels, 8);
    double pair_cycles = inputs * outputs * CONV_PRODUCT_CYCLES;
    double cycles = (tiles + 4) * (double)line_products(taps) * pair_cycles +
                    3 * ((tiles + more_tiles) * PLAIT_MAX(inputs, 16) + tiles * outputs);
    return 1.1 * cycles < (double)results * (double)taps * pair_cycles;
}

/* Where things lie in a part's scratch, in floats. */
typedef struct {
    int64_t input_stride;     /* by blocks of depth, points, tiles and channels; they come first */
    int64_t sums, sum_stride; /* by points, tiles and a panel's columns */
    int64_t weights;          /* by the two points of a pair, runs, depth and a panel's columns */
    int64_t zeros, floats;
} line_scratch;

static inline line_scratch line_scratch_for(const conv_layer *layer, int64_t results) {
    line_method m = line_method_for(line_taps(layer));
    int64_t tiles = line_tile_count(results, layer->x.dilation), points = 2 * m.pairs + 2;
    int64_t block = LINE_DEPTH * plait_panel_columns();
    line_scratch s = {.sum_stride = tiles * plait_panel_columns() + LINE_SKEW};
    s.input_stride = (tiles + (m.runs - 1) * layer->x.dilation) * LINE_DEPTH + LINE_SKEW;
    s.sums = plait_ceil_div(layer->in_channels, LINE_DEPTH) * points * s.input_stride;
    s.weights = s.sums + points * s.sum_stride;
    s.zeros = s.weights + 2 * m.runs * block;
    s.floats = s.zeros + PLAIT_MAX(layer->in_channels, block);
    return s;
}

/* It reads the weights of a dense layer, so the choice can wait for the sizes. */
PLAIT_SIMD_DECLARE(conv_kernel, conv_line);

#endif
