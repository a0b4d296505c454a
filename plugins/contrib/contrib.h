/* What every family of ONNX Runtime's operators needs. */
#ifndef PLAIT_CONTRIB_H
#define PLAIT_CONTRIB_H

#include "sdk/op/compose.h"
#include "sdk/op/rules.h"

/* As PLAIT_OP and PLAIT_OP_WITH_OUTPUTS, in ONNX Runtime's domain. */
#define CONTRIB_OP(name, fewest, most, ...)                                                        \
    CONTRIB_OP_WITH_OUTPUTS(name, fewest, most, 1, __VA_ARGS__)
#define CONTRIB_OP_WITH_OUTPUTS(name, fewest, most, outputs, ...)                                  \
    PLAIT_OP_WITH_OUTPUTS(name, fewest, most, outputs, .domain = "com.microsoft", __VA_ARGS__)

/* An input of the node that is being expanded; NULL if it is left out. */
static inline plait_value *operand(plait_builder b, int32_t index) {
    return host->node_input(b.origin, index);
}

#endif
