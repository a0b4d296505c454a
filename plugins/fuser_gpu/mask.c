/* plait.DropoutMask with a constant ratio. It draws the mask that the CPU would. */
#include <string.h>

#include "plugins/fuser_gpu/fuser.h"
#include "sdk/base/embed.h"
#include "sdk/op/random.h"

#include "plugins/fuser_gpu/device/mask.cuh"

PLAIT_EMBED(random_text, "sdk/op/random.h");
PLAIT_EMBED(mask_text, "plugins/fuser_gpu/device/mask.cuh");

enum { SHAPE, RATIO };

/* The CPU's kernel refuses a ratio that is out of range. */
static bool find_ratio(const plait_node *node, double *ratio) {
    return plait_constant_scalar(host->node_input(node, RATIO), ratio) && *ratio >= 0 && *ratio < 1;
}

static bool takes(const plait_fusion_rules *rules, const plait_node *node) {
    double ratio;
    return plait_is_op(node, "plait.DropoutMask") && find_ratio(node, &ratio);
}

/* Its seed is new in each run, so it cannot be replayed. */
static plait_status compile(kernel *k, plait_claim *claim) {
    claim->flags = 0;
    claim->inputs[SHAPE]->flags = claim->inputs[RATIO]->flags = PLAIT_PORT_UNREAD;
    find_ratio(claim->node, &k->ratio);
    char *source = PLAIT_NEW(&k->arena, char, strlen(random_text) + strlen(mask_text) + 1);
    if (!source)
        return PLAIT_FAILED;
    stpcpy(stpcpy(source, random_text), mask_text);
    program p = {.text.text = mask_text};
    PLAIT_TRY(plait_gpu_compile(k->owner->code, source, "draw_mask", &p.function));
    return PLAIT_PUSH(&k->arena, k->programs, p);
}

static int64_t count_blocks(const plait_tensor *mask) {
    return plait_ceil_div(plait_tensor_count(mask), THREADS * PLAIT_DRAWS_PER_NUMBER);
}

static plait_status prepare(plait_prepare *call) {
    return check_grid(count_blocks(call->outputs[0]));
}

static plait_status run(const plait_run *call) {
    const kernel *k = call->kernel;
    const plait_tensor *mask = call->outputs[0];
    masking m = {mask->data, plait_tensor_count(mask),
                 plait_mask_draws_of(call->seed, plait_attr_int(call->node, "seed"), k->ratio)};
    return CU(cuLaunchKernel, k->programs.at[0].function, count_blocks(mask), 1, 1, THREADS, 1, 1,
              0, call->stream, (void *[]){&m}, NULL);
}

const method as_mask = {takes, compile, prepare, run};
