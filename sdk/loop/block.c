#include "sdk/loop/block.h"
#include "sdk/simd/isa.h"

enum {
    SHORT_ROW = 32,         /* shorter ones are worth copying together, to make one long row */
    TRANSPOSED_COLUMNS = 64 /* these leave room for as many rows as fill a cache line */
};

/* ---- Scratch */

static char *carve(char *scratch, size_t *used, size_t bytes) {
    char *memory = scratch ? scratch + *used : NULL;
    *used += plait_round_up((int64_t)bytes, PLAIT_CACHE_LINE);
    return memory;
}

static int64_t buffer_elements(const plait_program *program, const plait_place *place, int64_t rows,
                               int64_t length) {
    if (place->kind == PLAIT_PLACE_CONSTANT || place->kind == PLAIT_PLACE_LENGTH)
        return 0;
    if (!program->folds)
        return place->per_row ? 0 : PLAIT_TILE;
    if (place->per_row)
        return rows;
    return place->kind == PLAIT_PLACE_KEPT ? rows * length
                                           : PLAIT_MIN(rows * length, PLAIT_FOLDING_BLOCK);
}

static plait_area own_area(plait_work *work, plait_place *place, char *buffer, int64_t rows,
                           int64_t length) {
    if (place->kind == PLAIT_PLACE_CONSTANT)
        return (plait_area){(char *)&place->bits};
    if (place->kind == PLAIT_PLACE_LENGTH)
        return (plait_area){(char *)&work->length};
    if (place->per_row)
        return (plait_area){buffer, place->bytes, 0};
    return work->program->across ? (plait_area){buffer, place->bytes, rows * place->bytes}
                                 : (plait_area){buffer, length * place->bytes, place->bytes};
}

/* With NULL for `scratch`, it only counts the bytes. */
static size_t lay_out(plait_work *work, const plait_program *program, int64_t rows, int64_t length,
                      char *scratch) {
    size_t slots = 0;
    size_t temporaries = 0;
    for (int32_t s = 0; s < program->n_stages; s++) {
        const plait_stage *stage = &program->stages[s];
        slots = PLAIT_MAX(slots, (size_t)stage->slots.count + stage->n_temporaries);
        temporaries = PLAIT_MAX(temporaries, (size_t)stage->n_temporaries * stage->temporary_bytes);
    }
    size_t used = 0;
    *work = (plait_work){.program = program, .length = (float)length};
    work->bindings = (void *)carve(scratch, &used, program->places.count * sizeof(plait_binding));
    work->slots = (void *)carve(scratch, &used, slots * sizeof(plait_slot_rows));
    work->temporaries = carve(scratch, &used, temporaries);
    for (int32_t p = 0; p < program->places.count; p++) {
        plait_place *place = &program->places.at[p];
        char *buffer =
            carve(scratch, &used, buffer_elements(program, place, rows, length) * place->bytes);
        if (scratch)
            work->bindings[p] = (plait_binding){.area = own_area(work, place, buffer, rows, length),
                                                .buffer = buffer};
    }
    return used;
}

size_t plait_work_bytes(const plait_program *program, int64_t rows, int64_t length) {
    plait_work work;
    return lay_out(&work, program, rows, length, NULL);
}

void plait_work_start(plait_work *work, const plait_program *program, int64_t rows, int64_t length,
                      void *scratch) {
    lay_out(work, program, rows, length, scratch);
}

/* ---- Blocks */

void plait_choose_block(bool has_transposed_operand, int64_t *rows, int64_t *columns) {
    int64_t most_columns = has_transposed_operand && *rows > 1 ? TRANSPOSED_COLUMNS : PLAIT_TILE;
    *columns = PLAIT_MIN(*columns, most_columns);
    *rows = PLAIT_MIN(*rows, PLAIT_TILE / PLAIT_MAX(*columns, 1));
}

/* Whether to treat the block as one long row. That is free where each operand's rows follow each
 * other, or are all the same and so stay in their buffer from block to block. */
static bool is_better_flat(const plait_work *work, const plait_stage *stage, int64_t columns) {
    if (work->program->folds || columns < SHORT_ROW)
        return !work->program->folds;
    for (int32_t k = 0; k < stage->slots.count; k++) {
        int32_t p = stage->slots.at[k].place;
        const plait_area *area = &work->bindings[p].area;
        int32_t bytes = work->program->places.at[p].bytes;
        if (area->column_step == bytes && area->row_step != 0 && area->row_step != columns * bytes)
            return false;
    }
    return true;
}

typedef struct {
    int64_t rows, columns;
    bool flat, transposed;
} shape;

static plait_area area_of(const plait_binding *binding, const shape *block) {
    const plait_area *area = &binding->area;
    return block->transposed ? (plait_area){area->data, area->column_step, area->row_step} : *area;
}

static bool is_direct(const plait_binding *binding, const shape *block, int32_t bytes) {
    plait_area area = area_of(binding, block);
    bool is_dense = area.column_step == bytes || block->columns <= 1;
    return is_dense && binding->request == PLAIT_WRITE &&
           (!block->flat || area.row_step == block->columns * bytes);
}

static plait_area buffer_of(const plait_binding *binding, const shape *block, int32_t bytes) {
    return (plait_area){binding->buffer, block->columns * bytes, bytes};
}

static plait_slot_rows fill_buffer(plait_binding *binding, const shape *block, int32_t bytes) {
    plait_area from = area_of(binding, block);
    plait_area to = buffer_of(binding, block, bytes);
    int64_t rows = from.row_step == 0 && !block->flat ? 1 : block->rows;
    if (binding->buffered != from.data || binding->buffered_rows < rows ||
        binding->buffered_columns != block->columns) {
        plait_move(to, from, rows, block->columns, bytes);
        binding->buffered = from.data;
        binding->buffered_rows = rows;
        binding->buffered_columns = block->columns;
    }
    return (plait_slot_rows){to.data, rows > 1 ? to.row_step : 0};
}

static void add_to(plait_area to, plait_area from, const shape *block, const plait_place *place) {
    plait_routine *add =
        plait_find_routine(PLAIT_PRIM_ADD, place->dtype, place->dtype, PLAIT_NO_SINGLE);
    int64_t run = to.column_step == place->bytes ? block->columns : 1;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t column = 0; column < block->columns; column += run) {
            char *sum = to.data + row * to.row_step + column * to.column_step;
            add(run, sum, sum, from.data + row * from.row_step + column * place->bytes, NULL);
        }
}

static void empty_buffer(const plait_binding *binding, const shape *block,
                         const plait_place *place) {
    plait_area to = area_of(binding, block);
    plait_area from = buffer_of(binding, block, place->bytes);
    if (binding->request == PLAIT_WRITE)
        plait_move(to, from, block->rows, block->columns, place->bytes);
    else if (binding->request == PLAIT_ADD)
        add_to(to, from, block, place);
}

static void make_calls(const plait_stage *stage, int64_t rows, int64_t columns, plait_slot_rows *at,
                       char *temporaries) {
    for (int32_t t = 0; t < stage->n_temporaries; t++)
        at[stage->slots.count + t].data = temporaries + t * stage->temporary_bytes;
    for (; rows > 0; rows--) {
        for (int32_t i = 0; i < stage->calls.count; i++) {
            const plait_tile_call *call = &stage->calls.at[i];
            call->routine(columns, at[call->out].data, at[call->in[0]].data,
                          call->in[1] < 0 ? NULL : at[call->in[1]].data,
                          call->in[2] < 0 ? NULL : at[call->in[2]].data);
        }
        for (int32_t k = 0; rows > 1 && k < stage->slots.count; k++)
            at[k].data += at[k].step;
    }
}

/* Gives whether any result goes to its buffer. */
static bool bind_slots(plait_work *work, const plait_stage *stage, const shape *block) {
    bool buffers_results = false;
    for (int32_t k = 0; k < stage->slots.count; k++) {
        const plait_slot *slot = &stage->slots.at[k];
        plait_binding *binding = &work->bindings[slot->place];
        int32_t bytes = work->program->places.at[slot->place].bytes;
        if (slot->single || is_direct(binding, block, bytes)) {
            work->slots[k] =
                (plait_slot_rows){binding->area.data, area_of(binding, block).row_step};
        } else if (slot->written) {
            work->slots[k] = (plait_slot_rows){binding->buffer, block->columns * bytes};
            buffers_results = true;
        } else {
            work->slots[k] = fill_buffer(binding, block, bytes);
        }
    }
    return buffers_results;
}

void plait_run_stage(plait_work *work, int32_t s, int64_t rows, int64_t columns) {
    const plait_stage *stage = &work->program->stages[s];
    shape block = {stage->of_row_values ? 1 : columns, rows, .transposed = true};
    if (!stage->of_row_values && !work->program->across)
        block = (shape){rows, columns, rows > 1 && is_better_flat(work, stage, columns)};
    bool buffers_results = bind_slots(work, stage, &block);

    rows = block.flat ? 1 : block.rows;
    columns = block.flat ? block.rows * block.columns : block.columns;
    if (work->code)
        work->code[s](rows, columns, work->slots, work->temporaries, stage->calls.at);
    else
        make_calls(stage, rows, columns, work->slots, work->temporaries);

    for (int32_t k = 0; buffers_results && k < stage->slots.count; k++) {
        const plait_slot *slot = &stage->slots.at[k];
        const plait_place *place = &work->program->places.at[slot->place];
        const plait_binding *binding = &work->bindings[slot->place];
        if (slot->written && !slot->single && !is_direct(binding, &block, place->bytes))
            empty_buffer(binding, &block, place);
    }
}
