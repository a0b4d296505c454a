/* GroupedMatMul, the product of a mixture of experts. It expands to one MatMul for each group, over
 * the rows that chose it, so a weight is packed once and read at most once a run. */
#include "plugins/ops/shared/gradients.h"
#include "sdk/op/rules.h"

enum { X, WEIGHTS, CHOICES, BIAS };

static plait_status grouped_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[X], *weights = call->inputs[WEIGHTS];
    const plait_type *choices = call->inputs[CHOICES];
    plait_type *out = call->outputs[0];
    bool turned = plait_attr_int(call->node, "transB");
    PLAIT_TRY(plait_share_dtype(call, X, WEIGHTS + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, BIAS, out->dtype ? PLAIT_ONLY(out->dtype) : PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, CHOICES, PLAIT_INDEX_SET));
    for (int32_t i = X; i <= BIAS; i++)
        PLAIT_TRY(plait_need_rank(call, i, 2 + (i == WEIGHTS), 2 + (i == WEIGHTS)));
    if (plait_dim_differs(dim_of(x, 1), dim_of(weights, 1 + turned)))
        return plait_conflict(call, X, WEIGHTS, "differ in the axis that is summed");
    if (plait_dim_differs(dim_of(x, 0), dim_of(choices, 0)))
        return plait_conflict(call, X, CHOICES, "differ in their rows");
    plait_dim columns = dim_of(weights, 2 - turned);
    plait_copy_shape(out, SHAPE(dim_of(x, 0), dim_of(choices, 1), columns));
    return need_shape(call, BIAS, SHAPE(dim_of(weights, 0), columns));
}

static plait_value *times_weight(plait_builder b, plait_value *rows, plait_value *weight) {
    weight = widened(b, weight);
    return MAKE(MatMul, rows,
                plait_attr_int(b.origin, "transB") ? plait_swap_last_axes(b, weight) : weight);
}

/* The result's rows, in the order of the choices, which are a vector. */
static plait_value *by_groups(plait_builder b, plait_value *x, plait_value *choices,
                              int32_t groups) {
    PLAIT_SCOPED_ARENA(arena);
    plait_value **places = PLAIT_NEW(&arena, plait_value *, groups);
    plait_value **products = PLAIT_NEW(&arena, plait_value *, groups);
    plait_value *weights = host->node_input(b.origin, WEIGHTS), *first = INTS(0);
    plait_value *per_row =
        MAKE(Max, size_along(b, host->node_input(b.origin, CHOICES), 1), INTS(1));
    if (!places || !products)
        return NULL;
    for (int32_t g = 0; g < groups; g++) {
        places[g] = MAKE(Squeeze, MAKE(NonZero, MAKE(Equal, choices, INTS(g))), first);
        plait_value *weight = at_index(b, weights, g, 0);
        products[g] = times_weight(b, MAKE(Gather, x, MAKE(Div, places[g], per_row)), weight);
    }
    const plait_attr *down = PLAIT_ATTRS(PLAIT_INT("axis", 0));
    plait_value *order = plait_build(b, "Concat", down, places, groups);
    plait_value *back = MAKE(ScatterElements, choices, order, positions_along(b, choices, 0));
    return MAKE(Gather, plait_build(b, "Concat", down, products, groups), back);
}

/* Where the groups are not counted, or too many, each choice gathers its own weight. */
static plait_status grouped_expand(plait_node *node, plait_value **results) {
    enum { MOST_GROUPS = 1024 };
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = widened(b, host->node_input(node, X)), *y;
    plait_value *weights = host->node_input(node, WEIGHTS), *bias = host->node_input(node, BIAS);
    plait_value *choices = host->node_input(node, CHOICES);
    plait_dim groups = host->value_type(weights)->dims[0];
    if (plait_dim_is_number(groups) && groups > 0 && groups <= MOST_GROUPS) {
        /* Looking a choice up checks its range. */
        plait_value *checked = MAKE(Gather, positions_along(b, weights, 0), choices);
        plait_value *columns = size_along(b, weights, plait_attr_int(node, "transB") ? 1 : 2);
        y = by_groups(b, x, MAKE(Reshape, checked, INTS(-1)), (int32_t)groups);
        y = reshaped(b, y, JOIN(size_along(b, x, 0), size_along(b, choices, 1), columns));
    } else {
        y = times_weight(b, MAKE(Unsqueeze, x, INTS(1, 2)), MAKE(Gather, weights, choices));
        y = MAKE(Squeeze, y, INTS(2));
    }
    return give(b, results, 0, bias ? MAKE(Add, y, widened(b, MAKE(Gather, bias, choices))) : y);
}

const plait_op experts_ops[] = {
    PLAIT_OP("GroupedMatMul", 3, 4, .attrs = PLAIT_ATTRS(PLAIT_INT("transB", 0)),
             .shape = grouped_shape, .reverse = reverse_dtype, .expand = grouped_expand),
    {0},
};
