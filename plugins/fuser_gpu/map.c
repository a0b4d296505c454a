#include "plugins/fuser_gpu/map.h"

#include <stdlib.h>
#include <string.h>

#include "sdk/base/walk.h"

enum {
    HUGE_COUNT = 1 << 30, /* leaves room for the threads past the end */

    SECTOR_BYTES = 32, /* the least that a load fetches */
    TILE_BITS = 5,     /* a transpose goes by tiles of 32 rows */

    /* About as many blocks as a large GPU runs at once, and too few to keep its memory busy. */
    MANY_BLOCKS = 1024,
    FEW_BLOCKS = 256,

    /* Packs for each thread: enough to be worth a fold, and so many that more launches pay. */
    FAIR_SHARE = 4,
    LONG_SHARE = 8,
    MOST_TOTALS_EACH = 16 /* of a row's parts, which every later stage folds again */
};

/* Merged, and outermost first. */
typedef struct {
    int32_t rank;
    int64_t dims[PLAIT_MAX_RANK];
    int64_t strides[MOST_OPERANDS][PLAIT_MAX_RANK];
} axis_set;

/* The exponent of the least power of two that is n or more. */
static int bits_for(int64_t n) {
    return n <= 1 ? 0 : 64 - __builtin_clzll(n - 1);
}

static void complete_divisor(divisor *by, int index_bits) {
    by->size = PLAIT_MAX(by->size, 1);
    by->shift = bits_for(by->size);
    unsigned __int128 excess = (UINT64_C(1) << by->shift) - by->size;
    by->magic = (uint64_t)((excess << index_bits) / by->size) + 1;
}

bool domain_is_huge(const domain *d) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < d->rank; axis++)
        count *= PLAIT_MAX(d->dims[axis], 1);
    for (int32_t k = 0; k < d->n_operands; k++) {
        int64_t reach = 0;
        for (int32_t axis = 0; axis < d->rank; axis++)
            reach += PLAIT_MAX(d->dims[axis] - 1, 0) * llabs(d->strides[k][axis]);
        count = PLAIT_MAX(count, reach);
    }
    return count > HUGE_COUNT;
}

/* ---- Axes */

static plait_order order_of_main(const domain *d) {
    plait_tensor main = plait_tensor_make(PLAIT_U8, d->rank, d->dims, NULL);
    memcpy(main.strides, d->strides[d->main], sizeof main.strides);
    return plait_order_of(&main);
}

static void merge(const domain *d, uint32_t chosen, axis_set *set) {
    for (int32_t axis = 0; axis < d->rank; axis++)
        set->dims[axis] = chosen >> axis & 1 ? d->dims[axis] : 1;
    memcpy(set->strides, d->strides, d->n_operands * sizeof *d->strides);
    set->rank = plait_merge_axes(d->rank, set->dims, order_of_main(d), d->n_operands, set->strides);
}

/* Appends an axis to the row, or once that is closed to those between rows. */
static void add_axis(const domain *d, const axis_set *set, int32_t axis, mapping *m,
                     operand *operands) {
    int64_t size = set->dims[axis];
    if (m->n_axes == 0) {
        m->line = m->length = size;
        m->packs = size = plait_ceil_div(size, d->lanes);
    } else if (m->n_inner == 0) {
        m->length *= size;
        m->packs *= size;
    } else if (size != 1) {
        m->rows *= size;
    } else {
        return;
    }
    for (int32_t k = 0; k < d->n_operands; k++)
        operands[k].strides[m->n_axes] = set->strides[k][axis];
    m->axes[m->n_axes++].size = size;
}

static void add_axes(const domain *d, const axis_set *set, mapping *m, operand *operands) {
    for (int32_t axis = set->rank - 1; axis >= 0; axis--)
        add_axis(d, set, axis, m, operands);
}

static int64_t row_blocks(const mapping *m) {
    return plait_ceil_div(m->rows, THREADS >> m->team_bits);
}

/* ---- Without folds */

/* An operand that does not lie along the last axis, and the axis that it does lie along. */
static bool find_transposed(const domain *d, const axis_set *set, int32_t *k, int32_t *axis) {
    for (*k = 0; *k < d->n_operands; ++*k) {
        if (llabs(set->strides[*k][set->rank - 1]) <= 1)
            continue;
        for (*axis = 0; *axis < set->rank - 1; ++*axis)
            if (llabs(set->strides[*k][*axis]) == 1)
                return true;
    }
    return false;
}

/* As a rule all is one row. For a transpose a block takes a tile, of which each warp touches whole
 * sectors on both sides; so it needs no shared memory. */
static void map_pointwise(const domain *d, mapping *m, operand *operands) {
    axis_set all;
    int32_t k, across;
    merge(d, UINT32_MAX, &all);
    if (!find_transposed(d, &all, &k, &across)) {
        add_axes(d, &all, m, operands);
        m->n_inner = m->n_axes;
        m->team_bits = THREAD_BITS;
    } else {
        add_axis(d, &all, all.rank - 1, m, operands);
        m->n_inner = 1;
        add_axis(d, &all, across, m, operands);
        for (int32_t axis = all.rank - 2; axis >= 0; axis--)
            if (axis != across)
                add_axis(d, &all, axis, m, operands);
        int tile_bits = PLAIT_MIN(TILE_BITS, bits_for(m->rows));
        m->team_shift = PLAIT_MIN(tile_bits, bits_for(SECTOR_BYTES / d->element_bytes[k]));
        m->team_bits = PLAIT_MIN(THREAD_BITS - tile_bits, bits_for(m->packs));
    }
    m->parts = plait_ceil_div(m->packs, 1 << m->team_bits);
}

/* ---- With folds */

static int64_t share_of(const mapping *m) {
    return plait_ceil_div(m->packs, 1 << m->team_bits);
}

/* Where rows are few, each thread has as little as can be. Where they are many, fewer threads to a
 * row spend less on folding. */
static void team_along_rows(mapping *m) {
    m->team_bits = PLAIT_MIN(THREAD_BITS, bits_for(m->packs));
    while (m->team_bits > WARP_BITS && row_blocks(m) > 2 * MANY_BLOCKS &&
           2 * share_of(m) <= FAIR_SHARE)
        m->team_bits--;
}

/* Rows are interleaved in memory, as for a bias's gradient: a warp's threads take neighbouring
 * rows. If those are few, two sectors' worth of them leave more threads to each. */
static void team_across_rows(mapping *m, int64_t element_bytes) {
    bool are_few = m->rows < FEW_BLOCKS << WARP_BITS;
    int side =
        PLAIT_MIN(WARP_BITS, are_few ? bits_for(2 * SECTOR_BYTES / element_bytes) : WARP_BITS);
    m->team_shift = PLAIT_MIN(side, bits_for(m->rows));
    m->team_bits = PLAIT_MIN(THREAD_BITS - m->team_shift, bits_for(m->packs));
    while (m->team_bits > 0 && row_blocks(m) > 2 * MANY_BLOCKS && 2 * share_of(m) <= FAIR_SHARE)
        m->team_bits--;
}

static void map_rows(const domain *d, mapping *m, operand *operands) {
    axis_set set;
    merge(d, d->folded, &set);
    add_axes(d, &set, m, operands);
    m->n_inner = m->n_axes;
    merge(d, ~d->folded, &set);
    add_axes(d, &set, m, operands);

    const long long *strides = operands[d->main].strides;
    int64_t between = m->rows > 1 ? llabs(strides[m->n_inner]) : 0;
    if (between > 0 && between < llabs(strides[0]))
        team_across_rows(m, d->element_bytes[d->main]);
    else
        team_along_rows(m);

    m->parts = 1;
    if (m->rows > 0 && row_blocks(m) < FEW_BLOCKS && share_of(m) > LONG_SHARE) {
        m->parts = PLAIT_MIN(MANY_BLOCKS / row_blocks(m), share_of(m) / FAIR_SHARE);
        m->parts = PLAIT_MIN(m->parts, MOST_TOTALS_EACH << m->team_bits);
    }
}

void map_domain(const domain *d, mapping *m, operand *operands) {
    *m = (mapping){.rows = 1, .stage = ALL_STAGES};
    (d->has_rows ? map_rows : map_pointwise)(d, m, operands);
    m->row_blocks.size = row_blocks(m);
    int index_bits = domain_is_huge(d) ? 64 : 32;
    complete_divisor(&m->row_blocks, index_bits);
    for (int axis = 0; axis < m->n_axes; axis++)
        complete_divisor(&m->axes[axis], index_bits);
}
