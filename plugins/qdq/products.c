/* Rules for MatMul and Gemm. */
#include "plugins/qdq/rules.h"
#include "sdk/op/rules.h"

bool is_transposed(const plait_node *node, int32_t operand) {
    return plait_attr_int(node, operand ? "transB" : "transA");
}

plait_value *with_addend(plait_builder b, plait_value *product) {
    plait_value *addend = host->node_input(b.origin, 2);
    double beta = plait_attr_float(b.origin, "beta");
    if (!addend || beta == 0)
        return product;
    return MAKE(Add, product, beta == 1 ? addend : MAKE(Mul, addend, number_like(b, addend, beta)));
}

plait_value *with_alpha(plait_builder b, plait_value *x) {
    double alpha = plait_is_op(b.origin, "Gemm") ? plait_attr_float(b.origin, "alpha") : 1;
    return alpha == 1 ? x : MAKE(Mul, x, number_like(b, x, alpha));
}

/* Why a product of these two is not one of integers, or NULL. */
static const char *obstacle(const plait_node *node, const quantised *q) {
    int32_t rank = rank_of(q[1].levels);
    int32_t columns = rank - 1 - is_transposed(node, 1);
    if (!plait_is_byte(dtype_of(q[0].levels)) || !plait_is_byte(dtype_of(q[1].levels)) ||
        plait_output_type(node, 0)->dtype != PLAIT_F32)
        return "an integer product needs 8-bit integers, dequantised to float32";
    if (rank < 2 || q[0].axis != PER_TENSOR || q[1].block ||
        (q[1].axis != PER_TENSOR && q[1].axis != columns))
        return "an integer product needs one scale for A, and one for B or each of its columns";
    plait_dim depth = dim_of(host->value_type(q[1].levels), is_transposed(node, 1) ? -1 : -2);
    if (!plait_dim_is_number(depth) || depth > MOST_DEPTH)
        return "an integer product of this depth might overflow";
    return NULL;
}

/* The scales come out of the sum, which is then exact. */
plait_status integer_product(site s) {
    quantised q[2];
    if (!is_dequantised(host->node_input(s.node, 0), &q[0]) ||
        !is_dequantised(host->node_input(s.node, 1), &q[1]))
        return PLAIT_DECLINED;
    const char *reason = obstacle(s.node, q);
    if (reason)
        host->explain(s.node, reason);
    if (reason || !may_rewrite(s))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(s.node);
    plait_value *inputs[4], *scales[2];
    for (int32_t i = 0; i < 2; i++) {
        inputs[i] = is_transposed(s.node, i) ? MAKE(Transpose, q[i].levels) : q[i].levels;
        inputs[2 + i] = as_parameter(b, q[i].zero_point);
        scales[i] = plait_cast_to(b, as_parameter(b, q[i].scale), PLAIT_F32);
    }
    plait_value *sums =
        plait_cast_to(b, plait_build(b, "MatMulInteger", NULL, inputs, 4), PLAIT_F32);
    plait_value *product = MAKE(Mul, sums, with_alpha(b, MAKE(Mul, scales[0], scales[1])));
    return plait_replace_node(s.node, &(plait_value *){with_addend(b, product)});
}
