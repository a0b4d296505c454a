/* What a trainer writes: the trained model, and checkpoints.
 *
 * A checkpoint is a .npz archive, whose checksums show any damage. Its arrays are, in this order:
 * `format`, `setup`, `steps`, `bookmark`, the model's parameters, and the optimiser's state. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tools/save.h"
#include "tools/train/trainer.h"

#define FORMAT_NAME "plait.checkpoint.format"
enum { FORMAT = 1 };
enum { AT_FORMAT, AT_SETUP, AT_STEPS, AT_BOOKMARK, AT_PARAMETERS };

/* ---- The numbers that change in training */

static int32_t buffer_count(const plait_trainer *trainer) {
    return trainer->parameters.count + plait_model_output_count(trainer->state);
}

/* The shape of a parameter of the model or, after those, of the optimiser. Returns its owner. */
static plait_model *buffer_at(const plait_trainer *trainer, int32_t index,
                              plait_named_tensor *shape) {
    if (index < trainer->parameters.count) {
        *shape = trainer->parameters.at[index];
        return trainer->model;
    }
    index -= trainer->parameters.count;
    const plait_type *type = plait_model_output_type(trainer->state, index);
    *shape = (plait_named_tensor){plait_model_output_name(trainer->state, index),
                                  plait_tensor_make(type->dtype, type->rank, type->dims, NULL)};
    return trainer->state;
}

static bool is_finite(const plait_tensor *tensor) {
    int64_t count = plait_tensor_count(tensor);
    int finite = 1;
    if (tensor->dtype == PLAIT_F32)
        for (int64_t i = 0; i < count; i++)
            finite &= fabsf(((const float *)tensor->data)[i]) < INFINITY;
    else
        for (int64_t i = 0; i < count; i++)
            finite &= fabs(plait_load_double(tensor->dtype, tensor->data, i)) < INFINITY;
    return finite;
}

/* Appends copies of the first `count`. */
static plait_status read_buffers(const plait_trainer *trainer, int32_t count, plait_arena *arena,
                                 plait_named_tensors *copies) {
    for (int32_t i = 0; i < count; i++) {
        plait_named_tensor copy;
        plait_model *owner = buffer_at(trainer, i, &copy);
        if (!(copy.tensor.data = plait_allocate_data(arena, plait_tensor_bytes(&copy.tensor))))
            return PLAIT_FAILED;
        PLAIT_TRY(plait_model_read(owner, copy.name, &copy.tensor));
        if (!is_finite(&copy.tensor))
            return PLAIT_FAIL("'%s' holds a NaN or an infinity, so it is not saved", copy.name);
        PLAIT_TRY(PLAIT_PUSH(arena, *copies, copy));
    }
    return PLAIT_OK;
}

plait_status plait_trainer_save(plait_trainer *trainer, const char *path) {
    PLAIT_SCOPED_ARENA(arena);
    plait_named_tensors weights = {0};
    PLAIT_TRY(read_buffers(trainer, trainer->parameters.count, &arena, &weights));
    return plait_save_weights(trainer->model, &weights, path);
}

/* ---- The setup, which a checkpoint and the run that resumes from it must agree on */

typedef struct {
    char text[1024];
} setup;

static plait_status add_to_hash(void *hash, const plait_source *file) {
    *(uint64_t *)hash = plait_hash(file->bytes, file->length, *(uint64_t *)hash);
    return PLAIT_OK;
}

/* External data counts, since the weights that are not trained stay there. */
static plait_status hash_model_once(plait_trainer *trainer) {
    if (trainer->model_hash)
        return PLAIT_OK;
    const plait_source *source = plait_model_source(trainer->model);
    uint64_t hash = 0;
    if (!source)
        return PLAIT_FAILED;
    PLAIT_TRY(source->path ? plait_model_list_files(trainer->model, add_to_hash, &hash)
                           : add_to_hash(&hash, source));
    trainer->model_hash = hash;
    return PLAIT_OK;
}

static plait_status describe(plait_trainer *trainer, const plait_bookmark *bookmark, setup *out) {
    static const char *const losses[] = {"cross-entropy", "mse", "output"};
    const plait_training *how = &trainer->how;
    PLAIT_TRY(hash_model_once(trainer));
    uint64_t names = 0;
    for (int32_t i = 0; i < trainer->weights.count; i++)
        names = plait_hash(trainer->weights.at[i].name, strlen(trainer->weights.at[i].name), names);
    snprintf(out->text, sizeof out->text,
             "model=%016" PRIx64 " new-head=%" PRId64 " trained-weights=%016" PRIx64
             " output=%d loss=%s optimizer=%s momentum=%.15g weight-decay=%.15g betas=%.15g,%.15g "
             "epsilon=%.15g lazy-embeddings=%d seed=%" PRIu64 " %s",
             trainer->model_hash, how->new_head, names, trainer->output, losses[how->loss],
             how->optimizer == PLAIT_ADAMW ? "adamw" : "sgd", how->momentum, how->weight_decay,
             how->beta1, how->beta2, how->epsilon, how->lazy_embeddings, how->seed,
             bookmark->setup);
    return PLAIT_OK;
}

static plait_status check_setup(const plait_tensor *stored, const char *ours) {
    setup theirs = {""};
    memcpy(theirs.text, stored->data,
           PLAIT_MIN(plait_tensor_bytes(stored), sizeof theirs.text - 1));
    const char *rest = theirs.text;
    for (plait_text word, other; plait_next_word(&ours, &word);) {
        if (!plait_next_word(&rest, &other))
            return PLAIT_FAIL("it does not say where in the data it was made");
        if (strcmp(word.text, other.text) != 0)
            return PLAIT_FAIL("it was made with %s, but this run has %s", other.text, word.text);
    }
    return PLAIT_OK;
}

/* ---- Checkpoints */

plait_status plait_write_checkpoint(plait_trainer *trainer, const char *path,
                                    const plait_bookmark *bookmark) {
    PLAIT_SCOPED_ARENA(arena);
    setup ours;
    PLAIT_TRY(describe(trainer, bookmark, &ours));
    const plait_named_tensor heading[AT_PARAMETERS] = {
        {FORMAT_NAME, plait_tensor_make(PLAIT_I64, 0, NULL, &(int64_t){FORMAT})},
        {"plait.checkpoint.setup",
         plait_tensor_make(PLAIT_U8, 1, &(int64_t){(int64_t)strlen(ours.text)}, ours.text)},
        {"plait.checkpoint.steps", plait_tensor_make(PLAIT_I64, 0, NULL, &trainer->steps)},
        {"plait.checkpoint.bookmark", bookmark->numbers},
    };
    plait_named_tensors arrays = {0};
    for (int32_t i = 0; i < AT_PARAMETERS; i++)
        PLAIT_TRY(PLAIT_PUSH(&arena, arrays, heading[i]));
    PLAIT_TRY(read_buffers(trainer, buffer_count(trainer), &arena, &arrays));
    return plait_write_npz(path, &arrays);
}

/* -1 for an array that is not one. */
static int64_t count_in(const plait_tensor *array) {
    return array->dtype == PLAIT_I64 && array->rank == 0 ? *(const int64_t *)array->data : -1;
}

static plait_status check_arrays(plait_trainer *trainer, const plait_named_tensors *arrays,
                                 const plait_bookmark *bookmark) {
    if (!arrays->count || strcmp(arrays->at[AT_FORMAT].name, FORMAT_NAME) != 0)
        return PLAIT_FAIL("this is not a checkpoint");
    if (count_in(&arrays->at[AT_FORMAT].tensor) != FORMAT)
        return PLAIT_FAIL("its format is number %" PRId64 ", and this Plait reads number %d",
                          count_in(&arrays->at[AT_FORMAT].tensor), FORMAT);
    if (arrays->count < AT_PARAMETERS)
        return PLAIT_FAIL("it is damaged");
    setup ours;
    PLAIT_TRY(describe(trainer, bookmark, &ours));
    PLAIT_TRY(check_setup(&arrays->at[AT_SETUP].tensor, ours.text));
    int64_t steps = count_in(&arrays->at[AT_STEPS].tensor);
    const plait_tensor *numbers = &arrays->at[AT_BOOKMARK].tensor;
    if (steps < 0 || steps > INT64_MAX / 2 || numbers->dtype != PLAIT_F64 || numbers->rank != 1)
        return PLAIT_FAIL("it is damaged");
    for (int32_t i = 0; i < buffer_count(trainer); i++) {
        plait_named_tensor wanted;
        buffer_at(trainer, i, &wanted);
        const plait_named_tensor *stored =
            AT_PARAMETERS + i < arrays->count ? &arrays->at[AT_PARAMETERS + i] : NULL;
        if (!stored || strcmp(stored->name, wanted.name) != 0 ||
            stored->tensor.dtype != wanted.tensor.dtype ||
            !plait_same_dims(&stored->tensor, &wanted.tensor))
            return PLAIT_FAIL("it lacks '%s', as %s", wanted.name,
                              plait_tensor_text(&wanted.tensor).text);
    }
    return PLAIT_OK;
}

plait_status plait_read_checkpoint(plait_trainer *trainer, const char *path, plait_arena *arena,
                                   plait_bookmark *bookmark) {
    plait_named_tensors arrays = {0};
    PLAIT_TRY(plait_read_npz(arena, path, &arrays));
    if (check_arrays(trainer, &arrays, bookmark) != PLAIT_OK)
        return PLAIT_FAIL_IN("cannot resume from %s", path);
    for (int32_t i = 0; i < buffer_count(trainer); i++) {
        plait_named_tensor shape;
        plait_model *owner = buffer_at(trainer, i, &shape);
        PLAIT_TRY(plait_model_write(owner, shape.name, &arrays.at[AT_PARAMETERS + i].tensor));
    }
    trainer->steps = count_in(&arrays.at[AT_STEPS].tensor);
    trainer->passes = 0;
    bookmark->numbers = arrays.at[AT_BOOKMARK].tensor;
    return PLAIT_OK;
}

plait_status plait_trainer_save_checkpoint(plait_trainer *trainer, const char *path) {
    plait_bookmark none = {"", plait_tensor_make(PLAIT_F64, 1, &(int64_t){0}, &(double){0})};
    return plait_write_checkpoint(trainer, path, &none);
}

plait_status plait_trainer_load_checkpoint(plait_trainer *trainer, const char *path) {
    PLAIT_SCOPED_ARENA(arena);
    return plait_read_checkpoint(trainer, path, &arena, &(plait_bookmark){""});
}
