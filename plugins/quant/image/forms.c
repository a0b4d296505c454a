#include "plugins/quant/image/forms.h"

enum { X, SCALE, ZERO_POINT };

/* Products and quotients of two such numbers are still ordinary floats. */
#define LEAST_SCALE 0x1p-60
#define MOST_SCALE 0x1p60
/* Past this, two terms that cancel could leave a rounding error of a good part of a level. */
#define MOST_SUMMED_SCALES 0x1p10

bool read_grid(const plait_node *node, plait_grid *grid) {
    bool quantises = plait_is_op(node, "QuantizeLinear");
    if (!quantises && !plait_is_op(node, "DequantizeLinear"))
        return false;
    plait_dtype from = plait_input_type(node, X)->dtype, to = plait_output_type(node, 0)->dtype;
    int64_t precision = plait_attr_int(node, "precision");
    const plait_value *zero_point = host->node_input(node, ZERO_POINT);
    double scale, zero = 0;
    if (!plait_is_byte(quantises ? to : from) || (quantises ? from : to) != PLAIT_F32 ||
        plait_input_type(node, SCALE)->dtype != PLAIT_F32 ||
        (precision && precision != PLAIT_F32) ||
        !plait_constant_scalar(host->node_input(node, SCALE), &scale) ||
        (zero_point && !plait_constant_scalar(zero_point, &zero)))
        return false;
    *grid = (plait_grid){(float)scale, (int32_t)zero};
    return scale >= LEAST_SCALE && scale <= MOST_SCALE;
}

plait_node *dequantiser_of(const plait_value *value, plait_grid *grid) {
    plait_node *node = plait_made_by(value, "DequantizeLinear");
    return node && read_grid(node, grid) && !plait_is_constant(host->node_input(node, X)) ? node
                                                                                          : NULL;
}

bool is_image(const plait_type *type) {
    return (type->rank == 3 || type->rank == 4) && plait_dim_is_number(type->dims[1]);
}

/* ---- Pieces */

/* The value's producer, if that is the named operator and has no other reader than the form. */
static plait_node *take(form_nodes *nodes, const plait_value *value, const char *op) {
    plait_node *node = plait_made_by(value, op);
    if (!node || (nodes->count > 0 && !plait_only_user(value)))
        return NULL;
    nodes->at[nodes->count++] = node;
    return node;
}

static bool read_bound(const plait_node *clip, int32_t index, double *bound) {
    const plait_value *given = host->node_input(clip, index);
    return !given || (plait_constant_scalar(given, bound) && !isnan(*bound));
}

static float bounded_quotient(double number, plait_grid grid, plait_levels levels) {
    float quotient = fmaxf((float)number / grid.scale, (float)(levels.least - grid.zero_point));
    return fminf(quotient, (float)(levels.most - grid.zero_point));
}

/* Reads a QuantizeLinear and the clamp before it, and gives what they read; or NULL. */
static const plait_value *read_rounding(const plait_value *result, form_nodes *nodes,
                                        float *divisor, rounding *to) {
    plait_grid grid;
    plait_node *node = take(nodes, result, "QuantizeLinear");
    if (!node || !read_grid(node, &grid))
        return NULL;
    const plait_value *value = host->node_input(node, X);
    double low = -INFINITY, high = INFINITY;
    if ((node = take(nodes, value, "Relu")))
        low = 0;
    else if ((node = take(nodes, value, "Clip")) &&
             !(read_bound(node, 1, &low) && read_bound(node, 2, &high)))
        return NULL;
    plait_levels levels = plait_levels_of(host->value_type(result)->dtype);
    *divisor = grid.scale;
    *to = (rounding){bounded_quotient(low, grid, levels), bounded_quotient(high, grid, levels),
                     grid.zero_point};
    return node ? host->node_input(node, X) : value;
}

/* ---- Scaling */

static const plait_tensor *channel_constant(const plait_value *value, const plait_type *image) {
    const plait_type *type = host->value_type(value);
    if (!plait_is_constant(value) || type->rank > image->rank)
        return NULL;
    for (int32_t axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] != 1 && axis + image->rank - type->rank != 1)
            return NULL;
    const plait_tensor *constant = host->value_constant(value);
    for (int64_t i = 0; constant && i < plait_tensor_count(constant); i++)
        if (!(fabs(plait_load_double(constant->dtype, constant->data, i)) <= MOST_SCALE))
            return NULL;
    return constant;
}

/* Steps back over the operator, if it is there and has such a constant. */
static const plait_tensor *peel(form_nodes *nodes, const plait_value **value, const char *op) {
    const plait_node *node = plait_made_by(*value, op);
    for (int32_t side = 0; node && side < 2; side++) {
        const plait_value *rest = host->node_input(node, 1 - side);
        const plait_tensor *constant =
            channel_constant(host->node_input(node, side), host->value_type(rest));
        if (constant && plait_same_shape(host->value_type(rest), host->value_type(*value)) &&
            take(nodes, *value, op)) {
            *value = rest;
            return constant;
        }
    }
    return NULL;
}

bool read_scaling(const plait_value *result, form_nodes *nodes, scaling_form *form) {
    const plait_value *value = read_rounding(result, nodes, &form->divisor, &form->to);
    form->offset = peel(nodes, &value, "Add");
    form->scale = peel(nodes, &value, "Mul");
    const plait_node *cast = take(nodes, value, "Cast");
    if (!cast)
        return false;
    value = host->node_input(cast, X);
    form->bias = peel(nodes, &value, "Add");
    form->convolution = take(nodes, value, "ConvInteger");
    return is_byte_convolution(form->convolution);
}

/* ---- Steps */

static bool read_table(const plait_value *result, form_nodes *nodes, byte_step *step) {
    const plait_node *gather = take(nodes, result, "Gather");
    const plait_node *cast = gather ? take(nodes, host->node_input(gather, 1), "Cast") : NULL;
    if (!cast || !plait_is_byte(plait_input_type(cast, X)->dtype))
        return false;
    const plait_type *table = plait_input_type(gather, 0);
    if (!plait_is_constant(host->node_input(gather, 0)) || !plait_is_byte(table->dtype) ||
        table->rank != 1 || table->dims[0] != TABLE_SIZE)
        return false;
    const plait_tensor *entries = host->value_constant(host->node_input(gather, 0));
    *step = (byte_step){.x = host->node_input(cast, X), .table = entries ? entries->data : NULL};
    return entries;
}

static bool read_blend(const plait_value *result, const plait_value *preferred, form_nodes *nodes,
                       byte_step *step) {
    float divisor;
    *step = (byte_step){0};
    blending *how = &step->blend;
    const plait_value *value = read_rounding(result, nodes, &divisor, &how->to);
    if (!value)
        return false;
    const plait_node *node = take(nodes, value, "Add");
    if (!node && !(node = take(nodes, value, "Sub")) && !(node = take(nodes, value, "Mul")))
        return false;
    plait_value *bytes[2];
    plait_grid grids[2];
    bool is_whole[2];
    for (int32_t i = 0; i < 2; i++) {
        const plait_node *source = take(nodes, host->node_input(node, i), "DequantizeLinear");
        if (!source || !read_grid(source, &grids[i]))
            return false;
        bytes[i] = host->node_input(source, X);
        is_whole[i] = plait_same_shape(host->value_type(bytes[i]), host->value_type(result));
    }
    int32_t first = !is_whole[0] || (is_whole[1] && bytes[1] == preferred);
    bool multiplies = plait_is_op(node, "Mul");
    for (int32_t side = 0; side < 2; side++) {
        int32_t i = side ^ first;
        how->flip[side] = flip_of(host->value_type(bytes[i])->dtype);
        how->zero_point[side] = grids[i].zero_point + how->flip[side];
        float sign = i == 1 && plait_is_op(node, "Sub") ? -1 : 1;
        how->of[side] = multiplies ? 0 : sign * grids[i].scale / divisor;
    }
    how->of_both = multiplies ? grids[0].scale * grids[1].scale / divisor : 0;
    step->x = bytes[first];
    step->other = bytes[1 - first];
    return is_whole[first] && how->of_both <= MOST_SCALE &&
           fabsf(how->of[0]) + fabsf(how->of[1]) <= MOST_SUMMED_SCALES;
}

bool read_step(const plait_value *result, const plait_value *preferred, form_nodes *nodes,
               byte_step *step) {
    return plait_made_by(result, "Gather") ? read_table(result, nodes, step)
                                           : read_blend(result, preferred, nodes, step);
}

/* ---- Layers */

bool read_mean(const plait_value *result, form_nodes *nodes, plait_grid *grid) {
    const plait_node *mean = take(nodes, result, "ReduceMean");
    if (!mean && !(mean = take(nodes, result, "GlobalAveragePool")))
        return false;
    const plait_type *image = plait_input_type(mean, X);
    plait_reduction how = {.size = sizeof how};
    return is_image(image) && host->node_op(mean)->reduction(mean, &how) == PLAIT_OK &&
           how.axes == (1U << image->rank) - 4 && dequantiser_of(host->node_input(mean, X), grid) &&
           take(nodes, host->node_input(mean, X), "DequantizeLinear");
}

bool is_byte_convolution(const plait_node *node) {
    enum { W = 1, W_ZERO_POINT = 3 };
    if (!plait_is_op(node, "ConvInteger"))
        return false;
    const plait_type *weight = plait_input_type(node, W);
    const plait_value *zero_point = host->node_input(node, W_ZERO_POINT);
    return plait_is_constant(host->node_input(node, W)) && is_image(weight) &&
           plait_dim_product(NULL, weight, 0, weight->rank) > 0 &&
           plait_is_byte(plait_input_type(node, X)->dtype) &&
           (!zero_point || plait_is_constant(zero_point));
}

bool is_byte_pool(const plait_node *node) {
    return plait_is_op(node, "MaxPool") && host->node_output_count(node) == 1 &&
           plait_is_byte(plait_input_type(node, X)->dtype) && is_image(plait_input_type(node, X));
}
