/* Packs one panel of weights: see weights.h. */
#include <string.h>

#include "plugins/conv/simd/lanes.h"
#include "plugins/conv/weights.h"

const int64_t PLAIT_SIMD(conv_lanes) = VEC_LANES;

/* Fills one vector of each of a panel's rows from the weights of `outputs` channels. Says whether
 * they are finite. */
static bool pack_vectors(const conv_packing *p, const char *from, int outputs, float *to,
                         int64_t width) {
    int64_t depth = p->inputs * p->taps;
    int64_t taps = p->taps;
    int64_t tap_stride = (p->taps_together ? 1 : p->inputs) * width;
    int64_t input_stride = (p->taps_together ? taps : 1) * width;
    if (p->turned) {
        to += (taps - 1) * tap_stride;
        tap_stride = -tap_stride;
    }
    int64_t tap = 0;
    ivec strange = {0};
    for (int64_t k = 0; k < depth; k += VEC_LANES, from += sizeof(vec)) {
        vec square[VEC_LANES];
        int length = lanes_of(depth - k);
        if (outputs == VEC_LANES && length == VEC_LANES)
            load_turned(square, from, depth, VEC_LANES, VEC_LANES);
        else
            load_turned(square, from, depth, outputs, length);
        for (int i = 0; i < length; i++) {
            vec_store(to + tap * tap_stride, square[i]);
            strange |= vec_is_nan(square[i] * 0);
            if (++tap == taps) {
                tap = 0;
                to += input_stride;
            }
        }
    }
    return vec_fold_add((vec)strange) == 0;
}

bool PLAIT_SIMD(conv_pack_panel)(const conv_packing *p, const void *weights, float *packed,
                                 int64_t group, int64_t column) {
    int64_t depth = p->inputs * p->taps;
    int64_t padded = plait_round_up(p->outputs, VEC_LANES);
    int64_t width = PLAIT_MIN(p->panel_columns, padded - column);
    float *panel = packed + (group * padded + column) * depth;
    bool is_finite = true;
    for (int64_t j = 0; j < width; j += VEC_LANES) {
        int64_t first = (group * p->outputs + column + j) * depth;
        is_finite &= pack_vectors(p, (const char *)weights + first * sizeof(float),
                                  lanes_of(p->outputs - column - j), panel + j, width);
    }
    return is_finite;
}

/* Where a tap's rows start in a gradient's panel, and how far apart they lie. */
typedef struct {
    float *first;
    int64_t stride;
} tap_rows;

/* `columns` are those of all the panels before this one. */
static tap_rows rows_of_tap(const conv_packing *p, float *packed, int64_t columns, int64_t width,
                            int64_t tap) {
    int64_t y = tap / p->x.kernel, x = tap % p->x.kernel;
    conv_span down = conv_phase_taps(&p->y, y % p->y.stride);
    conv_span across = conv_phase_taps(&p->x, x % p->x.stride);
    int64_t taps = conv_length(down) * conv_length(across);
    int64_t before = down.first * p->x.kernel + conv_length(down) * across.first;
    int64_t index = taps - 1 - y / p->y.stride * conv_length(across) - x / p->x.stride;
    packed +=
        (before * p->groups * plait_round_up(p->outputs, VEC_LANES) + columns * taps) * p->inputs;
    return p->taps_together ? (tap_rows){packed + index * width, taps * width}
                            : (tap_rows){packed + index * p->inputs * width, width};
}

/* One tap of so many filters that follow each other. */
VEC_INLINE vec load_tap(const char *from, int64_t taps, int filters) {
    float floats[VEC_LANES] = {0};
    if (taps == 1)
        memcpy(floats, from, filters * sizeof(float));
    for (int i = 0; taps > 1 && i < filters; i++)
        memcpy(&floats[i], from + i * taps * sizeof(float), sizeof(float));
    return vec_load(floats);
}

VEC_INLINE void load_taps(vec *square, const char *from, int64_t taps, int filters, int count) {
    if (filters == VEC_LANES && count == VEC_LANES)
        load_turned(square, from, taps, VEC_LANES, VEC_LANES);
    else
        for (int i = 0; i < count; i++, from += sizeof(float))
            square[i] = filters == VEC_LANES ? load_tap(from, taps, VEC_LANES)
                                             : load_tap(from, taps, filters);
}

bool PLAIT_SIMD(conv_pack_reversed_panel)(const conv_packing *p, const void *weights, float *packed,
                                          int64_t group, int64_t column) {
    enum { MOST_TAPS = 2 * VEC_LANES, AHEAD = 4 };
    int64_t padded = plait_round_up(p->outputs, VEC_LANES);
    int64_t width = PLAIT_MIN(p->panel_columns, padded - column);
    int64_t filter_bytes = p->taps * (int64_t)sizeof(float), row_bytes = p->outputs * filter_bytes;
    vec strange = vec_zero();
    for (int64_t first = 0; first < p->taps; first += MOST_TAPS) {
        int count = (int)PLAIT_MIN(p->taps - first, MOST_TAPS);
        tap_rows to[MOST_TAPS];
        for (int i = 0; i < count; i++)
            to[i] = rows_of_tap(p, packed, group * padded + column, width, first + i);
        const char *row = (const char *)weights + group * p->inputs * row_bytes +
                          column * filter_bytes + first * sizeof(float);
        for (int64_t input = 0; input < p->inputs; input++, row += row_bytes) {
            for (int64_t at = 0; input + AHEAD < p->inputs && at < width * filter_bytes;
                 at += PLAIT_CACHE_LINE)
                __builtin_prefetch(row + AHEAD * row_bytes + at);
            for (int64_t j = 0; j < width; j += VEC_LANES)
                for (int tap = 0; tap < count; tap += VEC_LANES) {
                    vec square[VEC_LANES];
                    load_taps(square, row + j * filter_bytes + tap * sizeof(float), p->taps,
                              lanes_of(p->outputs - column - j), lanes_of(count - tap));
                    for (int i = 0; i < lanes_of(count - tap); i++) {
                        vec_store(to[tap + i].first + input * to[tap + i].stride + j, square[i]);
                        strange = (vec)((ivec)strange | vec_is_nan(square[i] * 0));
                    }
                }
        }
    }
    return vec_fold_add(strange) == 0;
}
