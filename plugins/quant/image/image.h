/* Quantised images: convolutions, pools, and the work on bytes between them.
 *
 * The pass makes tables of what it can (tables.c), and groups the runs of nodes that forms.h lists.
 * Each kind of group has a provider of its own, which runs the kernels in simd/. */
#ifndef PLAIT_QUANT_IMAGE_H
#define PLAIT_QUANT_IMAGE_H

#include "sdk/base/arena.h"

/* Replaces a QuantizeLinear with a table, or declines. */
plait_status tabulate(plait_node *node);

/* ---- Groups. Their attribute "image" is one of these. */

enum { IMAGE_CONVOLUTION = 1, IMAGE_MAP, IMAGE_MAXIMUM, IMAGE_MEAN };

typedef struct image_kind image_kind;

/* What each kind's kernel starts with. */
typedef struct {
    const plait_provider *provider;
    const image_kind *kind;
    plait_arena arena; /* holds the kernel too */
} image_kernel_head;

struct image_kind {
    size_t kernel_bytes;
    /* Finds the kernel in the claim, zeroed but for its head. */
    plait_status (*compile)(plait_claim *claim);
    plait_status (*prepare)(plait_prepare *call);
    plait_status (*task)(const plait_run *run, int64_t index, int32_t worker);
};

extern const image_kind image_convolutions, image_maps, image_maxima, image_means;

#endif
