/* What each operator adds to the base handler in kernel.h. */
#ifndef PLAIT_MKLDNN_OPERATOR_H
#define PLAIT_MKLDNN_OPERATOR_H

#include "plugins/mkldnn/problem.h"
#include "sdk/op/window.h"
#include "sdk/provider/nodes.h"

enum { DNN_MAX_INPUTS = 5, DNN_MAX_OUTPUTS = 3 };

enum {
    DNN_CHANNELS_LAST = 1, /* the images; otherwise they are row-major */
    DNN_STRIDED = 2,       /* inputs 0 and 1 may come with the strides that oneDNN is fast for */
    DNN_PRODUCT = 4,       /* input 1 is the weights, and input 2 is added to the result */
    DNN_POST_OPS = 8,
    DNN_IN_PLACE = 16,
    DNN_AXIS_LAST = 32,  /* the tensors lie with the node's `axis` innermost */
    DNN_EVEN_SLOWLY = 64 /* oneDNN's reference code will do */
};

#define DNN_PRODUCT_ARGUMENTS DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS

/* What a node is to training. Zero is a node for inference, whose one output is DNNL_ARG_DST. */
typedef struct dnn_part {
    dnn_direction direction;
    int results[DNN_MAX_OUTPUTS]; /* the DNNL_ARG_* that each output is */
    /* Of a backward node: the inputs with the shapes of the forward node's source and weights, to
     * pose it by. Without weights, the second is 0. */
    int32_t source, weights;
} dnn_part;

typedef struct dnn_operator {
    const char *name;
    uint32_t flags;
    int arguments[DNN_MAX_INPUTS]; /* the DNNL_ARG_* that each input is, or 0 */

    /* Asked of a node whose tensors are float32, of known rank. It must hold for every size. */
    bool (*accepts)(const plait_node *node);
    /* Fills in a zeroed problem, but for its post-ops and its direction. `weights` is NULL if it
     * has none. No size is 0. */
    void (*pose)(const plait_node *node, const plait_tensor *source, const plait_tensor *weights,
                 dnn_problem *problem);

    /* Optional. Runs the node in another way if oneDNN would get this data wrong; else declines. */
    plait_status (*intercept)(const plait_run *run);
    size_t (*intercept_scratch)(const plait_prepare *call);

    dnn_part part;
} dnn_operator;

/* Each ends with a row that has no name. */
extern const dnn_operator dnn_convolutions[], dnn_products[], dnn_pools[], dnn_softmaxes[],
    dnn_normalizations[];

/* The first row that accepts the node, or NULL. */
const dnn_operator *dnn_operator_for(const plait_node *node);

static inline bool dnn_is_backward(const dnn_operator *op) {
    return op->part.direction >= DNN_BACKWARD;
}

/* ---- For the operators */

bool dnn_is_dense_float(const plait_type *type);
/* Whether input 0 has a batch, channels and as many further axes as oneDNN takes. */
bool dnn_is_image(const plait_node *node);
/* oneDNN counts a window's taps in an int, and writes code for each, even those in the padding. */
enum { DNN_MOST_TAPS = 1 << 16 };
/* It also multiplies strides, dilations and pads in ints, and loops over the padding. */
enum { DNN_LONGEST_STEP = 1 << 12 };
/* Whether the node keeps within those two. `weights` is NULL for a pool, and else fixed. */
bool dnn_has_modest_window(const plait_node *node, const plait_type *weights);

/* Tensors for a problem. */
plait_tensor dnn_row_major(int32_t rank, const int64_t *dims);
plait_tensor dnn_channels_last(int32_t rank, const int64_t *dims);
/* A matrix with a row for each index of the axes before `axis`. */
plait_tensor dnn_rows(const plait_tensor *tensor, int32_t axis);
/* Exchanges an axis with the next. */
void dnn_swap_axes(plait_tensor *tensor, int32_t axis);

/* Sets the source, the destination and the geometry. */
void dnn_pose_window(dnn_problem *problem, const plait_window *window, const plait_tensor *source,
                     int64_t channels_out);

/* Whether a dense tensor has no NaN, no +inf and nothing below `least`. */
bool dnn_is_bounded(const plait_tensor *tensor, float least);

#endif
