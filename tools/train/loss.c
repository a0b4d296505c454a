#include "tools/train/loss.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "sdk/base/walk.h"
#include "sdk/op/gradient.h"
#include "tools/train/logits.h"

/* ---- Pairing scores with a target */

static plait_tensor without_axis(plait_tensor tensor, int32_t axis) {
    memmove(&tensor.dims[axis], &tensor.dims[axis + 1], (--tensor.rank - axis) * sizeof(int64_t));
    return tensor;
}

/* Axis 0 stays, since it is the rows. */
static plait_tensor squeezed(plait_tensor tensor) {
    for (int32_t axis = tensor.rank - 1; axis > 0; axis--)
        if (tensor.dims[axis] == 1)
            tensor = without_axis(tensor, axis);
    return tensor;
}

static bool alike_but_for_unit_axes(plait_tensor a, plait_tensor b) {
    a = squeezed(a);
    b = squeezed(b);
    return plait_same_dims(&a, &b) || (plait_tensor_count(&a) == 1 && plait_tensor_count(&b) == 1);
}

static bool is_open_in_an_input(const plait_value *output, plait_dim size) {
    const plait_node *producer = host->value_producer(output, NULL);
    const plait_graph *graph = producer ? host->node_graph(producer) : NULL;
    for (int32_t i = 0; graph && i < host->graph_input_count(graph); i++) {
        const plait_type *input = host->value_type(host->graph_input(graph, i));
        for (int32_t axis = 0; axis < input->rank; axis++)
            if (!plait_dim_is_number(size) && plait_dim_same(size, input->dims[axis]))
                return true;
    }
    return false;
}

/* A softmax tells, and so does a size that changes from batch to batch. */
static bool is_likelier(const plait_value *output, int32_t rank, int32_t axis, int32_t than) {
    const plait_type *type = host->value_type(output);
    if (plait_is_softmax_along(output, than, rank))
        return false;
    return plait_is_softmax_along(output, axis, rank) ||
           (type->rank == rank && plait_dim_is_number(type->dims[axis]) && type->dims[axis] > 1 &&
            is_open_in_an_input(output, type->dims[than]));
}

/* Sequences have their classes last, and images second. The model can say otherwise, and the
 * labels' shape has the last word. */
static plait_status fit_classes(plait_loss *loss, const plait_value *output) {
    const plait_tensor *scores = &loss->scores;
    if (scores->rank < 2)
        return PLAIT_FAIL("cross-entropy needs an axis of classes after the rows");
    int32_t last = scores->rank - 1;
    int32_t usual = scores->rank == 3 ? last : 1, other = scores->rank == 3 ? 1 : last;
    bool swaps = is_likelier(output, scores->rank, other, usual);
    int32_t axes[] = {swaps ? other : usual, swaps ? usual : other};
    loss->class_axis = axes[0];
    loss->has_labels = !plait_is_float(loss->target.dtype);
    if (!loss->has_labels && !plait_same_dims(scores, &loss->target))
        return PLAIT_FAIL("cross-entropy needs integer labels, or a probability for each score");
    for (int32_t i = 0; loss->has_labels && i < PLAIT_COUNT(axes); i++)
        if (scores->dims[axes[i]] > 1 &&
            alike_but_for_unit_axes(without_axis(*scores, axes[i]), loss->target)) {
            loss->class_axis = axes[i];
            return PLAIT_OK;
        }
    if (scores->dims[axes[0]] < 2)
        return PLAIT_FAIL("cross-entropy needs at least two classes");
    plait_tensor labels = without_axis(*scores, axes[0]);
    labels.dtype = loss->target.dtype;
    return loss->has_labels ? PLAIT_FAIL("the labels should be %s", plait_tensor_text(&labels).text)
                            : PLAIT_OK;
}

static plait_status fit_target(plait_loss *loss, const plait_value *output) {
    if (!plait_is_computable(loss->target.dtype))
        return PLAIT_FAIL("a target holds numbers");
    if (loss->kind == PLAIT_CROSS_ENTROPY)
        return fit_classes(loss, output);
    return alike_but_for_unit_axes(loss->scores, loss->target)
               ? PLAIT_OK
               : PLAIT_FAIL("the mean squared error needs the same shape in both");
}

plait_status plait_loss_fit(plait_loss *loss, const plait_value *output, const plait_tensor *scores,
                            const plait_tensor *target) {
    loss->scores = plait_tensor_make(scores->dtype, scores->rank, scores->dims, NULL);
    if (!plait_is_float(scores->dtype))
        return PLAIT_FAIL("it is %s, and only floats have gradients",
                          plait_tensor_text(scores).text);
    if (!target)
        return plait_tensor_count(scores) == 1 ? PLAIT_OK
                                               : PLAIT_FAIL("it is %s, but a loss is one number",
                                                            plait_tensor_text(scores).text);
    loss->target = plait_tensor_make(target->dtype, target->rank, target->dims, NULL);
    if (fit_target(loss, output) != PLAIT_OK)
        return PLAIT_FAIL_IN("it is %s where the target is %s", plait_tensor_text(scores).text,
                             plait_tensor_text(target).text);
    return PLAIT_OK;
}

/* ---- Checking a target */

static plait_status count_element(const plait_loss *loss, plait_dtype dtype, const char *element,
                                  int64_t classes, int64_t *count) {
    double number = plait_load_double(dtype, element, 0);
    if (!isfinite(number))
        return PLAIT_FAIL("%g is not a finite number", number);
    if (loss->has_labels && number == PLAIT_IGNORED_LABEL)
        return PLAIT_OK;
    if (loss->has_labels && (number < 0 || number >= (double)classes))
        return PLAIT_FAIL("the label %.0f is neither a class from 0 to %" PRId64 " nor %d", number,
                          loss->scores.dims[loss->class_axis] - 1, PLAIT_IGNORED_LABEL);
    ++*count;
    return PLAIT_OK;
}

plait_status plait_loss_count(const plait_loss *loss, const plait_tensor *target, int64_t classes,
                              int64_t *count) {
    if (target->dtype != loss->target.dtype || target->rank != loss->target.rank)
        return PLAIT_FAIL("the target is %s, but was %s in the first batch",
                          plait_tensor_text(target).text, plait_tensor_text(&loss->target).text);
    *count = 0;
    int64_t position = 0;
    plait_walk walk;
    for (plait_walk_start(&walk, 1, &target); walk.rows_left; plait_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++, position++)
            if (count_element(loss, target->dtype, walk.at[0] + i * walk.step[0], classes, count))
                return PLAIT_FAIL_IN("row %" PRId64 " of the target",
                                     position / plait_tensor_span(target, 1, target->rank));
    if (loss->kind == PLAIT_CROSS_ENTROPY && !loss->has_labels)
        *count /= PLAIT_MAX(target->dims[loss->class_axis], 1);
    return PLAIT_OK;
}

/* ---- Building */

plait_dtype plait_loss_dtype(const plait_loss *loss) {
    return loss->scores.dtype == PLAIT_F64 ? PLAIT_F64 : PLAIT_F32;
}

static plait_value *weighted_sum(plait_builder b, plait_value *terms, plait_value *factors) {
    return PLAIT_BUILD(b, "ReduceSum", PLAIT_ATTRS(PLAIT_INT("keepdims", 0)),
                       PLAIT_BUILD(b, "Mul", NULL, terms, plait_reshape_like(b, factors, terms)));
}

static plait_value *logits_of(const plait_loss *loss, plait_builder b, plait_value *scores) {
    return plait_is_softmax_along(scores, loss->class_axis, loss->scores.rank)
               ? plait_build_logits(b, scores)
               : scores;
}

/* The terms are paired by a reshape, which would take a later target with its axes mixed up. An
 * Expand to the sizes that it should have refuses that, and a Slice undoes any broadcast. */
static plait_value *checked_target(const plait_loss *loss, plait_builder b, plait_value *scores,
                                   plait_value *target) {
    plait_tensor wanted =
        loss->has_labels ? without_axis(loss->scores, loss->class_axis) : loss->scores;
    if (wanted.rank < 2 || !plait_same_dims(&wanted, &loss->target))
        return target;
    int64_t axes[PLAIT_MAX_RANK];
    for (int32_t i = 0; i < wanted.rank; i++)
        axes[i] = i + (loss->has_labels && i >= loss->class_axis);
    b.name = "the target's shape";
    plait_value *sizes = PLAIT_BUILD(b, "Gather", NULL, PLAIT_BUILD(b, "Shape", NULL, scores),
                                     plait_build_ints(b, axes, wanted.rank));
    plait_value *starts = plait_build_ints(b, (int64_t[PLAIT_MAX_RANK]){0}, wanted.rank);
    return PLAIT_BUILD(b, "Slice", NULL, PLAIT_BUILD(b, "Expand", NULL, target, sizes), starts,
                       PLAIT_BUILD(b, "Shape", NULL, target));
}

/* One row of scores for each label. */
static plait_value *as_matrix(const plait_loss *loss, plait_builder b, plait_value *scores) {
    int32_t rank = loss->scores.rank;
    int64_t axes[PLAIT_MAX_RANK];
    for (int32_t i = 0; i < rank; i++)
        axes[i] = i == rank - 1 ? loss->class_axis : i + (i >= loss->class_axis);
    if (loss->class_axis != rank - 1)
        scores = PLAIT_BUILD(b, "Transpose", PLAIT_ATTRS(PLAIT_INTS("perm", axes, rank)), scores);
    return rank > 2 ? PLAIT_BUILD(b, "Flatten", PLAIT_ATTRS(PLAIT_INT("axis", rank - 1)), scores)
                    : scores;
}

typedef struct {
    plait_value *losses, *hits;
} terms;

static terms against_labels(const plait_loss *loss, plait_builder b, plait_value *logits,
                            plait_value *target) {
    plait_value *rows = as_matrix(loss, b, logits);
    plait_value *labels = PLAIT_BUILD(b, "Reshape", NULL, plait_cast_to(b, target, PLAIT_I64),
                                      plait_build_ints(b, &(int64_t){-1}, 1));
    plait_value *best =
        PLAIT_BUILD(b, "ArgMax", PLAIT_ATTRS(PLAIT_INT("axis", 1), PLAIT_INT("keepdims", 0)), rows);
    const plait_attr *attrs = PLAIT_ATTRS(PLAIT_INT("ignore_index", PLAIT_IGNORED_LABEL),
                                          PLAIT_STRING("reduction", "none"));
    return (terms){
        PLAIT_BUILD(b, "SoftmaxCrossEntropyLoss", attrs, rows, labels),
        plait_cast_to(b, PLAIT_BUILD(b, "Equal", NULL, best, labels), plait_loss_dtype(loss))};
}

static terms against_probabilities(const plait_loss *loss, plait_builder b, plait_value *logits,
                                   plait_value *target) {
    const plait_attr *axis = PLAIT_ATTRS(PLAIT_INT("axis", loss->class_axis));
    plait_value *wanted =
        plait_reshape_like(b, plait_cast_to(b, target, plait_loss_dtype(loss)), logits);
    plait_value *surprise = PLAIT_BUILD(b, "Neg", NULL, PLAIT_BUILD(b, "LogSoftmax", axis, logits));
    plait_value *zero = plait_build_scalar(b, plait_loss_dtype(loss), 0);
    surprise = /* is infinite for a class that the model masks */
        PLAIT_BUILD(b, "Where", NULL, PLAIT_BUILD(b, "Equal", NULL, wanted, zero), zero, surprise);
    return (terms){PLAIT_BUILD(b, "Mul", NULL, wanted, surprise),
                   PLAIT_BUILD(b, "Mul", NULL, wanted, PLAIT_BUILD(b, "Hardmax", axis, logits))};
}

static terms build_terms(const plait_loss *loss, plait_builder b, plait_value *scores,
                         plait_value *target) {
    plait_dtype dtype = plait_loss_dtype(loss);
    if (loss->kind == PLAIT_CROSS_ENTROPY)
        return (loss->has_labels ? against_labels : against_probabilities)(
            loss, b, plait_cast_to(b, logits_of(loss, b, scores), dtype), target);
    scores = plait_cast_to(b, scores, dtype);
    if (loss->kind == PLAIT_OUTPUT_IS_LOSS)
        return (terms){scores};
    plait_value *error = PLAIT_BUILD(
        b, "Sub", NULL, scores, plait_reshape_like(b, plait_cast_to(b, target, dtype), scores));
    return (terms){PLAIT_BUILD(b, "Mul", NULL, error, error)};
}

plait_value *plait_build_loss(const plait_loss *loss, plait_graph *graph, plait_value *scores,
                              plait_value *target, plait_value *factors, plait_value **accuracy) {
    plait_builder b = {.graph = graph, .name = "loss"};
    target = target ? checked_target(loss, b, scores, target) : NULL;
    terms each = build_terms(loss, b, scores, target);
    if (accuracy)
        *accuracy = each.hits ? weighted_sum(b, each.hits, factors) : NULL;
    return weighted_sum(b, each.losses, factors);
}
