/* Weights in panels. The format depends on no size but the weight's own. */
#include "plugins/gemm/kernel.h"

plait_matrix matrix_of_b(const product *head, const plait_tensor *b) {
    int32_t rows = b->rank - (head->transposes_b ? 1 : 2);
    int32_t columns = b->rank - (head->transposes_b ? 2 : 1);
    return (plait_matrix){b->data, b->dims[rows], b->dims[columns], b->strides[rows],
                          b->strides[columns]};
}

static plait_status pack_matrices(void *head, const plait_tensor *weight, void *packed) {
    plait_matrix matrix = matrix_of_b(head, weight);
    int64_t floats = plait_packed_floats(matrix.rows, matrix.columns);
    for (int64_t i = 0; floats > 0 && i < plait_tensor_span(weight, 0, weight->rank - 2); i++) {
        plait_pack_in_parallel((float *)packed + i * floats, &matrix);
        matrix.data = (const char *)matrix.data + matrix.rows * matrix.columns * sizeof(float);
    }
    return PLAIT_OK;
}

const float *packed_weight(const product *head) {
    const plait_type *type = host->value_type(head->b);
    plait_tensor shape = plait_tensor_make(PLAIT_F32, type->rank, type->dims, NULL);
    plait_matrix matrix = matrix_of_b(head, &shape);
    size_t bytes = plait_tensor_span(&shape, 0, shape.rank - 2) *
                   plait_packed_floats(matrix.rows, matrix.columns) * sizeof(float);
    plait_text format = {""};
    plait_text_add(&format, "gemm.panels%d%s", (int)plait_panel_columns(),
                   head->transposes_b ? ".transposed" : "");
    return host->value_pack(head->b, format.text, bytes, pack_matrices, (void *)head);
}
