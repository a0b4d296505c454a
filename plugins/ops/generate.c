/* Operators that make a tensor from sizes. Constant is not among them: a reader makes it a value.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"

/* ---- Shape and Size */

static int32_t clamped_axis(const plait_node *node, const char *attr, int32_t rank) {
    int64_t axis = plait_attr_of(node, attr) ? plait_attr_int(node, attr) : rank;
    return axis < 0 ? (int32_t)PLAIT_MAX(axis + rank, 0) : (int32_t)PLAIT_MIN(axis, rank);
}

static plait_status shape_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    out->dtype = PLAIT_I64;
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_ANY_SET));
    PLAIT_TRY(plait_set_rank(out, 1));
    if (in->rank < 0)
        return PLAIT_OK;
    int32_t start = clamped_axis(call->node, "start", in->rank);
    int32_t end = clamped_axis(call->node, "end", in->rank);
    out->dims[0] = out->n_contents = PLAIT_MAX(end - start, 0);
    for (int32_t axis = start; axis < end; axis++)
        out->contents[axis - start] = in->dims[axis];
    return PLAIT_OK;
}

static plait_status shape_run(const plait_run *run) {
    const plait_tensor *in = run->inputs[0];
    int32_t start = clamped_axis(run->node, "start", in->rank);
    for (int64_t i = 0; i < run->outputs[0]->dims[0]; i++)
        plait_store_int(PLAIT_I64, run->outputs[0]->data, i, in->dims[start + i]);
    return PLAIT_OK;
}

static plait_status size_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    out->dtype = PLAIT_I64;
    out->rank = 0;
    if (in->rank >= 0) {
        out->n_contents = 1;
        out->contents[0] = plait_dim_product(call->graph, in, 0, in->rank);
    }
    return plait_need_dtype(call, 0, PLAIT_ANY_SET);
}

static plait_status size_run(const plait_run *run) {
    plait_store_int(PLAIT_I64, run->outputs[0]->data, 0, plait_tensor_count(run->inputs[0]));
    return PLAIT_OK;
}

/* ---- ConstantOfShape */

static const plait_tensor *fill_value(const plait_node *node) {
    static float zero;
    static const plait_tensor default_value = {.dtype = PLAIT_F32, .data = &zero};
    const plait_attr *value = plait_attr_of(node, "value");
    return value ? value->data : &default_value;
}

static plait_status constant_of_shape_shape(const plait_shape *call) {
    const plait_tensor *value = fill_value(call->node);
    plait_type *out = call->outputs[0];
    if (plait_tensor_count(value) != 1)
        return PLAIT_FAIL("value is %s, but must have one element", plait_tensor_text(value).text);
    out->dtype = value->dtype;
    PLAIT_TRY(read_shape(call, 0, out));
    int64_t number = plait_integer_at(value, 0);
    out->n_contents = plait_dim_is_number(number) ? contents_room(out) : -1;
    for (int32_t i = 0; i < out->n_contents; i++)
        out->contents[i] = number;
    return PLAIT_OK;
}

static plait_status constant_of_shape_run(const plait_run *run) {
    fill(run->outputs[0], fill_value(run->node)->data);
    return PLAIT_OK;
}

/* ---- Range */

enum { START, LIMIT, DELTA };

static plait_dim integer_of(const plait_shape *call, int32_t index) {
    const plait_tensor *data = call->data ? call->data[index] : NULL;
    if (!data)
        return call->inputs[index]->n_contents == 1 ? call->inputs[index]->contents[0]
                                                    : PLAIT_DIM_UNKNOWN;
    int64_t number = plait_integer_at(data, 0);
    return plait_dim_is_number(number) ? number : PLAIT_DIM_UNKNOWN;
}

static plait_status integer_range_length(const plait_shape *call, plait_dim *length) {
    plait_graph *graph = call->graph;
    plait_dim delta = integer_of(call, DELTA);
    if (delta == 0)
        return PLAIT_FAIL("delta is 0");
    if (!plait_dim_is_number(delta))
        return PLAIT_OK;
    plait_dim span = delta > 0 ? DIM(SUB, integer_of(call, LIMIT), integer_of(call, START))
                               : DIM(SUB, integer_of(call, START), integer_of(call, LIMIT));
    plait_dim step = delta > 0 ? delta : DIM(SUB, 0, delta);
    *length = DIM(DIV, DIM(ADD, DIM(MAX, span, 0), DIM(SUB, step, 1)), step);
    return PLAIT_OK;
}

static plait_status float_range_length(const plait_shape *call, plait_dim *length) {
    double numbers[3];
    for (int32_t i = START; i <= DELTA; i++) {
        if (!call->data || !call->data[i])
            return PLAIT_OK;
        numbers[i] = plait_number_at(call->data[i], 0);
    }
    double steps = ceil((numbers[LIMIT] - numbers[START]) / numbers[DELTA]);
    if (numbers[DELTA] == 0 || !(steps < 0x1p62))
        return PLAIT_FAIL("the range from %g to %g by %g has no end", numbers[START],
                          numbers[LIMIT], numbers[DELTA]);
    *length = steps > 0 ? (int64_t)steps : 0;
    return PLAIT_OK;
}

static plait_status range_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_share_dtype(call, 0, 3, PLAIT_NUMBER_SET));
    for (int32_t i = START; i <= DELTA; i++)
        PLAIT_TRY(plait_need_scalar(call, i));
    PLAIT_TRY(plait_set_rank(out, 1));
    return plait_is_float(out->dtype) ? float_range_length(call, &out->dims[0])
                                      : integer_range_length(call, &out->dims[0]);
}

static plait_status range_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0];
    plait_wide start, delta;
    plait_wide_read(&start, run->inputs[START], 0, 1);
    plait_wide_read(&delta, run->inputs[DELTA], 0, 1);
    for (int64_t i = 0; i < out->dims[0]; i++)
        if (plait_is_float(out->dtype))
            plait_store_double(out->dtype, out->data, i, start.f + (double)i * delta.f);
        else
            plait_store_int(out->dtype, out->data, i, (int64_t)(start.u + i * delta.u));
    return PLAIT_OK;
}

/* ---- EyeLike */

static plait_status eye_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_rank(call, 0, 2, 2));
    PLAIT_TRY(keep_shape(call, PLAIT_COMPUTABLE_SET));
    learn_rank(call->outputs[0], 2);
    if (plait_attr_of(call->node, "dtype"))
        return need_dtype_attr(call->node, "dtype", PLAIT_COMPUTABLE_SET, &call->outputs[0]->dtype);
    return PLAIT_OK;
}

static plait_status eye_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0];
    int64_t diagonal = plait_attr_int(run->node, "k");
    fill(out, &(uint64_t){0});
    for (int64_t row = 0; row < out->dims[0]; row++)
        if (diagonal >= -row && diagonal < out->dims[1] - row)
            plait_store_int(out->dtype, out->data, row * out->dims[1] + row + diagonal, 1);
    return PLAIT_OK;
}

/* ---- OneHot */

enum { INDICES, DEPTH, VALUES };

static plait_status one_hot_shape(const plait_shape *call) {
    const plait_type *indices = call->inputs[INDICES];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(plait_need_dtype(call, INDICES, PLAIT_NUMBER_SET));
    PLAIT_TRY(plait_need_dtype(call, DEPTH, PLAIT_NUMBER_SET));
    PLAIT_TRY(plait_need_scalar(call, DEPTH));
    PLAIT_TRY(plait_share_dtype(call, VALUES, VALUES + 1, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_rank(call, VALUES, 1, 1));
    if (plait_dim_differs(dim_of(call->inputs[VALUES], 0), 2))
        return PLAIT_FAIL("values is %s, but must have two elements",
                          plait_type_text(call->inputs[VALUES]).text);
    plait_dim depth = integer_of(call, DEPTH);
    if (plait_dim_is_number(depth) && depth < 0)
        return PLAIT_FAIL("depth is the negative number %" PRId64, depth);
    if (indices->rank < 0)
        return PLAIT_OK;
    int32_t added;
    PLAIT_TRY(plait_set_rank(out, indices->rank + 1));
    PLAIT_TRY(plait_check_axis(plait_attr_int(call->node, "axis"), out->rank, &added));
    for (int32_t axis = 0; axis < out->rank; axis++)
        out->dims[axis] = axis == added ? depth : indices->dims[axis - (axis > added)];
    return PLAIT_OK;
}

static plait_status one_hot_run(const plait_run *run) {
    const plait_tensor *indices = run->inputs[INDICES];
    const plait_tensor *out = run->outputs[0];
    int32_t axis = plait_axis(plait_attr_int(run->node, "axis"), out->rank);
    int64_t depth = out->dims[axis];
    int64_t inner = plait_tensor_span(out, axis + 1, out->rank);
    fill(out, run->inputs[VALUES]->data);
    for (int64_t i = 0; i < plait_tensor_count(indices); i++) {
        int64_t index = plait_integer_at(indices, i);
        if (index < (plait_is_unsigned(indices->dtype) ? 0 : -depth) || index >= depth)
            continue;
        int64_t line = i / inner * depth + (index < 0 ? index + depth : index);
        memcpy(plait_element(out, line * inner + i % inner), plait_element(run->inputs[VALUES], 1),
               plait_dtype_bytes(out->dtype));
    }
    return PLAIT_OK;
}

static plait_status one_hot_gradient(plait_node *node, plait_value *const *output_grads,
                                     const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *dy = output_grads[0], *zero = number_like(b, dy, 0), *flat = INTS(-1);
    plait_value *is_on =
        PLAIT_BUILD(b, "OneHot", host->node_attrs(node), host->node_input(node, INDICES),
                    host->node_input(node, DEPTH), plait_cast_to(b, INTS(0, 1), PLAIT_BOOL));
    plait_value *off = MAKE(Reshape, MAKE(ReduceSum, MAKE(Where, is_on, zero, dy)), flat);
    plait_value *on = MAKE(Reshape, MAKE(ReduceSum, MAKE(Where, is_on, dy, zero)), flat);
    input_grads[VALUES] = JOIN(off, on);
    return PLAIT_OK;
}

const plait_op generate_ops[] = {
    PLAIT_OP("Shape", 1, 1, .flags = PLAIT_OP_SHAPE_ONLY,
             .attrs = PLAIT_ATTRS(PLAIT_INT("start", 0), PLAIT_OMITTABLE(INT, "end")),
             .shape = shape_shape, .run = shape_run),
    PLAIT_OP("Size", 1, 1, .flags = PLAIT_OP_SHAPE_ONLY, .shape = size_shape, .run = size_run),
    PLAIT_OP("ConstantOfShape", 1, 1, .size_inputs = 1,
             .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(TENSOR, "value")),
             .shape = constant_of_shape_shape, .run = constant_of_shape_run),
    PLAIT_OP("Range", 3, 3, .size_inputs = 1 << START | 1 << LIMIT | 1 << DELTA,
             .attrs = PLAIT_ATTRS(PLAIT_INT("stash_type", 1)), .shape = range_shape,
             .reverse = reverse_dtypes, .run = range_run),
    PLAIT_OP("EyeLike", 1, 1, .flags = PLAIT_OP_SHAPE_ONLY,
             .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INT, "dtype"), PLAIT_INT("k", 0)),
             .shape = eye_shape, .reverse = reverse_shape, .run = eye_run),
    PLAIT_OP("OneHot", 3, 3, .size_inputs = 1 << DEPTH, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1)),
             .shape = one_hot_shape, .run = one_hot_run, .gradient = one_hot_gradient),
    {0},
};
