/* Reading a Scan node, and building one. */
#ifndef PLAIT_OPS_SCANNING_H
#define PLAIT_OPS_SCANNING_H

#include "plugins/ops/shared/bodies.h"

static inline int32_t scanned_count(const plait_node *scan) {
    return (int32_t)plait_attr_int(scan, "num_scan_inputs");
}

static inline int32_t scan_carried(const plait_node *scan) {
    return own_input_count(scan) - scanned_count(scan);
}

/* How a tensor is cut into slices, or stacked from them. */
typedef struct {
    int64_t axis;
    bool reversed;
} course;

/* Of the Scan's scanned input, or of its stacked output, with that number among those. */
course input_course(const plait_node *scan, int32_t scanned);
course output_course(const plait_node *scan, int32_t stacked);

/* A Scan in the making. Its carried inputs are added first, then the scanned, then the captures;
 * and its carried results before the stacked. As in sdk/base/build.h, only the end needs a check.
 */
typedef struct {
    plait_arena *arena;
    plait_builder outer, body;
    PLAIT_ARRAY(plait_value *) inputs;
    PLAIT_ARRAY(int64_t) axes[2], directions[2]; /* of the inputs, and of the outputs */
    int32_t n_captures;
    bool failed;
} new_scan;

/* These three give the body's input for a value, whose dtype is known. */
plait_value *scan_carry(new_scan *s, plait_value *first);
plait_value *scan_over(new_scan *s, plait_value *whole, course along);
plait_value *scan_capture(new_scan *s, plait_value *value);
void scan_carry_on(new_scan *s, plait_value *result);
void scan_stack(new_scan *s, plait_value *result, course along);
/* The node's outputs, in the arena. NULL on failure. */
plait_value **scan_finish(new_scan *s);

/* scan_gradient.c */
plait_status scan_gradient(plait_node *node, plait_value *const *output_grads, const bool *wanted,
                           plait_value **input_grads);

#endif
