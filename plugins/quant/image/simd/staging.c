#include "plugins/quant/image/simd/staging.h"

#include <string.h>

const int64_t PLAIT_SIMD(image_lanes) = VEC_LANES;

/* Along an axis, either the whole stretch of inputs is staged, or each result's taps by themselves,
 * whichever is shorter. So a wide stride or dilation costs nothing. */
typedef struct {
    const image_axis *axis;
    int64_t origin, length;
    bool by_taps;
} stretch;

static stretch stretch_of(const image_axis *a, int64_t first, int64_t results) {
    int64_t whole = (results - 1) * a->stride + (a->kernel - 1) * a->dilation + 1;
    int64_t taps = results * a->kernel;
    return (stretch){a, first * a->stride - a->pad, PLAIT_MIN(whole, taps), taps < whole};
}

/* The input that is staged in that place, or a negative number for padding. */
VEC_INLINE int64_t source_of(const stretch *s, int64_t place) {
    const image_axis *a = s->axis;
    int64_t offset = !s->by_taps ? place
                     : a->kernel == 1
                         ? place * a->stride
                         : place / a->kernel * a->stride + place % a->kernel * a->dilation;
    return s->origin + offset < a->input ? s->origin + offset : -1;
}

size_t staged_bytes(const image_layer *layer, int64_t rows, int64_t columns, int64_t channels) {
    int64_t pixels =
        stretch_of(&layer->y, 0, rows).length * stretch_of(&layer->x, 0, columns).length;
    return plait_round_up(pixels * channels * (int64_t)sizeof(int16_t) + sizeof(usvec), LINE_BYTES);
}

VEC_INLINE void widen_vector(int16_t *to, const uint8_t *from, uint16_t flip, uint16_t zero) {
    usvec_store(to, (usvec_load_bytes(from) ^ flip) - zero);
}

VEC_INLINE void widen(const image_box *box, int16_t *to, const uint8_t *from, int64_t count) {
    uint16_t flip = box->layer->flip, zero = box->zero_point;
    if (count < USVEC_LANES) {
        for (int64_t i = 0; i < count; i++)
            to[i] = (int16_t)((from[i] ^ flip) - zero);
        return;
    }
    int64_t last = count - USVEC_LANES;
#pragma GCC unroll 2
    for (int64_t i = 0; i < last; i += USVEC_LANES)
        widen_vector(to + i, from + i, flip, zero);
    widen_vector(to + last, from + last, flip, zero);
}

/* Pixels that follow each other in the image. */
static void stage_pixels(const image_box *box, int16_t *to, const uint8_t *from, int64_t pixels,
                         int64_t channels) {
    image_strides s = box->layer->input;
    if (s.channel == 1 && s.pixel == channels) {
        widen(box, to, from, pixels * channels);
    } else if (s.channel == 1) {
        for (int64_t p = 0; p < pixels; p++)
            widen(box, to + p * channels, from + p * s.pixel, channels);
    } else {
        int32_t flip = box->layer->flip, zero = box->zero_point;
        for (int64_t c = 0; c < channels; c++, to++, from += s.channel)
#pragma GCC unroll 4
            for (int64_t p = 0; p < pixels; p++)
                to[p * channels] = (int16_t)((from[p * s.pixel] ^ flip) - zero);
    }
}

static void stage_row(const image_box *box, int16_t *to, const uint8_t *row, const stretch *x,
                      int64_t channels) {
    for (int64_t place = 0, count; place < x->length; place += count, to += count * channels) {
        int64_t column = source_of(x, place);
        count =
            column < 0 || x->by_taps ? 1 : PLAIT_MIN(x->length - place, x->axis->input - column);
        if (column < 0)
            memset(to, 0, channels * sizeof *to);
        else
            stage_pixels(box, to, row + column * box->layer->input.pixel, count, channels);
    }
}

staged stage_inputs(const image_box *box, int64_t rows, int64_t columns, char **scratch) {
    const image_layer *layer = box->layer;
    span read = input_channels(&layer->weights, box->panels);
    stretch y = stretch_of(&layer->y, box->rows.first, rows);
    stretch x = stretch_of(&layer->x, box->columns.first, columns);
    int64_t channels = span_length(read), row_size = x.length * channels;
    int16_t *data = carve(scratch, staged_bytes(layer, rows, columns, channels));
    for (int64_t place = 0; place < y.length; place++) {
        int64_t row = source_of(&y, place);
        if (row < 0)
            memset(data + place * row_size, 0, row_size * sizeof *data);
        else
            stage_row(box, data + place * row_size,
                      box->input + row * layer->input.row + read.first * layer->input.channel, &x,
                      channels);
    }
    return (staged){.data = data,
                    .down = (y.by_taps ? layer->y.kernel : layer->y.stride) * row_size,
                    .across = (x.by_taps ? layer->x.kernel : layer->x.stride) * channels,
                    .tap_down = (y.by_taps ? 1 : layer->y.dilation) * row_size,
                    .tap_across = (x.by_taps ? 1 : layer->x.dilation) * channels};
}
