/* Quantised images: convolutions, pools, and the work on bytes between them.
 *
 * The pass makes tables of what it can (tables.c), and groups the runs of nodes that forms.h lists.
 * Each kind of group has a kernel of its own, which runs the loops in simd/. */
#ifndef PLAIT_QUANT_IMAGE_H
#define PLAIT_QUANT_IMAGE_H

#include "sdk/base/attr.h"
#include "sdk/provider/kinds.h"

/* Replaces a QuantizeLinear with a table, or declines. */
plait_status tabulate(plait_node *node);

/* ---- Groups. Their attribute "image" is one of these. */

enum { IMAGE_CONVOLUTION = 1, IMAGE_MAP, IMAGE_MAXIMUM, IMAGE_MEAN };

static inline bool is_image_group(const plait_node *node, int64_t kind) {
    const plait_graph *body = host->node_body(node);
    return body && host->graph_output_count(body) == 1 && plait_attr_int(node, "image") == kind;
}

extern const plait_kind image_convolutions, image_maps, image_maxima, image_means;

#endif
