/* A tile of running results takes in a tile of the input at a time. The tile lies across many
 * outputs, or along the elements of one, whichever reads memory in order. */
#include "plugins/ops/shared/fold.h"

#include <math.h>

#include "plugins/ops/shared/lines.h"

enum { TILE = 256 };

typedef struct {
    const plait_tensor *output;
    plait_tensor input;
    plait_reduction how;
    int64_t outputs, length; /* each output folds `length` elements */
} folding;

plait_wide neutral_element(int32_t prim, plait_dtype dtype) {
    bool low = prim == PLAIT_PRIM_MAX;
    if (plait_is_float(dtype))
        return (plait_wide){.f = prim == PLAIT_PRIM_ADD   ? 0
                                 : prim == PLAIT_PRIM_MUL ? 1
                                 : low                    ? -INFINITY
                                                          : INFINITY};
    if (prim == PLAIT_PRIM_ADD || prim == PLAIT_PRIM_MUL)
        return (plait_wide){.i = prim == PLAIT_PRIM_MUL};
    uint64_t highest = UINT64_MAX >> (64 - 8 * plait_dtype_bytes(dtype) + plait_is_signed(dtype));
    return (plait_wide){.u = !low ? highest : plait_is_signed(dtype) ? ~highest : 0};
}

static void start(const folding *f, plait_wide *results, int64_t count) {
    plait_wide neutral = neutral_element(f->how.prim, f->input.dtype);
    for (int64_t k = 0; k < count; k++)
        results[k] = neutral;
}

static plait_status take_in(const folding *f, plait_wide *results, int64_t first, int64_t count,
                            meter *m) {
    plait_wide tile[TILE];
    plait_wide_read(tile, &f->input, first, count);
    plait_wide_apply(f->how.prim, f->input.dtype, results, results, tile, count);
    return spend(m, count);
}

static void finish(const folding *f, plait_wide *results, int64_t first, int64_t count) {
    plait_dtype dtype = f->input.dtype;
    plait_wide length =
        plait_is_float(dtype) ? (plait_wide){.f = (double)f->length} : (plait_wide){.i = f->length};
    for (int64_t k = 0; f->how.averages && k < count; k++)
        plait_wide_apply(PLAIT_PRIM_DIV, dtype, &results[k], &results[k], &length, 1);
    plait_wide_write(f->output, first, results, count);
}

static plait_status fold_across(const void *job, int64_t tile, plait_wide *scratch, meter *m) {
    const folding *f = job;
    int64_t count = PLAIT_MIN(TILE, f->outputs - tile * TILE);
    plait_wide results[TILE];
    start(f, results, count);
    for (int64_t i = 0; i < f->length; i++)
        PLAIT_TRY(take_in(f, results, i * f->outputs + tile * TILE, count, m));
    finish(f, results, tile * TILE, count);
    return PLAIT_OK;
}

static plait_status fold_along(const void *job, int64_t output, plait_wide *scratch, meter *m) {
    const folding *f = job;
    int64_t width = PLAIT_MIN(TILE, f->length);
    plait_wide results[TILE];
    start(f, results, width);
    for (int64_t i = 0; i < f->length; i += TILE)
        PLAIT_TRY(take_in(f, results, output * f->length + i, PLAIT_MIN(TILE, f->length - i), m));
    for (int64_t half; (half = width / 2) > 0; width -= half)
        plait_wide_apply(f->how.prim, f->input.dtype, results, results, results + width - half,
                         half);
    finish(f, results, output, 1);
    return PLAIT_OK;
}

static bool folds_innermost_axis(const plait_tensor *input, uint32_t axes) {
    plait_order order = plait_order_of(input);
    for (int32_t position = input->rank - 1; position >= 0; position--) {
        int32_t axis = plait_order_axis(order, position);
        if (input->dims[axis] > 1)
            return axes >> axis & 1;
    }
    return false;
}

plait_status fold_tensor(const plait_run *run, const plait_tensor *output,
                         const plait_tensor *input, const plait_reduction *how) {
    enum { SHORT = 16 };
    folding f = {.output = output, .how = *how, .outputs = plait_tensor_count(output)};
    f.length = plait_tensor_count(input) / f.outputs;
    if (f.length >= SHORT && (f.outputs < SHORT || folds_innermost_axis(input, how->axes))) {
        f.input = with_axes_last(input, how->axes);
        return for_each_costly_line(run, f.outputs, f.length, 0, fold_along, &f);
    }
    f.input = with_axes_last(input, ~how->axes);
    return for_each_costly_line(run, plait_ceil_div(f.outputs, TILE), f.length * TILE, 0,
                                fold_across, &f);
}
