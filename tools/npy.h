/* NumPy's .npy format, in memory. It has no names for bfloat16 and the narrow dtypes, which
 * ml_dtypes saves as raw bytes ("V2" and "V1"); so does this. "V1" is read as the first narrow
 * dtype. */
#ifndef PLAIT_TOOLS_NPY_H
#define PLAIT_TOOLS_NPY_H

#include "sdk/base/arena.h"
#include "sdk/base/tensor.h"

/* A tensor of numbers is a view of `bytes`, which must be aligned for any dtype. They are rewritten
 * where need be, to the machine's byte order and alignment. Strings are copied to the arena.
 * Fortran order becomes strides. */
plait_status plait_npy_parse(plait_arena *arena, char *bytes, size_t length, plait_tensor *tensor);

/* A file is these two, end to end. */
typedef struct plait_npy_parts {
    char header[384];
    void *data; /* the tensor's own, or for strings in the arena */
    size_t header_bytes, data_bytes;
} plait_npy_parts;

/* The tensor is row-major. */
plait_status plait_npy_encode(plait_arena *arena, const plait_tensor *tensor, plait_npy_parts *npy);

#endif
