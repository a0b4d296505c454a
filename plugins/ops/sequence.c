/* Sequences. A list never changes, so a new one shares its items with the one that it came from. */
#include <inttypes.h>

#include "plugins/ops/shared/bodies.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/lists.h"
#include "sdk/op/rules.h"

static plait_type sequence_of(const plait_type *item) {
    return plait_list_type(PLAIT_SEQUENCE, item->dtype, item->rank);
}

static plait_status need_position(const plait_shape *call, int32_t index) {
    PLAIT_TRY(plait_need_dtype(call, index, PLAIT_INDEX_SET));
    return plait_need_scalar(call, index);
}

/* Reads a position in input 0, which may lie `past` its last item. Left out, it is the highest. */
static plait_status read_position(const plait_run *run, int32_t index, int64_t past,
                                  int64_t *position) {
    const plait_tensor *given = plait_run_input(run, index);
    int64_t count = plait_list_of(run->inputs[0])->count, end = count + past;
    int64_t wanted = given ? plait_integer_at(given, 0) : end - 1;
    if (wanted < -count || wanted >= end)
        return PLAIT_FAIL("position %" PRId64 " is outside a sequence of %" PRId64, wanted, count);
    *position = wanted < 0 ? wanted + count : wanted;
    return PLAIT_OK;
}

static void copy_items(const plait_tensor **to, const plait_list *from, int64_t first,
                       int64_t end) {
    for (int64_t i = first; i < end; i++)
        *to++ = from->items[i];
}

/* ---- SequenceEmpty, SequenceConstruct, SequenceLength and SequenceAt */

static plait_status empty_shape(const plait_shape *call) {
    plait_dtype dtype;
    PLAIT_TRY(need_dtype_attr(call->node, "dtype", PLAIT_ANY_SET, &dtype));
    *call->outputs[0] = plait_list_type(PLAIT_SEQUENCE, dtype, NO_ITEMS);
    return PLAIT_OK;
}

static plait_status construct_shape(const plait_shape *call) {
    PLAIT_TRY(plait_share_dtype(call, 0, call->n_inputs, PLAIT_ANY_SET));
    int32_t rank = NO_ITEMS;
    for (int32_t i = 0; i < call->n_inputs; i++)
        rank = join_item_ranks(rank, call->inputs[i]->rank);
    *call->outputs[0] = plait_list_type(PLAIT_SEQUENCE, call->outputs[0]->dtype, rank);
    return PLAIT_OK;
}

static plait_status construct_run(const plait_run *run) {
    const plait_tensor **items = new_items(run, run->outputs[0], run->n_inputs);
    for (int32_t i = 0; items && i < run->n_inputs; i++)
        if (!(items[i] = kept_copy(run, run->inputs[i])))
            return PLAIT_FAILED;
    return items ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status length_shape(const plait_shape *call) {
    call->outputs[0]->dtype = PLAIT_I64;
    call->outputs[0]->rank = 0;
    return need_sequence(call, 0);
}

static plait_status length_run(const plait_run *run) {
    plait_store_int(PLAIT_I64, run->outputs[0]->data, 0, plait_list_of(run->inputs[0])->count);
    return PLAIT_OK;
}

static plait_status at_shape(const plait_shape *call) {
    PLAIT_TRY(need_sequence(call, 0));
    *call->outputs[0] = plait_item_type(call->inputs[0]);
    return need_position(call, 1);
}

static plait_status at_run(const plait_run *run) {
    int64_t position;
    PLAIT_TRY(read_position(run, 1, 0, &position));
    return give_copy(run, 0, plait_list_of(run->inputs[0])->items[position]);
}

/* ---- SequenceInsert and SequenceErase */

static plait_status insert_shape(const plait_shape *call) {
    PLAIT_TRY(need_sequence(call, 0));
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_ANY_SET));
    plait_type added = sequence_of(call->inputs[1]);
    *call->outputs[0] = input_seen(call, 0);
    if (join_types(call->outputs[0], &added) != PLAIT_OK)
        return PLAIT_FAIL_IN("the tensor does not fit the sequence");
    return need_position(call, 2);
}

/* An array of items with room to spare. Each list on it sees only its first few, so one that sees
 * them all can be appended to without a copy. */
typedef struct {
    int64_t count, capacity;
    const plait_tensor *items[];
} shelf;

/* What an append makes. A list has no room for a mark, so one of these is told from any other by
 * where its last item lies, and only then by the address that it keeps of itself. */
typedef struct appended {
    plait_list list;
    const struct appended *self;
    shelf *shelf;
    plait_tensor last;
} appended;

static shelf *shelf_with_room(const plait_run *run, const plait_list *list) {
    const appended *before = (const appended *)list;
    if (list->count > 0 &&
        (uintptr_t)list->items[list->count - 1] == (uintptr_t)list + offsetof(appended, last) &&
        before->self == before && before->shelf->count == list->count &&
        list->count < before->shelf->capacity)
        return before->shelf;
    int64_t capacity = 2 * list->count + 2;
    shelf *larger = run->keep(run, sizeof *larger + capacity * sizeof *larger->items);
    if (!larger)
        return NULL;
    *larger = (shelf){list->count, capacity};
    copy_items(larger->items, list, 0, list->count);
    return larger;
}

static plait_status append(const plait_run *run, const plait_list *list, const plait_tensor *item) {
    size_t head = plait_round_up(sizeof(appended), 16);
    shelf *on = shelf_with_room(run, list);
    appended *made = on ? run->keep(run, head + plait_deep_bytes(item)) : NULL;
    if (!made)
        return PLAIT_FAILED;
    on->items[on->count++] = &made->last;
    *made =
        (appended){{on->count, on->items}, made, on, plait_deep_copy(item, (char *)made + head)};
    set_list(run->outputs[0], &made->list);
    return PLAIT_OK;
}

static plait_status insert_run(const plait_run *run) {
    const plait_list *list = plait_list_of(run->inputs[0]);
    int64_t position;
    PLAIT_TRY(read_position(run, 2, 1, &position));
    if (position == list->count)
        return append(run, list, run->inputs[1]);
    const plait_tensor **items = new_items(run, run->outputs[0], list->count + 1);
    if (!items || !(items[position] = kept_copy(run, run->inputs[1])))
        return PLAIT_FAILED;
    copy_items(items, list, 0, position);
    copy_items(items + position + 1, list, position, list->count);
    return PLAIT_OK;
}

static plait_status erase_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    PLAIT_TRY(need_sequence(call, 0));
    *call->outputs[0] = plait_list_type(PLAIT_SEQUENCE, in->item_dtype, in->item_rank);
    return need_position(call, 1);
}

static plait_status erase_run(const plait_run *run) {
    const plait_list *list = plait_list_of(run->inputs[0]);
    int64_t position;
    PLAIT_TRY(read_position(run, 1, 0, &position));
    if (position == 0 || position == list->count - 1) {
        plait_list *rest = run->keep(run, sizeof *rest);
        if (!rest)
            return PLAIT_FAILED;
        *rest = (plait_list){list->count - 1, list->items + (position == 0)};
        set_list(run->outputs[0], rest);
        return PLAIT_OK;
    }
    const plait_tensor **items = new_items(run, run->outputs[0], list->count - 1);
    if (!items)
        return PLAIT_FAILED;
    copy_items(items, list, 0, position);
    copy_items(items + position, list, position + 1, list->count);
    return PLAIT_OK;
}

/* ---- SplitToSequence */

static bool drops_axis(const plait_node *split) {
    return !host->node_input(split, 1) && !plait_attr_int(split, "keepdims");
}

static plait_status split_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    int32_t axis;
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_ANY_SET));
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_rank(call, 1, 0, 1));
    PLAIT_TRY(need_axis_attr(call, &axis));
    *call->outputs[0] = sequence_of(in);
    call->outputs[0]->item_rank -= in->rank > 0 && drops_axis(call->node);
    return PLAIT_OK;
}

static plait_status count_pieces(const plait_tensor *split, int64_t size, int64_t *count) {
    if (!split || split->rank == 0) {
        int64_t each = split ? plait_integer_at(split, 0) : 1;
        if (each < 1)
            return PLAIT_FAIL("it cannot cut pieces of size %" PRId64, each);
        *count = size / each + (size % each != 0);
        return PLAIT_OK;
    }
    *count = split->dims[0];
    int64_t left = size;
    for (int64_t i = 0; i < *count && left >= 0; i++) {
        int64_t each = plait_integer_at(split, i);
        left = each < 0 ? -1 : left - each;
    }
    return left == 0 ? PLAIT_OK : PLAIT_FAIL("the pieces do not add up to %" PRId64, size);
}

static plait_status split_run(const plait_run *run) {
    const plait_tensor *whole = run->inputs[0], *split = plait_run_input(run, 1);
    int32_t axis = plait_axis(plait_attr_int(run->node, "axis"), whole->rank);
    int64_t count;
    PLAIT_TRY(count_pieces(split, whole->dims[axis], &count));
    const plait_tensor **items = new_items(run, run->outputs[0], count);
    bool drops = drops_axis(run->node);
    for (int64_t i = 0, first = 0; items && i < count; i++) {
        int64_t each = split ? plait_integer_at(split, split->rank ? i : 0) : 1;
        each = PLAIT_MIN(each, whole->dims[axis] - first);
        plait_tensor piece =
            drops ? indexed(whole, axis, first) : plait_narrowed(whole, axis, first, each);
        if (!(items[i] = kept_copy(run, &piece)))
            return PLAIT_FAILED;
        first += each;
    }
    return items ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- ConcatFromSequence */

static plait_status concat_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    int32_t axis;
    PLAIT_TRY(need_sequence(call, 0));
    *out = plait_item_type(call->inputs[0]);
    if (out->rank < 0)
        return PLAIT_OK;
    PLAIT_TRY(plait_set_rank(out, out->rank + (plait_attr_int(call->node, "new_axis") != 0)));
    return plait_check_axis(plait_attr_int(call->node, "axis"), out->rank, &axis);
}

static plait_status joined_size(const plait_list *list, plait_dtype dtype, int32_t axis,
                                bool is_new, int64_t *size) {
    plait_tensor wanted = *list->items[0];
    *size = 0;
    for (int64_t i = 0; i < list->count; i++) {
        const plait_tensor *item = list->items[i];
        if (!is_new)
            wanted.dims[axis] = item->dims[axis];
        if (item->dtype != dtype || !plait_same_dims(item, &wanted) ||
            __builtin_add_overflow(*size, is_new ? 1 : item->dims[axis], size))
            return PLAIT_FAIL("items 0 and %" PRId64 ", which are %s and %s, cannot be joined", i,
                              plait_tensor_text(list->items[0]).text, plait_tensor_text(item).text);
    }
    return PLAIT_OK;
}

static plait_status concat_run(const plait_run *run) {
    const plait_list *list = plait_list_of(run->inputs[0]);
    if (list->count == 0)
        return PLAIT_FAIL("the sequence is empty");
    const plait_tensor *first = list->items[0];
    bool is_new = plait_attr_int(run->node, "new_axis");
    int32_t axis;
    int64_t dims[PLAIT_MAX_RANK + 1];
    PLAIT_TRY(plait_check_axis(plait_attr_int(run->node, "axis"), first->rank + is_new, &axis));
    for (int32_t i = 0; i < first->rank; i++)
        dims[i + (is_new && i >= axis)] = first->dims[i];
    PLAIT_TRY(joined_size(list, run->outputs[0]->dtype, axis, is_new, &dims[axis]));
    PLAIT_TRY(run->allocate_output(run, 0, first->rank + is_new, dims));
    for (int64_t i = 0, start = 0; i < list->count; i++) {
        int64_t length = is_new ? 1 : list->items[i]->dims[axis];
        plait_tensor part = is_new ? indexed(run->outputs[0], axis, start)
                                   : plait_narrowed(run->outputs[0], axis, start, length);
        plait_copy(&part, list->items[i]);
        start += length;
    }
    return PLAIT_OK;
}

const plait_op sequence_ops[] = {
    PLAIT_OP("SequenceEmpty", 0, 0, .attrs = PLAIT_ATTRS(PLAIT_INT("dtype", PLAIT_F32)),
             .shape = empty_shape, .run = construct_run),
    PLAIT_OP("SequenceConstruct", 1, PLAIT_VARIADIC, .shape = construct_shape,
             .run = construct_run),
    PLAIT_OP("SequenceLength", 1, 1, .shape = length_shape, .run = length_run),
    PLAIT_OP("SequenceAt", 2, 2, .flags = PLAIT_OP_SIZES_ITSELF, .shape = at_shape, .run = at_run),
    PLAIT_OP("SequenceInsert", 2, 3, .shape = insert_shape, .run = insert_run),
    PLAIT_OP("SequenceErase", 1, 2, .shape = erase_shape, .run = erase_run),
    PLAIT_OP("SplitToSequence", 1, 2,
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 0), PLAIT_INT("keepdims", 1)),
             .shape = split_shape, .run = split_run),
    PLAIT_OP("ConcatFromSequence", 1, 1, .flags = PLAIT_OP_SIZES_ITSELF,
             .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "axis"), PLAIT_INT("new_axis", 0)),
             .shape = concat_shape, .run = concat_run),
    {0},
};
