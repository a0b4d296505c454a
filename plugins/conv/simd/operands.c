/* Packs a chunk's operands for the gradient of the weights: see filter.h. */
#include <string.h>

#include "plugins/conv/filter.h"
#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/simd/points.h"
#include "plugins/conv/simd/table.h"
#include "sdk/matmul/tile.h"

/* The pixels that are read side by side, each from its first channel to its last. */
enum { STREAMS = 8 };

void PLAIT_SIMD(conv_point_at_chunk)(const filter_part *part, conv_span chunk) {
    const filter_plan *plan = part->plan;
    int64_t width = plan->layer.x.output;
    conv_part piece = {.layer = &plan->layer, .in = part->x};
    for (int64_t pixel = chunk.first, count; pixel < chunk.end; pixel += count) {
        int64_t row = pixel / width, column = pixel % width;
        count = PLAIT_MIN(width - column, chunk.end - pixel);
        piece.box = (conv_box){{row, row + 1}, {column, column + count}};
        fill_table(&piece, plan->layer.x.kernel, part->scratch + plan->zeros_at,
                   filter_table(part) + pixel - chunk.first, plan->depth);
    }
}

/* ---- Gradients */

VEC_INLINE void add_to_bias(const filter_part *part, int64_t channel, int lanes, vec sum) {
    if (part->db)
        vec_store_lanes(part->db + channel, vec_load_lanes(part->db + channel, lanes) + sum, lanes);
}

VEC_INLINE void copy_gradients(const filter_part *part, int64_t pixel, int count, int64_t channel,
                               int lanes, float *to) {
    int64_t stride = part->dy_stride;
    const float *from = part->dy + pixel * stride + channel;
    vec sum = vec_zero();
    for (int i = 0; i < count; i++) {
        vec x = vec_load_lanes(from + i * stride, lanes);
        vec_store(to + i * VEC_LANES, x);
        sum += x;
    }
    add_to_bias(part, channel, lanes, sum);
}

static void pack_pixel_gradients(const filter_part *part, conv_span chunk, conv_span outputs) {
    int64_t stride = part->plan->gradients.vector_stride;
    for (int64_t pixel = chunk.first; pixel < chunk.end; pixel += STREAMS) {
        int count = (int)PLAIT_MIN(chunk.end - pixel, STREAMS);
        float *to = part->scratch + (pixel - chunk.first) * VEC_LANES;
        int64_t c = outputs.first;
        for (; count == STREAMS && c + VEC_LANES <= outputs.end; c += VEC_LANES, to += stride)
            copy_gradients(part, pixel, STREAMS, c, VEC_LANES, to);
        for (; c < outputs.end; c += VEC_LANES, to += stride)
            copy_gradients(part, pixel, count, c, lanes_of(outputs.end - c), to);
    }
}

VEC_INLINE void transform_gradients(const filter_part *part, const float *pixels[TILE][TILE],
                                    int64_t channel, int lanes, float *to) {
    int64_t stride = part->plan->gradients.point_stride;
    vec halfway[TILE][SIDE];
    vec sum = vec_zero();
    for (int row = 0; row < TILE; row++) {
        vec dy[TILE];
        VEC_UNROLL
        for (int i = 0; i < TILE; i++)
            dy[i] = vec_load_lanes(pixels[row][i] + channel, lanes);
        sum += (dy[0] + dy[1]) + (dy[2] + dy[3]);
        transform_sums_back(dy, halfway[row]);
    }
    for (int column = 0; column < SIDE; column++) {
        vec dy[TILE], at[SIDE];
        VEC_UNROLL
        for (int i = 0; i < TILE; i++)
            dy[i] = halfway[i][column];
        transform_sums_back(dy, at);
        VEC_UNROLL
        for (int i = 0; i < SIDE; i++)
            vec_store(to + (i * SIDE + column) * stride, at[i]);
    }
    add_to_bias(part, channel, lanes, sum);
}

static void pack_tile_gradients(const filter_part *part, conv_span chunk, conv_span outputs) {
    const filter_plan *plan = part->plan;
    for (int64_t tile = chunk.first; tile < chunk.end; tile++) {
        winograd_patch p = winograd_patch_of(&plan->layer, (conv_span){tile, tile + 1});
        const float *pixels[TILE][TILE];
        for (int row = 0; row < TILE; row++)
            for (int i = 0; i < TILE; i++)
                pixels[row][i] =
                    row < p.rows && i < p.columns
                        ? part->dy + (p.pixel + row * plan->layer.x.output + i) * part->dy_stride
                        : part->scratch + plan->zeros_at;
        float *to = part->scratch + (tile - chunk.first) * VEC_LANES;
        int64_t c = outputs.first;
        for (; c + VEC_LANES <= outputs.end; c += VEC_LANES, to += plan->gradients.vector_stride)
            transform_gradients(part, pixels, c, VEC_LANES, to);
        if (c < outputs.end)
            transform_gradients(part, pixels, c, (int)(outputs.end - c), to);
    }
}

void PLAIT_SIMD(conv_pack_gradients)(const filter_part *part, conv_span chunk, conv_span outputs) {
    if (part->plan->method == FILTER_WINOGRAD)
        pack_tile_gradients(part, chunk, outputs);
    else
        pack_pixel_gradients(part, chunk, outputs);
}

/* ---- Inputs */

/* Where a column of the block goes, for the chunk's first point and position. */
VEC_INLINE float *column_place(const filter_part *part, int64_t column) {
    return part->scratch + part->plan->inputs_at + column % PLAIT_TILE_COLUMNS +
           column / PLAIT_TILE_COLUMNS * part->plan->inputs.panel_stride;
}

VEC_INLINE void copy_inputs(const float *const *from, int count, int64_t channel, int lanes,
                            float *to) {
    for (int i = 0; i < count; i++)
        vec_store(to + i * PLAIT_TILE_COLUMNS, vec_load_lanes(from[i] + channel, lanes));
}

static void pack_taps(const filter_part *part, int64_t depth, int64_t channel, int64_t width) {
    const filter_plan *plan = part->plan;
    for (int64_t tap = 0; tap < plan->points; tap++)
        for (int64_t k = 0; k < depth; k += STREAMS) {
            const float *const *from = filter_table(part) + tap * plan->depth + k;
            int count = (int)PLAIT_MIN(depth - k, STREAMS);
            int64_t offset = tap * plan->inputs.point_stride + k * PLAIT_TILE_COLUMNS;
            int64_t c = 0;
            for (; count == STREAMS && c + VEC_LANES <= width; c += VEC_LANES)
                copy_inputs(from, STREAMS, channel + c, VEC_LANES, column_place(part, c) + offset);
            for (; c < width; c += VEC_LANES)
                copy_inputs(from, count, channel + c, lanes_of(width - c),
                            column_place(part, c) + offset);
        }
}

static void pack_tiles(const filter_part *part, conv_span chunk, int64_t channel, int64_t width) {
    const filter_plan *plan = part->plan;
    int64_t stride = plan->inputs.point_stride;
    for (int64_t tile = chunk.first; tile < chunk.end; tile++) {
        const float *pixels[SIDE][SIDE];
        find_pixels(&plan->layer, &part->x, tile, part->scratch + plan->zeros_at, pixels);
        int64_t offset = (tile - chunk.first) * PLAIT_TILE_COLUMNS, c = 0;
        for (; c + VEC_LANES <= width; c += VEC_LANES)
            load_vector(pixels, channel + c, VEC_LANES, column_place(part, c) + offset, stride);
        if (c < width)
            load_vector(pixels, channel + c, (int)(width - c), column_place(part, c) + offset,
                        stride);
    }
}

/* One row of the window in one channel, for some pixels of a row. `line` is NULL in the padding.
 * Whole vectors run over into the columns after, which are written later. */
static void copy_window_rows(const filter_part *part, const float *line, conv_span pixels,
                             float *to) {
    const plait_window_axis axis = part->plan->layer.x;
    int64_t stride = part->x.pixel_stride, to_stride = part->plan->inputs.position_stride;
    int64_t whole = plait_round_up(axis.kernel, VEC_LANES);
    int64_t last_whole = line && stride == 1 && axis.dilation == 1 ? axis.input - whole : -1;
    int64_t origin = conv_origin(&axis, pixels.first);
    for (int64_t i = conv_length(pixels); i > 0; i--, origin += axis.stride, to += to_stride)
        if (origin >= 0 && origin <= last_whole) {
            vec_store(to, vec_load(line + origin));
            for (int64_t tap = VEC_LANES; tap < whole; tap += VEC_LANES)
                vec_store(to + tap, vec_load(line + origin + tap));
        } else {
            for (int64_t tap = 0, x = origin; tap < axis.kernel; tap++, x += axis.dilation)
                to[tap] = line && x >= 0 && x < axis.input ? line[x * stride] : 0;
        }
}

static void pack_patches(const filter_part *part, conv_span chunk, int64_t group) {
    const filter_plan *plan = part->plan;
    const conv_layer *layer = &plan->layer;
    int64_t inputs = layer->in_channels / layer->groups, width = layer->x.output;
    for (int64_t pixel = chunk.first, count; pixel < chunk.end; pixel += count) {
        int64_t n = pixel / width / layer->y.output, column = pixel % width;
        int64_t top = conv_origin(&layer->y, pixel / width % layer->y.output);
        count = PLAIT_MIN(width - column, chunk.end - pixel);
        float *to = column_place(part, 0) + (pixel - chunk.first) * plan->inputs.position_stride;
        for (int64_t c = group * inputs; c < (group + 1) * inputs; c++)
            for (int64_t ky = 0; ky < layer->y.kernel; ky++, to += layer->x.kernel) {
                int64_t y = top + ky * layer->y.dilation;
                bool inside = y >= 0 && y < layer->y.input;
                copy_window_rows(part, inside ? conv_row(&part->x, n, y, c) : NULL,
                                 (conv_span){column, column + count}, to);
            }
    }
}

void PLAIT_SIMD(conv_pack_inputs)(const filter_part *part, conv_span chunk, int64_t group,
                                  conv_span columns) {
    int64_t channel = group * part->plan->columns + columns.first;
    if (part->plan->method == FILTER_PATCHES)
        pack_patches(part, chunk, group);
    else if (part->plan->method == FILTER_WINOGRAD)
        pack_tiles(part, chunk, channel, conv_length(columns));
    else
        pack_taps(part, conv_length(chunk), channel, conv_length(columns));
}
