/* What the faulty test plugins share. Each may be named in `passes`, in `kernels`, or in both. */
#ifndef PLAIT_TESTS_FAULT_H
#define PLAIT_TESTS_FAULT_H

#include "sdk/op/op.h"
#include "sdk/op/plain.h"

#define VICTIM_OPTIONS                                                                             \
    PLAIT_OPTION(TEXT, "at", "",                                                                   \
                 "The value to strike at. Without it, the pass takes the middle one of the "       \
                 "graph, and the kernel all that it is offered"),                                  \
        PLAIT_OPTION(BOOL, "backward", "false", "Have the pass strike only at a backward node")

/* Keeps the options as the plugin's state. */
plait_status keep_options(const plait_options *options, void **state);

/* Whether it, or its body, computes the float32 value of that name; or for "" any. */
bool computes(const plait_node *node, const char *name);

/* Announces the rewrite "inspect" for each node, and does nothing, but for one node announces
 * "strike", and strikes. A value inside a group stands for that group. */
plait_status strike_in_graph(const plait_pass_call *call,
                             plait_status (*strike)(plait_node *node,
                                                    const plait_options *options));

/* Takes the node if it is the one to strike, and has a plain form. The kernel is the options. */
plait_status accept_victim(plait_claim *claim);

#endif
