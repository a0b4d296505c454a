/* GroupQueryAttention: a decoder's attention, in which several heads of queries share one of keys
 * and values, and each entry of the batch has a past of its own length. */
#include <math.h>
#include <string.h>

#include "plugins/contrib/attend.h"

// clang-format off
enum {
    QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE,
    LAST_TOKENS, /* seqlens_k: the position of each entry's last token */
    LONGEST,     /* total_sequence_length */
    COSINES, SINES, POSITIONS, SCORE_BIAS, SINKS, KEY_SCALE, VALUE_SCALE, QUERY_NORM, KEY_NORM,
    QUERY_LENGTHS, N_INPUTS
};
// clang-format on
enum { PRESENT_KEY = 1, PRESENT_VALUE, SHOWN };
enum { SHOWS_NOTHING, SHOWS_SCORES, SHOWS_WEIGHTS };

/* ---- Shapes */

static plait_status check_support(const plait_shape *call) {
    const plait_node *node = call->node;
    int64_t window = plait_attr_int(node, "local_window_size"),
            shown = plait_attr_int(node, "qk_output");
    if (strcmp(plait_attr_string(node, "k_quant_type"), "NONE") != 0 ||
        strcmp(plait_attr_string(node, "v_quant_type"), "NONE") != 0 ||
        plait_shape_input(call, KEY_SCALE) || plait_shape_input(call, VALUE_SCALE))
        return PLAIT_FAIL("a quantised cache is not supported");
    if (plait_attr_int(node, "sliding_window_cache") || plait_shape_input(call, QUERY_LENGTHS))
        return PLAIT_FAIL("sliding_window_cache and query_seqlens are not supported");
    if (window != -1 && (window < 1 || !plait_attr_int(node, "causal")))
        return PLAIT_FAIL("local_window_size must be -1, or with `causal` at least 1");
    if (call->n_outputs > SHOWN && shown != SHOWS_SCORES && shown != SHOWS_WEIGHTS)
        return PLAIT_FAIL("with the output output_qk, qk_output must be 1 or 2");
    PLAIT_TRY(need_int_attr(call->node, "num_heads", 1, INT32_MAX));
    PLAIT_TRY(need_int_attr(call->node, "kv_num_heads", 1, INT32_MAX));
    if (plait_attr_int(node, "num_heads") % plait_attr_int(node, "kv_num_heads"))
        return PLAIT_FAIL("num_heads must be a multiple of kv_num_heads");
    return PLAIT_OK;
}

static plait_status check_inputs(const plait_shape *call) {
    static const int32_t float_ranks[N_INPUTS] = {
        [QUERY] = 3,      [KEY] = 3,        [VALUE] = 3,   [PAST_KEY] = 4,
        [PAST_VALUE] = 4, [COSINES] = 2,    [SINES] = 2,   [SCORE_BIAS] = 4,
        [SINKS] = 1,      [QUERY_NORM] = 1, [KEY_NORM] = 1};
    for (int32_t i = 0; i < N_INPUTS; i++)
        PLAIT_TRY(float_ranks[i] ? need_tensor(call, i, PLAIT_FLOAT_SET, float_ranks[i])
                                 : plait_need_dtype(call, i, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_share_dtype(call, QUERY, PAST_VALUE + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(need_input(call, LAST_TOKENS, "seqlens_k"));
    PLAIT_TRY(need_input(call, LONGEST, "total_sequence_length"));
    PLAIT_TRY(plait_need_scalar(call, LONGEST));
    PLAIT_TRY(plait_need_rank(call, POSITIONS, 2, 2));
    if (!plait_shape_input(call, KEY) != !plait_shape_input(call, VALUE) ||
        !plait_shape_input(call, PAST_KEY) != !plait_shape_input(call, PAST_VALUE))
        return PLAIT_FAIL("key goes with value, and past_key with past_value");
    if (plait_attr_int(call->node, "do_rotary") != 1)
        return PLAIT_OK;
    PLAIT_TRY(need_input(call, COSINES, "cos_cache"));
    return need_input(call, SINES, "sin_cache");
}

/* Without keys and values of their own, those lie in the queries' input, as further heads. */
static int64_t heads_in_query(const plait_node *node) {
    int64_t packed = host->node_input(node, KEY) ? 0 : 2 * plait_attr_int(node, "kv_num_heads");
    return plait_attr_int(node, "num_heads") + packed;
}

static plait_status group_query_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_sizes longest;
    PLAIT_TRY(check_support(call));
    PLAIT_TRY(check_inputs(call));
    PLAIT_TRY(plait_read_sizes(call, LONGEST, &longest));
    plait_type q = *call->inputs[QUERY];
    learn_rank(&q, 3);
    if (plait_dim_is_number(q.dims[2]) && q.dims[2] % heads_in_query(call->node))
        return PLAIT_FAIL("the query is %s, which is not a whole number of heads",
                          plait_type_text(&q).text);
    int64_t heads = plait_attr_int(call->node, "num_heads");
    plait_dim size = DIM(DIV, q.dims[2], heads_in_query(call->node));
    plait_dim keys = longest.count == 1 ? longest.at[0] : PLAIT_DIM_UNKNOWN;
    const plait_type *past = plait_shape_input(call, PAST_KEY);
    plait_type cache = {.dtype = q.dtype,
                        .rank = 4,
                        .dims = {q.dims[0], plait_attr_int(call->node, "kv_num_heads"), 0, size}};
    plait_type scores = {.dtype = q.dtype, .rank = 4, .dims = {q.dims[0], heads, q.dims[1]}};
    set_output_like(call, 0, &q, 2, DIM(MUL, heads, size));
    for (int32_t i = PRESENT_KEY; i <= PRESENT_VALUE; i++)
        set_output_like(call, i, &cache, 2, past ? DIM(MAX, dim_of(past, 2), keys) : q.dims[1]);
    set_output_like(call, SHOWN, &scores, 3, keys);
    return PLAIT_OK;
}

/* ---- The expansion. What does not depend on the layer is built alike in each, to be merged. */

static attention operands_of(plait_builder b) {
    if (operand(b, KEY))
        return (attention){heads_first(b, operand(b, QUERY), "num_heads"),
                           heads_first(b, operand(b, KEY), "kv_num_heads"),
                           heads_first(b, operand(b, VALUE), "kv_num_heads")};
    int64_t keys = plait_attr_int(b.origin, "num_heads");
    int64_t values = keys + plait_attr_int(b.origin, "kv_num_heads");
    plait_value *all = swap_heads(b, split_heads(b, operand(b, QUERY), heads_in_query(b.origin)));
    return (attention){sliced(b, all, INTS(0), INTS(keys), 1),
                       sliced(b, all, INTS(keys), INTS(values), 1),
                       sliced(b, all, INTS(values), INTS(INT64_MAX), 1)};
}

/* How many tokens each entry has, the new ones included. */
static plait_value *lengths_of(plait_builder b) {
    return MAKE(Add, as_vector(b, operand(b, LAST_TOKENS)), INTS(1));
}

/* How many of those come before the tokens of x. A first prompt may be padded at its end. */
static plait_value *starts_of(plait_builder b, plait_value *x) {
    return MAKE(Max, MAKE(Sub, lengths_of(b), size_of(b, x, 2)), INTS(0));
}

/* [batch, sequence] */
static plait_value *places_of(plait_builder b, plait_value *x) {
    return MAKE(Add, with_trailing_axes(b, starts_of(b, x), 1), positions_along(b, x, 2));
}

static plait_value *normalised(plait_builder b, plait_value *x, int32_t scale, const char *attr) {
    double epsilon =
        plait_attr_float(b.origin, plait_attr_of(b.origin, attr) ? attr : "qk_norm_epsilon");
    if (!operand(b, scale))
        return x;
    return PLAIT_BUILD(b, "RMSNormalization", PLAIT_ATTRS(PLAIT_FLOAT("epsilon", epsilon)), x,
                       operand(b, scale));
}

/* In a first prompt, every entry counts on from the first of the positions that are given. */
static plait_value *positions_of(plait_builder b, plait_value *x) {
    plait_value *given = plait_cast_to(b, operand(b, POSITIONS), PLAIT_I64),
                *tokens = size_of(b, x, 2);
    if (!given)
        return places_of(b, x);
    plait_value *first = MAKE(Slice, given, INTS(0, 0), INTS(1, 1));
    return MAKE(Where, MAKE(Equal, tokens, as_vector(b, operand(b, LONGEST))),
                MAKE(Add, first, positions_along(b, x, 2)), sliced(b, given, INTS(0), tokens, 1));
}

/* The tables' width tells how much of a head turns. */
static plait_value *rotated(plait_builder b, plait_value *x) {
    if (plait_attr_int(b.origin, "do_rotary") != 1)
        return x;
    plait_value *cosines = operand(b, COSINES);
    plait_value *turned = MAKE(Mul, size_of(b, cosines, 1), INTS(2));
    bool interleaved = plait_attr_int(b.origin, "rotary_interleaved") == 1;
    plait_value *y = PLAIT_BUILD(
        b, "RotaryEmbedding", PLAIT_ATTRS(PLAIT_INT("interleaved", interleaved)),
        sliced(b, x, INTS(0), turned, 3), cosines, operand(b, SINES), positions_of(b, x));
    return PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 3)), y,
                       sliced(b, x, turned, INTS(INT64_MAX), 3));
}

/* Hands on the cache, and gives the part of it that any entry uses. */
static plait_value *cached(plait_builder b, plait_value *x, int32_t part, plait_value **results) {
    plait_value *past = operand(b, PAST_KEY + part - KEY);
    plait_value *longest = as_vector(b, operand(b, LONGEST));
    if (past)
        x = PLAIT_BUILD(b, "plait.AppendToCache", NULL, past, x, starts_of(b, x), longest);
    if (is_wanted(b, PRESENT_KEY + part - KEY))
        results[PRESENT_KEY + part - KEY] = x;
    return past ? sliced(b, x, INTS(0), longest, 2) : x;
}

/* Whether each query may see each key: [batch, 1, sequence or 1, keys]. */
static plait_value *in_sight(plait_builder b, const attention *a) {
    int64_t window = plait_attr_int(b.origin, "local_window_size");
    plait_value *keys = positions_along(b, a->keys, 2);
    plait_value *ends = with_trailing_axes(b, lengths_of(b), 1);
    if (plait_attr_int(b.origin, "causal"))
        ends = MAKE(Min, ends, MAKE(Add, places_of(b, a->queries), INTS(1)));
    ends = MAKE(Unsqueeze, ends, INTS(1, 3));
    plait_value *before_end = MAKE(Less, keys, ends);
    return window < 0
               ? before_end
               : MAKE(And, before_end, MAKE(GreaterOrEqual, keys, MAKE(Sub, ends, INTS(window))));
}

static plait_value *with_zeros(plait_builder b, plait_value *x, plait_value *pads, int32_t axis) {
    return x ? MAKE(Pad, x, pads, NULL, INTS(axis)) : NULL;
}

/* A sink takes a share of the softmax and gives nothing. It is one more key, of zeros, as its value
 * is, whose score is all in what is added. */
static void add_sinks(plait_builder b, attention *a) {
    plait_value *given = operand(b, SINKS), *one_more = INTS(0, 1);
    if (given)
        a->sinks = with_zeros(b, with_trailing_axes(b, given, 2),
                              JOIN(size_of(b, a->keys, 2), INTS(0)), 2);
    a->keys = with_zeros(b, a->keys, one_more, 2);
    a->values = with_zeros(b, a->values, one_more, 2);
    a->mask = with_zeros(b, a->mask, one_more, 3);
    a->bias = with_zeros(b, a->bias, one_more, 3);
}

static plait_status group_query_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    attention a = operands_of(b);
    a.queries = widened(b, rotated(b, normalised(b, a.queries, QUERY_NORM, "q_norm_epsilon")));
    a.keys = cached(b, rotated(b, normalised(b, a.keys, KEY_NORM, "k_norm_epsilon")), KEY, results);
    a.values = cached(b, a.values, VALUE, results);
    plait_value *seen = in_sight(b, &a), *n_keys = size_of(b, a.keys, 2);
    plait_value *zero = number_like(b, a.queries, 0);
    a.mask = MAKE(Where, seen, zero, number_like(b, a.queries, -INFINITY));
    if (operand(b, SCORE_BIAS))
        a.bias = sliced(b, operand(b, SCORE_BIAS), INTS(0), n_keys, 3);
    if (operand(b, SINKS) || plait_attr_int(node, "smooth_softmax") == 1)
        add_sinks(b, &a);
    PLAIT_TRY(give(b, results, 0, attend(b, &a)));
    if (!is_wanted(b, SHOWN))
        return PLAIT_OK;
    plait_value *shown = plait_attr_int(node, "qk_output") == SHOWS_SCORES ? a.scores : a.weights;
    return give(b, results, SHOWN, MAKE(Where, seen, sliced(b, shown, INTS(0), n_keys, 3), zero));
}

const plait_op group_query_ops[] = {
    CONTRIB_OP_WITH_OUTPUTS(
        "GroupQueryAttention", 1, N_INPUTS, 4, .size_inputs = 1 << LONGEST,
        .attrs = PLAIT_ATTRS(
            HEAD_ATTRS, PLAIT_REQUIRED(INT, "kv_num_heads"), PLAIT_INT("causal", 1),
            PLAIT_INT("local_window_size", -1), PLAIT_FLOAT("softcap", 0),
            PLAIT_INT("smooth_softmax", -1), PLAIT_INT("do_rotary", 0),
            PLAIT_INT("rotary_interleaved", 0), PLAIT_INT("qk_output", SHOWS_NOTHING),
            PLAIT_FLOAT("qk_norm_epsilon", 1e-6), PLAIT_OMITTABLE(FLOAT, "q_norm_epsilon"),
            PLAIT_OMITTABLE(FLOAT, "k_norm_epsilon"), PLAIT_INT("sliding_window_cache", 0),
            PLAIT_STRING("k_quant_type", "NONE"), PLAIT_STRING("v_quant_type", "NONE"),
            PLAIT_OMITTABLE(INT, "kv_cache_bit_width")),
        .shape = group_query_shape, .reverse = reverse_dtype, .expand = group_query_expand),
    {0},
};
