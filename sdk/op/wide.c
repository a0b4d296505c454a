#include "sdk/op/wide.h"

#include "sdk/base/walk.h"

/* The loop is written twice so that the compiler vectorises the contiguous case. */
#define EACH_STRIDED(statement)                                                                    \
    if (stride == 1)                                                                               \
        for (int64_t k = 0, at = 0; k < count; k++, at++)                                          \
            (statement);                                                                           \
    else                                                                                           \
        for (int64_t k = 0, at = 0; k < count; k++, at += stride)                                  \
            (statement);                                                                           \
    break;

#define LOAD_INTEGER(dtype, type, name)                                                            \
    case dtype:                                                                                    \
        EACH_STRIDED(to[k].i = (int64_t)((const type *)from)[at])
#define LOAD_FLOAT(dtype, type, name)                                                              \
    case dtype:                                                                                    \
        EACH_STRIDED(to[k].f = ((const type *)from)[at])

void plait_wide_load(plait_wide *to, plait_dtype dtype, const void *from, int64_t stride,
                     int64_t count) {
    switch (dtype) {
        PLAIT_INTEGER_TYPES(LOAD_INTEGER)
        PLAIT_NATIVE_FLOAT_TYPES(LOAD_FLOAT)
    case PLAIT_BOOL:
        EACH_STRIDED(to[k].i = ((const uint8_t *)from)[at] != 0)
    default:
        EACH_STRIDED(to[k].f = plait_load_double(dtype, from, at))
    }
}

#define STORE_INTEGER(dtype, type, name)                                                           \
    case dtype:                                                                                    \
        EACH_STRIDED(((type *)to)[at] = (type)from[k].i)
#define STORE_FLOAT(dtype, type, name)                                                             \
    case dtype:                                                                                    \
        EACH_STRIDED(((type *)to)[at] = (type)from[k].f)

void plait_wide_store(void *to, int64_t stride, plait_dtype dtype, const plait_wide *from,
                      int64_t count) {
    switch (dtype) {
        PLAIT_INTEGER_TYPES(STORE_INTEGER)
        PLAIT_NATIVE_FLOAT_TYPES(STORE_FLOAT)
    case PLAIT_BOOL:
        EACH_STRIDED(((uint8_t *)to)[at] = from[k].i != 0)
    default:
        EACH_STRIDED(plait_store_double(dtype, to, at, from[k].f))
    }
}

static void transfer(const plait_tensor *tensor, int64_t first, int64_t count, plait_wide *loaded,
                     const plait_wide *stored) {
    if (count == 0)
        return;
    plait_walk walk;
    plait_walk_start(&walk, 1, &tensor);
    plait_walk_skip(&walk, first / walk.length);
    int64_t stride = walk.step[0] / (int64_t)plait_dtype_bytes(tensor->dtype);
    for (int64_t done = 0, column = first % walk.length; done < count; column = 0) {
        int64_t length = PLAIT_MIN(walk.length - column, count - done);
        char *at = walk.at[0] + column * walk.step[0];
        if (loaded)
            plait_wide_load(loaded + done, tensor->dtype, at, stride, length);
        else if (stored)
            plait_wide_store(at, stride, tensor->dtype, stored + done, length);
        done += length;
        plait_walk_next(&walk);
    }
}

void plait_wide_read(plait_wide *to, const plait_tensor *from, int64_t first, int64_t count) {
    transfer(from, first, count, to, NULL);
}

void plait_wide_write(const plait_tensor *to, int64_t first, const plait_wide *from,
                      int64_t count) {
    transfer(to, first, count, NULL, from);
}

void plait_wide_round(plait_dtype dtype, plait_wide *elements, int64_t count) {
    enum { BATCH = 128 };
    plait_wide narrow[BATCH];
    for (int64_t done = 0; done < count && plait_dtype_bytes(dtype) < 8; done += BATCH) {
        int64_t length = PLAIT_MIN(BATCH, count - done);
        plait_wide_store(narrow, 1, dtype, elements + done, length);
        plait_wide_load(elements + done, dtype, narrow, 1, length);
    }
}

static plait_wide cast(plait_dtype to, plait_dtype from, plait_wide x) {
    plait_wide narrow = {0};
    if (plait_is_float(from))
        plait_store_double(to, &narrow, 0, x.f);
    else if (from == PLAIT_U64 && plait_is_float(to))
        plait_store_double(to, &narrow, 0, to == PLAIT_F32 ? (float)x.u : (double)x.u);
    else
        plait_store_int(to, &narrow, 0, x.i);
    if (plait_is_float(to))
        return (plait_wide){.f = plait_load_double(to, &narrow, 0)};
    return (plait_wide){.i = plait_load_int(to, &narrow, 0)};
}

void plait_wide_cast(plait_dtype to, plait_dtype from, plait_wide *elements, int64_t count) {
    if (plait_is_float(to) == plait_is_float(from))
        plait_wide_round(to, elements, count);
    else
        for (int64_t k = 0; k < count; k++)
            elements[k] = cast(to, from, elements[k]);
}
