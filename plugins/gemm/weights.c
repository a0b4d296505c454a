/* Weights in panels. The format depends on no size but the weight's own. */
#include "plugins/gemm/kernel.h"

/* A parameter that changes at every step is packed again as often. That pays if it has so many
 * readers, as in a recurrent network; else each product packs it on the way, in cache. */
enum { MANY_USES = 8 };

static bool is_updated(const plait_value *value) {
    for (int32_t use = 0; use < host->value_use_count(value); use++)
        if (host->node_phase(host->value_user(value, use, NULL)) == PLAIT_UPDATE)
            return true;
    return false;
}

static bool swaps_rows_and_columns(const plait_node *transpose) {
    plait_ints perm = plait_attr_ints(transpose, "perm");
    return plait_input_type(transpose, 0)->rank == 2 && (perm.count == 0 || perm.at[0] % 2 != 0);
}

weight weight_to_pack(const product *head, const plait_value *b) {
    weight w = {b, head->transposes_b, host->value_type(b)->dtype};
    const plait_node *transpose = plait_made_by(b, "Transpose");
    if (transpose && swaps_rows_and_columns(transpose))
        w = (weight){host->node_input(transpose, 0), !w.is_transposed, w.dtype};
    if (!plait_is_weight(w.value))
        return (weight){0};
    bool pays = plait_is_constant(w.value) || host->value_use_count(w.value) >= MANY_USES ||
                !is_updated(w.value);
    return pays ? w : (weight){0};
}

/* Many rows take as long either way, and a small weight stays in cache. */
static bool may_be_bound_by_reading(const weight *w, const product *head) {
    enum { LEAST_ELEMENTS = 32 << 10, MANY_ROWS = 32 };
    const plait_type *type = host->value_type(w->value), *result = host->value_type(head->result);
    double rows = 1;
    for (int32_t axis = 0; axis < result->rank - 1; axis++)
        rows *= plait_dim_is_number(result->dims[axis]) ? (double)result->dims[axis] : 1;
    return rows < MANY_ROWS && plait_dim_product(NULL, type, 0, type->rank) >= LEAST_ELEMENTS;
}

static plait_status find_narrowest(void *unused, const plait_tensor *floats, void *answer) {
    *(plait_dtype *)answer = plait_narrowest_dtype(floats->data, plait_tensor_count(floats));
    return PLAIT_OK;
}

/* The answer is kept in the store, which is also how a weight is read where it is mapped. */
plait_status narrow_weight(weight *w, const product *head) {
    if (w->dtype != PLAIT_F32 || !plait_is_constant(w->value) || !may_be_bound_by_reading(w, head))
        return PLAIT_OK;
    const plait_dtype *narrowest =
        host->value_pack(w->value, "gemm.narrowest", sizeof *narrowest, find_narrowest, NULL);
    if (!narrowest)
        return PLAIT_FAILED;
    w->dtype = *narrowest;
    return PLAIT_OK;
}

plait_matrix matrix_of(const plait_tensor *stack, bool is_transposed) {
    int32_t rows = stack->rank - (is_transposed ? 1 : 2);
    int32_t columns = stack->rank - (is_transposed ? 2 : 1);
    return (plait_matrix){stack->data, stack->dims[rows], stack->dims[columns],
                          stack->strides[rows], stack->strides[columns]};
}

static plait_status pack_matrices(void *arg, const plait_tensor *stack, void *packed) {
    const weight *w = arg;
    plait_matrix matrix = matrix_of(stack, w->is_transposed);
    int64_t floats = plait_packed_floats(matrix.rows, matrix.columns);
    for (int64_t i = 0; floats > 0 && i < plait_tensor_span(stack, 0, stack->rank - 2); i++) {
        if (w->dtype == PLAIT_F32)
            plait_pack_in_parallel((float *)packed + i * floats, &matrix);
        else
            plait_pack_halves((uint16_t *)packed + i * floats, w->dtype, &matrix, stack->dtype);
        matrix.data = (const char *)matrix.data +
                      matrix.rows * matrix.columns * plait_dtype_bytes(stack->dtype);
    }
    return PLAIT_OK;
}

const void *packed_weight(const weight *w) {
    const plait_type *type = host->value_type(w->value);
    plait_tensor shape = plait_tensor_make(PLAIT_F32, type->rank, type->dims, NULL);
    plait_matrix matrix = matrix_of(&shape, w->is_transposed);
    size_t bytes = plait_tensor_span(&shape, 0, shape.rank - 2) *
                   plait_packed_floats(matrix.rows, matrix.columns) * plait_dtype_bytes(w->dtype);
    plait_text format = {""};
    plait_text_add(&format, "gemm.panels%d.%s%s", (int)plait_panel_columns(),
                   plait_dtype_short_name(w->dtype), w->is_transposed ? ".transposed" : "");
    return host->value_pack(w->value, format.text, bytes, pack_matrices, (void *)w);
}
