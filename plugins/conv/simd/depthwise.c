/* Depthwise convolutions with the usual windows: 3, 5 or 7 wide, at a stride of 1 or 2.
 *
 * Several neighbours in a row are summed at once, so that each input is loaded once for all the
 * windows that it falls in. With a dilation, a pixel's neighbours are those that far apart. */
#include "plugins/conv/simd/lanes.h"

enum { MOST_TAPS = 7, WIDE_BLOCK = 7, NARROW_BLOCK = 4 };

/* One row of results. */
typedef struct {
    const float *lines[MOST_TAPS]; /* the rows of input under it that are not padding */
    int64_t n_lines;
    int64_t spacing;      /* in pixels, between neighbours */
    int64_t pixel_stride; /* likewise, in floats of the input */
    const float *weights; /* for the first of those lines */
    int64_t taps, channels;
    outlet outlet;
} row;

/* Neighbours in that row. */
typedef struct {
    int64_t pixel, count;
    int64_t offset;   /* of the input under the first tap, in each line */
    uint32_t present; /* bit i: the input i taps on from there is not padding */
} block;

/* The constants that a loop is compiled for. */
typedef struct {
    int taps, stride, width;
    bool at_edge;
} shape;

VEC_INLINE int inputs_of(shape s) {
    return (s.width - 1) * s.stride + s.taps;
}

VEC_INLINE void add_line(shape s, const block *b, vec *sums, const float *line, int64_t offset,
                         int64_t pixel_stride, const float *weights, int lanes) {
    vec weight[MOST_TAPS];
    VEC_UNROLL
    for (int tap = 0; tap < s.taps; tap++)
        weight[tap] = vec_load(weights + tap * VEC_LANES);
    VEC_UNROLL
    for (int i = 0; i < inputs_of(s); i++, offset += pixel_stride) {
        if (s.at_edge && !(b->present >> i & 1))
            continue;
        vec x = vec_load_lanes(line + offset, lanes);
        VEC_UNROLL
        for (int tap = 0; tap < s.taps; tap++) {
            int out = (i - tap) / s.stride;
            if (i == out * s.stride + tap && out >= 0 && out < s.width)
                sums[out] = vec_fma(x, weight[tap], sums[out]);
        }
    }
}

/* Inlined for every shape, the stores of partial vectors would take most of the time to compile. */
static __attribute__((noinline)) void finish_partly(outlet o, int64_t spacing, block b,
                                                    int64_t channel, int lanes, const vec *sums) {
    for (int64_t out = 0; out < b.count; out++)
        finish_with(false, &o, b.pixel + out * spacing, channel, lanes, sums[out]);
}

VEC_INLINE void sum_vector(shape s, const row *r, const block *b, int64_t channel, int lanes,
                           vec *sums) {
    vec bias = bias_at(&r->outlet, channel, lanes);
    VEC_UNROLL
    for (int out = 0; out < s.width; out++)
        sums[out] = bias;
    const float *weights = r->weights + channel * r->taps;
    for (int64_t line = 0; line < r->n_lines; line++, weights += s.taps * VEC_LANES)
        add_line(s, b, sums, r->lines[line], b->offset + channel, r->pixel_stride, weights, lanes);
}

VEC_INLINE void filter_vector(shape s, const row *r, const block *b, int64_t channel) {
    vec sums[WIDE_BLOCK];
    sum_vector(s, r, b, channel, VEC_LANES, sums);
    VEC_UNROLL
    for (int out = 0; out < s.width; out++)
        if (!s.at_edge || out < b->count)
            finish_with(false, &r->outlet, b->pixel + out * r->spacing, channel, VEC_LANES,
                        sums[out]);
}

VEC_INLINE void filter_block(shape s, const row *r, const block *b) {
    shape edge = {s.taps, s.stride, s.width, true};
    int64_t channel = 0;
    if (b->count == s.width && b->present == (1U << inputs_of(s)) - 1)
        for (; channel + VEC_LANES <= r->channels; channel += VEC_LANES)
            filter_vector(s, r, b, channel);
    for (; channel + VEC_LANES <= r->channels; channel += VEC_LANES)
        filter_vector(edge, r, b, channel);
    int lanes = (int)(r->channels - channel) % VEC_LANES;
    if (lanes > 0) {
        vec sums[WIDE_BLOCK] = {0};
        sum_vector(edge, r, b, channel, lanes, sums);
        finish_partly(r->outlet, r->spacing, *b, channel, lanes, sums);
    }
}

/* A gate comes after its block, so that the loops above keep their registers in inference. */
static __attribute__((noinline)) void gate_block(const conv_part *part, int64_t pixel,
                                                 int64_t count) {
    outlet o = outlet_of(part);
    int64_t channels = conv_length(part->box.channels);
    for (; count > 0; count--, pixel += part->layer->x.dilation) {
        float *out = o.out + pixel * o.out_stride;
        const float *gate = o.gate + pixel * o.gate_stride;
        int64_t c = 0;
        for (; c + VEC_LANES <= channels; c += VEC_LANES)
            vec_store(out + c, gated(&o, vec_load(out + c), vec_load(gate + c)));
        int lanes = (int)(channels - c);
        if (lanes > 0)
            vec_store_part(out + c,
                           gated(&o, vec_load_part(out + c, lanes), vec_load_part(gate + c, lanes)),
                           lanes);
    }
}

static block block_at(const conv_part *part, int64_t x, int64_t pixel, int64_t count) {
    plait_window_axis axis = part->layer->x;
    axis.kernel += (count - 1) * axis.stride; /* one window, as wide as all of theirs */
    int64_t origin = conv_origin(&axis, x);
    conv_span inputs = conv_taps(&axis, origin, axis.input);
    return (block){.pixel = pixel,
                   .count = count,
                   .offset = (origin - part->in.first_column) * part->in.pixel_stride,
                   .present = (1U << inputs.end) - (1U << inputs.first)};
}

static void find_lines(const conv_part *part, int64_t index, row *r) {
    const conv_layer *layer = part->layer;
    int64_t origin = conv_origin(&layer->y, index % layer->y.output);
    conv_span taps = conv_taps(&layer->y, origin, layer->y.input);
    r->n_lines = conv_length(taps);
    for (int64_t tap = taps.first; tap < taps.end; tap++)
        r->lines[tap - taps.first] =
            conv_row(&part->in, index / layer->y.output, origin + tap * layer->y.dilation,
                     part->box.channels.first);
    r->weights = layer->weights + part->box.channels.first * r->taps +
                 taps.first * layer->x.kernel * VEC_LANES;
}

/* The result at column x, which is the box's `pixel`, and all its neighbours to the right. */
VEC_INLINE void filter_neighbours(int taps, int stride, const conv_part *part, const row *r,
                                  int64_t x, int64_t pixel) {
    for (int64_t left = plait_ceil_div(part->box.columns.end - x, r->spacing); left > 0;) {
        bool narrow = left <= NARROW_BLOCK || left == 2 * NARROW_BLOCK;
        block b = block_at(part, x, pixel, PLAIT_MIN(left, narrow ? NARROW_BLOCK : WIDE_BLOCK));
        if (narrow)
            filter_block((shape){taps, stride, NARROW_BLOCK}, r, &b);
        else
            filter_block((shape){taps, stride, WIDE_BLOCK}, r, &b);
        if (part->gate)
            gate_block(part, pixel, b.count);
        left -= b.count;
        x += b.count * r->spacing;
        pixel += b.count * r->spacing;
    }
}

VEC_INLINE void filter(const conv_part *part, int taps, int stride) {
    const conv_box *box = &part->box;
    row r = {.spacing = part->layer->x.dilation,
             .pixel_stride = part->layer->x.dilation * part->in.pixel_stride,
             .taps = part->layer->y.kernel * taps,
             .channels = conv_length(box->channels),
             .outlet = outlet_of(part)};
    int64_t width = conv_length(box->columns);
    for (int64_t index = box->rows.first; index < box->rows.end; index++) {
        find_lines(part, index, &r);
        for (int64_t i = 0; i < r.spacing && i < width; i++)
            filter_neighbours(taps, stride, part, &r, box->columns.first + i,
                              (index - box->rows.first) * width + i);
    }
}

#define FILTER(taps, stride)                                                                       \
    static void filter_##taps##_##stride(const conv_part *part) {                                  \
        filter(part, taps, stride);                                                                \
    }
FILTER(3, 1)
FILTER(3, 2)
FILTER(5, 1)
FILTER(5, 2)
FILTER(7, 1)
FILTER(7, 2)

void PLAIT_SIMD(conv_depthwise)(const conv_part *part) {
    static conv_kernel *const filters[MOST_TAPS + 1][2] = {[3] = {filter_3_1, filter_3_2},
                                                           [5] = {filter_5_1, filter_5_2},
                                                           [7] = {filter_7_1, filter_7_2}};
    const plait_window_axis *x = &part->layer->x;
    bool fits = part->layer->y.kernel <= MOST_TAPS && x->kernel <= MOST_TAPS &&
                x->stride <= (x->dilation == 1 ? 2 : 1);
    conv_kernel *kernel = fits ? filters[x->kernel][x->stride - 1] : NULL;
    (kernel ? kernel : PLAIT_SIMD(conv_fold))(part);
}
