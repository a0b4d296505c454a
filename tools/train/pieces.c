#include "tools/train/pieces.h"

#include <inttypes.h>

#include "tools/train/rows.h"

static plait_status check_tensor(const plait_cutting *cut, const plait_tensor *tensor) {
    if (!tensor || tensor->size < sizeof *tensor)
        return PLAIT_FAIL("it is missing, or its `size` is not set");
    PLAIT_TRY(plait_check_sizes(tensor->dtype, tensor->rank, tensor->dims));
    if (tensor->device > PLAIT_CPU || (!tensor->data && plait_tensor_count(tensor) > 0))
        return PLAIT_FAIL("it has no data on the CPU");
    return PLAIT_OK;
}

static plait_text name_of(const plait_cutting *cut, int32_t index) {
    plait_text name = {""};
    if (index < cut->n_inputs)
        plait_text_add(&name, "input '%s'", plait_model_input_name(cut->trainer->model, index));
    else
        plait_text_add(&name, "the target");
    return name;
}

/* Rows must agree if the batch is to be cut. Otherwise that is for the model to say. */
static plait_status count_pieces(plait_cutting *cut) {
    const plait_trainer *trainer = cut->trainer;
    int32_t first = 0;
    while (first < cut->n_tensors && cut->tensors[first]->rank == 0)
        first++;
    cut->rows = first < cut->n_tensors ? cut->tensors[first]->dims[0] : 1;
    if (cut->rows == 0)
        return PLAIT_FAIL("the batch has no rows");
    cut->piece_rows =
        trainer->fixed_rows ? trainer->fixed_rows : plait_ceil_div(cut->rows, trainer->n_ranks);
    cut->rounds = plait_ceil_div(cut->rows, cut->piece_rows * trainer->n_ranks);
    for (int32_t i = first; cut->piece_rows != cut->rows && i < cut->n_tensors; i++)
        if (cut->tensors[i]->rank > 0 ? cut->tensors[i]->dims[0] != cut->rows : i == cut->n_inputs)
            return PLAIT_FAIL("%s is %s, but %s has %" PRId64 " rows", name_of(cut, i).text,
                              plait_tensor_text(cut->tensors[i]).text, name_of(cut, first).text,
                              cut->rows);
    return PLAIT_OK;
}

plait_status plait_start_cutting(plait_cutting *cut, plait_trainer *trainer,
                                 const plait_batch *batch) {
    if (batch->size < offsetof(plait_batch, cancelled))
        return PLAIT_FAIL("the batch's `size` is not set");
    bool has_target = trainer->loss.kind != PLAIT_OUTPUT_IS_LOSS;
    if (batch->target && !has_target)
        return PLAIT_FAIL("the model's output is the loss, so it takes no target");
    cut->trainer = trainer;
    plait_copy_sized(&cut->batch, sizeof cut->batch, batch);
    if (trainer->n_ranks > 1) /* the others would wait for a rank that gave up */
        cut->batch.cancelled = NULL;
    cut->n_inputs = plait_model_input_count(trainer->model);
    cut->n_tensors = cut->n_inputs + has_target;
    if (!(cut->tensors = PLAIT_NEW(&cut->arena, const plait_tensor *, cut->n_tensors)))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < cut->n_tensors; i++) {
        cut->tensors[i] = i == cut->n_inputs ? batch->target
                          : batch->inputs    ? batch->inputs[i]
                                             : NULL;
        if (check_tensor(cut, cut->tensors[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s", name_of(cut, i).text);
    }
    return count_pieces(cut);
}

static plait_status fill_up(plait_cutting *cut, const plait_tensor *whole, int64_t first,
                            int64_t count, plait_tensor *part) {
    int64_t *rows = PLAIT_NEW(&cut->arena, int64_t, cut->piece_rows);
    if (!rows || plait_allocate_rows(&cut->arena, whole, cut->piece_rows, part) != PLAIT_OK)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < cut->piece_rows; i++)
        rows[i] = first + i % count;
    plait_gather_rows(part, whole, rows);
    return PLAIT_OK;
}

plait_status plait_cut_piece(plait_cutting *cut, int64_t index, plait_piece *p) {
    int64_t first = PLAIT_MIN(index * cut->piece_rows, cut->rows);
    p->rows = PLAIT_MIN(cut->piece_rows, cut->rows - first);
    p->inputs = PLAIT_NEW(&cut->arena, const plait_tensor *, cut->n_inputs + PLAIT_FEED_COUNT);
    plait_tensor *parts = PLAIT_NEW(&cut->arena, plait_tensor, cut->n_tensors);
    if (!p->inputs || !parts)
        return PLAIT_FAILED;
    /* A rank that has no rows still takes part in the sums. */
    int64_t count = p->rows ? p->rows : 1;
    first = p->rows ? first : 0;
    for (int32_t i = 0; i < cut->n_tensors; i++) {
        if (cut->piece_rows == cut->rows)
            parts[i] = *cut->tensors[i];
        else if (count < cut->trainer->fixed_rows)
            PLAIT_TRY(fill_up(cut, cut->tensors[i], first, count, &parts[i]));
        else
            parts[i] = plait_view_rows(cut->tensors[i], first, count);
        p->inputs[i] = &parts[i];
    }
    p->target = p->inputs[cut->n_inputs];
    return PLAIT_OK;
}
