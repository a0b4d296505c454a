/* Conv and ConvTranspose. They differ only in which input a tap reads, and in the weight's axes. */
#include <inttypes.h>

#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/rules.h"
#include "sdk/op/window.h"

enum { X, W, BIAS };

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
    const plait_type *slid_over = is_transposed(call->node) ? call->inputs[X] : call->outputs[0];
    return DIM(MUL, 2 * plait_dim_product(graph, slid_over, 0, slid_over->rank),
               plait_dim_product(graph, call->inputs[W], 1, call->inputs[W]->rank));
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

static void convolve_block(const void *job, int64_t block, plait_wide *sums) {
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
        }
    }
    for (int64_t i = 0; i < rows; i++)
        plait_wide_write(c->y, (slab * c->outputs + output + i) * c->positions + position,
                         sums + i * columns, columns);
}

static plait_status convolution_run(const plait_run *run) {
    const plait_tensor *x = run->inputs[X], *w = run->inputs[W], *y = run->outputs[0];
    int64_t groups = plait_attr_int(run->node, "group");
    convolution c = {.x = x,
                     .w = w,
                     .bias = plait_run_input(run, BIAS),
                     .y = y,
                     .window = plait_window_of(run->node, x, w),
                     .transposed = is_transposed(run->node),
                     .groups = groups,
                     .inputs = x->dims[1] / groups,
                     .outputs = y->dims[1] / groups,
                     .taps = plait_tensor_span(w, 2, w->rank),
                     .positions = plait_tensor_span(y, 2, y->rank)};
    int64_t blocks = y->dims[0] * groups * plait_ceil_div(c.outputs, CHANNELS) *
                     plait_ceil_div(c.positions, POSITIONS);
    return for_each_line(blocks, c.inputs * c.taps * POSITIONS, CHANNELS * POSITIONS,
                         convolve_block, &c);
}

#define CONVOLUTION_ATTRS WINDOW_ATTRS, PLAIT_INT("group", 1), PLAIT_OMITTABLE(INTS, "kernel_shape")
#define CONVOLUTION(name, ...)                                                                     \
    PLAIT_OP(name, 2, 3, .attrs = PLAIT_ATTRS(__VA_ARGS__), .shape = convolution_shape,            \
             .reverse = convolution_reverse, .run = convolution_run, .flops = convolution_flops)

const plait_op convolution_ops[] = {
    CONVOLUTION("Conv", CONVOLUTION_ATTRS),
    CONVOLUTION("ConvTranspose", CONVOLUTION_ATTRS, PLAIT_OMITTABLE(INTS, "output_padding"),
                PLAIT_OMITTABLE(INTS, "output_shape")),
    {0},
};
