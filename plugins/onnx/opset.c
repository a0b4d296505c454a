#include "plugins/onnx/opset.h"

#include <string.h>

#include "sdk/op/shape.h"

enum { FLOORED_FLOAT_MOD = 28, SCATTERED_MEAN = 29 };
enum { BF16 = PLAIT_ONLY(PLAIT_BF16), HALVES = BF16 | PLAIT_ONLY(PLAIT_F16) };

/* Operators, and attributes that older operators have gained or now read differently. */
static const struct {
    const char *op, *attr;
    int32_t since;
} additions[] = {
    {"AveragePool", "ceil_mode", 22},
    {"LpPool", "ceil_mode", 22},
    {"MaxPool", "ceil_mode", 22},
    {"RMSNormalization", NULL, 23},
    {"RotaryEmbedding", NULL, 23},
    {"Attention", NULL, 24},
    {"Swish", NULL, 24},
    {"SwiGLU", NULL, 24}, /* as its formula */
    {"Cast", "round_mode", 24},
    {"CastLike", "round_mode", 24},
    {"Attention", "left_window_size", 25},
    {"Attention", "right_window_size", 25},
    {"BitCast", NULL, 26},
    {"CumProd", NULL, 26},
    {"Range", "stash_type", 27},
    {"SpaceToDepth", "mode", 28},
    {"MeanVarianceNormalization", "epsilon", 29},
    {"HammingWindow", NULL, 29},
    {"TensorScatter", NULL, 24},
    {"CausalConvWithState", NULL, 27},
    {"CausalConvWithState", "dilation", 29},
    {"LinearAttention", NULL, 29},
    {"GroupedMatMul", NULL, 29},
    {"LogCumSumExp", NULL, 29},
    {"DequantizePacked", NULL, 29},
    {"Pack", NULL, 29},
    {"Unpack", NULL, 29},
};

/* Dtypes that an input has gained. */
static const struct {
    const char *op;
    int32_t input;
    uint32_t dtypes;
    int32_t since;
} widenings[] = {
    {"TopK", 0, BF16, 24},
    {"Range", 0, HALVES, 27},
    {"BitShift", 0, PLAIT_INDEX_SET | PLAIT_ONLY(PLAIT_I8) | PLAIT_ONLY(PLAIT_I16), 28},
    {"Celu", 0, HALVES | PLAIT_ONLY(PLAIT_F64), 28},
    {"Compress", 0, BF16, 28},
    {"Einsum", 0, BF16, 28},
    {"OneHot", 2, BF16, 28},
    {"ReverseSequence", 0, BF16, 28},
    {"Unique", 0, BF16, 28},
    {"GatherND", 1, PLAIT_ONLY(PLAIT_I32), 29},
    {"ScatterND", 1, PLAIT_ONLY(PLAIT_I32), 29},
};

/* Both of the first two keep their precision near 0. Log1p scales log(1 + x) by how much of x the
 * sum has kept, unless that is all of it, or none. Expm1 is tanh(x / 2) * (exp(x) + 1). */
// clang-format off
static const struct {
    const char *op;
    formula_node nodes[MOST_FORMULA_NODES];
} formulas[] = {
    {"Log1p", {{"Add", "x1"}, {"Log", "a"}, {"Sub", "a1"}, {"Div", "xc"}, {"Mul", "bd"},
               {"Equal", "cx"}, {"Where", "fbe"}, {"Equal", "a1"}, {"Where", "hxg"}}},
    {"Expm1", {{"Add", "11"}, {"Div", "xa"}, {"Tanh", "b"}, {"Exp", "x"}, {"Add", "d1"},
               {"Mul", "ce"}}},
    {"GeGLU", {{"Gelu", "x"}, {"Mul", "ay"}}},
    {"SwiGLU", {{"Swish", "x"}, {"Mul", "ay"}}},
};
// clang-format on

const formula_node *formula_for(const plait_node *node) {
    for (int32_t i = 0; i < PLAIT_COUNT(formulas); i++)
        if (plait_is_op(node, formulas[i].op))
            return formulas[i].nodes;
    return NULL;
}

bool attr_is_default(const plait_node *node, const plait_attr *attr) {
    const plait_attr *declared = plait_attr_find(host->node_op(node)->attrs, attr->name);
    if (!declared || declared->presence != PLAIT_ATTR_DEFAULTED)
        return false;
    switch (attr->kind) {
    case PLAIT_ATTR_INT:
        return attr->i == declared->i;
    case PLAIT_ATTR_FLOAT:
        return (float)attr->f == (float)declared->f && attr->f != 0;
    case PLAIT_ATTR_STRING:
        return strcmp(attr->data, declared->data) == 0;
    default:
        return false;
    }
}

static bool sets(const plait_node *node, const char *name) {
    const plait_attr *attr = plait_attr_of(node, name);
    return attr && !attr_is_default(node, attr);
}

/* The first opset that has it in most operators. */
static int32_t opset_of_dtype(const plait_type *type) {
    static const int32_t since[PLAIT_DTYPE_LIMIT] = {
        [PLAIT_BF16] = 22, [PLAIT_F4E2M1] = 23, [PLAIT_F8E8M0] = 24, [PLAIT_U2] = 25,
        [PLAIT_I2] = 25,   [PLAIT_F6E2M3] = 28, [PLAIT_F6E3M2] = 28};
    return type && type->dtype < PLAIT_DTYPE_LIMIT ? since[type->dtype] : 0;
}

int32_t opset_of(const plait_node *node) {
    const plait_type *result = plait_output_type(node, 0);
    int32_t opset = PLAIT_MAX(OLDEST_WRITTEN_OPSET, opset_of_dtype(result));
    for (int32_t i = 0; i < host->node_input_count(node); i++)
        opset = PLAIT_MAX(opset, opset_of_dtype(plait_input_type(node, i)));
    for (int32_t i = 0; i < PLAIT_COUNT(additions); i++)
        if (strcmp(standard_op_name(node), additions[i].op) == 0 &&
            (!additions[i].attr || sets(node, additions[i].attr)))
            opset = PLAIT_MAX(opset, additions[i].since);
    for (int32_t i = 0; i < PLAIT_COUNT(widenings); i++)
        if (plait_is_op(node, widenings[i].op) &&
            widenings[i].dtypes & PLAIT_ONLY(plait_input_type(node, widenings[i].input)->dtype))
            opset = PLAIT_MAX(opset, widenings[i].since);
    if (plait_is_op(node, "ScatterElements") || plait_is_op(node, "ScatterND"))
        if (strcmp(plait_attr_string(node, "reduction"), "mean") == 0)
            opset = PLAIT_MAX(opset, SCATTERED_MEAN);
    if (plait_is_op(node, "Mod") && result && plait_is_float(result->dtype) && !sets(node, "fmod"))
        opset = FLOORED_FLOAT_MOD;
    return opset;
}

int32_t ir_version_of(int32_t opset) {
    return opset < 23 ? 10 : opset < 24 ? 11 : opset < 25 ? 12 : opset < 28 ? 13 : 14;
}

const char *standard_op_name(const plait_node *node) {
    static const char *const synonyms[][2] = {{"Scatter", "ScatterElements"},
                                              {"plait.Convert", "Cast"},
                                              {"plait.CountNgrams", "TfIdfVectorizer"},
                                              {"plait.StringEqual", "Equal"}};
    for (int32_t i = 0; i < PLAIT_COUNT(synonyms); i++)
        if (plait_is_op(node, synonyms[i][0]))
            return synonyms[i][1];
    return host->node_op(node)->domain ? NULL : host->node_op(node)->name;
}

/* Opset 10's Resize rounded down when it enlarged, and up when it shrank. */
static const char *legacy_rounding(const plait_node *node) {
    enum { SCALES = 2 };
    const plait_value *input = host->node_input(node, SCALES);
    const plait_tensor *scales = plait_is_constant(input) ? host->value_constant(input) : NULL;
    bool enlarges = false, shrinks = false;
    for (int64_t i = 0; scales && i < plait_tensor_count(scales); i++) {
        double scale = plait_load_double(scales->dtype, scales->data, i);
        enlarges |= scale > 1;
        shrinks |= scale < 1;
    }
    if (strcmp(plait_attr_string(node, "mode"), "nearest") != 0 || (scales && !shrinks))
        return "floor";
    if (scales && !enlarges)
        return "ceil";
    plait_set_error("it is of opset 10, and no later one rounds as it does with these scales");
    return NULL;
}

const char *standard_attr_string(const plait_node *node, const plait_attr *attr) {
    bool is_legacy = plait_is_op(node, "Resize") && strcmp(attr->data, "legacy") == 0;
    return is_legacy ? legacy_rounding(node) : attr->data;
}
