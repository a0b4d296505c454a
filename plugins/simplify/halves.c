/* Half floats on the CPU, whose tuned kernels are for float32. A node computes in float32 and
 * rounds its result anyway, so these rules only write that down: the node becomes one in float32
 * between Casts, which fold into weights and fuse into tails. No rounding is dropped. */
#include "plugins/simplify/rules.h"
#include "sdk/op/compose.h"

static bool is_narrowed(const plait_value *value) {
    const plait_node *cast = value ? plait_made_by(value, "Cast") : NULL;
    return cast && plait_is_half(dtype_of(value)) && plait_input_type(cast, 0)->dtype == PLAIT_F32;
}

/* A pointwise node follows one that is widened, so that all readers of a value share its float32
 * form, and a tail can end there. */
static bool follows_widened(const plait_node *node) {
    bool follows = false;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (input && dtype_of(input) != PLAIT_BOOL &&
            dtype_of(input) != plait_output_type(node, 0)->dtype)
            return false;
        follows |= is_narrowed(input);
    }
    return follows && !plait_is_op(node, "Cast");
}

static bool gains_from_float(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    if (!plait_is_half(plait_output_type(node, 0)->dtype) || !knows_inputs(node))
        return false;
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (plait_input_type(node, i) && plait_input_type(node, i)->storage == PLAIT_CSR)
            return false;
    return op->expr ? follows_widened(node) : op->flops || op->reduction;
}

/* Products, convolutions, pools and reductions, and the pointwise nodes after them. */
plait_status half_in_float(simplifier *s, plait_node *node) {
    int32_t n_inputs = host->node_input_count(node), n_outputs = host->node_output_count(node);
    if (n_outputs == 0 || !gains_from_float(node) || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value **values = PLAIT_NEW(s->arena, plait_value *, PLAIT_MAX(n_inputs, n_outputs));
    const plait_op *op = host->node_op(node);
    const char *name =
        op->domain ? plait_format(s->arena, "%s.%s", op->domain, op->name) : op->name;
    if (!values || !name)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_inputs; i++)
        values[i] = widened(b, host->node_input(node, i));
    const plait_node *wide =
        plait_build_node(b, name, host->node_attrs(node), values, n_inputs, n_outputs);
    if (!wide)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_outputs; i++)
        values[i] = cast_to(b, host->node_output(wide, i), plait_output_type(node, i)->dtype);
    return finish(s, node, values);
}

/* A Cast to float32 goes before the views that lead from a narrowing one, and joins that in a tail.
 */
plait_status widen_before_view(simplifier *s, plait_node *node) {
    enum { MOST_VIEWS = 4 };
    const plait_node *views[MOST_VIEWS];
    int32_t n_views = 0;
    plait_value *x = host->node_input(node, 0);
    if (plait_output_type(node, 0)->dtype != PLAIT_F32 || !plait_is_half(dtype_of(x)))
        return PLAIT_DECLINED;
    for (; !is_narrowed(x); x = host->node_input(views[n_views++], 0)) {
        const plait_node *view = host->value_producer(x, NULL);
        if (n_views == MOST_VIEWS || !view || !host->node_op(view)->view ||
            host->node_op(view)->domain || host->node_output_count(view) != 1 ||
            host->node_phase(view) != host->node_phase(node))
            return PLAIT_DECLINED;
        views[n_views] = view;
    }
    if (n_views == 0 || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    for (x = widened(b, x); n_views-- > 0;) {
        const plait_node *view = views[n_views];
        int32_t count = host->node_input_count(view);
        plait_value **inputs = PLAIT_NEW(s->arena, plait_value *, count);
        if (!inputs)
            return PLAIT_FAILED;
        for (int32_t i = 0; i < count; i++)
            inputs[i] = i == 0 ? x : host->node_input(view, i);
        x = plait_build(b, host->node_op(view)->name, host->node_attrs(view), inputs, count);
    }
    return finish(s, node, &x);
}
