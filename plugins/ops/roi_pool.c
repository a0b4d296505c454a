/* MaxRoiPool, the pooling of Fast R-CNN. For its gradient, plait.MaxRoiPlaces tells where in the
 * input each maximum lies: at -1 for a bin that is empty. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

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
    int64_t first, end;
} extent;

typedef struct {
    const plait_tensor *x, *y;
    int64_t *images; /* for each region */
    extent *bins;    /* for each region: its rows of bins, then its columns */
} pooling;

/* Cuts a region's side into bins. Other runtimes do so in float32, and so must this. */
static void cut_side(extent *bins, int64_t count, float from, float to, int64_t size) {
    float start = roundf(from), step = fmaxf(roundf(to) - start + 1, 1) / (float)count;
    for (int64_t i = 0; i < count; i++)
        bins[i] =
            (extent){(int64_t)fmin(fmax(start + floorf((float)i * step), 0), (double)size),
                     (int64_t)fmin(fmax(start + ceilf((float)(i + 1) * step), 0), (double)size)};
}

/* Where among the pixels, which are rows of `width`, the first maximum lies. */
static int64_t place_of_maximum(const plait_wide *pixels, int64_t width, extent down,
                                extent across) {
    if (down.first >= down.end || across.first >= across.end)
        return -1;
    int64_t place = down.first * width + across.first;
    double top = -INFINITY;
    for (int64_t row = down.first * width; row < down.end * width; row += width)
        for (int64_t at = row + across.first; at < row + across.end; at++) {
            if (isnan(pixels[at].f))
                return at;
            place += (at - place) & -(int64_t)(pixels[at].f > top);
            top = PLAIT_MAX(top, pixels[at].f);
        }
    return place;
}

/* Pools one channel of all regions. */
static plait_status pool_channel(const void *job, int64_t channel, plait_wide *pixels, meter *m) {
    enum { WORK_OF_BIN = 16 }; /* apart from its pixels */
    const pooling *p = job;
    const int64_t *in = p->x->dims, *out = p->y->dims;
    int64_t area = in[2] * in[3], count = out[2] * out[3];
    plait_wide *results = pixels + area;
    for (int64_t region = 0; region < out[0]; region++) {
        int64_t origin = (p->images[region] * in[1] + channel) * area;
        if (region == 0 || p->images[region] != p->images[region - 1]) {
            plait_wide_read(pixels, p->x, origin, area);
            PLAIT_TRY(spend(m, area));
        }
        const extent *down = p->bins + region * (out[2] + out[3]), *across = down + out[2];
        for (int64_t bin = 0; bin < count; bin++) {
            extent rows = down[bin / out[3]], columns = across[bin % out[3]];
            int64_t place = place_of_maximum(pixels, in[3], rows, columns);
            PLAIT_TRY(
                spend(m, WORK_OF_BIN + (rows.end - rows.first) * (columns.end - columns.first)));
            if (p->y->dtype == PLAIT_I64)
                results[bin].i = place < 0 ? place : origin + place;
            else
                results[bin].f = place < 0 ? 0 : pixels[place].f;
        }
        plait_wide_write(p->y, (region * in[1] + channel) * count, results, count);
    }
    return PLAIT_OK;
}

static plait_status pool_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    const int64_t *in = run->inputs[X]->dims, *out = run->outputs[0]->dims;
    float scale = (float)plait_attr_float(run->node, "spatial_scale");
    pooling p = {run->inputs[X], run->outputs[0], PLAIT_NEW(&arena, int64_t, out[0]),
                 PLAIT_NEW(&arena, extent, out[0] * (out[2] + out[3]))};
    if (!p.images || !p.bins)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < out[0]; i++) {
        plait_wide roi[ROI_NUMBERS];
        plait_wide_read(roi, run->inputs[ROIS], i * ROI_NUMBERS, ROI_NUMBERS);
        if (!(roi[IMAGE].f >= 0 && roi[IMAGE].f < (double)in[0]))
            return PLAIT_FAIL("region %" PRId64 " is in image %g, but the batch has %" PRId64, i,
                              roi[IMAGE].f, in[0]);
        p.images[i] = (int64_t)roi[IMAGE].f;
        extent *bins = p.bins + i * (out[2] + out[3]);
        cut_side(bins, out[2], (float)roi[TOP].f * scale, (float)roi[BOTTOM].f * scale, in[2]);
        cut_side(bins + out[2], out[3], (float)roi[LEFT].f * scale, (float)roi[RIGHT].f * scale,
                 in[3]);
    }
    int64_t scratch = in[2] * in[3] + out[2] * out[3];
    return for_each_costly_line(run, in[1], scratch, scratch, pool_channel, &p);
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
