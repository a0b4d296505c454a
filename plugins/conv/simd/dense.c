/* A convolution as a matrix product: pixels by taps and input channels, times the weights.
 *
 * The left matrix is never built, but read through a table of pointers (table.h). */
#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/simd/table.h"
#include "sdk/matmul/tile.h"

/* The weights that each tile of pixels meets before the next tile is taken. */
enum { BLOCK_FLOATS = 16 << 10 };

typedef struct {
    const float **table; /* segments by pixels */
    float *zeros;
    int64_t pixels;
    int64_t segments, segment_depth;
    int64_t group_inputs, group_outputs;
    outlet outlet;
    bool clamps, is_grouped;
} product;

typedef struct {
    const float *weights;
    int64_t channel; /* from the box's first */
    int64_t column;  /* in its group */
    int64_t input;   /* its group's first input channel */
} panel;

/* Without padding or gaps between them, the taps in a row of the window are one segment. */
static bool taps_join(const conv_part *part) {
    const conv_layer *layer = part->layer;
    return layer->groups == 1 && part->in.pixel_stride == layer->in_channels &&
           layer->x.dilation == 1 && layer->x.pad_before == 0 && layer->x.pad_after == 0;
}

/* ---- The product */

/* With a wide dilation, most taps of most tiles are. */
VEC_INLINE bool is_all_padding(const product *p, const float *const *table, int rows) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        if (table[r] != p->zeros)
            return false;
    return true;
}

/* A group reads only a line or two of each pixel, far apart, which no prefetcher foresees. So the
 * lines for the next tile of pixels are asked for. */
VEC_INLINE void fetch_next_tile(const product *p, const float *const *table, int64_t pixel,
                                int64_t input, int rows) {
    if (pixel + 2 * rows > p->pixels)
        return;
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        __builtin_prefetch(table[rows + r] + input);
}

VEC_INLINE void gate_tile(plait_sums *tile, int rows, int vectors, int lanes, const outlet *o,
                          const float *gate) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++, gate += o->gate_stride) {
        VEC_UNROLL
        for (int v = 0; v < vectors; v++)
            tile->at[r][v] = gated(o, tile->at[r][v], plait_tile_load(gate, v, vectors, lanes));
    }
}

VEC_INLINE void multiply_tile(int rows, int vectors, int lanes, bool gates, const product *p,
                              const panel *at, int64_t pixel, plait_ahead *ahead) {
    const outlet *o = &p->outlet;
    float *out = o->out + pixel * o->out_stride + at->channel;
    const float *addend = o->addend ? o->addend + pixel * o->addend_stride + at->channel : NULL;
    VEC_UNROLL
    for (int r = 0; r < rows; r++) {
        __builtin_prefetch(out + r * o->out_stride, 1);
        if (addend)
            __builtin_prefetch(addend + r * o->addend_stride);
    }
    for (int r = 0; gates && r < rows; r++)
        __builtin_prefetch(o->gate + (pixel + r) * o->gate_stride + at->channel);
    plait_sums tile = {0};
    if (o->bias)
        plait_tile_add(&tile, rows, vectors, lanes, o->bias + at->channel, 0);
    const float *weights = at->weights;
    const float *const *table = p->table + pixel;
    int64_t floats = p->segment_depth * vectors * VEC_LANES;
    for (int64_t left = p->segments; left > 0; left--, table += p->pixels, weights += floats) {
        if (p->is_grouped)
            fetch_next_tile(p, table, pixel, at->input, rows);
        if (is_all_padding(p, table, rows))
            continue;
        const float *a[PLAIT_TILE_ROWS];
        VEC_UNROLL
        for (int r = 0; r < rows; r++)
            a[r] = table[r] + at->input;
        plait_tile_accumulate(&tile, rows, vectors, a, weights, vectors * VEC_LANES,
                              p->segment_depth, ahead);
    }
    if (addend)
        plait_tile_add(&tile, rows, vectors, lanes, addend, o->addend_stride);
    if (gates)
        gate_tile(&tile, rows, vectors, lanes, o, o->gate + pixel * o->gate_stride + at->channel);
    if (p->clamps)
        plait_tile_clamp(&tile, rows, vectors, o->low, o->high);
    plait_tile_store(&tile, rows, vectors, lanes, out, o->out_stride);
}

/* Most of all work is done here, so it has the registers to itself. */
static __attribute__((noinline)) void multiply_whole_tile(const product *p, const panel *at,
                                                          int64_t pixel, plait_ahead *ahead) {
    multiply_tile(PLAIT_TILE_ROWS, PLAIT_TILE_VECTORS, VEC_LANES, false, p, at, pixel, ahead);
}

static __attribute__((noinline)) void multiply_gated_tile(const product *p, const panel *at,
                                                          int64_t pixel, plait_ahead *ahead) {
    multiply_tile(PLAIT_TILE_ROWS, PLAIT_TILE_VECTORS, VEC_LANES, true, p, at, pixel, ahead);
}

static __attribute__((noinline)) void multiply_edge_tile(const product *p, const panel *at,
                                                         int64_t pixel, int rows, int columns,
                                                         plait_ahead *ahead) {
    int vectors = (columns + VEC_LANES - 1) / VEC_LANES;
    int lanes = columns - (vectors - 1) * VEC_LANES;
    PLAIT_TILE_DISPATCH(multiply_tile, rows, vectors, lanes, p->outlet.gate, p, at, pixel, ahead);
}

VEC_INLINE int panel_columns(const product *p, const panel *at) {
    return (int)PLAIT_MIN(PLAIT_TILE_COLUMNS, p->group_outputs - at->column);
}

VEC_INLINE void next_panel(const product *p, panel *at) {
    int columns = panel_columns(p, at);
    at->weights += p->segments * p->segment_depth * plait_round_up(columns, VEC_LANES);
    at->channel += columns;
    at->column += columns;
    if (at->column == p->group_outputs) {
        at->column = 0;
        at->input += p->group_inputs;
    }
}

/* The panels from `first` up to `end`. Those that follow are fetched meanwhile, at an even pace. */
static void multiply_block(const product *p, const panel *first, const panel *end, bool is_last) {
    int64_t step = plait_ceil_div(PLAIT_TILE_STEPS * PLAIT_TILE_COLUMNS * sizeof(float),
                                  plait_ceil_div(p->pixels, PLAIT_TILE_ROWS));
    plait_ahead ahead = {(uintptr_t)end->weights, is_last ? 0 : PLAIT_MIN(step, PLAIT_CACHE_LINE)};
    for (int64_t pixel = 0, rows; pixel < p->pixels; pixel += rows) {
        rows = plait_tile_rows(p->pixels - pixel);
        for (panel at = *first; at.channel < end->channel; next_panel(p, &at)) {
            int columns = panel_columns(p, &at);
            if (rows == PLAIT_TILE_ROWS && columns == PLAIT_TILE_COLUMNS)
                (p->outlet.gate ? multiply_gated_tile : multiply_whole_tile)(p, &at, pixel, &ahead);
            else
                multiply_edge_tile(p, &at, pixel, (int)rows, columns, &ahead);
        }
    }
}

void PLAIT_SIMD(conv_dense)(const conv_part *part) {
    const conv_layer *layer = part->layer;
    int64_t joined = taps_join(part) ? layer->x.kernel : 1;
    product p = {.table = part->scratch,
                 .pixels = conv_length(part->box.rows) * conv_length(part->box.columns),
                 .segments = layer->y.kernel * layer->x.kernel / joined,
                 .group_inputs = layer->in_channels / layer->groups,
                 .group_outputs = layer->channels / layer->groups,
                 .outlet = outlet_of(part),
                 .clamps = layer->clamps,
                 .is_grouped = layer->groups > 1};
    p.segment_depth = joined * p.group_inputs;
    p.zeros = (float *)(p.table + p.segments * p.pixels);
    if (layer->y.pad_before || layer->y.pad_after || layer->x.pad_before || layer->x.pad_after)
        memset(p.zeros, 0, layer->groups * p.segment_depth * sizeof(float));
    fill_table(part, layer->x.kernel / joined, p.zeros, p.table, p.pixels);

    int64_t group = part->box.channels.first / p.group_outputs;
    panel at = {.column = part->box.channels.first % p.group_outputs,
                .input = group * p.group_inputs};
    at.weights = layer->weights + (group * plait_round_up(p.group_outputs, VEC_LANES) + at.column) *
                                      p.segments * p.segment_depth;
    int64_t channels = conv_length(part->box.channels);
    while (at.channel < channels) {
        panel first = at;
        while (at.channel < channels && at.weights - first.weights < BLOCK_FLOATS)
            next_panel(&p, &at);
        multiply_block(&p, &first, &at, at.channel == channels);
    }
}
