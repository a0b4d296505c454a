/* Tensors in .npy and .npz files. What is read lives in the arena. Errors name the file. */
#ifndef PLAIT_TOOLS_TENSOR_FILE_H
#define PLAIT_TOOLS_TENSOR_FILE_H

#include "sdk/base/tensor.h"
#include "tools/file.h"
#include "tools/text.h"

typedef struct plait_named_tensor {
    const char *name;
    plait_tensor tensor;
} plait_named_tensor;

typedef PLAIT_ARRAY(plait_named_tensor) plait_named_tensors;

plait_status plait_read_npy(plait_arena *arena, const char *path, plait_tensor *tensor);
/* Appends to `tensors`. */
plait_status plait_read_npz(plait_arena *arena, const char *path, plait_named_tensors *tensors);
/* Appends the arrays' names, and reads no more. */
plait_status plait_list_npz(plait_arena *arena, const char *path, plait_words *names);
/* The tensors are row-major. The file is replaced whole, or on failure left as it was. */
plait_status plait_write_npz(const char *path, const plait_named_tensors *tensors);

#endif
