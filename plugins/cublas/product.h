/* What the pass and the kernel agree on: which products are taken. */
#ifndef PLAIT_CUBLAS_PRODUCT_H
#define PLAIT_CUBLAS_PRODUCT_H

#include "plugins/cublas/cublas.h"

/* The other operand of `sum`, if it is an Add that the product can do as it writes; else NULL. */
plait_value *addend_of(const plait_node *product, const plait_node *sum);

#endif
