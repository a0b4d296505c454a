/* Pools over a sliding window, and their gradients. The global ones are reductions: see reduce.c.
 */
#include <inttypes.h>
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/windows.h"
#include "sdk/op/rules.h"
#include "sdk/op/window.h"

/* A gradient operator's inputs. */
enum { DY, X, Y };

static plait_status pool_shape(const plait_shape *call, uint32_t set) {
    PLAIT_TRY(plait_share_dtype(call, 0, 1, set));
    PLAIT_TRY(plait_need_rank(call, 0, 3, PLAIT_MAX_RANK));
    const plait_attr *kernel = plait_attr_of(call->node, "kernel_shape");
    if (kernel && kernel->count == 0)
        return PLAIT_FAIL("kernel_shape is empty");
    return window_shape(call, NULL, dim_of(call->inputs[0], 1));
}

static plait_status average_shape(const plait_shape *call) {
    return pool_shape(call, PLAIT_FLOAT_SET);
}

/* With count_include_pad, what ceil_mode adds past the pads is left out, as PyTorch settles. But
 * that has no dilations, and with them ONNX's tests count it and ONNX Runtime does not. */
static plait_status average_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                    plait_value **results) {
    const plait_node *node = host->node_create(graph, old);
    if (!node)
        return PLAIT_DECLINED;
    results[0] = host->node_output(node, 0);
    plait_window window;
    if (!plait_attr_int(node, "count_include_pad") ||
        plait_window_resolve(graph, node, plait_input_type(node, 0), NULL, &window) != PLAIT_OK)
        return PLAIT_OK;
    for (int32_t axis = 0; axis < window.rank; axis++) {
        const plait_window_axis *a = &window.axes[axis];
        if (a->dilation > 1 && a->overhang != 0)
            return PLAIT_FAIL("count_include_pad has no agreed meaning for a dilated window that "
                              "ceil_mode lets reach past the pads");
    }
    return PLAIT_OK;
}

static plait_status lp_shape(const plait_shape *call) {
    if (plait_attr_int(call->node, "p") < 1)
        return PLAIT_FAIL("p is %" PRId64 ", but must be positive",
                          plait_attr_int(call->node, "p"));
    return pool_shape(call, PLAIT_FLOAT_SET);
}

static plait_status max_shape(const plait_shape *call) {
    PLAIT_TRY(pool_shape(call, PLAIT_FLOAT_SET | PLAIT_ONLY(PLAIT_I8) | PLAIT_ONLY(PLAIT_U8)));
    if (call->n_outputs > 1) {
        call->outputs[1]->dtype = PLAIT_I64;
        plait_copy_shape(call->outputs[1], call->outputs[0]);
    }
    return PLAIT_OK;
}

static plait_status gradient_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[X];
    bool is_lp = plait_is_op(call->node, "plait.LpPoolGradient");
    PLAIT_TRY(window_gradient_shape(call, is_lp ? lp_shape : average_shape, x, NULL, x));
    return need_same_shape(call, Y, call->inputs[DY]);
}

static int64_t pool_flops(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_ints kernel = plait_attr_ints(call->node, "kernel_shape");
    plait_dim flops = plait_dim_product(graph, call->outputs[0], 0, call->outputs[0]->rank);
    for (int32_t axis = 0; axis < kernel.count; axis++)
        flops = DIM(MUL, flops, kernel.at[axis]);
    return flops;
}

/* ---- The kernels */

/* What one output sees. */
typedef struct {
    plait_tensor view; /* the taps that lie in the input */
    plait_wide *values;
    int64_t count;
    double padded_count; /* with those that lie in the padding */
} patch;

typedef struct pooling pooling;
struct pooling {
    const plait_run *run;
    const plait_tensor *x;
    plait_window window;
    int64_t option; /* the attribute that the function below needs */
    union {
        double (*fold)(const pooling *pool, const patch *seen, int64_t output);
        /* For a gradient: overwrites each value with its share of the output's gradient. */
        void (*share)(const pooling *pool, const patch *seen, int64_t output, double dy);
    };
};

/* How many taps of the window that starts at `start` lie before `end`. */
static int64_t taps_before(const plait_window_axis *a, int64_t start, int64_t end) {
    return end <= start ? 0 : PLAIT_MIN(a->kernel, plait_ceil_div(end - start, a->dilation));
}

static patch patch_at(const pooling *pool, int64_t output, plait_wide *values) {
    const plait_tensor *x = pool->x;
    patch seen = {.view = *x, .values = values, .padded_count = 1};
    int64_t rest = output;
    for (int32_t axis = x->rank - 1; axis >= 2; axis--) {
        const plait_window_axis *a = &pool->window.axes[axis - 2];
        int64_t start = rest % a->output * a->stride - a->pad_before;
        int64_t skipped = taps_before(a, start, 0);
        seen.view = plait_narrowed(&seen.view, axis, start + skipped * a->dilation,
                                   taps_before(a, start, a->input) - skipped);
        seen.view.strides[axis] *= seen.view.dims[axis] > 1 ? a->dilation : 1;
        seen.padded_count *= (double)taps_before(a, start, a->input + a->pad_after);
        rest /= a->output;
    }
    seen.count = plait_tensor_span(&seen.view, 2, x->rank);
    seen.view = plait_narrowed(&seen.view, 1, rest % x->dims[1], 1);
    seen.view = plait_narrowed(&seen.view, 0, rest / x->dims[1], 1);
    plait_wide_read(values, &seen.view, 0, seen.count);
    if (!plait_is_float(x->dtype))
        plait_wide_cast(PLAIT_F64, x->dtype, values, seen.count);
    return seen;
}

static int64_t largest_patch(const pooling *pool) {
    int64_t most = 1;
    for (int32_t axis = 0; axis < pool->window.rank; axis++)
        most *= PLAIT_MIN(pool->window.axes[axis].kernel, pool->window.axes[axis].input);
    return most;
}

static void pool_one(const void *job, int64_t output, plait_wide *values) {
    const pooling *pool = job;
    const plait_tensor *y = pool->run->outputs[0];
    patch seen = patch_at(pool, output, values);
    plait_store_double(y->dtype, y->data, output, pool->fold(pool, &seen, output));
}

static plait_status pool_run(const plait_run *run, const char *option,
                             double (*fold)(const pooling *, const patch *, int64_t)) {
    pooling pool = {run, run->inputs[0], plait_window_of(run->node, run->inputs[0], NULL),
                    plait_attr_int(run->node, option), .fold = fold};
    int64_t most = largest_patch(&pool);
    return for_each_line(plait_tensor_count(run->outputs[0]), most, most, pool_one, &pool);
}

static double divisor(const pooling *pool, const patch *seen) {
    return pool->option ? seen->padded_count : (double)seen->count;
}

static double average(const pooling *pool, const patch *seen, int64_t output) {
    double sum = 0;
    for (int64_t i = 0; i < seen->count; i++)
        sum += seen->values[i].f;
    return sum / divisor(pool, seen);
}

static double lp_norm(const pooling *pool, const patch *seen, int64_t output) {
    double sum = 0;
    for (int64_t i = 0; i < seen->count; i++)
        sum += pow(fabs(seen->values[i].f), (double)pool->option);
    return pow(sum, 1 / (double)pool->option);
}

/* A tap's place in the flattened input. */
static int64_t place_of(const plait_tensor *x, const patch *seen, int64_t tap) {
    int64_t index =
        ((char *)seen->view.data - (char *)x->data) / (int64_t)plait_dtype_bytes(x->dtype);
    for (int32_t axis = x->rank - 1; axis >= 2; tap /= seen->view.dims[axis--])
        index += tap % seen->view.dims[axis] * seen->view.strides[axis];
    return index;
}

/* With storage_order, the spatial axes count in reverse. */
static int64_t flat_index(const pooling *pool, const patch *seen, int64_t tap) {
    const plait_tensor *x = pool->x;
    int64_t index = place_of(x, seen, tap);
    if (!pool->option)
        return index;
    int64_t reversed = 0;
    for (int32_t axis = x->rank - 1; axis >= 2; index /= x->dims[axis--])
        reversed = reversed * x->dims[axis] + index % x->dims[axis];
    return index * plait_tensor_span(x, 2, x->rank) + reversed;
}

/* The first NaN, or else the first of the greatest. */
static double maximum(const pooling *pool, const patch *seen, int64_t output) {
    const plait_wide *values = seen->values;
    int64_t best = 0;
    for (int64_t i = 1; i < seen->count && !isnan(values[best].f); i++)
        if (!(values[i].f <= values[best].f))
            best = i;
    const plait_tensor *indices = plait_run_output(pool->run, 1);
    if (indices)
        plait_store_int(PLAIT_I64, indices->data, output,
                        seen->count ? flat_index(pool, seen, best) : -1);
    if (seen->count)
        return values[best].f;
    return seen->view.dtype == PLAIT_I8 ? INT8_MIN : seen->view.dtype == PLAIT_U8 ? 0 : -INFINITY;
}

static plait_status average_run(const plait_run *run) {
    return pool_run(run, "count_include_pad", average);
}

static plait_status lp_run(const plait_run *run) {
    return pool_run(run, "p", lp_norm);
}

static plait_status max_run(const plait_run *run) {
    return pool_run(run, "storage_order", maximum);
}

/* ---- The gradients' kernels, which take one channel of one image at a time */

static void spread_plane(const void *job, int64_t plane, plait_wide *sums) {
    const pooling *pool = job;
    const plait_tensor *dy = pool->run->inputs[DY];
    int64_t inputs = plait_tensor_span(pool->x, 2, dy->rank);
    int64_t outputs = plait_tensor_span(dy, 2, dy->rank);
    for (int64_t i = 0; i < inputs; i++)
        sums[i].f = 0;
    for (int64_t output = plane * outputs; output < (plane + 1) * outputs; output++) {
        patch seen = patch_at(pool, output, sums + inputs);
        pool->share(pool, &seen, output, plait_load_double(dy->dtype, dy->data, output));
        for (int64_t tap = 0; tap < seen.count; tap++)
            sums[place_of(pool->x, &seen, tap) - plane * inputs].f += seen.values[tap].f;
    }
    plait_wide_write(pool->run->outputs[0], plane * inputs, sums, inputs);
}

static plait_status spread_run(const plait_run *run, const char *option,
                               void (*share)(const pooling *, const patch *, int64_t, double)) {
    const plait_tensor *x = run->inputs[X];
    pooling pool = {run, x, plait_window_of(run->node, x, NULL), plait_attr_int(run->node, option),
                    .share = share};
    int64_t inputs = plait_tensor_span(x, 2, x->rank);
    return for_each_line(plait_tensor_span(x, 0, 2), inputs, inputs + largest_patch(&pool),
                         spread_plane, &pool);
}

static void share_evenly(const pooling *pool, const patch *seen, int64_t output, double dy) {
    for (int64_t i = 0; i < seen->count; i++)
        seen->values[i].f = dy / divisor(pool, seen);
}

static void share_by_power(const pooling *pool, const patch *seen, int64_t output, double dy) {
    const plait_tensor *y = pool->run->inputs[Y];
    double norm = plait_load_double(y->dtype, y->data, output);
    for (int64_t i = 0; i < seen->count; i++) {
        double x = seen->values[i].f;
        seen->values[i].f =
            x == 0 ? 0 : dy * copysign(pow(fabs(x) / norm, (double)pool->option - 1), x);
    }
}

/* To the last NaN, or else the first of the greatest, as in PyTorch. */
static void give_to_maximum(const pooling *pool, const patch *seen, int64_t output, double dy) {
    int64_t best = 0;
    for (int64_t i = 1; i < seen->count; i++)
        if (seen->values[i].f > seen->values[best].f || isnan(seen->values[i].f))
            best = i;
    for (int64_t i = 0; i < seen->count; i++)
        seen->values[i].f = i == best ? dy : 0;
}

static plait_status average_gradient_run(const plait_run *run) {
    return spread_run(run, "count_include_pad", share_evenly);
}

static plait_status lp_gradient_run(const plait_run *run) {
    return spread_run(run, "p", share_by_power);
}

static plait_status max_gradient_run(const plait_run *run) {
    return spread_run(run, "storage_order", give_to_maximum);
}

/* ---- Gradient rules */

GRADIENT(average_gradient) {
    return PLAIT_BUILD(b, "plait.AveragePoolGradient", host->node_attrs(b.origin), dy, x);
}

GRADIENT(lp_gradient) {
    return PLAIT_BUILD(b, "plait.LpPoolGradient", host->node_attrs(b.origin), dy, x, y);
}

GRADIENT(max_gradient) {
    return PLAIT_BUILD(b, "plait.MaxPoolGradient", host->node_attrs(b.origin), dy, x, y);
}

#define POOL_ATTRS(kernel, ...)                                                                    \
    PLAIT_ATTRS(WINDOW_ATTRS, PLAIT_INT("ceil_mode", 0), kernel(INTS, "kernel_shape"), __VA_ARGS__)
#define POOL(name, outputs, option, ...)                                                           \
    PLAIT_OP_WITH_OUTPUTS(name, 1, 1, outputs, .attrs = POOL_ATTRS(PLAIT_REQUIRED, option),        \
                          .reverse = reverse_dtype, .flops = pool_flops, __VA_ARGS__)
/* Without a kernel_shape, the window is the whole image. */
#define POOL_GRADIENT(name, inputs, option, kernel)                                                \
    PLAIT_OP(name, inputs, inputs, .domain = "plait",                                              \
             .attrs = POOL_ATTRS(PLAIT_OMITTABLE, option), .shape = gradient_shape,                \
             .run = (kernel))
#define COUNTS_PADDING PLAIT_INT("count_include_pad", 0)
#define POWER PLAIT_INT("p", 2)
#define STORAGE_ORDER PLAIT_INT("storage_order", 0)

const plait_op pool_ops[] = {
    POOL("AveragePool", 1, COUNTS_PADDING, .upgrade = average_upgrade, .shape = average_shape,
         .run = average_run, .gradient = average_gradient),
    POOL("LpPool", 1, POWER, .shape = lp_shape, .run = lp_run, .gradient = lp_gradient),
    POOL("MaxPool", 2, STORAGE_ORDER, .shape = max_shape, .run = max_run, .gradient = max_gradient),
    POOL_GRADIENT("AveragePoolGradient", 2, COUNTS_PADDING, average_gradient_run),
    POOL_GRADIENT("LpPoolGradient", 3, POWER, lp_gradient_run),
    POOL_GRADIENT("MaxPoolGradient", 3, STORAGE_ORDER, max_gradient_run),
    {0},
};
