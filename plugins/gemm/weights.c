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
    weight w = {b, head->transposes_b};
    const plait_node *transpose = plait_made_by(b, "Transpose");
    if (transpose && swaps_rows_and_columns(transpose))
        w = (weight){host->node_input(transpose, 0), !w.is_transposed};
    if (!is_weight(w.value))
        return (weight){0};
    bool pays = plait_is_constant(w.value) || host->value_use_count(w.value) >= MANY_USES ||
                !is_updated(w.value);
    return pays ? w : (weight){0};
}

plait_matrix matrix_of(const plait_tensor *stack, bool is_transposed) {
    int32_t rows = stack->rank - (is_transposed ? 1 : 2);
    int32_t columns = stack->rank - (is_transposed ? 2 : 1);
    return (plait_matrix){stack->data, stack->dims[rows], stack->dims[columns],
                          stack->strides[rows], stack->strides[columns]};
}

static plait_status pack_matrices(void *w, const plait_tensor *stack, void *packed) {
    plait_matrix matrix = matrix_of(stack, ((const weight *)w)->is_transposed);
    int64_t floats = plait_packed_floats(matrix.rows, matrix.columns);
    for (int64_t i = 0; floats > 0 && i < plait_tensor_span(stack, 0, stack->rank - 2); i++) {
        plait_pack_in_parallel((float *)packed + i * floats, &matrix);
        matrix.data = (const char *)matrix.data + matrix.rows * matrix.columns * sizeof(float);
    }
    return PLAIT_OK;
}

const float *packed_weight(const weight *w) {
    const plait_type *type = host->value_type(w->value);
    plait_tensor shape = plait_tensor_make(PLAIT_F32, type->rank, type->dims, NULL);
    plait_matrix matrix = matrix_of(&shape, w->is_transposed);
    size_t bytes = plait_tensor_span(&shape, 0, shape.rank - 2) *
                   plait_packed_floats(matrix.rows, matrix.columns) * sizeof(float);
    plait_text format = {""};
    plait_text_add(&format, "gemm.panels%d%s", (int)plait_panel_columns(),
                   w->is_transposed ? ".transposed" : "");
    return host->value_pack(w->value, format.text, bytes, pack_matrices, (void *)w);
}
