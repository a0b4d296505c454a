/* What a kernel is told of today's sizes. The plugin and the kernels are both compiled with this.
 *
 * A domain is rows, and a row is packs: up to LANES elements that are neighbours along axis 0. A
 * team of a block's threads takes turns at one row's packs. A row that is too much for one team is
 * shared between several blocks, in parts. Without folds, each thread has one pack. */
#ifndef PLAIT_FUSER_GPU_MAPPING_H
#define PLAIT_FUSER_GPU_MAPPING_H

enum {
    THREAD_BITS = 8,
    THREADS = 1 << THREAD_BITS, /* in a block */
    WARP_BITS = 5,
    MOST_AXES = 11,
    ALL_STAGES = -1
};

/* With indices of B bits, n / size is (n + (n * magic >> B)) >> shift. */
typedef struct divisor {
    long long size;
    unsigned long long magic;
    long long shift;
} divisor;

typedef struct mapping {
    /* Innermost first: those along a row, where axis 0 counts packs, and then those between rows.
     */
    divisor axes[MOST_AXES];
    int n_inner, n_axes;
    long long line;          /* the elements along axis 0 */
    long long packs, length; /* in a row */
    long long rows;

    /* A team's threads differ in so many bits of their index, from this one up. */
    int team_bits, team_shift;
    divisor row_blocks; /* the blocks that the rows need; the grid has so many for each part */
    long long parts;

    /* Rows in parts are folded by one launch for each stage, which leaves its totals to the next.
     */
    long long stage;
    unsigned long long *totals; /* by fold, part and row */
} mapping;

typedef struct operand {
    char *data;
    int is_wide; /* each whole pack is one aligned word */
    int adds, skips;
    long long strides[MOST_AXES]; /* in elements */
} operand;

#endif
