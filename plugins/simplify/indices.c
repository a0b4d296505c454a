/* Rules for operators that read or write by index. */
#include "plugins/simplify/rules.h"
#include "sdk/op/op.h"
#include "sdk/op/shape.h"

enum { DATA, INDICES, UPDATES };

typedef struct index_range {
    int64_t start, end, step;
} index_range;

/* Whether the indices rise evenly within an axis of this size. */
static bool find_range(const plait_tensor *indices, int64_t size, index_range *range) {
    int64_t count = plait_tensor_count(indices);
    range->step = 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = plait_integer_at(indices, i);
        if (index < -size || index >= size)
            return false;
        index += index < 0 ? size : 0;
        if (i == 0)
            range->start = index;
        if (i == 1)
            range->step = index - range->start;
        if (range->step < 1 || index != range->start + i * range->step)
            return false;
        range->end = index + 1;
    }
    return count > 0;
}

/* One constant index, or an evenly rising list, within an axis of fixed size is a view. */
plait_status gather_as_slice(simplifier *s, plait_node *node) {
    const plait_type *data = plait_input_type(node, DATA);
    const plait_value *indices = host->node_input(node, INDICES);
    if (!plait_is_constant(indices) || host->value_type(indices)->rank > 1 || data->rank < 1 ||
        plait_output_type(node, 0)->n_contents >= 0)
        return PLAIT_DECLINED;
    int64_t axis = plait_axis(plait_attr_int(node, "axis"), data->rank);
    const plait_tensor *list = host->value_constant(indices);
    if (!list)
        return PLAIT_FAILED;
    index_range range;
    if (!plait_dim_is_number(data->dims[axis]) || !find_range(list, data->dims[axis], &range) ||
        !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    plait_value *axes = plait_build_ints(b, &axis, 1);
    plait_value *result = PLAIT_BUILD(
        b, "Slice", NULL, host->node_input(node, DATA), plait_build_ints(b, &range.start, 1),
        plait_build_ints(b, &range.end, 1), axes, plait_build_ints(b, &range.step, 1));
    if (list->rank == 0)
        result = PLAIT_BUILD(b, "Squeeze", NULL, result, axes);
    return finish(s, node, &result);
}

/* The input of the Expand that makes the indices, if that only repeats it along the axes after
 * `axis`, and the indices have the data's size along all axes but that one. Else NULL. */
static plait_value *repeated_indices(const plait_node *node, int32_t axis) {
    const plait_node *expand = plait_made_by(host->node_input(node, INDICES), "Expand");
    const plait_type *data = plait_input_type(node, DATA), *all = plait_input_type(node, INDICES);
    const plait_type *few = expand ? plait_input_type(expand, 0) : NULL;
    if (!few || few->rank != data->rank || all->rank != data->rank || axis == data->rank - 1 ||
        all->dtype != PLAIT_I64)
        return NULL;
    for (int32_t i = 0; i < data->rank; i++)
        if (!plait_dim_same(few->dims[i], i > axis ? 1 : all->dims[i]) ||
            (i != axis && !plait_dim_same(all->dims[i], data->dims[i])))
            return NULL;
    return host->node_input(expand, 0);
}

/* Indices that are the same throughout each row of the data pick whole rows. */
plait_status whole_rows(simplifier *s, plait_node *node) {
    int32_t rank = plait_input_type(node, DATA)->rank;
    if (rank < 2)
        return PLAIT_DECLINED;
    int32_t axis = plait_axis(plait_attr_int(node, "axis"), rank);
    plait_value *data = host->node_input(node, DATA), *updates = host->node_input(node, UPDATES);
    plait_value *rows = repeated_indices(node, axis);
    if (!rows || (updates && axis > 0) || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    int64_t spare[PLAIT_MAX_RANK];
    for (int32_t i = axis + 2; i < rank; i++)
        spare[i - axis - 2] = i;
    if (rank > axis + 2)
        rows = PLAIT_BUILD(b, "Squeeze", NULL, rows, plait_build_ints(b, spare, rank - axis - 2));
    plait_value *result =
        updates
            ? PLAIT_BUILD(b, "ScatterND", PLAIT_ATTRS(*plait_attr_of(node, "reduction")), data,
                          rows, updates)
            : PLAIT_BUILD(b, "GatherND", PLAIT_ATTRS(PLAIT_INT("batch_dims", axis)), data, rows);
    return finish(s, node, &result);
}
