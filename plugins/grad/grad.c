/* Reverse-mode differentiation. The pass answers each plait.Gradient node: it marks the values that
 * vary with those asked for, and walks back from the result, asking each operator for its gradient.
 * It knows no operator's: see docs/gradients.md. */
#include <string.h>

#include "plugins/grad/grad.h"
#include "sdk/op/shape.h"

/* Bounds expansions that lead back to themselves. */
enum { EXPANSIONS_PER_NODE = 100 };

typedef struct differentiation {
    plait_graph *graph;
    plait_arena *arena;
    plait_map by_value, by_name; /* a gradient_sum for each value that varies */
    node_list pending;           /* a stack of the nodes that read such a value */
    node_list built;
    node_list later; /* those after the request, which stay after its answer */
    PLAIT_ARRAY(open_group) groups;
    int64_t expansions_left;
} differentiation;

/* ---- Which values vary */

/* NULL unless the value varies. */
static gradient_sum *sum_of(const differentiation *d, const plait_value *value) {
    const char *name = parameter_name(value);
    return name ? plait_map_get(&d->by_name, name, strlen(name))
                : plait_map_get(&d->by_value, &value, sizeof value);
}

static bool may_be_float(const plait_value *value) {
    const plait_type *type = type_of(value);
    plait_dtype dtype = type->kind == PLAIT_TENSOR ? type->dtype : type->item_dtype;
    return !dtype || plait_is_float(dtype);
}

static plait_status mark_value(differentiation *d, const plait_value *value) {
    const char *name = parameter_name(value);
    void **slot = name ? plait_map_slot(d->arena, &d->by_name, name, strlen(name))
                       : plait_map_slot(d->arena, &d->by_value, &value, sizeof value);
    if (slot && !*slot)
        *slot = PLAIT_NEW(d->arena, gradient_sum, 1);
    return slot && *slot ? PLAIT_OK : PLAIT_FAILED;
}

static bool is_wanted(const differentiation *d, const plait_node *node, int32_t index) {
    const plait_op *op = host->node_op(node);
    bool is_size = op->flags & PLAIT_OP_SHAPE_ONLY || (index < 32 && op->size_inputs >> index & 1);
    return !is_size && sum_of(d, host->node_input(node, index));
}

static bool varies(const differentiation *d, const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (is_wanted(d, node, i))
            return true;
    return false;
}

/* A group's results vary only where they would without the group, and so not through integers. */
static plait_status mark_results(differentiation *d, const plait_node *node) {
    plait_graph *body = host->node_body(node);
    for (int32_t i = 0; body && i < host->node_input_count(node); i++)
        if (is_wanted(d, node, i))
            PLAIT_TRY(mark_value(d, host->graph_input(body, i)));
    for (plait_node *inner = body ? host->graph_first(body) : NULL; inner;
         inner = host->node_next(inner))
        if (varies(d, inner))
            PLAIT_TRY(mark_results(d, inner));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (may_be_float(host->node_output(node, i)) &&
            (!body || sum_of(d, host->graph_output(body, i))))
            PLAIT_TRY(mark_value(d, host->node_output(node, i)));
    return PLAIT_OK;
}

static plait_status mark_node(differentiation *d, plait_node *node) {
    if (!varies(d, node))
        return PLAIT_OK;
    PLAIT_TRY(mark_results(d, node));
    return PLAIT_PUSH(d->arena, d->pending, node);
}

/* ---- One node */

/* The host puts a new node before its origin. A backward one belongs after all that came before. */
static plait_status take_new_nodes(differentiation *d, const plait_node *origin,
                                   int32_t first_new) {
    int32_t start = d->built.count;
    PLAIT_TRY(list_new_nodes(d->arena, origin, first_new, &d->built));
    for (int32_t i = start; i < d->built.count; i++)
        host->node_move_last(d->built.at[i]);
    return host->graph_status(d->graph);
}

/* A gradient has its input's type. Where that cannot be seen yet, a view says so. */
static plait_status contribute(differentiation *d, plait_node *node, int32_t index,
                               plait_value *gradient) {
    plait_builder b = plait_builder_backward(node);
    plait_value *x = host->node_input(node, index);
    const plait_type *type = type_of(x);
    if (plait_shapes_differ(type_of(gradient), type))
        return PLAIT_FAIL("its rule gives %s as the gradient of input %d, which is %s",
                          plait_type_text(type_of(gradient)).text, index,
                          plait_type_text(type).text);
    gradient = type->dtype ? plait_cast_to(b, gradient, type->dtype) : MAKE(CastLike, gradient, x);
    if (gradient && !plait_same_shape(type_of(gradient), type))
        gradient = PLAIT_BUILD(b, "plait.InputGradient", PLAIT_ATTRS(PLAIT_INT("input", index)),
                               gradient, plait_shape_of(b, x));
    return gradient ? sum_add(d->arena, b, sum_of(d, x), gradient) : PLAIT_FAILED;
}

static plait_status apply_rule(differentiation *d, plait_node *node,
                               plait_value *const *output_grads) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_op *op = host->node_op(node);
    int32_t n_inputs = host->node_input_count(node);
    bool *wanted = PLAIT_NEW(&arena, bool, n_inputs);
    plait_value **input_grads = PLAIT_NEW(&arena, plait_value *, n_inputs);
    if (!wanted || !input_grads)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_inputs; i++)
        wanted[i] = is_wanted(d, node, i);
    plait_status status =
        op->gradient ? op->gradient(node, output_grads, wanted, input_grads) : PLAIT_DECLINED;
    if (status == PLAIT_DECLINED)
        status = expression_gradient(node, output_grads, wanted, input_grads);
    PLAIT_TRY(host->graph_status(d->graph));
    PLAIT_TRY(status);
    for (int32_t i = 0; i < n_inputs; i++)
        if (wanted[i] && input_grads[i])
            PLAIT_TRY(contribute(d, node, i, input_grads[i]));
    return PLAIT_OK;
}

static plait_status expand(differentiation *d, plait_node *node, plait_value **results,
                           node_list *parts) {
    const plait_op *op = host->node_op(node);
    int32_t first_new = host->graph_node_limit(d->graph);
    PLAIT_TRY(op->expand && --d->expansions_left > 0 ? op->expand(node, results) : PLAIT_DECLINED);
    PLAIT_TRY(list_new_nodes(d->arena, node, first_new, parts));
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (results[i])
            PLAIT_TRY(host->value_replace(host->node_output(node, i), results[i]));
    return host->node_remove(node);
}

/* Puts a group's nodes, or an operator's expansion, in its place, to be differentiated next. */
static plait_status take_apart(differentiation *d, plait_node *node, plait_value **results) {
    open_group parts = {0};
    if (host->node_body(node)) {
        PLAIT_TRY(group_open(d->arena, node, &parts, results));
        PLAIT_TRY(PLAIT_PUSH(d->arena, d->groups, parts));
    } else {
        PLAIT_TRY(expand(d, node, results, &parts.members));
    }
    for (int32_t i = 0; i < parts.members.count; i++)
        PLAIT_TRY(mark_node(d, parts.members.at[i]));
    for (int32_t i = 0; i < host->node_output_count(node); i++) {
        const gradient_sum *before = sum_of(d, host->node_output(node, i));
        gradient_sum *after = sum_of(d, results[i]);
        if (!before || !before->so_far || !after)
            continue;
        /* The node is gone, so it is no origin. */
        plait_builder b = {d->graph, NULL, host->node_name(node), PLAIT_BACKWARD,
                           host->node_id(node)};
        PLAIT_TRY(sum_add(d->arena, b, after, before->so_far));
    }
    return PLAIT_OK;
}

static plait_status refuse(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_type *type = plait_input_type(node, i);
        if ((op->gradient || op->expr || op->expand) && type && (!type->dtype || type->rank < 0))
            return PLAIT_FAIL("its gradient needs the dtype and rank of input %d, which is %s", i,
                              plait_type_text(type).text);
    }
    return PLAIT_FAIL("the operator %s has no gradient%s", op->name,
                      op->gradient ? " in this form" : "");
}

static plait_status differentiate(differentiation *d, plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t n_outputs = host->node_output_count(node), first_new = host->graph_node_limit(d->graph);
    plait_value **output_grads = PLAIT_NEW(&arena, plait_value *, n_outputs);
    plait_value **results = PLAIT_NEW(&arena, plait_value *, n_outputs);
    if (!output_grads || !results)
        return PLAIT_FAILED;
    bool matters = false;
    for (int32_t i = 0; i < n_outputs; i++) {
        const plait_value *output = host->node_output(node, i);
        gradient_sum *sum = sum_of(d, output);
        if (sum)
            PLAIT_TRY(sum_total(plait_builder_backward(node), sum, output, &output_grads[i]));
        matters |= output_grads[i] != NULL;
    }
    plait_status status = matters ? apply_rule(d, node, output_grads) : PLAIT_OK;
    if (status == PLAIT_FAILED || take_new_nodes(d, node, first_new) == PLAIT_FAILED)
        return PLAIT_FAILED;
    if (status == PLAIT_DECLINED)
        status = take_apart(d, node, results);
    return status == PLAIT_DECLINED ? refuse(node) : status;
}

/* ---- One request */

static plait_status start(differentiation *d, plait_node *request) {
    for (int32_t i = 1; i < host->node_input_count(request); i++) {
        const plait_value *x = host->node_input(request, i);
        if (host->value_role(x) != PLAIT_INPUT && host->value_role(x) != PLAIT_PARAMETER)
            return PLAIT_FAIL("a gradient is asked for '%s', which is neither an input nor a "
                              "parameter",
                              host->value_name(x));
        PLAIT_TRY(mark_value(d, x));
    }
    PLAIT_TRY(capture_parameters(d->graph, &d->by_name));
    for (plait_node *node = host->graph_first(d->graph); node && node != request;
         node = host->node_next(node))
        PLAIT_TRY(mark_node(d, node));
    for (plait_node *node = host->node_next(request); node; node = host->node_next(node))
        PLAIT_TRY(PLAIT_PUSH(d->arena, d->later, node));
    plait_value *y = host->node_input(request, 0);
    int32_t first_new = host->graph_node_limit(d->graph);
    if (sum_of(d, y))
        sum_of(d, y)->so_far = plait_filled_like(plait_builder_backward(request), y, 1);
    return take_new_nodes(d, request, first_new);
}

static plait_status hand_over(differentiation *d, plait_node *request) {
    plait_builder b = plait_builder_backward(request);
    int32_t first_new = host->graph_node_limit(d->graph);
    for (int32_t i = 0; i < host->node_output_count(request); i++) {
        plait_value *x = host->node_input(request, 1 + i), *total;
        PLAIT_TRY(sum_total(b, sum_of(d, x), x, &total));
        total = total ? total : plait_filled_like(b, x, 0);
        PLAIT_TRY(host->value_replace(host->node_output(request, i), total));
    }
    return take_new_nodes(d, request, first_new);
}

static bool is_read(const plait_node *node) {
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (plait_is_used(host->node_output(node, i)))
            return true;
    return false;
}

/* What was built in vain goes before the groups close, or it would draw their inner values out. */
static plait_status tidy(differentiation *d, plait_node *request) {
    for (int32_t i = d->built.count - 1; i >= 0; i--)
        if (!is_read(d->built.at[i]))
            PLAIT_TRY(host->node_remove(d->built.at[i]));
    for (int32_t i = 0; i < d->groups.count; i++)
        PLAIT_TRY(group_close(d->arena, &d->groups.at[i]));
    return plait_prune(request);
}

static plait_status answer(plait_node *request) {
    PLAIT_SCOPED_ARENA(arena);
    plait_graph *graph = host->node_graph(request);
    differentiation d = {.graph = graph,
                         .arena = &arena,
                         .expansions_left =
                             (int64_t)EXPANSIONS_PER_NODE * host->graph_node_limit(graph)};
    PLAIT_TRY(start(&d, request));
    while (d.pending.count > 0) {
        plait_node *node = d.pending.at[--d.pending.count];
        if (differentiate(&d, node) == PLAIT_FAILED)
            return PLAIT_FAIL_IN("%s", plait_node_text(node).text);
    }
    PLAIT_TRY(hand_over(&d, request));
    for (int32_t i = 0; i < d.later.count; i++)
        host->node_move_last(d.later.at[i]);
    return tidy(&d, request);
}

/* ---- The pass */

/* The graph's first request, or the group that holds it. */
static plait_node *first_request(plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph) {
        plait_graph *body = host->node_body(node);
        if (body ? first_request(body) != NULL : plait_is_op(node, "plait.Gradient"))
            return node;
    }
    return NULL;
}

/* There is no other way to run a request, so the host is not asked whether it may be rewritten. */
static plait_status answer_all(const plait_pass_call *call) {
    plait_status status = PLAIT_UNCHANGED;
    for (plait_node *node; (node = first_request(call->graph)); status = PLAIT_OK)
        PLAIT_TRY(host->node_body(node) ? host->group_inline(node) : answer(node));
    return status;
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = answer_all};

PLAIT_PLUGIN(.summary = "Builds the backward pass, by reverse-mode differentiation", .pass = &pass)
