#include "plugins/gemm/product.h"

#include "sdk/loop/epilogue.h"

static bool is_dense_f32(const plait_value *value) {
    return plait_is_dense_float(host->value_type(value));
}

bool product_of(const plait_node *node, product *found) {
    bool is_gemm = plait_is_op(node, "Gemm");
    if (!is_gemm && !plait_is_op(node, "MatMul"))
        return false;
    product p = {.a = host->node_input(node, 0),
                 .b = host->node_input(node, 1),
                 .c = host->node_input(node, 2),
                 .result = host->node_output(node, 0),
                 .transposes_a = plait_attr_int(node, "transA") != 0,
                 .transposes_b = plait_attr_int(node, "transB") != 0,
                 .alpha = is_gemm ? (float)plait_attr_float(node, "alpha") : 1,
                 .beta = is_gemm ? (float)plait_attr_float(node, "beta") : 1};
    if (p.beta == 0) /* as in BLAS, C is not even read for its NaNs */
        p.c = NULL;
    if (!is_dense_f32(p.a) || !is_dense_f32(p.b) || !is_dense_f32(p.result) ||
        (p.c && !is_dense_f32(p.c)) || host->value_type(p.result)->device > PLAIT_CPU)
        return false;
    /* A matrix times a vector is that vector, as a row, times the transposed matrix. */
    if (host->value_type(p.b)->rank == 1) {
        p.b = p.a;
        p.a = host->node_input(node, 1);
        p.transposes_b = true;
    }
    *found = p;
    return host->value_type(p.b)->rank >= 2;
}

plait_node *widening_of(const plait_value *value) {
    plait_node *cast = plait_made_by(value, "Cast");
    return cast && plait_is_half(plait_input_type(cast, 0)->dtype) ? cast : NULL;
}

static bool keeps_columns(const plait_type *from, const plait_type *to) {
    return from->rank > 0 && to->rank > 0 &&
           plait_dim_same(from->dims[from->rank - 1], to->dims[to->rank - 1]);
}

/* Whether the operand has one row for all of the result's, or one for each. Either way, its rows
 * can be matched with the product's without knowing the result's shape. */
static bool has_plain_rows(const plait_type *operand, const plait_type *result) {
    bool one = true;
    bool each = operand->rank == result->rank;
    for (int32_t axis = 0; axis < operand->rank - 1; axis++) {
        one = one && operand->dims[axis] == 1;
        each = each && plait_dim_same(operand->dims[axis], result->dims[axis]);
    }
    return operand->rank >= 0 && (one || each);
}

bool extends_tail(const product *head, const plait_node *node, const plait_value *value) {
    const plait_type *type = host->value_type(value);
    if (host->node_op(node)->flags & PLAIT_OP_RESHAPES)
        return host->node_input(node, 0) == value && host->node_output_count(node) == 1 &&
               keeps_columns(type, plait_output_type(node, 0));
    if (!plait_epilogue_takes(node, value))
        return false;
    if (plait_same_shape(type, host->value_type(head->result)))
        return true;
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (host->node_input(node, i) && !has_plain_rows(plait_input_type(node, i), type))
            return false;
    return true;
}
