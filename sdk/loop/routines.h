/* Tile routines: precompiled loops, each of one primitive over a run of elements. */
#ifndef PLAIT_SDK_ROUTINES_H
#define PLAIT_SDK_ROUTINES_H

#include "sdk/loop/loop.h"
#include "sdk/simd/isa.h"

/* `out` may be an operand of the same dtype. A fold writes one element. */
typedef void plait_routine(int64_t n, void *out, const void *a, const void *b, const void *c);

/* Which operand of a routine is a single element that stands for all n. */
typedef enum plait_form { PLAIT_NO_SINGLE, PLAIT_SINGLE_A, PLAIT_SINGLE_B, PLAIT_FORMS } plait_form;

/* `from` is the first operand's dtype, and `to` the result's. NULL if there is no such routine. */
plait_routine *plait_find_routine(int32_t prim, plait_dtype from, plait_dtype to, plait_form form);
/* The routine that fills `out` with the single element `a`. */
plait_routine *plait_spreading_routine(plait_dtype dtype);

/* Rows and columns of elements. The steps count bytes. */
typedef struct plait_area {
    char *data;
    int64_t row_step, column_step;
} plait_area;

/* Copies between areas that do not overlap. */
void plait_move(plait_area to, plait_area from, int64_t rows, int64_t columns, int64_t bytes);

/* The routines that are worth compiling for each instruction set. */
typedef struct plait_float_routines {
    plait_routine *prims[PLAIT_LOOP_PRIMS][PLAIT_FORMS];
    plait_routine *spread, *from_f16, *from_bf16, *to_f16, *to_bf16;
    plait_routine *from_i32, *from_i16, *from_u16, *from_i8, *from_u8, *to_short, *to_byte;
    /* As plait_move, if the areas have a layout that it is quick for. */
    bool (*move)(const plait_area *to, const plait_area *from, int64_t rows, int64_t columns);
} plait_float_routines;

PLAIT_SIMD_DECLARE(const plait_float_routines, plait_floats);

#define PLAIT_ROUTINE(name)                                                                        \
    static void name(int64_t n, void *out, const void *a, const void *b, const void *c)

#endif
