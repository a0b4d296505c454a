/* Writing by index. Updates apply in order, so of two to one place the later wins. */
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/indices.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"

enum { DATA, INDICES, UPDATES };

#define REDUCTIONS "none add mul min max mean"
enum { REPLACE = -1, MEAN = -2 };

static int32_t combining_prim(const plait_node *node) {
    static const int32_t prims[] = {REPLACE,        PLAIT_PRIM_ADD, PLAIT_PRIM_MUL,
                                    PLAIT_PRIM_MIN, PLAIT_PRIM_MAX, MEAN};
    return prims[choice_of(node, "reduction", REDUCTIONS)];
}

/* ---- The kernel. The updates are blocks of elements, and each block goes to one offset. */

typedef void (*offsets_fn)(int64_t *offsets, const plait_run *run, int64_t first, int64_t count);

static void combine(int32_t prim, plait_dtype dtype, char *to, const char *from, int64_t count) {
    enum { TILE = 64 };
    int64_t item = (int64_t)plait_dtype_bytes(dtype);
    for (int64_t first = 0; first < count; first += TILE) {
        plait_wide a[TILE], b[TILE];
        int64_t n = PLAIT_MIN(TILE, count - first);
        plait_wide_load(a, dtype, to + first * item, 1, n);
        plait_wide_load(b, dtype, from + first * item, 1, n);
        plait_wide_apply(prim, dtype, a, a, b, n);
        plait_wide_store(to + first * item, 1, dtype, a, n);
    }
}

/* A sum has more range than any dtype, so a mean never overflows on the way. */
typedef struct {
    union {
        long double real;
        __int128 whole;
    };
    int64_t count;
} tally;

static void count_in(tally *t, const plait_tensor *tensor, int64_t offset) {
    plait_wide x;
    plait_wide_load(&x, tensor->dtype, plait_element(tensor, offset), 1, 1);
    if (plait_is_float(tensor->dtype))
        t->real += x.f;
    else
        t->whole += plait_is_signed(tensor->dtype) ? (__int128)x.i : (__int128)x.u;
    t->count++;
}

/* The mean includes what the output holds. That of integers is rounded down. */
static void store_means(const plait_tensor *out, tally *tallies) {
    for (int64_t i = 0, count = plait_tensor_count(out); i < count; i++) {
        tally *t = &tallies[i];
        if (t->count == 0)
            continue;
        count_in(t, out, i);
        if (plait_is_float(out->dtype))
            plait_store_double(out->dtype, out->data, i, (double)(t->real / t->count));
        else
            plait_store_int(out->dtype, out->data, i,
                            (int64_t)(t->whole / t->count - (t->whole % t->count < 0)));
    }
}

/* Sums of float32 are what graph networks and gradients spend their time on. */
static void apply_updates(int32_t prim, const plait_tensor *out, const int64_t *offsets,
                          const char *from, int64_t blocks, int64_t length) {
    char *to = out->data;
    int64_t item = (int64_t)plait_dtype_bytes(out->dtype), bytes = length * item;
    bool adds_floats = prim == PLAIT_PRIM_ADD && out->dtype == PLAIT_F32;
    for (int64_t block = 0; block < blocks; block++, from += bytes)
        if (prim == REPLACE)
            copy_bytes(to + offsets[block] * item, from, bytes);
        else if (!adds_floats)
            combine(prim, out->dtype, to + offsets[block] * item, from, length);
        else if (length == 1)
            ((float *)to)[offsets[block]] += *(const float *)from;
        else
            for (int64_t i = 0; i < length; i++)
                ((float *)to)[offsets[block] + i] += ((const float *)from)[i];
}

static plait_status scatter(const plait_run *run, int64_t length, offsets_fn find_offsets) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_tensor *out = run->outputs[0], *updates = run->inputs[UPDATES];
    int32_t prim = combining_prim(run->node);
    tally *tallies = prim == MEAN ? PLAIT_NEW(&arena, tally, plait_tensor_count(out)) : NULL;
    if (prim == MEAN && !tallies)
        return PLAIT_FAILED;
    plait_copy(out, run->inputs[DATA]);
    int64_t blocks = plait_tensor_count(updates) / length, offsets[OFFSET_BATCH];
    for (int64_t first = 0; first < blocks; first += OFFSET_BATCH) {
        int64_t count = PLAIT_MIN(OFFSET_BATCH, blocks - first);
        find_offsets(offsets, run, first, count);
        if (!tallies)
            apply_updates(prim, out, offsets, plait_element(updates, first * length), count,
                          length);
        for (int64_t i = 0; tallies && i < count * length; i++)
            count_in(&tallies[offsets[i / length] + i % length], updates, first * length + i);
    }
    if (tallies)
        store_means(out, tallies);
    return PLAIT_OK;
}

/* ---- The operators */

/* The updates must have the shape that the indices pick. */
static plait_status scatter_shape(const plait_shape *call, const plait_type *picked) {
    const plait_type *data = call->inputs[DATA], *updates = call->inputs[UPDATES];
    PLAIT_TRY(need_choice(call->node, "reduction", REDUCTIONS));
    int32_t prim = combining_prim(call->node);
    PLAIT_TRY(keep_shape(call, prim == REPLACE ? PLAIT_ANY_SET
                               : prim == MEAN  ? PLAIT_NUMBER_SET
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

static void element_places(int64_t *offsets, const plait_run *run, int64_t first, int64_t count) {
    element_offsets(offsets, run->outputs[0], axis_attr(run), run->inputs[INDICES], first, count);
}

static plait_status elements_run(const plait_run *run) {
    int32_t axis = axis_attr(run);
    PLAIT_TRY(check_indices(run->inputs[INDICES], &run->outputs[0]->dims[axis], 1));
    return scatter(run, 1, element_places);
}

static plait_status nd_shape(const plait_shape *call) {
    plait_type picked = PLAIT_UNKNOWN_TYPE;
    PLAIT_TRY(picked_by_tuples(call, 0, &picked));
    return scatter_shape(call, &picked);
}

static void tuple_places(int64_t *offsets, const plait_run *run, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        offsets[i] = tuple_offset(run->outputs[0], 0, run->inputs[INDICES], first + i);
}

static plait_status nd_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0], *indices = run->inputs[INDICES];
    int32_t length = (int32_t)indices->dims[indices->rank - 1];
    PLAIT_TRY(check_indices(indices, out->dims, length));
    return scatter(run, plait_tensor_span(out, length, out->rank), tuple_places);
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
    } else if (prim == MEAN) {
        dy = widened(b, dy);
        plait_value *one = number_like(b, dy, 1);
        plait_value *counts =
            scattered(b, "add", plait_expand_like(b, one, dy), plait_expand_like(b, one, updates));
        input_grads[DATA] = MAKE(Div, dy, counts);
        input_grads[UPDATES] = gathered(b, input_grads[DATA]);
    } else {
        input_grads[DATA] =
            prim == REPLACE ? scattered(b, "none", dy, plait_filled_like(b, updates, 0)) : dy;
        input_grads[UPDATES] = gathered(b, dy);
    }
    return PLAIT_OK;
}

#define REDUCTION PLAIT_STRING("reduction", "none")
#define SCATTER_ELEMENTS(name)                                                                     \
    PLAIT_OP(name, 3, 3, .flags = PLAIT_OP_AMENDS,                                                 \
             .attrs = PLAIT_ATTRS(PLAIT_INT("axis", 0), REDUCTION), .shape = elements_shape,       \
             .reverse = reverse_type, .run = elements_run, .gradient = scatter_gradient)

const plait_op scatter_ops[] = {
    SCATTER_ELEMENTS("ScatterElements"),
    SCATTER_ELEMENTS("Scatter"),
    PLAIT_OP("ScatterND", 3, 3, .flags = PLAIT_OP_AMENDS, .attrs = PLAIT_ATTRS(REDUCTION),
             .shape = nd_shape, .reverse = reverse_type, .run = nd_run,
             .gradient = scatter_gradient),
    {0},
};
