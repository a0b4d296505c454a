/* Sequences and optionals, for shape rules and kernels. */
#ifndef PLAIT_OPS_LISTS_H
#define PLAIT_OPS_LISTS_H

#include "sdk/base/list.h"
#include "sdk/op/op.h"

/* The item rank of a list that is known to be empty, which agrees with any. To the host it is just
 * unknown, so seen_as_empty puts it back, given the value that has the type. */
enum { NO_ITEMS = -2 };
plait_type seen_as_empty(plait_type type, const plait_value *value);
plait_type input_seen(const plait_shape *call, int32_t index);
int32_t join_item_ranks(int32_t a, int32_t b);

/* Its kind, dtype and shape alone. */
plait_type bare_type(plait_type type);
plait_status need_sequence(const plait_shape *call, int32_t index);

/* All these give memory from plait_run.keep, or NULL on failure. */

/* A row-major copy, with its strings. A list's items are shared, as they never change. */
const plait_tensor *kept_copy(const plait_run *run, const plait_tensor *tensor);
/* Makes the output a list of so many items, which the caller then fills in. */
const plait_tensor **new_items(const plait_run *run, const plait_tensor *output, int64_t count);

static inline void set_list(const plait_tensor *output, const plait_list *list) {
    *(const plait_list **)output->data = list;
}

/* Sizes an output like the tensor, and copies it there. */
plait_status give_copy(const plait_run *run, int32_t index, const plait_tensor *tensor);

#endif
