#include "sdk/op/window.h"
#include "sdk/op/rules.h"

#include <inttypes.h>
#include <string.h>

enum { EXPLICIT, VALID, SAME_UPPER, SAME_LOWER };

typedef struct {
    int32_t padding;
    bool rounds_up;
    plait_ints kernel, strides, dilations, pads, output_padding, output_shape;
} settings;

static plait_status read_list(const plait_node *node, const char *name, int32_t count,
                              int64_t least, plait_ints *list) {
    *list = plait_attr_ints(node, name);
    if (list->count && list->count != count)
        return PLAIT_FAIL("%s has %d entries, but the input calls for %d", name, list->count,
                          count);
    for (int32_t i = 0; i < list->count; i++)
        if (list->at[i] < least || list->at[i] > INT32_MAX)
            return PLAIT_FAIL("%s holds %" PRId64 ", which is out of range", name, list->at[i]);
    return PLAIT_OK;
}

static plait_status read_padding(const plait_node *node, int32_t *padding) {
    static const char *const names[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
    const char *name = plait_attr_string(node, "auto_pad");
    for (*padding = 0; *padding < PLAIT_COUNT(names); ++*padding)
        if (!name[0] || strcmp(name, names[*padding]) == 0)
            return PLAIT_OK;
    return PLAIT_FAIL("auto_pad \"%s\" is not NOTSET, VALID, SAME_UPPER or SAME_LOWER", name);
}

static plait_status read_settings(const plait_node *node, int32_t rank, settings *s) {
    s->rounds_up = plait_attr_int(node, "ceil_mode");
    PLAIT_TRY(read_padding(node, &s->padding));
    PLAIT_TRY(read_list(node, "kernel_shape", rank, 1, &s->kernel));
    PLAIT_TRY(read_list(node, "strides", rank, 1, &s->strides));
    PLAIT_TRY(read_list(node, "dilations", rank, 1, &s->dilations));
    PLAIT_TRY(read_list(node, "pads", 2 * rank, 0, &s->pads));
    PLAIT_TRY(read_list(node, "output_padding", rank, 0, &s->output_padding));
    /* Some exporters put the batch and the channels in front. */
    bool whole = plait_attr_ints(node, "output_shape").count == rank + 2;
    PLAIT_TRY(read_list(node, "output_shape", whole ? rank + 2 : rank, 0, &s->output_shape));
    if (whole)
        s->output_shape = (plait_ints){s->output_shape.at + 2, rank};
    return PLAIT_OK;
}

static int64_t entry(plait_ints list, int32_t index, int64_t otherwise) {
    return list.count ? list.at[index] : otherwise;
}

static plait_dim reach(plait_graph *graph, const plait_window_axis *a) {
    return DIM(ADD, DIM(MUL, DIM(SUB, a->kernel, 1), a->dilation), 1);
}

/* The length that so many windows cover. */
static plait_dim cover(plait_graph *graph, const plait_window_axis *a, plait_dim windows) {
    return DIM(ADD, DIM(MUL, DIM(SUB, windows, 1), a->stride), reach(graph, a));
}

static void share_padding(plait_graph *graph, plait_window_axis *a, int32_t padding,
                          plait_dim total) {
    total = DIM(MAX, total, 0);
    a->pad_before = DIM(DIV, DIM(ADD, total, padding == SAME_UPPER ? 0 : 1), 2);
    a->pad_after = DIM(SUB, total, a->pad_before);
}

static void slide(plait_graph *graph, const settings *s, plait_window_axis *a) {
    if (s->padding >= SAME_UPPER) {
        a->output = DIM(DIV, DIM(ADD, a->input, a->stride - 1), a->stride);
        share_padding(graph, a, s->padding, DIM(SUB, cover(graph, a, a->output), a->input));
        return;
    }
    plait_dim padded = DIM(ADD, a->input, a->pad_before + a->pad_after);
    plait_dim room = DIM(SUB, padded, reach(graph, a));
    if (s->rounds_up) {
        /* The last window may hang over the end, but must start before the input's. */
        int64_t overhang = PLAIT_MIN(a->stride, reach(graph, a) - a->pad_after) - 1;
        room = DIM(ADD, room, PLAIT_MAX(overhang, -a->stride));
    }
    a->output = DIM(DIV, DIM(ADD, room, a->stride), a->stride);
    if (s->rounds_up)
        a->overhang = DIM(MAX, DIM(SUB, cover(graph, a, a->output), padded), 0);
}

static void spread(plait_graph *graph, const settings *s, int32_t axis, plait_window_axis *a) {
    plait_dim covered = cover(graph, a, a->input);
    plait_dim full = DIM(ADD, covered, entry(s->output_padding, axis, 0));
    if (s->output_shape.count || s->padding >= SAME_UPPER) {
        a->output = entry(s->output_shape, axis, DIM(MUL, a->input, a->stride));
        share_padding(graph, a, s->padding, DIM(SUB, full, a->output));
    } else {
        a->output = DIM(SUB, full, a->pad_before + a->pad_after);
    }
    a->pad_after = DIM(SUB, DIM(SUB, covered, a->pad_before), a->output);
}

static plait_status find_kernel(const settings *s, const plait_type *weight, int32_t axis,
                                plait_window_axis *a) {
    plait_dim implied = !weight            ? a->input
                        : weight->rank < 0 ? PLAIT_DIM_UNKNOWN
                                           : weight->dims[axis + 2];
    a->kernel = entry(s->kernel, axis, implied);
    if (weight && plait_dim_differs(a->kernel, implied))
        return PLAIT_FAIL("kernel_shape holds %" PRId64 ", but the weight is %s", a->kernel,
                          plait_type_text(weight).text);
    if (weight && a->kernel > INT32_MAX)
        return PLAIT_FAIL("the window has %" PRId64 " taps along an axis, which is out of range",
                          a->kernel);
    return a->kernel == 0 ? PLAIT_FAIL("the window is empty") : PLAIT_OK;
}

plait_status plait_window_resolve(plait_graph *graph, const plait_node *node,
                                  const plait_type *input, const plait_type *weight,
                                  plait_window *window) {
    if (input->rank < 0)
        return PLAIT_DECLINED;
    if (input->rank < 3)
        return PLAIT_FAIL("the input %s has no spatial axis", plait_type_text(input).text);
    if (weight && weight->rank >= 0 && weight->rank != input->rank)
        return PLAIT_FAIL("the input %s and the weight %s differ in rank",
                          plait_type_text(input).text, plait_type_text(weight).text);
    settings s;
    window->rank = input->rank - 2;
    PLAIT_TRY(read_settings(node, window->rank, &s));
    for (int32_t axis = 0; axis < window->rank; axis++) {
        plait_window_axis *a = &window->axes[axis];
        *a = (plait_window_axis){.stride = entry(s.strides, axis, 1),
                                 .dilation = entry(s.dilations, axis, 1),
                                 .input = input->dims[axis + 2]};
        if (s.padding == EXPLICIT) {
            a->pad_before = entry(s.pads, axis, 0);
            a->pad_after = entry(s.pads, window->rank + axis, 0);
        }
        PLAIT_TRY(find_kernel(&s, weight, axis, a));
        if (plait_is_op(node, "ConvTranspose"))
            spread(graph, &s, axis, a);
        else
            slide(graph, &s, a);
        if (plait_dim_is_number(a->output) && a->output < (a->input == 0 ? 0 : 1))
            return PLAIT_FAIL("the window and its padding leave no output along axis %d of %s",
                              axis + 2, plait_type_text(input).text);
        if (a->input == 0 && a->output > 0 && plait_is_op(node, "ConvTranspose"))
            return PLAIT_FAIL("axis %d of %s has nothing to spread", axis + 2,
                              plait_type_text(input).text);
    }
    return PLAIT_OK;
}

plait_window plait_window_of(const plait_node *node, const plait_tensor *input,
                             const plait_tensor *weight) {
    plait_type input_type = plait_type_of(input);
    plait_type weight_type = plait_type_of(weight ? weight : input);
    plait_window window = {0};
    plait_window_resolve(NULL, node, &input_type, weight ? &weight_type : NULL, &window);
    return window;
}
