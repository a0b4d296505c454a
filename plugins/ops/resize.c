/* Resize and Upsample: which inputs each output samples. Sizes and coordinates are worked out in
 * float, as exporters and other runtimes do, so that a tie between two neighbours falls alike. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/resample.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

enum { X, ROI, SCALES, SIZES, X_SHAPE };

#define MODES "nearest linear cubic"
enum { NEAREST, LINEAR, CUBIC };
#define TRANSFORMS                                                                                 \
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "                 \
    "tf_half_pixel_for_nn tf_crop_and_resize"
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, CORNERS, ASYMMETRIC, TF_NEAREST, CROP };
/* The last is opset 10's: down when enlarging, and up when shrinking. */
#define ROUNDINGS "round_prefer_floor round_prefer_ceil floor ceil legacy"
enum { HALF_DOWN, HALF_UP, DOWN, UP, LEGACY };
#define POLICIES "stretch not_larger not_smaller"
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

/* ---- Older forms */

static plait_value *legacy_resize(plait_builder b, plait_value *x, plait_value *scales,
                                  const char *mode) {
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_STRING("mode", mode), PLAIT_STRING("nearest_mode", "legacy"),
                    PLAIT_STRING("coordinate_transformation_mode", "asymmetric"));
    return PLAIT_BUILD(b, "Resize", attrs, x, NULL, scales);
}

static plait_status upsample_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                     plait_value **results) {
    draft d;
    PLAIT_TRY(draft_start(&d, graph, old));
    plait_attr mode = draft_take(&d, "mode", PLAIT_ATTR_STRING);
    plait_attr scales = draft_take(&d, "scales", PLAIT_ATTR_FLOATS);
    plait_attr height = draft_take(&d, "height_scale", PLAIT_ATTR_FLOAT);
    plait_attr width = draft_take(&d, "width_scale", PLAIT_ATTR_FLOAT);
    const float of_images[] = {1, 1, (float)height.f, (float)width.f};
    if (height.size && width.size)
        scales = (plait_attr)PLAIT_ATTR(FLOATS, "scales", .data = of_images, .count = 4);
    if (mode.size && strcmp(mode.data, "bilinear") == 0)
        mode.data = "linear";
    if (scales.size) {
        plait_tensor list = plait_tensor_make(PLAIT_F32, 1, &scales.count, (void *)scales.data);
        d.inputs[1] = host->graph_add_constant(graph, NULL, &list, PLAIT_DATA_COPY);
    }
    if (d.n_attrs > 0 || !d.inputs[1])
        return PLAIT_DECLINED;
    results[0] =
        legacy_resize(d.builder, d.inputs[X], d.inputs[1], mode.size ? mode.data : "nearest");
    return host->graph_status(graph);
}

static plait_status upsample_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, X, X + 1, PLAIT_COMPUTABLE_SET));
    return plait_set_rank(call->outputs[0], call->inputs[X]->rank);
}

static plait_status upsample_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    results[0] = legacy_resize(b, host->node_input(node, X), host->node_input(node, 1),
                               plait_attr_string(node, "mode"));
    return host->graph_status(b.graph);
}

static plait_status resize_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                   plait_value **results) {
    return opset < 11 ? upsample_upgrade(graph, old, opset, results) : PLAIT_DECLINED;
}

/* ---- Sizes */

static plait_sizes resized_axes(const plait_node *node, int32_t rank) {
    plait_ints listed = plait_attr_ints(node, "axes");
    plait_sizes axes = {.count = listed.count ? PLAIT_MIN(listed.count, rank + 1) : rank,
                        .known = true};
    for (int32_t i = 0; i < axes.count; i++)
        axes.at[i] = listed.count ? listed.at[i] : i;
    return axes;
}

static plait_dim scaled_size(plait_graph *graph, plait_dim size, float scale) {
    int exponent;
    if (scale == floorf(scale))
        return DIM(MUL, size, (int64_t)scale);
    if (frexpf(scale, &exponent) == 0.5F)
        return DIM(DIV, size, (int64_t)(1 / scale));
    return plait_dim_is_number(size) ? (int64_t)fminf((float)size * scale, 0x1p62F)
                                     : PLAIT_DIM_UNKNOWN;
}

/* The one scale that keeps the aspect ratio. */
static float common_scale(const plait_node *node, const plait_sizes *axes, const int64_t *sizes,
                          const int64_t *dims, int32_t rank) {
    bool least = choice_of(node, "keep_aspect_ratio_policy", POLICIES) == NOT_LARGER;
    float common = NAN;
    for (int32_t i = 0; i < axes->count; i++) {
        float scale = (float)sizes[i] / (float)dims[plait_axis(axes->at[i], rank)];
        common = least ? fminf(common, scale) : fmaxf(common, scale);
    }
    return common;
}

static plait_status shape_by_scales(const plait_shape *call, const plait_sizes *axes) {
    const plait_tensor *scales = call->data ? call->data[SCALES] : NULL;
    plait_type *out = call->outputs[0];
    for (int32_t i = 0; i < axes->count; i++) {
        plait_dim *size = &out->dims[plait_axis(axes->at[i], out->rank)];
        float scale = scales ? (float)plait_number_at(scales, i) : 1;
        if (!(scale >= 0x1p-40F && scale <= 0x1p40F))
            return PLAIT_FAIL("the scale %g is out of range", scale);
        *size = scales ? scaled_size(call->graph, *size, scale) : PLAIT_DIM_UNKNOWN;
    }
    return PLAIT_OK;
}

static plait_status shape_by_sizes(const plait_shape *call, const plait_sizes *axes) {
    const plait_type *in = call->inputs[X];
    plait_type wanted = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(read_shape(call, SIZES, &wanted));
    wanted.dtype = PLAIT_I64;
    bool stretches = choice_of(call->node, "keep_aspect_ratio_policy", POLICIES) == STRETCH;
    bool numbers = plait_type_is_fixed(in) && plait_type_is_fixed(&wanted);
    float scale = numbers ? common_scale(call->node, axes, wanted.dims, in->dims, in->rank) : 0;
    for (int32_t i = 0; i < axes->count; i++) {
        int32_t axis = plait_axis(axes->at[i], in->rank);
        plait_dim size = stretches ? dim_of(&wanted, i) : PLAIT_DIM_UNKNOWN;
        if (!stretches && numbers)
            size = (int64_t)fminf(roundf(scale * (float)in->dims[axis]), 0x1p62F);
        if (in->dims[axis] == 0 && plait_dim_differs(size, 0))
            return PLAIT_FAIL("axis %d of %s has nothing to sample", axis,
                              plait_type_text(in).text);
        call->outputs[0]->dims[axis] = size;
    }
    return PLAIT_OK;
}

/* An empty list counts as one that is left out. */
static plait_dim length_of(const plait_shape *call, int32_t index) {
    return plait_shape_input(call, index) ? dim_of(call->inputs[index], 0) : 0;
}

static plait_status check_resize(const plait_shape *call) {
    PLAIT_TRY(need_choice(call->node, "mode", MODES));
    PLAIT_TRY(need_choice(call->node, "coordinate_transformation_mode", TRANSFORMS));
    PLAIT_TRY(need_choice(call->node, "nearest_mode", ROUNDINGS));
    PLAIT_TRY(need_choice(call->node, "keep_aspect_ratio_policy", POLICIES));
    PLAIT_TRY(plait_need_dtype(call, ROI, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, SCALES, PLAIT_FLOAT_SET));
    for (int32_t index = ROI; index <= SIZES; index++)
        PLAIT_TRY(plait_need_rank(call, index, 1, 1));
    bool copies = choice_of(call->node, "mode", MODES) == NEAREST;
    return keep_shape(call, copies ? PLAIT_COMPUTABLE_SET : PLAIT_NUMBER_SET);
}

static plait_status resize_shape(const plait_shape *call) {
    int32_t rank = call->inputs[X]->rank;
    PLAIT_TRY(check_resize(call));
    if (rank < 0)
        return PLAIT_OK;
    uint32_t mask;
    plait_sizes axes = resized_axes(call->node, rank);
    PLAIT_TRY(plait_axes_mask(&axes, rank, &mask));
    bool crops = choice_of(call->node, "coordinate_transformation_mode", TRANSFORMS) == CROP;
    if (crops && plait_dim_differs(length_of(call, ROI), 2L * axes.count))
        return PLAIT_FAIL("roi must have two entries for each of the %d axes", axes.count);
    plait_dim scales = length_of(call, SCALES), sizes = length_of(call, SIZES);
    if (scales == 0 && !plait_dim_differs(sizes, axes.count))
        return shape_by_sizes(call, &axes);
    if (sizes == 0 && !plait_dim_differs(scales, axes.count))
        return shape_by_scales(call, &axes);
    if (!plait_dim_is_number(scales) || !plait_dim_is_number(sizes))
        return plait_set_rank(call->outputs[0], rank);
    return PLAIT_FAIL("there are %" PRId64 " scales and %" PRId64 " sizes for %d axes", scales,
                      sizes, axes.count);
}

/* ---- Sampling one axis */

typedef struct {
    int32_t transform;
    int64_t from, to;
    float scale, roi_start, roi_end;
} mapping;

static float source_of(const mapping *m, int64_t output) {
    float at = (float)output, from = (float)m->from, to = (float)m->to;
    switch (m->transform) {
    case ASYMMETRIC:
        return at / m->scale;
    case TF_NEAREST:
        return (at + 0.5F) / m->scale;
    case CORNERS:
        return m->to > 1 ? at * (from - 1) / (to - 1) : 0;
    case CROP:
        return m->to > 1 ? m->roi_start * (from - 1) +
                               at * (m->roi_end - m->roi_start) * (from - 1) / (to - 1)
                         : 0.5F * (m->roi_start + m->roi_end) * (from - 1);
    case SYMMETRIC:
        return from / 2 * (1 - to / (m->scale * from)) + (at + 0.5F) / m->scale - 0.5F;
    default:
        return m->transform == PYTORCH && m->to == 1 ? 0 : (at + 0.5F) / m->scale - 0.5F;
    }
}

static double bounded_source(const mapping *m, int64_t output) {
    return fmin(fmax(source_of(m, output), -1), (double)m->from);
}

static int64_t inside(const mapping *m, double index) {
    return PLAIT_MAX(0, PLAIT_MIN((int64_t)index, m->from - 1));
}

static plait_status pick_nearest(plait_arena *arena, const plait_node *node, const mapping *m,
                                 sampling *s) {
    int32_t rounding = choice_of(node, "nearest_mode", ROUNDINGS);
    bool up = rounding == HALF_DOWN || rounding == UP || (rounding == LEGACY && m->scale < 1);
    const double half =
        0.5 + 1e-6; /* a float may land just off a tie; ONNX Runtime allows as much */
    double shift = rounding == HALF_DOWN ? -half : rounding == HALF_UP ? half : 0;
    *s = (sampling){.taps = 1, .indices = PLAIT_NEW(arena, int64_t, m->to)};
    if (!s->indices)
        return PLAIT_FAILED;
    for (int64_t j = 0; j < m->to; j++) {
        double at = bounded_source(m, j) + shift;
        s->indices[j] = inside(m, up ? ceil(at) : floor(at));
    }
    return PLAIT_OK;
}

/* Antialiasing stretches the filter by as much as the axis shrinks. */
static plait_status weigh_taps(plait_arena *arena, const plait_node *node, const mapping *m,
                               sampling *s) {
    bool cubic = choice_of(node, "mode", MODES) == CUBIC;
    bool excludes = plait_attr_int(node, "exclude_outside");
    double a = plait_attr_float(node, "cubic_coeff_a");
    double squeeze = plait_attr_int(node, "antialias") ? fmin(m->scale, 1) : 1;
    double radius = ceil((cubic ? 2 : 1) / squeeze);
    s->taps = 2 * (int64_t)radius;
    s->indices = PLAIT_NEW(arena, int64_t, m->to * s->taps);
    s->weights = PLAIT_NEW(arena, double, m->to * s->taps);
    if (!s->indices || !s->weights)
        return PLAIT_FAILED;
    for (int64_t j = 0; j < m->to; j++) {
        double at = bounded_source(m, j), total = 0;
        double *weights = s->weights + j * s->taps;
        for (int64_t t = 0; t < s->taps; t++) {
            double index = floor(at) - radius + 1 + (double)t;
            s->indices[j * s->taps + t] = inside(m, index);
            bool dropped = excludes && index != (double)inside(m, index);
            total += weights[t] = dropped ? 0 : filter_weight(cubic, a, (index - at) * squeeze);
        }
        for (int64_t t = 0; t < s->taps; t++)
            weights[t] /= total;
    }
    return PLAIT_OK;
}

/* ---- The kernel */

static float listed(const plait_tensor *list, int64_t i) {
    return (float)plait_number_at(list, i * list->strides[0]);
}

static mapping mapping_of(const plait_run *run, const plait_sizes *axes, int32_t i) {
    const plait_tensor *x = run->inputs[X], *scales = plait_run_input(run, SCALES);
    int32_t axis = plait_axis(axes->at[i], x->rank);
    mapping m = {.transform = choice_of(run->node, "coordinate_transformation_mode", TRANSFORMS),
                 .from = x->dims[axis],
                 .to = run->outputs[0]->dims[axis],
                 .roi_end = 1};
    if (scales && scales->dims[0] > 0)
        m.scale = listed(scales, i);
    else if (choice_of(run->node, "keep_aspect_ratio_policy", POLICIES) == STRETCH)
        m.scale = (float)m.to / (float)m.from;
    else
        m.scale =
            common_scale(run->node, axes, plait_sizes_of(run->inputs[SIZES]).at, x->dims, x->rank);
    if (m.transform == CROP) {
        m.roi_start = listed(run->inputs[ROI], i);
        m.roi_end = listed(run->inputs[ROI], axes->count + i);
    }
    return m;
}

static bool is_outside(const mapping *m, int64_t output) {
    return m->transform == CROP &&
           (source_of(m, output) < 0 || source_of(m, output) > (float)(m->from - 1));
}

static void extrapolate(const plait_run *run, const mapping *m, int32_t axis) {
    uint64_t element;
    plait_store_double(run->outputs[0]->dtype, &element, 0,
                       plait_attr_float(run->node, "extrapolation_value"));
    for (int64_t j = 0; j < m->to; j++)
        if (is_outside(m, j)) {
            plait_tensor outside = plait_narrowed(run->outputs[0], axis, j, 1);
            fill(&outside, &element);
        }
}

/* An axis that stays as it is gets none. */
static plait_status sample_axis(plait_arena *arena, const plait_node *node, const mapping *m,
                                sampling *s) {
    if (m->scale == 1 && m->to == m->from && m->roi_start == 0 && m->roi_end == 1)
        return PLAIT_OK;
    bool copies = choice_of(node, "mode", MODES) == NEAREST;
    return (copies ? pick_nearest : weigh_taps)(arena, node, m, s);
}

static plait_status resize_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t rank = run->inputs[X]->rank;
    plait_sizes axes = resized_axes(run->node, rank);
    mapping mappings[PLAIT_MAX_RANK];
    sampling samplings[PLAIT_MAX_RANK] = {0};
    for (int32_t i = 0; i < axes.count; i++) {
        mappings[i] = mapping_of(run, &axes, i);
        PLAIT_TRY(
            sample_axis(&arena, run->node, &mappings[i], &samplings[plait_axis(axes.at[i], rank)]));
    }
    PLAIT_TRY(resample(run->outputs[0], run->inputs[X], samplings));
    for (int32_t i = 0; i < axes.count && mappings[i].transform == CROP; i++)
        extrapolate(run, &mappings[i], plait_axis(axes.at[i], rank));
    return PLAIT_OK;
}

/* ---- ResizeGradient(dy, roi, scales, sizes, x's shape). The region gets no gradient. */

GRADIENT(resize_gradient) {
    return PLAIT_BUILD(b, "plait.ResizeGradient", host->node_attrs(b.origin), dy,
                       host->node_input(b.origin, ROI), host->node_input(b.origin, SCALES),
                       host->node_input(b.origin, SIZES), plait_shape_of(b, x));
}

static plait_status backward_shape(const plait_shape *call) {
    return shape_from_forward(call, X_SHAPE, resize_shape);
}

static plait_status backward_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    plait_tensor dy = *run->inputs[0], *dx = run->outputs[0];
    if (plait_tensor_count(&dy) == 0) {
        fill(dx, &(uint64_t){0});
        return PLAIT_OK;
    }
    plait_run forward = *run;
    forward.inputs = (const plait_tensor *[]){dx, run->inputs[ROI], run->inputs[SCALES],
                                              run->inputs[SIZES], run->inputs[X_SHAPE]};
    forward.outputs = &(plait_tensor *){&dy};
    plait_sizes axes = resized_axes(run->node, dx->rank);
    sampling samplings[PLAIT_MAX_RANK] = {0};
    for (int32_t i = 0; i < axes.count; i++) {
        mapping m = mapping_of(&forward, &axes, i);
        sampling *s = &samplings[plait_axis(axes.at[i], dx->rank)];
        bool *is_blank = PLAIT_NEW(&arena, bool, m.to);
        PLAIT_TRY(is_blank ? sample_axis(&arena, run->node, &m, s) : PLAIT_FAILED);
        for (int64_t j = 0; j < m.to; j++)
            is_blank[j] = is_outside(&m, j);
        PLAIT_TRY(s->indices ? transpose_sampling(&arena, s, m.from, m.to, is_blank) : PLAIT_OK);
    }
    return resample(dx, &dy, samplings);
}

#define RESIZE_ATTRS                                                                               \
    PLAIT_ATTRS(PLAIT_INT("antialias", 0), PLAIT_OMITTABLE(INTS, "axes"),                          \
                PLAIT_STRING("coordinate_transformation_mode", "half_pixel"),                      \
                PLAIT_FLOAT("cubic_coeff_a", -0.75), PLAIT_INT("exclude_outside", 0),              \
                PLAIT_FLOAT("extrapolation_value", 0),                                             \
                PLAIT_STRING("keep_aspect_ratio_policy", "stretch"),                               \
                PLAIT_STRING("mode", "nearest"),                                                   \
                PLAIT_STRING("nearest_mode", "round_prefer_floor"))

const plait_op resize_ops[] = {
    PLAIT_OP("Resize", 1, 4, .flags = PLAIT_OP_ANY_STRIDES, .size_inputs = 1 << SCALES | 1 << SIZES,
             .attrs = RESIZE_ATTRS, .upgrade = resize_upgrade, .shape = resize_shape,
             .reverse = reverse_dtype, .run = resize_run, .gradient = resize_gradient),
    PLAIT_OP("ResizeGradient", 1, 5, .domain = "plait", .flags = PLAIT_OP_ANY_STRIDES,
             .size_inputs = 1 << SCALES | 1 << SIZES | 1 << X_SHAPE, .attrs = RESIZE_ATTRS,
             .shape = backward_shape, .reverse = reverse_dtype, .run = backward_run),
    PLAIT_OP("Upsample", 2, 2, .attrs = PLAIT_ATTRS(PLAIT_STRING("mode", "nearest")),
             .upgrade = upsample_upgrade, .shape = upsample_shape, .expand = upsample_expand),
    {0},
};
