/* The parts that are compiled for each instruction set. Private to sdk/intmul. */
#ifndef PLAIT_SDK_INTMUL_KERNELS_H
#define PLAIT_SDK_INTMUL_KERNELS_H

#include "sdk/intmul/intmul.h"
#include "sdk/simd/isa.h"

typedef struct plait_intmul_kernels {
    int64_t columns;
    int64_t (*panel_bytes)(int64_t depth);
    void (*pack)(void *packed, const plait_byte_matrix *b);
    int64_t (*room)(int64_t rows, int64_t depth);
    void (*multiply)(const plait_int_product *product, void *room);
} plait_intmul_kernels;

typedef struct plait_level_kernels {
    void (*widen_range)(const float *from, int64_t count, float *least, float *most);
    void (*quantise)(void *to, plait_dtype dtype, const float *from, int64_t count, float scale,
                     int32_t zero_point);
    void (*rescale)(const plait_rescaling *tile);
} plait_level_kernels;

PLAIT_SIMD_DECLARE(const plait_intmul_kernels, plait_intmul_table);
PLAIT_SIMD_DECLARE(const plait_level_kernels, plait_level_table);

#endif
