#include "tools/train/gradients.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/base/build.h"
#include "sdk/base/suggest.h"

const char *plait_training_pipeline(const char *chosen) {
    const char *name = chosen ? chosen : secure_getenv("PLAIT_PIPELINE");
    return name && *name ? name : "train";
}

/* ---- Choosing */

static const char *name_of(const plait_leaf *leaf) {
    return host->value_name(leaf->value);
}

static plait_status refuse_pattern(const plait_leaves *leaves, const char *pattern) {
    if (strcmp(pattern, "weights") == 0)
        return PLAIT_FAIL("the model has no weights");
    plait_suggestion suggestion = {.typed = pattern};
    plait_suggestion_offer(&suggestion, "weights");
    for (int32_t i = 0; i < leaves->count; i++) {
        const char *name = name_of(&leaves->at[i]);
        if (fnmatch(pattern, name, 0) == 0)
            return PLAIT_FAIL("'%s' matches no weight; to take '%s' all the same, name it in full",
                              pattern, name);
        plait_suggestion_offer(&suggestion, name);
    }
    return PLAIT_FAIL("no float input or initializer that the model uses is named '%s'%s", pattern,
                      plait_suggestion_text(&suggestion).text);
}

static plait_status choose_matches(const plait_leaves *leaves, const char *pattern, uint32_t kinds,
                                   bool *chosen) {
    bool any = false;
    bool means_weights = strcmp(pattern, "weights") == 0;
    for (int32_t i = 0; i < leaves->count; i++) {
        const plait_leaf *leaf = &leaves->at[i];
        if (means_weights ? leaf->kind == PLAIT_LEAF_WEIGHT
                          : kinds >> leaf->kind & 1 && fnmatch(pattern, name_of(leaf), 0) == 0)
            any = chosen[host->value_index(leaf->value)] = true;
    }
    return any ? PLAIT_OK : refuse_pattern(leaves, pattern);
}

/* A trainer gives each use of a merged weight a copy, which is named NAME.copy1 and so on. */
static void choose_with_copies(const plait_leaves *leaves, const plait_value *named, bool *chosen) {
    const char *name = host->value_name(named);
    size_t length = strlen(name);
    chosen[host->value_index(named)] = true;
    for (int32_t i = 0; i < leaves->count; i++) {
        const char *other = name_of(&leaves->at[i]);
        if (strncmp(other, name, length) == 0 && fnmatch(".copy[1-9]*", other + length, 0) == 0)
            chosen[host->value_index(leaves->at[i].value)] = true;
    }
}

plait_status plait_choose_leaves(const plait_leaves *leaves, const char *const *patterns,
                                 uint32_t kinds, bool *chosen) {
    PLAIT_SCOPED_ARENA(arena);
    plait_map by_name = {0};
    for (int32_t i = 0; i < leaves->count; i++)
        PLAIT_TRY(plait_map_value(&arena, &by_name, leaves->at[i].value));
    for (; *patterns; patterns++) {
        const plait_value *named = plait_value_named(&by_name, *patterns);
        if (named)
            choose_with_copies(leaves, named, chosen);
        else
            PLAIT_TRY(choose_matches(leaves, *patterns, kinds, chosen));
    }
    return PLAIT_OK;
}

/* ---- Differentiating */

plait_node *plait_build_gradients(plait_graph *graph, plait_value *y, const plait_values *by) {
    PLAIT_SCOPED_ARENA(arena);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, by->count + 1);
    if (!inputs)
        return NULL;
    inputs[0] = y;
    for (int32_t i = 0; i < by->count; i++)
        inputs[1 + i] = by->at[i];
    plait_builder b = {.graph = graph, .phase = PLAIT_BACKWARD};
    return plait_build_node(b, "plait.Gradient", NULL, inputs, by->count + 1, by->count);
}

static plait_status choose_variables(plait_arena *arena, plait_graph *graph,
                                     const char *const *patterns, plait_values *variables) {
    plait_leaves leaves = {0};
    PLAIT_TRY(plait_find_leaves(arena, graph, &leaves));
    bool *chosen = PLAIT_NEW(arena, bool, host->graph_value_limit(graph));
    if (!chosen)
        return PLAIT_FAILED;
    uint32_t kinds = 1U << PLAIT_LEAF_INPUT | 1U << PLAIT_LEAF_WEIGHT | 1U << PLAIT_LEAF_TABLE;
    PLAIT_TRY(plait_choose_leaves(&leaves, patterns, kinds, chosen));
    for (int32_t i = 0; i < leaves.count; i++) {
        plait_value *value = leaves.at[i].value;
        if (!chosen[host->value_index(value)])
            continue;
        if (plait_is_constant(value))
            PLAIT_TRY(host->value_make_parameter(value));
        PLAIT_TRY(PLAIT_PUSH(arena, *variables, value));
    }
    return PLAIT_OK;
}

plait_status plait_add_gradient_outputs(void *patterns, plait_graph *graph) {
    PLAIT_SCOPED_ARENA(arena);
    if (host->graph_output_count(graph) == 0)
        return PLAIT_FAIL("the model has no output to take a gradient of");
    while (host->graph_output_count(graph) > 1)
        PLAIT_TRY(host->graph_remove_output(graph, host->graph_output_count(graph) - 1));
    plait_values variables = {0};
    PLAIT_TRY(choose_variables(&arena, graph, patterns, &variables));
    const plait_node *node = plait_build_gradients(graph, host->graph_output(graph, 0), &variables);
    for (int32_t i = 0; node && i < variables.count; i++)
        PLAIT_TRY(host->graph_add_output(graph, host->value_name(variables.at[i]),
                                         host->node_output(node, i), NULL));
    return node ? PLAIT_OK : PLAIT_FAILED;
}
