/* The pass that has a backward pass compute a pointwise value again, where it would otherwise be
 * kept from the forward pass beside the very value that it comes from. A GELU or a SiLU that is
 * spelt out then leaves only its input behind, and both of its loops move less memory. */
#include "sdk/base/build.h"
#include "sdk/op/expr.h"
#include "sdk/op/nested.h"

enum {
    MOST_NODES = 12, /* between a value and what is kept */
    SMALLER = 8      /* how many times, for an operand not to count */
};

typedef struct {
    bool is_kept;              /* a backward node reads it */
    int32_t cost;              /* the nodes that give it again; 0 if it is not worth that */
    const plait_value *source; /* the large value that they start from, if any */
    plait_value *twin;         /* in the backward pass, once it has been made */
} facts;

typedef struct {
    plait_graph *graph;
    facts *of; /* by value_index */
    int32_t limit;
} recomputer;

/* NULL for a value that this pass made, or one that is left out. */
static facts *facts_of(const recomputer *r, const plait_value *value) {
    return value && host->value_index(value) < r->limit ? &r->of[host->value_index(value)] : NULL;
}

/* ---- Choosing */

static bool is_square_or_cube(const plait_node *node) {
    double n;
    return plait_is_op(node, "Pow") && plait_constant_scalar(host->node_input(node, 1), &n) &&
           (n == 2 || n == 3);
}

/* Pointwise, and without the primitives that take longer than a trip to memory. */
static bool is_cheap(const plait_node *node) {
    PLAIT_SCOPED_ARENA(arena);
    plait_expr expr;
    if (host->node_op(node)->flags & PLAIT_OP_IMPURE ||
        plait_node_expr(&arena, node, &expr) != PLAIT_OK)
        return false;
    for (int32_t i = 0; i < expr.count; i++) {
        int32_t prim = expr.instrs[i].prim;
        if (prim >= PLAIT_PRIM_SIN || prim == PLAIT_PRIM_REM ||
            (prim == PLAIT_PRIM_POW && !is_square_or_cube(node)))
            return false;
    }
    return true;
}

static bool reads_backwards(const plait_node *user) {
    return host->node_phase(user) == PLAIT_BACKWARD &&
           !(host->node_op(user)->flags & PLAIT_OP_SHAPE_ONLY);
}

static void mark_kept(const recomputer *r, const plait_node *node) {
    for (int32_t i = 0; reads_backwards(node) && i < host->node_input_count(node); i++)
        if (host->node_input(node, i))
            facts_of(r, host->node_input(node, i))->is_kept = true;
}

/* Any other reader would have the twin stored, and nothing would be won. */
static bool is_read_in_loops(const plait_value *value) {
    for (int32_t use = 0; use < host->value_use_count(value); use++) {
        const plait_node *user = host->value_user(value, use, NULL);
        if (reads_backwards(user) &&
            (!host->node_op(user)->expr ||
             !plait_same_shape(plait_output_type(user, 0), host->value_type(value))))
            return false;
    }
    return true;
}

/* By the first inputs' sizes. */
static bool is_much_smaller(plait_graph *graph, const plait_value *x, const plait_value *y) {
    plait_dim counts[2];
    for (int32_t i = 0; i < 2; i++) {
        const plait_type *type = host->value_type(i == 0 ? x : y);
        if (type->rank < 0)
            return false;
        counts[i] = host->dim_hint(graph, plait_dim_product(graph, type, 0, type->rank));
        if (!plait_dim_is_number(counts[i]))
            return false;
    }
    return counts[0] <= counts[1] / SMALLER;
}

/* With more than one large source, the backward pass might have more to read than before. */
static void study(const recomputer *r, const plait_node *node) {
    const plait_value *result = host->node_output(node, 0);
    if (!host->node_op(node)->expr || !is_read_in_loops(result) || !is_cheap(node))
        return;
    int32_t cost = 1;
    const plait_value *source = NULL;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (!input || is_much_smaller(r->graph, input, result))
            continue;
        const facts *f = facts_of(r, input);
        const plait_value *own = f->cost > 0 ? f->source : input;
        if (!own)
            continue;
        if ((source && own != source) || (f->cost == 0 && !f->is_kept))
            return;
        source = own;
        cost += f->cost;
    }
    facts *f = facts_of(r, result);
    f->cost = cost <= MOST_NODES ? cost : 0;
    f->source = source;
}

/* ---- Rewriting */

/* The value itself, unless it is computed again. New nodes stand before the builder's origin. */
static plait_value *twin_of(const recomputer *r, plait_builder b, plait_value *value,
                            const plait_value *whole) {
    facts *f = facts_of(r, value);
    if (!f || f->cost == 0 || is_much_smaller(r->graph, value, whole))
        return value;
    if (f->twin)
        return f->twin;
    PLAIT_SCOPED_ARENA(arena);
    const plait_node *node = host->value_producer(value, NULL);
    int32_t count = host->node_input_count(node);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, count);
    if (!inputs)
        return NULL;
    for (int32_t i = 0; i < count; i++)
        if (host->node_input(node, i) &&
            !(inputs[i] = twin_of(r, b, host->node_input(node, i), value)))
            return NULL;
    const plait_node *copy = plait_build_like(b, node, inputs, count);
    return f->twin = copy ? host->node_output(copy, 0) : NULL;
}

static plait_status read_twins(const recomputer *r, plait_node *node) {
    plait_status result = PLAIT_UNCHANGED;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        plait_value *value = host->node_input(node, i);
        const facts *f = facts_of(r, value);
        if (!f || f->cost == 0 || !host->may_rewrite(node, "recompute"))
            continue;
        plait_builder b = {r->graph, node, NULL, PLAIT_BACKWARD, host->node_forward_id(node)};
        plait_value *twin = twin_of(r, b, value, value);
        PLAIT_TRY(twin ? host->node_set_input(node, i, twin) : PLAIT_FAILED);
        result = PLAIT_OK;
    }
    return result;
}

static plait_status recompute(const plait_pass_call *call) {
    if (!plait_graph_trains(call->graph))
        return PLAIT_UNCHANGED;
    PLAIT_SCOPED_ARENA(arena);
    int32_t limit = host->graph_value_limit(call->graph);
    recomputer r = {call->graph, PLAIT_NEW(&arena, facts, limit), limit};
    if (!r.of)
        return PLAIT_FAILED;
    PLAIT_EACH_NODE (node, r.graph)
        mark_kept(&r, node);
    PLAIT_EACH_NODE (node, r.graph)
        if (host->node_phase(node) == PLAIT_FORWARD && host->node_output(node, 0))
            study(&r, node);
    plait_status result = PLAIT_UNCHANGED;
    PLAIT_EACH_NODE (node, r.graph) {
        plait_status status = reads_backwards(node) ? read_twins(&r, node) : result;
        PLAIT_TRY(status);
        result = PLAIT_MIN(result, status);
    }
    return result;
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = recompute};

PLAIT_PLUGIN(.summary = "Computes cheap values again in the backward pass, instead of keeping them",
             .pass = &pass)
