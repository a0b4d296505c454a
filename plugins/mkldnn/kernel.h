/* The base handler: the provider's steps, for every operator and chain. Its plugin state is a
 * dnn_cache. The steps that see symbolic sizes are in compile.c, and the others in run.c. */
#ifndef PLAIT_MKLDNN_KERNEL_H
#define PLAIT_MKLDNN_KERNEL_H

#include "plugins/mkldnn/binding.h"
#include "plugins/mkldnn/chain.h"

typedef struct dnn_kernel {
    dnn_cache *cache;
    dnnl_engine_t engine;
    dnn_chain chain;

    /* Each operand is a DNNL_ARG_*, and the node's input that supplies it. The scratchpad and the
     * destination follow among the arguments. */
    int arguments[DNN_MAX_ARGUMENTS];
    int32_t inputs[DNN_MAX_INPUTS];
    int32_t n_operands;
    int32_t addend; /* which input, or -1 */

    dnnl_primitive_desc_t first; /* for the first sizes; it owns `packing` */
    dnn_layout packing;          /* NULL unless the weights are packed */
    const void *packed;          /* NULL unless they are constant, too */
} dnn_kernel;

typedef struct dnn_prepared {
    const dnn_solution *solution; /* NULL if the operator intercepts every run */
    dnn_binding main, reorders[DNN_REORDERS];
    const void *packed;
    int64_t repeats;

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
