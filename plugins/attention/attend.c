/* The two operators of attend.h, and the rewrite that makes the first. */
#include "plugins/attention/attend.h"

#include "sdk/op/compose.h"

/* ---- Shapes */

static plait_dim size_from_end(const plait_type *type, int32_t back) {
    return type->dims[type->rank - back];
}

static plait_status need_product(const plait_shape *call, int32_t left, int32_t right) {
    const plait_type *a = call->inputs[left], *b = call->inputs[right];
    bool fits = a->rank == b->rank && !plait_dim_differs(size_from_end(a, 1), size_from_end(b, 2));
    for (int32_t axis = 0; fits && axis < a->rank - 2; axis++)
        fits = !plait_dim_differs(a->dims[axis], b->dims[axis]);
    return fits ? PLAIT_OK : plait_conflict(call, left, right, "are not stacks that multiply");
}

/* Leaves the rank of `result` unknown until all three are known. */
static plait_status check_operands(const plait_shape *call, plait_type *result) {
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_ONLY(PLAIT_F32)));
    for (int32_t i = QUERIES; i <= VALUES; i++) {
        PLAIT_TRY(plait_need_rank(call, i, 2, PLAIT_MAX_RANK));
        if (call->inputs[i]->rank < 0)
            return PLAIT_OK;
    }
    PLAIT_TRY(need_product(call, QUERIES, KEYS));
    PLAIT_TRY(need_product(call, KEYS, VALUES));
    plait_copy_shape(result, call->inputs[QUERIES]);
    result->dims[result->rank - 1] = size_from_end(call->inputs[KEYS], 1);
    PLAIT_TRY(plait_need_broadcast(call, BIAS, result));
    result->dims[result->rank - 1] = size_from_end(call->inputs[VALUES], 1);
    return PLAIT_OK;
}

static plait_status attend_shape(const plait_shape *call) {
    return check_operands(call, call->outputs[0]);
}

static plait_status gradient_shape(const plait_shape *call) {
    plait_type result = PLAIT_UNKNOWN_TYPE;
    if (!plait_shape_input(call, RESULT_GRADIENT) || call->n_outputs != BIAS)
        return PLAIT_FAIL("it needs the result's gradient, and gives three");
    PLAIT_TRY(check_operands(call, &result));
    if (plait_shapes_differ(call->inputs[RESULT_GRADIENT], &result))
        return plait_conflict(call, RESULT_GRADIENT, QUERIES, "are not a result and its queries");
    for (int32_t i = QUERIES; i <= VALUES; i++) {
        call->outputs[i]->dtype = PLAIT_F32;
        plait_copy_shape(call->outputs[i], call->inputs[i]);
    }
    return PLAIT_OK;
}

static int64_t flops_of(const plait_shape *call, int64_t key_products, int64_t value_products) {
    const plait_type *queries = call->inputs[QUERIES], *values = call->inputs[VALUES];
    return 2 * plait_dim_product(call->graph, queries, 0, queries->rank - 1) *
           size_from_end(values, 2) *
           (key_products * size_from_end(queries, 1) + value_products * size_from_end(values, 1));
}

static int64_t attend_flops(const plait_shape *call) {
    return flops_of(call, 1, 1);
}

static int64_t gradient_flops(const plait_shape *call) {
    return flops_of(call, 3, 2);
}

/* ---- Expansions */

typedef struct weighing {
    plait_value *queries; /* scaled */
    plait_value *softmax, *is_nan, *weights;
} weighing;

static plait_value *scaled(plait_builder b, plait_value *x) {
    double scale = plait_attr_float(b.origin, "scale");
    return scale == 1 ? x : MAKE(Mul, x, plait_build_scalar(b, PLAIT_F32, scale));
}

static plait_value *guarded(plait_builder b, plait_value *is_nan, plait_value *x) {
    return is_nan ? MAKE(Where, is_nan, plait_build_scalar(b, PLAIT_F32, 0), x) : x;
}

static weighing weigh(plait_builder b) {
    weighing w = {scaled(b, host->node_input(b.origin, QUERIES))};
    plait_value *scores = MAKE(MatMul, w.queries, host->node_input(b.origin, KEYS));
    plait_value *bias = host->node_input(b.origin, BIAS);
    w.softmax = MAKE(Softmax, bias ? MAKE(Add, scores, bias) : scores);
    w.is_nan = plait_attr_int(b.origin, "guarded") ? MAKE(IsNaN, w.softmax) : NULL;
    w.weights = guarded(b, w.is_nan, w.softmax);
    return w;
}

static plait_status attend_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    results[0] = MAKE(MatMul, weigh(b).weights, host->node_input(node, VALUES));
    return host->graph_status(b.graph);
}

static plait_status gradient_expand(plait_node *node, plait_value **results) {
    if (plait_input_type(node, QUERIES)->rank < 0)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *dy = host->node_input(node, RESULT_GRADIENT);
    weighing w = weigh(b);
    plait_value *dw = MAKE(MatMul, dy, plait_swap_last_axes(b, host->node_input(node, VALUES)));
    plait_value *ds =
        PLAIT_BUILD(b, "plait.SoftmaxGradient", NULL, guarded(b, w.is_nan, dw), w.weights);
    results[QUERIES] =
        scaled(b, MAKE(MatMul, ds, plait_swap_last_axes(b, host->node_input(node, KEYS))));
    results[KEYS] = MAKE(MatMul, plait_swap_last_axes(b, w.queries), ds);
    results[VALUES] = MAKE(MatMul, plait_swap_last_axes(b, w.weights), dy);
    return host->graph_status(b.graph);
}

/* A bias that is trained needs the scores' whole gradient, which the expansion gives. */
static plait_status attend_gradient(plait_node *node, plait_value *const *output_grads,
                                    const bool *wanted, plait_value **grads) {
    if (host->node_input(node, BIAS) && wanted[BIAS])
        return PLAIT_DECLINED;
    plait_value *inputs[GRADIENT_INPUTS] = {[RESULT_GRADIENT] = output_grads[0]};
    for (int32_t i = QUERIES; i <= BIAS; i++)
        inputs[i] = host->node_input(node, i);
    plait_node *made = plait_build_node(plait_builder_backward(node), "plait.AttendGradient",
                                        host->node_attrs(node), inputs, GRADIENT_INPUTS, BIAS);
    for (int32_t i = QUERIES; made && i <= VALUES; i++)
        grads[i] = host->node_output(made, i);
    return made ? PLAIT_OK : PLAIT_FAILED;
}

#define ATTRS PLAIT_ATTRS(PLAIT_FLOAT("scale", 1), PLAIT_INT("guarded", 0))

const plait_op attend_ops[] = {
    PLAIT_OP("Attend", 3, 4, .domain = "plait", .attrs = ATTRS, .shape = attend_shape,
             .expand = attend_expand, .gradient = attend_gradient, .flops = attend_flops),
    PLAIT_OP_WITH_OUTPUTS("AttendGradient", 3, 5, 3, .domain = "plait", .attrs = ATTRS,
                          .shape = gradient_shape, .expand = gradient_expand,
                          .flops = gradient_flops),
    {0},
};

/* ---- The rewrite */

static bool have_one_batch(const plait_value *x, const plait_value *y) {
    plait_type a = *host->value_type(x), b = *host->value_type(y);
    a.rank -= 2;
    b.rank -= 2;
    return plait_same_shape(&a, &b);
}

/* What a node of the scores' stretch adds to them, or NULL if it does anything else. */
static plait_value *term_of(const match *m, int32_t n) {
    const plait_node *node = m->nodes[n];
    const plait_value *scores =
        n == m->scores.first ? m->scores.start : host->node_output(m->nodes[n - 1], 0);
    if (!plait_is_op(node, "Add") || host->value_use_count(scores) != 1)
        return NULL;
    return host->node_input(node, host->node_input(node, 0) == scores);
}

static bool only_adds(const match *m) {
    for (int32_t n = m->scores.first; n < m->scores.first + m->scores.count; n++)
        if (!term_of(m, n))
            return false;
    return plait_same_shape(host->value_type(m->scores.end), host->value_type(m->product));
}

static bool only_guards(const match *m) {
    const plait_node *where = plait_made_by(m->weights.end, "Where");
    double instead;
    return m->weights.count == 2 && m->keeps_numbers && where &&
           plait_constant_scalar(host->node_input(where, 1), &instead) && instead == 0;
}

static const char *obstacle(const match *m) {
    if (!only_adds(m) || (m->weights.count > 0 && !only_guards(m)))
        return "in training, only a scale and added masks may stand around the softmax";
    if (!have_one_batch(m->queries.operand, m->keys.operand) ||
        !have_one_batch(m->queries.operand, m->values.operand))
        return "in training, the queries, keys and values must have the same batch axes";
    return NULL;
}

static plait_status drop_scale(const source *s) {
    return s->scaling ? plait_replace_node(s->scaling, &s->unscaled) : PLAIT_OK;
}

plait_status rewrite_as_attend(const match *m) {
    plait_node *first = m->nodes[0], *second = host->value_producer(m->mixed, NULL);
    const char *reason = obstacle(m);
    if (reason)
        host->explain(first, reason);
    if (reason || !host->may_rewrite(first, "attend"))
        return PLAIT_DECLINED;
    PLAIT_TRY(drop_scale(&m->queries));
    PLAIT_TRY(drop_scale(&m->keys));
    plait_builder b = plait_builder_at(second);
    plait_value *bias = NULL;
    for (int32_t n = m->scores.first; n < m->scores.first + m->scores.count; n++)
        bias = bias ? MAKE(Add, bias, term_of(m, n)) : term_of(m, n);
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_FLOAT("scale", m->queries.scale * m->keys.scale * m->scale),
                    PLAIT_INT("guarded", m->weights.count > 0));
    plait_value *y = PLAIT_BUILD(b, "plait.Attend", attrs, host->node_input(first, 0),
                                 host->node_input(first, 1), host->node_input(second, 1), bias);
    return plait_replace_node(second, &y);
}
