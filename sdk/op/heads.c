#include "sdk/op/heads.h"

#include <inttypes.h>
#include <math.h>

#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

plait_status with_heads(const plait_shape *call, int32_t index, const char *attr,
                        plait_type *type) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[index];
    int64_t heads = plait_attr_int(call->node, attr);
    PLAIT_TRY(plait_need_rank(call, index, 3, 4));
    *type = *in;
    learn_rank(type, 4);
    if (in->rank != 3)
        return PLAIT_OK;
    if (heads < 1 || (plait_dim_is_number(in->dims[2]) && in->dims[2] % heads))
        return PLAIT_FAIL("%s is %" PRId64 ", which does not divide %s", attr, heads,
                          plait_type_text(in).text);
    type->rank = 4;
    type->dims[1] = heads;
    type->dims[2] = in->dims[1];
    type->dims[3] = DIM(DIV, in->dims[2], heads);
    return PLAIT_OK;
}

void set_output_like(const plait_shape *call, int32_t index, const plait_type *like, int32_t axis,
                     plait_dim size) {
    set_output(call, index, like->dtype, like);
    if (index < call->n_outputs && like->rank > 0)
        call->outputs[index]->dims[axis] = size;
}

plait_value *split_heads(plait_builder b, plait_value *x, int64_t heads) {
    plait_value *count = INTS(heads);
    plait_value *size = MAKE(Div, sizes_between(b, x, 2, 3), count);
    return reshaped(b, x, JOIN(sizes_between(b, x, 0, 2), count, size));
}

plait_value *merge_heads(plait_builder b, plait_value *x) {
    plait_value *size = MAKE(ReduceProd, sizes_between(b, x, 2, 4));
    return reshaped(b, x, JOIN(sizes_between(b, x, 0, 2), size));
}

plait_value *swap_heads(plait_builder b, plait_value *x) {
    return transposed(b, x, (int64_t[]){0, 2, 1, 3}, 4);
}

plait_value *shared_heads(plait_builder b, plait_value *x, plait_value *q) {
    x = plait_cast_to(b, x, dtype_of(q));
    if (same_size(x, 1, q, 1))
        return x;
    plait_value *heads = sizes_between(b, q, 1, 2);
    plait_value *ones = INTS(1, 1);
    plait_value *repeats = JOIN(MAKE(Div, heads, sizes_between(b, x, 1, 2)), ones);
    plait_value *spread = MAKE(Expand, MAKE(Unsqueeze, x, INTS(2)), repeats);
    return reshaped(b, spread, JOIN(sizes_between(b, x, 0, 1), heads, sizes_between(b, x, 2, 4)));
}

plait_value *usual_scale(plait_builder b, plait_value *q) {
    plait_dim size = q ? dim_of(host->value_type(q), 3) : 1;
    if (plait_dim_is_number(size))
        return number_like(b, q, 1 / sqrt((double)size));
    return MAKE(Reciprocal, MAKE(Sqrt, plait_cast_to(b, sizes_between(b, q, 3, 4), dtype_of(q))));
}
