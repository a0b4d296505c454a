/* A loop as a CUDA kernel. The text holds no name, size or stride of a model. */
#ifndef PLAIT_FUSER_GPU_EMIT_H
#define PLAIT_FUSER_GPU_EMIT_H

#include "plugins/fuser_gpu/device/mapping.h"
#include "sdk/loop/loop.h"

/* The most that every GPU and driver take. */
enum { ARGUMENT_BYTES = 4096 };

#define ENTRY "fused"

typedef struct {
    bool has_rows; /* it will be given folded axes */
    bool may_add;  /* to its results */
} kernel_use;

/* Its argument is a mapping, the operands, and the constants. */
typedef struct {
    kernel_use use;
    const char *text; /* what is its own, without the headers in device/ */
    int32_t n_operands;
    PLAIT_ARRAY(uint64_t) constants;
    int32_t lanes;
    int32_t n_folds;
    int32_t n_stages;  /* that end in folds; the results are written by one more */
    bool writes_packs; /* and not only results for each row */
} kernel_text;

/* Declines a primitive that it does not know. */
plait_status emit_kernel(plait_arena *arena, const plait_loop *loop, kernel_use use,
                         kernel_text *kernel);
/* All that NVRTC is given; `is_huge` asks for 64-bit indices. NULL on failure. */
const char *emit_source(plait_arena *arena, const kernel_text *kernel, bool is_huge);

#endif
