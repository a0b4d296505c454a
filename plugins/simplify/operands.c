/* Rules that let a convolution or a product read its operands as they are, without a copy. */
#include <math.h>
#include <string.h>

#include "plugins/simplify/rules.h"
#include "sdk/op/compose.h"

/* A smaller weight is transposed once and for all, by folding. */
enum { LARGE_WEIGHT = 1 << 20 };

static bool pads_with_zeros(const plait_node *pad) {
    double filler = 0;
    return strcmp(plait_attr_string(pad, "mode"), "constant") == 0 && !host->node_input(pad, 3) &&
           (!host->node_input(pad, 2) ||
            plait_constant_scalar(host->node_input(pad, 2), &filler)) &&
           filler == 0;
}

/* Whether the Pad only adds to spatial axes. If so, `sums` holds its pads plus the Conv's. */
static bool add_pads(const plait_node *conv, const plait_node *pad, int64_t *sums, int32_t *count) {
    int64_t pads[2 * PLAIT_MAX_RANK];
    int32_t n_pads = plait_constant_ints(host->node_input(pad, 1), pads, PLAIT_COUNT(pads));
    int32_t rank = n_pads / 2;
    plait_ints own = plait_attr_ints(conv, "pads");
    *count = 0;
    for (int32_t i = 0; rank > 2 && i < n_pads; i++) {
        bool is_spatial = i % rank >= 2;
        if (pads[i] < 0 || pads[i] > (is_spatial ? INT16_MAX : 0))
            return false;
        if (is_spatial) {
            sums[*count] = pads[i] + (*count < own.count ? own.at[*count] : 0);
            ++*count;
        }
    }
    return *count > 0;
}

/* Zeros around the image are the Conv's own padding, if no weight would turn them into NaNs. */
plait_status pad_into_conv(simplifier *s, plait_node *node) {
    const plait_node *pad = plait_made_by(host->node_input(node, 0), "Pad");
    int64_t pads[2 * PLAIT_MAX_RANK];
    int32_t n_pads;
    if (!pad || strcmp(plait_attr_string(node, "auto_pad"), "NOTSET") != 0 ||
        !pads_with_zeros(pad) || !add_pads(node, pad, pads, &n_pads) ||
        !is_finite_constant(host->node_input(node, 1)) || !may_rewrite(s, node))
        return PLAIT_DECLINED;
    const plait_attr *attrs = attrs_with(s, node, (plait_attr)PLAIT_INTS("pads", pads, n_pads));
    if (!attrs)
        return PLAIT_FAILED;
    plait_value *inputs[] = {host->node_input(pad, 0), host->node_input(node, 1),
                             host->node_input(node, 2)};
    plait_value *result =
        plait_build(plait_builder_at(node), "Conv", attrs, inputs, host->node_input_count(node));
    return finish(s, node, &result);
}

static plait_status flip_gemm(simplifier *s, plait_node *gemm, plait_value *weight) {
    const plait_attr *attrs =
        attrs_with(s, gemm, (plait_attr)PLAIT_INT("transB", !plait_attr_int(gemm, "transB")));
    if (!attrs)
        return PLAIT_FAILED;
    plait_value *inputs[] = {host->node_input(gemm, 0), weight, host->node_input(gemm, 2)};
    plait_value *result =
        plait_build(plait_builder_at(gemm), "Gemm", attrs, inputs, host->node_input_count(gemm));
    return finish(s, gemm, &result);
}

/* The rows of all batches go through one Gemm. */
static plait_status matmul_as_gemm(simplifier *s, plait_node *matmul, plait_value *weight) {
    plait_builder b = plait_builder_at(matmul);
    plait_value *x = host->node_input(matmul, 0);
    plait_value *rows = PLAIT_BUILD(b, "Flatten", PLAIT_ATTRS(PLAIT_INT("axis", -1)), x);
    plait_value *product =
        PLAIT_BUILD(b, "Gemm", PLAIT_ATTRS(PLAIT_INT("transB", 1)), rows, weight);
    plait_value *batches = PLAIT_BUILD(b, "Shape", PLAIT_ATTRS(PLAIT_INT("end", -1)), x);
    plait_value *shape = PLAIT_BUILD(b, "Concat", PLAIT_ATTRS(PLAIT_INT("axis", 0)), batches,
                                     plait_build_ints(b, host->value_type(weight)->dims, 1));
    plait_value *result =
        PLAIT_BUILD(b, "Reshape", PLAIT_ATTRS(PLAIT_INT("allowzero", 1)), product, shape);
    return finish(s, matmul, &result);
}

/* Gemm reads a matrix transposed as it lies, so a large one, such as an embedding that is also the
 * last layer, need not be copied. */
plait_status transposed_weight(simplifier *s, plait_node *node) {
    plait_value *weight = host->node_input(node, 0), *transposed = host->node_output(node, 0);
    plait_node *product = plait_only_user(transposed);
    bool is_gemm = plait_is_op(product, "Gemm");
    int64_t perm[PLAIT_MAX_RANK];
    if (!plait_is_constant(weight) || !(is_gemm || plait_is_op(product, "MatMul")) ||
        host->value_use_count(transposed) != 1 || host->node_input(product, 1) != transposed)
        return PLAIT_DECLINED;
    const plait_type *type = host->value_type(weight);
    if (read_permutation(node, perm) != 2 || perm[0] != 1 || !plait_is_float(type->dtype) ||
        element_count(type) < LARGE_WEIGHT || !may_rewrite(s, product))
        return PLAIT_DECLINED;
    return is_gemm ? flip_gemm(s, product, weight) : matmul_as_gemm(s, product, weight);
}
