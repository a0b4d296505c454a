/* Softmax, LogSoftmax and Hardmax, and the gradients of the first two. */
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/ranking.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

static plait_status line_shape(const plait_shape *call) {
    int32_t axis;
    PLAIT_TRY(need_axis_attr(call, &axis));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

/* A line used to be all the axes from `axis` on. */
UPGRADE(softmax_upgrade, 13) {
    plait_builder b = d->builder;
    plait_value *x = d->inputs[0];
    plait_attr given = draft_take(d, "axis", PLAIT_ATTR_INT);
    int64_t axis = given.size ? given.i : 1;
    if (axis == -1 || (axis >= 0 && axis == rank_of(x) - 1))
        return draft_finish(d, results);
    d->inputs[0] = PLAIT_BUILD(b, "Flatten", PLAIT_ATTRS(PLAIT_INT("axis", axis)), x);
    PLAIT_TRY(draft_finish(d, results));
    results[0] = reshaped(b, results[0], MAKE(Shape, x));
    return host->graph_status(b.graph);
}

/* Takes the greatest element from all, and puts their exponentials in the second line. */
static void shift_line(plait_wide *line, int64_t length) {
    double top = -INFINITY;
    for (int64_t i = 0; i < length; i++)
        top = PLAIT_MAX(top, line[i].f);
    for (int64_t i = 0; i < length; i++) {
        line[i].f -= top;
        line[length + i].f = exp(line[i].f);
    }
}

/* ONNX defines Softmax by a graph whose values have its dtype, so in float16 the exponentials and
 * their sum are rounded. The sum is at least 1, and is scaled meanwhile, lest it overflow. */
#define HALF_SUM_SCALE 0x1p-14

static void softmax_line(const plait_run *run, plait_wide *line, int64_t length) {
    bool rounds = run->inputs[0]->dtype == PLAIT_F16;
    shift_line(line, length);
    if (rounds)
        plait_wide_round(PLAIT_F16, line + length, length);
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += line[length + i].f;
    if (rounds)
        sum = plait_f16_to_float(plait_f16_from(sum * HALF_SUM_SCALE)) / HALF_SUM_SCALE;
    for (int64_t i = 0; i < length; i++)
        line[i].f = line[length + i].f / sum;
}

/* The exponentials that are 1 are summed apart, so that they do not swallow the small ones. */
static void log_softmax_line(const plait_run *run, plait_wide *line, int64_t length) {
    shift_line(line, length);
    double ones = 0, rest = 0;
    for (int64_t i = 0; i < length; i++) {
        double whole = floor(line[length + i].f);
        ones += whole;
        rest += line[length + i].f - whole;
    }
    double log_sum = log1p(rest + (ones - 1));
    for (int64_t i = 0; i < length; i++)
        line[i].f -= log_sum;
}

static void hardmax_line(const plait_run *run, plait_wide *line, int64_t length) {
    int64_t best = 0;
    for (int64_t i = 1; i < length; i++)
        if (ranks_above(PLAIT_F64, line[i], line[best]))
            best = i;
    for (int64_t i = 0; i < length; i++)
        line[i].f = i == best;
}

static plait_status softmax_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], axis_attr(run), softmax_line);
}

static plait_status log_softmax_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], axis_attr(run), log_softmax_line);
}

static plait_status hardmax_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], axis_attr(run), hardmax_line);
}

static plait_value *as_half(plait_builder b, plait_value *x) {
    return widened(b, plait_cast_to(b, x, PLAIT_F16));
}

/* Only a large sum is scaled, since the gradient of a scaled one grows as much, in float16 too. */
static plait_value *half_softmax(plait_builder b, plait_value *powers, plait_value *axes) {
    powers = as_half(b, powers);
    plait_value *sum = MAKE(ReduceSum, powers, axes), *one = number_like(b, sum, 1);
    plait_value *small = number_like(b, sum, HALF_SUM_SCALE);
    plait_value *scale = MAKE(Where, MAKE(Greater, MAKE(Mul, sum, small), one), small, one);
    return MAKE(Div, powers, MAKE(Div, as_half(b, MAKE(Mul, sum, scale)), scale));
}

static plait_status softmax_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *axes = INTS(plait_attr_int(node, "axis"));
    plait_value *x = widened(b, host->node_input(node, 0));
    plait_value *shifted = MAKE(Sub, x, MAKE(ReduceMax, x, axes));
    plait_value *powers = MAKE(Exp, shifted);
    if (plait_is_op(node, "Softmax") && plait_output_type(node, 0)->dtype == PLAIT_F16)
        return give(b, results, 0, half_softmax(b, powers, axes));
    if (plait_is_op(node, "Softmax"))
        return give(b, results, 0,
                    MAKE(Mul, powers, MAKE(Reciprocal, MAKE(ReduceSum, powers, axes))));
    plait_value *whole = MAKE(Floor, powers);
    plait_value *rest = MAKE(ReduceSum, MAKE(Sub, powers, whole), axes);
    plait_value *ties = MAKE(Sub, MAKE(ReduceSum, whole, axes), number_like(b, x, 1));
    return give(b, results, 0, MAKE(Sub, shifted, MAKE(Log1p, MAKE(Add, rest, ties))));
}

static bool is_guard_of(const plait_node *node, const plait_value *y) {
    const plait_node *test =
        plait_is_op(node, "Where") ? plait_made_by(host->node_input(node, 0), "IsNaN") : NULL;
    double filling;
    return test && host->node_input(test, 0) == y && host->node_input(node, 2) == y &&
           plait_constant_scalar(host->node_input(node, 1), &filling) && filling == 0 &&
           plait_same_shape(plait_output_type(node, 0), host->value_type(y));
}

/* Exporters write Where(IsNaN(y), 0, y) for a softmax whose rows may be masked whole. If nothing
 * else reads y, such a row has a gradient of 0, as in PyTorch. */
static plait_value *guarded_form(plait_value *y) {
    plait_value *guarded = y;
    for (int32_t use = 0; use < host->value_use_count(y); use++) {
        const plait_node *user = host->value_user(y, use, NULL);
        if (is_guard_of(user, y))
            guarded = host->node_output(user, 0);
        else if (host->node_phase(user) == PLAIT_FORWARD && !plait_is_op(user, "IsNaN"))
            return y;
    }
    return host->value_is_output(y) ? y : guarded;
}

GRADIENT(softmax_gradient) {
    bool is_log = plait_is_op(b.origin, "LogSoftmax");
    return PLAIT_BUILD(b, is_log ? "plait.LogSoftmaxGradient" : "plait.SoftmaxGradient",
                       host->node_attrs(b.origin), dy, is_log ? y : guarded_form(y));
}

/* ---- SoftmaxGradient(dy, y) and LogSoftmaxGradient(dy, y), where y is the forward output */

static plait_status backward_shape(const plait_shape *call) {
    PLAIT_TRY(line_shape(call));
    PLAIT_TRY(plait_share_dtype(call, 0, 2, PLAIT_FLOAT_SET));
    return need_shape(call, 1, call->inputs[0]);
}

static void backward_reverse(const plait_reverse *call) {
    reverse_type(call);
    reverse_type(&(plait_reverse){.inputs = call->inputs + 1, .outputs = call->outputs});
}

typedef struct {
    plait_tensor dy, y, dx; /* with the axis last */
    int64_t length;
    bool is_log;
} backward_lines;

static void backward_line(const void *job, int64_t line, plait_wide *dy) {
    const backward_lines *lines = job;
    int64_t length = lines->length;
    plait_wide *y = dy + length;
    plait_wide_read(dy, &lines->dy, line * length, length);
    plait_wide_read(y, &lines->y, line * length, length);
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += lines->is_log ? dy[i].f : dy[i].f * y[i].f;
    for (int64_t i = 0; i < length; i++)
        dy[i].f = lines->is_log ? dy[i].f - exp(y[i].f) * sum : (dy[i].f - sum) * y[i].f;
    plait_wide_write(&lines->dx, line * length, dy, length);
}

static plait_status backward_run(const plait_run *run) {
    int32_t axis = axis_attr(run);
    backward_lines lines = {.dy = with_axes_last(run->inputs[0], 1U << axis),
                            .y = with_axes_last(run->inputs[1], 1U << axis),
                            .dx = with_axes_last(run->outputs[0], 1U << axis),
                            .length = run->inputs[0]->dims[axis],
                            .is_log = plait_is_op(run->node, "plait.LogSoftmaxGradient")};
    return for_each_line(plait_tensor_count(&lines.dx) / lines.length, lines.length,
                         2 * lines.length, backward_line, &lines);
}

static plait_status backward_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *axes = INTS(plait_attr_int(node, "axis"));
    plait_value *dy = widened(b, host->node_input(node, 0)),
                *y = widened(b, host->node_input(node, 1));
    if (plait_is_op(node, "plait.SoftmaxGradient"))
        return give(b, results, 0,
                    MAKE(Mul, MAKE(Sub, dy, MAKE(ReduceSum, MAKE(Mul, dy, y), axes)), y));
    plait_value *sum = MAKE(ReduceSum, dy, axes);
    return give(b, results, 0, MAKE(Sub, dy, MAKE(Mul, MAKE(Exp, y), sum)));
}

#define BACKWARD(name)                                                                             \
    PLAIT_OP(name, 2, 2, .domain = "plait", .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1)),           \
             .shape = backward_shape, .reverse = backward_reverse, .run = backward_run,            \
             .expand = backward_expand)
#define SOFTMAX(name, ...)                                                                         \
    PLAIT_OP(name, 1, 1, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1)), .upgrade = softmax_upgrade,  \
             .shape = line_shape, .reverse = reverse_type, __VA_ARGS__)

const plait_op softmax_ops[] = {
    SOFTMAX("Softmax", .run = softmax_run, .expand = softmax_expand, .gradient = softmax_gradient),
    SOFTMAX("LogSoftmax", .run = log_softmax_run, .expand = softmax_expand,
            .gradient = softmax_gradient),
    SOFTMAX("Hardmax", .run = hardmax_run, .gradient = no_gradient),
    BACKWARD("SoftmaxGradient"),
    BACKWARD("LogSoftmaxGradient"),
    {0},
};
