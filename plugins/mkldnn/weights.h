/* Weights in oneDNN's blocked layouts, kept in the model's store. */
#ifndef PLAIT_MKLDNN_WEIGHTS_H
#define PLAIT_MKLDNN_WEIGHTS_H

#include "plugins/mkldnn/problem.h"

/* The way from a problem's weights to one layout. Any thread may use it. */
typedef struct dnn_packer {
    dnnl_engine_t engine;
    dnn_layout layout; /* borrowed */
    dnn_step reorder;  /* empty if the layout is the weights' own */
    plait_text format;
} dnn_packer;

/* The caller destroys the reorder. */
plait_status dnn_packer_start(dnn_packer *packer, dnnl_engine_t engine, const dnn_problem *problem,
                              dnn_layout layout);

/* A constant or parameter, which is packed only if no kernel has asked for the same version in the
 * same layout before. NULL on failure. */
const void *dnn_pack_weights(const dnn_packer *packer, const plait_value *weight);

#endif
