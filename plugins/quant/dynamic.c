/* DynamicQuantizeLinear, in any dense layout. The threads go over the same parts twice: for the
 * range, and then to quantise. */
#include "plugins/quant/parts.h"
#include "sdk/intmul/intmul.h"
#include "sdk/op/levels.h"
#include "sdk/simd/isa.h"

enum { LEAST_PART = 8192 };

typedef struct {
    float least, most;
} range;

typedef struct {
    const float *x;
    uint8_t *y;
    int64_t count, part;
    range *ranges;
    plait_grid grid;
} job;

static bool accepts(const plait_claim *claim) {
    return plait_is_op(claim->node, "DynamicQuantizeLinear");
}

static plait_status compile(plait_claim *claim) {
    claim->inputs[0]->flags |= PLAIT_PORT_STRIDED;
    claim->outputs[0]->flags |= PLAIT_PORT_STRIDED;
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    plait_order order = plait_order_of(call->inputs[0]);
    if (!plait_has_order(call->inputs[0], order))
        return PLAIT_DECLINED;
    plait_set_order(call->outputs[0], order);
    call->scratch_bytes = call->threads * sizeof(range);
    return PLAIT_OK;
}

static int64_t length_of(const job *j, int64_t index) {
    return PLAIT_MIN(j->part, j->count - index * j->part);
}

static void measure_part(void *arg, int64_t index, int32_t worker) {
    const job *j = arg;
    range own = {0, 0};
    plait_widen_range(j->x + index * j->part, length_of(j, index), &own.least, &own.most);
    j->ranges[index] = own;
}

static void quantise_part(void *arg, int64_t index, int32_t worker) {
    const job *j = arg;
    plait_quantise(j->y + index * j->part, PLAIT_U8, j->x + index * j->part, length_of(j, index),
                   j->grid.scale, j->grid.zero_point);
}

static plait_status run(const plait_run *call) {
    job j = {call->inputs[0]->data, call->outputs[0]->data, plait_tensor_count(call->inputs[0]),
             .ranges = call->scratch};
    j.part = plait_ceil_div(j.count, call->threads);
    j.part = plait_round_up(PLAIT_MAX(j.part, LEAST_PART), PLAIT_CACHE_LINE);
    int64_t parts = plait_ceil_div(j.count, j.part);
    host->parallel_for(parts, measure_part, &j);
    range all = {0, 0};
    plait_widen_range(call->scratch, 2 * parts, &all.least, &all.most);
    j.grid = plait_grid_spanning(all.least, all.most);
    host->parallel_for(parts, quantise_part, &j);
    plait_give_grid(call, j.grid);
    return PLAIT_OK;
}

const plait_kind quant_dynamic = {
    .kernel_bytes = sizeof(plait_kernel_base),
    .accepts = accepts,
    .compile = compile,
    .prepare = prepare,
    .run = run,
};
