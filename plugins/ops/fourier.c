/* DFT and STFT. A signal's last axis has size 1 if it is real, and 2 if it is complex. */
#include <inttypes.h>
#include <string.h>

#include "plugins/ops/shared/fft.h"
#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* ---- The kernel of both */

typedef struct {
    plait_tensor input, output; /* each line is the last two axes */
    bool inverse;
    const plait_wide *window; /* may be NULL */
    fft_plan plan;
    int64_t lines, per_batch; /* short lines are read and written several at a time */
} transforming;

static int64_t points_of(const plait_tensor *lines) {
    return lines->dims[lines->rank - 2];
}

static int64_t parts_of(const plait_tensor *lines) {
    return lines->dims[lines->rank - 1];
}

/* Pads the line with zeros. Half a spectrum, for a real result, gets its other half. */
static void load_signal(const transforming *t, phasor *signal, const plait_wide *line) {
    int64_t n = t->plan.length, count = points_of(&t->input), parts = parts_of(&t->input);
    for (int64_t k = 0; k < count; k++) {
        phasor z = {line[k * parts].f, parts == 2 ? line[2 * k + 1].f : 0};
        if (t->window)
            z *= t->window[k].f;
        signal[k] = (phasor){z[0], t->inverse ? -z[1] : z[1]};
    }
    memset(signal + count, 0, (n - count) * sizeof *signal);
    for (int64_t k = 1; parts_of(&t->output) == 1 && 2 * k < n; k++)
        signal[n - k] = conjugate(signal[k]);
}

/* The inverse is the conjugate of the conjugate's transform, scaled. */
static void store_spectrum(const transforming *t, plait_wide *line, phasor *spectrum) {
    int64_t n = t->plan.length, count = points_of(&t->output), parts = parts_of(&t->output);
    for (int64_t k = 0; t->inverse && k < count; k++)
        spectrum[k] = conjugate(spectrum[k]) * (1 / (double)n);
    /* A real signal has these real. Rounding must not decide between a phase of pi and -pi. */
    if (parts_of(&t->input) == 1)
        spectrum[0][1] = spectrum[n % 2 ? 0 : n / 2][1] = 0;
    if (parts == 2)
        memcpy(line, spectrum, count * sizeof *spectrum);
    for (int64_t k = 0; parts == 1 && k < count; k++)
        line[k].f = spectrum[k][0];
}

static void transform_batch(const void *job, int64_t batch, plait_wide *scratch) {
    const transforming *t = job;
    int64_t first = batch * t->per_batch, count = PLAIT_MIN(t->per_batch, t->lines - first);
    int64_t read = points_of(&t->input) * parts_of(&t->input);
    int64_t written = points_of(&t->output) * parts_of(&t->output);
    phasor *work = (phasor *)scratch;
    /* The results may be longer than the lines, and so start far enough before them. */
    plait_wide *results = (plait_wide *)(work + 2 * t->plan.room);
    plait_wide *lines = results + count * (2 * t->plan.length - read);
    if (read > 0)
        plait_wide_read(lines, &t->input, first * read, count * read);
    for (int64_t i = 0; i < count; i++) {
        load_signal(t, work, lines + i * read);
        store_spectrum(t, results + i * written, fft_forward(&t->plan, work));
    }
    plait_wide_write(&t->output, first * written, results, count * written);
}

static plait_status transform_lines(transforming *t, int64_t length, bool in_floats) {
    enum { BATCH_POINTS = 512 };
    PLAIT_SCOPED_ARENA(arena);
    PLAIT_TRY(fft_prepare(&arena, length, in_floats, &t->plan));
    int64_t used = parts_of(&t->output) == 1 ? length / 2 + 1 : length;
    t->input.dims[t->input.rank - 2] = PLAIT_MIN(points_of(&t->input), used);
    t->lines = plait_tensor_span(&t->output, 0, t->output.rank - 2);
    t->per_batch = plait_ceil_div(BATCH_POINTS, length);
    return for_each_line(plait_ceil_div(t->lines, t->per_batch), 8 * t->per_batch * t->plan.room,
                         4 * t->plan.room + 2 * t->per_batch * length, transform_batch, t);
}

/* Checks input 0, and gives output 0 its dtype. */
static plait_status need_signal(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_dim parts = dim_of(in, -1);
    if (plait_dim_differs(parts, 1) && plait_dim_differs(parts, 2))
        return PLAIT_FAIL("the last axis of %s must have size 1, or 2 for a complex signal",
                          plait_type_text(in).text);
    return plait_share_dtype(call, 0, 1, PLAIT_FLOAT_SET);
}

static plait_dim one_side(plait_graph *graph, plait_dim length) {
    return DIM(ADD, DIM(DIV, length, 2), 1);
}

/* ---- DFT */

enum { SIGNAL, DFT_LENGTH, AXIS };
enum { DEFAULT_AXIS = -2 };

UPGRADE(dft_upgrade, 20) {
    plait_attr axis = draft_take(d, "axis", PLAIT_ATTR_INT);
    plait_builder b = d->builder;
    draft_set_input(d, AXIS, MAKE(Squeeze, INTS(axis.size ? axis.i : 1)));
    return draft_finish(d, results);
}

static plait_status dft_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[SIGNAL];
    plait_type *out = call->outputs[0];
    bool onesided = plait_attr_int(call->node, "onesided");
    bool to_real = onesided && plait_attr_int(call->node, "inverse");
    plait_dim length = PLAIT_DIM_UNKNOWN;
    plait_sizes axes;
    PLAIT_TRY(plait_need_rank(call, SIGNAL, 2, PLAIT_MAX_RANK));
    PLAIT_TRY(need_signal(call));
    PLAIT_TRY(read_size(call, DFT_LENGTH, &length));
    PLAIT_TRY(plait_need_scalar(call, AXIS));
    PLAIT_TRY(plait_read_sizes(call, AXIS, &axes));
    if (in->rank < 0)
        return PLAIT_OK;
    PLAIT_TRY(plait_set_rank(out, in->rank));
    if (axes.known) {
        int32_t axis;
        PLAIT_TRY(plait_check_axis(axes.count ? axes.at[0] : DEFAULT_AXIS, in->rank, &axis));
        if (axis == in->rank - 1)
            return PLAIT_FAIL("the last axis holds the parts of a number, so has no transform");
        if (!plait_shape_input(call, DFT_LENGTH))
            length = to_real ? DIM(MUL, DIM(SUB, in->dims[axis], 1), 2) : in->dims[axis];
        PLAIT_TRY(need_positive(length, "the transform's length"));
        plait_copy_shape(out, in);
        out->dims[axis] = onesided && !to_real ? one_side(graph, length) : length;
    }
    out->dims[in->rank - 1] = to_real ? 1 : 2;
    return PLAIT_OK;
}

static int64_t scalar_or(const plait_tensor *scalar, int64_t otherwise) {
    return scalar ? plait_integer_at(scalar, 0) : otherwise;
}

static plait_status dft_run(const plait_run *run) {
    const plait_tensor *x = run->inputs[SIGNAL], *y = run->outputs[0];
    int32_t axis;
    PLAIT_TRY(
        plait_check_axis(scalar_or(plait_run_input(run, AXIS), DEFAULT_AXIS), x->rank, &axis));
    uint32_t line = 1U << axis | 1U << (x->rank - 1);
    transforming t = {with_axes_last(x, line), with_axes_last(y, line),
                      plait_attr_int(run->node, "inverse")};
    int64_t length = scalar_or(plait_run_input(run, DFT_LENGTH), (t.inverse ? y : x)->dims[axis]);
    /* ONNX's tests hold a float32 result to float32's own rounding errors. */
    return transform_lines(&t, length, x->dtype == PLAIT_F32);
}

/* How many bins of a whole spectrum each bin of its one side stands for, along the axis of x. */
static plait_value *multiplicities(plait_builder b, plait_value *x, plait_value *axis,
                                   plait_value *length) {
    plait_value *zero = number_like(b, length, 0), *one = number_like(b, length, 1);
    plait_value *doubled = MAKE(Range, zero, MAKE(Add, length, one), number_like(b, length, 2));
    plait_value *alone = MAKE(Equal, MAKE(Mod, doubled, length), zero);
    plait_value *ones = MAKE(Expand, one, MAKE(Shape, plait_shape_of(b, x)));
    plait_value *shape = MAKE(ScatterElements, ones, MAKE(Reshape, axis, INTS(1)), INTS(-1));
    return MAKE(Reshape, MAKE(Where, alone, number_like(b, x, 1), number_like(b, x, 2)), shape);
}

/* The transform in the other direction, scaled, and then cut or padded to the signal's shape. */
GRADIENT(dft_gradient) {
    bool inverse = plait_attr_int(b.origin, "inverse");
    bool to_real = inverse && plait_attr_int(b.origin, "onesided");
    plait_value *axis = host->node_input(b.origin, AXIS);
    plait_value *length = host->node_input(b.origin, DFT_LENGTH);
    axis = axis ? axis : plait_build_scalar(b, PLAIT_I64, DEFAULT_AXIS);
    length = length ? plait_cast_to(b, length, PLAIT_I64)
                    : MAKE(Gather, plait_shape_of(b, inverse ? y : x), axis);
    length = MAKE(Squeeze, length);
    plait_value *dx = PLAIT_BUILD(
        b, "DFT", PLAIT_ATTRS(PLAIT_INT("inverse", !inverse), PLAIT_INT("onesided", to_real)),
        widened(b, dy), length, axis);
    dx = PLAIT_BUILD(b, inverse ? "Div" : "Mul", NULL, dx, MAKE(CastLike, length, dx));
    if (to_real)
        dx = MAKE(Mul, dx, multiplicities(b, dx, axis, length));
    plait_value *missing = MAKE(Sub, plait_shape_of(b, x), MAKE(Shape, dx));
    return plait_reshape_like(b, MAKE(Pad, dx, JOIN(MAKE(Sub, missing, missing), missing)), x);
}

/* ---- STFT */

enum { FRAME_STEP = 1, WINDOW, FRAME_LENGTH };

static plait_status stft_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    const plait_type *in = call->inputs[SIGNAL], *window = plait_shape_input(call, WINDOW);
    plait_type *out = call->outputs[0];
    bool onesided = plait_attr_int(call->node, "onesided");
    PLAIT_TRY(plait_need_rank(call, SIGNAL, 2, 3));
    PLAIT_TRY(plait_need_rank(call, WINDOW, 1, 1));
    /* PyTorch exports a real signal without the last axis. */
    PLAIT_TRY(in->rank == 3 ? need_signal(call) : plait_share_dtype(call, 0, 1, PLAIT_FLOAT_SET));
    PLAIT_TRY(plait_need_dtype(call, WINDOW, in->dtype ? PLAIT_ONLY(in->dtype) : PLAIT_FLOAT_SET));
    plait_dim samples = dim_of(in, 1), step = 0, length = window ? dim_of(window, 0) : samples;
    PLAIT_TRY(read_size(call, FRAME_STEP, &step));
    PLAIT_TRY(read_size(call, FRAME_LENGTH, &length));
    PLAIT_TRY(need_positive(step, "frame_step"));
    PLAIT_TRY(need_positive(length, "the frame's length"));
    if (window && plait_dim_differs(dim_of(window, 0), length))
        return PLAIT_FAIL("the window is %s, but frame_length is %" PRId64,
                          plait_type_text(window).text, length);
    if (plait_dim_differs(length, samples) && length > samples)
        return PLAIT_FAIL("a frame of %" PRId64 " is longer than the signal, %s", length,
                          plait_type_text(in).text);
    out->rank = 4;
    out->dims[0] = dim_of(in, 0);
    out->dims[1] = DIM(ADD, DIM(DIV, DIM(SUB, samples, length), step), 1);
    out->dims[2] = onesided ? one_side(graph, length) : length;
    out->dims[3] = 2;
    return PLAIT_OK;
}

/* The frames are a view in which they overlap. */
static plait_status stft_run(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    const plait_tensor *x = run->inputs[SIGNAL], *window = plait_run_input(run, WINDOW);
    int64_t length =
        scalar_or(plait_run_input(run, FRAME_LENGTH), window ? window->dims[0] : x->dims[1]);
    int64_t parts = plait_tensor_span(x, 2, x->rank);
    int64_t dims[] = {x->dims[0], run->outputs[0]->dims[1], length, parts};
    transforming t = {plait_tensor_make(x->dtype, 4, dims, x->data), *run->outputs[0]};
    t.input.strides[0] = x->dims[1] * parts;
    t.input.strides[1] = PLAIT_MIN(scalar_or(run->inputs[FRAME_STEP], 0), x->dims[1]) * parts;
    if (window) {
        plait_wide *weights = PLAIT_NEW(&arena, plait_wide, length);
        if (!weights)
            return PLAIT_FAILED;
        plait_wide_read(weights, window, 0, length);
        t.window = weights;
    }
    return transform_lines(&t, length, false);
}

/* It is there for the gradient. */
static plait_status stft_expand(plait_node *node, plait_value **results) {
    plait_builder b = plait_builder_at(node);
    plait_value *x = host->node_input(node, SIGNAL), *window = host->node_input(node, WINDOW);
    plait_value *length = host->node_input(node, FRAME_LENGTH);
    if (!knows_inputs(node))
        return PLAIT_DECLINED;
    x = with_trailing_axes(b, widened(b, x), 3 - rank_of(x));
    plait_value *samples = size_along(b, x, 1), *one = plait_build_scalar(b, PLAIT_I64, 1);
    length = length   ? plait_cast_to(b, length, PLAIT_I64)
             : window ? size_along(b, window, 0)
                      : samples;
    length = MAKE(Squeeze, length);
    plait_value *zero = number_like(b, one, 0);
    plait_value *step =
        MAKE(Squeeze, plait_cast_to(b, host->node_input(node, FRAME_STEP), PLAIT_I64));
    plait_value *end = MAKE(Add, MAKE(Sub, MAKE(Squeeze, samples), length), one);
    plait_value *places = MAKE(Add, with_trailing_axes(b, MAKE(Range, zero, end, step), 1),
                               MAKE(Range, zero, length, one));
    plait_value *frames = PLAIT_BUILD(b, "Gather", PLAIT_ATTRS(PLAIT_INT("axis", 1)), x, places);
    if (window)
        frames = MAKE(Mul, frames, with_trailing_axes(b, widened(b, window), 1));
    return give(b, results, 0, PLAIT_BUILD(b, "DFT", host->node_attrs(node), frames));
}

const plait_op fourier_ops[] = {
    PLAIT_OP("DFT", 1, 3, .size_inputs = 1 << DFT_LENGTH | 1 << AXIS,
             .attrs = PLAIT_ATTRS(PLAIT_INT("inverse", 0), PLAIT_INT("onesided", 0)),
             .upgrade = dft_upgrade, .shape = dft_shape, .reverse = reverse_dtype, .run = dft_run,
             .gradient = dft_gradient),
    PLAIT_OP("STFT", 2, 4, .size_inputs = 1 << FRAME_STEP | 1 << FRAME_LENGTH,
             .attrs = PLAIT_ATTRS(PLAIT_INT("onesided", 1)), .shape = stft_shape,
             .reverse = reverse_dtype, .run = stft_run, .expand = stft_expand),
    {0},
};
