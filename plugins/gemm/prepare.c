/* Lines up each chain's tensors with its product, and cuts the work into blocks and tasks. */
#include <math.h>

#include "plugins/gemm/kernel.h"

enum {
    BLOCK_ROWS = 256,
    BLOCK_COLUMNS = 192,
    MANY_ROWS = 64,
    SMALL_B_FLOATS = 80 << 10,
    UNPACKED_BLOCK = 768,         /* rows and columns, where B is packed on the way */
    TASKS_PER_THREAD = 8,         /* so that one that falls behind can be helped */
    PACKING_TASKS_PER_THREAD = 2, /* fewer, since each packs its operands anew */
    LEAST_TASK_WORK = 1 << 20,
    FEW_ROWS_COST = 8,

    /* What it takes to bring in one element of an operand, in multiply-adds. */
    PACKING_COST = 12,
    READING_COST = 3
};

/* ---- Lining up */

static plait_tensor rows_of_a(const product *head, plait_tensor a) {
    if (!head->transposes_a)
        return a;
    plait_tensor swapped = a;
    for (int32_t axis = 0; axis < 2; axis++) {
        swapped.dims[axis] = a.dims[1 - axis];
        swapped.strides[axis] = a.strides[1 - axis];
    }
    return swapped;
}

/* B's batch axes and columns. In between goes an axis of size 1, if A has an axis of rows. */
static plait_tensor columns_of_b(const chain *c, plait_tensor b, bool has_rows) {
    plait_matrix matrix = matrix_of(&b, c->head.transposes_b);
    b.dims[b.rank - 2] = 1;
    if (c->stored.value) {
        b.dims[b.rank - 1] = plait_packed_floats(matrix.rows, matrix.columns);
        plait_set_order(&b, PLAIT_ROW_MAJOR);
    }
    b.rank -= !has_rows;
    b.dims[b.rank - 1] = matrix.columns;
    b.strides[b.rank - 1] = matrix.column_stride;
    return b;
}

/* A tensor of the tail may have been reshaped since the product. It then has one row, or as many as
 * the product, and gets the product's leading axes if its strides allow. */
static bool line_up(const plait_tensor *tensor, const plait_tensor *shape, plait_tensor *view) {
    int64_t rows = plait_tensor_span(tensor, 0, tensor->rank - 1);
    *view = *tensor;
    if (tensor->rank == 0 || (rows != 1 && rows != plait_tensor_span(shape, 0, shape->rank - 1)))
        return true;
    *view = rows == 1 ? (plait_tensor){.rank = 1} : *shape;
    view->dims[view->rank - 1] = tensor->dims[tensor->rank - 1];
    return plait_reshape(tensor, view);
}

static plait_status refuse(plait_prepare *call, int32_t port) {
    call->refused_input = port;
    return PLAIT_DECLINED;
}

static plait_status stack_operands(schedule *s, const chain *c, plait_prepare *call,
                                   const plait_tensor *shape) {
    plait_tensor a = rows_of_a(&c->head, *call->inputs[c->ports[A]]);
    plait_stack_add(&s->stack, &a, shape);
    plait_tensor b = columns_of_b(c, *call->inputs[c->ports[B]], a.rank > 1);
    plait_stack_add(&s->stack, &b, shape);

    for (int32_t k = C; k < c->n_operands; k++) {
        plait_tensor view = {0};
        if (k == OUT) {
            plait_tensor *out = call->outputs[c->ports[OUT]];
            while (!line_up(out, shape, &view))
                plait_set_order(out, PLAIT_ROW_MAJOR);
        } else if (c->ports[k] != NONE && !line_up(call->inputs[c->ports[k]], shape, &view)) {
            return refuse(call, c->ports[k]);
        }
        plait_stack_add(&s->stack, &view, shape);
    }
    plait_stack_settle(&s->stack, 1U << B);

    s->a_depth_stride = a.strides[a.rank - 1];
    s->a_is_transposed = s->depth > 1 && s->a_depth_stride != 1;
    bool needs_copy = s->a_is_transposed && (s->packed_b || s->stack.row_strides[A] != 1);
    return needs_copy ? refuse(call, c->ports[A]) : PLAIT_OK;
}

/* ---- What is done in registers */

static bool has_dense_rows(const schedule *s, int32_t operand) {
    return s->columns == 1 || s->stack.column_strides[operand] == 1;
}

static bool add_in_registers(schedule *s, int32_t operand) {
    if (!has_dense_rows(s, operand))
        return false;
    if (s->bias == NONE && s->stack.row_strides[operand] == 0)
        s->bias = operand;
    else if (s->addend == NONE)
        s->addend = operand;
    else
        return false;
    return true;
}

static void choose_steps(schedule *s, const chain *c, int32_t request) {
    s->bias = s->addend = NONE;
    s->scales = c->head.alpha != 1 || (c->head.c && !(c->head.beta == 1 && add_in_registers(s, C)));
    int32_t bias = s->bias;
    int32_t addend = s->addend;
    s->applies = s->scales || !c->tail_is_simple || !has_dense_rows(s, OUT);
    for (int32_t i = 0; !s->applies && i < c->simple.n_addends; i++)
        s->applies = !add_in_registers(s, TAIL + c->simple.addends[i]);
    if (request == PLAIT_ADD && !s->applies) {
        s->applies = c->simple.clamps || s->addend != NONE;
        s->addend = OUT;
    }
    if (s->applies) {
        s->bias = bias;
        s->addend = addend;
    }
}

/* ---- Blocks and tasks */

/* In multiply-adds. With few rows, what takes the time is reading B. */
static double work_of(const schedule *s, int64_t rows, int64_t columns) {
    return (double)PLAIT_MAX(rows, FEW_ROWS_COST) * (double)columns * (double)(s->depth + 1);
}

/* A thread that keeps to its own rows finds them in its cache, from the step before and for the
 * next. But it reads all of B, which takes many rows or a small B to pay for. */
static bool threads_share_rows(const schedule *s, int32_t threads) {
    int64_t rows = s->stack.rows / threads;
    bool is_small = s->depth * s->columns <= SMALL_B_FLOATS;
    return s->packed_b && rows >= (is_small ? 2 * PLAIT_TILE_ROWS : MANY_ROWS);
}

static void cut_blocks(schedule *s, int64_t blocks_wanted, int32_t threads) {
    int64_t rows = s->stack.rows;
    int64_t unit = rows <= 2 ? PLAIT_MOST_PANEL_COLUMNS : plait_panel_columns();
    int64_t per_matrix = plait_ceil_div(blocks_wanted, s->stack.matrices);
    int64_t most_row_blocks = plait_ceil_div(rows, PLAIT_TILE_ROWS);
    int64_t row_blocks = PLAIT_MAX(plait_ceil_div(rows, BLOCK_ROWS),
                                   plait_ceil_div(per_matrix, plait_ceil_div(s->columns, unit)));
    if (per_matrix >= threads && threads_share_rows(s, threads))
        row_blocks = plait_round_up(row_blocks, threads);
    s->block_rows = plait_ceil_div(rows, PLAIT_MIN(row_blocks, most_row_blocks));
    row_blocks = plait_ceil_div(rows, s->block_rows);

    int64_t most = plait_ceil_div(s->columns, plait_ceil_div(per_matrix, row_blocks));
    if (rows > PLAIT_TILE_ROWS)
        most = PLAIT_MIN(most, BLOCK_COLUMNS);
    if (!s->packed_b)
        most = PLAIT_MIN(most, UNPACKED_BLOCK);
    s->block_columns = plait_even_part(s->columns, most, unit);
}

/* Each block packs its own part of B, and of a transposed A, so its shape decides how often that is
 * done. This tries each count of row blocks, for the time until the last thread is done. */
static void cut_packing_blocks(schedule *s, int64_t blocks_wanted, int32_t threads) {
    int64_t per_matrix = plait_ceil_div(blocks_wanted, s->stack.matrices);
    int64_t most = s->applies ? UNPACKED_BLOCK / 2 : UNPACKED_BLOCK;
    int64_t fewest = plait_ceil_div(s->stack.rows, most);
    double best = INFINITY;
    for (int64_t parts = fewest; parts < fewest + per_matrix; parts++) {
        int64_t rows = plait_round_up(plait_ceil_div(s->stack.rows, parts), PLAIT_TILE_ROWS);
        int64_t width = plait_ceil_div(s->columns, plait_ceil_div(per_matrix, parts));
        int64_t columns =
            plait_even_part(s->columns, PLAIT_MIN(width, most), plait_panel_columns());
        int64_t blocks = s->stack.matrices * plait_ceil_div(s->stack.rows, rows) *
                         plait_ceil_div(s->columns, columns);
        int64_t each = (rows + PACKING_COST) * columns +
                       rows * (s->a_is_transposed ? PACKING_COST : READING_COST);
        double time = (double)plait_ceil_div(blocks, threads) * (double)each;
        if (time < best) {
            best = time;
            s->block_rows = rows;
            s->block_columns = columns;
        }
    }
}

static void cut_tasks(schedule *s, int32_t threads) {
    double work = (double)s->stack.matrices * work_of(s, s->stack.rows, s->columns);
    bool packs = !s->packed_b && s->stack.rows > PLAIT_TILE_ROWS;
    int32_t each = packs ? PACKING_TASKS_PER_THREAD : TASKS_PER_THREAD;
    double most = (double)(threads == 1 ? 1 : threads * each);
    int64_t wanted = (int64_t)PLAIT_MIN(most, work / LEAST_TASK_WORK + 1);
    if (wanted > threads)
        wanted -= wanted % threads;
    (packs ? cut_packing_blocks : cut_blocks)(s, wanted, threads);
    s->row_blocks = plait_ceil_div(s->stack.rows, s->block_rows);
    s->column_blocks = plait_ceil_div(s->columns, s->block_columns);
    s->n_blocks = s->stack.matrices * s->row_blocks * s->column_blocks;
    s->task_blocks = PLAIT_MAX(1, s->n_blocks / (2 * wanted));
    if (wanted == 1)
        s->task_blocks = s->n_blocks;
    s->n_tasks = plait_ceil_div(s->n_blocks, s->task_blocks);
}

static size_t aligned_bytes(int64_t floats) {
    return plait_round_up(floats * (int64_t)sizeof(float), 64);
}

static void lay_out_scratch(schedule *s, const chain *c) {
    s->sums_offset = c->tail.scratch_bytes;
    s->panels_offset =
        s->sums_offset + aligned_bytes(s->applies ? s->block_rows * s->block_columns : 0);
    plait_product block = {s->block_rows, s->block_columns, s->depth,
                           .a_is_transposed = s->a_is_transposed};
    int64_t room = plait_is_half(c->stored.dtype) ? plait_halves_room(&block)
                   : s->packed_b                  ? 0
                                                  : plait_unpacked_room(&block);
    s->worker_bytes = s->panels_offset + aligned_bytes(room);
}

static plait_status schedule_chain(schedule *s, const chain *c, plait_prepare *call) {
    *s = (schedule){0};
    plait_tensor shape = *call->outputs[c->ports[OUT]];
    if (plait_tensor_count(&shape) == 0)
        return PLAIT_OK;
    if (host->node_body(call->node)) {
        const plait_type *type = call->body_type(call, c->head.result);
        shape = plait_tensor_make(PLAIT_F32, type->rank, type->dims, NULL);
    }
    plait_matrix b = matrix_of(call->inputs[c->ports[B]], c->head.transposes_b);
    s->depth = b.rows;
    s->columns = b.columns;
    s->b_depth_stride = b.row_stride;
    s->packed_b = c->stored.value ? packed_weight(&c->stored) : NULL;
    if (c->stored.value && !s->packed_b)
        return PLAIT_FAILED;
    PLAIT_TRY(stack_operands(s, c, call, &shape));
    choose_steps(s, c, call->requests[c->ports[OUT]]);
    cut_tasks(s, call->threads);
    lay_out_scratch(s, c);
    return PLAIT_OK;
}

plait_status gemm_prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    schedule *schedules = call->prepared;
    for (int32_t i = 0; i < k->n_chains; i++) {
        PLAIT_TRY(schedule_chain(&schedules[i], &k->chains[i], call));
        call->n_tasks += schedules[i].n_tasks;
        call->worker_bytes = PLAIT_MAX(call->worker_bytes, schedules[i].worker_bytes);
    }
    return PLAIT_OK;
}
