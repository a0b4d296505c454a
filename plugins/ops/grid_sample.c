/* GridSample: each output pixel interpolates the input at a point that a grid gives. */
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/resample.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* For what is compiled apart for the commonest dtype and mode. */
#define INLINED static inline __attribute__((always_inline))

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
        d.inputs[X] = plait_cast_to(d.builder, d.inputs[X], PLAIT_F64);
    PLAIT_TRY(draft_finish(&d, results));
    if (is_whole)
        results[0] = plait_cast_to(d.builder, results[0], dtype);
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
    bool corners, wants_slopes;
} sampler;

static inline double number_in(const plait_tensor *x, plait_dtype dtype, int64_t offset) {
    return dtype == PLAIT_F32 ? ((const float *)x->data)[offset]
                              : plait_load_double(dtype, x->data, offset);
}

/* Brings a coordinate inside, as far as the padding says to. */
static inline double padded(const sampler *s, double at, double size) {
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

INLINED void find_taps(taps *t, const sampler *s, double point, int64_t extent) {
    const double a = -0.75;
    double size = (double)extent, unpadded = pixel_at(s, point, size);
    double at = s->taps < 4 ? padded(s, unpadded, size) : unpadded;
    double first = s->taps == 1 ? roundeven(at) : s->taps == 2 ? floor(at) : floor(at) - 1;
    for (int32_t i = 0; i < s->taps; i++) {
        double index = padded(s, first + i, size), distance = first + i - at;
        t->indices[i] = index >= 0 && index < size ? (int64_t)index : -1;
        t->weights[i] = s->taps == 1   ? 1
                        : s->taps == 2 ? 1 - fabs(distance)
                                       : filter_weight(true, a, distance);
    }
    if (!s->wants_slopes)
        return;
    double speed = (size - s->corners) / 2 * (s->taps < 4 ? padded_slope(s, unpadded, size) : 1);
    for (int32_t i = 0; i < s->taps; i++)
        t->slopes[i] =
            speed * (s->taps == 4 ? cubic_slope(a, at - first - i) : (s->taps - 1) * (2 * i - 1));
}

/* The taps of a point along each axis, from the last. Returns how many pixels they span. */
INLINED int64_t taps_of(const sampler *s, int64_t point, taps *along) {
    int32_t rank = s->x->rank - 2;
    int64_t corners = 1;
    for (int32_t i = 0; i < rank; i++, corners *= s->taps)
        find_taps(&along[i], s, number_in(s->grid, s->grid->dtype, point * rank + i),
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

/* Lists the pixels that a point reads, without the zeros, and returns how many they are. */
INLINED int64_t list_corners(const sampler *s, int64_t point, plait_wide *offsets,
                             plait_wide *weights) {
    taps along[PLAIT_MAX_RANK];
    int64_t count = 1;
    taps_of(s, point, along);
    offsets[0].i = 0;
    weights[0].f = 1;
    for (int32_t i = 0; i < s->x->rank - 2; i++) {
        int64_t stride = s->x->strides[s->x->rank - 1 - i], kept[4], n_kept = 0;
        for (int32_t tap = 0; tap < s->taps; tap++)
            if (along[i].indices[tap] >= 0)
                kept[n_kept++] = tap;
        for (int64_t k = n_kept - 1; k >= 0; k--)
            for (int64_t j = 0; j < count; j++) {
                offsets[k * count + j].i = offsets[j].i + along[i].indices[kept[k]] * stride;
                weights[k * count + j].f = weights[j].f * along[i].weights[kept[k]];
            }
        count *= n_kept;
    }
    return count;
}

enum { BATCH = 64, BAND = 4 };

/* A batch of points. The corners of point p end at ends[p]. */
typedef struct {
    int64_t count, ends[BATCH];
    plait_wide *offsets, *weights;
} stencil;

INLINED void fill_stencil(stencil *st, sampler s, int32_t n_taps, int64_t first) {
    s.taps = n_taps;
    s.wants_slopes = false;
    for (int64_t p = 0, end = 0; p < st->count; st->ends[p++] = end)
        end += list_corners(&s, first + p, st->offsets + end, st->weights + end);
}

/* A band of channels, each of which starts at its own offset in x. */
INLINED void sample_band(plait_wide totals[BAND][BATCH], const stencil *st, const plait_tensor *x,
                         plait_dtype dtype, const int64_t *starts) {
    for (int64_t p = 0, corner = 0; p < st->count; p++) {
        double sums[BAND] = {0};
        for (; corner < st->ends[p]; corner++)
            for (int32_t c = 0; c < BAND; c++)
                sums[c] +=
                    st->weights[corner].f * number_in(x, dtype, starts[c] + st->offsets[corner].i);
        for (int32_t c = 0; c < BAND; c++)
            totals[c][p].f = sums[c];
    }
}

static int64_t corners_in_batch(const sampler *s) {
    int64_t corners = BATCH;
    for (int32_t axis = 2; axis < s->x->rank; axis++)
        corners *= s->taps;
    return corners;
}

static plait_status sample_batch(const void *job, int64_t batch, plait_wide *scratch, meter *m) {
    const sampler *s = job;
    const plait_tensor *x = s->x, *y = s->y;
    int64_t channels = y->dims[1], points = plait_tensor_span(y, 2, y->rank);
    int64_t batches = plait_ceil_div(points, BATCH), image = batch / batches,
            first = batch % batches * BATCH;
    stencil st = {PLAIT_MIN(BATCH, points - first), .offsets = scratch,
                  .weights = scratch + corners_in_batch(s)};
    if (s->taps == 2)
        fill_stencil(&st, *s, 2, image * points + first);
    else
        fill_stencil(&st, *s, s->taps, image * points + first);
    for (int64_t channel = 0; channel < channels; channel += BAND) {
        plait_wide totals[BAND][BATCH];
        int64_t starts[BAND];
        for (int32_t c = 0; c < BAND; c++)
            starts[c] =
                image * x->strides[0] + PLAIT_MIN(channel + c, channels - 1) * x->strides[1];
        if (x->dtype == PLAIT_F32)
            sample_band(totals, &st, x, PLAIT_F32, starts);
        else
            sample_band(totals, &st, x, x->dtype, starts);
        for (int32_t c = 0; c < BAND && channel + c < channels; c++)
            plait_wide_store(plait_element(y, (image * channels + channel + c) * points + first), 1,
                             y->dtype, totals[c], st.count);
        PLAIT_TRY(spend(m, BAND * st.ends[st.count - 1]));
    }
    return PLAIT_OK;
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
    int64_t batches = plait_ceil_div(plait_tensor_span(s.y, 2, s.y->rank), BATCH);
    return for_each_costly_line(run, s.y->dims[0] * batches, corners_in_batch(&s) * s.y->dims[1],
                                2 * corners_in_batch(&s), sample_batch, &s);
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
    taps along[PLAIT_MAX_RANK - 2] = {0};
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

static plait_status spread_image(const void *job, int64_t image, plait_wide *x, meter *m) {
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
        PLAIT_TRY(spend(m, corners_in_batch(s) / BATCH * channels));
    }
    plait_wide_write(s->run->outputs[X], image * size, dx, size);
    return PLAIT_OK;
}

static plait_status backward_run(const plait_run *run) {
    sampler s = sampler_of(run, run->inputs[DY]);
    s.wants_slopes = true;
    int64_t size = plait_tensor_span(s.x, 1, s.x->rank);
    if (size > 0)
        return for_each_costly_line(run, s.x->dims[0], size, 2 * size + s.x->dims[1], spread_image,
                                    &s);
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
