#include "sdk/intmul/kernels.h"

#define KERNELS PLAIT_SIMD_CHOOSE(plait_intmul_table)
#define LEVELS PLAIT_SIMD_CHOOSE(plait_level_table)

int64_t plait_intmul_columns(void) {
    return KERNELS->columns;
}

const char *plait_intmul_format(void) {
    return plait_isa_name(plait_isa_best());
}

int64_t plait_intmul_packed_bytes(int64_t depth, int64_t columns) {
    return plait_ceil_div(columns, KERNELS->columns) * KERNELS->panel_bytes(depth);
}

void plait_intmul_pack(void *packed, const plait_byte_matrix *b) {
    KERNELS->pack(packed, b);
}

enum { TASK_COLUMNS = 4 * PLAIT_INTMUL_MOST_COLUMNS };

typedef struct {
    char *packed;
    const plait_byte_matrix *b;
} packing;

static void pack_part(void *arg, int64_t index, int32_t worker) {
    const packing *job = arg;
    plait_byte_matrix part = *job->b;
    int64_t first = index * TASK_COLUMNS;
    part.data = (const char *)part.data + first * part.column_stride;
    part.columns = PLAIT_MIN(part.columns - first, TASK_COLUMNS);
    plait_intmul_pack(job->packed + plait_intmul_packed_bytes(part.rows, first), &part);
}

void plait_intmul_pack_in_parallel(void *packed, const plait_byte_matrix *b) {
    host->parallel_for(plait_ceil_div(b->columns, TASK_COLUMNS), pack_part, &(packing){packed, b});
}

int64_t plait_intmul_room(int64_t rows, int64_t depth) {
    return KERNELS->room(rows, depth);
}

void plait_intmul(const plait_int_product *product, void *room) {
    KERNELS->multiply(product, room);
}

void plait_widen_range(const float *from, int64_t count, float *least, float *most) {
    LEVELS->widen_range(from, count, least, most);
}

void plait_quantise(void *to, plait_dtype dtype, const float *from, int64_t count, float scale,
                    int32_t zero_point) {
    LEVELS->quantise(to, dtype, from, count, scale, zero_point);
}

void plait_rescale(const plait_rescaling *tile) {
    LEVELS->rescale(tile);
}
