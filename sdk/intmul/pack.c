/* Packing B: its bytes are gathered into steps, centred, summed, and cut into runs. */
#include <string.h>

#include "sdk/intmul/panel.h"

/* 255 times this is the most that fits in 16 signed bits. */
enum { MOST_RUN_WEIGHT = 128 };

VEC_INLINE uvec row_of_step(const plait_byte_matrix *b, const uint8_t *from, int64_t row,
                            int count) {
    return row < b->rows ? (uvec)ivec_load_bytes(from + row * b->row_stride, count, false)
                         : (uvec){0};
}

VEC_INLINE void gather_rows(uint8_t *to, const plait_byte_matrix *b, const uint8_t *from,
                            int count) {
    for (int64_t k = 0; k < b->rows; k += QUAD, to += STEP_BYTES)
        ivec_store(to,
                   (ivec)(row_of_step(b, from, k, count) | row_of_step(b, from, k + 1, count) << 8 |
                          row_of_step(b, from, k + 2, count) << 16 |
                          row_of_step(b, from, k + 3, count) << 24));
}

static void gather_columns(uint8_t *to, const plait_byte_matrix *b, const uint8_t *from,
                           int count) {
    int64_t depth = b->rows, whole = b->row_stride == 1 ? depth / QUAD * QUAD : 0;
    for (int64_t step = 0; step < steps_of(depth); step++)
        ivec_store(to + step * STEP_BYTES, (ivec){0});
    for (int j = 0; j < count; j++, to += QUAD, from += b->column_stride) {
        for (int64_t k = 0; k < whole; k += QUAD)
            memcpy(to + k * COLUMNS, from + k, QUAD);
        for (int64_t k = whole; k < depth; k++)
            to[k / QUAD * STEP_BYTES + k % QUAD] = from[k * b->row_stride];
    }
}

/* One vector of each step. What lies past B's ends is 0. */
static void gather(uint8_t *to, const plait_byte_matrix *b, int64_t column) {
    int count = (int)PLAIT_MIN(PLAIT_MAX(b->columns - column, 0), VEC_LANES);
    const uint8_t *from = (const uint8_t *)b->data + (count ? column * b->column_stride : 0);
    if (b->column_stride == 1 && count == VEC_LANES)
        gather_rows(to, b, from, VEC_LANES);
    else
        gather_columns(to, b, from, count);
}

/* Each column's mean, or the nearest to it that leaves all its bytes in the range of int8. */
static ivec centres_of(const uint8_t *steps, int64_t depth) {
    vec total = vec_zero(), least = vec_splat(UINT8_MAX), most = vec_zero();
    for (int64_t k = 0; k < depth; k++) {
        vec x = vec_from_ints(ivec_load(steps + k / QUAD * STEP_BYTES) >> 8 * (k % QUAD) & 0xff);
        total += x;
        least = vec_lesser(least, x);
        most = vec_greater(most, x);
    }
    vec mean = total / (float)PLAIT_MAX(depth, 1);
    vec centre = vec_lesser(vec_greater(mean, most - INT8_MAX), least - INT8_MIN);
    return vec_nearest_level(centre, 0, 0, UINT8_MAX);
}

/* Takes the shifts off, and returns what the columns then sum to. */
static ivec shift_and_sum(uint8_t *steps, int64_t depth, ivec shifts) {
    typedef uint8_t bytes __attribute__((vector_size(sizeof(vec))));
    uvec in_each_byte = (uvec)shifts * 0x01010101;
    ivec totals = {0};
    for (int64_t k = 0; k < depth; k += QUAD, steps += STEP_BYTES) {
        uvec taken = in_each_byte >> 8 * PLAIT_MAX(k + QUAD - depth, 0);
        ivec quads = (ivec)((bytes)ivec_load(steps) - (bytes)taken);
        ivec_store(steps, quads);
        totals = ivec_add_halves(totals, svec_even_bytes(quads) + svec_odd_bytes(quads));
    }
    return totals;
}

/* In each 16-bit lane, the sums of the positive weights and of the negative ones. */
typedef struct {
    svec above[VECTORS], below[VECTORS];
} weight;

/* Adds a step, and tells whether the run still fits. */
VEC_INLINE bool add_step(weight *run, const uint8_t *step) {
    svec overflows = {0};
    VEC_UNROLL
    for (int v = 0; v < VECTORS; v++) {
        ivec quads = ivec_load(step + v * sizeof(ivec));
        svec even = svec_even_bytes(quads), odd = svec_odd_bytes(quads);
        svec below = (even & even >> 15) + (odd & odd >> 15);
        run->above[v] += even + odd - below;
        run->below[v] -= below;
        overflows |= (run->above[v] > MOST_RUN_WEIGHT) | (run->below[v] > MOST_RUN_WEIGHT);
    }
    return !ivec_any((ivec)overflows);
}

/* Gives up if one step is too heavy by itself, or runs are so short that widening is cheaper. */
static bool cut_runs(uint8_t *lengths, const uint8_t *steps, int64_t n_steps) {
    int64_t n_runs = 0;
    for (int64_t first = 0; first < n_steps; first += lengths[n_runs++]) {
        weight run = {0};
        int64_t length = 0, most = PLAIT_MIN(n_steps - first, UINT8_MAX);
        while (length < most && add_step(&run, steps + (first + length) * STEP_BYTES))
            length++;
        if (length == 0)
            return false;
        lengths[n_runs] = (uint8_t)length;
    }
    return 5 * n_runs <= 2 * n_steps + 5;
}

static void swap_middle_bytes(uint8_t *steps, int64_t n_steps) {
    for (int64_t i = 0; i < n_steps * VECTORS; i++, steps += sizeof(ivec)) {
        uvec quads = (uvec)ivec_load(steps);
        uvec difference = (quads ^ quads >> 8) & 0xff00;
        ivec_store(steps, (ivec)(quads ^ difference ^ difference << 8));
    }
}

static void pack_panel(panel *p, const plait_byte_matrix *b, int64_t column) {
    uint8_t *steps = (uint8_t *)(p + 1);
    int64_t n_steps = steps_of(b->rows);
    p->is_signed = b->dtype == PLAIT_I8;
    for (int64_t j = 0; j < COLUMNS; j += VEC_LANES) {
        uint8_t *own = steps + j * QUAD;
        gather(own, b, column + j);
        ivec shifts = p->is_signed ? (ivec){0} : centres_of(own, b->rows);
        ivec_store_bytes(p->shifts + j, shifts, VEC_LANES);
        ivec_store(p->totals + j, shift_and_sum(own, b->rows, shifts));
    }
    if (vec_multiplies_quads())
        p->method = BY_QUADS;
    else if (VEC_MULTIPLIES_BYTES && cut_runs(steps + n_steps * STEP_BYTES, steps, n_steps))
        p->method = BY_RUNS;
    else
        p->method = BY_PAIRS;
    if (p->method == BY_PAIRS)
        swap_middle_bytes(steps, n_steps);
}

void PLAIT_SIMD(plait_intmul_pack)(void *packed, const plait_byte_matrix *b) {
    char *to = packed;
    for (int64_t column = 0; column < b->columns; column += COLUMNS, to += panel_bytes(b->rows))
        pack_panel((panel *)to, b, column);
}
