#include "plugins/ops/shared/iterate.h"

#include <inttypes.h>
#include <string.h>

#include "plugins/ops/shared/lists.h"
#include "sdk/op/tasks.h"

plait_graph *body_in(const plait_node_spec *spec) {
    const plait_attr *body = plait_attr_find(spec->attrs, "body");
    return body && body->kind == PLAIT_ATTR_GRAPH ? (plait_graph *)body->data : NULL;
}

/* ---- Types */

plait_status carried_type(const plait_shape *call, int32_t input, const plait_type *result,
                          int32_t output) {
    *call->outputs[output] = input_seen(call, input);
    if (join_types(call->outputs[output], result) != PLAIT_OK)
        return PLAIT_FAIL_IN("carried value %d", output);
    return PLAIT_OK;
}

/* A symbol of the body says nothing outside it, least of all when it has never run. */
plait_status stacked_type(const plait_shape *call, const plait_type *result, int64_t axis,
                          plait_dim count, int32_t output) {
    plait_type *out = call->outputs[output];
    if (result->kind != PLAIT_TENSOR)
        return PLAIT_FAIL("output %d would stack what is not a tensor", output);
    out->dtype = result->dtype;
    if (result->rank < 0)
        return PLAIT_OK;
    int32_t along;
    PLAIT_TRY(plait_set_rank(out, result->rank + 1));
    PLAIT_TRY(plait_check_axis(axis, out->rank, &along));
    out->dims[along] = count;
    for (int32_t i = 0; i < result->rank; i++)
        if (plait_dim_is_number(result->dims[i]))
            out->dims[i + (i >= along)] = result->dims[i];
    return PLAIT_OK;
}

/* ---- Stacks */

typedef struct stack {
    plait_tensor row; /* the shape of each */
    char *data;
    size_t capacity;
} stack;

static plait_status reserve(stack *s, size_t used, size_t more) {
    if (s->data && used + more <= s->capacity)
        return PLAIT_OK;
    char *larger = host->allocate(s->capacity = 2 * used + more);
    if (larger && s->data)
        memcpy(larger, s->data, used);
    host->free(s->data);
    s->data = larger;
    return larger ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status push(const iteration *it, int32_t output, const plait_tensor *row) {
    stack *s = &it->stacks[output];
    if (it->count == 1)
        s->row = *row;
    if (!plait_same_dims(row, &s->row) || row->dtype != it->run->outputs[output]->dtype)
        return PLAIT_FAIL("output %d would stack %s on %s, in iteration %" PRId64, output,
                          plait_tensor_text(row).text, plait_tensor_text(&s->row).text,
                          it->count - 1);
    /* The host may free the strings of a result once the next call has returned. */
    if (row->dtype == PLAIT_STRING && !(row = kept_copy(it->run, row)))
        return PLAIT_FAILED;
    size_t bytes = plait_tensor_bytes(row), used = (it->count - 1) * bytes;
    PLAIT_TRY(reserve(s, used, bytes));
    if (bytes > 0)
        memcpy(s->data + used, row->data, bytes);
    return PLAIT_OK;
}

/* Where there was no call, a size that only a call could tell is 0, and so is such a rank. */
static plait_status foresee_row(iteration *it, int32_t output) {
    if (!it->foreseen && !(it->foreseen = foreseen_results(it->arena, it->run)))
        return PLAIT_FAILED;
    const plait_type *type = &it->foreseen[it->form->first_result + output];
    plait_tensor *row = &it->stacks[output].row;
    row->rank = PLAIT_MAX(type->rank, 0);
    for (int32_t axis = 0; axis < row->rank; axis++)
        row->dims[axis] = plait_dim_is_number(type->dims[axis]) ? type->dims[axis] : 0;
    return PLAIT_OK;
}

plait_status iteration_output(iteration *it, int32_t index, int64_t axis, bool reversed) {
    if (index < it->n_carried)
        return give_copy(it->run, index, it->inputs[it->form->first_input + index]);
    if (it->count == 0)
        PLAIT_TRY(foresee_row(it, index));
    const stack *s = &it->stacks[index];
    int32_t along;
    int64_t dims[PLAIT_MAX_RANK + 1];
    PLAIT_TRY(plait_check_axis(axis, s->row.rank + 1, &along));
    dims[along] = it->count;
    for (int32_t i = 0; i < s->row.rank; i++)
        dims[i + (i >= along)] = s->row.dims[i];
    PLAIT_TRY(it->run->allocate_output(it->run, index, s->row.rank + 1, dims));
    if (it->count == 0)
        return PLAIT_OK;
    plait_tensor rows = *it->run->outputs[index];
    for (int32_t i = 0; i < s->row.rank; i++)
        rows.strides[i + (i >= along)] = s->row.strides[i];
    rows.strides[along] = (reversed ? -1 : 1) * plait_tensor_count(&s->row);
    rows.data = s->data + (reversed ? (it->count - 1) * plait_tensor_bytes(&s->row) : 0);
    plait_copy(it->run->outputs[index], &rows);
    return PLAIT_OK;
}

/* ---- Calls */

plait_status call_body(iteration *it) {
    PLAIT_TRY(ask_to_go_on(&(meter){it->run}));
    if (it->run->call_graph(it->run, it->body, it->inputs, it->results) != PLAIT_OK)
        return PLAIT_FAIL_IN("iteration %" PRId64, it->count);
    it->count++;
    return PLAIT_OK;
}

plait_status iterate(iteration *it) {
    PLAIT_TRY(call_body(it));
    const plait_tensor **results = it->results + it->form->first_result;
    for (int32_t i = 0; i < it->n_carried; i++)
        it->inputs[it->form->first_input + i] = results[i];
    for (int32_t i = it->n_carried; i < it->run->n_outputs; i++)
        PLAIT_TRY(push(it, i, results[i]));
    return PLAIT_OK;
}

plait_status with_iteration(const plait_run *run, const nesting *form,
                            plait_status (*kernel)(iteration *it)) {
    if (!run->call_graph)
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    iteration it = {
        .run = run,
        .arena = &arena,
        .body = plait_attr_graph(run->node, "body"),
        .form = form,
        .n_carried = form->n_carried ? form->n_carried(run->node) : 0,
        .inputs = plait_arena_copy(&arena, run->inputs, run->n_inputs, sizeof *run->inputs),
        .results = PLAIT_NEW(&arena, const plait_tensor *, form->first_result + run->n_outputs),
        .stacks = PLAIT_NEW(&arena, stack, run->n_outputs)};
    if (!it.inputs || !it.results || !it.stacks)
        return PLAIT_FAILED;
    plait_status status = kernel(&it);
    for (int32_t i = 0; i < run->n_outputs; i++)
        host->free(it.stacks[i].data);
    return status;
}
