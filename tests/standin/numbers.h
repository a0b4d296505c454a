/* How the stand-ins for the libraries read and write the device's numbers: as doubles. */
#ifndef PLAIT_TESTS_STANDIN_NUMBERS_H
#define PLAIT_TESTS_STANDIN_NUMBERS_H

#include <string.h>

#include "sdk/base/dtype.h"
#include "tests/standin/standin.h"

/* The CPU's address for so many bytes on the device, or NULL after a refusal. */
static inline void *standin_operand(const char *name, const void *address, size_t bytes,
                                    size_t alignment) {
    void *memory = standin_memory((uintptr_t)address, bytes);
    if (memory && (uintptr_t)address % alignment == 0)
        return memory;
    standin_refuse(0, "%s, %zu bytes at %p, is %s", name, bytes, address,
                   memory ? "misaligned" : "not the device's");
    return NULL;
}

/* A library uses its workspace, so nothing else may lie there. */
static inline bool standin_use_workspace(void *address, size_t bytes) {
    void *memory = bytes ? standin_operand("the workspace", address, bytes, 256) : NULL;
    if (memory)
        memset(memory, 0xff, bytes);
    return memory || bytes == 0;
}

static inline double standin_factor(plait_dtype dtype, const void *factor) {
    return dtype == PLAIT_F64 ? *(const double *)factor : *(const float *)factor;
}

/* TF32 keeps 10 bits of a float's fraction. */
static inline double standin_load(plait_dtype dtype, bool as_tf32, const void *data,
                                  int64_t index) {
    if (!as_tf32 || dtype != PLAIT_F32)
        return plait_load_double(dtype, data, index);
    uint32_t bits = ((const uint32_t *)data)[index] & ~UINT32_C(0x1fff);
    return plait_load_double(PLAIT_F32, &bits, 0);
}

/* With a beta of 0 the old value is not read. */
static inline double standin_kept(plait_dtype dtype, double beta, const void *data, int64_t index) {
    return beta == 0 ? 0 : beta * plait_load_double(dtype, data, index);
}

#endif
