#include "tools/difference.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "sdk/base/deep.h"
#include "sdk/base/graph.h"

#define GRADIENT_FLOOR 1e-2

/* Operators whose gradient jumps. */
#define KINKED                                                                                     \
    "Abs Clip GlobalMaxPool HardSigmoid HardSwish LeakyRelu Max MaxPool Min PRelu ReduceL1 "       \
    "ReduceMax ReduceMin Relu Selu Shrink ThresholdedRelu TopK"

/* Of some numbers: the largest magnitude, and the sum of the squares. */
typedef struct {
    double largest, squares;
} extent;

/* Of its finite elements. */
static extent extent_of(const plait_tensor *tensor) {
    extent all = {0};
    for (int64_t i = 0, count = plait_is_fractional(tensor->dtype) ? plait_tensor_count(tensor) : 0;
         i < count; i++) {
        double size = fabs(plait_load_double(tensor->dtype, tensor->data, i));
        if (isfinite(size))
            all = (extent){fmax(all.largest, size), all.squares + size * size};
    }
    return all;
}

/* The model's own output counts too, since all gradients may be zero on paper, as a softmax's are.
 */
static double least_norm(const plait_named_tensors *wanted) {
    double squares = 0;
    for (int32_t i = 0; i < wanted->count; i++)
        squares = fmax(squares, extent_of(&wanted->at[i].tensor).squares);
    return sqrt(squares) * GRADIENT_FLOOR;
}

static double distance(const plait_tensor *a, const plait_tensor *b, int64_t i) {
    if (a->dtype == PLAIT_STRING)
        return strcmp(((char **)a->data)[i], ((char **)b->data)[i]) == 0 ? 0 : INFINITY;
    double x = plait_load_double(a->dtype, a->data, i), y = plait_load_double(b->dtype, b->data, i);
    if (!plait_is_fractional(a->dtype)) /* large integers that differ may be the same double */
        return plait_load_int(a->dtype, a->data, i) == plait_load_int(b->dtype, b->data, i)
                   ? 0
                   : fmax(fabs(x - y), 1);
    if (x == y || (isnan(x) && isnan(y)))
        return 0;
    return isfinite(x) && isfinite(y) ? fabs(x - y) : INFINITY;
}

static void keep_worse(plait_difference *worst, plait_difference next) {
    double absolute = fmax(worst->absolute, next.absolute);
    *worst = next.relative > worst->relative ? next : *worst;
    worst->absolute = absolute;
}

static const plait_difference unlike = {INFINITY, INFINITY, .element = -1};

static plait_difference compare(const plait_tensor *got, const plait_tensor *wanted,
                                const double *norm_floor);

static plait_difference compare_lists(const plait_list *got, const plait_list *wanted) {
    plait_difference worst = {0};
    if (got->count != wanted->count)
        return unlike;
    for (int64_t i = 0; i < got->count; i++)
        keep_worse(&worst, compare(got->items[i], wanted->items[i], NULL));
    return worst;
}

/* `norm_floor` is NULL unless they are gradients. */
static plait_difference compare(const plait_tensor *got, const plait_tensor *wanted,
                                const double *norm_floor) {
    if (!got || got->dtype != wanted->dtype || !plait_same_dims(got, wanted))
        return unlike;
    if (got->dtype == PLAIT_LIST)
        return compare_lists(plait_list_of(got), plait_list_of(wanted));
    plait_difference worst = {0};
    double squares = 0;
    for (int64_t i = 0, count = plait_tensor_count(got); i < count; i++) {
        double apart = distance(got, wanted, i);
        squares += apart * apart;
        if (apart > worst.absolute)
            worst = (plait_difference){apart, .element = i};
    }
    if (worst.absolute == 0 || got->dtype == PLAIT_STRING)
        return worst.absolute == 0 ? worst : unlike;
    worst.got = plait_load_double(got->dtype, got->data, worst.element);
    worst.wanted = plait_load_double(got->dtype, wanted->data, worst.element);
    extent scale = extent_of(wanted);
    worst.relative = norm_floor ? sqrt(squares) / fmax(sqrt(scale.squares), *norm_floor)
                                : worst.absolute / scale.largest;
    return worst;
}

plait_difference plait_largest_difference(const plait_named_tensors *got,
                                          const plait_named_tensors *wanted, bool gradients) {
    double least = gradients ? least_norm(wanted) : 0;
    plait_difference worst = {0};
    for (int32_t i = 0; i < wanted->count; i++) {
        plait_difference next = compare(i < got->count ? &got->at[i].tensor : NULL,
                                        &wanted->at[i].tensor, gradients && i > 0 ? &least : NULL);
        next.output = i;
        keep_worse(&worst, next);
    }
    return worst;
}

/* Where rounding tips a Relu or a maximum the other way, a whole term of each gradient before it
 * comes or goes. In a deep network some always do: ResNet-50's gradients move by 2%. */
double plait_default_tolerance(plait_graph *graph) {
    bool trains = plait_graph_trains(graph);
    double tolerance = trains ? 1e-3 : 1e-4;
    PLAIT_EACH_NODE (node, graph) {
        const plait_type *type = plait_output_type(node, 0);
        if (trains && plait_has_word(KINKED, host->node_op(node)->name))
            tolerance = fmax(tolerance, 5e-2);
        if (type && plait_is_half(type->dtype))
            tolerance = fmax(tolerance, type->dtype == PLAIT_F16 ? 2e-2 : 1e-1);
    }
    return tolerance;
}

plait_text plait_difference_text(const plait_difference *difference) {
    plait_text text = {""};
    if (difference->element < 0)
        plait_text_add(&text, "its dtype, its shape or a string in it is wrong");
    else
        plait_text_add(&text, "element %" PRId64 " is %.9g, and should be %.9g",
                       difference->element, difference->got, difference->wanted);
    return text;
}
