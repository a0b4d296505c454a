/* The rules, and what they share with the driver.
 *
 * A rule looks at one node, and declines unless it applies. Otherwise it asks may_rewrite, builds
 * the replacement and calls finish. No rule changes a NaN, an infinity, the sign of a zero, a
 * rounding through a narrower type or wrap-around, and each holds for every size, 0 included. */
#ifndef PLAIT_SIMPLIFY_RULES_H
#define PLAIT_SIMPLIFY_RULES_H

#include "sdk/base/build.h"
#include "sdk/base/map.h"

/* X(name, operators), in the order they are tried. "*" stands for any operator. The sentence above
 * each rule's function says when it is valid. */
#define NODE_RULES(X)                                                                              \
    X(dead_code, "*")                                                                              \
    X(no_op, "*")                                                                                  \
    X(known_contents, "*")                                                                         \
    X(common_subexpression, "*")                                                                   \
    X(same_contents, "*")                                                                          \
    X(expansion, "*")                                                                              \
    X(taken_branch, "If")                                                                          \
    X(unchanged_carry, "Loop")                                                                     \
    X(needless_ports, "If Loop Scan SequenceMap")                                                  \
    X(known_ranks, "Loop Scan")                                                                    \
    X(known_pieces, "SplitToSequence")                                                             \
    X(edited_sequence, "SequenceInsert SequenceErase")                                             \
    X(known_item, "SequenceAt")                                                                    \
    X(piece_as_slice, "SequenceAt")                                                                \
    X(known_length, "SequenceLength")                                                              \
    X(known_concat, "ConcatFromSequence")                                                          \
    X(known_optional, "OptionalHasElement OptionalGetElement")                                     \
    X(transposed_weight, "Transpose")                                                              \
    X(fold, "*")                                                                                   \
    X(constant_target, "Reshape")                                                                  \
    X(reshape_chain, "*")                                                                          \
    X(batched_transpose, "Reshape")                                                                \
    X(transpose_chain, "Transpose")                                                                \
    X(gather_as_slice, "Gather")                                                                   \
    X(whole_rows, "GatherElements ScatterElements")                                                \
    X(empty_piece, "Concat")                                                                       \
    X(stack_as_rows, "Concat")                                                                     \
    X(stacked_terms, "Add")                                                                        \
    X(neutral_operand, "Add Sub Mul Div Pow And Or Xor")                                           \
    X(zero_before_softmax, "Add")                                                                  \
    X(exact_reciprocal, "Div")                                                                     \
    X(double_negation, "Neg Not")                                                                  \
    X(cast_chain, "Cast")                                                                          \
    X(uniform_condition, "Where")                                                                  \
    X(implied_expand, "Add Sub Mul Div Pow Min Max And Or Xor Where Equal Less Greater "           \
                      "LessOrEqual GreaterOrEqual")                                                \
    X(half_in_float, "*")                                                                          \
    X(idle_rounding, "Cast")                                                                       \
    X(tail_before_transpose, "*")                                                                  \
    X(pad_into_conv, "Conv")                                                                       \
    X(scale_into_weights, "Mul")                                                                   \
    X(shift_into_bias, "Add Sub")                                                                  \
    X(batch_norm_into_weights, "BatchNormalization")                                               \
    X(batch_norm_as_affine, "BatchNormalization")

/* These look at the whole graph, after each sweep of the others. */
#define GRAPH_RULES(X) X(hoist_products)

typedef struct simplifier {
    plait_graph *graph;
    plait_arena *arena;  /* lasts for one sweep, as do the maps */
    const char *rule;    /* the one that is being tried */
    int32_t first_new;   /* the index of the first node of the rewrite in hand */
    int32_t n_old_nodes; /* those with a lower index were there before the pass */
    int64_t n_rewrites;
    bool awaits_gradients;             /* the graph holds a request for them */
    PLAIT_ARRAY(plait_node *) pending; /* a stack of nodes to visit */

    int64_t fold_bytes, fold_flops; /* what is left of the two budgets */
    plait_map expressions, constants, contents;
} simplifier;

#define DECLARE_NODE_RULE(name, ops) plait_status name(simplifier *s, plait_node *node);
#define DECLARE_GRAPH_RULE(name) plait_status name(simplifier *s);
NODE_RULES(DECLARE_NODE_RULE)
GRAPH_RULES(DECLARE_GRAPH_RULE)

/* ---- simplify.c */

bool may_rewrite(simplifier *s, plait_node *node);
/* Replaces the node's outputs. The nodes just built at it are visited next. */
plait_status finish(simplifier *s, plait_node *node, plait_value *const *results);
/* Both at once, for a node whose one output is a value that already exists. */
plait_status bypass(simplifier *s, plait_node *node, plait_value *value);
/* The node's attributes with one changed or added. NULL on failure. */
const plait_attr *attrs_with(simplifier *s, const plait_node *node, plait_attr changed);

bool holds_graphs(const plait_node *node);

static inline plait_node *producer_of(const plait_value *value) {
    return value ? host->value_producer(value, NULL) : NULL;
}

/* Only for a type whose sizes are numbers. */
static inline int64_t element_count(const plait_type *type) {
    return plait_dim_product(NULL, type, 0, type->rank);
}

/* ---- reshape.c */

/* A constant second input for Reshape, with its attribute. */
typedef struct reshape_target {
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    bool allowzero;
} reshape_target;

/* Whether one constant target turns `from` into `to` for every size. */
bool find_target(const plait_type *from, const plait_type *to, reshape_target *target);
plait_value *build_reshape(plait_builder builder, plait_value *value, const reshape_target *target);

/* A Transpose's order of axes. Returns their count, or -1 if that is unknown. */
int32_t read_permutation(const plait_node *transpose, int64_t perm[PLAIT_MAX_RANK]);

#endif
