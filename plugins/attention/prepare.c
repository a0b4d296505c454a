/* Works out where each head's matrices lie, and cuts the heads into blocks and tasks. */
#include "plugins/attention/kernel.h"
#include "sdk/matmul/matmul.h"

enum {
    BLOCK_SCORES = 48 << 10,
    BLOCK_ROWS = 48,
    LEAST_BLOCK_ROWS = 4 * PLAIT_TILE_ROWS,
    BLOCKS_PER_THREAD = 4,
    LEAST_TASK_WORK = 1 << 18
};

static plait_tensor shape_of(const plait_prepare *call, const plait_value *value) {
    const plait_type *type = call->body_type(call, value);
    return plait_tensor_make(PLAIT_F32, type->rank, type->dims, NULL);
}

/* For each matrix of `frame`, the number of the one of `shape` that is broadcast to it. */
static batch numbers_of(plait_tensor shape, const plait_tensor *frame) {
    shape.dims[shape.rank - 1] = shape.dims[shape.rank - 2] = 1;
    plait_set_order(&shape, PLAIT_ROW_MAJOR);
    return matrices_of(&shape, frame).offsets;
}

static factor factor_of(const plait_prepare *call, const source *s, int32_t port,
                        const plait_tensor *frame) {
    matrices stored = matrices_of(call->inputs[port], call->inputs[port]);
    if (s->transposed)
        stored = (matrices){stored.offsets, stored.column_stride, stored.row_stride};
    return (factor){numbers_of(shape_of(call, s->operand), frame), stored};
}

/* A mask is read once for each head, so one that lies across the rows is worth a copy. */
static plait_status place_operands(plait_prepare *call, const stage *s, matrices *operands) {
    for (int32_t i = 0; i < s->epilogue.n_read; i++) {
        if (s->ports[i] == NONE)
            continue;
        plait_tensor frame = shape_of(call, s->frames[i]);
        operands[i] = matrices_of(call->inputs[s->ports[i]], &frame);
        if (operands[i].column_stride != 0 && operands[i].column_stride != 1) {
            call->refused_input = s->ports[i];
            return PLAIT_DECLINED;
        }
    }
    return PLAIT_OK;
}

static plait_status place_tensors(schedule *s, const kernel *k, plait_prepare *call) {
    const match *m = &k->match;
    plait_tensor mixed = shape_of(call, m->mixed);
    plait_tensor scores = shape_of(call, m->scores.reshapes ? m->product : m->scores.end);
    plait_tensor queries = shape_of(call, m->queries.operand);
    s->n_heads = plait_tensor_span(&mixed, 0, mixed.rank - 2);
    s->n_queries = mixed.dims[mixed.rank - 2];
    s->value_size = mixed.dims[mixed.rank - 1];
    s->n_keys = scores.dims[scores.rank - 1];
    s->key_size = s->n_keys > 0 ? queries.dims[queries.rank - 1] : 0; /* so none is read */

    s->score_numbers = numbers_of(shape_of(call, m->weights.end), &mixed);
    s->queries = factor_of(call, &m->queries, k->ports[QUERIES], &scores);
    s->keys = factor_of(call, &m->keys, k->ports[KEYS], &scores);
    s->values = factor_of(call, &m->values, k->ports[VALUES], &mixed);

    plait_tensor *out = call->outputs[0];
    if (out->strides[out->rank - 1] != 1)
        plait_set_order(out, PLAIT_ROW_MAJOR);
    s->out = matrices_of(out, out);

    PLAIT_TRY(place_operands(call, &k->scores, s->score_operands));
    return place_operands(call, &k->weights, s->weight_operands);
}

static void cut_tasks(schedule *s, int32_t threads) {
    int64_t rows = PLAIT_MAX(LEAST_BLOCK_ROWS, BLOCK_SCORES / (s->n_keys + 1));
    int64_t blocks_wanted = threads == 1 ? 1 : threads * BLOCKS_PER_THREAD;
    rows = PLAIT_MIN(rows, plait_ceil_div(s->n_queries, plait_ceil_div(blocks_wanted, s->n_heads)));
    rows = PLAIT_MIN(BLOCK_ROWS, PLAIT_MAX(rows, LEAST_BLOCK_ROWS));
    s->block_rows = plait_even_part(s->n_queries, rows, PLAIT_TILE_ROWS);
    s->head_blocks = plait_ceil_div(s->n_queries, s->block_rows);
    int64_t work = s->block_rows * (s->n_keys + 1) * (s->key_size + s->value_size);
    s->task_blocks = plait_ceil_div(LEAST_TASK_WORK, work);
}

static size_t lay_out_scratch(schedule *s, const kernel *k) {
    s->score_stride = score_stride(s->n_keys);
    size_t bytes = PLAIT_MAX(k->scores.epilogue.scratch_bytes, k->weights.epilogue.scratch_bytes);
    s->queries_offset = reserve(&bytes, s->block_rows * s->key_size);
    s->keys_offset = reserve(&bytes, plait_packed_floats(s->key_size, s->n_keys));
    s->values_offset = reserve(&bytes, plait_packed_floats(s->n_keys, s->value_size));
    s->scores_offset = reserve(&bytes, s->block_rows * s->score_stride);
    return bytes;
}

plait_status attention_prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    schedule *s = call->prepared;
    PLAIT_TRY(place_tensors(s, k, call));
    s->packs = s->n_queries > PLAIT_TILE_ROWS;
    s->adds_masks = k->only_adds_masks;
    for (int32_t i = 0; s->adds_masks && i < k->masks.n_addends; i++)
        s->adds_masks = s->score_operands[k->masks.addends[i]].column_stride == 1;
    cut_tasks(s, call->threads);
    call->worker_bytes = lay_out_scratch(s, k);
    call->scratch_bytes = call->threads * sizeof(packed_head);
    return PLAIT_OK;
}
