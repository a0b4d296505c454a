/* Running sums and products along an axis. */
#include "plugins/ops/shared/fold.h"
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

static plait_status scan_shape(const plait_shape *call) {
    PLAIT_TRY(plait_need_dtype(call, 1, PLAIT_INDEX_SET));
    PLAIT_TRY(plait_need_scalar(call, 1));
    return keep_shape(call, PLAIT_NUMBER_SET);
}

static void scan_line(const plait_run *run, plait_wide *line, int64_t length) {
    int32_t prim = plait_is_op(run->node, "CumSum") ? PLAIT_PRIM_ADD : PLAIT_PRIM_MUL;
    bool exclusive = plait_attr_int(run->node, "exclusive");
    bool backwards = plait_attr_int(run->node, "reverse");
    plait_dtype dtype = run->inputs[0]->dtype;
    plait_wide total = neutral_element(prim, dtype);
    for (int64_t i = 0; i < length; i++) {
        plait_wide *element = &line[backwards ? length - 1 - i : i];
        plait_wide before = total;
        if (i == 0)
            total = *element;
        else
            plait_wide_apply(prim, dtype, &total, &total, element, 1);
        *element = exclusive ? before : total;
    }
}

/* The axis decides no size, so it is first seen here. */
static plait_status scan_run(const plait_run *run) {
    int32_t axis;
    int64_t given = plait_load_int(run->inputs[1]->dtype, run->inputs[1]->data, 0);
    PLAIT_TRY(plait_check_axis(given, run->inputs[0]->rank, &axis));
    return map_lines(run, run->outputs[0], axis, scan_line);
}

/* A scan like the node's, or in the other direction. */
static plait_value *scanned(plait_builder b, const char *op, plait_value *x, bool turned) {
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_INT("exclusive", plait_attr_int(b.origin, "exclusive")),
                    PLAIT_INT("reverse", !plait_attr_int(b.origin, "reverse") == turned));
    return PLAIT_BUILD(b, op, attrs, x, host->node_input(b.origin, 1));
}

GRADIENT(sum_gradient) {
    return scanned(b, "CumSum", dy, true);
}

/* An element matters to the products in which it is the only zero, or there is none. */
GRADIENT(product_gradient) {
    factors one = factors_of(b, x);
    plait_value *zeros = scanned(b, "CumSum", one.zeros, false), *zero = number_like(b, zeros, 0);
    plait_value *terms = MAKE(Mul, widened(b, dy), scanned(b, "CumProd", one.others, false));
    plait_value *sums[2];
    for (int32_t count = 0; count < 2; count++) {
        plait_value *fits = MAKE(Equal, zeros, number_like(b, zeros, count));
        sums[count] = scanned(b, "CumSum", MAKE(Where, fits, terms, zero), true);
    }
    return MAKE(Where, MAKE(Equal, one.zeros, zero), MAKE(Div, sums[0], one.others), sums[1]);
}

#define SCAN(name, gradient_)                                                                      \
    PLAIT_OP(name, 2, 2, .attrs = PLAIT_ATTRS(PLAIT_INT("exclusive", 0), PLAIT_INT("reverse", 0)), \
             .shape = scan_shape, .reverse = reverse_type, .run = scan_run,                        \
             .gradient = (gradient_))

const plait_op scan_ops[] = {
    SCAN("CumSum", sum_gradient),
    SCAN("CumProd", product_gradient),
    {0},
};
