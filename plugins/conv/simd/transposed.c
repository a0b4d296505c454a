/* Transposed layers: the gradients of the inputs of pools and of strided convolutions. */
#include <string.h>

#include "plugins/conv/simd/lanes.h"

/* NULL `sums` are zeros. */
VEC_INLINE void finish_pixel(const outlet *o, int64_t pixel, int64_t channels, const float *sums) {
    int64_t c = 0;
    for (; c + VEC_LANES <= channels; c += VEC_LANES)
        finish(o, pixel, c, VEC_LANES, sums ? vec_load(sums + c) : vec_zero());
    int lanes = (int)(channels - c);
    if (lanes > 0)
        finish(o, pixel, c, lanes, sums ? vec_load_part(sums + c, lanes) : vec_zero());
}

/* ---- A dense layer. The results that lie a stride apart are fed by one phase of the taps, as in a
 * small convolution without a stride. So no product is spent on the gaps. */

typedef struct {
    int64_t first, stride; /* of its results */
    conv_span taps;
    plait_window_axis axis;
} phase;

static phase phase_from(const plait_window_axis *whole, int64_t first) {
    int64_t padded = first + whole->pad_before;
    phase p = {first, whole->stride, conv_phase_taps(whole, padded % whole->stride),
               .axis = {.stride = 1, .dilation = 1, .input = whole->input}};
    p.axis.kernel = conv_length(p.taps);
    p.axis.output = plait_ceil_div(whole->output - first, whole->stride);
    p.axis.pad_before = p.axis.kernel - 1 - padded / whole->stride;
    p.axis.pad_after = p.axis.output + p.axis.kernel - 1 - p.axis.pad_before - p.axis.input;
    return p;
}

/* How many of the phase's results lie before one of the layer's. */
static int64_t results_before(const phase *p, int64_t result) {
    return plait_ceil_div(result - p->first, p->stride);
}

static int64_t rows_before(const phase *p, int64_t row, int64_t height) {
    return row / height * p->axis.output + results_before(p, row % height);
}

/* Takes a phase's results to their places. Without taps they are zeros. */
static void place_phase(const conv_part *part, const phase *y, const phase *x, const conv_part *own,
                        bool has_taps) {
    outlet o = outlet_of(part);
    int64_t channels = conv_length(part->box.channels);
    const float *from = own->out;
    for (int64_t r = own->box.rows.first; r < own->box.rows.end; r++) {
        int64_t row =
            r / y->axis.output * part->layer->y.output + y->first + r % y->axis.output * y->stride;
        int64_t pixel = (row - part->box.rows.first) * conv_length(part->box.columns) + x->first +
                        own->box.columns.first * x->stride - part->box.columns.first;
        for (int64_t i = conv_length(own->box.columns); i > 0; i--) {
            finish_pixel(&o, pixel, channels, has_taps ? from : NULL);
            pixel += x->stride;
            from += own->out_stride;
        }
    }
}

static void compute_phase(const conv_part *part, const phase *y, const phase *x) {
    const conv_layer *whole = part->layer;
    const conv_box *box = &part->box;
    int64_t taps_before = y->taps.first * whole->x.kernel + y->axis.kernel * x->taps.first;
    conv_layer layer = *whole;
    layer.y = y->axis;
    layer.x = x->axis;
    layer.clamps = false;
    layer.weights += taps_before * whole->in_channels *
                     plait_round_up(whole->channels / whole->groups, VEC_LANES);
    conv_part own = {
        .layer = &layer,
        .in = part->in,
        .box = {{rows_before(y, box->rows.first, whole->y.output),
                 rows_before(y, box->rows.end, whole->y.output)},
                {results_before(x, box->columns.first), results_before(x, box->columns.end)},
                box->channels},
        .out = part->scratch,
        .out_stride = plait_round_up(conv_length(box->channels), VEC_LANES)};
    int64_t pixels = conv_length(own.box.rows) * conv_length(own.box.columns);
    own.scratch = own.out + pixels * own.out_stride;
    bool has_taps = layer.y.kernel > 0 && layer.x.kernel > 0;
    if (has_taps && pixels > 0)
        PLAIT_SIMD(conv_dense)(&own);
    place_phase(part, y, x, &own, has_taps);
}

void PLAIT_SIMD(conv_phases)(const conv_part *part) {
    const conv_layer *layer = part->layer;
    for (int64_t top = 0; top < PLAIT_MIN(layer->y.stride, layer->y.output); top++)
        for (int64_t left = 0; left < PLAIT_MIN(layer->x.stride, layer->x.output); left++) {
            phase y = phase_from(&layer->y, top), x = phase_from(&layer->x, left);
            compute_phase(part, &y, &x);
        }
}

/* ---- A channelwise layer. Each input is spread over its window, in a box that is in the cache. */

typedef struct {
    const conv_part *part;
    int64_t channels;
    int64_t n, top, left; /* the image, and the result under the first tap */
    const float *input;
    float *winners; /* of a maximum: for each channel, the number of the tap that gave it */
    float divisor;
} window;

/* The inputs whose windows meet some results. */
static conv_span windows_over(const plait_window_axis *axis, conv_span results) {
    int64_t reach = PLAIT_MAX(results.first + axis->pad_before - conv_extent(axis) + 1, 0);
    int64_t end = plait_ceil_div(results.end + axis->pad_before, axis->stride);
    return (conv_span){plait_ceil_div(reach, axis->stride), PLAIT_MIN(end, axis->input)};
}

/* The last NaN, or else the first of the greatest. */
static void find_winners(const window *w) {
    const conv_layer *layer = w->part->layer;
    const conv_image *pooled = &w->part->pooled;
    conv_span down = conv_taps(&layer->y, w->top, layer->y.output);
    conv_span across = conv_taps(&layer->x, w->left, layer->x.output);
    for (int64_t c = 0; c < w->channels; c += VEC_LANES) {
        vec best = vec_splat(-__builtin_inff());
        ivec winner = (ivec){0} + (int32_t)(down.first * layer->x.kernel + across.first);
        for (int64_t ky = down.first; ky < down.end; ky++) {
            const float *line = conv_row(pooled, w->n, w->top + ky * layer->y.dilation,
                                         w->part->box.channels.first + c);
            for (int64_t kx = across.first; kx < across.end; kx++) {
                int64_t offset = (w->left + kx * layer->x.dilation) * pooled->pixel_stride;
                vec x = vec_load_lanes(line + offset, lanes_of(w->channels - c));
                ivec wins = (x > best) | vec_is_nan(x);
                ivec tap = (ivec){0} + (int32_t)(ky * layer->x.kernel + kx);
                best = vec_select(wins, x, best);
                winner = (ivec)vec_select(wins, (vec)tap, (vec)winner);
            }
        }
        vec_store(w->winners + c, (vec)winner);
    }
}

VEC_INLINE void add_vector(conv_kind kind, const window *w, int32_t tap, const float *weights,
                           float *out, int64_t c, int lanes) {
    vec x = vec_load_lanes(w->input + c, lanes);
    vec sum = vec_load_lanes(out + c, lanes);
    if (kind == CONV_DEPTHWISE)
        sum = vec_fma(x, vec_load(weights), sum);
    else if (kind == CONV_MAX)
        sum += (vec)((ivec)x & ((ivec)vec_load(w->winners + c) == tap));
    else
        sum += x / w->divisor;
    vec_store_lanes(out + c, sum, lanes);
}

/* The weights are packed with the last tap first. */
VEC_INLINE void add_tap(conv_kind kind, window w, int64_t tap, float *out) {
    const conv_layer *layer = w.part->layer;
    int64_t taps = layer->y.kernel * layer->x.kernel;
    const float *weights = kind == CONV_DEPTHWISE ? layer->weights : w.winners;
    int64_t step = kind == CONV_DEPTHWISE ? taps * VEC_LANES : 0;
    if (kind == CONV_DEPTHWISE)
        weights += w.part->box.channels.first * taps + (taps - 1 - tap) * VEC_LANES;
    int64_t c = 0;
    for (; c + VEC_LANES <= w.channels; c += VEC_LANES, weights += step)
        add_vector(kind, &w, (int32_t)tap, weights, out, c, VEC_LANES);
    if (c < w.channels)
        add_vector(kind, &w, (int32_t)tap, weights, out, c, (int)(w.channels - c));
}

/* `rows` are those of the box in image n, and `out` is the first of them. */
VEC_INLINE void spread_image(conv_kind kind, const conv_part *part, int64_t n, conv_span rows,
                             float *out) {
    const conv_layer *layer = part->layer;
    const plait_window_axis *y = &layer->y, *x = &layer->x;
    conv_span columns = part->box.columns;
    conv_span down = windows_over(y, rows), across = windows_over(x, columns);
    window w = {part, conv_length(part->box.channels), n, .winners = part->scratch};
    for (int64_t row = down.first; row < down.end; row++) {
        w.top = conv_origin(y, row);
        conv_span y_taps = conv_taps(y, w.top - rows.first, conv_length(rows));
        for (int64_t column = across.first; column < across.end; column++) {
            w.left = conv_origin(x, column);
            w.input = conv_row(&part->in, n, row, part->box.channels.first) +
                      column * part->in.pixel_stride;
            conv_span x_taps = conv_taps(x, w.left - columns.first, conv_length(columns));
            if (kind == CONV_MAX)
                find_winners(&w);
            if (kind == CONV_AVERAGE)
                w.divisor = (float)(conv_counted_taps(layer, y, w.top, y->output) *
                                    conv_counted_taps(layer, x, w.left, x->output));
            int64_t corner = (w.top - rows.first) * conv_length(columns) + w.left - columns.first;
            for (int64_t ky = y_taps.first; ky < y_taps.end; ky++)
                for (int64_t kx = x_taps.first; kx < x_taps.end; kx++) {
                    int64_t pixel =
                        corner + ky * y->dilation * conv_length(columns) + kx * x->dilation;
                    add_tap(kind, w, ky * x->kernel + kx, out + pixel * part->out_stride);
                }
        }
    }
}

/* The sums start as the addend, or as zeros. */
static void start_sums(const conv_part *part) {
    size_t bytes = conv_length(part->box.channels) * sizeof(float);
    int64_t pixels = conv_length(part->box.rows) * conv_length(part->box.columns);
    for (int64_t i = 0; part->addend != part->out && i < pixels; i++)
        if (part->addend)
            memcpy(part->out + i * part->out_stride, part->addend + i * part->addend_stride, bytes);
        else
            memset(part->out + i * part->out_stride, 0, bytes);
}

static void finish_sums(const conv_part *part) {
    outlet o = outlet_of(part);
    o.addend = NULL;
    int64_t channels = conv_length(part->box.channels);
    int64_t pixels = conv_length(part->box.rows) * conv_length(part->box.columns);
    for (int64_t i = 0; (o.gate || part->layer->clamps) && i < pixels; i++)
        finish_pixel(&o, i, channels, o.out + i * o.out_stride);
}

void PLAIT_SIMD(conv_spread)(const conv_part *part) {
    int64_t height = part->layer->y.output;
    conv_span box = part->box.rows;
    start_sums(part);
    for (int64_t n = box.first / height; n * height < box.end; n++) {
        conv_span rows = {PLAIT_MAX(box.first - n * height, 0),
                          PLAIT_MIN(box.end - n * height, height)};
        float *out = part->out + (n * height + rows.first - box.first) *
                                     conv_length(part->box.columns) * part->out_stride;
        if (part->layer->kind == CONV_DEPTHWISE)
            spread_image(CONV_DEPTHWISE, part, n, rows, out);
        else if (part->layer->kind == CONV_MAX)
            spread_image(CONV_MAX, part, n, rows, out);
        else
            spread_image(CONV_AVERAGE, part, n, rows, out);
    }
    finish_sums(part);
}
