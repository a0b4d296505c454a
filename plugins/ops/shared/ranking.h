/* The order in which elements are ranked: that of numbers, with NaN above them all. */
#ifndef PLAIT_OPS_RANKING_H
#define PLAIT_OPS_RANKING_H

#include <math.h>

#include "sdk/op/op.h"

static inline bool ranks_above(plait_dtype dtype, plait_wide a, plait_wide b) {
    if (plait_is_float(dtype))
        return !(a.f <= b.f) && !isnan(b.f);
    return plait_is_signed(dtype) ? a.i > b.i : a.u > b.u;
}

typedef struct {
    plait_dtype dtype;
    int64_t count, wanted;
    bool greatest_first;
} ranking;

/* Begins `order` with the positions of the first `wanted` of `count` values. Ties keep their order.
 * The rest of `order` is scratch, up to ranking_room elements. */
void rank_elements(plait_wide *order, const plait_wide *values, ranking r);
int64_t ranking_room(ranking r);

#endif
