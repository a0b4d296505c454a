/* A plugin that uses the parts of the ABI that no shipped one needs yet, and misbehaves on request.
 *
 * Its device is ordinary memory with every bit inverted, so a copy that the host forgets shows as a
 * wrong number. Its provider takes Neg on that device, Abs asynchronously, and Add by packing the
 * second operand, when that is a weight. */
#include <math.h>
#include <plait/ext/device.h>
#include <string.h>

#include "sdk/base/build.h"
#include "sdk/base/copy.h"
#include "sdk/base/walk.h"

static int32_t device_number;

/* ---- The device */

static void attach(void *plugin, int32_t number) {
    device_number = number;
}

static void *device_allocate(void *plugin, size_t bytes) {
    return host->allocate(bytes);
}

static void device_free(void *plugin, void *memory) {
    host->free(memory);
}

static plait_status device_copy(void *plugin, void *stream, const plait_tensor *to,
                                const plait_tensor *from) {
    plait_copy(to, from);
    plait_walk walk;
    for (plait_walk_start(&walk, 1, &to); walk.rows_left; plait_walk_next(&walk))
        for (int64_t i = 0; i < walk.length && to->device != from->device; i++)
            *(uint32_t *)(walk.at[0] + i * walk.step[0]) ^= UINT32_MAX;
    return PLAIT_OK;
}

static const void *extension(const char *id) {
    static const plait_device device = {sizeof device, attach, device_allocate, device_free,
                                        device_copy};
    return strcmp(id, PLAIT_EXT_DEVICE) == 0 ? &device : NULL;
}

/* ---- The provider */

static plait_status accept(plait_claim *claim) {
    if (host->node_body(claim->node))
        return PLAIT_FAIL("the probe compiles no group");
    if (plait_is_op(claim->node, "Neg"))
        claim->device = device_number;
    else if (plait_is_op(claim->node, "Abs"))
        claim->flags = PLAIT_KERNEL_ASYNC;
    else if (plait_is_op(claim->node, "Add") &&
             host->value_role(host->node_input(claim->node, 1)) >= PLAIT_CONSTANT)
        claim->prepared_bytes = sizeof(const float *);
    else if (!plait_is_op(claim->node, "Sqrt"))
        return PLAIT_DECLINED;
    return PLAIT_OK;
}

static plait_status pack(void *arg, const plait_tensor *weight, void *packed) {
    memcpy(packed, weight->data, plait_tensor_bytes(weight));
    return PLAIT_OK;
}

static plait_status prepare(plait_prepare *call) {
    if (plait_is_op(call->node, "Sqrt"))
        call->n_tasks = plait_tensor_count(call->outputs[0]);
    if (!plait_is_op(call->node, "Add"))
        return PLAIT_OK;
    const void **packed = call->prepared;
    *packed = host->value_pack(host->node_input(call->node, 1), "probe",
                               plait_tensor_bytes(call->inputs[1]), pack, NULL);
    return *packed ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status run(const plait_run *call) {
    const void *x = call->inputs[0]->data;
    void *y = call->outputs[0]->data;
    for (int64_t i = 0; i < plait_tensor_count(call->outputs[0]); i++)
        if (plait_is_op(call->node, "Neg"))
            ((uint32_t *)y)[i] = ((const uint32_t *)x)[i] ^ 0x80000000U;
        else if (plait_is_op(call->node, "Add"))
            ((float *)y)[i] = ((const float *)x)[i] + (*(const float **)call->prepared)[i];
    return PLAIT_OK;
}

/* All of the work is left until now, so the input must have been kept. */
static plait_status wait(const plait_run *call) {
    for (int64_t i = 0; i < plait_tensor_count(call->outputs[0]); i++)
        ((float *)call->outputs[0]->data)[i] = fabsf(((const float *)call->inputs[0]->data)[i]);
    return PLAIT_OK;
}

static plait_status task(const plait_run *call, int64_t index, int32_t worker) {
    float x = ((const float *)call->inputs[0]->data)[index];
    ((float *)call->outputs[0]->data)[index] = sqrtf(x);
    return x < 0 ? PLAIT_FAIL("the probe met a negative number") : PLAIT_OK;
}

/* ---- The pass */

static plait_status run_on_graph(const plait_pass_call *call) {
    const char *action = host->option(call->options, "action");
    plait_node *first = host->graph_first(call->graph);
    plait_value *input = host->graph_input(call->graph, 0);
    if (strcmp(action, "cycle") == 0)
        return host->node_set_input(first, 0, host->graph_output(call->graph, 0));
    if (strcmp(action, "remove") == 0)
        return host->node_remove(first);
    if (strcmp(action, "pin") != 0)
        return PLAIT_UNCHANGED;
    plait_type type = *host->value_type(input);
    type.dims[0] = host->dim_pin(call->graph, type.dims[0]);
    return host->value_refine(input, &type);
}

static const plait_option options[] = {
    PLAIT_OPTION(CHOICE, "action", "none", "What the pass does",
                 .choices = "none pin cycle remove"),
    PLAIT_OPTION(INT, "level", "1", "Only checked", .min = 1, .max = 9),
    PLAIT_OPTION(BOOL, "flag", "no", "Only checked"),
    {0},
};

static const plait_provider provider = {sizeof provider, .accept = accept, .prepare = prepare,
                                        .run = run,      .task = task,     .wait = wait};
static const plait_pass pass = {sizeof pass, .spoils = "shapes", .run_on_graph = run_on_graph};

PLAIT_PLUGIN(.summary = "For the host's tests", .options = options, .pass = &pass,
             .provider = &provider, .extension = extension)
