/* Puts a problem to oneDNN. All that differs between its versions 2 and 3 is at the top. */
#include "plugins/mkldnn/problem.h"

#include <string.h>

#include "sdk/base/map.h"

typedef struct blocking {
    const dnnl_dim_t *strides, *sizes, *axes;
    int n_blocks;
} blocking;

#if DNNL_VERSION_MAJOR >= 3

#define LAYOUT(desc) (desc)
#define BOTH_ENDS(source, destination) source, destination
#define DESCRIBE(function, ...) dnnl.function(result, engine, __VA_ARGS__, parts->attributes)
#define DESCRIBE_BACKWARD(function, ...) DESCRIBE(function, __VA_ARGS__, forward)

static void destroy_desc(dnnl_memory_desc_t *desc) {
    dnnl.memory_desc_destroy(*desc);
}

static dnnl_status_t append_sum(dnnl_post_ops_t list) {
    return dnnl.post_ops_append_sum(list, 1, 0, dnnl_data_type_undef);
}

static dnnl_status_t append_activation(dnnl_post_ops_t list, dnn_activation a) {
    return dnnl.post_ops_append_eltwise(list, a.algorithm, a.alpha, a.beta);
}

static blocking blocking_of(dnn_layout layout) {
    blocking b = {0};
    dnnl.memory_desc_query(layout, dnnl_query_strides, &b.strides);
    dnnl.memory_desc_query(layout, dnnl_query_inner_blks, &b.sizes);
    dnnl.memory_desc_query(layout, dnnl_query_inner_idxs, &b.axes);
    dnnl.memory_desc_query(layout, dnnl_query_inner_nblks_s32, &b.n_blocks);
    return b;
}

#else

#define LAYOUT(desc) (&(desc))
#define BOTH_ENDS(source, destination) source
#define DESCRIBE_WITH(hint, function, ...)                                                         \
    (dnnl.function((void *)&parts->operation, __VA_ARGS__) != dnnl_success                         \
         ? dnnl_invalid_arguments                                                                  \
         : dnnl.primitive_desc_create(result, &parts->operation, parts->attributes, engine, hint))
#define DESCRIBE(...) DESCRIBE_WITH(NULL, __VA_ARGS__)
#define DESCRIBE_BACKWARD(...) DESCRIBE_WITH(forward, __VA_ARGS__)

static void destroy_desc(dnnl_memory_desc_t *desc) {
}

static dnnl_status_t append_sum(dnnl_post_ops_t list) {
    return dnnl.post_ops_append_sum(list, 1);
}

static dnnl_status_t append_activation(dnnl_post_ops_t list, dnn_activation a) {
    return dnnl.post_ops_append_eltwise(list, 1, a.algorithm, a.alpha, a.beta);
}

static blocking blocking_of(dnn_layout layout) {
    const dnnl_blocking_desc_t *b = &layout->format_desc.blocking;
    return (blocking){b->strides, b->inner_blks, b->inner_idxs, b->inner_nblks};
}

#endif

/* oneDNN's objects for the parts of a problem. A description copies what it needs of them. */
typedef struct problem_parts {
    dnnl_memory_desc_t source, weights, bias, destination;
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attributes;
#if DNNL_VERSION_MAJOR < 3
    union {
        dnnl_convolution_desc_t convolution;
        dnnl_matmul_desc_t matmul;
        dnnl_pooling_v2_desc_t pooling;
        dnnl_softmax_v2_desc_t softmax;
        dnnl_batch_normalization_desc_t batch_norm;
        dnnl_layer_normalization_desc_t layer_norm;
        dnnl_lrn_desc_t lrn;
    } operation;
#endif
} problem_parts;

static void destroy_parts(problem_parts *parts) {
    destroy_desc(&parts->source);
    destroy_desc(&parts->weights);
    destroy_desc(&parts->bias);
    destroy_desc(&parts->destination);
    dnnl.post_ops_destroy(parts->post_ops);
    dnnl.primitive_attr_destroy(parts->attributes);
}

#define SCOPED_PARTS(name) __attribute__((cleanup(destroy_parts))) problem_parts name = {0}

static dnnl_status_t make_desc(dnnl_memory_desc_t *desc, const plait_tensor *tensor,
                               bool leaves_layout_open) {
    dnnl_dims_t dims = {0}, strides = {0};
    memcpy(dims, tensor->dims, sizeof tensor->dims);
    memcpy(strides, tensor->strides, sizeof tensor->strides);
    return leaves_layout_open
               ? dnnl.desc_by_tag(desc, tensor->rank, dims, dnnl_f32, dnnl_format_tag_any)
               : dnnl.desc_by_strides(desc, tensor->rank, dims, dnnl_f32, strides);
}

/* A matmul's is a row, with the destination's rank. */
static plait_tensor bias_of(const dnn_problem *problem) {
    const plait_tensor *destination = &problem->destination;
    if (problem->kind != DNN_MATMUL)
        return plait_tensor_make(PLAIT_F32, 1, &destination->dims[1], NULL);
    int64_t row[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < destination->rank; axis++)
        row[axis] = axis == destination->rank - 1 ? destination->dims[axis] : 1;
    return plait_tensor_make(PLAIT_F32, destination->rank, row, NULL);
}

static plait_status make_tensors(problem_parts *parts, const dnn_problem *problem) {
    DNN_TRY(make_desc(&parts->source, &problem->source, problem->blocks_images));
    DNN_TRY(make_desc(&parts->destination, &problem->destination, problem->blocks_images));
    if (problem->weights.rank)
        DNN_TRY(make_desc(&parts->weights, &problem->weights, dnn_blocks_weights(problem)));
    if (!problem->post_ops.adds_bias)
        return PLAIT_OK;
    plait_tensor bias = bias_of(problem);
    return dnn_status(make_desc(&parts->bias, &bias, false));
}

/* oneDNN's own scratchpad belongs to a primitive, which two threads then could not share. And the
 * mode is named because the default, which the environment sets, may round through bfloat16. */
static plait_status make_attributes(problem_parts *parts, const dnn_post_ops *post_ops) {
    DNN_TRY(dnnl.post_ops_create(&parts->post_ops));
    if (post_ops->adds_destination)
        DNN_TRY(append_sum(parts->post_ops));
    for (int32_t i = 0; i < post_ops->n_activations; i++)
        DNN_TRY(append_activation(parts->post_ops, post_ops->activations[i]));
    DNN_TRY(dnnl.primitive_attr_create(&parts->attributes));
    DNN_TRY(dnnl.primitive_attr_set_post_ops(parts->attributes, parts->post_ops));
    DNN_TRY(dnnl.primitive_attr_set_fpmath_mode(parts->attributes, dnnl_fpmath_mode_strict));
    DNN_TRY(dnnl.primitive_attr_set_scratchpad_mode(parts->attributes, dnnl_scratchpad_mode_user));
    return PLAIT_OK;
}

static dnnl_status_t describe_forward(dnnl_engine_t engine, const dnn_problem *p, dnn_layout packed,
                                      problem_parts *parts, dnnl_primitive_desc_t *result) {
    dnnl_prop_kind_t purpose =
        p->direction == DNN_INFERENCE ? dnnl_forward_inference : dnnl_forward_training;
    dnn_layout source = LAYOUT(parts->source), destination = LAYOUT(parts->destination);
    dnn_layout weights = packed ? packed : LAYOUT(parts->weights);
    dnn_layout bias = p->post_ops.adds_bias ? LAYOUT(parts->bias) : NULL;
    switch (p->kind) {
    case DNN_CONVOLUTION:
        return DESCRIBE(convolution, purpose, dnnl_convolution_direct, source, weights, bias,
                        destination, p->strides, p->gaps, p->pad_before, p->pad_after);
    case DNN_DECONVOLUTION:
        return DESCRIBE(deconvolution, purpose, dnnl_deconvolution_direct, source, weights, bias,
                        destination, p->strides, p->gaps, p->pad_before, p->pad_after);
    case DNN_MATMUL:
        return DESCRIBE(matmul, source, weights, bias, destination);
    case DNN_POOLING:
        return DESCRIBE(pooling, purpose, p->algorithm, source, destination, p->strides, p->kernel,
                        p->gaps, p->pad_before, p->pad_after);
    case DNN_SOFTMAX:
        return DESCRIBE(softmax, purpose, p->algorithm, source, destination, 1);
    case DNN_BATCH_NORM:
        return DESCRIBE(batch_norm, purpose, BOTH_ENDS(source, destination), p->epsilon, p->flags);
    case DNN_LAYER_NORM:
        return DESCRIBE(layer_norm, purpose, BOTH_ENDS(source, destination), NULL, p->epsilon,
                        p->flags);
    case DNN_LRN:
        return DESCRIBE(lrn, purpose, dnnl_lrn_across_channels, BOTH_ENDS(source, destination),
                        p->kernel[0], p->alpha, p->beta, p->epsilon);
    }
    return dnnl_unimplemented;
}

/* Each gradient is laid out as its tensor is. */
static dnnl_status_t describe_backward(dnnl_engine_t engine, const dnn_problem *p,
                                       dnn_layout packed, problem_parts *parts,
                                       const_dnnl_primitive_desc_t forward,
                                       dnnl_primitive_desc_t *result) {
    dnn_layout source = LAYOUT(parts->source), destination = LAYOUT(parts->destination);
    dnn_layout weights = packed ? packed : LAYOUT(parts->weights);
    dnn_layout bias = p->post_ops.adds_bias ? LAYOUT(parts->bias) : NULL;
    if (p->direction == DNN_BACKWARD_WEIGHTS)
        return DESCRIBE_BACKWARD(convolution_weights, dnnl_convolution_direct, source, weights,
                                 bias, destination, p->strides, p->gaps, p->pad_before,
                                 p->pad_after);
    switch (p->kind) {
    case DNN_CONVOLUTION:
        return DESCRIBE_BACKWARD(convolution_data, dnnl_convolution_direct, source, weights,
                                 destination, p->strides, p->gaps, p->pad_before, p->pad_after);
    case DNN_POOLING:
        return DESCRIBE_BACKWARD(pooling_backward, p->algorithm, source, destination, p->strides,
                                 p->kernel, p->gaps, p->pad_before, p->pad_after);
    case DNN_SOFTMAX:
        return DESCRIBE_BACKWARD(softmax_backward, p->algorithm, source, destination, destination,
                                 1);
    case DNN_BATCH_NORM:
        return DESCRIBE_BACKWARD(batch_norm_backward, dnnl_backward, BOTH_ENDS(source, destination),
                                 source, p->epsilon, p->flags);
    case DNN_LAYER_NORM:
        return DESCRIBE_BACKWARD(layer_norm_backward, dnnl_backward, BOTH_ENDS(source, destination),
                                 source, NULL, p->epsilon, p->flags);
    default:
        return dnnl_unimplemented;
    }
}

bool dnn_same_problem(const dnn_problem *a, const dnn_problem *b) {
    return memcmp((const char *)a, (const char *)b, sizeof *a) == 0;
}

void dnn_step_destroy(dnn_step *step) {
    dnnl.primitive_destroy(step->primitive);
    dnnl.primitive_desc_destroy(step->description);
    dnnl.primitive_desc_destroy(step->forward);
    *step = (dnn_step){0};
}

/* oneDNN counts the images, and the elements of each, in ints. */
static bool fits_ints(const plait_tensor *tensor) {
    double elements = 1;
    for (int32_t axis = 1; axis < tensor->rank; axis++)
        elements *= (double)tensor->dims[axis];
    return tensor->dims[0] <= INT32_MAX && elements <= INT32_MAX;
}

plait_status dnn_describe(dnnl_engine_t engine, const dnn_problem *problem, dnn_layout packed,
                          dnn_step *step) {
    if (!fits_ints(&problem->source) || !fits_ints(&problem->weights) ||
        !fits_ints(&problem->destination)) {
        plait_set_error("oneDNN cannot count past 2^31 along a first axis, or along the others");
        return PLAIT_DECLINED;
    }
    SCOPED_PARTS(parts);
    PLAIT_TRY(make_tensors(&parts, problem));
    PLAIT_TRY(make_attributes(&parts, &problem->post_ops));
    if (problem->direction < DNN_BACKWARD)
        return dnn_status(describe_forward(engine, problem, packed, &parts, &step->description));
    DNN_TRY(describe_forward(engine, problem, NULL, &parts, &step->forward));
    return dnn_status(
        describe_backward(engine, problem, packed, &parts, step->forward, &step->description));
}

plait_status dnn_describe_reorder(dnnl_engine_t engine, const plait_tensor *plain, dnn_layout from,
                                  dnn_layout to, dnnl_primitive_desc_t *result) {
    SCOPED_PARTS(parts);
    DNN_TRY(make_desc(&parts.source, plain, false));
    from = from ? from : LAYOUT(parts.source);
    to = to ? to : LAYOUT(parts.source);
    if (dnnl.memory_desc_equal(from, to))
        return PLAIT_UNCHANGED;
    return dnn_status(dnnl.reorder_primitive_desc_create(result, from, engine, to, engine, NULL));
}

bool dnn_is_reference(const_dnnl_primitive_desc_t description) {
    const char *name = "";
    dnnl.primitive_desc_query(description, dnnl_query_impl_info_str, 0, &name);
    return strstr(name, "ref");
}

dnn_layout dnn_layout_of(const_dnnl_primitive_desc_t description, int argument) {
    return dnnl.primitive_desc_query_md(description, dnnl_query_exec_arg_md, argument);
}

uint64_t dnn_hash_layout(dnn_layout layout, int32_t rank) {
    blocking b = blocking_of(layout);
    uint64_t hash = plait_hash(b.strides, rank * sizeof *b.strides, 0);
    hash = plait_hash(b.sizes, b.n_blocks * sizeof *b.sizes, hash);
    return plait_hash(b.axes, b.n_blocks * sizeof *b.axes, hash);
}
