/* Attention, which holds its own projections, and MultiHeadAttention, which is given them. */
#include <float.h>

#include "plugins/contrib/attend.h"

/* ---- The past */

/* Some tokens' keys or values, after those that came before them. */
typedef struct history {
    plait_value *present; /* what the node hands on */
    plait_value *tokens;  /* the part of that which is in use */
} history;

/* Where the new tokens go. With a `length`, the past is a buffer of a fixed size, of which so much
 * is in use. */
static plait_value *start_of(plait_builder b, plait_value *past, plait_value *length) {
    return !past ? INTS(0) : length ? as_vector(b, length) : size_of(b, past, rank_of(past) - 2);
}

static history remember(plait_builder b, plait_value *past, plait_value *length,
                        plait_value *fresh) {
    int32_t axis = rank_of(fresh) - 2;
    if (!past)
        return (history){fresh, fresh};
    if (!length) {
        plait_value *all =
            PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", axis)), past, fresh);
        return (history){all, all};
    }
    plait_value *start = start_of(b, past, length);
    plait_value *buffer = PLAIT_BUILD(b, "plait.AppendToCache", NULL, past, fresh, start, INTS(0));
    plait_value *end = MAKE(Add, start, size_of(b, fresh, axis));
    return (history){buffer, sliced(b, buffer, INTS(0), end, axis)};
}

static plait_dim present_length(const plait_shape *call, int32_t past, bool is_fixed,
                                plait_dim fresh) {
    plait_graph *graph = call->graph;
    if (!plait_shape_input(call, past))
        return fresh;
    return DIM(ADD, dim_of(call->inputs[past], -2), is_fixed ? 0 : fresh);
}

/* ---- Masks */

/* The vector holds where each entry's keys end. One twice as long as the batch goes on with where
 * they start; a longer one goes on with offsets that say nothing new. */
static plait_value *within_lengths(plait_builder b, const attention *a, plait_value *mask) {
    plait_value *keys = positions_along(b, a->keys, 2), *batch = size_of(b, a->queries, 0);
    mask = plait_cast_to(b, mask, PLAIT_I64);
    if (same_size(mask, 0, a->queries, 0))
        return MAKE(Less, keys, with_trailing_axes(b, mask, 3));
    plait_value *entries = positions_along(b, a->queries, 0);
    plait_value *ends = MAKE(Gather, mask, entries);
    plait_value *has_starts = MAKE(Equal, size_of(b, mask, 0), MAKE(Add, batch, batch));
    plait_value *second_half = MAKE(Gather, mask, MAKE(Sub, entries, batch));
    plait_value *starts = MAKE(Where, has_starts, second_half, INTS(0));
    return MAKE(And, MAKE(Less, keys, with_trailing_axes(b, ends, 3)),
                MAKE(GreaterOrEqual, keys, with_trailing_axes(b, starts, 3)));
}

/* Whether each query may see each key. Of rank 4, a mask is for the longest sequence there can be.
 */
static plait_value *unmasked(plait_builder b, const attention *a, plait_value *mask,
                             plait_value *start) {
    if (rank_of(mask) == 1)
        return within_lengths(b, a, mask);
    if (rank_of(mask) == 4) {
        mask = sliced(b, mask, start, MAKE(Add, start, size_of(b, a->queries, 2)), 2);
        mask = sliced(b, mask, INTS(0), size_of(b, a->keys, 2), 3);
    } else {
        mask = MAKE(Unsqueeze, mask, axes_between(b, 1, 5 - rank_of(mask)));
    }
    return MAKE(Greater, mask, number_like(b, mask, 0));
}

/* As in ONNX Runtime, the last query sees every key, even if there are more keys than queries. */
static plait_value *not_ahead(plait_builder b, const attention *a, plait_value *start) {
    plait_value *queries = with_trailing_axes(b, positions_along(b, a->queries, 2), 1);
    plait_value *is_last = MAKE(Equal, MAKE(Add, queries, INTS(1)), size_of(b, a->queries, 2));
    plait_value *last_seen = MAKE(Where, is_last, INTS(INT64_MAX), MAKE(Add, queries, start));
    return MAKE(LessOrEqual, positions_along(b, a->keys, 2), last_seen);
}

/* What is added to the scores, or NULL for nothing. A key that the mask hides still counts where
 * all are hidden. One that lies ahead never does. */
static plait_value *mask_of(plait_builder b, const attention *a, plait_value *mask,
                            plait_value *start) {
    plait_dtype dtype = plait_is_half(dtype_of(a->queries)) ? PLAIT_F32 : dtype_of(a->queries);
    plait_value *added = plait_build_scalar(b, dtype, 0);
    if (mask)
        added = MAKE(Where, unmasked(b, a, mask, start), added,
                     plait_build_scalar(b, dtype, plait_attr_float(b.origin, "mask_filter_value")));
    if (plait_attr_int(b.origin, "unidirectional") != 1)
        return mask ? added : NULL;
    return MAKE(Where, not_ahead(b, a, start), added, plait_build_scalar(b, dtype, -FLT_MAX));
}

static plait_status check_masks(const plait_shape *call, int32_t mask, int32_t bias) {
    PLAIT_TRY(need_int_attr(call->node, "num_heads", 1, INT32_MAX));
    PLAIT_TRY(plait_need_dtype(call, mask, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_rank(call, mask, 1, 4));
    return need_tensor(call, bias, PLAIT_FLOAT_SET, 4);
}

/* ---- Attention. Its past and its present are a stack of the keys and the values. */

enum { INPUT, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS, PAST_LENGTH };

/* Of the queries, the keys and the values, with their heads merged. */
static plait_status projected_widths(const plait_shape *call, plait_dim *widths) {
    plait_graph *graph = call->graph;
    plait_ints given = plait_attr_ints(call->node, "qkv_hidden_sizes");
    plait_dim whole = dim_of(call->inputs[WEIGHTS], 1), sum = 0;
    int64_t heads = plait_attr_int(call->node, "num_heads");
    if (given.count != 0 && (given.count != 3 || given.at[0] != given.at[1]))
        return PLAIT_FAIL("qkv_hidden_sizes must be three sizes, of which the first two are equal");
    for (int32_t i = 0; i < 3; i++) {
        widths[i] = given.count ? given.at[i] : DIM(DIV, whole, 3);
        bool is_number = given.count || plait_dim_is_number(widths[i]);
        if (is_number && (widths[i] < 1 || widths[i] > INT32_MAX || widths[i] % heads))
            return PLAIT_FAIL("the widths of the projections must be multiples of num_heads");
        sum = DIM(ADD, sum, widths[i]);
    }
    if (plait_dim_differs(sum, whole))
        return PLAIT_FAIL("the weights are %s, which is not the three projections side by side",
                          plait_type_text(call->inputs[WEIGHTS]).text);
    return PLAIT_OK;
}

static plait_status attention_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_dim widths[3];
    PLAIT_TRY(plait_share_dtype(call, INPUT, BIAS + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, INPUT, 3, 3));
    PLAIT_TRY(plait_need_rank(call, WEIGHTS, 2, 2));
    PLAIT_TRY(plait_need_rank(call, BIAS, 1, 1));
    PLAIT_TRY(need_tensor(call, PAST, PLAIT_FLOAT_SET, 5));
    PLAIT_TRY(check_masks(call, MASK, SCORE_BIAS));
    PLAIT_TRY(projected_widths(call, widths));
    bool shares = plait_attr_int(call->node, "past_present_share_buffer");
    if (shares)
        PLAIT_TRY(need_input(call, PAST_LENGTH, "past_sequence_length"));
    plait_type x = *call->inputs[INPUT];
    learn_rank(&x, 3);
    set_output_like(call, 0, &x, 2, widths[2]);
    int64_t heads = plait_attr_int(call->node, "num_heads");
    plait_type stack = {
        .dtype = x.dtype, .rank = 5, .dims = {2, x.dims[0], heads, 0, DIM(DIV, widths[2], heads)}};
    set_output_like(call, 1, &stack, 3, present_length(call, PAST, shares, x.dims[1]));
    return PLAIT_OK;
}

/* Turns each head's halves against each other, by the angles of GPT-NeoX. */
static plait_value *rotated(plait_builder b, plait_value *x, plait_value *start) {
    int64_t part = plait_attr_int(b.origin, "rotary_embedding_dim");
    plait_value *turned = plait_cast_to(b, part ? INTS(part) : size_of(b, x, 3), PLAIT_F32);
    plait_value *evens =
        MAKE(Range, number_like(b, turned, 0), MAKE(Squeeze, turned), number_like(b, turned, 2));
    plait_value *periods = MAKE(Pow, number_like(b, turned, 10000), MAKE(Div, evens, turned));
    plait_value *positions =
        plait_cast_to(b, MAKE(Add, positions_along(b, x, 2), start), PLAIT_F32);
    plait_value *angles = MAKE(Div, MAKE(Unsqueeze, positions, INTS(0, 2)), periods);
    return PLAIT_BUILD(b, "RotaryEmbedding", PLAIT_ATTRS(PLAIT_INT("rotary_embedding_dim", part)),
                       x, plait_cast_to(b, MAKE(Cos, angles), dtype_of(x)),
                       plait_cast_to(b, MAKE(Sin, angles), dtype_of(x)));
}

static attention projected(plait_builder b) {
    plait_ints widths = plait_attr_ints(b.origin, "qkv_hidden_sizes");
    plait_value *all = MAKE(MatMul, widened(b, operand(b, INPUT)), widened(b, operand(b, WEIGHTS)));
    plait_value *inputs[] = {
        plait_cast_to(b, plus(b, all, operand(b, BIAS)), dtype_of(operand(b, INPUT))),
        widths.count ? plait_build_ints(b, widths.at, 3) : NULL};
    const plait_attr *attrs = widths.count
                                  ? PLAIT_ATTRS(PLAIT_INT("axis", 2))
                                  : PLAIT_ATTRS(PLAIT_INT("axis", 2), PLAIT_INT("num_outputs", 3));
    const plait_node *split = plait_build_node(b, "Split", attrs, inputs, widths.count ? 2 : 1, 3);
    plait_value *parts[3] = {0};
    for (int32_t i = 0; split && i < 3; i++)
        parts[i] = heads_first(b, host->node_output(split, i), "num_heads");
    return (attention){parts[0], parts[1], parts[2], operand(b, SCORE_BIAS)};
}

static plait_status attention_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    attention a = projected(b);
    plait_value *past = operand(b, PAST);
    plait_value *length =
        plait_attr_int(node, "past_present_share_buffer") ? operand(b, PAST_LENGTH) : NULL;
    plait_value *start = start_of(b, past, length);
    if (plait_attr_int(node, "do_rotary") == 1) {
        a.queries = rotated(b, a.queries, start);
        a.keys = rotated(b, a.keys, start);
    }
    if (past || is_wanted(b, 1)) {
        plait_value *stack =
            JOIN(MAKE(Unsqueeze, a.keys, INTS(0)), MAKE(Unsqueeze, a.values, INTS(0)));
        history both = remember(b, past, length, stack);
        a.keys = at_index(b, both.tokens, 0, 0);
        a.values = at_index(b, both.tokens, 1, 0);
        PLAIT_TRY(give(b, results, 1, both.present));
    }
    a.mask = mask_of(b, &a, operand(b, MASK), start);
    return give(b, results, 0, attend(b, &a));
}

/* ---- MultiHeadAttention. An operand of rank 5 is [batch, sequence, heads, parts, size], and holds
 * those that follow it too. Keys and values of rank 4 have their heads first, and their bias in. */

enum { QUERY, KEY, VALUE, BIASES, KEY_MASK, KEY_BIAS, PAST_KEY, PAST_VALUE, KEYS_IN_USE, BEAMS };
enum { PRESENT_KEY = 1, PRESENT_VALUE, SCORES };

/* The input that holds an operand. */
static int32_t holder_of(const plait_node *node, int32_t part) {
    while (!host->node_input(node, part))
        part--;
    return part;
}

/* The operand's type with its heads first. */
static plait_status part_type(const plait_shape *call, int32_t part, plait_type *type) {
    int32_t holder = holder_of(call->node, part);
    const plait_type *given = call->inputs[holder];
    if (holder_of(call->node, VALUE) != holder || holder == VALUE) {
        PLAIT_TRY(plait_need_rank(call, holder, 3, part == QUERY ? 3 : 4));
        return with_heads(call, holder, "num_heads", type);
    }
    if (given->rank >= 0 &&
        (given->rank != 5 || plait_dim_differs(given->dims[3], VALUE + 1 - holder)))
        return PLAIT_FAIL("input %d is %s, which does not hold the operands that are left out",
                          holder, plait_type_text(given).text);
    *type = *given;
    learn_rank(type, 5);
    *type = permuted(type, (int64_t[]){0, 2, 1, 4, 3});
    type->rank = 4;
    return PLAIT_OK;
}

static plait_status multi_head_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_type q, k, v;
    if (plait_shape_input(call, BEAMS))
        return PLAIT_FAIL("the input cache_indirection is not supported");
    if (!plait_shape_input(call, PAST_KEY) != !plait_shape_input(call, PAST_VALUE) ||
        (plait_shape_input(call, VALUE) && !plait_shape_input(call, KEY)))
        return PLAIT_FAIL("key goes with value, and past_key with past_value");
    PLAIT_TRY(plait_share_dtype(call, QUERY, BIASES + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, BIASES, 1, 1));
    PLAIT_TRY(need_tensor(call, PAST_KEY, PLAIT_FLOAT_SET, 4));
    PLAIT_TRY(need_tensor(call, PAST_VALUE, PLAIT_FLOAT_SET, 4));
    PLAIT_TRY(check_masks(call, KEY_MASK, KEY_BIAS));
    PLAIT_TRY(part_type(call, QUERY, &q));
    PLAIT_TRY(part_type(call, KEY, &k));
    PLAIT_TRY(part_type(call, VALUE, &v));
    plait_type merged = {.dtype = q.dtype, .rank = 3, .dims = {q.dims[0], q.dims[2]}};
    set_output_like(call, 0, &merged, 2, DIM(MUL, v.dims[1], v.dims[3]));
    bool is_fixed = plait_shape_input(call, KEYS_IN_USE);
    plait_dim keys = present_length(call, PAST_KEY, is_fixed, k.dims[2]);
    set_output_like(call, PRESENT_KEY, &k, 2, keys);
    set_output_like(call, PRESENT_VALUE, &v, 2, keys);
    set_output_like(call, SCORES, &q, 3, is_fixed ? PLAIT_DIM_UNKNOWN : keys);
    return PLAIT_OK;
}

/* The biases of the queries and of the keys are equally long, and that of the values comes last. */
static plait_value *part_of(plait_builder b, int32_t part) {
    int32_t holder = holder_of(b.origin, part);
    plait_value *x = operand(b, holder), *biases = operand(b, BIASES);
    if (rank_of(x) == 4)
        return x;
    if (rank_of(x) == 5)
        x = merge_heads(b, at_index(b, x, part - holder, 3));
    if (biases) {
        plait_value *width = size_of(b, x, 2);
        plait_value *first = MAKE(Mul, width, INTS(part == VALUE ? -1 : part));
        plait_value *end = part == VALUE ? INTS(INT64_MAX) : MAKE(Add, first, width);
        x = MAKE(Add, x, sliced(b, biases, first, end, 0));
    }
    return heads_first(b, x, "num_heads");
}

static plait_status multi_head_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    history keys = remember(b, operand(b, PAST_KEY), operand(b, KEYS_IN_USE), part_of(b, KEY));
    history values =
        remember(b, operand(b, PAST_VALUE), operand(b, KEYS_IN_USE), part_of(b, VALUE));
    attention a = {part_of(b, QUERY), keys.tokens, values.tokens, operand(b, KEY_BIAS)};
    a.mask = mask_of(b, &a, operand(b, KEY_MASK),
                     start_of(b, operand(b, PAST_KEY), operand(b, KEYS_IN_USE)));
    PLAIT_TRY(give(b, results, 0, attend(b, &a)));
    PLAIT_TRY(give(b, results, PRESENT_KEY, keys.present));
    PLAIT_TRY(give(b, results, PRESENT_VALUE, values.present));
    return give(b, results, SCORES, a.scores);
}

#define MASK_ATTRS                                                                                 \
    HEAD_ATTRS, PLAIT_FLOAT("mask_filter_value", -10000), PLAIT_INT("unidirectional", 0)

const plait_op attention_ops[] = {
    CONTRIB_OP_WITH_OUTPUTS(
        "Attention", 2, 7, 2,
        .attrs = PLAIT_ATTRS(MASK_ATTRS, PLAIT_OMITTABLE(INTS, "qkv_hidden_sizes"),
                             PLAIT_INT("do_rotary", 0), PLAIT_INT("rotary_embedding_dim", 0),
                             PLAIT_INT("past_present_share_buffer", 0)),
        .shape = attention_shape, .reverse = reverse_dtype, .expand = attention_expand),
    CONTRIB_OP_WITH_OUTPUTS("MultiHeadAttention", 1, 10, 4, .attrs = PLAIT_ATTRS(MASK_ATTRS),
                            .shape = multi_head_shape, .reverse = reverse_dtype,
                            .expand = multi_head_expand),
    {0},
};
