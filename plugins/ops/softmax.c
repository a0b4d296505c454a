/* Operators that scale each line along one axis by what the whole line holds. */
#include <inttypes.h>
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
    return widened(b, cast_to(b, x, PLAIT_F16));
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

GRADIENT(softmax_gradient) {
    bool is_log = plait_is_op(b.origin, "LogSoftmax");
    return PLAIT_BUILD(b, is_log ? "plait.LogSoftmaxGradient" : "plait.SoftmaxGradient",
                       host->node_attrs(b.origin), dy, y);
}

/* ---- SoftmaxGradient(dy, y) and LogSoftmaxGradient(dy, y), where y is the forward output */

static plait_status backward_shape(const plait_shape *call) {
    PLAIT_TRY(line_shape(call));
    PLAIT_TRY(plait_share_dtype(call, 0, 2, PLAIT_FLOAT_SET));
    return need_same_shape(call, 1, call->inputs[0]);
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

/* ---- LpNormalization */

static plait_status lp_shape(const plait_shape *call) {
    int64_t p = plait_attr_int(call->node, "p");
    return p == 1 || p == 2 ? line_shape(call)
                            : PLAIT_FAIL("p is %" PRId64 ", but must be 1 or 2", p);
}

/* A line of zeros stays one. */
static void lp_line(const plait_run *run, plait_wide *line, int64_t length) {
    bool squares = plait_attr_int(run->node, "p") == 2;
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += squares ? line[i].f * line[i].f : fabs(line[i].f);
    double norm = squares ? sqrt(sum) : sum;
    for (int64_t i = 0; i < length && norm != 0; i++)
        line[i].f /= norm;
}

static plait_status lp_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], axis_attr(run), lp_line);
}

/* A line of zeros has a gradient of zeros. */
GRADIENT(lp_gradient) {
    plait_value *axes = INTS(plait_attr_int(b.origin, "axis"));
    bool squares = plait_attr_int(b.origin, "p") == 2;
    x = widened(b, x);
    y = widened(b, y);
    dy = widened(b, dy);
    plait_value *norm = PLAIT_BUILD(b, squares ? "ReduceL2" : "ReduceL1", NULL, x, axes);
    plait_value *along = MAKE(ReduceSum, MAKE(Mul, dy, y), axes), *zero = number_like(b, x, 0);
    plait_value *across = MAKE(Sub, dy, MAKE(Mul, squares ? y : MAKE(Sign, x), along));
    return MAKE(Where, MAKE(Equal, norm, zero), zero, MAKE(Div, across, norm));
}

/* ---- LRN */

static plait_status lrn_shape(const plait_shape *call) {
    int64_t size = plait_attr_int(call->node, "size");
    if (size < 1)
        return PLAIT_FAIL("size is %" PRId64 ", but must be positive", size);
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static double square_at(const plait_wide *line, int64_t length, int64_t i) {
    return i >= 0 && i < length ? line[i].f * line[i].f : 0;
}

/* The channels are cut into runs as long as a window. Each window is then the tail of one run and
 * the head of the next, so the time does not grow with the size, and nothing is subtracted. */
static void lrn_line(const plait_run *run, plait_wide *line, int64_t length) {
    int64_t size = plait_attr_int(run->node, "size");
    double weight = plait_attr_float(run->node, "alpha") / (double)size;
    double beta = plait_attr_float(run->node, "beta");
    double bias = plait_attr_float(run->node, "bias");
    int64_t below = PLAIT_MIN((size - 1) / 2, length), above = PLAIT_MIN(size / 2, length);
    int64_t width = below + 1 + above;
    plait_wide *tails = line + length;
    for (int64_t first = 0; first < length; first += width) {
        double tail = 0;
        for (int64_t i = first + width - 1; i >= first; i--) {
            tail += square_at(line, length, i - below);
            tails[PLAIT_MIN(i, length - 1)].f = tail;
        }
    }
    for (int64_t first = 0; first < length; first += width) {
        double head = 0;
        for (int64_t i = first; i < PLAIT_MIN(first + width, length); i++) {
            line[i].f /= pow(bias + weight * (tails[i].f + head), beta);
            head += square_at(line, length, i + above + 1);
        }
    }
}

static plait_status lrn_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], 1, lrn_line);
}

/* For each channel, the sum of x from `before` channels below it to `after` above. */
static plait_value *neighbour_sums(plait_builder b, plait_value *x, int64_t before, int64_t after) {
    plait_value *channels = INTS(1), *sum = NULL;
    plait_value *padded = MAKE(Pad, x, INTS(before, after), NULL, channels);
    for (int64_t first = 0; first <= before + after; first++) {
        int64_t end = first < before + after ? first - before - after : INT64_MAX;
        plait_value *shifted = MAKE(Slice, padded, INTS(first), INTS(end), channels);
        sum = sum ? MAKE(Add, sum, shifted) : shifted;
    }
    return sum;
}

static plait_status lrn_gradient(plait_node *node, plait_value *const *output_grads,
                                 const bool *wanted, plait_value **input_grads) {
    enum { LARGEST_SIZE = 1024 }; /* each channel of the window is a node */
    int64_t size = plait_attr_int(node, "size"), below = (size - 1) / 2, above = size / 2;
    if (size > LARGEST_SIZE)
        return PLAIT_FAIL("its gradient takes a size of at most %d", LARGEST_SIZE);
    plait_builder b = plait_builder_backward(node);
    plait_value *x = widened(b, host->node_input(node, 0)), *dy = widened(b, output_grads[0]);
    double weight = plait_attr_float(node, "alpha") / (double)size;
    double beta = plait_attr_float(node, "beta");
    plait_value *squares = neighbour_sums(b, MAKE(Mul, x, x), below, above);
    plait_value *base = MAKE(Add, MAKE(Mul, squares, number_like(b, x, weight)),
                             number_like(b, x, plait_attr_float(node, "bias")));
    plait_value *direct = MAKE(Mul, dy, MAKE(Pow, base, number_like(b, x, -beta)));
    plait_value *others = neighbour_sums(b, MAKE(Div, MAKE(Mul, direct, x), base), above, below);
    plait_value *factor = MAKE(Mul, x, number_like(b, x, 2 * weight * beta));
    input_grads[0] = MAKE(Sub, direct, MAKE(Mul, factor, others));
    return PLAIT_OK;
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
    PLAIT_OP("LpNormalization", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_INT("p", 2)), .shape = lp_shape,
             .reverse = reverse_type, .run = lp_run, .gradient = lp_gradient),
    PLAIT_OP("LRN", 1, 1, .flags = PLAIT_OP_ANY_STRIDES,
             .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1e-4), PLAIT_FLOAT("beta", 0.75),
                                  PLAIT_FLOAT("bias", 1), PLAIT_REQUIRED(INT, "size")),
             .shape = lrn_shape, .reverse = reverse_type, .run = lrn_run, .gradient = lrn_gradient),
    {0},
};
