/* Attention and RotaryEmbedding, spelt out as exporters spell them, so that the passes that find
 * attention by what it computes find these too. */
#include <math.h>

#include "sdk/op/compose.h"
#include "sdk/op/heads.h"
#include "sdk/op/rules.h"

/* ---- Attention */

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, VALID_KEYS };
enum { PRESENT_KEY = 1, PRESENT_VALUE, SCORES };

static plait_status check_attention(const plait_shape *call) {
    bool has_past = plait_shape_input(call, PAST_KEY);
    PLAIT_TRY(need_int_attr(call->node, "qk_matmul_output_mode", 0, 3));
    if (has_past != !!plait_shape_input(call, PAST_VALUE) ||
        (has_past && plait_shape_input(call, VALID_KEYS)))
        return PLAIT_FAIL("past_key goes with past_value, and neither with nonpad_kv_seqlen");
    PLAIT_TRY(plait_need_dtype(call, VALUE, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, MASK, 1, 4));
    PLAIT_TRY(plait_need_rank(call, PAST_KEY, 4, 4));
    PLAIT_TRY(plait_need_rank(call, PAST_VALUE, 4, 4));
    PLAIT_TRY(need_tensor(call, VALID_KEYS, PLAIT_ONLY(PLAIT_I64), 1));
    return plait_share_dtype(call, QUERY, KEY + 1, PLAIT_FLOAT_SET);
}

static bool spreads(plait_dim size, plait_dim over) {
    return size == 1 || !plait_dim_differs(size, over);
}

static plait_status attention_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_type q, k, v;
    PLAIT_TRY(check_attention(call));
    PLAIT_TRY(with_heads(call, QUERY, "q_num_heads", &q));
    PLAIT_TRY(with_heads(call, KEY, "kv_num_heads", &k));
    PLAIT_TRY(with_heads(call, VALUE, "kv_num_heads", &v));
    if (plait_dim_differs(q.dims[1], k.dims[1]) && (k.dims[1] == 0 || q.dims[1] % k.dims[1]))
        return plait_conflict(call, QUERY, KEY,
                              "do not have a whole number of query heads for each key head");
    if (plait_dim_differs(k.dims[1], v.dims[1]))
        return plait_conflict(call, KEY, VALUE, "differ in their number of heads");
    for (int32_t i = KEY; i <= VALID_KEYS; i++) {
        const plait_type *operand = i == MASK ? NULL : plait_shape_input(call, i);
        if (operand && !spreads(dim_of(operand, 0), q.dims[0]))
            return plait_conflict(call, QUERY, i, "differ in their batch size");
    }
    const plait_type *mask = plait_shape_input(call, MASK);
    for (int32_t axis = 0; mask && axis < mask->rank - 1; axis++)
        if (!spreads(mask->dims[axis], q.dims[axis + q.rank - mask->rank]))
            return plait_conflict(call, QUERY, MASK, "differ in their batch size, heads or rows");
    const plait_type *past = plait_shape_input(call, PAST_KEY);
    plait_dim keys = DIM(ADD, past ? dim_of(past, 2) : 0, k.dims[2]);
    if (call->inputs[QUERY]->rank == 3)
        set_output_like(call, 0, call->inputs[QUERY], 2, DIM(MUL, q.dims[1], v.dims[3]));
    else
        set_output_like(call, 0, call->inputs[QUERY], 3, v.dims[3]);
    set_output_like(call, PRESENT_KEY, &k, 2, keys);
    set_output_like(call, PRESENT_VALUE, &v, 2, keys);
    set_output_like(call, SCORES, &q, 3, keys);
    return PLAIT_OK;
}

/* An operand with its heads split, after its past if it has one. */
static plait_value *sequence(plait_builder b, int32_t index) {
    plait_value *x = host->node_input(b.origin, index);
    if (rank_of(x) == 3) {
        int64_t heads = plait_attr_int(b.origin, index == QUERY ? "q_num_heads" : "kv_num_heads");
        x = swap_heads(b, split_heads(b, x, heads));
    }
    plait_value *past = index == QUERY ? NULL : host->node_input(b.origin, index - KEY + PAST_KEY);
    return past ? PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 2)), past, x) : x;
}

static plait_value *scale_of(plait_builder b, plait_value *q) {
    return plait_attr_of(b.origin, "scale") ? number_like(b, q, plait_attr_float(b.origin, "scale"))
                                            : usual_scale(b, q);
}

/* Adds to the bias, which may be NULL, -inf wherever a key is not allowed. */
static plait_value *allowing(plait_builder b, plait_value *bias, plait_value *allowed,
                             const plait_value *like) {
    return MAKE(Where, allowed, bias ? bias : number_like(b, like, 0),
                number_like(b, like, -INFINITY));
}

/* A mask that is too short shuts out the keys past its end. */
static plait_value *mask_bias(plait_builder b, plait_value *mask, plait_value *q, plait_value *k) {
    plait_value *bias = dtype_of(mask) == PLAIT_BOOL ? allowing(b, NULL, mask, q)
                                                     : plait_cast_to(b, mask, dtype_of(q));
    if (same_size(mask, -1, k, 2))
        return bias;
    int32_t rank = rank_of(mask);
    plait_value *missing =
        MAKE(Sub, sizes_between(b, k, 2, 3), sizes_between(b, mask, rank - 1, rank));
    return MAKE(Pad, bias, JOIN(INTS(0), missing), number_like(b, q, -INFINITY), INTS(-1));
}

/* All that is added to the scores, or NULL for nothing. */
static plait_value *bias_of(plait_builder b, plait_value *q, plait_value *k) {
    plait_value *mask = host->node_input(b.origin, MASK),
                *past = host->node_input(b.origin, PAST_KEY);
    plait_value *valid = host->node_input(b.origin, VALID_KEYS);
    int64_t before = plait_attr_int(b.origin, "left_window_size");
    int64_t after =
        plait_attr_int(b.origin, "is_causal") ? 0 : plait_attr_int(b.origin, "right_window_size");
    plait_value *bias = mask ? mask_bias(b, mask, q, k) : NULL;
    if (!valid && before < 0 && after < 0)
        return bias;

    plait_value *keys = positions_along(b, k, 2);
    plait_value *queries = with_trailing_axes(b, positions_along(b, q, 2), 1);
    if (past)
        queries = MAKE(Add, queries, sizes_between(b, past, 2, 3));
    if (valid) {
        valid = with_trailing_axes(b, valid, 3);
        queries = MAKE(Add, queries, MAKE(Sub, valid, sizes_between(b, q, 2, 3)));
        bias = allowing(b, bias, MAKE(Less, keys, valid), q);
    }
    plait_value *ahead = MAKE(Sub, keys, queries);
    if (before >= 0)
        bias = allowing(b, bias, MAKE(GreaterOrEqual, ahead, INTS(-before)), q);
    return after >= 0 ? allowing(b, bias, MAKE(LessOrEqual, ahead, INTS(after)), q) : bias;
}

/* The queries that are allowed no key, and so give zeros; or NULL if there is no bias. */
static plait_value *shut_out(plait_builder b, plait_value *bias) {
    if (!bias)
        return NULL;
    return MAKE(Equal, MAKE(ReduceMax, bias, INTS(-1)), number_like(b, bias, -INFINITY));
}

static plait_value *zero_where(plait_builder b, plait_value *rows, plait_value *x) {
    return rows ? MAKE(Where, rows, number_like(b, x, 0), x) : x;
}

static plait_status attention_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *q = widened(b, sequence(b, QUERY));
    plait_value *k = sequence(b, KEY), *v = sequence(b, VALUE);
    plait_value *bias = bias_of(b, q, k);
    double cap = plait_attr_float(node, "softcap");
    PLAIT_TRY(give(b, results, PRESENT_KEY, k));
    PLAIT_TRY(give(b, results, PRESENT_VALUE, v));

    plait_value *stages[4];
    plait_value *products =
        MAKE(MatMul, q, transposed(b, shared_heads(b, k, q), (int64_t[]){0, 1, 3, 2}, 4));
    stages[0] = stages[1] = MAKE(Mul, products, scale_of(b, q));
    if (cap > 0) {
        plait_value *limit = number_like(b, q, cap);
        stages[1] = MAKE(Mul, MAKE(Tanh, MAKE(Div, stages[0], limit)), limit);
    }
    /* The softmax never sees a row of -inf, whose NaNs would reach the keys' gradient. */
    plait_value *empty = shut_out(b, bias);
    stages[3] = MAKE(Softmax, bias ? MAKE(Add, stages[1], zero_where(b, empty, bias)) : stages[1]);
    plait_value *y = MAKE(MatMul, stages[3], shared_heads(b, v, q));
    int64_t shown = plait_attr_int(node, "qk_matmul_output_mode");
    stages[2] = bias && shown == 2 ? MAKE(Add, stages[1], bias) : stages[1];
    if (shown == 3)
        stages[3] = zero_where(b, empty, stages[3]);
    PLAIT_TRY(give(b, results, SCORES, stages[shown]));
    y = zero_where(b, empty, y);
    if (plait_input_type(node, QUERY)->rank == 3)
        y = merge_heads(b, swap_heads(b, y));
    return give(b, results, 0, y);
}

/* ---- RotaryEmbedding */

enum { X, COSINES, SINES, POSITIONS };

static plait_status rotary_shape(const plait_shape *call) {
    plait_type split;
    int32_t table_rank = plait_shape_input(call, POSITIONS) ? 2 : 3;
    int64_t turned = plait_attr_int(call->node, "rotary_embedding_dim");
    PLAIT_TRY(with_heads(call, X, "num_heads", &split));
    PLAIT_TRY(plait_need_rank(call, COSINES, table_rank, table_rank));
    PLAIT_TRY(plait_need_rank(call, SINES, table_rank, table_rank));
    PLAIT_TRY(plait_need_rank(call, POSITIONS, 2, 2));
    plait_dim size = split.dims[3];
    if (turned < 0 || turned % 2 ||
        (plait_dim_is_number(size) && (turned ? turned > size : size % 2)))
        return PLAIT_FAIL("the part of a head of %s that turns is not a whole number of pairs",
                          plait_type_text(&split).text);
    plait_copy_shape(call->outputs[0], call->inputs[X]);
    return plait_share_dtype(call, X, SINES + 1, PLAIT_FLOAT_SET);
}

static plait_value *columns(plait_builder b, plait_value *x, plait_value *start, plait_value *end,
                            int64_t step) {
    return MAKE(Slice, x, start, end, INTS(-1), INTS(step));
}

/* The table's rows for each position, ready to broadcast over the heads. */
static plait_value *angles(plait_builder b, int32_t index, plait_value *pairs) {
    plait_value *table = host->node_input(b.origin, index),
                *positions = host->node_input(b.origin, POSITIONS);
    table = columns(b, positions ? MAKE(Gather, table, positions) : table, INTS(0), pairs, 1);
    return widened(b,
                   MAKE(Unsqueeze, table, INTS(plait_input_type(b.origin, X)->rank == 3 ? 2 : 1)));
}

static plait_status rotary_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    const plait_attr *on_last_axis = PLAIT_ATTRS(PLAIT_INT("axis", -1));
    bool interleaved = plait_attr_int(node, "interleaved");
    int64_t part = plait_attr_int(node, "rotary_embedding_dim");
    plait_value *x = widened(b, host->node_input(node, X));
    bool merged = rank_of(x) == 3;
    x = merged ? split_heads(b, x, plait_attr_int(node, "num_heads")) : x;

    plait_value *turned = part ? INTS(part) : sizes_between(b, x, 3, 4);
    plait_value *pairs = MAKE(Div, turned, INTS(2));
    plait_value *cosines = angles(b, COSINES, pairs), *sines = angles(b, SINES, pairs);
    plait_value *u = columns(b, x, INTS(0), interleaved ? turned : pairs, 1 + interleaved);
    plait_value *v = columns(b, x, interleaved ? INTS(1) : pairs, turned, 1 + interleaved);
    plait_value *real = MAKE(Sub, MAKE(Mul, u, cosines), MAKE(Mul, v, sines));
    plait_value *imaginary = MAKE(Add, MAKE(Mul, u, sines), MAKE(Mul, v, cosines));
    plait_value *y =
        PLAIT_BUILD(b, "Concat", on_last_axis, with_trailing_axes(b, real, interleaved),
                    with_trailing_axes(b, imaginary, interleaved));
    if (interleaved)
        y = reshaped(b, y, JOIN(sizes_between(b, x, 0, 3), turned));
    if (part)
        y = PLAIT_BUILD(b, "Concat", on_last_axis, y, columns(b, x, turned, INTS(INT64_MAX), 1));
    return give(b, results, 0, merged ? merge_heads(b, y) : y);
}

const plait_op attention_ops[] = {
    /* The softmax is in at least f32, whatever softmax_precision allows. */
    PLAIT_OP_WITH_OUTPUTS(
        "Attention", 3, 7, 4,
        .attrs = PLAIT_ATTRS(PLAIT_INT("is_causal", 0), PLAIT_OMITTABLE(INT, "kv_num_heads"),
                             PLAIT_OMITTABLE(INT, "q_num_heads"),
                             PLAIT_INT("qk_matmul_output_mode", 0), PLAIT_OMITTABLE(FLOAT, "scale"),
                             PLAIT_FLOAT("softcap", 0), PLAIT_OMITTABLE(INT, "softmax_precision"),
                             PLAIT_INT("left_window_size", -1), PLAIT_INT("right_window_size", -1)),
        .shape = attention_shape, .reverse = reverse_dtype, .expand = attention_expand),
    PLAIT_OP("RotaryEmbedding", 3, 4,
             .attrs = PLAIT_ATTRS(PLAIT_INT("interleaved", 0), PLAIT_OMITTABLE(INT, "num_heads"),
                                  PLAIT_INT("rotary_embedding_dim", 0)),
             .shape = rotary_shape, .reverse = reverse_type, .expand = rotary_expand),
    {0},
};
