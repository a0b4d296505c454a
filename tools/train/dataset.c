#include "tools/train/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/base/deep.h"
#include "sdk/base/suggest.h"
#include "tools/train/rows.h"

/* ---- Reading */

static const char *name_of(const plait_dataset *data, const plait_model *model, int32_t index) {
    return index < data->n_inputs ? plait_model_input_name(model, index) : "target";
}

static plait_status place_array(plait_dataset *data, const plait_model *model,
                                const plait_named_tensor *array) {
    plait_suggestion suggestion = {.typed = array->name};
    bool is_used = false;
    for (int32_t i = 0; i < data->n_arrays; i++) {
        plait_suggestion_offer(&suggestion, name_of(data, model, i));
        if (strcmp(array->name, name_of(data, model, i)) == 0) {
            if (data->arrays[i])
                return PLAIT_FAIL("the array '%s' is given twice", array->name);
            data->arrays[i] = &array->tensor;
            is_used = true;
        }
    }
    return is_used ? PLAIT_OK
                   : PLAIT_FAIL("the array '%s' is neither an input nor the loss's target%s",
                                array->name, plait_suggestion_text(&suggestion).text);
}

static bool has_rows_like(const plait_tensor *array, const plait_type *type) {
    bool fits = (!type->dtype || type->dtype == array->dtype) &&
                (type->rank < 0 || type->rank == array->rank);
    for (int32_t axis = 1; fits && axis < type->rank; axis++)
        fits = !plait_dim_differs(type->dims[axis], array->dims[axis]);
    return fits;
}

static plait_status count_rows(plait_dataset *data, const plait_model *model) {
    const char *counted = NULL;
    for (int32_t i = 0; i < data->n_arrays; i++) {
        const plait_tensor *array = data->arrays[i];
        const char *name = name_of(data, model, i);
        if (!array)
            return PLAIT_FAIL("there is no array '%s'", name);
        if (i < data->n_inputs && !has_rows_like(array, plait_model_input_type(model, i)))
            return PLAIT_FAIL("'%s' is %s, but the model takes batches of %s", name,
                              plait_tensor_text(array).text,
                              plait_type_text(plait_model_input_type(model, i)).text);
        if (array->rank == 0 && i < data->n_inputs)
            continue;
        int64_t rows = array->rank ? array->dims[0] : 0;
        if (counted && rows != data->count)
            return PLAIT_FAIL("'%s' has %" PRId64 " rows, but '%s' has %" PRId64, name, rows,
                              counted, data->count);
        counted = name;
        data->count = rows;
    }
    return data->count ? PLAIT_OK : PLAIT_FAIL("there are no rows");
}

/* So a row is quick to fetch, and the data's hash does not depend on how it was saved. */
static plait_status make_row_major(plait_arena *arena, const plait_tensor **array) {
    if (plait_has_order(*array, PLAIT_ROW_MAJOR))
        return PLAIT_OK;
    plait_tensor *copy = PLAIT_NEW(arena, plait_tensor, 1);
    void *memory = copy ? plait_allocate_data(arena, plait_deep_bytes(*array)) : NULL;
    if (!memory)
        return PLAIT_FAILED;
    *copy = plait_deep_copy(*array, memory);
    *array = copy;
    return PLAIT_OK;
}

static plait_status arrange(plait_dataset *data, plait_arena *arena, const plait_model *model,
                            const plait_named_tensors *arrays) {
    if (!(data->arrays = PLAIT_NEW(arena, const plait_tensor *, data->n_arrays)))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < arrays->count; i++)
        PLAIT_TRY(place_array(data, model, &arrays->at[i]));
    PLAIT_TRY(count_rows(data, model));
    for (int32_t i = 0; i < data->n_arrays; i++)
        PLAIT_TRY(make_row_major(arena, &data->arrays[i]));
    data->rows = PLAIT_NEW(arena, int64_t, data->count);
    data->terms = PLAIT_NEW(arena, int64_t, data->count);
    if (!data->rows || !data->terms)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < data->count; i++) {
        data->rows[i] = i;
        data->terms[i] = 1;
    }
    return PLAIT_OK;
}

plait_status plait_dataset_read(plait_dataset *data, plait_arena *arena, const char *path,
                                const plait_named_tensors *more, const plait_trainer *trainer) {
    *data = (plait_dataset){.path = path, .n_inputs = plait_model_input_count(trainer->model)};
    data->n_arrays = data->n_inputs + (trainer->loss.kind != PLAIT_OUTPUT_IS_LOSS);
    plait_named_tensors arrays = {0};
    PLAIT_TRY(plait_read_npz(arena, path, &arrays));
    for (int32_t i = 0; more && i < more->count; i++)
        PLAIT_TRY(PLAIT_PUSH(arena, arrays, more->at[i]));
    return arrange(data, arena, trainer->model, &arrays) == PLAIT_OK ? PLAIT_OK
                                                                     : PLAIT_FAIL_IN("%s", path);
}

/* ---- Checking */

static plait_status check(plait_dataset *data, plait_trainer *trainer, int64_t batch_rows) {
    PLAIT_SCOPED_ARENA(arena);
    plait_tray tray;
    PLAIT_TRY(plait_tray_make(&tray, &arena, data, batch_rows));
    plait_batch first = plait_tray_fill(&tray, data->rows, PLAIT_MIN(batch_rows, data->count));
    PLAIT_TRY(plait_trainer_see_batch(trainer, &first));
    if (!first.target)
        return PLAIT_OK;
    const plait_loss *loss = &trainer->loss;
    const plait_tensor *target = data->arrays[data->n_inputs];
    int64_t classes = loss->scores.dims[loss->class_axis], total;
    PLAIT_TRY(plait_loss_count(loss, target, classes, &total));
    for (int64_t i = 0; i < data->count; i++) {
        plait_tensor row = plait_view_rows(target, i, 1);
        PLAIT_TRY(plait_loss_count(loss, &row, classes, &data->terms[i]));
    }
    return total ? PLAIT_OK
                 : PLAIT_FAIL("the target has nothing to learn from: all of it is ignored");
}

plait_status plait_dataset_check(plait_dataset *data, plait_trainer *trainer, int64_t batch_rows) {
    return check(data, trainer, batch_rows) == PLAIT_OK ? PLAIT_OK
                                                        : PLAIT_FAIL_IN("%s", data->path);
}

static uint64_t hash_array(const plait_tensor *array, uint64_t hash) {
    if (array->dtype != PLAIT_STRING)
        return plait_hash(array->data, plait_tensor_bytes(array), hash);
    const char *const *strings = array->data;
    for (int64_t i = 0; i < plait_tensor_count(array); i++)
        hash = plait_hash(strings[i], strlen(strings[i]), hash);
    return hash;
}

uint64_t plait_dataset_hash(const plait_dataset *data) {
    uint64_t hash = 0;
    for (int32_t i = 0; i < data->n_arrays; i++)
        hash = hash_array(data->arrays[i], hash);
    return hash;
}

/* ---- Choosing rows */

void plait_shuffle(int64_t *rows, int64_t count, uint64_t seed) {
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t other = (int64_t)(plait_hash(&i, sizeof i, seed) % (uint64_t)(i + 1));
        int64_t row = rows[i];
        rows[i] = rows[other];
        rows[other] = row;
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

plait_status plait_dataset_hold_out(plait_dataset *data, double fraction, uint64_t seed,
                                    plait_dataset *held) {
    int64_t count = llround(fraction * (double)data->count);
    if (count < 1 || count >= data->count)
        return PLAIT_FAIL("%s: holding out %g of %" PRId64 " rows leaves none to %s on", data->path,
                          fraction, data->count, count < 1 ? "validate" : "train");
    plait_shuffle(data->rows, data->count, seed);
    data->count -= count;
    qsort(data->rows, data->count, sizeof *data->rows, ascending);
    *held = *data;
    held->rows += data->count;
    held->count = count;
    return PLAIT_OK;
}

plait_status plait_tray_make(plait_tray *tray, plait_arena *arena, const plait_dataset *data,
                             int64_t most_rows) {
    *tray = (plait_tray){data, PLAIT_NEW(arena, plait_tensor, data->n_arrays),
                         PLAIT_NEW(arena, const plait_tensor *, data->n_inputs + 1)};
    if (!tray->tensors || !tray->pointers)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < data->n_arrays; i++) {
        PLAIT_TRY(plait_allocate_rows(arena, data->arrays[i], PLAIT_MIN(most_rows, data->count),
                                      &tray->tensors[i]));
        tray->pointers[i] = &tray->tensors[i];
    }
    return PLAIT_OK;
}

plait_batch plait_tray_fill(const plait_tray *tray, const int64_t *rows, int64_t count) {
    for (int32_t i = 0; i < tray->data->n_arrays; i++) {
        tray->tensors[i] = plait_view_rows(&tray->tensors[i], 0, count);
        plait_gather_rows(&tray->tensors[i], tray->data->arrays[i], rows);
    }
    return (plait_batch){sizeof(plait_batch), tray->pointers, tray->pointers[tray->data->n_inputs]};
}
