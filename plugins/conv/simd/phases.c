/* A transposed dense layer: a strided ConvTranspose, or the gradient of a strided convolution.
 *
 * The results that lie a stride apart are fed by one phase of the taps, as in a small convolution
 * without a stride. So no product is spent on the gaps. */
#include "plugins/conv/line.h"
#include "plugins/conv/simd/lanes.h"

/* The sums include the bias. NULL stands for the bias alone. */
VEC_INLINE void finish_pixel(const outlet *o, int64_t pixel, int64_t channels, const float *sums) {
    int64_t c = 0;
    for (; c + VEC_LANES <= channels; c += VEC_LANES)
        finish(o, pixel, c, VEC_LANES, sums ? vec_load(sums + c) : bias_at(o, c, VEC_LANES));
    int lanes = (int)(channels - c);
    if (lanes > 0)
        finish(o, pixel, c, lanes, sums ? vec_load_part(sums + c, lanes) : bias_at(o, c, lanes));
}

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

/* Takes a phase's results to their places. Without taps there are none. */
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

static void multiply_phase(const conv_part *own) {
    if (own->layer->is_line && own->layer->x.kernel > 1)
        PLAIT_SIMD(conv_line)(own);
    else
        PLAIT_SIMD(conv_dense)(own);
}

/* In one row a phase's results are evenly spaced, so the kernel can finish them in their places. */
static void multiply_in_place(const conv_part *part, const phase *x, conv_part own) {
    int64_t skip = x->first + own.box.columns.first * x->stride - part->box.columns.first;
    own.out = part->out + skip * part->out_stride;
    own.out_stride = x->stride * part->out_stride;
    own.addend = part->addend ? part->addend + skip * part->addend_stride : NULL;
    own.addend_stride = x->stride * part->addend_stride;
    own.gate = part->gate ? part->gate + skip * part->gate_stride : NULL;
    own.gate_stride = x->stride * part->gate_stride;
    multiply_phase(&own);
}

static void compute_phase(const conv_part *part, const phase *y, const phase *x) {
    const conv_layer *whole = part->layer;
    const conv_box *box = &part->box;
    int64_t taps_before = y->taps.first * whole->x.kernel + y->axis.kernel * x->taps.first;
    conv_layer layer = *whole;
    layer.y = y->axis;
    layer.x = x->axis;
    layer.weights += taps_before * whole->in_channels *
                     plait_round_up(whole->channels / whole->groups, VEC_LANES);
    conv_part own = {
        .layer = &layer,
        .in = part->in,
        .box = {{rows_before(y, box->rows.first, whole->y.output),
                 rows_before(y, box->rows.end, whole->y.output)},
                {results_before(x, box->columns.first), results_before(x, box->columns.end)},
                box->channels},
        .bias = part->bias,
        .next_input = part->next_input,
        .out = part->scratch,
        .out_stride = plait_round_up(conv_length(box->channels), VEC_LANES)};
    int64_t pixels = conv_length(own.box.rows) * conv_length(own.box.columns);
    own.scratch = own.out + pixels * own.out_stride;
    bool has_taps = layer.y.kernel > 0 && layer.x.kernel > 0;
    if (has_taps && pixels > 0 && conv_length(box->rows) == 1) {
        multiply_in_place(part, x, own);
        return;
    }
    layer.clamps = false;
    if (has_taps && pixels > 0)
        multiply_phase(&own);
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
