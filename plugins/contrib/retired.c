/* Experiments that the standard withdrew in opset 10. Files from before then still hold them. */
#include "plugins/contrib/pieces.h"

static plait_value *attr_like(plait_builder b, const plait_value *like, const char *name) {
    return number_like(b, like, plait_attr_float(b.origin, name));
}

/* ---- Affine, ScaledTanh and ParametricSoftplus */

static plait_status scaled_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *x = widened(b, operand(b, 0));
    plait_value *alpha = attr_like(b, x, "alpha"), *beta = attr_like(b, x, "beta");
    if (plait_is_op(node, "Affine"))
        return give(b, results, 0, MAKE(Add, MAKE(Mul, x, alpha), beta));
    const char *curve = plait_is_op(node, "ScaledTanh") ? "Tanh" : "Softplus";
    return give(b, results, 0, MAKE(Mul, PLAIT_BUILD(b, curve, NULL, MAKE(Mul, x, beta)), alpha));
}

/* ---- ImageScaler */

static plait_status scaler_shape(const plait_shape *call) {
    const plait_attr *bias = plait_attr_of(call->node, "bias");
    PLAIT_TRY(plait_need_rank(call, 0, 4, 4));
    if (bias && plait_dim_differs(dim_of(call->inputs[0], 1), bias->count))
        return PLAIT_FAIL("bias must have one number for each channel of %s",
                          plait_type_text(call->inputs[0]).text);
    return keep_shape(call, PLAIT_FLOAT_SET);
}

static plait_status scaler_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    const plait_attr *bias = plait_attr_of(node, "bias");
    plait_value *x = widened(b, operand(b, 0));
    x = MAKE(Mul, x, attr_like(b, x, "scale"));
    if (!bias)
        return give(b, results, 0, x);
    plait_tensor shifts =
        plait_tensor_make(PLAIT_F32, 3, (int64_t[]){bias->count, 1, 1}, (void *)bias->data);
    plait_value *shift = host->graph_add_constant(b.graph, NULL, &shifts, PLAIT_DATA_COPY);
    return give(b, results, 0, MAKE(Add, x, plait_cast_to(b, shift, dtype_of(x))));
}

/* ---- Crop. The border is left, top, right and bottom. A scale, the height and width that are
 * kept, takes the place of the last two. */

static bool lists_sizes(plait_ints list, int32_t count) {
    for (int32_t i = 0; i < list.count; i++)
        if (list.at[i] < 0 || list.at[i] > INT32_MAX)
            return false;
    return list.count == count;
}

static plait_status crop_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_ints border = plait_attr_ints(call->node, "border");
    plait_ints kept = plait_attr_ints(call->node, "scale");
    if (!lists_sizes(border, 4) || (kept.count && !lists_sizes(kept, 2)))
        return PLAIT_FAIL("border must be four sizes, and scale two");
    PLAIT_TRY(plait_need_rank(call, 0, 4, 4));
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    learn_rank(call->outputs[0], 4);
    for (int32_t i = 0; i < 2; i++) {
        plait_dim *size = &call->outputs[0]->dims[2 + i];
        int64_t needed = border.at[1 - i] + (kept.count ? kept.at[i] : border.at[3 - i]);
        if (plait_dim_is_number(*size) && *size < needed)
            return PLAIT_FAIL("%s is too small for this crop",
                              plait_type_text(call->inputs[0]).text);
        *size = kept.count ? kept.at[i] : DIM(SUB, *size, needed);
    }
    return PLAIT_OK;
}

static plait_status crop_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    const int64_t *border = plait_attr_ints(node, "border").at;
    plait_ints kept = plait_attr_ints(node, "scale");
    plait_value *x = operand(b, 0), *starts = INTS(border[1], border[0]);
    if (!kept.count)
        return give(
            b, results, 0,
            MAKE(Pad, x, MAKE(Neg, JOIN(starts, INTS(border[3], border[2]))), NULL, INTS(2, 3)));
    /* Unlike a Slice, a Gather refuses an image that is too small. */
    for (int32_t i = 0; i < 2; i++) {
        plait_value *first = plait_build_scalar(b, PLAIT_I64, (double)border[1 - i]);
        plait_value *end = MAKE(Add, first, number_like(b, first, (double)kept.at[i]));
        x = PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", 2 + i)), x,
                        MAKE(Range, first, end, number_like(b, first, 1)));
    }
    return give(b, results, 0, x);
}

/* ---- DynamicSlice */

static plait_status slice_shape(const plait_shape *call) {
    return shape_as(call, "Slice", call->inputs, call->n_inputs);
}

static plait_status slice_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    results[0] = MAKE(Slice, operand(b, 0), operand(b, 1), operand(b, 2), operand(b, 3));
    return host->graph_status(b.graph);
}

/* ---- ConstantFill. Its shape is an attribute, or else the input's shape or contents. */

static plait_status fill_shape(const plait_shape *call) {
    if (plait_shape_input(call, 0) && plait_attr_of(call->node, "shape"))
        return PLAIT_FAIL("it has both an input and the attribute shape");
    return need_dtype_attr(call->node, "dtype", PLAIT_COMPUTABLE_SET, &call->outputs[0]->dtype);
}

static plait_value *listed(plait_builder b, const char *name) {
    plait_ints list = plait_attr_ints(b.origin, name);
    return plait_build_ints(b, list.at, list.count);
}

static plait_status fill_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *input = operand(b, 0);
    plait_value *shape = !input                                   ? listed(b, "shape")
                         : plait_attr_int(node, "input_as_shape") ? as_vector(b, input)
                                                                  : MAKE(Shape, input);
    results[0] = MAKE(Expand, attr_like(b, host->node_output(node, 0), "value"),
                      JOIN(shape, listed(b, "extra_shape")));
    return host->graph_status(b.graph);
}

#define SCALED(name, ...)                                                                          \
    PLAIT_OP(name, 1, 1, .attrs = PLAIT_ATTRS(__VA_ARGS__), .shape = float_pointwise_shape,        \
             .reverse = reverse_type, .expand = scaled_expand)

const plait_op retired_ops[] = {
    SCALED("Affine", PLAIT_FLOAT("alpha", 1), PLAIT_FLOAT("beta", 0)),
    SCALED("ScaledTanh", PLAIT_REQUIRED(FLOAT, "alpha"), PLAIT_REQUIRED(FLOAT, "beta")),
    SCALED("ParametricSoftplus", PLAIT_REQUIRED(FLOAT, "alpha"), PLAIT_REQUIRED(FLOAT, "beta")),
    PLAIT_OP("ImageScaler", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_FLOAT("scale", 1), PLAIT_OMITTABLE(FLOATS, "bias")),
             .shape = scaler_shape, .reverse = reverse_type, .expand = scaler_expand),
    PLAIT_OP("Crop", 1, 1,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INTS, "border"), PLAIT_OMITTABLE(INTS, "scale")),
             .shape = crop_shape, .reverse = reverse_dtype, .expand = crop_expand),
    PLAIT_OP("DynamicSlice", 3, 4, .size_inputs = ~1U, .shape = slice_shape,
             .reverse = reverse_dtype, .expand = slice_expand),
    PLAIT_OP("ConstantFill", 0, 1,
             .attrs = PLAIT_ATTRS(PLAIT_INT("dtype", PLAIT_F32), PLAIT_FLOAT("value", 0),
                                  PLAIT_INT("input_as_shape", 0), PLAIT_OMITTABLE(INTS, "shape"),
                                  PLAIT_OMITTABLE(INTS, "extra_shape")),
             .shape = fill_shape, .expand = fill_expand),
    {0},
};
