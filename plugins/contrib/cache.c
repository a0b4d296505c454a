/* A cache of keys or values in which each entry of the batch has a length of its own.
 *
 *     present = plait.AppendToCache(past, fresh, starts, room)
 *
 * The first axis is the batch, and the last but one the sequence. Entry i of `present` has the
 * first starts[i] rows of `past`, then those of `fresh`, and then zeros. It has as many rows as
 * `past`, or `room` if that is more. One start may stand for all entries. A `room` other than 0
 * is the longest entry's length, which none that has a past may exceed. */
#include <inttypes.h>

#include "plugins/contrib/pieces.h"
#include "sdk/op/margins.h"

enum { PAST, FRESH, STARTS, ROOM };

static plait_status append_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *past = call->inputs[PAST];
    plait_type *present = call->outputs[0];
    plait_sizes room;
    PLAIT_TRY(plait_share_dtype(call, PAST, FRESH + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, PAST, 3, PLAIT_MAX_RANK));
    PLAIT_TRY(need_tensor(call, STARTS, PLAIT_ONLY(PLAIT_I64), 1));
    PLAIT_TRY(plait_need_scalar(call, ROOM));
    PLAIT_TRY(plait_read_sizes(call, ROOM, &room));
    if (past->rank < 0)
        return PLAIT_OK;
    plait_dim n_starts = dim_of(call->inputs[STARTS], 0);
    if (n_starts != 1 && plait_dim_differs(n_starts, past->dims[0]))
        return plait_conflict(call, PAST, STARTS, "are not a cache and its lengths");
    int32_t axis = past->rank - 2;
    plait_copy_shape(present, past);
    present->dims[axis] = PLAIT_DIM_UNKNOWN;
    PLAIT_TRY(need_shape(call, FRESH, present));
    if (room.count == 1)
        present->dims[axis] = DIM(MAX, past->dims[axis], room.at[0]);
    return PLAIT_OK;
}

static plait_tensor rows_of(const plait_tensor *cache, int64_t entry, int64_t first,
                            int64_t count) {
    plait_tensor one = plait_narrowed(cache, 0, entry, 1);
    return plait_narrowed(&one, cache->rank - 2, first, count);
}

static void copy_rows(plait_tensor to, plait_tensor from) {
    plait_copy(&to, &from);
}

static plait_status append_run(const plait_run *run) {
    const plait_tensor *past = run->inputs[PAST], *fresh = run->inputs[FRESH];
    const plait_tensor *starts = run->inputs[STARTS], *present = run->outputs[0];
    int32_t axis = past->rank - 2;
    int64_t added = fresh->dims[axis], room = present->dims[axis];
    int64_t total = plait_integer_at(run->inputs[ROOM], 0);
    plait_tensor zero = plait_tensor_make(past->dtype, 0, NULL, &(double){0});
    for (int64_t entry = 0; entry < past->dims[0]; entry++) {
        int64_t kept =
            ((const int64_t *)starts->data)[entry % starts->dims[0] * starts->strides[0]];
        if (kept < 0 || kept > past->dims[axis] || kept > room - added)
            return PLAIT_FAIL("%" PRId64 " tokens cannot follow %" PRId64
                              " others: the past has %" PRId64
                              ", and the present has room for %" PRId64,
                              added, kept, past->dims[axis], room);
        if (total > 0 && kept > 0 && kept + added > total)
            return PLAIT_FAIL("an entry has %" PRId64 " tokens, but the total length is %" PRId64,
                              kept + added, total);
        copy_rows(rows_of(present, entry, 0, kept), rows_of(past, entry, 0, kept));
        copy_rows(rows_of(present, entry, kept, added), rows_of(fresh, entry, 0, added));
        copy_rows(rows_of(present, entry, kept + added, room - kept - added), zero);
    }
    return PLAIT_OK;
}

static plait_status append_gradient(plait_node *node, plait_value *const *output_grads,
                                    const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *past = operand(b, PAST), *fresh = operand(b, FRESH), *dy = output_grads[0];
    int32_t axis = rank_of(past) - 2;
    if (axis < 0)
        return PLAIT_DECLINED;
    plait_value *starts = with_trailing_axes(b, operand(b, STARTS), axis + 1);
    plait_value *kept =
        MAKE(Less, with_trailing_axes(b, positions_along(b, past, axis), 1), starts);
    input_grads[PAST] = MAKE(Where, kept, sliced(b, dy, INTS(0), size_of(b, past, axis), axis),
                             number_like(b, dy, 0));
    plait_value *rows =
        MAKE(Add, with_trailing_axes(b, positions_along(b, fresh, axis), 1), starts);
    input_grads[FRESH] = PLAIT_BUILD(b, "GatherElements", PLAIT_ATTRS(PLAIT_INT("axis", axis)), dy,
                                     plait_expand_like(b, rows, fresh));
    return PLAIT_OK;
}

const plait_op cache_ops[] = {
    PLAIT_OP("AppendToCache", 4, 4, .domain = "plait", .flags = PLAIT_OP_ANY_STRIDES,
             .size_inputs = 1 << ROOM, .shape = append_shape, .run = append_run,
             .gradient = append_gradient),
    {0},
};
