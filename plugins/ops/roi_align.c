/* RoiAlign, which samples regions of images on a grid of bins, and its gradient. */
#include <inttypes.h>
#include <math.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/indices.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

enum { IMAGES, REGIONS, OWNERS, DY };
enum { MOST_SAMPLES = 256 }; /* along one side of a bin */

#define ROI_MODES "avg max"
#define ROI_TRANSFORMS "half_pixel output_half_pixel"

UPGRADE(roi_upgrade, 16) {
    draft_set_attr(d,
                   (plait_attr)PLAIT_STRING("coordinate_transformation_mode", "output_half_pixel"));
    return draft_finish(d, results);
}

static plait_status roi_shape(const plait_shape *call) {
    const plait_type *images = call->inputs[IMAGES];
    plait_type *out = call->outputs[0];
    PLAIT_TRY(need_choice(call->node, "mode", ROI_MODES));
    PLAIT_TRY(need_choice(call->node, "coordinate_transformation_mode", ROI_TRANSFORMS));
    PLAIT_TRY(plait_share_dtype(call, IMAGES, REGIONS + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, OWNERS, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_rank(call, IMAGES, 4, 4));

    PLAIT_TRY(plait_need_rank(call, OWNERS, 1, 1));
    PLAIT_TRY(need_shape(call, REGIONS, SHAPE(PLAIT_DIM_UNKNOWN, 4)));
    if (plait_dim_differs(dim_of(call->inputs[REGIONS], 0), dim_of(call->inputs[OWNERS], 0)))
        return plait_conflict(call, REGIONS, OWNERS, "differ in length");
    out->rank = 4;
    out->dims[0] = dim_of(call->inputs[REGIONS], 0);
    out->dims[1] = dim_of(images, 1);
    out->dims[2] = plait_attr_int(call->node, "output_height");
    out->dims[3] = plait_attr_int(call->node, "output_width");
    if (out->dims[2] < 1 || out->dims[3] < 1 || dim_of(images, 2) == 0 || dim_of(images, 3) == 0)
        return PLAIT_FAIL("the images and the output must have at least one pixel");
    return PLAIT_OK;
}

/* Where one bin lies along one side. */
typedef struct {
    double start, length;
    int64_t samples;
} bin_side;

static bin_side bin_side_of(const plait_run *run, int64_t region, int32_t axis, int64_t index) {
    bool aligned = choice_of(run->node, "coordinate_transformation_mode", ROI_TRANSFORMS) == 0;
    float scale = (float)plait_attr_float(run->node, "spatial_scale"), shift = aligned ? 0.5F : 0;
    float start =
        (float)plait_number_at(run->inputs[REGIONS], 4 * region + 3 - axis) * scale - shift;
    float end = (float)plait_number_at(run->inputs[REGIONS], 4 * region + 5 - axis) * scale - shift;
    int64_t bins = plait_attr_int(run->node, axis == 2 ? "output_height" : "output_width");
    float length = (aligned ? end - start : fmaxf(end - start, 1)) / (float)bins;
    double ratio = (double)plait_attr_int(run->node, "sampling_ratio");
    double samples = fmin(fmax(ratio > 0 ? ratio : ceilf(length), 0), MOST_SAMPLES + 1);
    return (bin_side){start + (double)index * length, length, (int64_t)samples};
}

/* The two pixels around a sample. Their weights are 0 if it lies outside the image. */
typedef struct {
    int64_t at[2];
    double weight[2];
} neighbours;

static neighbours neighbours_of(bin_side side, int64_t sample, int64_t size) {
    double at = side.start + ((double)sample + 0.5) * side.length / (double)side.samples;
    if (!(at >= -1 && at <= (double)size))
        return (neighbours){0};
    at = fmin(fmax(at, 0), (double)size - 1);
    int64_t low = (int64_t)at;
    return (neighbours){{low, PLAIT_MIN(low + 1, size - 1)},
                        {1 - (at - (double)low), at - (double)low}};
}

typedef struct {
    const plait_tensor *x;
    int64_t image;  /* its offset in x */
    int64_t result; /* the offset in y of its first channel */
    bin_side down, across;
    int64_t corners; /* four for each sample */
    bool averages;
} bin;

static bin bin_of(const plait_run *run, const plait_tensor *y, int64_t index) {
    const plait_tensor *x = run->inputs[IMAGES];
    int64_t bins = y->dims[2] * y->dims[3], region = index / bins;
    bin b = {.x = x,
             .image = index_at(run->inputs[OWNERS], region, x->dims[0]) * x->strides[0],
             .result = region * y->strides[0] + index % bins,
             .down = bin_side_of(run, region, 2, index % bins / y->dims[3]),
             .across = bin_side_of(run, region, 3, index % y->dims[3]),
             .averages = choice_of(run->node, "mode", ROI_MODES) == 0};
    b.corners = 4 * b.down.samples * b.across.samples;
    return b;
}

typedef struct {
    int64_t offset;
    double weight;
} corner;

/* Also loads its channels, times its weight. */
static corner weigh_corner(const bin *b, int64_t index, plait_wide *pixel) {
    const plait_tensor *x = b->x;
    neighbours row = neighbours_of(b->down, index / 4 / b->across.samples, x->dims[2]);
    neighbours column = neighbours_of(b->across, index / 4 % b->across.samples, x->dims[3]);
    corner c = {b->image + row.at[index / 2 % 2] * x->strides[2] +
                    column.at[index % 2] * x->strides[3],
                row.weight[index / 2 % 2] * column.weight[index % 2] /
                    (b->averages ? (double)b->corners / 4 : 1)};
    plait_wide_load(pixel, x->dtype, plait_element(x, c.offset), x->strides[1], x->dims[1]);
    for (int64_t channel = 0; channel < x->dims[1]; channel++)
        pixel[channel].f *= c.weight;
    return c;
}

/* Placing a corner takes about as long as weighing this many channels. */
enum { WORK_OF_CORNER = 64 };

/* For all channels. As ONNX defines "max", it is over the weighted corners. */
static plait_status pool_bin(const bin *b, plait_wide *totals, plait_wide *pixel, meter *m) {
    int64_t channels = b->x->dims[1];
    for (int64_t c = 0; c < channels; c++)
        totals[c].f = b->averages || b->corners == 0 ? 0 : -INFINITY;
    for (int64_t index = 0; index < b->corners; index++) {
        weigh_corner(b, index, pixel);
        plait_wide_apply(b->averages ? PLAIT_PRIM_ADD : PLAIT_PRIM_MAX, b->x->dtype, totals, totals,
                         pixel, channels);
        PLAIT_TRY(spend(m, WORK_OF_CORNER + channels));
    }
    return PLAIT_OK;
}

static plait_status align_bin(const void *job, int64_t index, plait_wide *totals, meter *m) {
    const plait_run *run = job;
    const plait_tensor *y = run->outputs[0];
    bin b = bin_of(run, y, index);
    PLAIT_TRY(pool_bin(&b, totals, totals + y->dims[1], m));
    plait_wide_store(plait_element(y, b.result), y->dims[2] * y->dims[3], y->dtype, totals,
                     y->dims[1]);
    return PLAIT_OK;
}

/* Also finds the most samples that a bin has along one side. */
static plait_status check_regions(const plait_run *run, int64_t *most) {
    PLAIT_TRY(check_indices(run->inputs[OWNERS], run->inputs[IMAGES]->dims, 1));
    *most = 0;
    for (int64_t region = 0; region < run->inputs[REGIONS]->dims[0]; region++) {
        for (int32_t axis = 2; axis < 4; axis++)
            *most = PLAIT_MAX(*most, bin_side_of(run, region, axis, 0).samples);
        if (*most > MOST_SAMPLES)
            return PLAIT_FAIL("region %" PRId64 " needs more than %d samples along a bin", region,
                              MOST_SAMPLES);
    }
    return PLAIT_OK;
}

static plait_status roi_run(const plait_run *run) {
    int64_t channels = run->outputs[0]->dims[1], samples;
    PLAIT_TRY(check_regions(run, &samples));
    return for_each_costly_line(run, plait_tensor_count(run->outputs[0]) / channels,
                                4 * samples * samples * channels, 2 * channels, align_bin, run);
}

/* ---- RoiAlignGradient(images, regions, owners, dy). As in torchvision, the regions get none. */

GRADIENT(roi_gradient) {
    return PLAIT_BUILD(b, "plait.RoiAlignGradient", host->node_attrs(b.origin), x,
                       host->node_input(b.origin, REGIONS), host->node_input(b.origin, OWNERS), dy);
}

static plait_status backward_shape(const plait_shape *call) {
    return shapes_from_forward(call, roi_shape);
}

/* A maximum's gradient goes to the first corner that attains it. */
static plait_status spread_bin(const bin *b, plait_wide *dy, plait_wide *dx, meter *m) {
    int64_t channels = b->x->dims[1];
    plait_wide *greatest = dy + channels, *pixel = greatest + channels;
    if (!b->averages)
        PLAIT_TRY(pool_bin(b, greatest, pixel, m));
    for (int64_t index = 0; index < b->corners; index++) {
        corner at = weigh_corner(b, index, pixel);
        for (int64_t c = 0; c < channels; c++)
            if (b->averages || pixel[c].f == greatest[c].f) {
                dx[at.offset + c * b->x->strides[1]].f += at.weight * dy[c].f;
                greatest[c].f = NAN;
            }
        PLAIT_TRY(spend(m, WORK_OF_CORNER + channels));
    }
    return PLAIT_OK;
}

static plait_status backward_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_tensor *dy = run->inputs[DY], *dx = run->outputs[0];
    int64_t channels = dx->dims[1], bins = dy->dims[2] * dy->dims[3];
    plait_wide *sums = PLAIT_NEW(&arena, plait_wide, plait_tensor_count(dx));
    plait_wide *lines = PLAIT_NEW(&arena, plait_wide, 3 * channels);
    PLAIT_TRY(sums && lines ? check_regions(run, &(int64_t){0}) : PLAIT_FAILED);
    meter m = {run};
    for (int64_t index = 0; index < dy->dims[0] * bins; index++) {
        bin b = bin_of(run, dy, index);
        plait_wide_load(lines, dy->dtype, plait_element(dy, b.result), bins, channels);
        PLAIT_TRY(spread_bin(&b, lines, sums, &m));
    }
    plait_wide_write(dx, 0, sums, plait_tensor_count(dx));
    return PLAIT_OK;
}

#define ROI_ATTRS                                                                                  \
    PLAIT_ATTRS(PLAIT_STRING("coordinate_transformation_mode", "half_pixel"),                      \
                PLAIT_STRING("mode", "avg"), PLAIT_INT("output_height", 1),                        \
                PLAIT_INT("output_width", 1), PLAIT_INT("sampling_ratio", 0),                      \
                PLAIT_FLOAT("spatial_scale", 1))

const plait_op roi_align_ops[] = {
    PLAIT_OP("RoiAlign", 3, 3, .attrs = ROI_ATTRS, .upgrade = roi_upgrade, .shape = roi_shape,
             .reverse = reverse_dtype, .run = roi_run, .gradient = roi_gradient),
    PLAIT_OP("RoiAlignGradient", 4, 4, .domain = "plait", .attrs = ROI_ATTRS,
             .shape = backward_shape, .reverse = reverse_type, .run = backward_run),
    {0},
};
