/* Laying buffers out in one arena, so that two share memory only if their lives do not overlap. */
#ifndef MEMORY_PLACE_H
#define MEMORY_PLACE_H

#include <plait/ext/plan.h>

/* Both are a plait_place_fn. The second also lets a result take the place of a dying operand. */
plait_status place_by_lifetime(const void *arg, plait_buffer *const *buffers, int32_t count);
plait_status place_and_overwrite(const void *arg, plait_buffer *const *buffers, int32_t count);

#endif
