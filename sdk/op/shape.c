#include "sdk/op/shape.h"

#include <inttypes.h>
#include <string.h>

static plait_text set_text(uint32_t set) {
    plait_text text = {""};
    for (plait_dtype dtype = 0; dtype < PLAIT_DTYPE_LIMIT; dtype++)
        if (set & PLAIT_ONLY(dtype))
            plait_text_add(&text, "%s%s", text.text[0] ? ", " : "", plait_dtype_name(dtype));
    return text;
}

plait_status plait_need_dtype(const plait_shape *call, int32_t index, uint32_t set) {
    const plait_type *input = plait_shape_input(call, index);
    if (input && input->kind != PLAIT_TENSOR)
        return PLAIT_FAIL("input %d is not a tensor", index);
    if (input && input->dtype && !(set & PLAIT_ONLY(input->dtype)))
        return PLAIT_FAIL("input %d is %s, but its dtype must be %s%s", index,
                          plait_type_text(input).text, set & (set - 1) ? "one of " : "",
                          set_text(set).text);
    return PLAIT_OK;
}

plait_status plait_conflict(const plait_shape *call, int32_t a, int32_t b, const char *what) {
    return PLAIT_FAIL("%s and %s %s", plait_type_text(call->inputs[a]).text,
                      plait_type_text(call->inputs[b]).text, what);
}

plait_status plait_share_dtype(const plait_shape *call, int32_t first, int32_t end, uint32_t set) {
    int32_t known = -1;
    for (int32_t index = first; index < PLAIT_MIN(end, call->n_inputs); index++) {
        PLAIT_TRY(plait_need_dtype(call, index, set));
        if (!call->inputs[index] || !call->inputs[index]->dtype)
            continue;
        if (known < 0)
            known = index;
        if (call->inputs[index]->dtype != call->inputs[known]->dtype)
            return plait_conflict(call, known, index, "differ in dtype");
        call->outputs[0]->dtype = call->inputs[index]->dtype;
    }
    return PLAIT_OK;
}

plait_status plait_need_rank(const plait_shape *call, int32_t index, int32_t least, int32_t most) {
    const plait_type *input = plait_shape_input(call, index);
    if (!input || input->rank < 0 || (input->rank >= least && input->rank <= most))
        return PLAIT_OK;
    const char *bound = least == most ? "" : input->rank < least ? "at least " : "at most ";
    return PLAIT_FAIL("input %d is %s, but its rank must be %s%d", index,
                      plait_type_text(input).text, bound, input->rank < least ? least : most);
}

plait_status plait_need_scalar(const plait_shape *call, int32_t index) {
    const plait_type *input = plait_shape_input(call, index);
    for (int32_t axis = 0; input && axis < input->rank; axis++)
        if (plait_dim_differs(input->dims[axis], 1))
            return PLAIT_FAIL("input %d is %s, but must have one element", index,
                              plait_type_text(input).text);
    return PLAIT_OK;
}

plait_status plait_need_broadcast(const plait_shape *call, int32_t index,
                                  const plait_type *target) {
    const plait_type *input = plait_shape_input(call, index);
    if (!input || target->rank < 0)
        return PLAIT_OK;
    bool fits = input->rank <= target->rank;
    for (int32_t axis = 0; fits && axis < input->rank; axis++)
        fits =
            input->dims[axis] == 1 ||
            !plait_dim_differs(input->dims[axis], target->dims[target->rank - input->rank + axis]);
    if (!fits)
        return PLAIT_FAIL("input %d is %s, which does not broadcast to %s", index,
                          plait_type_text(input).text, plait_type_text(target).text);
    return PLAIT_OK;
}

plait_status plait_check_axis(int64_t axis, int32_t rank, int32_t *checked) {
    if (axis < -rank || axis >= rank)
        return PLAIT_FAIL("axis %" PRId64 " is out of range for rank %d", axis, rank);
    *checked = plait_axis(axis, rank);
    return PLAIT_OK;
}

plait_sizes plait_sizes_of(const plait_tensor *tensor) {
    plait_sizes sizes = {.count = tensor ? (int32_t)plait_tensor_count(tensor) : 0, .known = true};
    for (int32_t i = 0; i < sizes.count; i++) {
        int64_t stride = tensor->rank ? tensor->strides[0] : 0;
        int64_t number = plait_load_int(tensor->dtype, tensor->data, i * stride);
        /* A number that would pass for a symbol is as far out of any range as its neighbour. */
        sizes.at[i] = plait_dim_is_number(number) ? number : PLAIT_DIM_UNKNOWN - 1;
    }
    return sizes;
}

plait_status plait_read_sizes(const plait_shape *call, int32_t index, plait_sizes *sizes) {
    const plait_type *input = plait_shape_input(call, index);
    *sizes = plait_sizes_of(NULL);
    if (!input)
        return PLAIT_OK;
    PLAIT_TRY(plait_need_dtype(call, index, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_rank(call, index, 0, 1));
    plait_dim count = input->rank < 0 ? PLAIT_DIM_UNKNOWN : input->rank ? input->dims[0] : 1;
    if (plait_dim_is_number(count) && count > PLAIT_MAX_CONTENTS)
        return PLAIT_FAIL("input %d is %s, too long for ranks up to %d", index,
                          plait_type_text(input).text, PLAIT_MAX_RANK);
    if (call->data && call->data[index]) {
        *sizes = plait_sizes_of(call->data[index]);
        return PLAIT_OK;
    }
    sizes->known = plait_dim_is_number(count);
    sizes->count = sizes->known ? (int32_t)count : -1;
    for (int32_t i = 0; i < sizes->count; i++) {
        sizes->at[i] = i < input->n_contents ? input->contents[i] : PLAIT_DIM_UNKNOWN;
        sizes->known &= plait_dim_is_number(sizes->at[i]);
    }
    return PLAIT_OK;
}

plait_status plait_axes_mask(const plait_sizes *axes, int32_t rank, uint32_t *mask) {
    *mask = 0;
    for (int32_t i = 0; i < axes->count; i++) {
        int32_t axis;
        PLAIT_TRY(plait_check_axis(axes->at[i], rank, &axis));
        if (*mask >> axis & 1)
            return PLAIT_FAIL("axis %d is named twice", axis);
        *mask |= 1U << axis;
    }
    return PLAIT_OK;
}

plait_status plait_set_rank(plait_type *type, int64_t rank) {
    if (rank > PLAIT_MAX_RANK)
        return PLAIT_FAIL("rank %" PRId64 " is past the limit of %d", rank, PLAIT_MAX_RANK);
    type->rank = (int32_t)rank;
    for (int32_t axis = 0; axis < rank; axis++)
        type->dims[axis] = PLAIT_DIM_UNKNOWN;
    return PLAIT_OK;
}

void plait_copy_shape(plait_type *to, const plait_type *from) {
    to->rank = from->rank;
    memmove(to->dims, from->dims, sizeof to->dims);
}

static plait_dim dim_from_end(const plait_type *type, int32_t distance) {
    return distance <= type->rank ? type->dims[type->rank - distance] : 1;
}

/* A number other than 1 is the answer whatever it meets, or else the run fails. */
static plait_dim broadcast_dim(plait_graph *graph, plait_dim a, plait_dim b) {
    if (a == 1 || (plait_dim_is_number(b) && b != 1))
        return b;
    if (b == 1 || plait_dim_is_number(a))
        return a;
    return host->dim_apply(graph, PLAIT_DIM_BROADCAST, a, b);
}

bool plait_broadcast_shapes(plait_graph *graph, plait_type *to, const plait_type *other) {
    if (to->rank < 0 || other->rank < 0) {
        to->rank = -1;
        return true;
    }
    plait_type result = {.rank = PLAIT_MAX(to->rank, other->rank)};
    for (int32_t distance = 1; distance <= result.rank; distance++) {
        plait_dim a = dim_from_end(to, distance);
        plait_dim b = dim_from_end(other, distance);
        if (a != 1 && b != 1 && plait_dim_differs(a, b))
            return false;
        result.dims[result.rank - distance] = broadcast_dim(graph, a, b);
    }
    plait_copy_shape(to, &result);
    return true;
}

plait_status plait_broadcast_inputs(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    out->rank = 0;
    for (int32_t index = 0; index < call->n_inputs; index++) {
        const plait_type *input = call->inputs[index];
        if (!input || plait_broadcast_shapes(call->graph, out, input))
            continue;
        plait_type so_far = *out;
        so_far.dtype = input->dtype;
        return PLAIT_FAIL("%s and %s do not broadcast", plait_type_text(&so_far).text,
                          plait_type_text(input).text);
    }
    return PLAIT_OK;
}

bool plait_shapes_differ(const plait_type *a, const plait_type *b) {
    for (int32_t axis = 0; axis < PLAIT_MIN(a->rank, b->rank); axis++)
        if (plait_dim_differs(a->dims[axis], b->dims[axis]))
            return true;
    return a->rank != b->rank && a->rank >= 0 && b->rank >= 0;
}

plait_dim plait_dim_merge(plait_dim a, plait_dim b) {
    return a == PLAIT_DIM_UNKNOWN || plait_dim_is_number(b) ? b : a;
}
