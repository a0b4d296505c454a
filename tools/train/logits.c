#include "tools/train/logits.h"

#include "sdk/op/nested.h"
#include "sdk/op/shape.h"

enum { NO_AXIS = -1, LONGEST_TAIL = 16 };

static bool is_among(const plait_node *node, const char *ops) {
    return node && plait_has_word(ops, host->node_op(node)->name);
}

/* The axis of `from` that a reshape makes this one of `to`, if it leaves whole all from there on.
 */
static int32_t axis_before_reshape(const plait_type *from, const plait_type *to, int32_t axis) {
    int32_t source = from->rank;
    for (int32_t later = to->rank - 1; later >= axis; later--) {
        if (to->dims[later] == 1)
            continue;
        do
            source--;
        while (source >= 0 && from->dims[source] == 1);
        if (source < 0 || !plait_dim_same(from->dims[source], to->dims[later]))
            return NO_AXIS;
    }
    return source < from->rank ? source : NO_AXIS;
}

bool plait_is_softmax_along(const plait_value *scores, int32_t axis, int32_t rank) {
    for (int32_t step = 0; step < LONGEST_TAIL && axis != NO_AXIS; step++) {
        const plait_node *node = host->value_producer(scores, NULL);
        if (plait_is_op(node, "Softmax"))
            return plait_axis(plait_attr_int(node, "axis"), rank) == axis;
        if (is_among(node, "Reshape Flatten Squeeze Unsqueeze")) {
            axis = axis_before_reshape(plait_input_type(node, 0), host->value_type(scores), axis);
            rank = plait_input_type(node, 0)->rank;
        } else if (plait_is_op(node, "Transpose")) {
            plait_ints perm = plait_attr_ints(node, "perm");
            axis = axis < perm.count ? (int32_t)perm.at[axis] : rank - 1 - axis;
        } else if (!is_among(node, "Identity Cast")) {
            return false;
        }
        scores = host->node_input(node, 0);
    }
    return false;
}

/* A cast is left out, since logits may not fit a dtype that probabilities do. */
plait_value *plait_build_logits(plait_builder b, plait_value *scores) {
    const plait_node *node = host->value_producer(scores, NULL);
    if (plait_is_op(node, "Softmax"))
        return host->node_input(node, 0);
    plait_value *inputs[] = {plait_build_logits(b, host->node_input(node, 0)),
                             host->node_input(node, 1)};
    if (!inputs[0] || is_among(node, "Identity Cast"))
        return inputs[0];
    const plait_node *twin = plait_build_like(b, node, inputs, host->node_input_count(node));
    return twin ? host->node_output(twin, 0) : NULL;
}
