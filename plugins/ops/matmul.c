/* MatMul and Gemm. */
#include <math.h>

#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/product.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

static int64_t product_flops(const plait_shape *call, int32_t inner_axis) {
    const plait_type *out = call->outputs[0];
    plait_graph *graph = call->graph;
    return DIM(MUL, plait_dim_product(graph, out, 0, out->rank),
               2 * dim_of(call->inputs[0], inner_axis));
}

/* ---- MatMul */

static int32_t inner_axis_of_b(const plait_type *b) {
    return PLAIT_MAX(b->rank - 2, 0);
}

static plait_status matmul_shape(const plait_shape *call) {
    const plait_type *a = call->inputs[0], *b = call->inputs[1];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_share_dtype(call, 0, 2, PLAIT_NUMBER_SET));
    PLAIT_TRY(plait_need_rank(call, 0, 1, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_rank(call, 1, 1, PLAIT_MAX_RANK));
    if (a->rank < 0 || b->rank < 0)
        return PLAIT_OK;
    if (plait_dim_differs(dim_of(a, -1), dim_of(b, inner_axis_of_b(b))))
        return plait_conflict(call, 0, 1, "differ in their inner size");
    plait_type stack = *b;
    stack.rank = PLAIT_MAX(b->rank - 2, 0);
    plait_copy_shape(out, a);
    out->rank = PLAIT_MAX(a->rank - 2, 0);
    if (!plait_broadcast_shapes(call->graph, out, &stack))
        return plait_conflict(call, 0, 1, "are stacks that do not broadcast");
    if (a->rank > 1)
        out->dims[out->rank++] = dim_of(a, -2);
    if (b->rank > 1)
        out->dims[out->rank++] = dim_of(b, -1);
    return PLAIT_OK;
}

static void matmul_reverse(const plait_reverse *call) {
    plait_type *a = call->inputs[0], *b = call->inputs[1];
    const plait_type *out = call->outputs[0];
    reverse_dtypes(call);
    if (a->rank < 1 || b->rank < 1)
        return;
    learn_dim(a, a->rank - 1, dim_of(b, inner_axis_of_b(b)));
    learn_dim(b, inner_axis_of_b(b), dim_of(a, -1));
    if (a->rank > 1 && b->rank > 1) {
        learn_dim(a, a->rank - 2, dim_of(out, -2));
        learn_dim(b, b->rank - 1, dim_of(out, -1));
    }
}

/* A row-major operand as a matrix stack with the given sizes. */
static plait_tensor as_stack(const plait_tensor *t, plait_tensor shape, int64_t rows,
                             int64_t columns) {
    plait_tensor own = *t;
    own.rank = PLAIT_MAX(t->rank, 2);
    own.dims[own.rank - 2] = shape.dims[shape.rank - 2] = rows;
    own.dims[own.rank - 1] = shape.dims[shape.rank - 1] = columns;
    plait_set_order(&own, PLAIT_ROW_MAJOR);
    return plait_broadcast(&own, shape.rank, shape.dims);
}

static plait_status matmul_run(const plait_run *run) {
    plait_tensor a = *run->inputs[0], y = *run->outputs[0];
    const plait_tensor *b = run->inputs[1];
    int64_t rows = a.rank > 1 ? a.dims[a.rank - 2] : 1, inner = a.dims[a.rank - 1];
    int64_t columns = b->rank > 1 ? b->dims[b->rank - 1] : 1;
    y.rank += (a.rank == 1) + (b->rank == 1);
    if (b->rank <= 2) { /* the whole stack meets one matrix, so it is one tall matrix */
        rows = plait_tensor_span(&a, 0, a.rank - 1);
        a.rank = y.rank = 2;
    }
    return multiply(run, &(product){.a = as_stack(&a, y, rows, inner),
                                    .b = as_stack(b, y, inner, columns),
                                    .y = as_stack(&y, y, rows, columns),
                                    .alpha = 1});
}

static int64_t matmul_flops(const plait_shape *call) {
    return product_flops(call, -1);
}

/* Whether its columns, and not its rows, are likely to lie whole in memory. */
static bool is_swapped(const plait_value *x) {
    const plait_node *transpose = plait_made_by(x, "Transpose");
    if (!transpose)
        return false;
    int32_t rank = rank_of(x);
    plait_ints perm = plait_attr_ints(transpose, "perm");
    return perm.count == rank ? plait_axis(perm.at[rank - 2], rank) == rank - 1 : rank == 2;
}

static bool is_one_matrix(const plait_value *x) {
    for (int32_t axis = 0; axis < rank_of(x) - 2; axis++)
        if (host->value_type(x)->dims[axis] != 1)
            return false;
    return true;
}

static plait_value *all_rows(plait_builder b, plait_value *x) {
    return rank_of(x) > 2 ? PLAIT_BUILD(b, "Flatten", PLAIT_ATTRS(PLAIT_INT("axis", -1)), x) : x;
}

/* The transpose of u, times v. With `sums`, the stack is summed too, within one deep product. */
static plait_value *over_rows(plait_builder b, plait_value *u, plait_value *v, bool sums) {
    if (!sums)
        return MAKE(MatMul, plait_swap_last_axes(b, u), v);
    return PLAIT_BUILD(b, "Gemm", PLAIT_ATTRS(PLAIT_INT("transA", 1)), all_rows(b, u),
                       all_rows(b, v));
}

/* A factor's gradient is the transpose of u, times v. It is computed in the factor's own layout. */
static plait_value *factor_gradient(plait_builder b, plait_value *factor, plait_value *u,
                                    plait_value *v) {
    bool sums = is_one_matrix(factor);
    plait_value *all = is_swapped(factor) ? plait_swap_last_axes(b, over_rows(b, v, u, sums))
                                          : over_rows(b, u, v, sums);
    return sums ? all : plait_sum_to(b, all, factor);
}

static plait_status matmul_gradient(plait_node *node, plait_value *const *output_grads,
                                    const bool *wanted, plait_value **grads) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_backward(node);
    plait_value *left = host->node_input(node, 0), *right = host->node_input(node, 1);
    plait_value *dy = output_grads[0];
    if (rank_of(right) == 1) {
        right = with_trailing_axes(b, right, 1);
        dy = with_trailing_axes(b, dy, 1);
    }
    if (rank_of(left) == 1) {
        left = MAKE(Unsqueeze, left, INTS(0));
        dy = MAKE(Unsqueeze, dy, INTS(-2));
    }
    if (wanted[0] && is_one_matrix(left) && !is_one_matrix(right))
        grads[0] =
            factor_gradient(b, left, plait_swap_last_axes(b, dy), plait_swap_last_axes(b, right));
    else if (wanted[0])
        grads[0] = plait_sum_to(b, MAKE(MatMul, dy, plait_swap_last_axes(b, right)), left);
    if (wanted[1])
        grads[1] = factor_gradient(b, right, left, dy);
    for (int32_t i = 0; i < 2; i++)
        if (grads[i] && rank_of(grads[i]) != plait_input_type(node, i)->rank)
            grads[i] = plait_reshape_like(b, grads[i], host->node_input(node, i));
    return host->graph_status(b.graph);
}

/* ---- Gemm */

static int32_t inner_axis(const plait_node *node, int32_t input) {
    return input == 0 ? !plait_attr_int(node, "transA") : !!plait_attr_int(node, "transB");
}

/* Opset 29 lets A have any rank. Here Gemm keeps to matrices, and the rest is a MatMul. */
static plait_status stacked_gemm(draft *d, plait_value **results) {
    plait_builder b = d->builder;
    plait_value *x = widened(b, d->inputs[0]), *w = widened(b, d->inputs[1]);
    if (draft_take(d, "transA", PLAIT_ATTR_INT).i && rank_of(x) > 1)
        x = plait_swap_last_axes(b, x);
    if (draft_take(d, "transB", PLAIT_ATTR_INT).i)
        w = plait_swap_last_axes(b, w);
    plait_value *terms[] = {MAKE(MatMul, x, w), widened(b, d->inputs[2])};
    for (int32_t i = 0; i < 2; i++) {
        plait_attr factor = draft_take(d, i ? "beta" : "alpha", PLAIT_ATTR_FLOAT);
        if (!terms[i] || !factor.size || factor.f == 1)
            continue;
        if (plait_is_integer(dtype_of(x)) && factor.f != trunc(factor.f))
            return PLAIT_FAIL("a fractional %s on integers needs A to be a matrix", factor.name);
        terms[i] = MAKE(Mul, terms[i], number_like(b, x, factor.f));
    }
    plait_value *sum = terms[1] ? MAKE(Add, terms[0], terms[1]) : terms[0];
    results[0] = plait_cast_to(b, sum, dtype_of(d->inputs[0]));
    return host->graph_status(b.graph);
}

static plait_status gemm_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                 plait_value **results) {
    draft d;
    PLAIT_TRY(draft_start(&d, graph, old));
    if (opset < 7)
        draft_take(&d, "broadcast", PLAIT_ATTR_INT);
    const plait_attr *beta = plait_attr_find(old->attrs, "beta");
    if (beta && beta->f == 0 && old->n_inputs == 3) {
        d.inputs[2] = NULL;
        d.spec.n_inputs = 2;
    }
    int32_t rank = rank_of(d.inputs[0]);
    if (opset >= 29 && rank > 0 && rank != 2 && rank_of(d.inputs[1]) == 2 && old->n_outputs == 1)
        return stacked_gemm(&d, results);
    return draft_finish(&d, results);
}

static plait_status gemm_shape(const plait_shape *call) {
    const plait_type *a = call->inputs[0], *b = call->inputs[1];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_share_dtype(call, 0, 3, PLAIT_NUMBER_SET));
    PLAIT_TRY(plait_need_rank(call, 0, 2, 2));
    PLAIT_TRY(plait_need_rank(call, 1, 2, 2));
    if (plait_dim_differs(dim_of(a, inner_axis(call->node, 0)),
                          dim_of(b, inner_axis(call->node, 1))))
        return plait_conflict(call, 0, 1, "differ in their inner size");
    out->rank = 2;
    out->dims[0] = dim_of(a, !inner_axis(call->node, 0));
    out->dims[1] = dim_of(b, !inner_axis(call->node, 1));
    return plait_need_broadcast(call, 2, out);
}

static void gemm_reverse(const plait_reverse *call) {
    reverse_dtypes(call);
    for (int32_t i = 0; i < 2; i++) {
        int32_t inner = inner_axis(call->node, i);
        learn_rank(call->inputs[i], 2);
        learn_dim(call->inputs[i], inner,
                  dim_of(call->inputs[1 - i], inner_axis(call->node, 1 - i)));
        learn_dim(call->inputs[i], !inner, dim_of(call->outputs[0], i));
    }
}

static plait_status gemm_run(const plait_run *run) {
    product p = {.a = with_axes_last(run->inputs[0], 1U << inner_axis(run->node, 0)),
                 .b = with_axes_last(run->inputs[1], 1U << !inner_axis(run->node, 1)),
                 .y = *run->outputs[0],
                 .alpha = plait_attr_float(run->node, "alpha"),
                 .beta = plait_attr_float(run->node, "beta")};
    if (plait_run_input(run, 2) && p.beta != 0)
        p.c = plait_broadcast(run->inputs[2], 2, p.y.dims);
    return multiply(run, &p);
}

static int64_t gemm_flops(const plait_shape *call) {
    return product_flops(call, inner_axis(call->node, 0));
}

static plait_value *scaled_product(plait_builder b, plait_value *u, bool transposes_u,
                                   plait_value *v, bool transposes_v, double alpha) {
    return PLAIT_BUILD(b, "Gemm",
                       PLAIT_ATTRS(PLAIT_FLOAT("alpha", alpha), PLAIT_INT("transA", transposes_u),
                                   PLAIT_INT("transB", transposes_v)),
                       u, v);
}

static plait_status gemm_gradient(plait_node *node, plait_value *const *output_grads,
                                  const bool *wanted, plait_value **grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, 0), *w = host->node_input(node, 1);
    plait_value *c = host->node_input(node, 2), *dy = output_grads[0];
    bool swaps_x = plait_attr_int(node, "transA"), swaps_w = plait_attr_int(node, "transB");
    double alpha = plait_attr_float(node, "alpha"), beta = plait_attr_float(node, "beta");
    if (wanted[0])
        grads[0] = swaps_x ? scaled_product(b, w, swaps_w, dy, true, alpha)
                           : scaled_product(b, dy, false, w, !swaps_w, alpha);
    if (wanted[1])
        grads[1] = swaps_w ? scaled_product(b, dy, true, x, swaps_x, alpha)
                           : scaled_product(b, x, !swaps_x, dy, false, alpha);
    if (c && wanted[2] && beta != 0) {
        plait_value *sum = plait_sum_to(b, dy, c);
        grads[2] = beta == 1 ? sum : MAKE(Mul, sum, number_like(b, sum, beta));
    }
    return host->graph_status(b.graph);
}

const plait_op matmul_ops[] = {
    PLAIT_OP("MatMul", 2, 2, .shape = matmul_shape, .reverse = matmul_reverse, .run = matmul_run,
             .gradient = matmul_gradient, .flops = matmul_flops),
    PLAIT_OP("Gemm", 2, 3,
             .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1), PLAIT_FLOAT("beta", 1),
                                  PLAIT_INT("transA", 0), PLAIT_INT("transB", 0)),
             .upgrade = gemm_upgrade, .shape = gemm_shape, .reverse = gemm_reverse, .run = gemm_run,
             .gradient = gemm_gradient, .flops = gemm_flops),
    {0},
};
