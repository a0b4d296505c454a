/* Operators that find elements by their values. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/ranking.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* ---- ArgMax and ArgMin */

static plait_status arg_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    int32_t searched;
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_NUMBER_SET));
    PLAIT_TRY(need_axis_attr(call, &searched));
    out->dtype = PLAIT_I64;
    if (in->rank < 0)
        return PLAIT_OK;
    if (in->dims[searched] == 0)
        return PLAIT_FAIL("axis %d of %s is empty", searched, plait_type_text(in).text);
    out->rank = 0;
    for (int32_t axis = 0; axis < in->rank; axis++)
        if (axis != searched || plait_attr_int(call->node, "keepdims"))
            out->dims[out->rank++] = axis == searched ? 1 : in->dims[axis];
    return PLAIT_OK;
}

/* A NaN wins both searches. The least is the greatest once the order is turned over. */
static void arg_line(const plait_run *run, plait_wide *line, int64_t length) {
    plait_dtype dtype = run->inputs[0]->dtype;
    bool last = plait_attr_int(run->node, "select_last_index");
    if (plait_is_op(run->node, "ArgMin"))
        plait_wide_apply(plait_is_float(dtype) ? PLAIT_PRIM_NEG : PLAIT_PRIM_NOT, dtype, line, line,
                         NULL, length);
    plait_wide top = line[0];
    int64_t best = 0;
    for (int64_t i = 1; i < length; i++) {
        bool wins = last ? !ranks_above(dtype, top, line[i]) : ranks_above(dtype, line[i], top);
        top.u = wins ? line[i].u : top.u;
        best = wins ? i : best;
    }
    line[0].i = best;
}

static plait_status arg_run(const plait_run *run) {
    int32_t axis = axis_attr(run);
    plait_tensor out = *run->outputs[0];
    if (out.rank < run->inputs[0]->rank) {
        for (int32_t later = out.rank++; later > axis; later--) {
            out.dims[later] = out.dims[later - 1];
            out.strides[later] = out.strides[later - 1];
        }
        out.dims[axis] = 1;
    }
    return map_lines(run, &out, axis, arg_line);
}

/* ---- TopK */

UPGRADE(top_upgrade, 10) {
    plait_attr k = draft_take(d, "k", PLAIT_ATTR_INT);
    if (k.size)
        draft_set_input(d, 1, plait_build_ints(d->builder, &k.i, 1));
    return draft_finish(d, results);
}

static plait_status top_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    plait_type k = PLAIT_UNKNOWN_TYPE;
    int32_t axis;
    PLAIT_TRY(keep_shape(call, PLAIT_NUMBER_SET));
    PLAIT_TRY(need_axis_attr(call, &axis));
    PLAIT_TRY(plait_need_scalar(call, 1));
    PLAIT_TRY(read_shape(call, 1, &k));
    if (axis >= 0) {
        if (plait_dim_differs(dim_of(&k, 0), out->dims[axis]) && k.dims[0] > out->dims[axis])
            return PLAIT_FAIL("k is %" PRId64 ", more than axis %d of %s holds", k.dims[0], axis,
                              plait_type_text(out).text);
        out->dims[axis] = dim_of(&k, 0);
    }
    set_output(call, 1, PLAIT_I64, out);
    return PLAIT_OK;
}

typedef struct {
    plait_tensor input, values, indices; /* the indices may lack data */
    ranking r;
} selection;

static void top_line(const void *job, int64_t line, plait_wide *values) {
    const selection *s = job;
    int64_t k = s->r.wanted;
    plait_wide *chosen = values + s->r.count, *order = chosen + k;
    plait_wide_read(values, &s->input, line * s->r.count, s->r.count);
    rank_elements(order, values, s->r);
    for (int64_t i = 0; i < k; i++)
        chosen[i] = values[order[i].i];
    plait_wide_write(&s->values, line * k, chosen, k);
    if (s->indices.data)
        plait_wide_write(&s->indices, line * k, order, k);
}

static plait_status top_run(const plait_run *run) {
    int32_t axis = axis_attr(run);
    selection s = {.input = with_axes_last(run->inputs[0], 1U << axis),
                   .values = with_axes_last(run->outputs[0], 1U << axis),
                   .r = {.dtype = run->inputs[0]->dtype,
                         .count = run->inputs[0]->dims[axis],
                         .wanted = run->outputs[0]->dims[axis],
                         .greatest_first = plait_attr_int(run->node, "largest")}};
    if (plait_run_output(run, 1))
        s.indices = with_axes_last(run->outputs[1], 1U << axis);
    return for_each_line(plait_tensor_count(&s.input) / s.r.count, s.r.count,
                         s.r.count + s.r.wanted + ranking_room(s.r), top_line, &s);
}

GRADIENT(top_gradient) {
    plait_value *inputs[] = {x, host->node_input(b.origin, 1)};
    const plait_node *search =
        host->node_output(b.origin, 1)
            ? b.origin
            : plait_build_node(b, "TopK", host->node_attrs(b.origin), inputs, 2, 2);
    return PLAIT_BUILD(b, "ScatterElements", PLAIT_ATTRS(*plait_attr_of(b.origin, "axis")),
                       plait_filled_like(b, x, 0), search ? host->node_output(search, 1) : NULL,
                       dy);
}

/* ---- NonZero and Compress */

static plait_status non_zero_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    out->dtype = PLAIT_I64;
    PLAIT_TRY(plait_set_rank(out, 2));
    if (call->inputs[0]->rank >= 0)
        out->dims[0] = call->inputs[0]->rank;
    return plait_need_dtype(call, 0, PLAIT_ANY_SET);
}

static bool is_blank(const plait_tensor *x, int64_t index) {
    if (x->dtype == PLAIT_BOOL)
        return !((const uint8_t *)x->data)[index];
    return x->dtype == PLAIT_STRING ? !*((const char *const *)x->data)[index]
                                    : plait_number_at(x, index) == 0;
}

static plait_status non_zero_run(const plait_run *run) {
    const plait_tensor *x = run->inputs[0];
    int64_t count = plait_tensor_count(x), found = 0;
    for (int64_t i = 0; i < count; i++)
        found += !is_blank(x, i);
    PLAIT_TRY(run->allocate_output(run, 0, 2, (int64_t[]){x->rank, found}));
    int64_t *coordinates = run->outputs[0]->data;
    int64_t at[PLAIT_MAX_RANK] = {0};
    /* Each place is written down, and kept only if it counts: a branch would often be missed. */
    for (int64_t i = 0, column = 0; column < found; column += !is_blank(x, i++)) {
        for (int32_t axis = 0; axis < x->rank; axis++)
            coordinates[axis * found + column] = at[axis];
        for (int32_t axis = x->rank - 1; axis >= 0 && ++at[axis] == x->dims[axis]; axis--)
            at[axis] = 0;
    }
    return PLAIT_OK;
}

static plait_status compress_shape(const plait_shape *call) {
    int32_t axis;
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    PLAIT_TRY(need_tensor(call, 1, PLAIT_BOOL_SET, 1));
    if (!plait_attr_of(call->node, "axis"))
        return plait_set_rank(call->outputs[0], 1);
    PLAIT_TRY(need_axis_attr(call, &axis));
    if (axis >= 0)
        call->outputs[0]->dims[axis] = PLAIT_DIM_UNKNOWN;
    return PLAIT_OK;
}

static plait_status compress_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, 0);
    if (!plait_attr_of(node, "axis"))
        x = MAKE(Reshape, x, INTS(-1));
    plait_value *found = MAKE(NonZero, host->node_input(node, 1));
    plait_value *indices = MAKE(Squeeze, found, INTS(0));
    results[0] = PLAIT_BUILD(
        b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", plait_attr_int(node, "axis"))), x, indices);
    return host->graph_status(b.graph);
}

#define ARG(name)                                                                                  \
    PLAIT_OP(name, 1, 1,                                                                           \
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 0), PLAIT_INT("keepdims", 1),                  \
                                  PLAIT_INT("select_last_index", 0)),                              \
             .flags = PLAIT_OP_ANY_STRIDES, .shape = arg_shape, .run = arg_run)

const plait_op search_ops[] = {
    ARG("ArgMax"),
    ARG("ArgMin"),
    PLAIT_OP_WITH_OUTPUTS("TopK", 2, 2, 2, .size_inputs = 2,
                          .attrs = PLAIT_ATTRS(PLAIT_INT("axis", -1), PLAIT_INT("largest", 1),
                                               PLAIT_INT("sorted", 1)),
                          .upgrade = top_upgrade, .shape = top_shape, .reverse = reverse_dtype,
                          .run = top_run, .gradient = top_gradient),
    PLAIT_OP("NonZero", 1, 1, .flags = PLAIT_OP_SIZES_ITSELF, .shape = non_zero_shape,
             .run = non_zero_run),
    PLAIT_OP("Compress", 2, 2, .attrs = PLAIT_ATTRS(PLAIT_OMITTABLE(INT, "axis")),
             .shape = compress_shape, .reverse = reverse_dtype, .expand = compress_expand),
    {0},
};
