/* Between floats and their quantised forms: QuantizeLinear, DequantizeLinear and
 * DynamicQuantizeLinear. */
#include "plugins/ops/shared/lines.h"
#include "sdk/op/levels.h"
#include "sdk/op/rules.h"

enum { X, SCALE, ZERO_POINT };
enum {
    REAL_SET = PLAIT_FLOAT_SET & ~PLAIT_ONLY(PLAIT_F64),
    SCALE_SET = REAL_SET | PLAIT_ONLY(PLAIT_F8E8M0),
    LEVEL_SET = PLAIT_ONLY(PLAIT_I8) | PLAIT_ONLY(PLAIT_U8) | PLAIT_ONLY(PLAIT_I16) |
                PLAIT_ONLY(PLAIT_U16) | (PLAIT_NARROW_SET & ~PLAIT_ONLY(PLAIT_F8E8M0))
};

/* ---- Shapes */

static plait_status check_blocks(const plait_shape *call, int32_t index, int32_t axis) {
    plait_graph *graph = call->graph;
    int64_t block = plait_attr_int(call->node, "block_size");
    plait_type blocks = *call->inputs[X];
    plait_dim size = blocks.dims[axis];
    blocks.dims[axis] =
        plait_dim_is_number(size) ? DIM(DIV, size - 1, block) + 1 : PLAIT_DIM_UNKNOWN;
    if (plait_shapes_differ(call->inputs[index], &blocks))
        return plait_conflict(call, X, index, "do not agree on the number of blocks");
    return PLAIT_OK;
}

/* A scale or a zero point has one element, or one for each index or block along the axis. */
static plait_status check_parameter(const plait_shape *call, int32_t index) {
    const plait_type *x = call->inputs[X], *parameter = plait_shape_input(call, index);
    if (!parameter || x->rank < 0 || !plait_type_is_fixed(parameter) || plait_is_single(parameter))
        return PLAIT_OK;
    int32_t axis;
    PLAIT_TRY(need_axis_attr(call, &axis));
    if (plait_attr_int(call->node, "block_size"))
        return check_blocks(call, index, axis);
    if (parameter->rank != 1 || plait_dim_differs(parameter->dims[0], x->dims[axis]))
        return plait_conflict(call, X, index, "do not agree along the quantised axis");
    return PLAIT_OK;
}

static plait_status linear_shape(const plait_shape *call) {
    PLAIT_TRY(need_int_attr(call->node, "block_size", 0, INT32_MAX));
    plait_copy_shape(call->outputs[0], call->inputs[X]);
    PLAIT_TRY(check_parameter(call, SCALE));
    return check_parameter(call, ZERO_POINT);
}

/* Leaves `dtype` alone if the attribute is 0. */
static plait_status read_dtype(const plait_node *node, const char *attr, uint32_t set,
                               plait_dtype *dtype) {
    return plait_attr_int(node, attr) ? need_dtype_attr(node, attr, set, dtype) : PLAIT_OK;
}

static plait_status quantize_shape(const plait_shape *call) {
    const plait_type *zero_point = plait_shape_input(call, ZERO_POINT);
    plait_dtype *dtype = &call->outputs[0]->dtype;
    *dtype = zero_point ? zero_point->dtype : PLAIT_U8;
    PLAIT_TRY(read_dtype(call->node, "output_dtype", LEVEL_SET, dtype));
    PLAIT_TRY(read_dtype(call->node, "precision", PLAIT_FLOAT_SET, &(plait_dtype){0}));
    PLAIT_TRY(plait_need_dtype(call, X, REAL_SET | PLAIT_ONLY(PLAIT_I32)));
    PLAIT_TRY(plait_need_dtype(call, SCALE, SCALE_SET | PLAIT_ONLY(PLAIT_I32)));
    PLAIT_TRY(plait_need_dtype(call, ZERO_POINT, LEVEL_SET));
    PLAIT_TRY(plait_need_dtype(call, ZERO_POINT, *dtype ? PLAIT_ONLY(*dtype) : LEVEL_SET));
    return linear_shape(call);
}

static plait_status dequantize_shape(const plait_shape *call) {
    uint32_t levels = LEVEL_SET | PLAIT_ONLY(PLAIT_I32);
    plait_dtype from = call->inputs[X]->dtype, *dtype = &call->outputs[0]->dtype;
    PLAIT_TRY(plait_need_dtype(call, X, levels));
    PLAIT_TRY(plait_need_dtype(call, SCALE, SCALE_SET));
    PLAIT_TRY(plait_need_dtype(call, ZERO_POINT, from ? PLAIT_ONLY(from) : levels));
    *dtype = call->inputs[SCALE]->dtype;
    PLAIT_TRY(read_dtype(call->node, "output_dtype", REAL_SET, dtype));
    if (*dtype == PLAIT_F8E8M0)
        return PLAIT_FAIL("a scale of that dtype needs \"output_dtype\"");
    return linear_shape(call);
}

/* ---- Plain kernels */

enum { CHUNK = 512 };

static void load_numbers(plait_wide *to, const plait_tensor *from, int64_t first, int64_t stride,
                         int64_t count) {
    if (plait_is_narrow(from->dtype)) {
        for (int64_t k = 0; k < count; k++)
            to[k].f = plait_number_at(from, first + k * stride);
        return;
    }
    plait_wide_load(to, from->dtype, plait_element(from, first), stride, count);
    plait_wide_cast(PLAIT_F64, from->dtype, to, count);
}

/* The scales or zero points of x's elements from `first` on. */
static void load_parameters(plait_wide *to, const plait_run *run, int32_t index, int64_t first,
                            int64_t count) {
    const plait_tensor *x = run->inputs[X], *from = plait_run_input(run, index);
    if (!from || plait_tensor_count(from) == 1) {
        double single = from ? plait_number_at(from, 0) : 0;
        for (int64_t k = 0; k < count; k++)
            to[k].f = single;
        return;
    }
    int32_t axis = axis_attr(run);
    int64_t block = plait_attr_int(run->node, "block_size");
    int64_t size = x->dims[axis], inner = plait_tensor_span(x, axis + 1, x->rank);
    for (int64_t length; count > 0; to += length, first += length, count -= length) {
        int64_t outer = first / inner / size, along = first / inner % size, within = first % inner;
        int64_t at = block ? (outer * from->dims[axis] + along / block) * inner + within : along;
        length = inner > 1 ? inner - within : size - along;
        if (inner == 1 && block)
            length = PLAIT_MIN(length, block - along % block);
        length = PLAIT_MIN(length, count);
        load_numbers(to, from, at, (inner > 1) == (block > 0), length);
    }
}

/* Fills the scratch with a chunk each of x, the scales and the zero points. Gives its length. */
static int64_t load_chunk(const plait_run *run, int64_t chunk, plait_wide *scratch) {
    int64_t first = chunk * CHUNK;
    int64_t count = PLAIT_MIN(CHUNK, plait_tensor_count(run->inputs[X]) - first);
    load_numbers(scratch, run->inputs[X], first, 1, count);
    for (int32_t index = SCALE; index <= ZERO_POINT; index++)
        load_parameters(scratch + (int64_t)index * CHUNK, run, index, first, count);
    return count;
}

static plait_status run_chunks(const plait_run *run, line_fn fn) {
    int64_t chunks = plait_ceil_div(plait_tensor_count(run->inputs[X]), CHUNK);
    return for_each_line(chunks, CHUNK, (int64_t)3 * CHUNK, fn, run);
}

static plait_dtype precision_of(const plait_node *node, plait_dtype scale) {
    plait_dtype chosen = (plait_dtype)plait_attr_int(node, "precision");
    return chosen                  ? chosen
           : plait_is_float(scale) ? scale
           : scale == PLAIT_I32    ? PLAIT_F64
                                   : PLAIT_F32;
}

/* The 8-bit floats keep the sign of a zero, which adding a zero point of 0 would lose. */
static uint8_t narrow_level(plait_dtype dtype, double quotient, double zero_point, bool saturates) {
    if (plait_is_narrow_integer(dtype))
        return plait_narrow_from(dtype, roundeven(quotient) + zero_point, true);
    bool keeps_sign = zero_point == 0 && plait_dtype_bits(dtype) == 8;
    return plait_narrow_from(dtype, keeps_sign ? quotient : quotient + zero_point, saturates);
}

static void quantize_chunk(const void *job, int64_t chunk, plait_wide *x) {
    const plait_run *run = job;
    const plait_tensor *y = run->outputs[0];
    plait_wide *scales = x + CHUNK, *zero_points = scales + CHUNK;
    int64_t count = load_chunk(run, chunk, x);
    plait_dtype precision = precision_of(run->node, run->inputs[SCALE]->dtype);
    plait_wide_round(precision, x, count);
    plait_wide_round(precision, scales, count);
    plait_wide_apply(PLAIT_PRIM_DIV, precision, x, x, scales, count);
    plait_wide_round(precision, x, count);
    char *to = plait_element(y, chunk * CHUNK);
    if (plait_is_narrow(y->dtype)) {
        bool saturates = plait_attr_int(run->node, "saturate");
        for (int64_t k = 0; k < count; k++)
            ((uint8_t *)to)[k] = narrow_level(y->dtype, x[k].f, zero_points[k].f, saturates);
        return;
    }
    plait_levels levels = plait_levels_of(y->dtype);
    for (int64_t k = 0; k < count; k++)
        x[k].i = plait_nearest_level(levels, x[k].f, zero_points[k].f);
    plait_wide_store(to, 1, y->dtype, x, count);
}

static plait_status quantize_run(const plait_run *run) {
    return run_chunks(run, quantize_chunk);
}

static void dequantize_chunk(const void *job, int64_t chunk, plait_wide *x) {
    const plait_run *run = job;
    const plait_wide *scales = x + CHUNK, *zero_points = scales + CHUNK;
    int64_t count = load_chunk(run, chunk, x);
    for (int64_t k = 0; k < count; k++)
        x[k].f = ((float)x[k].f - (float)zero_points[k].f) * (float)scales[k].f;
    plait_wide_store(plait_element(run->outputs[0], chunk * CHUNK), 1, run->outputs[0]->dtype, x,
                     count);
}

static plait_status dequantize_run(const plait_run *run) {
    return run_chunks(run, dequantize_chunk);
}

/* ---- Expressions, for where the scale and the zero point broadcast to x as they are */

static bool broadcasts(const plait_node *node, int32_t index) {
    const plait_type *x = plait_input_type(node, X), *parameter = plait_input_type(node, index);
    if (!parameter || parameter->rank == 0)
        return true;
    if (parameter->rank < 0 || parameter->rank > x->rank)
        return false;
    return plait_is_single(parameter) ||
           (!plait_attr_int(node, "block_size") &&
            plait_axis(plait_attr_int(node, "axis"), x->rank) == x->rank - 1);
}

static bool is_pointwise(const plait_node *node) {
    for (int32_t i = X; i <= SCALE; i++)
        if (!plait_is_computable(plait_input_type(node, i)->dtype))
            return false;
    return plait_is_computable(plait_output_type(node, 0)->dtype) && broadcasts(node, SCALE) &&
           broadcasts(node, ZERO_POINT);
}

static plait_term float_input(const plait_node *node, plait_expr *expr, int32_t index) {
    return plait_term_cast(plait_term_input(node, expr, index), PLAIT_F32);
}

static plait_term rounded(plait_term term, plait_dtype precision) {
    return plait_term_cast(plait_term_cast(term, precision), PLAIT_F32);
}

static plait_status quantize_expr(const plait_node *node, plait_expr *expr) {
    plait_dtype precision = precision_of(node, plait_input_type(node, SCALE)->dtype);
    if (!is_pointwise(node) || precision == PLAIT_F64)
        return PLAIT_DECLINED;
    plait_term x = rounded(plait_term_input(node, expr, X), precision);
    plait_term scale = rounded(plait_term_input(node, expr, SCALE), precision);
    plait_term level = PLAIT_TERM(RINT, rounded(PLAIT_TERM(DIV, x, scale), precision));
    if (host->node_input(node, ZERO_POINT))
        level = PLAIT_TERM(ADD, level, float_input(node, expr, ZERO_POINT));
    plait_levels levels = plait_levels_of(plait_output_type(node, 0)->dtype);
    level = PLAIT_TERM(MAX, level, plait_term_number(level, levels.least));
    return plait_term_result(node, PLAIT_TERM(MIN, level, plait_term_number(level, levels.most)));
}

static plait_status dequantize_expr(const plait_node *node, plait_expr *expr) {
    if (!is_pointwise(node))
        return PLAIT_DECLINED;
    plait_term level = float_input(node, expr, X);
    if (host->node_input(node, ZERO_POINT))
        level = PLAIT_TERM(SUB, level, float_input(node, expr, ZERO_POINT));
    return plait_term_result(node, PLAIT_TERM(MUL, level, float_input(node, expr, SCALE)));
}

/* ---- DynamicQuantizeLinear */

static plait_status dynamic_shape(const plait_shape *call) {
    for (int32_t i = 0; i < call->n_outputs; i++) {
        call->outputs[i]->dtype = i == SCALE ? PLAIT_F32 : PLAIT_U8;
        call->outputs[i]->rank = 0;
    }
    plait_copy_shape(call->outputs[0], call->inputs[X]);
    return plait_need_dtype(call, X, PLAIT_ONLY(PLAIT_F32));
}

static plait_status dynamic_run(const plait_run *run) {
    const float *x = run->inputs[X]->data;
    int64_t count = plait_tensor_count(run->inputs[X]);
    float least = 0, most = 0;
    for (int64_t i = 0; i < count; i++) {
        least = isnan(least) || least < x[i] ? least : x[i];
        most = isnan(most) || most > x[i] ? most : x[i];
    }
    plait_grid grid = plait_grid_spanning(least, most);
    plait_levels levels = plait_levels_of(PLAIT_U8);
    uint8_t *y = run->outputs[0]->data;
    for (int64_t i = 0; i < count; i++)
        y[i] = plait_nearest_level(levels, x[i] / grid.scale, grid.zero_point);
    plait_give_grid(run, grid);
    return PLAIT_OK;
}

#define LINEAR_ATTRS PLAIT_INT("axis", 1), PLAIT_INT("block_size", 0), PLAIT_INT("output_dtype", 0)

const plait_op quantise_ops[] = {
    PLAIT_OP("QuantizeLinear", 2, 3,
             .attrs =
                 PLAIT_ATTRS(LINEAR_ATTRS, PLAIT_INT("precision", 0), PLAIT_INT("saturate", 1)),
             .shape = quantize_shape, .reverse = reverse_shape, .run = quantize_run,
             .expr = quantize_expr),
    PLAIT_OP("DequantizeLinear", 2, 3, .attrs = PLAIT_ATTRS(LINEAR_ATTRS),
             .shape = dequantize_shape, .reverse = reverse_shape, .run = dequantize_run,
             .expr = dequantize_expr),
    PLAIT_OP_WITH_OUTPUTS("DynamicQuantizeLinear", 1, 1, 3, .shape = dynamic_shape,
                          .reverse = reverse_shape, .run = dynamic_run),
    {0},
};
