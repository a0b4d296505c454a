#include "sdk/op/compose.h"

#include <math.h>

#include "sdk/base/arena.h"
#include "sdk/op/rules.h"

plait_dtype dtype_of(const plait_value *value) {
    return value ? host->value_type(value)->dtype : PLAIT_DTYPE_UNKNOWN;
}

int32_t rank_of(const plait_value *value) {
    return value ? host->value_type(value)->rank : -1;
}

bool is_number(const plait_value *value, double wanted) {
    double number;
    return plait_constant_scalar(value, &number) && number == wanted;
}

bool is_finite_constant(const plait_value *value) {
    const plait_tensor *tensor = plait_is_constant(value) ? host->value_constant(value) : NULL;
    int64_t count = tensor ? plait_tensor_count(tensor) : 0;
    int is_finite = tensor != NULL;
    if (tensor && tensor->dtype == PLAIT_F32)
        for (int64_t i = 0; i < count; i++)
            is_finite &= fabsf(((const float *)tensor->data)[i]) < INFINITY;
    else
        for (int64_t i = 0; i < count; i++)
            is_finite &= fabs(plait_number_at(tensor, i)) < INFINITY;
    return is_finite;
}

bool same_size(const plait_value *x, int32_t axis, const plait_value *y, int32_t other) {
    return x && y &&
           plait_dim_same(dim_of(host->value_type(x), axis), dim_of(host->value_type(y), other));
}

bool knows_inputs(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_type *input = plait_input_type(node, i);
        if (input && (!input->dtype || input->rank < 0))
            return false;
    }
    return true;
}

/* Whether the shape rule takes the node, were one input of this type. */
static bool would_fit(const plait_node *node, int32_t index, const plait_type *type) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t n_inputs = host->node_input_count(node), n_outputs = host->node_output_count(node);
    const plait_type **inputs = PLAIT_NEW(&arena, const plait_type *, n_inputs);
    plait_type **outputs = PLAIT_NEW(&arena, plait_type *, n_outputs);
    if (!inputs || !outputs)
        return true;
    for (int32_t i = 0; i < n_inputs; i++)
        inputs[i] = i == index ? type : plait_input_type(node, i);
    for (int32_t i = 0; i < n_outputs; i++)
        if (!(outputs[i] = plait_arena_copy(&arena, &PLAIT_UNKNOWN_TYPE, 1, sizeof **outputs)))
            return true;
    plait_shape call = {sizeof call, node,   host->node_graph(node), n_inputs,
                        n_outputs,   inputs, .outputs = outputs};
    return host->node_op(node)->shape(&call) != PLAIT_FAILED;
}

/* -1 unless there is just one. */
static int32_t only_fitting_rank(const plait_node *node, int32_t index) {
    plait_type tried = *plait_input_type(node, index);
    int32_t found = -1;
    for (int32_t rank = 0; rank <= PLAIT_MAX_RANK; rank++) {
        plait_set_rank(&tried, rank);
        if (!would_fit(node, index, &tried))
            continue;
        if (found >= 0)
            return -1;
        found = rank;
    }
    return found;
}

/* A Transpose that moves nothing both tells the rank and, in each run, checks it. */
bool learns_inputs(plait_node *node) {
    static const int64_t unmoved[PLAIT_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        plait_value *input = host->node_input(node, i);
        if (!input || rank_of(input) >= 0)
            continue;
        int32_t rank = only_fitting_rank(node, i);
        if (rank < 1)
            return false;
        input = PLAIT_BUILD(plait_builder_at(node), "Transpose",
                            PLAIT_ATTRS(PLAIT_INTS("perm", unmoved, rank)), input);
        if (!input || host->node_set_input(node, i, input) == PLAIT_FAILED ||
            host->node_infer(node) == PLAIT_FAILED)
            return false;
    }
    return knows_inputs(node);
}

plait_value *widened(plait_builder b, plait_value *x) {
    return plait_is_half(dtype_of(x)) ? plait_cast_to(b, x, PLAIT_F32) : x;
}

plait_value *number_like(plait_builder b, const plait_value *like, double number) {
    if (like && !dtype_of(like))
        return MAKE(CastLike, plait_build_scalar(b, PLAIT_F64, number), (plait_value *)like);
    return like ? plait_build_scalar(b, dtype_of(like), number) : NULL;
}

plait_value *axes_between(plait_builder b, int32_t first, int32_t end) {
    int64_t axes[PLAIT_MAX_RANK];
    for (int32_t axis = first; axis < end; axis++)
        axes[axis - first] = axis;
    return plait_build_ints(b, axes, end - first);
}

plait_value *sizes_between(plait_builder b, plait_value *x, int32_t first, int32_t end) {
    bool numbers = rank_of(x) >= end && first >= 0;
    for (int32_t axis = first; numbers && axis < end; axis++)
        numbers = plait_dim_is_number(host->value_type(x)->dims[axis]);
    if (numbers)
        return plait_build_ints(b, host->value_type(x)->dims + first, end - first);
    return PLAIT_BUILD(b, "Shape", PLAIT_ATTRS(PLAIT_INT("start", first), PLAIT_INT("end", end)),
                       x);
}

plait_value *with_trailing_axes(plait_builder b, plait_value *x, int32_t count) {
    return count > 0 ? MAKE(Unsqueeze, x, axes_between(b, -count, 0)) : x;
}

plait_value *reshaped(plait_builder b, plait_value *x, plait_value *shape) {
    return PLAIT_BUILD(b, "Reshape", PLAIT_ATTRS(PLAIT_INT("allowzero", 1)), x, shape);
}

plait_value *transposed(plait_builder b, plait_value *x, const int64_t *perm, int32_t rank) {
    for (int32_t axis = 0; axis < rank; axis++)
        if (perm[axis] != axis)
            return PLAIT_BUILD(b, "Transpose", PLAIT_ATTRS(PLAIT_INTS("perm", perm, rank)), x);
    return x;
}

plait_value *sliced(plait_builder b, plait_value *x, plait_value *start, plait_value *end,
                    int32_t axis) {
    return MAKE(Slice, x, start, end, INTS(axis));
}

plait_value *at_index(plait_builder b, plait_value *x, int64_t index, int32_t axis) {
    return MAKE(Squeeze, sliced(b, x, INTS(index), INTS(index + 1), axis), INTS(axis));
}

plait_value *positions_along(plait_builder b, plait_value *x, int32_t axis) {
    plait_value *size = MAKE(Squeeze, sizes_between(b, x, axis, axis + 1));
    return MAKE(Range, plait_build_scalar(b, PLAIT_I64, 0), size,
                plait_build_scalar(b, PLAIT_I64, 1));
}

plait_status give(plait_builder b, plait_value **results, int32_t index, plait_value *result) {
    const plait_type *output = plait_output_type(b.origin, index);
    if (output)
        results[index] = plait_cast_to(b, result, output->dtype);
    return host->graph_status(b.graph);
}
