/* Running sums and products along an axis. */
#include "plugins/ops/shared/fold.h"
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

static plait_status scan_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_scalar(call, 1));
    return keep_shape(call, PLAIT_NUMBER_SET);
}

/* Integers wrap around. */
static inline plait_wide joined(bool is_float, bool sums, plait_wide a, plait_wide b) {
    if (is_float)
        return (plait_wide){.f = sums ? a.f + b.f : a.f * b.f};
    return (plait_wide){.u = sums ? a.u + b.u : a.u * b.u};
}

static void scan_line(const plait_run *run, plait_wide *line, int64_t length) {
    int32_t prim = plait_is_op(run->node, "CumSum") ? PLAIT_PRIM_ADD : PLAIT_PRIM_MUL;
    bool exclusive = plait_attr_int(run->node, "exclusive");
    bool backwards = plait_attr_int(run->node, "reverse");
    plait_dtype dtype = run->inputs[0]->dtype;
    bool is_float = plait_is_float(dtype);
    plait_wide total = neutral_element(prim, dtype);
    for (int64_t i = 0; i < length; i++) {
        plait_wide *element = &line[backwards ? length - 1 - i : i];
        plait_wide before = total;
        total = i == 0 ? *element : joined(is_float, prim == PLAIT_PRIM_ADD, total, *element);
        *element = exclusive ? before : total;
    }
}

enum { STRIP = 256, NARROWEST_STRIP = 8 };

typedef struct {
    const plait_run *run;
    int64_t length, width; /* of the axis, and of all that come after it */
} strips;

/* Lines that lie side by side advance together, a row at a time. */
static void scan_strip(const void *job, int64_t strip, plait_wide *totals) {
    const strips *s = job;
    const plait_tensor *x = s->run->inputs[0], *y = s->run->outputs[0];
    int32_t prim = plait_is_op(s->run->node, "CumSum") ? PLAIT_PRIM_ADD : PLAIT_PRIM_MUL;
    bool exclusive = plait_attr_int(s->run->node, "exclusive");
    bool backwards = plait_attr_int(s->run->node, "reverse");
    int64_t across = plait_ceil_div(s->width, STRIP), column = strip % across * STRIP;
    int64_t count = PLAIT_MIN(STRIP, s->width - column);
    plait_wide *terms = totals + STRIP;
    for (int64_t j = 0; j < count; j++)
        totals[j] = neutral_element(prim, x->dtype);
    for (int64_t i = 0; i < s->length; i++) {
        int64_t row = strip / across * s->length + (backwards ? s->length - 1 - i : i);
        int64_t at = row * s->width + column;
        if (exclusive)
            plait_wide_store(plait_element(y, at), 1, y->dtype, totals, count);
        plait_wide_load(i == 0 ? totals : terms, x->dtype, plait_element(x, at), 1, count);
        if (i > 0)
            plait_wide_apply(prim, x->dtype, totals, totals, terms, count);
        if (!exclusive)
            plait_wide_store(plait_element(y, at), 1, y->dtype, totals, count);
    }
}

/* The axis decides no size, so it is first seen here. */
static plait_status scan_run(const plait_run *run) {
    int32_t axis;
    int64_t given = plait_integer_at(run->inputs[1], 0);
    PLAIT_TRY(plait_check_axis(given, run->inputs[0]->rank, &axis));
    const plait_tensor *x = run->inputs[0];
    strips s = {run, x->dims[axis], plait_tensor_span(x, axis + 1, x->rank)};
    if (s.width < NARROWEST_STRIP)
        return map_lines(run, run->outputs[0], axis, scan_line);
    return for_each_line(plait_tensor_span(x, 0, axis) * plait_ceil_div(s.width, STRIP),
                         s.length * PLAIT_MIN(STRIP, s.width), (int64_t)2 * STRIP, scan_strip, &s);
}

/* A scan like the node's, or in the other direction. */
static plait_value *scanned(plait_builder b, const char *op, plait_value *x, bool turned) {
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_INT("exclusive", plait_attr_int(b.origin, "exclusive")),
                    PLAIT_INT("reverse", !plait_attr_int(b.origin, "reverse") == turned));
    return PLAIT_BUILD(b, op, attrs, x, host->node_input(b.origin, 1));
}

GRADIENT(sum_gradient) {
    return scanned(b, "CumSum", dy, true);
}

/* An element matters to the products in which it is the only zero, or there is none. */
GRADIENT(product_gradient) {
    factors one = factors_of(b, x);
    plait_value *zeros = scanned(b, "CumSum", one.zeros, false), *zero = number_like(b, zeros, 0);
    plait_value *terms = MAKE(Mul, widened(b, dy), scanned(b, "CumProd", one.others, false));
    plait_value *sums[2];
    for (int32_t count = 0; count < 2; count++) {
        plait_value *fits = MAKE(Equal, zeros, number_like(b, zeros, count));
        sums[count] = scanned(b, "CumSum", MAKE(Where, fits, terms, zero), true);
    }
    return MAKE(Where, MAKE(Equal, one.zeros, zero), MAKE(Div, sums[0], one.others), sums[1]);
}

/* ---- LogCumSumExp */

static plait_status log_sum_shape(const plait_shape *call) {
    int32_t axis;
    PLAIT_TRY(need_axis_attr(call, &axis));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

/* Equal infinities have no difference, so equals are taken apart. */
static void log_sum_line(const plait_run *run, plait_wide *line, int64_t length) {
    for (int64_t i = 1; i < length; i++) {
        double a = line[i - 1].f, b = line[i].f;
        line[i].f = a == b ? a + M_LN2 : PLAIT_MAX(a, b) + log1p(exp(-fabs(a - b)));
    }
}

static plait_status log_sum_run(const plait_run *run) {
    return map_lines(run, run->outputs[0], axis_attr(run), log_sum_line);
}

static plait_value *flipped(plait_builder b, plait_value *x) {
    return MAKE(Slice, x, INTS(-1), INTS(INT64_MIN), INTS(plait_attr_int(b.origin, "axis")),
                INTS(-1));
}

/* The sum of dy * exp(x - y) over the later outputs. It is taken in logarithms, so once for each
 * sign of dy. */
GRADIENT(log_sum_gradient) {
    plait_value *parts[2];
    dy = widened(b, dy);
    for (int32_t i = 0; i < 2; i++) {
        plait_value *terms =
            MAKE(Sub, MAKE(Log, MAKE(Relu, i ? MAKE(Neg, dy) : dy)), widened(b, y));
        terms = PLAIT_BUILD(b, "LogCumSumExp", host->node_attrs(b.origin), flipped(b, terms));
        parts[i] = MAKE(Exp, MAKE(Add, flipped(b, terms), widened(b, x)));
    }
    return MAKE(Sub, parts[0], parts[1]);
}

#define SCAN(name, gradient_)                                                                      \
    PLAIT_OP(name, 2, 2, .attrs = PLAIT_ATTRS(PLAIT_INT("exclusive", 0), PLAIT_INT("reverse", 0)), \
             .shape = scan_shape, .reverse = reverse_type, .run = scan_run,                        \
             .gradient = (gradient_))

const plait_op scan_ops[] = {
    SCAN("CumSum", sum_gradient),
    SCAN("CumProd", product_gradient),
    PLAIT_OP("LogCumSumExp", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 0)),
             .shape = log_sum_shape, .reverse = reverse_type, .run = log_sum_run,
             .gradient = log_sum_gradient),
    {0},
};
