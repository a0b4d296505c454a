/* A row-sparse tensor of floats, lowered to two dense ones whose sizes do not depend on data.
 *
 *     rows     i64[capacity]            rising row numbers, then PLAIT_NO_ROW up to the end
 *     values   f32[capacity + 1, ...]   those rows; each further one is "the rest"
 *
 * The rest stands for every row that is not listed. It starts as zeros, and goes through pointwise
 * operators with the other values, so that a scale of NaN gives just what it gives when dense. */
#ifndef PLAIT_SDK_ROWS_H
#define PLAIT_SDK_ROWS_H

#include "sdk/base/tensor.h"

#define PLAIT_NO_ROW INT64_MAX

typedef struct plait_rows {
    int64_t *rows;
    float *values;
    int64_t capacity, width;
} plait_rows;

static inline plait_rows plait_rows_of(const plait_tensor *rows, const plait_tensor *values) {
    return (plait_rows){rows->data, values->data, rows->dims[0],
                        plait_tensor_span(values, 1, values->rank)};
}

/* Those at `capacity` are the rest. */
static inline float *plait_rows_values(const plait_rows *sparse, int64_t position) {
    return sparse->values + position * sparse->width;
}

/* The position of the first listed row that is not below `row`. */
static inline int64_t plait_rows_find(const plait_rows *sparse, int64_t row) {
    int64_t low = 0, high = sparse->capacity;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (sparse->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether a position lists a row from `first` up to, but without, `end`. */
static inline bool plait_rows_within(const plait_rows *sparse, int64_t position, int64_t first,
                                     int64_t end) {
    return position < sparse->capacity && sparse->rows[position] >= first &&
           sparse->rows[position] < end;
}

#endif
