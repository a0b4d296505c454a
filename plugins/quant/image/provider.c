/* Hands each of the groups that pass.c makes to its kind. */
#include "plugins/quant/image/image.h"
#include "plugins/quant/parts.h"
#include "sdk/base/attr.h"

static const image_kind *const kinds[] = {[IMAGE_CONVOLUTION] = &image_convolutions,
                                          [IMAGE_MAP] = &image_maps,
                                          [IMAGE_MAXIMUM] = &image_maxima,
                                          [IMAGE_MEAN] = &image_means};

static plait_status accept(plait_claim *claim) {
    const plait_graph *body = host->node_body(claim->node);
    int64_t kind = plait_attr_int(claim->node, "image");
    return body && host->graph_output_count(body) == 1 && kind > 0 && kind < PLAIT_COUNT(kinds)
               ? PLAIT_OK
               : PLAIT_DECLINED;
}

static void release(void *kernel) {
    plait_arena arena = ((image_kernel_head *)kernel)->arena;
    plait_arena_free(&arena);
}

static plait_status compile(plait_claim *claim) {
    const image_kind *kind = kinds[plait_attr_int(claim->node, "image")];
    plait_arena arena = {0};
    image_kernel_head *head = plait_arena_allocate(&arena, 1, kind->kernel_bytes);
    if (!head)
        return PLAIT_FAILED;
    *head = (image_kernel_head){&quant_images, kind, arena};
    claim->kernel = head;
    plait_status status = kind->compile(claim);
    if (status != PLAIT_OK)
        release(head);
    return status;
}

static plait_status prepare(plait_prepare *call) {
    return ((const image_kernel_head *)call->kernel)->kind->prepare(call);
}

static plait_status task(const plait_run *run, int64_t index, int32_t worker) {
    return ((const image_kernel_head *)run->kernel)->kind->task(run, index, worker);
}

const plait_provider quant_images = {.size = sizeof quant_images,
                                     .accept = accept,
                                     .compile = compile,
                                     .prepare = prepare,
                                     .task = task,
                                     .release = release};
