/* A batch norm, its sums and its input's gradient. Pixels go a few at a time through all the
 * channels, so that memory is read in order. */
#include "plugins/conv/norm.h"

#include <string.h>

#include "plugins/conv/simd/lanes.h"

enum { BLOCK = 8 };

typedef enum { MOMENTS, SUMS, GRADIENT } norm_step;

/* The block's own moments are merged into those so far, as by Chan, Golub and LeVeque. That does
 * not cancel when the mean is large. */
VEC_INLINE void add_moments(const norm_part *p, int64_t pixel, int count, int64_t c, int lanes) {
    float before = (float)(pixel - p->pixels.first), share = (float)count / (before + (float)count);
    vec x[BLOCK], mean = vec_zero(), squares = vec_zero();
    VEC_UNROLL
    for (int i = 0; i < count; i++)
        mean += x[i] = vec_load_lanes(p->x + (pixel + i) * p->x_stride + c, lanes);
    mean *= 1 / (float)count;
    VEC_UNROLL
    for (int i = 0; i < count; i++)
        squares = vec_fma(x[i] - mean, x[i] - mean, squares);
    vec step = mean - vec_load(p->first + c);
    vec_store(p->first + c, vec_load(p->first + c) + step * share);
    vec_store(p->second + c,
              vec_load(p->second + c) + (squares + step * (step * (before * share))));
}

VEC_INLINE void add_sums(const norm_part *p, int64_t pixel, int count, int64_t c, int lanes) {
    vec mean = vec_load_lanes(p->mean + c, lanes), plain = vec_zero(), weighted = vec_zero();
    VEC_UNROLL
    for (int i = 0; i < count; i++) {
        vec dy = vec_load_lanes(p->dy + (pixel + i) * p->dy_stride + c, lanes);
        vec x = vec_load_lanes(p->x + (pixel + i) * p->x_stride + c, lanes);
        plain += dy;
        weighted = vec_fma(dy, x - mean, weighted);
    }
    vec_store(p->first + c, vec_load(p->first + c) + plain);
    vec_store(p->second + c, vec_load(p->second + c) + weighted);
}

VEC_INLINE void store_gradient(const norm_part *p, int64_t pixel, int count, int64_t c, int lanes) {
    vec mean = vec_load_lanes(p->mean + c, lanes), factor = vec_load(p->factor + c);
    vec shift = p->slope ? vec_load(p->shift + c) : vec_zero();
    vec slope = p->slope ? vec_load(p->slope + c) : vec_zero();
    for (int64_t i = pixel; i < pixel + count; i++) {
        vec dy = vec_load_lanes(p->dy + i * p->dy_stride + c, lanes);
        if (p->slope)
            dy = dy - shift - (vec_load_lanes(p->x + i * p->x_stride + c, lanes) - mean) * slope;
        vec_store_lanes(p->dx + i * p->channels + c, dy * factor, lanes);
    }
}

VEC_INLINE void do_vector(norm_step step, const norm_part *p, int64_t pixel, int count, int64_t c,
                          int lanes) {
    if (step == MOMENTS)
        add_moments(p, pixel, count, c, lanes);
    else if (step == SUMS)
        add_sums(p, pixel, count, c, lanes);
    else
        store_gradient(p, pixel, count, c, lanes);
}

VEC_INLINE void do_block(norm_step step, const norm_part *p, int64_t pixel, int count) {
    int64_t c = 0;
    for (; c + VEC_LANES <= p->channels; c += VEC_LANES)
        do_vector(step, p, pixel, count, c, VEC_LANES);
    if (c < p->channels)
        do_vector(step, p, pixel, count, c, (int)(p->channels - c));
}

VEC_INLINE void do_part(norm_step step, norm_part p) {
    if (step != GRADIENT) {
        memset(p.first, 0, plait_round_up(p.channels, VEC_LANES) * sizeof(float));
        memset(p.second, 0, plait_round_up(p.channels, VEC_LANES) * sizeof(float));
    }
    int64_t pixel = p.pixels.first;
    for (; pixel + BLOCK <= p.pixels.end; pixel += BLOCK)
        do_block(step, &p, pixel, BLOCK);
    for (; pixel < p.pixels.end; pixel++)
        do_block(step, &p, pixel, 1);
}

void PLAIT_SIMD(conv_moments)(const norm_part *part) {
    do_part(MOMENTS, *part);
}

void PLAIT_SIMD(conv_norm_sums)(const norm_part *part) {
    do_part(SUMS, *part);
}

void PLAIT_SIMD(conv_norm_gradient)(const norm_part *part) {
    do_part(GRADIENT, *part);
}

/* ---- The layer */

VEC_INLINE void normalise_vector(const conv_part *part, const outlet *o, const float *from,
                                 int64_t pixel, int count, int64_t c, int lanes) {
    vec mean = vec_load_lanes(part->mean + c, lanes), bias = bias_at(o, c, lanes);
    vec factor = vec_load((const float *)part->scratch + c);
    int64_t stride = part->in.pixel_stride;
    for (int i = 0; i < count; i++)
        finish(o, pixel + i, c, lanes,
               vec_fma(vec_load_lanes(from + i * stride + c, lanes) - mean, factor, bias));
}

void PLAIT_SIMD(conv_normalise)(const conv_part *part) {
    const conv_box *box = &part->box;
    const conv_image *in = &part->in;
    int64_t channels = conv_length(box->channels), width = conv_length(box->columns);
    int64_t height = part->layer->y.output;
    outlet o = outlet_of(part);
    for (int64_t c = 0; c < channels; c += VEC_LANES) {
        int lanes = lanes_of(channels - c);
        vec deviation = vec_sqrt(vec_load_lanes(part->variance + c, lanes) + part->layer->epsilon);
        vec_store((float *)part->scratch + c, vec_load_lanes(part->scale + c, lanes) / deviation);
    }
    for (int64_t row = box->rows.first, pixel = 0; row < box->rows.end; row++, pixel += width) {
        const float *from = conv_row(in, row / height, row % height, box->channels.first) +
                            (box->columns.first - in->first_column) * in->pixel_stride;
        for (int64_t x = 0; x < width; x += BLOCK, from += BLOCK * in->pixel_stride) {
            int count = (int)PLAIT_MIN(width - x, BLOCK);
            int64_t c = 0;
            for (; c + VEC_LANES <= channels; c += VEC_LANES)
                normalise_vector(part, &o, from, pixel + x, count, c, VEC_LANES);
            if (c < channels)
                normalise_vector(part, &o, from, pixel + x, count, c, (int)(channels - c));
        }
    }
}
