/* Writing and reading attributes. */
#ifndef PLAIT_SDK_ATTR_H
#define PLAIT_SDK_ATTR_H

#include "sdk/base/plugin.h"

/* A table: PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_REQUIRED(INTS, "perm")). In an operator's
 * declaration a value is the default. */
#define PLAIT_ATTRS(...) ((const plait_attr[]){__VA_ARGS__, {0}})

#define PLAIT_ATTR(kind_, name_, ...)                                                              \
    { .size = sizeof(plait_attr), .kind = PLAIT_ATTR_##kind_, .name = (name_), __VA_ARGS__ }
#define PLAIT_INT(name, value) PLAIT_ATTR(INT, name, .i = (value))
#define PLAIT_FLOAT(name, value) PLAIT_ATTR(FLOAT, name, .f = (float)(value))
#define PLAIT_STRING(name, value) PLAIT_ATTR(STRING, name, .data = (value))
#define PLAIT_INTS(name, values, n) PLAIT_ATTR(INTS, name, .data = (values), .count = (n))
#define PLAIT_REQUIRED(kind, name) PLAIT_ATTR(kind, name, .presence = PLAIT_ATTR_REQUIRED)
#define PLAIT_OMITTABLE(kind, name) PLAIT_ATTR(kind, name, .presence = PLAIT_ATTR_OPTIONAL)

typedef struct plait_ints {
    const int64_t *at;
    int32_t count;
} plait_ints;

/* NULL if it is absent. */
const plait_attr *plait_attr_find(const plait_attr *table, const char *name);
const plait_attr *plait_attr_of(const plait_node *node, const char *name);

/* The host has checked kinds against the operator. An absent attribute reads as zero or empty. */
int64_t plait_attr_int(const plait_node *node, const char *name);
double plait_attr_float(const plait_node *node, const char *name);
const char *plait_attr_string(const plait_node *node, const char *name);
plait_ints plait_attr_ints(const plait_node *node, const char *name);
plait_graph *plait_attr_graph(const plait_node *node, const char *name);

/* Whether two nodes have the same attributes, bit for bit. Nested graphs are never the same. */
bool plait_same_attrs(const plait_node *a, const plait_node *b);

#endif
