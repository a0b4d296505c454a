#include "plugins/mkldnn/binding.h"

plait_status dnn_bind(dnn_binding *binding, dnnl_engine_t engine, const dnn_step *step,
                      const int *arguments, int32_t count) {
    dnn_unbind(binding);
    DNN_TRY(dnnl.stream_create(&binding->stream, engine, dnnl_stream_default_flags));
    for (; binding->count < count; binding->count++) {
        dnnl_exec_arg_t *argument = &binding->arguments[binding->count];
        argument->arg = arguments[binding->count];
        DNN_TRY(dnnl.memory_create(&argument->memory,
                                   dnn_layout_of(step->description, argument->arg), engine,
                                   DNNL_MEMORY_NONE));
    }
    binding->primitive = step->primitive;
    return PLAIT_OK;
}

plait_status dnn_bind_reorder(dnn_binding *binding, dnnl_engine_t engine, const dnn_step *step) {
    return dnn_bind(binding, engine, step, (const int[]){DNNL_ARG_FROM, DNNL_ARG_TO}, 2);
}

void dnn_unbind(dnn_binding *binding) {
    for (int32_t i = 0; i < binding->count; i++)
        dnnl.memory_destroy(binding->arguments[i].memory);
    if (binding->stream)
        dnnl.stream_destroy(binding->stream);
    *binding = (dnn_binding){0};
}

/* On the CPU, and with OpenMP, the work is done when the call returns. */
plait_status dnn_execute(const dnn_binding *binding, const void *const *data) {
    dnnl_status_t status = dnnl_success;
    for (int32_t i = 0; i < binding->count && status == dnnl_success; i++)
        status = dnnl.memory_set_data_handle(binding->arguments[i].memory, (void *)data[i]);
    if (status == dnnl_success)
        status = dnnl.primitive_execute(binding->primitive, binding->stream, binding->count,
                                        binding->arguments);
    return dnn_status(status) == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}
