/* A loop's compiled kernel, and fitting it to sizes and queueing it. */
#ifndef PLAIT_FUSER_GPU_LAUNCH_H
#define PLAIT_FUSER_GPU_LAUNCH_H

#include "plugins/fuser_gpu/emit.h"
#include "plugins/fuser_gpu/map.h"
#include "sdk/cuda/compile.h"

typedef struct {
    kernel_text text;
    plait_gpu_code *code;
    CUfunction function; /* with 32-bit indices */
} program;

/* The text lives in the arena. */
plait_status program_compile(plait_arena *arena, plait_gpu_code *code, const plait_loop *loop,
                             kernel_use use, program *p);

typedef struct {
    /* The kernel's argument. The constants follow the last of its own operands. */
    union {
        struct {
            mapping m;
            operand operands[MOST_OPERANDS];
        };
        char bytes[ARGUMENT_BYTES];
    };
    CUfunction function;
    int32_t word_bytes[MOST_OPERANDS]; /* of a pack, if the strides let each be one word; else 0 */
} launch;

/* Takes the count of lanes and of operands from the program. What is left for the caller to fill in
 * is each operand's data and request. Only a huge domain compiles anything. */
plait_status launch_prepare(const program *p, domain *d, launch *l);
size_t launch_scratch_bytes(const program *p, const launch *l);
/* In the scope of PLAIT_ON_GPU. */
plait_status launch_run(const program *p, launch *l, void *scratch, CUstream stream);

/* Fails if they are too many for one launch. */
plait_status check_grid(int64_t blocks);

/* Makes a tensor, which broadcasts to the domain, its operand number k. */
void domain_set_tensor(domain *d, int32_t k, const plait_tensor *tensor);

static inline void operand_bind(operand *o, void *data, int32_t request) {
    o->data = data;
    o->adds = request == PLAIT_ADD;
    o->skips = request == PLAIT_SKIP;
}

#endif
