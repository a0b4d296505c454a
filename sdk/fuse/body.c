/* The outputs, and the pieces of those that are concats, are sorted by shape; each shape gets a
 * loop, or several if one would have too many operands. Nothing here depends on a size or a stride.
 */
#include "sdk/fuse/body.h"
#include "sdk/provider/nodes.h"

typedef struct {
    plait_value *value;
    plait_site site;
    bool has_loop;
} result;

typedef struct {
    plait_arena *arena, *scratch;
    const plait_fusion_rules *rules;
    plait_fused *fused;
    PLAIT_ARRAY(plait_node *) nodes;
    PLAIT_ARRAY(result) results;
} compilation;

/* An output's value as the nodes that are fused see it. */
static plait_value *inner_output(const plait_node *node, int32_t port) {
    const plait_graph *body = host->node_body(node);
    return body ? host->graph_output(body, port) : host->node_output(node, port);
}

/* A group may also have been written by hand, or by another pass. */
static plait_status collect_nodes(compilation *c) {
    plait_folding *folds = &c->fused->folds;
    plait_graph *body = host->node_body(c->fused->node);
    for (plait_node *node = plait_first_inside(c->fused->node); node;
         node = body ? host->node_next(node) : NULL) {
        plait_role role = plait_role_of(c->rules, node);
        if (role == PLAIT_ROLE_NONE)
            return PLAIT_DECLINED;
        if (role == PLAIT_ROLE_FOLD && !folds->domain)
            *folds = plait_folding_of(node);
        PLAIT_TRY(PLAIT_PUSH(c->scratch, c->nodes, node));
    }
    for (int32_t i = 0; folds->domain && i < c->nodes.count; i++)
        if (!plait_lines_up(folds, c->nodes.at[i], plait_role_of(c->rules, c->nodes.at[i])))
            return PLAIT_DECLINED;
    return PLAIT_OK;
}

static plait_status collect_results(compilation *c) {
    for (int32_t port = 0; port < host->node_output_count(c->fused->node); port++) {
        plait_value *value = inner_output(c->fused->node, port);
        const plait_node *concat = plait_made_by(value, "Concat");
        if (c->fused->folds.domain && !host->value_producer(value, NULL))
            return PLAIT_DECLINED;
        if (!concat)
            PLAIT_TRY(PLAIT_PUSH(c->scratch, c->results, (result){value, {port}}));
        for (int32_t k = 0; concat && k < host->node_input_count(concat); k++)
            PLAIT_TRY(PLAIT_PUSH(c->scratch, c->results,
                                 (result){host->node_input(concat, k), {port, concat, k}}));
    }
    return PLAIT_OK;
}

/* `chosen` has the loop's results. */
static plait_status keep_loop(compilation *c, plait_fused_loop *fused, result *const *chosen) {
    const plait_loop *loop = &fused->loop;
    fused->sites = PLAIT_NEW(c->arena, plait_site, loop->operands.count);
    if (!fused->sites)
        return PLAIT_FAILED;
    for (int32_t k = 0; k < loop->n_read; k++) {
        fused->sites[k].port = plait_port_of(c->fused->node, loop->operands.at[k].value);
        if (fused->sites[k].port == PLAIT_NO_PORT)
            return PLAIT_DECLINED;
    }
    for (int32_t k = loop->n_read; k < loop->operands.count; k++) {
        fused->sites[k] = chosen[k - loop->n_read]->site;
        chosen[k - loop->n_read]->has_loop = true;
    }
    return PLAIT_PUSH(c->arena, c->fused->loops, *fused);
}

/* A loop for result `first`, and for the later ones that can share it. */
static plait_status add_loop(compilation *c, int32_t first) {
    const plait_folding *folds = &c->fused->folds;
    plait_value **values = PLAIT_NEW(c->scratch, plait_value *, c->results.count);
    result **chosen = PLAIT_NEW(c->scratch, result *, c->results.count);
    if (!values || !chosen)
        return PLAIT_FAILED;
    plait_fused_loop fused = {.domain = folds->domain ?: c->results.at[first].value};
    plait_lowering lowering = {c->nodes.at,
                               c->nodes.count,
                               values,
                               .domain = host->value_type(fused.domain),
                               .axes = folds->axes,
                               .keeps_primitives = !c->rules->knows_idioms};
    for (int32_t i = first; i < c->results.count; i++) {
        result *r = &c->results.at[i];
        if (r->has_loop || (i > first && !folds->domain &&
                            !plait_same_shape(host->value_type(r->value), lowering.domain)))
            continue;
        values[lowering.n_results] = r->value;
        chosen[lowering.n_results++] = r;
    }
    for (; lowering.n_results > 0; lowering.n_results /= 2) {
        PLAIT_TRY(plait_loop_lower(c->arena, &lowering, &fused.loop));
        if (!c->rules->most_operands || fused.loop.operands.count <= c->rules->most_operands)
            return keep_loop(c, &fused, chosen);
    }
    return PLAIT_DECLINED;
}

plait_status plait_fused_build(plait_arena *arena, const plait_fusion_rules *rules,
                               plait_node *node, plait_fused *fused) {
    PLAIT_SCOPED_ARENA(scratch);
    *fused = (plait_fused){node};
    compilation c = {arena, &scratch, rules, fused};
    PLAIT_TRY(collect_nodes(&c));
    PLAIT_TRY(collect_results(&c));
    for (int32_t i = 0; i < c.results.count; i++)
        if (!c.results.at[i].has_loop)
            PLAIT_TRY(add_loop(&c, i));
    return PLAIT_OK;
}

/* The inputs whose every element is read just where the output's would be written. A result for
 * each row has none: with rows of one element it has their shape, but is stored before later folds
 * read. */
static uint32_t overwritable_inputs(const plait_fused *fused, int32_t output) {
    if (fused->loops.count != 1)
        return 0;
    const plait_fused_loop *only = &fused->loops.at[0];
    for (int32_t k = only->loop.n_read; k < only->loop.operands.count; k++)
        if (only->sites[k].port == output && only->loop.operands.at[k].per_row)
            return 0;
    uint32_t direct = 0;
    uint32_t routed = 0;
    for (int32_t k = 0; k < only->loop.n_read; k++) {
        const plait_operand *operand = &only->loop.operands.at[k];
        int32_t port = only->sites[k].port;
        if (port < 32)
            *(operand->route || operand->per_row ? &routed : &direct) |= 1U << port;
    }
    return direct & ~routed;
}

void plait_fused_describe_ports(const plait_fused *fused, plait_claim *claim) {
    for (int32_t port = 0; port < host->node_input_count(claim->node); port++)
        claim->inputs[port]->flags |= PLAIT_PORT_STRIDED;
    for (int32_t port = 0; port < host->node_output_count(claim->node); port++) {
        plait_dtype dtype = plait_output_type(claim->node, port)->dtype;
        bool can_add = dtype != PLAIT_BOOL && !plait_is_half(dtype);
        claim->outputs[port]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED |
                                       PLAIT_PORT_CAN_SKIP | (can_add ? PLAIT_PORT_CAN_ADD : 0);
        if (!plait_made_by(inner_output(claim->node, port), "Concat"))
            claim->outputs[port]->in_place = overwritable_inputs(fused, port);
    }
}
