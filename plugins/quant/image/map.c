/* The provider of steps on bytes that follow no convolution, for tensors of any rank. */
#include <string.h>

#include "plugins/quant/image/image.h"
#include "plugins/quant/image/steps.h"
#include "sdk/base/walk.h"

enum { TO, FROM, OTHERS, OPERANDS = OTHERS + MOST_STEPS, TASK_BYTES = 16 << 10 };

typedef struct {
    plait_kernel_base base;
    byte_steps steps;
    int32_t input;
} map;

/* The last two axes are a tile's rows and columns. */
typedef struct {
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK + 1], strides[OPERANDS][PLAIT_MAX_RANK + 1];
    int64_t row_pieces, column_pieces;
} plan;

static bool accepts(const plait_claim *claim) {
    return is_image_group(claim->node, IMAGE_MAP);
}

static plait_status compile(plait_claim *claim) {
    map *m = claim->kernel;
    const plait_value *start = read_steps(claim, &m->steps);
    if (!start || m->steps.count == 0 || host->value_producer(start, &m->input))
        return PLAIT_DECLINED;
    claim->inputs[m->input]->flags |= PLAIT_PORT_STRIDED;
    claim->outputs[0]->flags |= PLAIT_PORT_STRIDED | PLAIT_PORT_SPACED;
    return PLAIT_OK;
}

/* A table's other operand is never read, so any will do. */
static const plait_tensor *operand(const map *m, const plait_tensor *const *inputs,
                                   const plait_tensor *output, int32_t index) {
    int32_t step = index - OTHERS;
    bool blends = step >= 0 && step < m->steps.count && !m->steps.at[step].table;
    return index == TO ? output : inputs[blends ? m->steps.others[step] : m->input];
}

static void merge_axes(plan *p, const plait_prepare *call) {
    const plait_tensor *output = call->outputs[0];
    int64_t dims[PLAIT_MAX_RANK], strides[OPERANDS][PLAIT_MAX_RANK];
    memcpy(dims, output->dims, sizeof dims);
    for (int32_t i = 0; i < OPERANDS; i++) {
        plait_tensor spread = plait_broadcast(operand(call->kernel, call->inputs, output, i),
                                              output->rank, output->dims);
        memcpy(strides[i], spread.strides, sizeof strides[i]);
    }
    int32_t rank = plait_merge_axes(output->rank, dims, plait_order_of(output), OPERANDS, strides);
    /* An axis of size 1 stands in for rows if there are none, or for columns that lie apart. */
    bool has_columns = strides[TO][rank - 1] == 1;
    *p = (plan){.rank = rank + 1, .dims = {1}};
    p->dims[rank] = 1;
    memcpy(p->dims + has_columns, dims, rank * sizeof *dims);
    for (int32_t i = 0; i < OPERANDS; i++)
        memcpy(p->strides[i] + has_columns, strides[i], rank * sizeof *dims);
}

static plait_status prepare(plait_prepare *call) {
    const map *m = call->kernel;
    plan *p = call->prepared;
    if (plait_has_order(call->outputs[0], PLAIT_ROW_MAJOR))
        plait_set_order(call->outputs[0], plait_order_of(call->inputs[m->input]));
    merge_axes(p, call);
    int64_t rows = p->dims[p->rank - 2], columns = p->dims[p->rank - 1];
    p->column_pieces = plait_ceil_div(columns, TASK_BYTES);
    p->row_pieces = plait_ceil_div(rows, plait_ceil_div(TASK_BYTES, columns));
    call->n_tasks =
        plait_tensor_count(call->outputs[0]) / rows / columns * p->row_pieces * p->column_pieces;
    return PLAIT_OK;
}

static plait_status task(const plait_run *run, int64_t index, int32_t worker) {
    const map *m = run->kernel;
    const plan *p = run->prepared;
    int32_t last = p->rank - 1;
    int64_t first = index % p->column_pieces * TASK_BYTES;
    int64_t columns = PLAIT_MIN(TASK_BYTES, p->dims[last] - first);
    index /= p->column_pieces;
    span rows = span_piece(p->dims[last - 1], p->row_pieces, index % p->row_pieces);
    byte_tile tiles[OPERANDS];
    for (int32_t i = 0; i < OPERANDS; i++) {
        const int64_t *strides = p->strides[i];
        int64_t offset = rows.first * strides[last - 1] + first * strides[last];
        for (int64_t axis = last - 2, outer = index / p->row_pieces; axis >= 0; axis--) {
            offset += outer % p->dims[axis] * strides[axis];
            outer /= p->dims[axis];
        }
        uint8_t *data = operand(m, run->inputs, run->outputs[0], i)->data;
        tiles[i] = (byte_tile){data + offset, strides[last - 1], strides[last]};
    }
    tiles[TO].column_stride = 1;
    apply_steps(&m->steps, span_length(rows), columns, tiles[FROM], tiles + OTHERS, tiles[TO]);
    return PLAIT_OK;
}

const plait_kind image_maps = {
    .kernel_bytes = sizeof(map),
    .prepared_bytes = sizeof(plan),
    .accepts = accepts,
    .compile = compile,
    .prepare = prepare,
    .task = task,
};
