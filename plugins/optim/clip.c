/* Clipping by global norm. The SquaredNorms of all gradients are added up, and ClipScale makes of
 * the total the `scale` that each optimiser node takes, so that no gradient is written twice. */
#include "plugins/optim/optim.h"
#include "plugins/optim/simd.h"

/* ---- SquaredNorm */

static plait_status norm_shape(const plait_shape *call) {
    call->outputs[0]->dtype = working_dtype(call->inputs[0]->dtype);
    call->outputs[0]->rank = 0;
    return plait_need_dtype(call, 0, PLAIT_FLOAT_SET);
}

static plait_status expand_norm(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_dtype dtype = plait_output_type(node, 0)->dtype;
    if (!dtype)
        return PLAIT_DECLINED;
    plait_value *x = plait_cast_to(b, host->node_input(node, 0), dtype);
    results[0] = PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)),
                             PLAIT_BUILD(b, "Mul", NULL, x, x));
    return host->graph_status(b.graph);
}

/* Each block is summed in floats, and the blocks in doubles and in order. */
enum { BLOCK = 1 << 14 };

static int64_t count_blocks(const plait_tensor *x) {
    return plait_ceil_div(plait_tensor_count(x), BLOCK);
}

plait_status prepare_norm(plait_prepare *call) {
    const plait_tensor *x = call->inputs[0];
    call->scratch_bytes = count_blocks(x) * sizeof(double);
    return plait_has_order(x, plait_order_of(x)) ? PLAIT_OK : PLAIT_DECLINED;
}

static void sum_block(void *arg, int64_t block, int32_t worker) {
    const plait_run *run = arg;
    int64_t first = block * BLOCK, left = plait_tensor_count(run->inputs[0]) - first;
    ((double *)run->scratch)[block] = PLAIT_SIMD_CHOOSE(loops)->sum_of_squares(
        (const float *)run->inputs[0]->data + first, PLAIT_MIN(left, BLOCK));
}

plait_status run_norm(const plait_run *run) {
    int64_t blocks = count_blocks(run->inputs[0]);
    host->parallel_for(blocks, sum_block, (void *)run);
    double total = 0;
    for (int64_t block = 0; block < blocks; block++)
        total += ((const double *)run->scratch)[block];
    *(float *)run->outputs[0]->data = (float)total;
    return PLAIT_OK;
}

/* ---- ClipScale */

static plait_status scale_shape(const plait_shape *call) {
    double most = plait_attr_float(call->node, "max_norm");
    if (!(most > 0))
        return PLAIT_FAIL("max_norm is %g, and must be above 0", most);
    plait_copy_shape(call->outputs[0], call->inputs[0]);
    return plait_share_dtype(call, 0, 1, PLAIT_FLOAT_SET);
}

/* As PyTorch's clip_grad_norm_: min(max_norm / (norm + 1e-6), 1). */
static plait_status scale_expr(const plait_node *node, plait_expr *expr) {
    plait_term norm = PLAIT_TERM(SQRT, plait_term_input(node, expr, 0));
    plait_term ratio = PLAIT_TERM(DIV, plait_term_number(norm, plait_attr_float(node, "max_norm")),
                                  PLAIT_TERM(ADD, norm, plait_term_number(norm, 1e-6)));
    return plait_term_result(node, PLAIT_TERM(MIN, ratio, plait_term_number(norm, 1)));
}

const plait_op clip_ops[] = {
    PLAIT_OP("SquaredNorm", 1, 1, .domain = "plait", .shape = norm_shape, .expand = expand_norm),
    PLAIT_OP("ClipScale", 1, 1, .domain = "plait", .shape = scale_shape, .expr = scale_expr,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(FLOAT, "max_norm"))),
    {0},
};
