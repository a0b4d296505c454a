/* Half floats on the CPU, whose tuned kernels are for float32. A node computes in float32 and
 * rounds its result anyway, so these rules only write that down: the node becomes one in float32
 * between Casts, which fold into weights and fuse into tails. No rounding that changes a number is
 * dropped. */
#include "plugins/simplify/rules.h"
#include "sdk/op/compose.h"
#include "sdk/op/nested.h"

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
    /* The gemm pass widens these itself, and leaves their weights as half floats. */
    if (plait_is_op(node, "MatMul") || plait_is_op(node, "Gemm"))
        return false;
    return op->expr ? follows_widened(node) : op->flops || op->reduction;
}

/* Convolutions, pools, reductions and recurrent layers, and the pointwise nodes after them. */
plait_status half_in_float(simplifier *s, plait_node *node) {
    int32_t n_inputs = host->node_input_count(node), n_outputs = host->node_output_count(node);
    if (n_outputs == 0 || !gains_from_float(node) || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value **values = PLAIT_NEW(s->arena, plait_value *, PLAIT_MAX(n_inputs, n_outputs));
    if (!values)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_inputs; i++)
        values[i] = widened(b, host->node_input(node, i));
    const plait_node *wide = plait_build_like(b, node, values, n_inputs);
    if (!wide)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_outputs; i++)
        values[i] = plait_cast_to(b, host->node_output(wide, i), plait_output_type(node, i)->dtype);
    return finish(s, node, values);
}

static bool holds_only(const plait_value *value, plait_dtype half) {
    const plait_node *cast = plait_made_by(value, "Cast");
    if (cast)
        return plait_input_type(cast, 0)->dtype == half;
    double number;
    uint16_t bits;
    if (!plait_constant_scalar(value, &number))
        return false;
    plait_store_double(half, &bits, 0, number);
    return plait_load_double(half, &bits, 0) == number;
}

/* A Relu or a Clip of half floats gives one of them, which a round trip through that dtype keeps.
 */
plait_status idle_rounding(simplifier *s, plait_node *node) {
    plait_value *half = host->node_input(node, 0);
    if (plait_output_type(node, 0)->dtype != PLAIT_F32 || !is_narrowed(half))
        return PLAIT_DECLINED;
    plait_value *wide = host->node_input(host->value_producer(half, NULL), 0);
    const plait_node *clamp = host->value_producer(wide, NULL);
    if (!plait_is_op(clamp, "Relu") && !plait_is_op(clamp, "Clip"))
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < host->node_input_count(clamp); i++)
        if (host->node_input(clamp, i) && !holds_only(host->node_input(clamp, i), dtype_of(half)))
            return PLAIT_DECLINED;
    return bypass(s, node, wide);
}
