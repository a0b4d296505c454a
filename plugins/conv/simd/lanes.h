/* What the kernels share: vectors of which only some lanes exist, and a convolution's last steps.
 */
#ifndef CONV_SIMD_LANES_H
#define CONV_SIMD_LANES_H

#include <string.h>

#include "plugins/conv/layer.h"
#include "sdk/simd/vec.h"

/* The lanes of the next vector, when so many floats are left. */
VEC_INLINE int lanes_of(int64_t left) {
    return (int)PLAIT_MIN(left, VEC_LANES);
}

/* Reads `rows` runs of `length` floats, which may be unaligned, and turns them into columns. */
VEC_INLINE void load_turned(vec *square, const char *from, int64_t stride, int rows, int length) {
    VEC_UNROLL
    for (int row = 0; row < VEC_LANES; row++) {
        vec run = vec_zero();
        if (row < rows)
            memcpy(&run, from + row * stride * (int64_t)sizeof(float), length * sizeof(float));
        square[row] = run;
    }
    vec_transpose(square);
}

/* Where results go. It is a copy of what a part says, which no store can be taken to change. */
typedef struct {
    float *out;
    const float *bias, *addend, *gate;
    int64_t out_stride, addend_stride, gate_stride;
    float low, high, gate_low, gate_high;
} outlet;

VEC_INLINE outlet outlet_of(const conv_part *part) {
    const conv_layer *layer = part->layer;
    return (outlet){.out = part->out,
                    .bias = part->bias,
                    .addend = part->addend,
                    .gate = part->gate,
                    .gate_stride = part->gate_stride,
                    .gate_low = layer->gate_low,
                    .gate_high = layer->gate_high,
                    .out_stride = part->out_stride,
                    .addend_stride = part->addend_stride,
                    .low = layer->clamps ? layer->low : -__builtin_inff(),
                    .high = layer->clamps ? layer->high : __builtin_inff()};
}

/* Its pixels are those of `o` from `pixel` on, `step` apart. Here and below, pixels and channels
 * count from the box's first. */
VEC_INLINE outlet outlet_from(outlet o, int64_t pixel, int64_t step) {
    o.out += pixel * o.out_stride;
    o.addend = o.addend ? o.addend + pixel * o.addend_stride : NULL;
    o.gate = o.gate ? o.gate + pixel * o.gate_stride : NULL;
    o.out_stride *= step;
    o.addend_stride *= step;
    o.gate_stride *= step;
    return o;
}

VEC_INLINE vec bias_at(const outlet *o, int64_t channel, int lanes) {
    return o->bias ? vec_load_lanes(o->bias + channel, lanes) : vec_zero();
}

VEC_INLINE vec gated(const outlet *o, vec x, vec gate) {
    return (vec)((ivec)x & ~((gate <= o->gate_low) | (gate >= o->gate_high)));
}

/* Adds the addend, gates if it is told to, clamps, and stores. A NaN stays. */
VEC_INLINE void finish_with(bool gates, const outlet *o, int64_t pixel, int64_t channel, int lanes,
                            vec x) {
    if (o->addend)
        x += vec_load_lanes(o->addend + pixel * o->addend_stride + channel, lanes);
    if (gates)
        x = gated(o, x, vec_load_lanes(o->gate + pixel * o->gate_stride + channel, lanes));
    x = vec_lesser(vec_splat(o->high), vec_greater(vec_splat(o->low), x));
    vec_store_lanes(o->out + pixel * o->out_stride + channel, x, lanes);
}

VEC_INLINE void finish(const outlet *o, int64_t pixel, int64_t channel, int lanes, vec x) {
    finish_with(o->gate, o, pixel, channel, lanes, x);
}

#endif
