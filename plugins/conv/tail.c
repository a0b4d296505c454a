/* Lines the operands of an epilogue up with a layer's pixels. */
#include "plugins/conv/tail.h"

#include <math.h>

#include "plugins/conv/operator.h"

conv_image conv_image_of(const plait_tensor *tensor) {
    plait_image_strides s = plait_image_strides_of(tensor, tensor->rank);
    return (conv_image){.image_stride = s.image,
                        .row_stride = s.row,
                        .pixel_stride = s.pixel,
                        .channel_stride = tensor->dims[1] > 1 ? s.channel : 1};
}

/* The stride from the first pixel to the second. */
static int64_t first_stride(plait_image_strides s, const conv_layer *layer) {
    return layer->x.output > 1 ? s.pixel : layer->y.output > 1 ? s.row : s.image;
}

/* How many pixels on end keep that stride: a row, an image or the batch. */
static int64_t even_pixels(plait_image_strides s, const conv_layer *layer, int64_t batch) {
    int64_t stride = first_stride(s, layer);
    int64_t count = layer->x.output;
    if (layer->y.output > 1 && s.row != count * stride)
        return count;
    count *= layer->y.output;
    return s.image == count * stride ? count * batch : count;
}

bool conv_pixel_stride(plait_image_strides strides, const conv_layer *layer, int64_t batch,
                       int64_t *stride) {
    *stride = first_stride(strides, layer);
    return (strides.channel == 1 || layer->channels == 1) &&
           even_pixels(strides, layer, batch) == batch * layer->y.output * layer->x.output;
}

int32_t conv_image_input(const plait_node *node) {
    int32_t found = CONV_NO_INPUT;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *value = host->node_input(node, i);
        if (!value || !plait_epilogue_takes(node, value))
            continue;
        if (found != CONV_NO_INPUT || host->value_type(value)->dtype != PLAIT_F32)
            return CONV_NO_INPUT;
        found = i;
    }
    return found;
}

/* Whether the value is a float32 input of the group, and which. It may be the first time that this
 * is asked, or else it must be the same one. */
static bool take_input(const plait_value *value, int32_t *input) {
    int32_t place;
    if (host->value_producer(value, &place) || host->value_type(value)->dtype != PLAIT_F32 ||
        (*input != CONV_NO_INPUT && *input != place))
        return false;
    *input = place;
    return true;
}

/* If the value is Where(gate <= low, 0, x) or Where(high <= gate, 0, x), notes that and gives x. */
static const plait_value *peel_gate(conv_tail *tail, const plait_value *value) {
    const plait_node *where = plait_made_by(value, "Where");
    const plait_node *test =
        where ? plait_made_by(host->node_input(where, 0), "LessOrEqual") : NULL;
    double zero, bound;
    if (!test || !plait_constant_scalar(host->node_input(where, 1), &zero) || zero != 0 ||
        signbit(zero))
        return NULL;
    bool is_high = plait_constant_scalar(host->node_input(test, 0), &bound);
    float *kept = is_high ? &tail->gate_high : &tail->gate_low;
    if ((!is_high && !plait_constant_scalar(host->node_input(test, 1), &bound)) || !isnan(*kept) ||
        !take_input(host->node_input(test, is_high), &tail->gate))
        return NULL;
    *kept = (float)bound;
    return host->node_input(where, 2);
}

/* Whether the result is the start, or its sum with an input, behind a gate. */
static bool is_gated(conv_tail *tail, const plait_value *start, const plait_value *result) {
    tail->simple.clamps = false;
    tail->gate_low = tail->gate_high = NAN;
    tail->addend = CONV_NO_INPUT;
    const plait_value *sum = result;
    for (const plait_value *inner; (inner = peel_gate(tail, sum));)
        sum = inner;
    const plait_node *add = plait_made_by(sum, "Add");
    for (int32_t side = 0; add && side < 2; side++)
        if (host->node_input(add, side) == start)
            return sum != result && take_input(host->node_input(add, 1 - side), &tail->addend);
    return sum == start;
}

plait_status conv_compile_tail(plait_arena *arena, plait_node *const *nodes, int32_t count,
                               const plait_value *start, conv_tail *tail) {
    plait_value *result = host->node_output(nodes[count - 1], 0);
    plait_epilogue *epilogue = &tail->epilogue;
    PLAIT_TRY(plait_epilogue_compile(arena, nodes, count, &result, 1, epilogue));
    if (epilogue->n_operands > CONV_MOST_OPERANDS)
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < epilogue->n_read; i++) {
        tail->inputs[i] = CONV_NO_INPUT;
        if (epilogue->operands[i] != start &&
            host->value_producer(epilogue->operands[i], &tail->inputs[i]))
            return PLAIT_DECLINED;
    }
    tail->exists = true;
    tail->is_simple =
        plait_epilogue_is_simple(epilogue, start, &tail->simple) && tail->simple.n_addends < 2;
    tail->addend = tail->gate = CONV_NO_INPUT;
    if (tail->is_simple && tail->simple.n_addends == 1) {
        tail->addend = tail->inputs[tail->simple.addends[0]];
        tail->is_simple = tail->addend != CONV_NO_INPUT;
    }
    tail->is_simple = tail->is_simple || is_gated(tail, start, result);
    return PLAIT_OK;
}

static bool lies_by_pixels(const plait_tensor *const *inputs, int32_t input, int32_t rank,
                           int64_t batch, const conv_layer *layer, int64_t *stride) {
    return input == CONV_NO_INPUT ||
           conv_pixel_stride(plait_image_strides_of(inputs[input], rank), layer, batch, stride);
}

conv_bound_tail conv_bind_tail(const conv_tail *tail, const plait_tensor *const *inputs,
                               int32_t rank, int64_t batch, conv_layer *layer) {
    conv_bound_tail bound = {.addend = CONV_NO_INPUT, .gate = CONV_NO_INPUT};
    if (!tail->exists)
        return bound;
    bool finishes =
        layer->is_transposed || !(layer->kind == CONV_COPY || conv_is_pool(layer->kind));
    if (tail->is_simple && finishes &&
        lies_by_pixels(inputs, tail->addend, rank, batch, layer, &bound.addend_stride) &&
        lies_by_pixels(inputs, tail->gate, rank, batch, layer, &bound.gate_stride)) {
        bound.addend = tail->addend;
        bound.gate = tail->gate;
        layer->clamps = tail->simple.clamps;
        layer->low = tail->simple.low;
        layer->high = tail->simple.high;
        layer->gate_low = tail->gate_low;
        layer->gate_high = tail->gate_high;
        return bound;
    }
    bound.tail = tail;
    bound.even_pixels = batch * layer->y.output * layer->x.output;
    for (int32_t i = 0; i < tail->epilogue.n_read; i++)
        if (tail->inputs[i] != CONV_NO_INPUT) {
            bound.strides[i] = plait_image_strides_of(inputs[tail->inputs[i]], rank);
            int64_t even = even_pixels(bound.strides[i], layer, batch);
            bound.even_pixels = PLAIT_MIN(bound.even_pixels, even);
        }
    return bound;
}

static plait_tile tile_at(const plait_tensor *tensor, plait_image_strides s,
                          const conv_layer *layer, int64_t pixel, int64_t channel) {
    int64_t row = pixel / layer->x.output;
    int64_t offset = row / layer->y.output * s.image + row % layer->y.output * s.row +
                     pixel % layer->x.output * s.pixel + channel * s.channel;
    return (plait_tile){(char *)tensor->data + offset * (int64_t)plait_dtype_bytes(tensor->dtype),
                        first_stride(s, layer), s.channel};
}

/* With one channel, only the pixels can fill a vector. */
static void apply_across_pixels(const plait_epilogue *epilogue, int64_t pixels, plait_tile *tiles,
                                void *scratch) {
    for (int32_t i = 0; i < epilogue->n_operands; i++)
        tiles[i] = (plait_tile){tiles[i].data, 0, tiles[i].row_stride};
    plait_epilogue_apply(epilogue, 1, pixels, tiles, scratch);
}

void conv_apply_tail(const conv_bound_tail *bound, const plait_tensor *const *inputs,
                     const conv_layer *layer, conv_span pixels, conv_span channels, float *out,
                     int64_t out_stride, void *scratch) {
    const conv_tail *tail = bound->tail;
    for (int64_t pixel = pixels.first, end; pixel < pixels.end; pixel = end) {
        end = PLAIT_MIN(plait_round_up(pixel + 1, bound->even_pixels), pixels.end);
        plait_tile tiles[CONV_MOST_OPERANDS];
        for (int32_t i = 0; i < tail->epilogue.n_operands; i++)
            if (i < tail->epilogue.n_read && tail->inputs[i] != CONV_NO_INPUT)
                tiles[i] = tile_at(inputs[tail->inputs[i]], bound->strides[i], layer, pixel,
                                   channels.first);
            else
                tiles[i] = (plait_tile){out + (pixel - pixels.first) * out_stride, out_stride, 1};
        if (out_stride == 1)
            apply_across_pixels(&tail->epilogue, end - pixel, tiles, scratch);
        else
            plait_epilogue_apply(&tail->epilogue, end - pixel, conv_length(channels), tiles,
                                 scratch);
    }
}
