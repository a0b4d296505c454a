/* Operators that scale each line along one axis by what the whole line holds. */
#include <inttypes.h>
#include <math.h>

#include "plugins/ops/shared/compose.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/rules.h"
#include "plugins/ops/shared/upgrade.h"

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

static void softmax_line(const plait_run *run, plait_wide *line, int64_t length) {
    shift_line(line, length);
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += line[length + i].f;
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

static plait_status softmax_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *axes = INTS(plait_attr_int(node, "axis"));
    plait_value *x = widened(b, host->node_input(node, 0));
    plait_value *shifted = MAKE(Sub, x, MAKE(ReduceMax, x, axes));
    plait_value *powers = MAKE(Exp, shifted);
    if (plait_is_op(node, "Softmax"))
        return give(b, results, 0,
                    MAKE(Mul, powers, MAKE(Reciprocal, MAKE(ReduceSum, powers, axes))));
    plait_value *whole = MAKE(Floor, powers);
    plait_value *rest = MAKE(ReduceSum, MAKE(Sub, powers, whole), axes);
    plait_value *ties = MAKE(Sub, MAKE(ReduceSum, whole, axes), number_like(b, x, 1));
    return give(b, results, 0, MAKE(Sub, shifted, MAKE(Log1p, MAKE(Add, rest, ties))));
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

/* ---- LRN */

static plait_status lrn_shape(const plait_shape *call) {
    int64_t size = plait_attr_int(call->node, "size");
    if (size < 1)
        return PLAIT_FAIL("size is %" PRId64 ", but must be positive", size);
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static void lrn_line(const plait_run *run, plait_wide *line, int64_t length) {
    int64_t size = plait_attr_int(run->node, "size");
    double weight = plait_attr_float(run->node, "alpha") / (double)size;
    double beta = plait_attr_float(run->node, "beta");
    double bias = plait_attr_float(run->node, "bias");
    plait_wide *squares = line + length;
    plait_wide_apply(PLAIT_PRIM_MUL, PLAIT_F64, squares, line, line, length);
    for (int64_t i = 0; i < length; i++) {
        double sum = 0;
        for (int64_t j = PLAIT_MAX(i - (size - 1) / 2, 0); j < length && j <= i + size / 2; j++)
            sum += squares[j].f;
        line[i].f /= pow(bias + weight * sum, beta);
    }
}

static plait_status lrn_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], 1, lrn_line);
}

#define SOFTMAX(name, ...)                                                                         \
    PLAIT_OP(name, 1, 1, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1)), .upgrade = softmax_upgrade,  \
             .shape = line_shape, .reverse = reverse_type, __VA_ARGS__)

const plait_op softmax_ops[] = {
    SOFTMAX("Softmax", .run = softmax_run, .expand = softmax_expand),
    SOFTMAX("LogSoftmax", .run = log_softmax_run, .expand = softmax_expand),
    SOFTMAX("Hardmax", .run = hardmax_run),
    PLAIT_OP("LpNormalization", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_INT("p", 2)), .shape = lp_shape,
             .reverse = reverse_type, .run = lp_run),
    PLAIT_OP("LRN", 1, 1, .flags = PLAIT_OP_ANY_STRIDES,
             .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1e-4), PLAIT_FLOAT("beta", 0.75),
                                  PLAIT_FLOAT("bias", 1), PLAIT_REQUIRED(INT, "size")),
             .shape = lrn_shape, .reverse = reverse_type, .run = lrn_run),
    {0},
};
