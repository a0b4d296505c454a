/* Scan: a loop over the slices of tensors. Its inputs are first the carried ones, then the scanned.
 */
#include <inttypes.h>

#include "plugins/ops/shared/iterate.h"
#include "plugins/ops/shared/lines.h"
#include "plugins/ops/shared/lists.h"
#include "plugins/ops/shared/scanning.h"
#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

static plait_status need_settings(const plait_node *node, const char *axes, const char *directions,
                                  int32_t count) {
    const char *names[] = {axes, directions};
    for (int32_t i = 0; i < PLAIT_COUNT(names); i++) {
        int32_t given = plait_attr_ints(node, names[i]).count;
        if (given != 0 && given != count)
            return PLAIT_FAIL("%s has %d numbers, but must have %d", names[i], given, count);
    }
    plait_ints flags = plait_attr_ints(node, directions);
    for (int32_t i = 0; i < flags.count; i++)
        if (flags.at[i] != 0 && flags.at[i] != 1)
            return PLAIT_FAIL("%s may hold only 0 and 1", directions);
    return PLAIT_OK;
}

/* ---- Types */

/* The type of each slice of a scanned input. Their number is merged into `length`. */
static plait_status slice_type(const plait_shape *call, int32_t scanned, plait_type *slice,
                               plait_dim *length) {
    int32_t index = scan_carried(call->node) + scanned, axis;
    PLAIT_TRY(plait_need_dtype(call, index, PLAIT_ANY_SET));
    *slice = bare_type(*call->inputs[index]);
    if (slice->rank < 0)
        return PLAIT_OK;
    PLAIT_TRY(plait_check_axis(input_course(call->node, scanned).axis, slice->rank, &axis));
    if (plait_dim_differs(*length, slice->dims[axis]))
        return PLAIT_FAIL("it scans inputs of lengths %" PRId64 " and %" PRId64, *length,
                          slice->dims[axis]);
    *length = plait_dim_merge(*length, slice->dims[axis]);
    for (slice->rank--; axis < slice->rank; axis++)
        slice->dims[axis] = slice->dims[axis + 1];
    return PLAIT_OK;
}

static plait_status scan_enter(const plait_shape *call, plait_type *inputs) {
    int32_t n_carried = scan_carried(call->node);
    plait_dim length = PLAIT_DIM_UNKNOWN;
    for (int32_t i = 0; i < n_carried; i++)
        inputs[i] = bare_type(input_seen(call, i));
    for (int32_t i = 0; i < scanned_count(call->node); i++)
        PLAIT_TRY(slice_type(call, i, &inputs[n_carried + i], &length));
    return PLAIT_OK;
}

static plait_status scan_leave(const plait_shape *call, const plait_type *results) {
    int32_t n_carried = scan_carried(call->node);
    plait_dim length = PLAIT_DIM_UNKNOWN;
    plait_type slice;
    for (int32_t i = 0; i < scanned_count(call->node); i++)
        PLAIT_TRY(slice_type(call, i, &slice, &length));
    for (int32_t i = 0; i < n_carried; i++)
        PLAIT_TRY(carried_type(call, i, &results[i], i));
    for (int32_t i = n_carried; i < call->n_outputs; i++)
        PLAIT_TRY(stacked_type(call, &results[i], output_course(call->node, i - n_carried).axis,
                               length, i));
    return PLAIT_OK;
}

const nesting scan_nesting = {"Scan", scan_enter, scan_leave, scan_carried};

static plait_status scan_shape(const plait_shape *call) {
    const plait_node *node = call->node;
    int64_t n_scanned = plait_attr_int(node, "num_scan_inputs");
    if (n_scanned < 1 || n_scanned > own_input_count(node))
        return PLAIT_FAIL("it has %d inputs, so it cannot scan %" PRId64, own_input_count(node),
                          n_scanned);
    if (call->n_outputs < scan_carried(node))
        return PLAIT_FAIL("it carries %d values, but has %d outputs", scan_carried(node),
                          call->n_outputs);
    PLAIT_TRY(need_settings(node, "scan_input_axes", "scan_input_directions", scanned_count(node)));
    PLAIT_TRY(need_settings(node, "scan_output_axes", "scan_output_directions",
                            call->n_outputs - scan_carried(node)));
    PLAIT_TRY(need_body(call, call->n_outputs));
    return leave_graphs(call, &scan_nesting);
}

/* ---- Running */

/* The slice that the body reads next, and the elements from each to the one after. */
typedef struct {
    plait_tensor slice;
    int64_t stride;
} cursor;

/* Returns the number of slices. */
static int64_t start_cursor(const iteration *it, int32_t scanned, cursor *c) {
    const plait_tensor *whole = it->run->inputs[it->n_carried + scanned];
    int32_t axis = plait_axis(input_course(it->run->node, scanned).axis, whole->rank);
    bool reversed = input_course(it->run->node, scanned).reversed;
    int64_t length = whole->dims[axis];
    c->slice = indexed(whole, axis, reversed && length > 0 ? length - 1 : 0);
    c->stride = plait_tensor_count(whole) > 0 ? (reversed ? -1 : 1) * whole->strides[axis] : 0;
    it->inputs[it->n_carried + scanned] = &c->slice;
    return length;
}

static plait_status scan(iteration *it) {
    const plait_node *node = it->run->node;
    int32_t n_scanned = scanned_count(node);
    cursor *cursors = PLAIT_NEW(it->arena, cursor, n_scanned);
    if (!cursors)
        return PLAIT_FAILED;
    int64_t length = 0;
    for (int32_t i = 0; i < n_scanned; i++)
        length = start_cursor(it, i, &cursors[i]);
    while (it->count < length) {
        PLAIT_TRY(iterate(it));
        for (cursor *c = cursors; it->count < length && c < cursors + n_scanned; c++)
            c->slice.data = c->stride ? plait_element(&c->slice, c->stride) : c->slice.data;
    }
    for (int32_t i = 0; i < it->run->n_outputs; i++) {
        course along = i < it->n_carried ? (course){0} : output_course(node, i - it->n_carried);
        PLAIT_TRY(iteration_output(it, i, along.axis, along.reversed));
    }
    return PLAIT_OK;
}

static plait_status scan_run(const plait_run *run) {
    return with_iteration(run, &scan_nesting, scan);
}

/* ---- Opset 8, where every input has a batch axis first, and the first input holds each sample's
 * length, if it is there. That is a Scan over the batch, of a Scan over one sample. */

static plait_value *first_size(plait_builder b, plait_value *x) {
    return PLAIT_BUILD(b, "Shape", PLAIT_ATTRS(PLAIT_INT("end", 1)), x);
}

/* `inputs` are one sample of each of the old node's. Its stacked outputs are filled up with zeros.
 */
static plait_status scan_sample(plait_builder b, const plait_node_spec *old, plait_value **inputs,
                                int32_t n_scanned, plait_value **results) {
    int32_t n_own = old->n_inputs - old->n_captures, n_carried = n_own - 1 - n_scanned;
    plait_value *length = inputs[0], *full = length ? first_size(b, inputs[n_own - 1]) : NULL;
    plait_value *turns = length ? MAKE(Range, plait_build_scalar(b, PLAIT_I64, 0), length,
                                       plait_build_scalar(b, PLAIT_I64, 1))
                                : NULL;
    for (int32_t i = 1 + n_carried; length && i < n_own; i++)
        inputs[i] = MAKE(Gather, inputs[i], turns);
    const plait_attr *given = plait_attr_find(old->attrs, "directions");
    plait_attr directions = given ? *given : (plait_attr){0};
    directions.name = "scan_input_directions";
    plait_node_spec spec = *old;
    spec.origin = NULL;
    spec.inputs = inputs + 1;
    spec.n_inputs--;
    spec.attrs = PLAIT_ATTRS(PLAIT_ATTR(GRAPH, "body", .data = body_in(old)),
                             PLAIT_INT("num_scan_inputs", n_scanned), directions);
    PLAIT_TRY(settle_body(b.graph, &spec, 0, results));
    for (int32_t i = n_carried; length && i < old->n_outputs; i++)
        results[i] = MAKE(Pad, results[i], JOIN(INTS(0), MAKE(Sub, full, first_size(b, turns))),
                          NULL, INTS(0));
    return host->graph_status(b.graph);
}

static plait_status scan_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                 plait_value **results) {
    if (opset > 8)
        return settle_body(graph, old, opset, results);
    const plait_attr *n_scanned = plait_attr_find(old->attrs, "num_scan_inputs");
    int32_t n_own = old->n_inputs - old->n_captures;
    if (!body_in(old) || !n_scanned || n_scanned->i < 1 || n_scanned->i >= n_own)
        return PLAIT_FAIL("it needs a body, and from 1 to %d as num_scan_inputs", n_own - 1);
    PLAIT_SCOPED_ARENA(arena);
    plait_builder b = {host->graph_create(graph), NULL, old->name};
    plait_value **inputs = PLAIT_NEW(&arena, plait_value *, old->n_inputs);
    if (!b.graph || !inputs)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < old->n_inputs; i++)
        inputs[i] = old->inputs[i] ? host->graph_add_input(b.graph, NULL, NULL) : NULL;
    PLAIT_TRY(scan_sample(b, old, inputs, (int32_t)n_scanned->i, results));
    for (int32_t i = 0; i < old->n_outputs; i++)
        PLAIT_TRY(host->graph_add_output(b.graph, NULL, results[i], NULL));
    plait_node_spec spec = *old;
    spec.inputs += !old->inputs[0];
    spec.n_inputs -= !old->inputs[0];
    spec.attrs = PLAIT_ATTRS(PLAIT_ATTR(GRAPH, "body", .data = b.graph),
                             PLAIT_INT("num_scan_inputs", spec.n_inputs - spec.n_captures));
    return settle_body(graph, &spec, opset, results);
}

const plait_op loop_scan_ops[] = {
    PLAIT_OP_WITH_OUTPUTS(
        "Scan", 1, PLAIT_VARIADIC, PLAIT_VARIADIC, .flags = PLAIT_OP_SIZES_ITSELF,
        .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(GRAPH, "body"), PLAIT_REQUIRED(INT, "num_scan_inputs"),
                             PLAIT_OMITTABLE(INTS, "scan_input_axes"),
                             PLAIT_OMITTABLE(INTS, "scan_input_directions"),
                             PLAIT_OMITTABLE(INTS, "scan_output_axes"),
                             PLAIT_OMITTABLE(INTS, "scan_output_directions")),
        .upgrade = scan_upgrade, .shape = scan_shape, .run = scan_run, .gradient = scan_gradient),
    {0},
};
