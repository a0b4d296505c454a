/* The layer that copies an image of any layout into channels-last pixels. */
#include <string.h>

#include "plugins/conv/simd/lanes.h"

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
