/* Checking what a caller feeds a model. */
#include "kernel/model/model.h"

plait_status check_memory(const pipeline *p, const plait_tensor *tensor) {
    if (tensor->size < sizeof *tensor)
        return PLAIT_FAIL("its `size` is not set");
    PLAIT_TRY(plait_check_sizes(tensor->dtype, tensor->rank, tensor->dims));
    if (tensor->device < 0 || tensor->device >= device_limit(p))
        return PLAIT_FAIL("its device does not exist");
    if (!tensor->data && plait_tensor_count(tensor) > 0)
        return PLAIT_FAIL("it has no data");
    if ((uintptr_t)tensor->data % plait_dtype_bytes(tensor->dtype) != 0)
        return PLAIT_FAIL("its data is not aligned for %s", plait_dtype_name(tensor->dtype));
    return PLAIT_OK;
}

static bool fits(const plait_type *type, const plait_tensor *tensor) {
    if ((type->dtype && type->dtype != tensor->dtype) ||
        (type->rank >= 0 && type->rank != tensor->rank))
        return false;
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (plait_dim_differs(type->dims[axis], tensor->dims[axis]))
            return false;
    return true;
}

plait_status check_inputs(const plait_graph *graph, const plait_tensor *const *inputs) {
    for (int32_t i = 0; i < graph->inputs.count; i++) {
        const plait_value *input = graph->inputs.at[i];
        if (!inputs || !inputs[i])
            return PLAIT_FAIL("input '%s' is missing", input->name);
        if (check_memory(graph->family->module->pipeline, inputs[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("input '%s'", input->name);
        if (!fits(&input->type, inputs[i]))
            return PLAIT_FAIL("input '%s' is %s, but the model takes %s", input->name,
                              plait_tensor_text(inputs[i]).text,
                              type_text(graph, &input->type).text);
    }
    return PLAIT_OK;
}

/* The size that the first input with this symbol gives it. */
static int64_t first_size(const plait_graph *source, const plait_tensor *const *inputs,
                          plait_dim symbol) {
    for (int32_t i = 0;; i++) {
        const plait_type *type = &source->inputs.at[i]->type;
        for (int32_t axis = 0; axis < type->rank; axis++)
            if (type->dims[axis] == symbol)
                return inputs[i]->dims[axis];
    }
}

bool size_names_hold(const plait_graph *source, const plait_tensor *const *inputs) {
    for (int32_t i = 0; inputs && i < source->inputs.count; i++) {
        const plait_type *type = &source->inputs.at[i]->type;
        for (int32_t axis = 0; axis < type->rank; axis++)
            if (!plait_dim_is_number(type->dims[axis]) &&
                first_size(source, inputs, type->dims[axis]) != inputs[i]->dims[axis])
                return false;
    }
    return true;
}
