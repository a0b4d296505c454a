/* Moves each addition to where it costs no launch: into the product before it, or out of a
 * convolution and into the fused kernel that follows.
 *
 * Of cuBLASLt's epilogues only the bias keeps Plait's rules on numbers. */
#include "plugins/cublas/product.h"
#include "sdk/base/build.h"
#include "sdk/group/sums.h"

static void explain_activation(const plait_node *user) {
    if (plait_is_op(user, "Relu"))
        host->explain(user, "cuBLASLt does not promise that its ReLU epilogue keeps a NaN");
    else if (plait_is_op(user, "Gelu"))
        host->explain(user, "cuBLASLt's GELU epilogue is an approximation");
}

/* Any other addend would first have to be spread over the result, which a fuser does for nothing.
 */
static bool is_row_or_whole(const plait_type *addend, const plait_type *result) {
    bool is_row = addend->rank > 0 && result->rank > 0 &&
                  plait_dim_same(addend->dims[addend->rank - 1], result->dims[result->rank - 1]);
    for (int32_t axis = 0; axis < addend->rank - 1; axis++)
        is_row &= addend->dims[axis] == 1;
    return is_row || plait_same_shape(addend, result);
}

/* The product has no other user, so no path leaves the two and comes back. */
static plait_status join_addend(const library_state *state, plait_node *node) {
    plait_node *user = plait_only_user(host->node_output(node, 0));
    const plait_value *addend = addend_of(node, user);
    if (!addend || !is_row_or_whole(host->value_type(addend), plait_output_type(node, 0))) {
        explain_activation(user);
        return PLAIT_UNCHANGED;
    }
    bool starts_sum = plait_is_running_sum(user) &&
                      host->node_input(user, PLAIT_SUM_SO_FAR) == host->node_output(node, 0);
    if (starts_sum || host->node_phase(user) != host->node_phase(node) ||
        !plait_gpu_may_take(state->gpu, user) || !host->may_rewrite(node, "product_and_addend"))
        return PLAIT_UNCHANGED;
    explain_activation(plait_only_user(host->node_output(user, 0)));
    return host->group_create((plait_node *[]){node, user}, 2, "cublas", NULL) ? PLAIT_OK
                                                                               : PLAIT_FAILED;
}

static plait_value *on_gpu(const library_state *state, plait_value *value) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.device = state->gpu->device;
    return value && host->value_refine(value, &type) != PLAIT_FAILED ? value : NULL;
}

static plait_status split_bias(const library_state *state, plait_node *node) {
    bool has_bias = plait_is_op(node, "Conv") || plait_is_op(node, "ConvTranspose");
    plait_value *bias = has_bias ? host->node_input(node, 2) : NULL;
    const plait_type *type = plait_output_type(node, 0);
    if (!bias || !adds_exactly(type->dtype) || !host->may_rewrite(node, "bias_after_convolution"))
        return PLAIT_UNCHANGED;
    plait_builder b = plait_builder_at(node);
    plait_value *bare = PLAIT_BUILD(b, host->node_op(node)->name, host->node_attrs(node),
                                    host->node_input(node, 0), host->node_input(node, 1));
    plait_value *pixel_axes = plait_build_ints(b, (int64_t[]){1, 2, 3}, type->rank - 2);
    plait_value *column = PLAIT_BUILD(b, "Unsqueeze", NULL, bias, pixel_axes);
    plait_value *sum = PLAIT_BUILD(b, "Add", NULL, on_gpu(state, bare), on_gpu(state, column));
    return plait_replace_node(node, &(plait_value *){on_gpu(state, sum)});
}

static plait_status move_additions(const plait_pass_call *call) {
    library_state *state = call->plugin;
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, call->graph) {
        const kernel_kind *kind = host->node_body(node) ? NULL : kind_for(state, node);
        if (!kind)
            continue;
        plait_status status =
            kind == &product_kind ? join_addend(state, node) : split_bias(state, node);
        PLAIT_TRY(status);
        result = PLAIT_MIN(result, status);
    }
    return result;
}

const plait_pass cublas_pass = {.size = sizeof cublas_pass, .run_on_graph = move_additions};
