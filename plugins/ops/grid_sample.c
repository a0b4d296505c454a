/* GridSample: each output pixel interpolates the input at a point that a grid gives. */
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/resample.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

enum { X, GRID, DY };

#define MODES "nearest linear cubic"
#define PADDINGS "zeros border reflection"
enum { ZEROS, BORDER, REFLECTION };

/* The modes were once "bilinear" and "bicubic". Integers and bools are sampled as doubles. */
static plait_status grid_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                 plait_value **results) {
    draft d;
    PLAIT_TRY(draft_start(&d, graph, old));
    plait_attr mode = draft_take(&d, "mode", PLAIT_ATTR_STRING);
    if (mode.size && opset < 20 && strncmp(mode.data, "bi", 2) == 0)
        mode.data = (const char *)mode.data + 2;
    if (mode.size)
        draft_set_attr(&d, mode);
    plait_dtype dtype = dtype_of(d.inputs[X]);
    bool is_whole = plait_is_integer(dtype) || dtype == PLAIT_BOOL;
    if (is_whole)
        d.inputs[X] = cast_to(d.builder, d.inputs[X], PLAIT_F64);
    PLAIT_TRY(draft_finish(&d, results));
    if (is_whole)
        results[0] = cast_to(d.builder, results[0], dtype);
    return host->graph_status(graph);
}

static plait_status grid_shape(const plait_shape *call) {
    const plait_type *x = call->inputs[X], *grid = call->inputs[GRID];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(need_choice(call->node, "mode", MODES));
    PLAIT_TRY(need_choice(call->node, "padding_mode", PADDINGS));
    PLAIT_TRY(keep_shape(call, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, GRID, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 3, PLAIT_MAX_RANK));
    if (x->rank < 0)
        return PLAIT_OK;
    PLAIT_TRY(plait_need_rank(call, GRID, x->rank, x->rank));
    if (plait_dim_differs(dim_of(grid, -1), x->rank - 2) ||
        plait_dim_differs(dim_of(grid, 0), x->dims[0]))
        return plait_conflict(call, X, GRID, "do not fit as images and points in them");
    for (int32_t axis = 2; axis < x->rank; axis++) {
        if (x->dims[axis] == 0)
            return PLAIT_FAIL("axis %d of %s has nothing to sample", axis, plait_type_text(x).text);
        out->dims[axis] = dim_of(grid, axis - 1);
    }
    return PLAIT_OK;
}

typedef struct {
    const plait_run *run;
    const plait_tensor *x, *grid, *y; /* for the gradient, y is dy */
    int32_t taps;                     /* along each axis: 1, 2 or 4 */
    int32_t padding;
    bool corners;
} sampler;

/* Brings a coordinate inside, as far as the padding says to. */
static double padded(const sampler *s, double at, double size) {
    double low = s->corners ? 0 : -0.5, span = s->corners ? size - 1 : size;
    if (s->padding == REFLECTION)
        at = span > 0 ? low + span - fabs(fmod(fabs(at - low), 2 * span) - span) : 0;
    return s->padding == ZEROS ? at : fmin(fmax(at, 0), size - 1);
}

/* How fast that result moves with the coordinate. */
static double padded_slope(const sampler *s, double at, double size) {
    double low = s->corners ? 0 : -0.5, span = s->corners ? size - 1 : size;
    double inside = padded(s, at, size);
    if (s->padding != ZEROS && (inside <= 0 || inside >= size - 1))
        return 0;
    bool is_mirrored =
        s->padding == REFLECTION && (at < low) != (fmod(fabs(at - low), 2 * span) > span);
    return is_mirrored ? -1 : 1;
}

/* An index is -1 for a tap that reads a zero. */
typedef struct {
    int64_t indices[4];
    double weights[4], slopes[4]; /* the weights' derivatives by the point */
} taps;

/* Narrower floats are placed in float, as other runtimes do, so that a tie falls alike. */
static double pixel_at(const sampler *s, double point, double size) {
    float p = (float)point, n = (float)size;
    if (s->grid->dtype == PLAIT_F64)
        return s->corners ? (point + 1) / 2 * (size - 1) : ((point + 1) * size - 1) / 2;
    return s->corners ? (p + 1) / 2 * (n - 1) : ((p + 1) * n - 1) / 2;
}

static taps taps_along(const sampler *s, double point, int64_t extent) {
    const double a = -0.75;
    double size = (double)extent, at = pixel_at(s, point, size), speed = (size - s->corners) / 2;
    if (s->taps < 4) {
        speed *= padded_slope(s, at, size);
        at = padded(s, at, size);
    }
    double first = s->taps == 1 ? roundeven(at) : s->taps == 2 ? floor(at) : floor(at) - 1;
    taps t;
    for (int32_t i = 0; i < s->taps; i++) {
        double index = padded(s, first + i, size);
        t.indices[i] = index >= 0 && index < size ? (int64_t)index : -1;
        t.weights[i] = s->taps == 1 ? 1 : filter_weight(s->taps == 4, a, first + i - at);
        t.slopes[i] =
            speed * (s->taps == 4 ? cubic_slope(a, at - first - i) : (s->taps - 1) * (2 * i - 1));
    }
    return t;
}

/* The taps of a point along each axis, from the last. Returns how many pixels they span. */
static int64_t taps_of(const sampler *s, int64_t point, taps *along) {
    int32_t rank = s->x->rank - 2;
    int64_t corners = 1;
    for (int32_t i = 0; i < rank; i++, corners *= s->taps)
        along[i] = taps_along(s, plait_load_double(s->grid->dtype, s->grid->data, point * rank + i),
                              s->x->dims[s->x->rank - 1 - i]);
    return corners;
}

/* Where one of those pixels lies in its channel, or -1 for a zero. */
static int64_t corner_offset(const sampler *s, const taps *along, int64_t corner) {
    int64_t offset = 0;
    for (int32_t i = 0; i < s->x->rank - 2; i++, corner /= s->taps) {
        if (along[i].indices[corner % s->taps] < 0)
            return -1;
        offset += along[i].indices[corner % s->taps] * s->x->strides[s->x->rank - 1 - i];
    }
    return offset;
}

/* Its weight; or, unless `by` is -1, the derivative of that by one coordinate. */
static double corner_weight(const sampler *s, const taps *along, int64_t corner, int32_t by) {
    double weight = 1;
    for (int32_t i = 0; i < s->x->rank - 2; i++, corner /= s->taps)
        weight *= (i == by ? along[i].slopes : along[i].weights)[corner % s->taps];
    return weight;
}

/* One point, for all channels. */
static void sample_point(const void *job, int64_t point, plait_wide *totals) {
    const sampler *s = job;
    const plait_tensor *x = s->x, *y = s->y;
    int64_t channels = y->dims[1], points = plait_tensor_span(y, 2, y->rank);
    taps along[PLAIT_MAX_RANK];
    int64_t corners = taps_of(s, point, along);
    memset(totals, 0, channels * sizeof *totals);
    for (int64_t corner = 0; corner < corners; corner++) {
        int64_t offset = corner_offset(s, along, corner);
        if (offset < 0)
            continue;
        plait_wide weight = {.f = corner_weight(s, along, corner, -1)};
        plait_wide_load(totals + channels, x->dtype,
                        plait_element(x, point / points * x->strides[0] + offset), x->strides[1],
                        channels);
        add_outer_product(x->dtype, totals, &weight, 1, totals + channels, channels);
    }
    plait_wide_store(plait_element(y, point / points * y->strides[0] + point % points), points,
                     y->dtype, totals, channels);
}

static sampler sampler_of(const plait_run *run, const plait_tensor *y) {
    return (sampler){.run = run,
                     .x = run->inputs[X],
                     .grid = run->inputs[GRID],
                     .y = y,
                     .taps = 1 << choice_of(run->node, "mode", MODES),
                     .padding = choice_of(run->node, "padding_mode", PADDINGS),
                     .corners = plait_attr_int(run->node, "align_corners")};
}

static plait_status grid_run(const plait_run *run) {
    sampler s = sampler_of(run, run->outputs[0]);
    int64_t channels = s.y->dims[1];
    return for_each_line(plait_tensor_count(s.y) / channels, 4 * channels, 2 * channels,
                         sample_point, &s);
}

/* ---- dx, dgrid = GridSampleGradient(x, grid, dy) */

static plait_status grid_gradient(plait_node *node, plait_value *const *output_grads,
                                  const bool *wanted, plait_value **input_grads) {
    plait_value *inputs[] = {host->node_input(node, X), host->node_input(node, GRID),
                             output_grads[0]};
    const plait_node *backward =
        plait_build_node(plait_builder_backward(node), "plait.GridSampleGradient",
                         host->node_attrs(node), inputs, 3, 1 + wanted[GRID]);
    for (int32_t i = X; backward && i <= GRID; i++)
        input_grads[i] = host->node_output(backward, i);
    return PLAIT_OK;
}

static plait_status backward_shape(const plait_shape *call) {
    return shapes_from_forward(call, grid_shape);
}

/* `x` and `dx` hold the point's image, and `dy` its own channels. */
static void spread_point(const sampler *s, int64_t point, const plait_wide *dy, const plait_wide *x,
                         plait_wide *dx) {
    int32_t rank = s->x->rank - 2;
    taps along[PLAIT_MAX_RANK];
    plait_wide moves[PLAIT_MAX_RANK] = {0};
    for (int64_t corner = 0, corners = taps_of(s, point, along); corner < corners; corner++) {
        int64_t offset = corner_offset(s, along, corner);
        if (offset < 0)
            continue;
        double weight = corner_weight(s, along, corner, -1), product = 0;
        for (int64_t c = 0; c < s->x->dims[1]; c++, offset += s->x->strides[1]) {
            dx[offset].f += weight * dy[c].f;
            product += x[offset].f * dy[c].f;
        }
        for (int32_t i = 0; i < rank; i++)
            moves[i].f += product * corner_weight(s, along, corner, i);
    }
    if (plait_run_output(s->run, GRID))
        plait_wide_write(s->run->outputs[GRID], point * rank, moves, rank);
}

static void spread_image(const void *job, int64_t image, plait_wide *x) {
    const sampler *s = job;
    int64_t size = plait_tensor_span(s->x, 1, s->x->rank), channels = s->x->dims[1];
    int64_t points = plait_tensor_span(s->y, 2, s->y->rank);
    plait_tensor by_point = with_axes_last(s->y, 1U << 1);
    plait_wide *dx = x + size, *dy = dx + size;
    plait_wide_read(x, s->x, image * size, size);
    memset(dx, 0, size * sizeof *dx);
    for (int64_t point = image * points; point < (image + 1) * points; point++) {
        plait_wide_read(dy, &by_point, point * channels, channels);
        spread_point(s, point, dy, x, dx);
    }
    plait_wide_write(s->run->outputs[X], image * size, dx, size);
}

static plait_status backward_run(const plait_run *run) {
    sampler s = sampler_of(run, run->inputs[DY]);
    int64_t size = plait_tensor_span(s.x, 1, s.x->rank);
    if (size > 0)
        return for_each_line(s.x->dims[0], size, 2 * size + s.x->dims[1], spread_image, &s);
    fill(run->outputs[GRID], &(uint64_t){0});
    return PLAIT_OK;
}

#define GRID_ATTRS                                                                                 \
    PLAIT_ATTRS(PLAIT_INT("align_corners", 0), PLAIT_STRING("mode", "linear"),                     \
                PLAIT_STRING("padding_mode", "zeros"))

const plait_op grid_sample_ops[] = {
    PLAIT_OP("GridSample", 2, 2, .attrs = GRID_ATTRS, .upgrade = grid_upgrade, .shape = grid_shape,
             .reverse = reverse_dtype, .run = grid_run, .gradient = grid_gradient),
    PLAIT_OP_WITH_OUTPUTS("GridSampleGradient", 3, 3, 2, .domain = "plait", .attrs = GRID_ATTRS,
                          .shape = backward_shape, .run = backward_run),
    {0},
};
