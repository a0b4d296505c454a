/* The optimisers of the domain ai.onnx.preview.training, for models that hold them. Plait's own
 * training uses the optim plugin's.
 *
 * The inputs are the rate and the step's number; then all the tensors, all their gradients, and
 * all of each kind of running sum. The outputs are the new tensors and sums. */
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

enum { RATE, STEP, FIRST_TENSOR };
enum { MOST_SUMS = 2 };

#define MODES "standard nesterov"

static int32_t sums_of(const plait_node *node) {
    return plait_is_op(node, "ai.onnx.preview.training.Adam") ? 2 : 1;
}

static plait_status optimiser_shape(const plait_shape *call) {
    int32_t sums = sums_of(call->node), count = call->n_outputs / (1 + sums);
    if (call->n_outputs != count * (1 + sums) ||
        call->n_inputs != FIRST_TENSOR + count * (2 + sums))
        return PLAIT_FAIL("each tensor needs %d inputs and %d outputs", 2 + sums, 1 + sums);
    if (plait_attr_of(call->node, "mode"))
        PLAIT_TRY(need_choice(call->node, "mode", MODES));
    for (int32_t i = 0; i < call->n_inputs; i++) {

        PLAIT_TRY(plait_need_dtype(call, i, i == STEP ? PLAIT_INDEX_SET : PLAIT_FLOAT_SET));
        PLAIT_TRY(i < FIRST_TENSOR ? plait_need_scalar(call, i) : PLAIT_OK);
    }
    for (int32_t i = 0; i < call->n_outputs; i++)
        call->outputs[i]->dtype = call->inputs[FIRST_TENSOR + i % count]->dtype;
    return PLAIT_OK;
}

/* One tensor's update. The rate and the step are doubles, and the gradient includes the norm's. */
typedef struct {
    plait_value *rate, *step, *gradient, *sums[MOST_SUMS];
} update;

/* Renews the sums, and returns what is to be taken from the tensor. */
typedef plait_value *(*update_rule)(plait_builder b, update *u);

static plait_value *setting(plait_builder b, const char *name, plait_value *like) {
    return number_like(b, like, plait_attr_float(b.origin, name));
}

static plait_value *scaled(plait_builder b, plait_value *x, plait_value *factor) {
    return MAKE(Mul, x, plait_cast_to(b, factor, dtype_of(x)));
}

static plait_value *complement(plait_builder b, plait_value *x) {
    return MAKE(Sub, number_like(b, x, 1), x);
}

static plait_value *unless_first(plait_builder b, const update *u, plait_value *factor) {
    plait_value *is_later = MAKE(Greater, u->step, number_like(b, u->step, 0));
    return MAKE(Where, is_later, factor, number_like(b, factor, 1));
}

static plait_value *over_root(plait_builder b, plait_value *x, plait_value *squares) {
    return MAKE(Div, x, MAKE(Add, MAKE(Sqrt, squares), setting(b, "epsilon", squares)));
}

static plait_value *adagrad(plait_builder b, update *u) {
    plait_value *decay = MAKE(Mul, u->step, setting(b, "decay_factor", u->step));
    u->sums[0] = MAKE(Add, u->sums[0], MAKE(Mul, u->gradient, u->gradient));
    return scaled(b, over_root(b, u->gradient, u->sums[0]),
                  MAKE(Div, u->rate, MAKE(Add, decay, number_like(b, decay, 1))));
}

static plait_value *adam(plait_builder b, update *u) {
    plait_value *terms[] = {u->gradient, MAKE(Mul, u->gradient, u->gradient)}, *bias[2];
    for (int32_t i = 0; i < 2; i++) {
        plait_value *kept = setting(b, i ? "beta" : "alpha", u->step);
        u->sums[i] =
            MAKE(Add, scaled(b, u->sums[i], kept), scaled(b, terms[i], complement(b, kept)));
        bias[i] = complement(b, MAKE(Pow, kept, u->step));
    }
    plait_value *correction = unless_first(b, u, MAKE(Div, MAKE(Sqrt, bias[1]), bias[0]));
    return scaled(b, over_root(b, u->sums[0], u->sums[1]), MAKE(Mul, u->rate, correction));
}

static plait_value *momentum(plait_builder b, update *u) {
    plait_value *alpha = setting(b, "alpha", u->gradient);
    plait_value *push = scaled(b, u->gradient, unless_first(b, u, setting(b, "beta", u->step)));
    plait_value *direction = u->sums[0] = MAKE(Add, MAKE(Mul, u->sums[0], alpha), push);
    if (choice_of(b.origin, "mode", MODES))
        direction = MAKE(Add, u->gradient, MAKE(Mul, direction, alpha));
    return scaled(b, direction, u->rate);
}

static plait_status expand_with(update_rule rule, plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    int32_t sums = sums_of(node), count = host->node_output_count(node) / (1 + sums);
    update u = {MAKE(Squeeze, plait_cast_to(b, host->node_input(node, RATE), PLAIT_F64)),
                MAKE(Squeeze, plait_cast_to(b, host->node_input(node, STEP), PLAIT_F64))};
    for (int32_t i = 0; i < count; i++) {
        plait_value *x = host->node_input(node, FIRST_TENSOR + i);
        u.gradient = MAKE(Add, MAKE(Mul, x, setting(b, "norm_coefficient", x)),
                          host->node_input(node, FIRST_TENSOR + count + i));
        for (int32_t k = 0; k < sums; k++)
            u.sums[k] = host->node_input(node, FIRST_TENSOR + (2 + k) * count + i);
        x = MAKE(Sub, x, rule(b, &u));
        results[i] = MAKE(Mul, x, complement(b, setting(b, "norm_coefficient_post", x)));
        for (int32_t k = 0; k < sums; k++)
            results[(1 + k) * count + i] = u.sums[k];
    }
    return host->graph_status(b.graph);
}

static plait_status adagrad_expand(plait_node *node, plait_value **results) {
    return expand_with(adagrad, node, results);
}

static plait_status adam_expand(plait_node *node, plait_value **results) {
    return expand_with(adam, node, results);
}

static plait_status momentum_expand(plait_node *node, plait_value **results) {
    return expand_with(momentum, node, results);
}

#define OPTIMISER(name, expand_, ...)                                                              \
    PLAIT_OP_WITH_OUTPUTS(name, 5, PLAIT_VARIADIC, PLAIT_VARIADIC,                                 \
                          .domain = "ai.onnx.preview.training", .attrs = PLAIT_ATTRS(__VA_ARGS__), \
                          .shape = optimiser_shape, .expand = (expand_))
#define ADAPTIVE_ATTRS PLAIT_FLOAT("norm_coefficient", 0), PLAIT_FLOAT("epsilon", 1e-6)

const plait_op training_ops[] = {
    OPTIMISER("Adagrad", adagrad_expand, ADAPTIVE_ATTRS, PLAIT_FLOAT("decay_factor", 0)),
    OPTIMISER("Adam", adam_expand, ADAPTIVE_ATTRS, PLAIT_FLOAT("alpha", 0.9),
              PLAIT_FLOAT("beta", 0.999), PLAIT_FLOAT("norm_coefficient_post", 0)),
    OPTIMISER("Momentum", momentum_expand, PLAIT_REQUIRED(FLOAT, "norm_coefficient"),
              PLAIT_REQUIRED(FLOAT, "alpha"), PLAIT_REQUIRED(FLOAT, "beta"),
              PLAIT_REQUIRED(STRING, "mode")),
    {0},
};
