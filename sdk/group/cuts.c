/* Each taken set counts as one vertex, and vertices have ranks that never fall along an edge. So a
 * search for paths from the open set to some vertex may stop at that vertex's rank. The search
 * keeps its place between questions: it marks all that lies downstream of the set, in the order of
 * rank, and only as far as it has been asked. */
#include "sdk/group/cuts.h"

#include <stdlib.h>

#include "sdk/base/graph.h"

/* The edges that the searches for one set may follow. */
enum { STEPS_PER_SET = 2048, STEPS_PER_MEMBER = 64 };

typedef struct vertex vertex;
typedef PLAIT_ARRAY(plait_node *) node_list;

struct vertex {
    plait_node *node;
    node_list producers, users;
    int32_t position; /* in the graph's order */
    bool taken;
    vertex *leader; /* stands for its taken set; or itself */
    vertex *next;   /* in its taken set */

    /* These matter only in a leader. */
    int32_t rank;
    int64_t n_edges; /* from all of its set to their users */
    bool marked;     /* in the open set, or downstream of it */
    bool member;     /* in the open set */
};

/* Each has room for every vertex. */
typedef struct vertex_list {
    vertex **at;
    int32_t count;
} vertex_list;

struct plait_cuts {
    vertex *vertices; /* by node_index */
    int32_t limit;
    node_list nodes;

    /* The open set. */
    vertex_list marked;
    vertex_list frontier; /* marked, but its users may not be: a heap, the lowest rank first */
    vertex_list sorted;   /* room for plait_cuts_open */
    const plait_node *first;
    int32_t top_rank; /* of the members */
    int64_t steps_left;
};

static vertex *vertex_of(const plait_cuts *cuts, const plait_node *node) {
    int32_t index = host->node_index(node);
    return index < cuts->limit && cuts->vertices[index].node == node ? &cuts->vertices[index]
                                                                     : NULL;
}

static vertex *leader_of(const plait_cuts *cuts, const plait_node *node) {
    return cuts->vertices[host->node_index(node)].leader;
}

/* ---- Recording the graph */

static plait_status record(plait_arena *arena, plait_cuts *cuts, plait_node *node) {
    vertex *self = &cuts->vertices[host->node_index(node)];
    int32_t position = cuts->nodes.count;
    *self = (vertex){.node = node, .position = position, .leader = self, .rank = position};
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        plait_value *input = host->node_input(node, i);
        plait_node *producer = input ? host->value_producer(input, NULL) : NULL;
        if (!producer)
            continue;
        vertex *source = leader_of(cuts, producer);
        if (source->users.count && source->users.at[source->users.count - 1] == node)
            continue;
        PLAIT_TRY(PLAIT_PUSH(arena, source->users, node));
        PLAIT_TRY(PLAIT_PUSH(arena, self->producers, producer));
        source->n_edges++;
    }
    return PLAIT_PUSH(arena, cuts->nodes, node);
}

plait_cuts *plait_cuts_create(plait_arena *arena, plait_graph *graph) {
    int32_t limit = host->graph_node_limit(graph);
    plait_cuts *cuts = PLAIT_NEW(arena, plait_cuts, 1);
    vertex *vertices = PLAIT_NEW(arena, vertex, limit);
    vertex **lists = PLAIT_NEW(arena, vertex *, 3 * (size_t)limit);
    if (!cuts || !vertices || !lists)
        return NULL;
    *cuts = (plait_cuts){.vertices = vertices,
                         .limit = limit,
                         .marked.at = lists,
                         .frontier.at = lists + limit,
                         .sorted.at = lists + 2 * (size_t)limit};
    PLAIT_EACH_NODE (node, graph)
        if (record(arena, cuts, node) != PLAIT_OK)
            return NULL;
    return cuts;
}

plait_nodes plait_cuts_nodes(const plait_cuts *cuts) {
    return (plait_nodes){cuts->nodes.at, cuts->nodes.count};
}

plait_nodes plait_cuts_producers(const plait_cuts *cuts, const plait_node *node) {
    const vertex *self = vertex_of(cuts, node);
    return self ? (plait_nodes){self->producers.at, self->producers.count} : (plait_nodes){0};
}

plait_nodes plait_cuts_users(const plait_cuts *cuts, const plait_node *node) {
    const vertex *self = vertex_of(cuts, node);
    return self ? (plait_nodes){self->users.at, self->users.count} : (plait_nodes){0};
}

bool plait_cuts_is_free(const plait_cuts *cuts, const plait_node *node) {
    const vertex *self = vertex_of(cuts, node);
    return self && !self->taken && host->node_graph(node) && !host->node_body(node);
}

bool plait_cuts_holds(const plait_cuts *cuts, const plait_node *node) {
    const vertex *self = node ? vertex_of(cuts, node) : NULL;
    return self && self->member;
}

/* ---- Searching */

static void heap_push(vertex_list *heap, vertex *item) {
    int32_t hole = heap->count++;
    for (; hole > 0 && heap->at[(hole - 1) / 2]->rank > item->rank; hole = (hole - 1) / 2)
        heap->at[hole] = heap->at[(hole - 1) / 2];
    heap->at[hole] = item;
}

static vertex *heap_pop(vertex_list *heap) {
    vertex *lowest = heap->at[0];
    vertex *item = heap->at[--heap->count];
    int32_t hole = 0;
    for (int32_t child = 1; child < heap->count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < heap->count && heap->at[child + 1]->rank < heap->at[child]->rank)
            child++;
        if (heap->at[child]->rank >= item->rank)
            break;
        heap->at[hole] = heap->at[child];
    }
    heap->at[hole] = item;
    return lowest;
}

static bool spend(plait_cuts *cuts, int64_t steps) {
    if (steps > cuts->steps_left)
        return false;
    cuts->steps_left -= steps;
    return true;
}

static void mark(plait_cuts *cuts, vertex *self) {
    if (!self->marked)
        cuts->marked.at[cuts->marked.count++] = self;
    self->marked = true;
}

/* Returns whether a member is among them. */
static bool mark_users(plait_cuts *cuts, const vertex *leader) {
    bool meets_member = false;
    for (const vertex *part = leader; part; part = part->next)
        for (int32_t i = 0; i < part->users.count; i++) {
            vertex *user = leader_of(cuts, part->users.at[i]);
            meets_member |= user->member;
            mark(cuts, user);
        }
    return meets_member;
}

static void unmark_from(plait_cuts *cuts, int32_t first) {
    while (cuts->marked.count > first) {
        vertex *last = cuts->marked.at[--cuts->marked.count];
        last->marked = last->member = false;
    }
}

/* Whether a path may lead from the set to the candidate through something outside. */
static bool may_be_reached_from_outside(plait_cuts *cuts, const vertex *candidate) {
    while (cuts->frontier.count && cuts->frontier.at[0]->rank <= candidate->rank) {
        if (!spend(cuts, 1 + cuts->frontier.at[0]->n_edges))
            return true;
        int32_t fresh = cuts->marked.count;
        mark_users(cuts, heap_pop(&cuts->frontier));
        for (; fresh < cuts->marked.count; fresh++)
            heap_push(&cuts->frontier, cuts->marked.at[fresh]);
    }
    if (!candidate->marked)
        return false;
    if (!spend(cuts, candidate->producers.count))
        return true;
    for (int32_t i = 0; i < candidate->producers.count; i++) {
        const vertex *producer = leader_of(cuts, candidate->producers.at[i]);
        if (producer->marked && !producer->member)
            return true;
    }
    return false;
}

/* Marks a candidate and what follows it, unless a path may lead from it to the set through
 * something outside. What is marked already has no such path, or the set would have a cycle. */
static bool mark_unless_it_leads_back(plait_cuts *cuts, vertex *candidate) {
    if (!spend(cuts, candidate->n_edges))
        return false;
    int32_t first = cuts->marked.count;
    mark(cuts, candidate);
    mark_users(cuts, candidate);
    for (int32_t i = first + 1; i < cuts->marked.count; i++) {
        const vertex *outside = cuts->marked.at[i];
        if (outside->rank <= cuts->top_rank &&
            (!spend(cuts, 1 + outside->n_edges) || mark_users(cuts, outside))) {
            unmark_from(cuts, first);
            return false;
        }
    }
    for (int32_t i = first + 1; i < cuts->marked.count; i++)
        if (cuts->marked.at[i]->rank > cuts->top_rank)
            heap_push(&cuts->frontier, cuts->marked.at[i]);
    return true;
}

/* ---- The open set */

static int32_t device_of(const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    return type && type->device != PLAIT_DEVICE_UNKNOWN ? type->device : PLAIT_CPU;
}

bool plait_cuts_add(plait_cuts *cuts, const plait_node *node) {
    if (!plait_cuts_is_free(cuts, node) || plait_cuts_holds(cuts, node))
        return false;
    if (cuts->first && (host->node_phase(node) != host->node_phase(cuts->first) ||
                        device_of(node) != device_of(cuts->first)))
        return false;
    vertex *candidate = leader_of(cuts, node);
    if (may_be_reached_from_outside(cuts, candidate))
        return false;
    if (!candidate->marked && !mark_unless_it_leads_back(cuts, candidate))
        return false;
    candidate->member = true;
    cuts->first = cuts->first ? cuts->first : node;
    cuts->top_rank = PLAIT_MAX(cuts->top_rank, candidate->rank);
    cuts->steps_left += STEPS_PER_MEMBER;
    return true;
}

static void drop_open_set(plait_cuts *cuts) {
    unmark_from(cuts, 0);
    cuts->frontier.count = 0;
    cuts->first = NULL;
    cuts->top_rank = -1;
    cuts->steps_left = STEPS_PER_SET;
}

static int compare_places(const void *left, const void *right) {
    const vertex *a = *(vertex *const *)left, *b = *(vertex *const *)right;
    return a->rank != b->rank ? a->rank - b->rank : a->position - b->position;
}

/* Producers join before their users, so that no path runs through a node that is yet to join. */
void plait_cuts_open(plait_cuts *cuts, plait_node *const *nodes, int32_t count) {
    drop_open_set(cuts);
    vertex_list *sorted = &cuts->sorted;
    sorted->count = 0;
    for (int32_t i = 0; i < count && sorted->count < cuts->limit; i++)
        if (plait_cuts_is_free(cuts, nodes[i]))
            sorted->at[sorted->count++] = leader_of(cuts, nodes[i]);
    qsort(sorted->at, sorted->count, sizeof *sorted->at, compare_places);
    for (int32_t i = 0; i < sorted->count; i++) {
        cuts->steps_left += sorted->at[i]->n_edges + sorted->at[i]->producers.count;
        plait_cuts_add(cuts, sorted->at[i]->node);
    }
}

/* The set moves to its last member's rank, and pushes along what it passes of its descendants. */
void plait_cuts_close(plait_cuts *cuts) {
    vertex *leader = cuts->first ? leader_of(cuts, cuts->first) : NULL;
    for (int32_t i = 0; leader && i < cuts->marked.count; i++) {
        vertex *self = cuts->marked.at[i];
        self->rank = PLAIT_MAX(self->rank, cuts->top_rank);
        self->taken |= self->member;
        if (self->member && self != leader) {
            self->leader = leader;
            self->next = leader->next;
            leader->next = self;
            leader->n_edges += self->n_edges;
        }
    }
    drop_open_set(cuts);
}

bool plait_cuts_take(plait_cuts *cuts, plait_node *const *nodes, int32_t count) {
    plait_cuts_open(cuts, nodes, count);
    for (int32_t i = 0; i < count; i++)
        if (!plait_cuts_holds(cuts, nodes[i]))
            return false;
    plait_cuts_close(cuts);
    return count > 0;
}

plait_status plait_cuts_rewrite(plait_graph *graph, plait_rewrite_fn *rewrite, void *state) {
    PLAIT_SCOPED_ARENA(arena);
    plait_cuts *cuts = plait_cuts_create(&arena, graph);
    if (!cuts)
        return PLAIT_FAILED;
    plait_status result = PLAIT_UNCHANGED;
    for (int32_t i = 0; i < cuts->nodes.count; i++) {
        plait_node *node = cuts->nodes.at[i];
        plait_status status = plait_cuts_is_free(cuts, node) ? rewrite(state, cuts, node) : result;
        if (status == PLAIT_FAILED)
            return status;
        result = PLAIT_MIN(result, status);
    }
    return result;
}
