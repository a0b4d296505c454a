/* Conv, ConvTranspose and their gradients. The two differ only in which input a tap reads, and in
 * the weight's axes, so each is the gradient of the other's input. */
#include <inttypes.h>

#include "plugins/ops/shared/fold.h"
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"
#include "sdk/op/window.h"

enum { X, W, BIAS };
/* A gradient operator's inputs. The last gives only the result's shape. */
enum { DY, OTHER, LIKE };

static bool is_transposed(const plait_node *node) {
    return plait_is_op(node, "ConvTranspose");
}

/* The weight's axis 0 counts the channels of one side in all groups, and its axis 1 those of the
 * other side in one group. */
static plait_dim channels(plait_graph *graph, const plait_node *node, const plait_type *weight,
                          bool of_input) {
    if (of_input == is_transposed(node))
        return dim_of(weight, 0);
    return DIM(MUL, dim_of(weight, 1), plait_attr_int(node, "group"));
}

static plait_status convolution_shape(const plait_shape *call) {
    const plait_type *weight = call->inputs[W];
    int64_t groups = plait_attr_int(call->node, "group");
    PLAIT_TRY(plait_share_dtype(call, 0, 3, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 3, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_rank(call, W, 3, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_rank(call, BIAS, 1, 1));
    if (groups < 1 || groups > INT32_MAX ||
        (plait_dim_is_number(dim_of(weight, 0)) && dim_of(weight, 0) % groups))
        return PLAIT_FAIL("the weight %s does not split into %" PRId64 " groups",
                          plait_type_text(weight).text, groups);
    if (plait_dim_differs(dim_of(call->inputs[X], 1),
                          channels(call->graph, call->node, weight, true)))
        return plait_conflict(call, X, W, "differ in their input channels");
    plait_dim outputs = channels(call->graph, call->node, weight, false);
    if (plait_shape_input(call, BIAS) && plait_dim_differs(dim_of(call->inputs[BIAS], 0), outputs))
        return plait_conflict(call, W, BIAS, "differ in their output channels");
    return window_shape(call, weight, outputs);
}

static void convolution_reverse(const plait_reverse *call) {
    const plait_type *weight = call->inputs[W];
    reverse_dtypes(call);
    learn_rank(call->inputs[X], weight->rank);
    learn_dim(call->inputs[X], 0, dim_of(call->outputs[0], 0));
    learn_dim(call->inputs[X], 1, channels(host->node_graph(call->node), call->node, weight, true));
}

static int64_t convolution_flops(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *slid_over =
        plait_is_op(call->node, "Conv") ? call->outputs[0] : call->inputs[0];
    const plait_type *weight =
        call->inputs[plait_is_op(call->node, "plait.ConvWeightGradient") ? LIKE : W];
    return DIM(MUL, 2 * plait_dim_product(graph, slid_over, 0, slid_over->rank),
               plait_dim_product(graph, weight, 1, weight->rank));
}

static plait_status input_gradient_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[LIKE];
    return window_gradient_shape(call, convolution_shape, x, call->inputs[OTHER], x);
}

static plait_status weight_gradient_shape(const plait_shape *call) {
    const plait_type *w = call->inputs[LIKE];
    PLAIT_TRY(window_gradient_shape(call, convolution_shape, call->inputs[OTHER], w, w));
    if (call->n_outputs == 1)
        return PLAIT_OK;
    plait_type *bias = call->outputs[1];
    bias->dtype = call->outputs[0]->dtype;
    bias->rank = 1;
    bias->dims[0] = dim_of(w, 0);
    return PLAIT_OK;
}

/* ---- The kernel. A block is some positions of some of one group's output channels. */

enum { CHANNELS = 64, POSITIONS = 64, NOWHERE = -1 };

typedef struct {
    const plait_tensor *x, *w, *bias, *y;
    plait_window window;
    bool transposed;
    int64_t groups, inputs, outputs; /* the channels are those of one group */
    int64_t taps, positions;
} convolution;

/* Where, in an input channel, the tap of an output position reads. */
static int64_t source(const convolution *c, int64_t position, int64_t tap) {
    int64_t offset = 0, stride = 1;
    for (int32_t axis = c->window.rank - 1; axis >= 0; axis--) {
        const plait_window_axis *a = &c->window.axes[axis];
        int64_t shift = tap % a->kernel * a->dilation - a->pad_before;
        int64_t at = position % a->output;
        if (c->transposed && (at - shift) % a->stride)
            return NOWHERE;
        at = c->transposed ? (at - shift) / a->stride : at * a->stride + shift;
        if (at < 0 || at >= a->input)
            return NOWHERE;
        offset += at * stride;
        stride *= a->input;
        position /= a->output;
        tap /= a->kernel;
    }
    return offset;
}

static void load_weights(const convolution *c, plait_wide *weights, int64_t group, int64_t input,
                         int64_t output, int64_t count, int64_t tap) {
    int64_t filter = c->transposed ? (group * c->inputs + input) * c->outputs + output
                                   : (group * c->outputs + output) * c->inputs + input;
    plait_wide_load(weights, c->w->dtype, plait_element(c->w, filter * c->taps + tap),
                    c->transposed ? c->taps : c->inputs * c->taps, count);
}

static plait_status convolve_block(const void *job, int64_t block, plait_wide *sums, meter *m) {
    const convolution *c = job;
    plait_dtype dtype = c->y->dtype;
    int64_t position_blocks = plait_ceil_div(c->positions, POSITIONS);
    int64_t channel_blocks = plait_ceil_div(c->outputs, CHANNELS);
    int64_t position = block % position_blocks * POSITIONS;
    int64_t output = block / position_blocks % channel_blocks * CHANNELS;
    int64_t slab = block / position_blocks / channel_blocks; /* one group of one image */
    int64_t group = slab % c->groups;
    int64_t columns = PLAIT_MIN(POSITIONS, c->positions - position);
    int64_t rows = PLAIT_MIN(CHANNELS, c->outputs - output);
    int64_t plane = plait_tensor_span(c->x, 2, c->x->rank);

    for (int64_t i = 0; i < rows * columns; i++)
        sums[i].f = c->bias ? plait_load_double(dtype, c->bias->data,
                                                group * c->outputs + output + i / columns)
                            : 0;
    int64_t sources[POSITIONS];
    plait_wide weights[CHANNELS], values[POSITIONS];
    for (int64_t tap = 0; tap < c->taps && c->inputs > 0; tap++) {
        for (int64_t j = 0; j < columns; j++)
            sources[j] = source(c, position + j, tap);
        for (int64_t input = 0; input < c->inputs; input++) {
            int64_t first = (slab * c->inputs + input) * plane;
            for (int64_t j = 0; j < columns; j++)
                values[j].f = sources[j] == NOWHERE
                                  ? 0
                                  : plait_load_double(dtype, c->x->data, first + sources[j]);
            load_weights(c, weights, group, input, output, rows, tap);
            add_outer_product(dtype, sums, weights, rows, values, columns);
            PLAIT_TRY(spend(m, rows * columns));
        }
    }
    for (int64_t i = 0; i < rows; i++)
        plait_wide_write(c->y, (slab * c->outputs + output + i) * c->positions + position,
                         sums + i * columns, columns);
    return PLAIT_OK;
}

static convolution convolution_of(const plait_node *node, const plait_tensor *x,
                                  const plait_tensor *w, const plait_tensor *y,
                                  plait_window window) {
    int64_t groups = plait_attr_int(node, "group");
    return (convolution){.x = x,
                         .w = w,
                         .y = y,
                         .window = window,
                         .transposed = is_transposed(node),
                         .groups = groups,
                         .inputs = x->dims[1] / groups,
                         .outputs = y->dims[1] / groups,
                         .taps = plait_tensor_span(w, 2, w->rank),
                         .positions = plait_tensor_span(y, 2, y->rank)};
}

static plait_status convolve(const plait_run *run, const convolution *c) {
    int64_t blocks = c->y->dims[0] * c->groups * plait_ceil_div(c->outputs, CHANNELS) *
                     plait_ceil_div(c->positions, POSITIONS);
    return for_each_costly_line(run, blocks, c->inputs * c->taps * POSITIONS, CHANNELS * POSITIONS,
                                convolve_block, c);
}

static plait_status convolution_run(const plait_run *run) {
    const plait_tensor *x = run->inputs[X], *w = run->inputs[W];
    convolution c =
        convolution_of(run->node, x, w, run->outputs[0], plait_window_of(run->node, x, w));
    c.bias = plait_run_input(run, BIAS);
    return convolve(run, &c);
}

static plait_status input_gradient_run(const plait_run *run) {
    const plait_tensor *w = run->inputs[OTHER], *dx = run->outputs[0];
    plait_window window = plait_window_of(run->node, dx, w);
    for (int32_t axis = 0; axis < window.rank; axis++) {
        window.axes[axis].input = window.axes[axis].output;
        window.axes[axis].output = dx->dims[axis + 2];
    }
    convolution c = convolution_of(run->node, run->inputs[DY], w, dx, window);
    c.transposed = true;
    return convolve(run, &c);
}

/* ---- The weight's gradient. A block is one tap of some of one group's inputs and outputs. Here
 * c->y is the result's gradient, and c->w is written. */

static plait_status correlate_block(const void *job, int64_t block, plait_wide *sums, meter *m) {
    const convolution *c = job;
    plait_dtype dtype = c->w->dtype;
    int64_t input_blocks = plait_ceil_div(c->inputs, CHANNELS);
    int64_t output_blocks = plait_ceil_div(c->outputs, CHANNELS);
    int64_t tap = block % c->taps;
    int64_t input = block / c->taps % input_blocks * CHANNELS;
    int64_t output = block / c->taps / input_blocks % output_blocks * CHANNELS;
    int64_t group = block / c->taps / input_blocks / output_blocks;
    int64_t columns = PLAIT_MIN(CHANNELS, c->inputs - input);
    int64_t rows = PLAIT_MIN(CHANNELS, c->outputs - output);
    int64_t plane = plait_tensor_span(c->x, 2, c->x->rank);

    for (int64_t i = 0; i < rows * columns; i++)
        sums[i].f = 0;
    plait_wide gradients[CHANNELS], values[CHANNELS] = {0};
    for (int64_t slab = group; slab < c->y->dims[0] * c->groups && c->positions > 0;
         slab += c->groups)
        for (int64_t position = 0; position < c->positions; position++) {
            PLAIT_TRY(spend(m, rows * columns));
            int64_t at = source(c, position, tap);
            if (at == NOWHERE)
                continue;
            int64_t first = (slab * c->outputs + output) * c->positions + position;
            plait_wide_load(gradients, dtype, plait_element(c->y, first), c->positions, rows);
            first = (slab * c->inputs + input) * plane + at;
            plait_wide_load(values, dtype, plait_element(c->x, first), plane, columns);
            add_outer_product(dtype, sums, gradients, rows, values, columns);
        }
    for (int64_t i = 0; i < rows; i++) {
        int64_t filter = (group * c->outputs + output + i) * c->inputs + input;
        plait_wide_store(plait_element(c->w, filter * c->taps + tap), c->taps, dtype,
                         sums + i * columns, columns);
    }
    return PLAIT_OK;
}

static plait_status weight_gradient_run(const plait_run *run) {
    const plait_tensor *dy = run->inputs[DY], *x = run->inputs[OTHER], *dw = run->outputs[0];
    const plait_tensor *db = plait_run_output(run, 1);
    plait_reduction per_channel = {.prim = PLAIT_PRIM_ADD, .axes = (1U << dy->rank) - 3};
    if (db)
        PLAIT_TRY(fold_tensor(run, db, dy, &per_channel));
    convolution c = convolution_of(run->node, x, dw, dy, plait_window_of(run->node, x, dw));
    int64_t blocks = c.groups * plait_ceil_div(c.outputs, CHANNELS) *
                     plait_ceil_div(c.inputs, CHANNELS) * c.taps;
    return for_each_costly_line(run, blocks, dy->dims[0] * c.positions * CHANNELS,
                                CHANNELS * CHANNELS, correlate_block, &c);
}

/* ---- Gradient rules */

static plait_value *bias_gradient(plait_builder b, plait_value *dy) {
    return PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), dy,
                       axes_but_channels(b, rank_of(dy)));
}

static plait_status conv_gradient(plait_node *node, plait_value *const *output_grads,
                                  const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    const plait_attr *attrs = host->node_attrs(node);
    plait_value *dy = output_grads[0], *x = host->node_input(node, X);
    plait_value *w = host->node_input(node, W);
    bool wants_bias = host->node_input(node, BIAS) && wanted[BIAS];
    if (wanted[W] || (wants_bias && rank_of(dy) < 0)) {
        plait_node *both = plait_build_node(b, "plait.ConvWeightGradient", attrs,
                                            (plait_value *[]){dy, x, w}, 3, 1 + wants_bias);
        for (int32_t i = W; both && i <= W + wants_bias; i++)
            input_grads[i] = wanted[i] ? host->node_output(both, i - W) : NULL;
    } else if (wants_bias) {
        input_grads[BIAS] = bias_gradient(b, dy);
    }
    if (wanted[X])
        input_grads[X] = PLAIT_BUILD(b, "plait.ConvInputGradient", attrs, dy, w, x);
    return PLAIT_OK;
}

static bool has_fixed_pads(const plait_window *window) {
    for (int32_t axis = 0; axis < window->rank; axis++)
        if (!plait_dim_is_number(window->axes[axis].pad_before) ||
            !plait_dim_is_number(window->axes[axis].pad_after))
            return false;
    return true;
}

/* Where the pads depend on the sizes, as they do with output_shape, those are pinned. */
static plait_status fixed_window(const plait_node *node, plait_window *window) {
    plait_graph *graph = host->node_graph(node);
    plait_type x = *plait_input_type(node, X), w = *plait_input_type(node, W);
    learn_rank(&x, w.rank);
    if (x.rank < 0)
        return PLAIT_FAIL("its gradient needs the rank of its input or its weight");
    PLAIT_TRY(plait_window_resolve(graph, node, &x, &w, window));
    if (has_fixed_pads(window))
        return PLAIT_OK;
    for (int32_t axis = 2; axis < x.rank; axis++) {
        x.dims[axis] = host->dim_pin(graph, x.dims[axis]);
        w.dims[axis] = host->dim_pin(graph, w.dims[axis]);
    }
    PLAIT_TRY(plait_window_resolve(graph, node, &x, &w, window));
    return has_fixed_pads(window) ? PLAIT_OK
                                  : PLAIT_FAIL("its gradient needs pads that no data decides");
}

/* It is the Conv that takes the result back to the input's shape. Results past the last window hold
 * only the bias, and are cut off where they would make room for one more. */
static plait_status transposed_gradient(plait_node *node, plait_value *const *output_grads,
                                        const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *dy = output_grads[0], *w = host->node_input(node, W);
    plait_window window;
    PLAIT_TRY(fixed_window(node, &window));
    if (host->node_input(node, BIAS) && wanted[BIAS])
        input_grads[BIAS] = bias_gradient(b, dy);
    int64_t pads[2 * PLAIT_MAX_RANK], strides[PLAIT_MAX_RANK], dilations[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < window.rank; axis++) {
        const plait_window_axis *a = &window.axes[axis];
        strides[axis] = a->stride;
        dilations[axis] = a->dilation;
        pads[axis] = a->pad_before;
        pads[window.rank + axis] = PLAIT_MAX(a->pad_after, 0);
        if (a->pad_after <= -a->stride)
            dy = MAKE(Slice, dy, INTS(0), INTS(a->pad_after), INTS(axis + 2));
    }
    const plait_attr *attrs = PLAIT_ATTRS(
        PLAIT_INTS("strides", strides, window.rank), PLAIT_INTS("pads", pads, 2 * window.rank),
        PLAIT_INTS("dilations", dilations, window.rank), *plait_attr_of(node, "group"));
    if (wanted[W])
        input_grads[W] =
            PLAIT_BUILD(b, "plait.ConvWeightGradient", attrs, host->node_input(node, X), dy, w);
    if (wanted[X])
        input_grads[X] = PLAIT_BUILD(b, "Conv", attrs, dy, w);
    return PLAIT_OK;
}

#define CONVOLUTION_ATTRS WINDOW_ATTRS, PLAIT_INT("group", 1), PLAIT_OMITTABLE(INTS, "kernel_shape")
#define CONVOLUTION(name, rule, ...)                                                               \
    PLAIT_OP(name, 2, 3, .attrs = PLAIT_ATTRS(__VA_ARGS__), .shape = convolution_shape,            \
             .reverse = convolution_reverse, .run = convolution_run, .gradient = (rule),           \
             .flops = convolution_flops)
#define CONV_GRADIENT(name, outputs, ...)                                                          \
    PLAIT_OP_WITH_OUTPUTS(name, 3, 3, outputs, .domain = "plait",                                  \
                          .attrs = PLAIT_ATTRS(CONVOLUTION_ATTRS), .flops = convolution_flops,     \
                          __VA_ARGS__)

const plait_op convolution_ops[] = {
    CONVOLUTION("Conv", conv_gradient, CONVOLUTION_ATTRS),
    CONVOLUTION("ConvTranspose", transposed_gradient, CONVOLUTION_ATTRS,
                PLAIT_OMITTABLE(INTS, "output_padding"), PLAIT_OMITTABLE(INTS, "output_shape")),
    CONV_GRADIENT("ConvInputGradient", 1, .shape = input_gradient_shape, .run = input_gradient_run),
    CONV_GRADIENT("ConvWeightGradient", 2, .shape = weight_gradient_shape,
                  .run = weight_gradient_run),
    {0},
};
