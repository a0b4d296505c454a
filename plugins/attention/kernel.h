/* The forward kernel: what compile learns of a group, and what prepare works out from sizes. */
#ifndef PLAIT_ATTENTION_KERNEL_H
#define PLAIT_ATTENTION_KERNEL_H

#include "plugins/attention/attend.h"
#include "plugins/attention/heads.h"
#include "plugins/attention/kinds.h"
#include "sdk/loop/epilogue.h"

enum { MOST_OPERANDS = 8 };

/* A stretch, compiled. Each operand has the node's input that it is, or NONE for the start, and a
 * value of the shape that it is broadcast to. */
typedef struct stage {
    plait_epilogue epilogue;
    int32_t ports[MOST_OPERANDS];
    const plait_value *frames[MOST_OPERANDS];
} stage;

typedef struct kernel {
    plait_kernel_base base;
    bool skips_masked;
    int32_t ports[VALUES + 1]; /* the node's inputs */
    match match;
    stage scores, weights;
    plait_simple_epilogue masks;
    bool only_adds_masks; /* to the scores */
} kernel;

/* A product's operand. `numbers` undoes the product's broadcasting, and leads into `stored`. */
typedef struct factor {
    batch numbers;
    matrices stored;
} factor;

/* The work at today's sizes. A head is one matrix of the result, and is cut into blocks of rows. */
typedef struct schedule {
    int64_t n_heads, n_queries, n_keys, key_size, value_size;
    batch score_numbers; /* from a head to its scores, which number the queries and keys too */
    factor queries, keys, values;
    matrices out, score_operands[MOST_OPERANDS], weight_operands[MOST_OPERANDS];
    bool adds_masks; /* the softmax does all of the scores' stage, in passing */
    bool packs;      /* there are queries enough to pay for packing keys and values */

    int64_t block_rows, head_blocks, task_blocks, score_stride;
    /* In a worker's scratch, after the epilogues' own. */
    size_t queries_offset, keys_offset, values_offset, scores_offset;
} schedule;

/* What a worker has packed during this run. Each has a cache line of the node's scratch. */
typedef struct packed_head {
    _Alignas(64) const float *keys;
    const float *values;
    bool measured;
    float largest_key, largest_value; /* in magnitude; NaN if there is one */
} packed_head;

plait_status attention_prepare(plait_prepare *call);
plait_status attention_run(const plait_run *run);

#endif
