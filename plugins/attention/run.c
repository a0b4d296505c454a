/* A block is a few queries of one head, against all of its keys.
 *
 * It is first tried the quick way, which leaves out keys that the masks rule out, and divides by
 * the softmax's sums only after the second product. That gives the graph's numbers as long as they
 * are all finite. If any is not, the block is done again, step by step as the graph says. */
#include <string.h>

#include "plugins/attention/kernel.h"
#include "sdk/matmul/matmul.h"
#include "sdk/op/tasks.h"

typedef struct block {
    const plait_run *run;
    const kernel *k;
    const schedule *s;
    const softmax_kernels *softmax;
    char *scratch;
    packed_head *packed;

    int64_t score_number, first_query;
    strip queries, out; /* the queries are a scaled copy */
    plait_matrix keys, values;
    int64_t first_key, end_key; /* those that take part */
} block;

static float *scratch_at(const block *b, size_t offset) {
    return (float *)(b->scratch + offset);
}

/* ---- Finding a block's operands */

static plait_matrix matrix_of(const block *b, const factor *f, int32_t port, int64_t number,
                              int64_t n_rows, int64_t n_columns) {
    int64_t offset = offset_in(&f->stored.offsets, offset_in(&f->numbers, number));
    return (plait_matrix){(const float *)b->run->inputs[port]->data + offset, n_rows, n_columns,
                          f->stored.row_stride, f->stored.column_stride};
}

static plait_tile operand_tile(const block *b, int32_t port, const matrices *m) {
    const plait_tensor *input = b->run->inputs[port];
    int64_t offset = offset_in(&m->offsets, b->score_number) + b->first_query * m->row_stride;
    return (plait_tile){(char *)input->data + offset * (int64_t)plait_dtype_bytes(input->dtype),
                        m->row_stride, m->column_stride};
}

static masks masks_of(const block *b) {
    masks added = {.count = b->s->adds_masks ? b->k->masks.n_addends : 0};
    for (int32_t i = 0; i < added.count; i++) {
        int32_t operand = b->k->masks.addends[i];
        plait_tile tile =
            operand_tile(b, b->k->scores.ports[operand], &b->s->score_operands[operand]);
        added.at[i] = (const float *)tile.data + b->first_key;
        added.strides[i] = tile.row_stride;
    }
    return added;
}

/* The keys' scale goes to the queries too, which are fewer. */
static void copy_queries(block *b) {
    const schedule *s = b->s;
    plait_matrix all =
        matrix_of(b, &s->queries, b->k->ports[QUERIES], b->score_number, s->n_queries, s->key_size);
    const float *from = (const float *)all.data + b->first_query * all.row_stride;
    float scale = b->k->match.queries.scale * b->k->match.keys.scale;
    b->queries = (strip){scratch_at(b, s->queries_offset), b->out.count, s->key_size, s->key_size};
    if (all.column_stride == 1) {
        b->softmax->copy_scaled(b->queries, from, all.row_stride, scale);
        return;
    }
    for (int64_t j = 0; j < s->key_size; j++)
        for (int64_t r = 0; r < b->queries.count; r++)
            b->queries.at[r * s->key_size + j] =
                from[r * all.row_stride + j * all.column_stride] * scale;
}

/* A worker's next block is mostly of the same head, or of one that shares its keys. */
static void pack_head(const block *b) {
    if (b->packed->keys == b->keys.data && b->packed->values == b->values.data)
        return;
    plait_pack(scratch_at(b, b->s->keys_offset), &b->keys);
    plait_pack(scratch_at(b, b->s->values_offset), &b->values);
    *b->packed = (packed_head){.keys = b->keys.data, .values = b->values.data};
}

static void open_block(block *b, int64_t index) {
    const schedule *s = b->s;
    int64_t head = index / s->head_blocks;
    b->score_number = offset_in(&s->score_numbers, head);
    b->first_query = index % s->head_blocks * s->block_rows;
    b->first_key = 0;
    b->end_key = s->n_keys;
    float *out = (float *)b->run->outputs[0]->data + offset_in(&s->out.offsets, head);
    b->out = (strip){out + b->first_query * s->out.row_stride,
                     PLAIT_MIN(s->block_rows, s->n_queries - b->first_query), s->value_size,
                     s->out.row_stride};
    b->keys = matrix_of(b, &s->keys, b->k->ports[KEYS], b->score_number, s->key_size, s->n_keys);
    b->values = matrix_of(b, &s->values, b->k->ports[VALUES], head, s->n_keys, s->value_size);
    copy_queries(b);
    if (s->packs)
        pack_head(b);
}

/* ---- Leaving keys out */

/* No mask hides a NaN or an infinity, whether in a score or in a value. */
static bool numbers_are_modest(const block *b) {
    const schedule *s = b->s;
    packed_head *head = b->packed;
    if (!head->measured) {
        head->largest_key = b->softmax->largest(scratch_at(b, s->keys_offset),
                                                plait_packed_floats(s->key_size, s->n_keys));
        head->largest_value = b->softmax->largest(scratch_at(b, s->values_offset),
                                                  plait_packed_floats(s->n_keys, s->value_size));
        head->measured = true;
    }
    float query = b->softmax->largest(b->queries.at, b->queries.count * s->key_size);
    return query * head->largest_key * (float)s->key_size < MODEST_SCORE &&
           head->largest_value < MODEST_SCORE;
}

static void narrow_keys(block *b) {
    masks added = masks_of(b);
    key_range open = open_keys(&added, b->out.count, b->s->n_keys);
    if (open.end - open.first < b->s->n_keys && numbers_are_modest(b)) {
        b->first_key = open.first;
        b->end_key = open.end;
    }
}

/* ---- The steps */

static void apply_stage(const block *b, const stage *s, const matrices *operands, strip scores) {
    plait_tile own = {scores.at, scores.stride, 1};
    plait_tile tiles[MOST_OPERANDS + 1];
    for (int32_t i = 0; i < s->epilogue.n_read; i++)
        tiles[i] = s->ports[i] == NONE ? own : operand_tile(b, s->ports[i], &operands[i]);
    tiles[s->epilogue.n_read] = own;
    if (scores.length > 0)
        plait_epilogue_apply(&s->epilogue, scores.count, scores.length, tiles, b->scratch);
}

/* `to` = `from` times the block's keys or values, which are packed at `offset` or may be. */
static void multiply(const block *b, strip to, strip from, const plait_matrix *by, size_t offset,
                     int64_t first_row, int64_t first_column) {
    plait_product p = {.rows = to.count,
                       .columns = to.length,
                       .depth = from.length,
                       .a = from.at,
                       .a_stride = from.stride,
                       .c = to.at,
                       .c_stride = to.stride};
    if (!b->s->packs) {
        plait_multiply_unpacked(&p, by, scratch_at(b, offset));
        return;
    }
    p.b = plait_panels_from(plait_packed_panels(scratch_at(b, offset), by->rows), first_column);
    p.b.data += first_row * p.b.row_stride;
    plait_multiply(&p);
}

/* Gives the softmax's input, and the top of each row. */
static strip score(const block *b, float *tops) {
    const schedule *s = b->s;
    strip scores = {scratch_at(b, s->scores_offset), b->out.count, b->end_key - b->first_key,
                    s->score_stride};
    multiply(b, scores, b->queries, &b->keys, s->keys_offset, 0, b->first_key);
    float scale = b->k->match.scale;
    if (!s->adds_masks) {
        if (scale != 1)
            b->softmax->copy_scaled(scores, scores.at, scores.stride, scale);
        apply_stage(b, &b->k->scores, s->score_operands, scores);
        scale = 1;
    }
    masks added = masks_of(b);
    b->softmax->mask(scores, scale, &added, tops);
    return scores;
}

static void mix(const block *b, strip weights) {
    multiply(b, b->out, weights, &b->values, b->s->values_offset, b->first_key, 0);
}

static bool attend_quickly(block b) {
    if (b.k->skips_masked && b.s->packs)
        narrow_keys(&b);
    float tops[MOST_BLOCK_ROWS];
    float factors[MOST_BLOCK_ROWS];
    strip scores = score(&b, tops);
    if (scores.length < b.s->n_keys && !tops_stand_out(tops, scores.count))
        return false;
    b.softmax->exponentiate(scores, tops, factors);
    mix(&b, scores);
    return b.softmax->rescale(b.out, factors);
}

static void attend_as_written(const block *b) {
    float tops[MOST_BLOCK_ROWS];
    strip scores = score(b, tops);
    b->softmax->normalise(scores, tops);
    apply_stage(b, &b->k->weights, b->s->weight_operands, scores);
    mix(b, scores);
}

static void task(void *arg, int64_t index, int32_t worker) {
    const plait_run *run = arg;
    const schedule *s = run->prepared;
    block b = {.run = run,
               .k = run->kernel,
               .s = s,
               .softmax = PLAIT_SIMD_CHOOSE(attention_softmax),
               .scratch = plait_worker_scratch(run, worker),
               .packed = (packed_head *)run->scratch + worker};
    int64_t end = PLAIT_MIN((index + 1) * s->task_blocks, s->n_heads * s->head_blocks);
    for (int64_t i = index * s->task_blocks; i < end; i++) {
        open_block(&b, i);
        if (!b.k->match.keeps_numbers || !attend_quickly(b))
            attend_as_written(&b);
    }
}

plait_status attention_run(const plait_run *run) {
    const schedule *s = run->prepared;
    memset(run->scratch, 0, run->threads * sizeof(packed_head));
    return for_each_task(run, plait_ceil_div(s->n_heads * s->head_blocks, s->task_blocks), task);
}
