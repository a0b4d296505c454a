#include "plugins/attention/heads.h"

#include <string.h>

#include "sdk/matmul/matmul.h"
#include "sdk/matmul/stack.h"

void declare_ports(plait_claim *claim) {
    for (int32_t i = 0; i < host->node_input_count(claim->node); i++)
        claim->inputs[i]->flags |= PLAIT_PORT_STRIDED;
    for (int32_t i = 0; i < host->node_output_count(claim->node); i++) {
        claim->outputs[i]->flags |= PLAIT_PORT_STRIDED;
        claim->outputs[i]->order = plait_order_for_rows(host->node_output(claim->node, i));
    }
}

matrices matrices_of(const plait_tensor *tensor, const plait_tensor *frame) {
    plait_tensor view = plait_broadcast(tensor, frame->rank, frame->dims);
    matrices m = {{view.rank - 2}, view.strides[view.rank - 2], view.strides[view.rank - 1]};
    if (plait_tensor_count(frame) == 0) {
        m.offsets = (batch){.rank = 1, .dims = {INT64_MAX}};
        return m;
    }
    memcpy(m.offsets.dims, view.dims, sizeof view.dims);
    memcpy(m.offsets.strides, view.strides, sizeof view.strides);
    return m;
}

size_t reserve(size_t *bytes, int64_t floats) {
    size_t offset = *bytes;
    *bytes += plait_round_up(floats * (int64_t)sizeof(float), 64);
    return offset;
}

/* An odd number of panels keeps the rows from meeting in one set of the cache. */
int64_t score_stride(int64_t n_keys) {
    int64_t panel = PLAIT_MAX(plait_panel_columns(), 16);
    return (plait_ceil_div(n_keys, panel) | 1) * panel;
}

bool tops_stand_out(const float *tops, int64_t count) {
    for (int64_t r = 0; r < count; r++)
        if (tops[r] < RULED_OUT / 2)
            return false;
    return true;
}

key_range open_keys(const masks *added, int64_t n_rows, int64_t n_keys) {
    const softmax_kernels *softmax = PLAIT_SIMD_CHOOSE(attention_softmax);
    int64_t panel = plait_panel_columns();
    int64_t first = 0;
    int64_t end = n_keys;
    if (added->count == 0)
        return (key_range){first, end};
    if (!added->strides[0] && !added->strides[1])
        n_rows = 1;
    while (end > panel && softmax->rule_out(added, n_rows, (end - 1) / panel * panel, end))
        end = (end - 1) / panel * panel;
    while (first + panel < end && softmax->rule_out(added, n_rows, first, first + panel))
        first += panel;
    return (key_range){first, end};
}
