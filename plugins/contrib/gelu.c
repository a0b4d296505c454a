/* The GELUs, and the other pointwise operators that take in the bias of the layer before them. */
#include <inttypes.h>

#include "plugins/contrib/contrib.h"

enum { X, BIAS, SKIP };

static plait_status biased_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_rank(call, BIAS, 1, 1));
    PLAIT_TRY(plait_need_broadcast(call, BIAS, call->inputs[X]));
    PLAIT_TRY(need_shape(call, SKIP, call->inputs[X]));
    plait_copy_shape(call->outputs[0], call->inputs[X]);
    return plait_share_dtype(call, X, call->n_inputs, PLAIT_FLOAT_SET);
}

/* The last axis holds the values, and then their gates. */
static plait_status split_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    PLAIT_TRY(plait_need_rank(call, X, 1, PLAIT_MAX_RANK));
    PLAIT_TRY(biased_shape(call));
    plait_type *out = call->outputs[0];
    plait_dim width = dim_of(out, -1);
    if (plait_dim_is_number(width) && width % 2)
        return PLAIT_FAIL("the last axis has the odd size %" PRId64, width);
    if (out->rank > 0)
        out->dims[out->rank - 1] = DIM(DIV, width, 2);
    return PLAIT_OK;
}

static plait_value *halves_gated(plait_builder b, plait_value *x) {
    plait_value *middle =
        MAKE(Div, PLAIT_BUILD(b, "Shape", PLAIT_ATTRS(PLAIT_INT("start", -1)), x), INTS(2));
    return MAKE(GeGLU, MAKE(Slice, x, middle, INTS(INT64_MAX), INTS(-1)),
                MAKE(Slice, x, INTS(0), middle, INTS(-1)));
}

static plait_value *activated(plait_builder b, plait_value *x) {
    if (plait_is_op(b.origin, "com.microsoft.FastGelu"))
        return PLAIT_BUILD(b, "Gelu", PLAIT_ATTRS(PLAIT_STRING("approximate", "tanh")), x);
    if (plait_is_op(b.origin, "com.microsoft.QuickGelu"))
        return PLAIT_BUILD(b, "Swish", host->node_attrs(b.origin), x);
    if (plait_is_op(b.origin, "com.microsoft.BiasSplitGelu"))
        return halves_gated(b, x);
    return operand(b, SKIP) ? MAKE(Add, x, widened(b, operand(b, SKIP))) : MAKE(Gelu, x);
}

static plait_status expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = widened(b, operand(b, X));
    if (operand(b, BIAS))
        x = MAKE(Add, x, widened(b, operand(b, BIAS)));
    return give(b, results, 0, activated(b, x));
}

#define BIASED .shape = biased_shape, .reverse = reverse_type, .expand = expand

const plait_op gelu_ops[] = {
    CONTRIB_OP("Gelu", 1, 1, BIASED),
    CONTRIB_OP("BiasGelu", 2, 2, BIASED),
    CONTRIB_OP("FastGelu", 1, 2, BIASED),
    CONTRIB_OP("QuickGelu", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 1.702)), BIASED),
    CONTRIB_OP("BiasAdd", 3, 3, BIASED),
    CONTRIB_OP("BiasSplitGelu", 2, 2, .shape = split_shape, .reverse = reverse_dtypes,
               .expand = expand),
    {0},
};
