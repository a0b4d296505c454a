/* A fuser. Its pass gathers trees of pointwise nodes into groups. Its provider computes a group as
 * one expression, a tile at a time, so the values in between never reach memory. */
#include "sdk/group/group.h"
#include "sdk/op/evaluate.h"
#include "sdk/op/op.h"
#include "sdk/op/splice.h"

/* ---- Choosing. The SDK keeps the groups free of cycles, and within one phase. */

static bool is_pointwise(void *plugin, const plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    plait_expr expr;
    return plait_node_expr(&arena, node, &expr) == PLAIT_OK;
}

/* A value that nothing else reads can vanish, and that leaves each group one result. */
static bool feeds_only(const plait_node *producer, const plait_node *user) {
    return is_pointwise(NULL, producer) && is_pointwise(NULL, user) &&
           plait_only_user(host->node_output(producer, 0)) == user;
}

static bool grows_to_input(const plait_selection *selection, const plait_node *member,
                           const plait_node *producer) {
    return feeds_only(producer, member);
}

static bool grows_to_output(const plait_selection *selection, const plait_node *member,
                            const plait_node *user) {
    return feeds_only(member, user);
}

static plait_status choose(const plait_pass_call *call) {
    static const plait_property trees = {sizeof trees, .starts = is_pointwise,
                                         .grows_to_input = grows_to_input,
                                         .grows_to_output = grows_to_output};
    return plait_group_by_property(call->graph, &trees, call->plugin, call->name);
}

/* ---- Computing. The host puts the nodes of a group that is declined back in its place. */

static plait_status accept(plait_claim *claim) {
    if (!host->node_body(claim->node) || host->node_output_count(claim->node) != 1)
        return PLAIT_DECLINED;
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        claim->inputs[i]->flags = PLAIT_PORT_STRIDED;
    return PLAIT_OK;
}

/* This is where a fuser of your own would generate code, from the expression's instructions. */
static plait_status compile(plait_claim *claim) {
    claim->kernel = plait_splice_body(host->node_body(claim->node));
    return claim->kernel ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status prepare(plait_prepare *call) {
    call->worker_bytes = plait_evaluation_bytes(call->kernel);
    return PLAIT_OK;
}

static plait_status run(const plait_run *call) {
    plait_evaluate(call->kernel, call);
    return PLAIT_OK;
}

static const plait_pass pass = {sizeof pass, .run_on_graph = choose};
static const plait_provider provider = {sizeof provider, .accept = accept, .compile = compile,
                                        .prepare = prepare, .run = run};

PLAIT_PLUGIN(.summary = "Fuses trees of pointwise nodes", .pass = &pass, .provider = &provider)
