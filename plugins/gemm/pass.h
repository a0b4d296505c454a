/* The pass that groups each product with its pointwise tail, and with others of the same input. */
#ifndef PLAIT_GEMM_PASS_H
#define PLAIT_GEMM_PASS_H

#include <plait/plugin.h>

extern const plait_pass gemm_pass;

#endif
