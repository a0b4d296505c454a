/* Packing W and R: each gate of each direction is a matrix of its own, in panels. */
#include <string.h>

#include "plugins/recurrent/layer.h"

void convert_row(void *to, plait_dtype to_dtype, const void *from, plait_dtype from_dtype,
                 int64_t count) {
    if (to_dtype == from_dtype && count > 0)
        memcpy(to, from, count * plait_dtype_bytes(to_dtype));
    for (int64_t i = 0; to_dtype != from_dtype && i < count; i++)
        plait_store_double(to_dtype, to, i, plait_load_double(from_dtype, from, i));
}

int64_t packed_floats(const plait_recurrence *r, const int64_t *dims) {
    return dims[0] * r->cell * plait_packed_floats(dims[2], dims[1] / r->cell);
}

plait_status pack_weight(void *recurrence, const plait_tensor *weight, void *packed) {
    const plait_recurrence *r = recurrence;
    int64_t units = weight->dims[1] / r->cell, depth = weight->dims[2];
    size_t gate_bytes = units * depth * plait_dtype_bytes(weight->dtype);
    float *widened = NULL;
    if (weight->dtype != PLAIT_F32 && !(widened = host->allocate(units * depth * sizeof(float))))
        return PLAIT_FAILED;
    for (int64_t gate = 0; gate_bytes > 0 && gate < weight->dims[0] * r->cell; gate++) {
        const void *rows = (const char *)weight->data + gate * gate_bytes;
        if (widened)
            convert_row(widened, PLAIT_F32, rows, weight->dtype, units * depth);
        plait_pack_in_parallel((float *)packed + gate * plait_packed_floats(depth, units),
                               &(plait_matrix){widened ? widened : rows, depth, units, 1, depth});
    }
    host->free(widened);
    return PLAIT_OK;
}

const float *stored_weight(const plait_recurrence *r, const plait_value *weight) {
    plait_text format = {""};
    plait_text_add(&format, "recurrent.gates%d.panels%d", (int)r->cell, (int)plait_panel_columns());
    size_t bytes = packed_floats(r, host->value_type(weight)->dims) * sizeof(float);
    return host->value_pack(weight, format.text, bytes, pack_weight, (void *)r);
}
