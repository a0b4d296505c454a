/* The rules, and what they share. */
#ifndef PLAIT_QDQ_RULES_H
#define PLAIT_QDQ_RULES_H

#include "sdk/op/compose.h"
#include "sdk/op/levels.h"

/* X(name, the operators that it is tried on). A rule gives PLAIT_DECLINED, or else calls
 * may_rewrite and replaces the node. Nodes are met in order, and what a rule builds is not met. */
// clang-format off
#define RULES(X) \
    X(moved_levels, "Expand Flatten Gather Identity Reshape Slice Squeeze Transpose Unsqueeze") \
    X(gathered_rows, "Gather") \
    X(chosen_levels, "DepthToSpace MaxPool Pad Resize SpaceToDepth Split Tile") \
    X(round_trip, "QuantizeLinear") \
    X(joined_levels, "QuantizeLinear") \
    X(integer_convolution, "Conv") \
    X(integer_average, "AveragePool") \
    X(integer_product, "Gemm MatMul") \
    X(packed_weights, "Gemm MatMul") \
    X(plain_low_bits, "MatMulNBits")
// clang-format on

/* One node, and the rule that is being tried on it. */
typedef struct site {
    plait_node *node;
    const char *rule;
} site;

#define DECLARE_RULE(name, ops) plait_status name(site s);
RULES(DECLARE_RULE)

static inline bool may_rewrite(site s) {
    return host->may_rewrite(s.node, s.rule);
}

/* So many products of two bytes, less their zero points, cannot overflow int32. */
enum { MOST_DEPTH = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

enum { PER_TENSOR = -1 };

/* What a QuantizeLinear or a DequantizeLinear says. */
typedef struct quantised {
    plait_value *levels, *scale;
    plait_value *zero_point; /* may be NULL */
    int32_t axis;            /* from 0, or PER_TENSOR */
    int64_t block;           /* 0 unless it is blocked */
} quantised;

/* Whether the node, which is one of those two or NULL, has known ranks, dtypes and granularity. */
bool read_quantised(const plait_node *node, quantised *q);
/* The same for the DequantizeLinear that gives this value. */
bool is_dequantised(const plait_value *value, quantised *q);
/* A scale or zero point, or NULL, as a scalar if it has one element. */
plait_value *as_parameter(plait_builder b, plait_value *parameter);
/* A new DequantizeLinear, with a result of that dtype. */
plait_value *dequantised(plait_builder b, const quantised *q, plait_dtype dtype);

/* The attributes of a Gemm, which a MatMul lacks. The builder's origin is that node. */
bool is_transposed(const plait_node *node, int32_t operand);
plait_value *with_alpha(plait_builder b, plait_value *x);
plait_value *with_addend(plait_builder b, plait_value *product);

#endif
