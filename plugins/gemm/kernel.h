/* The provider: what compile learns of a node, what prepare works out from sizes, and the tasks. */
#ifndef PLAIT_GEMM_KERNEL_H
#define PLAIT_GEMM_KERNEL_H

#include "plugins/gemm/product.h"
#include "sdk/loop/epilogue.h"
#include "sdk/matmul/halves.h"
#include "sdk/matmul/stack.h"
#include "sdk/provider/kinds.h"

/* A chain's tensors, by their places in its stack. Those that the tail reads follow the first four,
 * each at TAIL plus its place among the epilogue's operands. */
enum { A, B, C, OUT, TAIL };
enum { MOST_CHAINS = 4, MOST_TAIL_OPERANDS = 8, NONE = PLAIT_NO_PORT };
_Static_assert(TAIL + 1 + MOST_TAIL_OPERANDS <= PLAIT_STACK_OPERANDS, "a chain must fit a stack");

/* A constant or a parameter, as a product reads it. */
typedef struct weight {
    const plait_value *value; /* NULL for none */
    bool is_transposed;
    plait_dtype dtype; /* of its panels */
} weight;

/* A product and its tail. */
typedef struct chain {
    product head;
    plait_epilogue tail;
    bool tail_is_simple;
    plait_simple_epilogue simple;
    int32_t n_operands;
    /* For OUT, which of the node's outputs it is. For the others, which input, or NONE. */
    int32_t ports[PLAIT_STACK_OPERANDS];
    weight stored; /* what B is, if that is kept in panels */
} chain;

typedef struct kernel {
    plait_kernel_base base;
    int32_t n_chains;
    chain chains[MOST_CHAINS];
} kernel;

/* A chain at today's sizes. Each matrix of its stack is cut into blocks. */
typedef struct schedule {
    plait_stack stack;
    int64_t columns, depth;
    const void *packed_b;
    int64_t a_depth_stride, b_depth_stride;
    bool a_is_transposed;

    /* What is added in registers: places in the stack, or NONE. */
    int32_t bias, addend;
    bool scales;  /* alpha and C take a step of their own */
    bool applies; /* the product goes to scratch, and the epilogue takes it from there */

    int64_t block_rows, block_columns;
    int64_t row_blocks, column_blocks, n_blocks;
    int64_t task_blocks, n_tasks;
    size_t sums_offset, panels_offset, worker_bytes; /* in a worker's scratch */
} schedule;

extern const plait_kind gemm_chains;
plait_status gemm_prepare(plait_prepare *call);
plait_status gemm_task(const plait_run *run, int64_t index, int32_t worker);

/* The weight behind `b`, which is B as the node's own graph has it, if it is worth packing. */
weight weight_to_pack(const product *head, const plait_value *b);
/* Chooses half floats for its panels, if they lose nothing and may save time. */
plait_status narrow_weight(weight *w, const product *head);
/* Each of its matrices in panels, from the model's store. NULL on failure. */
const void *packed_weight(const weight *w);
/* The first matrix of a stack. */
plait_matrix matrix_of(const plait_tensor *stack, bool is_transposed);

#endif
