#include "plugins/quant/image/simd/staging.h"

#include <string.h>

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
    return plait_round_up(pixels * channels * number_bytes(&layer->weights) +
                              (int64_t)sizeof(usvec),
                          PLAIT_CACHE_LINE);
}

/* ---- Numbers. `widens` is a constant, and says whether they are staged as 16 bits. */

typedef struct {
    uint8_t flip, zero_point;
    plait_image_strides strides;
    int64_t channels, pixel_bytes;
} source;

VEC_INLINE void stage_number(bool widens, source s, char *to, int64_t index, uint8_t byte) {
    if (widens)
        ((int16_t *)to)[index] = (int16_t)((byte ^ s.flip) - s.zero_point);
    else
        ((uint8_t *)to)[index] = byte ^ s.flip;
}

VEC_INLINE void stage_vector(bool widens, source s, char *to, int64_t index, const uint8_t *from) {
    if (widens) {
        usvec_store((int16_t *)to + index,
                    (usvec_load_bytes(from + index) ^ s.flip) - s.zero_point);
        return;
    }
    usvec_bytes bytes;
    memcpy(&bytes, from + index, sizeof bytes);
    bytes ^= s.flip;
    memcpy(to + index, &bytes, sizeof bytes);
}

VEC_INLINE void stage_numbers(bool widens, source s, char *to, const uint8_t *from, int64_t count) {
    if (count < USVEC_LANES) {
        for (int64_t i = 0; i < count; i++)
            stage_number(widens, s, to, i, from[i]);
        return;
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < count - USVEC_LANES; i += USVEC_LANES)
        stage_vector(widens, s, to, i, from);
    stage_vector(widens, s, to, count - USVEC_LANES, from);
}

/* Pixels that follow each other in the image. */
VEC_INLINE void stage_pixels(bool widens, source s, char *to, const uint8_t *from, int64_t count) {
    if (s.strides.channel == 1 && s.strides.pixel == s.channels) {
        stage_numbers(widens, s, to, from, count * s.channels);
    } else if (s.strides.channel == 1) {
        for (int64_t p = 0; p < count; p++)
            stage_numbers(widens, s, to + p * s.pixel_bytes, from + p * s.strides.pixel,
                          s.channels);
    } else {
        for (int64_t c = 0; c < s.channels; c++, from += s.strides.channel)
#pragma GCC unroll 4
            for (int64_t p = 0; p < count; p++)
                stage_number(widens, s, to, p * s.channels + c, from[p * s.strides.pixel]);
    }
}

/* Without a row, it is all padding. */
VEC_INLINE void stage_row(bool widens, source s, char *to, const uint8_t *row, const stretch *x) {
    for (int64_t place = 0, count; place < x->length; place += count, to += count * s.pixel_bytes) {
        int64_t column = row ? source_of(x, place) : -1, left = x->length - place;
        count = !row                       ? left
                : column < 0 || x->by_taps ? 1
                                           : PLAIT_MIN(left, x->axis->input - column);
        if (column < 0)
            memset(to, widens ? 0 : s.zero_point, count * s.pixel_bytes);
        else
            stage_pixels(widens, s, to, row + column * s.strides.pixel, count);
    }
}

staged stage_inputs(const image_box *box, int64_t rows, int64_t columns, char **scratch) {
    const image_layer *layer = box->layer;
    span read = input_channels(&layer->weights, box->panels);
    source s = {layer->flip, (uint8_t)box->zero_point, layer->input, span_length(read),
                span_length(read) * number_bytes(&layer->weights)};
    stretch y = stretch_of(&layer->y, box->rows.first, rows);
    stretch x = stretch_of(&layer->x, box->columns.first, columns);
    int64_t row_bytes = x.length * s.pixel_bytes;
    char *data = carve(scratch, staged_bytes(layer, rows, columns, s.channels));
    for (int64_t place = 0; place < y.length; place++) {
        int64_t index = source_of(&y, place);
        const uint8_t *row =
            index < 0 ? NULL : box->input + index * s.strides.row + read.first * s.strides.channel;
        if (layer->weights.method == BY_PAIRS)
            stage_row(true, s, data + place * row_bytes, row, &x);
        else
            stage_row(false, s, data + place * row_bytes, row, &x);
    }
    return (staged){.data = data,
                    .down = (y.by_taps ? layer->y.kernel : layer->y.stride) * row_bytes,
                    .across = (x.by_taps ? layer->x.kernel : layer->x.stride) * s.pixel_bytes,
                    .tap_down = (y.by_taps ? 1 : layer->y.dilation) * row_bytes,
                    .tap_across = (x.by_taps ? 1 : layer->x.dilation) * s.pixel_bytes};
}
