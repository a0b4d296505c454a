/* Operators that the standard has since taken up, in their first forms. */
#include "plugins/contrib/pieces.h"
#include "sdk/op/heads.h"

/* ---- RotaryEmbedding */

enum { X, POSITIONS, COSINES, SINES };

static plait_status rotary_shape(const plait_shape *call) {
    if (plait_attr_int(call->node, "is_packed_batching"))
        return PLAIT_FAIL("is_packed_batching is not supported");
    PLAIT_TRY(plait_need_rank(call, X, 3, 4));
    PLAIT_TRY(plait_need_dtype(call, POSITIONS, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_rank(call, POSITIONS, 0, 2));
    if (call->inputs[POSITIONS]->rank == 1)
        PLAIT_TRY(plait_need_scalar(call, POSITIONS));
    PLAIT_TRY(need_tensor(call, COSINES, PLAIT_FLOAT_SET, 2));
    PLAIT_TRY(need_tensor(call, SINES, PLAIT_FLOAT_SET, 2));
    return keep_shape(call, PLAIT_FLOAT_SET);
}

/* A single position is that of the first token. Without num_heads, the tables tell a head's size.
 */
static plait_status rotary_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = operand(b, X), *positions = plait_cast_to(b, operand(b, POSITIONS), PLAIT_I64);
    int64_t heads = plait_attr_int(node, "num_heads");
    if (rank_of(positions) < 2)
        positions =
            MAKE(Add, MAKE(Unsqueeze, positions_along(b, x, rank_of(x) - 2), INTS(0)), positions);
    bool splits = rank_of(x) == 3 && heads == 0;
    if (splits) {
        plait_value *size = MAKE(Mul, size_of(b, operand(b, COSINES), 1), INTS(2));
        x = reshaped(b, x,
                     JOIN(sizes_between(b, x, 0, 2), MAKE(Div, size_of(b, x, 2), size), size));
        x = swap_heads(b, x);
    }
    const plait_attr *attrs =
        PLAIT_ATTRS(*plait_attr_of(node, "interleaved"), PLAIT_INT("num_heads", heads),
                    *plait_attr_of(node, "rotary_embedding_dim"));
    plait_value *y = PLAIT_BUILD(b, "RotaryEmbedding", attrs, x, operand(b, COSINES),
                                 operand(b, SINES), positions);
    return give(b, results, 0, splits ? merge_heads(b, swap_heads(b, y)) : y);
}

/* ---- Those that the standard took as they were */

static plait_status same_shape(const plait_shape *call) {
    return shape_as(call, host->node_op(call->node)->name, call->inputs, call->n_inputs);
}

static plait_status same_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *inputs[] = {operand(b, 0), operand(b, 1), operand(b, 2)};
    results[0] = plait_build(b, host->node_op(node)->name, host->node_attrs(node), inputs,
                             host->node_input_count(node));
    return host->graph_status(b.graph);
}

/* The passes for quantised models look for these from the moment that they are read. */
static plait_status linear_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                   plait_value **results) {
    plait_node_spec spec = *old;
    spec.domain = NULL;
    const plait_node *node = host->node_create(graph, &spec);
    results[0] = node ? host->node_output(node, 0) : NULL;
    return host->graph_status(graph);
}

#define LINEAR_OP(name)                                                                            \
    CONTRIB_OP(name, 2, 3, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 1)), .upgrade = linear_upgrade,  \
               .shape = same_shape, .expand = same_expand)

const plait_op promoted_ops[] = {
    /* ONNX Runtime's kernels read no scale either. */
    CONTRIB_OP("RotaryEmbedding", 4, 4,
               .attrs = PLAIT_ATTRS(PLAIT_INT("interleaved", 0), PLAIT_INT("num_heads", 0),
                                    PLAIT_INT("rotary_embedding_dim", 0), PLAIT_FLOAT("scale", 1),
                                    PLAIT_INT("is_packed_batching", 0)),
               .shape = rotary_shape, .reverse = reverse_type, .expand = rotary_expand),
    CONTRIB_OP("Trilu", 1, 2, .attrs = PLAIT_ATTRS(PLAIT_INT("upper", 1)), .shape = same_shape,
               .expand = same_expand),
    CONTRIB_OP("GatherND", 2, 2, .shape = same_shape, .expand = same_expand),
    LINEAR_OP("QuantizeLinear"),
    LINEAR_OP("DequantizeLinear"),
    {0},
};
