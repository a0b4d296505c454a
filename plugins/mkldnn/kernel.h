/* The base handler: the provider's steps, for every operator and chain. Its plugin state is a
 * dnn_cache. The steps that see symbolic sizes are in compile.c, and the others in run.c. */
#ifndef PLAIT_MKLDNN_KERNEL_H
#define PLAIT_MKLDNN_KERNEL_H

#include "plugins/mkldnn/binding.h"
#include "plugins/mkldnn/chain.h"
#include "plugins/mkldnn/weights.h"

typedef struct dnn_kernel {
    dnn_cache *cache;
    dnnl_engine_t engine;
    dnn_chain chain;

    /* Each operand is a DNNL_ARG_*, and the node's input that supplies it. The scratchpad and the
     * outputs follow among the arguments. */
    int arguments[DNN_MAX_ARGUMENTS];
    int32_t inputs[DNN_MAX_ARGUMENTS];
    int32_t n_operands;
    /* Inputs: those that the problem is posed by, and the addend. The last two may be -1. */
    int32_t source, weights, addend;

    dnn_step first;     /* describes the first sizes, and owns the packer's layout */
    dnn_packer packer;  /* has no layout unless the weights are packed */
    const void *packed; /* NULL unless they are constant, too */
} dnn_kernel;

typedef struct dnn_prepared {
    bool is_empty; /* an input is, and that leaves oneDNN nothing to do */
    dnn_problem problem;
    const dnn_solution *solution;
    dnn_binding main, reorders[DNN_REORDERS];
    const void *packed;

    /* The scratch starts with oneDNN's scratchpad. */
    size_t offsets[DNN_REORDERS];   /* of what is in the layouts of `main` */
    size_t zero_offset, zero_bytes; /* see pose_empty_product */
} dnn_prepared;

plait_status dnn_accept(plait_claim *claim);
plait_status dnn_compile(plait_claim *claim);
plait_status dnn_prepare(plait_prepare *call);
plait_status dnn_run(const plait_run *run);
void dnn_release_prepared(void *kernel, void *prepared);
void dnn_release(void *kernel);

#endif
