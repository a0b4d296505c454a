/* Fits a group's loops to today's sizes and strides, and runs them. */
#include "plugins/fuser_cpu/fuser.h"
#include "sdk/provider/nodes.h"

enum {
    /* In the cycles of plait_program.cost. Less work than two such tasks is not worth sharing. */
    LEAST_TASK = 6000,
    TASKS_PER_THREAD = 4,
    ELEMENTS_PER_COST = 8
};

typedef struct {
    plait_sweep sweep;
    plait_layout layout; /* its strides are the sweep's outer ones */
    int64_t cost, n_tasks;
} prepared_loop;

/* The block holds a prepared_loop for each loop, and then their strides and offsets. */
static size_t arrays_bytes(const plait_fused_loop *fused) {
    return fused->loop.operands.count * (2 * sizeof(plait_strides) + sizeof(int64_t));
}

size_t prepared_bytes(const fused_kernel *kernel) {
    size_t bytes = 0;
    for (int32_t i = 0; i < kernel->fused.loops.count; i++)
        bytes += sizeof(prepared_loop) + arrays_bytes(&kernel->fused.loops.at[i]);
    return bytes;
}

/* A worker's scratch holds the operands' origins, and then the sweep's own. */
static size_t origins_bytes(const plait_fused_loop *fused) {
    return plait_round_up(fused->loop.operands.count * (int64_t)sizeof(plait_origin), 64);
}

/* ---- Preparing */

static void prepare_sweep(const plait_prepare *call, int32_t i, prepared_loop *prepared) {
    const fused_kernel *kernel = call->kernel;
    const plait_loop *loop = &kernel->fused.loops.at[i].loop;
    const plait_program *programs = kernel->compiled[i].programs;
    const plait_layout *layout = &prepared->layout;
    plait_sweep *sweep = &prepared->sweep;
    plait_domain domain = {layout->rank, layout->dims, kernel->fused.folds.axes,
                           .main = kernel->fused.folds.domain ? layout->main : loop->n_read,
                           .n_threads = call->threads};
    plait_sweep_plan(sweep, &domain, &programs[0], &programs[1]);

    prepared->cost = sweep->program->cost;
    for (int32_t axis = 0; axis < layout->rank; axis++)
        prepared->cost *= layout->dims[axis];
    prepared->cost /= ELEMENTS_PER_COST;
    int64_t shares = PLAIT_MIN(prepared->cost / LEAST_TASK, TASKS_PER_THREAD * call->threads);
    shares -= shares > call->threads ? shares % call->threads : 0;
    prepared->n_tasks = PLAIT_MIN(PLAIT_MAX(shares, 1), sweep->n_blocks);
}

plait_status prepare_group(plait_prepare *call) {
    const fused_kernel *kernel = call->kernel;
    prepared_loop *loops = call->prepared;
    char *arrays = (char *)(loops + kernel->fused.loops.count);
    for (int32_t i = 0; i < kernel->fused.loops.count; i++) {
        const plait_fused_loop *fused = &kernel->fused.loops.at[i];
        plait_sweep *sweep = &loops[i].sweep;
        sweep->outer.strides = (plait_strides *)arrays;
        sweep->inner.strides = sweep->outer.strides + fused->loop.operands.count;
        loops[i].layout = (plait_layout){
            sweep->outer.strides, (int64_t *)(sweep->inner.strides + fused->loop.operands.count)};
        arrays += arrays_bytes(fused);
        PLAIT_TRY(plait_lay_out_reads(call, fused, &loops[i].layout));
    }

    int64_t cost = 0;
    int64_t n_tasks = 0;
    for (int32_t i = 0; i < kernel->fused.loops.count; i++) {
        const plait_fused_loop *fused = &kernel->fused.loops.at[i];
        plait_lay_out_results(call, fused, kernel->fused.folds.axes, &loops[i].layout);
        prepare_sweep(call, i, &loops[i]);
        size_t bytes = origins_bytes(fused) + loops[i].sweep.scratch_bytes;
        call->worker_bytes = PLAIT_MAX(call->worker_bytes, bytes);
        cost += loops[i].cost;
        n_tasks += loops[i].n_tasks;
    }
    call->n_tasks = call->threads > 1 && n_tasks > 1 && cost >= 2 * LEAST_TASK ? n_tasks : 0;
    return PLAIT_OK;
}

/* ---- Running */

static plait_status run_blocks(const plait_run *run, int32_t i, int64_t first, int64_t end,
                               int32_t worker) {
    const fused_kernel *kernel = run->kernel;
    const plait_fused_loop *fused = &kernel->fused.loops.at[i];
    const prepared_loop *prepared = &((const prepared_loop *)run->prepared)[i];
    const plait_program *program = prepared->sweep.program;
    char *scratch = plait_worker_scratch(run, worker);
    plait_origin *origins = (plait_origin *)scratch;
    for (int32_t k = 0; k < fused->loop.operands.count; k++) {
        int32_t port = fused->sites[k].port;
        bool is_read = k < fused->loop.n_read;
        char *data = is_read ? run->inputs[port]->data : run->outputs[port]->data;
        origins[k] =
            (plait_origin){data + prepared->layout.offsets[k] * program->places.at[k].bytes,
                           is_read ? PLAIT_WRITE : run->requests[port]};
    }
    shared_code *code = kernel->compiled[i].code[program->across];
    if (first == 0)
        code_add_heat(code, prepared->cost);
    return plait_sweep_run(&(meter){run}, &prepared->sweep, code_stages(code), origins, first, end,
                           scratch + origins_bytes(fused));
}

plait_status run_group(const plait_run *run) {
    const prepared_loop *loops = run->prepared;
    for (int32_t i = 0; i < ((const fused_kernel *)run->kernel)->fused.loops.count; i++)
        if (loops[i].sweep.n_blocks > 0)
            PLAIT_TRY(run_blocks(run, i, 0, loops[i].sweep.n_blocks, 0));
    return PLAIT_OK;
}

plait_status run_task(const plait_run *run, int64_t index, int32_t worker) {
    const prepared_loop *loops = run->prepared;
    int32_t i = 0;
    while (index >= loops[i].n_tasks)
        index -= loops[i++].n_tasks;
    int64_t n_blocks = loops[i].sweep.n_blocks;
    return run_blocks(run, i, n_blocks * index / loops[i].n_tasks,
                      n_blocks * (index + 1) / loops[i].n_tasks, worker);
}
