/* A loss: how it pairs the model's output with a target, and the nodes that compute it. */
#ifndef PLAIT_TOOLS_TRAIN_LOSS_H
#define PLAIT_TOOLS_TRAIN_LOSS_H

#include <plait/train.h>

#include "sdk/base/build.h"

typedef struct plait_loss {
    int32_t kind;
    /* Set by plait_loss_fit, from the first batch. The tensors have no data. */
    plait_tensor scores, target;
    int32_t class_axis;
    bool has_labels; /* and not probabilities */
} plait_loss;

/* Refuses a target that does not go with these scores, which the model's `output` gave. The target
 * is NULL for PLAIT_OUTPUT_IS_LOSS. */
plait_status plait_loss_fit(plait_loss *loss, const plait_value *output, const plait_tensor *scores,
                            const plait_tensor *target);

/* How many terms the mean over this target has. Refuses a label that is not below `classes`, and a
 * number that is not finite. */
plait_status plait_loss_count(const plait_loss *loss, const plait_tensor *target, int64_t classes,
                              int64_t *count);

/* That of the factors and the results. */
plait_dtype plait_loss_dtype(const plait_loss *loss);

/* The sum of the terms, each times its factor. `factors` has the target's shape. If `accuracy` is
 * not NULL it receives the like sum of the right answers, or NULL for a loss that has none. */
plait_value *plait_build_loss(const plait_loss *loss, plait_graph *graph, plait_value *scores,
                              plait_value *target, plait_value *factors, plait_value **accuracy);

#endif
