/* Pools over a sliding window, and their gradients. The global ones are reductions: see reduce.c.
 */
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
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

/* With count_include_pad, what ceil_mode adds past the pads is left out, as PyTorch settles. But
 * that has no dilations, and with them ONNX's tests count it and ONNX Runtime does not. */
static plait_status average_shape(const plait_shape *call) {
    PLAIT_TRY(pool_shape(call, PLAIT_FLOAT_SET));
    plait_window window;
    if (!plait_attr_int(call->node, "count_include_pad") ||
        plait_window_resolve(call->graph, call->node, call->inputs[0], NULL, &window) != PLAIT_OK)
        return PLAIT_OK;
    for (int32_t axis = 0; axis < window.rank; axis++) {
        const plait_window_axis *a = &window.axes[axis];
        if (a->dilation > 1 && plait_dim_differs(a->overhang, 0))
            return PLAIT_FAIL("count_include_pad has no agreed meaning for a dilated window that "
                              "ceil_mode lets reach past the pads");
    }
    return PLAIT_OK;
}

static plait_status lp_shape(const plait_shape *call) {
    PLAIT_TRY(need_int_attr(call->node, "p", 1, INT64_MAX));
    return pool_shape(call, PLAIT_FLOAT_SET);
}

static plait_status max_shape(const plait_shape *call) {
    PLAIT_TRY(pool_shape(call, PLAIT_FLOAT_SET | PLAIT_ONLY(PLAIT_I8) | PLAIT_ONLY(PLAIT_U8)));
    const plait_type *x = call->inputs[0];
    for (int32_t axis = 2; axis < x->rank; axis++)
        if (x->dims[axis] == 0 && call->outputs[0]->dims[axis] != 0)
            return PLAIT_FAIL("axis %d of %s has only padding to pool", axis,
                              plait_type_text(x).text);
    set_output(call, 1, PLAIT_I64, call->outputs[0]);
    return PLAIT_OK;
}

/* A global pool's window is then empty, which no window's rules allow. */
static bool pools_no_pixels(const plait_node *node, const plait_type *x) {
    for (int32_t axis = 2; axis < x->rank; axis++)
        if (x->dims[axis] == 0)
            return !plait_attr_of(node, "kernel_shape");
    return false;
}

static plait_status gradient_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[X];
    if (pools_no_pixels(call->node, x)) {
        plait_copy_shape(call->outputs[0], x);
        return plait_share_dtype(call, 0, X + 1, PLAIT_FLOAT_SET);
    }
    bool is_lp = plait_is_op(call->node, "plait.LpPoolGradient");
    PLAIT_TRY(window_gradient_shape(call, is_lp ? lp_shape : average_shape, x, NULL, x));
    return need_shape(call, Y, call->inputs[DY]);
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

/* The taps of one window that lie in the input, along one axis. */
typedef struct {
    int64_t first, count;
    double padded_count; /* with those that lie in the padding */
} reach;

/* What one output sees of its plane, which is one channel of one image. */
typedef struct {
    int64_t plane, output; /* the output counts through all planes */
    plait_wide *places, *values;
    int64_t count;
    double padded_count;
} patch;

typedef struct pooling pooling;
typedef double fold_fn(const pooling *pool, const patch *seen);
/* For a gradient: overwrites each value with its share of the output's gradient. */
typedef void share_fn(const pooling *pool, const patch *seen, double dy);

struct pooling {
    const plait_run *run;
    const plait_tensor *x;
    int64_t option; /* the attribute that the function below needs */
    fold_fn *fold;
    share_fn *share;
    plait_window window;
    reach *reaches[PLAIT_MAX_RANK];     /* for each output along each axis */
    int64_t inputs, outputs, most_taps; /* of a plane */
};

/* How many taps of the window that starts at `start` lie before `end`. */
static int64_t taps_before(const plait_window_axis *a, int64_t start, int64_t end) {
    return end <= start ? 0 : PLAIT_MIN(a->kernel, plait_ceil_div(end - start, a->dilation));
}

static reach reach_of(const plait_window_axis *a, int64_t output) {
    int64_t start = output * a->stride - a->pad_before, skipped = taps_before(a, start, 0);
    return (reach){start + skipped * a->dilation, taps_before(a, start, a->input) - skipped,
                   (double)taps_before(a, start, a->input + a->pad_after)};
}

/* Takes a patch through one more axis. The two may be the same. */
static inline void extend(patch *to, const patch *from, const pooling *pool, int32_t axis,
                          int64_t output) {
    int64_t size = pool->window.axes[axis].input, dilation = pool->window.axes[axis].dilation;
    reach r = pool->reaches[axis][output];
    for (int64_t i = from->count - 1; i >= 0; i--)
        for (int64_t first = from->places[i].i * size + r.first, t = 0; t < r.count; t++)
            to->places[i * r.count + t].i = first + t * dilation;
    to->count = from->count * r.count;
    to->padded_count = from->padded_count * r.padded_count;
}

/* What the row of outputs that starts at `first` sees along all axes but the last. */
static patch patch_of_row(const pooling *pool, int64_t first, plait_wide *places) {
    patch rows = {.places = places, .count = 1, .padded_count = 1};
    int64_t rest = pool->outputs;
    places[0].i = 0;
    for (int32_t axis = 0; axis < pool->window.rank - 1; axis++) {
        rest /= pool->window.axes[axis].output;
        extend(&rows, &rows, pool, axis, first / rest);
        first %= rest;
    }
    return rows;
}

static void spread(const pooling *pool, const patch *seen, plait_wide *dx) {
    const plait_tensor *dy = pool->run->inputs[DY];
    pool->share(pool, seen, plait_number_at(dy, seen->output));
    for (int64_t tap = 0; tap < seen->count; tap++)
        dx[seen->places[tap].i].f += seen->values[tap].f;
}

static plait_status pool_plane(const void *job, int64_t plane, plait_wide *x, meter *m) {
    const pooling *pool = job;
    int32_t last = pool->window.rank - 1;
    int64_t width = pool->window.axes[last].output;
    int64_t n_results = pool->fold ? pool->outputs : pool->inputs;
    plait_wide *results = x + pool->inputs, *places = results + n_results;
    patch seen = {plane, plane * pool->outputs, places + pool->most_taps,
                  places + 2 * pool->most_taps};
    plait_wide_read(x, pool->x, plane * pool->inputs, pool->inputs);
    if (!plait_is_float(pool->x->dtype))
        plait_wide_cast(PLAIT_F64, pool->x->dtype, x, pool->inputs);
    memset(results, 0, n_results * sizeof *results);
    for (int64_t first = 0; first < pool->outputs; first += width) {
        patch rows = patch_of_row(pool, first, places);
        for (int64_t column = 0; column < width; column++, seen.output++) {
            extend(&seen, &rows, pool, last, column);
            PLAIT_TRY(spend(m, rows.count + seen.count));
            for (int64_t tap = 0, count = seen.count; tap < count; tap++)
                seen.values[tap] = x[seen.places[tap].i];
            if (pool->fold)
                results[first + column].f = pool->fold(pool, &seen);
            else
                spread(pool, &seen, results);
        }
    }
    if (!plait_is_float(pool->x->dtype))
        plait_wide_cast(pool->x->dtype, PLAIT_F64, results, n_results);
    plait_wide_write(pool->run->outputs[0], plane * n_results, results, n_results);
    return PLAIT_OK;
}

static plait_status for_each_plane(pooling pool) {
    PLAIT_SCOPED_ARENA(arena);
    pool.window = plait_window_of(pool.run->node, pool.x, NULL);
    pool.inputs = pool.outputs = pool.most_taps = 1;
    for (int32_t axis = 0; axis < pool.window.rank; axis++) {
        const plait_window_axis *a = &pool.window.axes[axis];
        if (!(pool.reaches[axis] = PLAIT_NEW(&arena, reach, a->output)))
            return PLAIT_FAILED;
        for (int64_t output = 0; output < a->output; output++)
            pool.reaches[axis][output] = reach_of(a, output);
        pool.inputs *= a->input;
        pool.outputs *= a->output;
        pool.most_taps *= PLAIT_MAX(1, PLAIT_MIN(a->kernel, a->input));
    }
    int64_t scratch = pool.inputs + (pool.fold ? pool.outputs : pool.inputs) + 3 * pool.most_taps;
    return for_each_costly_line(pool.run, plait_tensor_span(pool.x, 0, 2), scratch, scratch,
                                pool_plane, &pool);
}

static plait_status pool_run(const plait_run *run, const char *option, fold_fn *fold) {
    return for_each_plane(
        (pooling){run, run->inputs[0], plait_attr_int(run->node, option), .fold = fold});
}

static double divisor(const pooling *pool, const patch *seen) {
    return pool->option ? seen->padded_count : (double)seen->count;
}

static double average(const pooling *pool, const patch *seen) {
    double sum = 0;
    for (int64_t i = 0; i < seen->count; i++)
        sum += seen->values[i].f;
    return sum / divisor(pool, seen);
}

static double lp_norm(const pooling *pool, const patch *seen) {
    double sum = 0, p = (double)pool->option;
    for (int64_t i = 0; i < seen->count; i++) {
        double size = fabs(seen->values[i].f);
        sum += p == 1 ? size : p == 2 ? size * size : pow(size, p);
    }
    return p == 2 ? sqrt(sum) : pow(sum, 1 / p);
}

/* A tap's place in the flattened input. With storage_order, the spatial axes count in reverse. */
static int64_t flat_index(const pooling *pool, const patch *seen, int64_t tap) {
    const plait_tensor *x = pool->x;
    int64_t place = seen->places[tap].i, reversed = 0;
    for (int32_t axis = x->rank - 1; pool->option && axis >= 2; place /= x->dims[axis--])
        reversed = reversed * x->dims[axis] + place % x->dims[axis];
    return seen->plane * pool->inputs + (pool->option ? reversed : place);
}

/* The first NaN, or else the first of the greatest. */
static double maximum(const pooling *pool, const patch *seen) {
    plait_dtype dtype = pool->x->dtype;
    double top = dtype == PLAIT_I8 ? INT8_MIN : dtype == PLAIT_U8 ? 0 : -INFINITY;
    int64_t best = 0;
    for (int64_t i = 0; i < seen->count; i++) {
        double value = seen->values[i].f;
        if (isnan(value)) {
            best = i;
            break;
        }
        best += -(int64_t)(value > top) & (i - best);
        top = value > top ? value : top;
    }
    const plait_tensor *indices = plait_run_output(pool->run, 1);
    if (indices)
        ((int64_t *)indices->data)[seen->output] = seen->count ? flat_index(pool, seen, best) : -1;
    return seen->count ? seen->values[best].f : top;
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

/* ---- The gradients' kernels */

static plait_status spread_run(const plait_run *run, const char *option, share_fn *share) {
    return for_each_plane(
        (pooling){run, run->inputs[X], plait_attr_int(run->node, option), .share = share});
}

static void share_evenly(const pooling *pool, const patch *seen, double dy) {
    for (int64_t i = 0; i < seen->count; i++)
        seen->values[i].f = dy / divisor(pool, seen);
}

static void share_by_power(const pooling *pool, const patch *seen, double dy) {
    const plait_tensor *y = pool->run->inputs[Y];
    double norm = plait_number_at(y, seen->output);
    for (int64_t i = 0; i < seen->count; i++) {
        double x = seen->values[i].f;
        seen->values[i].f =
            x == 0 ? 0 : dy * copysign(pow(fabs(x) / norm, (double)pool->option - 1), x);
    }
}

/* To the last NaN, or else the first of the greatest, as in PyTorch. */
static void give_to_maximum(const pooling *pool, const patch *seen, double dy) {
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
    POOL("AveragePool", 1, COUNTS_PADDING, .shape = average_shape, .run = average_run,
         .gradient = average_gradient),
    POOL("LpPool", 1, POWER, .shape = lp_shape, .run = lp_run, .gradient = lp_gradient),
    POOL("MaxPool", 2, STORAGE_ORDER, .shape = max_shape, .run = max_run, .gradient = max_gradient),
    POOL_GRADIENT("AveragePoolGradient", 2, COUNTS_PADDING, average_gradient_run),
    POOL_GRADIENT("LpPoolGradient", 3, POWER, lp_gradient_run),
    POOL_GRADIENT("MaxPoolGradient", 3, STORAGE_ORDER, max_gradient_run),
    {0},
};
