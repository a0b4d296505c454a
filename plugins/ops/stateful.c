/* The layers of recurrent language models, which take their state and return the next. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "sdk/op/rules.h"

/* ---- CausalConvWithState */

enum { X, W, BIAS, HISTORY };

#define ACTIVATIONS "none silu swish"

static plait_status causal_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *x = call->inputs[X];
    plait_type *out = call->outputs[0];
    int64_t dilation = plait_attr_int(call->node, "dilation");
    PLAIT_TRY(need_choice(call->node, "activation", ACTIVATIONS));
    PLAIT_TRY(plait_share_dtype(call, X, HISTORY + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 3, 3));
    PLAIT_TRY(plait_need_rank(call, W, 3, 3));
    plait_dim channels = dim_of(x, 1), taps = dim_of(call->inputs[W], 2);
    PLAIT_TRY(need_int_attr(call->node, "dilation", 1, INT32_MAX));
    if (taps == 0)
        return PLAIT_FAIL("the window is empty");
    plait_copy_shape(out, x);
    PLAIT_TRY(need_shape(call, W, SHAPE(channels, 1, taps)));
    PLAIT_TRY(need_shape(call, BIAS, SHAPE(channels)));
    const plait_type *history =
        SHAPE(dim_of(x, 0), channels, DIM(MUL, DIM(SUB, taps, 1), dilation));
    set_output(call, 1, out->dtype, history);
    return need_shape(call, HISTORY, history);
}

/* For a few taps, a sum of shifted views, which fuses with the activation. */
static plait_value *sum_of_taps(plait_builder b, plait_value *all, plait_value *w,
                                plait_value *bias, plait_value *steps) {
    plait_value *y = bias ? with_trailing_axes(b, bias, 1) : NULL, *time = INTS(2);
    for (int64_t tap = 0; tap < plait_input_type(b.origin, W)->dims[2]; tap++) {
        plait_value *first = INTS(tap * plait_attr_int(b.origin, "dilation"));
        plait_value *term = MAKE(Mul, MAKE(Slice, all, first, MAKE(Add, first, steps), time),
                                 PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", 2)), w,
                                             plait_build_scalar(b, PLAIT_I64, (double)tap)));
        y = y ? MAKE(Add, y, term) : term;
    }
    return y;
}

/* Conv takes the number of its groups as an attribute. */
static plait_dim pinned_channels(const plait_node *node) {
    return host->dim_pin(host->node_graph(node), plait_input_type(node, W)->dims[0]);
}

/* Conv refuses to give nothing, so it is asked for one step more, which is dropped. */
static plait_value *convolved(plait_builder b, plait_value *all, plait_value *w, plait_value *bias,
                              plait_value *steps) {
    int64_t dilation = plait_attr_int(b.origin, "dilation"), pads[] = {0, 1};
    int64_t groups = pinned_channels(b.origin);
    if (groups == 0)
        return MAKE(Slice, all, INTS(0), steps, INTS(2));
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_INT("group", groups), PLAIT_INTS("dilations", &dilation, 1),
                    PLAIT_INTS("pads", pads, 2));
    return MAKE(Slice, PLAIT_BUILD(b, "Conv", attrs, all, w, bias), INTS(0), steps, INTS(2));
}

static plait_status causal_expand(plait_node *node, plait_value **results) {
    enum { FEW_TAPS = 8 };
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, X), *w = host->node_input(node, W);
    plait_value *history = host->node_input(node, HISTORY);
    plait_dim taps = dim_of(host->value_type(w), 2);
    bool is_short = plait_dim_is_number(taps) && taps <= FEW_TAPS;
    if (!is_short && !plait_dim_is_number(pinned_channels(node)))
        return PLAIT_DECLINED;
    plait_value *reach =
        MAKE(Mul, MAKE(Sub, size_along(b, w, 2), INTS(1)), INTS(plait_attr_int(node, "dilation")));
    plait_value *shape = JOIN(sizes_between(b, x, 0, 2), reach), *steps = size_along(b, x, 2);
    history = history ? reshaped(b, history, shape) : MAKE(Expand, number_like(b, x, 0), shape);
    plait_value *all = PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 2)), history, x);
    plait_value *y = (is_short ? sum_of_taps : convolved)(
        b, widened(b, all), widened(b, w), widened(b, host->node_input(node, BIAS)), steps);
    PLAIT_TRY(give(b, results, 1, MAKE(Slice, all, steps, MAKE(Add, steps, reach), INTS(2))));
    return give(b, results, 0, choice_of(node, "activation", ACTIVATIONS) ? MAKE(Swish, y) : y);
}

/* ---- LinearAttention. It spreads all to the state's heads, for plait.DeltaRule. */

enum { QUERY, KEY, VALUE, PAST, DECAY, BETA };
enum { OUTPUT, PRESENT, STATES };

/* A rule's position has these two bits. */
#define RULES "linear gated delta gated_delta"
enum { GATED = 1, DELTA = 2 };

typedef struct {
    int64_t query, key, value;
} heads;

static heads heads_of(const plait_node *node) {
    int64_t key = plait_attr_int(node, "kv_num_heads"), value = plait_attr_int(node, "v_num_heads");
    return (heads){plait_attr_int(node, "q_num_heads"), key, value ? value : key};
}

static plait_status check_settings(const plait_shape *call) {
    heads h = heads_of(call->node);
    int32_t rule = choice_of(call->node, "update_rule", RULES);
    PLAIT_TRY(need_choice(call->node, "update_rule", RULES));
    if (!plait_shape_input(call, DECAY) != !(rule & GATED) ||
        !plait_shape_input(call, BETA) != !(rule & DELTA))
        return PLAIT_FAIL("just the gated rules take a decay, and just the delta rules a beta");
    if (h.key < 1 || h.query < 1 || h.value < 1 || PLAIT_MAX(h.query, h.value) > INT32_MAX ||
        h.query % h.key || h.value % h.key ||
        (plait_attr_int(call->node, "v_num_heads") && h.query != h.key))
        return PLAIT_FAIL("%" PRId64 " heads of queries, %" PRId64 " of keys and %" PRId64
                          " of values do not fit together",
                          h.query, h.key, h.value);
    return PLAIT_OK;
}

static plait_status linear_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *query = call->inputs[QUERY], *past = plait_shape_input(call, PAST);
    heads h = heads_of(call->node);
    PLAIT_TRY(check_settings(call));
    PLAIT_TRY(plait_share_dtype(call, QUERY, VALUE + 1, PLAIT_FLOAT_SET));
    for (int32_t i = QUERY; i <= BETA; i++) {
        PLAIT_TRY(plait_need_dtype(call, i, PLAIT_FLOAT_SET));
        PLAIT_TRY(plait_need_rank(call, i, 3 + (i == PAST), 3 + (i == PAST)));
    }
    plait_dim batch = dim_of(query, 0), steps = dim_of(query, 1);
    plait_dim rows = DIM(DIV, dim_of(query, 2), h.query);
    plait_dim columns = DIM(DIV, dim_of(call->inputs[VALUE], 2), h.value);
    PLAIT_TRY(need_shape(call, QUERY, SHAPE(batch, steps, DIM(MUL, rows, h.query))));
    PLAIT_TRY(need_shape(call, KEY, SHAPE(batch, steps, DIM(MUL, rows, h.key))));
    PLAIT_TRY(need_shape(call, VALUE, SHAPE(batch, steps, DIM(MUL, columns, h.value))));
    PLAIT_TRY(need_shape(call, PAST, SHAPE(batch, h.value, rows, columns)));
    PLAIT_TRY(need_shape(call, DECAY, SHAPE(batch, steps, PLAIT_DIM_UNKNOWN)));
    PLAIT_TRY(need_shape(call, BETA, SHAPE(batch, steps, PLAIT_DIM_UNKNOWN)));
    plait_dtype dtype = call->outputs[OUTPUT]->dtype, kept = past ? past->dtype : dtype;
    set_output(call, OUTPUT, dtype,
               SHAPE(batch, steps, DIM(MUL, columns, PLAIT_MAX(h.query, h.value))));
    set_output(call, PRESENT, kept, SHAPE(batch, h.value, rows, columns));
    set_output(call, STATES, kept, SHAPE(batch, steps, h.value, rows, columns));
    return PLAIT_OK;
}

/* An input's [batch, steps, count * width] as [batch, steps, count * copies, width]. */
static plait_value *in_heads(plait_builder b, int32_t input, plait_dtype dtype, int64_t count,
                             int64_t copies) {
    plait_value *x = plait_cast_to(b, host->node_input(b.origin, input), dtype);
    plait_value *tokens = sizes_between(b, x, 0, 2);
    plait_value *width = MAKE(Div, size_along(b, x, 2), INTS(count));
    x = MAKE(Expand, reshaped(b, x, JOIN(tokens, INTS(count, 1), width)), INTS(copies, 1));
    return reshaped(b, x, JOIN(tokens, INTS(count * copies), width));
}

static plait_status linear_expand(plait_node *node, plait_value **results) {
    if (!learns_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    heads h = heads_of(node);
    int32_t rule = choice_of(node, "update_rule", RULES);
    plait_dtype dtype = plait_input_type(node, QUERY)->dtype == PLAIT_F64 ? PLAIT_F64 : PLAIT_F32;
    plait_value *q = in_heads(b, QUERY, dtype, h.query, h.value / h.key);
    plait_value *k = in_heads(b, KEY, dtype, h.key, h.value / h.key);
    plait_value *v = in_heads(b, VALUE, dtype, h.value, 1), *one = number_like(b, v, 1);
    plait_value *slots = sizes_between(b, v, 0, 3), *rows = size_along(b, q, 3);
    plait_value *columns = size_along(b, v, 3), *past = host->node_input(node, PAST);
    plait_value *state = JOIN(size_along(b, v, 0), INTS(h.value), rows, columns);
    double scale = plait_attr_float(node, "scale");
    q = scale ? MAKE(Mul, q, number_like(b, q, scale))
              : MAKE(Div, q, MAKE(Sqrt, plait_cast_to(b, rows, dtype)));
    plait_value *inputs[] = {
        reshaped(b, q, JOIN(slots, INTS(h.query / h.key), rows)),
        k,
        v,
        past ? plait_cast_to(b, past, dtype) : MAKE(Expand, number_like(b, v, 0), state),
        MAKE(Expand, rule & GATED ? MAKE(Exp, in_heads(b, DECAY, dtype, h.value, 1)) : one,
             JOIN(slots, rows)),
        MAKE(Expand, rule & DELTA ? plait_cast_to(b, host->node_input(node, BETA), dtype) : one,
             slots)};
    int32_t count = plait_is_used(host->node_output(node, STATES)) ? STATES + 1 : PRESENT + 1;
    const plait_node *core =
        plait_build_node(b, "plait.DeltaRule", PLAIT_ATTRS(PLAIT_INT("corrects", rule / DELTA)),
                         inputs, PLAIT_COUNT(inputs), count);
    if (!core)
        return PLAIT_FAILED;
    for (int32_t i = PRESENT; i < count; i++)
        PLAIT_TRY(give(b, results, i, host->node_output(core, i)));
    plait_value *width = MAKE(Mul, columns, INTS(PLAIT_MAX(h.query, h.value)));
    return give(
        b, results, OUTPUT,
        reshaped(b, host->node_output(core, OUTPUT), JOIN(sizes_between(b, v, 0, 2), width)));
}

const plait_op stateful_ops[] = {
    PLAIT_OP_WITH_OUTPUTS(
        "CausalConvWithState", 2, 4, 2,
        .attrs = PLAIT_ATTRS(PLAIT_STRING("activation", "none"), PLAIT_INT("dilation", 1)),
        .shape = causal_shape, .reverse = reverse_dtypes, .expand = causal_expand),
    PLAIT_OP_WITH_OUTPUTS("LinearAttention", 3, 6, 3,
                          .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "q_num_heads"),
                                               PLAIT_REQUIRED(INT, "kv_num_heads"),
                                               PLAIT_INT("v_num_heads", 0),
                                               PLAIT_INT("chunk_size", 64), PLAIT_FLOAT("scale", 0),
                                               PLAIT_STRING("update_rule", "gated_delta")),
                          .shape = linear_shape, .reverse = reverse_dtype, .expand = linear_expand),
    {0},
};
