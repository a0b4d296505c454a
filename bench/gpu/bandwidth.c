/* A fused chain on the GPU beside a copy of the same bytes, in turns: bandwidth [FLOATS]
 *
 * Both read and write buffers that stay on the device, and both are waited for. */
#include <plait/ext/device.h>
#include <stdio.h>
#include <stdlib.h>

#include "sdk/base/tensor.h"
#include "tools/timing.h"

enum { WARM_UP = 3, ROUNDS = 41 };

static const char chain[] = "graph (x: f32[N]) {"
                            "  a = Mul(x, f32[] {1.5})  b = Add(a, f32[] {0.25})  c = Relu(b)"
                            "  d = Mul(c, x)  e = Sub(d, a)  y = Abs(e)  return y }";
static const float INPUT = 2, ANSWER = 3.5F;

typedef struct {
    plait_model *model;
    const plait_device *device;
    void *plugin;
    plait_tensor x, y;
} bench;

static plait_status put_on_device(const bench *b, int64_t count, plait_tensor *tensor) {
    *tensor = plait_tensor_make(PLAIT_F32, 1, &count, NULL);
    tensor->device = plait_model_device(b->model, "cuda");
    tensor->data = b->device->allocate(b->plugin, plait_tensor_bytes(tensor));
    plait_tensor filling = plait_tensor_make(PLAIT_F32, 1, &count, (void *)&INPUT);
    filling.strides[0] = 0;
    return tensor->data ? b->device->copy(b->plugin, NULL, tensor, &filling) : PLAIT_FAILED;
}

static plait_status check_last_answer(const bench *b) {
    float got = 0;
    plait_tensor to = plait_tensor_make(PLAIT_F32, 0, NULL, &got), last = b->y;
    last.rank = 0;
    last.data = (float *)last.data + last.dims[0] - 1;
    PLAIT_TRY(b->device->copy(b->plugin, NULL, &to, &last));
    return got == ANSWER ? PLAIT_OK : PLAIT_FAIL("the chain gave %g, not %g", got, ANSWER);
}

static plait_status race(bench *b) {
    double copies[ROUNDS], runs[ROUNDS];
    plait_call call = {sizeof call, (const plait_tensor *[]){&b->x}, (plait_tensor *[]){&b->y}};
    for (int32_t round = -WARM_UP; round < ROUNDS; round++) {
        double start = plait_seconds();
        PLAIT_TRY(b->device->copy(b->plugin, NULL, &b->y, &b->x));
        double middle = plait_seconds();
        PLAIT_TRY(plait_model_run(b->model, &call));
        copies[PLAIT_MAX(round, 0)] = middle - start;
        runs[PLAIT_MAX(round, 0)] = plait_seconds() - middle;
    }
    PLAIT_TRY(check_last_answer(b));
    double gigabytes = 2e-9 * (double)plait_tensor_bytes(&b->x);
    double copy = gigabytes / plait_quantile(copies, ROUNDS, 0.5);
    double fused = gigabytes / plait_quantile(runs, ROUNDS, 0.5);
    printf("a copy moves %.1f GB/s, and six fused operators %.1f GB/s: %.0f%%\n", copy, fused,
           100 * fused / copy);
    return PLAIT_OK;
}

static plait_status measure(bench *b, int64_t count) {
    if (count < 1)
        return PLAIT_FAIL("the number of floats must be positive");
    PLAIT_TRY(plait_check_sizes(PLAIT_F32, 1, &count));
    b->model = plait_model_parse(chain, &(plait_config){sizeof(plait_config), .pipeline = "gpu"});
    b->device =
        b->model ? plait_model_extension(b->model, "cuda", PLAIT_EXT_DEVICE, &b->plugin) : NULL;
    if (!b->device)
        return PLAIT_FAILED;
    PLAIT_TRY(put_on_device(b, count, &b->x));
    PLAIT_TRY(put_on_device(b, count, &b->y));
    return race(b);
}

int main(int argc, char **argv) {
    host = plait_host_table();
    bench b = {0};
    plait_status status = measure(&b, argc > 1 ? strtoll(argv[1], NULL, 10) : 64 << 20);
    if (status != PLAIT_OK)
        fprintf(stderr, "bandwidth: %s\n", plait_last_error());
    if (b.device) {
        b.device->free(b.plugin, b.x.data);
        b.device->free(b.plugin, b.y.data);
    }
    plait_model_free(b.model);
    return status != PLAIT_OK;
}
