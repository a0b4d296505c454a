/* Telling a model's weights from its other constants. A file does not say which is which, so it is
 * worked out from how each is used. */
#ifndef PLAIT_TOOLS_TRAIN_WEIGHTS_H
#define PLAIT_TOOLS_TRAIN_WEIGHTS_H

#include "sdk/base/graph.h"
#include "sdk/base/map.h"

typedef PLAIT_ARRAY(plait_value *) plait_values;

/* A map from names to the values that have them. */
plait_status plait_map_value(plait_arena *arena, plait_map *map, plait_value *value);
plait_value *plait_value_named(const plait_map *map, const char *name);

typedef enum plait_leaf_kind {
    PLAIT_LEAF_INPUT,
    PLAIT_LEAF_WEIGHT,
    PLAIT_LEAF_TABLE, /* a mask, a table of sines, an initial state, or the like */
    PLAIT_LEAF_SCALAR,
    PLAIT_LEAF_STATISTIC /* a batch norm's running mean or variance */
} plait_leaf_kind;

/* What a gradient can be taken by: a float input, or a float constant that has a name. */
typedef struct plait_leaf {
    plait_value *value;
    plait_leaf_kind kind;
} plait_leaf;

typedef PLAIT_ARRAY(plait_leaf) plait_leaves;

/* The inputs, and then the constants in the order of their first use. One that only a nested graph
 * reads comes last, and is added to this graph, where it has no use. */
plait_status plait_find_leaves(plait_arena *arena, plait_graph *graph, plait_leaves *leaves);

/* Whether it is a constant whose elements are all the same number. */
bool plait_is_uniform(const plait_value *value);

#endif
