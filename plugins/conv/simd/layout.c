/* Changes of layout: weights into panels, and images into channels-last pixels. */
#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/weights.h"

const int64_t PLAIT_SIMD(conv_lanes) = VEC_LANES;

/* Reads `rows` runs of `length` floats, which may be unaligned, and turns them into columns. */
VEC_INLINE void load_turned(vec *square, const char *from, int64_t stride, int rows, int length) {
    VEC_UNROLL
    for (int row = 0; row < VEC_LANES; row++) {
        vec run = vec_zero();
        if (row < rows)
            memcpy(&run, from + row * stride * (int64_t)sizeof(float), length * sizeof(float));
        square[row] = run;
    }
    vec_transpose(square);
}

/* ---- Weights */

/* Fills one vector of each of a panel's rows from the weights of `outputs` channels. Says whether
 * they are finite. */
static bool pack_vectors(const conv_packing *p, const char *from, int outputs, float *to,
                         int64_t width) {
    int64_t depth = p->inputs * p->taps;
    int64_t taps = p->taps;
    int64_t tap_stride = (p->taps_together ? 1 : p->inputs) * width;
    int64_t input_stride = (p->taps_together ? taps : 1) * width;
    int64_t tap = 0;
    ivec strange = {0};
    for (int64_t k = 0; k < depth; k += VEC_LANES, from += sizeof(vec)) {
        vec square[VEC_LANES];
        int length = lanes_of(depth - k);
        if (outputs == VEC_LANES && length == VEC_LANES)
            load_turned(square, from, depth, VEC_LANES, VEC_LANES);
        else
            load_turned(square, from, depth, outputs, length);
        for (int i = 0; i < length; i++) {
            vec_store(to + tap * tap_stride, square[i]);
            strange |= vec_is_nan(square[i] * 0);
            if (++tap == taps) {
                tap = 0;
                to += input_stride;
            }
        }
    }
    return vec_fold_add((vec)strange) == 0;
}

bool PLAIT_SIMD(conv_pack_panel)(const conv_packing *p, const void *weights, float *packed,
                                 int64_t group, int64_t column) {
    int64_t depth = p->inputs * p->taps;
    int64_t padded = plait_round_up(p->outputs, VEC_LANES);
    int64_t width = PLAIT_MIN(p->panel_columns, padded - column);
    float *panel = packed + (group * padded + column) * depth;
    bool is_finite = true;
    for (int64_t j = 0; j < width; j += VEC_LANES) {
        int64_t first = (group * p->outputs + column + j) * depth;
        is_finite &= pack_vectors(p, (const char *)weights + first * sizeof(float),
                                  lanes_of(p->outputs - column - j), panel + j, width);
    }
    return is_finite;
}

/* ---- Images */

/* Pixels in one row, on their way. */
typedef struct {
    const float *from;
    int64_t pixel_stride, channel_stride;
    float *to;
    int64_t to_stride;
    int64_t pixels, channels;
} run;

static void copy_elements(run r, int64_t first_pixel) {
    for (int64_t c = 0; c < r.channels; c++)
        for (int64_t i = first_pixel; i < r.pixels; i++)
            r.to[i * r.to_stride + c] = r.from[i * r.pixel_stride + c * r.channel_stride];
}

static void copy_pixels(run r) {
    for (int64_t i = 0; i < r.pixels; i++)
        for (int64_t c = 0; c < r.channels; c += VEC_LANES) {
            int lanes = lanes_of(r.channels - c);
            vec x = vec_load_lanes(r.from + i * r.pixel_stride + c, lanes);
            vec_store_lanes(r.to + i * r.to_stride + c, x, lanes);
        }
}

/* A square of fewer channels than lanes is stored whole, so it runs over into the pixels after.
 * Going backwards through the channels and forwards through the pixels overwrites that. */
static void copy_planes(run r) {
    int64_t overrun = r.channels % VEC_LANES ? plait_ceil_div(VEC_LANES, r.to_stride) : 0;
    int64_t i = 0;
    for (; i + VEC_LANES + overrun <= r.pixels; i += VEC_LANES)
        for (int64_t c = (r.channels - 1) / VEC_LANES * VEC_LANES; c >= 0; c -= VEC_LANES) {
            vec square[VEC_LANES];
            load_turned(square, (const char *)(r.from + c * r.channel_stride + i), r.channel_stride,
                        lanes_of(r.channels - c), VEC_LANES);
            VEC_UNROLL
            for (int k = 0; k < VEC_LANES; k++)
                vec_store(r.to + (i + k) * r.to_stride + c, square[k]);
        }
    copy_elements(r, i);
}

static void clear_pixels(float *to, int64_t stride, int64_t pixels) {
    memset(to, 0, pixels * stride * sizeof(float));
}

/* The result is always a ring of this thread's, so what lies between its pixels may be written. */
void PLAIT_SIMD(conv_copy)(const conv_part *part) {
    const conv_layer *layer = part->layer;
    const conv_image *in = &part->in;
    int64_t width = conv_length(part->box.columns);
    int64_t origin = conv_origin(&layer->x, part->box.columns.first);
    int64_t before = PLAIT_MIN(PLAIT_MAX(-origin, 0), width);
    run r = {.pixel_stride = in->pixel_stride,
             .channel_stride = in->channel_stride,
             .to_stride = part->out_stride,
             .pixels = PLAIT_MAX(PLAIT_MIN(layer->x.input - origin, width) - before, 0),
             .channels = conv_length(part->box.channels)};
    float *out = part->out;
    for (int64_t row = part->box.rows.first; row < part->box.rows.end; row++) {
        r.from =
            conv_row(in, row / layer->y.output, row % layer->y.output, part->box.channels.first) +
            (origin + before) * in->pixel_stride;
        r.to = out + before * r.to_stride;
        clear_pixels(out, r.to_stride, before);
        if (r.channel_stride == 1 && r.channels >= VEC_LANES)
            copy_pixels(r);
        else if (r.pixel_stride == 1 && r.channels > 1)
            copy_planes(r);
        else
            copy_elements(r, 0);
        clear_pixels(r.to + r.pixels * r.to_stride, r.to_stride, width - before - r.pixels);
        out += width * r.to_stride;
    }
}
