/* A task computes some blocks of one chain: each block's product, and then its tail. */
#include "plugins/gemm/kernel.h"
#include "sdk/op/tasks.h"

/* One block of a matrix, and where it starts in each of the chain's tensors. */
typedef struct block {
    int64_t rows, columns;
    plait_tile tiles[PLAIT_STACK_OPERANDS];
} block;

static void locate(block *b, const plait_run *run, const chain *c, const schedule *s,
                   int64_t index) {
    int64_t column = index % s->column_blocks * s->block_columns;
    int64_t row = index / s->column_blocks % s->row_blocks * s->block_rows;
    b->rows = PLAIT_MIN(s->block_rows, s->stack.rows - row);
    b->columns = PLAIT_MIN(s->block_columns, s->columns - column);

    int64_t offsets[PLAIT_STACK_OPERANDS];
    plait_stack_locate(&s->stack, index / s->column_blocks / s->row_blocks, row, offsets);
    for (int32_t k = 0; k < c->n_operands; k++) {
        plait_tile *tile = &b->tiles[k];
        *tile = (plait_tile){NULL, s->stack.row_strides[k], s->stack.column_strides[k]};
        if (k == B && s->packed_b) {
            int64_t offset = offsets[k] + column * s->depth;
            tile->data = (char *)s->packed_b + offset * (int64_t)plait_dtype_bytes(c->stored.dtype);
        } else if (c->ports[k] != NONE) {
            const plait_tensor *t = k == OUT ? run->outputs[c->ports[k]] : run->inputs[c->ports[k]];
            int64_t offset = offsets[k] + (k == A ? 0 : column * tile->column_stride);
            tile->data = (char *)t->data + offset * (int64_t)plait_dtype_bytes(t->dtype);
        }
    }
    b->tiles[OUT].request = run->requests[c->ports[OUT]];
}

static void multiply(const block *b, const chain *c, const schedule *s, plait_tile to,
                     char *scratch) {
    plait_product p = {.rows = b->rows,
                       .columns = b->columns,
                       .depth = s->depth,
                       .a = b->tiles[A].data,
                       .a_stride = s->a_is_transposed ? s->a_depth_stride : b->tiles[A].row_stride,
                       .a_is_transposed = s->a_is_transposed,
                       .c = to.data,
                       .c_stride = to.row_stride,
                       .bias = s->bias == NONE ? NULL : b->tiles[s->bias].data,
                       .clamps = !s->applies && c->simple.clamps,
                       .low = c->simple.low,
                       .high = c->simple.high};
    if (s->addend != NONE) {
        p.addend = b->tiles[s->addend].data;
        p.addend_stride = b->tiles[s->addend].row_stride;
    }
    float *room = (float *)(scratch + s->panels_offset);
    if (plait_is_half(c->stored.dtype)) {
        plait_multiply_halves(&p, b->tiles[B].data, c->stored.dtype, room);
    } else if (s->packed_b) {
        p.b = plait_packed_panels(b->tiles[B].data, s->depth);
        p.next_b = p.b.data + plait_packed_floats(s->depth, b->columns);
        plait_multiply(&p);
    } else {
        plait_matrix unpacked = {b->tiles[B].data, s->depth, b->columns, s->b_depth_stride,
                                 b->tiles[B].column_stride};
        plait_multiply_unpacked(&p, &unpacked, room);
    }
}

static void scale(float *sums, const block *b, const product *head) {
    const plait_tile *c = &b->tiles[C];
    for (int64_t i = 0; i < b->rows; i++)
        for (int64_t j = 0; j < b->columns; j++, sums++) {
            *sums *= head->alpha;
            if (c->data)
                *sums += head->beta * ((float *)c->data)[i * c->row_stride + j * c->column_stride];
        }
}

static void apply_tail(const block *b, const chain *c, plait_tile sums, char *scratch) {
    plait_tile tiles[PLAIT_STACK_OPERANDS];
    for (int32_t i = 0; i < c->tail.n_read; i++)
        tiles[i] = c->ports[TAIL + i] == NONE ? sums : b->tiles[TAIL + i];
    tiles[c->tail.n_read] = b->tiles[OUT];
    plait_epilogue_apply(&c->tail, b->rows, b->columns, tiles, scratch);
}

static void compute(const block *b, const chain *c, const schedule *s, char *scratch) {
    if (!s->applies) {
        multiply(b, c, s, b->tiles[OUT], scratch);
        return;
    }
    plait_tile sums = {scratch + s->sums_offset, b->columns, 1};
    multiply(b, c, s, sums, scratch);
    if (s->scales)
        scale(sums.data, b, &c->head);
    apply_tail(b, c, sums, scratch);
}

plait_status gemm_task(const plait_run *run, int64_t index, int32_t worker) {
    const chain *c = ((const kernel *)run->kernel)->chains;
    const schedule *s = run->prepared;
    for (; index >= s->n_tasks; c++, s++)
        index -= s->n_tasks;
    int64_t end = PLAIT_MIN((index + 1) * s->task_blocks, s->n_blocks);
    block b = {0};
    for (int64_t i = index * s->task_blocks; i < end; i++) {
        if (i > index * s->task_blocks)
            PLAIT_TRY(ask_to_go_on(&(meter){run}));
        locate(&b, run, c, s, i);
        compute(&b, c, s, plait_worker_scratch(run, worker));
    }
    return PLAIT_OK;
}
