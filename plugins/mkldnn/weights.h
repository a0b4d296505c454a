/* Weights in oneDNN's blocked layouts, kept in the model's store. */
#ifndef PLAIT_MKLDNN_WEIGHTS_H
#define PLAIT_MKLDNN_WEIGHTS_H

#include "plugins/mkldnn/problem.h"

/* A constant or parameter, which the problem's `weights` describe, in the given layout. It is
 * packed only if no kernel has asked for the same before. NULL on failure. */
const void *dnn_pack_weights(dnnl_engine_t engine, const plait_value *weight,
                             const dnn_problem *problem, dnn_layout layout);

#endif
