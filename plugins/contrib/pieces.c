#include "plugins/contrib/pieces.h"

plait_status need_input(const plait_shape *call, int32_t index, const char *name) {
    return plait_shape_input(call, index) ? PLAIT_OK : PLAIT_FAIL("it needs the input %s", name);
}

plait_type permuted(const plait_type *type, const int64_t *perm) {
    plait_type result = *type;
    for (int32_t axis = 0; axis < type->rank; axis++)
        result.dims[axis] = type->dims[perm[axis]];
    return result;
}

static const int64_t *channel_move(int64_t *perm, int32_t rank, bool to_last) {
    for (int32_t axis = 0; axis < rank; axis++)
        perm[axis] = axis == 0 ? 0 : (axis - 1 + (to_last ? 1 : rank - 2)) % (rank - 1) + 1;
    return perm;
}

plait_type with_channels_moved(const plait_type *type, bool to_last) {
    return permuted(type, channel_move((int64_t[PLAIT_MAX_RANK]){0}, type->rank, to_last));
}

plait_value *channels_moved(plait_builder b, plait_value *x, bool to_last) {
    return transposed(b, x, channel_move((int64_t[PLAIT_MAX_RANK]){0}, rank_of(x), to_last),
                      rank_of(x));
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

plait_value *as_vector(plait_builder b, plait_value *integers) {
    return MAKE(Reshape, plait_cast_to(b, integers, PLAIT_I64), INTS(-1));
}
