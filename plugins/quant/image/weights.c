#include "plugins/quant/image/weights.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "sdk/base/graph.h"
#include "sdk/base/map.h"
#include "sdk/provider/nodes.h"

enum { W = 1, W_ZERO_POINT = 3 };
enum {
    WINOGRAD_LEAST_CHANNELS = 8,
    MOST_PAIR_WEIGHT = 128, /* 255 times this is the most that fits in 16 signed bits */
    STEPS_PER_REST = 6      /* with more rests than that, pairs are as fast as quads */
};

/* What the store holds first. The arrays of a packed_weights follow. */
typedef struct {
    _Alignas(64) atomic_bool fits;
    atomic_int_fast64_t n_rests;
} header;

typedef struct {
    packed_weights *to;
    int64_t channels, taps, most_rests;
    const plait_tensor *weight, *zero_point;
    header *header;
} packing;

/* Points the arrays into the store's block, if there is one, and gives its size. */
static size_t lay_out(packing *p, char *block) {
    packed_weights *w = p->to;
    int64_t rest_steps = (int64_t)sizeof(header) + panel_count(w) * w->steps * step_bytes(w);
    int64_t rests = rest_steps + p->most_rests * step_bytes(w);
    int64_t origins = rests + panel_count(w) * (int64_t)sizeof *w->rests;
    int64_t sums = origins + p->most_rests * (int64_t)sizeof *w->origins;
    if (block) {
        p->header = (header *)block;
        w->panels = block + sizeof(header);
        w->rest_steps = block + rest_steps;
        w->rests = (span *)(block + rests);
        w->origins = (int64_t *)(block + origins);
        w->sums = (weight_sums *)(block + sums);
    }
    return sums + p->channels * sizeof *w->sums;
}

/* ---- Panels */

/* See usvec_pair_low for the order of a depthwise layer's channels. */
static int64_t lane_of(const packed_weights *w, int64_t column) {
    return w->is_depthwise ? column % 8 / 4 * w->lanes + column / 8 * 4 + column % 4 : column;
}

/* Tells whether all its weights fit their place. */
static inline bool pack_channel(const packing *p, bool has_quads, int64_t channel, char *lane) {
    const packed_weights *w = p->to;
    const plait_tensor *zeros = p->zero_point;
    uint8_t flip = flip_of(p->weight->dtype);
    int32_t zero =
        flip ^ (zeros ? ((uint8_t *)zeros->data)[channel % plait_tensor_count(zeros)] : 0);
    int64_t taps = p->taps, run_taps = taps / w->runs, inputs = w->group_inputs;
    const uint8_t *from = (uint8_t *)p->weight->data + channel * inputs * taps;
    size_t depth = has_quads ? 4 : 2, step = step_bytes(w);
    uint32_t all = 0, negative = 0, beyond_bytes = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        size_t k = tap / run_taps * (w->steps / w->runs) * depth + tap % run_taps * inputs;
        for (int64_t i = 0; i < inputs; i++, k++) {
            int32_t number = (from[i * taps + tap] ^ flip) - zero;
            if (has_quads)
                ((int8_t *)(lane + k / depth * step))[k % depth] = (int8_t)number;
            else
                ((int16_t *)(lane + k / depth * step))[k % depth] = (int16_t)number;
            all += number;
            negative += PLAIT_MIN(number, 0);
            beyond_bytes |= (uint32_t)(number - INT8_MIN) >> 8;
        }
    }
    w->sums[channel] = (weight_sums){(int32_t)all, (int32_t)negative};
    return !has_quads || !beyond_bytes;
}

static bool is_heavy(const int8_t *pair) {
    return (uint32_t)(pair[0] + pair[1] + MOST_PAIR_WEIGHT) > 2 * MOST_PAIR_WEIGHT;
}

static bool has_heavy_pair(const packed_weights *w, const int8_t *step) {
    bool found = false;
    for (int64_t i = 0, count = step_bytes(w); i < count; i += 2)
        found |= is_heavy(step + i);
    return found;
}

/* Moves the second weight of each heavy pair to a rest. Tells whether there was room. */
static bool lighten_panel(const packing *p, int64_t panel, int8_t *steps) {
    const packed_weights *w = p->to;
    int64_t count = 0, bytes = step_bytes(w);
    for (int64_t s = 0; s < w->steps; s++)
        count += has_heavy_pair(w, steps + s * bytes);
    int64_t next = atomic_fetch_add(&p->header->n_rests, count), end = next + count;
    if (end > p->most_rests)
        return false;
    w->rests[panel] = (span){next, end};
    for (int64_t s = 0; next < end; s++, steps += bytes) {
        if (!has_heavy_pair(w, steps))
            continue;
        int8_t *rest = memset(w->rest_steps + next * bytes, 0, bytes);
        w->origins[next++] = s;
        for (int64_t i = 0; i < bytes; i += 2)
            if (is_heavy(steps + i)) {
                rest[i + 1] = steps[i + 1];
                steps[i + 1] = 0;
            }
    }
    return true;
}

static void pack_panel(void *arg, int64_t panel, int32_t worker) {
    const packing *p = arg;
    const packed_weights *w = p->to;
    if (!atomic_load(&p->header->fits))
        return;
    char *steps = memset(panel_steps(w, panel), 0, w->steps * step_bytes(w));
    span channels = panel_channels(w, panel);
    bool fits = true;
    for (int64_t c = channels.first; c < channels.end; c++) {
        char *lane = steps + lane_of(w, c - channels.first) * sizeof(int32_t);
        fits &= w->method == BY_PAIRS ? pack_channel(p, false, c, lane)
                                      : pack_channel(p, true, c, lane);
    }
    w->rests[panel] = (span){0};
    if (!fits || (w->method == BY_LIGHT_QUADS && !lighten_panel(p, panel, (int8_t *)steps)))
        atomic_store(&p->header->fits, false);
}

static plait_status pack(void *arg, const plait_tensor *weight, void *block) {
    packing *p = arg;
    p->weight = weight;
    lay_out(p, block);
    atomic_init(&p->header->fits, true);
    atomic_init(&p->header->n_rests, 0);
    host->parallel_for(panel_count(p->to), pack_panel, p);
    return PLAIT_OK;
}

/* Declines weights that the method cannot take, as soon as it meets them. So most pages of that
 * block are never touched. */
static plait_status pack_for(packing *p, const plait_value *weight, dot_method method) {
    packed_weights *w = p->to;
    w->method = method;
    w->steps = w->runs * plait_ceil_div(w->run_length, step_depth(w));
    p->most_rests = method == BY_LIGHT_QUADS ? panel_count(w) * w->steps / STEPS_PER_REST : 0;
    const plait_tensor *zeros = p->zero_point;
    plait_text format = {0};
    plait_text_add(&format, "quant image %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRIx64, method,
                   w->lanes, w->groups, w->runs,
                   zeros ? plait_hash(zeros->data, plait_tensor_bytes(zeros), 0) : 0);
    const void *block = host->value_pack(weight, format.text, lay_out(p, NULL), pack, p);
    if (!block)
        return PLAIT_FAILED;
    lay_out(p, (char *)block);
    return atomic_load(&p->header->fits) ? PLAIT_OK : PLAIT_DECLINED;
}

/* ---- Layers */

static packed_weights shape_of(const plait_node *node, int64_t taps, int64_t lanes) {
    const plait_type *type = plait_input_type(node, W);
    packed_weights w = {
        .groups = plait_attr_int(node, "group"), .group_inputs = type->dims[1], .lanes = lanes};
    w.group_outputs = type->dims[0] / w.groups;
    w.is_depthwise = w.groups > 1 && w.group_inputs == 1 && w.group_outputs == 1;
    w.group_panels = plait_ceil_div(w.is_depthwise ? w.groups : w.group_outputs, 2 * w.lanes);
    bool rows_join = w.groups == 1 && plait_attr_is_ones(node, "dilations");
    w.runs = w.is_depthwise ? 1 : rows_join ? taps / type->dims[type->rank - 1] : taps;
    w.run_length = taps / w.runs * w.group_inputs;
    w.suits_winograd = rows_join && taps == 9 && w.runs == 3 && w.group_inputs % 2 == 0 &&
                       w.group_inputs >= WINOGRAD_LEAST_CHANNELS &&
                       w.group_inputs * taps <= INT32_MAX / UINT8_MAX &&
                       plait_attr_is_ones(node, "strides");
    return w;
}

static bool sums_suit_winograd(const packed_weights *w) {
    for (const weight_sums *s = w->sums; s < w->sums + w->group_outputs; s++)
        if ((s->all - 2 * (int64_t)s->negative) * UINT8_MAX >= WINOGRAD_MODULUS)
            return false;
    return true;
}

plait_status image_pack_weights(const plait_node *node, packed_weights *packed) {
    const plait_value *weight = host->node_input(node, W);
    const plait_value *zero_point = host->node_input(node, W_ZERO_POINT);
    const plait_type *type = host->value_type(weight);
    packing p = {packed, type->dims[0], plait_dim_product(NULL, type, 2, type->rank)};
    if (zero_point && !(p.zero_point = host->value_constant(zero_point)))
        return PLAIT_FAILED;
    image_processor processor = PLAIT_SIMD_CHOOSE(image_this_processor)();
    *packed = shape_of(node, p.taps, processor.lanes);
    /* Winograd's method needs pairs, and only VNNI's quads are faster than it. */
    bool needs_pairs =
        packed->is_depthwise || (packed->suits_winograd && processor.fastest != BY_QUADS);
    plait_status status = pack_for(&p, weight, needs_pairs ? BY_PAIRS : processor.fastest);
    PLAIT_TRY(status == PLAIT_DECLINED ? pack_for(&p, weight, BY_PAIRS) : status);
    packed->suits_winograd =
        packed->suits_winograd && packed->method == BY_PAIRS && sums_suit_winograd(packed);
    return PLAIT_OK;
}
