/* What each operator adds to the base handler in kernel.h. */
#ifndef PLAIT_MKLDNN_OPERATOR_H
#define PLAIT_MKLDNN_OPERATOR_H

#include "plugins/mkldnn/problem.h"
#include "sdk/op/window.h"

enum { DNN_MAX_INPUTS = 5 };

enum {
    DNN_CHANNELS_LAST = 1, /* input 0 and the output; otherwise they are row-major */
    DNN_STRIDED = 2,       /* inputs 0 and 1 may come with the strides that oneDNN is fast for */
    DNN_PRODUCT = 4,       /* input 1 is the weights, and input 2 is added to the result */
    DNN_POST_OPS = 8,
    DNN_IN_PLACE = 16
};

#define DNN_PRODUCT_ARGUMENTS DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS

typedef struct dnn_operator {
    const char *name;
    uint32_t flags;
    int arguments[DNN_MAX_INPUTS]; /* the DNNL_ARG_* that each input is, or 0 */

    /* Asked of a node whose tensors are float32, of known rank. It must hold for every size. */
    bool (*accepts)(const plait_node *node);
    /* Fills in a zeroed problem, but for its post-ops. `weights` is NULL unless it is a product. No
     * size is 0. */
    void (*pose)(const plait_node *node, const plait_tensor *source, const plait_tensor *weights,
                 dnn_problem *problem);

    /* Optional. Runs the node in another way if oneDNN would get this data wrong; else declines. */
    plait_status (*intercept)(const plait_run *run);
    size_t (*intercept_scratch)(const plait_prepare *call);
} dnn_operator;

/* Each ends with a row that has no name. */
extern const dnn_operator dnn_convolutions[], dnn_products[], dnn_pools[], dnn_softmaxes[],
    dnn_normalizations[];

/* The first row that accepts the node, or NULL. */
const dnn_operator *dnn_operator_for(const plait_node *node);

/* ---- For the operators */

bool dnn_is_dense_float(const plait_type *type);
/* Whether it is a constant or a parameter. */
bool dnn_is_weight(const plait_value *value);
/* Whether input 0 has a batch, channels and as many further axes as oneDNN takes. */
bool dnn_is_image(const plait_node *node);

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

/* Whether a dense tensor has no NaN and no infinity, -inf aside if that is allowed. */
bool dnn_is_finite(const plait_tensor *tensor, bool allows_minus_infinity);

#endif
