/* Unique. It gathers by the indices that plait.UniqueIndices finds. */
#include <stdlib.h>
#include <string.h>

#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/ranking.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

/* The outputs of plait.UniqueIndices, which are Unique's after its first. */
enum { FIRSTS, INVERSE, COUNTS, LISTS };

static plait_status lists_shape(const plait_shape *call, int32_t first, plait_dim count) {
    for (int32_t i = first; i < call->n_outputs; i++) {
        call->outputs[i]->dtype = PLAIT_I64;
        call->outputs[i]->rank = 1;
        call->outputs[i]->dims[0] = i - first == INVERSE ? count : PLAIT_DIM_UNKNOWN;
    }
    return plait_need_dtype(call, 0, PLAIT_COMPUTABLE_SET | PLAIT_STRING_SET);
}

static plait_status unique_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *out = call->outputs[0];
    int32_t axis;
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    if (!plait_attr_of(call->node, "axis")) {
        PLAIT_TRY(plait_set_rank(out, 1));
        return lists_shape(call, 1, PLAIT_DIM_UNKNOWN);
    }
    PLAIT_TRY(need_axis_attr(call, &axis));
    if (axis >= 0)
        out->dims[axis] = PLAIT_DIM_UNKNOWN;
    return lists_shape(call, 1, dim_of(in, axis));
}

static plait_status unique_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, 0);
    if (!plait_attr_of(node, "axis"))
        x = MAKE(Reshape, x, INTS(-1));
    const plait_node *search =
        plait_build_node(b, "plait.UniqueIndices", host->node_attrs(node), &x, 1, LISTS);
    if (!search)
        return PLAIT_FAILED;
    for (int32_t i = 1; i < host->node_output_count(node); i++)
        results[i] = host->node_output(search, i - 1);
    results[0] =
        PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", plait_attr_int(node, "axis"))), x,
                    host->node_output(search, FIRSTS));
    return host->graph_status(b.graph);
}

/* ---- plait.UniqueIndices */

static plait_status indices_shape(const plait_shape *call) {
    int32_t axis;
    if (call->n_outputs != LISTS)
        return PLAIT_FAIL("it must have %d outputs", LISTS);
    PLAIT_TRY(need_axis_attr(call, &axis));
    return lists_shape(call, 0, dim_of(call->inputs[0], axis));
}

typedef struct {
    plait_dtype dtype;
    int64_t length;
    plait_wide *elements; /* slice after slice; a string's pointer is read as an integer */
} slices;

static int compare_slices(const slices *s, int64_t first, int64_t second) {
    const plait_wide *a = s->elements + first * s->length, *b = s->elements + second * s->length;
    int order = 0;
    for (int64_t i = 0; !order && i < s->length; i++) {
        const char *words[2];
        memcpy(&words[0], &a[i], sizeof *words);
        memcpy(&words[1], &b[i], sizeof *words);
        order = s->dtype == PLAIT_STRING
                    ? strcmp(words[0], words[1])
                    : ranks_above(s->dtype, a[i], b[i]) - ranks_above(s->dtype, b[i], a[i]);
    }
    return order;
}

static int compare_stably(const void *left, const void *right, void *arg) {
    int64_t a = ((const plait_wide *)left)->i, b = ((const plait_wide *)right)->i;
    int order = compare_slices(arg, a, b);
    return order ? order : (a > b) - (a < b);
}

/* The slices' positions, from the least. NULL on failure. */
static plait_wide *sorted_positions(plait_arena *arena, slices *s, int64_t count) {
    ranking r = {s->dtype, count, count};
    bool are_numbers = s->length == 1 && s->dtype != PLAIT_STRING;
    plait_wide *order = PLAIT_NEW(arena, plait_wide, are_numbers ? ranking_room(r) : count);
    if (order && are_numbers) {
        rank_elements(order, s->elements, r);
    } else if (order) {
        for (int64_t i = 0; i < count; i++)
            order[i].i = i;
        qsort_r(order, count, sizeof *order, compare_stably, s);
    }
    return order;
}

/* Stores for each slice where its like first occurs. Returns how many differ. */
static int64_t find_firsts(const slices *s, int64_t count, const plait_wide *order,
                           int64_t *firsts) {
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        bool is_new = i == 0 || compare_slices(s, order[i - 1].i, order[i].i);
        firsts[order[i].i] = is_new ? order[i].i : firsts[order[i - 1].i];
        distinct += is_new;
    }
    return distinct;
}

static plait_status indices_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    int32_t axis = axis_attr(run);
    plait_tensor x = with_axes_last(run->inputs[0], ~(1U << axis));
    int64_t count = x.dims[0], total = plait_tensor_count(&x);
    slices s = {x.dtype, plait_tensor_span(&x, 1, x.rank), PLAIT_NEW(&arena, plait_wide, total)};
    int64_t *firsts = PLAIT_NEW(&arena, int64_t, count);
    if (!s.elements || !firsts)
        return PLAIT_FAILED;
    x.dtype = x.dtype == PLAIT_STRING ? PLAIT_U64 : x.dtype;
    if (total > 0)
        plait_wide_read(s.elements, &x, 0, total);
    const plait_wide *order = sorted_positions(&arena, &s, count);
    if (!order)
        return PLAIT_FAILED;
    int64_t distinct = find_firsts(&s, count, order, firsts), *lists[LISTS];
    for (int32_t i = 0; i < LISTS; i++) {
        PLAIT_TRY(run->allocate_output(run, i, 1, i == INVERSE ? &count : &distinct));
        lists[i] = run->outputs[i]->data;
    }
    bool sorted = plait_attr_int(run->node, "sorted");
    for (int64_t i = 0, found = 0; i < count; i++) {
        int64_t at = sorted ? order[i].i : i;
        if (firsts[at] == at) {
            lists[FIRSTS][found] = at;
            lists[COUNTS][found] = 0;
            lists[INVERSE][at] = found++;
        }
        lists[INVERSE][at] = lists[INVERSE][firsts[at]];
        lists[COUNTS][lists[INVERSE][at]]++;
    }
    return PLAIT_OK;
}

#define UNIQUE_ATTRS PLAIT_ATTRS(PLAIT_OMITTABLE(INT, "axis"), PLAIT_INT("sorted", 1))

const plait_op unique_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("Unique", 1, 1, 1 + LISTS, .attrs = UNIQUE_ATTRS, .shape = unique_shape,
                          .reverse = reverse_dtype, .expand = unique_expand),
    PLAIT_OP_WITH_OUTPUTS("UniqueIndices", 1, 1, LISTS, .domain = "plait",
                          .flags = PLAIT_OP_SIZES_ITSELF, .attrs = UNIQUE_ATTRS,
                          .shape = indices_shape, .run = indices_run),
    {0},
};
