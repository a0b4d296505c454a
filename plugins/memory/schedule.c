/* Exporters often compute everything of one kind first: all the projections, then all that reads
 * them. The order tried here goes depth first from the outputs, so that a value is computed just
 * before it is read, while it is still in cache. Of a node's operands the one with the longest
 * history goes first, so that the others do not wait in memory for it.
 *
 * An order's cost is the bytes that are live, summed over its steps. */
#include "plugins/memory/schedule.h"

#include <stdlib.h>

#include "sdk/base/arena.h"
#include "sdk/base/graph.h"

/* Stands for a size that depends on data. */
enum { GUESSED_SIZE = 16 };

typedef PLAIT_ARRAY(plait_node *) node_list;

typedef struct {
    plait_node *node;
    int32_t depth, input;
    bool is_opened; /* its producers have been put above it */
} visit;

typedef struct {
    plait_arena *arena;
    plait_graph *graph;
    node_list given, tried;
    PLAIT_ARRAY(visit) stack;
    int32_t *depth; /* by a node's index: the longest path from an input */
    bool *is_placed;
} scheduler;

static double bytes_of(const plait_graph *graph, const plait_value *value) {
    const plait_type *type = host->value_type(value);
    double bytes = (double)plait_dtype_bytes(type->dtype);
    for (int32_t axis = 0; axis < type->rank; axis++) {
        plait_dim size = host->dim_hint(graph, type->dims[axis]);
        bytes *= plait_dim_is_number(size) ? (double)size : GUESSED_SIZE;
    }
    return bytes;
}

static int32_t last_reader(const plait_value *value, const int32_t *until, int32_t end) {
    int32_t last = host->value_is_output(value) ? end : 0;
    for (int32_t use = 0; use < host->value_use_count(value); use++) {
        int32_t reads_until = until[host->node_index(host->value_user(value, use, NULL))];
        last = PLAIT_MAX(last, reads_until);
    }
    return last;
}

/* A view holds no memory, but reads its input for as long as it is read itself. */
static double cost_of(const scheduler *s, node_list order, int32_t *until) {
    double cost = 0;
    for (int32_t at = order.count - 1; at >= 0; at--) {
        const plait_node *node = order.at[at];
        int32_t *reads_until = &until[host->node_index(node)];
        *reads_until = at;
        for (int32_t i = 0; i < host->node_output_count(node); i++) {
            const plait_value *value = host->node_output(node, i);
            int32_t last = last_reader(value, until, order.count);
            if (host->node_op(node)->view)
                *reads_until = PLAIT_MAX(*reads_until, last);
            else if (last > at)
                cost += bytes_of(s->graph, value) * (last - at);
        }
    }
    return cost;
}

static plait_node *producer_of(const plait_node *node, int32_t input) {
    const plait_value *value = host->node_input(node, input);
    return value ? host->value_producer(value, NULL) : NULL;
}

static int32_t depth_of(const scheduler *s, const plait_node *node) {
    int32_t depth = 0;
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        if (producer_of(node, i))
            depth = PLAIT_MAX(depth, s->depth[host->node_index(producer_of(node, i))] + 1);
    return depth;
}

/* The deepest comes last, and so is taken first; of equals, the first input. */
static int by_turn(const void *left, const void *right) {
    const visit *a = left, *b = right;
    return a->depth != b->depth ? a->depth - b->depth : b->input - a->input;
}

static plait_status push_producers(scheduler *s, const plait_node *node) {
    int32_t first = s->stack.count;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        plait_node *producer = producer_of(node, i);
        if (producer)
            PLAIT_TRY(PLAIT_PUSH(s->arena, s->stack,
                                 (visit){producer, s->depth[host->node_index(producer)], i}));
    }
    qsort(s->stack.at + first, s->stack.count - first, sizeof(visit), by_turn);
    return PLAIT_OK;
}

static plait_status place_with_history(scheduler *s, plait_node *last) {
    PLAIT_TRY(PLAIT_PUSH(s->arena, s->stack, (visit){last}));
    while (s->stack.count > 0) {
        visit *top = &s->stack.at[s->stack.count - 1];
        bool *is_placed = &s->is_placed[host->node_index(top->node)];
        if (!*is_placed && !top->is_opened) {
            top->is_opened = true;
            PLAIT_TRY(push_producers(s, top->node));
            continue;
        }
        if (!*is_placed)
            PLAIT_TRY(PLAIT_PUSH(s->arena, s->tried, top->node));
        *is_placed = true;
        s->stack.count--;
    }
    return PLAIT_OK;
}

static bool is_read(const plait_node *node) {
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        if (host->value_use_count(host->node_output(node, i)) > 0)
            return true;
    return false;
}

/* Declines a graph whose order has a meaning of its own. */
static plait_status survey(scheduler *s) {
    PLAIT_EACH_NODE (node, s->graph) {
        if (host->node_op(node)->flags & PLAIT_OP_IMPURE || host->node_phase(node) != PLAIT_FORWARD)
            return PLAIT_DECLINED;
        s->depth[host->node_index(node)] = depth_of(s, node);
        PLAIT_TRY(PLAIT_PUSH(s->arena, s->given, node));
    }
    return PLAIT_OK;
}

plait_status schedule(plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t limit = host->graph_node_limit(graph);
    scheduler s = {.arena = &arena,
                   .graph = graph,
                   .depth = PLAIT_NEW(&arena, int32_t, limit),
                   .is_placed = PLAIT_NEW(&arena, bool, limit)};
    int32_t *until = PLAIT_NEW(&arena, int32_t, limit);
    plait_status surveyed = s.depth && s.is_placed && until ? survey(&s) : PLAIT_FAILED;
    if (surveyed != PLAIT_OK)
        return surveyed == PLAIT_DECLINED ? PLAIT_UNCHANGED : surveyed;

    for (int32_t i = 0; i < s.given.count; i++)
        if (!is_read(s.given.at[i]))
            PLAIT_TRY(place_with_history(&s, s.given.at[i]));
    if (s.tried.count == 0 || cost_of(&s, s.tried, until) >= cost_of(&s, s.given, until) ||
        !host->may_rewrite(s.tried.at[0], "reorder"))
        return PLAIT_UNCHANGED;
    for (int32_t i = 0; i < s.tried.count; i++)
        host->node_move_last(s.tried.at[i]);
    return PLAIT_OK;
}
