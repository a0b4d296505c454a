/* Staging the inputs of a box: see layer.h. */
#ifndef PLAIT_QUANT_STAGING_H
#define PLAIT_QUANT_STAGING_H

#include "plugins/quant/image/layer.h"
#include "sdk/simd/shorts.h"

/* Tap t of the box's pixel (y, x) starts at
 *     data + y * down + x * across + t.y * tap_down + t.x * tap_across,
 * in bytes.
 * A vector may be read from any of its numbers, and what lies past the last is arbitrary. */
typedef struct {
    const char *data;
    int64_t down, across, tap_down, tap_across;
} staged;

/* Takes whole cache lines from the start of the scratch. */
VEC_INLINE void *carve(char **scratch, size_t bytes) {
    void *start = *scratch;
    *scratch += plait_round_up((int64_t)bytes, PLAIT_CACHE_LINE);
    return start;
}

#define staged_bytes PLAIT_SIMD(image_staged_bytes)
#define stage_inputs PLAIT_SIMD(image_stage_inputs)

/* A multiple of PLAIT_CACHE_LINE. */
size_t staged_bytes(const image_layer *layer, int64_t rows, int64_t columns, int64_t channels);
/* For so many rows and columns of results from the box's first, which may reach past the image. */
staged stage_inputs(const image_box *box, int64_t rows, int64_t columns, char **scratch);

#endif
