#include "sdk/base/deep.h"

#include <string.h>

#include "sdk/base/copy.h"
#include "sdk/base/walk.h"

enum { ALIGNMENT = 16 };

static size_t padded(size_t bytes) {
    return plait_round_up((int64_t)bytes, ALIGNMENT);
}

static size_t text_bytes(const plait_tensor *tensor) {
    size_t bytes = 0;
    plait_walk walk;
    for (plait_walk_start(&walk, 1, &tensor); walk.rows_left; plait_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++)
            bytes += strlen(*(const char *const *)(walk.at[0] + i * walk.step[0])) + 1;
    return bytes;
}

/* The list, its pointers, and the tensors that they point to, but not those tensors' data. */
static size_t frame_bytes(const plait_list *list) {
    return padded(sizeof *list + list->count * (sizeof(plait_tensor *) + sizeof(plait_tensor)));
}

size_t plait_deep_bytes(const plait_tensor *tensor) {
    size_t bytes = padded(plait_tensor_bytes(tensor));
    if (tensor->dtype == PLAIT_STRING)
        return bytes + padded(text_bytes(tensor));
    if (tensor->dtype != PLAIT_LIST)
        return bytes;
    const plait_list *list = plait_list_of(tensor);
    for (int64_t i = 0; i < list->count; i++)
        bytes += plait_deep_bytes(list->items[i]);
    return bytes + frame_bytes(list);
}

static void copy_texts(const char **texts, int64_t count, char *memory) {
    for (int64_t i = 0; i < count; i++) {
        const char *text = texts[i];
        texts[i] = memory;
        memory = stpcpy(memory, text) + 1;
    }
}

static const plait_list *copy_list(const plait_list *list, char *memory) {
    plait_list *copy = (plait_list *)memory;
    const plait_tensor **items = (const plait_tensor **)(copy + 1);
    plait_tensor *tensors = (plait_tensor *)(items + list->count);
    memory += frame_bytes(list);
    for (int64_t i = 0; i < list->count; i++) {
        tensors[i] = plait_deep_copy(list->items[i], memory);
        items[i] = &tensors[i];
        memory += plait_deep_bytes(items[i]);
    }
    *copy = (plait_list){list->count, items};
    return copy;
}

plait_tensor plait_deep_copy(const plait_tensor *tensor, void *memory) {
    plait_tensor copy = plait_tensor_make(tensor->dtype, tensor->rank, tensor->dims, memory);
    char *rest = (char *)memory + padded(plait_tensor_bytes(tensor));
    plait_copy(&copy, tensor);
    if (tensor->dtype == PLAIT_STRING)
        copy_texts(memory, plait_tensor_count(tensor), rest);
    if (tensor->dtype == PLAIT_LIST)
        *(const plait_list **)memory = copy_list(plait_list_of(tensor), rest);
    return copy;
}
