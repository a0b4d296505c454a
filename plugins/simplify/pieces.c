/* Rules for operators that copy, cut and join tensors. */
#include "plugins/simplify/rules.h"
#include "sdk/op/op.h"
#include "sdk/op/shape.h"

/* Whether the input is left out, or is a short constant list of numbers within the bounds. */
static bool all_within(const plait_node *node, int32_t index, int64_t least, int64_t most) {
    const plait_value *input = host->node_input(node, index);
    int64_t numbers[PLAIT_MAX_CONTENTS];
    int32_t count = input ? plait_constant_ints(input, numbers, PLAIT_COUNT(numbers)) : 0;
    for (int32_t i = 0; i < count; i++)
        if (numbers[i] < least || numbers[i] > most)
            return false;
    return count >= 0;
}

static bool moves_no_axis(const plait_node *transpose) {
    int64_t perm[PLAIT_MAX_RANK];
    int32_t rank = read_permutation(transpose, perm);
    for (int32_t axis = 0; axis < rank; axis++)
        if (perm[axis] != axis)
            return false;
    return rank >= 0;
}

static bool returns_its_input(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    const plait_type *input = plait_input_type(node, 0), *output = plait_output_type(node, 0);
    bool same_shape = plait_same_shape(input, output);
    if (op->flags & PLAIT_OP_RESHAPES || plait_is_op(node, "Expand") || plait_is_op(node, "Tile"))
        return same_shape || plait_is_op(node, "Identity");
    if (plait_is_op(node, "Slice"))
        return same_shape && all_within(node, 4, 1, INT64_MAX);
    if (plait_is_op(node, "Pad"))
        return all_within(node, 1, 0, 0);
    if (plait_is_op(node, "Transpose"))
        return moves_no_axis(node);
    if (plait_is_op(node, "Cast") || plait_is_op(node, "CastLike"))
        return input->dtype && input->dtype == output->dtype;
    if (plait_is_op(node, "Split"))
        return same_shape;
    return host->node_input_count(node) == 1 && !op->domain &&
           plait_has_word("Concat Sum Min Max", op->name);
}

/* The one output is the first input, element for element: an Identity, a Cast to the same dtype, a
 * Reshape, Expand or forward Slice to the same shape, a Pad by nothing, a Concat of one. */
plait_status no_op(simplifier *s, plait_node *node) {
    plait_value *input = host->node_input(node, 0);
    if (!input || host->node_output_count(node) != 1 || !returns_its_input(node))
        return PLAIT_DECLINED;
    return bypass(s, node, input);
}

/* A piece with no extent along the axis adds nothing, as with an empty cache of past keys. */
plait_status empty_piece(simplifier *s, plait_node *node) {
    PLAIT_ARRAY(plait_value *) kept = {0};
    int32_t n_inputs = host->node_input_count(node);
    for (int32_t i = 0; i < n_inputs; i++) {
        const plait_type *type = plait_input_type(node, i);
        if (type->rank < 1 || type->dims[plait_axis(plait_attr_int(node, "axis"), type->rank)] != 0)
            PLAIT_TRY(PLAIT_PUSH(s->arena, kept, host->node_input(node, i)));
    }
    if (kept.count == 0 || kept.count == n_inputs || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value *result =
        plait_build(plait_builder_at(node), "Concat", host->node_attrs(node), kept.at, kept.count);
    return finish(s, node, &result);
}

typedef struct index_range {
    int64_t start, end, step;
} index_range;

/* Whether the indices rise evenly within an axis of this size. */
static bool find_range(const plait_tensor *indices, int64_t size, index_range *range) {
    int64_t count = plait_tensor_count(indices);
    range->step = 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = plait_integer_at(indices, i);
        if (index < -size || index >= size)
            return false;
        index += index < 0 ? size : 0;
        if (i == 0)
            range->start = index;
        if (i == 1)
            range->step = index - range->start;
        if (range->step < 1 || index != range->start + i * range->step)
            return false;
        range->end = index + 1;
    }
    return count > 0;
}

/* One constant index, or an evenly rising list, within an axis of fixed size is a view. */
plait_status gather_as_slice(simplifier *s, plait_node *node) {
    const plait_type *data = plait_input_type(node, 0);
    const plait_value *indices = host->node_input(node, 1);
    if (!plait_is_constant(indices) || host->value_type(indices)->rank > 1 || data->rank < 1 ||
        plait_output_type(node, 0)->n_contents >= 0)
        return PLAIT_DECLINED;
    int64_t axis = plait_axis(plait_attr_int(node, "axis"), data->rank);
    const plait_tensor *list = host->value_constant(indices);
    if (!list)
        return PLAIT_FAILED;
    index_range range;
    if (!plait_dim_is_number(data->dims[axis]) || !find_range(list, data->dims[axis], &range) ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *axes = plait_build_ints(b, &axis, 1);
    plait_value *result = PLAIT_BUILD(
        b, "Slice", NULL, host->node_input(node, 0), plait_build_ints(b, &range.start, 1),
        plait_build_ints(b, &range.end, 1), axes, plait_build_ints(b, &range.step, 1));
    if (list->rank == 0)
        result = PLAIT_BUILD(b, "Squeeze", NULL, result, axes);
    return finish(s, node, &result);
}
