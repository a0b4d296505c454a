/* Operators on row-sparse tensors, in the form that sdk/sparse/rows.h describes:
 *
 *     rows, values = SumRows(dy, indices, shape)         GatherGradient along axis 0
 *     rows, a, b   = AlignRows(rows_a, a, rows_b, b)     both over the rows that either has
 *     dense        = RowsToDense(rows, values, shape) */
#include "sdk/sparse/rows.h"

#include <inttypes.h>
#include <string.h>

#include "plugins/sparse/sparse.h"

enum { TASK_ELEMENTS = 1 << 15 };

static plait_dim plus(const plait_shape *call, plait_dim a, plait_dim b) {
    return host->dim_apply(call->graph, PLAIT_DIM_ADD, a, b);
}

static plait_status read_table(const plait_shape *call, plait_type *table) {
    plait_sizes sizes;
    PLAIT_TRY(plait_read_sizes(call, SHAPE, &sizes));
    if (sizes.count < 1)
        return PLAIT_FAIL("the table needs a known rank, and rows");
    PLAIT_TRY(plait_set_rank(table, sizes.count));
    memcpy(table->dims, sizes.at, sizes.count * sizeof *sizes.at);
    table->dtype = PLAIT_F32;
    return sizes.known ? plait_check_sizes(table->dtype, table->rank, table->dims) : PLAIT_OK;
}

/* The input holds floats, whose axes from `first` on are those of a row of the table. */
static plait_status need_rows_of(const plait_shape *call, int32_t input, int32_t first,
                                 const plait_type *table) {
    const plait_type *type = call->inputs[input];
    bool fits = first >= 0 && table->rank > 0 && type->rank == first + table->rank - 1;
    for (int32_t axis = 1; fits && axis < table->rank; axis++)
        fits = !plait_dim_differs(type->dims[first + axis - 1], table->dims[axis]);
    return fits ? plait_need_dtype(call, input, PLAIT_ONLY(PLAIT_F32))
                : PLAIT_FAIL("%s does not hold rows of %s", plait_type_text(type).text,
                             plait_type_text(table).text);
}

/* The input and the next are rows and values of such a table. */
static plait_status need_pair(const plait_shape *call, int32_t input, const plait_type *table) {
    const plait_type *rows = call->inputs[input], *values = call->inputs[input + 1];
    PLAIT_TRY(plait_need_dtype(call, input, PLAIT_ONLY(PLAIT_I64)));
    PLAIT_TRY(need_rows_of(call, input + 1, 1, table));
    if (rows->rank != 1 || plait_dim_differs(plus(call, rows->dims[0], 1), values->dims[0]))
        return plait_conflict(call, input, input + 1, "do not fit as rows and values");
    return PLAIT_OK;
}

/* Output 0 is the rows, and the others are values. */
static plait_status give_rows(const plait_shape *call, plait_dim capacity,
                              const plait_type *table) {
    if (call->n_outputs != host->node_op(call->node)->max_outputs)
        return PLAIT_FAIL("none of its outputs may be left out");
    for (int32_t i = 0; i < call->n_outputs; i++) {
        plait_type *output = call->outputs[i];
        plait_copy_shape(output, table);
        output->dtype = i == ROWS ? PLAIT_I64 : PLAIT_F32;
        output->rank = i == ROWS ? 1 : table->rank;
        output->dims[0] = plus(call, capacity, i != ROWS);
    }
    return PLAIT_OK;
}

static void add_row(float *restrict to, const float *restrict from, int64_t width) {
    for (int64_t i = 0; i < width; i++)
        to[i] += from[i];
}

/* ---- SumRows */

static plait_status sum_shape(const plait_shape *call) {
    const plait_type *indices = call->inputs[1];
    plait_type table = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(read_table(call, &table));
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(need_rows_of(call, 0, indices->rank, &table));
    for (int32_t axis = 0; axis < indices->rank; axis++)
        if (plait_dim_differs(indices->dims[axis], call->inputs[0]->dims[axis]))
            return plait_conflict(call, 0, 1, "do not fit as a gradient and its indices");
    plait_dim count = plait_dim_product(call->graph, indices, 0, indices->rank);
    return give_rows(call, host->dim_apply(call->graph, PLAIT_DIM_MIN, count, table.dims[0]),
                     &table);
}

typedef struct {
    int64_t row, position;
} pick;

/* A stable radix sort, back and forth between two arrays. It returns the one with the result. */
static pick *sort_picks(pick *picks, pick *spare, int64_t count, int64_t height) {
    enum { BITS = 8, DIGITS = 1 << BITS };
    for (int shift = 0; (height - 1) >> shift > 0; shift += BITS) {
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(picks[i].row >> shift & (DIGITS - 1)) + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            spare[starts[picks[i].row >> shift & (DIGITS - 1)]++] = picks[i];
        pick *sorted = spare;
        spare = picks;
        picks = sorted;
    }
    return picks;
}

typedef struct {
    plait_rows sums;
    const float *terms;
    const pick *picks; /* sorted */
    int64_t *starts;   /* among the picks, for each row of values and one more */
    int64_t rows_in_task;
} summing;

static void sum_some_rows(void *arg, int64_t task, int32_t worker) {
    const summing *s = arg;
    int64_t width = s->sums.width;
    int64_t end = PLAIT_MIN((task + 1) * s->rows_in_task, s->sums.capacity + 1);
    for (int64_t row = task * s->rows_in_task; row < end; row++) {
        float *sum = memset(plait_rows_values(&s->sums, row), 0, width * sizeof *sum);
        for (int64_t i = s->starts[row]; i < s->starts[row + 1]; i++)
            add_row(sum, s->terms + s->picks[i].position * width, width);
    }
}

static void list_rows(const summing *s, int64_t count) {
    for (int64_t row = 0, i = 0; row <= s->sums.capacity + 1; row++) {
        int64_t listed = i < count ? s->picks[i].row : PLAIT_NO_ROW;
        if (row < s->sums.capacity)
            s->sums.rows[row] = listed;
        s->starts[row] = i;
        while (i < count && s->picks[i].row == listed)
            i++;
    }
}

static plait_status sum_rows(const plait_run *run) {
    const plait_tensor *indices = run->inputs[1];
    int64_t count = plait_tensor_count(indices), height = plait_sizes_of(run->inputs[SHAPE]).at[0];
    summing s = {.sums = plait_rows_of(run->outputs[ROWS], run->outputs[VALUES]),
                 .terms = run->inputs[0]->data};
    PLAIT_SCOPED_ARENA(arena);
    pick *picks = PLAIT_NEW(&arena, pick, 2 * count);
    s.starts = PLAIT_NEW(&arena, int64_t, s.sums.capacity + 2);
    if (!picks || !s.starts)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = plait_csr_integer(indices, i);
        if (index < -height || index >= height)
            return PLAIT_FAIL("index %" PRId64 " is out of range for %" PRId64 " rows", index,
                              height);
        picks[i] = (pick){index < 0 ? index + height : index, i};
    }
    s.picks = sort_picks(picks, picks + count, count, height);
    list_rows(&s, count);
    int64_t tasks = plait_ceil_div(plait_tensor_count(run->inputs[0]) + 1, TASK_ELEMENTS);
    s.rows_in_task = plait_ceil_div(s.sums.capacity + 1, tasks);
    host->parallel_for(tasks, sum_some_rows, &s);
    return PLAIT_OK;
}

/* ---- AlignRows */

static plait_status align_shape(const plait_shape *call) {
    const plait_type *table = call->inputs[VALUES];
    PLAIT_TRY(need_pair(call, 0, table));
    PLAIT_TRY(need_pair(call, 2, table));
    return give_rows(call, plus(call, call->inputs[0]->dims[0], call->inputs[2]->dims[0]), table);
}

static int64_t row_at(const plait_rows *sparse, int64_t position) {
    return position < sparse->capacity ? sparse->rows[position] : PLAIT_NO_ROW;
}

static plait_status align_rows(const plait_run *run) {
    const plait_rows from[] = {plait_rows_of(run->inputs[0], run->inputs[1]),
                               plait_rows_of(run->inputs[2], run->inputs[3])};
    const plait_rows to[] = {plait_rows_of(run->outputs[ROWS], run->outputs[1]),
                             plait_rows_of(run->outputs[ROWS], run->outputs[2])};
    int64_t next[2] = {0};
    for (int64_t at = 0; at <= to->capacity; at++) {
        int64_t row = PLAIT_MIN(row_at(&from[0], next[0]), row_at(&from[1], next[1]));
        if (at < to->capacity)
            to->rows[at] = row;
        for (int side = 0; side < 2; side++) {
            bool has_it = row != PLAIT_NO_ROW && row_at(&from[side], next[side]) == row;
            memcpy(plait_rows_values(&to[side], at),
                   plait_rows_values(&from[side], has_it ? next[side]++ : from[side].capacity),
                   to->width * sizeof(float));
        }
    }
    return PLAIT_OK;
}

/* ---- RowsToDense */

static plait_status dense_shape(const plait_shape *call) {
    PLAIT_TRY(read_table(call, call->outputs[0]));
    return need_pair(call, ROWS, call->outputs[0]);
}

static int64_t rows_in_task(const plait_tensor *output) {
    return plait_ceil_div(TASK_ELEMENTS, plait_tensor_span(output, 1, output->rank));
}

int64_t count_spreading_tasks(const plait_tensor *output) {
    return plait_ceil_div(output->dims[0], rows_in_task(output));
}

static bool is_all_zero_bits(const float *row, int64_t width) {
    const char *bytes = (const char *)row;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, width * sizeof *row - 1) == 0;
}

plait_status spread_rows(const plait_run *run, int64_t task) {
    const plait_rows sparse = plait_rows_of(run->inputs[ROWS], run->inputs[VALUES]);
    const plait_tensor *output = run->outputs[0];
    const float *rest = plait_rows_values(&sparse, sparse.capacity);
    int64_t width = sparse.width, first = task * rows_in_task(output);
    int64_t end = PLAIT_MIN(first + rows_in_task(output), output->dims[0]);
    bool adds = run->requests && run->requests[0] == PLAIT_ADD;
    if (!adds && is_all_zero_bits(rest, width)) {
        memset(plait_element(output, first * width), 0, (end - first) * width * sizeof *rest);
        rest = NULL;
    }
    for (int64_t row = first, i = plait_rows_find(&sparse, first); row < end; row++) {
        const float *from =
            plait_rows_within(&sparse, i, row, row + 1) ? plait_rows_values(&sparse, i++) : rest;
        float *to = (float *)output->data + row * width;
        if (adds)
            add_row(to, from, width);
        else if (from)
            memcpy(to, from, width * sizeof *to);
    }
    return PLAIT_OK;
}

static plait_status spread_plainly(const plait_run *run) {
    for (int64_t task = 0; task < count_spreading_tasks(run->outputs[0]); task++)
        spread_rows(run, task);
    return PLAIT_OK;
}

const plait_op rows_ops[] = {
    PLAIT_OP_WITH_OUTPUTS("SumRows", 3, 3, 2, .domain = "plait", .size_inputs = 1 << SHAPE,
                          .shape = sum_shape, .run = sum_rows),
    PLAIT_OP_WITH_OUTPUTS("AlignRows", 4, 4, 3, .domain = "plait", .shape = align_shape,
                          .run = align_rows),
    PLAIT_OP("RowsToDense", 3, 3, .domain = "plait", .size_inputs = 1 << SHAPE,
             .shape = dense_shape, .run = spread_plainly),
    {0},
};
