/* The plain kernel of matrix products. Floats are summed as doubles, and integers wrap. */
#ifndef PLAIT_OPS_PRODUCT_H
#define PLAIT_OPS_PRODUCT_H

#include "sdk/op/op.h"

/* y = alpha * a b + beta * c, for stacks of matrices of one rank. Without c, its data is NULL. */
typedef struct {
    plait_tensor a, b, c, y;
    double alpha, beta;
} product;

plait_status multiply(const plait_run *run, const product *p);

#endif
