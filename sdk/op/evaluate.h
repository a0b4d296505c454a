/* The interpreter of expressions, against which fusers are checked. */
#ifndef PLAIT_SDK_EVALUATE_H
#define PLAIT_SDK_EVALUATE_H

#include "sdk/base/tensor.h"

/* The scratch that each thread needs: a multiple of 64. */
size_t plait_evaluation_bytes(const plait_expr *expr);

/* Fills output 0. All tensors may have any strides, and the output may lie over an input. */
void plait_evaluate(const plait_expr *expr, const plait_run *run);

#endif
