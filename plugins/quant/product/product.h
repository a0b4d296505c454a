/* A matrix product and its tail of pointwise nodes. The product is cut into blocks, each of which
 * its head computes into scratch, from where the tail takes it. */
#ifndef PLAIT_QUANT_PRODUCT_H
#define PLAIT_QUANT_PRODUCT_H

#include "plugins/quant/parts.h"
#include "sdk/base/graph.h"
#include "sdk/loop/epilogue.h"
#include "sdk/matmul/stack.h"
#include "sdk/provider/kinds.h"
#include "sdk/provider/nodes.h"

/* Places in a stack. The head's inputs come first, and what the tail reads comes last. */
enum { A, B, HEAD_INPUTS = 4, SCALE = HEAD_INPUTS, BIAS, OUT, TAIL };
enum { MOST_TAIL_OPERANDS = PLAIT_STACK_OPERANDS - TAIL - 1, NONE = PLAIT_NO_PORT };

typedef struct head head;

typedef struct kernel {
    plait_kernel_base base;
    const head *head;
    const plait_node *product;
    const void *weights; /* what the head has packed, or NULL */
    /* Integer sums that are cast, scaled and given a bias take one step for that, before the tail.
     */
    plait_epilogue tail;
    bool has_tail;
    int32_t n_operands;
    int32_t ports[PLAIT_STACK_OPERANDS]; /* which of the node's inputs, or NONE */
} kernel;

/* A kernel at today's sizes. */
typedef struct schedule {
    plait_stack stack;
    int64_t columns, depth, b_depth_stride;
    int64_t block_rows, block_columns, row_blocks, column_blocks;
    size_t room_offset; /* in a worker's scratch, after the tail's and the sums */
} schedule;

typedef struct block {
    int64_t rows, columns, first_column;
    plait_tile tiles[PLAIT_STACK_OPERANDS];
    plait_tile sums; /* its rows have room for whole panels */
    void *room;
} block;

/* How a head would have its work cut. */
typedef struct blocking {
    int64_t panel_columns, most_rows, most_columns, tasks_per_thread;
    bool splits_rows; /* among threads, even though each then goes through all of B */
} blocking;

/* One kind of product. Its sums are 4 bytes wide. */
struct head {
    /* If the node is the head's operator, but cannot be taken, this says why. */
    bool (*takes)(const plait_node *node);
    /* Packs what it can, and sets those inputs' ports to NONE. */
    plait_status (*compile)(kernel *k, const plait_node *outer);
    /* Turns its inputs after A into views that line up with the result, or is NULL. */
    void (*line_up)(schedule *s, plait_tensor *inputs);
    blocking (*blocking)(const kernel *k, const schedule *s);
    int64_t (*room)(const kernel *k, const schedule *s);
    void (*multiply)(const kernel *k, const schedule *s, const block *b);
};

extern const head byte_head, low_bits_head;

/* NULL if none takes the node. */
const head *head_for(const plait_node *node);

plait_status product_prepare(plait_prepare *call);
plait_status product_task(const plait_run *run, int64_t index, int32_t worker);

#endif
