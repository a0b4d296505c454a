/* The conv plugin: convolutions and pools in float32, channels-last.
 *
 * The pass (pass.c) groups nodes into chains. The provider compiles a chain (chain.c), plans it for
 * the sizes of the day (plan.c, cut.c), and runs its tasks (task.c) on the kernels in simd/. The
 * gradient of a layer's input is a layer too. That of its weights (filter.c) and the sums of a
 * batch norm (norm.c) have kernels of their own. */
#include "plugins/conv/kinds.h"
#include "plugins/conv/pass.h"

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "winograd", "true",
                 "Use Winograd's method for 3x3 and 1-D convolutions where it is faster. It rounds "
                 "differently, and may spread a NaN or an infinity over its tile of results"),
    PLAIT_OPTION(BOOL, "depthwise", "true", "Run depthwise convolutions"),
    PLAIT_OPTION(BOOL, "pools", "true", "Run pools, and means over whole images"),
    PLAIT_OPTION(BOOL, "tails", "true", "Take in the pointwise nodes that follow a layer"),
    PLAIT_OPTION(BOOL, "heads", "true",
                 "Take in the scales, shifts and activations before a 1x1 or a 1-D convolution"),
    PLAIT_OPTION(BOOL, "chains", "true",
                 "Run a depthwise convolution or a pool together with the convolutions around it, "
                 "a few rows at a time"),
    {0},
};

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = conv_group_chains};

PLAIT_PROVIDER_OF_KINDS("conv", &conv_filter_gradients, &conv_norms, &conv_chains);

PLAIT_PLUGIN(.summary = "Convolutions, pools and their gradients in float32, channels-last",
             .options = options, .pass = &pass, .provider = &provider)
