/* Products of quantised matrices. MatMulInteger is MatMul, on operands that have been widened to
 * int32 and have lost their zero points. Every other such product expands into it. */
#include "sdk/base/walk.h"
#include "sdk/op/compose.h"
#include "sdk/op/levels.h"
#include "sdk/op/rules.h"

enum { A, B, ZERO_POINT };

static const plait_op *matmul_op(const plait_node *node) {
    return host->find_op(host->node_graph(node), NULL, "MatMul");
}

static plait_status product_shape(const plait_shape *call, int32_t left, int32_t right) {
    plait_type a = *call->inputs[left], b = *call->inputs[right];
    a.dtype = b.dtype = PLAIT_I32;
    return shape_as(call, "MatMul", (const plait_type *[]){&a, &b}, 2);
}

/* ---- MatMulInteger */

/* One number, or one for each of A's rows or B's columns. A vector does for either. */
static plait_status check_zero_point(const plait_shape *call, int32_t operand) {
    const plait_type *matrix = call->inputs[operand];
    const plait_type *given = plait_shape_input(call, ZERO_POINT + operand);
    PLAIT_TRY(plait_need_dtype(call, operand, PLAIT_BYTE_SET));
    PLAIT_TRY(plait_need_dtype(call, ZERO_POINT + operand,
                               matrix->dtype ? PLAIT_ONLY(matrix->dtype) : PLAIT_BYTE_SET));
    if (!given || given->rank < 0 || matrix->rank < 1)
        return PLAIT_OK;
    plait_type lines = *matrix;
    lines.dims[PLAIT_MAX(lines.rank - (operand == A ? 1 : 2), 0)] = 1;
    if (operand == A && given->rank == 1 && lines.rank > 1)
        lines.rank--;
    return plait_need_broadcast(call, ZERO_POINT + operand, &lines);
}

static plait_status integer_shape(const plait_shape *call) {
    PLAIT_TRY(check_zero_point(call, A));
    PLAIT_TRY(check_zero_point(call, B));
    return product_shape(call, A, B);
}

static int64_t integer_flops(const plait_shape *call) {
    return matmul_op(call->node)->flops(call);
}

static plait_tensor widen_operand(const plait_run *run, int32_t operand, int32_t *room) {
    const plait_tensor *matrix = run->inputs[operand];
    plait_tensor wide = plait_tensor_make(PLAIT_I32, matrix->rank, matrix->dims, room);
    plait_tensor zero = plait_tensor_make(matrix->dtype, 0, NULL, &(uint8_t){0});
    if (plait_run_input(run, ZERO_POINT + operand))
        zero = *run->inputs[ZERO_POINT + operand];
    if (operand == A && zero.rank == 1 && matrix->rank > 1)
        zero.dims[zero.rank++] = 1;
    int32_t flip = matrix->dtype == PLAIT_I8 ? 0x80 : 0;
    plait_walk walk;
    for (plait_walk_start(&walk, 2, (const plait_tensor *[]){matrix, &zero}); walk.rows_left;
         plait_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++)
            *room++ = ((uint8_t)walk.at[0][i * walk.step[0]] ^ flip) -
                      ((uint8_t)walk.at[1][i * walk.step[1]] ^ flip);
    return wide;
}

static plait_status integer_run(const plait_run *run) {
    int64_t a_count = plait_tensor_count(run->inputs[A]);
    int32_t *room = host->allocate((a_count + plait_tensor_count(run->inputs[B])) * sizeof *room);
    if (!room)
        return PLAIT_FAILED;
    plait_tensor a = widen_operand(run, A, room), b = widen_operand(run, B, room + a_count);
    plait_run wide = *run;
    wide.n_inputs = 2;
    wide.inputs = (const plait_tensor *[]){&a, &b};
    plait_status status = matmul_op(run->node)->run(&wide);
    host->free(room);
    return status;
}

/* ---- QLinearMatMul. Each operand comes with its scale and its zero point. */

enum { LEFT = 0, RIGHT = 3, RESULT = 5, SCALE_OF = 1, ZERO_POINT_OF = 2 };

static plait_status linear_shape(const plait_shape *call) {
    uint32_t levels = PLAIT_BYTE_SET | PLAIT_ONLY(PLAIT_F8E4M3FN) | PLAIT_ONLY(PLAIT_F8E4M3FNUZ) |
                      PLAIT_ONLY(PLAIT_F8E5M2) | PLAIT_ONLY(PLAIT_F8E5M2FNUZ);
    for (int32_t i = 0; i < call->n_inputs; i++) {
        bool is_scale = i == LEFT + SCALE_OF || i == RIGHT + SCALE_OF || i == RESULT + SCALE_OF;
        PLAIT_TRY(plait_need_dtype(call, i, is_scale ? PLAIT_FLOAT_SET : levels));
    }
    PLAIT_TRY(plait_need_scalar(call, RESULT + SCALE_OF));
    PLAIT_TRY(plait_need_scalar(call, RESULT + ZERO_POINT_OF));
    PLAIT_TRY(product_shape(call, LEFT, RIGHT));
    call->outputs[0]->dtype = call->inputs[RESULT + ZERO_POINT_OF]->dtype;
    return PLAIT_OK;
}

/* A scale or zero point as floats that broadcast to the operand, and so to the result. */
static plait_value *parameter(plait_builder b, int32_t operand, int32_t which) {
    plait_value *given = host->node_input(b.origin, operand + which);
    plait_value *floats = plait_cast_to(b, given, PLAIT_F32);
    if (plait_is_single(host->value_type(given)))
        return rank_of(given) ? MAKE(Squeeze, floats) : floats;
    return with_trailing_axes(b, floats, operand == LEFT && rank_of(given) == 1);
}

static plait_value *centred(plait_builder b, int32_t operand) {
    return MAKE(Sub, plait_cast_to(b, host->node_input(b.origin, operand), PLAIT_F32),
                parameter(b, operand, ZERO_POINT_OF));
}

static plait_status linear_expand(plait_node *node, plait_value **results) {
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *left = host->node_input(node, LEFT), *right = host->node_input(node, RIGHT);
    plait_value *factor = MAKE(Mul, parameter(b, LEFT, SCALE_OF), parameter(b, RIGHT, SCALE_OF));
    factor = MAKE(Div, factor, parameter(b, RESULT, SCALE_OF));
    /* A vector's axis is missing from the result. */
    int64_t missing = rank_of(right) == 1 ? -1 : -2;
    if (PLAIT_MIN(rank_of(left), rank_of(right)) == 1 && rank_of(factor) >= 2)
        factor = MAKE(Squeeze, factor, INTS(missing));
    plait_value *sums =
        plait_is_byte(dtype_of(left)) && plait_is_byte(dtype_of(right))
            ? MAKE(MatMulInteger, left, right, host->node_input(node, LEFT + ZERO_POINT_OF),
                   host->node_input(node, RIGHT + ZERO_POINT_OF))
            : MAKE(MatMul, centred(b, LEFT), centred(b, RIGHT));
    plait_value *scaled = MAKE(Mul, plait_cast_to(b, sums, PLAIT_F32), factor);
    results[0] = MAKE(QuantizeLinear, scaled, plait_build_scalar(b, PLAIT_F32, 1),
                      host->node_input(node, RESULT + ZERO_POINT_OF));
    return host->graph_status(b.graph);
}

const plait_op integer_matmul_ops[] = {
    PLAIT_OP("MatMulInteger", 2, 4, .shape = integer_shape, .run = integer_run,
             .flops = integer_flops),
    PLAIT_OP("QLinearMatMul", 8, 8, .shape = linear_shape, .expand = linear_expand),
    {0},
};
