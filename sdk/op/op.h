/* All that an operator's author needs: see docs/operators.md. */
#ifndef PLAIT_SDK_OP_H
#define PLAIT_SDK_OP_H

#include "sdk/base/build.h"
#include "sdk/base/copy.h"
#include "sdk/op/expr.h"
#include "sdk/op/gradient.h"
#include "sdk/op/shape.h"
#include "sdk/op/wide.h"

/* A row of an operator table: its name, its fewest and most inputs, and further fields. */
#define PLAIT_OP(name, fewest, most, ...) PLAIT_OP_WITH_OUTPUTS(name, fewest, most, 1, __VA_ARGS__)

/* The same for an operator that has from one to `outputs` outputs. */
#define PLAIT_OP_WITH_OUTPUTS(name_, fewest, most, outputs, ...)                                   \
    {                                                                                              \
        .size = sizeof(plait_op), .name = (name_), .min_inputs = (fewest), .max_inputs = (most),   \
        .min_outputs = 1, .max_outputs = (outputs), __VA_ARGS__                                    \
    }

/* NULL for one that is left out or past the end. */
static inline const plait_tensor *plait_run_input(const plait_run *run, int32_t index) {
    return index < run->n_inputs ? run->inputs[index] : NULL;
}

static inline const plait_tensor *plait_run_output(const plait_run *run, int32_t index) {
    return index < run->n_outputs ? run->outputs[index] : NULL;
}

/* The element that lies so far from a tensor's data, whatever its dtype. */
static inline double plait_number_at(const plait_tensor *tensor, int64_t offset) {
    return plait_load_double(tensor->dtype, tensor->data, offset);
}
static inline int64_t plait_integer_at(const plait_tensor *tensor, int64_t offset) {
    return plait_load_int(tensor->dtype, tensor->data, offset);
}

#endif
