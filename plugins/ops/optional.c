/* Optionals: lists of at most one item. The operators that read one also take a plain value. */
#include "plugins/ops/shared/lists.h"

/* The attribute `type` is a kind, a dtype and a rank, as the reader has written ONNX's TypeProto.
 */
static plait_status declared_item(const plait_node *node, plait_type *item) {
    enum { KIND, DTYPE, RANK, PARTS };
    plait_ints type = plait_attr_ints(node, "type");
    if (type.count != PARTS)
        return PLAIT_FAIL("it has neither an input nor a type");
    if (type.at[KIND] < PLAIT_TENSOR || type.at[KIND] > PLAIT_SEQUENCE || type.at[DTYPE] < 0 ||
        type.at[DTYPE] >= PLAIT_DTYPE_LIMIT || !(PLAIT_ANY_SET & PLAIT_ONLY(type.at[DTYPE])))
        return PLAIT_FAIL("its type is not a tensor or a sequence of a supported dtype");
    *item = PLAIT_UNKNOWN_TYPE;
    item->dtype = (plait_dtype)type.at[DTYPE];
    PLAIT_TRY(plait_set_rank(item, PLAIT_MAX(type.at[RANK], -1)));
    if (type.at[KIND] == PLAIT_SEQUENCE)
        *item = plait_list_type(PLAIT_SEQUENCE, item->dtype, item->rank);
    return PLAIT_OK;
}

static plait_status optional_shape(const plait_shape *call) {
    plait_type item;
    if (plait_shape_input(call, 0))
        item = input_seen(call, 0);
    else
        PLAIT_TRY(declared_item(call->node, &item));
    if (item.kind == PLAIT_SEQUENCE)
        *call->outputs[0] =
            plait_list_type(PLAIT_OPTIONAL_SEQUENCE, item.item_dtype, item.item_rank);
    else if (item.kind != PLAIT_TENSOR)
        return PLAIT_FAIL("input 0 is neither a tensor nor a sequence");
    else if (item.dtype)
        *call->outputs[0] = plait_list_type(PLAIT_OPTIONAL, item.dtype, item.rank);
    return PLAIT_OK;
}

static plait_status optional_run(const plait_run *run) {
    const plait_tensor *item = plait_run_input(run, 0);
    const plait_tensor **items = new_items(run, run->outputs[0], item != NULL);
    return items && (!item || (items[0] = kept_copy(run, item))) ? PLAIT_OK : PLAIT_FAILED;
}

/* NULL if there is none. */
static const plait_tensor *element(const plait_run *run) {
    const plait_tensor *input = plait_run_input(run, 0);
    if (!input || !plait_is_optional(plait_input_type(run->node, 0)))
        return input;
    return plait_list_of(input)->count > 0 ? plait_list_of(input)->items[0] : NULL;
}

static plait_status has_element_shape(const plait_shape *call) {
    const plait_type *in = plait_shape_input(call, 0);
    plait_type *out = call->outputs[0];
    out->dtype = PLAIT_BOOL;
    out->rank = 0;
    if (!in || (in->dtype && !plait_is_optional(in))) {
        out->n_contents = 1;
        out->contents[0] = in != NULL;
    }
    return PLAIT_OK;
}

static plait_status has_element_run(const plait_run *run) {
    plait_store_int(PLAIT_BOOL, run->outputs[0]->data, 0, element(run) != NULL);
    return PLAIT_OK;
}

static plait_status get_element_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    *call->outputs[0] = plait_is_optional(in) ? plait_item_type(in) : bare_type(*in);
    return PLAIT_OK;
}

static plait_status get_element_run(const plait_run *run) {
    return element(run) ? give_copy(run, 0, element(run)) : PLAIT_FAIL("the optional is empty");
}

const plait_op optional_ops[] = {
    PLAIT_OP("Optional", 0, 1, .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INTS, "type")),
             .shape = optional_shape, .run = optional_run),
    PLAIT_OP("OptionalHasElement", 0, 1, .shape = has_element_shape, .run = has_element_run),
    PLAIT_OP("OptionalGetElement", 1, 1, .flags = PLAIT_OP_SIZES_ITSELF, .shape = get_element_shape,
             .run = get_element_run),
    {0},
};
