/* Packing B: its bytes are gathered into steps, centred, summed and measured. */
#include <string.h>

#include "sdk/intmul/panel.h"

/* 255 times this is the most that fits in 16 signed bits. */
enum { MOST_PAIR = 128 };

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

/* In each 16-bit lane, by how much its two weights are too large. */
VEC_INLINE svec excess_of(const uint8_t *quads) {
    svec sum = svec_even_bytes(ivec_load(quads)) + svec_odd_bytes(ivec_load(quads));
    return ((sum - MOST_PAIR) & (sum > MOST_PAIR)) | ((sum + MOST_PAIR) & (sum < -MOST_PAIR));
}

static int64_t count_spills(const uint8_t *steps, int64_t n_steps) {
    ivec counts = {0};
    for (int64_t i = 0; i < n_steps * VECTORS; i++)
        counts = ivec_add_halves(counts, excess_of(steps + i * sizeof(ivec)) != 0);
    return (int64_t)-vec_fold_add(vec_from_ints(counts));
}

static void take_out_spills(panel *p, uint8_t *steps, int64_t n_steps) {
    spill *spills = (spill *)(steps + n_steps * STEP_BYTES);
    for (int64_t at = 0; at < n_steps * STEP_BYTES; at += sizeof(ivec)) {
        svec excess = excess_of(steps + at);
        if (!ivec_any((ivec)(excess != 0)))
            continue;
        for (int lane = 0; lane < 2 * VEC_LANES; lane++) {
            int64_t byte = at + 2 * lane;
            if (excess[lane])
                spills[p->n_spills++] = (spill){byte / STEP_BYTES * QUAD + byte % QUAD,
                                                byte % STEP_BYTES / QUAD, excess[lane]};
            steps[byte] -= excess[lane];
        }
    }
}

/* Of one vector of each step, and the low or the high 16 bits of its lanes. */
static void measure_runs(panel *p, const uint8_t *steps, int64_t n_steps, int half) {
    ivec sums[RUN_SIZES] = {0}, most[RUN_SIZES] = {0};
    for (int64_t step = 0; step < n_steps;) {
        ivec energy = {0};
        for (int64_t end = PLAIT_MIN(step + SHORTEST_RUN, n_steps); step < end; step++) {
            ivec two = ivec_load(steps + step * STEP_BYTES) >> 16 * half;
            ivec pair = (ivec)svec_even_bytes((two & 0xff) | (two & 0xff00) << 8);
            energy = ivec_add_pair_products(energy, pair, pair);
        }
        VEC_FOR (i, RUN_SIZES) {
            sums[i] += energy;
            most[i] = ivec_greater(most[i], sums[i]);
            if (step % (SHORTEST_RUN << i) == 0)
                sums[i] = (ivec){0};
        }
    }
    for (int i = 0; i < RUN_SIZES; i++)
        p->energies[i] = PLAIT_MAX(p->energies[i], (int32_t)vec_fold_max(vec_from_ints(most[i])));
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
    *p = (panel){.is_signed = b->dtype == PLAIT_I8};
    for (int64_t j = 0; j < COLUMNS; j += VEC_LANES) {
        uint8_t *own = steps + j * QUAD;
        gather(own, b, column + j);
        ivec shifts = p->is_signed ? (ivec){0} : centres_of(own, b->rows);
        ivec_store_bytes(p->shifts + j, shifts, VEC_LANES);
        ivec_store(p->totals + j, shift_and_sum(own, b->rows, shifts));
    }
    if (vec_multiplies_quads()) {
        p->method = BY_QUADS;
    } else if (VEC_MULTIPLIES_BYTES && count_spills(steps, n_steps) <= most_spills(b->rows)) {
        p->method = BY_BYTES;
        take_out_spills(p, steps, n_steps);
        for (int i = 0; i < 2 * VECTORS; i++)
            measure_runs(p, steps + i / 2 * sizeof(ivec), n_steps, i % 2);
    } else {
        p->method = BY_PAIRS;
        swap_middle_bytes(steps, n_steps);
    }
}

void PLAIT_SIMD(plait_intmul_pack)(void *packed, const plait_byte_matrix *b) {
    char *to = packed;
    for (int64_t column = 0; column < b->columns; column += COLUMNS, to += panel_bytes(b->rows))
        pack_panel((panel *)to, b, column);
}
