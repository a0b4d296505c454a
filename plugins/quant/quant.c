/* The quant plugin: the kernels of quantised models, and a pass that groups each with its tail.
 * dynamic.c quantises, product/ multiplies matrices, and image/ has convolutions and pools. */
#include "plugins/quant/image/image.h"
#include "plugins/quant/parts.h"

static const plait_option options[] = {
    PLAIT_OPTION(BOOL, "tails", "true",
                 "Apply the pointwise nodes after a product to each tile while it is in cache"),
    {0},
};

static plait_status run_on_graph(const plait_pass_call *call) {
    plait_status images = group_images(call);
    PLAIT_TRY(images);
    plait_status products = group_products(call);
    return products == PLAIT_UNCHANGED ? images : products;
}

static const plait_pass pass = {.size = sizeof pass, .run_on_graph = run_on_graph};

PLAIT_PROVIDER_OF_KINDS("quant", &image_convolutions, &image_maps, &image_maxima, &image_means,
                        &quant_dynamic, &quant_products);

PLAIT_PLUGIN(.summary = "Integer and low-bit kernels for quantised models, and their tails",
             .options = options, .pass = &pass, .provider = &provider)
