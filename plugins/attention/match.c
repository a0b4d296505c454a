#include "plugins/attention/match.h"

#include <math.h>

#include "sdk/loop/epilogue.h"
#include "sdk/provider/nodes.h"

enum { MOST_USES = 8 };

static bool holds(const match *m, const plait_node *node) {
    for (int32_t i = 0; i < m->count; i++)
        if (m->nodes[i] == node)
            return true;
    return false;
}

static bool take(match *m, plait_node *node) {
    if (m->count == MOST_NODES)
        return false;
    m->nodes[m->count++] = node;
    return true;
}

static plait_node *only_user(const plait_value *value) {
    return host->value_use_count(value) == 1 ? plait_only_user(value) : NULL;
}

/* ---- Single nodes */

static bool is_matrices(const plait_type *type) {
    return plait_is_dense_float(type) && type->rank >= 2 && type->device <= PLAIT_CPU;
}

static bool is_product(const plait_node *node) {
    return plait_is_op(node, "MatMul") && is_matrices(plait_input_type(node, 0)) &&
           is_matrices(plait_input_type(node, 1)) && is_matrices(plait_output_type(node, 0));
}

static bool is_row_softmax(const plait_node *node) {
    if (!plait_is_op(node, "Softmax") || !is_matrices(plait_input_type(node, 0)))
        return false;
    int64_t axis = plait_attr_int(node, "axis");
    return axis == -1 || axis == plait_input_type(node, 0)->rank - 1;
}

static plait_dim count_matrices(const plait_node *node, const plait_type *type) {
    return plait_dim_product(host->node_graph(node), type, 0, type->rank - 2);
}

/* Such a node keeps each matrix whole, and the matrices in their order. Its rows may be counted by
 * another symbol, as when the mask tells how many keys there are: all else being equal, they are.
 */
static bool reshapes_batch(const plait_node *node) {
    if (!(host->node_op(node)->flags & PLAIT_OP_RESHAPES) || host->node_output_count(node) != 1)
        return false;
    const plait_type *from = plait_input_type(node, 0);
    const plait_type *to = plait_output_type(node, 0);
    if (from->rank < 2 || to->rank < 2 ||
        !plait_dim_same(from->dims[from->rank - 1], to->dims[to->rank - 1]))
        return false;
    plait_dim columns = to->dims[to->rank - 1];
    return plait_dim_same(from->dims[from->rank - 2], to->dims[to->rank - 2]) ||
           (plait_dim_is_number(columns) && columns > 0 &&
            plait_dim_same(count_matrices(node, from), count_matrices(node, to)));
}

static bool swaps_last_axes(const plait_node *node) {
    if (!plait_is_op(node, "Transpose"))
        return false;
    int32_t rank = plait_output_type(node, 0)->rank;
    plait_ints perm = plait_attr_ints(node, "perm");
    if (perm.count != rank)
        return rank == 2;
    for (int32_t axis = 0; axis < rank - 2; axis++)
        if (perm.at[axis] != axis)
            return false;
    return perm.at[rank - 1] == rank - 2;
}

/* The input that the node multiplies by a moderate constant, or NULL. A factor above 1 could make
 * an infinity, so it must stay where it is. */
static plait_value *scaled_input(const plait_node *node, float *scale) {
    bool divides = plait_is_op(node, "Div");
    for (int32_t i = 0; i < (divides ? 1 : plait_is_op(node, "Mul") ? 2 : 0); i++) {
        double factor;
        if (!plait_constant_scalar(host->node_input(node, 1 - i), &factor) ||
            plait_input_type(node, i)->rank != plait_output_type(node, 0)->rank)
            continue;
        factor = divides ? 1 / factor : factor;
        if (fabs(factor) >= 0x1p-12 && fabs(factor) <= 1) {
            *scale = (float)factor;
            return host->node_input(node, i);
        }
    }
    return NULL;
}

/* ---- Backwards from a product */

/* Takes the node that made the source's value, if the kernel can do its work in passing. */
static bool step_back(match *m, source *s, bool may_scale) {
    plait_node *node = host->value_producer(s->value, NULL);
    if (!node || m->count == MOST_NODES || !only_user(s->value))
        return false;
    plait_value *input = host->node_input(node, 0);
    if (!input || !is_matrices(host->value_type(input)))
        input = NULL;
    if (input && swaps_last_axes(node)) {
        s->transposed = !s->transposed;
    } else if (!input || !reshapes_batch(node)) {
        input = may_scale && !s->scaling ? scaled_input(node, &s->scale) : NULL;
        if (!input)
            return false;
        s->scaling = node;
        s->unscaled = input;
    }
    s->value = input;
    return take(m, node);
}

static source trace_back(match *m, plait_value *operand, bool may_scale) {
    source s = {.value = operand, .operand = operand, .scale = 1};
    while (step_back(m, &s, may_scale))
        continue;
    return s;
}

/* ---- Forwards */

typedef bool (*node_test)(const plait_node *node);

/* Takes every user of the value, but for one that ends the stretch. */
static bool take_users(match *m, stretch *s, plait_value *value, node_test ends,
                       plait_node **last) {
    if (host->value_is_output(value) || host->value_use_count(value) > MOST_USES)
        return false;
    for (int32_t use = 0; use < host->value_use_count(value); use++) {
        int32_t position;
        plait_node *user = host->value_user(value, use, &position);
        if (holds(m, user))
            continue;
        if (!*last && position == 0 && ends(user)) {
            *last = user;
            s->end = value;
            continue;
        }
        bool reshapes = position == 0 && reshapes_batch(user);
        s->reshapes |= reshapes;
        if (!(reshapes || plait_is_pointwise(user)) || !take(m, user))
            return false;
    }
    return true;
}

/* Gives the node that ends the stretch, which is taken too; or NULL. */
static plait_node *follow(match *m, stretch *s, plait_value *start, node_test ends) {
    *s = (stretch){.start = start, .first = m->count};
    plait_node *last = NULL;
    if (!take_users(m, s, start, ends, &last))
        return NULL;
    for (int32_t i = s->first; i < m->count; i++)
        if (!take_users(m, s, host->node_output(m->nodes[i], 0), ends, &last))
            return NULL;
    s->count = m->count - s->first;
    return last && take(m, last) ? last : NULL;
}

/* Whether no node broadcasts a value of the stretch to a larger shape. */
static bool keeps_size(const match *m, const stretch *s) {
    for (int32_t n = s->first; n < s->first + s->count; n++) {
        const plait_node *node = m->nodes[n];
        for (int32_t i = 0; !reshapes_batch(node) && i < host->node_input_count(node); i++) {
            const plait_value *input = host->node_input(node, i);
            if (input && holds(m, host->value_producer(input, NULL)) &&
                !plait_epilogue_takes(node, input))
                return false;
        }
    }
    return true;
}

/* Looks through reshapes, and through Where(IsNaN(p), anything, p). */
static bool keeps_numbers(const stretch *weights) {
    const plait_value *value = weights->end;
    while (value != weights->start) {
        const plait_node *node = host->value_producer(value, NULL);
        if (node && reshapes_batch(node)) {
            value = host->node_input(node, 0);
            continue;
        }
        if (!plait_is_op(node, "Where"))
            return false;
        const plait_node *test = plait_made_by(host->node_input(node, 0), "IsNaN");
        value = host->node_input(node, 2);
        if (!test || host->node_input(test, 0) != value)
            return false;
    }
    return true;
}

bool match_attention(plait_node *node, match *m) {
    if (!is_product(node))
        return false;
    plait_value *scores = host->node_output(node, 0);
    *m = (match){.product = scores, .scale = 1};
    take(m, node);
    plait_node *next = only_user(scores);
    if (scaled_input(next, &m->scale) && take(m, next))
        scores = host->node_output(next, 0);

    plait_node *softmax = follow(m, &m->scores, scores, is_row_softmax);
    if (!softmax || (m->scores.reshapes && !keeps_size(m, &m->scores)))
        return false;
    plait_node *second = follow(m, &m->weights, host->node_output(softmax, 0), is_product);
    if (!second || !keeps_size(m, &m->weights))
        return false;
    m->keeps_numbers = keeps_numbers(&m->weights);
    m->mixed = host->node_output(second, 0);

    m->queries = trace_back(m, host->node_input(node, 0), true);
    m->keys = trace_back(m, host->node_input(node, 1), true);
    m->values = trace_back(m, host->node_input(second, 1), false);
    next = only_user(m->mixed);
    if (next && reshapes_batch(next))
        take(m, next);
    return true;
}
