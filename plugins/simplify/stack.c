/* The gradient of a weight that each step of a recurrent network uses is a long sum, whose terms
 * each fold a few rows. With all the rows stacked, it is one deep product or one reduction. */
#include "plugins/simplify/rules.h"

/* A deeper term is efficient as it is, and stacking would only keep its rows in memory. */
enum { FEWEST_TERMS = 4, MOST_ROWS = 128 };

typedef PLAIT_ARRAY(plait_node *) node_list;

static bool is_sum(const plait_node *node) {
    return plait_is_op(node, "Add") && host->node_phase(node) == PLAIT_BACKWARD;
}

/* The node that computes the value, if that is read once. */
static plait_node *own_producer(const plait_value *value) {
    return plait_only_user(value) && host->value_use_count(value) == 1 ? producer_of(value) : NULL;
}

/* How many of its inputs the node folds along their rows: 0 unless it is a fit term. */
static int32_t folded_inputs(const simplifier *s, const plait_node *node) {
    int64_t axis;
    bool is_product = plait_is_op(node, "Gemm") && host->node_input_count(node) == 2 &&
                      plait_attr_int(node, "transA") && !plait_attr_int(node, "transB");
    bool is_row_sum = plait_is_op(node, "ReduceSum") &&
                      plait_constant_ints(host->node_input(node, 1), &axis, 1) == 1 && axis == 0;
    if (!is_product && !is_row_sum)
        return 0;
    const plait_type *type = plait_input_type(node, 0);
    if (type->rank != 2 || (type->dtype != PLAIT_F32 && type->dtype != PLAIT_F64) ||
        (is_product && !plait_dim_same(type->dims[0], plait_input_type(node, 1)->dims[0])))
        return 0;
    plait_dim rows = host->dim_hint(s->graph, type->dims[0]);
    return plait_dim_is_number(rows) && rows <= MOST_ROWS ? 1 + is_product : 0;
}

/* The node behind a term, past a Reshape of its result. */
static plait_node *term_of(const plait_value *value) {
    plait_node *node = own_producer(value);
    return plait_is_op(node, "Reshape") ? own_producer(host->node_input(node, 0)) : node;
}

static bool are_alike(const plait_node *a, const plait_node *b) {
    return host->node_op(a) == host->node_op(b) && plait_same_attrs(a, b) &&
           plait_same_shape(plait_output_type(a, 0), plait_output_type(b, 0));
}

/* Lists the terms of a chain of sums from the last to the first, which is the order of the forward
 * steps. Declines unless all are alike. */
static plait_status list_terms(simplifier *s, const plait_node *sum, node_list *terms) {
    const plait_type *type = plait_output_type(sum, 0);
    for (const plait_value *rest = host->node_output(sum, 0); rest;) {
        const plait_value *value = sum ? host->node_input(sum, 1) : rest;
        plait_node *term = term_of(value);
        if (!term || !folded_inputs(s, term) || !plait_same_shape(host->value_type(value), type) ||
            (terms->count > 0 && !are_alike(term, terms->at[0])))
            return PLAIT_DECLINED;
        PLAIT_TRY(PLAIT_PUSH(s->arena, *terms, term));
        rest = sum ? host->node_input(sum, 0) : NULL;
        sum = is_sum(own_producer(rest)) ? own_producer(rest) : NULL;
    }
    return terms->count >= FEWEST_TERMS ? PLAIT_OK : PLAIT_DECLINED;
}

/* Sums may be reordered: those of like products or row sums are one of the stacked rows. */
plait_status stacked_terms(simplifier *s, plait_node *node) {
    node_list terms = {0};
    if (!is_sum(node) || is_sum(plait_only_user(host->node_output(node, 0))))
        return PLAIT_DECLINED;
    PLAIT_TRY(list_terms(s, node, &terms));
    plait_node *first = terms.at[0];
    plait_value **rows = PLAIT_NEW(s->arena, plait_value *, terms.count);
    if (!rows)
        return PLAIT_FAILED;
    if (!may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *inputs[] = {NULL, host->node_input(first, 1)};
    for (int32_t k = 0; k < folded_inputs(s, first); k++) {
        for (int32_t i = 0; i < terms.count; i++)
            rows[i] = host->node_input(terms.at[i], k);
        inputs[k] = plait_build(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 0)), rows, terms.count);
    }
    plait_value *total =
        plait_build(b, host->node_op(first)->name, host->node_attrs(first), inputs, 2);
    const plait_node *reshape = plait_made_by(host->node_input(node, 1), "Reshape");
    if (reshape)
        total = PLAIT_BUILD(b, "Reshape", host->node_attrs(reshape), total,
                            host->node_input(reshape, 1));
    return finish(s, node, &total);
}

/* What a piece is without its leading axis of size 1, if that has only just been added. */
static plait_value *before_unsqueezing(const plait_value *piece) {
    const plait_node *node = producer_of(piece);
    if (!node || !(host->node_op(node)->flags & PLAIT_OP_RESHAPES))
        return NULL;
    plait_type inner = *host->value_type(piece);
    if (inner.rank < 2 || inner.dims[0] != 1)
        return NULL;
    for (int32_t axis = 1; axis < inner.rank; axis++)
        inner.dims[axis - 1] = inner.dims[axis];
    inner.rank--;
    return plait_same_shape(plait_input_type(node, 0), &inner) ? host->node_input(node, 0) : NULL;
}

/* Stacking along a new first axis is joining along the old one, and a Reshape. In a backward pass
 * that Concat is often there already, from the rule above. */
plait_status stack_as_rows(simplifier *s, plait_node *node) {
    int32_t count = host->node_input_count(node);
    if (host->node_phase(node) != PLAIT_BACKWARD || plait_attr_int(node, "axis") != 0 ||
        count < FEWEST_TERMS || !before_unsqueezing(host->node_input(node, 0)))
        return PLAIT_DECLINED;
    plait_value **rows = PLAIT_NEW(s->arena, plait_value *, count);
    if (!rows)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < count; i++)
        if (!plait_same_shape(plait_input_type(node, i), plait_input_type(node, 0)) ||
            !(rows[i] = before_unsqueezing(host->node_input(node, i))))
            return PLAIT_DECLINED;
    reshape_target target;
    if (!find_target(&PLAIT_UNKNOWN_TYPE, plait_output_type(node, 0), &target) ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *joined = plait_build(b, "Concat", host->node_attrs(node), rows, count);
    return finish(s, node, &(plait_value *){build_reshape(b, joined, &target)});
}
