/* A table says, for each tap of each pixel of a box, where its channels lie in the input, or points
 * to zeros if the tap falls on padding. */
#ifndef CONV_SIMD_TABLE_H
#define CONV_SIMD_TABLE_H

#include "plugins/conv/layer.h"

/* One tap for a row of pixels. `row` is NULL in the padding. */
static inline void point_along_row(const conv_part *part, const float *row, int64_t tap,
                                   const float *zeros, const float **restrict to) {
    const plait_window_axis *axis = &part->layer->x;
    int64_t count = conv_length(part->box.columns);
    int64_t origin = conv_origin(axis, part->box.columns.first) + tap * axis->dilation;
    int64_t first = 0;
    for (; first < count && (!row || origin + first * axis->stride < 0); first++)
        to[first] = zeros;
    for (; count > first && origin + (count - 1) * axis->stride >= axis->input; count--)
        to[count - 1] = zeros;
    int64_t step = axis->stride * part->in.pixel_stride;
    int64_t offset = (origin - part->in.first_column) * part->in.pixel_stride + first * step;
    for (int64_t i = first; i < count; i++, offset += step)
        to[i] = row + offset;
}

/* Has the first `row_taps` taps of each row of the window, `tap_stride` entries apart. */
static inline void fill_table(const conv_part *part, int64_t row_taps, const float *zeros,
                              const float **to, int64_t tap_stride) {
    const conv_layer *layer = part->layer;
    for (int64_t r = part->box.rows.first; r < part->box.rows.end; r++) {
        int64_t n = r / layer->y.output;
        int64_t y = conv_origin(&layer->y, r % layer->y.output);
        for (int64_t ky = 0; ky < layer->y.kernel; ky++, y += layer->y.dilation) {
            const float *row = y >= 0 && y < layer->y.input ? conv_row(&part->in, n, y, 0) : NULL;
            for (int64_t kx = 0; kx < row_taps; kx++)
                point_along_row(part, row, kx, zeros, to + (ky * row_taps + kx) * tap_stride);
        }
        to += conv_length(part->box.columns);
    }
}

#endif
