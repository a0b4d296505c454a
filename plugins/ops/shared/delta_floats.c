/* No column of the state depends on another, so a few vectors of them are finished at a time. */
#include "plugins/ops/shared/delta_floats.h"

#include "sdk/simd/vec.h"

enum { WIDE = 4 };

/* Adds factor * row to the sums. */
VEC_INLINE void add_row(vec *sums, float factor, const float *row, int count, int lanes) {
    VEC_UNROLL
    for (int64_t v = 0; v < count; v++)
        sums[v] = vec_fma(vec_splat(factor), vec_load_lanes(row + v * VEC_LANES, lanes), sums[v]);
}

VEC_INLINE void step_columns(const delta_step *s, int64_t first, int count, int lanes) {
    vec error[WIDE] = {0};
    add_row(error, 1, s->value + first, count, lanes);
    for (int64_t i = 0; s->corrects && i < s->rows; i++)
        add_row(error, -s->key[i] * s->gate[i], s->before + i * s->columns + first, count, lanes);
    for (int64_t i = 0; i < s->rows; i++) {
        vec gate = vec_splat(s->gate[i]), key = vec_splat(s->key[i] * s->beta);
        VEC_UNROLL
        for (int64_t v = 0; v < count; v++) {
            int64_t at = i * s->columns + first + v * VEC_LANES;
            vec kept = gate * vec_load_lanes(s->before + at, lanes);
            vec_store_lanes(s->after + at, vec_fma(key, error[v], kept), lanes);
        }
    }
    for (int64_t q = 0; q < s->queries; q++) {
        vec sums[WIDE] = {0};
        for (int64_t i = 0; i < s->rows; i++)
            add_row(sums, s->query[q * s->rows + i], s->after + i * s->columns + first, count,
                    lanes);
        VEC_UNROLL
        for (int64_t v = 0; v < count; v++)
            vec_store_lanes(s->output + q * s->columns + first + v * VEC_LANES, sums[v], lanes);
    }
}

void PLAIT_SIMD(take_delta_step)(const delta_step *step) {
    const delta_step s = *step;
    int64_t first = 0;
    for (const int64_t span = (int64_t)WIDE * VEC_LANES; first + span <= s.columns; first += span)
        step_columns(&s, first, WIDE, VEC_LANES);
    for (; first < s.columns; first += VEC_LANES)
        step_columns(&s, first, 1,
                     s.columns - first < VEC_LANES ? (int)(s.columns - first) : VEC_LANES);
}
