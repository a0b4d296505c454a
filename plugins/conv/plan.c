/* Makes a chain's plan: its stages, the layout of its result, and each worker's scratch. */
#include "plugins/conv/plan.h"

#include "plugins/conv/line.h"
#include "plugins/conv/weights.h"
#include "plugins/conv/winograd.h"

enum {
    THIN_CHANNELS = 8 /* with fewer, one tap is too short a run for the product */
};

/* ---- Stages */

static conv_kernel *kernel_for(const conv_layer *layer) {
    if (layer->is_transposed)
        return layer->kind == CONV_DENSE ? PLAIT_SIMD_CHOOSE(conv_phases)
                                         : PLAIT_SIMD_CHOOSE(conv_spread);
    switch (layer->kind) {
    case CONV_COPY:
        return PLAIT_SIMD_CHOOSE(conv_copy);
    case CONV_DENSE:
        return layer->form == CONV_DOTS        ? PLAIT_SIMD_CHOOSE(conv_dots)
               : layer->form == CONV_DIAGONALS ? PLAIT_SIMD_CHOOSE(conv_diagonals)
               : layer->is_line                ? PLAIT_SIMD_CHOOSE(conv_line)
                                               : PLAIT_SIMD_CHOOSE(conv_dense);
    case CONV_DEPTHWISE:
        return PLAIT_SIMD_CHOOSE(conv_depthwise);
    case CONV_NORM:
        return PLAIT_SIMD_CHOOSE(conv_normalise);
    case CONV_MAX:
    case CONV_AVERAGE:
        return PLAIT_SIMD_CHOOSE(conv_fold);
    default:
        return NULL;
    }
}

static void add_stage(const plait_prepare *call, conv_layer layer, const conv_link *link,
                      const conv_tail *tail, int32_t rank) {
    conv_plan *plan = call->prepared;
    conv_stage *stage = &plan->stages[plan->n_stages++];
    *stage = (conv_stage){.layer = layer, .kernel = kernel_for(&layer), .link = link};
    stage->tail = conv_bind_tail(tail, call->inputs, rank, plan->batch, &stage->layer);
}

/* Whether the layer would gain from rows that hold their own padding: see simd/dense.c. */
static bool wants_padded_rows(const conv_layer *layer) {
    const plait_window_axis *x = &layer->x;
    return layer->kind == CONV_DENSE && layer->groups == 1 && x->kernel > 1 && x->dilation == 1 &&
           !layer->is_line && !layer->is_transposed &&
           PLAIT_MIN(x->pad_before, x->pad_after) >= 0 &&
           PLAIT_MAX(x->pad_before, x->pad_after) < x->kernel;
}

static bool needs_copy(const conv_layer *layer, const conv_image *input) {
    bool has_gaps =
        layer->x.pad_before || layer->x.pad_after || input->pixel_stride != layer->in_channels;
    return input->channel_stride != 1 ||
           (layer->in_channels < THIN_CHANNELS && has_gaps && wants_padded_rows(layer));
}

/* The copy that goes before a layer, and may take over its padding along the rows. */
static conv_layer copy_before(conv_layer *layer, bool may_pad) {
    conv_layer copy = {.kind = CONV_COPY,
                       .in_channels = layer->in_channels,
                       .channels = layer->in_channels,
                       .y = conv_same_axis(layer->y.input),
                       .x = conv_same_axis(layer->x.input)};
    if (may_pad && wants_padded_rows(layer)) {
        copy.x.pad_before = layer->x.pad_before;
        copy.x.output += layer->x.pad_before + layer->x.pad_after;
        layer->x.input = copy.x.output;
        layer->x.pad_before = layer->x.pad_after = 0;
    }
    return copy;
}

static plait_status find_layer(const plait_prepare *call, const conv_link *link,
                               const plait_tensor *input, conv_layer *layer) {
    const plait_type *weights =
        conv_has_weights(link->kind) ? plait_input_type(link->node, 1) : NULL;
    if (link->forward_input == CONV_NO_INPUT) {
        *layer = conv_layer_of(link->node, link->kind, input, weights);
    } else {
        *layer = conv_layer_of(link->node, link->kind, call->inputs[link->forward_input], weights);
        *layer = conv_reversed(layer);
    }
    layer->form = weights ? conv_form_of(link->node, link->kind) : CONV_PANELS;
    layer->weights = link->weights;
    return weights && !link->weights ? conv_pack_weights(link->node, link->kind, &layer->weights)
                                     : PLAIT_OK;
}

static plait_status add_stages(const plait_prepare *call) {
    const conv_chain *chain = call->kernel;
    conv_plan *plan = call->prepared;
    plait_tensor sizes = *call->inputs[chain->input];
    for (int32_t i = 0; i < chain->n_links; i++) {
        const conv_link *link = &chain->links[i];
        conv_layer layer;
        PLAIT_TRY(find_layer(call, link, &sizes, &layer));
        layer.is_line = chain->allows_winograd && line_suits(&layer);
        if (i == 0 && (chain->head.exists || needs_copy(&layer, &plan->input)))
            add_stage(call, copy_before(&layer, !chain->head.exists), NULL, &chain->head,
                      sizes.rank);
        add_stage(call, layer, link, &link->tail, plait_output_type(link->node, 0)->rank);
        sizes.dims[1] = layer.channels;
        sizes.dims[2] = layer.y.output;
        sizes.dims[sizes.rank - 1] = layer.x.output;
    }
    for (int32_t i = plan->n_stages - 1; i >= 0; i--) {
        plan->stages[i].takes_range = true;
        if (!conv_is_channelwise(plan->stages[i].layer.kind))
            break;
    }
    return PLAIT_OK;
}

/* ---- Columns. Keras exports a 1-D layer as a 2-D one, on an image that is one pixel wide. */

static conv_layer on_its_side(conv_layer layer) {
    plait_window_axis y = layer.y;
    layer.y = layer.x;
    layer.x = y;
    layer.is_line = line_suits(&layer);
    return layer;
}

static bool is_better_as_a_line(const conv_plan *plan) {
    bool gains = false;
    for (const conv_stage *stage = plan->stages; stage < plan->stages + plan->n_stages; stage++) {
        const plait_window_axis *x = &stage->layer.x;
        if (x->input != 1 || x->output != 1 || x->kernel != 1 || x->pad_before)
            return false;
        gains |= on_its_side(stage->layer).is_line;
    }
    return gains;
}

/* Pixels and taps keep their order, so only the strides change their names. */
static void make_column_a_line(conv_plan *plan) {
    plan->input.pixel_stride = plan->input.row_stride;
    for (conv_stage *stage = plan->stages; stage < plan->stages + plan->n_stages; stage++) {
        stage->layer = on_its_side(stage->layer);
        stage->kernel = kernel_for(&stage->layer);
        for (int32_t i = 0; i < CONV_MOST_OPERANDS; i++)
            stage->tail.strides[i].pixel = stage->tail.strides[i].row;
    }
}

/* ---- Memory */

/* Keeps the strides that the readers would like, such as those of a slice of a Concat's result, if
 * they are channels-last. */
static void settle_output(conv_plan *plan, plait_tensor *out) {
    const conv_layer *last = conv_last_layer(plan);
    if (!conv_pixel_stride(plait_image_strides_of(out, out->rank), last, plan->batch,
                           &plan->out_stride) ||
        plan->out_stride < last->channels) {
        plait_set_order(out, plait_channels_last(out->rank));
        plan->out_stride = last->channels;
    }
}

static int64_t kernel_scratch_bytes(const conv_plan *plan, const conv_layer *layer, int64_t rows,
                                    int64_t columns) {
    int64_t pixel_bytes =
        plait_round_up(plan->cut.range_channels, PLAIT_LINE_FLOATS) * sizeof(float);
    if (layer->kind == CONV_WINOGRAD) {
        int64_t tiles = plait_ceil_div(winograd_tile_count(layer, plan->batch), plan->cut.pieces);
        return winograd_scratch_for(layer, tiles).floats * (int64_t)sizeof(float);
    }
    int64_t line_floats =
        layer->is_line ? line_scratch_for(layer, plait_ceil_div(columns, layer->x.stride)).floats
                       : 0;
    int64_t line_bytes = line_floats * (int64_t)sizeof(float);
    if (!layer->is_transposed)
        return layer->is_line              ? line_bytes
               : layer->kind == CONV_DENSE ? conv_dense_scratch_bytes(layer, rows * columns)
               : layer->kind == CONV_NORM  ? pixel_bytes
                                           : 0;
    if (layer->kind != CONV_DENSE) {
        int64_t notes = conv_is_pool(layer->kind) ? conv_windows_over(&layer->x, columns) : 0;
        return conv_windows_over(&layer->y, 1) *
               (notes * pixel_bytes + layer->x.kernel * (int64_t)sizeof(conv_source));
    }
    int64_t pixels = conv_phase_pixels(layer, rows, columns);
    return pixels * pixel_bytes + PLAIT_MAX(conv_dense_scratch_bytes(layer, pixels), line_bytes);
}

static int64_t stage_scratch_bytes(const conv_plan *plan, const conv_stage *stage, int64_t rows,
                                   int64_t columns) {
    int64_t bytes = kernel_scratch_bytes(plan, &stage->layer, rows, columns);
    int64_t tail_bytes = stage->tail.tail ? (int64_t)stage->tail.tail->epilogue.scratch_bytes : 0;
    return plait_round_up(PLAIT_MAX(bytes, tail_bytes), PLAIT_CACHE_LINE);
}

/* The scratch of whichever kernel or tail is running comes first, and then the rings. */
static int64_t lay_out_scratch(conv_plan *plan) {
    const conv_cut *cut = &plan->cut;
    int64_t rows = cut->step_rows;
    int64_t columns = cut->strip_columns ? cut->strip_columns : conv_last_layer(plan)->x.output;
    int64_t bytes = 0;
    for (int32_t i = plan->n_stages - 1; i >= 0; i--) {
        conv_stage *stage = &plan->stages[i];
        int64_t channels = stage->takes_range ? cut->range_channels : stage->layer.channels;
        stage->ring = (conv_image){.row_stride = columns * channels,
                                   .pixel_stride = channels,
                                   .channel_stride = 1,
                                   .ring_rows = PLAIT_MAX(rows, 1)};
        int64_t own = stage_scratch_bytes(plan, stage, rows, columns);
        bytes = PLAIT_MAX(bytes, own);
        rows = conv_inputs_for(&stage->layer.y, PLAIT_MAX(rows, 1));
        columns = cut->strip_columns ? conv_inputs_for(&stage->layer.x, PLAIT_MAX(columns, 1))
                                     : stage->layer.x.input;
    }
    for (int32_t i = 0; i < plan->n_stages - 1; i++) {
        conv_stage *stage = &plan->stages[i];
        stage->ring_byte = bytes;
        bytes += plait_round_up(stage->ring.ring_rows * stage->ring.row_stride, PLAIT_LINE_FLOATS) *
                 (int64_t)sizeof(float);
    }
    return bytes;
}

/* Asks for a copy of an input whose channels lie apart, where no stage can turn it. */
static plait_status need_pixels(plait_prepare *call, int32_t input, const conv_image *image) {
    if (image->channel_stride == 1)
        return PLAIT_OK;
    call->refused_input = input;
    return PLAIT_DECLINED;
}

plait_status conv_prepare(plait_prepare *call) {
    const conv_chain *chain = call->kernel;
    const conv_link *first = &chain->links[0];
    const plait_tensor *input = call->inputs[chain->input];
    conv_plan *plan = call->prepared;
    plan->n_stages = 0;
    plan->batch = input->dims[0];
    plan->input = conv_image_of(input);
    plan->adds = call->requests[0] == PLAIT_ADD;
    if (first->kind == CONV_WINOGRAD || conv_is_reversed(first->node))
        PLAIT_TRY(need_pixels(call, chain->input, &plan->input));
    if (first->kind == CONV_MAX && first->forward_input != CONV_NO_INPUT) {
        plan->pooled = conv_image_of(call->inputs[first->forward_input]);
        PLAIT_TRY(need_pixels(call, first->forward_input, &plan->pooled));
    }
    PLAIT_TRY(add_stages(call));
    settle_output(plan, call->outputs[0]);
    if (chain->allows_winograd && !conv_is_reversed(first->node) && is_better_as_a_line(plan))
        make_column_a_line(plan);
    plan->cut = conv_choose_cut(plan, call->threads);
    call->worker_bytes = lay_out_scratch(plan);
    call->n_tasks = plan->cut.pieces * plan->cut.ranges;
    return PLAIT_OK;
}
