/* Each row of the result is a sum of rows of the dense matrix, kept in registers a strip at a time.
 * A narrow strip has too few sums to hide an addition's latency, so it takes entries in turns. */
#include "plugins/sparse/simd.h"

#include "sdk/simd/vec.h"

enum { SUMS = 8 };

typedef struct {
    const float *data, *dense;
    plait_tensor indices;
    int64_t width;
} operands;

VEC_INLINE void add_entry(const operands *in, int64_t entry, vec *sums, int vectors, int lanes) {
    const float *from = in->dense + plait_csr_integer(&in->indices, entry) * in->width;
    vec factor = vec_splat(in->data[entry]);
    VEC_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = vec_fma(factor, vec_load_lanes(from + v * VEC_LANES, lanes), sums[v]);
}

/* `vectors` divides SUMS, and only a lone vector has fewer than all lanes. */
VEC_INLINE void multiply_strip(const operands *in, const plait_csr *matrix, float *result,
                               tile part, int vectors, int lanes) {
    const int turns = vectors == 1 ? SUMS / 2 : SUMS / vectors;
    for (int64_t row = part.first_row; row < part.end_row; row++) {
        vec sums[SUMS] = {0};
        int64_t entry = plait_csr_start(matrix, row), end = plait_csr_start(matrix, row + 1);
        for (; entry + turns <= end; entry += turns) {
            VEC_UNROLL
            for (int64_t turn = 0; turn < turns; turn++)
                add_entry(in, entry + turn, sums + turn * vectors, vectors, lanes);
        }
        for (; entry < end; entry++)
            add_entry(in, entry, sums, vectors, lanes);
        VEC_UNROLL
        for (int i = vectors; i < turns * vectors; i++)
            sums[i % vectors] += sums[i];
        VEC_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            vec_store_lanes(result + row * in->width + v * VEC_LANES, sums[v], lanes);
    }
}

/* One column fills no vector. */
static void multiply_vector(const operands *in, const plait_csr *matrix, float *result, tile part) {
    enum { TURNS = 4 };
    for (int64_t row = part.first_row; row < part.end_row; row++) {
        float sums[TURNS] = {0};
        int64_t entry = plait_csr_start(matrix, row), end = plait_csr_start(matrix, row + 1);
        while (entry + TURNS <= end) {
            VEC_UNROLL
            for (int turn = 0; turn < TURNS; turn++, entry++)
                sums[turn] += in->data[entry] * in->dense[plait_csr_integer(&in->indices, entry)];
        }
        for (; entry < end; entry++)
            sums[0] += in->data[entry] * in->dense[plait_csr_integer(&in->indices, entry)];
        result[row] = sums[0] + sums[1] + (sums[2] + sums[3]);
    }
}

void PLAIT_SIMD(multiply)(const plait_csr *matrix, const float *dense, float *result, int64_t width,
                          tile part) {
    operands in = {matrix->data->data, dense, *matrix->indices, width};
    if (width == 1) {
        multiply_vector(&in, matrix, result, part);
        return;
    }
    for (int64_t column = part.first_column; column < part.end_column;) {
        int64_t left = part.end_column - column, vectors = SUMS;
        while (vectors > 1 && vectors * VEC_LANES > left)
            vectors /= 2;
        in.dense = dense + column;
        if (vectors == SUMS)
            multiply_strip(&in, matrix, result + column, part, SUMS, VEC_LANES);
        else if (vectors == SUMS / 2)
            multiply_strip(&in, matrix, result + column, part, SUMS / 2, VEC_LANES);
        else if (vectors == SUMS / 4)
            multiply_strip(&in, matrix, result + column, part, SUMS / 4, VEC_LANES);
        else
            multiply_strip(&in, matrix, result + column, part, 1, (int)PLAIT_MIN(left, VEC_LANES));
        column += vectors * VEC_LANES;
    }
}
