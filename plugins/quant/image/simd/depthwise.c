/* A depthwise convolution with any window. Two taps are paired, so that one instruction multiplies
 * and adds both. */
#include "plugins/quant/image/simd/tile.h"

enum { BATCH_SUMS = 4096 }; /* are emitted together, unless one tile of pixels has more */

typedef struct {
    const int64_t *offsets; /* two for each step */
    int64_t steps, across, sums_stride;
} window;

static int64_t sums_room(int64_t channels) {
    return PLAIT_MAX(BATCH_SUMS, TILE_ROWS * plait_round_up(channels, TILE_COLUMNS));
}

static size_t scratch_bytes(const image_layer *layer, int64_t rows, int64_t columns,
                            int64_t channels) {
    return staged_bytes(layer, rows, columns, channels) +
           2 * layer->weights.steps * sizeof(int64_t) + sums_room(channels) * sizeof(int32_t) +
           PLAIT_CACHE_LINE;
}

VEC_INLINE void filter_tile(int rows, const window *w, const char *from, const char *weights,
                            int32_t *sums) {
    tile t = {0};
    for (const int64_t *offset = w->offsets; offset < w->offsets + 2 * w->steps; offset += 2) {
        ivec low = ivec_load(weights), high = ivec_load(weights + sizeof low);
        const char *first = from + offset[0], *second = from + offset[1];
        weights += STEP_BYTES;
        VEC_UNROLL
        for (int r = 0; r < rows; r++) {
            usvec a = usvec_load(first + r * w->across), b = usvec_load(second + r * w->across);
            t.at[r][0] = ivec_add_pair_products(t.at[r][0], usvec_pair_low(a, b), low);
            t.at[r][1] = ivec_add_pair_products(t.at[r][1], usvec_pair_high(a, b), high);
        }
    }
    VEC_UNROLL
    for (int r = 0; r < rows; r++)
        ivec_order_pairs(&t.at[r][0], &t.at[r][1]);
    tile_store(&t, (tile_shape){BY_PAIRS, rows, TILE_VECTORS}, sums, w->sums_stride);
}

VEC_INLINE void filter_panels(int rows, const window *w, const char *from, const char *weights,
                              int32_t *sums) {
    for (int64_t c = 0; c < w->sums_stride; c += TILE_COLUMNS)
        filter_tile(rows, w, from + c * sizeof(int16_t), weights + c * sizeof(int32_t) * w->steps,
                    sums + c);
}

/* Pixels of one row. The last tile goes over some of the one before, if it has to. */
static __attribute__((noinline)) void filter_pixels(window w, const char *from, const char *weights,
                                                    int32_t *sums, int64_t count) {
    for (int64_t x = 0; x < count && count < TILE_ROWS; x++)
        filter_panels(1, &w, from + x * w.across, weights, sums + x * w.sums_stride);
    for (int64_t done = 0; done < count && count >= TILE_ROWS; done += TILE_ROWS) {
        int64_t x = PLAIT_MIN(done, count - TILE_ROWS);
        filter_panels(TILE_ROWS, &w, from + x * w.across, weights, sums + x * w.sums_stride);
    }
}

static void run(const image_box *box) {
    const image_layer *layer = box->layer;
    const packed_weights *packed = &layer->weights;
    int64_t width = span_length(box->columns);
    char *scratch = box->scratch;
    staged in = stage_inputs(box, span_length(box->rows), width, &scratch);
    int64_t *offsets = carve(&scratch, 2 * packed->steps * sizeof *offsets);
    for (int64_t i = 0; i < 2 * packed->steps; i++) {
        int64_t tap = i % (layer->y.kernel * layer->x.kernel); /* one too many has no weight */
        offsets[i] = tap / layer->x.kernel * in.tap_down + tap % layer->x.kernel * in.tap_across;
    }
    window w = {offsets, packed->steps, in.across, span_length(box->panels) * TILE_COLUMNS};
    const char *weights = panel_steps(packed, box->panels.first);
    span channels = output_channels(packed, box->panels);
    int64_t most = sums_room(w.sums_stride) / w.sums_stride / TILE_ROWS * TILE_ROWS;
    int32_t *sums = (int32_t *)scratch;
    for (int64_t y = 0; y < span_length(box->rows); y++)
        for (int64_t x = 0; x < width; x += most) {
            int64_t count = PLAIT_MIN(most, width - x), pixel = y * width + x;
            filter_pixels(w, in.data + y * in.down + x * in.across, weights, sums, count);
            box->emit(box, (span){pixel, pixel + count}, channels, sums, w.sums_stride);
        }
}

const image_kernel PLAIT_SIMD(image_depthwise) = {scratch_bytes, run};
