#include "tools/difference.h"

#include <inttypes.h>
#include <math.h>

#include "sdk/base/graph.h"

#define GRADIENT_FLOOR 1e-2

static double largest_magnitude(const plait_tensor *tensor) {
    double largest = 0;
    for (int64_t i = 0, count = plait_tensor_count(tensor); i < count; i++) {
        double size = fabs(plait_load_double(tensor->dtype, tensor->data, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest;
}

/* The first output is the model's own, and the gradients follow it. */
static double least_scale(const plait_named_tensors *wanted, bool gradients) {
    double largest = 0;
    for (int32_t i = 1; gradients && i < wanted->count; i++)
        largest = fmax(largest, largest_magnitude(&wanted->at[i].tensor));
    return largest * GRADIENT_FLOOR;
}

static double distance(const plait_tensor *a, const plait_tensor *b, int64_t i) {
    double x = plait_load_double(a->dtype, a->data, i), y = plait_load_double(b->dtype, b->data, i);
    if (!plait_is_float(a->dtype)) /* large integers that differ may be the same double */
        return plait_load_int(a->dtype, a->data, i) == plait_load_int(b->dtype, b->data, i)
                   ? 0
                   : fmax(fabs(x - y), 1);
    if (x == y || (isnan(x) && isnan(y)))
        return 0;
    return isfinite(x) && isfinite(y) ? fabs(x - y) : INFINITY;
}

static plait_difference compare(const plait_named_tensors *all_got,
                                const plait_named_tensors *all_wanted, int32_t output,
                                double least) {
    const plait_tensor *wanted = &all_wanted->at[output].tensor;
    const plait_tensor *got = output < all_got->count ? &all_got->at[output].tensor : NULL;
    if (!got || got->dtype != wanted->dtype || !plait_same_dims(got, wanted))
        return (plait_difference){INFINITY, INFINITY, output, -1};
    plait_difference worst = {.output = output};
    for (int64_t i = 0, count = plait_tensor_count(got); i < count; i++) {
        double apart = distance(got, wanted, i);
        if (apart > worst.absolute) {
            worst.absolute = apart;
            worst.element = i;
        }
    }
    if (worst.absolute == 0)
        return worst;
    worst.got = plait_load_double(got->dtype, got->data, worst.element);
    worst.wanted = plait_load_double(got->dtype, wanted->data, worst.element);
    double scale = fmax(largest_magnitude(wanted), output > 0 ? least : 0);
    worst.relative = plait_is_float(got->dtype) ? worst.absolute / scale : INFINITY;
    return worst;
}

plait_difference plait_difference_of(const plait_named_tensors *got,
                                     const plait_named_tensors *wanted, int32_t output,
                                     bool gradients) {
    return compare(got, wanted, output, least_scale(wanted, gradients));
}

plait_difference plait_largest_difference(const plait_named_tensors *got,
                                          const plait_named_tensors *wanted, bool gradients) {
    double least = least_scale(wanted, gradients);
    plait_difference worst = {0};
    for (int32_t i = 0; i < wanted->count; i++) {
        plait_difference next = compare(got, wanted, i, least);
        double absolute = fmax(worst.absolute, next.absolute);
        worst = next.relative > worst.relative ? next : worst;
        worst.absolute = absolute;
    }
    return worst;
}

/* In a gradient, a Relu or a maximum that rounding tips the other way moves a whole term. */
double plait_default_tolerance(plait_graph *graph) {
    double tolerance = plait_graph_trains(graph) ? 1e-2 : 1e-4;
    PLAIT_EACH_NODE (node, graph) {
        const plait_type *type = plait_output_type(node, 0);
        if (type && plait_is_half(type->dtype))
            tolerance = fmax(tolerance, type->dtype == PLAIT_F16 ? 2e-2 : 1e-1);
    }
    return tolerance;
}

plait_text plait_difference_text(const plait_difference *difference) {
    plait_text text = {""};
    if (difference->element < 0)
        plait_text_add(&text, "its dtype or shape is wrong");
    else
        plait_text_add(&text, "element %" PRId64 " is %.9g, and should be %.9g",
                       difference->element, difference->got, difference->wanted);
    return text;
}
