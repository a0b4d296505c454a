/* MaxRoiPool, the pooling of Fast R-CNN. For its gradient, plait.MaxRoiPlaces tells where in the
 * input each maximum lies: at -1 for a bin that is empty. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/sizes.h"

enum { X, ROIS };
/* The numbers of a region. Its corners are pixels that belong to it. */
enum { IMAGE, LEFT, TOP, RIGHT, BOTTOM, ROI_NUMBERS };

static plait_status pool_shape(const plait_shape *call) {
    plait_ints bins = plait_attr_ints(call->node, "pooled_shape");
    PLAIT_TRY(plait_share_dtype(call, X, ROIS + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, X, 4, 4));
    PLAIT_TRY(need_shape(call, ROIS, SHAPE(PLAIT_DIM_UNKNOWN, ROI_NUMBERS)));
    if (bins.count != 2 || bins.at[0] < 1 || bins.at[1] < 1)
        return PLAIT_FAIL("pooled_shape must be two positive sizes");
    plait_dim regions = dim_of(call->inputs[ROIS], 0), channels = dim_of(call->inputs[X], 1);
    plait_copy_shape(call->outputs[0], SHAPE(regions, channels, bins.at[0], bins.at[1]));
    return PLAIT_OK;
}

static plait_status places_shape(const plait_shape *call) {
    PLAIT_TRY(pool_shape(call));
    call->outputs[0]->dtype = PLAIT_I64;
    return PLAIT_OK;
}

typedef struct {
    const plait_tensor *x, *rois, *y;
    float scale;
} pooling;

typedef struct {
    int64_t first, end;
} extent;

/* The pixels of a bin along an axis. Other runtimes find them in float32, and so must this. */
static extent bin_extent(const pooling *p, const plait_wide *roi, int32_t axis, int64_t bin) {
    float start = roundf((float)roi[axis == 2 ? TOP : LEFT].f * p->scale);
    float last = roundf((float)roi[axis == 2 ? BOTTOM : RIGHT].f * p->scale);
    float step = fmaxf(last - start + 1, 1) / (float)p->y->dims[axis];
    double size = (double)p->x->dims[axis];
    return (extent){(int64_t)fmin(fmax(start + floorf((float)bin * step), 0), size),
                    (int64_t)fmin(fmax(start + ceilf((float)(bin + 1) * step), 0), size)};
}

/* Pools one channel of one region. */
static void pool_plane(const void *job, int64_t plane, plait_wide *row) {
    const pooling *p = job;
    const int64_t *in = p->x->dims, *out = p->y->dims;
    plait_wide roi[ROI_NUMBERS];
    plait_wide_read(roi, p->rois, plane / in[1] * ROI_NUMBERS, ROI_NUMBERS);
    int64_t origin = ((int64_t)roi[IMAGE].f * in[1] + plane % in[1]) * in[2] * in[3];
    for (int64_t bin = 0; bin < out[2] * out[3]; bin++) {
        extent down = bin_extent(p, roi, 2, bin / out[3]);
        extent across = bin_extent(p, roi, 3, bin % out[3]);
        plait_wide top = {0}, place = {.i = -1};
        for (int64_t i = down.first; i < down.end && across.first < across.end; i++) {
            int64_t first = origin + i * in[3] + across.first, count = across.end - across.first;
            plait_wide_load(row, p->x->dtype, plait_element(p->x, first), 1, count);
            for (int64_t j = 0; j < count; j++)
                if (place.i < 0 || ranks_above(PLAIT_F64, row[j], top)) {
                    top = row[j];
                    place.i = first + j;
                }
        }
        plait_wide_store(plait_element(p->y, plane * out[2] * out[3] + bin), 1, p->y->dtype,
                         p->y->dtype == PLAIT_I64 ? &place : &top, 1);
    }
}

static plait_status pool_run(const plait_run *run) {
    pooling p = {run->inputs[X], run->inputs[ROIS], run->outputs[0],
                 (float)plait_attr_float(run->node, "spatial_scale")};
    for (int64_t i = 0; i < p.rois->dims[0]; i++) {
        double image = plait_load_double(p.rois->dtype, p.rois->data, i * ROI_NUMBERS + IMAGE);
        if (!(image >= 0 && image < (double)p.x->dims[0]))
            return PLAIT_FAIL("region %" PRId64 " is in image %g, but the batch has %" PRId64, i,
                              image, p.x->dims[0]);
    }
    return for_each_line(plait_tensor_span(p.y, 0, 2), 16 * plait_tensor_span(p.y, 2, 4),
                         p.x->dims[3], pool_plane, &p);
}

GRADIENT(pool_gradient) {
    plait_value *places = PLAIT_BUILD(b, "plait.MaxRoiPlaces", host->node_attrs(b.origin), x,
                                      host->node_input(b.origin, ROIS));
    plait_value *is_empty = MAKE(Less, places, number_like(b, places, 0));
    return scattered_back(b, MAKE(Where, is_empty, number_like(b, dy, 0), dy), places);
}

#define POOL_ATTRS                                                                                 \
    PLAIT_ATTRS(PLAIT_REQUIRED(INTS, "pooled_shape"), PLAIT_FLOAT("spatial_scale", 1))

const plait_op roi_pool_ops[] = {
    PLAIT_OP("MaxRoiPool", 2, 2, .attrs = POOL_ATTRS, .shape = pool_shape,
             .reverse = reverse_dtypes, .run = pool_run, .gradient = pool_gradient),
    PLAIT_OP("MaxRoiPlaces", 2, 2, .domain = "plait", .attrs = POOL_ATTRS, .shape = places_shape,
             .run = pool_run),
    {0},
};
