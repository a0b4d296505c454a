/* A transposed channelwise layer: a strided depthwise ConvTranspose, or the gradient of a pool or
 * of a strided depthwise convolution.
 *
 * Each result gathers from the windows that cover it. In a row, results that lie a stride apart
 * have the same taps, of windows that follow each other, so those are listed once. */
#include "plugins/conv/simd/lanes.h"

enum { VECTORS = 4 };

typedef struct {
    const conv_part *part;
    outlet outlet;
    int64_t channels;
    conv_span windows; /* in a row, those that meet the box */

    /* For a pool, a ring with a note on each window of the latest rows: the number of the tap that
     * gave a maximum, or each tap's share of an average's gradient. */
    float *notes;
    int64_t note_stride, ring_rows, noted; /* the last is the next row to note, through the batch */

    conv_source *sources;
    int64_t n_sources;
} gathering;

/* The inputs whose windows meet some results. */
static conv_span windows_over(const plait_window_axis *axis, conv_span results) {
    int64_t reach = PLAIT_MAX(results.first + axis->pad_before - conv_extent(axis) + 1, 0);
    int64_t end = plait_ceil_div(results.end + axis->pad_before, axis->stride);
    return (conv_span){plait_ceil_div(reach, axis->stride), PLAIT_MIN(end, axis->input)};
}

/* ---- Notes */

static float *notes_of(const gathering *g, int64_t row) {
    return g->notes + row % g->ring_rows * conv_length(g->windows) * g->note_stride;
}

/* The last NaN, or else the first of the greatest. `corner` is under the first tap that counts. */
VEC_INLINE vec find_winner(const conv_part *part, const float *corner, conv_span down,
                           conv_span across, int lanes) {
    const conv_layer *layer = part->layer;
    int64_t row_step = layer->y.dilation * part->pooled.row_stride;
    int64_t step = layer->x.dilation * part->pooled.pixel_stride;
    int64_t ahead = layer->y.stride * part->pooled.row_stride;
    ivec first = (ivec){0} + (int32_t)(down.first * layer->x.kernel + across.first);
    vec best = vec_splat(-__builtin_inff()), winner = (vec)first;
    for (int64_t ky = 0; ky < conv_length(down); ky++, first += (int32_t)layer->x.kernel) {
        ivec tap = first;
        for (int64_t kx = 0; kx < conv_length(across); kx++, tap += 1) {
            vec x = vec_load_lanes(corner + ky * row_step + kx * step, lanes);
            __builtin_prefetch(corner + ahead + ky * row_step + kx * step);
            winner = vec_select((x > best) | vec_is_nan(x), (vec)tap, winner);
            best = vec_max(x, best);
        }
    }
    return winner;
}

static void note_winners(const gathering *g, int64_t n, int64_t row, float *to) {
    const conv_part *part = g->part;
    const plait_window_axis *y = &part->layer->y, *x = &part->layer->x;
    conv_span down = conv_taps(y, conv_origin(y, row), y->output);
    const float *line = conv_row(&part->pooled, n, conv_origin(y, row) + down.first * y->dilation,
                                 part->box.channels.first);
    for (int64_t i = g->windows.first; i < g->windows.end; i++, to += g->note_stride) {
        conv_span across = conv_taps(x, conv_origin(x, i), x->output);
        const float *corner =
            line + (conv_origin(x, i) + across.first * x->dilation) * part->pooled.pixel_stride;
        int64_t c = 0;
        for (; c + VEC_LANES <= g->channels; c += VEC_LANES)
            vec_store(to + c, find_winner(part, corner + c, down, across, VEC_LANES));
        if (c < g->channels)
            vec_store(to + c, find_winner(part, corner + c, down, across, (int)(g->channels - c)));
    }
}

static void note_shares(const gathering *g, int64_t n, int64_t row, float *to) {
    const conv_part *part = g->part;
    const conv_layer *layer = part->layer;
    const plait_window_axis *y = &layer->y, *x = &layer->x;
    int64_t rows = conv_counted_taps(layer, y, conv_origin(y, row), y->output);
    const float *line = conv_row(&part->in, n, row, part->box.channels.first);
    for (int64_t i = g->windows.first; i < g->windows.end; i++, to += g->note_stride) {
        float divisor = (float)(rows * conv_counted_taps(layer, x, conv_origin(x, i), x->output));
        const float *from = line + i * part->in.pixel_stride;
        for (int64_t c = 0; c < g->channels; c += VEC_LANES)
            vec_store(to + c, vec_load_lanes(from + c, lanes_of(g->channels - c)) / divisor);
    }
}

static void note_rows(gathering *g, int64_t n, conv_span rows) {
    int64_t top = n * g->part->layer->y.input;
    for (g->noted = PLAIT_MAX(g->noted, top + rows.first); g->noted < top + rows.end; g->noted++)
        if (g->part->layer->kind == CONV_MAX)
            note_winners(g, n, g->noted - top, notes_of(g, g->noted));
        else
            note_shares(g, n, g->noted - top, notes_of(g, g->noted));
}

/* ---- Gathering */

/* Lists the sources of the result at (y, x) of image n. The weights are packed last tap first. */
static void list_sources(gathering *g, int64_t n, int64_t y, int64_t x, conv_span rows) {
    const conv_part *part = g->part;
    const conv_layer *layer = part->layer;
    int64_t taps = layer->y.kernel * layer->x.kernel, channel = part->box.channels.first;
    g->n_sources = 0;
    for (int64_t row = rows.first; row < rows.end; row++) {
        int64_t below = y - conv_origin(&layer->y, row);
        for (int64_t kx = 0; below % layer->y.dilation == 0 && kx < layer->x.kernel; kx++) {
            int64_t left = x + layer->x.pad_before - kx * layer->x.dilation;
            if (left % layer->x.stride != 0)
                continue;
            int64_t tap = below / layer->y.dilation * layer->x.kernel + kx;
            g->sources[g->n_sources++] = (conv_source){
                .line =
                    conv_row(&part->in, n, row, channel) + g->windows.first * part->in.pixel_stride,
                .other = layer->kind == CONV_DEPTHWISE
                             ? layer->weights + channel * taps + (taps - 1 - tap) * VEC_LANES
                             : notes_of(g, n * layer->y.input + row),
                .window = left / layer->x.stride - g->windows.first,
                .tap = (int32_t)tap};
        }
    }
}

/* Phases skip through memory, which no prefetcher follows. So the next row is asked for. */
VEC_INLINE void fetch_below(const gathering *g, int vectors, int64_t pixel, int64_t channel) {
    const outlet *o = &g->outlet;
    pixel += conv_length(g->part->box.columns);
    VEC_UNROLL
    for (int c = 0; c < vectors * VEC_LANES; c += PLAIT_LINE_FLOATS) {
        __builtin_prefetch(o->out + pixel * o->out_stride + channel + c, 1, 2);
        if (o->gate)
            __builtin_prefetch(o->gate + pixel * o->gate_stride + channel + c, 0, 2);
    }
}

/* For the result that is `step` strides after the one whose sources were listed. */
VEC_INLINE void gather_vectors(conv_kind kind, int vectors, int lanes, const gathering *g,
                               int64_t step, int64_t pixel, int64_t channel) {
    const conv_layer *layer = g->part->layer;
    int64_t taps = layer->y.kernel * layer->x.kernel;
    fetch_below(g, vectors, pixel, channel);
    vec sums[VECTORS];
    VEC_UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = bias_at(&g->outlet, channel + v * VEC_LANES, lanes);
    for (const conv_source *s = g->sources; s < g->sources + g->n_sources; s++) {
        int64_t window = s->window + step;
        if ((uint64_t)window >= (uint64_t)conv_length(g->windows))
            continue;
        const float *input = s->line + window * g->part->in.pixel_stride + channel;
        const float *other =
            s->other +
            (kind == CONV_DEPTHWISE ? channel * taps : window * g->note_stride + channel);
        VEC_UNROLL
        for (int v = 0; v < vectors; v++) {
            vec x = vec_load_lanes(input + v * VEC_LANES, lanes);
            vec own = vec_load(other + v * VEC_LANES * (kind == CONV_DEPTHWISE ? taps : 1));
            sums[v] = kind == CONV_DEPTHWISE ? vec_fma(x, own, sums[v])
                      : kind == CONV_MAX     ? sums[v] + (vec)((ivec)x & ((ivec)own == s->tap))
                                             : sums[v] + own;
        }
    }
    VEC_UNROLL
    for (int v = 0; v < vectors; v++)
        finish(&g->outlet, pixel, channel + v * VEC_LANES, lanes, sums[v]);
}

/* The box's pixels from `pixel` up to `end`, a stride apart. */
VEC_INLINE void gather_phase(conv_kind kind, gathering g, int64_t pixel, int64_t end) {
    int64_t stride = g.part->layer->x.stride;
    for (int64_t step = 0; pixel < end; pixel += stride, step++) {
        int64_t c = 0;
        for (; c + VECTORS * VEC_LANES <= g.channels; c += VECTORS * VEC_LANES)
            gather_vectors(kind, VECTORS, VEC_LANES, &g, step, pixel, c);
        for (; c + 2 * VEC_LANES <= g.channels; c += 2 * VEC_LANES)
            gather_vectors(kind, 2, VEC_LANES, &g, step, pixel, c);
        for (; c < g.channels; c += VEC_LANES)
            gather_vectors(kind, 1, lanes_of(g.channels - c), &g, step, pixel, c);
    }
}

static void gather_row(gathering *g, int64_t index) {
    const conv_layer *layer = g->part->layer;
    const conv_box *box = &g->part->box;
    int64_t n = index / layer->y.output, y = index % layer->y.output;
    int64_t width = conv_length(box->columns), first = (index - box->rows.first) * width;
    conv_span rows = windows_over(&layer->y, (conv_span){y, y + 1});
    if (layer->kind != CONV_DEPTHWISE)
        note_rows(g, n, rows);
    for (int64_t phase = 0; phase < PLAIT_MIN(layer->x.stride, width); phase++) {
        list_sources(g, n, y, box->columns.first + phase, rows);
        if (layer->kind == CONV_DEPTHWISE)
            gather_phase(CONV_DEPTHWISE, *g, first + phase, first + width);
        else if (layer->kind == CONV_MAX)
            gather_phase(CONV_MAX, *g, first + phase, first + width);
        else
            gather_phase(CONV_AVERAGE, *g, first + phase, first + width);
    }
}

void PLAIT_SIMD(conv_spread)(const conv_part *part) {
    const conv_layer *layer = part->layer;
    gathering g = {.part = part,
                   .outlet = outlet_of(part),
                   .channels = conv_length(part->box.channels),
                   .windows = windows_over(&layer->x, part->box.columns),
                   .notes = part->scratch,
                   .ring_rows = conv_windows_over(&layer->y, 1)};
    g.windows.end = PLAIT_MAX(g.windows.end, g.windows.first);
    g.note_stride = layer->kind == CONV_DEPTHWISE ? 0 : plait_round_up(g.channels, VEC_LANES);
    g.sources = (conv_source *)(g.notes + g.ring_rows * conv_length(g.windows) * g.note_stride);
    for (int64_t row = part->box.rows.first; row < part->box.rows.end; row++)
        gather_row(&g, row);
}
