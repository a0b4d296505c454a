#include "sdk/loop/sweep.h"

#include <math.h>
#include <string.h>

#include "sdk/base/walk.h"

enum {
    SMALL_BLOCK = 128,   /* elements; it is worth breaking the order of memory to get more */
    MOST_KEPT = 1 << 17, /* elements of a block that stay between stages, to fit the L2 cache */
    FEWEST_ACROSS =
        64, /* rows; narrower blocks skip through memory, which costs more than a spill */
    MOST_ADDED_IN_TURN = 128 /* by a running total in a float, which loses a little each time */
};

/* ---- Planning */

static int64_t *last_dim(plait_axes *axes) {
    return &axes->dims[axes->rank - 1];
}

static int64_t last_stride(const plait_axes *axes, int32_t operand) {
    return axes->strides[operand][axes->rank - 1];
}

static int64_t count_blocks(const plait_axes *axes) {
    int64_t count = plait_ceil_div(axes->dims[axes->rank - 1], axes->block);
    for (int32_t axis = 0; axis < axes->rank - 1; axis++)
        count *= axes->dims[axis];
    return count;
}

static void merge_some(plait_axes *axes, const plait_domain *domain, uint32_t mask,
                       plait_order order, int32_t n_operands) {
    for (int32_t axis = 0; axis < domain->rank; axis++)
        axes->dims[axis] = mask >> axis & 1 ? domain->dims[axis] : 1;
    axes->rank = plait_merge_axes(domain->rank, axes->dims, order, n_operands, axes->strides);
}

static void swap(int64_t *a, int64_t *b) {
    int64_t old = *a;
    *a = *b;
    *b = old;
}

static void put_longest_last(plait_axes *axes, int32_t n_operands) {
    int32_t last = axes->rank - 1;
    for (int32_t axis = 0; axis < last; axis++) {
        if (axes->dims[axis] <= axes->dims[last])
            continue;
        swap(&axes->dims[axis], &axes->dims[last]);
        for (int32_t k = 0; k < n_operands; k++)
            swap(&axes->strides[k][axis], &axes->strides[k][last]);
    }
}

static void plan_pointwise(plait_sweep *sweep) {
    plait_axes *outer = &sweep->outer;
    plait_axes *inner = &sweep->inner;
    int32_t n_operands = sweep->program->n_operands;
    inner->dims[0] = *last_dim(outer);
    for (int32_t k = 0; k < n_operands; k++)
        inner->strides[k][0] = last_stride(outer, k);
    if (outer->rank > 1)
        outer->rank--;
    else
        outer->dims[0] = 1;
    if (*last_dim(outer) * inner->dims[0] < SMALL_BLOCK)
        put_longest_last(outer, n_operands);

    bool has_transposed = false;
    for (int32_t k = 0; k < n_operands; k++)
        has_transposed |= plait_is_transposed(last_stride(outer, k), last_stride(inner, k));
    outer->block = *last_dim(outer);
    inner->block = inner->dims[0];
    plait_choose_block(has_transposed, &outer->block, &inner->block);
    sweep->n_blocks = count_blocks(outer) * count_blocks(inner);
}

static bool keeps_rows(const plait_program *program) {
    for (int32_t p = 0; p < program->places.count; p++)
        if (program->places.at[p].kind == PLAIT_PLACE_KEPT && !program->places.at[p].per_row)
            return true;
    return false;
}

static void plan_across(plait_sweep *sweep, int32_t n_threads) {
    plait_axes *outer = &sweep->outer;
    outer->block = *last_dim(outer);
    int64_t parts = plait_ceil_div(n_threads, count_blocks(outer));
    int64_t rows = PLAIT_MIN(plait_ceil_div(*last_dim(outer), parts), PLAIT_TILE);
    if (keeps_rows(sweep->program))
        rows = PLAIT_MIN(PLAIT_MIN(rows, PLAIT_FOLDING_ROWS),
                         PLAIT_MAX(plait_ceil_div(MOST_KEPT, sweep->length), FEWEST_ACROSS));
    outer->block = PLAIT_MIN(plait_round_up(rows, PLAIT_LINE_FLOATS), *last_dim(outer));
    int64_t columns = PLAIT_MIN(PLAIT_FOLDING_BLOCK / outer->block, MOST_ADDED_IN_TURN);
    sweep->inner.block = PLAIT_MIN(*last_dim(&sweep->inner), columns);
}

static void plan_along(plait_sweep *sweep) {
    plait_axes *inner = &sweep->inner;
    int64_t length = PLAIT_MAX(sweep->length, 1);
    if (sweep->length == 0)
        *inner = (plait_axes){.rank = 1, .strides = inner->strides};
    inner->block = PLAIT_MAX(PLAIT_MIN(*last_dim(inner), PLAIT_FOLDING_BLOCK), 1);
    int64_t rows = PLAIT_MIN(PLAIT_MAX(PLAIT_FOLDING_BLOCK / length, 1), PLAIT_FOLDING_ROWS);
    sweep->outer.block = PLAIT_MIN(*last_dim(&sweep->outer), rows);
}

static bool suits_across(plait_sweep *sweep, int32_t main) {
    int64_t rows = *last_dim(&sweep->outer);
    bool is_interleaved = last_stride(&sweep->outer, main) == 1 && rows >= PLAIT_LINE_FLOATS / 4;
    return sweep->length > 0 &&
           (is_interleaved || (sweep->length < PLAIT_LINE_FLOATS && rows >= PLAIT_LINE_FLOATS));
}

/* Each row's totals over several blocks, as doubles, follow the work's own scratch. */
static size_t totals_bytes(const plait_sweep *sweep) {
    const plait_program *program = sweep->program;
    int64_t count = program->folds ? program->places.count * sweep->outer.block : 0;
    return plait_round_up(count * (int64_t)sizeof(double), 64);
}

void plait_sweep_plan(plait_sweep *sweep, const plait_domain *domain, const plait_program *along,
                      const plait_program *across) {
    plait_tensor main = plait_tensor_make(PLAIT_F32, domain->rank, domain->dims, NULL);
    memcpy(main.strides, sweep->outer.strides[domain->main], sizeof main.strides);
    memcpy(sweep->inner.strides, sweep->outer.strides, along->n_operands * sizeof(plait_strides));
    plait_order order = plait_order_of(&main);
    merge_some(&sweep->outer, domain, ~domain->folded, order, along->n_operands);
    merge_some(&sweep->inner, domain, domain->folded, order, along->n_operands);

    sweep->program = along;
    sweep->length = 1;
    sweep->n_blocks = sweep->scratch_bytes = 0;
    for (int32_t axis = 0; axis < sweep->inner.rank; axis++)
        sweep->length *= sweep->inner.dims[axis];
    for (int32_t axis = 0; axis < sweep->outer.rank; axis++)
        if (sweep->outer.dims[axis] == 0)
            return;

    if (!along->folds) {
        plan_pointwise(sweep);
    } else if (suits_across(sweep, domain->main)) {
        sweep->program = across;
        plan_across(sweep, domain->n_threads);
    } else {
        plan_along(sweep);
    }
    if (along->folds)
        sweep->n_blocks = count_blocks(&sweep->outer);
    sweep->scratch_bytes =
        plait_work_bytes(sweep->program, sweep->outer.block, sweep->length) + totals_bytes(sweep);
}

/* ---- Walking */

/* A block's first element along some axes. */
typedef struct {
    const plait_axes *axes;
    int64_t at[PLAIT_MAX_RANK];
} cursor;

static cursor cursor_at(const plait_axes *axes, int64_t block) {
    cursor c = {axes};
    for (int32_t axis = axes->rank - 1; axis >= 0 && block > 0; axis--) {
        int64_t step = axis == axes->rank - 1 ? axes->block : 1;
        int64_t count = plait_ceil_div(axes->dims[axis], step);
        c.at[axis] = block % count * step;
        block /= count;
    }
    return c;
}

/* After the last block it gives false, and is back at the first. */
static bool advance(cursor *c) {
    int64_t step = c->axes->block;
    for (int32_t axis = c->axes->rank - 1; axis >= 0; axis--, step = 1) {
        c->at[axis] += step;
        if (c->at[axis] < c->axes->dims[axis])
            return true;
        c->at[axis] = 0;
    }
    return false;
}

static int64_t extent(const cursor *c) {
    int32_t last = c->axes->rank - 1;
    return PLAIT_MIN(c->axes->block, c->axes->dims[last] - c->at[last]);
}

static int64_t offset(const cursor *c, int32_t operand) {
    int64_t sum = 0;
    for (int32_t axis = 0; axis < c->axes->rank; axis++)
        sum += c->at[axis] * c->axes->strides[operand][axis];
    return sum;
}

typedef struct {
    plait_work work;
    const plait_origin *origins;
    cursor outer, inner;
    double *totals; /* for each place, a block's rows of them */
} walker;

static void bind_operands(walker *w) {
    const plait_program *program = w->work.program;
    for (int32_t k = 0; k < program->n_operands; k++)
        w->work.bindings[k].area.data =
            w->origins[k].data +
            (offset(&w->outer, k) + offset(&w->inner, k)) * program->places.at[k].bytes;
}

static void bind_kept_rows(walker *w, int64_t column) {
    const plait_program *program = w->work.program;
    for (int32_t p = program->n_operands; p < program->places.count; p++) {
        plait_binding *binding = &w->work.bindings[p];
        if (program->places.at[p].kind == PLAIT_PLACE_KEPT)
            binding->area.data = binding->buffer + column * binding->area.column_step;
    }
}

/* ---- Folds over more columns than a block has */

static float total_of_nothing(int32_t fold) {
    return fold == PLAIT_LOOP_FOLD_MIN   ? INFINITY
           : fold == PLAIT_LOOP_FOLD_MAX ? -INFINITY
                                         : (float)(fold == PLAIT_LOOP_FOLD_MUL);
}

static void join_parts(int32_t fold, double *totals, const float *parts, int64_t rows) {
    double sign = fold == PLAIT_LOOP_FOLD_MIN ? -1 : 1;
    for (int64_t i = 0; i < rows; i++)
        if (fold == PLAIT_LOOP_FOLD_ADD)
            totals[i] += parts[i];
        else if (fold == PLAIT_LOOP_FOLD_MUL)
            totals[i] *= parts[i];
        else if (!isnan(totals[i]) && !(sign * totals[i] > sign * parts[i]))
            totals[i] = parts[i];
}

typedef enum { START_PARTS, START_TOTALS, JOIN_PARTS, FINISH_TOTALS } fold_step;

static void step_folds(walker *w, const plait_stage *stage, fold_step step) {
    int64_t rows = extent(&w->outer);
    for (int32_t k = 0; k < stage->slots.count; k++) {
        const plait_slot *slot = &stage->slots.at[k];
        if (!slot->fold)
            continue;
        float *parts = (float *)w->work.bindings[slot->place].buffer;
        double *totals = w->totals + slot->place * w->outer.axes->block;
        float nothing = total_of_nothing(slot->fold);
        if (step == JOIN_PARTS)
            join_parts(slot->fold, totals, parts, rows);
        for (int64_t i = 0; step == START_TOTALS && i < rows; i++)
            totals[i] = nothing;
        for (int64_t i = 0; step == START_PARTS && i < rows; i++)
            parts[i] = nothing;
        for (int64_t i = 0; step == FINISH_TOTALS && i < rows; i++)
            parts[i] = (float)totals[i];
    }
}

static plait_status spend_on_block(const walker *w, meter *m) {
    return spend(m, w->outer.axes->block * w->inner.axes->block);
}

static void run_stage(walker *w, int32_t s) {
    const plait_stage *stage = &w->work.program->stages[s];
    if (w->work.program->across)
        step_folds(w, stage, START_PARTS);
    plait_run_stage(&w->work, s, extent(&w->outer), extent(&w->inner));
}

/* Across, a part is a running total that goes on through several blocks. */
static plait_status run_stage_in_parts(walker *w, int32_t s, meter *m) {
    const plait_stage *stage = &w->work.program->stages[s];
    int64_t most_blocks = w->work.program->across ? MOST_ADDED_IN_TURN / w->inner.axes->block : 1;
    step_folds(w, stage, START_TOTALS);
    int64_t column = 0;
    for (bool goes_on = true; goes_on;) {
        if (w->work.program->across)
            step_folds(w, stage, START_PARTS);
        for (int64_t block = 0; goes_on && block < most_blocks; block++) {
            bind_operands(w);
            bind_kept_rows(w, column);
            plait_run_stage(&w->work, s, extent(&w->outer), extent(&w->inner));
            PLAIT_TRY(spend_on_block(w, m));
            column += extent(&w->inner);
            goes_on = advance(&w->inner);
        }
        step_folds(w, stage, JOIN_PARTS);
    }
    step_folds(w, stage, FINISH_TOTALS);
    return PLAIT_OK;
}

plait_status plait_sweep_run(meter *m, const plait_sweep *sweep, plait_stage_code *const *code,
                             const plait_origin *origins, int64_t first, int64_t end,
                             void *scratch) {
    const plait_program *program = sweep->program;
    int64_t parts = count_blocks(&sweep->inner);
    walker w = {.origins = origins,
                .outer = cursor_at(&sweep->outer, program->folds ? first : first / parts),
                .inner = cursor_at(&sweep->inner, program->folds ? 0 : first % parts),
                .totals = (double *)((char *)scratch + sweep->scratch_bytes - totals_bytes(sweep))};
    plait_work_start(&w.work, program, sweep->outer.block, sweep->length, scratch);
    w.work.code = code;
    for (int32_t k = 0; k < program->n_operands; k++) {
        int64_t bytes = program->places.at[k].bytes;
        w.work.bindings[k].request = origins[k].request;
        w.work.bindings[k].area = (plait_area){NULL, last_stride(&sweep->outer, k) * bytes,
                                               last_stride(&sweep->inner, k) * bytes};
    }

    for (int64_t block = first; block < end; block++) {
        bind_operands(&w);
        for (int32_t s = 0; s < program->n_stages; s++)
            if (program->folds && parts > 1 && !program->stages[s].of_row_values)
                PLAIT_TRY(run_stage_in_parts(&w, s, m));
            else
                run_stage(&w, s);
        if (program->folds || !advance(&w.inner))
            advance(&w.outer);
        PLAIT_TRY(spend_on_block(&w, m));
    }
    return PLAIT_OK;
}
