/* Winograd's method along one line: see line.h. As in winograd.c, the weights are transformed anew
 * in each run, within the cache.
 *
 * Point 0 is zero, points 2i + 1 and 2i + 2 are root i and its negative, and the last is infinity.
 * `pairs` is a constant wherever it is an argument, so all that depends on it alone is folded. */
#include "plugins/conv/line.h"

#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "sdk/matmul/tile.h"

enum { TILE = LINE_TILE, MOST_PAIRS = 3, MOST_POINTS = 2 * MOST_PAIRS + 2, NO_PAIR = -1 };

/* ---- The transforms */

/* They lie on both sides of 1, which keeps rounding errors small. */
VEC_INLINE double root(int pairs, int pair) {
    if (pairs == MOST_PAIRS)
        return 0.5 * (1 << pair);
    return pair == 0 ? 0.625 : 1.5;
}

/* The product of a finite point's differences from the others. NO_PAIR stands for zero. */
VEC_INLINE double norm(int pairs, int pair) {
    double square = pair == NO_PAIR ? 0 : root(pairs, pair) * root(pairs, pair);
    double product = pair == NO_PAIR ? 1 : 2 * square;
    VEC_UNROLL
    for (int other = 0; other < pairs; other++)
        product *= other == pair ? 1 : square - root(pairs, other) * root(pairs, other);
    return product;
}

VEC_INLINE vec add_times(vec sum, double factor, vec x) {
    return vec_fma(vec_splat((float)factor), x, sum);
}

/* Weighs every second input by the coefficients of the polynomial that is zero at all pairs but
 * `spared`, one factor at a time. */
VEC_INLINE vec sift(int pairs, int spared, const vec *d) {
    int degree = pairs - (spared != NO_PAIR);
    vec v[MOST_PAIRS + 1];
    VEC_UNROLL
    for (int i = 0; i <= degree; i++)
        v[i] = d[2 * i];
    VEC_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        VEC_UNROLL
        for (int i = 0; i < MOST_PAIRS; i++)
            if (pair != spared && i < degree)
                v[i] = add_times(v[i + 1], -root(pairs, pair) * root(pairs, pair), v[i]);
        degree -= pair != spared;
    }
    return v[0];
}

VEC_INLINE void transform_inputs(int pairs, const float *const *pixels, int64_t channel, int lanes,
                                 float *to, int64_t stride) {
    vec d[MOST_POINTS];
    VEC_UNROLL
    for (int i = 0; i < 2 * pairs + 2; i++)
        d[i] = vec_load_lanes(pixels[i] + channel, lanes);
    vec_store(to, sift(pairs, NO_PAIR, d));
    VEC_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        vec odd = sift(pairs, pair, d + 1), even = sift(pairs, pair, d + 2);
        vec_store(to + (2 * pair + 1) * stride, add_times(even, root(pairs, pair), odd));
        vec_store(to + (2 * pair + 2) * stride, add_times(even, -root(pairs, pair), odd));
    }
    vec_store(to + (2 * pairs + 1) * stride, sift(pairs, NO_PAIR, d + 1));
}

/* Adds the finite points' shares to `y`. */
VEC_INLINE void transform_sums(int pairs, const float *sums, int64_t stride, vec *y) {
    y[0] = add_times(y[0], 1 / norm(pairs, NO_PAIR), vec_load(sums));
    VEC_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        vec plus = vec_load(sums + (2 * pair + 1) * stride);
        vec minus = vec_load(sums + (2 * pair + 2) * stride);
        double factor = 1 / norm(pairs, pair);
        VEC_UNROLL
        for (int i = 0; i < TILE; i++, factor *= root(pairs, pair))
            y[i] = add_times(y[i], factor, i % 2 ? plus - minus : plus + minus);
    }
}

/* ---- Tiles. Results count from the box's first column. */

typedef struct {
    const conv_part *part;
    outlet outlet; /* of the row in hand */
    line_method method;
    int64_t results, tiles, dilation;
    float *inputs, *sums, *weights, *zeros;
    int64_t input_stride, sum_stride;
} job;

VEC_INLINE int64_t next_tile(const job *j, int64_t result, int64_t *phase) {
    if (++*phase < j->dilation)
        return result + 1;
    *phase = 0;
    return result + 1 + (TILE - 1) * j->dilation;
}

/* Inputs that only results past the box need count as zeros, since a ring does not hold them. */
VEC_INLINE void load_tiles(int pairs, const job *j, int64_t n) {
    const conv_image *in = &j->part->in;
    const plait_window_axis *axis = &j->part->layer->x;
    const float *row = conv_row(in, n, 0, 0);
    int64_t origin = conv_origin(axis, j->part->box.columns.first);
    int64_t end = PLAIT_MIN(origin + j->results - 1 + conv_extent(axis), axis->input);
    int64_t channels = j->part->layer->in_channels, stride = j->input_stride;
    int64_t tiles = j->tiles + (j->method.runs - 1) * j->dilation;
    for (int64_t tile = 0, at = 0, phase = 0; tile < tiles; tile++, at = next_tile(j, at, &phase)) {
        const float *pixels[MOST_POINTS];
        VEC_UNROLL
        for (int i = 0; i < 2 * pairs + 2; i++) {
            int64_t x = origin + at + i * j->dilation;
            pixels[i] =
                x >= 0 && x < end ? row + (x - in->first_column) * in->pixel_stride : j->zeros;
        }
        float *block = j->inputs;
        for (int64_t first = 0; first < channels; first += LINE_DEPTH) {
            int64_t depth = PLAIT_MIN(channels - first, LINE_DEPTH), c = 0;
            float *to = block + tile * plait_round_up(depth, VEC_LANES);
            for (; c + VEC_LANES <= depth; c += VEC_LANES)
                transform_inputs(pairs, pixels, first + c, VEC_LANES, to + c, stride);
            if (c < depth)
                transform_inputs(pairs, pixels, first + c, (int)(depth - c), to + c, stride);
            block += (2 * pairs + 2) * stride;
        }
    }
}

/* `count` of the tile's results exist. The outlet's pixels are a dilation apart. */
VEC_INLINE void store_vector(int pairs, bool gates, const job *j, const outlet *o,
                             const float *sums, int count, int64_t channel, int lanes) {
    vec bias = bias_at(o, channel, lanes);
    vec y[TILE] = {bias, bias, bias, bias};
    if (line_needs_infinity(j->method))
        y[TILE - 1] += vec_load(sums + (2 * pairs + 1) * j->sum_stride);
    transform_sums(pairs, sums, j->sum_stride, y);
    VEC_UNROLL
    for (int i = 0; i < TILE; i++)
        if (i < count)
            finish_with(gates, o, i, channel, lanes, y[i]);
}

VEC_INLINE void store_any_tile(int pairs, const job *j, const outlet *o, const float *sums,
                               int count, conv_span channels) {
    for (int64_t c = channels.first; c < channels.end; c += VEC_LANES, sums += VEC_LANES)
        store_vector(pairs, o->gate, j, o, sums, count, c, lanes_of(channels.end - c));
}

VEC_INLINE void store_tiles_of(int pairs, job j, outlet row, conv_span channels) {
    bool is_plain = conv_length(channels) == PLAIT_TILE_COLUMNS && !row.gate;
    const float *sums = j.sums;
    for (int64_t at = 0, phase = 0; at < j.results; at = next_tile(&j, at, &phase)) {
        outlet o = outlet_from(row, at, j.dilation);
        bool is_whole = at + (TILE - 1) * j.dilation < j.results;
        if (is_plain && is_whole) {
            VEC_UNROLL
            for (int c = 0; c < PLAIT_TILE_COLUMNS; c += VEC_LANES)
                store_vector(pairs, false, &j, &o, sums + c, TILE, channels.first + c, VEC_LANES);
        } else {
            int count = is_whole ? TILE : (int)plait_ceil_div(j.results - at, j.dilation);
            store_any_tile(pairs, &j, &o, sums, count, channels);
        }
        sums += PLAIT_TILE_COLUMNS;
    }
}

static __attribute__((noinline)) void store_tiles(const job *j, conv_span channels) {
    if (j->method.pairs == 2)
        store_tiles_of(2, *j, j->outlet, channels);
    else
        store_tiles_of(MOST_PAIRS, *j, j->outlet, channels);
}

/* ---- Products */

/* Some input channels of one panel. */
typedef struct {
    const float *inputs;  /* at point 0 */
    const float *weights; /* of tap 0 */
    int64_t depth, tap_floats;
    int vectors;
    int64_t channel; /* from the box's first */
    bool is_first, is_last;
    plait_ahead ahead;
} block;

/* The weights at one point, for some runs that follow each other. */
typedef struct {
    const float *weights;
    int64_t run_floats;
    conv_span runs;
} factor;

VEC_INLINE void multiply_tile(int rows, int vectors, const job *j, block *b, const factor *f,
                              const float *inputs, float *sums) {
    int64_t pitch = plait_round_up(b->depth, VEC_LANES);
    const float *weights = f->weights;
    plait_ahead ahead = b->ahead;
    plait_sums tile = {0};
    for (int64_t run = f->runs.first; run < f->runs.end; run++, weights += f->run_floats) {
        const float *a[PLAIT_TILE_ROWS];
        VEC_UNROLL
        for (int r = 0; r < rows; r++)
            a[r] = inputs + (run * j->dilation + r) * pitch;
        plait_tile_accumulate(&tile, rows, vectors, a, weights, vectors * VEC_LANES, b->depth,
                              &ahead);
    }
    b->ahead = ahead;
    if (!b->is_first)
        plait_tile_add(&tile, rows, vectors, VEC_LANES, sums, PLAIT_TILE_COLUMNS);
    plait_tile_store(&tile, rows, vectors, VEC_LANES, sums, PLAIT_TILE_COLUMNS);
}

/* Results are stored in a burst, which would wait for memory. So each of the first four points asks
 * for a quarter of their places. */
VEC_INLINE void fetch_places(const job *j, const block *b, int64_t pixel, int64_t count) {
    const outlet *o = &j->outlet;
    for (int64_t end = PLAIT_MIN(pixel + count, j->results); pixel < end; pixel++) {
        VEC_UNROLL
        for (int c = 0; c < PLAIT_TILE_COLUMNS; c += PLAIT_CACHE_LINE / sizeof(float)) {
            __builtin_prefetch(o->out + pixel * o->out_stride + b->channel + c, 1, 2);
            if (o->addend)
                __builtin_prefetch(o->addend + pixel * o->addend_stride + b->channel + c, 0, 2);
        }
    }
}

static __attribute__((noinline)) void multiply_point(const job *j, block *b, int point, factor f) {
    const float *inputs = b->inputs + point * j->input_stride;
    float *sums = j->sums + point * j->sum_stride;
    for (int64_t left = j->tiles, rows; left > 0; left -= rows) {
        rows = plait_tile_rows(left);
        if (b->is_last && point < TILE)
            fetch_places(j, b, (point + 1) * j->tiles - left, rows);
        PLAIT_TILE_DISPATCH(multiply_tile, rows, b->vectors, j, b, &f, inputs, sums);
        inputs += rows * plait_round_up(b->depth, VEC_LANES);
        sums += rows * PLAIT_TILE_COLUMNS;
    }
}

/* Each run's polynomial at x, and after those at -x. */
VEC_INLINE void transform_weights(int pairs, const job *j, const block *b, double x) {
    int64_t floats = b->depth * b->vectors * VEC_LANES, runs = j->method.runs;
    for (int64_t run = 0; run < runs; run++) {
        int count = run < runs - 1 ? TILE : j->method.last_taps;
        const float *taps[2 * MOST_PAIRS - 1];
        VEC_UNROLL
        for (int i = 0; i < 2 * pairs - 1; i++)
            taps[i] = i < count ? b->weights + (run * TILE + i) * b->tap_floats : j->zeros;
        float *plus = j->weights + run * floats, *minus = plus + runs * floats;
        for (int64_t at = 0; at < floats; at += VEC_LANES) {
            vec parts[2] = {vec_load(taps[2 * pairs - 2] + at), vec_load(taps[2 * pairs - 3] + at)};
            VEC_UNROLL
            for (int i = 2 * pairs - 4; i >= 0; i--)
                parts[i % 2] = add_times(vec_load(taps[i] + at), x * x, parts[i % 2]);
            vec_store(plus + at, add_times(parts[0], x, parts[1]));
            vec_store(minus + at, add_times(parts[0], -x, parts[1]));
        }
    }
}

/* At zero a run's weight is its first tap, and at infinity its last. */
VEC_INLINE void multiply_block(int pairs, const job *j, block *b) {
    int64_t floats = b->depth * b->vectors * VEC_LANES, runs = j->method.runs;
    multiply_point(j, b, 0, (factor){b->weights, TILE * b->tap_floats, {0, runs}});
    for (int pair = 0; pair < pairs; pair++) {
        transform_weights(pairs, j, b, root(pairs, pair));
        for (int side = 0; side < 2; side++)
            multiply_point(j, b, 2 * pair + 1 + side,
                           (factor){j->weights + side * runs * floats, floats, {0, runs}});
    }
    const float *last = b->weights + (j->part->layer->x.kernel - 1) * b->tap_floats;
    if (line_needs_infinity(j->method))
        multiply_point(j, b, 2 * pairs + 1, (factor){last, 0, {runs - 1, runs}});
}

/* The next panel's weights are fetched at an even pace, or after the last panel the next inputs. */
static plait_ahead what_follows(const job *j, const block *b, conv_span channels) {
    int64_t taps = j->part->layer->x.kernel;
    bool is_last = channels.end == conv_length(j->part->box.channels);
    int64_t floats = is_last ? j->results : taps * PLAIT_TILE_COLUMNS; /* for each input channel */
    int64_t step = plait_ceil_div(PLAIT_TILE_STEPS * floats * (int64_t)sizeof(float),
                                  line_products(taps) * plait_ceil_div(j->tiles, PLAIT_TILE_ROWS));
    return (plait_ahead){is_last ? j->part->next_input
                                 : (uintptr_t)(b->weights + taps * b->tap_floats),
                         PLAIT_MIN(step, PLAIT_CACHE_LINE)};
}

/* The channels count from the box's first. */
VEC_INLINE void multiply_panel(int pairs, const job *j, conv_span channels) {
    const conv_layer *layer = j->part->layer;
    int64_t taps = layer->x.kernel, column = j->part->box.channels.first + channels.first;
    block b = {.inputs = j->inputs,
               .channel = channels.first,
               .weights = layer->weights + column * taps * layer->in_channels,
               .vectors = (int)plait_ceil_div(conv_length(channels), VEC_LANES)};
    b.tap_floats = layer->in_channels * b.vectors * VEC_LANES;
    b.ahead = what_follows(j, &b, channels);
    for (int64_t first = 0; first < layer->in_channels; first += LINE_DEPTH) {
        b.depth = PLAIT_MIN(LINE_DEPTH, layer->in_channels - first);
        b.is_first = first == 0;
        b.is_last = first + b.depth == layer->in_channels;
        multiply_block(pairs, j, &b);
        b.inputs += (2 * pairs + 2) * j->input_stride;
        b.weights += b.depth * b.vectors * VEC_LANES;
    }
}

VEC_INLINE void compute_rows(int pairs, job *j) {
    const conv_box *box = &j->part->box;
    int64_t channels = conv_length(box->channels);
    for (int64_t n = box->rows.first; n < box->rows.end; n++) {
        j->outlet = outlet_from(outlet_of(j->part), (n - box->rows.first) * j->results, 1);
        load_tiles(pairs, j, n);
        for (int64_t c = 0; c < channels; c += PLAIT_TILE_COLUMNS) {
            conv_span panel = {c, PLAIT_MIN(c + PLAIT_TILE_COLUMNS, channels)};
            multiply_panel(pairs, j, panel);
            store_tiles(j, panel);
        }
    }
}

void PLAIT_SIMD(conv_line)(const conv_part *part) {
    const conv_layer *layer = part->layer;
    int64_t results = conv_length(part->box.columns);
    line_scratch s = line_scratch_for(layer, results);
    float *scratch = part->scratch;
    job j = {.part = part,
             .method = line_method_for(layer->x.kernel),
             .results = results,
             .tiles = line_tile_count(results, layer->x.dilation),
             .dilation = layer->x.dilation,
             .inputs = scratch,
             .sums = scratch + s.sums,
             .weights = scratch + s.weights,
             .zeros = scratch + s.zeros,
             .input_stride = s.input_stride,
             .sum_stride = s.sum_stride};
    memset(j.zeros, 0, (s.floats - s.zeros) * sizeof(float));
    if (j.method.pairs == 2)
        compute_rows(2, &j);
    else
        compute_rows(MOST_PAIRS, &j);
}
