/* With the axes in the output's memory order, each pass sees [outer, size, inner] and works on
 * contiguous rows of `inner` elements, whichever layout that is. */
#include "plugins/ops/shared/resample.h"

#include <math.h>
#include <string.h>

#include "plugins/ops/shared/lines.h"

double filter_weight(bool cubic, double a, double distance) {
    double d = fabs(distance);
    if (!cubic)
        return fmax(1 - d, 0);
    return d <= 1  ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? a * (((d - 5) * d + 8) * d - 4)
                   : 0;
}

double cubic_slope(double a, double distance) {
    double d = fabs(distance);
    double slope = d <= 1  ? (3 * (a + 2) * d - 2 * (a + 3)) * d
                   : d < 2 ? a * ((3 * d - 10) * d + 8)
                           : 0;
    return distance < 0 ? -slope : slope;
}

plait_status transpose_sampling(plait_arena *arena, sampling *s, int64_t n_inputs,
                                int64_t n_outputs, const bool *is_blank) {
    int64_t *readers = PLAIT_NEW(arena, int64_t, n_inputs);
    sampling back = {.taps = 2};
    for (int64_t k = 0; readers && k < n_outputs * s->taps; k++) {
        readers[s->indices[k]]++;
        back.taps = PLAIT_MAX(back.taps, plait_round_up(readers[s->indices[k]], 2));
    }
    back.indices = PLAIT_NEW(arena, int64_t, n_inputs * back.taps);
    back.weights = PLAIT_NEW(arena, double, n_inputs *back.taps);
    if (!readers || !back.indices || !back.weights)
        return PLAIT_FAILED;
    for (int64_t k = 0; k < n_outputs * s->taps; k++) {
        int64_t input = s->indices[k], tap = input * back.taps + --readers[input];
        back.indices[tap] = k / s->taps;
        back.weights[tap] = is_blank[k / s->taps] ? 0 : s->weights ? s->weights[k] : 1;
    }
    *s = back;
    return PLAIT_OK;
}

enum { PART_ELEMENTS = 4096 };

/* The target may be a slice of a wider tensor, as a part of a Concat is. A row is then several runs
 * of `width` elements, which start `pitch` apart. */
typedef struct {
    plait_tensor from, to;
    sampling how;
    int64_t from_size, to_size, inner;
    int64_t runs, width, pitch;
    int64_t part_rows, parts;
} pass;

static inline __attribute__((always_inline)) void copy_rows(char *to, const char *from,
                                                            const int64_t *indices, int64_t rows,
                                                            const pass *p, size_t item,
                                                            int64_t width) {
    size_t to_step = p->runs * p->pitch * item, from_step = p->inner * item;
    for (int64_t j = 0; j < rows; j++)
        memcpy(to + j * to_step, from + indices[j] * from_step, width * item);
}

#define BLEND(dtype, type, name)                                                                   \
    typedef type name##_t;                                                                         \
    static void blend_##name(name##_t *restrict to, const name##_t *from, sampling how,            \
                             int64_t rows, const pass *p) {                                        \
        int64_t inner = p->inner, width = p->width, step = p->runs * p->pitch;                     \
        for (int64_t t = 0; t < how.taps; t += 2) {                                                \
            const int64_t *at = how.indices + t;                                                   \
            const double *weight = how.weights + t;                                                \
            for (int64_t j = 0; j < rows; j++, at += how.taps, weight += how.taps) {               \
                const name##_t *a = from + at[0] * inner, *b = from + at[1] * inner;               \
                name##_t u = (name##_t)weight[0], v = (name##_t)weight[1];                         \
                if (t == 0 && width == 1)                                                          \
                    to[j * step] = u * *a + v * *b;                                                \
                else if (t == 0)                                                                   \
                    for (int64_t i = 0; i < width; i++)                                            \
                        to[j * step + i] = u * a[i] + v * b[i];                                    \
                else                                                                               \
                    for (int64_t i = 0; i < width; i++)                                            \
                        to[j * step + i] += u * a[i] + v * b[i];                                   \
            }                                                                                      \
        }                                                                                          \
    }
PLAIT_NATIVE_FLOAT_TYPES(BLEND)

static void resample_part(const void *job, int64_t part, plait_wide *scratch) {
    const pass *p = job;
    int64_t outer = part / p->parts;
    int64_t first = part % p->parts * p->part_rows;
    int64_t rows = PLAIT_MIN(p->part_rows, p->to_size - first);
    size_t item = plait_dtype_bytes(p->to.dtype);
    sampling how = p->how;
    how.indices += first * how.taps;
    how.weights = how.weights ? how.weights + first * how.taps : NULL;
    for (int64_t run = 0; run < p->runs; run++) {
        void *to = plait_element(&p->to, ((outer * p->to_size + first) * p->runs + run) * p->pitch);
        const void *from =
            plait_element(&p->from, outer * p->from_size * p->inner + run * p->width);
        if (!how.weights && item == 4 && p->width == 1)
            copy_rows(to, from, how.indices, rows, p, 4, 1);
        else if (!how.weights)
            copy_rows(to, from, how.indices, rows, p, item, p->width);
        else if (p->to.dtype == PLAIT_F32)
            blend_f32(to, from, how, rows, p);
        else
            blend_f64(to, from, how, rows, p);
    }
}

/* Whether a pass can write this: it is row-major, but perhaps for a gap after its last axis. */
static bool is_within_reach(const plait_tensor *to, int32_t axis) {
    plait_tensor filled = *to;
    int32_t last = to->rank - 1;
    if (axis < last && to->dims[last - 1] > 1)
        filled.dims[last] = PLAIT_MAX(to->dims[last], to->strides[last - 1]);
    return plait_has_order(&filled, PLAIT_ROW_MAJOR);
}

static plait_status resample_axis(const plait_tensor *to, const plait_tensor *from, int32_t axis,
                                  sampling how) {
    pass p = {.from = *from,
              .to = *to,
              .how = how,
              .from_size = from->dims[axis],
              .to_size = to->dims[axis],
              .inner = plait_tensor_span(to, axis + 1, to->rank)};
    bool has_gaps = !plait_has_order(to, PLAIT_ROW_MAJOR);
    p.width = has_gaps ? to->dims[to->rank - 1] : p.inner;
    p.pitch = has_gaps ? to->strides[to->rank - 2] : p.inner;
    p.runs = p.inner / p.width;
    p.part_rows = PLAIT_MIN(plait_ceil_div(PART_ELEMENTS, p.inner), p.to_size);
    p.parts = plait_ceil_div(p.to_size, p.part_rows);
    return for_each_line(plait_tensor_span(to, 0, axis) * p.parts, p.part_rows * p.inner, 0,
                         resample_part, &p);
}

/* ---- Between passes */

static plait_tensor in_order(const plait_tensor *tensor, plait_order order) {
    plait_tensor view = *tensor;
    for (int32_t position = 0; position < tensor->rank; position++) {
        view.dims[position] = tensor->dims[plait_order_axis(order, position)];
        view.strides[position] = tensor->strides[plait_order_axis(order, position)];
    }
    return view;
}

/* An interpolated integer is rounded, and held within its dtype's range. */
static void convert(const plait_tensor *to, const plait_tensor *from) {
    enum { TILE = 256 };
    if (to->dtype == from->dtype) {
        plait_copy(to, from);
        return;
    }
    bool is_signed = plait_is_signed(to->dtype);
    double limit = ldexp(1, 8 * (int)plait_dtype_bytes(to->dtype) - is_signed);
    plait_wide tile[TILE];
    for (int64_t first = 0; first < plait_tensor_count(to); first += TILE) {
        int64_t count = PLAIT_MIN(TILE, plait_tensor_count(to) - first);
        plait_wide_read(tile, from, first, count);
        for (int64_t k = 0; plait_is_integer(to->dtype) && k < count; k++)
            tile[k].f = fmin(fmax(roundeven(tile[k].f), is_signed ? -limit : 0), limit - 1);
        plait_wide_cast(to->dtype, from->dtype, tile, count);
        plait_wide_write(to, first, tile, count);
    }
}

/* Two buffers take turns to hold what lies between passes. */
typedef struct {
    void *memory[2];
    int32_t turn;
} buffers;

static void free_buffers(buffers *b) {
    host->free(b->memory[0]);
    host->free(b->memory[1]);
}

static plait_status take_buffer(buffers *b, plait_tensor *tensor) {
    b->turn = !b->turn;
    host->free(b->memory[b->turn]);
    tensor->data = b->memory[b->turn] = host->allocate(plait_tensor_bytes(tensor));
    return tensor->data ? PLAIT_OK : PLAIT_FAILED;
}

/* Axes that shrink go first, from the outside in, and then the others from the inside out: so the
 * passes over the most elements have the longest rows. */
static int32_t order_passes(const plait_tensor *to, const plait_tensor *from, plait_order order,
                            const sampling *axes, int32_t *passes) {
    int32_t count = 0;
    for (int32_t i = 0; i < 2 * to->rank; i++) {
        int32_t position = i < to->rank ? i : 2 * to->rank - 1 - i;
        bool shrinks = to->dims[position] < from->dims[position];
        if (axes[plait_order_axis(order, position)].indices && shrinks == (i < to->rank))
            passes[count++] = position;
    }
    return count;
}

plait_status resample(const plait_tensor *output, const plait_tensor *input, const sampling *axes) {
    __attribute__((cleanup(free_buffers))) buffers between = {0};
    plait_order order = plait_order_of(output);
    plait_tensor target = in_order(output, order);
    plait_tensor current = in_order(input, order);
    int32_t passes[PLAIT_MAX_RANK];
    int32_t count = order_passes(&target, &current, order, axes, passes);
    bool blends = count > 0 && axes[plait_order_axis(order, passes[0])].weights;
    plait_dtype dtype = !blends || input->dtype == PLAIT_F32 ? input->dtype : PLAIT_F64;

    if (count > 0 && (dtype != input->dtype || !plait_has_order(&current, PLAIT_ROW_MAJOR))) {
        plait_tensor dense = plait_tensor_make(dtype, current.rank, current.dims, NULL);
        PLAIT_TRY(take_buffer(&between, &dense));
        convert(&dense, &current);
        current = dense;
    }
    for (int32_t i = 0; i < count; i++) {
        plait_tensor next = current;
        next.dims[passes[i]] = target.dims[passes[i]];
        plait_set_order(&next, PLAIT_ROW_MAJOR);
        if (i == count - 1 && dtype == target.dtype && is_within_reach(&target, passes[i]))
            next = target;
        else
            PLAIT_TRY(take_buffer(&between, &next));
        PLAIT_TRY(
            resample_axis(&next, &current, passes[i], axes[plait_order_axis(order, passes[i])]));
        current = next;
    }
    if (current.data != target.data)
        convert(&target, &current);
    return PLAIT_OK;
}
