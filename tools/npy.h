/* NumPy's .npy format, in memory. It has no name for bfloat16, which ml_dtypes saves as two raw
 * bytes ("V2"); so does this. */
#ifndef PLAIT_TOOLS_NPY_H
#define PLAIT_TOOLS_NPY_H

#include "sdk/base/tensor.h"

/* The tensor is a view of `bytes`, which must be aligned for any dtype. They are rewritten where
 * need be, to the machine's byte order and alignment. Fortran order becomes strides, and a lone
 * byte string a vector of its bytes. */
plait_status plait_npy_parse(char *bytes, size_t length, plait_tensor *tensor);

typedef struct plait_npy_header {
    char bytes[384];
    size_t length;
} plait_npy_header;

/* What stands before a row-major tensor's data. */
plait_npy_header plait_npy_header_for(const plait_tensor *tensor);

#endif
