/* The operators that ONNX Runtime adds to the standard, which its optimiser and its quantiser write
 * into models. */
#include "sdk/base/plugin.h"

/* Each is the table at the end of the file of that name. */
// clang-format off
#define FAMILIES(X) \
    X(attention) X(byte_weights) X(cache) X(fused) X(gelu) X(group_query) \
    X(integer_products) X(low_bits) X(norm) X(promoted) X(qlinear) X(retired)
// clang-format on
#define DECLARE(family) extern const plait_op family##_ops[];
#define LIST(family) family##_ops,

FAMILIES(DECLARE)
static const plait_op *const tables[] = {FAMILIES(LIST) NULL};

PLAIT_PLUGIN(.summary = "ONNX Runtime's own operators", .op_tables = tables)
