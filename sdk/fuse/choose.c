/* Chooses the groups. One starts at a pointwise node or a fold, and is of one of two kinds:
 *
 *   - with folds, all of one shape along the same axes, and the pointwise nodes that line up;
 *   - without: pointwise nodes, views before and among them, and concats at the end.
 *
 * No element is computed twice, so a group never holds both ends of a broadcast, nor a value that
 * is needed both through a view and in another way. */
#include "sdk/fuse/choose.h"

#include <plait/ext/property.h>

#include "sdk/group/explain.h"
#include "sdk/group/group.h"
#include "sdk/group/sums.h"

#define MISALIGNED "a group with a reduction takes only nodes that line up with its shape and axes"

typedef struct {
    plait_role role;
    bool kept;               /* by the filter, while it runs */
    const plait_node *sight; /* see sight_of; valid if `seen` */
    bool seen;
} node_facts;

typedef struct {
    plait_fusion how;
    plait_graph *graph;
    node_facts *facts; /* by node_index */
} fuser;

static node_facts *facts_of(const fuser *f, const plait_node *node) {
    return &f->facts[host->node_index(node)];
}

static plait_role role_in_pass(const fuser *f, const plait_node *node) {
    if (plait_is_shape_arithmetic(node) || !plait_may_fuse(f->how.rules, node))
        return PLAIT_ROLE_NONE;
    plait_role role = plait_role_of(f->how.rules, node);
    const plait_op *op = host->node_op(node);
    if (role == PLAIT_ROLE_NONE && op->reduction)
        host->explain(node, "a fused reduction needs constant axes and a dtype that it can fold");
    else if (role == PLAIT_ROLE_NONE && op->expr)
        host->explain(node, "it has too many inputs, or one that is not a tensor of known dtype");
    bool is_dead = role != PLAIT_ROLE_NONE && role != PLAIT_ROLE_VIEW &&
                   !plait_is_used(host->node_output(node, 0));
    return is_dead || (role == PLAIT_ROLE_FOLD && !f->how.fuses_rows) ? PLAIT_ROLE_NONE : role;
}

/* ---- Growing */

static plait_folding folds_in(const plait_selection *selection) {
    for (int32_t i = 0; i < selection->count; i++)
        if (facts_of(selection->plugin, selection->nodes[i])->role == PLAIT_ROLE_FOLD)
            return plait_folding_of(selection->nodes[i]);
    return (plait_folding){0};
}

/* By the first inputs' sizes; 0 if they do not tell. */
static double expected_count(const fuser *f, const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    double count = type && type->rank >= 0;
    for (int32_t axis = 0; type && axis < type->rank; axis++) {
        plait_dim dim = host->dim_hint(f->graph, type->dims[axis]);
        count *= plait_dim_is_number(dim) ? (double)dim : 0;
    }
    return count;
}

static bool spreads(const fuser *f, const plait_node *producer, const plait_node *user) {
    double count = expected_count(f, producer);
    return count > 0 && expected_count(f, user) > count;
}

static bool holds(const plait_selection *selection, const plait_node *newcomer,
                  const plait_node *node) {
    return node && (node == newcomer || selection->contains(selection, node));
}

/* Where the value's first use in the group is, so that it counts once. */
static bool is_first_read(const plait_selection *selection, const plait_node *newcomer,
                          int32_t member, int32_t input) {
    const plait_node *node = member < selection->count ? selection->nodes[member] : newcomer;
    for (int32_t i = 0; i <= member; i++) {
        const plait_node *reader = i < member ? selection->nodes[i] : node;
        for (int32_t k = 0; k < (i < member ? host->node_input_count(reader) : input); k++)
            if (host->node_input(reader, k) == host->node_input(node, input))
                return false;
    }
    return true;
}

/* Whether the group's loops would stay within the limit. Each piece of a view is a read of its own.
 * Results are left out, as loops can share those out among themselves. */
static bool has_room(const plait_selection *selection, const plait_node *newcomer) {
    const fuser *f = selection->plugin;
    int32_t reads = 0;
    for (int32_t i = 0; f->how.rules->most_operands && i <= selection->count; i++) {
        const plait_node *node = i < selection->count ? selection->nodes[i] : newcomer;
        reads += host->node_output_count(node) - 1;
        for (int32_t k = 0; k < host->node_input_count(node); k++) {
            const plait_value *input = host->node_input(node, k);
            double number;
            reads += input && !plait_constant_scalar(input, &number) &&
                     !holds(selection, newcomer, host->value_producer(input, NULL)) &&
                     is_first_read(selection, newcomer, i, k);
        }
    }
    return reads <= f->how.rules->most_inputs;
}

static bool lacks_contribution(const plait_selection *selection, const plait_node *sum) {
    const plait_node *maker = host->value_producer(host->node_input(sum, PLAIT_CONTRIBUTION), NULL);
    return maker && !selection->contains(selection, maker) &&
           facts_of(selection->plugin, maker)->role != PLAIT_ROLE_POINTWISE;
}

/* A running sum whose contribution cannot join is left for an add request: see sums.h. */
static bool hinders_a_sum(const plait_selection *selection, const plait_node *producer,
                          const plait_node *user) {
    return plait_is_running_sum(user) &&
           (lacks_contribution(selection, user) ||
            (plait_is_running_sum(producer) && lacks_contribution(selection, producer)));
}

/* What keeps `newcomer`, which is one of the other two, out of the group; or NULL. */
static const char *obstacle(const plait_selection *selection, const plait_node *producer,
                            const plait_node *user, const plait_node *newcomer) {
    const fuser *f = selection->plugin;
    plait_role role = facts_of(f, newcomer)->role;
    if (role == PLAIT_ROLE_NONE)
        return "only pointwise nodes, reductions, views and Concat are fused, and no size "
               "arithmetic";
    if (hinders_a_sum(selection, producer, user))
        return "a sum of gradients is left to the kernel that can add into it";
    if (selection->count >= f->how.max_nodes || !has_room(selection, newcomer))
        return "the group is full, by max_nodes or by its count of inputs";
    plait_folding folds = folds_in(selection);
    if (folds.domain)
        return plait_lines_up(&folds, newcomer, role) ? NULL : MISALIGNED;
    if (role == PLAIT_ROLE_FOLD) {
        folds = plait_folding_of(newcomer);
        return plait_lines_up(&folds, selection->nodes[0], PLAIT_ROLE_POINTWISE) ? NULL
                                                                                 : MISALIGNED;
    }
    plait_role from = facts_of(f, producer)->role;
    bool ends_in_concat = facts_of(f, user)->role == PLAIT_ROLE_CONCAT;
    if (from == PLAIT_ROLE_CONCAT || (ends_in_concat && from != PLAIT_ROLE_POINTWISE))
        return "a Concat can only end a group, after a pointwise node";
    return !ends_in_concat && spreads(f, producer, user)
               ? "the value is broadcast, so its elements would be computed many times"
               : NULL;
}

static bool starts(void *state, const plait_node *node) {
    plait_role role = facts_of(state, node)->role;
    return role == PLAIT_ROLE_POINTWISE || role == PLAIT_ROLE_FOLD;
}

/* A backward pass sums the same values along rows, for what it goes on to compute, and along
 * columns, for a weight's gradient. Only one kind can share their loop, so the first kind, whose
 * result is spread out again, chooses first. */
static bool starts_early(void *state, const plait_node *node) {
    const fuser *f = state;
    if (facts_of(f, node)->role != PLAIT_ROLE_FOLD || host->node_phase(node) != PLAIT_BACKWARD)
        return false;
    const plait_value *result = host->node_output(node, 0);
    for (int32_t use = 0; use < host->value_use_count(result); use++) {
        const plait_node *user = host->value_user(result, use, NULL);
        if (facts_of(f, user)->role == PLAIT_ROLE_POINTWISE && spreads(f, node, user))
            return true;
    }
    return false;
}

static bool grows_to_input(const plait_selection *selection, const plait_node *member,
                           const plait_node *producer) {
    return !obstacle(selection, producer, member, producer);
}

static bool grows_to_output(const plait_selection *selection, const plait_node *member,
                            const plait_node *user) {
    return !obstacle(selection, member, user, user);
}

/* ---- Filtering */

static const plait_node *sight_of(const fuser *f, const plait_node *node, bool *dropped);

static void drop(const fuser *f, const plait_node *node, bool *dropped) {
    if (node) {
        facts_of(f, node)->kept = false;
        *dropped = true;
    }
}

/* The view through which the group needs a value, or NULL if it needs it as it is. Where it is
 * needed in two ways, the views leave the group; so do one that ends it and a concat that does not.
 */
static const plait_node *sight_of_value(const fuser *f, const plait_node *maker,
                                        const plait_value *value, bool *dropped) {
    plait_role role = facts_of(f, maker)->role;
    const plait_node *sight = NULL;
    bool is_needed = host->value_is_output(value);
    bool escapes = is_needed;
    for (int32_t use = 0; use < host->value_use_count(value); use++) {
        const plait_node *user = host->value_user(value, use, NULL);
        const node_facts *facts = facts_of(f, user);
        const plait_node *own = !facts->kept                     ? NULL
                                : facts->role == PLAIT_ROLE_VIEW ? user
                                                                 : sight_of(f, user, dropped);
        if (is_needed && own != sight) {
            drop(f, own, dropped);
            drop(f, sight, dropped);
        }
        if (role == PLAIT_ROLE_CONCAT && facts->kept)
            drop(f, maker, dropped);
        escapes |= !facts->kept;
        is_needed = true;
        sight = own;
    }
    if (role == PLAIT_ROLE_VIEW && escapes)
        drop(f, maker, dropped);
    return sight;
}

static const plait_node *sight_of(const fuser *f, const plait_node *node, bool *dropped) {
    node_facts *facts = facts_of(f, node);
    for (int32_t k = 0; !facts->seen && k < host->node_output_count(node); k++)
        if (host->node_output(node, k))
            facts->sight = sight_of_value(f, node, host->node_output(node, k), dropped);
    facts->seen = true;
    return facts->sight;
}

static void filter(const plait_selection *selection, bool *keep) {
    const fuser *f = selection->plugin;
    plait_folding folds = folds_in(selection);
    for (int32_t i = 0; i < selection->count; i++) {
        node_facts *facts = facts_of(f, selection->nodes[i]);
        facts->kept = !folds.domain || plait_lines_up(&folds, selection->nodes[i], facts->role);
    }
    for (bool dropped = !folds.domain; dropped;) {
        dropped = false;
        for (int32_t i = 0; i < selection->count; i++)
            facts_of(f, selection->nodes[i])->seen = false;
        for (int32_t i = 0; i < selection->count; i++)
            if (facts_of(f, selection->nodes[i])->kept)
                sight_of(f, selection->nodes[i], &dropped);
    }
    for (int32_t i = 0; i < selection->count; i++) {
        node_facts *facts = facts_of(f, selection->nodes[i]);
        keep[i] = facts->kept;
        if (!keep[i])
            host->explain(selection->nodes[i], folds.domain
                                                   ? MISALIGNED
                                                   : "a view or a Concat is fused only if the "
                                                     "group needs its elements in one way");
        facts->kept = false;
    }
}

static void explain_edge(const plait_selection *selection, const plait_node *producer,
                         const plait_node *user, const plait_node *outsider) {
    if (!outsider || host->node_body(outsider) || selection->contains(selection, outsider))
        return;
    const char *reason = obstacle(selection, producer, user, outsider);
    if (reason)
        plait_keep_apart(producer, user, reason);
}

static void explain_border(const plait_selection *selection, const plait_node *member) {
    for (int32_t k = 0; k < host->node_input_count(member); k++) {
        const plait_value *input = host->node_input(member, k);
        const plait_node *producer = input ? host->value_producer(input, NULL) : NULL;
        explain_edge(selection, producer, member, producer);
    }
    for (int32_t k = 0; k < host->node_output_count(member); k++)
        for (int32_t use = 0; use < host->value_use_count(host->node_output(member, k)); use++) {
            const plait_node *user = host->value_user(host->node_output(member, k), use, NULL);
            explain_edge(selection, member, user, user);
        }
}

static plait_status make_group(const plait_selection *selection) {
    const fuser *f = selection->plugin;
    for (int32_t i = 0; i < selection->count; i++)
        explain_border(selection, selection->nodes[i]);
    return host->group_create(selection->nodes, selection->count, f->how.provider, f->how.attrs)
               ? PLAIT_OK
               : PLAIT_FAILED;
}

static plait_status group_from(fuser *f, bool (*seeds)(void *state, const plait_node *node)) {
    plait_property property = {.size = sizeof property,
                               .starts = seeds,
                               .grows_to_input = grows_to_input,
                               .grows_to_output = grows_to_output,
                               .filter = filter,
                               .replace = make_group};
    return plait_group_by_property(f->graph, &property, f, f->how.provider);
}

plait_status plait_fuse_graph(const plait_fusion *fusion, plait_graph *graph) {
    fuser f = {*fusion, graph};
    PLAIT_SCOPED_ARENA(arena);
    plait_status expanded = plait_expand_for_fusion(fusion, graph);
    PLAIT_TRY(expanded);

    /* Each group that is made is a further node. */
    f.facts = PLAIT_NEW(&arena, node_facts, 2 * (size_t)host->graph_node_limit(f.graph));
    if (!f.facts)
        return PLAIT_FAILED;
    PLAIT_EACH_NODE (node, f.graph)
        facts_of(&f, node)->role = role_in_pass(&f, node);
    plait_status early = plait_graph_trains(graph) ? group_from(&f, starts_early) : PLAIT_UNCHANGED;
    PLAIT_TRY(early);
    plait_status rest = group_from(&f, starts);
    PLAIT_TRY(rest);
    return PLAIT_MIN(expanded, PLAIT_MIN(early, rest));
}
