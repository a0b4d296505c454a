#include "tools/feeds.h"

#include <string.h>

#include "sdk/base/suggest.h"
#include "sdk/sparse/csr.h"
#include "tools/tensor_file.h"

plait_status plait_feeds_start(plait_feeds *feeds, plait_arena *arena, plait_model *model) {
    *feeds = (plait_feeds){.arena = arena, .model = model};
    feeds->tensors = PLAIT_NEW(arena, const plait_tensor *, plait_model_input_count(model));
    return feeds->tensors ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status refuse_name(const plait_model *model, const char *name) {
    plait_suggestion suggestion = {.typed = name};
    for (int32_t i = 0; i < plait_model_input_count(model); i++)
        plait_suggestion_offer(&suggestion, plait_model_input_name(model, i));
    return PLAIT_FAIL("the model has no input '%s'%s", name,
                      plait_suggestion_text(&suggestion).text);
}

/* The position of an input that has no value yet. */
static plait_status find_vacant(const plait_feeds *feeds, const char *name, int32_t *index) {
    for (*index = 0; *index < plait_model_input_count(feeds->model); ++*index)
        if (strcmp(name, plait_model_input_name(feeds->model, *index)) == 0)
            return feeds->tensors[*index] ? PLAIT_FAIL("input '%s' is given twice", name)
                                          : PLAIT_OK;
    return refuse_name(feeds->model, name);
}

/* But for float8e5m2, a file does not say which narrow dtype it holds, so that is the input's. */
static void name_narrow_dtype(plait_tensor *tensor, plait_dtype declared) {
    if (!plait_is_narrow(tensor->dtype) || tensor->dtype == PLAIT_F8E5M2 ||
        !plait_is_narrow(declared))
        return;
    tensor->dtype = declared;
    for (int64_t i = 0, count = plait_tensor_count(tensor); i < count; i++)
        ((uint8_t *)tensor->data)[i] &= (1 << plait_dtype_bits(declared)) - 1;
}

static plait_status need_tensor(const plait_feeds *feeds, int32_t index) {
    if (plait_model_input_type(feeds->model, index)->kind == PLAIT_TENSOR)
        return PLAIT_OK;
    return PLAIT_FAIL("input '%s' is not a tensor, so it can be fed only from Python or C",
                      plait_model_input_name(feeds->model, index));
}

static plait_status keep(plait_feeds *feeds, int32_t index, plait_tensor *tensor) {
    PLAIT_TRY(need_tensor(feeds, index));
    name_narrow_dtype(tensor, plait_model_input_type(feeds->model, index)->dtype);
    feeds->tensors[index] = plait_arena_copy(feeds->arena, tensor, 1, sizeof *tensor);
    return feeds->tensors[index] ? PLAIT_OK : PLAIT_FAILED;
}

plait_status plait_feed_npy(plait_feeds *feeds, const char *name, const char *path) {
    int32_t count = plait_model_input_count(feeds->model);
    if (!name && count != 1)
        return PLAIT_FAIL("%s needs a name, since the model has %d inputs", path, count);
    int32_t index;
    plait_tensor tensor;
    PLAIT_TRY(find_vacant(feeds, name ? name : plait_model_input_name(feeds->model, 0), &index));
    PLAIT_TRY(plait_read_npy(feeds->arena, path, &tensor));
    return keep(feeds, index, &tensor);
}

plait_status plait_feed_npz(plait_feeds *feeds, const char *path) {
    plait_named_tensors arrays = {0};
    PLAIT_TRY(plait_read_npz(feeds->arena, path, &arrays));
    for (int32_t i = 0; i < arrays.count; i++) {
        int32_t index;
        if (find_vacant(feeds, arrays.at[i].name, &index) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s", path);
        PLAIT_TRY(keep(feeds, index, &arrays.at[i].tensor));
    }
    return PLAIT_OK;
}

static const plait_tensor *array_named(const plait_named_tensors *arrays, const char *name) {
    for (int32_t i = 0; i < arrays->count; i++)
        if (strcmp(arrays->at[i].name, name) == 0)
            return &arrays->at[i].tensor;
    return NULL;
}

/* A CSC matrix has the same arrays, and would be taken for its transpose. */
static bool is_other_format(const plait_tensor *format) {
    return format && (format->dtype != PLAIT_STRING || format->rank != 0 ||
                      strcmp(*(const char **)format->data, "csr") != 0);
}

plait_status plait_feed_csr(plait_feeds *feeds, const char *name, const char *path) {
    plait_named_tensors arrays = {0};
    PLAIT_TRY(plait_read_npz(feeds->arena, path, &arrays));
    for (int32_t array = 0; array < PLAIT_CSR_ARRAYS; array++) {
        const char *suffix = plait_csr_suffixes[array];
        const plait_tensor *tensor = array_named(&arrays, suffix + 1);
        if (!tensor || is_other_format(array_named(&arrays, "format")))
            return PLAIT_FAIL("%s: as the value of '%s' it must be a CSR matrix, with the arrays "
                              "data, indices, indptr and shape",
                              path, name);
        int32_t index;
        plait_text full = {""};
        plait_text_add(&full, "%s%s", name, suffix);
        if (find_vacant(feeds, full.text, &index) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s is a sparse matrix", path);
        feeds->tensors[index] = tensor;
    }
    return PLAIT_OK;
}

/* Knuth's 64-bit linear congruential generator, of whose bits only the top ones are used. */
static void fill_randomly(const plait_tensor *tensor, uint64_t seed) {
    uint64_t state = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    int64_t count = plait_tensor_count(tensor);
    for (int64_t i = 0; i < count; i++) {
        state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        if (tensor->dtype == PLAIT_STRING)
            ((const char **)tensor->data)[i] = state >> 63 ? "1" : "0";
        else if (plait_is_fractional(tensor->dtype))
            plait_store_double(tensor->dtype, tensor->data, i, (double)(state >> 40) * 0x1p-23 - 1);
        else
            plait_store_int(tensor->dtype, tensor->data, i, (int64_t)(state >> 63));
    }
}

plait_status plait_feed_random(plait_feeds *feeds, const char *name, int32_t rank,
                               const int64_t *dims) {
    int32_t index;
    PLAIT_TRY(find_vacant(feeds, name, &index));
    const plait_type *type = plait_model_input_type(feeds->model, index);
    PLAIT_TRY(need_tensor(feeds, index));
    if (!type->dtype)
        return PLAIT_FAIL("input '%s' cannot be made up: its dtype is not declared", name);
    if (plait_check_sizes(type->dtype, rank, dims) != PLAIT_OK)
        return PLAIT_FAIL_IN("input '%s'", name);
    plait_tensor tensor = plait_tensor_make(type->dtype, rank, dims, NULL);
    tensor.data = plait_allocate_data(feeds->arena, plait_tensor_bytes(&tensor));
    if (!tensor.data)
        return PLAIT_FAIL_IN("input '%s'", name);
    fill_randomly(&tensor, index);
    return keep(feeds, index, &tensor);
}
