/* What the pass and the provider agree on: which products are taken, and what may follow one. */
#ifndef PLAIT_GEMM_PRODUCT_H
#define PLAIT_GEMM_PRODUCT_H

#include "sdk/base/graph.h"
#include "sdk/provider/nodes.h"

/* A MatMul or a Gemm, as alpha A B + beta C, where B has at least two axes. */
typedef struct product {
    plait_value *a, *b, *c; /* c may be NULL */
    plait_value *result;
    bool transposes_a, transposes_b;
    float alpha, beta;
} product;

/* Whether the node is a product that this plugin computes. */
bool product_of(const plait_node *node, product *found);

/* The node that made the value, if that casts half floats to it. */
plait_node *widening_of(const plait_value *value);

/* Whether `node`, which reads `value` from the product's tail, can be done tile by tile too. */
bool extends_tail(const product *head, const plait_node *node, const plait_value *value);

#endif
