/* Tensors: what is known of one before a run (plait_type), and one in memory (plait_tensor). */
#ifndef PLAIT_TENSOR_H
#define PLAIT_TENSOR_H

#include "base.h"

#define PLAIT_MAX_RANK 10
#define PLAIT_MAX_CONTENTS (2 * PLAIT_MAX_RANK)

/* Numbered as in ONNX. A bool is one byte that holds 0 or 1. An element of fewer than 8 bits has a
 * byte to itself, whose other bits are 0. */
typedef int32_t plait_dtype;
enum {
    PLAIT_DTYPE_UNKNOWN = 0,
    PLAIT_F32 = 1,
    PLAIT_U8 = 2,
    PLAIT_I8 = 3,
    PLAIT_U16 = 4,
    PLAIT_I16 = 5,
    PLAIT_I32 = 6,
    PLAIT_I64 = 7,
    PLAIT_STRING = 8, /* a const char *, to UTF-8 that ends with a NUL */
    PLAIT_BOOL = 9,
    PLAIT_F16 = 10,
    PLAIT_F64 = 11,
    PLAIT_U32 = 12,
    PLAIT_U64 = 13,
    PLAIT_BF16 = 16,
    PLAIT_F8E4M3FN = 17,
    PLAIT_F8E4M3FNUZ = 18,
    PLAIT_F8E5M2 = 19,
    PLAIT_F8E5M2FNUZ = 20,
    PLAIT_U4 = 21,
    PLAIT_I4 = 22,
    PLAIT_F4E2M1 = 23,
    PLAIT_F8E8M0 = 24,
    PLAIT_U2 = 25,
    PLAIT_I2 = 26,
    PLAIT_F6E2M3 = 27,
    PLAIT_F6E3M2 = 28,
    PLAIT_LIST = 63 /* a const plait_list *. It is Plait's own, and always has rank 0 */
};

/* What a value is to the model. To kernels and passes, all but a tensor is a PLAIT_LIST: of any
 * number of tensors, of at most one, or of at most one that is itself a list. */
enum {
    PLAIT_TENSOR = 0,
    PLAIT_SEQUENCE = 1,
    PLAIT_OPTIONAL = 2,
    PLAIT_OPAQUE = 3, /* such as a map; it cannot run */
    PLAIT_OPTIONAL_SEQUENCE = 4
};
enum { PLAIT_STORAGE_UNKNOWN = 0, PLAIT_DENSE = 1, PLAIT_CSR = 2, PLAIT_ROW_SPARSE = 3 };

/* Further devices come from plugins: see ext/device.h. */
enum { PLAIT_DEVICE_UNKNOWN = 0, PLAIT_CPU = 1 };

/* An integer that may be symbolic. A number stands for itself, negative or not, except in a band of
 * 2^32 values from PLAIT_DIM_UNKNOWN up, which name a model's symbols. Two equal symbols are the
 * same size in every run; PLAIT_DIM_UNKNOWN says nothing, even beside itself. */
typedef int64_t plait_dim;
#define PLAIT_DIM_UNKNOWN (-(INT64_C(5) << 60))
#define PLAIT_DIM_IS_NUMBER(dim) (((uint64_t)(dim) - (uint64_t)PLAIT_DIM_UNKNOWN) >> 32 != 0)

enum {
    PLAIT_DIM_ADD = 0,
    PLAIT_DIM_SUB = 1,
    PLAIT_DIM_MUL = 2,
    PLAIT_DIM_DIV = 3, /* rounds down */
    PLAIT_DIM_MIN = 4,
    PLAIT_DIM_MAX = 5,
    PLAIT_DIM_BROADCAST = 6
};

/* A dense layout: the axes from outermost to innermost, four bits each, the outermost lowest.
 * Channels-last over NCHW, which is 0 2 3 1, is 0x1320. Zero is row-major at any rank. */
typedef uint64_t plait_order;
#define PLAIT_ROW_MAJOR 0

typedef struct plait_type {
    uint32_t size;
    int32_t kind;
    plait_dtype dtype;
    int32_t storage;
    int32_t device;
    int32_t rank;      /* -1 if unknown */
    plait_order order; /* a wish, which a pass may set; strides are settled when sizes are */
    plait_dim dims[PLAIT_MAX_RANK];

    /* The elements of a small integer or bool tensor, row-major, as far as they are known: this is
     * how the value of a shape computation is carried along. */
    int32_t n_contents; /* -1 if not carried */
    plait_dim contents[PLAIT_MAX_CONTENTS];

    /* Of a list: what is known of all the tensors in it. */
    plait_dtype item_dtype;
    int32_t item_rank; /* -1 if unknown */
    uint64_t reserved[2];
} plait_type;

/* Element (i, j, ...) lies i * strides[0] + j * strides[1] + ... elements from `data`. A stride may
 * be zero or negative, and that of an axis of size 1 means nothing. */
typedef struct plait_tensor {
    uint32_t size;
    plait_dtype dtype;
    int32_t device;
    int32_t rank;
    void *data; /* aligned for its dtype */
    int64_t dims[PLAIT_MAX_RANK];
    int64_t strides[PLAIT_MAX_RANK];
    uint64_t reserved[3];
} plait_tensor;

/* A plain value: it has no `size` and never grows. It and its items are on the CPU, row-major, and
 * never change once made.
 *
 * Strings and lists are moved as the pointers that they are, so what they point to must last for
 * the whole run: it lies in a constant, in the caller's inputs, or in memory
 * from plait_run.keep. */
typedef struct plait_list {
    int64_t count;
    const plait_tensor *const *items;
} plait_list;

#endif
