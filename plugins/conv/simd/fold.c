/* Folds any window, channel by channel: the maximum, the average, or the sum with weights. */
#include "plugins/conv/simd/lanes.h"

/* Enough independent sums to hide the latency of each. */
enum { VECTORS = 4, RING_LINES = 16 };

/* The part of one pixel's window that is not padding. */
typedef struct {
    const conv_part *part;
    outlet outlet;
    int64_t n, top, left; /* the image, and the input under the first tap */
    conv_span y_taps, x_taps;
    const float *lines[RING_LINES]; /* the first rows, which are slow to find in a ring */
    float divisor;
    int64_t pixel;
} window;

static const float *find_line(const window *w, int64_t tap) {
    const conv_part *part = w->part;
    return conv_row(&part->in, w->n, w->top + tap * part->layer->y.dilation,
                    part->box.channels.first);
}

VEC_INLINE vec nothing(conv_kind kind) {
    return kind == CONV_MAX ? vec_splat(-__builtin_inff()) : vec_zero();
}

VEC_INLINE void fold_line(conv_kind kind, int vectors, int lanes, const window *w, int64_t y_tap,
                          int64_t channel, vec *folds) {
    const conv_layer *layer = w->part->layer;
    const conv_image *in = &w->part->in;
    int64_t index = y_tap - w->y_taps.first;
    const float *line = index < RING_LINES ? w->lines[index] : find_line(w, y_tap);
    int64_t taps = layer->y.kernel * layer->x.kernel;
    for (int64_t tap = w->x_taps.first; tap < w->x_taps.end; tap++) {
        int64_t x = w->left + tap * layer->x.dilation - in->first_column;
        int64_t weight = (w->part->box.channels.first + channel) * taps +
                         (y_tap * layer->x.kernel + tap) * VEC_LANES;
        VEC_UNROLL
        for (int v = 0; v < vectors; v++, weight += taps * VEC_LANES) {
            vec value =
                vec_load_lanes(line + x * in->pixel_stride + channel + v * VEC_LANES, lanes);
            if (kind == CONV_DEPTHWISE)
                folds[v] = vec_fma(value, vec_load(layer->weights + weight), folds[v]);
            else
                folds[v] = kind == CONV_MAX ? vec_max(value, folds[v]) : folds[v] + value;
        }
    }
}

/* An average sums each row by itself, so that a large image loses little to rounding. */
VEC_INLINE void fold_vectors(conv_kind kind, int vectors, int lanes, const window *w,
                             int64_t channel) {
    vec folds[VECTORS];
    VEC_UNROLL
    for (int v = 0; v < vectors; v++)
        folds[v] = nothing(kind);
    for (int64_t tap = w->y_taps.first; tap < w->y_taps.end; tap++) {
        vec sums[VECTORS] = {0};
        fold_line(kind, vectors, lanes, w, tap, channel, kind == CONV_AVERAGE ? sums : folds);
        VEC_UNROLL
        for (int v = 0; kind == CONV_AVERAGE && v < vectors; v++)
            folds[v] += sums[v];
    }
    const outlet *o = &w->outlet;
    VEC_UNROLL
    for (int v = 0; v < vectors; v++, channel += VEC_LANES)
        if (kind == CONV_DEPTHWISE)
            finish(o, w->pixel, channel, lanes, folds[v] + bias_at(o, channel, lanes));
        else
            vec_store_lanes(o->out + w->pixel * o->out_stride + channel,
                            kind == CONV_MAX ? folds[v] : folds[v] / w->divisor, lanes);
}

VEC_INLINE void fold_row(conv_kind kind, window *w) {
    const conv_layer *layer = w->part->layer;
    const conv_box *box = &w->part->box;
    int64_t channels = conv_length(box->channels);
    int64_t rows = conv_counted_taps(layer, &layer->y, w->top, layer->y.input);
    for (int64_t x = box->columns.first; x < box->columns.end; x++, w->pixel++) {
        w->left = conv_origin(&layer->x, x);
        w->x_taps = conv_taps(&layer->x, w->left, layer->x.input);
        if (kind == CONV_AVERAGE)
            w->divisor =
                (float)(rows * conv_counted_taps(layer, &layer->x, w->left, layer->x.input));
        int64_t channel = 0;
        for (; channel + VECTORS * VEC_LANES <= channels; channel += VECTORS * VEC_LANES)
            fold_vectors(kind, VECTORS, VEC_LANES, w, channel);
        for (; channel + 2 * VEC_LANES <= channels; channel += 2 * VEC_LANES)
            fold_vectors(kind, 2, VEC_LANES, w, channel);
        for (; channel < channels; channel += VEC_LANES)
            fold_vectors(kind, 1, lanes_of(channels - channel), w, channel);
    }
}

void PLAIT_SIMD(conv_fold)(const conv_part *part) {
    const conv_layer *layer = part->layer;
    window w = {.part = part, .outlet = outlet_of(part)};
    for (int64_t row = part->box.rows.first; row < part->box.rows.end; row++) {
        w.n = row / layer->y.output;
        w.top = conv_origin(&layer->y, row % layer->y.output);
        w.y_taps = conv_taps(&layer->y, w.top, layer->x.input ? layer->y.input : 0);
        for (int64_t i = 0; i < conv_length(w.y_taps) && i < RING_LINES; i++)
            w.lines[i] = find_line(&w, w.y_taps.first + i);
        if (layer->kind == CONV_DEPTHWISE)
            fold_row(CONV_DEPTHWISE, &w);
        else if (layer->kind == CONV_MAX)
            fold_row(CONV_MAX, &w);
        else
            fold_row(CONV_AVERAGE, &w);
    }
}
