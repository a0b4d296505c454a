/* The pass that groups each product with its pointwise tail, and with others of the same input. */
#ifndef PLAIT_GEMM_PASS_H
#define PLAIT_GEMM_PASS_H

#include <plait/plugin.h>

extern const plait_pass gemm_pass;

/* Puts the products of half floats in terms of float32. */
plait_status widen_products(plait_graph *graph);

#endif
