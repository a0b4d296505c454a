/* What the loops share: they call a body, carry some of its results to the next call, and stack the
 * others. A node's outputs are first the carried ones, and then the stacked. */
#ifndef PLAIT_OPS_ITERATE_H
#define PLAIT_OPS_ITERATE_H

#include "plugins/ops/shared/bodies.h"

/* The attribute `body` of a node that has not been checked yet, or NULL. */
plait_graph *body_in(const plait_node_spec *spec);

/* Both give the type of an output, from the result that it comes from. */
plait_status carried_type(const plait_shape *call, int32_t input, const plait_type *result,
                          int32_t output);
plait_status stacked_type(const plait_shape *call, const plait_type *result, int64_t axis,
                          plait_dim count, int32_t output);

typedef struct iteration {
    const plait_run *run;
    plait_arena *arena;
    const plait_graph *body;
    const nesting *form;
    int32_t n_carried;
    const plait_tensor **inputs; /* of the next call; at first, the node's */
    const plait_tensor **results;
    int64_t count; /* of calls so far */
    struct stack *stacks;
    const plait_type *foreseen;
} iteration;

/* Runs a kernel with an iteration, and frees that afterwards. */
plait_status with_iteration(const plait_run *run, const nesting *form,
                            plait_status (*kernel)(iteration *it));
plait_status call_body(iteration *it);
/* Calls the body, then carries and stacks its results. */
plait_status iterate(iteration *it);
/* Fills an output at the end. A stack goes along `axis`, and backwards if `reversed`. */
plait_status iteration_output(iteration *it, int32_t index, int64_t axis, bool reversed);

#endif
