/* Random tensors. An element depends only on the run's seed, the node, its attribute `seed` and the
 * element's position, so neither the pipeline nor the threads make a difference. */
#include "sdk/op/random.h"

#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"
#include "sdk/simd/math.h"

/* As in plait_mask_draws_of, both seeds are mixed, so that no two nodes share a sequence. */
static uint64_t seed_of(const plait_run *run) {
    double given = plait_attr_float(run->node, "seed");
    uint64_t bits;
    memcpy(&bits, &given, sizeof bits);
    return plait_random_bits(plait_random_bits(run->seed, 0), bits);
}

/* From 0 up to, but without, 1, in steps of 2^-digits. */
static inline double fraction_at(uint64_t seed, int64_t position, int32_t digits) {
    int64_t steps = (int64_t)(plait_random_bits(seed, position) >> (64 - digits));
    return (double)steps * (1 / (double)(INT64_C(1) << digits));
}

enum { DOUBLE_DIGITS = 53 };

/* ---- Shapes */

/* Output 0 has the dtype that the node names, if it names one. It must be in the set. */
static plait_status choose_dtype(const plait_shape *call, uint32_t set) {
    plait_dtype *dtype = &call->outputs[0]->dtype;
    if (plait_attr_of(call->node, "dtype"))
        PLAIT_TRY(need_dtype_attr(call->node, "dtype", PLAIT_COMPUTABLE_SET, dtype));
    if (*dtype && !(set & PLAIT_ONLY(*dtype)))
        return PLAIT_FAIL("it cannot draw numbers of dtype %s", plait_dtype_name(*dtype));
    return PLAIT_OK;
}

static plait_status given_shape(const plait_shape *call) {
    plait_ints shape = plait_attr_ints(call->node, "shape");
    plait_type *out = call->outputs[0];
    PLAIT_TRY(choose_dtype(call, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_set_rank(out, shape.count));
    PLAIT_TRY(plait_check_sizes(out->dtype, shape.count, shape.at));
    for (int32_t axis = 0; axis < shape.count; axis++)
        out->dims[axis] = shape.at[axis];
    return PLAIT_OK;
}

static plait_status like_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    return choose_dtype(call, PLAIT_FLOAT_SET);
}

static plait_status bernoulli_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    return choose_dtype(call, PLAIT_COMPUTABLE_SET);
}

/* ---- Elements that are drawn each by itself, a tile at a time */

enum { TILE = 512 };

typedef struct {
    const plait_tensor *input, *output;
    uint64_t seed;
    double shift, scale;
} drawing;

static plait_status draw(const plait_run *run, line_fn fn, double shift, double scale) {
    drawing d = {plait_run_input(run, 0), run->outputs[0], seed_of(run), shift, scale};
    return for_each_line(plait_ceil_div(plait_tensor_count(d.output), TILE), TILE, TILE, fn, &d);
}

static int64_t tile_length(const drawing *d, int64_t tile) {
    return PLAIT_MIN(TILE, plait_tensor_count(d->output) - tile * TILE);
}

/* A fraction has no more digits than the dtype, so that none rounds to 1. */
static void uniform_tile(const void *job, int64_t tile, plait_wide *numbers) {
    static const int32_t digits_of[] = {
        [PLAIT_BF16] = 8, [PLAIT_F16] = 11, [PLAIT_F32] = 24, [PLAIT_F64] = DOUBLE_DIGITS};
    const drawing d = *(const drawing *)job;
    int32_t digits = digits_of[d.output->dtype];
    int64_t count = tile_length(&d, tile);
    for (int64_t i = 0; i < count; i++)
        numbers[i].f = d.shift + d.scale * fraction_at(d.seed, tile * TILE + i, digits);
    plait_wide_write(d.output, tile * TILE, numbers, count);
}

static plait_status uniform_run(const plait_run *run) {
    double low = plait_attr_float(run->node, "low");
    return draw(run, uniform_tile, low, plait_attr_float(run->node, "high") - low);
}

/* Both use Box and Muller's method: a radius and an angle give two normal numbers. */
static void normal_doubles(plait_wide *numbers, uint64_t seed, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i += 2) {
        double radius = sqrt(-2 * log(1 - fraction_at(seed, first + i, DOUBLE_DIGITS)));
        double angle = 2 * M_PI * fraction_at(seed, first + i + 1, DOUBLE_DIGITS);
        numbers[i].f = radius * cos(angle);
        numbers[i + 1].f = radius * sin(angle);
    }
}

/* The angle is within a quarter turn of 0, where short series serve. A spare bit mirrors it. */
static void normal_floats(plait_wide *numbers, uint64_t seed, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i += INT64_C(2) * VEC_LANES) {
        uvec low = {0}, high = {0};
        VEC_UNROLL
        for (int lane = 0; lane < VEC_LANES; lane++) {
            uint64_t bits = plait_random_bits(seed, (first + i) / 2 + lane);
            low[lane] = (uint32_t)bits;
            high[lane] = bits >> 32;
        }
        vec fraction = (__builtin_convertvector((ivec)(low >> 1), vec) + 0.5F) * 0x1p-31F;
        vec radius = (vec)((uvec)vec_sqrt(-2 * vec_log(fraction)) ^ low << 31);
        vec angle = __builtin_convertvector((ivec)high, vec) * (float)(M_PI * 0x1p-32);
        vec square = angle * angle;
        vec x = radius * VEC_POLYNOMIAL(square, -1.F / 3628800, 1.F / 40320, -1.F / 720, 1.F / 24,
                                        -1.F / 2, 1);
        vec y = radius * angle *
                VEC_POLYNOMIAL(square, -1.F / 39916800, 1.F / 362880, -1.F / 5040, 1.F / 120,
                               -1.F / 6, 1);
        VEC_UNROLL
        for (int64_t lane = 0; lane < VEC_LANES; lane++) {
            numbers[i + 2 * lane].f = x[lane];
            numbers[i + 2 * lane + 1].f = y[lane];
        }
    }
}

static void normal_tile(const void *job, int64_t tile, plait_wide *numbers) {
    const drawing d = *(const drawing *)job;
    int64_t count = tile_length(&d, tile);
    if (d.output->dtype == PLAIT_F64)
        normal_doubles(numbers, d.seed, tile * TILE, count);
    else
        normal_floats(numbers, d.seed, tile * TILE, count);
    for (int64_t i = 0; i < count; i++)
        numbers[i].f = d.shift + d.scale * numbers[i].f;
    plait_wide_write(d.output, tile * TILE, numbers, count);
}

static plait_status normal_run(const plait_run *run) {
    return draw(run, normal_tile, plait_attr_float(run->node, "mean"),
                plait_attr_float(run->node, "scale"));
}

static void bernoulli_tile(const void *job, int64_t tile, plait_wide *numbers) {
    const drawing d = *(const drawing *)job;
    int64_t count = tile_length(&d, tile);
    plait_wide_read(numbers, d.input, tile * TILE, count);
    for (int64_t i = 0; i < count; i++)
        numbers[i].i = fraction_at(d.seed, tile * TILE + i, DOUBLE_DIGITS) < numbers[i].f;
    plait_wide_cast(d.output->dtype, PLAIT_I64, numbers, count);
    plait_wide_write(d.output, tile * TILE, numbers, count);
}

static plait_status bernoulli_run(const plait_run *run) {
    return draw(run, bernoulli_tile, 0, 1);
}

/* ---- Multinomial */

static plait_status multinomial_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    int64_t samples = plait_attr_int(call->node, "sample_size");
    PLAIT_TRY(need_tensor(call, 0, PLAIT_FLOAT_SET, 2));
    PLAIT_TRY(choose_dtype(call, PLAIT_INDEX_SET));
    PLAIT_TRY(need_int_attr(call->node, "sample_size", 0, INT64_MAX));
    if (dim_of(call->inputs[0], 1) == 0)
        return PLAIT_FAIL("%s has no classes", plait_type_text(call->inputs[0]).text);
    out->rank = 2;
    out->dims[0] = dim_of(call->inputs[0], 0);
    out->dims[1] = samples;
    return PLAIT_OK;
}

/* A class whose logit is NaN is never drawn, unless all are. */
static void multinomial_row(const void *job, int64_t row, plait_wide *sums) {
    const drawing *d = job;
    int64_t classes = d->input->dims[1], samples = d->output->dims[1];
    plait_wide_read(sums, d->input, row * classes, classes);
    double top = -INFINITY, total = 0;
    for (int64_t c = 0; c < classes; c++)
        top = sums[c].f > top ? sums[c].f : top;
    for (int64_t c = 0; c < classes; c++) {
        total += sums[c].f < top ? exp(sums[c].f - top) : sums[c].f == top;
        sums[c].f = total;
    }
    for (int64_t i = row * samples; i < (row + 1) * samples; i++) {
        double point = total * fraction_at(d->seed, i, DOUBLE_DIGITS);
        int64_t first = 0;
        for (int64_t left = classes; left > 1; left -= left / 2)
            first += sums[first + left / 2 - 1].f <= point ? left / 2 : 0;
        plait_store_int(d->output->dtype, d->output->data, i, first);
    }
}

static plait_status multinomial_run(const plait_run *run) {
    drawing d = {.input = run->inputs[0], .output = run->outputs[0], .seed = seed_of(run)};
    if (plait_tensor_count(d.output) == 0)
        return PLAIT_OK;
    return for_each_line(d.input->dims[0], d.input->dims[1] + d.output->dims[1], d.input->dims[1],
                         multinomial_row, &d);
}

#define RANDOM(name, inputs, flags_, shape_, run_, ...)                                            \
    PLAIT_OP(name, inputs, inputs, .flags = PLAIT_OP_IMPURE | (flags_),                            \
             .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(FLOAT, "seed"), __VA_ARGS__), .shape = (shape_), \
             .run = (run_), .gradient = no_gradient)
#define SHAPED(name, run, ...)                                                                     \
    RANDOM(name, 0, 0, given_shape, run, PLAIT_REQUIRED(INTS, "shape"),                            \
           PLAIT_INT("dtype", PLAIT_F32), __VA_ARGS__),                                            \
        RANDOM(name "Like", 1, PLAIT_OP_SHAPE_ONLY, like_shape, run,                               \
               PLAIT_OMITTABLE(INT, "dtype"), __VA_ARGS__)

const plait_op random_ops[] = {
    SHAPED("RandomUniform", uniform_run, PLAIT_FLOAT("low", 0), PLAIT_FLOAT("high", 1)),
    SHAPED("RandomNormal", normal_run, PLAIT_FLOAT("mean", 0), PLAIT_FLOAT("scale", 1)),
    RANDOM("Bernoulli", 1, 0, bernoulli_shape, bernoulli_run, PLAIT_OMITTABLE(INT, "dtype")),
    RANDOM("Multinomial", 1, 0, multinomial_shape, multinomial_run, PLAIT_INT("dtype", PLAIT_I32),
           PLAIT_INT("sample_size", 1)),
    {0},
};
