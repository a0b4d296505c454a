/* The format of a panel, which depends on the instruction set. Private to sdk/intmul.
 *
 * A step is four rows of B: for each column, a lane with its quad of signed bytes. Without VNNI,
 * the instruction that multiplies bytes adds each two products in 16 bits, and saturates. So where
 * two weights are too large together, packing takes the excess out, into a list of spills.
 *
 * It is faster still to go on adding in 16 bits, over a run of steps. By Cauchy and Schwarz, a
 * run's sum is at most the length of its weights, as a vector, times that of its levels of A, taken
 * from their zero point. A few outliers set the scales of both, so most are small and runs are
 * long. */
#ifndef PLAIT_SDK_INTMUL_PANEL_H
#define PLAIT_SDK_INTMUL_PANEL_H

#include "sdk/intmul/kernels.h"
#include "sdk/simd/integers.h"

enum { VECTORS = 2, COLUMNS = VECTORS * VEC_LANES, QUAD = 4, STEP_BYTES = QUAD * COLUMNS };
_Static_assert((int)COLUMNS <= (int)PLAIT_INTMUL_MOST_COLUMNS, "intmul.h promises this");

/* A run has SHORTEST_RUN << i steps, for an i below RUN_SIZES. */
enum { SHORTEST_RUN = 4, RUN_SIZES = 4 };

typedef enum panel_method {
    BY_PAIRS, /* both operands are widened to 16 bits. A quad holds rows 0, 2, 1 and 3 */
    BY_BYTES,
    BY_QUADS /* VNNI */
} panel_method;

enum { SPILL_ROW_BITS = 19 };

typedef struct spill {
    unsigned row : SPILL_ROW_BITS, column : 5;
    signed excess : 8;
} spill;

/* It is followed by the steps, and then by the spills. */
typedef struct panel {
    _Alignas(64) int32_t totals[COLUMNS]; /* of each column, once it is shifted */
    uint8_t shifts[COLUMNS];     /* what was taken off each unsigned column, to centre it */
    int32_t energies[RUN_SIZES]; /* the greatest sum of squares in a run of each size */
    int32_t n_spills;
    uint8_t method;
    bool is_signed;
} panel;

VEC_INLINE int64_t steps_of(int64_t depth) {
    return plait_ceil_div(depth, QUAD);
}

/* With more, widening is faster. */
VEC_INLINE int64_t most_spills(int64_t depth) {
    return VEC_MULTIPLIES_BYTES && depth < 1 << SPILL_ROW_BITS ? steps_of(depth) * 3 / 4 : 0;
}

static inline int64_t panel_bytes(int64_t depth) {
    return plait_round_up((int64_t)sizeof(panel) + steps_of(depth) * STEP_BYTES +
                              most_spills(depth) * (int64_t)sizeof(spill),
                          64);
}

void PLAIT_SIMD(plait_intmul_pack)(void *packed, const plait_byte_matrix *b);

#endif
