/* Packs a convolution's weights on all threads: a constant once, a parameter after each write. */
#include "plugins/conv/weights.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "plugins/conv/operator.h"
#include "sdk/matmul/matmul.h"

enum {
    TASK_FLOATS = 64 << 10,
    FOLDING_COST = 12 /* of summing a vector's lanes, in multiply-adds of vectors */
};

typedef struct {
    atomic_bool is_finite;
    _Alignas(64) float panels[];
} stored;

typedef struct {
    conv_packing packing;
    conv_packer *pack_panel;
    int64_t group_panels, task_panels;
    const void *weights;
    stored *packed;
} job;

static void pack_task(void *arg, int64_t index, int32_t worker) {
    const job *j = arg;
    int64_t end = PLAIT_MIN((index + 1) * j->task_panels, j->packing.groups * j->group_panels);
    for (int64_t panel = index * j->task_panels; panel < end; panel++)
        if (!j->pack_panel(&j->packing, j->weights, j->packed->panels, panel / j->group_panels,
                           panel % j->group_panels * j->packing.panel_columns))
            atomic_store(&j->packed->is_finite, false);
}

static conv_packer *packer_for(const conv_packing *p) {
    if (p->form == CONV_DOTS)
        return PLAIT_SIMD_CHOOSE(conv_pack_dots);
    if (p->form == CONV_DIAGONALS)
        return PLAIT_SIMD_CHOOSE(conv_pack_diagonals);
    return p->y.kernel ? PLAIT_SIMD_CHOOSE(conv_pack_reversed_panel)
                       : PLAIT_SIMD_CHOOSE(conv_pack_panel);
}

static size_t packed_bytes(const conv_packing *p) {
    int64_t lanes = *PLAIT_SIMD_CHOOSE(conv_lanes);
    int64_t pairs = p->form == CONV_PANELS
                        ? p->groups * plait_round_up(p->outputs, lanes) * p->inputs
                        : p->outputs * plait_round_up(p->groups * p->inputs, lanes);
    return pairs * p->taps * sizeof(float);
}

static plait_status pack(void *arg, const plait_tensor *weights, void *packed) {
    const conv_packing *p = arg;
    job j = {.packing = *p,
             .pack_panel = packer_for(p),
             .group_panels = plait_ceil_div(p->outputs, p->panel_columns),
             .task_panels = plait_ceil_div(TASK_FLOATS, p->inputs * p->taps * p->panel_columns),
             .weights = weights->data,
             .packed = packed};
    atomic_init(&j.packed->is_finite, true);
    if (p->form != CONV_PANELS)
        memset(j.packed->panels, 0, packed_bytes(p));
    host->parallel_for(plait_ceil_div(p->groups * j.group_panels, j.task_panels), pack_task, &j);
    return PLAIT_OK;
}

static void reverse(const plait_node *node, conv_packing *p) {
    const plait_type *type = plait_input_type(node, 1);
    plait_ints strides = plait_attr_ints(node, "strides");
    int64_t inputs = p->outputs;
    p->outputs = p->inputs;
    p->inputs = inputs;
    p->x.kernel = type->dims[type->rank - 1];
    p->x.stride = strides.count ? strides.at[strides.count - 1] : 1;
    p->y.kernel = p->taps / p->x.kernel;
    p->y.stride = strides.count > 1 ? strides.at[0] : 1;
}

static conv_form best_form(const conv_packing *p, int64_t lanes) {
    if (p->y.stride > 1 || p->x.stride > 1)
        return CONV_PANELS;
    if (p->groups > 1)
        return p->inputs == p->outputs && lanes % p->inputs == 0 ? CONV_DIAGONALS : CONV_PANELS;
    int64_t each_dot = p->taps * plait_ceil_div(p->inputs, lanes) + FOLDING_COST;
    return p->outputs * each_dot < p->taps * p->inputs ? CONV_DOTS : CONV_PANELS;
}

/* Depthwise weights are laid out like those of one group with one input. */
static conv_packing packing_of(const plait_node *node, conv_kind kind) {
    int64_t lanes = *PLAIT_SIMD_CHOOSE(conv_lanes);
    const plait_type *type = plait_input_type(node, 1);
    conv_packing p = {.groups = kind == CONV_DEPTHWISE ? 1 : plait_attr_int(node, "group"),
                      .inputs = type->dims[1],
                      .taps = plait_dim_product(NULL, type, 2, type->rank),
                      .panel_columns = kind == CONV_DEPTHWISE ? lanes : plait_panel_columns(),
                      .taps_together = kind == CONV_WINOGRAD,
                      .turned = conv_is_reversed(node)};
    p.outputs = type->dims[0] / p.groups;
    if (p.turned && kind != CONV_DEPTHWISE)
        reverse(node, &p);
    p.form = kind == CONV_DENSE ? best_form(&p, lanes) : CONV_PANELS;
    return p;
}

conv_form conv_form_of(const plait_node *node, conv_kind kind) {
    return packing_of(node, kind).form;
}

plait_status conv_pack_weights(const plait_node *node, conv_kind kind, const float **packed) {
    const plait_value *weights = host->node_input(node, 1);
    conv_packing p = packing_of(node, kind);
    plait_text format = {0};
    plait_text_add(&format, "conv %d %d %" PRId64 " %" PRId64 " %d %" PRId64 " %" PRId64, kind,
                   p.form, p.groups, p.panel_columns, p.turned, p.y.stride, p.x.stride);
    const stored *s =
        host->value_pack(weights, format.text, sizeof *s + packed_bytes(&p), pack, &p);
    if (!s)
        return PLAIT_FAILED;
    *packed = s->panels;
    return s->is_finite || !plait_is_constant(weights) ? PLAIT_OK : PLAIT_DECLINED;
}
