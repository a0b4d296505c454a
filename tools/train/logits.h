/* An export for inference may end in the softmax that cross-entropy takes itself. Casts and changes
 * of layout may follow it. */
#ifndef PLAIT_TOOLS_TRAIN_LOGITS_H
#define PLAIT_TOOLS_TRAIN_LOGITS_H

#include "sdk/base/build.h"

/* Whether the scores are a softmax along this axis of theirs, of `rank` in all. */
bool plait_is_softmax_along(const plait_value *scores, int32_t axis, int32_t rank);
/* For such scores: the softmax's input, laid out as they are. */
plait_value *plait_build_logits(plait_builder b, plait_value *scores);

#endif
