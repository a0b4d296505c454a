/* The QLinear family. Each is a standard operator between DequantizeLinear and QuantizeLinear, and
 * expands into just that, so that the two forms of a quantised model meet the same kernels. */
#include <string.h>

#include "plugins/contrib/pieces.h"
#include "sdk/op/levels.h"

/* A quantised operand is three inputs in a row, and the result has the last two of them. */
enum { BYTES, SCALE, ZERO_POINT, TRIPLE };

typedef struct {
    const char *op;  /* the standard one */
    int32_t n_plain; /* its first inputs, which are not quantised: Where's condition */
    int32_t first;   /* where the first operand starts */
    int32_t count;   /* of operands */
    int32_t result;  /* where it would start */
} signature;

static signature signature_of(const plait_node *node) {
    const plait_op *op = host->node_op(node);
    signature s = {.op = op->name + strlen("QLinear")};
    if (strcmp(s.op, "Concat") == 0) {
        s.first = 2;
        s.count = (host->node_input_count(node) - s.first) / TRIPLE;
        s.result = -SCALE;
        return s;
    }
    s.first = s.n_plain = strcmp(s.op, "Where") == 0;
    s.count = op->max_inputs / TRIPLE - s.n_plain;
    s.result = s.first + s.count * TRIPLE - SCALE;
    return s;
}

/* ---- Shapes */

static void move_channels_of_type(const plait_node *node, plait_type *type, bool back) {
    if (plait_attr_int(node, "channels_last"))
        *type = with_channels_moved(type, back);
}

static plait_status need_parameters(const plait_shape *call, int32_t start, plait_dtype dtype) {
    PLAIT_TRY(need_input(call, start + SCALE, "with a scale"));
    PLAIT_TRY(plait_need_dtype(call, start + SCALE, PLAIT_ONLY(PLAIT_F32)));
    PLAIT_TRY(
        plait_need_dtype(call, start + ZERO_POINT, dtype ? PLAIT_ONLY(dtype) : PLAIT_BYTE_SET));
    for (int32_t i = start + SCALE; i <= start + ZERO_POINT; i++) {
        PLAIT_TRY(plait_need_rank(call, i, 0, 1));
        PLAIT_TRY(plait_need_scalar(call, i));
    }
    return PLAIT_OK;
}

/* Checks the operands, and finds the one dtype that they share with the result. */
static plait_status need_operands(const plait_shape *call, signature s, plait_dtype *dtype) {
    if (s.result < 0 && s.first + s.count * TRIPLE != call->n_inputs)
        return PLAIT_FAIL("each tensor must come with a scale and a zero point");
    for (int32_t at = s.first; at < s.first + s.count * TRIPLE; at += TRIPLE) {
        PLAIT_TRY(need_input(call, at, "with an operand"));
        PLAIT_TRY(plait_need_dtype(call, at, *dtype ? PLAIT_ONLY(*dtype) : PLAIT_BYTE_SET));
        *dtype = *dtype ? *dtype : call->inputs[at]->dtype;
        PLAIT_TRY(need_parameters(call, at, *dtype));
    }
    return need_parameters(call, s.result, *dtype);
}

/* The standard operator's own rule finds its attributes on this node, under the same names. */
static plait_status qlinear_shape(const plait_shape *call) {
    signature s = signature_of(call->node);
    plait_dtype dtype = PLAIT_DTYPE_UNKNOWN;
    PLAIT_TRY(need_operands(call, s, &dtype));
    PLAIT_SCOPED_ARENA(arena);
    plait_type *floats = PLAIT_NEW(&arena, plait_type, s.count);
    const plait_type **inputs = PLAIT_NEW(&arena, const plait_type *, s.n_plain + s.count);
    if (!floats || !inputs)
        return PLAIT_FAILED;
    inputs[0] = call->inputs[0];
    for (int32_t i = 0; i < s.count; i++) {
        floats[i] = PLAIT_UNKNOWN_TYPE;
        floats[i].dtype = PLAIT_F32;
        plait_copy_shape(&floats[i], call->inputs[s.first + i * TRIPLE]);
        move_channels_of_type(call->node, &floats[i], false);
        inputs[s.n_plain + i] = &floats[i];
    }
    PLAIT_TRY(shape_as(call, s.op, inputs, s.n_plain + s.count));
    move_channels_of_type(call->node, call->outputs[0], true);
    call->outputs[0]->dtype = dtype;
    return PLAIT_OK;
}

/* ---- Expansions */

static plait_value *move_channels(plait_builder b, plait_value *x, bool back) {
    return plait_attr_int(b.origin, "channels_last") ? channels_moved(b, x, back) : x;
}

/* The node's attributes that the standard operator has too. NULL on failure. */
static const plait_attr *standard_attrs(plait_arena *arena, plait_builder b, const char *op) {
    const plait_attr *declared = host->find_op(b.graph, NULL, op)->attrs;
    PLAIT_ARRAY(plait_attr) attrs = {0};
    PLAIT_EACH_ROW (plait_attr, attr, host->node_attrs(b.origin))
        if (plait_attr_find(declared, attr->name) && PLAIT_PUSH(arena, attrs, *attr) != PLAIT_OK)
            return NULL;
    return PLAIT_PUSH(arena, attrs, (plait_attr){0}) == PLAIT_OK ? attrs.at : NULL;
}

/* Before opset 13, Softmax took all the axes from `axis` on as one. */
static plait_value *flat_softmax(plait_builder b, const plait_attr *axis, plait_value *x) {
    return reshaped(b, MAKE(Softmax, PLAIT_BUILD(b, "Flatten", axis, x)), MAKE(Shape, x));
}

static plait_status qlinear_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    signature s = signature_of(node);
    const plait_type *result = plait_output_type(node, 0);
    if (!result->dtype || (result->rank < 0 && plait_attr_int(node, "channels_last")))
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, s.n_plain + s.count);
    const plait_attr *attrs = standard_attrs(&arena, b, s.op);
    if (!inputs || !attrs)
        return PLAIT_FAILED;
    inputs[0] = operand(b, 0);
    for (int32_t i = 0, at = s.first; i < s.count; i++, at += TRIPLE)
        inputs[s.n_plain + i] = MAKE(DequantizeLinear, move_channels(b, operand(b, at), false),
                                     operand(b, at + SCALE), operand(b, at + ZERO_POINT));
    plait_value *y = plait_attr_of(node, "opset") && plait_attr_int(node, "opset") < 13
                         ? flat_softmax(b, attrs, inputs[0])
                         : plait_build(b, s.op, attrs, inputs, s.n_plain + s.count);
    plait_value *zero_point = operand(b, s.result + ZERO_POINT);
    y = MAKE(QuantizeLinear, y, operand(b, s.result + SCALE),
             zero_point ? zero_point : plait_build_scalar(b, result->dtype, 0));
    results[0] = move_channels(b, y, true);
    return host->graph_status(b.graph);
}

#define QLINEAR(op, fewest, most, ...)                                                             \
    CONTRIB_OP("QLinear" op, fewest, most, .shape = qlinear_shape, .expand = qlinear_expand,       \
               __VA_ARGS__)
#define CHANNELS_LAST PLAIT_INT("channels_last", 0)

const plait_op qlinear_ops[] = {
    QLINEAR("Add", 2, 8, .attrs = NULL),
    QLINEAR("AveragePool", 2, 5,
            .attrs = PLAIT_ATTRS(WINDOW_ATTRS, PLAIT_REQUIRED(INTS, "kernel_shape"),
                                 PLAIT_INT("ceil_mode", 0), PLAIT_INT("count_include_pad", 0),
                                 CHANNELS_LAST)),
    QLINEAR("Concat", 5, PLAIT_VARIADIC, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "axis"))),
    QLINEAR("GlobalAveragePool", 2, 5, .attrs = PLAIT_ATTRS(CHANNELS_LAST)),
    QLINEAR("LeakyRelu", 2, 5, .attrs = PLAIT_ATTRS(PLAIT_FLOAT("alpha", 0.01))),
    QLINEAR("Mul", 2, 8, .attrs = NULL),
    QLINEAR("Sigmoid", 2, 5, .attrs = NULL),
    QLINEAR("Softmax", 2, 5,
            .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_REQUIRED(INT, "opset"))),
    QLINEAR("Where", 9, 9, .attrs = NULL),
    {0},
};
