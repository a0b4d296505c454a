/* A copy is a stack of planes. A plane's columns are the target's innermost axis. Its rows are the
 * source's innermost axis, if that is another one, so that a transposition can go tile by tile. */
#include "sdk/base/copy.h"

#include <string.h>

#include "sdk/base/walk.h"

enum { TO, FROM, TILE = 16, TASK_BYTES = 64 << 10 };

typedef struct {
    int64_t rows, columns;
    int64_t row_step[2], column_step[2]; /* in bytes */
} plane;

typedef struct {
    size_t item;
    plane whole;
    int64_t task_rows, task_columns;
    int64_t row_parts, column_parts;
    int64_t task_planes;
    plait_walk planes; /* each of its elements is the corner of a plane */
} copy_plan;

typedef uint32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

static void transpose_quads(char *to, int64_t to_step, const char *from, int64_t from_step) {
    quad a = *(const quad *)from;
    quad b = *(const quad *)(from + from_step);
    quad c = *(const quad *)(from + 2 * from_step);
    quad d = *(const quad *)(from + 3 * from_step);
    quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    quad ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    quad cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(quad *)to = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
    *(quad *)(to + to_step) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
    *(quad *)(to + 2 * to_step) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
    *(quad *)(to + 3 * to_step) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

static inline int64_t corner(const plane *p, int side, int64_t row, int64_t column) {
    return row * p->row_step[side] + column * p->column_step[side];
}

/* Inlined for each item size, so that the memcpy is one move. */
static inline __attribute__((always_inline)) void copy_tile(char *to, const char *from, plane p,
                                                            size_t item) {
    bool by_quads = item == 4 && p.column_step[TO] == 4 && p.row_step[FROM] == 4 &&
                    p.rows % 4 == 0 && p.columns % 4 == 0;
    if (by_quads) {
        for (int64_t r = 0; r < p.rows; r += 4)
            for (int64_t c = 0; c < p.columns; c += 4)
                transpose_quads(to + corner(&p, TO, r, c), p.row_step[TO],
                                from + corner(&p, FROM, r, c), p.column_step[FROM]);
        return;
    }
    for (int64_t r = 0; r < p.rows; r++)
        for (int64_t c = 0; c < p.columns; c++)
            memcpy(to + corner(&p, TO, r, c), from + corner(&p, FROM, r, c), item);
}

static inline __attribute__((always_inline)) void copy_tiles(char *to, const char *from, plane p,
                                                             size_t item) {
    for (int64_t r = 0; r < p.rows; r += TILE)
        for (int64_t c = 0; c < p.columns; c += TILE) {
            plane tile = p;
            tile.rows = PLAIT_MIN(TILE, p.rows - r);
            tile.columns = PLAIT_MIN(TILE, p.columns - c);
            copy_tile(to + corner(&p, TO, r, c), from + corner(&p, FROM, r, c), tile, item);
        }
}

/* Each memcpy doubles what is filled. */
static void fill_row(char *to, const char *element, size_t item, size_t bytes) {
    memcpy(to, element, item);
    for (size_t filled = item; filled < bytes; filled *= 2)
        memcpy(to + filled, to, PLAIT_MIN(filled, bytes - filled));
}

static void copy_plane(char *to, const char *from, plane p, size_t item) {
    if (p.column_step[TO] == (int64_t)item && p.column_step[FROM] == (int64_t)item)
        for (int64_t r = 0; r < p.rows; r++)
            memcpy(to + r * p.row_step[TO], from + r * p.row_step[FROM], p.columns * item);
    else if (p.column_step[TO] == (int64_t)item && p.column_step[FROM] == 0 && p.columns > 4 * TILE)
        for (int64_t r = 0; r < p.rows; r++)
            fill_row(to + r * p.row_step[TO], from + r * p.row_step[FROM], item, p.columns * item);
    else if (item == 4)
        copy_tiles(to, from, p, 4);
    else if (item == 8)
        copy_tiles(to, from, p, 8);
    else if (item == 2)
        copy_tiles(to, from, p, 2);
    else
        copy_tiles(to, from, p, 1);
}

static void copy_task(void *arg, int64_t index, int32_t worker) {
    const copy_plan *plan = arg;
    int64_t column = index % plan->column_parts * plan->task_columns;
    int64_t row = index / plan->column_parts % plan->row_parts * plan->task_rows;
    int64_t first = index / plan->column_parts / plan->row_parts * plan->task_planes;
    plane part = plan->whole;
    part.rows = PLAIT_MIN(plan->task_rows, part.rows - row);
    part.columns = PLAIT_MIN(plan->task_columns, part.columns - column);

    plait_walk walk = plan->planes;
    plait_walk_skip(&walk, first / walk.length);
    int64_t i = first % walk.length;
    for (int64_t done = 0; done < plan->task_planes && walk.rows_left; done++) {
        copy_plane(walk.at[TO] + i * walk.step[TO] + corner(&part, TO, row, column),
                   walk.at[FROM] + i * walk.step[FROM] + corner(&part, FROM, row, column), part,
                   plan->item);
        if (++i == walk.length) {
            i = 0;
            plait_walk_next(&walk);
        }
    }
}

/* Takes an axis out of the stack of planes, and returns its size. */
static int64_t take_axis(plait_tensor *sides, int32_t axis, int64_t *steps) {
    if (axis < 0)
        return 1;
    int64_t size = sides[TO].dims[axis];
    for (int side = TO; side <= FROM; side++) {
        steps[side] = sides[side].strides[axis] * (int64_t)plait_dtype_bytes(sides[side].dtype);
        sides[side].dims[axis] = 1;
    }
    return size;
}

static void find_planes(copy_plan *plan, const plait_tensor *to, const plait_tensor *from) {
    plait_tensor sides[2] = {*to, plait_broadcast(from, to->rank, to->dims)};
    int64_t strides[2][PLAIT_MAX_RANK];
    for (int side = TO; side <= FROM; side++)
        memcpy(strides[side], sides[side].strides, sizeof strides[side]);
    int32_t rank = plait_merge_axes(to->rank, sides[TO].dims, plait_order_of(to), 2, strides);
    memcpy(sides[FROM].dims, sides[TO].dims, sizeof sides[TO].dims);
    for (int side = TO; side <= FROM; side++) {
        sides[side].rank = rank;
        memcpy(sides[side].strides, strides[side], sizeof strides[side]);
    }
    int32_t row_axis = rank - 2;
    for (int32_t axis = 0; axis < rank - 1; axis++)
        if (strides[FROM][axis] == 1)
            row_axis = axis;
    plan->whole.columns = take_axis(sides, rank - 1, plan->whole.column_step);
    plan->whole.rows = take_axis(sides, row_axis, plan->whole.row_step);
    plait_walk_start(&plan->planes, 2, (const plait_tensor *[]){&sides[TO], &sides[FROM]});
}

void plait_copy(const plait_tensor *to, const plait_tensor *from) {
    if (plait_tensor_count(to) == 0 || (to->data == from->data && plait_same_layout(to, from)))
        return;
    if (plait_tensor_bytes(to) <= TASK_BYTES && plait_same_layout(to, from) &&
        plait_has_order(to, PLAIT_ROW_MAJOR)) {
        memcpy(to->data, from->data, plait_tensor_bytes(to));
        return;
    }
    copy_plan plan = {.item = plait_dtype_bytes(to->dtype)};
    find_planes(&plan, to, from);

    int64_t budget = TASK_BYTES / (int64_t)plan.item;
    int64_t least_rows = PLAIT_MIN(plan.whole.rows, TILE);
    int64_t most_columns = plait_round_up(budget / least_rows, TILE);
    plan.task_columns = PLAIT_MIN(plan.whole.columns, most_columns);
    int64_t most_rows = plait_round_up(plait_ceil_div(budget, plan.task_columns), TILE);
    plan.task_rows = PLAIT_MIN(plan.whole.rows, most_rows);
    plan.task_planes = plait_ceil_div(budget, plan.task_rows * plan.task_columns);
    plan.column_parts = plait_ceil_div(plan.whole.columns, plan.task_columns);
    plan.row_parts = plait_ceil_div(plan.whole.rows, plan.task_rows);
    int64_t stacks = plait_ceil_div(plan.planes.rows_left * plan.planes.length, plan.task_planes);
    host->parallel_for(stacks * plan.row_parts * plan.column_parts, copy_task, &plan);
}
