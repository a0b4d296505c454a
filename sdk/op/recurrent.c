#include "sdk/op/recurrent.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "sdk/base/graph.h"

/* How many of alpha and beta each takes from the node's lists, and what it has if those run out. */
static const struct {
    const char *name;
    int32_t n_parameters;
    float alpha, beta;
} activations[] = {
    [PLAIT_ACTIVATE_SIGMOID] = {"Sigmoid"},
    [PLAIT_ACTIVATE_TANH] = {"Tanh"},
    [PLAIT_ACTIVATE_RELU] = {"Relu"},
    [PLAIT_ACTIVATE_AFFINE] = {"Affine", 2, 1, 0},
    [PLAIT_ACTIVATE_LEAKY_RELU] = {"LeakyRelu", 1, 0.01F},
    [PLAIT_ACTIVATE_THRESHOLDED_RELU] = {"ThresholdedRelu", 1, 1},
    [PLAIT_ACTIVATE_SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    [PLAIT_ACTIVATE_HARD_SIGMOID] = {"HardSigmoid", 2, 0.2F, 0.5F},
    [PLAIT_ACTIVATE_ELU] = {"Elu", 1, 1},
    [PLAIT_ACTIVATE_SOFTSIGN] = {"Softsign"},
    [PLAIT_ACTIVATE_SOFTPLUS] = {"Softplus"},
};

const char *plait_activation_name(plait_activation activation) {
    return activations[activation.kind].name;
}

double plait_activate(plait_activation activation, double x) {
    double alpha = activation.alpha, line = alpha * x + activation.beta;
    switch (activation.kind) {
    case PLAIT_ACTIVATE_SIGMOID:
        return 1 / (1 + exp(-x));
    case PLAIT_ACTIVATE_TANH:
        return tanh(x);
    case PLAIT_ACTIVATE_RELU:
        return x < 0 ? 0 : x;
    case PLAIT_ACTIVATE_AFFINE:
        return line;
    case PLAIT_ACTIVATE_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case PLAIT_ACTIVATE_THRESHOLDED_RELU:
        return x < alpha ? 0 : x;
    case PLAIT_ACTIVATE_SCALED_TANH:
        return alpha * tanh(activation.beta * x);
    case PLAIT_ACTIVATE_HARD_SIGMOID:
        return line < 0 ? 0 : line > 1 ? 1 : line;
    case PLAIT_ACTIVATE_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case PLAIT_ACTIVATE_SOFTSIGN:
        return x / (1 + fabs(x));
    default:
        return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
    }
}

static plait_attr list_of(const plait_node *node, const char *name) {
    const plait_attr *attr = plait_attr_of(node, name);
    return attr ? *attr : (plait_attr){0};
}

static float next_number(plait_attr *list, float otherwise) {
    if (list->count == 0)
        return otherwise;
    const float *numbers = list->data;
    list->data = numbers + 1;
    list->count--;
    return *numbers;
}

static plait_status read_activation(const char *name, plait_attr *alphas, plait_attr *betas,
                                    plait_activation *activation) {
    for (int32_t kind = 0; kind < PLAIT_COUNT(activations); kind++) {
        if (strcasecmp(name, activations[kind].name) != 0)
            continue;
        *activation = (plait_activation){kind};
        if (activations[kind].n_parameters > 0)
            activation->alpha = next_number(alphas, activations[kind].alpha);
        if (activations[kind].n_parameters > 1)
            activation->beta = next_number(betas, activations[kind].beta);
        return PLAIT_OK;
    }
    return PLAIT_FAIL("there is no activation \"%s\"", name);
}

/* An RNN may name two even for one direction, as its default does. */
static plait_status read_activations(const plait_node *node, plait_recurrence *r) {
    plait_attr names = list_of(node, "activations");
    plait_attr alphas = list_of(node, "activation_alpha"), betas = list_of(node, "activation_beta");
    int32_t each = r->cell == PLAIT_CELL_RNN ? 1 : r->cell - 1, count = each * r->n_directions;
    if (names.count != 0 && names.count != count && !(each == 1 && names.count == 2))
        return PLAIT_FAIL("it names %" PRId64 " activations, but needs %d", names.count, count);
    for (int32_t i = 0; i < count; i++) {
        const char *usual = each > 1 && i % each == 0 ? "Sigmoid" : "Tanh";
        PLAIT_TRY(read_activation(names.count ? ((const char *const *)names.data)[i] : usual,
                                  &alphas, &betas, &r->activations[i / each][i % each]));
    }
    return PLAIT_OK;
}

plait_status plait_recurrence_of(const plait_node *node, plait_recurrence *recurrence) {
    plait_cell cell = plait_is_op(node, "LSTM")  ? PLAIT_CELL_LSTM
                      : plait_is_op(node, "GRU") ? PLAIT_CELL_GRU
                                                 : PLAIT_CELL_RNN;
    if (cell == PLAIT_CELL_RNN && !plait_is_op(node, "RNN"))
        return PLAIT_DECLINED;
    const char *direction = plait_attr_string(node, "direction");
    const plait_attr *clip = plait_attr_of(node, "clip");
    int64_t layout = plait_attr_int(node, "layout");
    if (!plait_has_word("forward reverse bidirectional", direction))
        return PLAIT_FAIL("direction \"%s\" is not forward, reverse or bidirectional", direction);
    if (clip && !(clip->f > 0))
        return PLAIT_FAIL("clip is %g, but must be positive", clip->f);
    if (layout != 0 && layout != 1)
        return PLAIT_FAIL("layout is %" PRId64 ", but must be 0 or 1", layout);
    *recurrence =
        (plait_recurrence){.cell = cell,
                           .n_directions = strcmp(direction, "bidirectional") == 0 ? 2 : 1,
                           .is_reverse = strcmp(direction, "reverse") == 0,
                           .is_batch_first = layout,
                           .couples_gates = plait_attr_int(node, "input_forget"),
                           .linear_before_reset = plait_attr_int(node, "linear_before_reset"),
                           .clip = clip ? (float)clip->f : INFINITY};
    return read_activations(node, recurrence);
}

plait_tensor plait_time_first(const plait_recurrence *r, const plait_tensor *tensor) {
    plait_tensor view = *tensor;
    int32_t batch = tensor->rank - 2;
    for (int32_t axis = 0; r->is_batch_first && axis <= batch; axis++) {
        int32_t from = axis == batch ? 0 : axis + 1;
        view.dims[axis] = tensor->dims[from];
        view.strides[axis] = tensor->strides[from];
    }
    return view;
}

plait_status plait_check_lengths(const plait_tensor *lengths, int64_t steps) {
    for (int64_t i = 0; lengths && i < plait_tensor_count(lengths); i++) {
        int64_t length = plait_length_of(lengths, i, steps);
        if (length < 0 || length > steps)
            return PLAIT_FAIL("sequence %" PRId64 " has the length %" PRId64
                              ", which is not from 0 to %" PRId64,
                              i, length, steps);
    }
    return PLAIT_OK;
}
