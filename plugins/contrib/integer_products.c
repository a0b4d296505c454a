/* The operators that join a MatMulInteger with its neighbours. Each expands into those again, and
 * the quant plugin puts them back together. */
#include "plugins/contrib/attend.h"
#include "sdk/op/levels.h"

typedef struct {
    plait_value *levels, *scale, *zero_point;
} quantised;

static quantised operands_at(plait_builder b, int32_t levels, int32_t scale, int32_t zero_point) {
    return (quantised){operand(b, levels), operand(b, scale), operand(b, zero_point)};
}

/* Whatever rank it is given in, a single scale must add no axis to the result. */
static plait_value *scale_of(plait_builder b, plait_value *scale) {
    bool has_axes = rank_of(scale) > 0 && plait_is_single(host->value_type(scale));
    return plait_cast_to(b, has_axes ? MAKE(Squeeze, scale) : scale, PLAIT_F32);
}

static plait_value *sums_of(plait_builder b, quantised left, quantised right) {
    plait_value *inputs[] = {left.levels, right.levels, left.zero_point, right.zero_point};
    return plait_build(b, "MatMulInteger", NULL, inputs, PLAIT_COUNT(inputs));
}

static plait_value *product_of(plait_builder b, quantised left, quantised right,
                               plait_value *bias) {
    plait_value *scale = MAKE(Mul, scale_of(b, left.scale), scale_of(b, right.scale));
    return plus(b, MAKE(Mul, plait_cast_to(b, sums_of(b, left, right), PLAIT_F32), scale), bias);
}

/* The inputs from `first` up to, but without, `end` are floats that broadcast to the result. */
static plait_status need_factors(const plait_shape *call, int32_t first, int32_t end) {
    for (int32_t i = first; i < end; i++) {
        PLAIT_TRY(plait_need_dtype(call, i, PLAIT_FLOAT_SET));
        PLAIT_TRY(plait_need_broadcast(call, i, call->outputs[0]));
    }
    return PLAIT_OK;
}

/* ---- DynamicQuantizeMatMul: A, B, B's scale and zero point, and a bias */

static plait_status dynamic_shape(const plait_shape *call) {
    plait_type levels = *call->inputs[0];
    levels.dtype = PLAIT_U8;
    PLAIT_TRY(shape_as(call, "MatMulInteger", (const plait_type *[]){&levels, call->inputs[1]}, 2));
    PLAIT_TRY(plait_share_dtype(call, 0, 1, PLAIT_ONLY(PLAIT_F32)));
    PLAIT_TRY(need_factors(call, 2, 3));
    return need_factors(call, 4, 5);
}

static plait_status dynamic_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    const plait_node *dynamic =
        plait_build_node(b, "DynamicQuantizeLinear", NULL, &(plait_value *){operand(b, 0)}, 1, 3);
    if (!dynamic)
        return PLAIT_FAILED;
    quantised left = {host->node_output(dynamic, 0), host->node_output(dynamic, 1),
                      host->node_output(dynamic, 2)};
    return give(b, results, 0, product_of(b, left, operands_at(b, 1, 2, 3), operand(b, 4)));
}

/* ---- MatMulIntegerToFloat: A and B, their scales, their zero points, and a bias */

static plait_status to_float_shape(const plait_shape *call) {
    PLAIT_TRY(shape_as(call, "MatMulInteger", call->inputs, 2));
    PLAIT_TRY(plait_share_dtype(call, 2, 4, PLAIT_FLOAT_SET));
    call->outputs[0]->dtype = call->inputs[2]->dtype;
    PLAIT_TRY(need_factors(call, 2, 4));
    return need_factors(call, 6, 7);
}

static plait_status to_float_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    return give(b, results, 0,
                product_of(b, operands_at(b, 0, 2, 4), operands_at(b, 1, 3, 5), operand(b, 6)));
}

/* ---- QGemm */

enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, C, Y_SCALE, Y_ZERO };

static plait_status gemm_shape(const plait_shape *call) {
    plait_type matrices[] = {*call->inputs[A], *call->inputs[B]};
    for (int32_t i = 0; i < 2; i++) {
        PLAIT_TRY(plait_need_rank(call, i ? B : A, 2, 2));
        learn_rank(&matrices[i], 2);
        if (plait_attr_int(call->node, i ? "transB" : "transA"))
            matrices[i] = permuted(&matrices[i], (int64_t[]){1, 0});
    }
    PLAIT_TRY(
        shape_as(call, "MatMulInteger", (const plait_type *[]){&matrices[0], &matrices[1]}, 2));
    PLAIT_TRY(plait_need_scalar(call, A_SCALE));
    PLAIT_TRY(plait_need_scalar(call, Y_SCALE));
    PLAIT_TRY(need_factors(call, B_SCALE, B_SCALE + 1));
    PLAIT_TRY(plait_need_dtype(call, C, PLAIT_ONLY(PLAIT_I32)));
    PLAIT_TRY(plait_need_broadcast(call, C, call->outputs[0]));
    PLAIT_TRY(plait_need_dtype(call, Y_ZERO, PLAIT_BYTE_SET));
    if (!plait_shape_input(call, Y_SCALE) != !plait_shape_input(call, Y_ZERO))
        return PLAIT_FAIL("y_scale goes with y_zero_point");
    call->outputs[0]->dtype =
        plait_shape_input(call, Y_ZERO) ? call->inputs[Y_ZERO]->dtype : PLAIT_F32;
    return PLAIT_OK;
}

static plait_status gemm_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    quantised left = operands_at(b, A, A_SCALE, A_ZERO), right = operands_at(b, B, B_SCALE, B_ZERO);
    if (plait_attr_int(node, "transA"))
        left.levels = MAKE(Transpose, left.levels);
    if (plait_attr_int(node, "transB"))
        right.levels = MAKE(Transpose, right.levels);
    plait_value *sums = sums_of(b, left, right);
    sums = plait_cast_to(b, operand(b, C) ? MAKE(Add, sums, operand(b, C)) : sums, PLAIT_F32);
    plait_value *scale = number_like(b, sums, plait_attr_float(node, "alpha"));
    scale = MAKE(Mul, MAKE(Mul, scale, scale_of(b, left.scale)), scale_of(b, right.scale));
    if (!operand(b, Y_SCALE))
        return give(b, results, 0, MAKE(Mul, sums, scale));
    scale = MAKE(Div, scale, scale_of(b, operand(b, Y_SCALE)));
    return give(
        b, results, 0,
        MAKE(QuantizeLinear, MAKE(Mul, sums, scale), number_like(b, sums, 1), operand(b, Y_ZERO)));
}

/* ---- QAttention: an integer projection, and then MultiHeadAttention */

enum { INPUT, WEIGHTS, BIAS, INPUT_SCALE, WEIGHT_SCALE, MASK, INPUT_ZERO, WEIGHT_ZERO, PAST };

static plait_status attention_shape(const plait_shape *call) {
    if (plait_attr_int(call->node, "do_rotary") ||
        plait_attr_int(call->node, "past_present_share_buffer"))
        return PLAIT_FAIL("do_rotary and past_present_share_buffer are not supported");
    plait_type floats[] = {*call->inputs[INPUT], *call->inputs[WEIGHTS]};
    for (int32_t i = INPUT; i <= WEIGHTS; i++) {
        PLAIT_TRY(plait_need_dtype(call, i, PLAIT_BYTE_SET));
        floats[i].dtype = call->inputs[BIAS]->dtype;
    }
    PLAIT_TRY(plait_need_scalar(call, INPUT_SCALE));
    PLAIT_TRY(plait_need_rank(call, WEIGHT_SCALE, 0, 1));
    const plait_type *inputs[] = {&floats[INPUT], &floats[WEIGHTS], call->inputs[BIAS],
                                  plait_shape_input(call, MASK), plait_shape_input(call, PAST)};
    return shape_as(call, "com.microsoft.Attention", inputs, PLAIT_COUNT(inputs));
}

static plait_status attention_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *all =
        product_of(b, operands_at(b, INPUT, INPUT_SCALE, INPUT_ZERO),
                   operands_at(b, WEIGHTS, WEIGHT_SCALE, WEIGHT_ZERO), operand(b, BIAS));
    const plait_node *split = plait_build_node(
        b, "Split", PLAIT_ATTRS(PLAIT_INT("axis", 2), PLAIT_INT("num_outputs", 3)), &all, 1, 3);
    /* The queries, keys and values; biases, mask and score bias; past keys and values. */
    plait_value *inputs[8] = {[4] = operand(b, MASK)};
    for (int32_t i = 0; split && i < 3; i++)
        inputs[i] = host->node_output(split, i);
    for (int32_t i = 0; operand(b, PAST) && i < 2; i++)
        inputs[6 + i] = widened(b, at_index(b, operand(b, PAST), i, 0));
    const plait_attr *attrs = PLAIT_ATTRS(
        *plait_attr_of(node, "num_heads"), *plait_attr_of(node, "scale"),
        *plait_attr_of(node, "mask_filter_value"), *plait_attr_of(node, "unidirectional"));
    const plait_node *heads = plait_build_node(b, "com.microsoft.MultiHeadAttention", attrs, inputs,
                                               PLAIT_COUNT(inputs), 3);
    if (!heads)
        return PLAIT_FAILED;
    if (is_wanted(b, 1))
        PLAIT_TRY(give(b, results, 1,
                       JOIN(MAKE(Unsqueeze, host->node_output(heads, 1), INTS(0)),
                            MAKE(Unsqueeze, host->node_output(heads, 2), INTS(0)))));
    return give(b, results, 0, host->node_output(heads, 0));
}

const plait_op integer_products_ops[] = {
    CONTRIB_OP("DynamicQuantizeMatMul", 3, 5, .shape = dynamic_shape, .expand = dynamic_expand),
    CONTRIB_OP("MatMulIntegerToFloat", 4, 7, .shape = to_float_shape, .expand = to_float_expand),
    CONTRIB_OP("QGemm", 6, 9,
               .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1), PLAIT_INT("transA", 0),
                                    PLAIT_INT("transB", 0)),
               .shape = gemm_shape, .expand = gemm_expand),
    CONTRIB_OP_WITH_OUTPUTS(
        "QAttention", 5, 9, 2,
        .attrs = PLAIT_ATTRS(HEAD_ATTRS, PLAIT_FLOAT("mask_filter_value", -10000),
                             PLAIT_INT("unidirectional", 0), PLAIT_INT("do_rotary", 0),
                             PLAIT_INT("past_present_share_buffer", 0)),
        .shape = attention_shape, .expand = attention_expand),
    {0},
};
