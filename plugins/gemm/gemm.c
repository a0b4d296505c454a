/* Plait's own float32 matrix product: a pass that finds what can be done with each product, and a
 * provider for those groups and for lone MatMul and Gemm nodes. */
#include "plugins/gemm/kernel.h"
#include "plugins/gemm/pass.h"

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "epilogue", "true",
                 "Apply the pointwise nodes after a product to each tile while it is in cache"),
    PLAIT_OPTION(BOOL, "merge", "true", "Run products that share an input as one step"),
    PLAIT_OPTION(BOOL, "pack_weights", "true",
                 "Pack each weight once, instead of piece by piece in every run"),
    PLAIT_OPTION(BOOL, "narrow_weights", "true",
                 "Pack float32 weights as half floats where that changes no number"),
    {0},
};

PLAIT_PROVIDER_OF_KINDS("gemm", &gemm_chains);

PLAIT_PLUGIN(.summary = "Matrix products with packed weights, and their pointwise tails",
             .options = options, .pass = &gemm_pass, .provider = &provider)
