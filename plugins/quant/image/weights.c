#include "plugins/quant/image/weights.h"

#include <inttypes.h>
#include <string.h>

#include "sdk/base/graph.h"
#include "sdk/base/map.h"

enum { W = 1, W_ZERO_POINT = 3, WINOGRAD_LEAST_CHANNELS = 8 };

typedef struct {
    const packed_weights *layout;
    int64_t taps, panel_size;
    const plait_tensor *weight, *zero_point;
    int16_t *panels;
    weight_sums *sums;
} packing;

/* Where a channel's first pair lies in a step: see usvec_pair_low for a depthwise layer's. */
static int64_t place_in_step(const packed_weights *w, int64_t column) {
    return 2 * (w->is_depthwise ? column % 8 / 4 * w->lanes + column / 8 * 4 + column % 4 : column);
}

static void pack_channel(const packing *p, int64_t channel, int16_t *to) {
    const packed_weights *w = p->layout;
    const plait_tensor *zeros = p->zero_point;
    uint8_t flip = flip_of(p->weight->dtype);
    int32_t zero =
        flip ^ (zeros ? ((uint8_t *)zeros->data)[channel % plait_tensor_count(zeros)] : 0);
    const uint8_t *from = (uint8_t *)p->weight->data + channel * w->group_inputs * p->taps;
    int64_t run_taps = p->taps / w->runs, step = step_size(w);
    uint32_t all = 0, negative = 0;
    for (int64_t tap = 0; tap < p->taps; tap++) {
        size_t k =
            tap / run_taps * plait_round_up(w->run_length, 2) + tap % run_taps * w->group_inputs;
        for (int64_t i = 0, count = w->group_inputs; i < count; i++, k++) {
            int32_t number = (from[i * p->taps + tap] ^ flip) - zero;
            to[k / 2 * step + k % 2] = (int16_t)number;
            all += number;
            negative += PLAIT_MIN(number, 0);
        }
    }
    p->sums[channel] = (weight_sums){(int32_t)all, (int32_t)negative};
}

static void pack_panel(void *arg, int64_t panel, int32_t worker) {
    const packing *p = arg;
    int16_t *to = memset(p->panels + panel * p->panel_size, 0, p->panel_size * sizeof *to);
    span channels = panel_channels(p->layout, panel);
    for (int64_t c = channels.first; c < channels.end; c++)
        pack_channel(p, c, to + place_in_step(p->layout, c - channels.first));
}

static plait_status pack(void *arg, const plait_tensor *weight, void *packed) {
    packing *p = arg;
    p->weight = weight;
    p->panels = packed;
    p->sums = (weight_sums *)(p->panels + panel_count(p->layout) * p->panel_size);
    host->parallel_for(panel_count(p->layout), pack_panel, p);
    return PLAIT_OK;
}

static bool all_are_one(plait_ints list) {
    for (int32_t i = 0; i < list.count; i++)
        if (list.at[i] != 1)
            return false;
    return true;
}

static packed_weights layout_of(const plait_node *node, int64_t taps) {
    const plait_type *type = plait_input_type(node, W);
    packed_weights w = {.groups = plait_attr_int(node, "group"),
                        .group_inputs = type->dims[1],
                        .lanes = *PLAIT_SIMD_CHOOSE(image_lanes)};
    w.group_outputs = type->dims[0] / w.groups;
    w.is_depthwise = w.groups > 1 && w.group_inputs == 1 && w.group_outputs == 1;
    w.group_panels = plait_ceil_div(w.is_depthwise ? w.groups : w.group_outputs, 2 * w.lanes);
    bool rows_join = w.groups == 1 && all_are_one(plait_attr_ints(node, "dilations"));
    w.runs = w.is_depthwise ? 1 : rows_join ? taps / type->dims[type->rank - 1] : taps;
    w.run_length = taps / w.runs * w.group_inputs;
    w.steps = w.runs * plait_ceil_div(w.run_length, 2);
    w.suits_winograd = rows_join && taps == 9 && w.runs == 3 && w.group_inputs % 2 == 0 &&
                       w.group_inputs >= WINOGRAD_LEAST_CHANNELS &&
                       w.group_inputs * taps <= INT32_MAX / UINT8_MAX &&
                       all_are_one(plait_attr_ints(node, "strides"));
    return w;
}

plait_status image_pack_weights(const plait_node *node, packed_weights *packed) {
    const plait_type *type = plait_input_type(node, W);
    const plait_value *zero_point = host->node_input(node, W_ZERO_POINT);
    packing p = {.layout = packed, .taps = plait_dim_product(NULL, type, 2, type->rank)};
    if (zero_point && !(p.zero_point = host->value_constant(zero_point)))
        return PLAIT_FAILED;
    *packed = layout_of(node, p.taps);
    p.panel_size = packed->steps * step_size(packed);

    plait_text format = {0};
    plait_text_add(&format, "quant image %" PRId64 " %" PRId64 " %" PRId64 " %" PRIx64,
                   packed->lanes, packed->groups, packed->runs,
                   zero_point ? plait_hash(p.zero_point->data, plait_tensor_bytes(p.zero_point), 0)
                              : 0);
    int64_t numbers = panel_count(packed) * p.panel_size;
    size_t bytes = numbers * sizeof(int16_t) + type->dims[0] * sizeof(weight_sums);
    packed->panels = host->value_pack(host->node_input(node, W), format.text, bytes, pack, &p);
    if (!packed->panels)
        return PLAIT_FAILED;
    packed->sums = (const weight_sums *)(packed->panels + numbers);
    for (const weight_sums *s = packed->sums; s < packed->sums + type->dims[0]; s++)
        packed->suits_winograd &=
            (s->all - 2 * (int64_t)s->negative) * UINT8_MAX < WINOGRAD_MODULUS;
    return PLAIT_OK;
}
