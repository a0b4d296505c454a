/* Testing gradients. Each function takes the text of a forward graph, and differentiates a loss:
 * the sum of all its float outputs, each element weighted by a number of its own. */
#ifndef PLAIT_TESTS_GRADIENTS_H
#define PLAIT_TESTS_GRADIENTS_H

#include "tests/support/support.h"

/* A model whose outputs are the loss, and then its gradient for each float input. */
plait_model *differentiated(const char *settings, const char *graph);

/* The reference pipeline's gradients agree with central differences, whether they are asked for
 * together or one at a time. The floats must be f64, and the inputs away from any kink. */
void expect_gradients(const char *graph, tensors inputs);

/* The loss and the gradients are the reference pipeline's, on two runs. `settings` must have `grad`
 * among the passes. */
void expect_gradients_like_reference(const char *settings, const char *graph, tensors inputs,
                                     double tolerance);

#endif
