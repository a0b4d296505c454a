/* What Pad and Tile mean, as copies between views, so that any device that can copy can run them.
 */
#ifndef PLAIT_SDK_MARGINS_H
#define PLAIT_SDK_MARGINS_H

#include "sdk/base/tensor.h"

/* The view of `count` indices from `first` along an axis. */
plait_tensor plait_narrowed(const plait_tensor *tensor, int32_t axis, int64_t first, int64_t count);

/* The words of Pad's attribute `mode`, in the order of their numbers. */
#define PLAIT_PAD_MODES "constant edge reflect wrap"
enum { PLAIT_PAD_CONSTANT, PLAIT_PAD_EDGE, PLAIT_PAD_REFLECT, PLAIT_PAD_WRAP };

/* Negative ones cut the input first. Tile's are all 0, and wrap. */
typedef struct plait_margins {
    int32_t mode;
    int64_t before[PLAIT_MAX_RANK], after[PLAIT_MAX_RANK];
} plait_margins;

/* From a Pad node and its inputs, of which only the size inputs need data. */
plait_margins plait_margins_of(const plait_node *pad, const plait_tensor *const *inputs,
                               int32_t n_inputs);

/* `from` broadcasts to `to`, and is NULL for zeros. Each copy may read what earlier ones wrote. */
typedef struct plait_copier {
    plait_status (*copy)(const void *arg, const plait_tensor *to, const plait_tensor *from);
    const void *arg;
} plait_copier;

/* Puts the input in the output, and fills the rest. `constant` has one element, or is NULL. */
plait_status plait_surround(const plait_margins *margins, const plait_tensor *output,
                            const plait_tensor *input, const plait_tensor *constant,
                            plait_copier copier);

#endif
