/* The losses of classifiers. Axis 1 of the scores holds the classes, and the labels lack it. */
#include <inttypes.h>

#include "plugins/ops/shared/gradients.h"
#include "sdk/op/rules.h"

enum { SCORES, LABELS, WEIGHTS };

#define REDUCTIONS "none sum mean"
enum { NONE, SUM, MEAN };

static plait_status loss_shape(const plait_shape *call) {
    const plait_type *scores = call->inputs[SCORES], *weights = plait_shape_input(call, WEIGHTS);
    plait_type *loss = call->outputs[0];
    PLAIT_TRY(need_choice(call->node, "reduction", REDUCTIONS));
    PLAIT_TRY(plait_share_dtype(call, SCORES, SCORES + 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_rank(call, SCORES, 2, PLAIT_MAX_RANK));
    PLAIT_TRY(plait_need_dtype(call, LABELS, PLAIT_INDEX_SET));
    PLAIT_TRY(need_tensor(call, WEIGHTS, PLAIT_FLOAT_SET, 1));
    if (weights && plait_dim_differs(dim_of(weights, 0), dim_of(scores, 1)))
        return plait_conflict(call, SCORES, WEIGHTS, "differ in the number of classes");
    loss->rank = PLAIT_MAX(scores->rank - 1, -1);
    for (int32_t axis = 0; axis < loss->rank; axis++)
        loss->dims[axis] = scores->dims[axis + (axis > 0)];
    if (plait_shapes_differ(loss, call->inputs[LABELS]))
        return plait_conflict(call, SCORES, LABELS, "do not fit as scores and labels");
    if (choice_of(call->node, "reduction", REDUCTIONS) != NONE)
        loss->rank = 0;
    set_output(call, 1, scores->dtype, scores);
    return PLAIT_OK;
}

/* ---- CheckedLabels(labels, scores' shape) gives the labels, with 0 for each that is ignored, and
 * which ones count. It fails on a label that is no class. */

static plait_status checked_shape(const plait_shape *call) {
    plait_type scores = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(read_shape(call, 1, &scores));
    PLAIT_TRY(keep_shape(call, PLAIT_INDEX_SET));
    if (call->n_outputs != 2 || (scores.rank >= 0 && scores.rank < 2))
        return PLAIT_FAIL("it takes the shape of scores, and has two outputs");
    plait_type *labels = call->outputs[0];
    bool fits = labels->rank < 0 || scores.rank < 0 || labels->rank == scores.rank - 1;
    for (int32_t axis = 0; fits && axis < labels->rank && scores.rank >= 0; axis++) {
        plait_dim size = scores.dims[axis + (axis > 0)];
        fits = !plait_dim_differs(size, labels->dims[axis]);
        labels->dims[axis] = plait_dim_merge(size, labels->dims[axis]);
    }
    if (!fits)
        return PLAIT_FAIL("the labels are %s, which does not fit the scores",
                          plait_type_text(call->inputs[0]).text);
    set_output(call, 1, PLAIT_BOOL, labels);
    return PLAIT_OK;
}

static plait_status checked_run(const plait_run *run) {
    const plait_tensor *labels = run->inputs[0];
    const plait_attr *ignored = plait_attr_of(run->node, "ignore_index");
    int64_t classes = plait_sizes_of(run->inputs[1]).at[1];
    bool *counts = run->outputs[1]->data;
    for (int64_t i = 0; i < plait_tensor_count(labels); i++) {
        int64_t label = plait_integer_at(labels, i);
        counts[i] = !ignored || label != ignored->i;
        if (counts[i] && (label < 0 || label >= classes))
            return PLAIT_FAIL("label %" PRId64 " is out of range for %" PRId64 " classes", label,
                              classes);
        plait_store_int(labels->dtype, run->outputs[0]->data, i, counts[i] ? label : 0);
    }
    return PLAIT_OK;
}

/* ---- The losses */

typedef struct {
    plait_value *labels, *counts, *weights; /* each in the labels' shape */
} targets;

static targets targets_of(plait_builder b, const plait_value *like) {
    const plait_attr *ignored = plait_attr_of(b.origin, "ignore_index");
    const plait_attr attrs[] = {ignored ? *ignored : (plait_attr){0}, {0}};
    plait_value *inputs[] = {host->node_input(b.origin, LABELS),
                             plait_shape_of(b, host->node_input(b.origin, SCORES))};
    const plait_node *checked = plait_build_node(b, "plait.CheckedLabels", attrs, inputs, 2, 2);
    if (!checked)
        return (targets){0};
    targets t = {host->node_output(checked, 0), host->node_output(checked, 1)};
    plait_value *by_class = plait_cast_to(b, host->node_input(b.origin, WEIGHTS), dtype_of(like));
    t.weights =
        MAKE(Where, t.counts, by_class ? MAKE(Gather, by_class, t.labels) : number_like(b, like, 1),
             number_like(b, like, 0));
    return t;
}

static plait_value *total(plait_builder b, plait_value *x) {
    return PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)), x);
}

static plait_status loss_expand(plait_node *node, plait_value **results) {
    if (!plait_output_type(node, 0)->dtype)
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_at(node);
    const plait_attr *by_class = PLAIT_ATTRS(PLAIT_INT("axis", 1));
    plait_value *logs = widened(b, host->node_input(node, SCORES)), *axes = INTS(1);
    if (plait_is_op(node, "SoftmaxCrossEntropyLoss"))
        logs = PLAIT_BUILD(b, "LogSoftmax", by_class, logs);
    targets t = targets_of(b, logs);
    plait_value *picked =
        PLAIT_BUILD(b, "GatherElements", by_class, logs, MAKE(Unsqueeze, t.labels, axes));
    plait_value *weighted = MAKE(Mul, MAKE(Neg, MAKE(Squeeze, picked, axes)), t.weights);
    plait_value *loss = MAKE(Where, t.counts, weighted, number_like(b, logs, 0));
    int32_t reduction = choice_of(node, "reduction", REDUCTIONS);
    if (reduction != NONE)
        loss = total(b, loss);
    if (reduction == MEAN)
        loss = MAKE(Div, loss, total(b, t.weights));
    PLAIT_TRY(give(b, results, 1, logs));
    return give(b, results, 0, loss);
}

/* The usual case in one pass over the scores: the probabilities, less 1 at the label. */
static plait_status entropy_gradient(plait_node *node, plait_value *const *output_grads,
                                     const bool *wanted, plait_value **input_grads) {
    if (!knows_inputs(node) || (host->node_output(node, 1) && output_grads[1]) ||
        (host->node_input(node, WEIGHTS) && wanted[WEIGHTS]))
        return PLAIT_DECLINED;
    plait_builder b = plait_builder_backward(node);
    plait_value *scores = host->node_input(node, SCORES), *x = widened(b, scores), *axes = INTS(1);
    plait_value *dy = widened(b, output_grads[0]);
    targets t = targets_of(b, x);
    if (choice_of(node, "reduction", REDUCTIONS) == MEAN)
        dy = MAKE(Div, dy, total(b, t.weights));
    plait_value *factor = MAKE(Where, t.counts, MAKE(Mul, dy, t.weights), number_like(b, x, 0));
    plait_value *classes = with_trailing_axes(b, positions_along(b, scores, 1), rank_of(x) - 2);
    plait_value *is_label =
        MAKE(Equal, classes, MAKE(Unsqueeze, plait_cast_to(b, t.labels, PLAIT_I64), axes));
    plait_value *likely = PLAIT_BUILD(b, "Softmax", PLAIT_ATTRS(PLAIT_INT("axis", 1)), x);
    plait_value *excess = MAKE(Sub, likely, plait_cast_to(b, is_label, dtype_of(x)));
    input_grads[SCORES] = MAKE(Mul, excess, MAKE(Unsqueeze, factor, axes));
    return PLAIT_OK;
}

#define IGNORE_INDEX PLAIT_OMITTABLE(INT, "ignore_index")
#define LOSS(name, outputs, ...)                                                                   \
    PLAIT_OP_WITH_OUTPUTS(name, 2, 3, outputs, .shape = loss_shape, .reverse = reverse_dtype,      \
                          .attrs = PLAIT_ATTRS(IGNORE_INDEX, PLAIT_STRING("reduction", "mean")),   \
                          __VA_ARGS__)

const plait_op loss_ops[] = {
    LOSS("NegativeLogLikelihoodLoss", 1, .expand = loss_expand),
    LOSS("SoftmaxCrossEntropyLoss", 2, .expand = loss_expand, .gradient = entropy_gradient),
    PLAIT_OP_WITH_OUTPUTS("CheckedLabels", 2, 2, 2, .domain = "plait", .size_inputs = 2,
                          .attrs = PLAIT_ATTRS(IGNORE_INDEX), .shape = checked_shape,
                          .run = checked_run),
    {0},
};
