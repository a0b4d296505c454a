/* Computes one part of the gradient of a convolution's weights: see filter.h. */
#include "plugins/conv/filter.h"

#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/simd/points.h"
#include "sdk/matmul/tile.h"

enum { TILE_FLOATS = PLAIT_TILE_ROWS * PLAIT_TILE_COLUMNS };

/* ---- Fetching. While one chunk is summed, the next one's operands are asked for. */

typedef struct {
    plait_ahead dy, x; /* here a step is the bytes for each call of fetch */
} fetcher;

/* Past the last of the result's gradient, and of the input, that positions before `end` read. */
static void find_reach(const filter_part *part, int64_t end, uintptr_t *dy, uintptr_t *x) {
    const conv_layer *layer = &part->plan->layer;
    int64_t pixel = end - 1, width = layer->x.output;
    if (part->plan->method == FILTER_WINOGRAD) {
        winograd_patch p = winograd_patch_of(layer, (conv_span){end - 1, end});
        pixel = p.pixel - p.x + p.rows * width - 1;
    }
    int64_t row = conv_origin(&layer->y, pixel / width % layer->y.output) + conv_extent(&layer->y);
    int64_t column = conv_origin(&layer->x, pixel % width) + conv_extent(&layer->x);
    *dy = (uintptr_t)part->dy + (pixel + 1) * part->dy_stride * sizeof(float);
    *x =
        (uintptr_t)part->x.data + (pixel / width / layer->y.output * part->x.image_stride +
                                   (row - 1) * part->x.row_stride + column * part->x.pixel_stride) *
                                      sizeof(float);
}

static uintptr_t pace(uintptr_t from, uintptr_t to, int64_t calls, bool is_all_read) {
    enum { MOST_BYTES = 64 * PLAIT_CACHE_LINE };
    if (!is_all_read || to < from || to - from > (uintptr_t)calls * MOST_BYTES)
        return 0;
    return (to - from + calls - 1) / calls;
}

/* Only for operands that the part reads from end to end. */
static fetcher fetcher_for(const filter_part *part, conv_span chunk, int64_t calls) {
    const filter_plan *plan = part->plan;
    bool has_outputs = conv_length(part->outputs) == part->dy_stride;
    bool has_inputs = conv_length(part->columns) == plan->columns &&
                      part->x.pixel_stride == plan->layer.in_channels &&
                      (has_outputs || plan->layer.groups == 1);
    fetcher f;
    uintptr_t dy, x;
    find_reach(part, chunk.end, &f.dy.at, &f.x.at);
    find_reach(part, PLAIT_MIN(chunk.end + plan->depth, part->positions.end), &dy, &x);
    f.dy.step = pace(f.dy.at, dy, calls, has_outputs);
    f.x.step = pace(f.x.at, x, calls, has_inputs);
    return f;
}

VEC_INLINE void fetch_step(plait_ahead *ahead) {
    uintptr_t line = (ahead->at + PLAIT_CACHE_LINE - 1) & -(uintptr_t)PLAIT_CACHE_LINE;
    for (ahead->at += ahead->step; line < ahead->at; line += PLAIT_CACHE_LINE)
        __builtin_prefetch((const void *)line, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

VEC_INLINE void fetch(fetcher *f) {
    fetch_step(&f->dy);
    fetch_step(&f->x);
}

/* ---- Storing */

/* Takes a vector for each tap, `stride` floats apart, to so many filters that follow each other. */
VEC_INLINE void store_filters(const float *sums, int64_t stride, int64_t taps, int filters,
                              bool adds, float *to) {
    for (int64_t first = 0; first < taps; first += VEC_LANES) {
        int count = lanes_of(taps - first);
        if (count <= VEC_LANES / 4) {
            for (int64_t tap = first; tap < taps; tap++)
                for (int i = 0; i < filters; i++)
                    to[i * taps + tap] = sums[tap * stride + i] + (adds ? to[i * taps + tap] : 0);
            return;
        }
        vec square[VEC_LANES];
        VEC_UNROLL
        for (int i = 0; i < VEC_LANES; i++)
            square[i] = i < count ? vec_load(sums + (first + i) * stride) : vec_zero();
        vec_transpose(square);
        VEC_UNROLL
        for (int i = 0; i < VEC_LANES; i++) {
            float *run = to + i * taps + first;
            if (i < filters)
                vec_store_lanes(run, adds ? square[i] + vec_load_lanes(run, count) : square[i],
                                count);
        }
    }
}

static __attribute__((noinline)) void store_any_filters(const float *sums, int64_t stride,
                                                        int64_t taps, int filters, bool adds,
                                                        float *to) {
    if (taps == 9 && filters == VEC_LANES && adds)
        store_filters(sums, stride, 9, VEC_LANES, true, to);
    else if (taps == 9 && filters == VEC_LANES)
        store_filters(sums, stride, 9, VEC_LANES, false, to);
    else
        store_filters(sums, stride, taps, filters, adds, to);
}

/* Overwrites the first nine of a vector's points with its taps. */
VEC_INLINE void transform_points(float *sums) {
    vec halfway[SIDE][3];
    VEC_UNROLL
    for (int row = 0; row < SIDE; row++) {
        vec m[SIDE];
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            m[i] = vec_load(sums + (row * SIDE + i) * TILE_FLOATS);
        transform_weights_back(m, halfway[row]);
    }
    VEC_UNROLL
    for (int column = 0; column < 3; column++) {
        vec m[SIDE], g[3];
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            m[i] = halfway[i][column];
        transform_weights_back(m, g);
        VEC_UNROLL
        for (int i = 0; i < 3; i++)
            vec_store(sums + (i * 3 + column) * TILE_FLOATS, g[i]);
    }
}

/* ---- Products. A tile's rows are output channels. */

typedef struct {
    const filter_plan *plan;
    int64_t depth;
    int64_t taps, row_stride; /* in dw, from one column and one row to the next */
    bool adds, fetches;
    fetcher fetcher;
    float *sums; /* a tile for each point */
    const float *gradients[PLAIT_TILE_ROWS], *inputs;
    float *dw;
} product;

/* `first` is the place of the chunk's first position among the packed gradients. */
VEC_INLINE void accumulate(plait_sums *tile, int rows, int vectors, const product *p, int64_t first,
                           const float *b) {
    int64_t stride = p->plan->inputs.position_stride;
    int64_t k = first, end = first + p->depth * VEC_LANES;
    const float *a[PLAIT_TILE_ROWS];
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        a[r] = p->gradients[r];
    for (; k + PLAIT_TILE_UNROLLED * VEC_LANES <= end; k += PLAIT_TILE_UNROLLED * VEC_LANES) {
        VEC_UNROLL
        for (int step = 0; step < PLAIT_TILE_UNROLLED; step++, b += stride)
            plait_tile_step(tile, rows, vectors, a, k + step * VEC_LANES, b);
    }
#pragma GCC unroll 1
    for (; k < end; k += VEC_LANES, b += stride)
        plait_tile_step(tile, rows, vectors, a, k, b);
}

/* With one point, its sums are the results. */
VEC_INLINE void multiply_final(int rows, int vectors, int lanes, const product *p) {
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < vectors * VEC_LANES; c += PLAIT_LINE_FLOATS)
            __builtin_prefetch(p->dw + r * p->row_stride + c, 1);
    plait_sums tile = {0};
    accumulate(&tile, rows, vectors, p, 0, p->inputs);
    if (p->adds)
        plait_tile_add(&tile, rows, vectors, lanes, p->dw, p->row_stride);
    plait_tile_store(&tile, rows, vectors, lanes, p->dw, p->row_stride);
}

/* The place of the results is fetched meanwhile, a line of each row for each point. */
VEC_INLINE void multiply_points(int rows, int vectors, product *p) {
    const filter_plan *plan = p->plan;
    int64_t step = plan->method == FILTER_WINOGRAD ? plan->gradients.point_stride : 0;
    for (int64_t point = 0; point < plan->points; point++) {
        if (point * PLAIT_LINE_FLOATS <= vectors * VEC_LANES * p->taps) {
            VEC_UNROLL
            for (int r = 0; r < rows; r++)
                __builtin_prefetch(p->dw + r * p->row_stride + point * PLAIT_LINE_FLOATS, 1);
        }
        if (p->fetches)
            fetch(&p->fetcher);
        plait_sums tile = {0};
        accumulate(&tile, rows, vectors, p, point * step,
                   p->inputs + point * plan->inputs.point_stride);
        plait_tile_store(&tile, rows, vectors, VEC_LANES, p->sums + point * TILE_FLOATS,
                         PLAIT_TILE_COLUMNS);
    }
}

static __attribute__((noinline)) void multiply_final_tile(const product *p, int rows, int columns) {
    int vectors = (columns + VEC_LANES - 1) / VEC_LANES;
    PLAIT_TILE_DISPATCH(multiply_final, rows, vectors, columns - (vectors - 1) * VEC_LANES, p);
}

static __attribute__((noinline)) void multiply_point_tiles(product *p, int rows, int columns) {
    PLAIT_TILE_DISPATCH(multiply_points, rows, (columns + VEC_LANES - 1) / VEC_LANES, p);
}

static __attribute__((noinline)) void store_tile(const product *p, int rows, int columns) {
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c += VEC_LANES) {
            float *sums = p->sums + r * PLAIT_TILE_COLUMNS + c;
            if (p->plan->method == FILTER_WINOGRAD)
                transform_points(sums);
            store_any_filters(sums, TILE_FLOATS, p->taps, lanes_of(columns - c), p->adds,
                              p->dw + r * p->row_stride + c * p->taps);
        }
}

static void multiply_block(const filter_part *part, product *p, conv_span outputs,
                           conv_span columns) {
    const filter_plan *plan = part->plan;
    for (int64_t o = 0, rows; o < conv_length(outputs); o += rows) {
        rows = plait_tile_rows(conv_length(outputs) - o);
        for (int64_t r = 0; r < rows; r++)
            p->gradients[r] = part->scratch + (o + r) / VEC_LANES * plan->gradients.vector_stride +
                              (o + r) % VEC_LANES;
        p->inputs = part->scratch + plan->inputs_at;
        for (int64_t c = columns.first; c < columns.end; c += PLAIT_TILE_COLUMNS) {
            int width = (int)PLAIT_MIN(PLAIT_TILE_COLUMNS, columns.end - c);
            p->dw = part->dw + (outputs.first + o) * p->row_stride + c * p->taps;
            if (plan->points > 1) {
                multiply_point_tiles(p, (int)rows, width);
                store_tile(p, (int)rows, width);
            } else {
                fetch(&p->fetcher);
                multiply_final_tile(p, (int)rows, width);
            }
            p->inputs += plan->inputs.panel_stride;
        }
    }
}

static void multiply_chunk(const filter_part *part, conv_span chunk) {
    const filter_plan *plan = part->plan;
    product p = {.plan = plan,
                 .depth = conv_length(chunk),
                 .taps = plan->method == FILTER_PATCHES ? 1 : filter_taps(plan),
                 .adds = part->adds_dw || chunk.first > part->positions.first,
                 .sums = part->scratch + plan->sums_at};
    p.fetcher =
        fetcher_for(part, chunk,
                    plan->points * plait_ceil_div(conv_length(part->outputs), PLAIT_TILE_ROWS) *
                        plait_ceil_div(conv_length(part->columns), PLAIT_TILE_COLUMNS));
    p.fetches = p.fetcher.dy.step || p.fetcher.x.step;
    p.row_stride = plan->columns * p.taps;
    int64_t group_outputs = plan->layer.channels / plan->layer.groups;
    for (conv_span o = part->outputs; o.first < part->outputs.end; o.first = o.end) {
        int64_t group = o.first / group_outputs;
        o.end = PLAIT_MIN((group + 1) * group_outputs, part->outputs.end);
        PLAIT_SIMD(conv_pack_gradients)(part, chunk, o);
        for (conv_span c = part->columns; c.first < part->columns.end; c.first = c.end) {
            c.end = PLAIT_MIN(c.first + plan->block_columns, part->columns.end);
            PLAIT_SIMD(conv_pack_inputs)(part, chunk, group, c);
            multiply_block(part, &p, o, c);
        }
    }
}

/* ---- Depthwise. The sums go by vectors of channels, taps and lanes. */

enum { NEIGHBOURS = FILTER_NEIGHBOURS };

VEC_INLINE void add_neighbours(const filter_part *part, const float *const *table, int64_t pixel,
                               int count, int64_t channel, int lanes) {
    int64_t taps = part->plan->points, tap_stride = part->plan->depth;
    float *sums = part->scratch + part->plan->sums_at + (channel - part->outputs.first) * taps;
    vec dy[NEIGHBOURS], total = vec_zero();
    VEC_UNROLL
    for (int i = 0; i < count; i++) {
        dy[i] = vec_load_lanes(part->dy + (pixel + i) * part->dy_stride + channel, lanes);
        total += dy[i];
    }
    if (part->db)
        vec_store_lanes(part->db + channel, vec_load_lanes(part->db + channel, lanes) + total,
                        lanes);
    for (; taps > 0; taps--, table += tap_stride, sums += VEC_LANES) {
        vec halves[2] = {vec_load(sums), vec_zero()};
        VEC_UNROLL
        for (int i = 0; i < count; i++)
            halves[i % 2] =
                vec_fma(vec_load_lanes(table[i] + channel, lanes), dy[i], halves[i % 2]);
        vec_store(sums, halves[0] + halves[1]);
    }
}

VEC_INLINE void add_pixels(const filter_part *part, conv_span chunk, int64_t pixel, int count,
                           fetcher *f) {
    const float *const *table = filter_table(part) + pixel - chunk.first;
    int64_t c = part->outputs.first;
    for (; c + VEC_LANES <= part->outputs.end; c += VEC_LANES) {
        if (count == NEIGHBOURS)
            fetch(f);
        add_neighbours(part, table, pixel, count, c, VEC_LANES);
    }
    if (c < part->outputs.end)
        add_neighbours(part, table, pixel, count, c, (int)(part->outputs.end - c));
}

static void add_chunk(filter_part part, conv_span chunk) {
    fetcher f = fetcher_for(
        &part, chunk,
        PLAIT_MAX(conv_length(chunk) / NEIGHBOURS * (conv_length(part.outputs) / VEC_LANES), 1));
    int64_t pixel = chunk.first;
    for (; pixel + NEIGHBOURS <= chunk.end; pixel += NEIGHBOURS)
        add_pixels(&part, chunk, pixel, NEIGHBOURS, &f);
    for (; pixel < chunk.end; pixel++)
        add_pixels(&part, chunk, pixel, 1, &f);
}

void PLAIT_SIMD(conv_filter_gradient)(const filter_part *part) {
    const filter_plan *plan = part->plan;
    conv_span outputs = part->outputs;
    bool is_depthwise = plan->method == FILTER_DEPTHWISE;
    int64_t cleared_at = is_depthwise ? plan->sums_at : plan->zeros_at;
    memset(part->scratch + cleared_at, 0, (plan->table_at - cleared_at) * sizeof(float));
    if (part->db && !part->adds_db)
        memset(part->db + outputs.first, 0, conv_length(outputs) * sizeof(float));
    for (conv_span chunk = part->positions; chunk.first < part->positions.end;
         chunk.first = chunk.end) {
        chunk.end = PLAIT_MIN(chunk.first + plan->depth, part->positions.end);
        if (is_depthwise || plan->method == FILTER_TAPS)
            PLAIT_SIMD(conv_point_at_chunk)(part, chunk);
        if (is_depthwise)
            add_chunk(*part, chunk);
        else
            multiply_chunk(part, chunk);
    }
    for (int64_t c = outputs.first; is_depthwise && c < outputs.end; c += VEC_LANES)
        store_any_filters(part->scratch + plan->sums_at + (c - outputs.first) * plan->points,
                          VEC_LANES, plan->points, lanes_of(outputs.end - c), part->adds_dw,
                          part->dw + c * plan->points);
}
