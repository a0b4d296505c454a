/* Choosing values by name, and asking for their gradients. */
#ifndef PLAIT_TOOLS_TRAIN_GRADIENTS_H
#define PLAIT_TOOLS_TRAIN_GRADIENTS_H

#include "tools/train/weights.h"

/* The pipeline that was chosen, if not NULL; else that of PLAIT_PIPELINE; else "train". */
const char *plait_training_pipeline(const char *chosen);

/* Sets `chosen`, by value_index, for each leaf that a pattern names. A pattern is a leaf's name,
 * the word "weights", or a glob, which takes only the leaves whose kind is a bit of `kinds`. One
 * that names nothing is refused. The list ends with NULL. */
plait_status plait_choose_leaves(const plait_leaves *leaves, const char *const *patterns,
                                 uint32_t kinds, bool *chosen);

/* A node whose outputs are the gradients of the sum of `y` by each of the inputs or parameters. */
plait_node *plait_build_gradients(plait_graph *graph, plait_value *y, const plait_values *by);

/* For plait_config.edit, with such a list of patterns as its argument. Leaves the graph its first
 * output, and after it the gradients of that one's sum by all that the patterns name, each under
 * that name. */
plait_status plait_add_gradient_outputs(void *patterns, plait_graph *graph);

#endif
