/* oneDNN's functions. The library takes milliseconds and megabytes to load, so it is opened only
 * for a model that has a node for it. Where versions 2 and 3 differ in a name, the table's is one.
 */
#ifndef PLAIT_MKLDNN_LIBRARY_H
#define PLAIT_MKLDNN_LIBRARY_H

#include <dnnl.h>
#include <dnnl_debug.h>

#include "sdk/base/plugin.h"

/* SAME(name) is dnnl_name, and AS(name, symbol) is that symbol. */
#if DNNL_VERSION_MAJOR >= 3
#define DNN_VERSION_FUNCTIONS(SAME, AS)                                                            \
    SAME(memory_desc_destroy)                                                                      \
    SAME(memory_desc_query)                                                                        \
    AS(desc_by_strides, dnnl_memory_desc_create_with_strides)                                      \
    AS(desc_by_tag, dnnl_memory_desc_create_with_tag)                                              \
    AS(convolution, dnnl_convolution_forward_primitive_desc_create)                                \
    AS(deconvolution, dnnl_deconvolution_forward_primitive_desc_create)                            \
    AS(matmul, dnnl_matmul_primitive_desc_create)                                                  \
    AS(pooling, dnnl_pooling_forward_primitive_desc_create)                                        \
    AS(softmax, dnnl_softmax_forward_primitive_desc_create)                                        \
    AS(batch_norm, dnnl_batch_normalization_forward_primitive_desc_create)                         \
    AS(layer_norm, dnnl_layer_normalization_forward_primitive_desc_create)                         \
    AS(lrn, dnnl_lrn_forward_primitive_desc_create)                                                \
    AS(convolution_data, dnnl_convolution_backward_data_primitive_desc_create)                     \
    AS(convolution_weights, dnnl_convolution_backward_weights_primitive_desc_create)               \
    AS(pooling_backward, dnnl_pooling_backward_primitive_desc_create)                              \
    AS(softmax_backward, dnnl_softmax_backward_primitive_desc_create)                              \
    AS(batch_norm_backward, dnnl_batch_normalization_backward_primitive_desc_create)               \
    AS(layer_norm_backward, dnnl_layer_normalization_backward_primitive_desc_create)
typedef const_dnnl_memory_desc_t dnn_layout;
#else
#define DNN_VERSION_FUNCTIONS(SAME, AS)                                                            \
    SAME(primitive_desc_create)                                                                    \
    AS(desc_by_strides, dnnl_memory_desc_init_by_strides)                                          \
    AS(desc_by_tag, dnnl_memory_desc_init_by_tag)                                                  \
    AS(convolution, dnnl_dilated_convolution_forward_desc_init)                                    \
    AS(deconvolution, dnnl_dilated_deconvolution_forward_desc_init)                                \
    AS(matmul, dnnl_matmul_desc_init)                                                              \
    AS(pooling, dnnl_pooling_v2_forward_desc_init)                                                 \
    AS(softmax, dnnl_softmax_v2_forward_desc_init)                                                 \
    AS(batch_norm, dnnl_batch_normalization_forward_desc_init)                                     \
    AS(layer_norm, dnnl_layer_normalization_forward_desc_init)                                     \
    AS(lrn, dnnl_lrn_forward_desc_init)                                                            \
    AS(convolution_data, dnnl_dilated_convolution_backward_data_desc_init)                         \
    AS(convolution_weights, dnnl_dilated_convolution_backward_weights_desc_init)                   \
    AS(pooling_backward, dnnl_pooling_v2_backward_desc_init)                                       \
    AS(softmax_backward, dnnl_softmax_v2_backward_desc_init)                                       \
    AS(batch_norm_backward, dnnl_batch_normalization_backward_desc_init)                           \
    AS(layer_norm_backward, dnnl_layer_normalization_backward_desc_init)
typedef const dnnl_memory_desc_t *dnn_layout;
#endif

#define DNN_FUNCTIONS(SAME, AS)                                                                    \
    DNN_VERSION_FUNCTIONS(SAME, AS)                                                                \
    SAME(engine_create)                                                                            \
    SAME(engine_destroy)                                                                           \
    SAME(memory_create)                                                                            \
    SAME(memory_desc_equal)                                                                        \
    SAME(memory_desc_get_size)                                                                     \
    SAME(memory_destroy)                                                                           \
    SAME(memory_set_data_handle)                                                                   \
    SAME(post_ops_append_eltwise)                                                                  \
    SAME(post_ops_append_sum)                                                                      \
    SAME(post_ops_create)                                                                          \
    SAME(post_ops_destroy)                                                                         \
    SAME(primitive_attr_create)                                                                    \
    SAME(primitive_attr_destroy)                                                                   \
    SAME(primitive_attr_set_fpmath_mode)                                                           \
    SAME(primitive_attr_set_post_ops)                                                              \
    SAME(primitive_attr_set_scratchpad_mode)                                                       \
    SAME(primitive_create)                                                                         \
    SAME(primitive_desc_destroy)                                                                   \
    SAME(primitive_desc_query)                                                                     \
    SAME(primitive_desc_query_md)                                                                  \
    SAME(primitive_destroy)                                                                        \
    SAME(primitive_execute)                                                                        \
    SAME(reorder_primitive_desc_create)                                                            \
    SAME(status2str)                                                                               \
    SAME(stream_create)                                                                            \
    SAME(stream_destroy)

#define DNN_FIELD_AS(name, symbol) __typeof__(symbol) *(name);
#define DNN_FIELD(name) DNN_FIELD_AS(name, dnnl_##name)
extern struct dnn_functions { DNN_FUNCTIONS(DNN_FIELD, DNN_FIELD_AS) } dnnl;

/* Fills in `dnnl`, once for the process. Any thread. */
plait_status dnn_open_library(void);

/* oneDNN's result as ours: what it does not implement or allow is declined, with the error set. */
plait_status dnn_status(dnnl_status_t status);
#define DNN_TRY(call) PLAIT_TRY(dnn_status(call))

#endif
