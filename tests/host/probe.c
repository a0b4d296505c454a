/* A plugin that uses the parts of the ABI that no shipped one needs yet, and misbehaves on request.
 *
 * Its device is ordinary memory with every bit inverted, so a copy that the host forgets shows as a
 * wrong number. Its provider takes Neg on that device, Abs asynchronously, Add by packing the
 * second operand when that is a weight, and Sqrt as tasks, in place or by adding if asked. */
#include <math.h>
#include <plait/ext/device.h>
#include <plait/ext/placement.h>
#include <string.h>

#include "sdk/base/build.h"
#include "sdk/base/copy.h"
#include "sdk/base/walk.h"
#include "tests/host/probe_counts.h"

static int32_t device_number;
static probe_counts counts;

typedef struct {
    const uint32_t *from;
    uint32_t *to;
    int64_t count;
} negation;

typedef struct {
    negation at[8];
    int32_t count;
} recording;

static recording *being_recorded;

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
    if (counts.before_copy)
        counts.before_copy();
    counts.copies++;
    plait_copy(to, from);
    plait_walk walk;
    for (plait_walk_start(&walk, 1, &to); walk.rows_left; plait_walk_next(&walk))
        for (int64_t i = 0; i < walk.length && to->device != from->device; i++)
            *(uint32_t *)(walk.at[0] + i * walk.step[0]) ^= UINT32_MAX;
    return PLAIT_OK;
}

static void negate(negation n) {
    for (int64_t i = 0; i < n.count; i++)
        n.to[i] = n.from[i] ^ 0x80000000U;
}

static plait_status begin_recording(void *plugin, void *stream) {
    if (!(being_recorded = host->allocate(sizeof *being_recorded)))
        return PLAIT_FAILED;
    being_recorded->count = 0;
    counts.recordings++;
    return PLAIT_OK;
}

static plait_status end_recording(void *plugin, void *stream, void **made) {
    *made = being_recorded;
    being_recorded = NULL;
    return PLAIT_OK;
}

static plait_status replay(void *plugin, void *stream, void *made) {
    const recording *work = made;
    for (int32_t i = 0; i < work->count; i++)
        negate(work->at[i]);
    counts.replays++;
    return PLAIT_OK;
}

static int32_t device_for(void *plugin, const plait_node *node) {
    bool takes = plait_is_op(node, "Neg") && plait_output_type(node, 0)->device != PLAIT_CPU;
    return takes ? device_number : PLAIT_DEVICE_UNKNOWN;
}

static const void *extension(const char *id) {
    static const plait_device device = {.size = sizeof device,
                                        .attach = attach,
                                        .allocate = device_allocate,
                                        .free = device_free,
                                        .copy = device_copy,
                                        .begin_recording = begin_recording,
                                        .end_recording = end_recording,
                                        .replay = replay,
                                        .free_recording = device_free};
    static const plait_placement placement = {sizeof placement, device_for};
    if (strcmp(id, PLAIT_EXT_PLACEMENT) == 0)
        return &placement;
    if (strcmp(id, PROBE_COUNTS) == 0)
        return &counts;
    return strcmp(id, PLAIT_EXT_DEVICE) == 0 ? &device : NULL;
}

/* ---- The provider */

static plait_status accept(plait_claim *claim) {
    if (host->node_body(claim->node))
        return PLAIT_FAIL("the probe compiles no group");
    if (device_for(NULL, claim->node) != PLAIT_DEVICE_UNKNOWN) {
        claim->device = device_number;
        claim->flags = PLAIT_KERNEL_REPLAYS;
        claim->outputs[0]->in_place = host->node_phase(claim->node) == PLAIT_UPDATE;
    } else if (plait_is_op(claim->node, "Abs")) {
        claim->flags = PLAIT_KERNEL_ASYNC;
    } else if (plait_is_op(claim->node, "Add") &&
               host->value_role(host->node_input(claim->node, 1)) >= PLAIT_CONSTANT) {
        claim->prepared_bytes = sizeof(const float *);
    } else if (plait_is_op(claim->node, "Sqrt")) {
        claim->outputs[0]->flags = PLAIT_PORT_CAN_ADD;
        claim->outputs[0]->in_place = host->node_phase(claim->node) == PLAIT_UPDATE;
    } else {
        return PLAIT_DECLINED;
    }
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
    int64_t count = plait_tensor_count(call->outputs[0]);
    if (being_recorded)
        being_recorded->at[being_recorded->count++] = (negation){x, y, count};
    else if (plait_is_op(call->node, "Neg"))
        negate((negation){x, y, count});
    for (int64_t i = 0; i < count && plait_is_op(call->node, "Add"); i++)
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
    float *y = (float *)call->outputs[0]->data + index;
    *y = call->requests[0] == PLAIT_ADD ? *y + sqrtf(x) : sqrtf(x);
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

/* ---- An operator with nothing but an expansion */

static plait_status expand_twice(plait_node *node, plait_value **results) {
    plait_value *x = host->node_input(node, 0);
    results[0] = PLAIT_BUILD(plait_builder_at(node), "Add", NULL, x, x);
    return results[0] ? PLAIT_OK : PLAIT_FAILED;
}

static const plait_op ops[] = {
    {sizeof(plait_op), 0, "probe", "Twice", 1, 1, 1, 1, .expand = expand_twice}, {0}};
static const plait_op *const tables[] = {ops, NULL};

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

PLAIT_PLUGIN(.summary = "For the host's tests", .options = options, .op_tables = tables,
             .pass = &pass, .provider = &provider, .extension = extension)
