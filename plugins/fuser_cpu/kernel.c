/* Compiles a group. Its outputs, and the pieces of those that are concats, are sorted by shape;
 * each shape gets a loop. Nothing here depends on a size or a stride. */
#include "plugins/fuser_cpu/fuser.h"

typedef struct {
    plait_value *value;
    source source;
    bool has_loop;
} result;

typedef struct {
    fused_kernel *kernel;
    plait_arena *scratch;
    PLAIT_ARRAY(plait_node *) nodes;
    PLAIT_ARRAY(result) results;
} compilation;

plait_status accept_group(plait_claim *claim) {
    return host->node_body(claim->node) ? PLAIT_OK : PLAIT_DECLINED;
}

/* A group may also have been written by hand, or by another pass. */
static plait_status collect_nodes(compilation *c) {
    folding *folds = &c->kernel->folds;
    PLAIT_EACH_NODE (node, c->kernel->body) {
        node_role role = role_of(node);
        if (role == ROLE_NONE)
            return PLAIT_DECLINED;
        if (role == ROLE_FOLD && !folds->domain)
            *folds = folding_of(node);
        PLAIT_TRY(PLAIT_PUSH(c->scratch, c->nodes, node));
    }
    for (int32_t i = 0; folds->domain && i < c->nodes.count; i++)
        if (!lines_up(folds, c->nodes.at[i], role_of(c->nodes.at[i])))
            return PLAIT_DECLINED;
    return PLAIT_OK;
}

static plait_status collect_results(compilation *c) {
    for (int32_t port = 0; port < host->graph_output_count(c->kernel->body); port++) {
        plait_value *value = host->graph_output(c->kernel->body, port);
        const plait_node *concat = plait_made_by(value, "Concat");
        if (c->kernel->folds.domain && !host->value_producer(value, NULL))
            return PLAIT_DECLINED;
        if (!concat)
            PLAIT_TRY(PLAIT_PUSH(c->scratch, c->results, (result){value, {port}}));
        for (int32_t k = 0; concat && k < host->node_input_count(concat); k++)
            PLAIT_TRY(PLAIT_PUSH(c->scratch, c->results,
                                 (result){host->node_input(concat, k), {port, concat, k}}));
    }
    return PLAIT_OK;
}

/* `written` has the sources of the loop's results. */
static plait_status find_sources(fused_kernel *kernel, fused_loop *fused, const source *written) {
    const plait_loop *loop = &fused->loop;
    fused->sources = PLAIT_NEW(&kernel->arena, source, loop->operands.count);
    if (!fused->sources)
        return PLAIT_FAILED;
    for (int32_t k = 0; k < loop->n_read; k++) {
        const plait_value *value = loop->operands.at[k].value;
        int32_t port = -1;
        host->value_producer(value, &port);
        if (port < 0 || port >= host->graph_input_count(kernel->body) ||
            host->graph_input(kernel->body, port) != value)
            return PLAIT_DECLINED;
        fused->sources[k].port = port;
    }
    for (int32_t k = loop->n_read; k < loop->operands.count; k++)
        fused->sources[k] = written[k - loop->n_read];
    return PLAIT_OK;
}

/* A loop for result `first`, and for the later ones that can share it. */
static plait_status add_loop(compilation *c, int32_t first) {
    fused_kernel *kernel = c->kernel;
    plait_value **values = PLAIT_NEW(c->scratch, plait_value *, c->results.count);
    source *sources = PLAIT_NEW(c->scratch, source, c->results.count);
    if (!values || !sources)
        return PLAIT_FAILED;
    fused_loop fused = {.domain = kernel->folds.domain ?: c->results.at[first].value};
    plait_lowering lowering = {c->nodes.at, c->nodes.count, values,
                               .domain = host->value_type(fused.domain),
                               .axes = kernel->folds.axes};
    for (int32_t i = first; i < c->results.count; i++) {
        result *r = &c->results.at[i];
        if (r->has_loop || (i > first && !kernel->folds.domain &&
                            !plait_same_shape(host->value_type(r->value), lowering.domain)))
            continue;
        r->has_loop = true;
        values[lowering.n_results] = r->value;
        sources[lowering.n_results++] = r->source;
    }
    PLAIT_TRY(plait_loop_lower(&kernel->arena, &lowering, &fused.loop));
    PLAIT_TRY(find_sources(kernel, &fused, sources));
    return PLAIT_PUSH(&kernel->arena, kernel->loops, fused);
}

static plait_status compile_loops(fused_kernel *kernel, const char *compiler) {
    PLAIT_SCOPED_ARENA(scratch);
    compilation c = {kernel, &scratch};
    PLAIT_TRY(collect_nodes(&c));
    PLAIT_TRY(collect_results(&c));
    for (int32_t i = 0; i < c.results.count; i++)
        if (!c.results.at[i].has_loop)
            PLAIT_TRY(add_loop(&c, i));

    for (int32_t i = 0; i < kernel->loops.count; i++) {
        fused_loop *fused = &kernel->loops.at[i];
        for (int32_t across = 0; across <= fused->programs[0].folds; across++) {
            plait_program *program = &fused->programs[across];
            PLAIT_TRY(plait_program_build(&kernel->arena, &fused->loop, across, program));
            PLAIT_TRY(code_acquire(program, compiler, &fused->code[across]));
        }
        if (kernel->folds.domain && !fused->programs[0].folds)
            return PLAIT_DECLINED;
    }
    return PLAIT_OK;
}

/* The inputs whose every element is read just where it would be written. */
static uint32_t overwritable_inputs(const fused_kernel *kernel) {
    if (kernel->loops.count != 1)
        return 0;
    const fused_loop *fused = &kernel->loops.at[0];
    uint32_t direct = 0;
    uint32_t routed = 0;
    for (int32_t k = 0; k < fused->loop.n_read; k++) {
        const plait_operand *operand = &fused->loop.operands.at[k];
        int32_t port = fused->sources[k].port;
        if (port < 32)
            *(operand->route || operand->per_row ? &routed : &direct) |= 1U << port;
    }
    return direct & ~routed;
}

static void describe_ports(plait_claim *claim, fused_kernel *kernel) {
    for (int32_t port = 0; port < host->node_input_count(claim->node); port++)
        claim->inputs[port]->flags |= PLAIT_PORT_STRIDED;
    for (int32_t port = 0; port < host->node_output_count(claim->node); port++) {
        const plait_value *output = host->node_output(claim->node, port);
        plait_dtype dtype = host->value_type(output)->dtype;
        bool can_add = plait_find_routine(PLAIT_PRIM_ADD, dtype, dtype, PLAIT_NO_SINGLE);
        claim->outputs[port]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED |
                                       PLAIT_PORT_CAN_SKIP | (can_add ? PLAIT_PORT_CAN_ADD : 0);
        if (!plait_made_by(host->graph_output(kernel->body, port), "Concat"))
            claim->outputs[port]->in_place = overwritable_inputs(kernel);
        kernel->stays_row_major[port] = host->value_is_output(output);
    }
}

plait_status compile_group(plait_claim *claim) {
    plait_arena arena = {0};
    fused_kernel *kernel = PLAIT_NEW(&arena, fused_kernel, 1);
    if (!kernel)
        return PLAIT_FAILED;
    *kernel = (fused_kernel){.arena = arena, .body = host->node_body(claim->node)};
    kernel->stays_row_major = PLAIT_NEW(&kernel->arena, bool, host->node_output_count(claim->node));
    const plait_attr *compiler = plait_attr_of(claim->node, "compiler");
    bool is_named = compiler && compiler->kind == PLAIT_ATTR_STRING;
    plait_status status = kernel->stays_row_major
                              ? compile_loops(kernel, is_named ? compiler->data : claim->plugin)
                              : PLAIT_FAILED;
    if (status != PLAIT_OK) {
        release_group(kernel);
        return status;
    }
    describe_ports(claim, kernel);
    claim->kernel = kernel;
    claim->prepared_bytes = prepared_bytes(kernel);
    return PLAIT_OK;
}

void release_group(void *kernel) {
    const fused_kernel *fused = kernel;
    for (int32_t i = 0; i < fused->loops.count; i++)
        for (int32_t across = 0; across < 2; across++)
            code_release(fused->loops.at[i].code[across]);
    plait_arena arena = fused->arena;
    plait_arena_free(&arena);
}
