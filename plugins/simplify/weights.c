/* Rules that move work into a convolution's or a product's weights and attributes. Scales and
 * shifts move only in float32, since in a half type that would take away a rounding. */
#include <math.h>

#include "plugins/simplify/rules.h"

/* ---- Layers */

/* A node with constant weights, each of which feeds one channel of its output. The weights are an
 * array [groups][rows][columns][run], and the channel is group * columns + column. */
typedef struct layer {
    plait_node *node;
    int32_t rank, channel_axis; /* of the output */
    int64_t channels;
    int64_t groups, rows, columns;
} layer;

static bool is_f32_constant(const plait_value *value) {
    return plait_is_constant(value) && host->value_type(value)->dtype == PLAIT_F32;
}

/* Whether the constant has one number for each channel or one for all, when it is broadcast to a
 * tensor of this rank. */
static bool is_channel_wise(const plait_value *value, const layer *l) {
    if (!is_f32_constant(value) || host->value_type(value)->rank > l->rank)
        return false;
    const plait_type *type = host->value_type(value);
    for (int32_t axis = 0; axis < type->rank; axis++) {
        bool is_channel = axis + l->rank - type->rank == l->channel_axis;
        if (type->dims[axis] != 1 && !(is_channel && type->dims[axis] == l->channels))
            return false;
    }
    return true;
}

/* The layer that computes the value, if nothing else reads that. */
static bool find_layer(const plait_value *value, layer *l) {
    plait_node *node = plait_only_user(value) ? producer_of(value) : NULL;
    if (!node || !is_f32_constant(host->node_input(node, 1)))
        return false;
    const plait_type *weight = plait_input_type(node, 1);
    const plait_value *bias = host->node_input(node, 2);
    bool is_gemm = plait_is_op(node, "Gemm");
    *l = (layer){node, host->value_type(value)->rank, .channel_axis = 1, .groups = 1, .rows = 1};
    if (weight->rank < 2 || l->rank < 2 || element_count(weight) == 0)
        return false;
    if (plait_is_op(node, "Conv") || (is_gemm && plait_attr_int(node, "transB"))) {
        l->columns = weight->dims[0];
    } else if (plait_is_op(node, "ConvTranspose")) {
        l->groups = plait_attr_int(node, "group");
        l->rows = weight->dims[0] / l->groups;
        l->columns = weight->dims[1];
    } else if (is_gemm || (plait_is_op(node, "MatMul") && weight->rank == 2)) {
        l->channel_axis = l->rank - 1;
        l->rows = weight->dims[0];
        l->columns = weight->dims[1];
    } else {
        return false;
    }
    l->channels = l->groups * l->columns;
    if (is_gemm)
        return plait_attr_float(node, "beta") == 1 && (!bias || is_channel_wise(bias, l));
    return !bias || is_f32_constant(bias);
}

/* ---- y * scale + shift, for each channel */

typedef struct affine {
    int64_t channels;
    double *scale, *shift; /* NULL for none */
} affine;

/* A constant with `count` numbers, or one for all. NULL on failure. */
static double *read_channels(plait_arena *arena, const plait_value *value, int64_t count) {
    const plait_tensor *tensor = host->value_constant(value);
    double *numbers = tensor ? PLAIT_NEW(arena, double, count) : NULL;
    for (int64_t i = 0; numbers && i < count; i++)
        numbers[i] = ((const float *)tensor->data)[plait_tensor_count(tensor) > 1 ? i : 0];
    return numbers;
}

static bool all_finite(const double *numbers, int64_t count) {
    for (int64_t i = 0; numbers && i < count; i++)
        if (!isfinite((float)numbers[i]))
            return false;
    return true;
}

/* A large shift mostly cancels against a large product, as for a batch norm's channel with a mean
 * far from 0 and no variance. Folded, it would leave only that product's rounding error. */
static bool all_modest(const double *shifts, int64_t count) {
    enum { LARGEST_SHIFT = 512 };
    for (int64_t i = 0; shifts && i < count; i++)
        if (!(fabs(shifts[i]) <= LARGEST_SHIFT))
            return false;
    return true;
}

/* A float32 constant with `trailing` axes of size 1 after its first. */
static plait_value *build_channels(simplifier *s, const double *numbers, int64_t count,
                                   int32_t trailing) {
    int64_t dims[PLAIT_MAX_RANK] = {count};
    for (int32_t axis = 1; axis <= trailing; axis++)
        dims[axis] = 1;
    float *floats = PLAIT_NEW(s->arena, float, count);
    if (!floats)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)numbers[i];
    plait_tensor tensor = plait_tensor_make(PLAIT_F32, trailing + 1, dims, floats);
    return host->graph_add_constant(s->graph, NULL, &tensor, PLAIT_DATA_COPY);
}

/* False if a weight overflows, or vanishes and so would turn an infinite input into a NaN; or if
 * the scale is so small that the weights would lose their digits. */
static bool scale_run(float *to, const float *from, int64_t count, float scale) {
    int spoilt = fpclassify(scale) == FP_SUBNORMAL;
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i] * scale;
        spoilt |= (fabsf(to[i]) == INFINITY) | ((to[i] == 0) & (from[i] != 0) & (scale != 0));
    }
    return !spoilt;
}

/* The result's data comes from host->allocate, and is the caller's only on success. */
static plait_status scale_weights(const layer *l, const double *scale, plait_tensor *scaled) {
    const plait_tensor *weight = host->value_constant(host->node_input(l->node, 1));
    float *to = weight ? host->allocate(plait_tensor_bytes(weight)) : NULL;
    if (!to)
        return PLAIT_FAILED;
    *scaled = plait_tensor_make(PLAIT_F32, weight->rank, weight->dims, to);
    const float *from = weight->data;
    int64_t run = plait_tensor_count(weight) / (l->rows * l->channels);
    bool sound = true;
    for (int64_t row = 0; row < l->groups * l->rows; row++) {
        const double *of_group = scale + row / l->rows * l->columns;
        for (int64_t column = 0; column < l->columns; column++, from += run, to += run)
            sound &= scale_run(to, from, run, (float)of_group[column]);
    }
    if (!sound)
        host->free(scaled->data);
    return sound ? PLAIT_OK : PLAIT_DECLINED;
}

/* Gives `change` the shift that takes the place of the layer's bias too. */
static plait_status absorb_bias(simplifier *s, const layer *l, affine *change) {
    const plait_value *old = host->node_input(l->node, 2);
    if (!old)
        return PLAIT_OK;
    double *bias = read_channels(s->arena, old, l->channels);
    if (!bias)
        return PLAIT_FAILED;
    for (int64_t c = 0; c < l->channels; c++) {
        bias[c] *= change->scale ? change->scale[c] : 1;
        bias[c] += change->shift ? change->shift[c] : -0.0;
    }
    change->shift = bias;
    return PLAIT_OK;
}

static plait_value *rebuild_layer(const layer *l, plait_value *weight, plait_value *bias) {
    bool is_matmul = plait_is_op(l->node, "MatMul");
    const char *op = is_matmul && bias ? "Gemm" : host->node_op(l->node)->name;
    return plait_build(plait_builder_at(l->node), op, host->node_attrs(l->node),
                       (plait_value *[]){host->node_input(l->node, 0), weight, bias}, bias ? 3 : 2);
}

/* Puts the layer, with the change worked in, in the place of `node`, which made that change.
 * Weights that others share are not scaled, since that would hold them twice. */
static plait_status change_layer(simplifier *s, plait_node *node, const layer *l, affine change) {
    plait_value *weight = host->node_input(l->node, 1);
    if ((change.scale && !plait_only_user(weight)) ||
        (change.shift && plait_is_op(l->node, "MatMul") && plait_input_type(l->node, 0)->rank != 2))
        return PLAIT_DECLINED;
    PLAIT_TRY(absorb_bias(s, l, &change));
    if (!all_finite(change.scale, l->channels) || !all_modest(change.shift, l->channels))
        return PLAIT_DECLINED;
    plait_tensor scaled = {0};
    if (change.scale)
        PLAIT_TRY(scale_weights(l, change.scale, &scaled));
    if (!may_rewrite(s, node)) {
        host->free(scaled.data);
        return PLAIT_DECLINED;
    }
    if (change.scale)
        weight = host->graph_add_constant(s->graph, NULL, &scaled, PLAIT_DATA_ADOPT);
    plait_value *bias = change.shift ? build_channels(s, change.shift, l->channels, 0) : NULL;
    if (change.shift && !bias)
        return PLAIT_FAILED;
    PLAIT_TRY(finish(s, node, &(plait_value *){rebuild_layer(l, weight, bias)}));
    host->value_discard(host->node_input(l->node, 1));
    return PLAIT_OK;
}

/* Finds a layer on one side of the node, the first unless they commute, and reads the other. */
static plait_status find_operands(simplifier *s, const plait_node *node, layer *l,
                                  double **numbers) {
    for (int32_t side = 0; side < (plait_is_op(node, "Sub") ? 1 : 2); side++) {
        const plait_value *other = host->node_input(node, 1 - side);
        if (!is_f32_constant(other) || !find_layer(host->node_input(node, side), l) ||
            !is_channel_wise(other, l))
            continue;
        *numbers = read_channels(s->arena, other, l->channels);
        return *numbers ? PLAIT_OK : PLAIT_FAILED;
    }
    return PLAIT_DECLINED;
}

/* The shifts that alone read the node's result, or NULL. */
static const double *shifts_after(simplifier *s, const plait_node *node, const layer *l) {
    const plait_value *result = host->node_output(node, 0);
    const plait_node *user = plait_only_user(result);
    if (!user || !plait_is_op(user, "Add"))
        return NULL;
    const plait_value *other = host->node_input(user, host->node_input(user, 0) == result);
    return is_channel_wise(other, l) ? read_channels(s->arena, other, l->channels) : NULL;
}

/* A finite scale for each channel of a layer. A negative one would turn a zero's sign, so it needs
 * a shift after it that leaves no zero, as in a batch norm that is spelt out. */
plait_status scale_into_weights(simplifier *s, plait_node *node) {
    layer l;
    double *scale;
    PLAIT_TRY(find_operands(s, node, &l, &scale));
    const double *shift = shifts_after(s, node, &l);
    for (int64_t c = 0; c < l.channels; c++)
        if (scale[c] == 0 || (scale[c] < 0 && !(shift && shift[c] != 0)))
            return PLAIT_DECLINED;
    return change_layer(s, node, &l, (affine){l.channels, .scale = scale});
}

/* A modest shift for each channel of a layer that takes a bias. */
plait_status shift_into_bias(simplifier *s, plait_node *node) {
    layer l;
    double *shift;
    PLAIT_TRY(find_operands(s, node, &l, &shift));
    for (int64_t c = 0; plait_is_op(node, "Sub") && c < l.channels; c++)
        shift[c] = -shift[c];
    return change_layer(s, node, &l, (affine){l.channels, .shift = shift});
}

/* ---- Batch normalisation */

static plait_status read_batch_norm(simplifier *s, const plait_node *node, affine *norm) {
    enum { SCALE = 1, BIAS, MEAN, VARIANCE, END };
    if (plait_attr_int(node, "training_mode") || host->node_output_count(node) != 1 ||
        plait_input_type(node, 0)->dtype != PLAIT_F32)
        return PLAIT_DECLINED;
    for (int32_t i = SCALE; i < END; i++)
        if (!is_f32_constant(host->node_input(node, i)))
            return PLAIT_DECLINED;
    int64_t channels = element_count(plait_input_type(node, SCALE));
    double *inputs[END];
    for (int32_t i = SCALE; i < END; i++) {
        inputs[i] = read_channels(s->arena, host->node_input(node, i), channels);
        if (!inputs[i])
            return PLAIT_FAILED;
    }
    *norm = (affine){channels, inputs[SCALE], inputs[BIAS]};
    for (int64_t c = 0; c < channels; c++) {
        norm->scale[c] /= sqrt(inputs[VARIANCE][c] + plait_attr_float(node, "epsilon"));
        norm->shift[c] -= inputs[MEAN][c] * norm->scale[c];
    }
    bool folds = all_finite(norm->scale, channels) && all_modest(norm->shift, channels);
    return folds ? PLAIT_OK : PLAIT_DECLINED;
}

/* With constant statistics, it is a finite scale and a modest shift for each channel of a layer. */
plait_status batch_norm_into_weights(simplifier *s, plait_node *node) {
    layer l;
    affine norm;
    if (!find_layer(host->node_input(node, 0), &l) || l.channel_axis != 1)
        return PLAIT_DECLINED;
    PLAIT_TRY(read_batch_norm(s, node, &norm));
    return change_layer(s, node, &l, norm);
}

/* Where there is no layer to take them, the scale and the shift are two nodes that can be fused. */
plait_status batch_norm_as_affine(simplifier *s, plait_node *node) {
    const plait_type *input = plait_input_type(node, 0);
    affine norm;
    PLAIT_TRY(read_batch_norm(s, node, &norm));
    if (input->rank < 2 || input->dims[1] != norm.channels || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_value *scale = build_channels(s, norm.scale, norm.channels, input->rank - 2);
    plait_value *shift = build_channels(s, norm.shift, norm.channels, input->rank - 2);
    if (!scale || !shift)
        return PLAIT_FAILED;
    plait_builder b = plait_builder_at(node);
    plait_value *scaled = PLAIT_BUILD(b, "Mul", NULL, host->node_input(node, 0), scale);
    return finish(s, node, &(plait_value *){PLAIT_BUILD(b, "Add", NULL, scaled, shift)});
}
