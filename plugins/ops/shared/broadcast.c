#include "plugins/ops/shared/broadcast.h"

#include <inttypes.h>

#include "sdk/op/compose.h"
#include "sdk/op/upgrade.h"

static plait_status align_at(draft *d, int64_t axis) {
    int32_t whole = rank_of(d->inputs[0]), part = rank_of(d->inputs[1]);
    if (whole < 0 || part < 0)
        return PLAIT_FAIL("before opset 7, broadcasting at an axis needs the inputs' ranks");
    if (axis < -whole || (axis < 0 ? axis + whole : axis) > whole - part)
        return PLAIT_FAIL("%d axes do not fit among %d from axis %" PRId64 " on", part, whole,
                          axis);
    int32_t after = whole - part - (int32_t)(axis < 0 ? axis + whole : axis);
    d->inputs[1] = with_trailing_axes(d->builder, d->inputs[1], after);
    return PLAIT_OK;
}

plait_status broadcast_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                               plait_value **results) {
    draft d;
    PLAIT_TRY(opset < 7 ? draft_start(&d, graph, old) : PLAIT_DECLINED);
    plait_attr broadcast = draft_take(&d, "broadcast", PLAIT_ATTR_INT);
    plait_attr axis = draft_take(&d, "axis", PLAIT_ATTR_INT);
    if (broadcast.i && axis.size && d.inputs[1] && rank_of(d.inputs[1]) != 0)
        PLAIT_TRY(align_at(&d, axis.i));
    return draft_finish(&d, results);
}
