/* Writing by index. Updates apply in order, so of two to one place the later wins. */
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/indices.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

enum { DATA, INDICES, UPDATES };

#define REDUCTIONS "none add mul min max"
enum { REPLACE = -1 };

static int32_t combining_prim(const plait_node *node) {
    static const int32_t prims[] = {REPLACE, PLAIT_PRIM_ADD, PLAIT_PRIM_MUL, PLAIT_PRIM_MIN,
                                    PLAIT_PRIM_MAX};
    return prims[choice_of(node, "reduction", REDUCTIONS)];
}

/* Applies the `count` updates from `first` on at an offset in the output. */
static void update(const plait_run *run, int32_t prim, int64_t offset, int64_t first,
                   int64_t count) {
    plait_dtype dtype = run->outputs[0]->dtype;
    size_t item = plait_dtype_bytes(dtype);
    char *to = plait_element(run->outputs[0], offset);
    const char *from = plait_element(run->inputs[UPDATES], first);
    if (prim == REPLACE) {
        memcpy(to, from, count * item);
        return;
    }
    for (int64_t i = 0; i < count; i++, to += item, from += item) {
        plait_wide a, b;
        plait_wide_load(&a, dtype, to, 1, 1);
        plait_wide_load(&b, dtype, from, 1, 1);
        plait_wide_apply(prim, dtype, &a, &a, &b, 1);
        plait_wide_store(to, 1, dtype, &a, 1);
    }
}

/* The updates must have the shape that the indices pick. */
static plait_status scatter_shape(const plait_shape *call, const plait_type *picked) {
    const plait_type *data = call->inputs[DATA], *updates = call->inputs[UPDATES];
    PLAIT_TRY(need_choice(call->node, "reduction", REDUCTIONS));
    PLAIT_TRY(keep_shape(call, combining_prim(call->node) == REPLACE ? PLAIT_ANY_SET
                                                                     : PLAIT_COMPUTABLE_SET));
    if (data->dtype && updates->dtype && data->dtype != updates->dtype)
        return plait_conflict(call, DATA, UPDATES, "differ in dtype");
    if (picked->rank < 0 || updates->rank < 0)
        return PLAIT_OK;
    bool fits = picked->rank == updates->rank;
    for (int32_t axis = 0; fits && axis < picked->rank; axis++)
        fits = !plait_dim_differs(picked->dims[axis], updates->dims[axis]);
    return fits ? PLAIT_OK
                : plait_conflict(call, INDICES, UPDATES, "do not fit as indices and updates");
}

static plait_status elements_shape(const plait_shape *call) {
    PLAIT_TRY(need_element_indices(call));
    return scatter_shape(call, call->inputs[INDICES]);
}

static plait_status elements_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0], *indices = run->inputs[INDICES];
    int32_t axis = axis_attr(run);
    int32_t prim = combining_prim(run->node);
    PLAIT_TRY(check_indices(indices, &out->dims[axis], 1));
    plait_copy(out, run->inputs[DATA]);
    for (int64_t i = 0, count = plait_tensor_count(indices); i < count; i++)
        update(run, prim, element_offset(out, axis, indices, i), i, 1);
    return PLAIT_OK;
}

static plait_status nd_shape(const plait_shape *call) {
    plait_type picked = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(picked_by_tuples(call, 0, &picked));
    return scatter_shape(call, &picked);
}

static plait_status nd_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0], *indices = run->inputs[INDICES];
    int32_t length = (int32_t)indices->dims[indices->rank - 1];
    int64_t block = plait_tensor_span(out, length, out->rank);
    int32_t prim = combining_prim(run->node);
    PLAIT_TRY(check_indices(indices, out->dims, length));
    plait_copy(out, run->inputs[DATA]);
    for (int64_t i = 0, count = plait_tensor_span(indices, 0, indices->rank - 1); i < count; i++)
        update(run, prim, tuple_offset(out, 0, indices, i), i * block, block);
    return PLAIT_OK;
}

/* ---- Gradients */

/* The node's own scatter with another reduction, and the gather that reads the same places. */
static plait_value *scattered(plait_builder b, const char *reduction, plait_value *data,
                              plait_value *updates) {
    const plait_attr *axis = plait_attr_of(b.origin, "axis");
    const plait_attr *attrs =
        PLAIT_ATTRS(PLAIT_STRING("reduction", reduction), axis ? *axis : (plait_attr){0});
    return PLAIT_BUILD(b, host->node_op(b.origin)->name, attrs, data,
                       host->node_input(b.origin, INDICES), updates);
}

static plait_value *gathered(plait_builder b, plait_value *data) {
    const plait_attr *axis = plait_attr_of(b.origin, "axis");
    return PLAIT_BUILD(b, axis ? "GatherElements" : "GatherND", axis ? PLAIT_ATTRS(*axis) : NULL,
                       data, host->node_input(b.origin, INDICES));
}

static void product_gradients(plait_builder b, plait_value *dy, plait_value **input_grads) {
    factors data = factors_of(b, host->node_input(b.origin, DATA));
    factors updates = factors_of(b, host->node_input(b.origin, UPDATES));
    factors all = {scattered(b, "mul", data.others, updates.others),
                   scattered(b, "add", data.zeros, updates.zeros)};
    factors picked = {gathered(b, all.others), gathered(b, all.zeros)};
    input_grads[DATA] = MAKE(Mul, dy, product_without(b, all, data));
    input_grads[UPDATES] = MAKE(Mul, gathered(b, dy), product_without(b, picked, updates));
}

/* Elements that tie share it evenly. */
static void extreme_gradients(plait_builder b, plait_value *dy, plait_value **input_grads) {
    plait_value *y = host->node_output(b.origin, 0), *zero = number_like(b, dy, 0);
    plait_value *data = attains(b, host->node_input(b.origin, DATA), y);
    plait_value *updates = attains(b, host->node_input(b.origin, UPDATES), gathered(b, y));
    plait_value *ties = scattered(b, "add", MAKE(CastLike, data, dy), MAKE(CastLike, updates, dy));
    plait_value *share = MAKE(Div, dy, ties);
    input_grads[DATA] = MAKE(Where, data, share, zero);
    input_grads[UPDATES] = MAKE(Where, updates, gathered(b, share), zero);
}

/* As in PyTorch, an update that a later one overwrites still gets the gradient of its place. */
static plait_status scatter_gradient(plait_node *node, plait_value *const *output_grads,
                                     const bool *wanted, plait_value **input_grads) {
    plait_builder b = plait_builder_backward(node);
    plait_value *dy = output_grads[0], *updates = host->node_input(node, UPDATES);
    int32_t prim = combining_prim(node);
    if (prim == PLAIT_PRIM_MUL) {
        product_gradients(b, widened(b, dy), input_grads);
    } else if (prim == PLAIT_PRIM_MIN || prim == PLAIT_PRIM_MAX) {
        extreme_gradients(b, widened(b, dy), input_grads);
    } else {
        input_grads[DATA] =
            prim == REPLACE ? scattered(b, "none", dy, plait_filled_like(b, updates, 0)) : dy;
        input_grads[UPDATES] = gathered(b, dy);
    }
    return PLAIT_OK;
}

#define REDUCTION PLAIT_STRING("reduction", "none")
#define SCATTER_ELEMENTS(name)                                                                     \
    PLAIT_OP(name, 3, 3, .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 0), REDUCTION),                    \
             .shape = elements_shape, .reverse = reverse_type, .run = elements_run,                \
             .gradient = scatter_gradient)

const plait_op scatter_ops[] = {
    SCATTER_ELEMENTS("ScatterElements"),
    SCATTER_ELEMENTS("Scatter"),
    PLAIT_OP("ScatterND", 3, 3, .attrs = PLAIT_ATTRS(REDUCTION), .shape = nd_shape,
             .reverse = reverse_type, .run = nd_run, .gradient = scatter_gradient),
    {0},
};
