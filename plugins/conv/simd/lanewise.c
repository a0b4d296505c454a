/* Dense layers whose groups have too few outputs to fill a vector. Here the lanes run along the
 * input channels instead, and meet only once all taps are summed.
 *
 * Both forms have the usual tile of sums, with a row for each pixel. They take its columns in
 * passes, and their weights are packed by pass, tap, vector of inputs, and column. */
#include <math.h>
#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/simd/table.h"
#include "plugins/conv/weights.h"
#include "sdk/matmul/tile.h"

enum { ROWS = PLAIT_TILE_ROWS, PASS = PLAIT_TILE_VECTORS };

typedef struct {
    const float **table; /* taps by pixels */
    int64_t taps, pixels, first_channel;
    const float *weights;
    outlet outlet;
} job;

/* The last tile reads on into the next tap's entries, or into some for padding, and drops them. */
VEC_INLINE job set_out(const conv_part *part) {
    const conv_layer *layer = part->layer;
    job j = {.table = part->scratch,
             .taps = layer->y.kernel * layer->x.kernel,
             .pixels = conv_length(part->box.rows) * conv_length(part->box.columns),
             .first_channel = part->box.channels.first,
             .weights = layer->weights,
             .outlet = outlet_of(part)};
    const float **spare = j.table + j.taps * j.pixels;
    float *zeros = memset(spare + ROWS, 0, layer->in_channels * sizeof(float));
    for (int r = 0; r < ROWS; r++)
        spare[r] = zeros;
    fill_table(part, layer->x.kernel, zeros, j.table, j.pixels);
    return j;
}

VEC_INLINE void accumulate(plait_sums *tile, int columns, const float *const *pixels,
                           int64_t channel, int lanes, const float *weights) {
    vec row[PASS];
    VEC_UNROLL
    for (int v = 0; v < columns; v++)
        row[v] = vec_load(weights + v * VEC_LANES);
    VEC_UNROLL
    for (int r = 0; r < ROWS; r++) {
        vec x = vec_load_lanes(pixels[r] + channel, lanes);
        VEC_UNROLL
        for (int v = 0; v < columns; v++)
            tile->at[r][v] = plait_tile_fma(x, row[v], tile->at[r][v]);
    }
}

/* Packs the taps of one pair of channels. Says whether they are finite. */
static bool pack_taps(const conv_packing *p, const void *weights, int64_t group, int64_t output,
                      int64_t input, float *to, int64_t tap_stride) {
    int64_t filter = p->turned ? (group * p->inputs + input) * p->outputs + output
                               : (group * p->outputs + output) * p->inputs + input;
    const char *from = (const char *)weights + filter * p->taps * sizeof(float);
    bool is_finite = true;
    for (int64_t tap = 0; tap < p->taps; tap++, from += sizeof(float)) {
        float *place = to + (p->turned ? p->taps - 1 - tap : tap) * tap_stride;
        memcpy(place, from, sizeof(float));
        is_finite &= isfinite(*place) != 0;
    }
    return is_finite;
}

/* ---- Dots: a column is an output, which is the sum of its lanes. */

VEC_INLINE void multiply_dots(int columns, const job *j, int64_t inputs, const float *weights,
                              int64_t pixel, float *results) {
    plait_sums tile = {0};
    for (int64_t tap = 0; tap < j->taps; tap++) {
        const float *const *pixels = j->table + tap * j->pixels + pixel;
        int64_t c = 0;
        for (; c + VEC_LANES <= inputs; c += VEC_LANES, weights += columns * VEC_LANES)
            accumulate(&tile, columns, pixels, c, VEC_LANES, weights);
        if (c < inputs) {
            accumulate(&tile, columns, pixels, c, (int)(inputs - c), weights);
            weights += columns * VEC_LANES;
        }
    }
    VEC_UNROLL
    for (int r = 0; r < ROWS; r++) {
        VEC_UNROLL
        for (int v = 0; v < columns; v++)
            results[r * VEC_LANES + v] = vec_fold_add(tile.at[r][v]);
    }
}

void PLAIT_SIMD(conv_dots)(const conv_part *part) {
    job j = set_out(part);
    int64_t inputs = part->layer->in_channels;
    int outputs = (int)part->layer->channels;
    vec bias = bias_at(&j.outlet, 0, outputs);
    float results[ROWS * VEC_LANES] = {0};
    for (int64_t pixel = 0; pixel < j.pixels; pixel += ROWS) {
        for (int first = 0; first < outputs; first += PASS) {
            const float *weights = j.weights + first * j.taps * plait_round_up(inputs, VEC_LANES);
            VEC_UNROLL
            for (int columns = 1; columns <= PASS; columns++)
                if (columns == PLAIT_MIN(outputs - first, PASS))
                    multiply_dots(columns, &j, inputs, weights, pixel, results + first);
        }
        for (int r = 0; r < PLAIT_MIN(ROWS, j.pixels - pixel); r++)
            finish(&j.outlet, pixel + r, 0, outputs, vec_load(results + r * VEC_LANES) + bias);
    }
}

bool PLAIT_SIMD(conv_pack_dots)(const conv_packing *p, const void *weights, float *packed,
                                int64_t group, int64_t column) {
    int64_t depth = plait_round_up(p->inputs, VEC_LANES);
    bool is_finite = true;
    for (int64_t output = 0; output < p->outputs; output++) {
        int64_t first = output - output % PASS, columns = PLAIT_MIN(p->outputs - first, PASS);
        float *pass = packed + first * p->taps * depth + output % PASS * VEC_LANES;
        for (int64_t i = 0; i < p->inputs; i++)
            is_finite &=
                pack_taps(p, weights, 0, output, i,
                          pass + (i - i % VEC_LANES) * columns + i % VEC_LANES, depth * columns);
    }
    return is_finite;
}

/* ---- Diagonals: a vector holds whole groups side by side. Lane i of diagonal k has what input i
 * gives to output i ^ k. The passes go from the last diagonals to the first. */

/* Lane i of the result is lane i ^ k of x. */
VEC_INLINE vec crossed(vec x, int k) {
    if (k & 1)
        x = VEC_SWAPPED(x, 1);
    if (k & 2)
        x = VEC_SWAPPED(x, 2);
    if (k & 4)
        x = VEC_SWAPPED(x, 4);
    return k & 8 ? VEC_SWAPPED(x, 8) : x;
}

/* The sum of two or four diagonals, in the lanes of the first. */
VEC_INLINE vec gathered(const vec *sums, int columns) {
    vec pair = sums[0] + crossed(sums[1], 1);
    return columns == 2 ? pair
                        : pair + crossed(sums[columns - 2] + crossed(sums[columns - 1], 1), 2);
}

VEC_INLINE void multiply_diagonals(int columns, int lanes, int width, const job *j, int64_t pixel,
                                   int64_t channel) {
    int64_t input = j->first_channel + channel;
    const float *weights = j->weights + input * width * j->taps;
    vec totals[ROWS] = {0};
    for (int first = width - columns; first >= 0; first -= columns) {
        /* From the lanes of the last pass's first diagonal to this one's. */
        int turn = (first ^ (first + columns)) & -columns & (width - 1);
        plait_sums tile = {0};
        VEC_UNROLL
        for (int r = 0; r < ROWS; r++)
            tile.at[r][0] = crossed(totals[r], turn);
        const float *const *pixels = j->table + pixel;
        for (int64_t left = j->taps; left > 0; left--, pixels += j->pixels) {
            accumulate(&tile, columns, pixels, input, lanes, weights);
            weights += columns * VEC_LANES;
        }
        VEC_UNROLL
        for (int r = 0; r < ROWS; r++)
            totals[r] = gathered(tile.at[r], columns);
    }
    vec bias = bias_at(&j->outlet, channel, lanes);
    VEC_UNROLL
    for (int r = 0; r < ROWS; r++)
        if (pixel + r < j->pixels)
            finish(&j->outlet, pixel + r, channel, lanes, totals[r] + bias);
}

/* A tile goes through all the channels, so that each pixel is read from start to end. */
VEC_INLINE void multiply_groups(int columns, int width, const conv_part *part) {
    job j = set_out(part);
    int64_t channels = conv_length(part->box.channels);
    for (int64_t pixel = 0; pixel < j.pixels; pixel += ROWS) {
        int64_t c = 0;
        for (; c + VEC_LANES <= channels; c += VEC_LANES)
            multiply_diagonals(columns, VEC_LANES, width, &j, pixel, c);
        if (c < channels)
            multiply_diagonals(columns, (int)(channels - c), width, &j, pixel, c);
    }
}

/* A width is a power of two, and not 1, which would be depthwise. */
void PLAIT_SIMD(conv_diagonals)(const conv_part *part) {
    int width = (int)(part->layer->channels / part->layer->groups);
    if (width < PASS)
        multiply_groups(2, 2, part);
    else
        multiply_groups(PASS, width, part);
}

bool PLAIT_SIMD(conv_pack_diagonals)(const conv_packing *p, const void *weights, float *packed,
                                     int64_t group, int64_t column) {
    int64_t width = p->inputs, columns = PLAIT_MIN(width, PASS);
    int64_t lane = group * width % VEC_LANES;
    packed += (group * width - lane) * width * p->taps + lane;
    bool is_finite = true;
    for (int64_t k = 0; k < width; k++) {
        int64_t before = (width - 1 - k) / columns * columns * p->taps + k % columns;
        for (int64_t i = 0; i < width; i++)
            is_finite &= pack_taps(p, weights, group, i ^ k, i, packed + before * VEC_LANES + i,
                                   columns * VEC_LANES);
    }
    return is_finite;
}
