/* Rules for operators that copy, cut and join tensors. */
#include <string.h>

#include "plugins/simplify/rules.h"
#include "sdk/op/rules.h"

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

/* A scale, even one that keeps the shape, moves the samples. */
static bool resizes_by_sizes_alone(const plait_node *resize) {
    enum { SCALES = 2 };
    return (!host->node_input(resize, SCALES) ||
            dim_of(plait_input_type(resize, SCALES), 0) == 0) &&
           strcmp(plait_attr_string(resize, "coordinate_transformation_mode"),
                  "tf_crop_and_resize") != 0 &&
           strcmp(plait_attr_string(resize, "keep_aspect_ratio_policy"), "stretch") == 0;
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
    if (plait_is_op(node, "Resize"))
        return same_shape && resizes_by_sizes_alone(node);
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
 * Reshape, Expand, Resize or forward Slice to the same shape, a Pad by nothing, a Concat of one. */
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
