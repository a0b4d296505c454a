/* A tile's rows lie too far apart for the processor to foresee, so the kernels ask for the tile
 * below theirs, which is most often the next. */
#include "plugins/quant/image/bytes.h"

#include <string.h>

#include "sdk/simd/shorts.h"

enum { STRIP = 2 * VEC_LANES };

/* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
VEC_INLINE ivec nearest(rounding how, vec quotient) {
    vec clamped = vec_lesser(vec_greater(quotient, vec_splat(how.low)), vec_splat(how.high));
    return (ivec)(clamped + 0x1.8p23F);
}

VEC_INLINE void store_levels(uint8_t *to, int width, rounding how, const vec quotients[2]) {
    ivec first = nearest(how, quotients[0]);
    usvec_bytes levels =
        ivec_low_bytes(first, width > VEC_LANES ? nearest(how, quotients[1]) : first) +
        (uint8_t)how.zero_point;
    memcpy(to, &levels, width);
}

/* ---- From sums: down a strip of columns at a time, with its constants in registers */

VEC_INLINE void scale_strip(int width, int64_t column, const scaling *how, int64_t first_channel,
                            int64_t rows, const int32_t *sums, int64_t stride, byte_tile to) {
    rounding levels = how->to;
    uvec bias[2];
    vec scale[2], offset[2], quotients[2];
    VEC_UNROLL
    for (int v = 0; v < 2; v++) {
        int64_t channel = first_channel + column + v * VEC_LANES;
        bias[v] = (uvec)ivec_load(how->bias + channel);
        scale[v] = vec_load(how->scale + channel);
        offset[v] = vec_load(how->offset + channel);
    }
    int64_t next_tile = rows * to.row_stride;
    for (; rows > 0; rows--, sums += stride, to.data += to.row_stride) {
        __builtin_prefetch(to.data + next_tile + column, 1, 2);
        VEC_UNROLL
        for (int v = 0; v < 2; v++) {
            uvec sum = (uvec)ivec_load(sums + column + (width > VEC_LANES ? v * VEC_LANES : 0));
            quotients[v] = vec_fma(vec_from_ints((ivec)(sum + bias[v])), scale[v], offset[v]);
        }
        store_levels(to.data + column, width, levels, quotients);
    }
}

/* The last strip goes over some of the one before, rather than be of an odd width. */
static void scale(const scaling *how, int64_t rows, span channels, const int32_t *sums,
                  int64_t stride, byte_tile to) {
    int64_t columns = span_length(channels);
    for (int64_t done = 0; done < columns;) {
        if (columns >= STRIP && columns - done > VEC_LANES) {
            done = PLAIT_MIN(done + STRIP, columns);
            scale_strip(STRIP, done - STRIP, how, channels.first, rows, sums, stride, to);
        } else if (columns >= VEC_LANES) {
            done = PLAIT_MIN(done + VEC_LANES, columns);
            scale_strip(VEC_LANES, done - VEC_LANES, how, channels.first, rows, sums, stride, to);
        } else {
            scale_strip(1, done++, how, channels.first, rows, sums, stride, to);
        }
    }
}

/* ---- From two tensors of bytes */

/* A byte under the exponent of 2^23 is a float, that much larger. */
VEC_INLINE vec centred(const blending *how, int side, const uint8_t *from) {
    ivec bits = ivec_load_bytes(from, VEC_LANES, false) ^ (0x4b000000 | how->flip[side]);
    return (vec)bits - (0x1p23F + (float)how->zero_point[side]);
}

VEC_INLINE void blend_vectors(int width, const blending *how, const uint8_t *a, const uint8_t *b,
                              uint8_t *to) {
    vec quotients[2] = {0};
    VEC_UNROLL
    for (int v = 0; v < width / VEC_LANES; v++) {
        vec x = centred(how, 0, a + v * VEC_LANES), y = centred(how, 1, b + v * VEC_LANES);
        vec factor = vec_fma(y, vec_splat(how->of_both), vec_splat(how->of[0]));
        quotients[v] = vec_fma(x, factor, y * how->of[1]);
    }
    store_levels(to, width, how->to, quotients);
}

static void blend_scattered(const blending *how, int64_t count, byte_tile a, byte_tile b,
                            uint8_t *to) {
    for (int64_t first = 0; first < count; first += STRIP) {
        int64_t width = PLAIT_MIN(STRIP, count - first);
        uint8_t x[STRIP] = {0}, y[STRIP] = {0};
        for (int64_t i = 0; i < width; i++) {
            x[i] = a.data[(first + i) * a.column_stride];
            y[i] = b.data[(first + i) * b.column_stride];
        }
        blend_vectors(STRIP, how, x, y, x);
        memcpy(to + first, x, width);
    }
}

static void blend(const blending *given, int64_t rows, int64_t columns, byte_tile a, byte_tile b,
                  byte_tile to) {
    const blending how = *given; /* a store of bytes might otherwise change it */
    int64_t dense = a.column_stride == 1 && b.column_stride == 1 ? columns : 0;
    int64_t next_tile = rows * b.row_stride;
    for (; rows > 0; rows--) {
        int64_t i = 0;
        for (; i + STRIP <= dense; i += STRIP) {
            __builtin_prefetch(b.data + next_tile + i, 0, 2);
            blend_vectors(STRIP, &how, a.data + i, b.data + i, to.data + i);
        }
        for (; i + VEC_LANES <= dense; i += VEC_LANES)
            blend_vectors(VEC_LANES, &how, a.data + i, b.data + i, to.data + i);
        if (i < columns)
            blend_scattered(given, columns - i, (byte_tile){a.data + i, 0, a.column_stride},
                            (byte_tile){b.data + i, 0, b.column_stride}, to.data + i);
        a.data += a.row_stride;
        b.data += b.row_stride;
        to.data += to.row_stride;
    }
}

/* ---- From one */

/* The last vector overlaps the one before, so it is read before that may be written. */
VEC_INLINE void look_up_vectors(const uint8_t *table, int64_t count, const uint8_t *from,
                                uint8_t *to) {
    int64_t last = count - (int64_t)sizeof(ivec);
    ivec tail = ivec_look_up_bytes(table, ivec_load(from + last));
    for (int64_t i = 0; i < last; i += sizeof(ivec))
        ivec_store(to + i, ivec_look_up_bytes(table, ivec_load(from + i)));
    ivec_store(to + last, tail);
}

static void look_up(const uint8_t *table, int64_t rows, int64_t columns, byte_tile from,
                    byte_tile to) {
    for (; rows > 0; rows--, from.data += from.row_stride, to.data += to.row_stride)
        if (from.column_stride == 1 && columns >= (int64_t)sizeof(ivec))
            look_up_vectors(table, columns, from.data, to.data);
        else
            for (int64_t i = 0; i < columns; i++)
                to.data[i] = table[from.data[i * from.column_stride]];
}

/* ---- Pools */

/* The taps of a result that fall inside the image, as places along the axis. */
static span inside(const image_axis *a, int64_t result) {
    int64_t first = result * a->stride - a->pad;
    int64_t end = PLAIT_MIN(first + a->kernel * a->dilation, a->input);
    return (span){first < 0 ? first + plait_round_up(-first, a->dilation) : first, end};
}

/* Loops of a constant length over bytes become single instructions. */
VEC_INLINE void pool_channels(int width, pooled_image image, span rows, span columns,
                              const uint8_t *data, uint8_t *to) {
    uint8_t most[sizeof(vec)] = {0};
    for (int64_t y = rows.first; y < rows.end; y += image.y.dilation)
        for (int64_t x = columns.first; x < columns.end; x += image.x.dilation) {
            const uint8_t *from = data + y * image.strides.row + x * image.strides.pixel;
#pragma GCC unroll 1
            for (int i = 0; i < width; i++)
                most[i] = PLAIT_MAX(most[i], (uint8_t)(from[i] ^ image.flip));
        }
#pragma GCC unroll 1
    for (int i = 0; i < width; i++)
        to[i] = most[i] ^ image.flip;
}

VEC_INLINE void pool_pixels(int width, pooled_image image, int64_t row, int64_t channels,
                            byte_tile to) {
    span rows = inside(&image.y, row);
    for (int64_t x = 0; x < image.x.output; x++, to.data += to.row_stride) {
        span columns = inside(&image.x, x);
        for (int64_t done = 0; done < channels; done += width) {
            int64_t c = PLAIT_MIN(done, channels - width);
            pool_channels(width, image, rows, columns, image.data + c, to.data + c);
        }
    }
}

static void pool_row(const pooled_image *image, int64_t row, int64_t channels, byte_tile to) {
    enum { WIDE = sizeof(vec), NARROW = 16 };
    if (channels >= WIDE)
        pool_pixels(WIDE, *image, row, channels, to);
    else if (channels >= NARROW)
        pool_pixels(NARROW, *image, row, channels, to);
    else
        pool_pixels(1, *image, row, channels, to);
}

VEC_INLINE void total_lanes(int width, const pooled_image *image, int64_t channel,
                            int64_t *totals) {
    enum { MOST_PIXELS = INT32_MAX / UINT8_MAX };
    for (int64_t y = 0; y < image->y.input; y++)
        for (int64_t x = 0; x < image->x.input;) {
            const uint8_t *row = image->data + y * image->strides.row + channel;
            ivec sums = {0};
#pragma GCC unroll 2
            for (int64_t end = PLAIT_MIN(x + MOST_PIXELS, image->x.input); x < end; x++)
                sums += ivec_load_bytes(row + x * image->strides.pixel, width, false) ^ image->flip;
            for (int lane = 0; lane < width; lane++)
                totals[lane] += sums[lane];
        }
}

static void total(const pooled_image *image, span channels, int64_t *totals) {
    int64_t c = channels.first;
    for (; c + VEC_LANES <= channels.end; c += VEC_LANES)
        total_lanes(VEC_LANES, image, c, totals + c - channels.first);
    for (; c < channels.end; c++)
        total_lanes(1, image, c, totals + c - channels.first);
}

const byte_kernels PLAIT_SIMD(image_byte_kernels) = {scale, blend, look_up, pool_row, total};
