/* A tensor as rows along its axis 0. One without axes is the same in every row. */
#ifndef PLAIT_TOOLS_TRAIN_ROWS_H
#define PLAIT_TOOLS_TRAIN_ROWS_H

#include "sdk/base/arena.h"
#include "sdk/base/tensor.h"

plait_tensor plait_view_rows(const plait_tensor *tensor, int64_t first, int64_t count);
/* Makes `to` a row-major tensor in the arena, with room for that many of `like`'s rows. */
plait_status plait_allocate_rows(plait_arena *arena, const plait_tensor *like, int64_t count,
                                 plait_tensor *to);
/* Row i of `to` becomes row `rows[i]` of `from`. */
void plait_gather_rows(const plait_tensor *to, const plait_tensor *from, const int64_t *rows);

#endif
