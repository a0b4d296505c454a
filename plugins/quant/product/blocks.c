/* Cuts a product into blocks, and computes one in each task. */
#include "plugins/quant/product/product.h"
#include "sdk/intmul/intmul.h"
#include "sdk/matmul/matmul.h"

enum {
    SUM_BYTES = 4,
    LEAST_TASK_WORK = 1 << 20, /* multiply-adds */
    FEW_ROWS_COST = 8,         /* with fewer rows, what takes the time is reading B */
    LEAST_OWN_ROWS = 24
};

static void stack_operands(schedule *s, const kernel *k, const plait_prepare *call) {
    plait_tensor views[PLAIT_STACK_OPERANDS] = {0};
    for (int32_t i = 0; i < k->n_operands; i++)
        if (k->ports[i] != NONE)
            views[i] = *call->inputs[k->ports[i]];
    views[OUT] = *call->outputs[0];
    if (k->head->line_up)
        k->head->line_up(s, views);
    for (int32_t i = 0; i < k->n_operands; i++)
        plait_stack_add(&s->stack, &views[i], &views[OUT]);
    plait_stack_settle(&s->stack, 1U << B | 1U << (B + 2));
}

static void cut_blocks(schedule *s, blocking wish, int32_t threads) {
    int64_t rows = s->stack.rows;
    double work = (double)s->stack.matrices * (double)PLAIT_MAX(rows, FEW_ROWS_COST) *
                  (double)s->columns * (double)s->depth;
    double most_tasks = threads == 1 ? 1 : (double)(threads * wish.tasks_per_thread);
    int64_t tasks = (int64_t)PLAIT_MIN(most_tasks, work / LEAST_TASK_WORK + 1);
    int64_t per_matrix =
        plait_ceil_div(tasks - (tasks > threads ? tasks % threads : 0), s->stack.matrices);

    int64_t row_blocks = plait_ceil_div(rows, wish.most_rows);
    bool is_narrow = s->columns < per_matrix * wish.panel_columns;
    if (per_matrix >= threads && (wish.splits_rows || is_narrow) &&
        rows / threads >= LEAST_OWN_ROWS)
        row_blocks = plait_round_up(row_blocks, threads);
    s->block_rows = plait_ceil_div(rows, row_blocks);
    s->row_blocks = plait_ceil_div(rows, s->block_rows);

    int64_t share = plait_ceil_div(s->columns, plait_ceil_div(per_matrix, s->row_blocks));
    s->block_columns =
        plait_even_part(s->columns, PLAIT_MIN(share, wish.most_columns), wish.panel_columns);
    s->column_blocks = plait_ceil_div(s->columns, s->block_columns);
}

plait_status product_prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    const plait_tensor *a = call->inputs[k->ports[A]], *out = call->outputs[0];
    schedule *s = call->prepared;
    *s = (schedule){.columns = out->dims[out->rank - 1], .depth = a->dims[a->rank - 1]};
    if (s->depth > 1 && a->strides[a->rank - 1] != 1) {
        call->refused_input = k->ports[A];
        return PLAIT_DECLINED;
    }
    stack_operands(s, k, call);
    cut_blocks(s, k->head->blocking(k, s), call->threads);
    s->room_offset =
        k->tail.scratch_bytes + plait_round_up(s->block_rows * s->block_columns * SUM_BYTES, 64);
    call->worker_bytes = s->room_offset + k->head->room(k, s);
    call->n_tasks = s->stack.matrices * s->row_blocks * s->column_blocks;
    return PLAIT_OK;
}

static void locate(block *b, const plait_run *run, int64_t index) {
    const kernel *k = run->kernel;
    const schedule *s = run->prepared;
    int64_t first_row = index / s->column_blocks % s->row_blocks * s->block_rows;
    b->first_column = index % s->column_blocks * s->block_columns;
    b->rows = PLAIT_MIN(s->block_rows, s->stack.rows - first_row);
    b->columns = PLAIT_MIN(s->block_columns, s->columns - b->first_column);

    int64_t offsets[PLAIT_STACK_OPERANDS];
    plait_stack_locate(&s->stack, index / s->column_blocks / s->row_blocks, first_row, offsets);
    for (int32_t i = 0; i < k->n_operands; i++) {
        const plait_tensor *t = i == OUT              ? run->outputs[0]
                                : k->ports[i] == NONE ? NULL
                                                      : run->inputs[k->ports[i]];
        plait_tile *tile = &b->tiles[i];
        *tile = t ? (plait_tile){t->data, s->stack.row_strides[i], s->stack.column_strides[i]}
                  : (plait_tile){0};
        int64_t offset = offsets[i] + (i == A ? 0 : b->first_column * tile->column_stride);
        if (tile->data)
            tile->data = (char *)t->data + offset * (int64_t)plait_dtype_bytes(t->dtype);
    }
}

static void rescale(const block *b, plait_tile to) {
    plait_rescale(&(plait_rescaling){b->rows, b->columns, b->sums.data, b->sums.row_stride,
                                     b->tiles[SCALE].data, b->tiles[SCALE].column_stride,
                                     b->tiles[BIAS].data, to.data, to.row_stride});
}

plait_status product_task(const plait_run *run, int64_t index, int32_t worker) {
    const kernel *k = run->kernel;
    const schedule *s = run->prepared;
    char *scratch = plait_worker_scratch(run, worker);
    block b = {.sums = {scratch + k->tail.scratch_bytes, s->block_columns, 1},
               .room = scratch + s->room_offset};
    locate(&b, run, index);
    k->head->multiply(k, s, &b);
    if (k->ports[SCALE] != NONE) {
        bool finishes = !k->has_tail && b.tiles[OUT].column_stride == 1;
        rescale(&b, finishes ? b.tiles[OUT] : b.sums);
        if (finishes)
            return PLAIT_OK;
    }

    plait_tile tiles[PLAIT_STACK_OPERANDS];
    for (int32_t i = TAIL; i < k->n_operands; i++)
        tiles[i - TAIL] = k->ports[i] == NONE ? b.sums : b.tiles[i];
    tiles[k->tail.n_read] = b.tiles[OUT];
    plait_epilogue_apply(&k->tail, b.rows, b.columns, tiles, scratch);
    return PLAIT_OK;
}
