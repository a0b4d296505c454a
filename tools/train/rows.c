#include "tools/train/rows.h"

#include <omp.h>

#include "sdk/base/copy.h"
#include "tools/tensor_file.h"

plait_tensor plait_view_rows(const plait_tensor *tensor, int64_t first, int64_t count) {
    plait_tensor view = *tensor;
    if (view.rank > 0) {
        view.dims[0] = count;
        view.data =
            (char *)view.data + first * view.strides[0] * (int64_t)plait_dtype_bytes(view.dtype);
    }
    return view;
}

plait_status plait_allocate_rows(plait_arena *arena, const plait_tensor *like, int64_t count,
                                 plait_tensor *to) {
    plait_tensor shape = plait_view_rows(like, 0, count);
    PLAIT_TRY(plait_check_sizes(shape.dtype, shape.rank, shape.dims));
    *to = plait_tensor_make(shape.dtype, shape.rank, shape.dims,
                            plait_allocate_data(arena, plait_tensor_bytes(&shape)));
    return to->data ? PLAIT_OK : PLAIT_FAILED;
}

/* Outside a model's run, a large copy would take all cores, whatever count the model was given. */
void plait_gather_rows(const plait_tensor *to, const plait_tensor *from, const int64_t *rows) {
    int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    for (int64_t i = 0; i < (to->rank ? to->dims[0] : 1); i++) {
        plait_tensor place = plait_view_rows(to, i, 1), row = plait_view_rows(from, rows[i], 1);
        plait_copy(&place, &row);
    }
    omp_set_num_threads(threads);
}
