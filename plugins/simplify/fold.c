/* Constant folding, within a budget of memory and one of arithmetic. */
#include <stdatomic.h>

#include "plugins/simplify/rules.h"
#include "sdk/base/deep.h"
#include "sdk/op/plain.h"
#include "sdk/op/tasks.h"

/* A larger broadcast is better left a view, which reads the same few numbers over and over. */
enum { LARGEST_BROADCAST = 1 << 20 };

static bool contents_are_numbers(const plait_type *type) {
    for (int32_t i = 0; i < type->n_contents; i++)
        if (!plait_dim_is_number(type->contents[i]))
            return false;
    return type->n_contents >= 0 && plait_type_is_fixed(type);
}

/* Inference has found every element, as for the Shape of a tensor of fixed sizes. */
plait_status known_contents(simplifier *s, plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    if (host->node_output_count(node) != 1 || !contents_are_numbers(type) || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    int64_t elements[PLAIT_MAX_CONTENTS];
    for (int32_t i = 0; i < type->n_contents; i++)
        plait_store_int(type->dtype, elements, i, type->contents[i]);
    plait_tensor tensor = plait_tensor_make(type->dtype, type->rank, type->dims, elements);
    return finish(
        s, node,
        &(plait_value *){host->graph_add_constant(s->graph, NULL, &tensor, PLAIT_DATA_COPY)});
}

/* One node that is being run. */
typedef struct folding {
    plait_run run; /* first, so that allocate_output finds the rest */
    plait_arena *arena;
    int64_t free_elements; /* what goes with the inputs, and so may come back at no charge */
    int64_t bytes_left;
    _Atomic int64_t flops_left;
} folding;

static bool reads_only_constants(const plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (input && !plait_is_constant(input))
            return false;
    }
    return !holds_graphs(node);
}

static bool is_large_broadcast(const plait_node *node) {
    const plait_type *output = plait_output_type(node, 0);
    return host->node_op(node)->view && plait_type_is_fixed(output) &&
           element_count(output) >
               PLAIT_MAX(element_count(plait_input_type(node, 0)), (int64_t)LARGEST_BROADCAST);
}

/* Counted in elements, so that widening a model's every weight is within any budget. */
static int64_t elements_freed(const plait_node *node) {
    int64_t count = 0;
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (input && host->value_use_count(input) == 1 && !host->value_is_output(input))
            count += element_count(host->value_type(input));
    }
    return count;
}

static plait_status allocate_output(const plait_run *run, int32_t index, int32_t rank,
                                    const int64_t *dims) {
    folding *f = (folding *)run;
    plait_dtype dtype = plait_output_type(run->node, index)->dtype;
    PLAIT_TRY(plait_check_sizes(dtype, rank, dims));
    plait_tensor *output = run->outputs[index];
    host->free(output->data);
    *output = plait_tensor_make(dtype, rank, dims, NULL);

    int64_t count = plait_tensor_count(output), uncharged = PLAIT_MIN(count, f->free_elements);
    f->free_elements -= uncharged;
    f->bytes_left -= (count - uncharged) * (int64_t)plait_dtype_bytes(dtype);
    if (f->bytes_left < 0)
        return PLAIT_FAIL("the result is too large to fold");
    output->data = host->allocate(plait_tensor_bytes(output));
    return output->data ? PLAIT_OK : PLAIT_FAILED;
}

static void *keep(const plait_run *run, size_t bytes) {
    folding *f = (folding *)run;
    f->bytes_left -= (int64_t)bytes;
    return f->bytes_left < 0 ? NULL : plait_arena_allocate(f->arena, bytes, 1);
}

/* Nobody can cancel a load, so a long kernel pays each time it asks. */
static bool is_out_of_flops(const plait_run *run) {
    return atomic_fetch_sub(&((folding *)run)->flops_left, WORK_PER_ASK) < WORK_PER_ASK;
}

static plait_status make_outputs(folding *f) {
    const plait_node *node = f->run.node;
    plait_tensor **outputs = PLAIT_NEW(f->arena, plait_tensor *, f->run.n_outputs);
    plait_tensor *tensors = PLAIT_NEW(f->arena, plait_tensor, f->run.n_outputs);
    if (!outputs || !tensors)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < f->run.n_outputs; i++)
        outputs[i] = &tensors[i];
    f->run.outputs = outputs;
    if (host->node_op(node)->flags & PLAIT_OP_SIZES_ITSELF)
        return PLAIT_OK;
    for (int32_t i = 0; i < f->run.n_outputs; i++) {
        const plait_type *type = plait_output_type(node, i);
        if (!plait_type_is_fixed(type))
            return PLAIT_DECLINED;
        PLAIT_TRY(allocate_output(&f->run, i, type->rank, type->dims));
    }
    return PLAIT_OK;
}

/* Most operators without a count of their own take time in proportion to their tensors. */
static plait_status count_flops(const folding *f, int64_t *flops) {
    const plait_run *run = &f->run;
    const plait_op *op = host->node_op(run->node);
    *flops = 0;
    if (!op->flops)
        return PLAIT_OK;
    const plait_type **types =
        PLAIT_NEW(f->arena, const plait_type *, run->n_inputs + run->n_outputs);
    if (!types)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < run->n_inputs; i++)
        types[i] = plait_input_type(run->node, i);
    for (int32_t i = 0; i < run->n_outputs; i++)
        types[run->n_inputs + i] = plait_output_type(run->node, i);
    *flops = op->flops(&(plait_shape){.size = sizeof(plait_shape),
                                      .node = run->node,
                                      .graph = host->node_graph(run->node),
                                      .n_inputs = run->n_inputs,
                                      .n_outputs = run->n_outputs,
                                      .inputs = types,
                                      .data = run->inputs,
                                      .outputs = (plait_type *const *)types + run->n_inputs});
    return PLAIT_OK;
}

static plait_status evaluate(simplifier *s, folding *f) {
    const plait_tensor **inputs = PLAIT_NEW(f->arena, const plait_tensor *, f->run.n_inputs);
    f->run.requests = PLAIT_NEW(f->arena, int32_t, f->run.n_outputs);
    f->run.inputs = inputs;
    if (!inputs || !f->run.requests)
        return PLAIT_FAILED;
    int64_t flops;
    PLAIT_TRY(make_outputs(f));
    PLAIT_TRY(count_flops(f, &flops));
    if (!plait_dim_is_number(flops) || flops > s->fold_flops)
        return PLAIT_DECLINED;
    f->flops_left = s->fold_flops;
    for (int32_t i = 0; i < f->run.n_inputs; i++) {
        const plait_value *input = host->node_input(f->run.node, i);
        inputs[i] = input ? host->value_constant(input) : NULL;
        if (input && !inputs[i])
            return PLAIT_FAILED;
    }
    plait_status status = plait_plain_run(&f->run);
    s->fold_flops = PLAIT_MIN(PLAIT_MAX(f->flops_left, 0), s->fold_flops - flops);
    PLAIT_TRY(status);
    /* A string that is repeated is stored each time. */
    for (int32_t i = 0; i < f->run.n_outputs; i++)
        if (f->run.outputs[i]->dtype == PLAIT_STRING)
            f->bytes_left -= (int64_t)plait_deep_bytes(f->run.outputs[i]);
    return f->bytes_left < 0 ? PLAIT_DECLINED : PLAIT_OK;
}

static plait_status adopt_outputs(simplifier *s, plait_node *node, const folding *f) {
    plait_value **results = PLAIT_NEW(f->arena, plait_value *, f->run.n_outputs);
    if (!results)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < f->run.n_outputs; i++) {
        if (!plait_is_used(host->node_output(node, i)))
            continue;
        plait_tensor *output = f->run.outputs[i];
        bool is_deep = output->dtype == PLAIT_STRING;
        results[i] = host->graph_add_constant(s->graph, NULL, output,
                                              is_deep ? PLAIT_DATA_COPY : PLAIT_DATA_ADOPT);
        if (!is_deep)
            output->data = NULL;
    }
    s->fold_bytes = f->bytes_left;
    PLAIT_TRY(finish(s, node, results));
    for (int32_t i = 0; i < f->run.n_inputs; i++)
        host->value_discard(host->node_input(node, i));
    return PLAIT_OK;
}

/* A pure node that reads only constants. One that fails, say on an index out of range, is left for
 * the run to report, if it ever gets there. A CSR matrix is not written out, and a list is no
 * constant. */
plait_status fold(simplifier *s, plait_node *node) {
    const plait_type *result = plait_output_type(node, 0);
    if (!reads_only_constants(node) || !plait_has_plain_form(node) || is_large_broadcast(node) ||
        result->storage == PLAIT_CSR || result->dtype == PLAIT_LIST)
        return PLAIT_DECLINED;
    PLAIT_SCOPED_ARENA(arena);
    folding f = {.run = {.size = sizeof f.run,
                         .node = node,
                         .n_inputs = host->node_input_count(node),
                         .n_outputs = host->node_output_count(node),
                         .threads = host->thread_count(),
                         .cancelled = is_out_of_flops,
                         .allocate_output = allocate_output,
                         .keep = keep},
                 .arena = &arena,
                 .free_elements = elements_freed(node),
                 .bytes_left = s->fold_bytes};
    bool folds = evaluate(s, &f) == PLAIT_OK && may_rewrite(s, node);
    plait_status status = folds ? adopt_outputs(s, node, &f) : PLAIT_DECLINED;
    for (int32_t i = 0; f.run.outputs && i < f.run.n_outputs; i++)
        host->free(f.run.outputs[i]->data);
    return status;
}
