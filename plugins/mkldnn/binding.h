/* A primitive with memory objects for its arguments. It belongs to one thread at a time, and once
 * it is set up, a run only points them at the data. */
#ifndef PLAIT_MKLDNN_BINDING_H
#define PLAIT_MKLDNN_BINDING_H

#include "plugins/mkldnn/cache.h"

enum { DNN_MAX_ARGUMENTS = 10 };

/* Zero is an empty one. */
typedef struct dnn_binding {
    dnnl_primitive_t primitive; /* borrowed */
    dnnl_stream_t stream;
    dnnl_exec_arg_t arguments[DNN_MAX_ARGUMENTS];
    int32_t count;
} dnn_binding;

/* `arguments` are DNNL_ARG_*. What the binding held before is dropped. */
plait_status dnn_bind(dnn_binding *binding, dnnl_engine_t engine, const dnn_step *step,
                      const int *arguments, int32_t count);
plait_status dnn_bind_reorder(dnn_binding *binding, dnnl_engine_t engine, const dnn_step *step);
void dnn_unbind(dnn_binding *binding);

/* `data` has one pointer for each argument. */
plait_status dnn_execute(const dnn_binding *binding, const void *const *data);

#endif
