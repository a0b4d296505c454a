#include "plugins/onnx/opset.h"

#include <string.h>

enum { BFLOAT16_EVERYWHERE = 22 };

/* Operators, and attributes of older operators. */
static const struct {
    const char *op, *attr;
    int32_t since;
} additions[] = {
    {"RMSNormalization", NULL, 23},
    {"RotaryEmbedding", NULL, 23},
    {"Attention", NULL, 24},
    {"Swish", NULL, 24},
    {"Cast", "round_mode", 24},
    {"CastLike", "round_mode", 24},
    {"Attention", "left_window_size", 25},
    {"Attention", "right_window_size", 25},
    {"BitCast", NULL, 26},
    {"CumProd", NULL, 26},
    {"Range", "stash_type", 27},
    {"SpaceToDepth", "mode", 28},
    {"SwiGLU", NULL, 28},
    {"Expm1", NULL, 29},
    {"GeGLU", NULL, 29},
    {"Log1p", NULL, 29},
    {"MeanVarianceNormalization", "epsilon", 29},
};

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

int32_t opset_of(const plait_node *node) {
    const plait_type *result = plait_output_type(node, 0);
    int32_t opset =
        result && result->dtype == PLAIT_BF16 ? BFLOAT16_EVERYWHERE : OLDEST_WRITTEN_OPSET;
    for (int32_t i = 0; i < PLAIT_COUNT(additions); i++)
        if (plait_is_op(node, additions[i].op) &&
            (!additions[i].attr || sets(node, additions[i].attr)))
            opset = PLAIT_MAX(opset, additions[i].since);
    return opset;
}

int32_t ir_version_of(int32_t opset) {
    return opset < 23 ? 10 : opset < 24 ? 11 : opset < 25 ? 12 : opset < 28 ? 13 : 14;
}

const char *standard_op_name(const plait_node *node) {
    return plait_is_op(node, "Scatter") ? "ScatterElements" : host->node_op(node)->name;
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
