/* Winograd's transforms, between a tile and its values at 6x6 points. */
#ifndef CONV_SIMD_POINTS_H
#define CONV_SIMD_POINTS_H

#include "plugins/conv/winograd.h"
#include "sdk/simd/vec.h"

enum { TILE = WINOGRAD_TILE, SIDE = WINOGRAD_SIDE };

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

/* The weights' gradient goes the other way, through the transposes of the last two. */
VEC_INLINE void transform_sums_back(const vec *dy, vec *m) {
    vec even_a = add_times(dy[0], A * A, dy[2]) * (float)(1 / NORM_A);
    vec odd_a = add_times(dy[1], A * A, dy[3]);
    vec even_b = add_times(dy[0], B * B, dy[2]) * (float)(1 / NORM_B);
    vec odd_b = add_times(dy[1], B * B, dy[3]);
    m[0] = dy[0] * (float)(1 / NORM_0);
    m[1] = add_times(even_a, A / NORM_A, odd_a);
    m[2] = add_times(even_a, -A / NORM_A, odd_a);
    m[3] = add_times(even_b, B / NORM_B, odd_b);
    m[4] = add_times(even_b, -B / NORM_B, odd_b);
    m[5] = dy[3];
}

VEC_INLINE void transform_weights_back(const vec *m, vec *g) {
    vec even_a = m[1] + m[2];
    vec even_b = m[3] + m[4];
    g[0] = m[0] + even_a + even_b;
    g[1] = add_times((m[1] - m[2]) * (float)A, B, m[3] - m[4]);
    g[2] = add_times(add_times(m[5], A * A, even_a), B * B, even_b);
}

/* ---- A tile's inputs */

static inline void find_pixels(const conv_layer *layer, const conv_image *in, int64_t tile,
                               const float *zeros, const float *pixels[SIDE][SIDE]) {
    winograd_patch at = winograd_patch_of(layer, (conv_span){tile, tile + 1});
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            int64_t y = at.y + row - layer->y.pad_before;
            int64_t x = at.x + column - layer->x.pad_before;
            bool inside = y >= 0 && y < layer->y.input && x >= 0 && x < layer->x.input;
            pixels[row][column] = inside ? conv_row(in, at.n, y, 0) + x * in->pixel_stride : zeros;
        }
}

/* Transforms one vector of each pixel. The points go `stride` floats apart. */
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

#endif
