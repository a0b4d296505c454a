/* SGD and AdamW, with PyTorch's meanings:
 *
 *     w, [velocity]     = SGD(w, gradient, rate, [scale], [velocity])
 *     w, mean, variance = AdamW(w, gradient, rate, [scale], step, mean, variance)
 *
 * The gradient is first multiplied by `scale`, and `step` counts from 1. With `lazy`, a row whose
 * gradient is all zero keeps its weights and its state.
 *
 * Each expands into pointwise nodes, of which a fuser makes one pass. The forms "OnRows" take a
 * row-sparse gradient as its values, with its rows as a last input: see rows.c. */
#include <string.h>

#include "plugins/optim/optim.h"

#define MAKE(op, ...) PLAIT_BUILD(s.b, #op, NULL, __VA_ARGS__)
#define NUMBER(x) plait_build_scalar(s.b, s.dtype, x)
/* Unlike PLAIT_FLOAT it keeps every digit, which 1 - beta needs. */
#define EXACT(name, value) PLAIT_ATTR(FLOAT, name, .f = (value))

bool is_adamw(const plait_node *node) {
    return plait_attr_of(node, "beta1") != NULL;
}

int32_t input_renewed_by(const plait_node *node, int32_t output) {
    return output == 0 ? WEIGHT : (is_adamw(node) ? MEAN : VELOCITY) + output - 1;
}

/* ---- Shapes */

static plait_status need_range(const plait_node *node, const char *name, double limit) {
    double value = plait_attr_float(node, name);
    return value >= 0 && value < limit
               ? PLAIT_OK
               : PLAIT_FAIL("%s is %g, and must be at least 0 and below %g", name, value, limit);
}

static plait_status need_settings(const plait_shape *call) {
    static const char *const unbounded[] = {"momentum", "weight_decay", "epsilon"};
    for (int32_t i = 0; i < PLAIT_COUNT(unbounded); i++)
        PLAIT_TRY(need_range(call->node, unbounded[i], __builtin_inf()));
    PLAIT_TRY(need_range(call->node, "beta1", 1));
    PLAIT_TRY(need_range(call->node, "beta2", 1));
    for (int32_t input = RATE; input <= (is_adamw(call->node) ? STEP : SCALE); input++) {
        PLAIT_TRY(
            plait_need_dtype(call, input, input == STEP ? PLAIT_NUMBER_SET : PLAIT_FLOAT_SET));
        PLAIT_TRY(plait_need_rank(call, input, 0, 0));
    }
    if (is_adamw(call->node) && !plait_shape_input(call, STEP))
        return PLAIT_FAIL("it needs the number of the step");
    return PLAIT_OK;
}

/* The input holds floats, and has the weight's shape. */
static plait_status need_like_weight(const plait_shape *call, int32_t input, bool any_height) {
    const plait_type *weight = call->inputs[WEIGHT], *other = plait_shape_input(call, input);
    if (!other)
        return PLAIT_FAIL("it needs input %d", input + 1);
    PLAIT_TRY(plait_need_dtype(call, input, PLAIT_FLOAT_SET));
    plait_type whole = *other;
    if (any_height && weight->rank > 0)
        whole.dims[0] = weight->dims[0];
    return plait_shapes_differ(weight, &whole)
               ? plait_conflict(call, WEIGHT, input, "differ in shape")
               : PLAIT_OK;
}

static plait_status shape_outputs(const plait_shape *call) {
    int32_t count = is_adamw(call->node) ? 3 : 1 + (plait_attr_float(call->node, "momentum") != 0);
    PLAIT_TRY(need_settings(call));
    if (call->n_outputs != count)
        return PLAIT_FAIL("with these settings it has %d outputs, not %d", count, call->n_outputs);
    for (int32_t output = 0; output < count; output++) {
        int32_t input = input_renewed_by(call->node, output);
        PLAIT_TRY(need_like_weight(call, input, false));
        call->outputs[output]->dtype = call->inputs[input]->dtype;
        plait_copy_shape(call->outputs[output], call->inputs[WEIGHT]);
    }
    return PLAIT_OK;
}

static plait_status step_shape(const plait_shape *call) {
    PLAIT_TRY(need_like_weight(call, GRADIENT, false));
    return shape_outputs(call);
}

static plait_status rows_shape(const plait_shape *call) {
    int32_t last = call->n_inputs - 1;
    const plait_type *values = call->inputs[GRADIENT], *rows = call->inputs[last];
    if (!rows)
        return PLAIT_FAIL("it needs the gradient's rows");
    PLAIT_TRY(plait_need_dtype(call, last, PLAIT_ONLY(PLAIT_I64)));
    PLAIT_TRY(plait_need_rank(call, last, 1, 1));
    PLAIT_TRY(plait_need_rank(call, GRADIENT, 1, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_dtype(call, GRADIENT, PLAIT_ONLY(PLAIT_F32)));
    PLAIT_TRY(need_like_weight(call, GRADIENT, true));
    if (values->rank > 0 && rows->rank > 0 &&
        plait_dim_differs(values->dims[0],
                          host->dim_apply(call->graph, PLAIT_DIM_ADD, rows->dims[0], 1)))
        return plait_conflict(call, GRADIENT, last, "do not fit as values and rows");
    PLAIT_TRY(shape_outputs(call));
    for (int32_t output = 0; output < call->n_outputs; output++)
        PLAIT_TRY(
            plait_need_dtype(call, input_renewed_by(call->node, output), PLAIT_ONLY(PLAIT_F32)));
    return PLAIT_OK;
}

/* ---- AdamWFactor(step, rate) */

static plait_status factor_shape(const plait_shape *call) {
    bool is_double = plait_attr_int(call->node, "to") == PLAIT_F64;
    call->outputs[0]->dtype = is_double ? PLAIT_F64 : PLAIT_F32;
    return plait_broadcast_inputs(call);
}

static plait_status factor_expr(const plait_node *node, plait_expr *expr) {
    plait_term step = plait_term_cast(plait_term_input(node, expr, 0), PLAIT_F64);
    plait_term rate = plait_term_cast(plait_term_input(node, expr, 1), PLAIT_F64);
    plait_term one = plait_term_number(step, 1);
    plait_term setting = plait_term_number(step, plait_attr_float(node, "setting"));
    int64_t which = plait_attr_int(node, "which");
    if (which == KEPT_SHARE)
        return plait_term_result(node, PLAIT_TERM(SUB, one, PLAIT_TERM(MUL, rate, setting)));
    plait_term correction = PLAIT_TERM(SUB, one, PLAIT_TERM(POW, setting, step));
    return plait_term_result(node, which == STEP_SIZE ? PLAIT_TERM(DIV, rate, correction)
                                                      : PLAIT_TERM(SQRT, correction));
}

/* ---- Expansions */

typedef struct {
    plait_builder b;
    plait_dtype dtype; /* of the arithmetic */
} stepper;

static plait_value *operand(stepper s, int32_t input) {
    return plait_cast_to(s.b, host->node_input(s.b.origin, input), s.dtype);
}

static double setting(stepper s, const char *name) {
    return plait_attr_float(s.b.origin, name);
}

static plait_value *scaled_gradient(stepper s) {
    plait_value *gradient = operand(s, GRADIENT);
    return host->node_input(s.b.origin, SCALE) ? MAKE(Mul, gradient, operand(s, SCALE)) : gradient;
}

/* All weights share a factor, or each would cost further steps. */
static plait_value *factor(stepper s, adamw_factor which, const char *name) {
    plait_value *step = host->node_input(s.b.origin, STEP);
    plait_value *rate = host->node_input(s.b.origin, RATE);
    for (int32_t use = 0; use < host->value_use_count(step); use++) {
        const plait_node *made = host->value_user(step, use, NULL);
        if (host->node_op(made)->expr == factor_expr && host->node_input(made, 0) == step &&
            host->node_input(made, 1) == rate && plait_attr_int(made, "which") == which &&
            plait_attr_float(made, "setting") == setting(s, name) &&
            plait_attr_int(made, "to") == s.dtype)
            return host->node_output(made, 0);
    }
    return PLAIT_BUILD(s.b, "plait.AdamWFactor",
                       PLAIT_ATTRS(PLAIT_INT("which", which), EXACT("setting", setting(s, name)),
                                   PLAIT_INT("to", s.dtype)),
                       step, rate);
}

static void build_sgd(stepper s, plait_value **next) {
    plait_value *weight = operand(s, WEIGHT), *direction = scaled_gradient(s);
    if (setting(s, "weight_decay") != 0)
        direction = MAKE(Add, direction, MAKE(Mul, weight, NUMBER(setting(s, "weight_decay"))));
    if (setting(s, "momentum") != 0) {
        plait_value *momentum = NUMBER(setting(s, "momentum"));
        next[1] = MAKE(Add, MAKE(Mul, operand(s, VELOCITY), momentum), direction);
        direction = plait_attr_int(s.b.origin, "nesterov")
                        ? MAKE(Add, direction, MAKE(Mul, next[1], momentum))
                        : next[1];
    }
    next[0] = MAKE(Sub, weight, MAKE(Mul, direction, operand(s, RATE)));
}

static void build_adamw(stepper s, plait_value **next) {
    plait_value *step_size = factor(s, STEP_SIZE, "beta1");
    plait_value *root = factor(s, VARIANCE_ROOT, "beta2");
    plait_value *share = factor(s, KEPT_SHARE, "weight_decay");
    plait_value *kept = MAKE(Mul, operand(s, WEIGHT), share);
    plait_value *gradient = scaled_gradient(s), *mean = operand(s, MEAN);
    double beta1 = setting(s, "beta1"), beta2 = setting(s, "beta2");
    next[1] = MAKE(Add, mean, MAKE(Mul, MAKE(Sub, gradient, mean), NUMBER(1 - beta1)));
    plait_value *square = MAKE(Mul, MAKE(Mul, gradient, NUMBER(1 - beta2)), gradient);
    next[2] = MAKE(Add, MAKE(Mul, operand(s, VARIANCE), NUMBER(beta2)), square);
    plait_value *spread =
        MAKE(Add, MAKE(Div, MAKE(Sqrt, next[2]), root), NUMBER(setting(s, "epsilon")));
    next[0] = MAKE(Sub, kept, MAKE(Div, MAKE(Mul, next[1], step_size), spread));
}

/* For each row, whether its gradient is all zero. */
static plait_value *idle_rows(stepper s, int32_t rank) {
    static const int64_t inner_axes[PLAIT_MAX_RANK] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    plait_value *largest = MAKE(Abs, operand(s, GRADIENT));
    if (rank > 1)
        largest = MAKE(ReduceMax, largest, plait_build_ints(s.b, inner_axes, rank - 1));
    return MAKE(Equal, largest, NUMBER(0));
}

static plait_status expand_step(plait_node *node, plait_value **results) {
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (plait_input_type(node, i) && !plait_input_type(node, i)->dtype)
            return PLAIT_DECLINED;
    const plait_type *weight = plait_input_type(node, WEIGHT);
    if (weight->rank < 0)
        return PLAIT_DECLINED;
    stepper s = {plait_builder_at(node), working_dtype(weight->dtype)};
    plait_value *idle = plait_attr_int(node, "lazy") ? idle_rows(s, weight->rank) : NULL;
    (is_adamw(node) ? build_adamw : build_sgd)(s, results);
    for (int32_t output = 0; output < host->node_output_count(node); output++) {
        plait_value *old = host->node_input(node, input_renewed_by(node, output));
        results[output] = plait_cast_to(s.b, results[output], host->value_type(old)->dtype);
        if (idle)
            results[output] = MAKE(Where, idle, old, results[output]);
    }
    return host->graph_status(s.b.graph);
}

#define SGD_ATTRS                                                                                  \
    PLAIT_ATTRS(EXACT("momentum", 0), EXACT("weight_decay", 0), PLAIT_INT("nesterov", 0),          \
                PLAIT_INT("lazy", 0))
#define ADAMW_ATTRS                                                                                \
    PLAIT_ATTRS(EXACT("beta1", 0.9), EXACT("beta2", 0.999), EXACT("epsilon", 1e-8),                \
                EXACT("weight_decay", 0.01), PLAIT_INT("lazy", 0))
#define OPTIMISER(name, last_input, outputs, attrs_)                                               \
    PLAIT_OP_WITH_OUTPUTS(name, RATE + 1, (last_input) + 1, outputs, .domain = "plait",            \
                          .attrs = (attrs_), .shape = step_shape, .expand = expand_step),          \
        PLAIT_OP_WITH_OUTPUTS(name "OnRows", RATE + 1, (last_input) + 2, outputs,                  \
                              .domain = "plait", .attrs = (attrs_), .shape = rows_shape,           \
                              .run = run_rows_plainly)

const plait_op step_ops[] = {
    OPTIMISER("SGD", VELOCITY, 2, SGD_ATTRS),
    OPTIMISER("AdamW", VARIANCE, 3, ADAMW_ATTRS),
    PLAIT_OP("AdamWFactor", 2, 2, .domain = "plait", .shape = factor_shape, .expr = factor_expr,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "which"), PLAIT_REQUIRED(FLOAT, "setting"),
                                  PLAIT_REQUIRED(INT, "to"))),
    {0},
};
