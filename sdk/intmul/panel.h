/* The format of a panel, for the sources that are compiled for each instruction set.
 *
 * A step is four rows of B: for each column, a lane with its quad of signed bytes. The fastest way
 * to multiply bytes without VNNI sums them in 16 bits, which only small weights allow. Trained
 * weights mostly are small, as their scale is set by a few outliers. So packing cuts a panel into
 * runs of steps whose sums fit in 16 bits whatever A holds, and sums are widened only between runs.
 */
#ifndef PLAIT_SDK_INTMUL_PANEL_H
#define PLAIT_SDK_INTMUL_PANEL_H

#include "sdk/intmul/kernels.h"
#include "sdk/simd/integers.h"

enum { VECTORS = 2, COLUMNS = VECTORS * VEC_LANES, QUAD = 4, STEP_BYTES = QUAD * COLUMNS };
_Static_assert((int)COLUMNS <= (int)PLAIT_INTMUL_MOST_COLUMNS, "intmul.h promises this");

typedef enum panel_method {
    BY_PAIRS, /* both operands are widened to 16 bits. A quad holds rows 0, 2, 1 and 3 */
    BY_RUNS,
    BY_QUADS /* VNNI */
} panel_method;

/* It is followed by the steps, and then by a byte for the length of each run. */
typedef struct panel {
    _Alignas(64) int32_t totals[COLUMNS]; /* of each column, as it is stored */
    uint8_t shifts[COLUMNS]; /* what was taken off each unsigned column, to centre it */
    uint8_t method;
    bool is_signed;
} panel;

VEC_INLINE int64_t steps_of(int64_t depth) {
    return plait_ceil_div(depth, QUAD);
}

static inline int64_t panel_bytes(int64_t depth) {
    return plait_round_up((int64_t)sizeof(panel) + steps_of(depth) * (STEP_BYTES + 1), 64);
}

void PLAIT_SIMD(plait_intmul_pack)(void *packed, const plait_byte_matrix *b);

#endif
