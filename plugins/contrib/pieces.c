#include "plugins/contrib/pieces.h"

plait_status need_input(const plait_shape *call, int32_t index, const char *name) {
    return plait_shape_input(call, index) ? PLAIT_OK : PLAIT_FAIL("it needs the input %s", name);
}

plait_status need_tensor(const plait_shape *call, int32_t index, uint32_t set, int32_t rank) {
    PLAIT_TRY(plait_need_dtype(call, index, set));
    return plait_need_rank(call, index, rank, rank);
}

plait_status shape_as(const plait_shape *call, const char *op, const plait_type *const *inputs,
                      int32_t n_inputs) {
    plait_text domain;
    const char *name = plait_split_op_name(op, &domain);
    const plait_op *standard = host->find_op(call->graph, domain.text, name);
    if (!standard)
        return PLAIT_FAIL("it needs %s, which no plugin of the pipeline defines", op);
    plait_shape same = *call;
    same.inputs = inputs;
    same.n_inputs = n_inputs;
    return standard->shape(&same);
}

plait_type permuted(const plait_type *type, const int64_t *perm) {
    plait_type result = *type;
    for (int32_t axis = 0; axis < type->rank; axis++)
        result.dims[axis] = type->dims[perm[axis]];
    return result;
}

bool is_wanted(plait_builder b, int32_t output) {
    const plait_value *value = host->node_output(b.origin, output);
    return value && plait_is_used(value);
}

plait_value *plus(plait_builder b, plait_value *x, plait_value *y) {
    return y ? MAKE(Add, widened(b, x), widened(b, y)) : widened(b, x);
}

plait_value *size_of(plait_builder b, plait_value *x, int32_t axis) {
    return sizes_between(b, x, axis, axis + 1);
}

plait_value *between(plait_builder b, plait_value *x, plait_value *start, plait_value *end,
                     int32_t axis) {
    return MAKE(Slice, x, start, end, INTS(axis));
}

plait_value *at_index(plait_builder b, plait_value *x, int64_t index, int32_t axis) {
    return MAKE(Squeeze, between(b, x, INTS(index), INTS(index + 1), axis), INTS(axis));
}

plait_value *as_vector(plait_builder b, plait_value *integers) {
    return MAKE(Reshape, cast_to(b, integers, PLAIT_I64), INTS(-1));
}
