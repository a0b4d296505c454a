/* A chain is what one kernel of this plugin runs: a few layers, each with its tail, of which each
 * feeds only the next. A lone node, and any reversed layer, is a chain of one. Nothing here depends
 * on a size. */
#ifndef CONV_CHAIN_H
#define CONV_CHAIN_H

#include "plugins/conv/operator.h"
#include "plugins/conv/tail.h"
#include "sdk/provider/kinds.h"

enum { CONV_MOST_LINKS = 3, CONV_MOST_TAIL_NODES = 24 };

typedef struct {
    const plait_node *node;
    conv_kind kind;
    const float *weights; /* NULL unless they are constant */
    /* Inputs of the kernel's node, or CONV_NO_INPUT. */
    int32_t bias;
    int32_t scale, mean, variance; /* of a norm */
    int32_t forward_input;         /* of a gradient, whose result has its shape */
    conv_tail tail;
} conv_link;

typedef struct {
    plait_kernel_base base;
    int32_t input;  /* of the kernel's node */
    conv_tail head; /* pointwise nodes between that input and the first layer */
    bool allows_winograd;
    conv_link links[CONV_MOST_LINKS];
    int32_t n_links;
} conv_chain;

#endif
