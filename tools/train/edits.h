/* What is done to an exported graph to make it fit for training. */
#ifndef PLAIT_TOOLS_TRAIN_EDITS_H
#define PLAIT_TOOLS_TRAIN_EDITS_H

#include "sdk/base/build.h"
#include "tools/train/weights.h"

/* ---- fresh.c: weights that the file does not have. They are parameters from the start. */

/* A parameter of zeros, whose row-major data `shape` then points to. NULL on failure. */
plait_value *plait_add_parameter(plait_graph *graph, const char *name, plait_tensor *shape);

/* Exporters merge initializers that are equal, so all norms of an untrained model share one vector
 * of ones. Gives each use of such a uniform weight or statistic a copy of its own. */
plait_status plait_untie_uniform_weights(plait_graph *graph);

/* Gives the last linear layer before `output` that many outputs, and PyTorch's initial weights. */
plait_status plait_replace_head(plait_value *output, int64_t width, uint64_t seed);

/* ---- modes.c: dropout and batch norm */

plait_status plait_use_inference_mode(plait_graph *graph);

/* Turns dropout on. A batch norm whose running mean is in `tracked` normalises by the batch, and
 * updates its running statistics. If `share` is not NULL, the statistics are summed over ranks with
 * that weight; with `pools`, before they normalise. */
plait_status plait_use_training_mode(plait_graph *graph, const plait_map *tracked,
                                     plait_value *share, bool pools);

enum { PLAIT_NORM_SCALE = 1, PLAIT_NORM_BIAS, PLAIT_NORM_MEAN, PLAIT_NORM_VARIANCE };

#endif
