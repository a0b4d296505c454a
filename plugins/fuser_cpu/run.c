/* Fits a group's loops to today's sizes and strides, and runs them. */
#include <string.h>

#include "plugins/fuser_cpu/fuser.h"

enum {
    /* In the cycles of plait_program.cost. Less work than two such tasks is not worth sharing. */
    LEAST_TASK = 6000,
    TASKS_PER_THREAD = 4,
    ELEMENTS_PER_COST = 8,
    MOST_VIEW_INPUTS = 32
};

typedef struct {
    plait_sweep sweep;
    int64_t *offsets; /* of each operand in its tensor, in elements */
    int32_t main;     /* the operand whose layout the outputs follow */
    int64_t cost, n_tasks;
} prepared_loop;

/* The block holds a prepared_loop for each loop, and then their strides and offsets. */
static size_t arrays_bytes(const fused_loop *fused) {
    return fused->loop.operands.count * (2 * sizeof(plait_strides) + sizeof(int64_t));
}

size_t prepared_bytes(const fused_kernel *kernel) {
    size_t bytes = 0;
    for (int32_t i = 0; i < kernel->loops.count; i++)
        bytes += sizeof(prepared_loop) + arrays_bytes(&kernel->loops.at[i]);
    return bytes;
}

/* A worker's scratch holds the operands' origins, and then the sweep's own. */
static size_t origins_bytes(const fused_loop *fused) {
    return plait_round_up(fused->loop.operands.count * (int64_t)sizeof(plait_origin), 64);
}

/* ---- Operands that are read */

/* Shows the tensor as the view's output does. */
static plait_status apply_view(const plait_prepare *call, const plait_value *view,
                               plait_tensor *tensor, int64_t *offset) {
    plait_view rule = {.size = sizeof rule};
    rule.node = host->value_producer(view, &rule.index);
    rule.n_inputs = host->node_input_count(rule.node);
    rule.n_outputs = host->node_output_count(rule.node);

    const plait_type *type = call->body_type(call, host->node_input(rule.node, 0));
    plait_tensor input = plait_broadcast(tensor, type->rank, type->dims);
    const plait_tensor *inputs[MOST_VIEW_INPUTS] = {&input};
    for (int32_t k = 1; k < rule.n_inputs; k++) {
        const plait_value *value = host->node_input(rule.node, k);
        inputs[k] = value ? host->value_constant(value) : NULL;
        if (value && !inputs[k])
            return PLAIT_FAILED;
    }
    type = call->body_type(call, view);
    *tensor = plait_tensor_make(input.dtype, type->rank, type->dims, NULL);
    rule.inputs = inputs;
    rule.output = tensor;
    plait_status status = host->node_op(rule.node)->view(&rule);
    *offset += rule.offset;
    return status == PLAIT_DECLINED
               ? PLAIT_FAIL("%s cannot be read in place", host->node_op(rule.node)->name)
               : status;
}

static plait_status place_read(const plait_prepare *call, const fused_loop *fused,
                               const plait_type *domain, prepared_loop *prepared, int32_t k) {
    plait_tensor tensor = *call->inputs[fused->sources[k].port];
    prepared->offsets[k] = 0;
    for (const plait_route *route = fused->loop.operands.at[k].route; route; route = route->next)
        PLAIT_TRY(apply_view(call, route->view, &tensor, &prepared->offsets[k]));
    tensor = plait_broadcast(&tensor, domain->rank, domain->dims);
    memcpy(prepared->sweep.outer.strides[k], tensor.strides, sizeof(plait_strides));
    return PLAIT_OK;
}

/* The first that is broadcast along no axis; or else the first result. */
static int32_t first_whole_read(const fused_loop *fused, const plait_type *domain,
                                plait_strides *strides) {
    for (int32_t k = 0; k < fused->loop.n_read; k++) {
        bool is_whole = true;
        for (int32_t axis = 0; axis < domain->rank; axis++)
            is_whole &= domain->dims[axis] <= 1 || strides[k][axis] != 0;
        if (is_whole)
            return k;
    }
    return fused->loop.n_read;
}

/* ---- Results */

/* Strides other than row-major ones are a wish of the output's readers, and are kept. */
static void follow_order(const plait_prepare *call, int32_t port, const plait_tensor *main) {
    const fused_kernel *kernel = call->kernel;
    plait_tensor *output = call->outputs[port];
    if (!kernel->stays_row_major[port] && call->requests[port] == PLAIT_WRITE &&
        output->rank == main->rank && plait_has_order(output, PLAIT_ROW_MAJOR))
        plait_set_order(output, plait_order_of(main));
}

static int64_t piece_offset(const plait_prepare *call, const source *piece) {
    const plait_tensor *whole = call->outputs[piece->port];
    int64_t axis = plait_attr_int(piece->concat, "axis");
    axis += axis < 0 ? whole->rank : 0;
    int64_t start = 0;
    for (int32_t k = 0; k < piece->piece; k++)
        start += call->body_type(call, host->node_input(piece->concat, k))->dims[axis];
    return start * whole->strides[axis];
}

/* A result for each row lacks the folded axes, or has them with a size of 1. */
static void place_written(const plait_prepare *call, const fused_loop *fused,
                          const plait_type *domain, prepared_loop *prepared, int32_t k) {
    const fused_kernel *kernel = call->kernel;
    const source *where = &fused->sources[k];
    const plait_tensor *output = call->outputs[where->port];
    uint32_t absent = fused->loop.operands.at[k].per_row ? kernel->folds.axes : 0;
    for (int32_t axis = 0, own = 0; axis < domain->rank; axis++) {
        bool is_absent = absent >> axis & 1;
        prepared->sweep.outer.strides[k][axis] = is_absent ? 0 : output->strides[own];
        own += !is_absent || output->rank == domain->rank;
    }
    prepared->offsets[k] = where->concat ? piece_offset(call, where) : 0;
}

/* ---- Preparing */

/* Places what the loop reads, and settles the layout of the outputs that start in it. */
static plait_status prepare_reads(const plait_prepare *call, const fused_loop *fused,
                                  prepared_loop *prepared) {
    const plait_loop *loop = &fused->loop;
    const plait_type *type = call->body_type(call, fused->domain);
    for (int32_t k = 0; k < loop->n_read; k++)
        PLAIT_TRY(place_read(call, fused, type, prepared, k));
    prepared->main = first_whole_read(fused, type, prepared->sweep.outer.strides);
    if (prepared->main == loop->n_read)
        return PLAIT_OK;

    plait_tensor main = plait_tensor_make(PLAIT_F32, type->rank, type->dims, NULL);
    memcpy(main.strides, prepared->sweep.outer.strides[prepared->main], sizeof main.strides);
    for (int32_t k = loop->n_read; k < loop->operands.count; k++)
        if (fused->sources[k].piece == 0)
            follow_order(call, fused->sources[k].port, &main);
    return PLAIT_OK;
}

static void prepare_sweep(const plait_prepare *call, const fused_loop *fused,
                          prepared_loop *prepared) {
    const fused_kernel *kernel = call->kernel;
    const plait_loop *loop = &fused->loop;
    const plait_type *type = call->body_type(call, fused->domain);
    for (int32_t k = loop->n_read; k < loop->operands.count; k++)
        place_written(call, fused, type, prepared, k);
    plait_sweep *sweep = &prepared->sweep;
    plait_domain domain = {type->rank, type->dims, kernel->folds.axes,
                           .main = kernel->folds.domain ? prepared->main : loop->n_read,
                           .n_threads = call->threads};
    plait_sweep_plan(sweep, &domain, &fused->programs[0], &fused->programs[1]);

    prepared->cost = sweep->program->cost;
    for (int32_t axis = 0; axis < type->rank; axis++)
        prepared->cost *= type->dims[axis];
    prepared->cost /= ELEMENTS_PER_COST;
    int64_t shares = PLAIT_MIN(prepared->cost / LEAST_TASK, TASKS_PER_THREAD * call->threads);
    shares -= shares > call->threads ? shares % call->threads : 0;
    prepared->n_tasks = PLAIT_MIN(PLAIT_MAX(shares, 1), sweep->n_blocks);
}

plait_status prepare_group(plait_prepare *call) {
    const fused_kernel *kernel = call->kernel;
    prepared_loop *loops = call->prepared;
    char *arrays = (char *)(loops + kernel->loops.count);
    for (int32_t i = 0; i < kernel->loops.count; i++) {
        const fused_loop *fused = &kernel->loops.at[i];
        plait_sweep *sweep = &loops[i].sweep;
        sweep->outer.strides = (plait_strides *)arrays;
        sweep->inner.strides = sweep->outer.strides + fused->loop.operands.count;
        loops[i].offsets = (int64_t *)(sweep->inner.strides + fused->loop.operands.count);
        arrays += arrays_bytes(fused);
        PLAIT_TRY(prepare_reads(call, fused, &loops[i]));
    }

    int64_t cost = 0;
    int64_t n_tasks = 0;
    for (int32_t i = 0; i < kernel->loops.count; i++) {
        const fused_loop *fused = &kernel->loops.at[i];
        prepare_sweep(call, fused, &loops[i]);
        size_t bytes = origins_bytes(fused) + loops[i].sweep.scratch_bytes;
        call->worker_bytes = PLAIT_MAX(call->worker_bytes, bytes);
        cost += loops[i].cost;
        n_tasks += loops[i].n_tasks;
    }
    call->n_tasks = call->threads > 1 && n_tasks > 1 && cost >= 2 * LEAST_TASK ? n_tasks : 0;
    return PLAIT_OK;
}

/* ---- Running */

static void run_blocks(const plait_run *run, int32_t i, int64_t first, int64_t end,
                       int32_t worker) {
    const fused_loop *fused = &((const fused_kernel *)run->kernel)->loops.at[i];
    const prepared_loop *prepared = &((const prepared_loop *)run->prepared)[i];
    const plait_program *program = prepared->sweep.program;
    char *scratch = (char *)run->worker_scratch + worker * run->worker_bytes;
    plait_origin *origins = (plait_origin *)scratch;
    for (int32_t k = 0; k < fused->loop.operands.count; k++) {
        int32_t port = fused->sources[k].port;
        bool is_read = k < fused->loop.n_read;
        char *data = is_read ? run->inputs[port]->data : run->outputs[port]->data;
        origins[k] = (plait_origin){data + prepared->offsets[k] * program->places.at[k].bytes,
                                    is_read ? PLAIT_WRITE : run->requests[port]};
    }
    shared_code *code = fused->code[program->across];
    if (first == 0)
        code_add_heat(code, prepared->cost);
    plait_sweep_run(&prepared->sweep, code_stages(code), origins, first, end,
                    scratch + origins_bytes(fused));
}

plait_status run_group(const plait_run *run) {
    const prepared_loop *loops = run->prepared;
    for (int32_t i = 0; i < ((const fused_kernel *)run->kernel)->loops.count; i++)
        if (loops[i].sweep.n_blocks > 0)
            run_blocks(run, i, 0, loops[i].sweep.n_blocks, 0);
    return PLAIT_OK;
}

plait_status run_task(const plait_run *run, int64_t index, int32_t worker) {
    const prepared_loop *loops = run->prepared;
    int32_t i = 0;
    while (index >= loops[i].n_tasks)
        index -= loops[i++].n_tasks;
    int64_t n_blocks = loops[i].sweep.n_blocks;
    run_blocks(run, i, n_blocks * index / loops[i].n_tasks,
               n_blocks * (index + 1) / loops[i].n_tasks, worker);
    return PLAIT_OK;
}
