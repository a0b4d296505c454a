/* GridSample: each output pixel interpolates the input at a point that a grid gives. */
#include <math.h>
#include <string.h>

#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/resample.h"
#include "plugins/ops/shared/rules.h"
#include "plugins/ops/shared/upgrade.h"

enum { X, GRID };

#define MODES "nearest linear cubic"
#define PADDINGS "zeros border reflection"
enum { ZEROS, BORDER, REFLECTION };

/* The modes used to be called bilinear and bicubic. */
UPGRADE(grid_upgrade, 20) {
    plait_attr mode = draft_take(d, "mode", PLAIT_ATTR_STRING);
    if (!mode.size || strncmp(mode.data, "bi", 2) != 0)
        return PLAIT_DECLINED;
    draft_set_attr(d, (plait_attr)PLAIT_STRING("mode", (const char *)mode.data + 2));
    return draft_finish(d, results);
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
    const plait_tensor *x, *grid, *y;
    int32_t taps; /* along each axis: 1, 2 or 4 */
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

/* An index is -1 for a tap that reads a zero. */
typedef struct {
    int64_t indices[4];
    double weights[4];
} taps;

static taps taps_along(const sampler *s, float point, int64_t extent) {
    float size = (float)extent;
    double at = s->corners ? (point + 1) / 2 * (size - 1) : ((point + 1) * size - 1) / 2;
    at = s->taps < 4 ? padded(s, at, size) : at;
    double first = s->taps == 1 ? roundeven(at) : s->taps == 2 ? floor(at) : floor(at) - 1;
    taps t;
    for (int32_t i = 0; i < s->taps; i++) {
        double index = padded(s, first + i, size);
        t.indices[i] = index >= 0 && index < (double)extent ? (int64_t)index : -1;
        t.weights[i] = s->taps == 1 ? 1 : filter_weight(s->taps == 4, -0.75, first + i - at);
    }
    return t;
}

/* One point, for all channels. A point lists its coordinates from the last axis to the first. */
static void sample_point(const void *job, int64_t point, plait_wide *totals) {
    const sampler *s = job;
    const plait_tensor *x = s->x, *y = s->y;
    int64_t channels = y->dims[1], points = plait_tensor_span(y, 2, y->rank), corners = 1;
    int32_t rank = x->rank - 2;
    taps along[PLAIT_MAX_RANK];
    for (int32_t i = 0; i < rank; i++, corners *= s->taps)
        along[i] =
            taps_along(s, (float)plait_load_double(s->grid->dtype, s->grid->data, point * rank + i),
                       x->dims[x->rank - 1 - i]);
    memset(totals, 0, channels * sizeof *totals);
    for (int64_t corner = 0; corner < corners; corner++) {
        int64_t offset = point / points * x->strides[0], rest = corner;
        plait_wide weight = {.f = 1};
        bool inside = true;
        for (int32_t i = 0; i < rank; i++, rest /= s->taps) {
            inside &= along[i].indices[rest % s->taps] >= 0;
            offset += along[i].indices[rest % s->taps] * x->strides[x->rank - 1 - i];
            weight.f *= along[i].weights[rest % s->taps];
        }
        if (inside) {
            plait_wide_load(totals + channels, x->dtype, plait_element(x, offset), x->strides[1],
                            channels);
            add_outer_product(x->dtype, totals, &weight, 1, totals + channels, channels);
        }
    }
    plait_wide_store(plait_element(y, point / points * y->strides[0] + point % points), points,
                     y->dtype, totals, channels);
}

static plait_status grid_run(const plait_run *run) {
    sampler s = {.x = run->inputs[X],
                 .grid = run->inputs[GRID],
                 .y = run->outputs[0],
                 .taps = 1 << choice_of(run->node, "mode", MODES),
                 .padding = choice_of(run->node, "padding_mode", PADDINGS),
                 .corners = plait_attr_int(run->node, "align_corners")};
    int64_t channels = s.y->dims[1];
    return for_each_line(plait_tensor_count(s.y) / channels, 4 * channels, 2 * channels,
                         sample_point, &s);
}

const plait_op grid_sample_ops[] = {
    PLAIT_OP("GridSample", 2, 2,
             .attrs = PLAIT_ATTRS(PLAIT_INT("align_corners", 0), PLAIT_STRING("mode", "linear"),
                                  PLAIT_STRING("padding_mode", "zeros")),
             .upgrade = grid_upgrade, .shape = grid_shape, .reverse = reverse_dtype,
             .run = grid_run),
    {0},
};
