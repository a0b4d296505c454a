/* The provider of LSTM, GRU and RNN: what it takes, and how it cuts a layer among the threads. */
#include "plugins/recurrent/layer.h"
#include "sdk/base/graph.h"
#include "sdk/simd/isa.h"

enum {
    BLOCK_UNITS = PLAIT_MOST_PANEL_COLUMNS,
    STRETCH_FLOATS = 64 << 10,  /* of gates, for one direction */
    LEAST_STRETCH_ROWS = 96,    /* that make it worth fetching W */
    AHEAD_ROWS = 24,            /* or where W stays in another core's cache */
    CACHED_WEIGHTS = 80 << 10,  /* a direction's R of so many floats stays in a core's cache */
    MANY_SAMPLES = 8,           /* hide the time that a larger one takes to arrive */
    WAITING_ROWS = 3,           /* fewer take as long, as they wait for the weights */
    LEAST_TASK_WORK = 160 << 10 /* multiply-adds that outweigh a meeting of the threads */
};

static plait_status accept(plait_claim *claim) {
    plait_recurrence r;
    PLAIT_TRY(plait_recurrence_of(claim->node, &r));
    plait_dtype dtype = plait_output_type(claim->node, 0)->dtype;
    if (dtype != PLAIT_F32 && !plait_is_half(dtype))
        return PLAIT_DECLINED;
    if (!r.is_batch_first) /* as exporters go on to join the directions */
        claim->outputs[PLAIT_RNN_Y]->order = plait_order_make(4, (int32_t[]){0, 2, 1, 3});
    for (int32_t i = PLAIT_RNN_W; i <= PLAIT_RNN_R; i++)
        if (plait_is_constant(host->node_input(claim->node, i)))
            claim->inputs[i]->flags |= PLAIT_PORT_UNREAD;
    for (int32_t i = 0; i < host->node_output_count(claim->node); i++)
        claim->outputs[i]->flags |= PLAIT_PORT_CAN_SKIP;
    return PLAIT_OK;
}

/* The kernel is a layer without its sizes. */
static plait_status compile(plait_claim *claim) {
    layer *l = claim->kernel = host->graph_allocate(host->node_graph(claim->node), sizeof *l);
    if (!l)
        return PLAIT_FAILED;
    claim->prepared_bytes = sizeof *l;
    PLAIT_TRY(plait_recurrence_of(claim->node, &l->r));
    for (int32_t i = 0; i < PLAIT_COUNT(l->packed); i++) {
        const plait_value *weight = host->node_input(claim->node, PLAIT_RNN_W + i);
        if (plait_is_constant(weight) && !(l->packed[i] = stored_weight(&l->r, weight)))
            return PLAIT_FAILED;
    }
    return PLAIT_OK;
}

/* How many tasks, up to `most`, share so many multiply-adds with profit. */
static int64_t worthwhile_tasks(double work, int64_t most) {
    return PLAIT_MAX(1, (int64_t)PLAIT_MIN(work / LEAST_TASK_WORK, (double)most));
}

static int64_t part_units(const layer *l, int64_t parts) {
    return plait_round_up(plait_ceil_div(l->padded, parts), plait_panel_columns());
}

/* Directions and samples need nothing of each other. Units do, after every step, but cutting them
 * leaves each core only a part of R to read. `threads` are those for one direction. */
static void cut_steps(layer *l, int64_t threads) {
    int64_t weights = l->r.cell * l->padded * l->hidden;
    bool is_cached = weights <= CACHED_WEIGHTS;
    bool by_samples = is_cached ? l->batch > 1 : l->batch >= threads * MANY_SAMPLES;
    double work = (double)weights * (double)PLAIT_MAX(l->batch, WAITING_ROWS);
    l->part_samples = plait_ceil_div(
        l->batch, by_samples ? worthwhile_tasks(work * (double)l->steps, threads) : 1);
    l->part_units = part_units(l, by_samples ? 1 : worthwhile_tasks(work, threads));
    l->block_units = is_cached && l->part_samples < WAITING_ROWS ? l->padded : BLOCK_UNITS;
}

/* Threads that the steps cannot use multiply the inputs of the next stretch meanwhile. */
static void cut_time(layer *l, int64_t threads) {
    int64_t gates = l->r.cell * l->padded, ahead = plait_ceil_div(AHEAD_ROWS, l->batch);
    bool is_whole = l->part_samples == l->batch && l->part_units == l->padded;
    double work = (double)(ahead * l->batch) * (double)gates * (double)l->input;
    int64_t helpers = is_whole && l->steps > ahead ? worthwhile_tasks(work, threads) : 1;
    int64_t rows = PLAIT_MAX(STRETCH_FLOATS / gates, LEAST_STRETCH_ROWS);
    l->stretch = l->ring = plait_even_part(l->steps, plait_ceil_div(rows, l->part_samples), 1);
    l->projected_units = l->part_units;
    if (helpers == 1)
        return;
    l->stretch = ahead;
    l->ring = 2 * ahead;
    l->projected_units = part_units(l, helpers);
}

static int64_t take(int64_t *end, int64_t floats) {
    int64_t start = *end;
    *end += plait_round_up(floats, PLAIT_LINE_FLOATS);
    return start;
}

/* No product overflows: each is at most a few hundred times the size of an input or an output. */
static size_t lay_out(layer *l, const plait_prepare *call) {
    int64_t end = 0, row = l->r.n_directions * l->padded;
    for (int32_t i = 0; i < PLAIT_COUNT(l->packed); i++)
        l->at.weights[i] = take(
            &end, l->packed[i] ? 0 : packed_floats(&l->r, call->inputs[PLAIT_RNN_W + i]->dims));
    l->at.bias = take(&end, (l->r.cell + 1) * row);
    l->at.peepholes = take(&end, 3 * row);
    l->at.h[0] = take(&end, l->batch * row);
    l->at.h[1] = take(&end, l->batch * row);
    l->at.c = take(&end, l->batch * row);
    l->at.gates = take(&end, l->ring * l->batch * l->r.cell * row);
    return end * sizeof(float);
}

static plait_status prepare(plait_prepare *call) {
    layer *l = call->prepared;
    *l = *(const layer *)call->kernel;
    for (int32_t i = 0; i < PLAIT_COUNT(l->packed); i++) {
        const plait_value *weight = host->node_input(call->node, PLAIT_RNN_W + i);
        if (host->value_role(weight) == PLAIT_PARAMETER &&
            !(l->packed[i] = stored_weight(&l->r, weight)))
            return PLAIT_FAILED;
    }
    plait_tensor x = plait_time_first(&l->r, call->inputs[PLAIT_RNN_X]);
    l->steps = x.dims[0];
    l->batch = x.dims[1];
    l->input = x.dims[2];
    l->hidden = call->inputs[PLAIT_RNN_R]->dims[2];
    l->padded = plait_round_up(l->hidden, plait_panel_columns());
    cut_steps(l, plait_ceil_div(call->threads, l->r.n_directions));
    cut_time(l, plait_ceil_div(call->threads, l->r.n_directions));
    call->worker_bytes = l->stretch * l->part_samples * l->input * sizeof(float);
    call->scratch_bytes = lay_out(l, call);
    return PLAIT_OK;
}

static const plait_provider provider = {sizeof provider, accept, compile, prepare, run_layer};

PLAIT_PLUGIN(.summary = "LSTM, GRU and RNN on packed weights, with their gates fused",
             .provider = &provider)
