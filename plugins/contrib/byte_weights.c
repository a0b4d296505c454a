/* QEmbedLayerNormalization and DynamicQuantizeLSTM, which are float operators with weights in
 * bytes. The weights are dequantised, and nothing else is rounded. */
#include "plugins/contrib/pieces.h"
#include "sdk/op/levels.h"

enum { FLOAT_INPUTS = 8 }; /* either starts with its float operator's */

/* Runs the float operator's rule, on the types that the weights will have. */
static plait_status shape_with(const plait_shape *call, const char *op, plait_type *weights,
                               int32_t first, int32_t end) {
    const plait_type *inputs[FLOAT_INPUTS];
    for (int32_t i = 0; i < FLOAT_INPUTS; i++)
        inputs[i] = plait_shape_input(call, i);
    for (int32_t i = first; i < end; i++) {
        weights[i].dtype = PLAIT_F32;
        inputs[i] = inputs[i] ? &weights[i] : NULL;
    }
    return shape_as(call, op, inputs, FLOAT_INPUTS);
}

static plait_status need_weight(const plait_shape *call, int32_t weight, int32_t scale,
                                int32_t zero_point) {
    plait_dtype dtype = call->inputs[weight]->dtype;
    PLAIT_TRY(need_input(call, scale, "with a weight's scale"));
    PLAIT_TRY(need_input(call, zero_point, "with a weight's zero point"));
    PLAIT_TRY(plait_need_dtype(call, weight, PLAIT_BYTE_SET));
    PLAIT_TRY(plait_need_dtype(call, scale, PLAIT_ONLY(PLAIT_F32)));
    return plait_need_dtype(call, zero_point, dtype ? PLAIT_ONLY(dtype) : PLAIT_BYTE_SET);
}

static plait_status expand_into(plait_builder b, const char *op, plait_value *const *inputs,
                                plait_value **results) {
    int32_t count = host->node_output_count(b.origin);
    plait_node *node =
        plait_build_node(b, op, host->node_attrs(b.origin), inputs, FLOAT_INPUTS, count);
    for (int32_t i = 0; node && i < count; i++)
        results[i] = host->node_output(node, i);
    return host->graph_status(b.graph);
}

/* ---- QEmbedLayerNormalization: three tables, gamma and beta */

enum { FIRST_TABLE = 2, TABLES_END = 7, TO_SCALE = 6, TO_ZERO_POINT = 11 };

static plait_status embed_shape(const plait_shape *call) {
    plait_type weights[TABLES_END];
    for (int32_t i = FIRST_TABLE; i < TABLES_END; i++) {
        if (!plait_shape_input(call, i))
            continue;
        PLAIT_TRY(need_weight(call, i, i + TO_SCALE, i + TO_ZERO_POINT));
        PLAIT_TRY(plait_need_scalar(call, i + TO_SCALE));
        PLAIT_TRY(plait_need_scalar(call, i + TO_ZERO_POINT));
        weights[i] = PLAIT_UNKNOWN_TYPE;
        plait_copy_shape(&weights[i], call->inputs[i]);
    }
    return shape_with(call, "com.microsoft.EmbedLayerNormalization", weights, FIRST_TABLE,
                      TABLES_END);
}

static plait_status embed_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *inputs[FLOAT_INPUTS];
    for (int32_t i = 0; i < FLOAT_INPUTS; i++) {
        inputs[i] = operand(b, i);
        if (inputs[i] && i >= FIRST_TABLE && i < TABLES_END)
            inputs[i] = MAKE(DequantizeLinear, inputs[i], operand(b, i + TO_SCALE),
                             operand(b, i + TO_ZERO_POINT));
    }
    return expand_into(b, "com.microsoft.EmbedLayerNormalization", inputs, results);
}

/* ---- DynamicQuantizeLSTM. W and R come transposed, each with a scale and a zero point for each
 * direction, or for each direction and row. */

enum { W = 1, R };
static const int64_t swap_last[] = {0, 2, 1};

static int32_t scale_of(int32_t weight) {
    return FLOAT_INPUTS + 2 * (weight - W);
}

/* The LSTM that it expands into checks the rest. */
static plait_status lstm_shape(const plait_shape *call) {
    plait_type weights[R + 1];
    for (int32_t i = W; i <= R; i++) {
        PLAIT_TRY(need_weight(call, i, scale_of(i), scale_of(i) + 1));
        PLAIT_TRY(plait_need_rank(call, i, 3, 3));
        weights[i] =
            call->inputs[i]->rank < 0 ? PLAIT_UNKNOWN_TYPE : permuted(call->inputs[i], swap_last);
        for (int32_t at = scale_of(i); at <= scale_of(i) + 1; at++) {
            PLAIT_TRY(plait_need_rank(call, at, 1, 2));
            plait_type rows = weights[i];
            rows.rank = PLAIT_MIN(rows.rank, call->inputs[at]->rank);
            PLAIT_TRY(need_shape(call, at, &rows));
        }
    }
    PLAIT_TRY(plait_need_rank(call, 0, 3, 3));
    plait_dim steps = dim_of(call->inputs[0], 0), batch = dim_of(call->inputs[0], 1);
    plait_dim directions = dim_of(&weights[R], 0), hidden = dim_of(&weights[R], 2);
    plait_type all = {.rank = 4, .dims = {steps, directions, batch, hidden}};
    plait_type last = {.rank = 3, .dims = {directions, batch, hidden}};
    for (int32_t i = 0; i < call->n_outputs; i++)
        set_output(call, i, PLAIT_F32, i == 0 ? &all : &last);
    return plait_need_dtype(call, 0, PLAIT_ONLY(PLAIT_F32));
}

static plait_status lstm_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *inputs[FLOAT_INPUTS];
    for (int32_t i = 0; i < FLOAT_INPUTS; i++)
        inputs[i] = operand(b, i);
    for (int32_t i = W; i <= R; i++) {
        plait_value *scale = MAKE(Reshape, operand(b, scale_of(i)), INTS(0, -1, 1));
        plait_value *zero = MAKE(Reshape, operand(b, scale_of(i) + 1), INTS(0, -1, 1));
        plait_value *levels = plait_cast_to(b, transposed(b, inputs[i], swap_last, 3), PLAIT_F32);
        inputs[i] = MAKE(Mul, MAKE(Sub, levels, plait_cast_to(b, zero, PLAIT_F32)), scale);
    }
    return expand_into(b, "LSTM", inputs, results);
}

const plait_op byte_weights_ops[] = {
    CONTRIB_OP_WITH_OUTPUTS(
        "DynamicQuantizeLSTM", 3, 12, 3,
        .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(FLOATS, "activation_alpha"),
                             PLAIT_OMITTABLE(FLOATS, "activation_beta"),
                             PLAIT_OMITTABLE(STRINGS, "activations"),
                             PLAIT_OMITTABLE(FLOAT, "clip"), PLAIT_STRING("direction", "forward"),
                             PLAIT_OMITTABLE(INT, "hidden_size"), PLAIT_INT("input_forget", 0)),
        .shape = lstm_shape, .expand = lstm_expand),
    CONTRIB_OP_WITH_OUTPUTS("QEmbedLayerNormalization", 1, 18, 2,
                            .attrs = PLAIT_ATTRS(PLAIT_FLOAT("epsilon", 1e-12)),
                            .shape = embed_shape, .expand = embed_expand),
    {0},
};
