/* The GPU's fuser: a pass that gathers nodes into groups, and a provider for those and for the lone
 * nodes that can be run by the same kind of kernel. */
#ifndef PLAIT_FUSER_GPU_H
#define PLAIT_FUSER_GPU_H

#include "plugins/fuser_gpu/launch.h"
#include "sdk/fuse/body.h"

typedef struct kernel kernel;

/* A way to run some nodes. `run` is called with the GPU's context current. */
typedef struct {
    bool (*takes)(const plait_fusion_rules *rules, const plait_node *node);
    plait_status (*compile)(kernel *k, plait_claim *claim);
    plait_status (*prepare)(plait_prepare *call);
    plait_status (*run)(const plait_run *run);
} method;

extern const method as_loops;  /* fused.c: groups, and lone pointwise nodes and reductions */
extern const method as_mask;   /* mask.c: dropout's */
extern const method as_moves;  /* moves.c: copies and fills */
extern const method as_sum_to; /* sum_to.c */

/* The plugin's state, which is set up when it first meets a graph. */
typedef struct {
    const plait_gpu *gpu;
    plait_gpu_code *code;
    plait_fusion_rules rules;
} fuser;

struct kernel {
    plait_arena arena;
    const fuser *owner;
    const method *how;
    bool may_add; /* it costs code, so only a backward pass, which sums gradients, has it */
    PLAIT_ARRAY(program) programs;
    plait_fused fused; /* for as_loops, which has a program for each loop */
    double ratio;      /* for as_mask */
    const char *source;
};

plait_status add_program(kernel *k, const plait_loop *loop, bool has_rows);
/* The same from instructions alone: they read operand 0, if any, and write the last. */
plait_status add_simple_program(kernel *k, plait_instr *instrs, int32_t count);

#endif
