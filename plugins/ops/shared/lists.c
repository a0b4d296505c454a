#include "plugins/ops/shared/lists.h"

plait_type seen_as_empty(plait_type type, const plait_value *value) {
    if (plait_made_by(value, "SequenceEmpty"))
        type.item_rank = NO_ITEMS;
    return type;
}

plait_type input_seen(const plait_shape *call, int32_t index) {
    return seen_as_empty(*call->inputs[index], host->node_input(call->node, index));
}

int32_t join_item_ranks(int32_t a, int32_t b) {
    return a == NO_ITEMS ? b : b == NO_ITEMS || a == b ? a : -1;
}

plait_type bare_type(plait_type type) {
    if (type.kind != PLAIT_TENSOR)
        return plait_list_type(type.kind, type.item_dtype, type.item_rank);
    plait_type bare = PLAIT_UNKNOWN_TYPE;
    bare.dtype = type.dtype;
    plait_copy_shape(&bare, &type);
    return bare;
}

plait_status need_sequence(const plait_shape *call, int32_t index) {
    return plait_may_be(call->inputs[index], PLAIT_SEQUENCE)
               ? PLAIT_OK
               : PLAIT_FAIL("input %d is not a sequence", index);
}

const plait_tensor *kept_copy(const plait_run *run, const plait_tensor *tensor) {
    struct {
        plait_tensor tensor;
        _Alignas(16) char data[];
    } * copy;
    bool is_list = tensor->dtype == PLAIT_LIST;
    size_t bytes = is_list ? plait_tensor_bytes(tensor) : plait_deep_bytes(tensor);
    if (!(copy = run->keep(run, sizeof *copy + bytes)))
        return NULL;
    copy->tensor = is_list ? plait_tensor_make(PLAIT_LIST, 0, NULL, copy->data)
                           : plait_deep_copy(tensor, copy->data);
    if (is_list)
        set_list(&copy->tensor, plait_list_of(tensor));
    return &copy->tensor;
}

const plait_tensor **new_items(const plait_run *run, const plait_tensor *output, int64_t count) {
    struct {
        plait_list list;
        const plait_tensor *items[];
    } *made = run->keep(run, sizeof *made + count * sizeof *made->items);
    if (!made)
        return NULL;
    made->list = (plait_list){count, made->items};
    set_list(output, &made->list);
    return made->items;
}

plait_status give_copy(const plait_run *run, int32_t index, const plait_tensor *tensor) {
    if (tensor->dtype != run->outputs[index]->dtype)
        return PLAIT_FAIL("output %d is %s, but must be %s", index, plait_tensor_text(tensor).text,
                          plait_dtype_name(run->outputs[index]->dtype));
    PLAIT_TRY(run->allocate_output(run, index, tensor->rank, tensor->dims));
    plait_copy(run->outputs[index], tensor);
    return PLAIT_OK;
}
