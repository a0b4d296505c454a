/* ConvInteger and QLinearConv. A double holds every sum of products of bytes exactly, so both rest
 * on Conv's own shape rule and kernel. */
#include "sdk/op/compose.h"
#include "sdk/op/levels.h"
#include "sdk/op/rules.h"

/* Where a tensor, its scale and its zero point are among the inputs. */
typedef struct {
    int32_t bytes, scale, zero_point;
} operand;

enum { NO_SCALE = INT32_MAX, Y_SCALE = 6, Y_ZERO_POINT, BIAS };
static const operand integer_x = {0, NO_SCALE, 2}, integer_w = {1, NO_SCALE, 3};
static const operand linear_x = {0, 1, 2}, linear_w = {3, 4, 5};

/* ---- Shapes */

static plait_status need_one_or_each(const plait_shape *call, int32_t index, plait_dim count) {
    const plait_type *type = plait_shape_input(call, index);
    PLAIT_TRY(plait_need_rank(call, index, 0, 1));
    if (type && type->rank == 1 && plait_dim_differs(type->dims[0], 1) &&
        plait_dim_differs(type->dims[0], count))
        return PLAIT_FAIL("input %d is %s, but must hold one number%s", index,
                          plait_type_text(type).text,
                          count == 1 ? "" : ", or one for each output channel");
    return PLAIT_OK;
}

static plait_status need_operand(const plait_shape *call, operand at, plait_dim channels) {
    plait_dtype dtype = call->inputs[at.bytes]->dtype;
    PLAIT_TRY(plait_need_dtype(call, at.bytes, PLAIT_BYTE_SET));
    PLAIT_TRY(plait_need_dtype(call, at.zero_point, dtype ? PLAIT_ONLY(dtype) : PLAIT_BYTE_SET));
    PLAIT_TRY(plait_need_dtype(call, at.scale, PLAIT_ONLY(PLAIT_F32)));
    PLAIT_TRY(need_one_or_each(call, at.scale, channels));
    return need_one_or_each(call, at.zero_point, channels);
}

static plait_status shape_like_conv(const plait_shape *call, operand x, operand w) {
    PLAIT_TRY(need_operand(call, x, 1));
    PLAIT_TRY(plait_need_rank(call, w.bytes, 3, PLAIT_MAX_RANK));
    PLAIT_TRY(need_operand(call, w, dim_of(call->inputs[w.bytes], 0)));
    plait_type types[] = {*call->inputs[x.bytes], *call->inputs[w.bytes]};
    types[0].dtype = types[1].dtype = PLAIT_F32;
    return shape_as(call, "Conv", (const plait_type *[]){&types[0], &types[1]}, 2);
}

static plait_status integer_shape(const plait_shape *call) {
    PLAIT_TRY(shape_like_conv(call, integer_x, integer_w));
    call->outputs[0]->dtype = PLAIT_I32;
    return PLAIT_OK;
}

static plait_status linear_shape(const plait_shape *call) {
    PLAIT_TRY(shape_like_conv(call, linear_x, linear_w));
    PLAIT_TRY(need_operand(call, (operand){Y_ZERO_POINT, Y_SCALE, Y_ZERO_POINT}, 1));
    PLAIT_TRY(need_tensor(call, BIAS, PLAIT_ONLY(PLAIT_I32), 1));
    const plait_type *bias = plait_shape_input(call, BIAS);
    if (bias && plait_dim_differs(dim_of(bias, 0), dim_of(call->inputs[linear_w.bytes], 0)))
        return plait_conflict(call, linear_w.bytes, BIAS, "differ in their output channels");
    call->outputs[0]->dtype = call->inputs[Y_ZERO_POINT]->dtype;
    return PLAIT_OK;
}

static int64_t integer_flops(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *y = call->outputs[0], *w = call->inputs[integer_w.bytes];
    return DIM(MUL, 2 * plait_dim_product(graph, y, 0, y->rank),
               plait_dim_product(graph, w, 1, w->rank));
}

/* ---- Computing */

/* Its data is NULL on failure. */
static plait_tensor doubles_like(plait_arena *arena, const plait_tensor *like) {
    return plait_tensor_make(PLAIT_F64, like->rank, like->dims,
                             PLAIT_NEW(arena, double, plait_tensor_count(like)));
}

static plait_tensor less_zero_point(plait_arena *arena, const plait_run *run, operand at) {
    const plait_tensor *bytes = run->inputs[at.bytes], *zero = plait_run_input(run, at.zero_point);
    plait_tensor centred = doubles_like(arena, bytes);
    int64_t count = plait_tensor_count(bytes);
    int64_t span =
        zero && plait_tensor_count(zero) > 1 ? plait_tensor_span(bytes, 1, bytes->rank) : count;
    for (int64_t i = 0; centred.data && i < count; i++)
        ((double *)centred.data)[i] =
            plait_number_at(bytes, i) - (zero ? plait_number_at(zero, i / span) : 0);
    return centred;
}

static plait_status integer_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    plait_tensor x = less_zero_point(&arena, run, integer_x);
    plait_tensor w = less_zero_point(&arena, run, integer_w);
    plait_tensor y = doubles_like(&arena, run->outputs[0]);
    if (!x.data || !w.data || !y.data)
        return PLAIT_FAILED;
    plait_run conv = *run;
    conv.inputs = (const plait_tensor *[]){&x, &w};
    conv.n_inputs = 2;
    conv.outputs = (plait_tensor *[]){&y};
    PLAIT_TRY(host->find_op(host->node_graph(run->node), NULL, "Conv")->run(&conv));
    for (int64_t i = 0, count = plait_tensor_count(&y); i < count; i++)
        plait_store_double(PLAIT_I32, run->outputs[0]->data, i, ((double *)y.data)[i]);
    return PLAIT_OK;
}

static plait_status linear_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *in[BIAS + 1];
    for (int32_t i = 0; i <= BIAS; i++)
        in[i] = host->node_input(node, i);
    int32_t n_spatial = plait_output_type(node, 0)->rank - 2;
    if (n_spatial < 0)
        return PLAIT_DECLINED;
    plait_value *sums =
        PLAIT_BUILD(b, "ConvInteger", host->node_attrs(node), in[linear_x.bytes],
                    in[linear_w.bytes], in[linear_x.zero_point], in[linear_w.zero_point]);
    if (in[BIAS])
        sums = MAKE(Add, sums, with_trailing_axes(b, in[BIAS], n_spatial));
    plait_value *scale = MAKE(Div, MAKE(Mul, in[linear_x.scale], in[linear_w.scale]), in[Y_SCALE]);
    plait_value *steps =
        MAKE(Mul, plait_cast_to(b, sums, PLAIT_F32), with_trailing_axes(b, scale, n_spatial));
    results[0] = MAKE(QuantizeLinear, steps, plait_build_scalar(b, PLAIT_F32, 1), in[Y_ZERO_POINT]);
    return host->graph_status(b.graph);
}

#define CONVOLUTION_ATTRS                                                                          \
    PLAIT_ATTRS(WINDOW_ATTRS, PLAIT_INT("group", 1), PLAIT_OMITTABLE(INTS, "kernel_shape"))

const plait_op integer_convolution_ops[] = {
    PLAIT_OP("ConvInteger", 2, 4, .attrs = CONVOLUTION_ATTRS, .shape = integer_shape,
             .run = integer_run, .flops = integer_flops),
    PLAIT_OP("QLinearConv", 8, 9, .attrs = CONVOLUTION_ATTRS, .shape = linear_shape,
             .expand = linear_expand),
    {0},
};
