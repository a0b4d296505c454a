#include "plugins/ops/shared/normalise.h"

#include <math.h>

#include "plugins/ops/shared/lines.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

double mean_square(const plait_wide *values, int64_t length, double centre) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += (values[i].f - centre) * (values[i].f - centre);
    return sum / (double)length;
}

moments centred_moments(const normalisation *n, int64_t line, const plait_wide *values) {
    double sum = 0;
    for (int64_t i = 0; i < n->length; i++)
        sum += values[i].f;
    double mean = sum / (double)n->length;
    return (moments){mean, mean_square(values, n->length, mean)};
}

static void normalise_line(const void *job, int64_t line, plait_wide *values) {
    const normalisation *n = job;
    plait_wide *operand = values + n->length;
    plait_wide_read(values, &n->x, line * n->length, n->length);
    moments m = n->moments_of(n, line, values);
    double factor = 1 / sqrt(m.variance + n->epsilon);
    plait_wide_read(operand, &n->scale, line * n->length, n->length);
    for (int64_t i = 0; i < n->length; i++)
        values[i].f = (values[i].f - m.mean) * factor * operand[i].f;
    if (n->bias.data) {
        plait_wide_read(operand, &n->bias, line * n->length, n->length);
        plait_wide_apply(PLAIT_PRIM_ADD, PLAIT_F64, values, values, operand, n->length);
    }
    plait_wide_write(&n->y, line * n->length, values, n->length);
}

plait_status normalise(const plait_run *run, normalisation *n, int64_t lines) {
    n->run = run;
    n->length = plait_tensor_count(&n->x) / lines;
    n->epsilon = plait_attr_float(run->node, "epsilon");
    return for_each_line(lines, n->length, 2 * n->length + 1, normalise_line, n);
}

void store_statistic(const plait_run *run, int32_t output, int64_t line, double value) {
    const plait_tensor *tensor = plait_run_output(run, output);
    if (tensor)
        plait_store_double(tensor->dtype, tensor->data, line, value);
}

/* ---- With a scale and a bias for each channel */

plait_status channel_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 2, PLAIT_MAX_RANK));
    for (int32_t index = SCALE; index < call->n_inputs; index++) {
        PLAIT_TRY(need_tensor(call, index, PLAIT_FLOAT_SET, 1));
        if (plait_dim_differs(dim_of(call->inputs[X], 1), dim_of(call->inputs[index], 0)))
            return plait_conflict(call, X, index, "differ in their channels");
    }
    return PLAIT_OK;
}

normalisation by_channel(const plait_run *run) {
    return (normalisation){.x = *run->inputs[X],
                           .scale = per_channel(run->inputs[SCALE], run->inputs[X]),
                           .bias = per_channel(run->inputs[BIAS], run->inputs[X]),
                           .y = *run->outputs[0],
                           .moments_of = centred_moments};
}

/* ---- Pieces of expansions */

plait_value *inverse_deviation(plait_builder b, plait_value *variance) {
    plait_value *epsilon = number_like(b, variance, plait_attr_float(b.origin, "epsilon"));
    return MAKE(Reciprocal, MAKE(Sqrt, MAKE(Add, variance, epsilon)));
}

plait_value *standardised(plait_builder b, plait_value *x, plait_value *axes,
                          plait_value **statistics) {
    statistics[0] = MAKE(ReduceMean, x, axes);
    plait_value *centred = MAKE(Sub, x, statistics[0]);
    statistics[1] = inverse_deviation(b, MAKE(ReduceMean, MAKE(Mul, centred, centred), axes));
    return MAKE(Mul, centred, statistics[1]);
}

plait_value *norm_operand(plait_builder b, int32_t index, const plait_value *x, int32_t trailing) {
    return with_trailing_axes(b, plait_cast_to(b, host->node_input(b.origin, index), dtype_of(x)),
                              trailing);
}

plait_value *scaled_and_biased(plait_builder b, plait_value *x, int32_t trailing) {
    x = MAKE(Mul, x, norm_operand(b, SCALE, x, trailing));
    return host->node_input(b.origin, BIAS) ? MAKE(Add, x, norm_operand(b, BIAS, x, trailing)) : x;
}
