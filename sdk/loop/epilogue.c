#include "sdk/loop/epilogue.h"

#include <math.h>

#include "sdk/base/graph.h"
#include "sdk/loop/block.h"

bool plait_epilogue_takes(const plait_node *node, const plait_value *value) {
    return host->node_op(node)->expr &&
           plait_same_shape(plait_output_type(node, 0), host->value_type(value)) &&
           plait_is_pointwise(node);
}

plait_status plait_epilogue_compile(plait_arena *arena, plait_node *const *nodes, int32_t n_nodes,
                                    plait_value *const *results, int32_t n_results,
                                    plait_epilogue *epilogue) {
    plait_lowering lowering = {nodes, n_nodes, results, n_results, .ignores_reshapes = true};
    plait_loop loop;
    PLAIT_TRY(plait_loop_lower(arena, &lowering, &loop));
    plait_program *program = PLAIT_NEW(arena, plait_program, 1);
    plait_value **operands = PLAIT_NEW(arena, plait_value *, loop.operands.count);
    if (!program || !operands)
        return PLAIT_FAILED;
    PLAIT_TRY(plait_program_build(arena, &loop, false, program));
    for (int32_t k = 0; k < loop.operands.count; k++)
        operands[k] = loop.operands.at[k].value;
    *epilogue = (plait_epilogue){.operands = operands,
                                 .n_read = loop.n_read,
                                 .n_operands = loop.operands.count,
                                 .scratch_bytes = plait_work_bytes(program, 0, 0),
                                 .loop = loop,
                                 .program = program};
    return PLAIT_OK;
}

/* ---- The simple form, peeled off from the outside in */

static const plait_instr *argument(const plait_loop *loop, const plait_instr *instr, int32_t k) {
    return &loop->instrs.at[instr->args[k]];
}

static const plait_instr *peel_bound(const plait_loop *loop, const plait_instr *instr, int32_t prim,
                                     float *bound) {
    if (instr->prim != prim || argument(loop, instr, 1)->prim != PLAIT_PRIM_CONST)
        return instr;
    *bound = (float)plait_load_double(PLAIT_F32, &argument(loop, instr, 1)->bits, 0);
    return argument(loop, instr, 0);
}

static bool reads(const plait_loop *loop, const plait_instr *instr, const plait_value *value) {
    return instr->prim == PLAIT_PRIM_INPUT && loop->operands.at[instr->bits].value == value;
}

static bool peel_addends(const plait_loop *loop, const plait_instr *instr,
                         const plait_value *product, int32_t room, plait_simple_epilogue *simple) {
    if (reads(loop, instr, product))
        return true;
    for (int32_t k = 0; k < 2 && room > 0 && instr->prim == PLAIT_PRIM_ADD; k++) {
        const plait_instr *addend = argument(loop, instr, k);
        if (addend->prim == PLAIT_PRIM_INPUT && !reads(loop, addend, product) &&
            peel_addends(loop, argument(loop, instr, 1 - k), product, room - 1, simple)) {
            simple->addends[simple->n_addends++] = (int32_t)addend->bits;
            return true;
        }
    }
    return false;
}

bool plait_epilogue_is_simple(const plait_epilogue *epilogue, const plait_value *product,
                              plait_simple_epilogue *simple) {
    const plait_loop *loop = &epilogue->loop;
    *simple = (plait_simple_epilogue){.low = -INFINITY, .high = INFINITY};
    if (epilogue->n_operands != epilogue->n_read + 1)
        return false;
    const plait_instr *result = argument(loop, &loop->instrs.at[loop->instrs.count - 1], 0);
    if (result->dtype != PLAIT_F32)
        return false;
    const plait_instr *sum = peel_bound(loop, result, PLAIT_PRIM_MIN, &simple->high);
    sum = peel_bound(loop, sum, PLAIT_PRIM_MAX, &simple->low);
    simple->clamps = sum != result;
    return !isnan(simple->low) && !isnan(simple->high) &&
           peel_addends(loop, sum, product, PLAIT_COUNT(simple->addends), simple);
}

/* ---- Applying */

static void bind_tiles(plait_work *work, const plait_tile *tiles, int64_t row, int64_t column) {
    for (int32_t k = 0; k < work->program->n_operands; k++) {
        const plait_tile *tile = &tiles[k];
        int64_t bytes = work->program->places.at[k].bytes;
        int64_t first = row * tile->row_stride + column * tile->column_stride;
        work->bindings[k].area =
            work->program->places.at[k].per_row
                ? (plait_area){tile->data}
                : (plait_area){(char *)tile->data + first * bytes, tile->row_stride * bytes,
                               tile->column_stride * bytes};
    }
}

void plait_epilogue_apply(const plait_epilogue *epilogue, int64_t rows, int64_t columns,
                          const plait_tile *tiles, void *scratch) {
    plait_work work;
    plait_work_start(&work, epilogue->program, 0, 0, scratch);
    bool has_transposed = false;
    for (int32_t k = 0; k < epilogue->n_operands; k++) {
        has_transposed |= plait_is_transposed(tiles[k].row_stride, tiles[k].column_stride);
        work.bindings[k].request = tiles[k].request;
    }
    int64_t block_rows = rows;
    int64_t block_columns = columns;
    plait_choose_block(has_transposed, &block_rows, &block_columns);
    for (int64_t row = 0; row < rows; row += block_rows)
        for (int64_t column = 0; column < columns; column += block_columns) {
            bind_tiles(&work, tiles, row, column);
            plait_run_stage(&work, 0, PLAIT_MIN(block_rows, rows - row),
                            PLAIT_MIN(block_columns, columns - column));
        }
}
