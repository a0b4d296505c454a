/* What quantising means, for operators and kernels alike. A level is the integer that stands for
 * the number (level - zero_point) * scale. */
#ifndef PLAIT_SDK_LEVELS_H
#define PLAIT_SDK_LEVELS_H

#include <math.h>

#include "sdk/op/op.h"

enum { PLAIT_BYTE_SET = PLAIT_ONLY(PLAIT_I8) | PLAIT_ONLY(PLAIT_U8) };

static inline bool plait_is_byte(plait_dtype dtype) {
    return dtype == PLAIT_I8 || dtype == PLAIT_U8;
}

typedef struct plait_levels {
    int32_t least, most;
} plait_levels;

/* Of an integer of 8 or 16 bits. */
static inline plait_levels plait_levels_of(plait_dtype dtype) {
    int32_t count = 1 << plait_dtype_bits(dtype);
    int32_t least = plait_is_signed(dtype) ? -count / 2 : 0;
    return (plait_levels){least, least + count - 1};
}

/* For a number that has been divided by the scale. A tie goes to even, and a NaN gives 0. */
static inline int32_t plait_nearest_level(plait_levels levels, double quotient, double zero_point) {
    double level = rint(quotient) + zero_point;
    return isnan(level) ? 0 : (int32_t)PLAIT_MIN(PLAIT_MAX(level, levels.least), levels.most);
}

typedef struct plait_grid {
    float scale;
    int32_t zero_point;
} plait_grid;

/* DynamicQuantizeLinear's choice, for a range that holds 0. */
static inline plait_grid plait_grid_spanning(float least, float most) {
    plait_levels levels = {0, UINT8_MAX};
    float scale = most == least ? 1 : (most - least) / UINT8_MAX;
    return (plait_grid){scale, plait_nearest_level(levels, -least / scale, 0)};
}

/* Writes that operator's second and third outputs, if it has them. */
static inline void plait_give_grid(const plait_run *run, plait_grid grid) {
    if (plait_run_output(run, 1))
        *(float *)run->outputs[1]->data = grid.scale;
    if (plait_run_output(run, 2))
        *(uint8_t *)run->outputs[2]->data = (uint8_t)grid.zero_point;
}

#endif
