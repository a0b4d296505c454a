/* A simulated accelerator. It has memory of its own, and a fuser that takes a MatMul by a constant
 * matrix with the pointwise nodes after it. The host moves every other value there and back. */
#include <plait/ext/device.h>
#include <string.h>

#include "sdk/group/group.h"
#include "sdk/op/evaluate.h"
#include "sdk/op/op.h"
#include "sdk/op/splice.h"

/* ---- The device. Its addresses are ones that the CPU cannot follow, as on real hardware. */

#define DEVICE_BIT ((uintptr_t)1 << 54)

typedef struct {
    int32_t number;
} device;

/* From one side's address to the other's. */
static void *translate(const void *address) {
    return (void *)((uintptr_t)address ^ DEVICE_BIT); /* NOLINT(performance-no-int-to-ptr) */
}

static plait_tensor reachable(const plait_tensor *tensor) {
    plait_tensor seen = *tensor;
    seen.data = tensor->device > PLAIT_CPU ? translate(tensor->data) : tensor->data;
    return seen;
}

static plait_status start(const plait_options *options, void **state) {
    return (*state = host->allocate(sizeof(device))) ? PLAIT_OK : PLAIT_FAILED;
}

static void stop(void *state) {
    host->free(state);
}

static void attach(void *state, int32_t number) {
    ((device *)state)->number = number;
}

static void *allocate(void *state, size_t bytes) {
    void *memory = host->allocate(bytes);
    return memory ? translate(memory) : NULL;
}

static void give_back(void *state, void *memory) {
    host->free(translate(memory));
}

static plait_status copy(void *state, void *stream, const plait_tensor *to,
                         const plait_tensor *from) {
    plait_tensor target = reachable(to);
    plait_tensor source = reachable(from);
    plait_copy(&target, &source);
    return PLAIT_OK;
}

/* ---- Choosing: a product, and then a chain of nodes that each read the last alone. */

static bool is_product(void *state, const plait_node *node) {
    if (!plait_is_op(node, "MatMul") || !plait_is_constant(host->node_input(node, 1)))
        return false;
    const plait_type *weights = plait_input_type(node, 1);
    return weights->dtype == PLAIT_F32 && weights->rank == 2 &&
           plait_input_type(node, 0)->rank >= 1;
}

static bool extends_chain(const plait_selection *selection, const plait_node *member,
                          const plait_node *user) {
    PLAIT_SCOPED_ARENA(arena);
    plait_expr expr;
    return plait_only_user(host->node_output(member, 0)) == user &&
           plait_node_expr(&arena, user, &expr) == PLAIT_OK &&
           plait_same_shape(plait_output_type(member, 0), plait_output_type(user, 0));
}

static plait_status choose(const plait_pass_call *call) {
    static const plait_property chains = {sizeof chains, .starts = is_product,
                                          .grows_to_output = extends_chain};
    return plait_group_by_property(call->graph, &chains, call->plugin, call->name);
}

/* ---- Computing */

typedef struct {
    int32_t rows_input; /* which of the group's inputs is the product's first */
    int64_t depth, width;
    void *columns; /* on the device: the weights, a column at a time */
    const plait_expr *tail;
} kernel;

static plait_status accept(plait_claim *claim) {
    if (!host->node_body(claim->node) || host->node_output_count(claim->node) != 1)
        return PLAIT_DECLINED;
    claim->device = ((const device *)claim->plugin)->number;
    return PLAIT_OK;
}

/* The weights are prepared once, here. The host then need not keep them, or copy them over. */
static plait_status compile(plait_claim *claim) {
    plait_graph *body = host->node_body(claim->node);
    const plait_node *product = host->graph_first(body);
    const plait_value *weights = host->node_input(product, 1);
    const plait_tensor *matrix = host->value_constant(weights);
    kernel *k = claim->kernel = host->graph_allocate(body, sizeof *k);
    if (!matrix || !k || !(k->tail = plait_splice_body(body)) ||
        !(k->columns = allocate(claim->plugin, plait_tensor_bytes(matrix))))
        return PLAIT_FAILED;
    k->depth = matrix->dims[0];
    k->width = matrix->dims[1];
    plait_tensor by_columns = plait_tensor_make(PLAIT_F32, 2, matrix->dims, translate(k->columns));
    plait_set_order(&by_columns, plait_order_make(2, (int32_t[]){1, 0}));
    plait_copy(&by_columns, matrix);

    int32_t weights_input;
    host->value_producer(weights, &weights_input);
    host->value_producer(host->node_input(product, 0), &k->rows_input);
    if (host->value_use_count(weights) == 1)
        claim->inputs[weights_input]->flags = PLAIT_PORT_UNREAD;
    return PLAIT_OK;
}

/* The scratch holds what the tail reads: the group's inputs, then the product, and its numbers. */
static size_t operand_bytes(int32_t n_inputs) {
    return (n_inputs + 1) * (sizeof(plait_tensor) + sizeof(plait_tensor *));
}

static plait_status prepare(plait_prepare *call) {
    const kernel *k = call->kernel;
    call->scratch_bytes =
        operand_bytes(call->n_inputs) + plait_tensor_count(call->outputs[0]) * sizeof(float);
    call->worker_bytes = plait_evaluation_bytes(k->tail);
    return PLAIT_OK;
}

static void multiply(const kernel *k, const float *rows, float *product, int64_t count) {
    const float *columns = translate(k->columns);
    for (int64_t i = 0; i < count; i++) {
        double sum = 0;
        for (int64_t d = 0; d < k->depth; d++)
            sum += (double)rows[i / k->width * k->depth + d] * columns[i % k->width * k->depth + d];
        product[i] = (float)sum;
    }
}

static plait_status run(const plait_run *call) {
    const kernel *k = call->kernel;
    int32_t count = call->n_inputs;
    plait_tensor *operands = translate(call->scratch);
    const plait_tensor **pointers = (const plait_tensor **)(operands + count + 1);
    plait_tensor result = reachable(call->outputs[0]);
    for (int32_t i = 0; i <= count; i++) {
        operands[i] = i < count ? reachable(call->inputs[i])
                                : plait_tensor_make(PLAIT_F32, result.rank, result.dims,
                                                    pointers + count + 1);
        pointers[i] = &operands[i];
    }
    multiply(k, operands[k->rows_input].data, operands[count].data, plait_tensor_count(&result));

    plait_run tail = *call;
    tail.inputs = pointers;
    tail.outputs = (plait_tensor *[]){&result};
    tail.worker_scratch = translate(call->worker_scratch);
    plait_evaluate(k->tail, &tail);
    return PLAIT_OK;
}

static void release(void *compiled) {
    give_back(NULL, ((kernel *)compiled)->columns);
}

static const void *extension(const char *id) {
    static const plait_device memory = {sizeof memory, attach, allocate, give_back, copy};
    return strcmp(id, PLAIT_EXT_DEVICE) == 0 ? &memory : NULL;
}

static const plait_pass pass = {sizeof pass, .run_on_graph = choose};
static const plait_provider provider = {sizeof provider,    .accept = accept, .compile = compile,
                                        .prepare = prepare, .run = run,       .release = release};

PLAIT_PLUGIN(.summary = "A simulated accelerator for matrix products", .start = start, .stop = stop,
             .pass = &pass, .provider = &provider, .extension = extension)
