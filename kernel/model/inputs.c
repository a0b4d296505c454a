/* Checking the tensors that a caller gives a model. */
#include <inttypes.h>

#include "kernel/model/model.h"
#include "sdk/base/list.h"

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

/* `list` has passed check_memory. Only the item of an optional sequence is itself a list. */
static plait_status check_items(const pipeline *p, plait_type type, const plait_tensor *list) {
    const plait_list *given = list->device <= PLAIT_CPU ? plait_list_of(list) : NULL;
    if (!given || given->count < 0 || (given->count > 0 && !given->items))
        return PLAIT_FAIL("it points to no list on the CPU");
    if (type.kind != PLAIT_SEQUENCE && given->count > 1)
        return PLAIT_FAIL("it is an optional, but has %" PRId64 " items", given->count);
    for (int64_t i = 0; i < given->count; i++) {
        const plait_tensor *item = given->items[i];
        if (!item)
            return PLAIT_FAIL("item %" PRId64 " is missing", i);
        if (check_memory(p, item) != PLAIT_OK)
            return PLAIT_FAIL_IN("item %" PRId64, i);
        plait_type wanted = plait_item_type(&type);
        if (!type_admits(&wanted, item))
            return PLAIT_FAIL("item %" PRId64 " is %s, but the model takes %s", i,
                              plait_tensor_text(item).text, plait_type_text(&wanted).text);
        if (item->device > PLAIT_CPU || !plait_has_order(item, PLAIT_ROW_MAJOR))
            return PLAIT_FAIL("item %" PRId64 " is not row-major and on the CPU", i);
        if (item->dtype == PLAIT_LIST)
            PLAIT_TRY(check_items(p, wanted, item));
    }
    return PLAIT_OK;
}

static plait_status check_type(const plait_value *input, const plait_tensor *given) {
    if (type_admits(&input->type, given))
        return PLAIT_OK;
    return PLAIT_FAIL("input '%s' is %s, but the model takes %s", input->name,
                      plait_tensor_text(given).text, type_text(input->graph, &input->type).text);
}

plait_status check_input_types(const plait_graph *graph, const plait_tensor *const *inputs) {
    for (int32_t i = 0; i < graph->inputs.count; i++)
        PLAIT_TRY(check_type(graph->inputs.at[i], inputs[i]));
    return PLAIT_OK;
}

plait_status check_inputs(const plait_graph *graph, const plait_tensor *const *inputs) {
    const pipeline *p = graph->family->module->pipeline;
    for (int32_t i = 0; i < graph->inputs.count; i++) {
        const plait_value *input = graph->inputs.at[i];
        if (!inputs || !inputs[i])
            return PLAIT_FAIL("input '%s' is missing", input->name);
        if (check_memory(p, inputs[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("input '%s'", input->name);
        PLAIT_TRY(check_type(input, inputs[i]));
        if (inputs[i]->dtype == PLAIT_LIST && check_items(p, input->type, inputs[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("input '%s'", input->name);
    }
    return PLAIT_OK;
}

plait_status check_output_buffers(const plait_graph *graph, plait_tensor *const *outputs) {
    for (int32_t i = 0; i < graph_result_count(graph); i++)
        if (outputs[i] && outputs[i]->data &&
            check_memory(graph->family->module->pipeline, outputs[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("output '%s'", graph->outputs.at[i].name);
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
