#include "sdk/base/type.h"

#include <inttypes.h>
#include <string.h>

bool plait_same_shape(const plait_type *a, const plait_type *b) {
    if (a->rank < 0 || a->rank != b->rank)
        return false;
    for (int32_t axis = 0; axis < a->rank; axis++)
        if (!plait_dim_same(a->dims[axis], b->dims[axis]))
            return false;
    return true;
}

bool plait_type_is_fixed(const plait_type *type) {
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (!plait_dim_is_number(type->dims[axis]))
            return false;
    return type->dtype && type->rank >= 0;
}

plait_dim plait_dim_product(plait_graph *graph, const plait_type *type, int32_t first,
                            int32_t end) {
    plait_dim product = 1;
    for (int32_t axis = first; axis < end; axis++)
        product = host->dim_apply(graph, PLAIT_DIM_MUL, product, type->dims[axis]);
    return product;
}

plait_type plait_type_of(const plait_tensor *tensor) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.dtype = tensor->dtype;
    type.storage = PLAIT_DENSE;
    type.rank = tensor->rank;
    memcpy(type.dims, tensor->dims, tensor->rank * sizeof *type.dims);
    return type;
}

plait_type plait_list_type(int32_t kind, plait_dtype item_dtype, int32_t item_rank) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    type.kind = kind;
    type.dtype = PLAIT_LIST;
    type.rank = 0;
    type.item_dtype = item_dtype;
    type.item_rank = item_rank;
    return type;
}

plait_text plait_type_text(const plait_type *type) {
    plait_text out = {""};
    plait_text_add(&out, "%s[%s", plait_dtype_name(type->dtype), type->rank < 0 ? "..." : "");
    for (int32_t axis = 0; axis < type->rank; axis++) {
        const char *comma = axis ? "," : "";
        if (plait_dim_is_number(type->dims[axis]))
            plait_text_add(&out, "%s%" PRId64, comma, type->dims[axis]);
        else
            plait_text_add(&out, "%s?", comma);
    }
    plait_text_add(&out, "]");
    return out;
}
