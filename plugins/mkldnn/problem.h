/* What is asked of oneDNN, as plain data that also serves as a cache's key. */
#ifndef PLAIT_MKLDNN_PROBLEM_H
#define PLAIT_MKLDNN_PROBLEM_H

#include "plugins/mkldnn/library.h"
#include "sdk/base/tensor.h"

enum { DNN_MAX_SPATIAL = 3, DNN_MAX_ACTIVATIONS = 3 };

typedef enum dnn_kind {
    DNN_CONVOLUTION,
    DNN_DECONVOLUTION,
    DNN_MATMUL,
    DNN_POOLING,
    DNN_SOFTMAX,
    DNN_BATCH_NORM,
    DNN_LAYER_NORM,
    DNN_LRN
} dnn_kind;

typedef enum dnn_direction {
    DNN_INFERENCE,
    DNN_TRAINING,        /* forward, with what the way back needs as further results */
    DNN_BACKWARD,        /* to the source, and to a normalisation's scale and shift */
    DNN_BACKWARD_WEIGHTS /* to a convolution's weights and bias */
} dnn_direction;

typedef struct dnn_activation {
    dnnl_alg_kind_t algorithm;
    float alpha, beta;
} dnn_activation;

/* What is done to a result before it is stored, in this order. */
typedef struct dnn_post_ops {
    int32_t adds_bias;        /* one number for each channel, or each column */
    int32_t adds_destination; /* what the destination held */
    int32_t n_activations;
    dnn_activation activations[DNN_MAX_ACTIVATIONS];
} dnn_post_ops;

/* It is compared as bytes, so it has no padding, and what a kind does not use stays zero. Tensors
 * are float32, in oneDNN's order of axes, and have no data. A backward problem is its forward one
 * with another direction. */
typedef struct dnn_problem {
    plait_tensor source, weights, destination;
    dnnl_dims_t kernel, strides, pad_before, pad_after;
    dnnl_dims_t gaps; /* the dilations, less 1 */
    uint64_t packing; /* a hash of the layout that the weights were packed in, or 0 */
    int64_t repeats;  /* further runs, each on the next source and destination in memory */
    dnn_kind kind;
    dnnl_alg_kind_t algorithm;
    uint32_t flags; /* of a normalisation */
    float epsilon;  /* LRN's bias, too */
    float alpha, beta;
    int16_t threads;
    int16_t direction;
    int32_t blocks_images; /* oneDNN chooses the layouts of the source and destination, too */
    dnn_post_ops post_ops;
} dnn_problem;

bool dnn_same_problem(const dnn_problem *a, const dnn_problem *b);

/* The kinds that choose a blocked layout for their weights. */
static inline bool dnn_blocks_weights(const dnn_problem *problem) {
    return problem->kind == DNN_CONVOLUTION || problem->kind == DNN_DECONVOLUTION;
}

/* Zero is an empty one. */
typedef struct dnn_step {
    dnnl_primitive_desc_t description;
    dnnl_primitive_desc_t forward; /* of a backward one: what it was paired with */
    dnnl_primitive_t primitive;
} dnn_step;

void dnn_step_destroy(dnn_step *step);

/* Describes oneDNN's best way to solve the problem, with blocked weights in the layout `packed`, or
 * for NULL in the one that it likes. A backward step gets a forward description of its own, so the
 * two agree whether or not any cache still holds the forward step. */
plait_status dnn_describe(dnnl_engine_t engine, const dnn_problem *problem, dnn_layout packed,
                          dnn_step *step);
/* A copy between two layouts, where NULL is that of `plain`. PLAIT_UNCHANGED, and no result, if
 * they are the same. */
plait_status dnn_describe_reorder(dnnl_engine_t engine, const plait_tensor *plain, dnn_layout from,
                                  dnn_layout to, dnnl_primitive_desc_t *result);

/* Whether it is one of the slow implementations that oneDNN keeps for reference. */
bool dnn_is_reference(const_dnnl_primitive_desc_t description);
/* Of a DNNL_ARG_*. It lives as long as the description. */
dnn_layout dnn_layout_of(const_dnnl_primitive_desc_t description, int argument);
/* The same for any two layouts of one tensor that put each element in the same place. */
uint64_t dnn_hash_layout(dnn_layout layout, int32_t rank);

#endif
