/* Lines the operands of an epilogue up with a layer's pixels. */
#include "plugins/conv/tail.h"

#include "plugins/conv/operator.h"

conv_strides conv_strides_of(const plait_tensor *tensor, int32_t rank) {
    int64_t strides[4] = {0};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->dims[axis] > 1)
            strides[axis + rank - tensor->rank] = tensor->strides[axis];
    return (conv_strides){.image = strides[0],
                          .channel = strides[1],
                          .row = rank == 4 ? strides[2] : 0,
                          .pixel = rank > 2 ? strides[rank - 1] : 0};
}

/* The stride from the first pixel to the second. */
static int64_t first_stride(conv_strides s, const conv_layer *layer) {
    return layer->x.output > 1 ? s.pixel : layer->y.output > 1 ? s.row : s.image;
}

/* How many pixels on end keep that stride: a row, an image or the batch. */
static int64_t even_pixels(conv_strides s, const conv_layer *layer, int64_t batch) {
    int64_t stride = first_stride(s, layer);
    int64_t count = layer->x.output;
    if (layer->y.output > 1 && s.row != count * stride)
        return count;
    count *= layer->y.output;
    return s.image == count * stride ? count * batch : count;
}

bool conv_pixel_stride(conv_strides strides, const conv_layer *layer, int64_t batch,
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
    tail->addend = CONV_NO_INPUT;
    if (tail->is_simple && tail->simple.n_addends == 1) {
        tail->addend = tail->inputs[tail->simple.addends[0]];
        tail->is_simple = tail->addend != CONV_NO_INPUT;
    }
    return PLAIT_OK;
}

static bool fits_registers(const conv_tail *tail, const plait_tensor *const *inputs, int32_t rank,
                           int64_t batch, const conv_layer *layer, int64_t *addend_stride) {
    if (!tail->is_simple || layer->kind == CONV_COPY || conv_is_pool(layer->kind))
        return false;
    return tail->addend == CONV_NO_INPUT ||
           conv_pixel_stride(conv_strides_of(inputs[tail->addend], rank), layer, batch,
                             addend_stride);
}

conv_bound_tail conv_bind_tail(const conv_tail *tail, const plait_tensor *const *inputs,
                               int32_t rank, int64_t batch, conv_layer *layer) {
    conv_bound_tail bound = {.addend = CONV_NO_INPUT};
    if (!tail->exists)
        return bound;
    if (fits_registers(tail, inputs, rank, batch, layer, &bound.addend_stride)) {
        bound.addend = tail->addend;
        layer->clamps = tail->simple.clamps;
        layer->low = tail->simple.low;
        layer->high = tail->simple.high;
        return bound;
    }
    bound.tail = tail;
    bound.even_pixels = batch * layer->y.output * layer->x.output;
    for (int32_t i = 0; i < tail->epilogue.n_read; i++)
        if (tail->inputs[i] != CONV_NO_INPUT) {
            bound.strides[i] = conv_strides_of(inputs[tail->inputs[i]], rank);
            int64_t even = even_pixels(bound.strides[i], layer, batch);
            bound.even_pixels = PLAIT_MIN(bound.even_pixels, even);
        }
    return bound;
}

static plait_tile tile_at(const plait_tensor *tensor, conv_strides s, const conv_layer *layer,
                          int64_t pixel, int64_t channel) {
    int64_t row = pixel / layer->x.output;
    int64_t offset = row / layer->y.output * s.image + row % layer->y.output * s.row +
                     pixel % layer->x.output * s.pixel + channel * s.channel;
    return (plait_tile){(char *)tensor->data + offset * (int64_t)plait_dtype_bytes(tensor->dtype),
                        first_stride(s, layer), s.channel};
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
        plait_epilogue_apply(&tail->epilogue, end - pixel, conv_length(channels), tiles, scratch);
    }
}
