/* Operators along an axis of time, on which each sample of a batch has a position of its own. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

/* The input, unless it is left out, has an integer for each index of input 0 along the axis. */
static plait_status need_positions(const plait_shape *call, int32_t index, int32_t batch_axis) {
    const plait_type *positions = plait_shape_input(call, index);
    PLAIT_TRY(plait_need_rank(call, 0, 2, PLAIT_MAX_RANK));
    PLAIT_TRY(need_tensor(call, index, PLAIT_ONLY(PLAIT_I64), 1));
    if (positions && plait_dim_differs(dim_of(positions, 0), dim_of(call->inputs[0], batch_axis)))
        return plait_conflict(call, 0, index, "differ in the size of the batch");
    return PLAIT_OK;
}

/* So many steps of one sample. */
static plait_tensor steps_of(const plait_tensor *tensor, int32_t batch_axis, int64_t sample,
                             int32_t time_axis, int64_t first, int64_t count) {
    plait_tensor all = plait_narrowed(tensor, batch_axis, sample, 1);
    return plait_narrowed(&all, time_axis, first, count);
}

/* ---- ReverseSequence */

static plait_status reverse_sequence_shape(const plait_shape *call) {
    int64_t batch = plait_attr_int(call->node, "batch_axis");
    if ((batch != 0 && batch != 1) || plait_attr_int(call->node, "time_axis") != 1 - batch)
        return PLAIT_FAIL("of batch_axis and time_axis, one must be 0 and the other 1");
    PLAIT_TRY(need_positions(call, 1, (int32_t)batch));
    return keep_shape(call, PLAIT_ANY_SET);
}

static plait_status reverse_sequence_run(const plait_run *run) {
    const plait_tensor *x = run->inputs[0], *y = run->outputs[0];
    const int64_t *lengths = run->inputs[1]->data;
    int32_t batch = (int32_t)plait_attr_int(run->node, "batch_axis"), time = 1 - batch;
    plait_copy(y, x);
    for (int64_t sample = 0; sample < x->dims[batch]; sample++) {
        int64_t length = lengths[sample];
        if (length < 0 || length > x->dims[time])
            return PLAIT_FAIL("the length %" PRId64 " is out of range for an axis of size %" PRId64,
                              length, x->dims[time]);
        if (length < 2)
            continue;
        plait_tensor to = steps_of(y, batch, sample, time, 0, length);
        plait_tensor from = steps_of(x, batch, sample, time, length - 1, length);
        from.strides[time] *= -1;
        plait_copy(&to, &from);
    }
    return PLAIT_OK;
}

GRADIENT(reverse_sequence_gradient) {
    return PLAIT_BUILD(b, "ReverseSequence", host->node_attrs(b.origin), dy,
                       host->node_input(b.origin, 1));
}

/* ---- TensorScatter */

enum { CACHE, UPDATE, STARTS };

#define MODES "linear circular"

static plait_status cache_shape(const plait_shape *call) {
    plait_type room = *call->inputs[CACHE];
    int32_t axis;
    PLAIT_TRY(need_choice(call->node, "mode", MODES));
    PLAIT_TRY(need_positions(call, STARTS, 0));
    PLAIT_TRY(need_axis_attr(call, &axis));
    plait_copy_shape(call->outputs[0], &room);
    if (axis == 0)
        return PLAIT_FAIL("axis 0 is the batch's, so cannot be the sequence's");
    if (axis > 0 && call->inputs[UPDATE]->rank == room.rank) {
        plait_dim steps = call->inputs[UPDATE]->dims[axis];
        if (plait_dim_differs(steps, room.dims[axis]) && steps > room.dims[axis])
            return plait_conflict(call, CACHE, UPDATE, "do not fit: the update is the longer");
        room.dims[axis] = steps;
    }
    PLAIT_TRY(need_shape(call, UPDATE, &room));
    return plait_share_dtype(call, CACHE, UPDATE + 1, PLAIT_ANY_SET);
}

static plait_status cache_run(const plait_run *run) {
    const plait_tensor *cache = run->outputs[0], *update = run->inputs[UPDATE];
    const plait_tensor *starts = plait_run_input(run, STARTS);
    int32_t axis = axis_attr(run);
    int64_t room = cache->dims[axis], steps = update->dims[axis];
    bool wraps = choice_of(run->node, "mode", MODES);
    plait_copy(cache, run->inputs[CACHE]);
    for (int64_t sample = 0; sample < cache->dims[0]; sample++) {
        int64_t start = starts ? ((const int64_t *)starts->data)[sample] : 0;
        if (!wraps && (start < 0 || start > room - steps))
            return PLAIT_FAIL("%" PRId64 " steps from index %" PRId64
                              " do not fit in a cache of %" PRId64,
                              steps, start, room);
        start = (start % room + room) % room;
        for (int64_t done = 0, count; done < steps; done += count, start = 0) {
            count = PLAIT_MIN(steps - done, room - start);
            plait_tensor to = steps_of(cache, 0, sample, axis, start, count);
            plait_tensor from = steps_of(update, 0, sample, axis, done, count);
            plait_copy(&to, &from);
        }
    }
    return PLAIT_OK;
}

static plait_status cache_gradient(plait_node *node, plait_value *const *output_grads,
                                   const bool *wanted, plait_value **input_grads) {
    if (plait_input_type(node, UPDATE)->rank < 0)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_backward(node);
    plait_value *dy = output_grads[0], *update = host->node_input(node, UPDATE);
    plait_value *starts = host->node_input(node, STARTS);
    int32_t rank = rank_of(update), axis = plait_axis(plait_attr_int(node, "axis"), rank);
    plait_value *places = with_trailing_axes(b, positions_along(b, update, axis), rank - 1 - axis);
    if (starts)
        places = MAKE(Mod, MAKE(Add, places, with_trailing_axes(b, starts, rank - 1)),
                      size_along(b, host->node_input(node, CACHE), axis));
    input_grads[CACHE] = PLAIT_BUILD(b, "TensorScatter", host->node_attrs(node), dy,
                                     plait_expand_like(b, number_like(b, dy, 0), update), starts);
    input_grads[UPDATE] = PLAIT_BUILD(b, "GatherElements", PLAIT_ATTRS(PLAIT_INT("axis", axis)), dy,
                                      plait_expand_like(b, places, update));
    return PLAIT_OK;
}

const plait_op ragged_ops[] = {
    PLAIT_OP("ReverseSequence", 2, 2,
             .attrs = PLAIT_ATTRS(PLAIT_INT("batch_axis", 1), PLAIT_INT("time_axis", 0)),
             .shape = reverse_sequence_shape, .reverse = reverse_type, .run = reverse_sequence_run,
             .gradient = reverse_sequence_gradient),
    PLAIT_OP("TensorScatter", 2, 3, .flags = PLAIT_OP_AMENDS,
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -2), PLAIT_STRING("mode", "linear")),
             .shape = cache_shape, .reverse = reverse_type, .run = cache_run,
             .gradient = cache_gradient),
    {0},
};
