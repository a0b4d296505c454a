/* Reductions and global pools. Five fold with one primitive, and the others expand into those. */
#include "plugins/ops/shared/fold.h"
#include "plugins/ops/shared/gradients.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

UPGRADE(reduce_upgrade, 18) {
    draft_move_ints(d, "axes", 1);
    return draft_finish(d, results);
}

static bool is_global(const plait_node *node) {
    return !plait_attr_of(node, "keepdims");
}

/* All but the primitive, from known axes. */
static plait_status settle_axes(const plait_node *node, const plait_sizes *axes, int32_t rank,
                                plait_reduction *how) {
    uint32_t all = (1U << rank) - 1;
    how->keeps_axes = is_global(node) || plait_attr_int(node, "keepdims");
    PLAIT_TRY(plait_axes_mask(axes, rank, &how->axes));
    if (is_global(node))
        how->axes = all & ~3U;
    else if (axes->count == 0 && !plait_attr_int(node, "noop_with_empty_axes"))
        how->axes = all;
    return PLAIT_OK;
}

static plait_status reduced_shape(const plait_shape *call, uint32_t set) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    plait_sizes axes;
    PLAIT_TRY(plait_share_dtype(call, 0, 1, set));
    PLAIT_TRY(plait_read_sizes(call, 1, &axes));
    if (in->rank < 0)
        return PLAIT_OK;
    if (!axes.known) {
        if (plait_attr_int(call->node, "keepdims"))
            return plait_set_rank(out, in->rank);
        PLAIT_TRY(plait_need_rank(call, 0, axes.count, PLAIT_MAX_RANK));
        return plait_set_rank(out, axes.count < 0 ? -1 : in->rank - axes.count);
    }
    plait_reduction how;
    PLAIT_TRY(settle_axes(call->node, &axes, in->rank, &how));
    out->rank = 0;
    for (int32_t axis = 0; axis < in->rank; axis++)
        if (how.keeps_axes || !(how.axes >> axis & 1))
            out->dims[out->rank++] = how.axes >> axis & 1 ? 1 : in->dims[axis];
    return PLAIT_OK;
}

static plait_status reduce_shape(const plait_shape *call) {
    return reduced_shape(call, PLAIT_NUMBER_SET);
}

static plait_status extreme_shape(const plait_shape *call) {
    return reduced_shape(call, PLAIT_COMPUTABLE_SET);
}

/* The product of some sizes is how exporters merge axes. */
static plait_status product_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(reduce_shape(call));
    if (in->n_contents < 0 || in->dtype != PLAIT_I64 || contents_room(out) != 1)
        return PLAIT_OK;
    out->n_contents = 1;
    out->contents[0] = 1;
    for (int32_t i = 0; i < in->n_contents; i++)
        out->contents[0] = DIM(MUL, out->contents[0], in->contents[i]);
    return PLAIT_OK;
}

static plait_status global_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    return reduced_shape(call, PLAIT_FLOAT_SET);
}

static plait_status global_lp_shape(const plait_shape *call) {
    PLAIT_TRY(need_int_attr(call->node, "p", 1, INT64_MAX));
    return global_shape(call);
}

static int64_t reduce_flops(const plait_shape *call) {
    return plait_dim_product(call->graph, call->inputs[0], 0, call->inputs[0]->rank);
}

/* ---- With one primitive */

static plait_status describe(const plait_node *node, plait_reduction *how) {
    const plait_type *list = plait_input_type(node, 1);
    int32_t rank = plait_input_type(node, 0)->rank;
    plait_sizes axes = {.count = list ? list->n_contents : 0};
    for (int32_t i = 0; list && i < axes.count; i++)
        if (!plait_dim_is_number(axes.at[i] = list->contents[i]))
            return PLAIT_DECLINED;
    return rank < 0 || axes.count < 0 ? PLAIT_DECLINED : settle_axes(node, &axes, rank, how);
}

static plait_status reduce(const plait_run *run, int32_t prim, bool averages) {
    plait_reduction how = {.prim = prim, .averages = averages};
    plait_sizes axes = plait_sizes_of(plait_run_input(run, 1));
    PLAIT_TRY(settle_axes(run->node, &axes, run->inputs[0]->rank, &how));
    return fold_tensor(run, run->outputs[0], run->inputs[0], &how);
}

#define FOLDS_WITH(name, prim_, averages_)                                                         \
    static plait_status name##_reduction(const plait_node *node, plait_reduction *how) {           \
        how->prim = PLAIT_PRIM_##prim_;                                                            \
        how->averages = averages_;                                                                 \
        return describe(node, how);                                                                \
    }                                                                                              \
    static plait_status name##_run(const plait_run *run) {                                         \
        return reduce(run, PLAIT_PRIM_##prim_, averages_);                                         \
    }

FOLDS_WITH(sum, ADD, false)
FOLDS_WITH(mean, ADD, true)
FOLDS_WITH(product, MUL, false)
FOLDS_WITH(min, MIN, false)
FOLDS_WITH(max, MAX, false)

/* ---- By expansion */

/* Reduces x along the axes of the node that is being expanded or differentiated. */
static plait_value *reduced(plait_builder b, const char *op, plait_value *x, bool keeps_axes) {
    if (is_global(b.origin))
        return PLAIT_BUILD(b, op, PLAIT_ATTRS(PLAIT_INT("noop_with_empty_axes", 1)), x,
                           axes_between(b, 2, rank_of(x)));
    int64_t noop = plait_attr_int(b.origin, "noop_with_empty_axes");
    plait_value *inputs[] = {x, host->node_input(b.origin, 1)};
    return plait_build(
        b, op,
        PLAIT_ATTRS(PLAIT_INT("keepdims", keeps_axes), PLAIT_INT("noop_with_empty_axes", noop)),
        inputs, inputs[1] ? 2 : 1);
}

static plait_value *summed(plait_builder b, plait_value *x) {
    return reduced(b, "ReduceSum", x, plait_attr_int(b.origin, "keepdims"));
}

static plait_value *as_float(plait_builder b, plait_value *x) {
    return plait_is_integer(dtype_of(x)) ? plait_cast_to(b, x, PLAIT_F64) : x;
}

/* Defines an expansion of the input `x`, which the block that follows returns. */
#define EXPANSION(name)                                                                            \
    static plait_value *name##_of(plait_builder b, plait_value *x);                                \
    static plait_status name##_expand(plait_node *node, plait_value **results) {                   \
        plait_builder b = plait_builder_at(node);                                                  \
        if (!plait_output_type(node, 0)->dtype)                                                    \
            return PLAIT_DECLINED;                                                                 \
        return give(b, results, 0, name##_of(b, widened(b, host->node_input(node, 0))));           \
    }                                                                                              \
    static plait_value *name##_of(plait_builder b, plait_value *x)

EXPANSION(l1) {
    return summed(b, MAKE(Abs, x));
}

EXPANSION(sum_square) {
    return summed(b, MAKE(Mul, x, x));
}

EXPANSION(l2) {
    return MAKE(Sqrt, sum_square_of(b, as_float(b, x)));
}

EXPANSION(log_sum) {
    return MAKE(Log, summed(b, as_float(b, x)));
}

/* The greatest element is taken out so that nothing overflows, unless it is infinite itself. */
EXPANSION(log_sum_exp) {
    x = as_float(b, x);
    plait_value *top = reduced(b, "ReduceMax", x, true);
    plait_value *infinite = MAKE(IsInf, top);
    plait_value *shift = MAKE(Where, infinite, number_like(b, x, 0), top);
    plait_value *sum = reduced(b, "ReduceSum", MAKE(Exp, MAKE(Sub, x, shift)), true);
    plait_value *result = MAKE(Add, MAKE(Log, sum), shift);
    return plait_attr_int(b.origin, "keepdims") ? result : summed(b, result);
}

static plait_status global_lp_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    double p = (double)plait_attr_int(node, "p");
    plait_value *x = widened(b, host->node_input(node, 0));
    plait_value *sizes = MAKE(Abs, x);
    plait_value *sum = MAKE(Pow, sizes, number_like(b, x, p));
    if (rank_of(x) > 2)
        sum = MAKE(ReduceSum, sum, axes_between(b, 2, rank_of(x)));
    return give(b, results, 0, MAKE(Pow, sum, number_like(b, x, 1 / p)));
}

/* ---- Gradients */

/* The output, or its gradient, in a shape that broadcasts along the folded axes. */
static plait_value *aligned(plait_builder b, plait_value *y) {
    plait_value *axes = host->node_input(b.origin, 1);
    return !axes || plait_attr_int(b.origin, "keepdims") ? y : MAKE(Unsqueeze, y, axes);
}

GRADIENT(sum_gradient) {
    return plait_expand_like(b, aligned(b, dy), x);
}

GRADIENT(mean_gradient) {
    dy = widened(b, aligned(b, dy));
    plait_value *length = MAKE(Div, element_count(b, x), element_count(b, y));
    return plait_expand_like(b, MAKE(Div, dy, MAKE(CastLike, MAKE(Squeeze, length), dy)), x);
}

GRADIENT(product_gradient) {
    factors one = factors_of(b, x);
    factors all = {reduced(b, "ReduceProd", one.others, true),
                   reduced(b, "ReduceSum", one.zeros, true)};
    return MAKE(Mul, widened(b, aligned(b, dy)), product_without(b, all, one));
}

/* Elements that tie share it evenly. */
static plait_status extreme_gradient(plait_node *node, plait_value *const *output_grads,
                                     const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, 0), *dy = widened(b, aligned(b, output_grads[0]));
    if (is_global(node) && rank_of(x) < 0)
        return PLAIT_DECLINED;
    plait_value *wins = attains(b, x, aligned(b, host->node_output(node, 0)));
    plait_value *share = MAKE(Div, dy, reduced(b, "ReduceSum", MAKE(CastLike, wins, dy), true));
    input_grads[0] = MAKE(Where, wins, share, number_like(b, dy, 0));
    return PLAIT_OK;
}

/* The norm of zeros has a gradient of zeros. */
GRADIENT(l2_gradient) {
    plait_value *norm = widened(b, aligned(b, y)), *zero = number_like(b, norm, 0);
    plait_value *factor = MAKE(Div, widened(b, aligned(b, dy)), norm);
    return MAKE(Mul, widened(b, x), MAKE(Where, MAKE(Equal, norm, zero), zero, factor));
}

GRADIENT(log_sum_exp_gradient) {
    plait_value *shares = MAKE(Exp, MAKE(Sub, widened(b, x), widened(b, aligned(b, y))));
    return MAKE(Mul, shares, widened(b, aligned(b, dy)));
}

/* As in any pool, the first maximum takes it all. */
GRADIENT(global_max_gradient) {
    return rank_of(x) == 2 ? dy : PLAIT_BUILD(b, "plait.MaxPoolGradient", NULL, dy, x, y);
}

GRADIENT(global_lp_gradient) {
    x = widened(b, x);
    y = widened(b, y);
    plait_value *zero = number_like(b, x, 0);
    plait_value *lower = number_like(b, x, (double)plait_attr_int(b.origin, "p") - 1);
    plait_value *slope = MAKE(Mul, MAKE(Sign, x), MAKE(Pow, MAKE(Div, MAKE(Abs, x), y), lower));
    return MAKE(Mul, widened(b, dy), MAKE(Where, MAKE(Equal, y, zero), zero, slope));
}

#define FOLD(name, gradient_)                                                                      \
    .flags = PLAIT_OP_ANY_STRIDES, .run = name##_run, .reduction = name##_reduction,               \
    .gradient = (gradient_), .flops = reduce_flops
#define REDUCE(name, rule, ...)                                                                    \
    PLAIT_OP(name, 1, 2, .size_inputs = 2,                                                         \
             .attrs = PLAIT_ATTRS(PLAIT_INT("keepdims", 1), PLAIT_INT("noop_with_empty_axes", 0)), \
             .upgrade = reduce_upgrade, .shape = (rule), .reverse = reverse_dtype, __VA_ARGS__)
#define GLOBAL(name, ...)                                                                          \
    PLAIT_OP(name, 1, 1, .shape = global_shape, .reverse = reverse_dtype, __VA_ARGS__)

const plait_op reduce_ops[] = {
    REDUCE("ReduceSum", reduce_shape, FOLD(sum, sum_gradient)),
    REDUCE("ReduceMean", reduce_shape, FOLD(mean, mean_gradient)),
    REDUCE("ReduceProd", product_shape, FOLD(product, product_gradient)),
    REDUCE("ReduceMin", extreme_shape, FOLD(min, extreme_gradient)),
    REDUCE("ReduceMax", extreme_shape, FOLD(max, extreme_gradient)),
    REDUCE("ReduceL1", reduce_shape, .expand = l1_expand),
    REDUCE("ReduceL2", reduce_shape, .expand = l2_expand, .gradient = l2_gradient),
    REDUCE("ReduceSumSquare", reduce_shape, .expand = sum_square_expand),
    REDUCE("ReduceLogSum", reduce_shape, .expand = log_sum_expand),
    REDUCE("ReduceLogSumExp", reduce_shape, .expand = log_sum_exp_expand,
           .gradient = log_sum_exp_gradient),
    GLOBAL("GlobalAveragePool", FOLD(mean, mean_gradient)),
    GLOBAL("GlobalMaxPool", FOLD(max, global_max_gradient)),
    PLAIT_OP("GlobalLpPool", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_INT("p", 2)),
             .shape = global_lp_shape, .reverse = reverse_dtype, .expand = global_lp_expand,
             .gradient = global_lp_gradient),
    {0},
};
