/* Normalisations, together with the sums that lead to them. */
#include "plugins/contrib/pieces.h"

enum { X };
enum { MEAN = 1, INVERSE_DEVIATION, SKIP_SUM };

static plait_attr epsilon_of(plait_builder b) {
    return *plait_attr_of(b.origin, "epsilon");
}

/* Along the last axis, in x's dtype. The bias may be NULL. */
static plait_value *layer_norm(plait_builder b, plait_value *x, plait_value *scale,
                               plait_value *bias) {
    return PLAIT_BUILD(b, "LayerNormalization", PLAIT_ATTRS(epsilon_of(b)), x, widened(b, scale),
                       widened(b, bias));
}

static plait_value *inverse_root_mean_square(plait_builder b, plait_value *x, plait_value *axes) {
    plait_value *mean = MAKE(ReduceMean, MAKE(Mul, x, x), axes);
    return MAKE(Reciprocal, MAKE(Sqrt, MAKE(Add, mean, number_like(b, x, epsilon_of(b).f))));
}

/* ---- SimplifiedLayerNormalization, which ONNX Runtime puts in the standard's domain */

static plait_status simplified_shape(const plait_shape *call) {
    return shape_as(call, "RMSNormalization", call->inputs, call->n_inputs);
}

static plait_status simplified_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = operand(b, X);
    if (is_wanted(b, 1)) {
        if (!knows_inputs(node))
            return PLAIT_DECLINED;
        int32_t axis = plait_axis(plait_attr_int(node, "axis"), rank_of(x));
        plait_value *axes = axes_between(b, axis, rank_of(x));
        PLAIT_TRY(give(b, results, 1, inverse_root_mean_square(b, widened(b, x), axes)));
    }
    results[0] = PLAIT_BUILD(b, "RMSNormalization", host->node_attrs(node), x, operand(b, 1));
    return host->graph_status(b.graph);
}

/* ---- SkipLayerNormalization, and the simplified one, which has no SHIFT and does not centre */

enum { SKIP = 1, SCALE, SHIFT, BIAS };

static plait_status skip_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, X, call->n_inputs, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 1, PLAIT_MAX_RANK));
    for (int32_t i = SKIP; i < call->n_inputs; i++)
        PLAIT_TRY(plait_need_broadcast(call, i, call->inputs[X]));
    for (int32_t i = 0; i < call->n_outputs; i++) {
        plait_type *output = call->outputs[i];
        bool is_statistic = i == MEAN || i == INVERSE_DEVIATION;
        plait_copy_shape(output, call->inputs[X]);
        output->dtype = is_statistic ? PLAIT_F32 : call->outputs[0]->dtype;
        if (is_statistic && output->rank > 0)
            output->dims[output->rank - 1] = 1;
    }
    return PLAIT_OK;
}

static plait_status give_statistics(plait_builder b, plait_value *sum, bool centres,
                                    plait_value **results) {
    plait_value *mean = centres ? MAKE(ReduceMean, sum, INTS(-1)) : number_like(b, sum, 0);
    plait_value *factor = inverse_root_mean_square(b, MAKE(Sub, sum, mean), INTS(-1));
    PLAIT_TRY(give(b, results, MEAN, plait_expand_like(b, mean, factor)));
    return give(b, results, INVERSE_DEVIATION, factor);
}

/* The bias is added first, where it can join the product before it. */
static plait_status skip_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    bool centres = plait_is_op(node, "com.microsoft.SkipLayerNormalization");
    plait_value *sum =
        plus(b, plus(b, operand(b, X), operand(b, centres ? BIAS : SHIFT)), operand(b, SKIP));
    if (is_wanted(b, MEAN) || is_wanted(b, INVERSE_DEVIATION))
        PLAIT_TRY(give_statistics(b, sum, centres, results));
    PLAIT_TRY(give(b, results, SKIP_SUM, sum));
    if (centres)
        return give(b, results, 0, layer_norm(b, sum, operand(b, SCALE), operand(b, SHIFT)));
    return give(b, results, 0,
                PLAIT_BUILD(b, "RMSNormalization", PLAIT_ATTRS(epsilon_of(b)), sum,
                            widened(b, operand(b, SCALE))));
}

/* ---- EmbedLayerNormalization */

enum { WORDS, SEGMENTS, WORD_TABLE, POSITION_TABLE, SEGMENT_TABLE, GAMMA, BETA, MASK, POSITIONS };
enum { MASK_LENGTHS = 1, EMBEDDING_SUM };

static plait_status check_embedding(const plait_shape *call) {
    PLAIT_TRY(need_input(call, WORD_TABLE, "word_embedding"));
    PLAIT_TRY(need_input(call, POSITION_TABLE, "position_embedding"));
    PLAIT_TRY(need_input(call, GAMMA, "gamma"));
    if (!plait_shape_input(call, SEGMENTS) != !plait_shape_input(call, SEGMENT_TABLE))
        return PLAIT_FAIL("segment_ids goes with segment_embedding");
    for (int32_t i = 0; i < call->n_inputs; i++) {
        bool is_index = i < WORD_TABLE || i > BETA;
        PLAIT_TRY(need_tensor(call, i, is_index ? PLAIT_INDEX_SET : PLAIT_FLOAT_SET,
                              i == GAMMA || i == BETA ? 1 : 2));
        if (is_index)
            PLAIT_TRY(plait_need_broadcast(call, i, call->inputs[WORDS]));
    }
    return plait_share_dtype(call, WORD_TABLE, BETA + 1, PLAIT_FLOAT_SET);
}

static plait_status embed_shape(const plait_shape *call) {
    PLAIT_TRY(check_embedding(call));
    plait_dim dims[] = {dim_of(call->inputs[WORDS], 0), dim_of(call->inputs[WORDS], 1),
                        dim_of(call->inputs[WORD_TABLE], 1)};
    for (int32_t i = 0; i < call->n_outputs; i++) {
        plait_type *output = call->outputs[i];
        output->dtype = i == MASK_LENGTHS ? PLAIT_I32 : call->outputs[0]->dtype;
        output->rank = i == MASK_LENGTHS ? 1 : 3;
        for (int32_t axis = 0; axis < output->rank; axis++)
            output->dims[axis] = dims[axis];
    }
    return PLAIT_OK;
}

/* How many ones each row of the mask has; without a mask, 0. */
static plait_value *mask_lengths(plait_builder b) {
    plait_value *mask = operand(b, MASK);
    if (!mask)
        return MAKE(Expand, INTS(0), size_of(b, operand(b, WORDS), 0));
    plait_value *ones = plait_cast_to(b, MAKE(Equal, mask, number_like(b, mask, 1)), PLAIT_I32);
    return PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), ones, INTS(1));
}

static plait_status embed_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *words = operand(b, WORDS);
    plait_value *positions =
        operand(b, POSITIONS) ? operand(b, POSITIONS) : positions_along(b, words, 1);
    plait_value *sum = plus(b, MAKE(Gather, operand(b, WORD_TABLE), words),
                            MAKE(Gather, operand(b, POSITION_TABLE), positions));
    if (operand(b, SEGMENTS))
        sum = plus(b, sum, MAKE(Gather, operand(b, SEGMENT_TABLE), operand(b, SEGMENTS)));
    PLAIT_TRY(give(b, results, MASK_LENGTHS, mask_lengths(b)));
    PLAIT_TRY(give(b, results, EMBEDDING_SUM, sum));
    return give(b, results, 0, layer_norm(b, sum, operand(b, GAMMA), operand(b, BETA)));
}

/* ---- GroupNorm and SkipGroupNorm */

enum { GROUP_SCALE = 1, GROUP_SHIFT, GROUP_SKIP, GROUP_BIAS };

static plait_status group_shape(const plait_shape *call) {
    if (plait_attr_int(call->node, "activation") >> 1)
        return PLAIT_FAIL("activation must be 0 for none, or 1 for SiLU");
    if (call->n_inputs > GROUP_SKIP && !plait_attr_int(call->node, "channels_last"))
        return PLAIT_FAIL("with a skip, the channels must be last");
    for (int32_t i = X; i < call->n_inputs; i++)
        PLAIT_TRY(i == GROUP_SKIP ? plait_need_rank(call, i, 2, 4)
                                  : need_tensor(call, i, PLAIT_FLOAT_SET, i == X ? 4 : 1));
    for (int32_t i = 0; i < call->n_outputs; i++)
        set_output(call, i, call->inputs[X]->dtype, call->inputs[X]);
    return PLAIT_OK;
}

static plait_status group_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    bool is_last = plait_attr_int(node, "channels_last");
    plait_value *skip = operand(b, GROUP_SKIP);
    if (rank_of(skip) == 2)
        skip = MAKE(Unsqueeze, skip, INTS(1, 2));
    plait_value *sum = plus(b, plus(b, operand(b, X), operand(b, GROUP_BIAS)), skip);
    const plait_attr *attrs =
        PLAIT_ATTRS(epsilon_of(b), PLAIT_INT("num_groups", plait_attr_int(node, "groups")));
    plait_value *y = PLAIT_BUILD(b, "GroupNormalization", attrs,
                                 is_last ? transposed(b, sum, (int64_t[]){0, 3, 1, 2}, 4) : sum,
                                 plait_cast_to(b, operand(b, GROUP_SCALE), dtype_of(sum)),
                                 plait_cast_to(b, operand(b, GROUP_SHIFT), dtype_of(sum)));
    if (plait_attr_int(node, "activation"))
        y = MAKE(Swish, y);
    PLAIT_TRY(give(b, results, 1, sum));
    return give(b, results, 0, is_last ? transposed(b, y, (int64_t[]){0, 2, 3, 1}, 4) : y);
}

#define SKIP_NORM(name, most)                                                                      \
    CONTRIB_OP_WITH_OUTPUTS(name, 3, most, 4, .attrs = PLAIT_ATTRS(PLAIT_FLOAT("epsilon", 1e-12)), \
                            .shape = skip_shape, .reverse = reverse_type, .expand = skip_expand)
#define GROUP_NORM(name, fewest, most, outputs)                                                    \
    CONTRIB_OP_WITH_OUTPUTS(                                                                       \
        name, fewest, most, outputs,                                                               \
        .attrs = PLAIT_ATTRS(PLAIT_FLOAT("epsilon", 1e-5), PLAIT_REQUIRED(INT, "groups"),          \
                             PLAIT_REQUIRED(INT, "activation"), PLAIT_INT("channels_last", 1)),    \
        .shape = group_shape, .reverse = reverse_type, .expand = group_expand)

const plait_op norm_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("SimplifiedLayerNormalization", 2, 2, 2,
                          .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_FLOAT("epsilon", 1e-5),
                                               PLAIT_INT("stash_type", 1)),
                          .shape = simplified_shape, .reverse = reverse_shape,
                          .expand = simplified_expand),
    SKIP_NORM("SkipLayerNormalization", 5),
    SKIP_NORM("SkipSimplifiedLayerNormalization", 4),
    CONTRIB_OP_WITH_OUTPUTS("EmbedLayerNormalization", 1, 9, 3,
                            .attrs = PLAIT_ATTRS(PLAIT_FLOAT("epsilon", 1e-12),
                                                 PLAIT_OMITTABLE(INT, "mask_index_type")),
                            .shape = embed_shape, .expand = embed_expand),
    GROUP_NORM("GroupNorm", 3, 3, 1),
    GROUP_NORM("SkipGroupNorm", 4, 5, 2),
    {0},
};
