/* The host runs every value as a dense tensor, whatever its storage type. This pass lowers sparse
 * values to the arrays that they are made of, and the provider runs the operators on those. */
#include "plugins/sparse/sparse.h"

plait_status read_shape_alone(plait_node *node, plait_value *shape) {
    if (!host->may_rewrite(node, "shape_alone"))
        return PLAIT_UNCHANGED;
    plait_builder b = plait_builder_at(node);
    plait_node *maker = host->value_producer(host->node_input(node, 0), NULL);
    plait_value *view =
        PLAIT_BUILD(b, "Expand", NULL, plait_build_scalar(b, PLAIT_BOOL, 0),
                    PLAIT_BUILD(b, "Cast", PLAIT_ATTRS(PLAIT_INT("to", PLAIT_I64)), shape));
    PLAIT_TRY(view ? host->node_set_input(node, 0, view) : PLAIT_FAILED);
    return plait_prune(maker);
}

/* ---- The pass */

static bool is_sparse(const plait_value *value) {
    return value && (host->value_type(value)->storage > PLAIT_DENSE ||
                     (is_csr(value) && !plait_made_by(value, "plait.CSRToDense")));
}

static bool meets_sparse_value(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (is_sparse(host->node_input(node, i)))
            return true;
    if (host->node_body(node))
        PLAIT_EACH_NODE (inner, host->node_body(node))
            if (meets_sparse_value(inner))
                return true;
    return is_sparse(host->node_output(node, 0));
}

/* A group that an earlier pass made would read the value as a dense one. */
static plait_status open_groups(plait_graph *graph) {
    plait_status result = PLAIT_UNCHANGED;
    for (bool opened = true; opened;) {
        opened = false;
        PLAIT_EACH_NODE (node, graph)
            if (host->node_body(node) && plait_output_type(node, 0) &&
                plait_output_type(node, 0)->device <= PLAIT_CPU && meets_sparse_value(node) &&
                host->may_rewrite(node, "open_group")) {
                PLAIT_TRY(host->group_inline(node));
                opened = true;
                result = PLAIT_OK;
            }
    }
    return result;
}

static plait_status lower(const plait_pass_call *call) {
    plait_status opened = open_groups(call->graph);
    PLAIT_TRY(opened);
    plait_status products =
        plait_option_bool(call->options, "csr") ? lower_csr(call->graph) : PLAIT_UNCHANGED;
    PLAIT_TRY(products);
    plait_status rows =
        plait_option_bool(call->options, "rows") ? lower_rows(call->graph) : PLAIT_UNCHANGED;
    PLAIT_TRY(rows);
    return PLAIT_MIN(opened, PLAIT_MIN(products, rows));
}

/* ---- The provider */

static bool is_product(const plait_node *node) {
    return host->node_op(node)->gradient == product_gradient;
}

static plait_status accept(plait_claim *claim) {
    if (is_product(claim->node))
        return plait_output_type(claim->node, 0)->dtype == PLAIT_F32 ? PLAIT_OK : PLAIT_DECLINED;
    if (!plait_is_op(claim->node, "plait.RowsToDense"))
        return PLAIT_DECLINED;
    claim->outputs[0]->flags = PLAIT_PORT_CAN_ADD;
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    call->n_tasks = is_product(call->node) ? count_product_tasks(call->inputs)
                                           : count_spreading_tasks(call->outputs[0]);
    return PLAIT_OK;
}

static plait_status task(const plait_run *run, int64_t index, int32_t worker) {
    return is_product(run->node) ? multiply_tile(run, index) : spread_rows(run, index);
}

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "csr", "true", "Multiply by a CSR matrix without writing it out"),
    PLAIT_OPTION(BOOL, "rows", "true", "Keep an embedding's gradient as the rows that were read"),
    {0},
};

static const plait_pass pass = {sizeof pass, .run_on_graph = lower};
static const plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare,
                                        .task = task};
static const plait_op *const tables[] = {product_ops, rows_ops, NULL};

PLAIT_PLUGIN(.summary = "Keeps CSR matrices and embeddings' gradients sparse", .options = options,
             .op_tables = tables, .pass = &pass, .provider = &provider)
