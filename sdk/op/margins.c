#include "sdk/op/margins.h"

#include "sdk/op/op.h"
#include "sdk/op/rules.h"

enum { PADS = 1, PAD_AXES = 3 };

typedef struct {
    int32_t mode;
    const plait_tensor *constant;
    plait_copier copier;
} filling;

plait_tensor plait_narrowed(const plait_tensor *tensor, int32_t axis, int64_t first,
                            int64_t count) {
    plait_tensor view = *tensor;
    view.dims[axis] = count;
    if (plait_tensor_count(&view) > 0)
        view.data = plait_element(tensor, first * tensor->strides[axis]);
    return view;
}

plait_margins plait_margins_of(const plait_node *pad, const plait_tensor *const *inputs,
                               int32_t n_inputs) {
    plait_margins margins = {choice_of(pad, "mode", PLAIT_PAD_MODES)};
    plait_sizes pads = plait_sizes_of(inputs[PADS]);
    plait_sizes axes = plait_sizes_of(n_inputs > PAD_AXES ? inputs[PAD_AXES] : NULL);
    for (int32_t i = 0, count = pads.count / 2; i < count; i++) {
        int32_t axis = axes.count ? plait_axis(axes.at[i], inputs[0]->rank) : i;
        margins.before[axis] = pads.at[i];
        margins.after[axis] = pads.at[count + i];
    }
    return margins;
}

static plait_tensor flipped(const plait_tensor *tensor, int32_t axis) {
    plait_tensor view = plait_narrowed(tensor, axis, tensor->dims[axis] - 1, tensor->dims[axis]);
    view.strides[axis] = -view.strides[axis];
    return view;
}

/* The view is filled up to `filled` along the axis; this fills the rest. A pattern that repeats is
 * copied from all that is there, so it doubles each time. */
static plait_status extend(const filling *f, const plait_tensor *view, int32_t axis,
                           int64_t filled) {
    while (filled < view->dims[axis]) {
        int64_t count = view->dims[axis] - filled;
        plait_tensor from = plait_narrowed(view, axis, filled - 1, 1);
        if (f->mode == PLAIT_PAD_WRAP) {
            count = PLAIT_MIN(count, filled);
            from = plait_narrowed(view, axis, 0, count);
        } else if (f->mode == PLAIT_PAD_REFLECT && filled > 1) {
            count = PLAIT_MIN(count, filled - 1);
            from = plait_narrowed(view, axis, filled - 1 - count, count);
            from = flipped(&from, axis);
        }
        plait_tensor to = plait_narrowed(view, axis, filled, count);
        PLAIT_TRY(f->copier.copy(f->copier.arg, &to,
                                 f->mode == PLAIT_PAD_CONSTANT ? f->constant : &from));
        filled += count;
    }
    return PLAIT_OK;
}

static plait_tensor cut(const plait_margins *margins, const plait_tensor *input) {
    plait_tensor kept = *input;
    for (int32_t axis = 0; axis < kept.rank; axis++) {
        int64_t first = -PLAIT_MAX(PLAIT_MIN(margins->before[axis], 0), -kept.dims[axis]);
        int64_t left = kept.dims[axis] - first + PLAIT_MIN(margins->after[axis], 0);
        kept = plait_narrowed(&kept, axis, first, PLAIT_MAX(left, 0));
    }
    return kept;
}

/* What is done grows to the output's size an axis at a time. */
plait_status plait_surround(const plait_margins *margins, const plait_tensor *output,
                            const plait_tensor *input, const plait_tensor *constant,
                            plait_copier copier) {
    plait_tensor scalar =
        plait_tensor_make(output->dtype, 0, NULL, constant ? constant->data : NULL);
    filling f = {margins->mode, constant ? &scalar : NULL, copier};
    plait_tensor kept = cut(margins, input);
    if (plait_tensor_count(&kept) == 0)
        return copier.copy(copier.arg, output, f.constant);
    plait_tensor done = *output;
    for (int32_t axis = 0; axis < output->rank; axis++)
        done = plait_narrowed(&done, axis, PLAIT_MAX(margins->before[axis], 0), kept.dims[axis]);
    PLAIT_TRY(copier.copy(copier.arg, &done, &kept));
    for (int32_t axis = output->rank - 1; axis >= 0; axis--) {
        int64_t before = PLAIT_MAX(margins->before[axis], 0);
        plait_tensor onwards = plait_narrowed(&done, axis, 0, output->dims[axis] - before);
        PLAIT_TRY(extend(&f, &onwards, axis, kept.dims[axis]));
        plait_tensor backwards = plait_narrowed(&done, axis, -before, before + kept.dims[axis]);
        backwards = flipped(&backwards, axis);
        PLAIT_TRY(extend(&f, &backwards, axis, kept.dims[axis]));
        done = plait_narrowed(&done, axis, -before, output->dims[axis]);
    }
    return PLAIT_OK;
}
