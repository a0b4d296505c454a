/* BatchNormalization, the statistics that it takes from a batch, and its gradient. */
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/normalise.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* ---- ChannelMoments: the mean and the variance of each channel, over the whole batch */

static plait_status moments_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[X];
    PLAIT_TRY(plait_need_dtype(call, X, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 2, PLAIT_MAX_RANK));
    for (int32_t i = 0; i < call->n_outputs; i++) {
        call->outputs[i]->dtype = plait_is_half(x->dtype) ? PLAIT_F32 : x->dtype;
        call->outputs[i]->rank = 1;
        call->outputs[i]->dims[0] = dim_of(x, 1);
    }
    return PLAIT_OK;
}

/* The view in which each channel's elements are a line. */
static plait_tensor channel_lines(const plait_tensor *tensor) {
    return with_axes_last(tensor, ~2U);
}

static int64_t channel_length(const plait_tensor *x) {
    return x->dims[0] * plait_tensor_span(x, 2, x->rank);
}

static void moments_line(const void *job, int64_t channel, plait_wide *values) {
    const plait_run *run = job;
    normalisation n = {.x = channel_lines(run->inputs[X]),
                       .length = channel_length(run->inputs[X])};
    plait_wide_read(values, &n.x, channel * n.length, n.length);
    moments m = centred_moments(&n, channel, values);
    store_statistic(run, 0, channel, m.mean);
    store_statistic(run, 1, channel, m.variance);
}

static plait_status moments_run(const plait_run *run) {
    int64_t length = channel_length(run->inputs[X]);
    return for_each_line(run->inputs[X]->dims[1], length, length + 1, moments_line, run);
}

static plait_value *over_batch(plait_builder b, const char *reduction, plait_value *x) {
    return PLAIT_BUILD(b, reduction, PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), x,
                       axes_but_channels(b, rank_of(x)));
}

/* A vector, so that it broadcasts along the channels of x. */
static plait_value *across(plait_builder b, plait_value *vector, const plait_value *x) {
    return with_trailing_axes(b, vector, rank_of(x) - 2);
}

static plait_status moments_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = widened(b, host->node_input(node, X));
    plait_value *mean = over_batch(b, "ReduceMean", x);
    plait_value *centred = MAKE(Sub, x, across(b, mean, x));
    PLAIT_TRY(give(b, results, 0, mean));
    return give(b, results, 1, over_batch(b, "ReduceMean", MAKE(Mul, centred, centred)));
}

/* ---- BatchNormalization */

/* With spatial=0, each element of an example was a channel of its own. */
static plait_status per_element(draft *d, plait_value **results) {
    plait_builder b = d->builder;
    plait_value *x = d->inputs[X], *scale = d->inputs[SCALE];
    d->inputs[X] = MAKE(Flatten, x);
    for (int32_t index = SCALE; index <= VARIANCE; index++)
        d->inputs[index] = MAKE(Reshape, d->inputs[index], INTS(-1));
    PLAIT_TRY(draft_finish(d, results));
    for (int32_t i = 0; i < d->spec.n_outputs; i++)
        results[i] = reshaped(b, results[i], MAKE(Shape, i == 0 ? x : scale));
    return host->graph_status(b.graph);
}

/* More than one output meant training. The last two of five were the batch's own statistics. */
UPGRADE(batch_upgrade, 14) {
    enum { KEPT_OUTPUTS = 3, OLD_OUTPUTS = 5 };
    int32_t n_outputs = d->spec.n_outputs;
    plait_attr spatial = draft_take(d, "spatial", PLAIT_ATTR_INT);
    if (draft_take(d, "is_test", PLAIT_ATTR_INT).i && n_outputs > 1)
        return PLAIT_FAIL("it has statistics as outputs, but is_test is set");
    if (n_outputs > 1 && n_outputs <= OLD_OUTPUTS) {
        draft_set_attr(d, (plait_attr)PLAIT_INT("training_mode", 1));
        d->spec.n_outputs = PLAIT_MIN(n_outputs, KEPT_OUTPUTS);
    }
    if (spatial.size && !spatial.i && d->inputs[SCALE] && rank_of(d->inputs[SCALE]) != 1)
        return per_element(d, results);
    PLAIT_TRY(draft_finish(d, results));
    if (n_outputs <= KEPT_OUTPUTS)
        return PLAIT_OK;
    plait_node *batch = plait_build_node(d->builder, "plait.ChannelMoments", NULL, d->inputs, 1, 2);
    for (int32_t i = KEPT_OUTPUTS; batch && i < n_outputs; i++)
        results[i] = plait_cast_to(d->builder, host->node_output(batch, i - KEPT_OUTPUTS),
                                   dtype_of(d->inputs[X]));
    return host->graph_status(d->builder.graph);
}

static plait_status batch_shape(const plait_shape *call) {
    PLAIT_TRY(channel_shape(call));
    if (call->n_outputs > 1 && !plait_attr_int(call->node, "training_mode"))
        return PLAIT_FAIL("it has running statistics as outputs, but training_mode is 0");
    for (int32_t i = 1; i < call->n_outputs; i++)
        set_output(call, i, call->inputs[MEAN + i - 1]->dtype, call->inputs[MEAN + i - 1]);
    return PLAIT_OK;
}

static moments batch_moments(const normalisation *n, int64_t channel, const plait_wide *values) {
    const plait_tensor *mean = n->run->inputs[MEAN], *variance = n->run->inputs[VARIANCE];
    moments running = {plait_number_at(mean, channel), plait_number_at(variance, channel)};
    if (!plait_attr_int(n->run->node, "training_mode"))
        return running;
    moments m = centred_moments(n, channel, values);
    double kept = plait_attr_float(n->run->node, "momentum");
    store_statistic(n->run, 1, channel, running.mean * kept + m.mean * (1 - kept));
    store_statistic(n->run, 2, channel, running.variance * kept + m.variance * (1 - kept));
    return m;
}

static plait_status batch_run(const plait_run *run) {
    normalisation n = by_channel(run);
    plait_tensor *views[] = {&n.x, &n.scale, &n.bias, &n.y};
    for (int32_t i = 0; i < PLAIT_COUNT(views); i++)
        *views[i] = channel_lines(views[i]);
    n.moments_of = batch_moments;
    return normalise(run, &n, n.x.dims[0]);
}

/* Stores the mean and the variance that the node normalises by. Its expansion and its gradient,
 * whichever comes first, share one node for those of the batch. */
static void find_moments(plait_node *node, plait_value **mean, plait_value **variance) {
    *mean = host->node_input(node, MEAN);
    *variance = host->node_input(node, VARIANCE);
    if (!plait_attr_int(node, "training_mode"))
        return;
    plait_value *x = host->node_input(node, X);
    plait_node *maker = NULL;
    for (int32_t use = 0; !maker && use < host->value_use_count(x); use++) {
        plait_node *user = host->value_user(x, use, NULL);
        if (plait_is_op(user, "plait.ChannelMoments") && host->node_output_count(user) == 2 &&
            host->node_phase(user) == host->node_phase(node))
            maker = user;
    }
    if (!maker)
        maker = plait_build_node(plait_builder_at(node), "plait.ChannelMoments", NULL, &x, 1, 2);
    *mean = maker ? host->node_output(maker, 0) : NULL;
    *variance = maker ? host->node_output(maker, 1) : NULL;
}

static plait_status give_running(plait_builder b, plait_value **results, int32_t input,
                                 plait_value *of_batch) {
    int32_t output = 1 + input - MEAN;
    if (output >= host->node_output_count(b.origin))
        return PLAIT_OK;
    double kept = plait_attr_float(b.origin, "momentum");
    plait_value *old = norm_operand(b, input, of_batch, 0);
    old = MAKE(Mul, old, number_like(b, old, kept));
    return give(b, results, output,
                MAKE(Add, old, MAKE(Mul, of_batch, number_like(b, old, 1 - kept))));
}

/* It is a norm by fixed statistics, once those of the batch are known. */
static plait_status training_expand(plait_builder b, plait_value **results) {
    plait_value *inputs[VARIANCE + 1];
    for (int32_t i = X; i <= BIAS; i++)
        inputs[i] = host->node_input(b.origin, i);
    find_moments(b.origin, &inputs[MEAN], &inputs[VARIANCE]);
    PLAIT_TRY(give_running(b, results, MEAN, inputs[MEAN]));
    PLAIT_TRY(give_running(b, results, VARIANCE, inputs[VARIANCE]));
    const plait_attr *attrs = PLAIT_ATTRS(*plait_attr_of(b.origin, "epsilon"));
    return give(b, results, 0,
                plait_build(b, "BatchNormalization", attrs, inputs, PLAIT_COUNT(inputs)));
}

static plait_status batch_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    if (plait_attr_int(node, "training_mode"))
        return training_expand(b, results);
    plait_value *x = widened(b, host->node_input(node, X));
    plait_value *factor = inverse_deviation(b, norm_operand(b, VARIANCE, x, 0));
    factor = across(b, MAKE(Mul, factor, norm_operand(b, SCALE, x, 0)), x);
    plait_value *y = MAKE(Mul, MAKE(Sub, x, norm_operand(b, MEAN, x, rank_of(x) - 2)), factor);
    return give(b, results, 0, MAKE(Add, y, norm_operand(b, BIAS, x, rank_of(x) - 2)));
}

/* What only an unusual graph asks for, the gradient of a statistic, is left to the expansion. So is
 * that of x alone under fixed statistics, which is one product. */
static plait_status batch_gradient(plait_node *node, plait_value *const *output_grads,
                                   const bool *wanted, plait_value **input_grads) {
    bool trains = plait_attr_int(node, "training_mode");
    for (int32_t i = 1; i < host->node_output_count(node); i++)
        if (output_grads[i])
            return PLAIT_DECLINED;
    if (!trains && (wanted[MEAN] || wanted[VARIANCE] || !(wanted[SCALE] || wanted[BIAS])))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_backward(node);
    plait_value *inputs[5] = {output_grads[0], host->node_input(node, X),
                              host->node_input(node, SCALE)};
    find_moments(node, &inputs[MEAN], &inputs[VARIANCE]);
    const plait_attr *attrs =
        PLAIT_ATTRS(*plait_attr_of(node, "epsilon"), PLAIT_INT("training_mode", trains));
    plait_node *all = plait_build_node(b, "plait.BatchNormalizationGradient", attrs, inputs, 5, 3);
    for (int32_t i = X; all && i <= BIAS; i++)
        input_grads[i] = wanted[i] ? host->node_output(all, i) : NULL;
    return PLAIT_OK;
}

/* ---- dx, dscale, dbias = BatchNormalizationGradient(dy, x, scale, mean, variance). In training
 * mode the statistics are those of x, and dx allows for that. */

enum { GRADIENT_DY, GRADIENT_X, GRADIENT_SCALE };

static plait_status batch_gradient_shape(const plait_shape *call) {
    plait_shape forward = *call;
    forward.inputs++;
    forward.n_inputs--;
    PLAIT_TRY(channel_shape(&forward));
    PLAIT_TRY(plait_share_dtype(call, GRADIENT_DY, GRADIENT_SCALE, PLAIT_FLOAT_SET));
    PLAIT_TRY(need_shape(call, GRADIENT_DY, call->inputs[GRADIENT_X]));
    for (int32_t i = SCALE; i < call->n_outputs; i++)
        set_output(call, i, call->inputs[GRADIENT_SCALE]->dtype, call->inputs[GRADIENT_SCALE]);
    return PLAIT_OK;
}

static void batch_gradient_line(const void *job, int64_t channel, plait_wide *dy) {
    const plait_run *run = job;
    int64_t length = channel_length(run->outputs[X]);
    plait_tensor views[] = {channel_lines(run->inputs[GRADIENT_DY]),
                            channel_lines(run->inputs[GRADIENT_X]), channel_lines(run->outputs[X])};
    plait_wide *x = dy + length;
    plait_wide_read(dy, &views[0], channel * length, length);
    plait_wide_read(x, &views[1], channel * length, length);
    double mean = plait_number_at(run->inputs[MEAN], channel), dscale = 0, dbias = 0;
    double inverse = 1 / sqrt(plait_number_at(run->inputs[VARIANCE], channel) +
                              plait_attr_float(run->node, "epsilon"));
    for (int64_t i = 0; i < length; i++) {
        x[i].f = (x[i].f - mean) * inverse;
        dscale += dy[i].f * x[i].f;
        dbias += dy[i].f;
    }
    store_statistic(run, SCALE, channel, dscale);
    store_statistic(run, BIAS, channel, dbias);
    bool trains = plait_attr_int(run->node, "training_mode");
    double factor = inverse * plait_number_at(run->inputs[GRADIENT_SCALE], channel);
    for (int64_t i = 0; i < length; i++)
        dy[i].f = (dy[i].f - (trains ? (dbias + x[i].f * dscale) / (double)length : 0)) * factor;
    plait_wide_write(&views[2], channel * length, dy, length);
}

static plait_status batch_gradient_run(const plait_run *run) {
    int64_t length = channel_length(run->outputs[X]);
    return for_each_line(run->outputs[X]->dims[1], length, 2 * length + 1, batch_gradient_line,
                         run);
}

static plait_status batch_gradient_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *dy = widened(b, host->node_input(node, GRADIENT_DY));
    plait_value *x = widened(b, host->node_input(node, GRADIENT_X));
    plait_value *inverse = inverse_deviation(b, norm_operand(b, VARIANCE, x, 0));
    plait_value *centred = MAKE(Sub, x, norm_operand(b, MEAN, x, rank_of(x) - 2));
    plait_value *normalised = MAKE(Mul, centred, across(b, inverse, x));
    plait_value *dbias = over_batch(b, "ReduceSum", dy);
    plait_value *dscale = over_batch(b, "ReduceSum", MAKE(Mul, dy, normalised));
    PLAIT_TRY(give(b, results, SCALE, dscale));
    PLAIT_TRY(give(b, results, BIAS, dbias));
    if (plait_attr_int(node, "training_mode")) {
        plait_value *count = MAKE(Div, plait_cast_to(b, MAKE(Size, x), dtype_of(x)),
                                  plait_cast_to(b, MAKE(Size, inverse), dtype_of(x)));
        dy = MAKE(Sub, dy, across(b, MAKE(Div, dbias, count), x));
        dy = MAKE(Sub, dy, MAKE(Mul, normalised, across(b, MAKE(Div, dscale, count), x)));
    }
    plait_value *factor = MAKE(Mul, inverse, norm_operand(b, GRADIENT_SCALE, x, 0));
    return give(b, results, X, MAKE(Mul, dy, across(b, factor, x)));
}

const plait_op batch_norm_ops[] = {
    PLAIT_OP_WITH_OUTPUTS(
        "BatchNormalization", 5, 5, 3,
        .attrs = PLAIT_ATTRS(EPSILON, PLAIT_FLOAT("momentum", 0.9), PLAIT_INT("training_mode", 0)),
        .upgrade = batch_upgrade, .shape = batch_shape, .reverse = reverse_type, .run = batch_run,
        .expand = batch_expand, .gradient = batch_gradient),
    PLAIT_OP_WITH_OUTPUTS("ChannelMoments", 1, 1, 2, .domain = "plait", .shape = moments_shape,
                          .run = moments_run, .expand = moments_expand),
    PLAIT_OP_WITH_OUTPUTS("BatchNormalizationGradient", 5, 5, 3, .domain = "plait",
                          .attrs = PLAIT_ATTRS(EPSILON, PLAIT_INT("training_mode", 0)),
                          .shape = batch_gradient_shape, .run = batch_gradient_run,
                          .expand = batch_gradient_expand),
    {0},
};
